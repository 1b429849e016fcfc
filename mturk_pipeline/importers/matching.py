"""Match votes and experts' labels from other files to a campaign's own items."""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

from mturk_pipeline.campaign.controls import truth_reader
from mturk_pipeline.characters import CONTROL, on_one_line, plain
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import unguarded, with_component, without_point
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.importers.votes import VoteFile
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import CROWD_SUFFIX, Item, Value


class ItemFinder:
    """Finds an item by its id, or else by its text or its image's file name.

    With `sought`, the names that will be looked up, it stores nothing about other items.
    """

    def __init__(self, items: Iterable[Item], sought: Collection[str] | None = None) -> None:
        self._ids: set[str] = set()
        self._by_content: dict[str, set[str]] = defaultdict(set)
        names = {each for name in sought or () for each in _spellings(name)}
        keys = {
            _content_key(each)
            for name in names
            for each in (name, _file_name(name), upload_name(name))
        }
        for item in items:
            if sought is None or item.id in names:
                self._ids.add(item.id)
            contents = (
                (item.text, *map(_file_name, item.images[:1]))
                if not item.id.endswith(CROWD_SUFFIX) and item.twin_of is None
                else ()
            )
            for content in filter(None, contents):
                for key in map(_content_key, {content, with_component(content, item.component)}):
                    if sought is None or key in keys:
                        self._by_content[key].add(item.id)

    def candidates(self, typed: str) -> set[str]:
        for each in _spellings(typed):
            if each in self._ids:
                return {each}
        is_path = "/" in typed and " " not in typed
        return self.with_content(typed) or (self._with_file_name(typed) if is_path else set())

    def _with_file_name(self, path: str) -> set[str]:
        return self.with_content(_file_name(path)) or self.with_content(upload_name(path))

    def with_content(self, content: str) -> set[str]:
        return self._by_content.get(_content_key(unguarded(content)), set())

    def find(self, typed: str, cure: str) -> str:
        """Raises ValueError with the cause and cure."""
        found = self.candidates(typed)
        if len(found) > 1:
            raise ValueError(f"{quote(typed)} fits {len(found)} items. Use a column of ids.")
        if not found:
            raise ValueError(f"{quote(typed)} is not the id, text or image of any item. {cure}")
        return next(iter(found))


def _spellings(typed: str) -> tuple[str, ...]:
    return typed, unguarded(typed), without_point(typed), shared_id(typed)


def _content_key(content: str) -> str:
    # Batch inputs went into the page unescaped, so requesters escaped them beforehand.
    return plain(on_one_line(html.unescape(content)))


def _file_name(image: str) -> str:
    return image.partition("?")[0].rpartition("/")[2]


def upload_name(image: str) -> str:
    """The file's own name, without the eight digits that Label Studio puts before an upload's."""
    name = _file_name(image)
    return re.sub(r"^[0-9a-f]{8}-", "", name) if "upload/" in image else name


def match_votes(
    file: VoteFile, items: Callable[[], Iterable[Item]], question: Question, *, skip_unknown: bool
) -> VoteColumns:
    """The votes under the campaign's ids. Raises `InputError` for those that do not fit it."""
    cure = "Add it to the campaign, or give --column item=HEADER or --skip-unknown."
    votes, unknown = file.votes, set(file.votes.items)
    unknown.difference_update(item.id for item in items())
    finder, ids, faults = ItemFinder(items() if unknown else (), unknown), {}, {}
    for name in unknown:
        try:
            ids[name] = finder.find(name, cure)
        except ValueError as error:
            faults[name] = None if skip_unknown and not finder.candidates(name) else str(error)
    is_faulty = np.array([name in faults for name in votes.items])
    unfit = is_faulty[votes.item] | (False if votes.loser is None else is_faulty[votes.loser])
    problems: dict[str | None, int] = {}
    for row, vote in votes.select(unfit).with_rows():
        for name in faults.keys() & {vote.item, vote.loser}:
            problems.setdefault(faults[name], row)
    matched = votes.select(~unfit).renamed(ids) if unknown else votes
    seen = {ids.get(name, name): text for name, text in file.texts.items()}
    problems |= _impossible_answers(matched, items, question, seen)
    if by_row := sorted((row, problem) for problem, row in problems.items() if problem):
        raise InputError([f"{file.path}, row {row}: {problem}" for row, problem in by_row])
    return matched


