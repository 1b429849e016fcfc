"""Accuracy against the number of annotations that a worker made (Hutt et al., figure 5)."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from scipy.stats import spearmanr

from mturk_pipeline.consensus.tally import means
from mturk_pipeline.report.blocks import Block, Plot, Text, decimal, percent
from mturk_pipeline.report.plots import COLOURS, percent_axis
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

LEAST_WORKERS = 5
BARS = 15
METHOD = (
    "A vote is right here when it sides with the unweighted consensus of the other workers. "
    "In ranks, an ordering of three counts as three votes."
)


@dataclass(frozen=True, slots=True)
class Practice:
    # Per worker, the least busy first.
    votes: tuple[int, ...]
    accuracy: tuple[float, ...]
    mean_accuracy: float
    # Spearman's correlation between the two. None where either is the same for everyone.
    correlation: float | None
    p: float | None


def measure(data: QuestionData) -> Practice:
    signed = signed_data(data)
    votes = signed.votes
    credit = votes.credit(votes.value, votes.of_others(signed.original))
    marked = ~np.isnan(credit)
    accuracy = means(votes.worker[marked], credit[marked], votes.n_workers)
    judged = ~np.isnan(accuracy)
    if judged.sum() < LEAST_WORKERS:
        raise NotEnoughData(
            f"Needs {LEAST_WORKERS} workers who judged items that others judged too."
        )
    made, accuracy = np.bincount(votes.worker, minlength=votes.n_workers)[judged], accuracy[judged]
    correlation, p = (
        spearmanr(made, accuracy) if np.ptp(made) and np.ptp(accuracy) else (None, None)
    )
    order = np.lexsort([accuracy, made])
    return Practice(
        votes=tuple(made[order].tolist()),
        accuracy=tuple(accuracy[order].tolist()),
        mean_accuracy=float(accuracy.mean()),
        correlation=correlation,
        p=p,
    )


def show(practice: Practice) -> list[Block]:
    summary = (
        f"On average a worker sides with the others {percent(practice.mean_accuracy)} of the time."
    )
    if practice.correlation is not None and practice.p is not None:
        direction = "more" if practice.correlation > 0 else "less"
        trend = f"do so {direction} often" if practice.p < 0.05 else "are not clearly different"
        summary += (
            f" Busier workers {trend} (Spearman's correlation "
            f"{decimal(practice.correlation, 2)}, p = {practice.p:.2g})."
        )
    counts = f"Workers gave from {practice.votes[0]:,} to {practice.votes[-1]:,} votes."
    return [
        Text(summary),
        Plot("Accuracy against votes given", summary, partial(_draw_accuracy, practice)),
        Plot("Workers by votes given", counts, partial(_draw_counts, practice)),
        Text(METHOD, aside=True),
    ]


def _draw_accuracy(practice: Practice, axes: Axes) -> None:
    axes.plot(practice.votes, practice.accuracy, "o", alpha=0.6, markeredgewidth=0)
    axes.set(xlabel="Votes given", ylabel="Accuracy against the others")
    axes.set_xlim(0, 1.05 * practice.votes[-1])
    percent_axis(axes)


def _draw_counts(practice: Practice, axes: Axes) -> None:
    # Totals widths, or some bars would span more counts than others.
    width = math.ceil(practice.votes[-1] / BARS)
    edges = np.arange(0, practice.votes[-1] + width, width) + 0.5
    axes.hist(practice.votes, edges.tolist(), color=COLOURS[0], edgecolor="white")
    axes.set(xlabel="Votes given", ylabel="Workers")
    axes.locator_params(integer=True)
