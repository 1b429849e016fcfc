"""How accurate the labels are, measured on controls that are treated as if they were items.

A control has more votes than an item, and its truth has shaped the weights. So each in turn has its
truth hidden and its votes dealt into stand-ins of the items' sizes, which are labelled among the
items. A logistic curve through the stand-ins then gives each item's chance of being right.

That holds only if the controls are like the items. Where workers agree more or less on them than on
the items, the estimate comes from the agreement on the items instead, and is much less sure.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit, ndtri

from mturk_pipeline.consensus.adaptive.crowd import fit_crowd
from mturk_pipeline.consensus.difficulty import Comparison, Difficulty, compare_difficulty
from mturk_pipeline.consensus.tally import tally
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassConsensus, ClassVotes, Floats, Ints
from mturk_pipeline.consensus.weights import accuracy_interval

Method = Callable[[ClassVotes], ClassConsensus]
Mask = NDArray[np.bool]

LEVEL = 0.9
TAILS = np.array([1 - LEVEL, 1 + LEVEL]) / 2
FOLDS = 5
FEWEST_CONTROLS = 10
STAND_INS_PER_CONTROL = 10
# A larger campaign is judged on a sample of its items, and with many classes on a smaller one.
MOST_ITEMS, MOST_ITEMS_TIMES_CLASSES = 3000, 60_000
# Keeps the curve finite when no stand-in is wrong. The first entry is for the intercept.
RIDGE = np.array([0.05, 0.5, 0.5, 0.5])
NEWTON_STEPS = 25
# Where items differ from the stand-ins, the curve moves the estimate away from their plain
# accuracy. No curve is exact, so this share of the move in log odds is a further standard error.
DOUBTED_SHARE = 1 / 3
# Over these correlations between errors on one item, items go from equally hard to uneven.
UNEVEN_CORRELATIONS = (0.04, 0.1)
# With uneven items, the value goes this far from the model's to what another worker would agree to.
TOWARDS_AGREED = 2 / 3
# In log odds: room for a crowd that errs together, and for a method that is better than the model.
MARGIN_BELOW, MARGIN_ABOVE = 1.3, 0.5
# No low end is below this share of what guessing would get.
WORST_OF_GUESS = 0.9
# With fewer items that have two votes, agreement cannot be compared.
FEWEST_COMPARED = 30

EASIER = "Workers agree more on the controls than on the items. The controls seem easier"
HARDER = "Workers agree less on the controls than on the items. The controls seem harder"
UNCOMPARED = "Too few items have two votes to show whether the controls are as hard as the items"
NEAR_GUESSING = "The controls do not show that the labels are better than guesses"
WIDE_INTERVAL = "so the labels' accuracy cannot be known from the votes, and its interval is wide."
OFFER_AUDIT = " To measure it, have an expert check a random sample with `audit`."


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
class ByControls:
    """The logistic curve. It holds if the controls are like the items."""

    # Per labelled item: its chance of being right, and how that moves with each coefficient.
    chances: Floats
    slopes: Floats
    covariance: Floats
    stand_ins: int
    stand_in_accuracy: float

    def estimate(self, chosen: Mask, luck: float) -> Floats:
        """The low end, the value and the high end.

        The curve's error and the items' own luck give a variance. The interval is the exact one
        for a binomial sample with that variance (Korn and Graubard 1998), widened by the doubt
        about the curve itself.
        """
        value, slope = float(self.chances[chosen].mean()), self.slopes[chosen].mean(axis=0)
        variance = slope @ self.covariance @ slope
        size = 1 / (max(variance / (value * (1 - value)), 1 / self.stand_ins) + luck)
        exact: Floats = np.array(accuracy_interval(value * size, size, LEVEL), dtype=float)
        doubt = DOUBTED_SHARE * abs(logit(value) - logit(self.stand_in_accuracy))
        doubted = expit(logit(value) + ndtri(TAILS) * doubt)
        below, above = np.hypot(exact - value, doubted - value)
        return np.array([value - below, value, value + above]).clip(0, 1)


@dataclass(frozen=True, slots=True, kw_only=True)
class ByAgreement:
    """What the items' own votes say. They cannot show an item that fools nearly everyone."""

    # Labelled items by distributions of ease: the chance of being right. Then each one's weight.
    right: Floats
    probability: Floats
    # Per labelled item: the chance that one more worker would give its label.
    agreed: Floats
    # From 0 to 1: how much the items differ in ease. The more they do, the more of them mislead.
    uneven: float
    guess: float

    @classmethod
    def of(cls, difficulty: Difficulty, items: Ints, label: Ints) -> Self:
        correlation = difficulty.probability @ difficulty.correlation
        return cls(
            right=difficulty.chance_right(items, label),
            probability=difficulty.probability,
            agreed=difficulty.chance_agreed(items, label),
            uneven=float(np.interp(correlation, UNEVEN_CORRELATIONS, (0, 1))),
            guess=1 / difficulty.likelihood.shape[1],
        )

    @property
    def chances(self) -> Floats:
        modelled = self.right @ self.probability
        return modelled + TOWARDS_AGREED * self.uneven * (self.agreed - modelled)

    def estimate(self, chosen: Mask, luck: float) -> Floats:
        """From an expert who differs more often than a worker would, to the model at its best."""
        means = self.right[chosen].mean(axis=0)
        best = np.quantile(means, TAILS[1], weights=self.probability, method="inverted_cdf")
        worst = expit(logit(self.agreed[chosen].mean()) - MARGIN_BELOW)
        low = accuracy_interval(worst / luck, 1 / luck, LEVEL)[0]
        high = accuracy_interval(expit(logit(best) + MARGIN_ABOVE) / luck, 1 / luck, LEVEL)[1]
        return np.array([max(low, WORST_OF_GUESS * self.guess), self.chances[chosen].mean(), high])


