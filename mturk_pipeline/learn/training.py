"""Trains a model of either kind on labelled texts."""

from collections.abc import Sequence

import numpy as np

from mturk_pipeline.consensus.votes import Floats, Ints
from mturk_pipeline.learn.fitting import fit_blend, fit_logistic, fit_ridge
from mturk_pipeline.learn.model import Model, ModelKind
from mturk_pipeline.learn.ngrams import Matrix, NgramCounts, NgramFeatures
from mturk_pipeline.learn.tfidf import TfidfFeatures

FEWEST_ITEMS = 4


def train_classifier(
    texts: Sequence[str],
    classes: Ints,
    labels: Sequence[str],
    kind: ModelKind = ModelKind.NGRAM,
    support: Floats | None = None,
) -> Model:
    """`support`, texts by classes, gives soft labels. The paper's model makes no use of them."""
    features, matrix = _fit_features(texts, kind)
    certain = np.eye(len(labels))[classes]
    if kind is ModelKind.NGRAM:
        return Model(features, fit_logistic(matrix, certain), tuple(labels))
    return Model(
        features, fit_blend(matrix, certain if support is None else support), tuple(labels)
    )


def train_regressor(texts: Sequence[str], scores: Floats, kind: ModelKind) -> Model:
    """Its answers are kept within the range of the scores that it was trained on."""
    bounds = float(scores.min()), float(scores.max())
    features, matrix = _fit_features(texts, kind)
    return Model(features, fit_ridge(matrix, scores), bounds=bounds)


def _fit_features(
    texts: Sequence[str], kind: ModelKind
) -> tuple[NgramFeatures | TfidfFeatures, Matrix]:
    if kind is ModelKind.TFIDF:
        features = TfidfFeatures.fit(texts)
        return features, features.transform(texts)
    counts = NgramCounts(texts)
    columns = counts.columns(np.arange(len(texts)))
    return counts.features(columns), counts.matrix[:, columns]
