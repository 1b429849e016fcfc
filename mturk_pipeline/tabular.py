"""How results look in a notebook, and how those that are tables become data frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from html import escape
from itertools import islice
from typing import Any, TypeVar

from mturk_pipeline.errors import import_extra

ROWS_SHOWN, CHARACTERS_SHOWN = 20, 200
# Left to itself, pandas makes floats of whole numbers that have a gap, and rounds the large ones.
_DTYPES_WITH_GAPS = {int: "Int64", bool: "boolean"}

# A header and rows.
Cells = tuple[Sequence[str], Iterable[Sequence[Any]]]
Record = TypeVar("Record")


class Tabular(ABC):
    """A result that is a table. Any function that takes a table takes it too."""

    __slots__ = ()

    @abstractmethod
    def table(self) -> Cells:
        """The header and the rows."""

    def to_pandas(self) -> Any:
        """The table as a pandas frame."""
        pandas = import_extra("pandas", extra="pandas", needed_for="to_pandas()")
        header, rows = self.table()
        columns = list(zip(*rows, strict=True)) or [()] * len(header)
        series = [pandas.Series(cells, dtype=_dtype(cells)) for cells in columns]
        return pandas.concat(series, axis="columns").set_axis(list(header), axis="columns")

    def _repr_html_(self) -> str:
        header, rows = self.table()
        first = list(islice(rows, ROWS_SHOWN + 1))
        notes = [*getattr(self, "notes", ())]
        if len(first) > ROWS_SHOWN:
            notes.insert(0, f"The first {ROWS_SHOWN} rows. to_pandas() gives them all.")
        return _html([_row("th", header), *(_row("td", row) for row in first[:ROWS_SHOWN])], notes)


class Records(list[Record], Tabular):
    """A list of dataclasses, with a column for each field. An unused optional field has none."""

    def __init__(self, record_type: type[Record], records: Iterable[Record]) -> None:
        super().__init__(records)
        self._record_type: Any = record_type

    def table(self) -> Cells:
        header = [
            field.name
            for field in fields(self._record_type)
            if field.default is not None or any(getattr(r, field.name) is not None for r in self)
        ]
        return header, ([getattr(record, name) for name in header] for record in self)


class Summary:
    """A dataclass of figures. A notebook shows a row for each one that is set, and the notes."""

    __slots__ = ()

    def _repr_html_(self) -> str:
        return _html([_row("td", row) for row in _figures(self)], getattr(self, "notes", ()))


def in_iframe(page: str) -> str:
    """A whole page for a notebook, which the page's styles and scripts then cannot touch."""
    # Without a base of its own, a link within the page would load the notebook's address.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    style = "width: 100%; height: 40em; border: 0; background: white"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{escape(page)}"></iframe>'


def _figures(summary: Any, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name in (field.name for field in fields(summary) if field.name != "notes"):
        if isinstance(value := getattr(summary, name), Summary):
            yield from _figures(value, f"{name}.")
        elif value not in (None, (), [], {}):
            yield prefix + name, value


def _dtype(cells: Sequence[object]) -> str | None:
    types = set(map(type, cells))
    return next((n for t, n in _DTYPES_WITH_GAPS.items() if types == {t, type(None)}), None)


def _html(rows: Iterable[str], notes: Iterable[str]) -> str:
    below = "".join(f"<p>{escape(note)}</p>" for note in notes)
    # The classes keep a notebook from reading "$5 or $6" as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{"".join(rows)}</table>{below}</div>'


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(_shown(cell))}</{tag}>' for cell in cells)}</tr>"


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        cell = round(cell, 4) or cell
    text = "" if cell is None else str(cell)
    return text if len(text) <= CHARACTERS_SHOWN else text[:CHARACTERS_SHOWN] + "…"
