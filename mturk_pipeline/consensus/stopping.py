"""When an item has enough votes. The rule for classes is that of Cocos et al. 2015."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from random import Random
from typing import Any

TWO_THIRDS = Fraction(2, 3)
SIMULATED_HITS = 500


def votes_to_buy(
    counts: Iterable[int], *, min_votes: int, agreement: float, max_votes: int
) -> int | None:
    """The fewest further votes that could settle an item, given its votes for each class.

    An item is settled when it has `min_votes`, and one class leads with a share of `agreement`.
    0 means settled. None means disputed: settling would take more than `max_votes`. A tie that
    cannot be settled still gets one more vote if `max_votes` allows, so that it ends with a label.
    """
    *_, second, top = ordered = [0, 0, *sorted(map(int, counts))]
    return _votes_to_buy(top, top == second, sum(ordered), min_votes, agreement, max_votes)


def mean_assignments(answers: int, accuracy: float, **rule: Any) -> float:
    """Of a simulated HIT with this many two-class answers, extended for the neediest of them."""
    rng, bought = Random(0), 0
    for _ in range(SIMULATED_HITS):
        counts = [[0, 0] for _ in range(answers)]
        while further := max(votes_to_buy(each, **rule) or 0 for each in counts):
            bought += further
            for each in counts * further:
                each[rng.random() < accuracy] += 1
    return bought / SIMULATED_HITS


@lru_cache(maxsize=4096)
def _votes_to_buy(
    top: int, tied: bool, total: int, min_votes: int, agreement: float, max_votes: int
) -> int | None:
    share = exact_share(agreement)
    to_lead = int(tied)
    for more in range(max(to_lead, min_votes - total), max(max_votes - total, 0) + 1):
        if top + more >= share * (total + more):
            return more
    return 1 if tied and total < max_votes else None


def exact_share(agreement: float) -> Fraction:
    """In floats 0.56 * 25 is more than 14. And whoever writes 0.67 or 0.667 means 2 of 3."""
    if math.isclose(agreement, TWO_THIRDS, abs_tol=0.004):
        return TWO_THIRDS
    return Fraction(agreement).limit_denominator(1_000_000)


def scores_to_buy(
    scores: Sequence[float], *, min_votes: int, standard_error: float, max_votes: int
) -> int | None:
    """The fewest further scores that could bring the mean's standard error down to the target.

    Scores that fall on the mean add nothing to the sum of squares S, so that is the least total
    m >= `min_votes` with S / (m (m - 1)) <= `standard_error` ** 2.
    0 means settled. None means disputed: settling would take more than `max_votes`.
    """
    count = len(scores)
    mean = math.fsum(scores) / max(count, 1)
    squares = math.fsum(((score - mean) / standard_error) ** 2 for score in scores)
    # The margin keeps an error that is exactly on target from missing it by rounding.
    precise_at = math.ceil((1 + math.sqrt(1 + 4 * squares)) / 2 - 1e-9)
    total = max(precise_at, min_votes)
    if total <= count:
        return 0
    return total - count if total <= max_votes else None


def orderings_to_buy(made: int, *, comparisons: int) -> int:
    """Orderings of three that an item still needs. Each compares it with two others.

    Every item gets the same number. Workers who disagree about a pair show that its items are
    close, which is information and no dispute.
    """
    return max(math.ceil((comparisons - made) / 2), 0)
