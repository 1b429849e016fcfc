import pytest

from mturk_pipeline.database import open_database
from mturk_pipeline.market import marketplace
from mturk_pipeline.market.prolific import transport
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
def empty_database(tmp_path_factory):
    """An engine and its file's bytes. Sharing them spares each test migrating and compiling SQL."""
    path = tmp_path_factory.mktemp("prolific") / "market.db"
    engine = open_database(f"sqlite:///{path}", "market")
    engine.dispose()
    return engine, path, path.read_bytes()


@pytest.fixture
def lab(empty_database, there, monkeypatch):
    engine, path, content = empty_database
    for leftover in path.parent.iterdir():
        leftover.unlink()
    path.write_bytes(content)
    monkeypatch.setattr(marketplace, "open_database", lambda *_: engine)
    with World(f"sqlite:///{path}") as world, Lab(world, there) as lab:
        yield lab
