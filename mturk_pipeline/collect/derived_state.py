"""Derive the states of items and workers from what is stored. Safe to repeat at any time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from mturk_pipeline.collect.policies.base import Policy
from mturk_pipeline.consensus.weights import default_floor, is_below_floor
from mturk_pipeline.consensus.wrong_controls import doubtful_controls
from mturk_pipeline.questions.base import Need, Question
from mturk_pipeline.records import UNFINISHED, State, Value
from mturk_pipeline.store import hits, items, totals, votes, workers
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import HitRow, HitState, ItemQuestionRow, WorkerRow

# By question.
Policies = Mapping[str, Policy]

REFUSALS_TO_HOLD = 3
# With more answers to controls than this, the controls are checked when those have grown by a
# share, which keeps the total work linear. They are always checked before anyone is excluded.
MARKS_ALWAYS_CHECKED, MARKS_GROWTH = 1000, 0.1
_PRECEDENCE = {state: number for number, state in enumerate(State)}


def refresh_items(
    session: CampaignSession, policies: Policies, rows: Iterable[ItemQuestionRow]
) -> None:
    """Set these rows' states, and mark for withdrawal the open HITs that no longer serve."""
    by_question = defaultdict(list)
    for row in dict.fromkeys(rows):
        if row.question in policies and (row.state or not row.postable):
            by_question[row.question].append(row)
    doubted: set[int] = set()
    for name, group in by_question.items():
        policy = policies[name]
        for batch in batches(group):
            live = hits.live_by_row(session, [row.id for row in batch if row.shown])
            judged = [row for row in batch if row.state]
            needs = policy.needs(session, judged) if judged else []
            for row, (by_policy, worth) in zip(judged, needs, strict=True):
                need = _with_votes_asked_for(session, row, by_policy)
                state = _state(row, need, posted=row.id in live)
                is_bought = state in UNFINISHED and policy.question.required
                row.state, row.wanted, row.worth = state, need.assignments * is_bought, worth
            idle = (hit for row in batch if not row.wanted for hit in live.get(row.id, ()))
            doubted.update(hit.id for hit in idle if hit.answered < hit.max_assignments)
    combine_states(session, [row for group in by_question.values() for row in group])
    for hit in hits.with_ids(session, doubted):
        if hit.state == HitState.OPEN and not still_serves(hit):
            hit.state = HitState.WITHDRAWING


def combine_states(session: CampaignSession, rows: Sequence[ItemQuestionRow]) -> None:
    """Give these rows' items the state that their required questions come to."""
    required = {name for name, each in session.questions.items() if each.required}
    counted = {row.item_id: row.item for row in rows if row.item.state and not row.item.is_control}
    states: Iterable[tuple[int, State | None]]
    if len(required) > 1:
        states = items.states_of(session, counted, required)
    else:
        states = ((row.item_id, row.state) for row in rows if row.question in required)
    combined: dict[int, State] = {}
    for item_id, state in states:
        if state and item_id in counted:
            combined[item_id] = min(
                state, combined.get(item_id, state), key=_PRECEDENCE.__getitem__
            )
    moves: Counter[str] = Counter()
    for item_id, state in combined.items():
        moves[str(counted[item_id].state)] -= 1
        moves[str(state)] += 1
        counted[item_id].state = state
    session.add_to_totals(moves)


def refresh_ids(session: CampaignSession, policies: Policies, row_ids: Iterable[int]) -> None:
    for rows in items.with_ids(session, row_ids):
        refresh_items(session, policies, rows)


def forget_refusals(session: CampaignSession, policies: Policies) -> None:
    """The cure may lie outside the campaign's files, as when a folder of images is back."""
    refused = items.refused(session)
    for row in refused:
        row.refusals = 0
    refresh_items(session, policies, refused)


def still_serves(hit: HitRow) -> bool:
    return all(row.postable for row in hit.rows) and any(row.wanted for row in hit.rows)


def truths(session: CampaignSession, question: Question) -> dict[str, Value]:
    """The right answer to each control that workers are marked by."""
    known = items.truths(session, question.name)
    answers = {name: question.right_answer(truth) for name, truth in known.items()}
    return {name: answer for name, answer in answers.items() if answer is not None}


def refresh_workers(
    session: CampaignSession, policies: Policies, rows: Sequence[WorkerRow]
) -> None:
    """Apply the floor to workers who have new answers, with all that follows from it."""
    about_to_fall = any(
        below and not row.below_floor for row, below in _below_floor(session, policies, rows)
    )
    remarked = check_controls(session, policies, now=about_to_fall)
    follow_exclusions(session, policies, _apply_floor(session, policies, [*rows, *remarked]))


def follow_exclusions(
    session: CampaignSession, policies: Policies, changed: Collection[WorkerRow]
) -> None:
    """These workers' votes have begun or ceased to count, so their items may reopen or settle."""
    if not changed:
        return
    for question in session.questions.values():
        question.revise()
    revise(session, policies)
    for rows in items.with_ids(session, votes.rows_voted_on_by(session, [w.id for w in changed])):
        for row in rows:
            row.given_up = False
        refresh_items(session, policies, rows)


def check_controls(session: CampaignSession, policies: Policies, *, now: bool) -> list[WorkerRow]:
    """Find the doubtful controls, and mark by the others. Returns whose marks have changed."""
    remarked: set[int] = set()
    for name, policy in policies.items():
        row = session.questions[name]
        is_due = row.checked_marks < MARKS_ALWAYS_CHECKED or (
            row.unchecked_marks >= MARKS_GROWTH * row.checked_marks
        )
        if row.unchecked_marks and (now or is_due):
            remarked |= _mark_again(session, policy.question)
    changed = (
        [row for row in workers.all_workers(session) if row.id in remarked] if remarked else []
    )
    totals.recount_workers(session, [row for row in changed if row.rejected])
    return changed


