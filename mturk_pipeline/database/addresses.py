"""Read a database's address."""

from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from mturk_pipeline.errors import PipelineError

_DECODES_PATHS = make_url("sqlite:///%41").database == "A"  # SQLAlchemy does from 2.1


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
