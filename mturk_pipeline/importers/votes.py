"""Read votes from a plain table or from another tool's results, by column, to hold millions."""

import json
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from mturk_pipeline.characters import CONTROL, plain
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.categorical_columns import CategoricalColumns, Codes, Numbers
from mturk_pipeline.files.cell_types import cell_text, type_of_values
from mturk_pipeline.files.numbers import column_parser
from mturk_pipeline.files.tables import MAX_PROBLEMS, Table, TableSource, read_table
from mturk_pipeline.importers import answers, plain_votes
from mturk_pipeline.importers.tool_columns import Candidates, ColumnFinder
from mturk_pipeline.importers.tool_results import ToolResults
from mturk_pipeline.importers.tool_votes import tool_chunks
from mturk_pipeline.importers.tools import open_results
from mturk_pipeline.importers.vote_fields import (
    USUAL_HEADERS,
    is_day_first,
    parse_confidence,
    parse_seconds,
    parse_time,
)
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.classify import Classify
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Value

SIDES = {"left": 0, "right": 1}


@dataclass(frozen=True, slots=True, kw_only=True)
class VoteFile:
    path: Path
    # The one that it was read for, or else one that fits its answers.
    question: Question
    # By time or else by row, with a worker's repeated answers. `row` is each one's in the file.
    votes: VoteColumns
    notes: tuple[str, ...]
    # The headers that were named or guessed, by role.
    columns: Mapping[str, str] = field(default_factory=dict)
    # By item, where answers point into a text and the file has it.
    texts: Mapping[str, str] = field(default_factory=dict)
    # By role, for a table whose columns have types.
    types: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class VoteSource:
    """A table of votes or a tool's results, opened once for any number of questions."""

    table: Table
    results: ToolResults | None
    # Maps a role of `USUAL_HEADERS` to a header, or to "" to do without it.
    columns: Mapping[str, str]

    @classmethod
    def open(cls, source: TableSource, columns: Mapping[str, str] | None = None) -> "VoteSource":
        columns = {role: cell_text(header) for role, header in (columns or {}).items()}
        if unknown := [role for role in columns if role not in USUAL_HEADERS]:
            roles = ", ".join(USUAL_HEADERS)
            raise PipelineError(f"No column has the role {listing(unknown)}. Use one of: {roles}.")
        return cls(*open_results(source, list(filter(None, columns.values()))), columns)

    def answered(self, questions: Sequence[Question]) -> list[Question]:
        """The questions that the file names, in a header, a tool's field or `question` cells."""
        if results := self.results:
            return [q for q in questions if results.answers_to(q.name) or q.name in results.fields]
        at = self.table.find(self.columns.get("question", "question"))
        rows = () if at is None else self._fresh_table()
        names = {row[at or 0].strip().casefold() for _, row in rows}
        in_rows = [each for each in questions if each.name.casefold() in names]
        return in_rows or [each for each in questions if self.table.find(each.name) is not None]

    def read(
        self, question: Question | type[Question], is_item: Candidates | None = None
    ) -> VoteFile:
        """Raises `InputError` with every row that cannot be read.

        Given only a type, the question's labels are those in the file. `is_item` helps to find
        which of a tool's fields names the item.
        """
        table = self._fresh_table()
        asked = question if isinstance(question, Question) else question.model_validate({})
        if self.results:
            finder = ColumnFinder(table, self.results, self.columns)
            cells, guesses = CategoricalColumns(tool_chunks(finder, asked, is_item)), finder.guesses
        else:
            cells, guesses = self._plain_cells(table, asked)
        self._note_guesses(table, guesses)
        _tidy_answers(table, cells, asked)
        _drop_unanswered(table, cells, asked.blank_cells)
        if (time := self._optional(table, cells, "time")) is not None:
            cells.keep(np.argsort(time, kind="stable"))
        _merge_worker_spellings(table, cells)
        if asked is not question:
            asked = _question_for(table, cells, asked)
        values: Sequence[Value]
        if asked.compares:
            items, item, loser = _pairs(table, cells)
            values, value = [""], np.zeros(len(item), np.int32)
        else:
            (items, (item,)), loser = _ids(table, cells, "item"), None
            values, value = _values(table, cells, asked)
        workers, (worker,) = _ids(table, cells, "worker")
        votes = VoteColumns(
            items=items,
            workers=workers,
            values=values,
            item=item,
            worker=worker,
            value=value,
            loser=loser,
            confidence=self._optional(table, cells, "confidence"),
            seconds=self._optional(table, cells, "seconds"),
            row=cells.row,
        )
        table.raise_problems()
        return VoteFile(
            path=table.path,
            question=asked,
            votes=votes,
            notes=tuple(table.notes),
            columns={**self.columns, **guesses},
            texts=_texts(cells),
            types={} if self.results else _types(table, {**self.columns, **guesses}),
        )

    def _fresh_table(self) -> Table:
        """Each reading has its own notes and problems, so that none is reported twice."""
        return replace(self.table, notes=[*self.table.notes], problems=[*self.table.problems])

    def _plain_cells(
        self, table: Table, question: Question
    ) -> tuple[CategoricalColumns, dict[str, str]]:
        positions = plain_votes.find_columns(table, self.columns, question)
        guesses = plain_votes.guessed(table, positions, self.columns)
        if guesses.get("label") == question.name:
            del guesses["label"]
        cells = CategoricalColumns(plain_votes.plain_chunks(table, positions, question))
        name = self.columns.get("label", question.name)
        is_found = plain_votes.keep_one_question(table, cells, name)
        if "label" in self.columns and not is_found and table.find(name) is None:
            raise InputError([table.lacks(quote(name), "Correct --column label=HEADER.")])
        if "item" in guesses and len(cells.row) and not table.problems:
            plain_votes.check_item_column(table, cells, positions)
        return cells, guesses

    def _note_guesses(self, table: Table, guesses: Mapping[str, str]) -> None:
        tool = f" as results from {self.results.tool}" if self.results else ""
        if options := column_options(guesses):
            table.notes.append(f"{table.path}: read{tool}{',' * bool(tool)} as if with {options}.")

    def _optional(self, table: Table, cells: CategoricalColumns, role: str) -> Numbers | None:
        """Parse an optional column. A guessed one that is mostly unreadable is ignored."""
        if role not in cells.codes:
            return None
        parser: Callable[[str], float] = parse_confidence
        if role == "seconds":
            number = column_parser(cells.values[role], decimal_comma=table.decimal_comma)
            parser = partial(parse_seconds, number=number)
        elif role == "time":
            day_first = is_day_first(cells.values[role])
            if day_first is None and self.results and self.results.month_first:
                day_first = False
            parser = partial(parse_time, day_first=day_first)
        numbers, faults = cells.parse(role, parser)
        is_mostly_faulty = faults and len(faults) >= min(len(numbers) / 2, MAX_PROBLEMS)
        if is_mostly_faulty and role not in self.columns:
            row, cause = faults[0]
            table.notes.append(
                f"{table.path}: the {role} column is not used. In row {row}, {cause}"
            )
            return None
        for row, cause in faults:
            table.complain(row, f"{cause} To do without this column, give --column {role}=")
        return None if np.isnan(numbers).all() else numbers


