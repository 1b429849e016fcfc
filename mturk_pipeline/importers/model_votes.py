"""Read tables with one answer for each item: models' answers, finished labels, audited samples."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cells import MISSING_MARKS, label_key, unguarded
from mturk_pipeline.files.numbers import NO_NUMBER, parse_number
from mturk_pipeline.files.tables import Table, TableSource, name_of, read_table
from mturk_pipeline.messages import count_of, listing, quote

PREDICTED_HEADERS = ("prediction", "predicted", "predicted_label", "pred")
TRUSTED_HEADERS = ("truth", "true_label", "gold")
# For each role, the headers that are tried in order.
HEADERS = {
    "item": ("item", "id", "item_id", "task", "task_id"),
    "model": ("model", "model_name"),
    "label": ("label", *PREDICTED_HEADERS, "score", "answer"),
    "confidence": ("confidence", "probability"),
}
# In a model's own file, a `label` beside a prediction is the right answer.
MODEL_HEADERS = HEADERS | {"label": (*PREDICTED_HEADERS, "label", "score", "answer")}
MAX_MODELS = 100
# A column of confidences that goes above this holds percentages. Below, it may hold ratings.
HIGHEST_RATING = 10
# A column that equals the labels on this share of the rows may hold labels too.
SHARE_ALIKE = 0.25
_PREFIX = re.compile(r"^(\*\*)?(answer|label)(\*\*)?:(?(1)(\*\*)?)", re.IGNORECASE)
_AROUND = (("**", "**"), ('"', '"'), ("'", "'"), ("`", "`"), ("“", "”"))


class Answer(NamedTuple):
    item: str
    model: str
    # None for an abstention.
    label: str | float | None
    # The stated chance that the label is right, from 0 to 1.
    confidence: float | None = None
    group: str = ""


@dataclass(frozen=True, slots=True)
class AnswerFile:
    """At most one answer for each item and model, in the order of the rows."""

    answers: Sequence[Answer]
    models: tuple[str, ...]
    notes: tuple[str, ...]
    # By role, for a table whose columns have types.
    types: Mapping[str, str | None] = field(default_factory=dict)
    # Of a sample: its column of labels and another that may be the trusted one, if there is one.
    rival_headers: tuple[str, str] | None = None


def read_model_votes(
    source: TableSource,
    labels: Sequence[str] = (),
    *,
    numeric: bool = False,
    columns: Mapping[str, str] | None = None,
) -> AnswerFile:
    """Read `item,model,label[,confidence]`, or one model's `id,label[,confidence]`.

    A lone model is named after the file. Models sometimes refuse or ramble, so an answer that is
    none of `labels` is an abstention. If most are, the file is refused.
    """
    file = read_answers(source, labels, numeric=numeric, columns=columns, headers=MODEL_HEADERS)
    known = set(labels)
    given = [str(each.label) for each in file.answers if each.label is not None]
    unknown = Counter(label for label in given if label not in known)
    if not known or not unknown:
        return file
    examples = listing([label for label, _ in unknown.most_common(3)])
    cause = f"{count_of(unknown.total(), 'answer')} of {len(given):,}, such as {examples},"
    if 2 * unknown.total() > len(given):
        raise PipelineError(
            f"{name_of(source)}: {cause} match no label. Spell them as {listing(labels)}."
        )
    answers = [each if each.label in known else each._replace(label=None) for each in file.answers]
    note = f"{name_of(source)}: left out {cause} for being none of {listing(labels)}."
    return AnswerFile(answers, file.models, (*file.notes, note))


def read_sample(
    source: TableSource,
    labels: Sequence[str],
    *,
    numeric: bool,
    id_header: str | None = None,
    question: str | None = None,
) -> AnswerFile:
    """Read trusted labels. The headers may also be `id_header`, and a campaign's `question`.

    A sample is often made of rows of the labels, with the trusted one added beside the model's.
    """
    headers = {
        "item": [*filter(None, (id_header, *HEADERS["item"]))],
        "label": [*filter(None, (*TRUSTED_HEADERS, "label", question, *HEADERS["label"]))],
    }
    table = read_table(source, [*headers["item"], *headers["label"]])
    positions = _positions(table, {}, headers)
    file = _answers_in(table, positions, labels, numeric, "Keep one.")
    unfilled = set(MISSING_MARKS) - set(labels)
    answers = [e._replace(label=None) if e.label in unfilled else e for e in file.answers]
    is_named = table.find(*TRUSTED_HEADERS) is not None
    rivals = None if is_named else _rival_headers(table, positions["label"])
    return replace(file, answers=answers, rival_headers=rivals)


def _rival_headers(table: Table, at: int) -> tuple[str, str] | None:
    rows = [[label_key(cell.strip()) for cell in row] for _, row in table if row[at].strip()]
    for other, header in enumerate(table.header):
        if SHARE_ALIKE * len(rows) <= sum(row[other] == row[at] for row in rows) < len(rows):
            return table.header[at], header
    return None


def read_answers(
    source: TableSource,
    labels: Sequence[str] = (),
    *,
    numeric: bool = False,
    group_by: str | None = None,
    columns: Mapping[str, str] | None = None,
    headers: Mapping[str, Sequence[str]] = HEADERS,
) -> AnswerFile:
    """Raises `InputError` with every row that cannot be read.

    A label that differs from one of `labels` only in case, spacing or what `bare_answer` removes is
    spelt like it. `columns` maps a role of `HEADERS` to a header, or to "" to do without it.
    """
    columns = dict(columns or {})
    if unknown := [role for role in columns if role not in HEADERS]:
        roles = ", ".join(HEADERS)
        raise PipelineError(f"No column has the role {listing(unknown)}. Use one of: {roles}.")
    if group_by is not None:
        columns["group"] = group_by
    usual = [name for names in headers.values() for name in names]
    table = read_table(source, [*usual, *filter(None, columns.values())])
    cure = "Keep one, or tell them apart by a 'model' column."
    return _answers_in(table, _positions(table, columns, headers), labels, numeric, cure)


def _answers_in(
    table: Table, positions: Mapping[str, int], labels: Sequence[str], numeric: bool, cure: str
) -> AnswerFile:
    """`cure` is for an item with two answers."""
    first: dict[tuple[str, str], tuple[int, Answer]] = {}
    for number, answer in _rows(table, positions, labels, numeric):
        earlier, same = first.setdefault((answer.item, answer.model), (number, answer))
        if same != answer:
            cause = f"the item {quote(answer.item)} has another answer in row {earlier}."
            table.complain(number, f"{cause} {cure}")
    table.raise_problems()
    answers = [answer for _, answer in first.values()]
    if all(answer.label is None for answer in answers):
        raise InputError([f"{table.path}: no row has a label. Check the file and its columns."])
    models = tuple(sorted({answer.model for answer in answers}))
    if len(models) > MAX_MODELS:
        raise PipelineError(
            f"{table.path}: it names {len(models):,} models, and the limit is {MAX_MODELS}. "
            "Check the model column."
        )
    types = {role: table.types.get(table.header[at]) for role, at in positions.items()}
    return AnswerFile(answers, models, tuple(table.notes), types)


def _positions(
    table: Table, columns: Mapping[str, str], headers: Mapping[str, Sequence[str]]
) -> dict[str, int]:
    positions = {}
    for role, names in {**headers, **{role: (name,) for role, name in columns.items()}}.items():
        if (position := table.find(*filter(None, names))) is not None:
            positions[role] = position
        elif role in {"item", "label"} or columns.get(role):
            table.problems.append(
                table.lacks(quote(columns.get(role) or role), "Check the name, or rename one.")
            )
    table.raise_problems()
    return positions


def _rows(
    table: Table, positions: Mapping[str, int], labels: Sequence[str], numeric: bool
) -> Iterator[tuple[int, Answer]]:
    label_at = positions["label"]
    read_label = (
        _score_reader(table, label_at) if numeric else _class_reader(table, label_at, labels)
    )
    read_confidence = confidence_reader(table, positions.get("confidence"))
    file_name = table.path.stem
    for number, row in table:
        cells = {role: unguarded(row[at].strip()) for role, at in positions.items()}
        item, model = cells["item"], cells.get("model", file_name)
        if not item or not model:
            table.complain(number, f"its {'model' if item else 'item'} is empty. Fill that in.")
            continue
        try:
            label, confidence = read_label(cells["label"]), read_confidence(row)
        except ValueError as error:
            table.complain(number, str(error))
        else:
            yield number, Answer(item, model, label, confidence, cells.get("group", ""))


def _class_reader(
    table: Table, position: int, labels: Sequence[str]
) -> Callable[[str], str | float | None]:
    """A class that is none of `labels` gets its commonest spelling."""
    cells = Counter(unguarded(row[position].strip()) for _, row in table)
    spellings = {label_key(each): each for each in labels}
    found: dict[str, str | None] = {"": None, **{each: each for each in labels}}
    for cell, _ in cells.most_common():
        if cell not in found:
            same = spellings.get(label_key(cell))
            found[cell] = same or spellings.setdefault(label_key(bare_answer(cell)), cell)
    return found.__getitem__


def bare_answer(answer: str) -> str:
    """Without what language models put around one: `Answer:`, quotes, bold type, a full stop."""
    # Bold type that the prefix does not end goes on to the end of the answer.
    bare = _PREFIX.sub(lambda found: "**" * (found[0].count("**") == 1), answer)
    bare = bare.strip().removesuffix(".")
    for before, after in _AROUND:
        if bare.startswith(before) and bare.endswith(after):
            bare = bare[len(before) : -len(after)].removesuffix(".")
    return bare.strip() or answer


def _score_reader(table: Table, position: int) -> Callable[[str], str | float | None]:
    parse = table.number_parser(position)
    return lambda cell: None if cell.casefold() in NO_NUMBER else parse(cell)


def confidence_reader(table: Table, at: int | None) -> Callable[[Sequence[str]], float | None]:
    """Reads a row's confidence from the column `at`, and raises ValueError for a bad one."""
    if at is None:
        return lambda _: None
    has_percentages = any(_number_in(row[at]) > HIGHEST_RATING for _, row in table)
    return lambda row: _confidence(row[at].strip(), has_percentages)


def _confidence(cell: str, has_percentages: bool) -> float | None:
    if cell.casefold() in NO_NUMBER:
        return None
    number = _number_in(cell.removesuffix("%"))
    # A sum of probabilities may be a rounding error above 1.
    if cell.endswith("%") or (has_percentages and round(number, 4) > 1):
        number /= 100
    if not 0 <= round(number, 4) <= 1:
        raise ValueError(
            f"{quote(cell)} is not a confidence. Write one such as 0.9 or 90%, "
            "or remove the column."
        )
    return min(max(number, 0), 1)


def _number_in(cell: str) -> float:
    try:
        return parse_number(cell.strip(), decimal_comma=True)
    except ValueError:
        return math.nan
