"""Read a table with a row for each vote or span: find its columns, and check guessed ones."""

import json
from collections.abc import Iterator, Mapping
from itertools import islice
from operator import itemgetter

import numpy as np

from mturk_pipeline.errors import InputError
from mturk_pipeline.files.categorical_columns import CategoricalColumns, Chunk
from mturk_pipeline.files.cells import header_key, unguarded, without_point
from mturk_pipeline.files.numbers import NO_NUMBER
from mturk_pipeline.files.tables import Table, TableSource, path_of, read_table
from mturk_pipeline.importers.vote_fields import USUAL_HEADERS
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import CANT_TELL, Question
from mturk_pipeline.questions.partial import NOTHING
from mturk_pipeline.questions.spans import Span

OPTIONAL = ("confidence", "seconds", "time", "question")
# Real archives repeat up to about a twelfth of their votes.
USUAL_REPEATS = 0.1
ROWS_COMPARED = 20_000
OFFSET_HEADERS = (("start", "start_offset", "begin"), ("end", "end_offset", "stop"))
MAX_DIGITS = 9
ANSWERS_AT_ONCE = 10_000


def find_columns(table: Table, columns: Mapping[str, str], question: Question) -> dict[str, int]:
    """Each role's position in a row."""
    positions: dict[str, int] = {}
    named = {table.find(header) for header in columns.values() if header}
    for role in [*(["left", "right"] if question.compares else ["item"]), "worker", "label"]:
        names = _headers(table, role, columns, question)
        found = (at for at in map(table.find, names) if at is not None)
        position = next((at for at in found if role in columns or at not in named), None)
        if position is not None:
            positions[role] = position
            continue
        cure = f"Rename one, or name it with --column {role}=HEADER."
        if role == "item" and table.find("left", "winner") is not None:
            cure = "These look like comparisons, which need --task rank."
        table.problems.append(table.lacks(quote(columns.get(role, role)), cure))
    if positions.keys() == {"item"}:
        table.problems.append(
            f"{table.path}: each vote needs a row of its own. If each worker has a column, "
            "put those one below another, under the headers item, worker and label."
        )
    for role in OPTIONAL:
        position = table.find(*_headers(table, role, columns, question))
        if position is not None and (role in columns or position not in positions.values()):
            positions[role] = position
        elif columns.get(role):
            cure = f"Correct --column {role}=HEADER."
            table.problems.append(table.lacks(quote(columns[role]), cure))
    table.raise_problems()
    return positions


def _headers(table: Table, role: str, columns: Mapping[str, str], question: Question) -> list[str]:
    names = list(filter(None, [columns[role]])) if role in columns else [*USUAL_HEADERS[role]]
    if role != "label":
        return names
    if role in columns:  # it may name the rows of one question, and not a column
        return names + [*USUAL_HEADERS[role]] * (table.find("question") is not None)
    # crowd-kit has typed answers under `text` or `output`.
    return [question.name, *names, *["text", "output"] * (not question.has_consensus)]


def guessed(
    table: Table, positions: Mapping[str, int], columns: Mapping[str, str]
) -> dict[str, str]:
    """The headers that were guessed for a role, where they differ from the role's name."""
    headers = {role: table.header[at] for role, at in positions.items() if role not in columns}
    return {role: header for role, header in headers.items() if header_key(header) != role}


def plain_chunks(table: Table, positions: Mapping[str, int], question: Question) -> Iterator[Chunk]:
    start, end = (table.find(*names) for names in OFFSET_HEADERS)
    if question.part_columns and start is not None and end is not None:
        yield from _span_chunks(table, positions, start, end)
        return
    for numbers, rows in table.blocks():
        cells = list(zip(*rows, strict=True))
        yield numbers, {role: cells[position] for role, position in positions.items()}


def by_item(known: TableSource) -> TableSource:
    """crowd-kit's `true_labels`, a series by `task`, as a table of `item` and `label`."""
    if path_of(known) or len((table := read_table(known)).header) != 2 or table.header[0] != "task":
        return known
    return [{"item": item, "label": label} for _, (item, label) in table]


def keep_one_question(table: Table, cells: CategoricalColumns, name: str) -> bool:
    """Keep the rows that have `name` under `question`, and say whether there were any.

    That column may also hold each item's own question, which is no reason to refuse the file.
    """
    if "question" not in cells.codes:
        return False
    if (wanted := cells.among("question", {name.casefold()})).any():
        cells.keep(wanted)
        return True
    roles = [role for role in ("item", "left", "right", "worker") if role in cells.codes]
    if _distinct(cells, *roles, "question") > _distinct(cells, *roles):
        names = listing([each for each, _ in cells.counts("question")])
        raise InputError(
            [
                f"{table.path}: its workers answer several questions about one item: {names}. "
                "Choose one with --column label=QUESTION."
            ]
        )
    return False


