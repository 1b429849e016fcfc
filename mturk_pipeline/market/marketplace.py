"""The marketplace without HTTP: a database, a clock, and transactions in which its rules run."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import timedelta
from typing import Concatenate, ParamSpec, Self, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from mturk_pipeline.clock import Clock, utc_now
from mturk_pipeline.database import NoDatabase, for_reading, open_database, open_for_reading
from mturk_pipeline.languages import ENGLISH, Language
from mturk_pipeline.market import deadlines
from mturk_pipeline.market.limits import DEFAULT_LIMITS, Limits
from mturk_pipeline.market.tables import SITE
from mturk_pipeline.market.transaction import Caches, Row, Transaction

P = ParamSpec("P")
T = TypeVar("T")
Rule = Callable[Concatenate[Transaction, P], T]

# Another replica may set a deadline at any moment, so what we know of them goes stale.
DEADLINE_CHECK_INTERVAL = timedelta(seconds=1)
DEADLOCK = "40P01"
RETRIES = 3


class _NeedsDatabase(Exception):
    pass


class Marketplace:
    """Runs rules: functions that take a `Transaction`. Deadlines that have passed apply first.

    So no background job is needed, and any number of processes may share the database.
    """

    def __init__(
        self, database_url: str, clock: Clock = utc_now, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.clock = clock
        self.limits = limits
        self.engine = open_database(database_url, "market")
        self._reader = for_reading(self.engine)
        self._caches = Caches()
        self._deadline_lock = threading.Lock()
        # SQLite's own waiting is by sleeping and trying again, which is slow and unfair.
        is_sqlite = self.engine.dialect.name == "sqlite"
        self._write_lock = threading.Lock() if is_sqlite else nullcontext()
        self.secret, self.language = secrets.token_hex(32), ENGLISH
        site = self._transact(_site, writes=True)
        self.secret = site.secret
        # Kept here, because some pages go out without the database.
        self.language = Language(site.language or ENGLISH.code, site.catalogue or "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    def set_language(self, language: Language) -> None:
        """Other processes on this database follow when they next start."""
        if language != self.language:
            self.write(
                lambda tx: tx.update(SITE, 1, language=language.code, catalogue=language.own)
            )
            self.language = language

    def read(self, rule: Rule[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        self._apply_deadlines()
        return self._transact(lambda tx: rule(tx, *args, **kwargs), writes=False)

    def write(self, rule: Rule[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Commit all that the rule changes, or nothing if it raises."""
        self._apply_deadlines()
        return self._transact(lambda tx: rule(tx, *args, **kwargs), writes=True)

    def from_cache(self, rule: Rule[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T | None:
        """Run a rule on the caches alone, without waiting. None if it needs the database."""

        def begin() -> Connection:
            raise _NeedsDatabase

        try:
            return rule(self._new_transaction(begin), *args, **kwargs)
        except _NeedsDatabase:
            return None

    def _transact(
        self, work: Callable[[Transaction], T], *, writes: bool, retries: int = RETRIES
    ) -> T:
        """Start again after a deadlock or a lost connection, unless it may have committed."""
        committing = False
        try:
            with self._transaction(writes=writes) as tx:
                outcome = work(tx)
                committing = writes
            return outcome
        except DBAPIError as error:
            transient = (
                error.connection_invalidated or getattr(error.orig, "sqlstate", 0) == DEADLOCK
            )
            if transient and retries and not committing:
                return self._transact(work, writes=writes, retries=retries - 1)
            raise

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Transaction]:
        def begin() -> Connection:
            if writes:
                stack.enter_context(self._write_lock)
            return stack.enter_context((self.engine if writes else self._reader).begin())

        with ExitStack() as stack:
            yield self._new_transaction(begin)

    def _new_transaction(self, begin: Callable[[], Connection]) -> Transaction:
        return Transaction(
            begin, self.clock(), self.limits, self.secret, self._caches, self.language
        )

    def _apply_deadlines(self) -> None:
        with self._deadline_lock:
            now = self.clock()
            while (
                self._caches.next_deadline_check is None or self._caches.next_deadline_check <= now
            ):
                due = self._transact(deadlines.next_due, writes=False)
                if due and due <= now:
                    self._transact(deadlines.apply_some, writes=True)
                else:
                    latest = now + DEADLINE_CHECK_INTERVAL
                    self._caches.next_deadline_check = min(due or latest, latest)


def read_only(
    database_url: str, rule: Rule[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T | None:
    """Run a rule without writing anything, not even a deadline. None if there are no tables yet."""
    try:
        engine = open_for_reading(database_url, "market")
    except NoDatabase:
        return None
    try:
        with engine.begin() as connection:
            tx = Transaction(lambda: connection, utc_now(), DEFAULT_LIMITS, "", Caches())
            return rule(tx, *args, **kwargs)
    finally:
        engine.dispose()


def _site(tx: Transaction) -> Row:
    """The first process to open the database chooses the secret."""
    tx.insert_if_new(SITE, id=1, secret=tx.secret, openings=0)
    return tx.get(SITE, 1)
