"""Turn text files and workbooks into rows of strings. `tables` finds the header and checks them."""

import csv
import io
import json
import warnings
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from mturk_pipeline.characters import from_workbook
from mturk_pipeline.errors import InputError, import_extra
from mturk_pipeline.files.cell_types import ColumnTypes, JsonNumber, cell_text
from mturk_pipeline.files.sources import MEGABYTE, InputFile
from mturk_pipeline.messages import listing, quote

MAX_CELL_CHARACTERS = 1_000_000
MAX_COLUMNS = 2_000
MAX_UNPACKED_BYTES = 512 * MEGABYTE
# For a file of one column, whose commas are text.
NO_DELIMITER = "\x1f"

Rows = Generator[list[str], None, None]


class BadRow(list[str]):
    """Stands in for a row that cannot be read, so that later rows keep their numbers."""

    def __init__(self, problem: str) -> None:
        self.problem = problem


@dataclass(frozen=True, slots=True)
class RawTable:
    """The unchecked rows of a file or sheet. Each call of `rows` starts from the top."""

    rows: Callable[[], Rows]
    # Given by formats that name their columns outside the rows.
    header: tuple[str, ...] | None = None
    delimiter: str | None = None
    sheet: str | None = None
    types: ColumnTypes = field(default_factory=dict)


def delimited(
    source: InputFile, delimiter: str, *, quotes: bool = True, padded: bool = False
) -> RawTable:
    def rows() -> Rows:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
        with source.open_text() as text:
            reader = csv.reader(
                text,
                delimiter=delimiter,
                quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
                skipinitialspace=padded,
                strict=True,
            )
            while True:
                try:
                    yield from reader
                    return
                except csv.Error as error:
                    yield BadRow(_csv_problem(error))

    return RawTable(rows, delimiter=delimiter)


def _csv_problem(error: csv.Error) -> str:
    if "field limit" in str(error):
        return (
            f"a cell is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
            "Shorten it, or close its quotation mark."
        )
    return (
        "a quotation mark is left open, or text follows the closing one. "
        'Put the whole cell in quotation marks, and double those inside it ("").'
    )


def sentences(source: InputFile) -> RawTable:
    def rows() -> Rows:
        with source.open_text() as text:
            yield from ([line.strip()] for line in text)

    return RawTable(rows, header=("text",))


def json_records(source: InputFile) -> RawTable:
    """JSON Lines, or one JSON list of objects. A key may first appear in any record."""
    records = partial(_json_records, source)
    keys: dict[str, object] = {}
    for record in records():
        if isinstance(record, dict) and len(keys) <= MAX_COLUMNS:
            keys.update(record)

    def rows() -> Rows:
        for record in records():
            if isinstance(record, dict):
                yield [cell_text(record.get(key)) for key in keys]
            else:
                yield record

    return RawTable(rows, header=tuple(keys))


_decode_json = json.JSONDecoder(
    parse_int=JsonNumber, parse_float=JsonNumber, parse_constant=JsonNumber
).decode


def _json_records(source: InputFile) -> Iterator[dict[str, object] | list[str]]:
    with source.open_text() as text:
        is_list = text.read(4096).lstrip().startswith("[")
        text.seek(0)
        if is_list:
            content = text.read()
            try:
                yield from map(_json_record, _decode_json(content))
            except (ValueError, RecursionError) as error:
                raise source.refusal(
                    f"this is not JSON ({error}). Write one object on each line."
                ) from None
            return
        for line in text:
            try:
                yield _json_record(_decode_json(line)) if line.strip() else []
            except (ValueError, RecursionError):
                yield _json_record(None)


def _json_record(value: object) -> dict[str, object] | BadRow:
    if isinstance(value, dict):
        return value
    return BadRow('this is not a JSON object. Write one, such as {"id": "a1"}, on each line.')


def sheets(source: InputFile, only: str | None) -> list[RawTable]:
    """One for each visible sheet of a workbook, or for the one named."""
    openpyxl = import_extra("openpyxl", extra="xlsx", needed_for="Reading a workbook")
    damaged = source.refusal("this is not an xlsx workbook, or is damaged. Save it again as one.")

    @cache
    def load(*, formulas: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            content = io.BytesIO(source.read())
            return openpyxl.load_workbook(content, read_only=True, data_only=not formulas)

    def cells(name: str, *, formulas: bool) -> Iterator[Sequence[Any]]:
        sheet = load(formulas=formulas)[name]
        sheet.reset_dimensions()  # some programs state them wrongly
        yield from sheet.iter_rows()

    def rows(name: str) -> Rows:
        # openpyxl gives saved values or formulas, never both. The second reading goes only as
        # far as there are cells without a value.
        with_formulas = enumerate(cells(name, formulas=True))
        try:
            for number, row in enumerate(cells(name, formulas=False)):
                unsaved = None
                if gaps := [at for at, cell in enumerate(row) if _lacks_value(cell)]:
                    typed = next(each for at, each in with_formulas if at == number)
                    unsaved = next((typed[at] for at in gaps if typed[at].data_type == "f"), None)
                yield _unsaved_formula(unsaved) if unsaved else list(map(_workbook_cell, row))
        except Exception as error:  # openpyxl passes on whatever zip and XML raise
            raise damaged from error

    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            limit_unpacked(source, sum(member.file_size for member in archive.infolist()))
        book = load(formulas=False)
    except InputError:
        raise
    except Exception as error:
        raise damaged from error
    found = {each.title: each for each in book.worksheets if only or each.sheet_state == "visible"}
    chosen = [name for name in found if not only or name.casefold() == only.casefold()]
    if not chosen:
        raise source.refusal(f"there is no sheet {quote(only or '')}. Use {listing([*found])}.")
    return [RawTable(partial(rows, name), sheet=name) for name in chosen]


def _lacks_value(cell: Any) -> bool:
    """Whether a cell is stored, but with no value. A formula that gave "" has the type `str`."""
    return cell.value is None and cell.data_type != "str" and hasattr(cell, "coordinate")


def _unsaved_formula(cell: Any) -> BadRow:
    return BadRow(
        f"the formula in {cell.coordinate} has no saved value. "
        "Open the workbook in a spreadsheet program and save it, which works the value out."
    )


def _workbook_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return from_workbook(value).replace("\r\n", "\n")
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))  # shown as 007, stored as 7
    return cell_text(value)


def limit_unpacked(source: InputFile, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise source.refusal(
            f"unpacked, the file is over the limit of {MAX_UNPACKED_BYTES // MEGABYTE:,} MB. "
            "Split it, or save it as CSV."
        )
