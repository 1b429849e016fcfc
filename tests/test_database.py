"""Opening, reading and migrating databases."""

import gc
import os
import shutil
import sqlite3
import stat
import tempfile
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, inspect, text
from sqlalchemy.exc import DBAPIError

from mturk_pipeline import database
from mturk_pipeline.database import (
    NoDatabase,
    engines,
    migrations,
    open_database,
    open_for_reading,
    parse_url,
)
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.resources import bundled
from mturk_pipeline.store.locks import locks_for

FIRST = """
    op.execute("CREATE TABLE parents (id INTEGER PRIMARY KEY, name TEXT)")
    op.execute("CREATE TABLE children (parent INTEGER REFERENCES parents ON DELETE CASCADE)")
    op.execute("INSERT INTO parents VALUES (1, 'Zoë 🙂')")
    op.execute("INSERT INTO children VALUES (1)")
"""
RENAME = """
    with op.batch_alter_table("parents") as table:
        table.alter_column("name", new_column_name="title")
"""


@pytest.fixture
def add_migration(tmp_path_factory, monkeypatch):
    """Replace the pipeline's migrations by FIRST, and give a function that adds another."""
    folder = tmp_path_factory.mktemp("alembic")
    shutil.copy(bundled("alembic") / "env.py", folder)
    (folder / "pipeline").mkdir()
    monkeypatch.setattr(migrations, "bundled", lambda _: folder)
    revisions = [None]

    def add(body):
        revisions.append(str(len(revisions)))
        (folder / "pipeline" / f"{revisions[-1]}_step.py").write_text(
            f'from alembic import op\nrevision = "{revisions[-1]}"\n'
            f"down_revision = {revisions[-2]!r}\ndef upgrade():{body}",
            encoding="utf-8",
        )

    add(FIRST)
    return add


@pytest.fixture
def file(tmp_path, add_migration):
    open_database(f"sqlite:///{tmp_path / 'a #1.db'}", "pipeline").dispose()
    return tmp_path / "a #1.db"


def read(address, query):
    engine = open_for_reading(address, "pipeline")
    try:
        with engine.connect() as connection:
            return connection.scalar(text(query))
    finally:
        engine.dispose()


def revision_of(address):
    engine = create_engine(parse_url(address))
    with engine.connect() as connection:
        revision = connection.scalar(text("SELECT version_num FROM pipeline_version"))
    engine.dispose()
    return revision


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("history", ["pipeline", "market"])
def test_the_last_file_holds_the_latest_revision(history):
    scripts = ScriptDirectory.from_config(database.migration_config(None, history))
    assert migrations.latest_revision(history) == scripts.get_current_head()


def test_reading_makes_no_file_and_no_table(database_url, tmp_path):
    with pytest.raises(NoDatabase):
        open_for_reading(database_url, "pipeline")
    assert contents(tmp_path) == {}
    engine = create_engine(parse_url(database_url))
    assert inspect(engine).get_table_names() == []
    with pytest.raises(NoDatabase, match="no pipeline tables"):
        open_for_reading(database_url, "pipeline")
    engine.dispose()


def test_a_reader_sees_an_older_database_migrated_and_leaves_it_as_it_was(
    database_url, add_migration
):
    open_database(database_url, "pipeline").dispose()
    add_migration(RENAME)
    assert read(database_url, "SELECT title FROM parents") == "Zoë 🙂"
    assert read(database_url, "SELECT count(*) FROM children") == 1
    with pytest.raises(DBAPIError, match=r"read-?only"):
        read(database_url, "DELETE FROM children")
    assert revision_of(database_url) == "1"


def test_a_database_is_not_migrated_while_an_older_daemon_uses_it(database_url, add_migration):
    older = open_database(database_url, "pipeline")
    with closing(locks_for(older)) as locks:
        assert locks.take(1)
        add_migration(RENAME)
        with pytest.raises(PipelineError, match="End that daemon"):
            open_database(database_url, "pipeline")
        assert read(database_url, "SELECT title FROM parents") == "Zoë 🙂"
        assert revision_of(database_url) == "1"
        locks.release(1)
    older.dispose()
    open_database(database_url, "pipeline").dispose()
    assert revision_of(database_url) == "2"


def test_foreign_keys_hold_after_a_migration(tmp_path, add_migration):
    engine = open_database(f"sqlite:///{tmp_path / 'new.db'}", "pipeline")
    with pytest.raises(DBAPIError, match="FOREIGN KEY"), engine.begin() as connection:
        connection.execute(text("INSERT INTO children VALUES (2)"))
    engine.dispose()


