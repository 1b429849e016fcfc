import numpy as np
from PIL import Image
from scipy.spatial import KDTree
from scipy.stats import spearmanr

from mturk_pipeline.crowd.clumps import draw, place_bodies, write_image


def test_the_clumpier_an_image_the_more_of_it_is_far_from_any_body():
    values, rng = np.linspace(1, 7, 25), np.random.default_rng(0)
    grid = np.argwhere(np.ones((28, 28))) * 10

    def emptiness(value):
        lit = np.argwhere(np.asarray(draw(place_bodies(value, rng)))[..., 1] > 60)
        return KDTree(lit).query(grid)[0].mean()

    assert spearmanr(values, [emptiness(value) for value in values]).statistic > 0.9


def test_the_seed_decides_the_image(tmp_path):
    def content(seed):
        return write_image(tmp_path / "cell", 4, 1, np.random.default_rng(seed)).read_bytes()

    assert content(1) == content(1) != content(2)


def test_a_stack_turns_around_the_single_image(tmp_path):
    single = write_image(tmp_path / "one", 4, 1, np.random.default_rng(0))
    stack = write_image(tmp_path / "stack", 4, 3, np.random.default_rng(0))
    left, front, right = (Image.open(path).tobytes() for path in sorted(stack.iterdir()))
    assert front == Image.open(single).tobytes()
    assert len({left, front, right}) == 3