@dataclass(frozen=True, slots=True, kw_only=True)
class Calibration:
    # The items that have a label, or a sample of them.
    items: Ints
    # The share of the campaign's voted items that the sample holds.
    sampled: float
    controls: int
    by_controls: ByControls
    by_agreement: ByAgreement
    # How far the low end, the value and the high end go from the first estimate to the second.
    shift: Floats
    # Why the controls cannot show the accuracy, if they cannot.
    notes: tuple[str, ...]

    @property
    def chances(self) -> Floats:
        """Each item's chance of being right."""
        first, second = self.by_controls.chances, self.by_agreement.chances
        return np.asarray(first + self.shift[1] * (second - first))

    def estimate(self, among: Mask | None = None) -> Estimate | None:
        """For every labelled item, or those in a mask over all items."""
        chosen = np.ones(len(self.items), dtype=bool) if among is None else among[self.items]
        labels = int(chosen.sum())
        if not labels:
            return None
        chances = self.chances[chosen]
        value = float(chances.mean())
        # The variance from the items' own luck and from sampling them, over that of one label.
        spread = chances.var() / max(value * (1 - value), 1e-9)
        luck = float(self.sampled + (1 - self.sampled) * spread) / labels
        first = self.by_controls.estimate(chosen, luck)
        low, _, high = first + self.shift * (self.by_agreement.estimate(chosen, luck) - first)
        return Estimate(value, min(float(low), value), max(float(high), value), labels)


def audited(right: float, checked: int) -> Estimate:
    """The exact (Clopper-Pearson) interval from an expert's check of a random sample."""
    return Estimate(right / checked, *accuracy_interval(right, checked, LEVEL), checked)


