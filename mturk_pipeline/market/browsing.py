"""The batches that one worker sees, and the requirements that they do not meet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

from sqlalchemy import bindparam, select

from mturk_pipeline.market import hit_search, hit_types, qualifying
from mturk_pipeline.market.eligibility import Eligibility
from mturk_pipeline.market.hit_search import IS_OPEN, NOT_TAKEN, Scope
from mturk_pipeline.market.hit_types import HitType
from mturk_pipeline.market.qualifying import Progress
from mturk_pipeline.market.requirements import (
    ADULT,
    LOCALE,
    MASTERS,
    NUMBER_APPROVED,
    SYSTEM_TYPES,
    Guard,
    Requirement,
    Value,
)
from mturk_pipeline.market.tables import BATCHES, HITS
from mturk_pipeline.market.transaction import Transaction

COUNTED = 100
"""A batch's HITs are counted up to here, and only so many are read to find unmet requirements."""
BATCHES_PER_QUERY = 100

_SYSTEM_NAMES = {
    ADULT: "adult",
    LOCALE: "location",
    NUMBER_APPROVED: "approved",
    **dict.fromkeys(MASTERS, "masters"),
}
_ITS_HITS = select(HITS.c.seq).where(HITS.c.batch_id == BATCHES.c.id, IS_OPEN)
_IS_LARGE = _ITS_HITS.offset(COUNTED).limit(1).scalar_subquery().is_not(None)
_HAS_UNTAKEN = _ITS_HITS.where(NOT_TAKEN).limit(1).scalar_subquery().is_not(None)
# Bookmarks answer faster than this query whether a large batch has anything left.
_MAY_HAVE_WORK = (
    BATCHES.select()
    .where(BATCHES.c.seq > bindparam("after"), _IS_LARGE | _HAS_UNTAKEN)
    .order_by(BATCHES.c.seq)
    .limit(BATCHES_PER_QUERY)
)
_NEWEST = (
    select(HITS.c.id, HITS.c.type_id, NOT_TAKEN.label("untaken"))
    .where(HITS.c.batch_id == bindparam("batch"), IS_OPEN)
    .order_by(HITS.c.seq.desc())
    .limit(COUNTED)
)


@dataclass(frozen=True, slots=True)
class UnmetRequirement:
    """A requirement that the worker does not meet."""

    requirement: Requirement
    name: str
    value: Value
    progress: Progress | None
    """None for a system qualification."""

    @property
    def is_private(self) -> bool:
        return self.progress is not None and self.progress.is_private

    @property
    def system(self) -> str | None:
        """Which system qualification it is, if the site has advice on meeting it."""
        return _SYSTEM_NAMES.get(self.requirement.type_id)

    @property
    def within_reach(self) -> bool:
        so_far = self.progress
        if so_far is None or self.requirement.comparator == "DoesNotExist":
            return False
        return bool(so_far.pending or so_far.open_test or so_far.may_request or so_far.may_retry)


@dataclass(frozen=True, slots=True)
class Listing:
    hit_type: HitType
    hit_id: str
    """One of its HITs, to preview."""
    count: int = 0
    """How many the worker may accept now, up to `COUNTED`."""
    needs: tuple[UnmetRequirement, ...] = ()

    @property
    def may_preview(self) -> bool:
        return all(need.requirement.guard == Guard.ACCEPT for need in self.needs)

    @property
    def next_step(self) -> Progress | None:
        """The qualification to request next, if the worker can get all that they lack."""
        if not self.needs or not all(need.within_reach for need in self.needs):
            return None
        steps = [need.progress for need in self.needs if need.progress]
        return min(steps, key=lambda step: step.pending)


def listings(
    tx: Transaction, eligibility: Eligibility, after: int
) -> Iterator[tuple[int, Listing]]:
    """Oldest batch first, each with the `after` that continues from it."""
    while batches := tx.all(_MAY_HAVE_WORK, worker=eligibility.worker.id, after=after):
        for batch in batches:
            if found := listing(tx, eligibility, batch.id):
                yield batch.seq, found
        after = batches[-1].seq


def listing(tx: Transaction, eligibility: Eligibility, batch_id: str) -> Listing | None:
    return on_offer(tx, eligibility, Scope("batch_id", batch_id)) or _barred(
        tx, eligibility, batch_id
    )


def on_offer(tx: Transaction, eligibility: Eligibility, scope: Scope) -> Listing | None:
    found = hit_search.find(tx, eligibility, scope, COUNTED)
    return Listing(hit_types.load(tx, found[0].type_id), found[0].id, len(found)) if found else None


def _barred(tx: Transaction, eligibility: Eligibility, batch_id: str) -> Listing | None:
    """A batch that the worker cannot take, shown by the HIT that is easiest to qualify for."""
    newest = tx.all(_NEWEST, worker=eligibility.worker.id, batch=batch_id)
    progress = cache(partial(qualifying.progress, tx, eligibility.worker.id))
    visible = []
    for type_id, hit_id in {hit.type_id: hit.id for hit in newest if hit.untaken}.items():
        hit_type = hit_types.load(tx, type_id)
        unmet = eligibility.unmet(hit_type)
        hidden = any(requirement.guard == Guard.DISCOVER for requirement in unmet)
        if unmet and not hidden and hit_type.requester not in eligibility.blocked_by:
            needs = tuple(_need(each, eligibility, progress) for each in unmet)
            visible.append(Listing(hit_type, hit_id, needs=needs))
    return min(visible, key=lambda each: (not each.next_step, len(each.needs)), default=None)


def _need(
    requirement: Requirement, eligibility: Eligibility, progress: Callable[[str], Progress]
) -> UnmetRequirement:
    value = eligibility.fact(requirement.type_id).value
    if requirement.type_id in SYSTEM_TYPES:
        return UnmetRequirement(requirement, SYSTEM_TYPES[requirement.type_id], value, None)
    so_far = progress(requirement.type_id)
    return UnmetRequirement(requirement, so_far.type.name, value, so_far)
