import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from mturk_pipeline.database import open_database
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.store.tables import Row


def test_the_migrations_give_the_declared_tables(database_url):
    engine = open_database(database_url, "pipeline")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "pipeline_version"})
        assert compare_metadata(context, Row.metadata) == []
    engine.dispose()


def test_a_database_from_a_newer_release_is_refused(database_url):
    engine = open_database(database_url, "pipeline")
    with engine.begin() as connection:
        connection.execute(text("UPDATE pipeline_version SET version_num = '9999'"))
    engine.dispose()
    with pytest.raises(PipelineError, match="newer release"):
        open_database(database_url, "pipeline")


def test_a_database_that_cannot_be_opened_is_named_without_its_password():
    with pytest.raises(PipelineError, match="Cannot open the database") as error:
        open_database("postgresql://user:hunter2@127.0.0.1:1/none", "pipeline")
    assert "hunter2" not in str(error.value)
