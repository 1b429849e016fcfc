"""How hard the items are beside the controls, judged only by how workers agree on each.

An item's *ease* is the chance that the best workers get it right. Others are nearer to guessing, in
proportion to their skill. Ease varies over items as a beta distribution, and a grid of those is
weighed by the likelihood of the votes. Unlike a plain share of agreeing pairs, a likelihood is not
biased by a policy that buys more votes where workers disagree.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, gammaln, logsumexp, softmax

from mturk_pipeline.consensus.tally import shares, sums, tally
from mturk_pipeline.consensus.vote_matrix import sum_rows
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints

# Ease is cut into ranges, which are narrower near 0 and 1.
EDGES = np.sin(np.linspace(0, np.pi / 2, 25)) ** 2
EASE = (EDGES[1:] + EDGES[:-1]) / 2
# The beta distributions: how far the mean is from guessing to perfect, and the sum of parameters.
MEANS = np.sin(np.linspace(0.25, 1.52, 40)) ** 2
CONCENTRATIONS = 2.0 ** np.arange(0, 7, 0.5)
# Dirichlet parameters for an item's wrong votes, from nearly all on one class to spread evenly.
SCATTERS = (0.03, 0.1, 0.3, 1, 3, 30)
# A worker's agreement starts from the crowd's, as if over this many votes.
PRIOR_VOTES = 15
# The model is rough, so however many items there are, they count for no more than this.
MOST_EVIDENCE = 1000
# Items and controls go from alike to unlike over these ranges: of standard errors, and of the log
# ratio of their rates of disagreement.
STANDARD_ERRORS, LOG_RATIOS = (1.8, 3.0), (0.02, 0.06)


@dataclass(frozen=True, slots=True, kw_only=True)
class Difficulty:
    """What the votes say about the ease of the items, or of the controls."""

    # Items by classes by ease: the chance of the item's class and votes, up to a factor.
    likelihood: Floats
    # Distributions by ease. Then, per distribution, its probability given the votes, and the
    # correlation that it puts between the errors of two votes on one item.
    distributions: Floats
    probability: Floats
    correlation: Floats
    # Per ease: how often a vote from the usual mix of workers is right.
    vote_accuracy: Floats
    # The chance that two wrong votes on an item are the same.
    coincidence: float
    # The items with two votes or more.
    compared: int

    @property
    def ease(self) -> Floats:
        """The share of items of each ease."""
        return self.probability @ self.distributions

    def disagreement(self) -> tuple[float, float]:
        """The log of the chance that two workers differ on an item, and its standard error."""
        right, others = self.vote_accuracy, self.likelihood.shape[1] - 1
        each = np.log(self.distributions @ (1 - right**2 - (1 - right) ** 2 / others))
        mean = float(self.probability @ each)
        return mean, float(np.sqrt(self.probability @ (each - mean) ** 2))

    def chance_right(self, items: Ints, label: Ints) -> Floats:
        """Items by distributions: the chance that the item's label is right."""
        whole = self.likelihood.sum(axis=1)[items] @ self.distributions.T
        return np.asarray(self.likelihood[items, label] @ self.distributions.T / whole)

    def chance_agreed(self, items: Ints, label: Ints) -> Floats:
        """Per item: the chance that one more worker would give its label, not its main rival."""
        whole = self.likelihood.sum(axis=1)[items] * self.ease
        right = self.likelihood[items, label] * self.ease
        slip = (1 - self.vote_accuracy) / (self.likelihood.shape[1] - 1)
        agreed = (right @ self.vote_accuracy + (whole - right) @ slip) / whole.sum(axis=1)
        return np.asarray(agreed / (agreed + (1 - agreed) * self.coincidence))


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    items: Difficulty
    # From 0 to 1: how clearly workers agree more, or less, on the controls than on the items.
    unlike: float
    controls_are_easier: bool
    # Workers' accuracy above chance on items, over that on controls. It is 1 if they are alike.
    skill_ratio: float