def read_vote_file(
    source: TableSource,
    question: Question | type[Question] = Classify,
    *,
    columns: Mapping[str, str] | None = None,
) -> VoteFile:
    return VoteSource.open(source, columns).read(question)


def read_label_file(source: TableSource, question_type: type[Question]) -> VoteFile:
    """Labels that are written as votes are, but without workers. Each item is its own worker."""
    table = read_table(source, [*USUAL_HEADERS["item"], *USUAL_HEADERS["label"]])
    if (position := table.find(*USUAL_HEADERS["item"])) is None:
        raise InputError([table.lacks("'id' or 'item'", "Rename one.")])
    columns = dict.fromkeys(("item", "worker"), table.header[position])
    return read_vote_file(source, question_type, columns=columns)


def column_options(columns: Mapping[str, str]) -> str:
    """As they are typed in a shell."""
    return " ".join(f"--column {shlex.quote(f'{role}={name}')}" for role, name in columns.items())


def worker_key(name: str) -> str:
    """For comparing workers' names. It ignores case and spaces."""
    return plain(name).replace(" ", "").casefold()


def _tidy_answers(table: Table, cells: CategoricalColumns, question: Question) -> None:
    """A list of one label is that label, and the labels of a set are joined by `|`."""
    if not len(cells.row) or question.needs_text or not question.has_consensus:
        return
    given, labels = cells.values["label"], answers.labels_of(question)
    if not answers.takes_several(question):
        for at, cell in enumerate(given):
            if (
                cell.startswith("[")
                and cell not in labels
                and (cell == "[]" or answers.is_list(cell))
            ):
                given[at] = answers.plain_answer(cell).replace("[]", "")
    elif (separator := answers.separator_among(given, labels)) not in {None, "|"}:
        table.notes.append(f"{table.path}: took {separator!r} to separate an answer's labels.")
        cells.values["label"] = answers.joined_by_bars(given, str(separator), labels)


