"""Read items from a table or a folder of images."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mturk_pipeline.campaign.settings import Columns
from mturk_pipeline.characters import UNSTORABLE, plain
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.images import (
    IF_SEPARATE,
    find_frames,
    images_and_stacks_in,
    images_too_deep_in,
    names_image,
    relative,
)
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.files.tables import Table, TableSource, path_of, read_table
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.records import Item

MAX_ID_CHARACTERS = 200
MAX_ITEMS = 2_000_000
USUAL_COLUMNS = Columns()
# The headers that are tried, in order, after the campaign's own.
USUAL_HEADERS = {
    "id": ("id", "item", "item_id", "sentence_id"),
    "text": ("text", "sentence"),
    "context": ("context",),
    "component": ("component",),
    "document": ("document", "document_id", "doc_id"),
    "image": ("image", "images", "image_url", "frames"),
}


@dataclass(slots=True)
class ItemFile:
    """Items with their row numbers, for the messages of later checks."""

    path: Path
    items: DiskList[Item] = field(default_factory=DiskList)
    # By id. The images of a folder have no row.
    rows: dict[str, int] = field(default_factory=dict)
    # The table has no id column, so its ids are made from its rows' content.
    made_ids: bool = False
    types: Mapping[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def place(self, item: Item) -> str:
        if item.id in self.rows:
            return f"{self.path}, row {self.rows[item.id]}"
        return str(self.path / item.id)


def read_items(path: TableSource, columns: Columns = USUAL_COLUMNS) -> list[Item]:
    """Read a table, or a folder of images. Raises `InputError` with every problem."""
    file = read_item_file(path, columns, folder_of(path))
    if file.problems:
        raise InputError(file.problems)
    return list(file.items)


def folder_of(source: TableSource) -> Path:
    """What a table's image paths are relative to. For one in memory, the working directory."""
    return (path_of(source) or Path()).parent


def read_item_file(
    source: TableSource, columns: Columns, base: Path, asked_columns: Sequence[str] = ()
) -> ItemFile:
    """The items that can be read, and the problems of the rest. Images are relative to `base`.

    `asked_columns` are further columns that a question shows, which can stand in for a text.
    """
    path = path_of(source)
    if path and is_folder(path):
        return _read_folder(path, base)
    try:
        table = open_table(source, columns, asked_columns)
        path = path or table.path
        file = ItemFile(path, types=table.types, problems=table.problems, notes=table.notes)
        reader = ItemReader.of(table, columns, [base, folder_of(source)], asked_columns)
        reader.require_columns(columns)
        file.made_ids = "id" not in reader.positions
        for number, item, _ in reader.rows():
            if item.id in file.rows:
                table.complain(number, repeated_id(item, file))
            else:
                file.items.append(item)
                file.rows[item.id] = number
    except InputError as error:
        return ItemFile(path or Path(), problems=list(error.problems))
    if not file.items and not file.problems:
        file.problems.append(f"{path}: there are no rows below the header. Add the items.")
    return file


def open_table(path: TableSource, columns: Columns, also_expect: Sequence[str] = ()) -> Table:
    expect = [name for role in USUAL_HEADERS for name in _headers(role, columns)]
    return read_table(path, [*expect, *also_expect])


def type_for(
    role: str, columns: Columns, headers: Iterable[str], types: Mapping[str, str]
) -> str | None:
    """The type of the column that has this role in a table of items."""
    by_key = {header_key(header): types.get(header) for header in headers}
    keys = map(header_key, _headers(role, columns))
    return next((by_key[key] for key in keys if key in by_key), None)


def repeated_id(item: Item, file: ItemFile) -> str:
    first = file.rows[item.id]
    return f"the id {quote(item.id)} is already used in row {first}. Give each row its own."


def _headers(role: str, columns: Columns) -> tuple[str, ...]:
    named = getattr(columns, role)
    return (named, *USUAL_HEADERS[role]) if named else ()


