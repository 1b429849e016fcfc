"""Counting votes, and reading a label off the counts."""

from collections.abc import Iterable

import numpy as np

from mturk_pipeline.consensus.votes import TIE, ClassConsensus, ClassVotes, Floats, Ints

# Sums of the same weights in another order differ by far less than this.
TIE_TOLERANCE = 1e-9


def tally(votes: ClassVotes, per_vote: Floats | None = None) -> Floats:
    """Items by classes: the number of votes, or the sum of their weights."""
    cell = votes.item.astype(np.int64) * votes.n_classes + votes.label
    totals = np.bincount(cell, per_vote, minlength=votes.n_items * votes.n_classes)
    return totals.reshape(votes.n_items, votes.n_classes).astype(float, copy=False)


def shares(amounts: Floats) -> Floats:
    """Scale each row to sum to 1. A row of zeros is shared evenly."""
    # Along a short axis, einsum is several times as fast as sum.
    totals = np.einsum("ik->i", amounts)[:, None]
    return ratio(amounts, totals, otherwise=1 / max(amounts.shape[1], 1))


def ratio(top: Floats | Ints, bottom: Floats | Ints, otherwise: Floats | float = np.nan) -> Floats:
    """Divide wherever the bottom is above 0."""
    result: Floats = np.full(top.shape, otherwise, dtype=float)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result


def sums(index: Ints, values: Floats, size: int) -> Floats:
    return np.bincount(index, values, size).astype(float, copy=False)


def means(index: Ints, values: Floats, size: int) -> Floats:
    """The mean of the values at each index, and NaN where there are none."""
    return ratio(sums(index, values, size), np.bincount(index, minlength=size))


def top_class(support: Floats) -> Ints:
    """Each row's best class, or TIE where several share the top."""
    if support.size == 0:
        return np.full(len(support), TIE)
    best = support.argmax(axis=1)
    at_top = support >= np.take_along_axis(support, best[:, None], axis=1) - TIE_TOLERANCE
    return np.where(np.einsum("ik->i", at_top, dtype=int) == 1, best, TIE)


def decide(
    votes: ClassVotes, support: Floats, weight: Floats, notes: Iterable[str] = ()
) -> ClassConsensus:
    """Give each item that has a vote the class with the most support."""
    voted = votes.votes_per_item() > 0
    label = np.where(voted, top_class(support), TIE)
    return ClassConsensus(label=label, support=support, weight=weight, notes=tuple(notes))
