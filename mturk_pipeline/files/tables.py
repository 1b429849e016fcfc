"""One reader for every table: CSV, TSV, JSON Lines, xlsx, Parquet, plain lines or a data frame."""

import os
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from mturk_pipeline.errors import InputError
from mturk_pipeline.files import formats
from mturk_pipeline.files.cell_types import ColumnTypes
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.formats import MAX_COLUMNS, NO_DELIMITER, BadRow, RawTable
from mturk_pipeline.files.numbers import column_parser, parse_number
from mturk_pipeline.files.sources import MEGABYTE, InputFile, open_source
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.tabular import Tabular

MAX_FILE_BYTES = 2048 * MEGABYTE
MAX_PROBLEMS = 1_000
HEADER_WITHIN_ROWS = 30
# A block this small stays in the processor's cache, and is freed before garbage collection.
BLOCK_ROWS = 512

DELIMITERS = (",", "\t", ";", "|")
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
# MTurk's batch files name these columns and leave them out of every row.
UNFILLED_COLUMNS = ["approve", "reject"]
OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected workbook. Save it as plain xlsx or CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF. Save the table as xlsx or CSV",
}

_SHEET = re.compile(r"(.*?\.xls[xm])#(.+)", re.IGNORECASE)

Block = tuple[Sequence[int], list[list[str]]]


class Frame(Protocol):
    """A pandas or polars frame, or an Arrow table."""

    @property
    def columns(self) -> Any: ...


class Dataset(Protocol):
    """A Hugging Face dataset."""

    @property
    def column_names(self) -> Any: ...


TableSource: TypeAlias = (
    str | os.PathLike[str] | Frame | Dataset | Tabular | Sequence[Mapping[str, Any]]
)


@dataclass(slots=True)
class Table:
    """A header, and rows that are read as they are asked for. Every cell is a string, as typed.

    Rows are numbered as a spreadsheet would show them. A row that cannot be used is left out and
    described in `problems`, to which callers add their own before they call `raise_problems`.
    """

    # For messages. A table in memory has a name such as `<DataFrame>`.
    path: Path
    header: tuple[str, ...]
    raw: RawTable
    header_row: int
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _faulty_rows: list[int] = field(default_factory=list, init=False)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        for numbers, rows in self.blocks():
            yield from zip(numbers, rows, strict=True)

    def blocks(self) -> Iterator[Block]:
        """Row numbers and rows, some hundreds at a time, for those who read by column."""
        first, untidy = self.header_row + 1, {"", *self._header_starts}
        with closing(self.raw.rows()) as all_rows:
            body = islice(all_rows, self.header_row, None)
            while rows := list(islice(body, BLOCK_ROWS)):
                numbers = range(first, first + len(rows))
                first += len(rows)
                is_even = set(map(len, rows)) == {len(self.header)}
                has_lines = self.raw.delimiter and "\n" in "".join(chain.from_iterable(rows))
                if is_even and not has_lines and untidy.isdisjoint([r[0].strip() for r in rows]):
                    yield numbers, rows
                elif (block := self._tidy(numbers, rows))[1]:
                    yield block

    def find(self, *names: str) -> int | None:
        """The column with the first of these names, whatever its case and spacing."""
        keys = [header_key(header) for header in self.header]
        for name in names:
            if name in self.header:
                return self.header.index(name)
            if header_key(name) in keys:
                return keys.index(header_key(name))
        return None

    def lacks(self, column: str, cure: str) -> str:
        """The message for a column that is not there."""
        return f"{self.path}: there is no {column} column, only {listing(self.header)}. {cure}"

    @property
    def types(self) -> ColumnTypes:
        """The columns that came in typed. `cell_types.typed_value` gives their cells back."""
        return {name.strip(): kind for name, kind in self.raw.types.items()}

    @property
    def decimal_comma(self) -> bool:
        """Spreadsheets separate by semicolons where the comma is the decimal mark."""
        return self.raw.delimiter == ";"

    def number(self, cell: str) -> float:
        return parse_number(cell, decimal_comma=self.decimal_comma)

    def number_parser(self, *positions: int) -> Callable[[str], float]:
        """For the cells of these columns, which together may show what `1.234` means."""
        rows = islice(self.raw.rows(), self.header_row, None)
        cells = (row[at] for row in rows for at in positions if at < len(row))
        return column_parser(cells, decimal_comma=self.decimal_comma)

    def complain(self, row: int, message: str) -> None:
        place = bisect(self._faulty_rows, row)
        self._faulty_rows.insert(place, row)
        self.problems.insert(place, f"{self.path}, row {row}: {message}")
        if len(self.problems) >= MAX_PROBLEMS:
            self.raise_problems()

    def raise_problems(self) -> None:
        if self.problems:
            raise InputError(self.problems)

    def _tidy(self, numbers: Sequence[int], rows: list[list[str]]) -> Block:
        width, last = len(self.header), list(map(header_key, self.header[-2:]))
        # A workbook does not store the empty cells that end a row.
        least = 0 if self.raw.sheet else width - 2 * (last == UNFILLED_COLUMNS)
        mostly_one_line = sum("\n" in row[0] for row in rows if row) * 2 < len(rows)
        kept: dict[int, list[str]] = {}
        for number, row in zip(numbers, rows, strict=True):
            if isinstance(row, BadRow):
                self.complain(number, row.problem)
            elif not any(map(str.strip, row)) or self._repeats_header(row):
                continue
            elif len(row) < least or any(map(str.strip, row[width:])):
                self.complain(number, self._ragged(row))
            elif inside := _rows_inside_cell(row, self.raw.delimiter, mostly_one_line):
                self.complain(
                    number,
                    f"a quotation mark opens a cell that runs over {count_of(inside, 'line')} "
                    "that could be further rows. Put each such cell in quotation marks and double "
                    'those inside it (""), or save the table as xlsx.',
                )
            else:
                kept[number] = row[:width] + [""] * (width - len(row))
        return list(kept), list(kept.values())

    def _repeats_header(self, row: list[str]) -> bool:
        """Files that were joined end to end have their header again in the middle."""
        is_alike = len(row) > 1 and tuple(row[1:]) == self.header[1:]
        return is_alike and bool(self.header_row) and row[0] in self._header_starts

    @property
    def _header_starts(self) -> tuple[str, ...]:
        return self.header[0], f"\ufeff{self.header[0]}", f'\ufeff"{self.header[0]}"'

    def _ragged(self, row: list[str]) -> str:
        cause = f"it has {count_of(len(row), 'cell')}, but the header has {len(self.header)}."
        if self.raw.sheet:
            return f"{cause} Give every column a header."
        if len(row) < len(self.header):
            return f"{cause} Add the missing ones, even if they are empty."
        return f"{cause} Put quotation marks around text that holds {self.raw.delimiter!r}."