def _impossible_answers(
    votes: VoteColumns,
    items: Callable[[], Iterable[Item]],
    question: Question,
    seen: Mapping[str, str],
) -> dict[str | None, int]:
    """The first row with each kind of answer that its item cannot have.

    `seen` are the texts that workers marked, where the file has them.
    """
    if type(question).check_fit is Question.check_fit:
        return {}
    voted_on, problems = set(votes.items), dict[str | None, int]()
    by_id = {item.id: item for item in items() if item.id in voted_on}
    for row, vote in votes.with_rows():
        try:
            if vote.item in seen and _blanked(seen[vote.item]) != _blanked(by_id[vote.item].text):
                raise ValueError(
                    f"its text differs from that of {quote(vote.item)}, if only in spacing, so its "
                    "spans would shift. Give the campaign the text that was marked."
                )
            if not question.abstains(vote.value):
                question.check_fit(vote.value, by_id[vote.item])
        except ValueError as error:
            problems.setdefault(str(error), row)
    return problems


def _blanked(text: str) -> str:
    return CONTROL.sub(" ", text).rstrip()


def read_expert_labels(
    sheet: TableSource, items: Callable[[], Iterable[Item]], question: Question
) -> dict[str, Value]:
    """The `id` and `label` of each row that an expert has filled in."""
    table = read_table(sheet, ("id", "item", "text", "label"))
    id_at, text_at = table.find("id", "item"), table.find("text")
    label_at = table.find("label", question.name)
    if id_at is None or label_at is None:
        absent = "'id'" if id_at is None else "'label'"
        raise InputError([table.lacks(absent, "Keep the headers of the file that was sent out.")])
    filled = [
        (number, cells[id_at].strip(), "" if text_at is None else cells[text_at], typed)
        for number, cells in table
        if (typed := cells[label_at].strip())
    ]
    finder = ItemFinder(items(), {each for _, name, text, _ in filled for each in (name, text)})
    found = {}
    for number, name, text, _ in filled:
        try:
            found[number] = _item_meant(finder, name, text)
        except ValueError as error:
            table.complain(number, str(error))
    wanted = set(found.values())
    by_id = {item.id: item for item in items() if item.id in wanted}
    read = truth_reader(table, [label_at], question)
    labels: dict[str, Value] = {}
    for number, *_, typed in (each for each in filled if each[0] in found):
        item = by_id[found[number]]
        try:
            label = read(typed)
            question.check_fit(label, item)
            if labels.setdefault(item.id, label) != label:
                raise ValueError(f"{quote(item.id)} has another label above. Keep one of them.")
        except ValueError as error:
            table.complain(number, str(error))
    table.raise_problems()
    if not labels:
        raise InputError([f"{table.path}: no row has a label. Fill in that column, and save."])
    return labels


def _item_meant(finder: ItemFinder, name: str, text: str) -> str:
    """A spreadsheet may have turned the id 007 into 7, so the text is checked too."""
    alike, named = finder.with_content(text) if text.strip() else set(), finder.candidates(name)
    if len(alike) == 1 and (not named or _as_number(name) == _as_number(min(alike)) is not None):
        return min(alike)
    item = finder.find(name, "Correct it.")
    if alike and item not in alike:
        raise ValueError(
            f"its id is {quote(item)}, but its text is that of {quote(min(alike))}. A column may "
            "have been sorted on its own. Put the rows back together."
        )
    return item


def _as_number(name: str) -> float | None:
    try:
        return float(name)
    except ValueError:
        return None
