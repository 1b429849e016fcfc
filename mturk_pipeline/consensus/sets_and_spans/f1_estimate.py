"""How good a consensus on sets or spans is, measured on controls that are treated as items.

A method's own expected F1 cannot see the mistakes that workers share, so it is too high on real
votes. The controls show by how much.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import stdtrit

from mturk_pipeline.consensus.accuracy import FEWEST_CONTROLS, LEVEL, Estimate
from mturk_pipeline.consensus.sets_and_spans.multilabel import SetConsensus, SetVotes
from mturk_pipeline.consensus.sets_and_spans.partial_credit import by_item, set_similarity
from mturk_pipeline.consensus.sets_and_spans.spans import SpanConsensus, SpanVotes

Votes = TypeVar("Votes", SetVotes, SpanVotes)

FOLDS = 3


def estimate_f1(
    votes: Votes, method: Callable[[Votes], SetConsensus | SpanConsensus], seed: int = 0
) -> Estimate | None:
    """The mean over the items of their exact F1. None with too few controls, or no other item.

    Each control in turn has its truth hidden and keeps only as many votes as some item has. The
    estimate is the mean F1 of those controls, so it holds if they are like the items.
    """
    rng = np.random.default_rng(seed)
    sizes = np.bincount(votes.item, minlength=votes.n_items)
    is_control = np.isin(np.arange(votes.n_items), list(votes.truth))
    controls = np.flatnonzero(is_control & (sizes > 0))
    item_sizes = sizes[~is_control & (sizes > 0)]
    if len(controls) < FEWEST_CONTROLS or len(item_sizes) == 0:
        return None
    rows_by_item = list(by_item(votes.item, range(len(votes.item)), votes.n_items))
    scores: list[float] = []
    for hidden in np.array_split(rng.permutation(controls), FOLDS):
        kept = np.ones(len(votes.item), bool)
        for control in hidden:
            rows = sorted(rows_by_item[control], key=votes.worker.__getitem__)
            kept[rng.permutation(rows)[rng.choice(item_sizes) :]] = False
        known: dict[int, Any] = {i: truth for i, truth in votes.truth.items() if i not in hidden}
        answers: list[Any] = [votes.answers[vote] for vote in np.flatnonzero(kept).tolist()]
        item, worker = votes.item[kept], votes.worker[kept]
        found = method(replace(votes, item=item, worker=worker, answers=answers, truth=known))
        labels = found.labels if isinstance(found, SetConsensus) else found.spans
        scores += [set_similarity(labels[control], votes.truth[control]) for control in hidden]
    # One imaginary score at each end keeps the interval open when the controls all score alike.
    padded = np.array([*scores, 0, 1])
    margin = stdtrit(len(scores) - 1, (1 + LEVEL) / 2) * padded.std(ddof=1) / np.sqrt(len(padded))
    value = float(np.mean(scores))
    low, high = (padded.mean() + np.array([-margin, margin])).clip(0, 1).tolist()
    return Estimate(value, min(low, value), max(high, value), len(item_sizes))
