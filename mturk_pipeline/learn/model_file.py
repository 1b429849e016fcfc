"""Saves a model as JSON. Loading one runs no code, so a stranger's model is safe to open."""

import codecs
import hashlib
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, JsonValue

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import known_type
from mturk_pipeline.files.sources import MEGABYTE, is_file, open_source
from mturk_pipeline.files.writing import write_text
from mturk_pipeline.learn.clauses import ClauseFinder, Parts
from mturk_pipeline.learn.encoders import Encoder
from mturk_pipeline.learn.model import Features, Linear, Model
from mturk_pipeline.learn.ngrams import NgramFeatures, TfidfFeatures

FORMAT = "mturk-pipeline model"
# Raise it whenever the layout changes, or the way that text becomes features.
VERSION = 2
MAX_BYTES = 512 * MEGABYTE

_MARK = json.dumps(FORMAT).encode()
_OPENING_BYTES = 200


@dataclass(frozen=True, slots=True)
class SavedModel:
    model: Model
    # The campaign's headers by role, so that its own files can be given to `predict`.
    columns: Mapping[str, Any]
    # How the campaign cut its documents into items. It is stored and returned unread.
    documents: Mapping[str, JsonValue] | None
    # Such as "integer", if the campaign's classes did not come in as text.
    class_type: str | None = None


class _Vocabulary(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    # None in an embedding model that has no n-grams.
    words: list[str] | None = None
    # Only tf-idf has these two.
    characters: list[str] = []
    rarity: list[float] | None = None

    def ngrams(self) -> NgramFeatures | TfidfFeatures:
        words = self.words or []
        if any(len(set(terms)) < len(terms) for terms in (words, self.characters)):
            raise ValueError("a term is repeated")
        if self.rarity is None:
            return NgramFeatures(words)
        if len(self.rarity) != len(words) + len(self.characters):
            raise ValueError("the rarities do not fit the terms")
        return TfidfFeatures(words, self.characters, np.array(self.rarity))


class _Stored(_Vocabulary):
    columns: dict[str, Any]
    labels: tuple[str, ...]
    bounds: tuple[float, float] | None
    weights: list[list[float]]
    intercepts: list[float]
    # Format 1 has none of the rest.
    multilabel: bool = False
    terms: dict[str, list[str]] | None = None
    # With terms, the model's own vocabulary is for the first of an item's `Parts`.
    other_parts: list[_Vocabulary] = []
    encoder: Encoder | None = None
    dimensions: int = 0
    documents: dict[str, JsonValue] | None = None
    class_type: Annotated[str, AfterValidator(known_type)] | None = None

    def model(self) -> Model:
        """Raises ValueError if the parts do not fit together."""
        ngrams = [] if self.words is None else [e.ngrams() for e in (self, *self.other_parts)]
        clauses = None if self.terms is None else ClauseFinder(self.terms)
        features = Features(ngrams, clauses, self.encoder, self.dimensions)
        linear = Linear(np.array(self.weights), np.array(self.intercepts))
        outputs, parts = len(self.labels) or 1, len(Parts._fields) if clauses else 1
        if (
            (linear.weights.shape, len(self.intercepts)) != ((outputs, len(features)), outputs)
            or len(ngrams) not in ({0, parts} if self.encoder else {parts})
            or (self.encoder is None) != (self.dimensions == 0)
        ):
            raise ValueError("the weights do not fit the features")
        return Model(features, linear, self.labels, self.bounds, self.multilabel)


def check_replaceable(path: Path) -> None:
    """A model may have any name, so a slip could put it over the items or the database."""
    if is_file(path) and path.stat().st_size and not _read(path, sys.maxsize):
        raise PipelineError(f"{path}: this is not a model, and would be lost. Choose another name.")


def save_model(
    model: Model,
    columns: Mapping[str, Any] | BaseModel,
    path: Path,
    documents: Mapping[str, JsonValue] | None = None,
    class_type: str | None = None,
) -> None:
    """`SavedModel` says what `columns`, `documents` and `class_type` are."""
    features = model.features
    first, *others = [_vocabulary(each) for each in features.ngrams] or [{}]
    stored = {
        **first,
        "columns": dict(columns),
        "labels": model.labels,
        "bounds": model.bounds,
        "weights": model.linear.weights.tolist(),
        "intercepts": model.linear.intercepts.tolist(),
        "multilabel": model.multilabel,
        "terms": features.clauses.terms if features.clauses else None,
        "other_parts": others,
        "encoder": features.encoder,
        "dimensions": features.dimensions,
        "documents": documents,
        "class_type": class_type,
    }
    stored = _Stored.model_validate(stored).model_dump(exclude_unset=True)
    document = {"format": FORMAT, "version": VERSION, "sha256": _digest(stored), "model": stored}
    write_text(json.dumps(document) + "\n", path)


def _vocabulary(ngrams: NgramFeatures | TfidfFeatures) -> dict[str, Any]:
    if isinstance(ngrams, NgramFeatures):
        return {"words": ngrams.words}
    rarity = ngrams.rarity.tolist()
    return {"words": ngrams.words, "characters": ngrams.characters, "rarity": rarity}


def load_model(path: Path) -> SavedModel:
    if not (content := _read(path, MAX_BYTES)):
        raise PipelineError(
            f"{path}: this is not a model of mturk-pipeline. "
            "Give the file that `train FILE -o MODEL` wrote."
        )
    damaged = PipelineError(f"{path}: this model is damaged. Copy it again, or run `train` again.")
    try:
        document = json.loads(content)
        version = int(document["version"])
        if version > VERSION:
            raise PipelineError(
                f"{path}: this model has format {version}, and this release reads up to "
                f"{VERSION}. Upgrade mturk-pipeline, or run `train` again."
            )
        stored = _Stored.model_validate(document["model"])
        # Of the values as read, since a tool may have written 0.0 as 0.
        if _digest(stored.model_dump(exclude_unset=True)) != document["sha256"]:
            raise damaged
        return SavedModel(stored.model(), stored.columns, stored.documents, stored.class_type)
    except (KeyError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise damaged from error


def _read(path: Path, max_bytes: int) -> bytes:
    """Nothing, for another kind of file. The mark may be anywhere, since tools reorder JSON."""
    source = open_source(path, max_bytes)
    is_json = source.read(_OPENING_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()[:1] in b"{["
    content = source.read() if is_json else b""
    return content if _MARK in content else b""


def _digest(stored: object) -> str:
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()
