import pytest

from tests.collect.world import World


@pytest.fixture
def make_world(tmp_path):
    worlds = []

    def make(**settings):
        folder = tmp_path / f"world-{len(worlds)}"
        folder.mkdir()
        worlds.append(World(folder, **settings))
        return worlds[-1]

    yield make
    for world in worlds:
        world.close()
