"""Merge two accounts that belong to one person."""

from sqlalchemy import func, select

from mturk_pipeline.market import work, workers
from mturk_pipeline.market.refusals import invalid
from mturk_pipeline.market.states import EVER_SUBMITTED, GIVEN_UP, AssignmentStatus
from mturk_pipeline.market.tables import (
    ASSIGNMENTS,
    BLOCKS,
    LEDGER,
    MESSAGES,
    QUALIFICATION_REQUESTS,
    QUALIFICATIONS,
    WORKERS,
)
from mturk_pipeline.market.transaction import Row, Transaction, locking


def merge(tx: Transaction, duplicate_id: str, kept_id: str) -> None:
    """Move the duplicate's work, pay, messages, blocks and qualifications to the kept account.

    Where both have a qualification, the kept account's value stands. The duplicate's row stays,
    so that its id, cookies and sign-in link lead to the kept account.
    """
    locked = {each: workers.known(tx, each, lock=True) for each in sorted((duplicate_id, kept_id))}
    duplicate, kept = locked[duplicate_id], locked[kept_id]
    if duplicate.id == kept.id:
        raise invalid(f"These are already one account, {kept.id}. Name two different ones.")
    if duplicate.home or kept.home:
        raise invalid("A participant from Prolific is paid there, so their account is not merged.")
    _move_assignments(tx, duplicate, kept)
    for table in (LEDGER, MESSAGES, QUALIFICATION_REQUESTS):
        tx.run(table.update().filter_by(worker_id=duplicate.id).values(worker_id=kept.id))
    for table, key in ((BLOCKS, "requester"), (QUALIFICATIONS, "type_id")):
        theirs = table.c.worker_id == duplicate.id
        has_already = select(table.c[key]).filter_by(worker_id=kept.id).correlate(None)
        tx.run(table.delete().where(theirs, table.c[key].in_(has_already)))
        tx.run(table.update().where(theirs).values(worker_id=kept.id))
    tx.run(WORKERS.update().where(workers.accounts_of(duplicate.id)).values(merged_into=kept.id))
    tx.update(
        WORKERS,
        kept.id,
        name=kept.name or duplicate.name,
        contact=kept.contact or duplicate.contact,
        suspended=kept.suspended or duplicate.suspended,
        waiting=kept.waiting and duplicate.waiting,
    )


def merged(tx: Transaction) -> dict[str, str]:
    """The id of the kept account, by the id of each account merged into it."""
    query = select(*WORKERS.c["id", "merged_into"]).where(WORKERS.c.merged_into.is_not(None))
    return {row.id: row.merged_into for row in tx.run(query)}


def _move_assignments(tx: Transaction, duplicate: Row, kept: Row) -> None:
    """A HIT held by one account is returned if the other has it too: it is answered only once."""
    each = ASSIGNMENTS.c
    of_both = select(each.id, each.hit_id, each.worker_id, each.status).where(
        each.worker_id.in_([duplicate.id, kept.id]), each.status.not_in(GIVEN_UP)
    )
    assignments = tx.all(locking(of_both.order_by(each.seq)))
    taken = {row.hit_id for row in assignments if row.status in EVER_SUBMITTED}
    for held in (row for row in assignments if row.status == AssignmentStatus.ACCEPTED):
        if held.hit_id in taken:
            work.release(tx, held, AssignmentStatus.RETURNED)
        taken.add(held.hit_id)
    origin = func.coalesce(each.merged_from, each.worker_id)
    theirs = ASSIGNMENTS.update().filter_by(worker_id=duplicate.id)
    tx.run(theirs.values(worker_id=kept.id, merged_from=origin))
