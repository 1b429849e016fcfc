"""Find the items and controls in a file that holds more: a workbook, or MTurk's batch results."""

from contextlib import suppress
from pathlib import Path

from mturk_pipeline.campaign.adoption import Copy
from mturk_pipeline.campaign.batch_results import BATCH_HEADERS, is_batch
from mturk_pipeline.campaign.controls import LABEL_HEADERS
from mturk_pipeline.campaign.images import is_url
from mturk_pipeline.campaign.items import MAX_ID_CHARACTERS
from mturk_pipeline.campaign.settings import Columns, Paradigm
from mturk_pipeline.campaign.sources import is_file
from mturk_pipeline.campaign.spelling import listing
from mturk_pipeline.campaign.tables import read_table, sheet_sizes, split_sheet
from mturk_pipeline.campaign.votes import VoteFile, read_vote_file
from mturk_pipeline.errors import InputError


def find_sheets(
    items: Path, controls: Path | None, label_column: str | None, notes: list[str]
) -> tuple[Path, Path | None]:
    """The items are a workbook's longest sheet. Controls in the same one are where labels are."""
    sizes = sheet_sizes(items)
    if len(sizes) < 2:
        return items, controls
    longest, *others = sorted(sizes, key=sizes.__getitem__, reverse=True)
    found = f"the items from {longest}"
    if controls == items:
        headers = (label_column,) if label_column else LABEL_HEADERS
        labelled = (
            sheet
            for sheet in (longest, *others)
            if read_table(sheet, headers).find(*headers) is not None
        )
        controls = next(labelled, others[0])
        found += f", and the controls from {controls}"
    names = listing([split_sheet(sheet)[1] or "" for sheet in sizes])
    notes.append(f"Took {found}. To choose among {names}, write {items.name}#SHEET.")
    return longest, controls


def find_batch(
    path: Path, paradigm: Paradigm, named: Columns, *, has_controls: bool
) -> tuple[VoteFile, Copy] | None:
    """The votes of a batch, and a table of the sentences or image addresses that it showed."""
    if not is_file(split_sheet(path)[0]) or not is_batch(read_table(path, BATCH_HEADERS)):
        return None
    answer: dict[str, str] = {}
    is_named = "label" in named.model_fields_set and isinstance(named.label, str)
    if is_named and not label_is_the_controls(named, has_controls=has_controls):
        answer = {"label": str(named.label)}
    text = {"item": named.text} if "text" in named.model_fields_set else {}
    try:
        shown = read_vote_file(path, paradigm, columns=answer | text, is_item=_is_content)
    except InputError as error:
        raise InputError(list(map(_with_inits_options, error.problems))) from error
    if all(map(is_url, shown.items)):
        return shown, (["image"], [[item] for item in shown.items])
    with suppress(InputError):  # no column tells the items apart
        if rows := _ids_and_texts(read_vote_file(path, paradigm, columns=answer), shown):
            return shown, (["id", "text"], rows)
    return shown, (["text"], [[item] for item in shown.items])


def label_is_the_controls(named: Columns, *, has_controls: bool) -> bool:
    """Beside a batch, a label column is the controls' unless there are none or it is an answer."""
    return has_controls and not str(named.label).startswith("Answer.")


def _is_content(cell: str) -> bool:
    return " " in cell.strip() or is_url(cell)


def _with_inits_options(problem: str) -> str:
    for_label = problem.replace("--column label=", "--label-column ")
    return for_label.replace("--column item=", "--text-column ")


def _ids_and_texts(by_id: VoteFile, shown: VoteFile) -> list[tuple[str, str]]:
    """Items keep the names that `aggregate` gives them, if each is short and has one text."""
    if by_id.items == shown.items or len(by_id.row) != len(shown.row):
        return []
    pairs = {
        pair
        for named, seen in zip(by_id.votes(), shown.votes(), strict=True)
        for pair in ((named.item, seen.item), (named.loser or named.item, seen.loser or seen.item))
    }
    are_ids = len(pairs) == len(by_id.items) and max(map(len, by_id.items)) <= MAX_ID_CHARACTERS
    return sorted(pairs) if are_ids else []
