"""Open and migrate a SQLite or Postgres database, for the pipeline and the marketplace alike."""

import os
import re
import shutil
import sqlite3
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, unquote

from sqlalchemy import (
    URL,
    Connection,
    DateTime,
    Dialect,
    Engine,
    MetaData,
    Table,
    TypeDecorator,
    create_engine,
    event,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.exc import ArgumentError, DBAPIError

from mturk_pipeline.errors import PipelineError, import_extra
from mturk_pipeline.resources import bundled

if TYPE_CHECKING:
    from alembic.config import Config

History = Literal["pipeline", "market"]

SQLITE_BUSY_SECONDS = 60
OLDEST_SQLITE = (3, 35)  # the first with RETURNING
# With the default of 2 MB, a million items' indexes would be read again for nearly every row.
SQLITE_CACHE_KB = 65_536
OWNER_ONLY = 0o600
# The first half of the Postgres advisory lock by which a daemon holds a campaign.
DAEMON_LOCK = 0x6D740001
COPIED_ROWS = 1000
CONSTRAINT_NAMES = {
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
    "fk": "fk_%(table_name)s_%(column_0_name)s",
    "pk": "pk_%(table_name)s",
}
_DECODES_PATHS = make_url("sqlite:///%41").database == "A"  # SQLAlchemy does from 2.1


class NoDatabase(PipelineError):
    """There is nothing to read: the database, or its tables, have not been made."""


class UtcDateTime(TypeDecorator[datetime]):
    """An aware UTC time on both databases. SQLite would drop the zone."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def open_database(address: str, history: History) -> Engine:
    """Connect, and create or update the tables of one migration history.

    On SQLite a transaction takes the write lock when it begins, because one that reads and then
    writes would otherwise fail instead of waiting. Use `for_reading` where nothing is written.
    """
    url, file = parse_url(address), sqlite_file(address)
    engine = _sqlite_engine(url, file) if file else _postgres_engine(url, history)
    with _explaining_failure(engine):
        if (revision := _stored_revision(engine, history)) != _latest_revision(history):
            _require_known(engine, history, revision)
            _migrate(engine, history)
    return engine


def open_for_reading(address: str, history: History) -> Engine:
    """Connect to a database that exists, for transactions that cannot write and block no writer.

    Of an older release's database a temporary copy is migrated, so that release can still use it.
    """
    url, file = parse_url(address), sqlite_file(address)
    if file and not file.is_file():
        raise NoDatabase(f"There is no database at {file}. Check the path, or run the campaign.")
    if file and _needs_recovery(file):
        return _read_a_copy(partial(_copy_files, file), history)
    if file:
        engine = _sqlite_reader(url, file)
    else:
        engine = _postgres_engine(url, history, postgresql_readonly=True)
    with _explaining_failure(engine):
        revision = _stored_revision(engine, history)
        if revision is None:
            raise NoDatabase(
                f"The database {file or url} has no {history} tables. "
                "Check the address, or run the campaign."
            )
        if revision == _latest_revision(history):
            return for_reading(engine)
        _require_known(engine, history, revision)
        copy = (
            partial(copy_sqlite, file) if file else partial(_copy_tables, engine, history, revision)
        )
        migrated = _read_a_copy(copy, history)
    engine.dispose()
    return migrated


def for_reading(engine: Engine) -> Engine:
    """The same database, for transactions that see one snapshot and block no writer."""
    if engine.dialect.name == "sqlite":
        return engine.execution_options(reading=True)
    return engine.execution_options(isolation_level="REPEATABLE READ")


def first_line(error: DBAPIError) -> str:
    """The driver's own words, without the statement and its values."""
    return str(error.orig).strip().partition("\n")[0]


def parse_url(address: str) -> URL:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() in {"postgres", "postgresql"}:
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database not in {None, "", ":memory:"}:
        return url if _DECODES_PATHS else url.set(database=unquote(url.database or ""))
    raise PipelineError(
        "The database address is not one that can be used. "
        "Write sqlite:///FILE.db or postgresql://USER:PASSWORD@HOST/NAME."
    )


def sqlite_file(address: str) -> Path | None:
    """None for Postgres."""
    url = parse_url(address)
    return Path(url.database or "").resolve() if url.get_backend_name() == "sqlite" else None


def database_key(address: str) -> str:
    """The same for every address of one database, by whatever path it is reached."""
    return str(sqlite_file(address) or address)


def copy_sqlite(file: Path, out: Path) -> None:
    """Write one consistent snapshot as it is, unmigrated, which only its owner may read."""
    # Not hidden, since a kill leaves it behind. The next attempt replaces it.
    unfinished = out.with_name(f"{out.name}.partial")
    engine = _sqlite_reader(URL.create("sqlite", database=str(file)), file)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        keep_private(unfinished)
        with _explaining_failure(engine), engine.connect() as connection:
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


def keep_private(file: Path) -> None:
    """Create the file if it is missing, and let only its owner read it."""
    with suppress(OSError):  # it exists, or whoever opens it next reports the cause
        # Never opened if it exists: closing it would drop this process's SQLite locks on it.
        file.touch(OWNER_ONLY, exist_ok=False)
    _restrict_to_owner(file)


def migration_config(connection: Connection, history: History) -> "Config":
    from alembic.config import Config

    folder = bundled("alembic")
    config = Config()
    config.set_main_option("path_separator", "newline")
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    config.set_main_option("version_locations", str(folder / history).replace("%", "%%"))
    config.attributes.update(connection=connection, version_table=f"{history}_version")
    return config


@contextmanager
def _explaining_failure(engine: Engine) -> Iterator[None]:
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


def _stored_revision(engine: Engine, history: History) -> str | None:
    with for_reading(engine).connect() as connection:
        return _revision_in(connection, history)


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


def _latest_revision(history: History) -> str:
    return _revisions(history)[-1]


def _require_known(engine: Engine, history: History, revision: str | None) -> None:
    if revision and revision not in _revisions(history):
        raise PipelineError(
            f"The database {engine.url} was written by a newer release. Upgrade mturk-pipeline."
        )


def _migrate(engine: Engine, history: History) -> None:
    """In one transaction, so a migration that is killed halfway changes nothing."""
    from alembic import command

    transaction = _sqlite_migration if engine.dialect.name == "sqlite" else _postgres_migration
    with engine.connect() as connection, transaction(connection, history):
        # A daemon of this release migrates the pipeline's tables before it takes its lock.
        is_older = _revision_in(connection, "pipeline") in _revisions("pipeline")[:-1]
        if is_older and _has_daemon(connection):
            raise PipelineError(
                f"A daemon of an older release is using {engine.url}, and would fail if this "
                "release wrote to it. End that daemon, then try again. Its HITs stay open."
            )
        command.upgrade(migration_config(connection, history), "head")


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


@contextmanager
def _sqlite_migration(connection: Connection, history: History) -> Iterator[None]:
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


def _postgres_engine(url: URL, history: History, **options: bool) -> Engine:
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


def _sqlite_engine(url: URL, file: Path) -> Engine:
    engine = _connect_sqlite(url, file, "mode=rwc", "journal_mode=WAL", "synchronous=FULL")
    keep_private(file)  # SQLite gives the files that it makes beside it the same mode
    for suffix in ("-wal", "-shm", ".lock"):
        _restrict_to_owner(Path(f"{file}{suffix}"))
    return engine


def _sqlite_reader(url: URL, file: Path) -> Engine:
    if _is_writable(file):
        access = "mode=rw"  # "ro" would leave the -wal and -shm files behind
    elif Path(f"{file}-wal").exists():
        access = "mode=ro"
    else:
        access = "immutable=1"  # "ro" would fail to make the -wal file
    return _connect_sqlite(url, file, access, "query_only=ON").execution_options(reading=True)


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


def _copy_files(file: Path, out: Path) -> None:
    try:
        shutil.copyfile(file, out)
        shutil.copyfile(f"{file}-wal", f"{out}-wal")
    except OSError as error:
        raise PipelineError(
            f"{file} is read-only, and a temporary copy of it failed ({error.strerror}). "
            "Copy its folder to a place where you may write."
        ) from error


def _copy_tables(engine: Engine, history: History, revision: str, out: Path) -> None:
    """From one snapshot of Postgres to a SQLite file with the tables of the same revision."""
    from alembic import command

    copy, tables = _sqlite_engine(URL.create("sqlite", database=str(out)), out), MetaData()
    try:
        with copy.connect() as connection, _sqlite_migration(connection, history):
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


def _needs_recovery(file: Path) -> bool:
    """SQLite reads a -wal file through a -shm file, which it cannot make in a read-only folder."""
    return Path(f"{file}-wal").exists() and not (Path(f"{file}-shm").exists() or _is_writable(file))


def _is_writable(file: Path) -> bool:
    return os.access(file, os.W_OK) and os.access(file.parent, os.W_OK)


def _restrict_to_owner(file: Path) -> None:
    with suppress(OSError):  # it is missing or another user's, or the file system has no modes
        if file.is_file() and (mode := file.stat().st_mode) & 0o077:
            file.chmod(mode & OWNER_ONLY)
