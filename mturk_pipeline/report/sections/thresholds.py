"""The classifier when unconfident votes are dropped (Cocos et al., Figure 4)."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import partial
from statistics import fmean

from matplotlib.axes import Axes
from scipy import stats

from mturk_pipeline.consensus.votes import Ints
from mturk_pipeline.learn.metrics import Quality, class_quality
from mturk_pipeline.records import Confidence
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, percent, points
from mturk_pipeline.report.classifier_data import control_sample, training_sample
from mturk_pipeline.report.plots import MARKERS, legend_above, percent_axis
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.sections.confidence import NEEDS_CONFIDENCE

SUBSAMPLES = 10
SIGNIFICANT = 0.05
MEASURES = ("Accuracy", "Precision", "Recall", "F-score")


@dataclass(frozen=True, slots=True)
class Scores:
    size: int
    accuracy: float
    precision: float
    recall: float
    f_score: float


@dataclass(frozen=True, slots=True)
class Threshold:
    level: Confidence
    whole: Scores
    equal_size: Scores
    # That it is better than keeping every vote, by a sign test on the controls where they differ.
    p_value: float


@dataclass(frozen=True, slots=True)
class Thresholds:
    # The lowest first. One that leaves too little to train on is absent.
    levels: tuple[Threshold, ...]
    recommended: Confidence


def measure(data: QuestionData) -> Thresholds:
    if all(vote.confidence is None for vote in data.item_votes):
        raise NotEnoughData(NEEDS_CONFIDENCE)
    trials, controls = data.trials, control_sample(data)
    samples = {Confidence.NOT: training_sample(data)}
    for level in (Confidence.SOMEWHAT, Confidence.VERY):
        with suppress(NotEnoughData):
            samples[level] = training_sample(data, level)
    if len(samples) == 1:
        raise NotEnoughData("Needs more votes that are somewhat or very confident.")
    smallest, rng = min(map(len, samples.values())), data.rng("thresholds")
    predicted = {level: trials.predict(sample, controls) for level, sample in samples.items()}
    levels = tuple(
        Threshold(
            level,
            _mean(len(sample), [class_quality(controls.classes, predicted[level], trials.labels)]),
            _mean(smallest, trials.on_subsamples(sample, controls, smallest, SUBSAMPLES, rng)),
            _p_value(controls.classes, predicted, level),
        )
        for level, sample in samples.items()
    )
    # Dropping paid votes has to earn its place, and the best of three is often best by luck.
    proven = [levels[0], *(each for each in levels if each.p_value < SIGNIFICANT)]
    return Thresholds(levels, max(proven, key=lambda each: each.whole.accuracy).level)


def _mean(size: int, trials: Sequence[Quality]) -> Scores:
    return Scores(
        size,
        fmean(each.accuracy for each in trials),
        fmean(each.precision for each in trials),
        fmean(each.recall for each in trials),
        fmean(each.f_score for each in trials),
    )


def _p_value(truth: Ints, predicted: Mapping[Confidence, Ints], level: Confidence) -> float:
    right, right_unfiltered = predicted[level] == truth, predicted[Confidence.NOT] == truth
    wins, differences = (right & ~right_unfiltered).sum(), (right != right_unfiltered).sum()
    return float(stats.binom.sf(wins - 1, differences, 0.5))


def advice(thresholds: Thresholds) -> str:
    unfiltered, *filtered = thresholds.levels
    chosen = [each for each in filtered if each.level is thresholds.recommended]
    best = max(chosen or filtered, key=lambda each: each.whole.accuracy)
    gain = best.whole.accuracy - unfiltered.whole.accuracy
    if gain <= 0:
        return (
            "Dropping the less confident votes does not raise the classifier's accuracy of "
            f"{percent(unfiltered.whole.accuracy)}."
        )
    return (
        f"At the threshold “{best.level}” the classifier gains {points(gain)}, to "
        f"{percent(best.whole.accuracy)}, which is "
        f"{'more than chance would give' if chosen else 'no more than chance could give'}."
    )


def show(thresholds: Thresholds) -> list[Block]:
    whole = {each.level: each.whole for each in thresholds.levels}
    equal = {each.level: each.equal_size for each in thresholds.levels}
    plots: list[Block] = []
    tables: list[Block] = []
    for caption, scores in (("With all the labels that remain", whole), ("At equal size", equal)):
        accuracy = ", ".join(f"{percent(each.accuracy)} at {at}" for at, each in scores.items())
        plots.append(Plot(caption, f"Accuracy by threshold: {accuracy}.", partial(_draw, scores)))
        rows = [
            (level.value, f"{each.size:,}", *map(percent, astuple(each)[1:]))
            for level, each in scores.items()
        ]
        tables.append(Table(caption, ("Threshold", "Labels", *MEASURES), rows))
    method = (
        "With --min-confidence, export and train drop the votes below a threshold, and the rest "
        "vote again. At equal size the larger sets are cut to the smallest, "
        f"{SUBSAMPLES} times over. A threshold is recommended only if it beats keeping every vote "
        f"in a sign test on the controls (p < {SIGNIFICANT})."
    )
    return [Text(advice(thresholds)), *plots, *tables, Text(method, aside=True)]


def _draw(scores: Mapping[Confidence, Scores], axes: Axes) -> None:
    names = [f"{level}\n{each.size:,} labels" for level, each in scores.items()]
    for index, measure in enumerate(MEASURES):
        # Side by side, because the four are often equal.
        places = [place + (index - 1.5) * 0.12 for place in range(len(names))]
        values = [astuple(each)[index + 1] for each in scores.values()]
        axes.plot(places, values, MARKERS[index], label=measure)
    axes.set_xticks(range(len(names)), names)
    axes.set(xlabel="Least confidence kept", xlim=(-0.5, len(names) - 0.5))
    axes.grid(axis="x", visible=False)
    percent_axis(axes)
    legend_above(axes)
