"""What the votes so far say about the crowd, in a form that predicts the next vote.

It is the model of Dawid and Skene (1979), adapted to one or two votes per item: each worker's
confusion matrix is shrunk towards the crowd's, and votes on one item are allowed to err together.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from mturk_pipeline.consensus.tally import decide, shares
from mturk_pipeline.consensus.votes import UNKNOWN, ClassConsensus, ClassVotes, Floats, Ints

ROUNDS = 12
# The weight of a vote on an item, whose class is only inferred. One on a control weighs 1.
ITEM_WEIGHT = 0.5
# The strength of each prior, in votes.
CROWD_PRIOR, WORKER_PRIOR, CLASS_PRIOR, CONFIDENCE_PRIOR, CORRELATION_PRIOR = 6, 8, 2, 20, 3
# Controls are often chosen to be balanced, so their classes count as no more items than this.
CONTROLS_IN_CLASS_PRIOR = 100
USUAL_CORRELATION, CORRELATION_RANGE = 0.1, (0.02, 0.6)
# Confidence is taken in three levels. A fourth stands for none given.
CONFIDENCE_EDGES = (0.625, 0.875, np.inf)
LEVELS = 4
# The candidates for the share of votes on items that are guesses. One above 0 is taken only if it
# raises the log likelihood by this much, which is a one-sided test at 5%.
GUESS_SHARES, MIN_GUESS_EVIDENCE = np.linspace(0, 0.8, 17), 1.35


@dataclass(frozen=True, slots=True, kw_only=True)
class Crowd:
    # Workers by true class by vote. One more worker, the last, stands for any newcomer.
    confusion: Floats
    # The share of items in each class.
    prior: Floats
    # The chance of each level of confidence on a wrong vote (row 0) and on a right one (row 1).
    confidence: Floats
    # Between the errors of two votes on one item.
    correlation: float

    @property
    def accuracy(self) -> Floats:
        """Per worker, the newcomer included."""
        return np.diagonal(self.confusion, axis1=1, axis2=2) @ self.prior

    @property
    def guesses(self) -> Floats:
        """Like `confusion`. A guess follows the worker's mix of answers, whatever the class."""
        return np.broadcast_to((self.prior @ self.confusion)[:, None, :], self.confusion.shape)

    def guessing(self, share: float) -> "Crowd":
        """The crowd if this share of its votes were guesses."""
        return replace(self, confusion=self.confusion + share * (self.guesses - self.confusion))

    def independent_votes(self, votes: Ints) -> Floats:
        """How many independent votes say as much as this many correlated ones."""
        return votes * vote_discount(votes, self.correlation)

    def evidence(self, worker: Ints, label: Ints, level: Ints) -> Floats:
        """The log likelihood of each vote under each class, on a new last axis."""
        newcomer = len(self.confusion) - 1
        likelihood = self.confusion[np.minimum(worker, newcomer), :, label]
        is_label = label[..., None] == np.arange(len(self.prior))
        odds = (self.confidence[1] / self.confidence[0])[level]
        return np.asarray(np.log(likelihood) + is_label * np.log(odds)[..., None])

    def belief(self, evidence: Floats, votes: Ints, models: Floats | float = 0) -> Floats:
        """The probability of each class, from the summed evidence of so many votes.

        The models' evidence is discounted like one more vote, since they err on hard items too.
        """
        logits = np.log(self.prior) + evidence * vote_discount(votes, self.correlation)[..., None]
        logits += models * vote_discount(votes + 1, self.correlation)[..., None]
        return np.asarray(softmax(logits, axis=-1))

    def posterior(self, votes: ClassVotes, models: Floats | float = 0) -> Floats:
        """Items by classes. A control's truth is not looked at."""
        counts = votes.votes_per_item()
        return self.belief(_summed_evidence(self, votes), counts, models)

    def log_likelihood(self, votes: ClassVotes) -> Floats:
        """Items by classes, of each item's votes together."""
        counts = votes.votes_per_item()
        return _summed_evidence(self, votes) * vote_discount(counts, self.correlation)[:, None]


