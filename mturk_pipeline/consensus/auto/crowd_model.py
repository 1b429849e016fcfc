"""The two models behind `auto`: Dawid-Skene with a learnt prior, with or without ambiguous items.

On a clear item, a worker answers by their confusion matrix. On an ambiguous one they do so a
quarter of the time, and otherwise follow a habit of their own, whatever the class. Workers who
share a habit then do not pass for experts who confirm one another.

Beliefs and tables have the axes (item or answer, kind of item, class).
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from mturk_pipeline.consensus.auto.worker_model import WorkerPrior
from mturk_pipeline.consensus.tally import shares
from mturk_pipeline.consensus.vote_matrix import (
    VoteMatrix,
    class_totals,
    has_converged,
    softmax,
    sum_rows,
)
from mturk_pipeline.consensus.votes import Floats, Ints

ROUNDS = 20
# The priors' strengths are slow to estimate and soon settle, so only these rounds estimate them.
STRENGTH_ROUNDS = (0, 1, 2, 4, 8, 16)
# For each kind of item, the chance that a vote is a judgement rather than a habit.
CLEAR, AMBIGUOUS = 1.0, 0.25
# Taking each vote out of its worker's record is slow, so it is done for about this many.
VOTES_HELD_OUT = 100_000


@dataclass(frozen=True, slots=True, kw_only=True)
class Fit:
    # Items by classes: log P(votes | class). Workers are judged without the item itself if it
    # is a control, or if there are under VOTES_HELD_OUT votes.
    evidence: Floats
    class_shares: Floats
    # The log chance of a sample of items' votes, each predicted from the other items.
    score: float


def fit_clear(workers: WorkerPrior) -> Fit:
    return _fit(workers, workers.first_guess[:, None, :], np.array([[CLEAR]]))


def fit_ambiguous(workers: WorkerPrior) -> Fit:
    """An item starts out as ambiguous as its votes are divided."""
    k = workers.matrix.n_classes
    alike = np.square(shares(workers.matrix.tally())).sum(axis=1)
    divided = np.clip((1 - alike) * k / (k - 1), 0, 1)
    belief = np.column_stack([1 - divided, divided])[:, :, None] * workers.first_guess[:, None, :]
    return _fit(workers, belief, np.array([[CLEAR], [AMBIGUOUS]]))


def _fit(workers: WorkerPrior, belief: Floats, kinds: Floats) -> Fit:
    matrix, shape = workers.matrix, (-1, *belief.shape[1:])
    counts: Floats = np.zeros((len(matrix.worker), *shape[1:]))
    judged: Floats = np.ones(counts.shape)
    for done in range(ROUNDS):
        before, counts = counts, matrix.counts(_flat(belief)).reshape(shape)
        judgements, habits = _split(counts, judged)
        if done in STRENGTH_ROUNDS:
            confusion, habit = workers.confusions(judgements), workers.habits(habits)
        else:
            confusion = workers.confusions(judgements, confusion.strength)
            habit = workers.habits(habits, habit.strength)
        totals = class_totals(_flat(belief)).reshape(shape[1:]) + 1
        class_shares = workers.class_shares(totals.sum(axis=0))
        log_prior = np.log(totals / totals.sum(axis=0) * class_shares)

        chances = _chances(kinds, confusion.table, habit.table)
        logits = matrix.sum_by_item(_flat(np.log(chances))).reshape(shape)
        if done == ROUNDS - 1 or has_converged(before, counts):
            break
        belief = _posterior(matrix, logits, log_prior)
        judged = kinds * confusion.table[:, None, :] / chances

    def held_out(items: Ints) -> Floats:
        """The log chance of each item's votes, with that item taken out of its workers' records."""
        votes = matrix.cells[items].tocoo()
        answer, weight = votes.col, votes.data[:, None]
        own = weight[:, None] * belief[items[votes.row]]
        own_judgement, own_habit = _split(own, judged[answer])
        chances = _chances(
            kinds,
            workers.confusions_without(judgements, answer, own_judgement),
            workers.habits_without(habits, answer, own_habit, weight),
        )
        return sum_rows(votes.row, weight * _flat(np.log(chances)), len(items)).reshape(shape)

    sample = np.arange(0, len(belief), 1 + matrix.cells.nnz // VOTES_HELD_OUT)
    predicted = held_out(sample)
    if len(sample) == len(belief):
        # With few votes from a worker, each would otherwise vouch for itself.
        logits = predicted
    else:
        logits[matrix.controls] = held_out(matrix.controls)
    score = float(logsumexp(predicted + log_prior, axis=(1, 2)).sum())
    logits += log_prior
    evidence = reduce(np.logaddexp, logits.swapaxes(0, 1)) - np.log(class_shares)
    return Fit(evidence=evidence, class_shares=class_shares, score=score)


def _split(counts: Floats, judged: Floats) -> tuple[Floats, Floats]:
    """Into judgements of each class, and votes from habit."""
    return (counts * judged).sum(axis=1), (counts * (1 - judged)).sum(axis=(1, 2))[:, None]


def _chances(kinds: Floats, confusion: Floats, habit: Floats) -> Floats:
    return kinds * confusion[:, None, :] + (1 - kinds) * habit[:, None, :]


def _posterior(matrix: VoteMatrix, logits: Floats, log_prior: Floats) -> Floats:
    """In place. A control can be of either kind, but only of its true class."""
    is_true = np.arange(matrix.n_classes) == matrix.control_class[:, None, None]
    logits[matrix.controls] = np.where(is_true, logits[matrix.controls], -np.inf)
    return softmax(_flat(logits), log_prior, out=_flat(logits)).reshape(logits.shape)


def _flat(table: Floats) -> Floats:
    return table.reshape(len(table), table.shape[1] * table.shape[2])