@dataclass(frozen=True, slots=True)
class ItemReader:
    table: Table
    positions: dict[str, int]
    # Where to look for images. Paths are given relative to the first. With none, they go unread.
    folders: Sequence[Path]
    asked_columns: Sequence[int] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        columns: Columns,
        folders: Sequence[Path],
        asked_columns: Sequence[str] = (),
    ) -> "ItemReader":
        asked = {name: table.find(name) for name in asked_columns}
        if absent := [name for name, position in asked.items() if position is None]:
            cure = "The question needs it, so give a column that header."
            raise InputError([table.lacks(quote(name), cure) for name in absent])
        found = {role: table.find(*_headers(role, columns)) for role in USUAL_HEADERS}
        # A column that the campaign gives one role is not also guessed to have another.
        named = {table.find(getattr(columns, role)): role for role in _renamed(columns)}
        positions = {
            role: position
            for role, position in found.items()
            if position is not None and (role in _renamed(columns) or position not in named)
        }
        return cls(table, positions, folders, [at for at in asked.values() if at is not None])

    @property
    def has_content(self) -> bool:
        return bool({"text", "image"} & self.positions.keys() or self.asked_columns)

    def require_columns(self, columns: Columns) -> None:
        for role in _renamed(columns):
            if self.table.find(name := getattr(columns, role)) is None:
                cure = f"Correct columns.{role} in the campaign."
                self.table.problems.append(self.table.lacks(quote(name), cure))
        self.table.raise_problems()
        self.require_content()

    def require_content(self) -> None:
        if not self.has_content:
            cure = (
                "Rename one, or name it in the campaign as `columns: {text: HEADER}`. "
                "Sentences with no header go in a .txt file."
            )
            raise InputError([self.table.lacks("'text' or 'image'", cure)])

    def rows(self, *, merge_repeats: bool = False) -> Iterator[tuple[int, Item, list[str]]]:
        """Rows without an id get one from their content, and a repeat of one gets `-2`, `-3`."""
        copies: Counter[str] = Counter()
        for count, (number, cells) in enumerate(self.table):
            if count == MAX_ITEMS:
                self.table.complain(number, f"this is over the limit of {count:,} items. Split it.")
                self.table.raise_problems()
            try:
                item = self._item(cells)
            except ValueError as error:
                self.table.complain(number, str(error))
                continue
            if "id" not in self.positions and not merge_repeats:
                copies[item.id] += 1
                if copies[item.id] > 1:
                    item = replace(item, id=f"{item.id}-{copies[item.id]}")
            yield number, item, cells

    def _item(self, cells: list[str]) -> Item:
        if UNSTORABLE.search("".join(cells)):
            raise ValueError("it holds a zero byte or half of a Unicode character. Retype it.")
        typed = {role: cells[position] for role, position in self.positions.items()}
        text, image = typed.get("text", ""), typed.get("image", "").strip()
        asked = [cells[position] for position in self.asked_columns]
        if self.has_content and not (text.strip() or image or asked):
            wanted = " or ".join(role for role in ("text", "image") if role in typed)
            raise ValueError(f"it has no {wanted}. Fill that in, or delete the row.")
        context, component = typed.get("context", ""), typed.get("component", "").strip()
        document = typed.get("document", "").strip()
        images = (
            find_frames(_joined(image), self.folders[0], self.folders[1:])
            if image and self.folders
            else ()
        )
        images += self._images_in(asked)
        if "id" in typed:
            item_id = _checked_id(typed["id"].strip())
        elif not (text or asked) and len(image) <= MAX_ID_CHARACTERS:
            item_id = image
        else:
            item_id = _digest(text, context, component, document, image, *asked)
        row = {name: cell for name, cell in zip(self.table.header, cells, strict=True) if name}
        return Item(item_id, text, context, component, document, images, row)

    def _images_in(self, cells: Sequence[str]) -> tuple[str, ...]:
        """The images in a question's columns, if each names one, as in a pair of images."""
        names = [cell.strip() for cell in cells]
        if not (self.folders and all(map(names_image, names))):
            return ()
        try:
            return tuple(find_frames(name, self.folders[0], self.folders[1:])[0] for name in names)
        except ValueError:
            if all(" " in name for name in names):  # sentences that end in a file's name
                return ()
            raise


def _renamed(columns: Columns) -> list[str]:
    return [role for role in USUAL_HEADERS if getattr(columns, role) not in {role, ""}]


def _joined(cell: str) -> str:
    """JSON Lines and Parquet may give frames as a list."""
    try:
        return "|".join(json.loads(cell)) if cell.startswith('["') else cell
    except (ValueError, TypeError, RecursionError):
        return cell


def _checked_id(item_id: str) -> str:
    if not item_id:
        raise ValueError("its id is empty. Give it one, or delete the id column to have them made.")
    if len(item_id) > MAX_ID_CHARACTERS:
        raise ValueError(f"its id is over {MAX_ID_CHARACTERS} characters long. Shorten it.")
    return item_id


def _digest(*content: str) -> str:
    """Stored votes refer to this id, so the way it is made must never change."""
    joined = "\0".join(map(plain, content))
    # The letter keeps spreadsheets from reading the id as a number.
    return "t" + hashlib.sha256(joined.encode()).hexdigest()[:15]


def _read_folder(folder: Path, base: Path) -> ItemFile:
    file = ItemFile(folder)
    for path in images_and_stacks_in(folder):
        name = relative(path, base)
        try:
            frames = find_frames(name, base)
        except ValueError as error:
            file.problems.append(f"{folder}: {error}")
        else:
            file.items.append(Item(path.name, images=frames, columns={"image": name}))
    # People also use subfolders to sort separate images into groups.
    if stacks := [item for item in file.items if is_folder(folder / item.id)]:
        file.notes.append(
            f"{folder}: took {count_of(len(stacks), 'subfolder')} for one item each, with its "
            f"images as frames to rotate, first {quote(stacks[0].id)}. {IF_SEPARATE}"
        )
    if deep := next(images_too_deep_in(folder), None):
        (file.notes if file.items else file.problems).append(
            f"{folder}: images in a subfolder's own subfolders are not read, such as "
            f"{relative(deep, folder)!r}. {IF_SEPARATE}"
        )
    if not file.items and not file.problems:
        file.problems.append(f"{folder}: there are no images here. Add some, or name a table.")
    return file
