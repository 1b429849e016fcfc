"""How accurate the labels are, measured on controls that are treated as if they were items.

A control has more votes than an item, and its truth has shaped the weights. So each in turn has its
truth hidden and its votes dealt into stand-ins of the items' sizes, which are labelled among the
items. A logistic curve through the stand-ins then gives each item's chance of being right.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri

from mturk_pipeline.consensus.adaptive.crowd import fit_crowd, select
from mturk_pipeline.consensus.tally import tally
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassConsensus, ClassVotes, Floats, Ints
from mturk_pipeline.consensus.weights import accuracy_interval

Method = Callable[[ClassVotes], ClassConsensus]

LEVEL = 0.9
FOLDS = 5
FEWEST_CONTROLS = 10
STAND_INS_PER_CONTROL = 10
# A larger campaign is judged on a sample of its items.
MOST_ITEMS = 3000
# Keeps the curve finite when no stand-in is wrong. The first entry is for the intercept.
RIDGE = np.array([0.05, 0.5, 0.5, 0.5])
NEWTON_STEPS = 25
# Where items differ from the stand-ins, the curve moves the estimate away from their plain
# accuracy. No curve is exact, so this share of the move in log odds is a further standard error.
DOUBTED_SHARE = 1 / 3


@dataclass(frozen=True, slots=True)
class Estimate:
    """The share of labels that are right, with a 90% interval. `labels` were looked at."""

    value: float
    low: float
    high: float
    labels: int

    def __str__(self) -> str:
        return f"{self.value:.1%} ({LEVEL:.0%} interval {self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True, slots=True, kw_only=True)
class Calibration:
    # The items that have a label, or a sample of them, and each one's chance of being right.
    items: Ints
    chances: Floats
    # Per item: how its chance moves with the curve's coefficients. Then their covariance.
    slopes: Floats
    covariance: Floats
    controls: int
    stand_ins: int
    stand_in_accuracy: float

    def estimate(self, among: np.ndarray | None = None) -> Estimate | None:
        """For every labelled item, or those in a mask over all items.

        The curve's error and the items' own luck give a variance. The interval is the exact one
        for a binomial sample with that variance (Korn and Graubard 1998), widened by the doubt
        about the curve itself.
        """
        chosen = np.ones(len(self.items), dtype=bool) if among is None else among[self.items]
        labels = int(chosen.sum())
        if not labels:
            return None
        value, slope = float(self.chances[chosen].mean()), self.slopes[chosen].mean(axis=0)
        variance = slope @ self.covariance @ slope
        size = 1 / (max(variance / (value * (1 - value)), 1 / self.stand_ins) + 1 / labels)
        right, wrong, tail = value * size, (1 - value) * size, (1 - LEVEL) / 2
        exact = betaincinv([right, right + 1], [wrong + 1, wrong], [tail, 1 - tail])
        doubt = DOUBTED_SHARE * abs(logit(value) - logit(self.stand_in_accuracy))
        doubted = expit(logit(value) + ndtri([tail, 1 - tail]) * doubt)
        below, above = np.hypot(exact - value, doubted - value).tolist()
        return Estimate(value, max(value - below, 0.0), min(value + above, 1.0), labels)


def audited(right: int, checked: int) -> Estimate:
    """The exact (Clopper-Pearson) interval from an expert's check of a random sample."""
    return Estimate(right / checked, *accuracy_interval(right, checked, LEVEL), checked)


