"""Empirical Bayes: learn how much workers differ, and pull each towards the crowd by that much."""

import numpy as np
from scipy.special import gammaln, softmax

from mturk_pipeline.consensus.ballots import sum_rows
from mturk_pipeline.consensus.votes import Floats, Ints

# Candidate strengths, in imaginary votes per outcome, and a broad log-normal belief about them.
STRENGTHS = 2.0 ** np.arange(-2, 8)
LOG_BELIEF = -0.5 * np.log(STRENGTHS / 4) ** 2
# Expected counts vary less than real ones would, which makes workers look more alike than they are.
DISCOUNT = 0.7
# One number is being estimated, and a sample of workers does that as well as all of them.
CELLS_SAMPLED = 4000
WORKERS_SAMPLED = 20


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