def _rows_inside_cell(row: list[str], delimiter: str | None, mostly_one_line: bool) -> int:
    """How many lines of a cell look like rows that a stray quotation mark has joined to it."""
    long = [at for at, cell in enumerate(row) if "\n" in cell]
    # A cell that holds a quotation mark had it doubled, so it was quoted on purpose.
    if not delimiter or len(long) != 1 or '"' in row[long[0]]:
        return 0
    at = long[0]
    texts = [line for line in row[at].split("\n") if line.strip()]
    if len(row) == 1:
        # With one column, the only sign is a cell that ends as `5"` does, among one-line cells.
        is_inch = mostly_one_line and re.search(r"[.!?]\n[^\n]* \d\d?$", row[at][-500:])
        return len(texts) - 1 if is_inch else 0
    if len(texts) < 2:
        return 0
    separator = re.compile(re.escape(delimiter) + "(?! )")  # in prose, a space follows
    lines = [separator.split(text) for text in texts]
    lines[0] = row[:at] + lines[0]
    lines[-1] += row[at + 1 :]
    if any(len(line) != len(row) for line in lines):
        return 0
    beside = [line[0 if at else 1].strip() for line in lines]
    shapes = {(" " in cell, any(map(str.isdigit, cell)), not cell) for cell in beside}
    return len(lines) - 1 if len(shapes) == 1 else 0


def path_of(table: TableSource | None) -> Path | None:
    """The file that a table is read from, unless it is in memory."""
    return Path(table) if isinstance(table, str | os.PathLike) else None


def name_of(table: TableSource) -> Path:
    """For messages: its file, or a name such as `<DataFrame>`."""
    return path_of(table) or Path(f"<{type(table).__name__}>")


def read_table(table: TableSource, expect: Collection[str] = ()) -> Table:
    """Open a table. `expect` holds likely headers, which tell the header from a title above it.

    `book.xlsx#name` reads one sheet of a workbook.
    """
    if path := path_of(table):
        return _file_table(path, {header_key(name) for name in expect})
    from mturk_pipeline.files.frames import in_memory  # narwhals is slow to import

    source = InputFile(name_of(table))
    opened = _table(source.path, in_memory(table, source), set())
    if not opened.header:
        raise source.refusal("the table is empty. Give it rows and columns.")
    _check_header(opened, source)
    return opened


def _file_table(path: Path, keys: set[str]) -> Table:
    file, sheet = split_sheet(path)
    source = open_source(file, MAX_FILE_BYTES)
    start = source.read(8)
    for magic, what in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise source.refusal(f"this is {what}.")
    if start.startswith(b"PK\x03\x04"):
        table = _workbook_table(path, formats.sheets(source, sheet), keys)
    elif start.startswith(b"PAR1\x15") or file.suffix.lower() == ".parquet":
        from mturk_pipeline.files.parquet import read_parquet

        table = _table(path, read_parquet(source), keys)
    else:
        table = _text_table(source, keys)
    _check_header(table, source)
    return table


def split_sheet(path: Path) -> tuple[Path, str | None]:
    found = _SHEET.fullmatch(path.name)
    return (path.with_name(found[1]), found[2]) if found else (path, None)


