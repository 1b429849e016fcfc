"""Open a database for writing, or for reading that changes nothing."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from sqlalchemy import Engine

from mturk_pipeline.database.addresses import parse_url, sqlite_file
from mturk_pipeline.database.copies import copy_files, copy_sqlite, copy_tables
from mturk_pipeline.database.engines import (
    History,
    NoDatabase,
    explaining_failure,
    for_reading,
    needs_recovery,
    postgres_engine,
    sqlite_engine,
    sqlite_reader,
)
from mturk_pipeline.database.migrations import (
    latest_revision,
    migrate,
    require_known,
    stored_revision,
)


def open_database(address: str, history: History) -> Engine:
    """Connect, and create or update the tables of one migration history.

    On SQLite a transaction takes the write lock when it begins, because one that reads and then
    writes would otherwise fail instead of waiting. Use `for_reading` where nothing is written.
    """
    url, file = parse_url(address), sqlite_file(address)
    engine = sqlite_engine(url, file) if file else postgres_engine(url, history)
    with explaining_failure(engine):
        if (revision := stored_revision(engine, history)) != latest_revision(history):
            require_known(engine, history, revision)
            migrate(engine, history)
    return engine


def open_for_reading(address: str, history: History) -> Engine:
    """Connect to a database that exists, for transactions that cannot write and block no writer.

    Of an older release's database a temporary copy is migrated, so that release can still use it.
    """
    url, file = parse_url(address), sqlite_file(address)
    if file and not file.is_file():
        raise NoDatabase(f"There is no database at {file}. Check the path, or run the campaign.")
    if file and needs_recovery(file):
        return _read_a_copy(partial(copy_files, file), history)
    if file:
        engine = sqlite_reader(url, file)
    else:
        engine = postgres_engine(url, history, postgresql_readonly=True)
    with explaining_failure(engine):
        revision = stored_revision(engine, history)
        if revision is None:
            raise NoDatabase(
                f"The database {file or url} has no {history} tables. "
                "Check the address, or run the campaign."
            )
        if revision == latest_revision(history):
            return for_reading(engine)
        require_known(engine, history, revision)
        copy = (
            partial(copy_sqlite, file) if file else partial(copy_tables, engine, history, revision)
        )
        migrated = _read_a_copy(copy, history)
    engine.dispose()
    return migrated


def _read_a_copy(write_copy: Callable[[Path], None], history: History) -> Engine:
    folder = Path(tempfile.mkdtemp(prefix="mturk-pipeline-"))
    address = f"sqlite:///{quote(str(folder))}/copy.db"
    try:
        write_copy(folder / "copy.db")
        open_database(address, history).dispose()
        engine = open_for_reading(address, history)
    except BaseException:
        shutil.rmtree(folder)
        raise
    weakref.finalize(engine, shutil.rmtree, folder, ignore_errors=True)
    return engine
