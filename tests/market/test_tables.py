from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import mturk_pipeline.market.server  # noqa: F401  (It imports every module that declares tables.)
from mturk_pipeline.database import open_database
from mturk_pipeline.market.tables import metadata


def test_the_migrations_build_the_declared_tables(database_url):
    engine = open_database(database_url, "market")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "market_version"})
        drift = compare_metadata(context, metadata)
    engine.dispose()
    assert drift == []
    assert all(name.startswith("market_") for name in metadata.tables)
