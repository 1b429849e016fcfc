"""Accuracy on easy and on hard controls, going by working time (Cocos et al., section 4)."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import fmean, median

from mturk_pipeline.report.blocks import Block, Table, Text, percent
from mturk_pipeline.report.classifier_data import control_sample, training_sample
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData


@dataclass(frozen=True, slots=True)
class Group:
    controls: int
    mean_seconds: float
    # The accuracy of single votes, of the classifier and of the outside baseline.
    votes: float
    classifier: float | None
    baseline: float | None


@dataclass(frozen=True, slots=True)
class Difficulty:
    # A control is hard when workers took longer than this on average.
    cut_seconds: float
    easy: Group
    hard: Group


def measure(data: QuestionData) -> Difficulty:
    times = defaultdict(list)
    for vote, _ in data.marked_votes:
        if vote.seconds is not None:
            times[vote.item].append(vote.seconds)
    seconds = {item: fmean(each) for item, each in times.items()}
    if not seconds or (cut := median(seconds.values())) == max(seconds.values()):
        raise NotEnoughData(
            "Needs the time that workers took on the controls, differing among them."
        )
    predicted = _predictions(data) if data.can_train else {}

    def group(controls: Collection[str]) -> Group:
        return Group(
            controls=len(controls),
            mean_seconds=fmean(seconds[item] for item in controls),
            votes=fmean(right for vote, right in data.marked_votes if vote.item in controls),
            classifier=_accuracy(data, predicted, controls),
            baseline=_accuracy(data, data.baseline, controls),
        )

    hard = {item for item, each in seconds.items() if each > cut}
    return Difficulty(cut, group(seconds.keys() - hard), group(hard))


def _predictions(data: QuestionData) -> Mapping[str, str]:
    try:
        controls = control_sample(data)
        classes = data.trials.predict(training_sample(data), controls)
    except NotEnoughData:
        return {}
    return {
        data.trials.items[row]: data.trials.labels[index]
        for row, index in zip(controls.rows, classes, strict=True)
    }


def _accuracy(
    data: QuestionData, labels: Mapping[str, str], controls: Collection[str]
) -> float | None:
    marks = [labels[item] == data.truths[item] for item in controls if item in labels]
    return fmean(marks) if marks else None


def show(difficulty: Difficulty) -> list[Block]:
    easy, hard = difficulty.easy, difficulty.hard
    accuracies = {
        "Single votes right": (easy.votes, hard.votes),
        "Classifier right": (easy.classifier, hard.classifier),
        "Baseline right": (easy.baseline, hard.baseline),
    }
    rows = [
        ("Controls", f"{easy.controls:,}", f"{hard.controls:,}"),
        ("Mean seconds", f"{easy.mean_seconds:,.1f}", f"{hard.mean_seconds:,.1f}"),
        *((name, *map(percent, both)) for name, both in accuracies.items() if both != (None, None)),
    ]
    method = "The cut is the median over the controls."
    if easy.baseline is None and hard.baseline is None:
        method += " To score another model here, pass its labels with --baseline."
    return [
        Text(
            f"A control counts as hard when workers took over {difficulty.cut_seconds:,.1f} "
            f"seconds on average. Single votes are right on {percent(easy.votes)} of the easy ones "
            f"and {percent(hard.votes)} of the hard."
        ),
        Table("Controls by working time", ("Measure", "Easy", "Hard"), rows),
        Text(method, aside=True),
    ]
