"""Operations on assignments, money and workers."""

from sqlalchemy import select

from mturk_pipeline.market import contact, hits, ledger, requesters, review, workers
from mturk_pipeline.market.refusals import check_range, invalid, wrong_state
from mturk_pipeline.market.requester_api import replies
from mturk_pipeline.market.requester_api.hit_operations import whole_hit
from mturk_pipeline.market.requester_api.replies import Wire, page
from mturk_pipeline.market.states import EVER_SUBMITTED, HitStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, BLOCKS, LEDGER
from mturk_pipeline.market.transaction import Row, Transaction
from mturk_pipeline.money import to_dollars


def get_assignment(tx: Transaction, requester: str, request: Wire) -> Wire:
    assignment, hit = review.owned(tx, requester, request["AssignmentId"])
    if hit.status == HitStatus.DISPOSED:
        raise review.no_such_assignment(assignment.id)
    if assignment.status not in EVER_SUBMITTED:
        raise wrong_state("InvalidAssignmentState", "Reviewable,Approved,Rejected")
    return {"Assignment": replies.assignment(assignment), "HIT": whole_hit(tx, hit)}


def list_assignments_for_hit(tx: Transaction, requester: str, request: Wire) -> Wire:
    hit = hits.owned(tx, requester, request["HITId"])
    statuses = set(request.get("AssignmentStatuses") or EVER_SUBMITTED)
    query = ASSIGNMENTS.select().filter_by(hit_id=hit.id).where(ASSIGNMENTS.c.status.in_(statuses))
    return page(tx, request, "Assignments", query, ASSIGNMENTS, replies.assignment)


def approve_assignment(tx: Transaction, requester: str, request: Wire) -> None:
    review.approve(
        tx,
        requester,
        request["AssignmentId"],
        request.get("RequesterFeedback"),
        override=request.get("OverrideRejection", False),
    )


def reject_assignment(tx: Transaction, requester: str, request: Wire) -> None:
    review.reject(tx, requester, request["AssignmentId"], request["RequesterFeedback"])


def send_bonus(tx: Transaction, requester: str, request: Wire) -> None:
    review.send_bonus(
        tx,
        requester,
        worker_id=request["WorkerId"],
        assignment_id=request["AssignmentId"],
        cents=replies.cents(request, "BonusAmount"),
        reason=request["Reason"],
        token=request.get("UniqueRequestToken"),
    )


def list_bonus_payments(tx: Transaction, requester: str, request: Wire) -> Wire:
    if ("HITId" in request) == ("AssignmentId" in request):
        raise invalid("Give exactly one of HITId and AssignmentId.")
    query = LEDGER.select().filter_by(kind=ledger.Kind.BONUS)
    if "HITId" in request:
        hit = hits.owned(tx, requester, request["HITId"], deleted=True)
        its_assignments = select(ASSIGNMENTS.c.id).filter_by(hit_id=hit.id)
        query = query.where(LEDGER.c.assignment_id.in_(its_assignments))
    else:
        assignment, _hit = review.owned(tx, requester, request["AssignmentId"])
        query = query.filter_by(assignment_id=assignment.id)
    return page(tx, request, "BonusPayments", query, LEDGER, replies.bonus)


def get_account_balance(tx: Transaction, requester: str, _request: Wire) -> Wire:
    account = requesters.named(tx, requester)
    return {
        "AvailableBalance": str(to_dollars(ledger.available_cents(account))),
        "OnHoldBalance": str(to_dollars(account.held_cents)),
    }


def create_worker_block(tx: Transaction, requester: str, request: Wire) -> None:
    contact.block(tx, requester, request["WorkerId"], request["Reason"])


def delete_worker_block(tx: Transaction, requester: str, request: Wire) -> None:
    contact.unblock(tx, requester, request["WorkerId"])


def list_worker_blocks(tx: Transaction, requester: str, request: Wire) -> Wire:
    def show(block: Row) -> Wire:
        return {"WorkerId": block.worker_id, "Reason": block.reason}

    query = BLOCKS.select().filter_by(requester=requester)
    return page(tx, request, "WorkerBlocks", query, BLOCKS, show)


def notify_workers(tx: Transaction, requester: str, request: Wire) -> Wire:
    contact.check_message(request["Subject"], request["MessageText"])
    check_range("The number of WorkerIds", len(request["WorkerIds"]), 1, 100)
    failures = []
    for worker_id in dict.fromkeys(request["WorkerIds"]):
        if contact.has_reviewed(tx, requester, reader := workers.current_id(tx, worker_id)):
            contact.send(tx, requester, reader, request["Subject"], request["MessageText"])
        else:
            failures.append(
                {
                    "WorkerId": worker_id,
                    "NotifyWorkersFailureCode": "HardFailure",
                    "NotifyWorkersFailureMessage": "You can write only to workers whose work "
                    "you have approved or rejected.",
                }
            )
    return {"NotifyWorkersFailureStatuses": failures}
