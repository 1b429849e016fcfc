"""New SQLite databases without the wait: migrating takes longer than most tests."""

import sqlite3
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import inspect

from mturk_pipeline.database import migrations, parse_url
from mturk_pipeline.database.engines import sqlite_engine
from mturk_pipeline.database.migrations import migrate
from mturk_pipeline.resources import bundled


class SharedStatements(dict):
    """SQL compiled for one engine serves the next. Compiling took a fifth of most tests' time."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def migrated(path, history):
    """The address of a new database at `path`."""
    path.write_bytes(_empty(history))
    return f"sqlite:///{path}"


def migrate_or_replay(engine, history):
    """Give a new SQLite database what the migrations gave the first one. Others are migrated."""
    if engine.dialect.name == "sqlite" and migrations.bundled is bundled:
        statements = _statements(history)
        with engine.begin() as connection:
            if not inspect(connection).has_table(f"{history}_version"):
                connection.exec_driver_sql("PRAGMA defer_foreign_keys=ON")
                for statement in statements:
                    connection.exec_driver_sql(statement)
                return
    migrate(engine, history)


@cache
def _empty(history):
    with TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        engine = sqlite_engine(parse_url(f"sqlite:///{path}"), path)
        migrate(engine, history)
        engine.dispose()
        return path.read_bytes()


@cache
def _statements(history):
    with TemporaryDirectory() as folder:
        migrated(Path(folder, "empty.db"), history)
        with closing(sqlite3.connect(Path(folder, "empty.db"))) as connection:
            dump = list(connection.iterdump())
    # Tables first, since a row may refer to a table that is dumped after its own.
    return sorted(
        (each for each in dump[1:-1] if "sqlite_sequence" not in each),
        key=lambda statement: not statement.startswith("CREATE TABLE"),
    )
