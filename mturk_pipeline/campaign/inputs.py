"""Read all of a campaign's files, and find every problem before any money is spent."""

import hashlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from mturk_pipeline.campaign import added_controls
from mturk_pipeline.campaign.controls import (
    ControlFile,
    add_crowd_controls,
    match_to_documents,
    read_control_file,
)
from mturk_pipeline.campaign.documents import DocumentFile, read_document_file
from mturk_pipeline.campaign.hit_size import too_long
from mturk_pipeline.campaign.image_checks import check_images
from mturk_pipeline.campaign.items import ItemFile, read_item_file
from mturk_pipeline.campaign.notes import notes_on
from mturk_pipeline.campaign.pages import columns_on_page
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.characters import plain
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.documents.identifiers import find_identifiers
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.images import find_frames
from mturk_pipeline.files.sources import is_file, is_folder
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.records import Item, Value, Vote

TWIN_SUFFIX = "~turned"


@dataclass(frozen=True, slots=True, kw_only=True)
class Inputs:
    """A campaign's items and controls as its files now have them."""

    # The twins come last.
    items: Sequence[Item]
    twins: int
    # Of the items' columns that came in typed, by header.
    types: Mapping[str, str]
    controls: Sequence[Item]
    # By question: each control's truth, and with several experts all their answers.
    truths: Mapping[str, Mapping[str, Value]]
    expert_votes: Mapping[str, Sequence[Vote]]
    # The controls that are also in the items' file, by id: their position there.
    listed_controls: Mapping[str, int]
    # Ids that must not be published yet, each with the reason and the cure.
    held: Mapping[str, str]
    notes: Sequence[str]
    # Where the items were made from documents.
    documents: DocumentFile | None = None


def read_inputs(campaign: Campaign) -> Inputs:
    """Raises `InputError` with every problem in the items, the controls and the examples."""
    items, controls, listed = _read_files(campaign)
    twins = DiskList(_twins(items.items, campaign))
    problems = [
        *items.problems,
        *controls.problems,
        *_ids_taken_by_twins(twins, items, controls),
        *_unusable_items(campaign, items, controls),
        *too_long(_without_missing_template(campaign), items, controls),
        *_missing_files(campaign),
        *_empty_tutorial(campaign),
    ]
    if not problems and not items.items:
        problems.append(f"{campaign.items}: every item is a control. Add some without a label.")
    if problems:
        raise InputError(list(dict.fromkeys(problems)))
    check_images(campaign, items.items, controls.items)
    controls.items = DiskList(
        _as_listed(each, listed[each.id][1]) if each.id in listed else each
        for each in controls.items
    )
    headers = (name for file in (items, controls) for each in file.items for name in each.columns)
    columns = columns_on_page(campaign, headers)
    held = _held_for_identifiers(campaign, columns, items, controls)
    warnings = list(notes_on(campaign, columns, items, controls))
    if campaign.crowd_controls:
        add_crowd_controls(campaign, controls, (e for e in items.items if e.id not in held))
    notes = [*items.notes, *controls.notes, *warnings]
    for twin in twins:
        items.items.append(twin)
        if twin.original in held:
            held[twin.id] = held[twin.original]
    return Inputs(
        items=items.items,
        twins=len(twins),
        types={**items.types, **campaign.column_types},
        controls=list(controls.items),
        truths=controls.truths,
        expert_votes=controls.expert_votes,
        listed_controls={name: position for name, (position, _) in listed.items()},
        held=held,
        notes=list(dict.fromkeys(notes)),
        documents=items if isinstance(items, DocumentFile) else None,
    )


def _as_listed(control: Item, item: Item) -> Item:
    """A control that is also among the items keeps what only their file says of it."""
    columns = {**item.columns, **control.columns}
    return replace(control, document=control.document or item.document, columns=columns)