def calibrate(
    votes: ClassVotes, method: Method, rng: np.random.Generator, *, total_items: int = 0
) -> Calibration | None:
    """None when too few controls have been answered, or no item has a label.

    If `votes` holds a random sample of the items, `total_items` is how many have votes in all.
    """
    counts = votes.votes_per_item()
    controls = rng.permutation(np.flatnonzero((votes.truth != UNKNOWN) & (counts > 0)))
    voted = rng.permutation(np.flatnonzero((votes.truth == UNKNOWN) & (counts > 0)))
    items = voted[: min(MOST_ITEMS, MOST_ITEMS_TIMES_CLASSES // votes.n_classes)]
    if len(controls) < FEWEST_CONTROLS or not len(items):
        return None
    votes = _only(votes, np.concatenate([items, controls]))
    label, features = _label_and_features(votes, method)
    labelled = np.flatnonzero(label[: len(items)] != TIE)
    trials = [
        _trial(votes, method, hidden, counts[items], rng)
        for hidden in np.array_split(np.arange(len(items), votes.n_items), FOLDS)
    ]
    control, tried, right = (np.concatenate(column) for column in zip(*trials, strict=True))
    if not len(labelled) or len(np.unique(control)) < FEWEST_CONTROLS:
        return None
    by_controls = _fit_curve(tried, right, control, features[labelled])
    comparison = compare_difficulty(votes)
    by_agreement = ByAgreement.of(comparison.items, labelled, label[labelled])
    shift, notes = _shift(comparison, by_controls, by_agreement)
    return Calibration(
        items=items[labelled],
        sampled=len(items) / max(total_items, len(voted)),
        controls=len(controls),
        by_controls=by_controls,
        by_agreement=by_agreement,
        shift=shift,
        notes=notes,
    )


def _shift(
    comparison: Comparison, by_controls: ByControls, by_agreement: ByAgreement
) -> tuple[Floats, tuple[str, ...]]:
    """How far to prefer the estimate by agreement, for each end and the value, and the reason."""
    everything = np.ones(len(by_controls.chances), dtype=bool)
    luck = 1 / len(everything)
    first, second = (each.estimate(everything, luck) for each in (by_controls, by_agreement))
    # Allowing for easy controls may only lower a figure, and for hard ones only raise it.
    allowed = second < first if comparison.controls_are_easier else second > first
    shift, reason = comparison.unlike * allowed, None
    if comparison.unlike >= 0.5:
        reason = EASIER if comparison.controls_are_easier else HARDER
    elif comparison.items.compared < min(FEWEST_COMPARED, len(everything) / 2):
        shift[0], reason = max(shift[0], second[0] < first[0]), UNCOMPARED
    elif first[0] < by_agreement.guess:
        shift[2], reason = max(shift[2], second[2] > first[2]), NEAR_GUESSING
    return shift, (f"{reason}, {WIDE_INTERVAL}{OFFER_AUDIT}",) if reason else ()


def _only(votes: ClassVotes, items: Ints) -> ClassVotes:
    """The votes on some items, which are numbered in the order given."""
    number = np.full(votes.n_items, -1)
    number[items] = np.arange(len(items))
    kept = votes.select(number[votes.item] >= 0)
    texts = votes.texts and tuple(votes.texts[item] for item in items)
    return replace(kept, item=number[kept.item], truth=votes.truth[items], texts=texts)


def _label_and_features(votes: ClassVotes, method: Method) -> tuple[Ints, Floats]:
    """Per item: the method's label, and three features that predict whether it is right."""
    consensus = method(votes)
    chosen = consensus.label[:, None] == np.arange(votes.n_classes)
    counts = tally(votes)
    lead = (counts * chosen).sum(axis=1) - (counts * ~chosen).max(axis=1)
    support = (consensus.support * chosen).sum(axis=1)
    probability = (fit_crowd(votes).posterior(votes) * chosen).sum(axis=1)
    features = [np.arcsinh(lead), support, logit(np.clip(probability, 0.002, 0.998))]
    return consensus.label, np.stack(features, axis=1)


def _trial(
    votes: ClassVotes, method: Method, hidden: Ints, sizes: Ints, rng: np.random.Generator
) -> tuple[Ints, Floats, Floats]:
    """Label stand-ins for some controls. For each: its control, its features, and 1 if right."""
    item = np.where(np.isin(votes.item, hidden), -1, votes.item)
    sources: list[int] = []
    for control in hidden:
        rows = rng.permutation(np.flatnonzero(votes.item == control))
        ends = rng.choice(sizes, STAND_INS_PER_CONTROL).cumsum()
        # Each vote is dealt once. A control with too few for one whole stand-in gives what it has.
        for share in np.split(rows, ends)[: max(int((ends <= len(rows)).sum()), 1)]:
            item[share] = votes.n_items + len(sources)
            sources.append(control)
    truth = np.concatenate([votes.truth, np.full(len(sources), UNKNOWN)])
    texts = votes.texts and votes.texts + tuple(votes.texts[control] for control in sources)
    dealt = replace(votes, item=item, truth=truth, texts=texts).select(item >= 0)
    label, features = _label_and_features(
        _only(dealt, np.setdiff1d(range(len(truth)), hidden)), method
    )
    label, features, source = label[-len(sources) :], features[-len(sources) :], np.array(sources)
    decided = label != TIE
    return source[decided], features[decided], (label == votes.truth[source])[decided].astype(float)


def _with_intercept(features: Floats) -> Floats:
    return np.column_stack([np.ones(len(features)), features])


def _fit_curve(tried: Floats, right: Floats, control: Ints, features: Floats) -> ByControls:
    """Ridge logistic regression on the stand-ins' features, applied to the items'.

    The covariance allows for a control's stand-ins being alike.
    """
    design, of_items = (_with_intercept(each - tried.mean(axis=0)) for each in (tried, features))
    coefficients = np.zeros(design.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ coefficients)
        inverse = np.linalg.inv(design.T * (chances * (1 - chances)) @ design + np.diag(RIDGE))
        coefficients += inverse @ (design.T @ (right - chances) - RIDGE * coefficients)
    scores = np.stack([np.bincount(control, each * (right - chances)) for each in design.T])
    chances = expit(of_items @ coefficients)
    return ByControls(
        chances=chances,
        slopes=of_items * (chances * (1 - chances))[:, None],
        covariance=inverse @ (scores @ scores.T + np.diag(RIDGE)) @ inverse,
        stand_ins=len(right),
        stand_in_accuracy=float((right.sum() + 0.5) / (len(right) + 1)),
    )
