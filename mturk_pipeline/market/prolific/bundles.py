"""A participant's bundle: arriving, being led from HIT to HIT, and finishing or leaving."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import select

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import hit_search, qualifying, work, workers
from mturk_pipeline.market.eligibility import Eligibility
from mturk_pipeline.market.hit_search import Scope
from mturk_pipeline.market.prolific import demand, studies
from mturk_pipeline.market.prolific.claims import FINISHED, OVER, Ending
from mturk_pipeline.market.prolific.costs import funds_of, read_costs
from mturk_pipeline.market.prolific.places import MAY_LET_PEOPLE_IN
from mturk_pipeline.market.prolific.replies import SubmissionReply
from mturk_pipeline.market.refusals import NotFound
from mturk_pipeline.market.states import EVER_SUBMITTED, AssignmentStatus
from mturk_pipeline.market.tables import (
    ASSIGNMENTS,
    HIT_TYPES,
    HITS,
    STUDIES,
    SUBMISSIONS,
    WORK,
    WORKERS,
)
from mturk_pipeline.market.transaction import Row, Transaction

EXTERNAL_PREFIX = "prolific:"
BUNDLES_PATH = "/prolific/bundles"
LONGEST_WAIT = timedelta(minutes=3)
NOT_QUALIFIED_IN_A_ROW = 5

_WORK = (
    select(ASSIGNMENTS.c.id, ASSIGNMENTS.c.status, HIT_TYPES.c.reward_cents)
    .select_from(WORK.join(ASSIGNMENTS).join(HITS).join(HIT_TYPES))
    .order_by(ASSIGNMENTS.c.seq)
)


@dataclass(frozen=True, slots=True)
class Step:
    """What a participant does next. `id` is that of the assignment or the qualification."""

    action: Literal["hit", "test", "wait", "end"]
    id: str = ""


@dataclass(frozen=True, slots=True)
class Bundle:
    done: int
    earned_cents: int
    accepted: list[str]


@dataclass(frozen=True, slots=True)
class Progress:
    done: int
    total: int


def bundle_of(tx: Transaction, submission_id: str) -> Bundle:
    rows = tx.all(_WORK.where(WORK.c.submission_id == submission_id))
    rewards = [row.reward_cents for row in rows if row.status in EVER_SUBMITTED]
    accepted = [row.id for row in rows if row.status == AssignmentStatus.ACCEPTED]
    return Bundle(len(rewards), sum(rewards), accepted)


def progress(tx: Transaction, assignment_id: str) -> Progress:
    """How far its worker is through the bundle that this assignment is in."""
    submission = tx.get(SUBMISSIONS, tx.get(WORK, assignment_id).submission_id)
    offer = studies.terms_of(tx.get(STUDIES, submission.study_id)).offer
    return Progress(bundle_of(tx, submission.id).done, offer.hits)


def path_of(submission_id: str) -> str:
    return f"{BUNDLES_PATH}/{submission_id}"


def arrive(tx: Transaction, study_id: str, participant: str, verified: SubmissionReply) -> str:
    """The id of the participant's worker, who is the same for all their submissions."""
    name = EXTERNAL_PREFIX + participant
    worker_id = workers.enrol(tx, name, external_id=name)
    known = tx.find(SUBMISSIONS, verified.id)
    if not (known and known.worker_id):  # or an earlier link would lead away from a later bundle
        tx.update(WORKERS, worker_id, home=path_of(verified.id), contact="Paid through Prolific")
    if known is None:
        studies.record_submission(tx, study_id, verified)
    tx.update(SUBMISSIONS, verified.id, worker_id=worker_id, participant=participant)
    return worker_id


def own(tx: Transaction, worker_id: str, submission_id: str, *, lock: bool = False) -> Row:
    submission = tx.find(SUBMISSIONS, submission_id, lock=lock)
    if submission is None or submission.worker_id != worker_id:
        raise NotFound("NoSuchSubmission", phrase("Open the study again from Prolific."))
    return submission


def advance(tx: Transaction, worker_id: str, submission_id: str) -> Step:
    """Resume or take the next HIT, or seek its qualification, or end the bundle."""
    eligibility = Eligibility(tx, workers.known(tx, worker_id, lock=True))
    submission = own(tx, worker_id, submission_id, lock=True)
    if submission.ending:
        return Step("end")
    study, bundle = tx.get(STUDIES, submission.study_id), bundle_of(tx, submission.id)
    if bundle.done >= studies.terms_of(study).offer.hits:
        nothing_more = not hit_search.find(tx, eligibility, Scope("requester", study.requester), 1)
        return _end(tx, submission, Ending.FULL, barred=nothing_more)
    if submission.status in OVER:
        return _end(tx, submission, Ending.LEFT, barred=False)
    if bundle.accepted:
        return Step("hit", bundle.accepted[0])
    if not bundle.done and _awaits_a_pause(tx, study):
        return Step("wait")
    step = (
        None
        if eligibility.worker.suspended
        else _find_work(tx, eligibility, study.requester, submission)
    )
    return step or _end(
        tx, submission, _why_no_work(tx, eligibility, study, submission, bundle), barred=True
    )


