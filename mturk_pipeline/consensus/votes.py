"""The shapes that every method takes and returns. Items, workers and classes are indices."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]

UNKNOWN = -1
TIE = -1


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassVotes:
    """One entry per vote, and at most one vote per worker and item."""

    item: Ints
    worker: Ints
    label: Ints
    n_workers: int
    n_classes: int
    # Per item: a control's class, or UNKNOWN.
    truth: Ints
    # Per vote: from 0.5 (a guess) to 1, or NaN.
    confidence: Floats | None = None
    # Per item.
    texts: tuple[str, ...] | None = None

    @property
    def n_items(self) -> int:
        return len(self.truth)

    def votes_per_item(self) -> Ints:
        return np.bincount(self.item, minlength=self.n_items)

    def select(self, rows: np.ndarray) -> "ClassVotes":
        """Some of the votes, by mask or position, with everything numbered as before."""
        return replace(
            self,
            item=self.item[rows],
            worker=self.worker[rows],
            label=self.label[rows],
            confidence=None if self.confidence is None else self.confidence[rows],
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreVotes:
    """One entry per vote, and at most one vote per worker and item."""

    item: Ints
    worker: Ints
    score: Floats
    n_workers: int
    # Per item: a control's value, or NaN.
    truth: Floats

    @property
    def n_items(self) -> int:
        return len(self.truth)


@dataclass(frozen=True, slots=True, kw_only=True)
class PairVotes:
    """One entry per comparison, and at most one per worker and pair."""

    winner: Ints
    loser: Ints
    worker: Ints
    n_workers: int
    # Per item: a control's value, or NaN.
    truth: Floats

    @property
    def n_items(self) -> int:
        return len(self.truth)


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassConsensus:
    # Per item: the class, or TIE, which an item without votes also gets.
    label: Ints
    # Items by classes. Each row sums to 1.
    support: Floats
    # Per worker. Higher is more trusted.
    weight: Floats
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreConsensus:
    # Per item. Finite wherever the item has a vote.
    score: Floats
    # Per worker. Higher is more trusted.
    weight: Floats
    notes: tuple[str, ...] = ()
