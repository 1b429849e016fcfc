"""Deadlines: HITs expire, held work is abandoned, unreviewed work is approved."""

from datetime import datetime

from sqlalchemy import bindparam, false, func, select

from mturk_pipeline.market import hits, review, work
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS
from mturk_pipeline.market.transaction import Transaction, locking

CHUNK = 200

_NEXT_DUE = select(
    select(func.min(HITS.c.expires_at)).where(HITS.c.expired == false()).scalar_subquery(),
    select(func.min(ASSIGNMENTS.c.due_at))
    .where(ASSIGNMENTS.c.due_at.is_not(None))
    .scalar_subquery(),
)
_DUE_HITS = locking(
    HITS.select()
    .where(HITS.c.expired == false(), HITS.c.expires_at <= bindparam("now"))
    .order_by(HITS.c.expires_at)
    .limit(CHUNK)
)
_DUE_ASSIGNMENTS = locking(
    ASSIGNMENTS.select()
    .where(ASSIGNMENTS.c.due_at <= bindparam("now"))
    .order_by(ASSIGNMENTS.c.due_at)
    .limit(CHUNK)
)


def next_due(tx: Transaction) -> datetime | None:
    return min(filter(None, tx.run(_NEXT_DUE).one()), default=None)


def apply_some(tx: Transaction) -> None:
    """Apply a bounded number of the deadlines that have passed."""
    due = tx.all(_DUE_ASSIGNMENTS, now=tx.now)
    if not due:
        hits.expire_all(tx, tx.all(_DUE_HITS, now=tx.now))
        return
    hit_ids = {assignment.hit_id for assignment in due}
    tx.all(locking(select(HITS.c.id).where(HITS.c.id.in_(hit_ids)).order_by(HITS.c.seq)))
    for assignment in due:
        if assignment.status == AssignmentStatus.ACCEPTED:
            work.release(tx, assignment, AssignmentStatus.ABANDONED)
        else:
            review.auto_approve(tx, assignment)
