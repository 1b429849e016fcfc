"""Which HITs a worker may take, oldest first, at a cost that does not grow with their number.

Searching from the oldest open HIT each time would read again all that the worker has done or is
barred from. So a bookmark stores the position before which there is nothing for them. Only two
things can make a HIT before it available:

- A HIT opens or reopens. Each opening takes the next number from a counter that stays locked
  until it commits, so "opened since" is exact, across replicas too.
- A fact that barred the worker changes. The bookmark lists those facts, and is dropped if one has.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, islice
from typing import Any

from sqlalchemy import ColumnElement, bindparam, func, literal_column, select

from mturk_pipeline.market import hit_types
from mturk_pipeline.market.eligibility import Eligibility, Fact
from mturk_pipeline.market.states import GIVEN_UP, HitStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS, SITE
from mturk_pipeline.market.transaction import Query, Row, Transaction, unindexed

LARGEST_PAGE = 2000

IS_OPEN = HITS.c.status == HitStatus.ASSIGNABLE
# One look-up for each HIT. NOT EXISTS may become a join that reads all of the worker's history.
_THEIRS = (
    select(ASSIGNMENTS.c.seq)
    .where(ASSIGNMENTS.c.hit_id == HITS.c.id)
    .where(unindexed(ASSIGNMENTS.c.worker_id) == bindparam("worker"))
    .limit(literal_column("1"))
)
_UNTOUCHED = _THEIRS.scalar_subquery().is_(None)
NOT_TAKEN = (
    _THEIRS.where(*(ASSIGNMENTS.c.status != status for status in GIVEN_UP))
    .scalar_subquery()
    .is_(None)
)
_LATEST = select(SITE.c.openings, select(func.max(HITS.c.seq)).scalar_subquery())


@dataclass(frozen=True, slots=True)
class Scope:
    """The HITs with this value in this column, or with no column all of them."""

    column: str | None = None
    value: str | None = None


EVERYWHERE = Scope()


@dataclass(frozen=True, slots=True)
class Bookmark:
    """Nothing before `position` is on offer, unless it opened after `opening`."""

    position: int = 0
    opening: int = 0
    blocked_by: frozenset[str] = frozenset()
    barred_by: dict[str, Fact] = field(default_factory=dict)


def find(tx: Transaction, eligibility: Eligibility, scope: Scope, limit: int) -> list[Row]:
    """The oldest HITs on offer. Those that the worker gave up come only when there is no other."""
    search = _Search(tx, eligibility, scope)
    return search.untouched(limit) or search.given_up(limit)


class _Search:
    def __init__(self, tx: Transaction, eligibility: Eligibility, scope: Scope) -> None:
        self._tx = tx
        self._eligibility = eligibility
        self._queries = _queries(scope.column)
        self._values = {"worker": eligibility.worker.id, "scope": scope.value}
        self._key = (eligibility.worker.id, scope)
        self._may_accept: dict[str, bool] = {}
        self._barred_by: dict[str, Fact] = {}

    def untouched(self, limit: int) -> list[Row]:
        mark = self._bookmark()
        self._barred_by.update(mark.barred_by)
        openings, newest = self._tx.run(_LATEST).one()
        behind = self._reopened(mark) if mark.position and openings > mark.opening else []
        ahead = list(islice(filter(self._allowed, self._scan(mark.position, limit)), limit))
        self._tx.caches.bookmarks.put(
            self._key,
            Bookmark(
                position=ahead[0].seq if ahead else (newest or 0) + 1,
                opening=min(chain([openings], (hit.opening - 1 for hit in behind))),
                blocked_by=self._eligibility.blocked_by,
                barred_by=self._barred_by,
            ),
        )
        return (behind + ahead)[:limit]

    def given_up(self, limit: int) -> list[Row]:
        return list(filter(self._allowed, self._rows(self._queries.given_up)))[:limit]

    def _bookmark(self) -> Bookmark:
        mark: Bookmark | None = self._tx.caches.bookmarks.get(self._key)
        if (
            mark
            and mark.blocked_by == self._eligibility.blocked_by
            and all(self._eligibility.fact(key) == fact for key, fact in mark.barred_by.items())
        ):
            return mark
        return Bookmark()

    def _reopened(self, mark: Bookmark) -> list[Row]:
        rows = self._rows(self._queries.reopened, position=mark.position, opening=mark.opening)
        return sorted(filter(self._allowed, rows), key=lambda hit: hit.seq)

    def _scan(self, position: int, page_size: int) -> Iterator[Row]:
        while True:
            page = self._rows(self._queries.ahead, position=position, size=page_size)
            yield from page
            if len(page) < page_size:
                break
            position, page_size = page[-1].seq + 1, min(4 * page_size, LARGEST_PAGE)

    def _allowed(self, hit: Row) -> bool:
        if hit.type_id not in self._may_accept:
            hit_type = hit_types.load(self._tx, hit.type_id)
            self._may_accept[hit.type_id] = self._eligibility.may_accept(hit_type)
            for need in self._eligibility.unmet(hit_type):
                self._barred_by[need.type_id] = self._eligibility.fact(need.type_id)
        return self._may_accept[hit.type_id]

    def _rows(self, query: Query, **values: int) -> Sequence[Row]:
        return self._tx.all(query, **self._values, **values)


@dataclass(frozen=True, slots=True)
class _Queries:
    ahead: Query
    reopened: Query
    given_up: Query


@cache
def _queries(column: str | None) -> _Queries:
    hits = select(HITS.c.seq, HITS.c.id, HITS.c.type_id, HITS.c.opening)
    wanted: list[tuple[ColumnElement[Any], object]] = [(HITS.c.status, HitStatus.ASSIGNABLE)]
    if column:
        wanted.append((HITS.c[column], bindparam("scope")))
    by_index = hits.where(*(each == value for each, value in wanted))
    without_index = hits.where(*(unindexed(each) == value for each, value in wanted))
    gave_up = select(ASSIGNMENTS.c.hit_id).where(
        ASSIGNMENTS.c.worker_id == bindparam("worker"), ASSIGNMENTS.c.status.in_(GIVEN_UP)
    )
    return _Queries(
        ahead=by_index.where(HITS.c.seq >= bindparam("position"), _UNTOUCHED)
        .order_by(HITS.c.seq)
        .limit(bindparam("size")),
        reopened=without_index.where(
            HITS.c.opening > bindparam("opening"),
            unindexed(HITS.c.seq) < bindparam("position"),
            _UNTOUCHED,
        ),
        given_up=without_index.where(HITS.c.id.in_(gave_up), NOT_TAKEN).order_by(
            unindexed(HITS.c.seq)
        ),
    )
