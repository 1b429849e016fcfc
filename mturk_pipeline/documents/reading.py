"""Read documents one at a time, from a table or from a folder of .txt, .docx and .pdf files."""

import hashlib
import io
import logging
import os
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mturk_pipeline.characters import UNSTORABLE, plain
from mturk_pipeline.errors import InputError, import_extra
from mturk_pipeline.files.formats import MAX_CELL_CHARACTERS, limit_unpacked
from mturk_pipeline.files.sources import MEGABYTE, InputFile, is_folder, open_source
from mturk_pipeline.files.tables import MAX_PROBLEMS, TableSource, path_of, read_table
from mturk_pipeline.messages import count_of, listing, quote

MAX_FILE_BYTES = 100 * MEGABYTE
MAX_CHARACTERS = MAX_CELL_CHARACTERS
# A page with an image and less text than this is a scan, perhaps with a stamp or a page number.
LEAST_PAGE_CHARACTERS = 20
ID_HEADERS = ("id", "document", "document_id", "doc_id", "report_id", "item")
TEXT_HEADERS = ("text", "report", "report_text", "body", "content")
_LIGATURE = re.compile("[\ufb00-\ufb06]")


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    text: str
    # The other cells of its row, by header.
    columns: Mapping[str, str] = field(default_factory=dict)


class _Page(NamedTuple):
    text: str
    # The first piece of text that the PDF draws on it.
    first_run: str


def read_documents(
    source: TableSource,
    *,
    id_column: str | None = None,
    text_column: str | None = None,
    notes: list[str] | None = None,
) -> Iterator[Document]:
    """After the last document that can be read, raises `InputError` with every problem.

    What the user should know is added to `notes`.
    """
    notes = [] if notes is None else notes
    path = path_of(source)
    if path and is_folder(path):
        return _from_files(_files_in(path, notes), path, notes)
    if path and path.suffix.lower() in _READERS:
        return _from_files([path], path.parent, notes)
    return _from_table(source, id_column, text_column, notes)


def holds_documents(source: TableSource) -> bool:
    """Whether it is a folder or a single document, and so no table."""
    path = path_of(source)
    return path is not None and (is_folder(path) or path.suffix.lower() in _READERS)


def _from_table(
    source: TableSource, id_column: str | None, text_column: str | None, notes: list[str]
) -> Iterator[Document]:
    id_headers = (id_column,) if id_column else ID_HEADERS
    text_headers = (text_column,) if text_column else TEXT_HEADERS
    table = read_table(source, [*id_headers, *text_headers])
    id_at, text_at = table.find(*id_headers), table.find(*text_headers)
    if text_at is None or (id_column and id_at is None):
        missing = text_headers[0] if text_at is None else id_headers[0]
        raise InputError([table.lacks(quote(missing), "Rename one, or say which it is.")])
    notes += table.notes
    others = [(at, name) for at, name in enumerate(table.header) if at not in {id_at, text_at}]
    rows: dict[str, int] = {}
    copies = Counter[str]()
    for number, cells in table:
        text = cells[text_at]
        name = _made_id(text, copies) if id_at is None else cells[id_at].strip()
        if UNSTORABLE.search("".join(cells)):
            table.complain(number, "it holds a zero byte or half of a character. Retype it.")
        elif not name:
            table.complain(number, "its id is empty. Give it one.")
        elif (first := rows.setdefault(name, number)) != number:
            cause = f"the id {quote(name)} is already used in row {first}."
            table.complain(number, f"{cause} Give each document its own.")
        else:
            yield Document(name, text, {header: cells[at] for at, header in others if header})
    table.raise_problems()
    if not rows:
        raise InputError([f"{table.path}: there are no rows below the header. Add the documents."])


def _made_id(text: str, copies: Counter[str]) -> str:
    """Votes refer to this id, so the way it is made must never change."""
    name = "d" + hashlib.sha256(plain(text).encode(errors="replace")).hexdigest()[:15]
    copies[name] += 1
    return name if copies[name] == 1 else f"{name}-{copies[name]}"


