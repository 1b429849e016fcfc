"""Write tables in four formats, whole or not at all, with no cell that a spreadsheet would run."""

import csv
import glob
import io
import json
import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TextIO, TypeAlias

from mturk_pipeline.characters import for_workbook
from mturk_pipeline.errors import PipelineError, import_extra
from mturk_pipeline.files.cell_types import Value, cell_text, json_value
from mturk_pipeline.files.cells import FORMULA_START
from mturk_pipeline.files.tables import TableSource, path_of, split_sheet


@dataclass(frozen=True, slots=True)
class TypedCell:
    """Written as `value` in JSON Lines and Parquet, and as `text` in CSV, TSV and xlsx."""

    value: Value
    text: str


Cell: TypeAlias = Value | TypedCell
Rows = Iterable[Sequence[Cell]]

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")
PAGE_SUFFIXES = (".html", ".htm")
XLSX_ROWS = 1_048_576
XLSX_CELL_CHARACTERS = 32_767
# A spreadsheet keeps 15 digits of a number.
XLSX_LARGEST_INTEGER = 10**15

_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def write_table(
    header: Sequence[str], rows: Rows, out: Path | None, *, exact: bool = False
) -> None:
    """Write in the format of `out`'s suffix, or as CSV to standard output.

    Rows are taken one at a time. Lists and dicts are JSON text where the format has no such types.
    In CSV and TSV, text that a spreadsheet would run gets an apostrophe before it, unless `exact`.
    """
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")  # whatever the locale, as in a file
        _write_delimited(sys.stdout, header, rows, ",", exact)
        sys.stdout.flush()  # so that a closed pipe is met here, and not as Python exits
        return
    check_output(out)
    writers: dict[str, Callable[[BinaryIO, Sequence[str], Rows], None]] = {
        ".csv": partial(_write_csv, delimiter=",", exact=exact),
        ".tsv": partial(_write_csv, delimiter="\t", exact=exact),
        ".jsonl": _write_json_lines,
        ".parquet": _write_parquet,
        ".xlsx": _write_workbook,
    }
    with writing(out) as stream:
        writers[out.suffix.lower()](stream, header, rows)


def check_output(out: str | Path | None, inputs: Iterable[TableSource | None] = ()) -> None:
    """Refuse, before any work is done, a table's name that has no format or is an input's."""
    if out is None:
        return
    if Path(out).suffix.lower() not in SUFFIXES:
        raise PipelineError(f"{out}: the name gives no format. End it in {', '.join(SUFFIXES)}.")
    protect_inputs(Path(out), inputs)


def output_folder(folder: str | Path) -> Path:
    if not isinstance(folder, str | os.PathLike):
        raise PipelineError(f"A {type(folder).__name__} is not a folder. Give its path first.")
    _refuse_tilde(Path(folder))
    return Path(folder)


def _refuse_tilde(out: Path) -> None:
    """Only a shell expands it, and whoever deletes a folder called ~ may delete their home."""
    if out.parts[:1] == ("~",):
        raise PipelineError(f"{out}: ~ is not read as your home folder here. Give the full path.")


def protect_inputs(out: Path, inputs: Iterable[TableSource | None]) -> None:
    for path in filter(None, map(path_of, inputs)):
        file, _ = split_sheet(path)
        with suppress(OSError):  # one of them is not there, or cannot be
            if out.samefile(file):
                raise PipelineError(
                    f"{out}: this is an input, and would be lost. Choose another name."
                )


def check_page(out: Path, inputs: Iterable[TableSource | None]) -> None:
    """Like `check_output`, for a web page. The suffix keeps a slip from replacing the database."""
    protect_inputs(out, inputs)
    if out.suffix.lower() not in PAGE_SUFFIXES:
        raise PipelineError(f"{out}: this is to be a web page, so end its name in .html.")


def write_text(text: str, out: Path) -> None:
    with writing(out) as stream:
        stream.write(text.encode())


