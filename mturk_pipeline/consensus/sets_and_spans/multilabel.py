"""Consensus where each vote is a set of labels. An empty set is a vote for none of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from mturk_pipeline.consensus.sets_and_spans.detection import (
    KEEP,
    Marks,
    detect,
    expected_f1,
    worker_f1,
)
from mturk_pipeline.consensus.sets_and_spans.partial_credit import (
    by_item,
    control_weights,
    set_similarity,
    vote_shares,
)
from mturk_pipeline.consensus.tally import sums
from mturk_pipeline.consensus.votes import UNKNOWN, Floats, Ints

# With fewer, the prior outweighs the votes, and drops a label that two of three voters ticked.
FEWEST_ITEMS = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class SetVotes:
    """One entry per vote, and at most one vote per worker and item."""

    item: Ints
    worker: Ints
    # No label occurs twice in an answer.
    answers: Sequence[Collection[int]]
    n_items: int
    n_workers: int
    n_labels: int
    # The labels of each control.
    truth: Mapping[int, Collection[int]]


@dataclass(frozen=True, slots=True, kw_only=True)
class SetConsensus:
    # Per item, in rising order. A control has its truth, and another item without votes has none.
    labels: list[tuple[int, ...]]
    # Items by labels, sparse: 0 where nobody ticked the label.
    support: csr_array
    # Per item: the F1 that its labels can expect against the truth, if the support is taken as a
    # probability. NaN for an item without votes.
    expected_f1: Floats
    # Per worker. Higher is more trusted.
    weight: Floats


def auto_sets(votes: SetVotes) -> SetConsensus:
    """Each label's probability, from how often it, and each voter, is missed and invented.

    A worker's weight is their expected F1.
    """
    if votes.n_items < FEWEST_ITEMS:
        return majority_sets(votes)
    marks, _ = _ticks(votes)
    found = detect(marks)
    there = sums(marks.item, found.probability, votes.n_items)
    weight = worker_f1(marks, found.probability[marks.candidate], there)
    return _decide(votes, marks, found.probability, KEEP, found.missed, weight)


def majority_sets(votes: SetVotes) -> SetConsensus:
    """The labels that at least half of an item's voters ticked."""
    return _weighted_vote(votes, np.ones(votes.n_workers))


def clopper_pearson_sets(votes: SetVotes) -> SetConsensus:
    """The labels that have at least half of the weight that an item's voters earned on controls."""
    weight = control_weights(
        votes.item, votes.worker, votes.answers, votes.truth, set_similarity, votes.n_workers
    )
    return _weighted_vote(votes, weight)


SET_METHODS: dict[str, Callable[[SetVotes], SetConsensus]] = {
    "auto": auto_sets,
    "majority": majority_sets,
    "clopper-pearson": clopper_pearson_sets,
}


def _weighted_vote(votes: SetVotes, weight: Floats) -> SetConsensus:
    marks, vote = _ticks(votes)
    shares = vote_shares(votes.item, weight[votes.worker], votes.n_items)
    # Rounded, so that the order of adding cannot move a label across one half.
    support = sums(marks.candidate, shares[vote], len(marks.item)).round(9)
    support = np.where(marks.truth == UNKNOWN, support, marks.truth)
    return _decide(votes, marks, support, 0.5, np.zeros(votes.n_items), weight)


def _ticks(votes: SetVotes) -> tuple[Marks, Ints]:
    """The ticks as marks on pairs of item and label, and the vote that each came from."""
    n_labels = max(votes.n_labels, 1)
    sizes = np.fromiter(map(len, votes.answers), np.int64, len(votes.answers))
    vote = np.repeat(np.arange(len(sizes)), sizes)
    label = np.fromiter(chain.from_iterable(votes.answers), np.int64, len(vote))
    ticked = votes.item[vote].astype(np.int64) * n_labels + label
    true = np.array([i * n_labels + k for i, held in votes.truth.items() for k in held], np.int64)
    pairs, candidate = np.unique(np.concatenate([ticked, true]), return_inverse=True)
    item, label = np.divmod(pairs, n_labels)
    marks = Marks(
        vote_item=votes.item,
        vote_worker=votes.worker,
        candidate=candidate[: len(vote)],
        worker=votes.worker[vote],
        item=item,
        label=label,
        truth=np.where(np.isin(item, list(votes.truth)), np.isin(pairs, true), UNKNOWN),
        places=np.ones(votes.n_items),
        n_workers=votes.n_workers,
        n_labels=votes.n_labels,
    )
    return marks, vote


def _decide(
    votes: SetVotes, marks: Marks, support: Floats, least: float, missed: Floats, weight: Floats
) -> SetConsensus:
    kept = support >= least
    f1 = expected_f1(marks.item, support, support, kept, missed)
    f1[np.bincount(votes.item, minlength=votes.n_items) == 0] = np.nan
    f1[list(votes.truth)] = 1
    labels = by_item(marks.item[kept], marks.label[kept].tolist(), votes.n_items)
    return SetConsensus(
        labels=list(map(tuple, labels)),
        support=csr_array((support, (marks.item, marks.label)), (votes.n_items, votes.n_labels)),
        expected_f1=f1,
        weight=weight,
    )
