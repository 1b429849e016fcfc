"""How well predictions match the controls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from mturk_pipeline.consensus.votes import Floats, Ints

# Figures that rest on fewer are rough.
FEW_CONTROLS = 30


@dataclass(frozen=True, slots=True)
class ClassQuality:
    label: str
    controls: int
    precision: float
    recall: float
    f_score: float


@dataclass(frozen=True, slots=True)
class Quality:
    """Precision, recall and F-score are plain means over `classes`."""

    accuracy: float
    precision: float
    recall: float
    f_score: float
    # Those that some control has or is given.
    classes: tuple[ClassQuality, ...]


def class_quality(truth: Ints, predicted: Ints, labels: Sequence[str]) -> Quality:
    """A class that is never predicted has precision 0, and one that is never true has recall 0."""
    right, true, given = (
        np.bincount(classes, minlength=len(labels))
        for classes in (truth[truth == predicted], truth, predicted)
    )
    classes = tuple(
        ClassQuality(
            label=labels[index],
            controls=int(true[index]),
            precision=float(right[index] / max(given[index], 1)),
            recall=float(right[index] / max(true[index], 1)),
            f_score=float(2 * right[index] / (true[index] + given[index])),
        )
        for index in np.flatnonzero(true + given).tolist()
    )
    return Quality(
        accuracy=float(right.sum() / len(truth)),
        precision=float(np.mean([each.precision for each in classes])),
        recall=float(np.mean([each.recall for each in classes])),
        f_score=float(np.mean([each.f_score for each in classes])),
        classes=classes,
    )


def correlations(truth: Floats, predicted: Floats) -> tuple[float | None, float | None]:
    """Pearson's and Spearman's, which are undefined when either side is constant."""
    if np.ptp(truth) == 0 or np.allclose(predicted, predicted[0], rtol=1e-9, atol=1e-12):
        return None, None
    return float(stats.pearsonr(truth, predicted)[0]), float(stats.spearmanr(truth, predicted)[0])


def side_accuracy(truth: Floats, predicted: Floats, middle: float) -> float:
    """The share of scores on the truth's side of the scale's middle, which is on both sides."""
    return float(np.mean((truth - middle) * (predicted - middle) >= 0))


def order_accuracy(truth: Floats, predicted: Floats) -> float | None:
    """The share of pairs with different truths that are put in order. A tie counts as half."""
    right, pairs = 0.0, 0
    for value in np.unique(truth)[1:]:
        lower, here = np.sort(predicted[truth < value]), predicted[truth == value]
        right += (np.searchsorted(lower, here) + np.searchsorted(lower, here, "right")).sum() / 2
        pairs += len(lower) * len(here)
    return float(right / pairs) if pairs else None
