"""Rows, pages of rows and sums as the protocol writes them."""

import base64
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import Table

from mturk_pipeline.market import hit_types, hits
from mturk_pipeline.market.qualifications import ACTIVE
from mturk_pipeline.market.refusals import invalid
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.transaction import Query, Row, Transaction
from mturk_pipeline.money import to_cents, to_dollars, usd

Wire = dict[str, Any]

LARGEST_PAYMENT_CENTS = 10**8
DEFAULT_PAGE_SIZE = 10
TOKEN_PREFIX = "p1:"


def page(
    tx: Transaction,
    request: Wire,
    member: str,
    query: Query,
    table: Table,
    show: Callable[[Row], Wire],
    *,
    newest_first: bool = False,
) -> Wire:
    """As at Amazon, every page that holds anything has a token, and the last page is empty.

    The token names the last row, so changes between calls skip and repeat nothing.
    """
    seq = table.c.seq
    if "NextToken" in request:
        last = _read_token(request["NextToken"])
        query = query.where(seq < last if newest_first else seq > last)
    query = query.order_by(seq.desc() if newest_first else seq)
    rows = tx.all(query.limit(request.get("MaxResults", DEFAULT_PAGE_SIZE)))
    reply: Wire = {"NumResults": len(rows), member: [show(row) for row in rows]}
    if rows:
        reply["NextToken"] = TOKEN_PREFIX + base64.b64encode(rows[-1].seq.to_bytes(6)).decode()
    return reply


def _read_token(token: str) -> int:
    try:
        raw = base64.b64decode(token.removeprefix(TOKEN_PREFIX), validate=True)
    except ValueError:
        raw = b""
    if len(raw) != 6 or not token.startswith(TOKEN_PREFIX):
        raise invalid("NextToken is not one that an earlier page gave.")
    return int.from_bytes(raw)


def hit(tx: Transaction, row: Row, question: str | None) -> Wire:
    hit_type = hit_types.load(tx, row.type_id)
    return _present(
        HITId=row.id,
        HITTypeId=hit_type.id,
        HITGroupId=hit_type.group_id,
        HITLayoutId=row.layout_id,
        CreationTime=row.created_at,
        Title=hit_type.title,
        Description=hit_type.description,
        Question=question,
        Keywords=hit_type.keywords or None,
        HITStatus=row.status,
        MaxAssignments=row.max_assignments,
        Reward=str(to_dollars(hit_type.reward_cents)),
        AutoApprovalDelayInSeconds=hit_type.auto_approval_seconds,
        Expiration=row.expires_at,
        AssignmentDurationInSeconds=hit_type.duration_seconds,
        RequesterAnnotation=row.annotation,
        QualificationRequirements=[requirement.to_wire() for requirement in hit_type.requirements],
        HITReviewStatus="NotReviewed",
        NumberOfAssignmentsPending=row.pending,
        NumberOfAssignmentsAvailable=hits.slots_of(row).available,
        NumberOfAssignmentsCompleted=row.completed,
    )


def assignment(row: Row) -> Wire:
    return _present(
        AssignmentId=row.id,
        WorkerId=row.worker_id,
        HITId=row.hit_id,
        AssignmentStatus=row.status,
        AutoApprovalTime=row.auto_approval_at,
        AcceptTime=row.accepted_at,
        SubmitTime=row.submitted_at,
        ApprovalTime=row.reviewed_at if row.status == AssignmentStatus.APPROVED else None,
        RejectionTime=row.reviewed_at if row.status == AssignmentStatus.REJECTED else None,
        Deadline=row.deadline,
        Answer=row.answer,
        RequesterFeedback=row.feedback,
    )


def bonus(row: Row) -> Wire:
    return _present(
        WorkerId=row.worker_id,
        BonusAmount=str(to_dollars(row.cents)),
        AssignmentId=row.assignment_id,
        Reason=row.note,
        GrantTime=row.at,
    )


def qualification_type(row: Row) -> Wire:
    return _present(
        QualificationTypeId=row.id,
        CreationTime=row.created_at,
        Name=row.name,
        Description=row.description,
        Keywords=row.keywords,
        QualificationTypeStatus=row.status,
        Test=row.test,
        TestDurationInSeconds=row.test_seconds,
        AnswerKey=row.answer_key,
        RetryDelayInSeconds=row.retry_seconds,
        IsRequestable=row.status == ACTIVE,
        AutoGranted=row.auto_granted,
        AutoGrantedValue=row.auto_value if row.auto_granted else None,
    )


def qualification(row: Row) -> Wire:
    return _present(
        QualificationTypeId=row.type_id,
        WorkerId=row.worker_id,
        GrantTime=row.granted_at,
        IntegerValue=row.value,
        Status=row.status,
    )


def qualification_request(row: Row) -> Wire:
    return _present(
        QualificationRequestId=row.id,
        QualificationTypeId=row.type_id,
        WorkerId=row.worker_id,
        Test=row.test,
        Answer=row.answer,
        SubmitTime=row.requested_at,
    )


def cents(request: Wire, member: str) -> int:
    if Decimal(request[member]) > to_dollars(LARGEST_PAYMENT_CENTS):
        raise invalid(f"{member} must be at most {usd(LARGEST_PAYMENT_CENTS)}.")
    return to_cents(request[member])


def _present(**members: Any) -> Wire:
    """Unset members are left out, and times are whole seconds since 1970."""
    return {
        name: int(value.timestamp()) if isinstance(value, datetime) else value
        for name, value in members.items()
        if value is not None
    }