def vote_discount(votes: Ints, correlation: float) -> Floats:
    """The weight of each of n correlated votes: 1 / (1 + correlation * (n - 1))."""
    return 1 / (1 + correlation * np.maximum(votes - 1, 0))


def fit_crowd(
    votes: ClassVotes, class_shares: Floats | None = None, models: Floats | float = 0
) -> Crowd:
    """Start from the controls, then learn from the items by expectation-maximisation.

    With `models`, the voted items are no random sample, so the `class_shares` must be given.
    """
    known = votes.truth[votes.item] != UNKNOWN
    on_controls, on_items = votes.select(known), votes.select(~known)
    certain = _count(on_controls, np.eye(votes.n_classes)[votes.truth])
    classes = np.bincount(votes.truth[votes.truth != UNKNOWN], minlength=votes.n_classes)
    expected = CLASS_PRIOR + classes * min(1, CONTROLS_IN_CLASS_PRIOR / max(int(classes.sum()), 1))
    prior = expected / expected.sum() if class_shares is None else class_shares
    confusion = _confusion(certain, prior)
    crowd = Crowd(
        confusion=confusion,
        prior=prior,
        confidence=_confidence(on_controls),
        correlation=_correlation(on_controls, confusion),
    )
    voted = on_items.votes_per_item() > 0
    for _ in range(ROUNDS):
        # Undiscounted: with the discount, the rounds drift towards the commonest vote.
        belief = softmax(np.log(crowd.prior) + models + _summed_evidence(crowd, on_items), axis=1)
        items = expected + ITEM_WEIGHT * belief[voted].sum(axis=0)
        counts = certain + ITEM_WEIGHT * _count(on_items, belief)
        prior = items / items.sum() if class_shares is None else class_shares
        crowd = replace(crowd, prior=prior, confusion=_confusion(counts, prior))
    return crowd


def fit_item_crowd(
    votes: ClassVotes, class_shares: Floats | None = None, models: Floats | float = 0
) -> Crowd:
    """`fit_crowd`, made less accurate if people agree less on the items than it predicts.

    Controls are often easier than the items. So a share of the votes on items is taken to be
    guesses, and that share is fitted to how well first votes predict second ones.
    """
    crowd = fit_crowd(votes, class_shares, models)
    counts = votes.votes_per_item()
    items = np.flatnonzero((counts >= 2) & (votes.truth == UNKNOWN))
    rows = np.argsort(votes.item, kind="stable")[(counts.cumsum() - counts)[items, None] + [0, 1]]
    start = np.broadcast_to(crowd.prior * np.exp(models), (votes.n_items, votes.n_classes))[items]
    judged, guessed = (
        table[votes.worker[rows], :, votes.label[rows]]
        for table in (crowd.confusion, crowd.guesses)
    )
    fits = []
    for share in GUESS_SHARES:
        first, second = (judged + share * (guessed - judged)).swapaxes(0, 1)
        # Given the first vote, because that decided whether a second was bought.
        fits.append(np.log((shares(start * first) * second).sum(axis=1)).sum())
    if max(fits) - fits[0] < MIN_GUESS_EVIDENCE:
        return crowd
    return crowd.guessing(GUESS_SHARES[np.argmax(fits)])


def limit_to_controls(crowd: Crowd, votes: ClassVotes) -> Crowd:
    """The crowd made no better than it was on the controls, to be compared fairly with a model.

    The fit flatters workers who err together: it takes their agreement on items for accuracy, and
    part of a hard control for their own weakness. That cancels when two policies are compared on
    people alone, but a model has no such advantage.
    """
    on_controls = votes.select(votes.truth[votes.item] != UNKNOWN)
    if not len(on_controls.item):
        return crowd
    truth = votes.truth[on_controls.item]
    fitted, guessed = (
        table[on_controls.worker, truth, truth].sum() for table in (crowd.confusion, crowd.guesses)
    )
    share = (fitted - (on_controls.label == truth).sum()) / max(fitted - guessed, 1e-9)
    usual = _confusion(_count(on_controls, np.eye(votes.n_classes)[votes.truth]), crowd.prior)[-1]
    return replace(
        crowd.guessing(np.clip(share, 0, GUESS_SHARES[-1])),
        correlation=_correlation(on_controls, np.broadcast_to(usual, crowd.confusion.shape)),
    )


