"""Give a campaign a newer table, or more documents or images. No earlier file is changed."""

import filecmp
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from mturk_pipeline.api.editing import change_settings, is_inside, require_own_images, try_settings
from mturk_pipeline.api.opening import reading
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import utc_now
from mturk_pipeline.documents.reading import holds_documents
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import images_and_stacks_in, relative
from mturk_pipeline.files.sources import is_file, is_folder
from mturk_pipeline.files.tables import sheet_sizes, split_sheet
from mturk_pipeline.store import items

# A hash of each item, and of each control, by id.
_Contents = tuple[dict[str, int], dict[str, int]]

_UPDATING = threading.Lock()


@dataclass(frozen=True, slots=True)
class Difference:
    added: int
    removed: int
    # Under the same id, with another text, context, component or right answer.
    corrected: int


@dataclass(frozen=True, slots=True)
class FileUpdate:
    items: Difference
    controls: Difference


def update_files(
    file: str | Path,
    key: Literal["items", "components", "controls"],
    new: Sequence[str | Path],
    *,
    confirm: Callable[[FileUpdate], bool] = lambda _: True,
) -> bool:
    """Copy in a table to use from now on, or files to add to a folder of documents or images.

    Returns whether `confirm` agreed. If it did not, or the files are refused, nothing changes.
    """
    paths = [Path(each) for each in new]
    with _UPDATING:
        campaign = load_campaign(file)
        try:
            if key == "items" and is_folder(campaign.items):
                return _add_to_folder(campaign, paths, confirm)
            return _replace_table(campaign, key, paths, confirm)
        except OSError as error:
            name = Path(error.filename or campaign.file.parent).name
            raise PipelineError(f"{name}: {error.strerror}. Nothing was changed.") from error


def _replace_table(
    campaign: Campaign, key: str, new: Sequence[Path], confirm: Callable[[FileUpdate], bool]
) -> bool:
    if len(new) != 1:
        raise PipelineError(f"Choose one table for the {key}.")
    table, old, home = new[0], getattr(campaign, key), campaign.file.parent
    earlier, sheet = split_sheet(old) if old else (None, None)
    if earlier and is_file(earlier) and filecmp.cmp(table, earlier, shallow=False):
        raise PipelineError(f"{table.name} is the same as the table in use. Choose a newer one.")
    # Beside the earlier one, since the paths of a table's images may start there.
    copy = _free_path(old.parent if old and is_inside(old.parent, campaign) else home, table.name)
    keys = [_items_key(campaign) if key == "items" else key]
    keys += ["controls"] * (key == "items" and campaign.controls == old)
    with ExitStack() as undoing, _shown_as(copy, table.name):
        undoing.callback(copy.unlink, missing_ok=True)
        shutil.copyfile(table, copy)
        same_sheet = Path(f"{copy}#{sheet}")
        source = same_sheet if sheet and same_sheet in sheet_sizes(copy) else copy
        changes = dict.fromkeys(keys, relative(source, home))
        before = _contents(campaign, strict=False)
        if agreed := confirm(_tried(before, try_settings(campaign.file, changes))):
            change_settings(campaign.file, changes)
            undoing.pop_all()
    return agreed


def _add_to_folder(
    campaign: Campaign, new: Sequence[Path], confirm: Callable[[FileUpdate], bool]
) -> bool:
    folder, home = campaign.items, campaign.file.parent
    if not is_inside(folder.resolve().parent, campaign):
        raise PipelineError(
            f"{folder} is not a folder inside the campaign's own. Put the files there yourself."
        )
    new = [each for each in new if not _is_there(each, folder)]
    if not new:
        raise PipelineError("The campaign has all of these files already. Choose others.")
    # In a copy of the folder, or a running daemon would post them before they are agreed to.
    with TemporaryDirectory(dir=home, prefix=".unfinished-") as name, ExitStack() as undoing:
        draft = Path(name)
        shutil.copytree(folder, draft, symlinks=True, copy_function=_link, dirs_exist_ok=True)
        with _shown_as(draft, folder.name):
            changed = try_settings(campaign.file, {_items_key(campaign): draft.name})
            # Of the copy too, since a control that names an image by its path is not found in it.
            before = _contents(changed, strict=False)
            added = {shutil.copyfile(each, draft / each.name) for each in new}
            _require_kind(added, draft, campaign)
            if not confirm(_tried(before, changed)):
                return False
        for each in added:
            undoing.callback(each.rename(folder / each.name).unlink)
        change_settings(campaign.file, {})
        undoing.pop_all()
    return True


def _items_key(campaign: Campaign) -> str:
    return "documents" if campaign.documents else "items"


def _free_path(folder: Path, name: str) -> Path:
    # In a campaign's file, `${NAME}` would be read as a variable.
    safe, today = re.sub(r"[^\w.-]+", "-", name), utc_now().date()
    paths = (folder / f"{today}-{number}-{safe}" for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _is_there(file: Path, folder: Path) -> bool:
    if not os.path.lexists(folder / file.name):
        return False
    if not filecmp.cmp(file, folder / file.name, shallow=False):
        raise PipelineError(f"The campaign has another file named {file.name}. Rename this one.")
    return True


def _require_kind(paths: set[Path], draft: Path, campaign: Campaign) -> None:
    """A folder's reader would pass over the others."""
    read = filter(holds_documents, paths) if campaign.documents else images_and_stacks_in(draft)
    if others := sorted(paths.difference(read)):
        kind = "a .txt, .docx or .pdf file" if campaign.documents else "an image"
        raise PipelineError(f"{others[0].name} is not {kind}. Leave it out.")


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copyfile(source, target)


@contextmanager
def _shown_as(path: Path, name: str) -> Iterator[None]:
    """A refusal names what the user knows, and no copy that is gone by then."""
    try:
        yield
    except PipelineError as error:
        message = str(error).replace(str(path), name).replace(path.name, name)
        raise PipelineError(message) from None


def _tried(before: _Contents, changed: Campaign) -> FileUpdate:
    require_own_images(changed)
    now = _contents(changed, strict=True)
    # An item that becomes a control keeps its row in the export.
    old_items = {name: each for name, each in before[0].items() if name not in now[1]}
    return FileUpdate(_difference(old_items, now[0]), _difference(before[1], now[1]))


def _contents(campaign: Campaign, *, strict: bool) -> _Contents:
    with reading(campaign, or_new=True, strict=strict) as opened:
        truths: dict[str, list[str]] = {}
        for question in opened.campaign.questions:
            for row in items.controls(opened.session, question.name):
                truths.setdefault(row.name, []).append(repr(row.truth))
        hashes = {
            each.id: hash((each.text, each.context, each.component, *truths.get(each.id, ())))
            for each in items.all_items(opened.session)
            if not each.twin_of
        }
    controls = {name: hashes.pop(name) for name in truths}
    return hashes, controls


def _difference(before: Mapping[str, int], now: Mapping[str, int]) -> Difference:
    kept = before.keys() & now.keys()
    corrected = sum(before[name] != now[name] for name in kept)
    return Difference(len(now) - len(kept), len(before) - len(kept), corrected)