@contextmanager
def writing(out: Path) -> Iterator[BinaryIO]:
    """Give a stream that becomes `out` only if the writing succeeds.

    On Linux the file has no name until it is whole, so even a kill leaves nothing behind.
    """
    with replacing(out) as draft:
        try:
            unnamed = os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
        except (AttributeError, OSError):  # another system, or a file system without it
            with draft.open("wb") as stream:
                yield stream
            return
        with os.fdopen(unnamed, "rb+") as stream:
            yield stream
            stream.flush()
            os.fsync(unnamed)
            try:
                # Python follows the link only if given a src_dir_fd, which is otherwise unused.
                os.link(f"/proc/self/fd/{unnamed}", draft, src_dir_fd=unnamed)
            except OSError:
                stream.seek(0)
                with draft.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """Like `writing`, for a library that needs a path.

    A kill leaves a file in plain sight, `NAME.unfinished-…`, which the next attempt removes.
    """
    _refuse_tilde(out)
    target = Path(os.path.realpath(out))  # Path.resolve raises at a loop of links
    prefix = f"{target.name[:50]}.unfinished-"
    own = f"{prefix}{os.getpid()}-"
    draft = target.parent / f"{own}{uuid.uuid4().hex[:8]}{out.suffix}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for left in target.parent.glob(f"{glob.escape(prefix)}[0-9]*-*"):
            if not left.name.startswith(own):
                with suppress(OSError):
                    left.unlink()
        try:
            yield draft
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise PipelineError(
            f"{out}: cannot be written ({error.strerror}). "
            "Check its folder and the free space, and close it if it is open."
        ) from error


def _flat(cell: Cell) -> str | float | None:
    """For the formats that have only text and numbers."""
    if cell is None or isinstance(cell, str | int | float):
        return cell
    return cell.text if isinstance(cell, TypedCell) else cell_text(cell)


def _typed(cell: Cell) -> Value:
    value = cell.value if isinstance(cell, TypedCell) else cell
    return None if value != value else value  # NaN is a missing value


def _guarded(cell: str | float | None) -> str | float | None:
    if isinstance(cell, str) and FORMULA_START.match(cell) and not _NUMBER.fullmatch(cell):
        return "'" + cell
    return cell


def _write_delimited(
    stream: TextIO, header: Sequence[str], rows: Rows, delimiter: str, exact: bool
) -> None:
    plain = csv.writer(stream, delimiter=delimiter, lineterminator="\n")
    quoted = csv.writer(stream, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        cells = list(map(_flat, row))
        # Before Python 3.13 the writer leaves a lone carriage return bare, which ends the row.
        writer = quoted if any(isinstance(cell, str) and "\r" in cell for cell in cells) else plain
        writer.writerow(cells if exact else map(_guarded, cells))


def _write_csv(
    stream: BinaryIO, header: Sequence[str], rows: Rows, *, delimiter: str, exact: bool
) -> None:
    text = io.TextIOWrapper(stream, "utf-8", newline="")
    try:
        _write_delimited(text, header, rows, delimiter, exact)
    finally:
        text.detach()


def _write_json_lines(stream: BinaryIO, header: Sequence[str], rows: Rows) -> None:
    encode = json.JSONEncoder(default=json_value).encode
    for row in rows:
        stream.write(f"{encode(dict(zip(header, map(_typed, row), strict=True)))}\n".encode())


def _write_parquet(stream: BinaryIO, header: Sequence[str], rows: Rows) -> None:
    from mturk_pipeline.files.parquet import write_parquet

    write_parquet(stream, header, (list(map(_typed, row)) for row in rows))


def _write_workbook(stream: BinaryIO, header: Sequence[str], rows: Rows) -> None:
    openpyxl = import_extra("openpyxl", extra="xlsx", needed_for="Writing a workbook")
    too_large = PipelineError(
        f"A workbook holds at most {XLSX_ROWS:,} rows, and {XLSX_CELL_CHARACTERS:,} characters "
        "in a cell. Write .csv, .jsonl or .parquet instead."
    )
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet("data")
    sheet.freeze_panes = "A2"

    def stored(cell: Cell) -> Any:
        if isinstance(cell, date) and not getattr(cell, "tzinfo", None) and cell.year >= 1900:
            return cell
        value = _flat(cell)
        if isinstance(value, int) and abs(value) >= XLSX_LARGEST_INTEGER:
            return str(value)
        if not isinstance(value, str):
            return value
        if len(value := for_workbook(value)) > XLSX_CELL_CHARACTERS:
            raise too_large
        if not value.startswith(("=", "#")):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, value)
        text.data_type = "s"  # openpyxl would store a formula, or an error such as #N/A
        text.quotePrefix = True  # and it stays text when someone edits the cell
        return text

    try:
        for number, row in enumerate(chain([header], rows)):
            if number == XLSX_ROWS:
                raise too_large
            sheet.append([stored(cell) for cell in row])
    finally:
        sheet.close()
    workbook.save(stream)
