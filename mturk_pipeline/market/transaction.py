"""One transaction, with the clock, limits and caches that the rules use.

On Postgres, rows are locked in one order: worker, assignment, HIT, requester, site. On SQLite a
writing transaction holds the whole database.
"""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from typing import Any

import sqlalchemy
from cachetools import LRUCache
from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Executable,
    Select,
    Table,
    bindparam,
    func,
)
from sqlalchemy.dialects import postgresql, sqlite

from mturk_pipeline.languages import ENGLISH, Language
from mturk_pipeline.market.limits import Limits

Row = sqlalchemy.Row[*tuple[Any, ...]]
Query = Select[*tuple[Any, ...]]


class SharedCache:
    """An `LRUCache` that threads can share."""

    def __init__(self, size: int) -> None:
        self._entries: LRUCache[Hashable, Any] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: Hashable, value: object) -> None:
        with self._lock:
            self._entries[key] = value


@dataclass(slots=True)
class Caches:
    """What a process keeps between transactions. Losing it costs only time."""

    hit_types: SharedCache = field(default_factory=lambda: SharedCache(50_000))
    bookmarks: SharedCache = field(default_factory=lambda: SharedCache(50_000))
    questions: SharedCache = field(default_factory=lambda: SharedCache(500))
    next_deadline_check: datetime | None = None
    """Before this time no deadline falls due."""

    def note_deadline(self, deadline: datetime) -> None:
        """For a deadline that may fall before the database is next asked for them."""
        if self.next_deadline_check:
            self.next_deadline_check = min(self.next_deadline_check, deadline)


@dataclass(frozen=True)
class Transaction:
    begin: Callable[[], Connection]
    now: datetime
    limits: Limits
    secret: str
    caches: Caches
    language: Language = ENGLISH

    @cached_property
    def connection(self) -> Connection:
        """Opened by the first statement, so a rule that uses only the caches opens none."""
        return self.begin()

    def run(self, statement: Executable, **values: Any) -> CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, values)

    def first(self, statement: Executable, **values: Any) -> Row | None:
        return self.run(statement, **values).first()

    def all(self, statement: Executable, **values: Any) -> Sequence[Row]:
        return self.run(statement, **values).all()

    def scalar(self, statement: Executable, **values: Any) -> Any:
        return self.run(statement, **values).scalar()

    def find(self, table: Table, key: object, *, lock: bool = False) -> Row | None:
        return self.first(_by_key(table, lock), key=key)

    def get(self, table: Table, key: object, *, lock: bool = False) -> Row:
        """A row that is known to exist."""
        return self.run(_by_key(table, lock), key=key).one()

    def insert(self, table: Table, /, **values: Any) -> None:
        self.run(_insert(table), **values)

    def insert_if_new(self, table: Table, /, **values: Any) -> bool:
        """Insert unless a unique constraint forbids it, even by a row not yet committed."""
        statement = _insert_if_new(table, self.connection.dialect.name)
        return self.first(statement, **values) is not None

    def update(self, table: Table, key: object, /, **values: Any) -> None:
        self.run(_update(table), key=key, **values)


def locking(query: Query, *, skip_locked: bool = False) -> Query:
    """Lock the rows against change, while others may still insert rows that refer to them."""
    return query.with_for_update(key_share=True, skip_locked=skip_locked)


def unindexed(column: ColumnElement[Any]) -> ColumnElement[Any]:
    """Hide a column's index from the planner, which may prefer it when statistics are stale."""
    return func.coalesce(column, column)


# Building a statement costs more than running it, so the common ones are built once.


def _key(table: Table) -> Column[Any]:
    return table.c["id"] if "id" in table.c else next(iter(table.primary_key))


@cache
def _by_key(table: Table, lock: bool) -> Query:
    query = table.select().where(_key(table) == bindparam("key"))
    return locking(query) if lock else query


@cache
def _insert(table: Table) -> Executable:
    return table.insert().inline()


@cache
def _insert_if_new(table: Table, dialect: str) -> Executable:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return statement.on_conflict_do_nothing().returning(_key(table))


@cache
def _update(table: Table) -> Executable:
    return table.update().where(_key(table) == bindparam("key"))
