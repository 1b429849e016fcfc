"""What workers' own confidence says about their votes (Cocos et al., Table 1 and Figure 2)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.consensus.agreement import item_alphas
from mturk_pipeline.consensus.tally import tally
from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.learn.metrics import correlations
from mturk_pipeline.records import Confidence, Vote
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal, percent
from mturk_pipeline.report.plots import MARKERS, legend_above, shortened
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

NEEDS_CONFIDENCE = "Needs votes that come with the worker's confidence."
# Half the distance between levels, which is as finely as two votes can differ.
STEP = 0.125
FEWEST_IN_POINT = 10


@dataclass(frozen=True, slots=True)
class Level:
    level: Confidence
    votes: int
    share: float
    control_votes: int
    # On controls: of the votes at just this level, and of those at this level or above.
    in_class_accuracy: float | None
    threshold_accuracy: float | None


@dataclass(frozen=True, slots=True)
class Point:
    mean_confidence: float
    items: int
    alpha: float


@dataclass(frozen=True, slots=True)
class ClassTrend:
    label: str
    items: int
    # Between an item's mean confidence and its alpha.
    spearman: float | None
    points: tuple[Point, ...]


@dataclass(frozen=True, slots=True)
class Confidences:
    # The most confident first.
    levels: tuple[Level, ...]
    chance: float
    alpha_by_confidence: tuple[ClassTrend, ...]


def measure(data: QuestionData) -> Confidences:
    given = Counter(filter(None, map(_level, data.results.votes)))
    if not given:
        raise NotEnoughData(NEEDS_CONFIDENCE)
    marks = defaultdict(list)
    for vote, right in data.marked_votes:
        marks[_level(vote)].append(right)
    levels: list[Level] = []
    so_far: list[float] = []
    for level in reversed(Confidence):
        here, share = marks[level], given[level] / given.total()
        so_far += here
        levels.append(Level(level, given[level], share, len(here), _mean(here), _mean(so_far)))
    return Confidences(
        tuple(levels), data.question.chance(list(data.truths.values())), _trends(data)
    )


def _level(vote: Vote) -> Confidence | None:
    return None if vote.confidence is None else Confidence.nearest(vote.confidence)


def _mean(marks: Sequence[float]) -> float | None:
    return sum(marks) / len(marks) if marks else None


def _trends(data: QuestionData) -> tuple[ClassTrend, ...]:
    if not data.item_votes:
        return ()
    counted = data.counted(data.item_votes)
    alphas = item_alphas(tally(data.question.class_votes(counted)).astype(int))
    by_class = defaultdict(list)
    for item, alpha in zip(counted.items, alphas, strict=True):
        label = data.labelling[item]
        if label.mean_confidence is not None and not np.isnan(alpha):
            by_class[label.value].append((label.mean_confidence, alpha))
    return tuple(
        _trend(label, *np.transpose(by_class[label]))
        for label in data.question.classes
        if label in by_class
    )


def _trend(label: str, confidence: Floats, alpha: Floats) -> ClassTrend:
    nearest = np.floor(confidence / STEP + 0.5) * STEP
    points = tuple(
        Point(float(value), int(items), float(alpha[nearest == value].mean()))
        for value, items in zip(*np.unique(nearest, return_counts=True), strict=True)
        if items >= FEWEST_IN_POINT
    )
    return ClassTrend(label, len(alpha), correlations(confidence, alpha)[1], points)


def show(confidences: Confidences) -> list[Block]:
    very, somewhat, unsure = confidences.levels
    blocks: list[Block] = [
        Text(
            f"Workers were very confident of {percent(very.share, 0)} of their votes, somewhat "
            f"confident of {percent(somewhat.share, 0)}, and not confident of "
            f"{percent(unsure.share, 0)}."
        ),
        Table(
            "Accuracy on controls by confidence",
            ("Confidence", "Share of votes", "Votes on controls", "At this level", "At or above"),
            [
                (
                    each.level.value,
                    percent(each.share),
                    f"{each.control_votes:,}",
                    percent(each.in_class_accuracy),
                    percent(each.threshold_accuracy),
                )
                for each in confidences.levels
            ],
        ),
    ]
    return [*blocks, *_show_trends(confidences.alpha_by_confidence)]


def _show_trends(trends: Sequence[ClassTrend]) -> list[Block]:
    largest = sorted((each for each in trends if each.points), key=lambda each: -each.items)
    drawn = [each for each in trends if each in largest[: len(MARKERS)]]
    if not drawn:
        return [
            Text("Agreement by confidence needs more items with two votes or more.", aside=True)
        ]
    ends = "; ".join(
        f"for {each.label}, from {decimal(each.points[0].alpha, 2)} to "
        f"{decimal(each.points[-1].alpha, 2)}"
        for each in drawn
    )
    return [
        Plot(
            "Agreement against mean confidence",
            f"Alpha from the least confident items to the most: {ends}.",
            partial(_draw, drawn),
        ),
        Table(
            "Correlation of an item's agreement with its confidence",
            ("Label", "Items", "Spearman"),
            [(each.label, f"{each.items:,}", decimal(each.spearman, 2)) for each in trends],
        ),
        Text(
            f"Each point is {FEWEST_IN_POINT} items or more. Its alpha sets their disagreement "
            "against that expected over the whole campaign.",
            aside=True,
        ),
    ]


def _draw(trends: Sequence[ClassTrend], axes: Axes) -> None:
    for trend, marker in zip(trends, MARKERS, strict=False):
        confidence = [point.mean_confidence for point in trend.points]
        alpha = [point.alpha for point in trend.points]
        axes.plot(confidence, alpha, marker=marker, label=shortened(trend.label))
    axes.set_xticks([level.number for level in Confidence], list(Confidence))
    axes.set(xlabel="Mean confidence of an item's votes", ylabel="Krippendorff's alpha")
    axes.set_xlim(0.47, 1.03)
    legend_above(axes)
