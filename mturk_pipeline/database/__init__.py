"""Open and migrate a SQLite or Postgres database, for the pipeline and the marketplace alike."""

from mturk_pipeline.database.addresses import database_key, parse_url, sqlite_file
from mturk_pipeline.database.columns import CONSTRAINT_NAMES, UtcDateTime
from mturk_pipeline.database.copies import copy_sqlite
from mturk_pipeline.database.engines import OWNER_ONLY, History, NoDatabase, first_line, for_reading
from mturk_pipeline.database.migrations import DAEMON_LOCK, migration_config
from mturk_pipeline.database.opening import open_database, open_for_reading

__all__ = [
    "CONSTRAINT_NAMES",
    "DAEMON_LOCK",
    "OWNER_ONLY",
    "History",
    "NoDatabase",
    "UtcDateTime",
    "copy_sqlite",
    "database_key",
    "first_line",
    "for_reading",
    "migration_config",
    "open_database",
    "open_for_reading",
    "parse_url",
    "sqlite_file",
]