def check_item_column(
    table: Table, cells: CategoricalColumns, positions: Mapping[str, int]
) -> None:
    """Refuse a guessed column that holds a category or a row's number, and not the item."""
    votes, header = len(cells.row), table.header[positions["item"]]
    repeats, items = votes - _distinct(cells, "item", "worker"), _distinct(cells, "item")
    if items < votes and repeats <= USUAL_REPEATS * votes:
        return
    better = _better_item_column(table, positions, repeats / votes)
    if better or repeats * 2 > votes:
        outcome = f"{repeats:,} of its {votes:,} votes would be repeats"
        raise InputError(
            [
                f"{table.path}: with the column {quote(header)} for the item, it has "
                f"{count_of(items, 'item')}, and {outcome if repeats else 'each has one vote'}. "
                f"Name the items' column with --column item={better or 'HEADER'}, or confirm "
                f"this one with --column item={header}."
            ]
        )


def _better_item_column(table: Table, positions: Mapping[str, int], repeats: float) -> str | None:
    """A column whose values recur, and with which at most half as many votes are repeats."""
    rows = [row for _, row in islice(table, ROWS_COMPARED)]
    workers = [row[positions["worker"]] for row in rows]
    for at, header in enumerate(table.header):
        column = [row[at] for row in rows]
        is_free = header and at not in positions.values() and all(column)
        if is_free and 1 < len(set(column)) <= len(rows) / 2:
            left = len(rows) - len(set(zip(column, workers, strict=True)))
            if left <= len(rows) * repeats / 2:
                return header
    return None


def _distinct(cells: CategoricalColumns, *roles: str) -> int:
    """The number of combinations of these columns' values."""
    key = np.zeros(len(cells.row), np.int64)
    for count, role in enumerate(roles):
        if count > 1:  # a third factor could overflow
            key = np.unique(key, return_inverse=True)[1]
        key = key * len(cells.values[role]) + cells.codes[role]
    key.sort()
    return int(np.count_nonzero(np.diff(key))) + bool(len(key))


def _span_chunks(
    table: Table, positions: Mapping[str, int], start: int, end: int
) -> Iterator[Chunk]:
    """Join the rows of each answer, one for each span. Its other cells are from the first row."""
    key_of = itemgetter(*(positions[r] for r in ("item", "worker", "question") if r in positions))
    others = {role: at for role, at in positions.items() if role != "label"}
    answers: dict[tuple[str, ...], tuple[int, list[str], list[Span | str]]] = {}
    for number, cells in table:
        key = tuple(map(str.strip, key_of(cells)))
        if key not in answers:
            answers[key] = number, [cells[at] for at in others.values()], []
        try:
            answers[key][2].append(_span(cells[start], cells[end], cells[positions["label"]]))
        except ValueError as error:
            table.complain(number, str(error))
    remaining = iter(answers.values())
    while block := list(islice(remaining, ANSWERS_AT_ONCE)):
        numbers, rows, spans = zip(*block, strict=True)
        columns = dict(zip(others, zip(*rows, strict=True), strict=True))
        yield numbers, {**columns, "label": list(map(_spans_cell, spans))}


def _span(start: str, end: str, label: str) -> Span | str:
    """A row without offsets says that there is nothing to mark, or that the worker cannot tell."""
    start, end = without_point(start.strip()), without_point(end.strip())
    label = unguarded(label.strip())
    if all(each.isdecimal() and len(each) <= MAX_DIGITS for each in (start, end)):
        if int(start) < int(end) and label:
            return int(start), int(end), label
    elif {start.casefold(), end.casefold()} <= NO_NUMBER and (
        label.casefold() in {*NO_NUMBER, NOTHING, CANT_TELL}
    ):
        return label
    raise ValueError(
        f"{quote(start)} to {quote(end)} with the label {quote(label)} is not a span. Give a start "
        "from 0, a greater end and a label, or leave all three empty for nothing marked."
    )


def _spans_cell(given: list[Span | str]) -> str:
    spans = [each for each in given if isinstance(each, tuple)]
    return CANT_TELL if CANT_TELL in given and not spans else json.dumps(spans)
