"""Labels new items with a saved model."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median_low
from typing import Any

from pydantic import ValidationError

from mturk_pipeline.campaign.documents import documents_in
from mturk_pipeline.campaign.items import (
    USUAL_COLUMNS,
    USUAL_HEADERS,
    ItemFile,
    folder_of,
    open_table,
    read_item_file,
    type_for,
)
from mturk_pipeline.campaign.settings import Columns
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.documents.items import NOT_MENTIONED, ItemMaker
from mturk_pipeline.documents.reading import holds_documents
from mturk_pipeline.documents.settings import DocumentSettings
from mturk_pipeline.documents.splitting import split_sentences
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cell_types import cell_text, typed_name
from mturk_pipeline.files.cells import match_label
from mturk_pipeline.files.sources import is_file
from mturk_pipeline.files.tables import TableSource, path_of, split_sheet
from mturk_pipeline.learn import predicting
from mturk_pipeline.learn.estimator import ItemClassifier, ItemRegressor, as_estimator
from mturk_pipeline.learn.model import Model, with_images_in
from mturk_pipeline.learn.model_file import SavedModel, load_model
from mturk_pipeline.learn.predicting import DocumentPrediction, Prediction
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.records import Item
from mturk_pipeline.tabular import Record, Records

# A model of a table of items has this in place of document settings: its longest item's sentences.
MOST_SENTENCES = "most_sentences"
ROWS_COUNTED = 200


def predict(model: str | Path, items: TableSource) -> Records[Prediction]:
    """A label and its probability for each item, in the file's order.

    A model of a campaign of documents takes documents, and splits and masks them as that did.
    """
    saved = load_model(Path(model))
    if maker := _maker_for(items, saved, Path(model)):
        _, originals, shown = _split(items, saved, maker)
        if not originals:
            name = path_of(items) or "The table"
            raise PipelineError(f"{name}: no document mentions a component that this model knows.")
        pairs = zip(predicting.predict_items(saved.model, shown), originals, strict=True)
        placed = (
            replace(each, text=item.text, document=item.document, component=item.component)
            for each, item in pairs
        )
        return _typed(Prediction, placed, saved)
    file = _read_items(items, saved)
    id_type = type_for("id", _columns_of(items, saved), file.items[0].columns, file.types)
    needs_text = file.made_ids and any(item.text for item in file.items)
    pairs = zip(predicting.predict_items(saved.model, file.items), file.items, strict=True)
    named = (
        replace(each, id=typed_name(item.id, id_type), text=item.text if needs_text else None)
        for each, item in pairs
    )
    return _typed(Prediction, named, saved)


def predict_documents(
    model: str | Path, items: TableSource, *, any_label: str | None = None
) -> Records[DocumentPrediction]:
    """A label for each document and component, from the mean of its sentences' probabilities.

    With `any_label`, a single sentence of that class gives the whole its label. A model of a
    campaign of documents says `not mentioned` for each component that a document lacks.
    """
    saved = load_model(Path(model))
    decisive = None if any_label is None else _label_of(saved.model, any_label, Path(model))
    if maker := _maker_for(items, saved, Path(model)):
        documents, _, shown = _split(items, saved, maker)
        mentioned = {
            (each.document, each.component): each
            for each in predicting.predict_documents(saved.model, shown, decisive)
        }
        cells = (
            mentioned.get(cell) or DocumentPrediction(*cell, NOT_MENTIONED, None, 0)
            for cell in product(documents, maker.settings.components or [""])
        )
        return _typed(DocumentPrediction, cells, saved)
    file = _read_items(items, saved)
    if strays := [item.id for item in file.items if not item.document]:
        raise PipelineError(
            f"{file.path}: no document is named for {count_of(len(strays), 'item')}, the first "
            f"being {quote(strays[0])}. Give each one in a 'document' column."
        )
    found = predicting.predict_documents(saved.model, file.items, decisive)
    return _typed(DocumentPrediction, found, saved)


def load_estimator(model: str | Path) -> ItemClassifier | ItemRegressor:
    """A saved model as a fitted scikit-learn estimator.

    It takes a list of texts, or a data frame with the columns `text`, `component` and `image`.
    """
    saved = load_model(Path(model))
    return as_estimator(saved.model, saved.class_type)


def _typed(record_type: type[Record], found: Iterable[Any], saved: SavedModel) -> Records[Record]:
    """With the classes in the type that the model's campaign had them in."""

    def typed(label: object) -> object:
        if isinstance(label, tuple):
            return tuple(map(typed, label))
        return typed_name(label, saved.class_type) if isinstance(label, str) else label

    if saved.class_type:
        found = (replace(each, label=typed(each.label)) for each in found)
    return Records(record_type, found)