def compare_difficulty(votes: ClassVotes) -> Comparison:
    """Takes time and memory in proportion to the items, so give it a sample of a large campaign."""
    counts, chance = tally(votes), 1 / votes.n_classes
    right = chance + np.outer(_skill(votes, counts), EASE - chance)
    likelihood, coincidence = _likelihood(votes, counts, right)
    distributions, correlation = _distributions(chance, coincidence)
    usual = (np.bincount(votes.worker, minlength=votes.n_workers) + 1e-9) / (len(votes.item) + 1e-9)

    def fit(group: NDArray[np.bool]) -> Difficulty:
        group = group & counts.any(axis=1)
        # Cubed, so that stray votes do not pass for items of a rare class.
        class_shares = shares(counts[group] ** 3).sum(axis=0) + 1
        joint = likelihood * (class_shares / class_shares.sum())[:, None]
        several = group & (counts.sum(axis=1) > 1)
        compared = int(several.sum())
        evidence = np.log(joint[several].sum(axis=1) @ distributions.T).sum(axis=0)
        return Difficulty(
            likelihood=joint,
            distributions=distributions,
            probability=softmax(evidence * MOST_EVIDENCE / max(compared, MOST_EVIDENCE)),
            correlation=correlation,
            vote_accuracy=usual @ right / usual.sum(),
            coincidence=coincidence,
            compared=compared,
        )

    items, controls = fit(votes.truth == UNKNOWN), fit(votes.truth != UNKNOWN)
    on_items, item_error = items.disagreement()
    on_controls, control_error = controls.disagreement()
    gap = abs(on_items - on_controls)
    unlike = float(
        np.interp(gap / max(np.hypot(item_error, control_error), 1e-9), STANDARD_ERRORS, (0, 1))
        * np.interp(gap, LOG_RATIOS, (0, 1))
    )
    ratio = (items.ease @ EASE - chance) / (controls.ease @ EASE - chance)
    return Comparison(
        items=items,
        unlike=unlike,
        controls_are_easier=on_items > on_controls,
        skill_ratio=float(1 + unlike * (ratio - 1)),
    )


def _skill(votes: ClassVotes, counts: Floats) -> Floats:
    """Per worker, from 0 to 1: their agreement with others beyond chance, beside the best ones'."""
    others = counts.sum(axis=1)[votes.item] - 1
    judged = others > 0
    if not judged.any():
        return np.ones(votes.n_workers)
    worker = votes.worker[judged]
    agreed = (counts[votes.item, votes.label] - 1)[judged] / others[judged] - 1 / votes.n_classes
    total = sums(worker, agreed, votes.n_workers) + PRIOR_VOTES * agreed.mean()
    mean = total / (np.bincount(worker, minlength=votes.n_workers) + PRIOR_VOTES)
    return np.asarray((mean / max(np.quantile(mean[worker], 0.75), 0.01)).clip(0, 1))


def _likelihood(votes: ClassVotes, counts: Floats, right: Floats) -> tuple[Floats, float]:
    """Items by classes by ease, and the chance that two wrong votes on an item are the same."""
    n, k = counts.shape
    log_odds = np.log(right / (1 - right))[votes.worker]
    logs = sum_rows(votes.item * k + votes.label, log_odds, n * k).reshape(n, k, len(EASE))
    logs += sum_rows(votes.item, np.log1p(-right)[votes.worker], n)[:, None]
    wrong = counts.sum(axis=1, keepdims=True) - counts

    def of_wrong_votes(scatter: float) -> Floats:
        each, whole = gammaln(counts + scatter) - gammaln(scatter), (k - 1) * scatter
        others = each.sum(axis=1, keepdims=True) - each
        return np.asarray(others - gammaln(wrong + whole) + gammaln(whole))

    by_class = logsumexp(logs, axis=2, b=EASE * np.diff(EDGES))
    scatter = max(SCATTERS, key=lambda s: logsumexp(by_class + of_wrong_votes(s), axis=1).sum())
    logs += of_wrong_votes(scatter)[:, :, None]
    logs -= logs.max(axis=(1, 2), keepdims=True)
    return np.exp(logs), (scatter + 1) / ((k - 1) * scatter + 1)


def _distributions(chance: float, coincidence: float) -> tuple[Floats, Floats]:
    """Those in which workers give the right class more often than any one wrong class."""
    mean, size = np.meshgrid(chance + MEANS * (1 - chance), CONCENTRATIONS)
    a, b = mean * size, (1 - mean) * size
    kept = a - b * coincidence >= 0.5
    mass = np.diff(betainc(a[kept][:, None], b[kept][:, None], EDGES), axis=1)
    return mass + 1e-12, 1 / (size[kept] + 1)