def revise(session: CampaignSession, policies: Policies) -> None:
    for policy in policies.values():
        refresh_items(session, policies, policy.revise(session))


def catch_up(session: CampaignSession, policies: Policies) -> None:
    """Do what was put off while answers were coming in."""
    remarked = check_controls(session, policies, now=True)
    follow_exclusions(session, policies, _apply_floor(session, policies, remarked))
    revise(session, policies)


def rebuild(
    session: CampaignSession, policies: Policies, row_ids: Iterable[int] | None = None
) -> None:
    """Derive everything again. With `row_ids`, only those rows have gained votes since it was."""
    for name, policy in policies.items():
        session.questions[name].revise()
        _mark_again(session, policy.question)
        first = policy.first_assignments * policy.question.required
        items.set_wanted_by_new(session, name, first)
    crowd = workers.all_workers(session)
    totals.recount_workers(session, crowd)
    changed = _apply_floor(session, policies, crowd)
    revise(session, policies)
    refresh_ids(
        session, policies, items.ids_in_use(session) if row_ids is None or changed else row_ids
    )
    totals.recount_campaign(session)


def _with_votes_asked_for(session: CampaignSession, row: ItemQuestionRow, need: Need) -> Need:
    # Once nobody comes for them, the votes that it has decide again.
    if not row.least_votes or row.given_up:
        return need
    short = row.least_votes - len(votes.values_by_row(session, [row.id])[row.id])
    return Need(short) if short > need.assignments else need


def _state(row: ItemQuestionRow, need: Need, *, posted: bool) -> State:
    if row.decision is not None:
        return State.SETTLED
    if not need.assignments:
        return need.ending
    # An item that has become a control is not bought any more.
    if row.given_up or row.item.is_control:
        return State.DISPUTED
    if row.item.hold or row.refusals >= REFUSALS_TO_HOLD:
        return State.HELD
    return State.POSTED if posted else State.WAITING


def _mark_again(session: CampaignSession, question: Question) -> set[int]:
    """Returns the ids of the workers whose marks have changed."""
    controls = {row.name: row for row in items.controls(session, question.name)}
    known = question.right_answers([row.record() for row in controls.values()])
    answers = votes.first_answers(session, question.name, [controls[name].id for name in known])
    assert answers.row is not None
    marked = [
        (vote_id, vote, credit)
        for vote_id, vote in zip(answers.row.tolist(), answers.records(), strict=True)
        if (credit := question.mark(vote, known)) is not None
    ]
    # A comparison is evidence about both of its controls.
    evidence = [
        (name, vote.worker, credit, known[name])
        for _, vote, credit in marked
        for name in filter(None, (vote.item, vote.loser))
    ]
    doubted = _doubted(evidence, question.chance(list(known.values()))) if evidence else set()
    stored = session.questions[question.name]
    for row in controls.values():
        if row.doubtful != (row.name in doubted and row.decision is None):
            row.doubtful = not row.doubtful
            stored.revise()
    stored.checked_marks, stored.unchecked_marks = len(marked), 0
    unused = {name for name, row in controls.items() if row.doubtful}
    credits = {
        n: credit for n, vote, credit in marked if unused.isdisjoint((vote.item, vote.loser))
    }
    return votes.set_credits(session, question.name, credits)


def _doubted(evidence: Sequence[tuple[str, str, float, Value]], chance: float) -> set[str]:
    controls, crowd, credits, answers = zip(*evidence, strict=True)
    names, control = np.unique(np.array(controls, object), return_inverse=True)
    worker, truth = (
        np.unique([*map(repr, each)], return_inverse=True)[1] for each in (crowd, answers)
    )
    return set(
        names[doubtful_controls(control, worker, np.array(credits), chance=chance, truth=truth)]
    )


def _apply_floor(
    session: CampaignSession, policies: Policies, rows: Sequence[WorkerRow]
) -> list[WorkerRow]:
    """Returns those whom that excludes or lets back in."""
    changed = []
    for row, below in _below_floor(session, policies, list(dict.fromkeys(rows))):
        if below != row.below_floor:
            row.below_floor = below
            row.outdate()
            changed += [row] if row.ruling is None else []
    return changed


def _below_floor(
    session: CampaignSession, policies: Policies, rows: Sequence[WorkerRow]
) -> list[tuple[WorkerRow, bool]]:
    """An answer that cannot be read counts as a missed control, or it could be repeated for pay."""
    if not rows:
        return []
    floors = {name: _floor(session, policy) for name, policy in policies.items()}
    all_marks, found = workers.marks(session, rows), []
    for row in rows:
        marks = [each for each in all_marks[row.id] if each.question in floors]
        first_floor = floors.get(row.compared_type or "", next(iter(floors.values())))
        seen = sum(each.count for each in marks) + row.unreadable
        due = (
            sum(each.count * floors[each.question] for each in marks) + row.unreadable * first_floor
        )
        credit = sum(each.credit for each in marks)
        found.append((row, bool(seen) and is_below_floor(credit, seen, min(due / seen, 1))))
    return found


def _floor(session: CampaignSession, policy: Policy) -> float:
    if (floor := policy.campaign.workers.accuracy_floor) is not None:
        return floor
    return default_floor(policy.question.chance(list(truths(session, policy.question).values())))