def _files_in(folder: Path, notes: list[str]) -> list[Path]:
    def refuse(error: OSError) -> None:
        cause = f"cannot be read ({error.strerror}). Check its permissions."
        raise InputError([f"{error.filename}: {cause}"])

    files: list[Path] = []
    for parent, subfolders, names in os.walk(folder, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if name[0] != ".")
        # A link to a folder is not followed, so it is named among what is left out.
        names += [name for name in subfolders if Path(parent, name).is_symlink()]
        # Word keeps a ~$ file beside each open document.
        files += (Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$")))
    if unread := [path.name for path in files if path.suffix.lower() not in _READERS]:
        notes.append(
            f"{folder}: left out {count_of(len(unread), 'file')} of another kind than .txt, .docx "
            f"or .pdf: {listing(unread)}."
        )
    if len(unread) == len(files):
        raise InputError([f"{folder}: there are no .txt, .docx or .pdf files here. Add some."])
    return [path for path in files if path.suffix.lower() in _READERS]


def _from_files(paths: list[Path], folder: Path, notes: list[str]) -> Iterator[Document]:
    problems: list[str] = []
    for path in paths:
        try:
            source = open_source(path, MAX_FILE_BYTES)
            text = _READERS[path.suffix.lower()](source, notes)
            if len(text) > MAX_CHARACTERS:
                raise source.refusal(
                    f"it is over the limit of {MAX_CHARACTERS:,} characters. Split it."
                )
        except InputError as error:
            problems += error.problems
            if len(problems) >= MAX_PROBLEMS:
                break
        else:
            name = path.relative_to(folder).as_posix()
            yield Document(UNSTORABLE.sub("\ufffd", name), UNSTORABLE.sub("\ufffd", text))
    if problems:
        raise InputError(problems)


def _plain_text(source: InputFile, _notes: list[str]) -> str:
    return source.read_text(MAX_CHARACTERS + 1)


def _word_text(source: InputFile, _notes: list[str]) -> str:
    docx = import_extra("docx", extra="documents", needed_for="Reading a Word document")
    try:
        with source.open() as stream:
            with zipfile.ZipFile(stream) as archive:
                limit_unpacked(source, sum(member.file_size for member in archive.infolist()))
            document = docx.Document(stream)
        styles = {style.style_id: style.name or "" for style in document.styles}
        return "\n\n".join(filter(str.strip, _word_blocks(document.element.body, styles)))
    except InputError:
        raise
    except Exception as error:  # python-docx passes on whatever zip and XML raise
        raise source.refusal(
            "this is not a Word document, or is damaged or has a password. Save it again as .docx."
        ) from error


def _word_blocks(parent: Any, styles: Mapping[str, str]) -> Iterator[str]:
    """Paragraphs and table rows. Headings are marked as in Markdown.

    python-docx's own `text` leaves out tracked insertions and the content of form fields.
    """
    for element in parent:
        tag = str(element.tag).rpartition("}")[2]
        if tag == "p":
            runs = element.xpath(
                ".//w:r[not(ancestor::w:del | ancestor::w:moveFrom | ancestor::w:txbxContent)]"
            )
            is_heading = styles.get(element.style, "").startswith("Heading")
            yield "## " * is_heading + "".join(run.text for run in runs)
        elif tag == "tbl":
            yield from _word_rows(element, styles)
        else:
            yield from _word_blocks(element, styles)


def _word_rows(table: Any, styles: Mapping[str, str]) -> Iterator[str]:
    """A row is judged apart from its table, so its cells take their columns' headers along."""
    header: list[str] = []
    for number, row in enumerate(_within(table, "tr")):
        blocks = (_word_blocks(cell, styles) for cell in _within(row, "tc"))
        cells = ["\n\n".join(filter(str.strip, each)).strip() for each in blocks]
        if any(cell.startswith("## ") for cell in cells):  # the table only lays out the page
            yield from cells
        elif len(cells) <= 2:
            yield ": ".join(
                filter(None, [*(cell.rstrip(":：") for cell in cells[:-1]), *cells[-1:]])
            )
        elif len(cells) == len(header):
            pairs = zip(header, cells, strict=True)
            named = (f"{name}: {cell}" if name else cell for name, cell in pairs if cell)
            yield plain(" | ".join(named))
        else:
            yield plain(" | ".join(cells))
        if not number and len(cells) > 2 and any(cells) and _is_header_row(row):
            header = [plain(cell).rstrip(":：") for cell in cells]


def _within(parent: Any, tag: str) -> Iterator[Any]:
    """Its own rows or cells, which form fields may wrap."""
    for element in parent:
        yield from [element] if str(element.tag).endswith(f"}}{tag}") else _within(element, tag)


def _is_header_row(row: Any) -> bool:
    """Marked as one, by Word or by the table's style, or all in bold."""
    is_marked = row.xpath("w:trPr/w:tblHeader | w:trPr/w:cnfStyle[@w:firstRow='1']")
    plain_runs = row.xpath(".//w:r[normalize-space(w:t)][not(w:rPr/w:b[not(@w:val='0')])]")
    return bool(is_marked or not plain_runs)


def _pdf_text(source: InputFile, notes: list[str]) -> str:
    pypdf = import_extra("pypdf", extra="documents", needed_for="Reading a PDF")
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each flaw that it gets around
    pages, scanned, length = list[_Page](), [], 0
    try:
        for number, page in enumerate(pypdf.PdfReader(io.BytesIO(source.read())).pages, 1):
            pages.append(_read_page(page))
            text = pages[-1].text
            if len(text) < LEAST_PAGE_CHARACTERS and len(page.images):
                scanned.append(number)
            if (length := length + len(text)) > MAX_CHARACTERS:
                break
    except Exception as error:  # pypdf raises many kinds
        raise source.refusal(
            "this is not a PDF, or is damaged or has a password. Save it again without one."
        ) from error
    if not length or len(scanned) == len(pages):
        raise source.refusal(
            "this PDF has no text, so it is probably a scan. "
            "Run text recognition (OCR) on it, or remove it."
        )
    if scanned:
        notes.append(
            f"{source.path}: {count_of(len(scanned), 'page')} with only an image gave no text, "
            f"first page {scanned[0]}. If that is a scan, run text recognition (OCR) on it."
        )
    text = "\n".join(_with_headers_apart(pages))
    return _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)


def _read_page(page: Any) -> _Page:
    runs: list[str] = []
    text = page.extract_text(visitor_text=lambda run, *_: runs.append(run.strip()))
    return _Page(text.strip(), next(filter(None, runs), ""))


def _with_headers_apart(pages: list[_Page]) -> Iterator[str]:
    """pypdf puts no space between a header and a first line that is drawn at the same height."""
    starts = Counter(page.first_run for page in pages)
    for text, first in pages:
        rest = text.removeprefix(first)
        is_header = starts[first] > 1 and " " in first and text.startswith(first)
        yield f"{first}\n{rest}" if is_header and rest[:1].isalnum() else text


_READERS: dict[str, Callable[[InputFile, list[str]], str]] = {
    ".txt": _plain_text,
    ".docx": _word_text,
    ".pdf": _pdf_text,
}
