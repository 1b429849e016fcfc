"""Copy a database, as it is, to a SQLite file."""

import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, MetaData, Table, select

from mturk_pipeline.database.engines import (
    History,
    explaining_failure,
    for_reading,
    keep_private,
    sqlite_engine,
    sqlite_reader,
)
from mturk_pipeline.database.migrations import migration_config, sqlite_migration
from mturk_pipeline.errors import PipelineError

COPIED_ROWS = 1000


def copy_sqlite(file: Path, out: Path) -> None:
    """Write one consistent snapshot as it is, unmigrated, which only its owner may read."""
    # Not hidden, since a kill leaves it behind. The next attempt replaces it.
    unfinished = out.with_name(f"{out.name}.partial")
    engine = sqlite_reader(URL.create("sqlite", database=str(file)), file)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        keep_private(unfinished)
        with explaining_failure(engine), engine.connect() as connection:
            source: Any = connection.connection.driver_connection
            with closing(sqlite3.connect(unfinished)) as copy:
                copy.execute("PRAGMA journal_mode=OFF")
                source.backup(copy)
        with unfinished.open("rb+") as written:
            os.fsync(written.fileno())
        unfinished.replace(out)
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise PipelineError(
            f"{out}: the backup failed ({cause}). Check its folder and the free space."
        ) from error
    finally:
        engine.dispose()
        with suppress(OSError):
            unfinished.unlink()


def copy_files(file: Path, out: Path) -> None:
    try:
        shutil.copyfile(file, out)
        shutil.copyfile(f"{file}-wal", f"{out}-wal")
    except OSError as error:
        raise PipelineError(
            f"{file} is read-only, and a temporary copy of it failed ({error.strerror}). "
            "Copy its folder to a place where you may write."
        ) from error


def copy_tables(engine: Engine, history: History, revision: str, out: Path) -> None:
    """From one snapshot of Postgres to a SQLite file with the tables of the same revision."""
    from alembic import command

    copy, tables = sqlite_engine(URL.create("sqlite", database=str(out)), out), MetaData()
    try:
        with copy.connect() as connection, sqlite_migration(connection, history):
            command.upgrade(migration_config(connection, history), revision)
        tables.reflect(copy)
        with for_reading(engine).connect() as source, copy.begin() as target:
            target.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
            for table in tables.tables.values():
                target.execute(table.delete())  # the rows that a migration put there
            for table in tables.tables.values():
                original = Table(table.name, MetaData(), autoload_with=source, resolve_fks=False)
                rows = source.execute(select(original).execution_options(yield_per=COPIED_ROWS))
                for some in rows.partitions():
                    target.execute(table.insert(), [row._asdict() for row in some])
    finally:
        copy.dispose()
