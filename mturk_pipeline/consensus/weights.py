"""How far to trust a worker, from their answers to controls: a weight, and a floor."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc, betaincinv

from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints

WEIGHT_LEVEL = 0.25
# One side of the 95% interval that `workers` shows.
SIGNIFICANCE = 0.025


def control_record(votes: ClassVotes) -> tuple[Ints, Ints]:
    """Per worker: the controls they answered correctly, and the controls they answered."""
    truth = votes.truth[votes.item]
    correct = np.bincount(votes.worker[truth == votes.label], minlength=votes.n_workers)
    seen = np.bincount(votes.worker[truth != UNKNOWN], minlength=votes.n_workers)
    return correct, seen


def lower_bounds(correct: ArrayLike, seen: ArrayLike, level: float = WEIGHT_LEVEL) -> Floats:
    """The low end of the two-sided Clopper-Pearson interval. `correct` may be fractional.

    By default it is the weight of Cocos et al. 2015: the 0.375 quantile of Beta(C, T - C + 1).
    Of two workers with the same accuracy, the one who answered more controls weighs more.
    """
    right, total = np.asarray(correct), np.asarray(seen)
    quantile = betaincinv(np.where(right > 0, right, 1), total - right + 1, (1 - level) / 2)
    return np.where(right > 0, quantile, 0.0)


def accuracy_interval(correct: float, seen: float, level: float = 0.95) -> tuple[float, float]:
    """The exact two-sided binomial interval. With nothing seen it is all of 0 to 1."""
    low, least_error = lower_bounds([correct, seen - correct], seen, level)
    return float(low), float(1 - least_error)


def default_floor(chance: float) -> float:
    """A quarter of the way from guessing to perfect."""
    return chance + (1 - chance) / 4


def is_below_floor(correct: float, seen: int, floor: float) -> bool:
    """An exact binomial test: would a worker at the floor so rarely get this few right?

    With partial credit `correct` is a fraction, and the beta function joins up the whole numbers.
    """
    return correct < seen and bool(betainc(seen - correct, correct + 1, 1 - floor) < SIGNIFICANCE)


def earned_weights(weights: Mapping[str, float]) -> Mapping[str, float]:
    """None of them where all are 0, since every worker then counts the same."""
    return weights if any(weights.values()) else {}
