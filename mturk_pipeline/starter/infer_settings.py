"""Work out a campaign's settings from a user's own files, as they happen to have them."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

from mturk_pipeline.campaign.controls import LABEL_HEADERS, read_controls
from mturk_pipeline.campaign.items import USUAL_COLUMNS, ItemReader, open_table, read_item_file
from mturk_pipeline.campaign.settings import Columns
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key, label_key
from mturk_pipeline.files.images import file_name, images_and_stacks_in
from mturk_pipeline.files.numbers import column_parser
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.files.tables import Table
from mturk_pipeline.importers.answers import (
    joined_by_bars,
    labels_of,
    plain_answer,
    separator_among,
    takes_several,
)
from mturk_pipeline.importers.votes import VoteFile
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.score import Scale
from mturk_pipeline.records import Item

CONTROL_HEADER = ("id", "text", "component", "context", "document", "label")
MOST_CLASSES_GUESSED = 20
NAMING_ROLES = {"id", "text", "image"}

# A header and rows.
PreparedTable = tuple[Sequence[str], Sequence[Sequence[str | float]]]


@dataclass(slots=True)
class InferredSettings:
    items: Sequence[Item]
    columns: Columns
    made_ids: bool
    # What the controls' labels suggest for the task.
    labels: Sequence[str] = ()
    scale: dict[str, float] = field(default_factory=dict)
    # Tables to use in place of the user's, where a campaign could not use those as they are.
    items_copy: PreparedTable | None = None
    controls_copy: PreparedTable | None = None
    # Another tool's results that the items were taken from.
    votes: VoteFile | None = None
    notes: list[str] = field(default_factory=list)


def infer_settings(
    items: Path, controls: Path | None, named: Columns, question: Question, labels: Sequence[str]
) -> InferredSettings:
    """Read the files, guessing any header that `named` leaves open, and saying so in notes."""
    notes: list[str] = []
    numeric, needs_content = question.is_numeric, not (is_folder(items) or question.columns)
    columns = _with_text(open_table(items, named), named, notes) if needs_content else named
    file = read_item_file(items, columns, items.parent, question.columns)
    if file.problems:
        raise InputError(file.problems)
    inferred = InferredSettings(file.items, columns, made_ids=file.made_ids, notes=notes)
    if controls is None:
        return inferred
    table = open_table(controls, columns, LABEL_HEADERS)
    own = _with_label(table, columns, inferred.items if controls != items else (), numeric, notes)
    if is_folder(items):
        own = _with_file_names(table, own)
    elif needs_content and not ItemReader.of(table, own, []).positions.keys() & NAMING_ROLES:
        own = _with_text(table, own, notes)
    inferred.columns = own
    infer_labels(inferred, table, question, labels)
    if needs_content and controls != items and not any(item.images for item in inferred.items):
        known = read_controls(controls, own, labels=inferred.labels, numeric=numeric)
        _separate_controls(inferred, known, columns)
    return inferred


def infer_labels(
    inferred: InferredSettings, table: Table, question: Question, labels: Sequence[str]
) -> None:
    """Set the labels or the scale that a table of controls suggests."""
    typed = _label_cells(table, inferred.columns)
    if question.is_numeric:
        inferred.scale = scale_for(_numbers(table, typed))
    elif takes_several(question):
        if not question.needs_text and (separator := separator_among(typed, ())):
            typed = joined_by_bars(typed, separator, ())
        inferred.labels = labels or labels_of(question.for_votes(Counter(typed))[0])
    else:
        inferred.labels = labels or _commonest_spellings(list(map(plain_answer, typed)))


def by_file_name(controls: Path, columns: Columns, copies: Path) -> Columns:
    """Paths in the controls lead to the originals, so they are taken as the names of the copies."""
    table = open_table(controls, columns, LABEL_HEADERS)
    at = ItemReader.of(table, columns, []).positions.get("image")
    names = {path.name for path in images_and_stacks_in(copies)}
    if at is None or any(file_name(row[at]) not in names for _, row in table):
        return columns
    return columns.model_copy(update={"id": table.header[at], "image": ""})


def _with_text(table: Table, columns: Columns, notes: list[str]) -> Columns:
    """With no column known to hold the sentences, it is the one with the longest cells."""
    labels = {header_key(name) for name in (*LABEL_HEADERS, *columns.label_headers)}
    cells = {h: each for h, each in _cells_by_header(table).items() if header_key(h) not in labels}
    if ItemReader.of(table, columns, []).has_content or not cells:
        return columns
    header = max(cells, key=lambda header: fmean(map(len, cells[header])))
    if len(header.split()) > 2 and len(header) > fmean(map(len, cells[header])) / 2:
        raise InputError(
            [
                f"{table.path}: its first row, {quote(header)}, looks more like an item than a "
                "header. Add a header, or name this one with --text-column."
            ]
        )
    notes.append(f"{table.path}: took the column {quote(header)} for the text.")
    return columns.model_copy(update={"text": header})


def _with_label(
    table: Table, columns: Columns, items: Sequence[Item], numeric: bool, notes: list[str]
) -> Columns:
    """Labels are in a column that the items lack. Several with shared values are experts'."""
    if columns.label != USUAL_COLUMNS.label or table.find(*LABEL_HEADERS) is not None:
        return columns
    taken = {table.header[at] for at in ItemReader.of(table, columns, []).positions.values()}
    taken = set(map(header_key, [*taken, *(items[0].columns if items else ())]))
    values = {
        header: set(map(label_key, cells))
        for header, cells in _cells_by_header(table).items()
        if header_key(header) not in taken
        and (_are_values(table, cells) if numeric else _are_classes(cells))
    }
    if not values or (len(values) > 1 and not set.intersection(*values.values())):
        raise InputError([table.lacks("'label'", "Name yours with --label-column.")])
    headers = tuple(values)
    notes.append(f"{table.path}: took the labels from {listing(headers)}.")
    return columns.model_copy(update={"label": headers if len(headers) > 1 else headers[0]})


