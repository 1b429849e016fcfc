"""Corrects a model's evidence by how it fared on the controls."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mturk_pipeline.consensus.votes import Floats, Ints

# Standard deviations of the belief that the evidence needs no correction.
LOG_SCALE_SPREAD = 1.0
OFFSET_SPREAD = 0.25


def calibrate(evidence: Floats, class_shares: Floats, controls: Ints, truth: Ints) -> Floats:
    """Log odds of each class: scale * (evidence + log share) + offset, fitted on the controls.

    The scale undoes overconfidence, and the offsets a lean that the whole crowd shares. Controls
    are often picked to be balanced, so the fit gives them class shares of their own.
    """
    k = len(class_shares)
    own_shares = np.bincount(truth, minlength=k) + 2 * class_shares
    known, is_true = evidence[controls] + np.log(own_shares), np.eye(k)[truth]
    known = known - known.max(axis=1, keepdims=True)
    spread = np.array([LOG_SCALE_SPREAD] + [OFFSET_SPREAD] * k)

    def loss(guess: Floats) -> tuple[float, Floats]:
        scaled = np.exp(guess[0]) * known
        log_chance = log_softmax(scaled + guess[1:], axis=1)
        miss = np.exp(log_chance) - is_true
        slope = np.concatenate([[(miss * scaled).sum()], miss.sum(axis=0)])
        penalty = np.square(guess / spread).sum() / 2
        return penalty - (is_true * log_chance).sum(), slope + guess / spread**2

    bounds = [(-10, 1)] + [(None, None)] * k
    best = minimize(loss, np.zeros(k + 1), jac=True, method="L-BFGS-B", bounds=bounds).x
    return np.asarray(np.exp(best[0]) * (evidence + np.log(class_shares)) + best[1:])
