"""Read tables with one answer for each item: models' answers, finished labels, audited samples."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cells import label_key, unguarded
from mturk_pipeline.files.numbers import NO_NUMBER, parse_number
from mturk_pipeline.files.tables import Table, TableSource, name_of, read_table
from mturk_pipeline.messages import count_of, listing, quote

# For each role, the headers that are tried in order.
HEADERS = {
    "item": ("item", "id", "item_id", "task", "task_id"),
    "model": ("model", "model_name"),
    "label": ("label", "prediction", "predicted", "truth", "true_label", "gold", "score", "answer"),
    "confidence": ("confidence", "probability"),
}
# A sample is often made of rows of the labels, with the trusted one added beside the model's.
TRUSTED_HEADERS = ("truth", "true_label", "gold", "label")
MAX_MODELS = 100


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
    file = read_answers(source, labels, numeric=numeric, columns=columns)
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
    source: TableSource, labels: Sequence[str], *, numeric: bool, question: str | None = None
) -> AnswerFile:
    """Read trusted labels. Their column may also be named after a campaign's `question`."""
    names = dict.fromkeys(filter(None, (*TRUSTED_HEADERS, question, *HEADERS["label"])))
    headers = {"item": HEADERS["item"], "label": tuple(names)}
    return read_answers(source, labels, numeric=numeric, headers=headers)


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

    A label that differs from one of `labels` only in case, spacing or a full stop is spelt like
    it. `columns` maps a role of `HEADERS` to a header, or to "" to do without it.
    """
    columns = dict(columns or {})
    if unknown := [role for role in columns if role not in HEADERS]:
        roles = ", ".join(HEADERS)
        raise PipelineError(f"No column has the role {listing(unknown)}. Use one of: {roles}.")
    if group_by is not None:
        columns["group"] = group_by
    usual = [name for names in headers.values() for name in names]
    table = read_table(source, [*usual, *filter(None, columns.values())])
    first: dict[tuple[str, str], tuple[int, Answer]] = {}
    positions = _positions(table, columns, headers)
    cure = (
        "Keep one, or tell them apart by a 'model' column." if "model" in headers else "Keep one."
    )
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
    read_label = _score_reader(table, positions["label"]) if numeric else _class_reader(labels)
    file_name = table.path.stem
    for number, row in table:
        cells = {role: unguarded(row[at].strip()) for role, at in positions.items()}
        item, model = cells["item"], cells.get("model", file_name)
        if not item or not model:
            table.complain(number, f"its {'model' if item else 'item'} is empty. Fill that in.")
            continue
        try:
            label, confidence = (
                read_label(cells["label"]),
                read_confidence(cells.get("confidence", "")),
            )
        except ValueError as error:
            table.complain(number, str(error))
        else:
            yield number, Answer(item, model, label, confidence, cells.get("group", ""))


def _class_reader(labels: Sequence[str]) -> Callable[[str], str | float | None]:
    # Language models often end an answer with a full stop.
    spellings = {label_key(label + end): label for end in (".", "") for label in labels}

    @cache
    def read(cell: str) -> str | None:
        return cell if cell in labels else spellings.setdefault(label_key(cell), cell) or None

    return read


def _score_reader(table: Table, position: int) -> Callable[[str], str | float | None]:
    parse = table.number_parser(position)
    return lambda cell: None if cell.casefold() in NO_NUMBER else parse(cell)


def read_confidence(cell: str) -> float | None:
    if cell.casefold() in NO_NUMBER:
        return None
    try:
        number = parse_number(cell.removesuffix("%"), decimal_comma=True)
    except ValueError:
        number = math.nan
    number /= 100 if cell.endswith("%") else 1
    if not 0 <= number <= 1:
        raise ValueError(f"{quote(cell)} is not a confidence. Write one such as 0.9 or 90%.")
    return number
