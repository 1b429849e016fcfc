"""Headers and labels as people type them, and as spreadsheets change them."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from mturk_pipeline.characters import plain
from mturk_pipeline.messages import listing, quote

FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
# What R, pandas, SQL and Excel write for a missing value. Any of them may also be a real label.
MISSING_MARKS = ("NA", "<NA>", "NaN", "nan", "NULL", "#N/A")
_WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]0+")


def header_key(header: str) -> str:
    """For comparing headers, so that `Worker ID`, `worker_id` and `WorkerId` are the same."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", header)).casefold()


def label_key(label: str) -> str:
    """For comparing labels. It ignores case, spacing, `1.0` for `1`, and doccano's `["glad"]`."""
    if label.startswith('["') and len(entries := list_cell(label)) == 1:
        label = entries[0]
    return without_point(plain(unguarded(label)).casefold())


def without_point(cell: str) -> str:
    """`1` for the `1.0` that a spreadsheet or pandas makes of it."""
    whole = _WHOLE_FLOAT.fullmatch(cell)
    return whole[1] if whole else cell


def unguarded(cell: str) -> str:
    """Without the apostrophe that our CSV files put before what a spreadsheet would run."""
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell, 1) else cell


def list_cell(cell: str) -> list[str]:
    """The entries of a cell that is a list in JSON or as pandas saves one, or is joined by `|`."""
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(str, json.loads(cell)))
    # numpy prints no commas, and Python would join those entries into one.
    if cell.startswith("['") and cell.endswith("]") and "' '" not in cell:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(str, ast.literal_eval(cell)))
    return cell.split("|") if cell else []


def match_label(typed: str, labels: Sequence[str]) -> str:
    """The label that was meant. Raises ValueError with the cause and cure."""
    if typed in labels:
        return typed
    for label in labels:
        if label_key(label) == label_key(typed):
            return label
    raise ValueError(f"{quote(typed)} is not a label. Use one of {listing(labels)}.")


def notes_on_missing_marks(labels: Iterable[str]) -> Iterator[str]:
    for label in labels:
        if label in MISSING_MARKS:
            yield f"{quote(label)} counts as a label. If it marks a missing one, empty those cells."


def with_component(text: str, component: str) -> str:
    """An item's name in a file of votes, where one text is judged for several components."""
    return f"{text.strip()} | {component.strip()}" if component.strip() else text