def calibrate(votes: ClassVotes, method: Method, rng: np.random.Generator) -> Calibration | None:
    """None when too few controls have been answered, or no item has a label."""
    counts = np.bincount(votes.item, minlength=votes.n_items)
    controls = rng.permutation(np.flatnonzero((votes.truth != UNKNOWN) & (counts > 0)))
    items = rng.permutation(np.flatnonzero((votes.truth == UNKNOWN) & (counts > 0)))[:MOST_ITEMS]
    if len(controls) < FEWEST_CONTROLS or not len(items):
        return None
    votes = _only(votes, np.concatenate([items, controls]))
    label, signs = _label_and_signs(votes, method)
    labelled = np.flatnonzero(label[: len(items)] != TIE)
    trials = [
        _trial(votes, method, hidden, counts[items], rng)
        for hidden in np.array_split(np.arange(len(items), votes.n_items), FOLDS)
    ]
    control, tried, right = (np.concatenate(column) for column in zip(*trials, strict=True))
    if not len(labelled) or len(np.unique(control)) < FEWEST_CONTROLS:
        return None
    centre = tried.mean(axis=0)
    coefficients, covariance = _fit_curve(_with_intercept(tried - centre), right, control)
    design = _with_intercept(signs[labelled] - centre)
    chances = expit(design @ coefficients)
    return Calibration(
        items=items[labelled],
        chances=chances,
        slopes=design * (chances * (1 - chances))[:, None],
        covariance=covariance,
        controls=len(controls),
        stand_ins=len(right),
        stand_in_accuracy=float((right.sum() + 0.5) / (len(right) + 1)),
    )


def _only(votes: ClassVotes, items: Ints) -> ClassVotes:
    """The votes on some items, which are numbered in the order given."""
    number = np.full(votes.n_items, -1)
    number[items] = np.arange(len(items))
    kept = select(votes, number[votes.item] >= 0)
    texts = votes.texts and tuple(votes.texts[item] for item in items)
    return replace(kept, item=number[kept.item], truth=votes.truth[items], texts=texts)


def _label_and_signs(votes: ClassVotes, method: Method) -> tuple[Ints, Floats]:
    """Per item: the method's label, and three signs of whether it is right."""
    consensus = method(votes)
    chosen = consensus.label[:, None] == np.arange(votes.n_classes)
    counts = tally(votes)
    lead = (counts * chosen).sum(axis=1) - (counts * ~chosen).max(axis=1)
    support = (consensus.support * chosen).sum(axis=1)
    probability = (fit_crowd(votes).posterior(votes) * chosen).sum(axis=1)
    signs = [np.arcsinh(lead), support, logit(np.clip(probability, 0.002, 0.998))]
    return consensus.label, np.stack(signs, axis=1)


def _trial(
    votes: ClassVotes, method: Method, hidden: Ints, sizes: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """Label stand-ins for some controls. For each: its control, its signs, and if it is right."""
    item = np.where(np.isin(votes.item, hidden), -1, votes.item)
    sources: list[int] = []
    for control in hidden:
        rows = rng.permutation(np.flatnonzero(votes.item == control))
        ends = rng.choice(sizes, STAND_INS_PER_CONTROL).cumsum()
        # Each vote is dealt once. A control with too few for one whole stand-in gives what it has.
        for hand in np.split(rows, ends)[: max(int((ends <= len(rows)).sum()), 1)]:
            item[hand] = votes.n_items + len(sources)
            sources.append(control)
    truth = np.concatenate([votes.truth, np.full(len(sources), UNKNOWN)])
    texts = votes.texts and votes.texts + tuple(votes.texts[control] for control in sources)
    dealt = select(replace(votes, item=item, truth=truth, texts=texts), item >= 0)
    label, signs = _label_and_signs(_only(dealt, np.setdiff1d(range(len(truth)), hidden)), method)
    label, signs, source = label[-len(sources) :], signs[-len(sources) :], np.array(sources)
    decided = label != TIE
    return source[decided], signs[decided], (label == votes.truth[source])[decided].astype(float)


def _with_intercept(signs: Floats) -> Floats:
    return np.column_stack([np.ones(len(signs)), signs])


def _fit_curve(design: Floats, right: Floats, control: Ints) -> tuple[Floats, Floats]:
    """Ridge logistic regression. The covariance allows for a control's stand-ins being alike."""
    coefficients = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ coefficients)
        inverse = np.linalg.inv(design.T * (chances * (1 - chances)) @ design + np.diag(RIDGE))
        coefficients += inverse @ (design.T @ (right - chances) - RIDGE * coefficients)
    scores = np.stack([np.bincount(control, each * (right - chances)) for each in design.T])
    return coefficients, inverse @ (scores @ scores.T + np.diag(RIDGE)) @ inverse
