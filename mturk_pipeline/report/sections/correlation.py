"""Each worker's mean Spearman correlation with the others (Hutt et al., figure 6)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.consensus.correlation import FEWEST_SHARED, worker_correlations
from mturk_pipeline.consensus.reliability import BOOTSTRAPS, bootstrap
from mturk_pipeline.messages import count_of
from mturk_pipeline.report.blocks import Block, Plot, Text, decimal
from mturk_pipeline.report.plots import GREY
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

LEAST_WORKERS = 3
METHOD = (
    f"Two workers are compared where they share {FEWEST_SHARED} items or more, controls included, "
    "and neither gave them all one answer. A spammer is near 0 and an adversarial worker below it. "
    f"The interval is from {BOOTSTRAPS:,} bootstrap resamples of the workers."
)


@dataclass(frozen=True, slots=True)
class Correlation:
    pairs: int
    # Over the workers, with the mean's 95% interval.
    mean: float
    deviation: float
    low: float
    high: float
    workers: Mapping[str, float]
    bootstrap_means: tuple[float, ...]
    bootstrap_deviations: tuple[float, ...]


def measure(data: QuestionData) -> Correlation:
    signed = signed_data(data)
    found = worker_correlations(signed.votes)
    means = zip(found.per_worker().tolist(), map(data.pseudonym, signed.workers), strict=True)
    defined = sorted((mean, worker) for mean, worker in means if not np.isnan(mean))
    if len(defined) < LEAST_WORKERS:
        raise NotEnoughData(
            f"Needs {LEAST_WORKERS} workers who each share {FEWEST_SHARED} items with another, "
            "and gave those differing answers."
        )
    values = np.array([mean for mean, _ in defined])
    centres, deviations = bootstrap(values, data.rng("correlation"))
    low, high = np.quantile(centres, [0.025, 0.975]).tolist()
    return Correlation(
        pairs=len(found.rho),
        mean=float(values.mean()),
        deviation=float(values.std(ddof=1)),
        low=low,
        high=high,
        workers={worker: mean for mean, worker in defined},
        bootstrap_means=tuple(centres.round(4).tolist()),
        bootstrap_deviations=tuple(deviations.round(4).tolist()),
    )


def show(found: Correlation) -> list[Block]:
    against = sum(mean < 0 for mean in found.workers.values())
    summary = (
        f"Over {count_of(len(found.workers), 'worker')}, the mean Spearman correlation with the "
        f"others is {decimal(found.mean, 2)} (95% interval {decimal(found.low, 2)} to "
        f"{decimal(found.high, 2)}), with a standard deviation of {decimal(found.deviation, 2)}. "
        f"It is negative for {count_of(against, 'worker')}."
    )
    return [
        Text(summary),
        Plot("Each worker's mean correlation", summary, partial(_draw_workers, found)),
        Plot(f"{BOOTSTRAPS:,} bootstrap resamples", summary, partial(_draw_resamples, found)),
        Text(METHOD, aside=True),
    ]


def _draw_workers(found: Correlation, axes: Axes) -> None:
    axes.axhline(0, color=GREY, linestyle="--", linewidth=1)
    axes.plot(range(1, len(found.workers) + 1), list(found.workers.values()), "o", markersize=4)
    axes.set(xlabel="Workers, in order of correlation", ylabel="Mean correlation with others")
    axes.locator_params(axis="x", integer=True)


def _draw_resamples(found: Correlation, axes: Axes) -> None:
    axes.plot(found.bootstrap_means, found.bootstrap_deviations, ".", alpha=0.3, markeredgewidth=0)
    axes.set(xlabel="Mean correlation", ylabel="Standard deviation")
