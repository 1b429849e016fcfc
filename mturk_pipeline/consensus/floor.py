"""Which workers are significantly worse than a floor on controls."""

from scipy.special import bdtr

# One side of the 95% interval that `workers` shows.
SIGNIFICANCE = 0.025


def default_floor(chance: float) -> float:
    """A quarter of the way from guessing to perfect."""
    return chance + (1 - chance) / 4


def is_below_floor(correct: int, seen: int, floor: float) -> bool:
    """An exact binomial test: would a worker at the floor so rarely get this few right?"""
    return correct < seen and bool(bdtr(correct, seen, floor) < SIGNIFICANCE)
