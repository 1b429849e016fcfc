"""What a worker does with a HIT: accept it, then submit or return it."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import bindparam, literal_column, select

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import hit_search, hit_types, hits, qualifications, review, workers
from mturk_pipeline.market.eligibility import Eligibility
from mturk_pipeline.market.hit_search import EVERYWHERE, Scope
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.questions import (
    Fields,
    FilledForm,
    QuestionForm,
    answers_xml,
    free_text_answers,
    parse_posted_question,
    read_form,
)
from mturk_pipeline.market.refusals import NotFound, Refusal
from mturk_pipeline.market.states import EVER_SUBMITTED, AssignmentStatus, HitStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS, QUESTIONS
from mturk_pipeline.market.transaction import Row, Transaction, locking, unindexed

CANDIDATES = 8
"""Enough that workers who accept at the same moment seldom wait for each other."""

_HELD = (ASSIGNMENTS.c.worker_id == bindparam("worker")) & (
    ASSIGNMENTS.c.status == AssignmentStatus.ACCEPTED
)
_WITH_HIT = select(
    *ASSIGNMENTS.c[
        "id", "hit_id", "worker_id", "status", "deadline", "auto_approval_at", "feedback"
    ],
    *HITS.c["type_id", "batch_id"],
).join_from(ASSIGNMENTS, HITS)
_ACCEPTED = _WITH_HIT.where(_HELD).order_by(ASSIGNMENTS.c.deadline)
_ASSIGNMENT = (
    _WITH_HIT.add_columns(QUESTIONS.c.question)
    .join(QUESTIONS, QUESTIONS.c.hit_id == HITS.c.id)
    .where(ASSIGNMENTS.c.id == bindparam("id"))
)
_HIT = select(*HITS.c["id", "requester", "type_id", "status", *hits.COUNTERS])
_LOCK_HIT = locking(_HIT.where(HITS.c.id == bindparam("id")))
_LOCK_WITH_ASSIGNMENT = locking(
    _HIT.add_columns(
        *ASSIGNMENTS.c["worker_id", "deadline"], ASSIGNMENTS.c.status.label("assignment_status")
    )
    .join_from(ASSIGNMENTS, HITS)  # locked in this order
    .where(ASSIGNMENTS.c.id == bindparam("id"))
)
_OLDEST_OPEN = (
    _HIT.where(
        HITS.c.id.in_(bindparam("ids")),
        unindexed(HITS.c.status) == HitStatus.ASSIGNABLE,
        unindexed(HITS.c.expires_at) > bindparam("now"),
    )
    .order_by(unindexed(HITS.c.seq))
    .limit(literal_column("1"))
)
_LOCK_IF_FREE = locking(_OLDEST_OPEN, skip_locked=True)
_LOCK_WHEN_FREE = locking(_OLDEST_OPEN)
_UNTAKEN = select(HITS.c.id, HITS.c.type_id).where(
    HITS.c.id == bindparam("id"), hit_search.NOT_TAKEN
)


def accept(
    tx: Transaction,
    worker_id: str,
    batch: str | None = None,
    hit_id: str | None = None,
    within: Scope = EVERYWHERE,
) -> str | None:
    """Take that HIT, or else the oldest on offer: in that batch alone, if one is named.

    A worker who holds that HIT or one of that batch gets it again, so a double click takes one.
    """
    eligibility = Eligibility(tx, workers.known(tx, worker_id, lock=True))
    if eligibility.worker.suspended:
        raise Refusal(
            "WorkerSuspended", phrase("Your account is suspended. Ask the site's operator.")
        )
    if eligibility.worker.home and within is EVERYWHERE:
        raise Refusal("WorkerIsLed", phrase("Your HITs are chosen for you, one at a time."))
    held = accepted(tx, worker_id)
    for assignment in held:
        is_asked_for = assignment.hit_id == hit_id or assignment.batch_id == batch
        if is_asked_for and assignment.deadline > tx.now:
            return str(assignment.id)
    if len(held) >= tx.limits.held_hits:
        raise Refusal(
            "TooManyHITs",
            phrase(
                "You can hold %(most)s HITs at once. Submit or return one of them first.",
                most=tx.limits.held_hits,
            ),
        )
    scope = Scope("batch_id", batch) if batch else within
    hit = (hit_id and _lock_chosen(tx, eligibility, hit_id)) or _lock_oldest(tx, eligibility, scope)
    return _assign(tx, eligibility, hit) if hit else None


def assignment_of(tx: Transaction, worker_id: str, assignment_id: str) -> Row:
    """The worker's own assignment, with its HIT's `type_id`, `batch_id` and `question`."""
    assignment = _own(tx.first(_ASSIGNMENT, id=assignment_id), worker_id)
    tx.caches.questions.put(assignment.hit_id, assignment.question)
    return assignment


def accepted(tx: Transaction, worker_id: str) -> Sequence[Row]:
    return tx.all(_ACCEPTED, worker=worker_id)


def submit(tx: Transaction, worker_id: str, assignment_id: str, fields: Fields) -> dict[str, str]:
    """Store the answer, or return the problems of a QuestionForm's answer, by question."""
    hit = _lock_held(tx, worker_id, assignment_id)
    filled = _read_answer(hits.question_of(tx, hit.id), fields)
    if filled.problems:
        return filled.problems
    delay = timedelta(seconds=hit_types.load(tx, hit.type_id).auto_approval_seconds)
    hits.change(tx, hit, pending=hit.pending - 1, submitted=hit.submitted + 1)
    tx.update(
        ASSIGNMENTS,
        assignment_id,
        status=AssignmentStatus.SUBMITTED,
        answer=answers_xml(filled.answers),
        submitted_at=tx.now,
        auto_approval_at=tx.now + delay,
        due_at=tx.now + delay,
    )
    if not delay:
        review.auto_approve(tx, tx.get(ASSIGNMENTS, assignment_id))
    return {}


