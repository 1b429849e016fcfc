"""Read controls: items with the answers of one expert or several."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from mturk_pipeline.campaign.documents import DocumentFile
from mturk_pipeline.campaign.items import (
    USUAL_COLUMNS,
    ItemFile,
    ItemReader,
    open_table,
    repeated_id,
)
from mturk_pipeline.campaign.settings import Campaign, Columns
from mturk_pipeline.characters import plain
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.documents.items import SHARED_ID, shared_id
from mturk_pipeline.documents.masking import masked_as
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import header_key, label_key
from mturk_pipeline.files.images import file_name
from mturk_pipeline.files.tables import Table, TableSource
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import CROWD_SUFFIX, Item, Value, Vote

LABEL_HEADERS = ("label", "truth", "true_label", "gold", "score")
_NUMBERED_LABEL = re.compile(r"(label|expert)(\d+|[a-z])")


@dataclass(slots=True)
class ControlFile(ItemFile):
    # By question: each control's truth, and with several experts all their answers.
    truths: dict[str, dict[str, Value]] = field(default_factory=dict)
    expert_votes: dict[str, list[Vote]] = field(default_factory=dict)
    # By id: where those stand that did not come from this file.
    other_places: dict[str, str] = field(default_factory=dict)

    def place(self, item: Item) -> str:
        return self.other_places.get(item.id) or ItemFile.place(self, item)

    def replace_items(self, controls: Iterable[Item], new_ids: Mapping[str, str]) -> None:
        self.items = DiskList(controls)
        for name, truths in self.truths.items():
            self.truths[name] = {new_ids.get(item, item): truth for item, truth in truths.items()}
        for name, votes in self.expert_votes.items():
            self.expert_votes[name] = [replace(v, item=new_ids.get(v.item, v.item)) for v in votes]


@dataclass(frozen=True, slots=True)
class _AnswerColumns:
    """The columns that hold the experts' answers to one question, and how to read them."""

    positions: Sequence[int]
    read: Callable[[str], Value]
    agreed: Callable[[Sequence[Value]], Value | None] = lambda given: (
        given[0] if len(set(given)) == 1 else None
    )
    check_fit: Callable[[Value, Item], None] = lambda value, item: None


def read_controls(
    path: TableSource,
    columns: Columns = USUAL_COLUMNS,
    *,
    labels: Sequence[str] = (),
    numeric: bool = False,
) -> list[Item]:
    """Read controls without a campaign. An id and a label are all that a row needs.

    A label that differs from one of `labels` only in case or spacing is spelt like it.
    """
    table = open_table(path, columns, _label_headers(columns))
    spellings = {label_key(label): label for label in labels}

    def respell(cell: str) -> str:
        return cell if cell in labels else spellings.setdefault(label_key(cell), cell)

    positions = _label_positions(table, columns)
    read = table.number_parser(*positions) if numeric else respell
    return list(_read_ids_and_answers(table, columns, {"": _AnswerColumns(positions, read)}).items)


def read_truths(
    path: TableSource, questions: Sequence[Question], *, shared: bool = False
) -> dict[str, dict[str, Value]]:
    """By question and id, from a table of ids and answers."""
    table = open_table(path, USUAL_COLUMNS, _label_headers(USUAL_COLUMNS, questions))
    answers = _answer_columns(table, USUAL_COLUMNS, questions, shared=shared)
    return _read_ids_and_answers(table, USUAL_COLUMNS, answers).truths


def _read_ids_and_answers(
    table: Table, columns: Columns, answers: Mapping[str, _AnswerColumns]
) -> ControlFile:
    reader = ItemReader.of(table, columns, folders=[])
    if "id" not in reader.positions and not reader.has_content:
        raise InputError([table.lacks("'id' or 'item'", "Rename one.")])
    file = _read_rows(reader, columns, answers)
    table.raise_problems()
    return file


