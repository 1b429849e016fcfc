"""The paper's classifier as `train` fits it, beside any outside baseline."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from mturk_pipeline.learn.metrics import ClassQuality, Quality, class_quality
from mturk_pipeline.messages import count_of
from mturk_pipeline.report.blocks import Block, Table, Text, percent
from mturk_pipeline.report.classifier_data import control_sample, training_sample
from mturk_pipeline.report.question_data import QuestionData
from mturk_pipeline.results.snapshot import notes_on_overlap, training_set


@dataclass(frozen=True, slots=True)
class Classifier:
    items: int
    controls: int
    quality: Quality
    # The accuracy of always giving the controls' commonest class.
    commonest_class: float
    # On the controls that it has a label for.
    baseline: Quality | None
    baseline_controls: int
    notes: tuple[str, ...]


def measure(data: QuestionData) -> Classifier:
    controls, training = control_sample(data), training_sample(data)
    results, labels = data.results, data.question.classes
    pairs = [
        (labels.index(truth), labels.index(data.baseline[item]))
        for item, truth in data.truths.items()
        if item in data.baseline
    ]
    truth, predicted = np.array(pairs, dtype=int).reshape(-1, 2).T
    return Classifier(
        items=len(training),
        controls=len(controls),
        quality=data.trials.quality(training, controls),
        commonest_class=max(Counter(controls.classes).values()) / len(controls),
        baseline=class_quality(truth, predicted, labels) if pairs else None,
        baseline_controls=len(pairs),
        notes=tuple(notes_on_overlap(results.controls, training_set(results, data.labelling))),
    )


def show(classifier: Classifier) -> list[Block]:
    quality = classifier.quality
    summary = (
        f"Trained on {count_of(classifier.items, 'label')}, the classifier is right on "
        f"{percent(quality.accuracy)} of {count_of(classifier.controls, 'control')}. Always giving "
        f"their commonest class would get {percent(classifier.commonest_class)}."
    )
    rows = [(each.label, *_cells(each)) for each in quality.classes]
    rows.append(("Mean of the classes", *_cells(quality)))
    if baseline := classifier.baseline:
        summary += (
            f" The baseline is right on {percent(baseline.accuracy)} of the "
            f"{classifier.baseline_controls:,} that it has a label for."
        )
        rows.append(("Baseline, mean of the classes", *_cells(baseline)))
    return [
        Text(" ".join([summary, *classifier.notes])),
        Table("On the controls", ("Class", "Precision", "Recall", "F-score"), rows),
        Text(
            "An L2 logistic regression on the counts of the 500 most frequent words, 300 pairs and "
            "100 triples, and the number of words. Where items have a component, its clauses are "
            "counted apart. No control is in its training set.",
            aside=True,
        ),
    ]


def _cells(quality: Quality | ClassQuality) -> tuple[str, str, str]:
    return percent(quality.precision), percent(quality.recall), percent(quality.f_score)
