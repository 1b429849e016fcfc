"""Accuracy against the number of workers (Hutt et al., figure 8)."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.consensus.crowd_size import SAMPLES, SizedAccuracy, accuracy_by_crowd_size
from mturk_pipeline.learn.metrics import FEW_CONTROLS
from mturk_pipeline.messages import count_of
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, percent, points
from mturk_pipeline.report.plots import percent_axis
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

# Accuracy this close to the best has levelled off.
LEVEL = 0.01
METHOD = (
    f"Each size is {SAMPLES:,} random samples of the workers who met a control. A sample's "
    "unweighted consensus is marked on the controls that it answered. Workers meet only some "
    "controls, so read the votes per control to choose how many to buy for an item. Samples of "
    "nearly all the workers are nearly alike, so their small deviation is no sign of certainty."
)


@dataclass(frozen=True, slots=True)
class CrowdSize:
    samples: int
    controls: int
    # The smallest crowd within a point of the best.
    enough: SizedAccuracy
    sizes: tuple[SizedAccuracy, ...]
    # What the items got, on average. None where a vote is about two of them.
    votes_per_item: float | None


def measure(data: QuestionData) -> CrowdSize:
    sizes = accuracy_by_crowd_size(signed_data(data).votes, data.rng("crowd size"))
    if len(sizes) < 2:
        raise NotEnoughData("Needs two workers who answered controls.")
    best = max(each.mean for each in sizes)
    enough = next(each for each in sizes if each.mean >= best - LEVEL)
    met = {item for vote, _ in data.marked_votes for item in (vote.item, vote.loser) if item}
    counts = Counter(vote.item for vote in data.item_votes)
    each = fmean(counts.values()) if counts and not data.question.compares else None
    return CrowdSize(SAMPLES, len(met), enough, tuple(sizes), each)


def show(crowd: CrowdSize) -> list[Block]:
    one, most, enough = crowd.sizes[0], crowd.sizes[-1], crowd.enough
    summary = (
        f"One worker gets {percent(one.mean)} of the controls right, and {most.workers} together "
        f"get {percent(most.mean)}. "
    )
    if enough == most:
        summary += "Accuracy had not levelled off by then."
    else:
        summary += (
            f"It is within a point of its best with {count_of(enough.workers, 'worker')}, "
            f"at {enough.votes_per_control:.1f} votes per control."
        )
    if crowd.controls < FEW_CONTROLS:
        summary += f" With only {count_of(crowd.controls, 'control')}, these figures are rough."
    rows = [
        (
            str(each.workers),
            f"{each.votes_per_control:.1f}",
            percent(each.mean),
            points(each.deviation),
        )
        for each in crowd.sizes
    ]
    header = ("Workers", "Votes per control", "Accuracy", "Deviation")
    return [
        Text(summary),
        Plot("Accuracy by workers, with one standard deviation", summary, partial(_draw, crowd)),
        Table("Accuracy on controls by the size of the crowd", header, rows),
        Text(METHOD, aside=True),
    ]


def _draw(crowd: CrowdSize, axes: Axes) -> None:
    size, mean, spread = np.transpose([(e.workers, e.mean, e.deviation) for e in crowd.sizes])
    axes.fill_between(size, (mean - spread).clip(0), (mean + spread).clip(max=1), alpha=0.18)
    axes.plot(size, mean, "o-", markersize=4)
    axes.set(xlabel="Workers", ylabel="Accuracy of their consensus", xlim=(0, None))
    axes.locator_params(axis="x", integer=True)
    percent_axis(axes)