def most_probable(votes: ClassVotes) -> ClassConsensus:
    """Each item's most probable class under the fitted crowd."""
    crowd = fit_crowd(votes)
    return decide(votes, crowd.posterior(votes), crowd.accuracy[:-1])


def _levels(votes: ClassVotes) -> Ints:
    if votes.confidence is None:
        return np.full(len(votes.item), LEVELS - 1)
    return np.searchsorted(CONFIDENCE_EDGES, votes.confidence, side="right")  # NaN sorts last


def _summed_evidence(crowd: Crowd, votes: ClassVotes) -> Floats:
    evidence = crowd.evidence(votes.worker, votes.label, _levels(votes))
    return np.stack([np.bincount(votes.item, each, votes.n_items) for each in evidence.T], axis=1)


def _count(votes: ClassVotes, belief: Floats) -> Floats:
    """Workers (and a newcomer) by true class by vote."""
    shape = (votes.n_workers + 1, votes.n_classes)
    cell = np.ravel_multi_index((votes.worker, votes.label), shape)
    by_class = [np.bincount(cell, each[votes.item], shape[0] * shape[1]) for each in belief.T]
    return np.stack([each.reshape(shape) for each in by_class], axis=1).astype(float)


def _confusion(counts: Floats, prior: Floats) -> Floats:
    """Shrink each worker towards the crowd's matrix, scaled to the worker's overall accuracy."""
    right = np.eye(len(prior))
    halfway = (right + 1 / len(prior)) / 2
    pooled = shares(counts.sum(axis=0) + CROWD_PRIOR * halfway)
    assumed = WORKER_PRIOR * prior @ np.diag(pooled)
    total = counts.sum(axis=(1, 2)) + WORKER_PRIOR
    own = np.trace(counts, axis1=1, axis2=2) + assumed
    usual = counts.sum(axis=2) @ np.diag(pooled) + assumed
    odds_ratio = own / (total - own) * (total - usual) / usual
    scaled = pooled * (1 + (odds_ratio[:, None, None] - 1) * right)
    shrunk = counts + WORKER_PRIOR * scaled / scaled.sum(axis=2, keepdims=True)
    return np.asarray(shrunk / shrunk.sum(axis=2, keepdims=True))


def _confidence(on_controls: ClassVotes) -> Floats:
    right = on_controls.label == on_controls.truth[on_controls.item]
    cells = right * LEVELS + _levels(on_controls)
    counts = np.bincount(cells, minlength=2 * LEVELS).reshape(2, LEVELS)
    overall = (counts.sum(axis=0) + 1e-6) / (counts.sum() + LEVELS * 1e-6)
    table = shares(counts + CONFIDENCE_PRIOR * overall)
    # A level that no control has had says nothing either way.
    return np.where(counts.any(axis=0), table, overall)


def _correlation(on_controls: ClassVotes, confusion: Floats) -> float:
    """The correlation between the errors of two votes on one control, by moments."""
    truth = on_controls.truth[on_controls.item]
    expected = confusion[on_controls.worker, truth, truth]
    votes = np.maximum(np.bincount(on_controls.item), 1)

    def over_pairs(values: Floats) -> float:
        sums, squares = (np.bincount(on_controls.item, each) for each in (values, values**2))
        return float(((sums**2 - squares) / votes).sum())

    together = over_pairs((on_controls.label == truth) - expected)
    at_most = over_pairs(np.sqrt(expected * (1 - expected)))
    estimate = (together + CORRELATION_PRIOR * USUAL_CORRELATION) / (at_most + CORRELATION_PRIOR)
    return float(np.clip(estimate, *CORRELATION_RANGE))
