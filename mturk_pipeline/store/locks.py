"""One daemon at a time holds a campaign. Either kind of lock ends with the process."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from mturk_pipeline.database import DAEMON_LOCK, OWNER_ONLY
from mturk_pipeline.errors import PipelineError

# The first halves of Postgres advisory lock keys. The second is the campaign's id.
_HOLDS, _WANTS = DAEMON_LOCK, DAEMON_LOCK + 1
# So that the server soon frees the locks of a daemon whose machine has vanished.
_KEEPALIVE = {"tcp_keepalives_idle": 20, "tcp_keepalives_interval": 5, "tcp_keepalives_count": 4}


class DatabaseMoved(PipelineError):
    """SQLite would go on writing to the file that it has open, though that may be deleted."""


class Locks(Protocol):
    """One daemon's locks in one database. Not for several threads at once."""

    def take(self, campaign_id: int) -> bool:
        """Whether this daemon now holds the campaign. Ask again before each poll."""

    def release(self, campaign_id: int) -> None: ...

    def contenders(self, campaign_id: int) -> int:
        """Declare an interest in the campaign, and count the daemons that have one."""

    def close(self) -> None: ...


def locks_for(engine: Engine) -> Locks:
    return SqliteLocks(engine) if engine.dialect.name == "sqlite" else PostgresLocks(engine)


class SqliteLocks:
    """One lock on a file beside the database stands for all of its campaigns."""

    def __init__(self, engine: Engine) -> None:
        self._file = Path(engine.url.database or "").resolve()
        self._opened = self._file.stat()
        self._lock = FileLock(f"{self._file}.lock", mode=OWNER_ONLY, thread_local=False)

    def take(self, campaign_id: int) -> bool:
        self._require_the_same_file()
        try:
            if not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def release(self, campaign_id: int) -> None:
        """The file stays locked until `close`."""

    def contenders(self, campaign_id: int) -> int:
        return 1

    def close(self) -> None:
        self._lock.release(force=True)

    def _require_the_same_file(self) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(self._file.stat(), self._opened):
                return
        raise DatabaseMoved(
            f"{self._file} was moved, replaced or deleted while in use, so further answers could "
            "be lost. Run the campaign again from where it is now."
        )


class PostgresLocks:
    """Advisory locks on a connection of their own. Losing it loses them all."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._connection: Connection | None = None
        self._held: set[int] = set()
        self._wanted: set[int] = set()

    def take(self, campaign_id: int) -> bool:
        if campaign_id in self._held:
            self._ask("SELECT 1")
        elif self._ask("SELECT pg_try_advisory_lock(:kind, :id)", kind=_HOLDS, id=campaign_id):
            self._held.add(campaign_id)
        return campaign_id in self._held

    def release(self, campaign_id: int) -> None:
        if campaign_id in self._held:
            self._held.remove(campaign_id)
            self._ask("SELECT pg_advisory_unlock(:kind, :id)", kind=_HOLDS, id=campaign_id)

    def contenders(self, campaign_id: int) -> int:
        if campaign_id not in self._wanted:
            self._ask("SELECT pg_advisory_lock_shared(:kind, :id)", kind=_WANTS, id=campaign_id)
            self._wanted.add(campaign_id)
        return self._ask(
            "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database "
            "WHERE locktype = 'advisory' AND datname = current_database() "
            "AND classid::bigint = :kind AND objid::bigint = :id AND objsubid = 2",
            kind=_WANTS,
            id=campaign_id,
        )

    def close(self) -> None:
        if self._connection:
            # Invalidated, so that the pool does not keep the session and its locks alive.
            self._connection.invalidate()
            self._connection.close()
        self._connection, self._held, self._wanted = None, set(), set()

    def _ask(self, statement: str, **values: int) -> int:
        try:
            if not self._connection:
                self._connection = self._engine.connect()
                self._connection.execution_options(isolation_level="AUTOCOMMIT")
                for name, value in _KEEPALIVE.items():
                    self._connection.exec_driver_sql(f"SET {name} = {value}")
            return int(self._connection.scalar(text(statement), values) or 0)
        except DBAPIError:
            self.close()
            raise
