"""Applies a model to items, and rolls their answers up to documents."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.learn.model import Model
from mturk_pipeline.records import Item, Value

# Items turned into features at once, which bounds memory however many there are.
BATCH = 10_000


@dataclass(frozen=True, slots=True)
class Prediction:
    # Ids and classes have the types that they came in with.
    id: str | int
    # A class or a tuple of labels, with the probability that it is right, or a score with None.
    label: Value
    probability: float | None
    # Given where the file has no ids, since a made one would not tell the reader which row it is.
    text: str | None = None
    # Given where documents were split.
    document: str | None = None
    component: str | None = None


@dataclass(frozen=True, slots=True)
class DocumentPrediction:
    document: str
    component: str
    label: Value
    probability: float | None
    sentences: int


def predict_items(model: Model, items: Sequence[Item]) -> list[Prediction]:
    outputs = predict_outputs(model, items)
    return [
        Prediction(item.id, *_answer(model, row)) for item, row in zip(items, outputs, strict=True)
    ]


def predict_documents(
    model: Model, items: Sequence[Item], any_label: str | None = None
) -> list[DocumentPrediction]:
    """One answer for each document and component, from the mean of its sentences' answers.

    With `any_label`, one sentence of that class decides, as one abnormal finding does in a report.
    A multilabel model gives a document every label that one of its sentences has.
    """
    outputs = predict_outputs(model, items)
    groups = defaultdict(list)
    for row, item in enumerate(items):
        groups[item.document, item.component].append(row)
    return [
        DocumentPrediction(*key, *_rolled_up(model, outputs[rows], any_label), len(rows))
        for key, rows in groups.items()
    ]


def predict_outputs(model: Model, items: Sequence[Item]) -> Floats:
    """Items by labels, or by the one score."""
    model.features.check(items)
    outputs = np.empty((len(items), len(model.labels) or 1))
    for start in range(0, len(items), BATCH):
        batch = items[start : start + BATCH]
        outputs[start : start + BATCH] = (
            model.probabilities(batch) if model.labels else model.scores(batch)[:, None]
        )
    return outputs


def _answer(model: Model, output: Floats) -> tuple[Value, float | None]:
    if not model.labels:
        return float(output[0]), None
    if model.multilabel:
        ticked = tuple(compress(model.labels, output > 0.5))
        return ticked, float(np.maximum(output, 1 - output).prod())
    return model.labels[output.argmax()], float(output.max())


def _rolled_up(model: Model, outputs: Floats, any_label: str | None) -> tuple[Value, float | None]:
    if model.multilabel:
        return _answer(model, outputs.max(axis=0))
    mean = outputs.mean(axis=0)
    if any_label is not None:
        decisive = model.labels.index(any_label)
        found = outputs.argmax(axis=1) == decisive
        if found.any():
            return any_label, float(outputs[found, decisive].max())
        mean[decisive] = 0
    return _answer(model, mean)
