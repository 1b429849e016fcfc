"""The classifier's accuracy as the training set grows (Cocos et al., Figure 3)."""

from dataclasses import astuple, dataclass
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.report.blocks import (
    MISSING,
    Block,
    Plot,
    Table,
    Text,
    interval,
    percent,
    points,
)
from mturk_pipeline.report.classifier_data import control_sample, training_sample
from mturk_pipeline.report.plots import percent_axis
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

SUBSAMPLES = 50
SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
# The trend is a line through the last sizes, from a quarter of the labels to all.
TREND_SIZES = 4
SMALLEST = 10


@dataclass(frozen=True, slots=True)
class Size:
    size: int
    accuracy: float
    # The subsamples' 5th and 95th percentiles. The whole set is a single sample.
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class LearningCurve:
    sizes: tuple[Size, ...]
    gain_per_doubling: float


def measure(data: QuestionData) -> LearningCurve:
    controls, training = control_sample(data), training_sample(data)
    sizes = [size for share in SHARES if (size := int(share * len(training))) >= SMALLEST]
    if len(sizes) < TREND_SIZES:
        raise NotEnoughData(f"Needs at least {SMALLEST / SHARES[-TREND_SIZES]:.0f} settled items.")
    rng = data.rng("learning curve")
    curve = []
    for size in sizes:
        trials = data.trials.on_subsamples(training, controls, size, SUBSAMPLES, rng)
        accuracy = [each.accuracy for each in trials]
        curve.append(
            Size(size, float(np.mean(accuracy)), *np.percentile(accuracy, [5, 95]).tolist())
        )
    last = curve[-TREND_SIZES:]
    slope, _ = np.polyfit(
        np.log2([each.size for each in last]), [each.accuracy for each in last], 1
    )
    return LearningCurve(tuple(curve), float(slope))


def trend_in_words(curve: LearningCurve) -> str:
    gain = curve.gain_per_doubling
    return (
        f"From {curve.sizes[-TREND_SIZES].size:,} labels to {curve.sizes[-1].size:,}, each "
        f"doubling {'lowered' if round(gain, 3) < 0 else 'raised'} the classifier's accuracy by "
        f"{points(gain)}. It is now {percent(curve.sizes[-1].accuracy)}."
    )


def show(curve: LearningCurve) -> list[Block]:
    first, *_, last = curve.sizes
    rows = [
        (f"{each.size:,}", percent(each.accuracy), interval(each.low, each.high))
        for each in curve.sizes[:-1]
    ]
    return [
        Text(trend_in_words(curve)),
        Plot(
            "Accuracy by size of the training set",
            f"Accuracy goes from {percent(first.accuracy)} with {first.size:,} labels to "
            f"{percent(last.accuracy)} with {last.size:,}.",
            partial(_draw, curve),
        ),
        Table(
            "Accuracy on the controls",
            ("Labels", "Mean", "90% interval"),
            [*rows, (f"{last.size:,}", percent(last.accuracy), MISSING)],
        ),
        Text(
            f"Each size is drawn {SUBSAMPLES} times without replacement, and the interval holds "
            "90% of the draws. The whole set can be drawn only one way.",
            aside=True,
        ),
    ]


def _draw(curve: LearningCurve, axes: Axes) -> None:
    size, accuracy, low, high = np.transpose([astuple(each) for each in curve.sizes])
    axes.fill_between(size, low, high, alpha=0.18, linewidth=0)
    axes.plot(size, accuracy, marker="o")
    axes.set(xlabel="Labels in the training set", ylabel="Accuracy on controls")
    axes.set_xlim(left=0)
    percent_axis(axes)