def read_control_file(
    campaign: Campaign,
    path: Path,
    folder_items: Sequence[Item] = (),
    item_ids: Container[str] = (),
) -> ControlFile:
    """A campaign's controls. Where its items are a folder, rows may name images in it.

    A row whose id is in `item_ids` may lack a label, as in a sample that is half filled in.
    """
    columns, questions = campaign.columns, campaign.questions

    def may_be_blank(name: str) -> bool:
        # An item of a document is gone once a sentence near it is edited, and its row remains.
        is_sampled = name in item_ids or SHARED_ID.fullmatch(shared_id(name))
        return path == campaign.items or bool(is_sampled)

    try:
        table = open_table(path, columns, _label_headers(columns, questions))
        folders = [campaign.file.parent, path.parent, campaign.items]
        reader = ItemReader.of(table, columns, folders, campaign.task.asked_columns)
        if folder_items and "image" not in reader.positions:
            reader.positions.setdefault("id", 0)  # a list of file names, under any header
        elif not (folder_items or (campaign.documents and "id" in reader.positions)):
            reader.require_content()
        answers = _answer_columns(table, columns, questions, shared=campaign.task.is_comparison)
        file = _read_rows(reader, columns, answers, may_be_blank=may_be_blank)
    except InputError as error:
        return ControlFile(path, problems=list(error.problems))
    if not file.items and not file.problems:
        file.problems.append(
            f"{path}: no row has a label that its experts agree on. "
            "Add some, or leave `controls:` empty in the campaign."
        )
    return _match_to_folder(file, folder_items) if folder_items else file


def truth_reader(
    table: Table, positions: Sequence[int], question: Question
) -> Callable[[str], Value]:
    """For experts' answers in these columns. It raises ValueError with the cause and cure."""
    if not question.is_numeric:
        return question.read_cell
    number = table.number_parser(*positions)
    return lambda cell: question.read_cell(repr(number(cell)))


def _label_headers(columns: Columns, questions: Sequence[Question] = ()) -> tuple[str, ...]:
    return (*columns.label_headers, columns.expert, *LABEL_HEADERS, *(q.name for q in questions))


def _answer_columns(
    table: Table, columns: Columns, questions: Sequence[Question], *, shared: bool = False
) -> dict[str, _AnswerColumns]:
    """A question's column has its name, or is `label` if it is alone or in a comparison."""
    answers = {}
    for question in questions:
        own = None if shared or question.name == "label" else table.find(question.name)
        is_usual = shared or len(questions) == 1 or question.name == "label"
        if own is not None or is_usual:
            positions = _label_positions(table, columns) if own is None else [own]
            asked = question.for_truths
            read = truth_reader(table, positions, asked)
            answers[question.name] = _AnswerColumns(positions, read, asked.agreed, asked.check_fit)
    if not answers:
        names = listing([question.name for question in questions])
        raise InputError([table.lacks(f"of {names}", "Add one for each question that it checks.")])
    return answers


def _label_positions(table: Table, columns: Columns) -> list[int]:
    names = columns.label_headers
    if names in {(), ("label",)}:
        if (position := table.find(*LABEL_HEADERS)) is not None:
            return [position]
        numbered = [name for name in table.header if _NUMBERED_LABEL.fullmatch(header_key(name))]
        names = tuple(numbered) or ("label",)
    positions = {name: table.find(name) for name in names}
    cure = "Rename one. A campaign's controls may instead use `columns: {label: HEADER}`."
    if absent := [name for name, position in positions.items() if position is None]:
        raise InputError([table.lacks(quote(name), cure) for name in absent])
    return [position for position in positions.values() if position is not None]


def _read_rows(
    reader: ItemReader,
    columns: Columns,
    answers: Mapping[str, _AnswerColumns],
    *,
    may_be_blank: Callable[[str], bool] = lambda _: False,
) -> ControlFile:
    table = reader.table
    taken = {at for each in answers.values() for at in each.positions}
    expert_at = table.find(columns.expert)
    if expert_at in taken or any(len(each.positions) > 1 for each in answers.values()):
        expert_at = None
    # A template can read every column, and must not find the answer there.
    hidden = {table.header[at] for at in {*taken, expert_at} if at is not None}
    file = ControlFile(table.path, problems=table.problems, notes=table.notes)
    items: dict[str, Item] = {}
    # By question, control and expert.
    given: dict[str, dict[str, dict[str, Value]]] = {name: defaultdict(dict) for name in answers}
    rows_seen: set[tuple[str, str]] = set()
    for number, item, cells in reader.rows(merge_repeats=expert_at is not None):
        if not any(cells[at].strip() for at in taken):
            if not may_be_blank(item.id):
                table.complain(number, "it has no label. Fill that in, or delete the row.")
            continue
        expert = "" if expert_at is None else cells[expert_at].strip()
        shown = {name: cell for name, cell in item.columns.items() if name not in hidden}
        first = items.setdefault(item.id, replace(item, columns=shown))
        file.rows.setdefault(item.id, number)
        if (item.id, expert) in rows_seen or first.text != item.text:
            table.complain(number, repeated_id(item, file))
        rows_seen.add((item.id, expert))
        for name, each in answers.items():
            for at in (at for at in each.positions if cells[at].strip()):
                try:
                    value = each.read(cells[at].strip())
                    each.check_fit(value, item)
                    given[name][item.id][expert or table.header[at]] = value
                except ValueError as error:
                    table.complain(number, str(error))
    for name, each in answers.items():
        _set_truths(file, name, given[name], each)
    _keep_agreed(file, items)
    return file


