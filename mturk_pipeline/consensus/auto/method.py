"""`auto`: the votes, their confidence, the controls and the text, each as far as it helps."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import bdtr, log_softmax

from mturk_pipeline.consensus.auto.confidence import confidence_weights
from mturk_pipeline.consensus.auto.crowd_model import Fit, fit_ambiguous, fit_clear
from mturk_pipeline.consensus.auto.text_evidence import text_evidence
from mturk_pipeline.consensus.auto.worker_model import WorkerPrior
from mturk_pipeline.consensus.tally import decide
from mturk_pipeline.consensus.vote_matrix import VoteMatrix, softmax
from mturk_pipeline.consensus.votes import UNKNOWN, ClassConsensus, ClassVotes, Floats, Ints
from mturk_pipeline.consensus.voting import majority

UNCHECKED = (
    "No item has two votes and no control was answered, so each label is one worker's word "
    "and its probability means nothing."
)
CONTRADICTED = (
    "Most workers contradict the controls, and the labels follow the controls. "
    "Check that the controls' labels are not swapped."
)
SIGNIFICANCE = 0.01
# How far a fit is drawn towards the majority vote. The anchor is dropped if it costs this much log
# likelihood, and is not tried from this many votes.
ANCHOR, CLEARLY_WORSE, MANY_VOTES = 0.25, 10, 100_000
# In log odds, the most of a class's rarity that may be the crowd's bias against it.
MOST_BIAS = 1.0
# Standard deviations of the belief that the controls call for no correction.
LOG_SCALE_SPREAD, OFFSET_SPREAD = 1.0, 0.25


def auto(votes: ClassVotes) -> ClassConsensus:
    """Probabilities from the crowd models, chosen by how well they predict unseen votes.

    A worker's weight is their expected accuracy.
    """
    if len(votes.item) == 0 or votes.n_classes < 2:
        return majority(votes)
    votes_per_item = votes.votes_per_item()
    if votes_per_item.max() == 1 and (votes.truth[votes.item] == UNKNOWN).all():
        return replace(majority(votes), notes=(UNCHECKED,))
    matrix = VoteMatrix.of(votes, confidence_weights(votes))
    (fit, anchor), notes = _best_fit(matrix, matrix.first_guess()), []
    if _is_worse_than_chance(fit, matrix):
        (fit, anchor), notes = _best_fit(matrix, _guess_from_controls(matrix)), [CONTRADICTED]
    if len(matrix.controls):
        logits = _fit_to_controls(
            fit.evidence, fit.class_shares, matrix.controls, matrix.control_class
        )
    else:
        # Nothing shows whether a frequent label is a common class or one the crowd favours.
        log_shares = np.log(fit.class_shares / fit.class_shares.max())
        logits = fit.evidence + log_shares - anchor * log_shares.clip(min=-MOST_BIAS)
    belief = matrix.clamp(softmax(logits))
    if votes.texts is not None:
        from_text = text_evidence(votes.texts, belief, votes_per_item)
        if from_text is not None:
            belief = matrix.clamp(softmax(logits + from_text))
    right, given = matrix.record(matrix.counts(belief))
    return decide(votes, belief, right / np.maximum(given, 1e-9), notes)


def _best_fit(matrix: VoteMatrix, first_guess: Floats) -> tuple[Fit, float]:
    """The fit, and the anchor that it has.

    Few votes cannot tell a biased crowd from unequal classes, so the better model is anchored to
    the majority vote. If that predicts the votes clearly worse, the two models are averaged with
    no anchor: the one that predicts votes better does not reliably give the better labels.
    """
    crowd = WorkerPrior(matrix, first_guess)
    clear, ambiguous = fit_clear(crowd), fit_ambiguous(crowd)
    best = max(clear.score, ambiguous.score)
    if matrix.cells.nnz < MANY_VOTES:
        refit = fit_clear if clear.score == best else fit_ambiguous
        anchored = refit(WorkerPrior(matrix, first_guess, ANCHOR))
        if best - anchored.score < CLEARLY_WORSE:
            return anchored, ANCHOR
    mean = Fit(
        evidence=(clear.evidence + ambiguous.evidence) / 2,
        class_shares=(clear.class_shares + ambiguous.class_shares) / 2,
        score=best,
    )
    return mean, 0


def _is_worse_than_chance(fit: Fit, matrix: VoteMatrix) -> bool:
    """EM keeps to the majority's side, even when most workers are adversaries."""
    right = fit.evidence[matrix.controls].argmax(axis=1) == matrix.control_class
    return bool(bdtr(right.sum(), len(right), 1 / matrix.n_classes) < SIGNIFICANCE)


def _guess_from_controls(matrix: VoteMatrix) -> Floats:
    counts = matrix.counts(matrix.clamp(np.zeros((matrix.cells.shape[0], matrix.n_classes))))
    met = matrix.sum_by_worker(counts)[matrix.worker]
    confusion = (counts + 1) / (met + matrix.n_classes)
    return matrix.clamp(softmax(matrix.sum_by_item(np.log(confusion))))


def _fit_to_controls(evidence: Floats, class_shares: Floats, controls: Ints, truth: Ints) -> Floats:
    """Log odds of each class: scale * (evidence + log share) + offset, fitted on the controls.

    The scale undoes overconfidence, and the offsets a bias that the whole crowd shares. Controls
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