def _with_file_names(table: Table, columns: Columns) -> Columns:
    """The controls of a folder are named by the first column, unless a header says otherwise."""
    if ItemReader.of(table, columns, []).positions.keys() & {"id", "image"}:
        return columns
    return columns.model_copy(update={"id": table.header[0]})


def _separate_controls(
    inferred: InferredSettings, known: Sequence[Item], item_columns: Columns
) -> None:
    """Experts often label some of the items themselves, by id or by copying their rows."""
    by_id = {item.id: item for item in inferred.items}
    by_text = defaultdict(list)
    for each in inferred.items:
        by_text[label_key(each.text)].append(each)
    controls, labelled = [], set()
    for control in known:
        item = by_id.get(control.id)
        if item is None or control.text not in ("", item.text):
            item = _copied_from(control, by_text.get(label_key(control.text), []))
        if item and item.id not in labelled:
            labelled.add(item.id)
            controls.append(replace(item, truth=control.truth))
        elif not control.text:
            problem = f"no item has the id {quote(control.id)}, which the controls give a label."
            raise InputError([f"{problem} Correct the id, or add a column with the text."])
        elif item is None:
            clashes = control.id in by_id
            controls.append(replace(control, id=f"control-{control.id}") if clashes else control)
    # A campaign itself takes an item for the control whose made id it has.
    if labelled and not inferred.made_ids:
        header = list(inferred.items[0].columns)
        inferred.items = [item for item in inferred.items if item.id not in labelled]
        inferred.items_copy = header, [list(item.columns.values()) for item in inferred.items]
        inferred.notes.append(
            f"Your experts labelled {count_of(len(labelled), 'item')}, now used as controls."
        )
    rows = _control_rows(controls)
    if rows != _control_rows(known) or inferred.columns.text != item_columns.text:
        inferred.controls_copy = CONTROL_HEADER, rows
        inferred.columns = item_columns.model_copy(update={"label": USUAL_COLUMNS.label})


def _copied_from(control: Item, same_text: Sequence[Item]) -> Item | None:
    """A control that names no component could be any of the items, unless they all have one."""
    fitting = [item for item in same_text if control.component in ("", item.component)]
    return fitting[0] if len({item.component for item in fitting}) == 1 else None


def _control_rows(controls: Sequence[Item]) -> list[list[str | float]]:
    return [
        [each.id, each.text, each.component, each.context, each.document, each.truth]
        for each in controls
        if isinstance(each.truth, str | float)
    ]


def _cells_by_header(table: Table) -> dict[str, list[str]]:
    """The filled cells of each column that has a header and any."""
    columns = zip(table.header, zip(*(row for _, row in table), strict=True), strict=False)
    filled = {header: [cell for cell in cells if cell.strip()] for header, cells in columns}
    return {header: cells for header, cells in filled.items() if header and cells}


def _are_classes(cells: Sequence[str]) -> bool:
    return 2 <= len(set(map(label_key, cells))) <= min(MOST_CLASSES_GUESSED, len(cells) / 2)


def _are_values(table: Table, cells: Sequence[str]) -> bool:
    numbers = _numbers(table, cells)
    return len(numbers) == len(cells) and len(set(numbers)) > 1


def _numbers(table: Table, cells: Sequence[str]) -> list[float]:
    """Other cells are passed over here. Reading the controls names their rows."""
    numbers, parse = [], column_parser(cells, decimal_comma=table.decimal_comma)
    for cell in cells:
        with suppress(ValueError):
            numbers.append(parse(cell))
    return numbers


def _label_cells(table: Table, columns: Columns) -> list[str]:
    names = columns.label_headers
    found = [table.find(*LABEL_HEADERS) if name == "label" else table.find(name) for name in names]
    if None in found:
        raise InputError([table.lacks(listing(names), "Correct --label-column.")])
    return [
        row[at].strip() for _, row in table for at in found if at is not None and row[at].strip()
    ]


def _commonest_spellings(cells: Sequence[str]) -> list[str]:
    spellings: dict[str, str] = {}
    for cell, _ in Counter(" ".join(cell.split()) for cell in cells).most_common():
        spellings.setdefault(label_key(cell), cell)
    return [spellings[key] for key in sorted(spellings)]


def scale_for(values: Sequence[float]) -> dict[str, float]:
    """Nothing if the values lie on the usual scale, or else a scale that spans them."""
    usual = Scale()
    if all(usual.min <= value <= usual.max for value in values):
        return {}
    low = math.floor(min(values))
    high = max(math.ceil(max(values)), low + 1)
    return {"min": low, "max": high, "step": 1 if high - low > 2 else 0.1}
