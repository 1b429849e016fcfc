"""Approving, rejecting and rewarding submitted work."""

from datetime import datetime, timedelta

from mturk_pipeline.characters import NOT_IN_XML
from mturk_pipeline.market import hit_types, hits, ledger, request_tokens, requesters, workers
from mturk_pipeline.market.refusals import (
    NotFound,
    Refusal,
    check_length,
    invalid,
    wrong_state,
)
from mturk_pipeline.market.states import EVER_SUBMITTED, AssignmentStatus, HitStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS
from mturk_pipeline.market.transaction import Row, Transaction

OVERRIDE_WINDOW = timedelta(days=30)


def owned(
    tx: Transaction, requester: str, assignment_id: str, *, lock: bool = False
) -> tuple[Row, Row]:
    """The assignment and its HIT."""
    if assignment := tx.find(ASSIGNMENTS, assignment_id, lock=lock):
        hit = tx.get(HITS, assignment.hit_id, lock=lock)
        if hit.requester == requester:
            return assignment, hit
    raise no_such_assignment(assignment_id)


def no_such_assignment(assignment_id: str) -> NotFound:
    return NotFound("AssignmentDoesNotExist", f"Assignment {assignment_id} does not exist.")


def approve(
    tx: Transaction, requester: str, assignment_id: str, feedback: str | None, *, override: bool
) -> None:
    _check_feedback(feedback or "")
    assignment, hit = owned(tx, requester, assignment_id, lock=True)
    if override and assignment.status == AssignmentStatus.REJECTED:
        if hit.status == HitStatus.DISPOSED or tx.now - assignment.submitted_at > OVERRIDE_WINDOW:
            raise Refusal(
                "InvalidAssignmentState",
                "A rejection can be overridden only within 30 days of the submission, "
                "and only while the HIT has not been deleted.",
            )
    else:
        _complete(tx, assignment, hit)
    _reward(tx, assignment, hit, tx.now, feedback)


def auto_approve(tx: Transaction, assignment: Row) -> None:
    hit = tx.get(HITS, assignment.hit_id, lock=True)
    _complete(tx, assignment, hit)
    _reward(tx, assignment, hit, assignment.auto_approval_at, None)


def reject(tx: Transaction, requester: str, assignment_id: str, feedback: str) -> None:
    _check_feedback(feedback)
    assignment, hit = owned(tx, requester, assignment_id, lock=True)
    _complete(tx, assignment, hit)
    _record(tx, assignment, AssignmentStatus.REJECTED, tx.now, feedback)


def send_bonus(
    tx: Transaction,
    requester: str,
    worker_id: str,
    assignment_id: str,
    cents: int,
    reason: str,
    token: str | None,
) -> None:
    if cents < 1:
        raise invalid("BonusAmount must be at least $0.01.")
    check_length("Reason", reason, 4096)
    assignment, _hit = owned(tx, requester, assignment_id)
    if assignment.status not in EVER_SUBMITTED:
        raise wrong_state("InvalidAssignmentState", ",".join(EVER_SUBMITTED))
    if assignment.worker_id != workers.current_id(tx, worker_id):
        raise invalid(f"Assignment {assignment_id} was not done by worker {worker_id}.")
    request_tokens.refuse_repeat(tx, requester, "SendBonus", token)
    fee = requesters.fees_of(tx, requester).fee_on(cents)
    ledger.pay(tx, ledger.Kind.BONUS, requester, assignment, cents, fee, reason)


def _complete(tx: Transaction, assignment: Row, hit: Row) -> None:
    if assignment.status != AssignmentStatus.SUBMITTED:
        reviewed = assignment.status in EVER_SUBMITTED
        raise wrong_state("InvalidAssignmentState", "Submitted" if reviewed else "null")
    hits.change(tx, hit, submitted=hit.submitted - 1, completed=hit.completed + 1)


def _reward(tx: Transaction, assignment: Row, hit: Row, at: datetime, feedback: str | None) -> None:
    cents = hit_types.load(tx, hit.type_id).reward_cents
    ledger.pay(tx, ledger.Kind.REWARD, hit.requester, assignment, cents, hit.cost_cents - cents)
    _record(tx, assignment, AssignmentStatus.APPROVED, at, feedback)


def _record(
    tx: Transaction, assignment: Row, status: AssignmentStatus, at: datetime, feedback: str | None
) -> None:
    tx.update(
        ASSIGNMENTS, assignment.id, status=status, reviewed_at=at, feedback=feedback, due_at=None
    )


def _check_feedback(feedback: str) -> None:
    check_length("RequesterFeedback", feedback, 1024)
    if NOT_IN_XML.search(feedback):
        raise invalid("RequesterFeedback may not hold control characters.")
