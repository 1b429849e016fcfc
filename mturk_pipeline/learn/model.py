"""A trained model: the features that it takes from an item, and a linear function of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.errors import Choice, PipelineError
from mturk_pipeline.files.images import is_url
from mturk_pipeline.learn.clauses import PART_SCALES, ClauseFinder
from mturk_pipeline.learn.encoders import Encoder
from mturk_pipeline.learn.ngrams import Matrix, NgramFeatures, TfidfFeatures
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.records import Item


class ModelKind(Choice):
    NGRAM = "ngram"
    TFIDF = "tfidf"
    EMBEDDING = "embedding"


@dataclass(frozen=True, slots=True)
class Features:
    """The n-grams of an item's texts, followed by its vector. A model may lack either."""

    # One for each of the columns that `texts` gives.
    ngrams: Sequence[NgramFeatures | TfidfFeatures] = ()
    # Given where the training items had components.
    clauses: ClauseFinder | None = None
    encoder: Encoder | None = None
    dimensions: int = 0

    def __len__(self) -> int:
        return sum(map(len, self.ngrams)) + self.dimensions

    @property
    def words(self) -> list[str]:
        """The words and phrases of the training text that the model holds."""
        return [word for each in self.ngrams for word in each.words]

    @property
    def reads_images(self) -> bool:
        return self.encoder is not None and self.encoder.reads_images

    def check(self, items: Sequence[Item]) -> None:
        """Refuse items that lack what the model reads."""
        wanted = "image" if self.reads_images else "text"
        if empty := [e.id for e in items if not (e.images if self.reads_images else e.text)]:
            raise PipelineError(
                f"there is no {wanted} for {count_of(len(empty), 'item')}, the first being "
                f"{quote(empty[0])}. This model reads the {wanted}, so add it or leave them out."
            )

    def texts(self, items: Sequence[Item]) -> list[Sequence[str]]:
        """One column of whole texts or, with components, a column for each of their `Parts`."""
        if self.clauses is None:
            return [[item.text for item in items]]
        return list(zip(*map(self.clauses.parts, items), strict=True))

    def ngram_matrix(self, items: Sequence[Item]) -> Matrix:
        parts = zip(self.ngrams, self.texts(items), PART_SCALES, strict=False)
        blocks = [each.transform(texts) * scale for each, texts, scale in parts]
        return sparse.hstack(blocks, format="csr")

    def vectors(self, items: Sequence[Item]) -> Floats:
        assert self.encoder is not None
        if self.reads_images:
            return self.encoder.image_vectors([item.images for item in items])
        texts = self.texts(items)[0]
        if self.clauses is not None:
            texts = [f"{item.component}: {text}" for item, text in zip(items, texts, strict=True)]
        return self.encoder.text_vectors(texts)

    def transform(self, items: Sequence[Item]) -> Matrix:
        blocks = [self.ngram_matrix(items)] if self.ngrams else []
        if self.encoder is not None:
            blocks.append(sparse.csr_matrix(self.vectors(items)))
        return sparse.hstack(blocks, format="csr")


@dataclass(frozen=True, slots=True)
class Linear:
    """One row of weights and one intercept for each label, or a single one for a score."""

    weights: Floats
    intercepts: Floats

    def __call__(self, features: Matrix) -> Floats:
        return np.asarray(features @ self.weights.T + self.intercepts)


@dataclass(frozen=True, slots=True)
class Model:
    features: Features
    linear: Linear
    # A regressor has none.
    labels: tuple[str, ...] = ()
    # The least and greatest score that a regressor gives.
    bounds: tuple[float, float] | None = None
    # An item may have any number of the labels.
    multilabel: bool = False

    def probabilities(self, items: Sequence[Item | str]) -> Floats:
        """Items by labels. Each row sums to 1, unless the model is multilabel."""
        logits = self.linear(self.features.transform(as_items(items)))
        return np.asarray(expit(logits) if self.multilabel else softmax(logits, axis=1))

    def scores(self, items: Sequence[Item | str]) -> Floats:
        """A regressor's answer for each item."""
        scores = self.linear(self.features.transform(as_items(items)))[:, 0]
        return np.clip(scores, *self.bounds) if self.bounds else scores


def as_items(items: Sequence[Item | str]) -> list[Item]:
    """A string stands for an item with that text."""
    return [Item(str(n), each) if isinstance(each, str) else each for n, each in enumerate(items)]


def with_images_in(folder: Path, items: Sequence[Item]) -> list[Item]:
    """The items with paths that a model can open, from paths that are relative to `folder`."""
    return [
        replace(item, images=tuple(e if is_url(e) else str(folder / e) for e in item.images))
        if item.images
        else item
        for item in items
    ]
