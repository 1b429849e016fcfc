"""A restart of Postgres, as its clients see it: every connection is cut."""

import pytest
from sqlalchemy import NullPool, create_engine, event, text
from sqlalchemy.exc import DBAPIError

from mturk_pipeline.database import open_database, parse_url
from mturk_pipeline.market import ledger
from tests.market.parties import World

CUT = text(
    "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
    "WHERE datname = current_database() AND pid <> pg_backend_pid() "
    "AND backend_type = 'client backend'"
)


@pytest.fixture
def cut(postgres_url):
    def cut_connections(*_event):
        with create_engine(parse_url(postgres_url), poolclass=NullPool).connect() as connection:
            assert connection.execute(CUT).all()

    return cut_connections


def test_no_request_fails_for_a_connection_cut_before_it(postgres_url, cut):
    with World(postgres_url) as world:
        hit_id, ada = world.publish(), world.worker()
        cut()
        held = ada.accept()
        cut()
        assert ada.submit(held).is_success
        cut()
        world.wait(5)
        world.mturk.approve_assignment(AssignmentId=held)
        cut()
        assert world.hit(hit_id)["NumberOfAssignmentsCompleted"] == 1


def test_a_write_is_not_repeated_when_its_commit_is_in_doubt(postgres_url, cut):
    with World(postgres_url) as world:
        event.listen(world.market.engine, "commit", cut, once=True)
        with pytest.raises(DBAPIError):
            world.market.write(ledger.add_funds, "lab", 500)
        assert world.balance() == ("100.00", "0.00")


def test_the_pipelines_engine_replaces_a_cut_connection(postgres_url, cut):
    engine = open_database(postgres_url, "pipeline")
    cut()
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT 1")) == 1
    engine.dispose()