def test_an_interrupted_migration_changes_nothing(database_url, add_migration):
    open_database(database_url, "pipeline").dispose()
    add_migration(RENAME)
    add_migration("\n    raise KeyboardInterrupt")
    with pytest.raises(KeyboardInterrupt):
        open_database(database_url, "pipeline")
    engine = create_engine(parse_url(database_url))
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT name FROM parents")) == "Zoë 🙂"
        assert connection.scalar(text("SELECT version_num FROM pipeline_version")) == "1"
    engine.dispose()


def test_a_migration_that_breaks_a_reference_is_undone(file, add_migration):
    add_migration('\n    op.execute("DELETE FROM parents")')
    with pytest.raises(PipelineError, match="children refers to a missing row of parents"):
        open_database(f"sqlite:///{file}", "pipeline")
    with closing(sqlite3.connect(file)) as connection:
        assert connection.execute("SELECT count(*) FROM parents").fetchone() == (1,)


def test_opening_does_not_wait_for_a_writer(file, monkeypatch):
    monkeypatch.setattr(engines, "SQLITE_BUSY_SECONDS", 0)
    with closing(sqlite3.connect(file)) as writer:
        writer.execute("DELETE FROM children")
        open_database(f"sqlite:///{file}", "pipeline").dispose()
        assert read(f"sqlite:///{file}", "SELECT count(*) FROM children") == 1


def test_reading_leaves_the_folder_as_it_was(file):
    before = contents(file.parent)
    assert read(f"sqlite:///{file}", "SELECT count(*) FROM children") == 1
    assert contents(file.parent) == before


@pytest.mark.parametrize("older", [False, True])
@pytest.mark.parametrize("beside", [[], ["-wal"], ["-wal", "-shm"]])
def test_a_read_only_copy_is_read_whole(file, add_migration, monkeypatch, older, beside):
    copy, temporary = file.parent / "copy" / file.name, file.parent / "temporary"
    copy.parent.mkdir()
    temporary.mkdir()
    with closing(sqlite3.connect(file, isolation_level=None)) as writer:
        writer.execute("INSERT INTO children VALUES (1)")  # is in the -wal file alone
        for suffix in ["", *beside]:
            shutil.copy(f"{file}{suffix}", f"{copy}{suffix}")
    if older:
        add_migration(RENAME)
    copy.parent.chmod(0o500)
    if os.geteuid() == 0:  # who may write anywhere
        monkeypatch.setattr(engines, "_is_writable", lambda path: path != copy)
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    before = contents(copy.parent)

    query = f"SELECT count({'title' if older else 'name'}) FROM parents, children"
    assert read(f"sqlite:///{copy}", query) == (2 if beside else 1)
    assert contents(copy.parent).keys() == before.keys()
    assert copy.read_bytes() == before[copy.name]
    gc.collect()
    assert list(temporary.iterdir()) == []


def test_only_the_owner_may_read_a_new_or_an_existing_database(file):
    def modes():
        return [stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()]

    with closing(sqlite3.connect(file)) as other:
        other.execute("SELECT * FROM parents").fetchall()
        assert modes() == [0o600] * 3
        file.with_suffix(".db.lock").touch()
        for path in file.parent.iterdir():
            path.chmod(0o664)
        open_database(f"sqlite:///{file}", "pipeline").dispose()
        assert modes() == [0o600] * 4


def test_a_backup_is_private_and_is_not_migrated(file, add_migration):
    add_migration(RENAME)
    out = file.parent / "backups" / "monday.db"
    database.copy_sqlite(file, out)
    assert (list(out.parent.iterdir()), stat.S_IMODE(out.stat().st_mode)) == ([out], 0o600)
    with closing(sqlite3.connect(out)) as connection:
        assert connection.execute("SELECT name FROM parents").fetchall() == [("Zoë 🙂",)]


def test_an_interrupted_backup_leaves_nothing_and_a_killed_one_nothing_hidden(file, monkeypatch):
    def interrupt(_):
        left_by_a_kill.extend(path.name for path in folder.iterdir())
        raise KeyboardInterrupt

    folder, left_by_a_kill = file.parent / "backups", []
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        database.copy_sqlite(file, folder / "monday.db")
    assert (left_by_a_kill, contents(folder)) == (["monday.db.partial"], {})


@pytest.mark.parametrize("opening", [open_database, open_for_reading])
def test_an_old_sqlite_is_named(file, monkeypatch, opening):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(PipelineError, match=r"SQLite 3\.34\.1.*3\.35 or later"):
        opening(f"sqlite:///{file}", "pipeline")


def test_a_sql_ascii_database_keeps_any_text(new_postgres, add_migration):
    address = new_postgres("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    open_database(address, "pipeline").dispose()
    assert read(address, "SELECT name FROM parents") == "Zoë 🙂"


def test_an_encoding_that_would_lose_answers_is_refused(new_postgres):
    address = new_postgres("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    with pytest.raises(PipelineError, match=r"LATIN1.*createdb --encoding UTF8"):
        open_database(address, "pipeline")
