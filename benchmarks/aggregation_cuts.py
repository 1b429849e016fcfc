"""Recorded votes cut down to the small and sparse files that a model finds hardest."""

from dataclasses import replace
from functools import partial

import numpy as np

from mturk_pipeline.consensus.votes import UNKNOWN


def cut(recorded, seed, *, items=1000, per_item=np.inf, per_worker=None, skewed=False):
    """Votes and truth of a random sample of the items that have a truth.

    `per_worker` splits each worker into many who give that number of votes. `skewed` keeps one
    class whole and a tenth of each other.
    """
    rng, votes, truth = np.random.default_rng(seed), recorded.votes, recorded.truth
    eligible = truth != UNKNOWN
    if skewed:
        eligible &= (truth == seed % votes.n_classes) | (rng.random(len(truth)) < 0.1)
    chosen = np.sort(rng.permutation(np.flatnonzero(eligible))[:items])
    kept = np.isin(votes.item, chosen) & (_random_places(rng, votes.item) < per_item)
    worker = votes.worker[kept]
    if per_worker:
        worker = worker + votes.n_workers * (_random_places(rng, worker) // per_worker)
    workers, worker = np.unique(worker, return_inverse=True)
    smaller = replace(
        votes,
        item=np.searchsorted(chosen, votes.item[kept]),
        worker=worker,
        label=votes.label[kept],
        confidence=None if votes.confidence is None else votes.confidence[kept],
        n_workers=len(workers),
        truth=votes.truth[chosen],
        texts=None,
    )
    return smaller, truth[chosen]


def _random_places(rng, group):
    """Number each group's members from 0, in a random order."""
    order = np.lexsort((rng.random(len(group)), group))
    places = np.empty(len(group), dtype=int)
    places[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return places


CUTS = {
    "three votes an item": partial(cut, per_item=3),
    "two votes an item": partial(cut, per_item=2),
    "two votes a worker, five an item": partial(cut, per_item=5, per_worker=2),
    "skewed classes, five votes an item": partial(cut, per_item=5, skewed=True),
    "50 items": partial(cut, items=50),
    "50 items, three votes each": partial(cut, items=50, per_item=3),
}