def close_dropped(tx: Transaction, requester: str) -> None:
    """End the bundles that are over on Prolific, which gives their HITs to others."""
    unended = studies.submissions_of(requester).where(
        SUBMISSIONS.c.ending.is_(None), SUBMISSIONS.c.status.in_(OVER)
    )
    for submission in tx.all(unended):
        if submission.worker_id:
            advance(tx, submission.worker_id, submission.id)
        else:
            _end(tx, submission, Ending.LEFT, barred=False)


def bar_excluded(tx: Transaction, requester: str) -> None:
    excluded = demand.excluded_workers(tx, requester)
    for submission in tx.all(studies.submissions_of(requester).where(~SUBMISSIONS.c.barred)):
        if submission.worker_id in excluded:
            tx.update(SUBMISSIONS, submission.id, barred=True)


def stop_if_nobody_qualifies(tx: Transaction, study: Row) -> None:
    """Each of them is paid, so a test that nobody can pass would use up the funds."""
    finished = select(SUBMISSIONS.c.ending).where(
        SUBMISSIONS.c.study_id == study.id, SUBMISSIONS.c.ending.in_(FINISHED)
    )
    newest_first = finished.order_by(SUBMISSIONS.c.ended_at.desc()).limit(NOT_QUALIFIED_IN_A_ROW)
    endings = tx.run(newest_first).scalars().all()
    if list(endings) == [Ending.NOT_QUALIFIED] * NOT_QUALIFIED_IN_A_ROW:
        studies.stop(tx, study.requester, studies.StopReason.NOBODY_QUALIFIES)


def _awaits_a_pause(tx: Transaction, study: Row) -> bool:
    """Whether the funds could not pay both a dropout and whoever then took their place.

    The next poll pauses such a study. While Prolific fails it may not, and nobody is kept waiting.
    """
    if study.status not in MAY_LET_PEOPLE_IN or study.problem:
        return False
    costs = read_costs(tx, study.requester)
    funds = funds_of(tx, costs)
    return funds.spare_cents < costs.may_drop_out * funds.place_cents


def _find_work(
    tx: Transaction, eligibility: Eligibility, requester: str, submission: Row
) -> Step | None:
    worker_id = eligibility.worker.id
    if assignment_id := work.accept(tx, worker_id, within=Scope("requester", requester)):
        tx.insert(WORK, assignment_id=assignment_id, submission_id=submission.id)
        return Step("hit", assignment_id)
    if requester in eligibility.blocked_by:
        return None
    for hit_type in demand.open_types(tx, requester):
        unmet = [need.type_id for need in eligibility.unmet(hit_type)]
        if unmet and all(_can_still_get(tx, worker_id, type_id) for type_id in unmet):
            return _request_qualification(tx, worker_id, unmet[0])
    return None


def _can_still_get(tx: Transaction, worker_id: str, type_id: str) -> bool:
    if not demand.can_be_asked_for(tx, type_id):
        return False
    so_far = qualifying.progress(tx, worker_id, type_id)
    if so_far.pending and so_far.last_request:
        return bool(tx.now < so_far.last_request.requested_at + LONGEST_WAIT)
    return bool(so_far.open_test or so_far.may_request)


def _request_qualification(tx: Transaction, worker_id: str, type_id: str) -> Step:
    qualifying.request(tx, worker_id, type_id)
    has_test = qualifying.progress(tx, worker_id, type_id).open_test is not None
    return Step("test" if has_test else "wait", type_id)


def _why_no_work(
    tx: Transaction, eligibility: Eligibility, study: Row, submission: Row, bundle: Bundle
) -> Ending:
    if bundle.done:
        return Ending.NO_MORE_WORK
    earlier = tx.all(
        studies.submissions_of(study.requester).where(
            SUBMISSIONS.c.participant == submission.participant, SUBMISSIONS.c.ending.in_(FINISHED)
        )
    )
    excluded = eligibility.worker.id in demand.excluded_workers(tx, study.requester)
    # Or one person could be paid again and again for nothing.
    if earlier and (excluded or any(each.barred for each in earlier)):
        return Ending.NOT_INVITED
    open_types = demand.open_types(tx, study.requester)
    cannot_qualify = demand.slots_for_newcomers(tx, study.requester) and not any(
        eligibility.may_accept(hit_type) for hit_type in open_types
    )
    return Ending.NOT_QUALIFIED if cannot_qualify and not earlier else Ending.NO_MORE_WORK


def _end(tx: Transaction, submission: Row, ending: Ending, *, barred: bool) -> Step:
    for assignment_id in bundle_of(tx, submission.id).accepted:
        assignment = tx.get(ASSIGNMENTS, assignment_id, lock=True)
        if assignment.status == AssignmentStatus.ACCEPTED:
            work.release(tx, assignment, AssignmentStatus.ABANDONED)
    bundle = bundle_of(tx, submission.id)
    tx.update(
        SUBMISSIONS,
        submission.id,
        ending=ending,
        ended_at=tx.now,
        hits_done=bundle.done,
        earned_cents=bundle.earned_cents,
        barred=barred or submission.barred,
    )
    return Step("end")