def _set_truths(
    file: ControlFile,
    question: str,
    given: Mapping[str, Mapping[str, Value]],
    answers: _AnswerColumns,
) -> None:
    """A control has a truth where every expert who answered agrees."""
    agreed = {item: answers.agreed(list(each.values())) for item, each in given.items()}
    file.truths[question] = {item: truth for item, truth in agreed.items() if truth is not None}
    if any(len(each) > 1 for each in given.values()):
        file.expert_votes[question] = [
            Vote(item, expert, value)
            for item, each in given.items()
            for expert, value in each.items()
        ]


def _keep_agreed(file: ControlFile, items: Mapping[str, Item]) -> None:
    for item in items.values():
        if truths := [each[item.id] for each in file.truths.values() if item.id in each]:
            file.items.append(replace(item, truth=truths[0]))
    if dropped := len(items) - len(file.items):
        file.notes.append(
            f"{file.path}: left out {count_of(dropped, 'control')} of {len(items):,}, "
            "on which the experts disagree."
        )


def _match_to_folder(file: ControlFile, folder_items: Sequence[Item]) -> ControlFile:
    """Give controls that name one of the folder's images that image's id."""
    by_name = {Path(item.id).stem: item for item in folder_items}
    by_name |= {item.id: item for item in folder_items}
    by_frames = {item.images: item for item in folder_items}
    controls = []
    ids = {}
    for control in file.items:
        name = control.id if control.id in by_name else file_name(control.id)
        found = by_frames.get(control.images) if control.images else by_name.get(name)
        if found:
            ids[control.id] = found.id
            file.rows[found.id] = file.rows[control.id]
            controls.append(replace(control, id=found.id, images=found.images))
        elif control.images:
            controls.append(control)
        else:
            file.problems.append(
                f"{file.place(control)}: no image in the items' folder is called "
                f"{quote(control.id)}. Use its file name."
            )
    file.replace_items(controls, ids)
    return file


def match_to_documents(file: ControlFile, documents: DocumentFile) -> None:
    """Mask the controls as the items are. One that has an item's id becomes that item."""
    ids = {control.id: shared_id(control.id) for control in file.items}
    wanted = {name for name in ids.values() if name in documents.rows}
    named = {item.id: item for item in documents.items if item.id in wanted} if wanted else {}
    controls: dict[str, Item] = {}
    for control in file.items:
        name, shown = ids[control.id], documents.maker.shown(control)
        item = replace(named.get(name, shown), id=name, truth=control.truth)
        if not item.text:
            cause = f"no item has the id {quote(control.id)}. Correct it, or add the text."
        elif shown.text and not _is_shown_as(item.text, control.text, shown.text):
            cause = f"the item with its id says {quote(item.text)}. Correct the id or the text."
        elif controls.setdefault(name, item).truth != item.truth:
            cause = f"row {file.rows[name]} gives the same item another label. Keep one of them."
        else:
            file.rows.setdefault(name, file.rows[control.id])
            continue
        file.problems.append(f"{file.place(control)}: {cause}")
    file.replace_items(controls.values(), ids)


def _is_shown_as(shown: str, original: str, masked_alone: str) -> bool:
    """The names in the rest of its document may have masked more of it."""
    return plain(shown) in {plain(masked_alone), plain(masked_as(shown, original).text)}


def add_crowd_controls(campaign: Campaign, file: ControlFile, items: Iterable[Item]) -> None:
    """Each is a copy of an item, so the votes that settled the item are not graded against it."""
    assert campaign.crowd_controls
    truths = read_truths(campaign.crowd_controls, campaign.questions)
    truths = {name: {shared_id(k): v for k, v in each.items()} for name, each in truths.items()}
    unmet = set[str]().union(*truths.values())
    for item in (item for item in items if item.id in unmet):
        unmet.remove(item.id)
        name = item.id + CROWD_SUFFIX
        known = {question: each[item.id] for question, each in truths.items() if item.id in each}
        for question, truth in known.items():
            file.truths.setdefault(question, {})[name] = truth
        file.items.append(replace(item, id=name, document="", truth=next(iter(known.values()))))
    if unmet:
        file.notes.append(
            f"{campaign.crowd_controls}: left out {count_of(len(unmet), 'row')} whose item is "
            f"gone or is an expert's control: {listing(sorted(unmet))}."
        )
