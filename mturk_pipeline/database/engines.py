"""Connect to SQLite or Postgres, and explain a failure to do so."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import URL, Connection, Dialect, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError

from mturk_pipeline.errors import PipelineError, import_extra

History = Literal["pipeline", "market"]
SQLITE_BUSY_SECONDS = 60
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
# With the default of 2 MB, a million items' indexes would be read again for nearly every row.
SQLITE_CACHE_KB = 65_536
OWNER_ONLY = 0o600


class NoDatabase(PipelineError):
    """There is nothing to read: the database, or its tables, have not been made."""


def postgres_engine(url: URL, history: History, **options: bool) -> Engine:
    import_extra("psycopg", extra="postgres", needed_for="A Postgres database")
    return create_engine(
        url,
        # A ping costs a round trip. The marketplace repeats a transaction instead.
        pool_pre_ping=history == "pipeline",
        pool_size=10,
        hide_parameters=True,
        # Without an encoding, the driver gives bytes for the text of a SQL_ASCII database.
        connect_args={"connect_timeout": 10, "client_encoding": "utf8"},
        execution_options=options,
    )


def sqlite_engine(url: URL, file: Path) -> Engine:
    engine = _connect_sqlite(url, file, "mode=rwc", "journal_mode=WAL", "synchronous=FULL")
    keep_private(file)  # SQLite gives the files that it makes beside it the same mode
    for suffix in ("-wal", "-shm", ".lock"):
        _restrict_to_owner(Path(f"{file}{suffix}"))
    return engine


def sqlite_reader(url: URL, file: Path) -> Engine:
    if _is_writable(file):
        access = "mode=rw"  # "ro" would leave the -wal and -shm files behind
    elif Path(f"{file}-wal").exists():
        access = "mode=ro"
    else:
        access = "immutable=1"  # "ro" would fail to make the -wal file
    return _connect_sqlite(url, file, access, "query_only=ON").execution_options(reading=True)


def for_reading(engine: Engine) -> Engine:
    """The same database, for transactions that see one snapshot and block no writer."""
    if engine.dialect.name == "sqlite":
        return engine.execution_options(reading=True)
    return engine.execution_options(isolation_level="REPEATABLE READ")


@contextmanager
def explaining_failure(engine: Engine) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        engine.dispose()
        cause = first_line(error)
        missing = re.search(r'database ".*" does not exist', cause)
        raise (NoDatabase if missing else PipelineError)(
            f"Cannot open the database {engine.url}: {cause}. Check the address, that its "
            "folder exists or its server is running, and that you may use it."
        ) from error
    except BaseException:
        engine.dispose()
        raise


def first_line(error: DBAPIError) -> str:
    """The driver's own words, without the statement and its values."""
    return str(error.orig).strip().partition("\n")[0]


def keep_private(file: Path) -> None:
    """Create the file if it is missing, and let only its owner read it."""
    with suppress(OSError):  # it exists, or whoever opens it next reports the cause
        # Never opened if it exists: closing it would drop this process's SQLite locks on it.
        file.touch(OWNER_ONLY, exist_ok=False)
    _restrict_to_owner(file)


def needs_recovery(file: Path) -> bool:
    """SQLite reads a -wal file through a -shm file, which it cannot make in a read-only folder."""
    return Path(f"{file}-wal").exists() and not (Path(f"{file}-shm").exists() or _is_writable(file))


def _connect_sqlite(url: URL, file: Path, access: str, *pragmas: str) -> Engine:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise PipelineError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and {file.name} needs 3.35 or "
            "later. Install a newer Python, from python.org or conda-forge, or use Postgres."
        )

    engine = create_engine(
        url,
        pool_use_lifo=True,  # a connection loses its page cache whenever another one writes
        hide_parameters=True,
        connect_args={"timeout": SQLITE_BUSY_SECONDS, "uri": True},
    )

    @event.listens_for(engine, "do_connect")
    def add_access(_dialect: Dialect, _record: Any, arguments: list[str], _options: Any) -> None:
        arguments[0] = f"{file.as_uri()}?{access}"  # so that the engine's URL stays a plain path

    @event.listens_for(engine, "connect")
    def configure(driver_connection: Any, _record: Any) -> None:
        driver_connection.isolation_level = None  # `begin` below opens transactions instead
        for pragma in (*pragmas, "foreign_keys=ON", f"cache_size=-{SQLITE_CACHE_KB}"):
            driver_connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        reading = connection.get_execution_options().get("reading")
        connection.exec_driver_sql("BEGIN" if reading else "BEGIN IMMEDIATE")

    return engine


def _is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)


def _restrict_to_owner(file: Path) -> None:
    with suppress(OSError):  # it is missing or another user's, or the file system has no modes
        if file.is_file() and (mode := file.stat().st_mode) & 0o077:
            file.chmod(mode & OWNER_ONLY)
