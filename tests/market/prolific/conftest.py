from pathlib import Path

import pytest

from mturk_pipeline.database import open_database
from mturk_pipeline.market import marketplace
from mturk_pipeline.market.prolific import transport
from tests.databases import migrated
from tests.market.parties import World
from tests.market.prolific.lab import Lab
from tests.market.prolific.stand_in import StandIn
from tests.market.prolific.stand_in_server import TOKEN


@pytest.fixture(autouse=True)
def there(monkeypatch):
    """Prolific's stand-in. Every test here has one, so that none can find the real address."""
    with StandIn() as stand_in:
        monkeypatch.setenv("PROLIFIC_API_URL", stand_in.address)
        monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        monkeypatch.setattr(transport, "RETRY_SECONDS", (0, 0, 0))
        yield stand_in


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    """Sharing one spares each test compiling SQL."""
    path = tmp_path_factory.mktemp("prolific") / "market.db"
    engine = open_database(migrated(path, "market"), "market")
    engine.dispose()
    return engine


@pytest.fixture
def lab(engine, there, monkeypatch):
    path = Path(engine.url.database)
    for leftover in path.parent.iterdir():
        leftover.unlink()
    monkeypatch.setattr(marketplace, "open_database", lambda *_: engine)
    with World(migrated(path, "market")) as world, Lab(world, there) as lab:
        yield lab
