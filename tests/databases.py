"""Empty SQLite files that are migrated already, since migrating takes longer than most tests."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from mturk_pipeline.database import open_database


def migrated(path, history):
    """The address of a new database at `path`."""
    path.write_bytes(_empty(history))
    return f"sqlite:///{path}"


@cache
def _empty(history):
    with TemporaryDirectory() as folder:
        path = Path(folder, "empty.db")
        open_database(f"sqlite:///{path}", history).dispose()
        return path.read_bytes()
