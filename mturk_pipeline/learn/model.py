"""A trained model. Applying one needs only NumPy and SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import softmax

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.learn.ngrams import Matrix, NgramFeatures
from mturk_pipeline.learn.tfidf import TfidfFeatures


class ModelKind(StrEnum):
    NGRAM = "ngram"
    TFIDF = "tfidf"


@dataclass(frozen=True, slots=True)
class Linear:
    """One row of weights and one intercept for each class, or a single one for a score."""

    weights: Floats
    intercepts: Floats

    def __call__(self, features: Matrix) -> Floats:
        return np.asarray(features @ self.weights.T + self.intercepts)


@dataclass(frozen=True, slots=True)
class Model:
    features: NgramFeatures | TfidfFeatures
    linear: Linear
    # A classifier's classes. A regressor has none.
    labels: tuple[str, ...] = ()
    # The least and greatest score that a regressor gives.
    bounds: tuple[float, float] | None = None

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """A classifier's answer: texts by classes, each row summing to 1."""
        return np.asarray(softmax(self.linear(self.features.transform(texts)), axis=1))

    def scores(self, texts: Sequence[str]) -> Floats:
        """A regressor's answer for each text."""
        scores = self.linear(self.features.transform(texts))[:, 0]
        return np.clip(scores, *self.bounds) if self.bounds else scores
