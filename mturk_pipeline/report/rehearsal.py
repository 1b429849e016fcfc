"""Plots accuracy against cost for a rehearsal."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mturk_pipeline.consensus.adaptive.trade_off import Outcome
from mturk_pipeline.report.plots import COLOURS, MARKERS, percent_axis

SUFFIXES = (".png", ".svg", ".pdf")
SIZE_INCHES, DOTS_PER_INCH = (6.4, 4.4), 150


def save_plot(
    policies: dict[str, Outcome], curve: Sequence[Outcome], out: Path, *, suffix: str
) -> None:
    """Each policy's mean among its seeds, and the adaptive policy's curve over budgets."""
    figure = Figure(figsize=SIZE_INCHES, layout="constrained")
    axes = figure.add_subplot()
    for (name, outcome), colour, marker in zip(policies.items(), COLOURS, MARKERS, strict=False):
        _draw_policy(axes, name, outcome, colour, marker)
    _draw_curve(axes, curve, COLOURS[0])
    axes.set(xlabel="Paid answers per item, controls included", ylabel="Label accuracy")
    axes.set_xlim(left=0)
    axes.set_axisbelow(True)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    percent_axis(axes)
    title = f"Means of {len(curve[0].runs)} seeds. Faint marks are single seeds."
    figure.legend(loc="outside upper center", ncols=2, frameon=False, title=title)
    figure.savefig(out, format=suffix.lstrip("."), dpi=DOTS_PER_INCH)


def _draw_policy(axes: Axes, name: str, outcome: Outcome, colour: str, marker: str) -> None:
    mean, runs = outcome.mean, outcome.runs
    costs, accuracies = [run.answers_per_item for run in runs], [run.accuracy for run in runs]
    axes.plot(costs, accuracies, marker, color=colour, markersize=4, alpha=0.3)
    axes.plot(mean.answers_per_item, mean.accuracy, marker, color=colour, markersize=9, label=name)


def _draw_curve(axes: Axes, curve: Sequence[Outcome], colour: str) -> None:
    costs = [outcome.mean.answers_per_item for outcome in curve]
    means = [outcome.mean.accuracy for outcome in curve]
    axes.plot(costs, means, ".-", color=colour, label="adaptive, by budget (band: all seeds)")
    seeds = [[run.accuracy for run in outcome.runs] for outcome in curve]
    axes.fill_between(costs, [*map(min, seeds)], [*map(max, seeds)], color=colour, alpha=0.1, lw=0)
