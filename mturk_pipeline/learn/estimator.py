"""A trained model as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import typed_name
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.frames import in_memory
from mturk_pipeline.files.sources import InputFile
from mturk_pipeline.files.tables import name_of
from mturk_pipeline.learn.clauses import Terms
from mturk_pipeline.learn.model import Linear, Model, ModelKind
from mturk_pipeline.learn.ngrams import NgramFeatures
from mturk_pipeline.learn.predicting import predict_outputs
from mturk_pipeline.learn.training import Learner, train_model
from mturk_pipeline.records import Item
from mturk_pipeline.tabular import Tabular

_FIELDS = ("text", "component", "image")


class ItemEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes strings, or dicts or a data frame with `text`, `component` and `image`.

    `fit` trains a new model with the same settings, so cross-validation works.
    """

    model_: Model

    def __init__(
        self, kind: str = "ngram", encoder: str | None = None, terms: Terms | None = None
    ) -> None:
        self.kind, self.encoder, self.terms = kind, encoder, terms

    def _train(self, rows: Any, values: Sequence[Any], labels: Sequence[str] = ()) -> Self:
        items = _items(rows)
        check_consistent_length(items, values)
        learner = Learner(ModelKind(self.kind), self.encoder, self.terms or {})
        self.model_ = train_model(items, values, labels, learner)
        return self

    def _outputs(self, rows: Any) -> Floats:
        check_is_fitted(self)
        return predict_outputs(self.model_, _items(rows))


class ItemClassifier(ClassifierMixin, ItemEstimator):  # type: ignore[misc]
    """A multilabel model takes and gives items by `classes_`, with a 1 for each ticked label."""

    def fit(self, rows: Any, y: Any) -> Self:
        y = np.asarray(y)
        if y.ndim == 1 or y.shape[1] == 1:
            self.classes_, numbers = np.unique(y.ravel(), return_inverse=True)
            values: list[Any] = [str(number) for number in numbers]
        else:
            self.classes_ = np.arange(y.shape[1])
            values = [[str(number) for number in np.flatnonzero(row)] for row in y]
        return self._train(rows, values, [str(number) for number in range(len(self.classes_))])

    def predict_proba(self, rows: Any) -> Floats:
        return self._outputs(rows)

    def predict(self, rows: Any) -> Any:
        probabilities = self._outputs(rows)
        if self.model_.multilabel:
            return (probabilities > 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]


class ItemRegressor(RegressorMixin, ItemEstimator):  # type: ignore[misc]
    def fit(self, rows: Any, y: Any) -> Self:
        return self._train(rows, np.ravel(y).tolist())

    def predict(self, rows: Any) -> Floats:
        return self._outputs(rows)[:, 0]


def as_estimator(model: Model, class_type: str | None = None) -> ItemClassifier | ItemRegressor:
    features = model.features
    if features.encoder is not None:
        kind = ModelKind.EMBEDDING
    else:
        kind = ModelKind.NGRAM if isinstance(features.ngrams[0], NgramFeatures) else ModelKind.TFIDF
    estimator = (ItemClassifier if model.labels else ItemRegressor)(
        kind.value,
        features.encoder.name if features.encoder else None,
        features.clauses.terms if features.clauses else None,
    )
    if model.labels:
        # Scikit-learn's metrics take the columns of probabilities to be in sorted order.
        classes = np.array([typed_name(label, class_type) for label in model.labels])
        order = np.argsort(classes)
        estimator.classes_ = classes[order]
        linear = Linear(model.linear.weights[order], model.linear.intercepts[order])
        model = replace(model, linear=linear, labels=tuple(model.labels[at] for at in order))
    estimator.model_ = model
    return estimator


def _items(rows: Any) -> list[Item]:
    if isinstance(rows, str | Mapping):
        raise PipelineError("An estimator takes many items. Put a single one in a list.")
    if isinstance(rows, Tabular) or hasattr(rows, "collect_schema") or hasattr(rows, "columns"):
        table = in_memory(rows, InputFile(name_of(rows)))
        keys = list(map(header_key, table.header or ()))
        keys = ["text"] if len(keys) == 1 and keys != ["image"] else keys
        rows = [dict(zip(keys, row, strict=True)) for row in table.rows()]
    elif hasattr(rows, "to_pylist"):  # an Arrow column
        rows = rows.to_pylist()
    elif isinstance(rows, np.ndarray) and rows.shape[1:] == (1,):
        rows = rows[:, 0]
    return [_item(str(number), row) for number, row in enumerate(rows)]


def _item(item_id: str, row: Any) -> Item:
    if isinstance(row, Item):
        return row
    cells = row if isinstance(row, Mapping) else {"text": row}
    # A frame's missing cell is None or NaN.
    text, component, image = (
        str(cell) if isinstance(cell := cells.get(name), str | PurePath) else "" for name in _FIELDS
    )
    return Item(item_id, text, component=component, images=(image,) if image else ())