def _read_files(campaign: Campaign) -> tuple[ItemFile, ControlFile, dict[str, tuple[int, Item]]]:
    asked = campaign.task.asked_columns
    items = (
        read_document_file(campaign)
        if campaign.documents
        else read_item_file(campaign.items, campaign.columns, campaign.file.parent, asked)
    )
    in_folder = is_folder(campaign.items) and not campaign.documents
    controls = ControlFile(campaign.added_controls or campaign.file)
    if campaign.controls:
        images = items.items if in_folder else ()
        ids = {image.id for image in images} or items.rows
        controls = read_control_file(campaign, campaign.controls, images, ids)
        if isinstance(items, DocumentFile):
            match_to_documents(controls, items)
    if campaign.added_controls:
        added_controls.add_to(controls, campaign, items)
    by_id = {control.id: control for control in controls.items}
    if not any(in_folder or name in items.rows for name in by_id):
        return items, controls, {}
    known = {item.id: (at, item) for at, item in enumerate(items.items) if item.id in by_id}
    items.items = DiskList(item for item in items.items if item.id not in known)
    if in_folder or campaign.controls == campaign.items:
        return items, controls, {}
    for _, item in known.values():
        if (plain(item.text), item.images) != (plain(by_id[item.id].text), by_id[item.id].images):
            items.problems.append(
                f"{items.place(item)}: the id {quote(item.id)} is also a control's "
                f"({controls.place(item)}). Give items and controls different ids."
            )
    label = (
        "the label that comparisons give"
        if campaign.questions[0].compares
        else "the expert's label"
    )
    items.notes.append(
        f"The controls include {count_of(len(known), 'item')}, first in "
        f"{items.place(min(known.values())[1])}. Those are exported with {label}."
    )
    return items, controls, known


def _without_missing_template(campaign: Campaign) -> Campaign:
    """So that the other problems are found in the same pass."""
    if campaign.task.template and not is_file(campaign.task.template):
        return campaign.model_copy(
            update={"task": campaign.task.model_copy(update={"template": None})}
        )
    return campaign


def _twins(items: Sequence[Item], campaign: Campaign) -> Iterator[Item]:
    """Each image is chosen by its own id and the seed, so other rows make no difference."""
    for item in items if campaign.task.twins else ():
        digest = hashlib.sha256(f"twin {campaign.seed} {item.id}".encode()).digest()
        if item.images and int.from_bytes(digest[:6]) < campaign.task.twins * 2**48:
            yield replace(item, id=item.id + TWIN_SUFFIX, twin_of=item.id)


def _ids_taken_by_twins(twins: Sequence[Item], *files: ItemFile) -> Iterator[str]:
    for twin in twins:
        for file in (file for file in files if twin.id in file.rows):
            yield f"{file.place(twin)}: ids that end in {TWIN_SUFFIX} are twins'. Change it."


def _unusable_items(campaign: Campaign, *files: ItemFile) -> Iterator[str]:
    """Those that lack what a page shows. A control without a shown column could be spotted."""
    checking = [
        each for each in campaign.questions if type(each).check_item is not Question.check_item
    ]
    for file in (file for file in files if file.items):
        headers = set(map(header_key, file.items[0].columns))
        for name in (name for name in campaign.task.show if header_key(name) not in headers):
            yield f"{file.path}: there is no column {quote(name)}. Add it, or correct task.show."
        for item in file.items if checking else ():
            try:
                for question in checking:
                    question.check_item(item)
            except ValueError as error:
                yield f"{file.place(item)}: {error}"


def _missing_files(campaign: Campaign) -> Iterator[str]:
    for number, example in enumerate(campaign.task.examples, 1):
        try:
            find_frames(example.image, campaign.file.parent)
        except ValueError as error:
            yield f"{campaign.file}, example {number}: {error}"
    template = campaign.task.template
    if template and not is_file(template):
        yield f"{campaign.file}: the template {template} is not there. Correct task.template."


def _empty_tutorial(campaign: Campaign) -> Iterator[str]:
    if campaign.task.tutorial and not campaign.task.shown_examples:
        yield (
            f"{campaign.file}: the tutorial has no example, since each seems to identify someone. "
            "Reword one or, if it identifies nobody, give it `identifiers_ok: true`."
        )


def _held_for_identifiers(
    campaign: Campaign, columns: Collection[str], *files: ItemFile
) -> dict[str, str]:
    if campaign.identifiers_ok is True or campaign.documents:  # documents are masked instead
        return {}
    cleared = set(campaign.identifiers_ok or ())
    return {
        item.id: f"{file.place(item)}: {reason}"
        for file in files
        for item in file.items
        if item.id not in cleared and (reason := _reason_to_hold(item, columns))
    }


def _reason_to_hold(item: Item, columns: Collection[str]) -> str | None:
    shown = {"text": item.text, "context": item.context, "component": item.component}
    shown |= {name: column(item, name) for name in columns}
    found = [
        f"{kind} in its {name}"
        for name, text in shown.items()
        if text
        for kind in find_identifiers(text)
    ]
    if not found:
        return None
    # A row's id may itself be the record number.
    is_secret = len(item.id) > 3 and any(item.id in text for text in shown.values())
    return (
        f"there seems to be {', and '.join(found)}. Remove it or, if it identifies nobody, "
        f"list {'its id' if is_secret else repr(item.id)} under identifiers_ok."
    )
