"""A served marketplace with a movable clock, and the parties who use it."""

import pytest

from tests.databases import migrated
from tests.market.parties import World


@pytest.fixture
def world(tmp_path):
    with World(migrated(tmp_path / "market.db", "market")) as world:
        yield world


@pytest.fixture
def any_world(database_url):
    """On SQLite and on Postgres."""
    with World(database_url) as world:
        yield world
