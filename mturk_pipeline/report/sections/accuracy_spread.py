"""Beta distributions of accuracy, and a crowd simulated from them (Hutt et al., figures 3, 4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy.special import betaln

from mturk_pipeline.consensus.betas import Beta, crowd_beta, simulate_crowd, worker_beta
from mturk_pipeline.consensus.crowd_size import accuracy_by_crowd_size
from mturk_pipeline.consensus.roc import consensus_on_controls, roc_curve, worker_curves
from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal, percent, points
from mturk_pipeline.report.plots import (
    COLOURS,
    CURVES_DRAWN,
    Curve,
    corners,
    draw_curves,
    frame_curves,
    legend_above,
)
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

LEAST_WORKERS = 3
SIMULATED_WORKERS = 150
SIMULATED_ITEMS = 400
SIMULATED_SAMPLES = 2_000
PANEL = 5
# A fit this narrow ran towards no spread at all, and stopped wherever the search gave up.
NO_SPREAD = 0.01
METHOD = (
    "A worker's distribution is the likelihood of their record on controls. The crowd's is a "
    "beta-binomial fit by maximum likelihood. Each simulated worker draws an accuracy from the "
    "crowd's distribution, and errs independently. Real workers tend to miss the same hard items, "
    "so more of them help less than this."
)


@dataclass(frozen=True, slots=True)
class Simulation:
    # Of the majority vote, by the number of workers.
    accuracy: Mapping[int, float]
    # Of every third worker.
    worker_curves: Sequence[Curve]
    panel_auc: float | None
    panel_curve: Curve


@dataclass(frozen=True, slots=True)
class AccuracySpread:
    crowd: Beta
    mean: float
    deviation: float
    workers: Mapping[str, Beta]
    simulated: Simulation


def measure(data: QuestionData) -> AccuracySpread:
    signed_data(data)  # the simulation is of two sides
    seen, correct = data.controls_answered, data.credits
    if sum(count > 1 for count in seen.values()) < LEAST_WORKERS:
        raise NotEnoughData(
            f"Needs {LEAST_WORKERS} workers who each answered two controls or more."
        )
    records = sorted((data.pseudonym(each), correct[each], seen[each]) for each in seen)
    crowd = crowd_beta(*np.array([record[1:] for record in records]).T)
    return AccuracySpread(
        crowd=crowd,
        mean=crowd.mean,
        deviation=crowd.deviation,
        workers={worker: worker_beta(round(right), met) for worker, right, met in records},
        simulated=_simulate(crowd, data.rng("simulated crowd")),
    )


def _simulate(crowd: Beta, rng: np.random.Generator) -> Simulation:
    votes = simulate_crowd(crowd, workers=SIMULATED_WORKERS, items=SIMULATED_ITEMS, rng=rng)
    sizes = accuracy_by_crowd_size(votes, rng, SIMULATED_SAMPLES)
    panels = simulate_crowd(
        crowd, workers=SIMULATED_WORKERS, items=10 * SIMULATED_ITEMS, votes_per_item=PANEL, rng=rng
    )
    panel = roc_curve(*consensus_on_controls(panels))
    return Simulation(
        accuracy={each.workers: each.mean for each in sizes if each.workers in (1, 3, 5, 7, 15)},
        worker_curves=[corners(roc) for roc in worker_curves(votes, votes.known())[1::3]],
        panel_auc=panel.auc if panel else None,
        panel_curve=corners(panel),
    )


def show(spread: AccuracySpread) -> list[Block]:
    fitted = (
        f"Workers' accuracy fits a beta distribution with a mean of {percent(spread.mean)} and a "
        f"standard deviation of {points(spread.deviation)} (α = {spread.crowd.alpha:,.2f}, "
        f"β = {spread.crowd.beta:,.2f})."
    )
    if spread.deviation < NO_SPREAD:
        fitted = (
            "Workers' records on controls differ no more than luck would make them, so the fitted "
            f"distribution gives them all an accuracy of {percent(spread.mean)}."
        )
    simulated = (
        f"In a crowd simulated from it, the consensus of {PANEL} workers has an AUC of "
        f"{decimal(spread.simulated.panel_auc)}."
    )
    rows = [(str(size), percent(share)) for size, share in spread.simulated.accuracy.items()]
    return [
        Text(f"{fitted} {simulated}"),
        Plot("Distributions of accuracy", fitted, partial(_draw_densities, spread)),
        Plot("ROC curves of a simulated crowd", simulated, partial(_draw_curves, spread.simulated)),
        Table("The simulated crowd's majority vote", ("Workers per item", "Accuracy"), rows),
        Text(METHOD, aside=True),
    ]


def _draw_densities(spread: AccuracySpread, axes: Axes) -> None:
    grid = np.linspace(0.003, 0.997, 120)

    def density(fit: Beta) -> Floats:
        logs = (fit.alpha - 1) * np.log(grid) + (fit.beta - 1) * np.log1p(-grid)
        return np.asarray(np.exp(logs - betaln(fit.alpha, fit.beta)))

    workers = [density(fit) for fit in list(spread.workers.values())[:CURVES_DRAWN]]
    draw_curves(axes, [list(zip(grid, y, strict=True)) for y in workers], "Workers", COLOURS[5])
    # A few sharp peaks should not flatten all the others.
    top = 1.3 * np.quantile(np.max(workers, axis=1), 0.8)
    if spread.deviation < NO_SPREAD:
        axes.axvline(spread.mean, color="black", linewidth=2.2, label="The crowd", clip_on=False)
    else:
        crowd = density(spread.crowd)
        axes.plot(grid, crowd, color="black", linewidth=2.2, label="The crowd")
        top = np.clip(1.05 * crowd.max(), top, 3 * top)
    axes.set(xlabel="Accuracy on controls", ylabel="Density", xlim=(0, 1), ylim=(0, top))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    legend_above(axes)


def _draw_curves(simulated: Simulation, axes: Axes) -> None:
    draw_curves(axes, simulated.worker_curves, "Simulated workers", COLOURS[5])
    draw_curves(axes, [simulated.panel_curve], f"Consensus of {PANEL}", "black", bold=True)
    frame_curves(axes)
    legend_above(axes)
