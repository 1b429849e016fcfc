"""Trains the paper's classifier again and again on parts of one corpus, to compare the parts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mturk_pipeline.consensus.votes import Ints
from mturk_pipeline.learn.fitting import fit_logistic
from mturk_pipeline.learn.metrics import Quality, class_quality
from mturk_pipeline.learn.ngrams import NgramCounts


@dataclass(frozen=True, slots=True)
class Sample:
    """Rows of the corpus, each with the class that it is given."""

    rows: Ints
    classes: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: Ints) -> "Sample":
        return Sample(self.rows[positions], self.classes[positions])

    def draw(self, size: int, rng: np.random.Generator, *, replace: bool = False) -> "Sample":
        return self.take(rng.choice(len(self), size, replace=replace))


class Trials:
    """N-grams are counted once. Each trial still takes its vocabulary from its training rows."""

    def __init__(self, texts: Mapping[str, str], labels: Sequence[str]) -> None:
        self.items, self.labels = tuple(texts), labels
        self._row = {item: row for row, item in enumerate(texts)}
        self._counts = NgramCounts(list(texts.values()))

    def sample(self, labelled: Mapping[str, str | float]) -> Sample:
        """These items in the order of their ids, so that a file's row order changes nothing."""
        items = sorted(labelled)
        return Sample(
            np.array([self._row[item] for item in items], dtype=int),
            np.array([self.labels.index(labelled[item]) for item in items], dtype=int),
        )

    def predict(self, train: Sample, test: Sample) -> Ints:
        columns, matrix = self._counts.columns(train.rows), self._counts.matrix
        certain = np.eye(len(self.labels))[train.classes]
        linear = fit_logistic(matrix[train.rows][:, columns], certain)
        return np.asarray(linear(matrix[test.rows][:, columns]).argmax(axis=1))

    def quality(self, train: Sample, test: Sample) -> Quality:
        return class_quality(test.classes, self.predict(train, test), self.labels)

    def on_subsamples(
        self, train: Sample, test: Sample, size: int, repeats: int, rng: np.random.Generator
    ) -> list[Quality]:
        """Subsamples are drawn without replacement, so at full size there is only one."""
        if size >= len(train):
            return [self.quality(train, test)]
        return [self.quality(train.draw(size, rng), test) for _ in range(repeats)]