def has_submitted(tx: Transaction, worker_id: str, assignment_id: str, fields: Fields) -> bool:
    """Whether this same answer has been submitted already."""
    filled = _read_answer(assignment_of(tx, worker_id, assignment_id).question, fields)
    return bool(tx.get(ASSIGNMENTS, assignment_id).answer == answers_xml(filled.answers))


def return_hit(tx: Transaction, worker_id: str, assignment_id: str) -> None:
    _free(tx, _lock_held(tx, worker_id, assignment_id), assignment_id, AssignmentStatus.RETURNED)


def release(tx: Transaction, assignment: Row, status: AssignmentStatus) -> None:
    """Free the slot of a locked assignment that will not be submitted."""
    _free(tx, tx.run(_LOCK_HIT, id=assignment.hit_id).one(), assignment.id, status)


def _read_answer(question_xml: str, fields: Fields) -> FilledForm:
    question = parse_posted_question(question_xml)
    if isinstance(question, QuestionForm):
        return read_form(question, fields)
    return FilledForm(free_text_answers(fields), {})


def _free(tx: Transaction, hit: Row, assignment_id: str, status: AssignmentStatus) -> None:
    hits.change(tx, hit, pending=hit.pending - 1)
    tx.update(ASSIGNMENTS, assignment_id, status=status, due_at=None)


def _lock_chosen(tx: Transaction, eligibility: Eligibility, hit_id: str) -> Row | None:
    chosen = tx.first(_UNTAKEN, id=hit_id, worker=eligibility.worker.id)
    if chosen and eligibility.may_accept(hit_types.load(tx, chosen.type_id)):
        return _lock_any(tx, [chosen])
    return None


def _lock_oldest(tx: Transaction, eligibility: Eligibility, scope: Scope) -> Row | None:
    lost: set[str] = set()
    while candidates := [
        candidate
        for candidate in hit_search.find(tx, eligibility, scope, CANDIDATES + len(lost))
        if candidate.id not in lost
    ]:
        if hit := _lock_any(tx, candidates):
            return hit
        lost.update(candidate.id for candidate in candidates)
    return None


def _lock_any(tx: Transaction, candidates: Sequence[Row]) -> Row | None:
    """Lock the first that still has a slot. Wait only if others have locked all of them."""
    allowed_type = {candidate.id: candidate.type_id for candidate in candidates}
    for query in (_LOCK_IF_FREE, _LOCK_WHEN_FREE):
        while hit := tx.first(query, ids=list(allowed_type), now=tx.now):
            if hit.type_id == allowed_type.pop(hit.id):
                return hit
    return None


def _assign(tx: Transaction, eligibility: Eligibility, hit: Row) -> str:
    hit_type = hit_types.load(tx, hit.type_id)
    for type_id, value in eligibility.automatic_grants(hit_type).items():
        qualifications.grant(tx, type_id, eligibility.worker.id, value)
    hits.change(tx, hit, pending=hit.pending + 1)
    assignment_id = new_id()
    deadline = tx.now + timedelta(seconds=hit_type.duration_seconds)
    tx.insert(
        ASSIGNMENTS,
        id=assignment_id,
        hit_id=hit.id,
        worker_id=eligibility.worker.id,
        status=AssignmentStatus.ACCEPTED,
        accepted_at=tx.now,
        deadline=deadline,
        due_at=deadline,
    )
    return assignment_id


def _lock_held(tx: Transaction, worker_id: str, assignment_id: str) -> Row:
    """Lock an assignment that the worker still holds, and its HIT. Gives the HIT."""
    hit = _own(tx.first(_LOCK_WITH_ASSIGNMENT, id=assignment_id), worker_id)
    if hit.assignment_status in EVER_SUBMITTED:
        raise Refusal("AlreadySubmitted", phrase("You have already submitted this HIT."))
    if hit.assignment_status == AssignmentStatus.RETURNED:
        raise Refusal("AlreadyReturned", phrase("You have returned this HIT."))
    if hit.assignment_status == AssignmentStatus.ABANDONED or hit.deadline <= tx.now:
        raise Refusal(
            "TimeIsUp", phrase("The time for this HIT ran out, so it went back to the others.")
        )
    return hit


def _own(assignment: Row | None, worker_id: str) -> Row:
    if assignment is None or assignment.worker_id != worker_id:
        raise NotFound("AssignmentDoesNotExist", phrase("You have no such assignment."))
    return assignment
