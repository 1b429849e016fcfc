"""Class shares and mean scores, with intervals that hold however biased the labels are.

The method is prediction-powered inference with power tuning (PPI++, Angelopoulos, Duchi and Zrnic
2023). It starts from the mean of a random audited sample. It then adds a multiple of the gap
between the labels outside the sample and those inside it. Useless labels get a multiple of 0.
"""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace

import numpy as np
from scipy.special import bdtr, betaincinv, ndtri, stdtrit

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.tabular import Cells, Tabular

LEVEL = 0.9
# A smaller sample cannot show how good the labels are, so it is used alone.
FEWEST_TO_TUNE = 10
# Wilson's lower bound is too high for a count of 1 or 2, so those get the exact one.
FEWEST_FOR_WILSON = 2.5


@dataclass(frozen=True, slots=True)
class Interval:
    """Without an audited sample, `estimate` is uncorrected and there are no bounds."""

    estimate: float | None
    low: float | None
    high: float | None
    # What the labels alone give. None if no item has a label.
    uncorrected: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimates(Tabular):
    level: float
    items: int
    audited: int
    # Classes have shares, and scores have a mean.
    shares: Mapping[str, Interval] = field(default_factory=dict)
    mean: Interval | None = None
    # The further items to audit for the wanted width. None if no width was asked for, if the
    # sample is too small to tell, or if auditing every item would not be enough.
    more_to_audit: int | None = None
    groups: Mapping[str, "Estimates"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # For the table: the classes and groups that did not come in as text, by name.
    typed_labels: Mapping[str, object] = field(default_factory=dict, repr=False)
    typed_groups: Mapping[str | None, object] = field(default_factory=dict, repr=False)

    def table(self) -> Cells:
        """A row for each class, or one for the mean. Those of all the items have no `group`."""
        labels, groups = self.typed_labels, self.typed_groups
        rows = [
            (
                *[groups.get(group, group)] * bool(self.groups),
                labels.get(label, label),
                *astuple(interval),
            )
            for group, each in [(None, self), *self.groups.items()]
            for label, interval in ({"mean": each.mean} if each.mean else each.shares).items()
        ]
        header = ("label", "estimate", "low", "high", "uncorrected")
        return ("group", *header) if self.groups else header, rows


@dataclass(frozen=True, slots=True, kw_only=True)
class MeanFit:
    """The estimate of one mean, and what its variance depends on."""

    estimate: float
    audited: int
    items: int
    # The multiple of the labels' gap, which PPI++ calls lambda.
    label_weight: float
    # The estimate's variance, and that of one audited value.
    variance: float
    value_variance: float
    is_share: bool

    def bounds(self, level: float) -> tuple[float, float]:
        """Student's interval for a score. For a share, Wilson's at the effective sample size."""
        if not self.is_share:
            variance = min(self.variance, self.value_variance / self.audited)
            half = float(stdtrit(self.audited - 1, (1 + level) / 2)) * math.sqrt(variance)
            return self.estimate - half, self.estimate + half
        share = self.estimate
        size = share * (1 - share) / self.variance if self.label_weight else self.audited
        size = min(max(size, self.audited), self.items)
        return _lower_bound(share, size, level), 1 - _lower_bound(1 - share, size, level)

    def width_with(self, audited: int, level: float) -> float:
        """The width to expect from a larger sample. The labels' own variance does not shrink."""
        lasting = 0.0
        if self.label_weight and self.audited < self.items:
            removed = max(self.value_variance / self.audited - self.variance, 0)
            lasting = removed * self.audited / (self.items - self.audited)
        variance = lasting + (self.variance - lasting) * self.audited / audited
        low, high = replace(self, audited=audited, variance=variance).bounds(level)
        return high - low


def estimate_shares(
    labels: Sequence[str | None],
    audited: Mapping[int, str],
    *,
    classes: Sequence[str] = (),
    confidence: Sequence[float | None] | None = None,
    groups: Sequence[str] | None = None,
    level: float = LEVEL,
    width: float | None = None,
) -> Estimates:
    """Each class's share among all the items, labelled or not.

    `labels`, `confidence` and `groups` have one entry per item. `audited` has the trusted classes
    of a random sample, by position. `width` is the wanted distance from `low` to `high`.
    """
    names = [*dict.fromkeys([*classes, *sorted({*filter(None, labels), *audited.values()})])]
    number: dict[str | None, int] = {name: n for n, name in enumerate(names)}
    label = np.array([number.get(each, -1) for each in labels])
    truth = np.full(len(labels), -1)
    truth[list(audited)] = [number[each] for each in audited.values()]
    stated = np.array([] if confidence is None else confidence, dtype=float)

    def of_items(rows: np.ndarray) -> Estimates:
        given, known = label[rows], truth[rows]
        sample, shares, fits = known >= 0, {}, []
        for n, name in enumerate(names):
            predictions = [(given == n).astype(float)]
            if len(stated):
                sure = np.nan_to_num(stated[rows], nan=1)
                predictions.append(np.where(given == n, sure, (1 - sure) / max(len(names) - 1, 1)))
            fit = None
            if sample.any():
                values = (known[sample] == n).astype(float)
                tried = [fit_mean(values, p[sample], p[~sample], level=level) for p in predictions]
                fits.append(fit := min(tried, key=lambda each: each.variance))
            shares[name] = _interval(fit, given[given >= 0] == n, level)
        return Estimates(
            level=level,
            items=len(rows),
            audited=int(sample.sum()),
            shares=shares,
            more_to_audit=_more_to_audit(fits, level, width),
        )

    by_group = {name: of_items(rows) for name, rows in _rows_by_group(groups).items()}
    return replace(of_items(np.arange(len(labels))), groups=by_group)


def estimate_mean(
    scores: Sequence[float | None],
    audited: Mapping[int, float],
    *,
    groups: Sequence[str] | None = None,
    level: float = LEVEL,
    width: float | None = None,
) -> Estimates:
    """The mean score of all the items. The arguments are as for `estimate_shares`."""
    score, truth = np.array(scores, dtype=float), np.full(len(scores), np.nan)
    truth[list(audited)] = list(audited.values())

    def of_items(rows: np.ndarray) -> Estimates:
        sample, given = ~np.isnan(truth[rows]), score[rows][~np.isnan(score[rows])]
        filled = np.nan_to_num(score[rows], nan=given.mean() if len(given) else 0)
        fit = None
        if sample.sum() > 1:
            values = truth[rows][sample]
            fit = fit_mean(values, filled[sample], filled[~sample], level=level, is_share=False)
        return Estimates(
            level=level,
            items=len(rows),
            audited=int(sample.sum()),
            mean=_interval(fit, given, level),
            more_to_audit=_more_to_audit([fit] if fit else [], level, width),
        )

    by_group = {name: of_items(rows) for name, rows in _rows_by_group(groups).items()}
    return replace(of_items(np.arange(len(scores))), groups=by_group)


def chance_of_sample(labels: Sequence[Hashable], sampled: Collection[int]) -> float:
    """At most how often a random sample's labels are this unlike those of all the items."""
    inside, size = Counter(labels[at] for at in sampled), len(sampled)
    tails = [
        min(bdtr(inside[label], size, share), bdtr(size - inside[label], size, 1 - share))
        for label, count in Counter(labels).items()
        for share in [count / len(labels)]
    ]
    return min(2 * len(tails) * float(min(tails)), 1)


def fit_mean(
    values: Floats, inside: Floats, outside: Floats, *, level: float = LEVEL, is_share: bool = True
) -> MeanFit:
    """From the sample's trusted values, and the labels inside and outside the sample."""
    n, others = len(values), len(outside)
    value_variance = float(values.var(ddof=1)) if n > 1 else 0.0
    estimate, variance, weight = float(values.mean()), value_variance / n, 0.0
    labels = np.concatenate([inside, outside])
    if n >= FEWEST_TO_TUNE and others and np.ptp(labels):
        covariance = np.mean((values - estimate) * (inside - inside.mean()))
        weight = float(np.clip(covariance / ((1 + n / others) * labels.var(ddof=1)), 0, 1))
    if weight:
        estimate += weight * float(outside.mean() - inside.mean())
        # A small sample may show none of the labels' errors, so a few are assumed. As in Wilson's
        # interval, their number is the squared quantile.
        squared_error = 1 if is_share else 2 * labels.var()
        unseen = ndtri((1 + level) / 2) ** 2 * weight**2 * squared_error
        residual = (n * np.var(values - weight * inside) + unseen) / (n - 2)
        variance = float(residual / n + weight**2 * outside.var() / others)
    return MeanFit(
        estimate=min(max(estimate, 0.0), 1.0) if is_share else estimate,
        audited=n,
        items=n + others,
        label_weight=weight,
        variance=variance,
        value_variance=value_variance,
        is_share=is_share,
    )


def _interval(fit: MeanFit | None, labels: np.ndarray, level: float) -> Interval:
    uncorrected = float(labels.mean()) if len(labels) else None
    if fit is None:
        return Interval(uncorrected, None, None, uncorrected)
    return Interval(fit.estimate, *fit.bounds(level), uncorrected)


def _more_to_audit(fits: Sequence[MeanFit], level: float, width: float | None) -> int | None:
    if width is None or not fits or fits[0].audited < FEWEST_TO_TUNE:
        return None
    sizes = range(fits[0].audited, fits[0].items + 1)
    more = bisect_left(
        sizes, True, key=lambda size: all(fit.width_with(size, level) <= width for fit in fits)
    )
    return more if more < len(sizes) else None


def _rows_by_group(groups: Sequence[str] | None) -> dict[str, np.ndarray]:
    rows = defaultdict(list)
    for row, name in enumerate(groups or ()):
        rows[name].append(row)
    return {name: np.array(rows[name]) for name in sorted(rows)}


def _lower_bound(share: float, size: float, level: float) -> float:
    count, tail = share * size, (1 - level) / 2
    if not count:
        return 0.0
    if count < FEWEST_FOR_WILSON:
        return float(betaincinv(count, size - count + 1, tail))
    z = float(ndtri(tail))
    return (count + z * z / 2 + z * math.sqrt(count * (1 - share) + z * z / 4)) / (size + z * z)
