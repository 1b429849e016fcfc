"""When an item has enough scores, or enough comparisons."""

import math
from collections.abc import Sequence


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
