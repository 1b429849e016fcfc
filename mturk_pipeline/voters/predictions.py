"""Read one model's answers from a table, a row at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from mturk_pipeline.campaign.models import ModelSettings
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import unguarded
from mturk_pipeline.files.tables import Table, read_table
from mturk_pipeline.importers.model_votes import MODEL_HEADERS, confidence_reader
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Value
from mturk_pipeline.voters.prompts import read_bare

# Spellings of unreadable answers, and other models' names, that are kept for a message.
MAX_EXAMPLES = 100


class Prediction(NamedTuple):
    item: str
    question: Question
    # None is an abstention.
    value: Value | None
    confidence: float | None


class _Column(NamedTuple):
    question: Question
    at: int
    confidence_at: int | None
    read: Callable[[str], Value]
    read_confidence: Callable[[Sequence[str]], float | None]

    def prediction(self, item: str, cells: list[str], unreadable: Counter[str]) -> Prediction:
        """Raises ValueError for a bad confidence, and counts a bad answer in `unreadable`."""
        question, cell, value = self.question, unguarded(cells[self.at].strip()), None
        if cell and cell.casefold() not in question.blank_cells:
            try:
                value = None if question.abstains(found := read_bare(self.read, cell)) else found
            except ValueError:
                unreadable[cell if len(unreadable) < MAX_EXAMPLES else min(unreadable)] += 1
        return Prediction(item, question, value, self.read_confidence(cells))


def read_predictions(
    campaign: Campaign, model: ModelSettings, ids: Collection[str], notes: list[str]
) -> Iterator[Prediction]:
    """The answers about `ids`. Raises `InputError` with every problem, after the last row.

    Models sometimes refuse or ramble, so an answer that cannot be read is an abstention. If most
    cannot be, the file is refused.
    """
    id_headers = [name for name in (campaign.columns.id, "id", *MODEL_HEADERS["item"]) if name]
    table = read_table(campaign.predictions_of(model), [*id_headers, *MODEL_HEADERS["label"]])
    if (id_at := table.find(*id_headers)) is None:
        raise InputError([table.lacks("'id'", "Add one, with the ids of the items.")])
    columns = _columns(table, campaign, model)
    seen: dict[str, tuple[int, int]] = {}
    unreadable: Counter[str] = Counter()
    readable = unknown = 0
    for number, cells in _rows_of(table, model):
        item = unguarded(cells[id_at].strip())
        if (item := shared_id(item) if campaign.documents else item) not in ids:
            unknown += 1
            continue
        said = hash(tuple(cells[each.at].strip() for each in columns))
        if (first := seen.setdefault(item, (number, said))) != (number, said):
            # A sentence that several documents have is one item, which keeps its first answer.
            if first[1] != said and not campaign.documents:
                cause = f"the item {quote(item)} has another answer in row {first[0]}."
                table.complain(number, f"{cause} Keep one of them.")
            continue
        for column in columns:
            try:
                prediction = column.prediction(item, cells, unreadable)
            except ValueError as error:
                table.complain(number, str(error))
            else:
                readable += prediction.value is not None
                yield prediction
    table.raise_problems()
    notes += table.notes
    notes += _check_answers(
        table, columns, readable + unreadable.total(), unreadable, has_rows=bool(seen)
    )
    notes += _on_skipped_questions(table, columns, filter(model.can_answer, campaign.questions))
    if unknown:
        notes.append(f"{table.path}: left out {count_of(unknown, 'row')} about unknown items.")


def _on_skipped_questions(
    table: Table, columns: list[_Column], questions: Iterable[Question]
) -> Iterator[str]:
    read = {each.question.name for each in columns}
    if absent := [each.name for each in questions if each.name not in read]:
        yield f"{table.path}: it has no column for {listing(absent)}, which the model skips."


def _check_answers(
    table: Table, columns: list[_Column], given: int, unreadable: Counter[str], *, has_rows: bool
) -> Iterator[str]:
    if not has_rows:
        raise InputError(
            [f"{table.path}: no row is about an item. Use the ids of the items' file."]
        )
    if not given:
        raise InputError([f"{table.path}: no row has an answer. Check the file and its columns."])
    if not unreadable:
        return
    examples = listing([cell for cell, _ in unreadable.most_common(3)])
    cause = f"{count_of(unreadable.total(), 'answer')} of {given:,}, such as {examples},"
    if 2 * unreadable.total() > given:
        hints = "; ".join(each.question.hint for each in columns)
        raise InputError([f"{table.path}: {cause} cannot be read. Write {hints}."])
    yield f"{table.path}: {cause} cannot be read. They count as abstentions."


def _rows_of(table: Table, model: ModelSettings) -> Iterator[tuple[int, list[str]]]:
    """A table with several models' answers says in a column whose each row is."""
    if (at := table.find(*MODEL_HEADERS["model"])) is None:
        yield from table
        return
    names: set[str] = set()
    for _, cells in table:
        names.add(cells[at].strip())
        if len(names) > MAX_EXAMPLES:
            break
    wanted = model.model or (min(names) if len(names) == 1 else model.name)
    if names and wanted not in names:
        cause = f"it has answers of {listing(sorted(names))}, and none of {quote(wanted)}."
        raise InputError([f"{table.path}: {cause} Name one with the key `model`."])
    yield from ((number, cells) for number, cells in table if cells[at].strip() == wanted)


def _answer_headers(question: Question) -> Sequence[str]:
    """A question is called `label` by default, and a column of that name may be the truth."""
    usual = MODEL_HEADERS["label"]
    return usual if question.name in usual else [question.name, *usual]


def _columns(table: Table, campaign: Campaign, model: ModelSettings) -> list[_Column]:
    is_alone, found = len(campaign.questions) == 1, []
    for question in filter(model.can_answer, campaign.questions):
        names = [f"{model.name}_{question.name}"]
        names += [model.name, *_answer_headers(question)] if is_alone else [question.name]
        if (at := table.find(*([model.column] if model.column else names))) is None:
            continue
        confidence_at = table.find(
            f"{table.header[at]}_confidence",
            f"{model.name}_confidence",
            *MODEL_HEADERS["confidence"],
        )
        cells = {row[at].strip() for _, row in table} if question.is_numeric else ()
        read = question.vote_reader(cells, decimal_comma=table.decimal_comma)
        found.append(
            _Column(question, at, confidence_at, read, confidence_reader(table, confidence_at))
        )
    if not found:
        cure = "Name the answers' header with the key `column`."
        cure = cure if is_alone else "Name each column of answers after its question."
        raise InputError([table.lacks(quote(model.column or campaign.questions[0].name), cure)])
    if table.path == campaign.items:
        shown = {table.find(name) for name in campaign.task.shown_columns}
        for at in shown & {n for each in found for n in (each.at, each.confidence_at)} - {None}:
            cause = f"task.show has {quote(table.header[at or 0])}, which is a model's answer."
            raise InputError([f"{campaign.file}: {cause} Remove it: workers must not see it."])
    return found
