"""The work that a requester has on offer, as a new participant would find it."""

from sqlalchemy import exists, func, select, true

from mturk_pipeline.market import hit_types
from mturk_pipeline.market.hit_search import IS_OPEN
from mturk_pipeline.market.hit_types import HitType
from mturk_pipeline.market.qualifications import ACTIVE, GRANTED, RequestStatus
from mturk_pipeline.market.requirements import (
    ADULT,
    NUMBER_APPROVED,
    PERCENT_APPROVED,
    Requirement,
)
from mturk_pipeline.market.tables import (
    BLOCKS,
    HITS,
    QUALIFICATION_REQUESTS as REQUESTS,
    QUALIFICATION_TYPES as TYPES,
    QUALIFICATIONS,
    WORKERS,
)
from mturk_pipeline.market.transaction import Transaction

A_NEWCOMERS_VALUES = {PERCENT_APPROVED: 100, NUMBER_APPROVED: 0, ADULT: 0}
_FREE = HITS.c.max_assignments - HITS.c.pending - HITS.c.submitted - HITS.c.completed


def open_types(tx: Transaction, requester: str) -> dict[HitType, int]:
    """Each type of the open HITs, with its number of free assignments."""
    free = select(HITS.c.type_id, func.sum(_FREE).label("slots")).where(
        HITS.c.requester == requester, IS_OPEN
    )
    rows = tx.all(free.group_by(HITS.c.type_id).order_by(func.min(HITS.c.seq)))
    return {hit_types.load(tx, row.type_id): int(row.slots) for row in rows}


def slots_for_newcomers(tx: Transaction, requester: str) -> int:
    """A HIT that only chosen workers can take must not cause a new participant to be paid."""
    slots_by_type = open_types(tx, requester)
    needs = {need for hit_type in slots_by_type for need in hit_type.requirements}
    beyond_reach = {need for need in needs if not _is_within_reach(tx, need)}
    return sum(
        slots
        for hit_type, slots in slots_by_type.items()
        if beyond_reach.isdisjoint(hit_type.requirements)
    )


def can_be_asked_for(tx: Transaction, type_id: str) -> bool:
    """Whether the qualification has a test, or is not one that its owner only gives unasked."""
    found = tx.find(TYPES, type_id)
    if found is None or found.status != ACTIVE or found.auto_granted:
        return False
    held = exists().where(QUALIFICATIONS.c.type_id == type_id)
    given_on_request = exists().where(
        REQUESTS.c.requester == found.requester,
        REQUESTS.c.status == RequestStatus.GRANTED,
        REQUESTS.c.type_id == type_id,
    )
    return bool(found.test or tx.scalar(select(given_on_request | ~held)))


def excluded_workers(tx: Transaction, requester: str) -> set[str]:
    """Those who are blocked, suspended, or hold a qualification that every open HIT forbids."""
    forbidden = [
        {need.type_id for need in hit_type.requirements if need.comparator == "DoesNotExist"}
        for hit_type in open_types(tx, requester)
    ]
    holders = select(QUALIFICATIONS.c.worker_id).where(
        QUALIFICATIONS.c.type_id.in_(set.intersection(*forbidden) if forbidden else ()),
        QUALIFICATIONS.c.status == GRANTED,
    )
    blocked = select(BLOCKS.c.worker_id).where(BLOCKS.c.requester == requester)
    suspended = select(WORKERS.c.id).where(WORKERS.c.suspended == true())
    return set(tx.run(holders.union(blocked, suspended)).scalars())


def _is_within_reach(tx: Transaction, need: Requirement) -> bool:
    if need.is_met_by(A_NEWCOMERS_VALUES.get(need.type_id)):
        return True
    qualification_type = tx.find(TYPES, need.type_id)
    if qualification_type and qualification_type.auto_granted:
        return need.is_met_by(qualification_type.auto_value)
    return can_be_asked_for(tx, need.type_id)
