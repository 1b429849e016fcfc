"""Bring the tables of a migration history up to date."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Engine, func, inspect, select, text

from mturk_pipeline.database.engines import OWNER_ONLY, History, for_reading
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.resources import bundled

if TYPE_CHECKING:
    from alembic.config import Config

# The first half of the Postgres advisory lock by which a daemon holds a campaign.
DAEMON_LOCK = 0x6D740001


def migration_config(connection: Connection, history: History) -> "Config":
    from alembic.config import Config

    folder = bundled("alembic")
    config = Config()
    config.set_main_option("path_separator", "newline")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    config.set_main_option("version_locations", str(folder / history).replace("%", "%%"))
    config.attributes.update(connection=connection, version_table=f"{history}_version")
    return config


def stored_revision(engine: Engine, history: History) -> str | None:
    with for_reading(engine).connect() as connection:
        return _revision_in(connection, history)


def latest_revision(history: History) -> str:
    return _revisions(history)[-1]


def require_known(engine: Engine, history: History, revision: str | None) -> None:
    if revision and revision not in _revisions(history):
        raise PipelineError(
            f"The database {engine.url} was written by a newer release. Upgrade mturk-pipeline."
        )


def migrate(engine: Engine, history: History) -> None:
    """In one transaction, so a migration that is killed halfway changes nothing."""
    from alembic import command

    transaction = sqlite_migration if engine.dialect.name == "sqlite" else _postgres_migration
    with engine.connect() as connection, transaction(connection, history):
        # A daemon of this release migrates the pipeline's tables before it takes its lock.
        is_older = _revision_in(connection, "pipeline") in _revisions("pipeline")[:-1]
        if is_older and _has_daemon(connection):
            raise PipelineError(
                f"A daemon of an older release is using {engine.url}, and would fail if this "
                "release wrote to it. End that daemon, then try again. Its HITs stay open."
            )
        command.upgrade(migration_config(connection, history), "head")


@contextmanager
def sqlite_migration(connection: Connection, history: History) -> Iterator[None]:
    """Foreign keys are off, or rebuilding a table would delete the rows that refer to it."""
    driver: Any = connection.connection.driver_connection
    driver.execute("PRAGMA foreign_keys=OFF")  # has no effect inside a transaction
    try:
        with connection.begin():
            yield
            if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise PipelineError(
                    f"The {history} tables of {connection.engine.url} were left as they are: "
                    f"a row of {broken.table} refers to a missing row of {broken.parent}. "
                    "Restore a backup."
                )
    finally:
        connection.invalidate()  # so that nothing else runs without foreign keys


@contextmanager
def _postgres_migration(connection: Connection, history: History) -> Iterator[None]:
    with connection.begin():
        encoding = connection.scalar(text("SHOW server_encoding"))
        is_new = not inspect(connection).has_table(f"{history}_version")
        if is_new and encoding not in {"UTF8", "SQL_ASCII"}:
            raise PipelineError(
                f"The database {connection.engine.url} has the encoding {encoding}, which cannot "
                "hold every answer. Make one with: createdb --encoding UTF8 --template template0"
            )
        # Replicas that start together must not create the same tables twice.
        connection.execute(select(func.pg_advisory_xact_lock(zlib.crc32(history.encode()))))
        yield


def _revision_in(connection: Connection, history: History) -> str | None:
    if not inspect(connection).has_table(f"{history}_version"):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {history}_version"))
    return revision


def _revisions(history: History) -> list[str]:
    """Read from the migrations' files, since importing Alembic is slow."""
    files = sorted((bundled("alembic") / history).glob("[0-9]*.py"))
    sources = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return re.findall(r'^revision = "(.+)"', sources, re.MULTILINE)


def _has_daemon(connection: Connection) -> bool:
    """Whether any process has one of the locks of `store/locks.py`."""
    from filelock import FileLock, Timeout

    if connection.dialect.name != "sqlite":
        query = text(
            "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database WHERE "
            "locktype = 'advisory' AND datname = current_database() AND classid::bigint = :kind "
            "AND objsubid = 2"
        )
        return bool(connection.scalar(query, {"kind": DAEMON_LOCK}))
    lock = Path(f"{Path(connection.engine.url.database or '').resolve()}.lock")
    try:
        with FileLock(lock, mode=OWNER_ONLY, blocking=False):
            return False
    except Timeout:
        return True
