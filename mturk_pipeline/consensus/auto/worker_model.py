"""What `auto` believes about each worker: their own record, pulled towards the crowd's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from mturk_pipeline.consensus.tally import TIE_TOLERANCE, shares
from mturk_pipeline.consensus.vote_matrix import VoteMatrix, class_totals, sum_rows
from mturk_pipeline.consensus.votes import Floats, Ints

# Candidate strengths, in imaginary votes per outcome, and a broad log-normal belief about them.
STRENGTHS = 2.0 ** np.arange(-2, 8)
LOG_BELIEF = -0.5 * np.log(STRENGTHS / 4) ** 2
# Expected counts vary less than real ones would, which makes workers look more alike than they are.
DISCOUNT = 0.7
# One number is being estimated, and a sample of workers does that as well as all of them.
CELLS_SAMPLED = 4000
WORKERS_SAMPLED = 20


@dataclass(frozen=True, slots=True)
class Chances:
    """The chance of each answer, kept as counts and a prior so that a vote can be taken out."""

    given: Floats
    met: Floats
    expected: Floats
    strength: float

    @property
    def table(self) -> Floats:
        with_prior: Floats = self.given + self.strength * self.expected
        return with_prior / (self.met + self.strength)

    def without(self, answer: Ints, own: Floats, expected: Floats) -> Floats:
        """Per vote. `expected` replaces the prior, which the vote may have shaped too."""
        given = (self.given[answer] - own).clip(min=0)
        return Chances(given, self.met[answer] - own, expected, self.strength).table


class WorkerPrior:
    """The prior, measured once against a first guess so that classes keep their names.

    The classes' shares, and the confusion expected of a worker, are drawn towards what the
    majority vote assumes, by the share `anchor`.
    """

    def __init__(self, matrix: VoteMatrix, first: Floats, anchor: float = 0) -> None:
        self.matrix = matrix
        self.first_guess = first
        self._anchor = anchor
        k, counts = matrix.n_classes, matrix.counts(first)

        pooled = sum_rows(matrix.label, counts, k)
        accuracy = (np.trace(pooled) + 2) / (pooled.sum() + 3)
        unbiased = np.where(np.eye(k), accuracy, (1 - accuracy) / (k - 1))
        measured = shares((pooled + 2 * k * unbiased).T).T
        # Labels by true classes.
        self._confusion = (1 - anchor) * measured + anchor * unbiased
        self._accuracy = np.average(np.diag(self._confusion), weights=class_totals(first) + 1)

        winners = first >= first.max(axis=1, keepdims=True) - TIE_TOLERANCE
        self._majority = (class_totals(shares(winners.astype(float))) + 1) / (len(first) + k)

        uses = counts.sum(axis=1, keepdims=True)
        usual = pooled.sum(axis=1, keepdims=True)[matrix.label] / pooled.sum()
        self._usage = self._with_prior(uses, usual)

    def class_shares(self, totals: Floats) -> Floats:
        return np.asarray(
            (1 - self._anchor) * totals / totals.sum() + self._anchor * self._majority
        )

    def confusions(self, judgements: Floats, strength: float | None = None) -> Chances:
        """P(label | class), expected to be the crowd's with the odds of the worker's accuracy."""
        right, given = shrunk_record(*self.matrix.record(judgements))
        expected = self._expected((right / given)[self.matrix.worker], self.matrix.label)
        return self._with_prior(judgements, expected, strength)

    def confusions_without(self, judgements: Floats, answer: Ints, own: Floats) -> Floats:
        """Per vote, with its `own` counts taken out of the worker's confusion and accuracy."""
        worker, label = self.matrix.worker[answer], self.matrix.label[answer]
        right, given = shrunk_record(*self.matrix.record(judgements))
        own_right = own[np.arange(len(own)), label]
        accuracy = (right[worker] - own_right) / (given[worker] - own.sum(axis=1))
        return self.confusions(judgements).without(answer, own, self._expected(accuracy, label))

    def habits(self, counts: Floats, strength: float | None = None) -> Chances:
        """P(label | habit), expected to be the worker's use of the labels over all items."""
        return self._with_prior(counts, self._usage.table, strength)

    def habits_without(self, counts: Floats, answer: Ints, own: Floats, weight: Floats) -> Floats:
        """Per vote, with it taken out of the worker's habit and of their use of the labels."""
        usage = self._usage.without(answer, weight, self._usage.expected[answer])
        return self.habits(counts).without(answer, own, usage)

    def _expected(self, accuracy: Floats, label: Ints) -> Floats:
        edge = (accuracy / (1 - accuracy) * (1 / self._accuracy - 1))[:, None]
        is_right = label[:, None] == np.arange(self.matrix.n_classes)
        expected = self._confusion[label] * np.where(is_right, edge, 1)
        return np.asarray(expected / (1 + np.diag(self._confusion) * (edge - 1)))

    def _with_prior(
        self, counts: Floats, expected: Floats, strength: float | None = None
    ) -> Chances:
        if strength is None:
            strength = prior_strength(self.matrix.worker, counts, expected, self.matrix.n_classes)
        totals = self.matrix.sum_by_worker(counts)[self.matrix.worker]
        return Chances(counts, totals, expected, strength)


def prior_strength(worker: Ints, counts: Floats, expected: Floats, outcomes: int) -> float:
    """The s that best explains the counts, if workers are drawn from Dirichlet(s * expected).

    Rows are a worker's outcomes, with those that never happened left out. Each column is a
    separate draw. The result is the posterior mean of log s under the Dirichlet-multinomial.
    """
    _, worker = np.unique(worker, return_inverse=True)
    stride = max(1, min(counts.size // CELLS_SAMPLED, int(worker.max()) // WORKERS_SAMPLED))
    sampled = worker % stride == 0
    worker, counts, expected = worker[sampled] // stride, counts[sampled], expected[sampled]
    totals = sum_rows(worker, counts, int(worker.max()) + 1)
    strengths = STRENGTHS * outcomes
    evidence = [
        (gammaln(counts + s * expected) - gammaln(s * expected)).sum()
        - (gammaln(totals + s) - gammaln(s)).sum()
        for s in strengths
    ]
    return DISCOUNT * float(np.exp(softmax(evidence + LOG_BELIEF) @ np.log(strengths)))


def shrunk_record(right: Floats, given: Floats) -> tuple[Floats, Floats]:
    """Each worker's right answers and all their answers, with imaginary ones like the crowd's."""
    crowd = (right.sum() + 2) / (given.sum() + 3)
    strength = prior_strength(
        np.tile(np.flatnonzero(given), 2),
        np.concatenate([right[given > 0], (given - right)[given > 0]])[:, None],
        np.repeat([crowd, 1 - crowd], np.count_nonzero(given))[:, None],
        outcomes=2,
    )
    return right + strength * crowd, given + strength