def _label_of(model: Model, typed: str, path: Path) -> str:
    if not model.labels:
        raise PipelineError(f"{path}: this model gives scores, not classes. Leave out --any.")
    if model.multilabel:
        raise PipelineError(
            f"{path}: this model already gives a document every label that one of its sentences "
            "has. Use --by-document without --any."
        )
    try:
        return match_label(cell_text(typed), model.labels)
    except ValueError as error:
        raise PipelineError(f"--any: {error}") from error


def _maker_for(source: TableSource, saved: SavedModel, model: Path) -> ItemMaker | None:
    """None where the model knows no documents, or the table is already one of items."""
    if not saved.documents or MOST_SENTENCES in saved.documents:
        return None
    try:
        settings = DocumentSettings.model_validate(saved.documents)
    except ValidationError as error:
        cause = "it splits documents in a way that this release does not know"
        raise PipelineError(f"{model}: {cause}. Upgrade, or run `train` again.") from error
    is_table = not holds_documents(source) and _can_be_read_twice(source)
    if is_table and open_table(source, USUAL_COLUMNS).find("component", "shared_id") is not None:
        return None
    return ItemMaker(settings)


def _split(
    source: TableSource, saved: SavedModel, maker: ItemMaker
) -> tuple[list[str], Sequence[Item], Sequence[Item]]:
    """The documents' ids, and their items as written and as workers would have got them."""
    columns = USUAL_COLUMNS if holds_documents(source) else _columns_of(source, saved)
    ids, originals, masked, notes = [], DiskList[Item](), DiskList[Item](), list[str]()
    for document in documents_in(source, columns, notes):
        ids.append(document.id)
        for original, shown in maker.occurrences_in(document):
            originals.append(original)
            masked.append(replace(shown, id=original.id, document=original.document))
    for note in notes:
        logging.getLogger(__name__).warning("%s", note)
    return ids, originals, masked


def _can_be_read_twice(source: TableSource) -> bool:
    """A pipe cannot."""
    return (path := path_of(source)) is None or is_file(split_sheet(path)[0])


def _columns_of(source: TableSource, saved: SavedModel) -> Columns:
    """The campaign's own headers where the table has them, and else the usual ones."""
    headers = {role: str(saved.columns.get(role, role)) for role in USUAL_HEADERS}
    campaigns = USUAL_COLUMNS.model_copy(update=headers)
    if campaigns == USUAL_COLUMNS or not _can_be_read_twice(source):
        return USUAL_COLUMNS
    table = open_table(source, campaigns)
    return Columns(**{r: name for r, name in headers.items() if table.find(name) is not None})


def _read_items(source: TableSource, saved: SavedModel) -> ItemFile:
    file = read_item_file(source, _columns_of(source, saved), folder_of(source))
    if file.problems:
        raise InputError(file.problems)
    _refuse_documents(file, saved)
    try:
        saved.model.features.check(file.items)
    except PipelineError as error:
        raise PipelineError(f"{file.path}: {error}") from error
    return replace(file, items=DiskList(with_images_in(folder_of(source), file.items)))


def _refuse_documents(file: ItemFile, saved: SavedModel) -> None:
    """A model of sentences would give a whole report one label, and a meaningless one."""
    about = saved.documents or {}
    most = 1 if about.get("unit") == "sentence" else about.get(MOST_SENTENCES)
    if not isinstance(most, int) or not most:
        return
    typical = median_low(len(split_sentences(each.text)) for each in file.items[:ROWS_COUNTED])
    if typical > 2 * most:
        cure = (
            "Train on a campaign from `init --documents`, or give a row for each sentence."
            if MOST_SENTENCES in about
            else "To have them split, remove the column 'component'."
        )
        raise PipelineError(
            f"{file.path}: these look like whole documents. A typical row has {typical} sentences, "
            f"and the model learnt from items of at most {most}. {cure}"
        )