def sheet_sizes(path: Path) -> dict[Path, int]:
    """The filled rows of each sheet of a workbook, by `book.xlsx#name`. Other paths have none."""
    if path.suffix.lower() not in {".xlsx", ".xlsm"} or split_sheet(path)[1]:
        return {}
    sheets = formats.sheets(open_source(path, MAX_FILE_BYTES), None)
    sizes = {Path(f"{path}#{each.sheet}"): sum(map(any, each.rows())) for each in sheets}
    return {sheet: size for sheet, size in sizes.items() if size}


def _workbook_table(path: Path, sheets: list[RawTable], keys: set[str]) -> Table:
    tables = [_table(path, sheet, keys) for sheet in sheets]
    filled = [table for table in tables if table.header] or tables
    fitting = [table for table in filled if _known(table.header, keys)] or filled
    table = max(fitting, key=lambda table: _known(table.header, keys))
    if len(fitting) > 1:
        table.notes.append(
            f"{path}: read the sheet {quote(table.raw.sheet or '')}. "
            f"For another, write {path.name}#SHEET."
        )
    return table


def _text_table(source: InputFile, keys: set[str]) -> Table:
    path, start = source.path, source.read_text(100).lstrip()
    if path.suffix.lower() in JSON_SUFFIXES or start.startswith(('{"', '[{"')):
        table = _table(path, formats.json_records(source), keys)
        if not table.header and start:
            raise source.refusal("no line is a JSON object. Write one on each line.")
    else:
        table = _delimited_table(source, keys)
    if source.encoding == "cp1252":
        table.notes.append(f"{path}: read as Windows-1252. If accents look wrong, save as UTF-8.")
    return table


def _delimited_table(source: InputFile, keys: set[str]) -> Table:
    path = source.path
    tables = [_table(path, formats.delimited(source, each), keys) for each in DELIMITERS]
    table = max(tables, key=lambda table: (_known(table.header, keys), len(table.header)))
    top = _top_rows(table.raw)[table.header_row - 1 :] if table.header else [[]]
    if path.suffix.lower() == ".txt" and not _is_table(table, top, keys):
        return _table(path, formats.sentences(source), keys)
    delimiter = (len(top[0]) > 1 and table.raw.delimiter) or NO_DELIMITER
    padded = len(top[0]) > 1 and top[0][1].startswith(" ")
    table.raw = formats.delimited(source, delimiter, padded=padded)
    # Tab-separated files are often written without quoting, and then a quotation mark is text.
    if delimiter in {"\t", NO_DELIMITER} and BadRow in map(type, table.raw.rows()):
        table.raw = formats.delimited(source, delimiter, quotes=False)
    return table


def _is_table(table: Table, top: list[list[str]], keys: set[str]) -> bool:
    """Whether a .txt file is a table. A sentence may well hold a header's word between commas."""
    if not _known(table.header, keys):
        return False
    if len(table.header) == 1:
        return table.header_row == 1
    below = [len(row) == len(top[0]) for row in top[1:] if row]
    return sum(below) * 2 > len(below) or _known(table.header, keys) == len(table.header)


def _table(path: Path, raw: RawTable, keys: set[str]) -> Table:
    if raw.header is not None:
        return Table(path, tuple(map(str.strip, raw.header)), raw, header_row=0)
    top = _top_rows(raw)
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    if not any(filled):
        return Table(path, (), raw, header_row=0)
    usual = Counter(filter(None, filled)).most_common(1)[0][0]
    known = [_known(row, keys) for row in top]
    # The header is the row with the most expected names, or else the first that is as full as most
    # rows are. The search ends at the first full row with such a name: rows below it are data.
    full = (row for row in range(len(top)) if known[row] and filled[row] == max(filled))
    end = next(full, len(top) - 1) + 1
    index = max(range(end), key=lambda row: (known[row], filled[row] >= usual))
    header = [cell.replace("\ufeff", "").strip() for cell in top[index]]
    while header and not header[-1]:
        header.pop()
    return Table(path, tuple(header), raw, header_row=index + 1)


def _top_rows(raw: RawTable) -> list[list[str]]:
    with closing(raw.rows()) as rows:
        return list(islice(rows, HEADER_WITHIN_ROWS))


def _known(cells: Sequence[str], keys: set[str]) -> int:
    return len(keys.intersection(header_key(cell[:200]) for cell in cells[:MAX_COLUMNS]))


def _check_header(table: Table, source: InputFile) -> None:
    if not table.header:
        raise source.refusal("no header was found. Start the file with a row of column names.")
    if len(table.header) > MAX_COLUMNS:
        raise source.refusal(f"it is over the limit of {MAX_COLUMNS:,} columns. Remove some.")
    repeated = [name for name, count in Counter(table.header).items() if name and count > 1]
    if repeated:
        raise source.refusal(f"more than one column is headed {listing(repeated)}. Rename one.")
