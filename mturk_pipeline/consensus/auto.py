"""`auto`: the votes, their confidence, the controls and the text, each as far as it helps."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtr

from mturk_pipeline.consensus.ballots import Ballots, softmax
from mturk_pipeline.consensus.calibration import calibrate
from mturk_pipeline.consensus.confidence import confidence_weights
from mturk_pipeline.consensus.crowd_model import Fit, fit_ambiguous, fit_clear
from mturk_pipeline.consensus.tally import decide
from mturk_pipeline.consensus.text_evidence import text_evidence
from mturk_pipeline.consensus.votes import UNKNOWN, ClassConsensus, ClassVotes, Floats
from mturk_pipeline.consensus.voting import majority
from mturk_pipeline.consensus.worker_model import ANCHOR, Crowd

UNCHECKED = (
    "No item has two votes and no control was answered, so each label is one worker's word "
    "and its probability means nothing."
)
CONTRADICTED = (
    "Most workers contradict the controls, and the labels follow the controls. "
    "Check that the controls' labels are not swapped."
)
SIGNIFICANCE = 0.01


def auto(votes: ClassVotes) -> ClassConsensus:
    """Probabilities from whichever crowd model better predicts votes that it has not seen.

    A worker's weight is their expected accuracy.
    """
    if len(votes.item) == 0 or votes.n_classes < 2:
        return majority(votes)
    votes_per_item = np.bincount(votes.item, minlength=votes.n_items)
    if votes_per_item.max() == 1 and (votes.truth[votes.item] == UNKNOWN).all():
        return replace(majority(votes), notes=(UNCHECKED,))
    ballots = Ballots.of(votes, confidence_weights(votes))
    fit, notes = _best_fit(ballots, ballots.first_guess()), []
    if _is_worse_than_chance(fit, ballots):
        fit, notes = _best_fit(ballots, _guess_from_controls(ballots)), [CONTRADICTED]
    if len(ballots.controls):
        logits = calibrate(fit.evidence, fit.class_shares, ballots.controls, ballots.control_class)
    else:
        # Nothing shows whether a frequent label is a common class or one that the crowd leans to.
        logits = fit.evidence + (1 - ANCHOR) * np.log(fit.class_shares)
    belief = ballots.clamp(softmax(logits))
    if votes.texts is not None:
        lean = text_evidence(votes.texts, belief, votes_per_item)
        if lean is not None:
            belief = ballots.clamp(softmax(logits + lean))
    right, given = ballots.record(ballots.counts(belief))
    return decide(votes, belief, right / np.maximum(given, 1e-9), notes)


def _best_fit(ballots: Ballots, first_guess: Floats) -> Fit:
    crowd = Crowd(ballots, first_guess)
    return max(fit_clear(crowd), fit_ambiguous(crowd), key=lambda fit: fit.score)


def _is_worse_than_chance(fit: Fit, ballots: Ballots) -> bool:
    """EM keeps to the majority's side, even when most workers are adversaries."""
    right = fit.evidence[ballots.controls].argmax(axis=1) == ballots.control_class
    return bool(bdtr(right.sum(), len(right), 1 / ballots.n_classes) < SIGNIFICANCE)


def _guess_from_controls(ballots: Ballots) -> Floats:
    counts = ballots.counts(ballots.clamp(np.zeros((ballots.matrix.shape[0], ballots.n_classes))))
    met = ballots.sum_by_worker(counts)[ballots.worker]
    confusion = (counts + 1) / (met + ballots.n_classes)
    return ballots.clamp(softmax(ballots.sum_by_item(np.log(confusion))))
