"""The re-posting rule of Cocos et al. 2015: ask more workers until enough of them agree."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache


def votes_to_buy(
    counts: Iterable[int], *, min_votes: int, agreement: float, max_votes: int
) -> int | None:
    """The fewest further votes that could settle an item, given its votes for each class.

    That is the least k with n + k >= `min_votes` and top + k >= `agreement` * (n + k).
    0 means settled. None means disputed: settling would take more than `max_votes`.
    """
    tally = [int(count) for count in counts]
    return _votes_to_buy(max(tally, default=0), sum(tally), min_votes, agreement, max_votes)


@lru_cache(maxsize=4096)
def _votes_to_buy(
    top: int, total: int, min_votes: int, agreement: float, max_votes: int
) -> int | None:
    # Exact, because in floats 0.56 * 25 is more than 14.
    share = Fraction(agreement).limit_denominator(1_000_000)
    shortfall = share * total - top
    if shortfall > 0 and share == 1:
        return None
    to_agree = math.ceil(shortfall / (1 - share)) if shortfall > 0 else 0
    more = max(to_agree, min_votes - total)
    return None if more > 0 and total + more > max_votes else more
