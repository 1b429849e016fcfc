"""Store answers, their votes and the verdict on each, in one transaction before any is paid."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from mturk_pipeline.collect import bonuses, derived_state
from mturk_pipeline.collect.derived_state import Policies
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.mturk.documents import MalformedAnswer, answer_fields
from mturk_pipeline.mturk.records import RemoteAssignment, RemoteBonus
from mturk_pipeline.questions.base import UnreadableAnswer
from mturk_pipeline.records import Value
from mturk_pipeline.store import hits, items, labels, payments, totals, votes, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import (
    PUBLISHED,
    AssignmentRow,
    HitRow,
    HitState,
    ItemQuestionRow,
    Review,
    WorkerRow,
)
from mturk_pipeline.store.votes import NewVote

REVIEW_OF_STATUS = {
    "Submitted": Review.TO_APPROVE,
    "Approved": Review.APPROVED,
    "Rejected": Review.REJECTED,
}
# An answer to a control with less credit than this has missed it.
MISSED = 0.5

# By question and control.
Truths = Mapping[str, Mapping[str, Value]]


@dataclass(slots=True)
class _Arrival:
    hit: HitRow
    worker: WorkerRow
    assignment: AssignmentRow
    votes: list[NewVote] = field(default_factory=list)
    is_empty: bool = False
    missed_every_control: bool = False


def record_answers(
    context: PollContext,
    answers: Mapping[HitRow, Sequence[RemoteAssignment]],
    paid: Mapping[HitRow, Sequence[RemoteBonus]] | None = None,
) -> int:
    """With the bonuses that are known to be `paid` on them. Returns how many were new."""
    found = {hit.id: remote for hit, remote in answers.items()}
    with context.store.writing() as session:
        read = hits.with_items(session, answers)
        stored = payments.assignments_of(session, read)
        new = {
            (hit, remote.id): remote
            for hit in read
            for remote in found[hit.id]
            if (hit.id, remote.id) not in stored
        }
        crowd = workers.enrol(session, (remote.worker for remote in new.values()))
        truths = {
            name: derived_state.truths(session, policy.question)
            for name, policy in context.policies.items()
        }
        arrivals = [
            _arrive(context.policies, truths, hit, crowd[each.worker], each)
            for (hit, _), each in sorted(new.items(), key=lambda entry: entry[1].submitted_at)
        ]
        if batch := context.campaign.task.batch:
            for arrival in arrivals:
                _leave_to_user(arrival.assignment, batch.auto_approval_seconds)
        _store(session, context.policies, arrivals)
        if paid:
            bonuses.record_listed(session, context.campaign, paid)
        _draw_consequences(context, session, arrivals)
    for arrival in arrivals:
        if arrival.assignment.problem:
            context.log.warning("Set aside assignment %s: unreadable.", arrival.assignment.mturk_id)
    return len(arrivals)


def record_missing(context: PollContext, gone: Sequence[HitRow]) -> None:
    with context.store.writing() as session:
        deleted = [hit for hit in hits.with_items(session, gone) if hit.state in PUBLISHED]
        for hit in deleted:
            hit.state = HitState.MISSING
        rows = (row for hit in deleted for row in hit.rows)
        derived_state.refresh_items(session, context.policies, rows)
    for hit in deleted:
        context.log.warning(
            "HIT %s was deleted elsewhere. Its items are posted again.", hit.mturk_id
        )


def merge_workers(session: CampaignSession, policies: Policies, kept: Mapping[str, str]) -> None:
    """Each key was another account of the worker that it maps to. Their first answer counts."""
    merged = workers.unmerged(session, kept)
    crowd = workers.enrol(session, (kept[old.name] for old in merged))
    for old in merged:
        new = crowd[kept[old.name]]
        payments.carry_rewarded_controls(session, old.id, new.id)
        workers.hand_over(session, old, new)
        votes.mark_repeats(session, new.id)
        new.ruling, new.compared_type = (
            old.ruling or new.ruling,
            new.compared_type or old.compared_type,
        )
        new.revision += 1
        old.ruling, old.revision, old.sent_revision = None, 0, 0
    if merged:
        derived_state.rebuild(session, policies)


def set_rejected(session: CampaignSession, assignment: AssignmentRow, rejected: bool) -> None:
    """Then recount its worker, and refresh its items."""
    votes.set_rejected(session, assignment.worker_id, assignment.id, rejected)
    for question in session.questions.values():
        question.revise()


def _arrive(
    policies: Policies, truths: Truths, hit: HitRow, worker: WorkerRow, remote: RemoteAssignment
) -> _Arrival:
    hit.answered += 1
    # Someone else may have extended it.
    hit.max_assignments, hit.lapses = max(hit.max_assignments, hit.answered), 0
    worker.revision = worker.revision or 1
    assignment = AssignmentRow(
        campaign_id=hit.campaign_id,
        hit_id=hit.id,
        worker_id=worker.id,
        mturk_id=remote.id,
        # A NUL or a lone surrogate cannot be stored, and no well-formed answer has one.
        answer=remote.answer.replace("\0", "&#0;").encode(errors="xmlcharrefreplace").decode(),
        accepted_at=remote.accepted_at,
        submitted_at=remote.submitted_at,
        seconds=(remote.submitted_at - remote.accepted_at).total_seconds(),
        cost_cents=hit.cost_cents,
        review=REVIEW_OF_STATUS[remote.status],
        auto_approval_at=remote.auto_approval_at,
        reviewed_at=remote.reviewed_at,
        feedback=remote.feedback,
    )
    arrival = _Arrival(hit, worker, assignment)
    try:
        _read_votes(arrival, answer_fields(remote.answer), policies, truths)
    except MalformedAnswer as error:
        # It is no fault of the worker's, so it does not count as empty.
        assignment.problem = str(error)
    return arrival


def _leave_to_user(assignment: AssignmentRow, seconds: int) -> None:
    due = assignment.submitted_at + timedelta(seconds=seconds)
    assignment.auto_approval_at = assignment.auto_approval_at or due
    if assignment.review == Review.TO_APPROVE:
        assignment.review = Review.SUBMITTED


def _read_votes(
    arrival: _Arrival, fields: Mapping[str, str], policies: Policies, truths: Truths
) -> None:
    """An unreadable answer to one question loses no answer to another."""
    hit, assignment = arrival.hit, arrival.assignment
    places, row_ids = hit.items, {(row.question, row.name): row.id for row in hit.rows}
    for name, field_name in hit.fields.items():
        question = policies[name].question
        try:
            cast = question.read_form(fields, field_name, places, arrival.worker.name)
        except UnreadableAnswer as error:
            assignment.problem = assignment.problem or str(error)
            continue
        if question.required and (seconds := sum(vote.seconds or 0 for vote in cast)):
            assignment.seconds = seconds
        arrival.votes += [
            NewVote(
                row_id=row_ids[name, vote.item],
                loser_id=row_ids[name, vote.loser] if vote.loser else None,
                worker_id=arrival.worker.id,
                value=vote.value,
                confidence=vote.confidence,
                seconds=vote.seconds,
                is_cant_tell=question.abstains(vote.value),
                credit=question.mark(vote, truths[name]),
                cast_at=assignment.submitted_at,
                rejected=assignment.review == Review.REJECTED,
            )
            for vote in cast
        ]
    prefixes = tuple(hit.fields.values())
    arrival.is_empty = bool(prefixes) and not any(
        v for n, v in fields.items() if n.startswith(prefixes)
    )
    credits = [vote.credit for vote in arrival.votes if vote.credit is not None]
    arrival.missed_every_control = bool(credits) and max(credits) < MISSED


def _store(session: CampaignSession, policies: Policies, arrivals: Sequence[_Arrival]) -> None:
    session.add_all(arrival.assignment for arrival in arrivals)
    session.flush()
    for arrival in arrivals:
        for vote in arrival.votes:
            vote.assignment_id = arrival.assignment.id
    _, overtaken = votes.add(session, [vote for arrival in arrivals for vote in arrival.votes])
    for arrival in arrivals:
        _add_to_totals(session, arrival)
    if overtaken:
        for worker_id in overtaken:
            votes.mark_repeats(session, worker_id)
        for question in session.questions.values():
            question.revise()
            question.unchecked_marks += 1
        totals.recount_workers(
            session, [each.worker for each in arrivals if each.worker.id in overtaken]
        )
        derived_state.check_controls(session, policies, now=True)


def _add_to_totals(session: CampaignSession, arrival: _Arrival) -> None:
    worker, assignment = arrival.worker, arrival.assignment
    worker.assignments += 1
    worker.last_assignment_id = assignment.id
    worker.unreadable += bool(assignment.problem)
    worker.seconds += assignment.seconds
    if assignment.review == Review.REJECTED:
        worker.rejected += 1
    else:
        worker.pay_cents += arrival.hit.reward_cents
        worker.cost_cents += assignment.cost_cents
    rows = {row.id: row for row in arrival.hit.rows}
    for vote in arrival.votes:
        row, question = rows[vote.row_id], session.questions[rows[vote.row_id].question]
        question.changes += 1
        question.unchecked_marks += row.truth is not None and not vote.repeat
        is_retired = row.item.retired or (vote.loser_id and rows[vote.loser_id].item.retired)
        if not (vote.repeat or is_retired) and (not vote.rejected or vote.credit is not None):
            worker.votes += row.state is not None
            worker.control_votes += row.state is None
            worker.cant_tells += vote.is_cant_tell


def _draw_consequences(
    context: PollContext, session: CampaignSession, arrivals: Sequence[_Arrival]
) -> None:
    latest = {arrival.worker: arrival.assignment for arrival in arrivals}
    derived_state.refresh_workers(session, context.policies, list(latest))
    rejected = [each for each in arrivals if context.campaign.workers.reject and _is_rejected(each)]
    for arrival in rejected:
        arrival.assignment.review = Review.TO_REJECT
        set_rejected(session, arrival.assignment, True)
    totals.recount_workers(session, list({arrival.worker for arrival in rejected}))
    bonuses.award(session, context.campaign, latest)
    derived_state.revise(session, context.policies)
    rows = list(dict.fromkeys(row for arrival in arrivals for row in arrival.hit.rows))
    derived_state.refresh_items(session, context.policies, rows)
    by_question: dict[str, list[ItemQuestionRow]] = defaultdict(list)
    for row in rows:
        by_question[row.question] += [row] if row.state else []
    for name, group in by_question.items():
        labels.update_rows(session, context.policies[name].question, group)
    for original in items.originals_of(session, rows):
        original.answered = True


def _is_rejected(arrival: _Arrival) -> bool:
    worker = arrival.worker
    is_poor = worker.below_floor and worker.excluded and arrival.missed_every_control
    return arrival.assignment.review == Review.TO_APPROVE and (is_poor or arrival.is_empty)