def _question_for(table: Table, cells: CategoricalColumns, blank: Question) -> Question:
    spellings = _spellings(cells, "label")
    question, notes = blank.for_votes(spellings)
    if question.classes and not blank.classes:
        if cause := answers.why_not_classes(spellings):
            raise InputError([f"{table.path}: {cause}"])
        if separator := answers.separator_among(spellings, ()):
            notes.append(f"if {separator!r} separates several labels, give --task multilabel.")
    table.notes.extend(f"{table.path}: {note}" for note in notes)
    return question


def _merge_worker_spellings(table: Table, cells: CategoricalColumns) -> None:
    counts = _spellings(cells, "worker")
    rarest_first = sorted(counts, key=lambda name: (counts[name], name))
    usual = {worker_key(name): name for name in rarest_first}
    if others := [name for name in rarest_first if usual[worker_key(name)] != name]:
        merged = {name: usual[worker_key(name)] for name in others}
        cells.values["worker"] = [merged.get(name, name) for name in cells.values["worker"]]
        table.notes.append(
            f"{table.path}: merged {count_of(len(others), 'spelling')} of workers' names that "
            f"differ only in case or spaces, such as {quote(others[0])} with "
            f"{quote(merged[others[0]])}."
        )


def _drop_unanswered(table: Table, cells: CategoricalColumns, blanks: Collection[str]) -> None:
    if len(cells.row) and (blank := cells.among("label", blanks)).any():
        table.notes.append(
            f"{table.path}: left out {count_of(int(blank.sum()), 'empty answer')}, "
            f"first in row {cells.row[blank][0]}."
        )
        cells.keep(~blank)
    if not len(cells.row):
        table.raise_problems()
        raise InputError([f"{table.path}: there are no votes in it. Check the file and columns."])


def _ids(
    table: Table, cells: CategoricalColumns, *roles: str
) -> tuple[tuple[str, ...], list[Codes]]:
    """The sorted ids in these columns, and each column as positions among them."""
    ids = sorted({value for role in roles for value, _ in cells.counts(role)})
    positions = {
        each: position for position, each in enumerate(ids) if each and not CONTROL.search(each)
    }
    coded = [cells.recode(role, positions) for role in roles]
    for role, codes in zip(roles, coded, strict=True):
        for row in cells.row[codes < 0]:
            table.complain(row, f"its {role} is empty or holds a control character. Retype it.")
    return tuple(ids), coded


def _spellings(cells: CategoricalColumns, role: str) -> Counter[str]:
    """The rows with each value. Two codes may have one value, since values were stripped."""
    spellings: Counter[str] = Counter()
    for value, times in cells.counts(role):
        spellings[value] += times
    return spellings


def _values(
    table: Table, cells: CategoricalColumns, question: Question
) -> tuple[list[Value], Codes]:
    read = question.vote_reader(cells.values["label"], decimal_comma=table.decimal_comma)
    codes: dict[Value, int] = {}
    numbers, faults = cells.parse("label", lambda cell: codes.setdefault(read(cell), len(codes)))
    for row, message in faults:
        table.complain(row, message)
    return list(codes), np.nan_to_num(numbers).astype(np.int32)


def _pairs(table: Table, cells: CategoricalColumns) -> tuple[tuple[str, ...], Codes, Codes]:
    items, (left, right) = _ids(table, cells, "left", "right")
    chosen = cells.recode("label", {item: position for position, item in enumerate(items)})
    by_side = {each: SIDES.get(each.casefold(), -1) for each in cells.values["label"]}
    side = np.select([chosen == left, chosen == right], [0, 1], cells.recode("label", by_side))
    for row in cells.row[side < 0]:
        table.complain(row, "its label is neither of the two items. Give the id of the higher one.")
    for row in cells.row[(left == right) & (left >= 0)]:
        table.complain(row, "it compares an item with itself. Correct it, or delete the row.")
    return items, np.where(side, right, left), np.where(side, left, right)


def _types(table: Table, headers: Mapping[str, str]) -> dict[str, str | None]:
    """A column of lists counts as having the type of their entries."""
    types = {}
    for role in ("item", "left", "label"):
        if (at := table.find(headers.get(role, role))) is None:
            continue
        types[role] = table.types.get(table.header[at])
        if types[role] == "json":
            entries = next(filter(None, (json.loads(row[at] or "[]") for _, row in table)), ())
            types[role] = type_of_values(set(map(type, entries)))
    return types


def _texts(cells: CategoricalColumns) -> dict[str, str]:
    if "text" not in cells.codes:
        return {}
    items, texts = cells.values["item"], cells.values["text"]
    pairs = zip(cells.codes["item"].tolist(), cells.codes["text"].tolist(), strict=True)
    return {items[item]: json.loads(texts[text]) for item, text in dict(pairs).items()}
