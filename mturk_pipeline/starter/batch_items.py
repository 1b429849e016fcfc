"""Make a campaign's items, or its controls, from another tool's results."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, product
from pathlib import Path

from mturk_pipeline.campaign.items import MAX_ID_CHARACTERS
from mturk_pipeline.characters import CONTROL, on_one_line
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.images import is_url
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.importers.matching import upload_name
from mturk_pipeline.importers.tool_columns import BESIDE_TEXT, ColumnFinder, is_image_file
from mturk_pipeline.importers.tool_results import NUMBER, field_words
from mturk_pipeline.importers.votes import VoteFile, VoteSource
from mturk_pipeline.messages import listing, quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.starter.infer_settings import PreparedTable

# Those that a campaign would take for something else.
RESERVED_HEADERS = {"id", "text", "image", "label", "expert"}


@dataclass(frozen=True, slots=True)
class ToolResults:
    votes: VoteFile
    # What was shown, with a row for each of `names`, by which the votes know the items.
    items: PreparedTable
    names: Sequence[str]
    notes: Sequence[str]

    def as_controls(self) -> PreparedTable:
        """A row for each vote, with its voter as the expert."""
        (header, rows), question = self.items, self.votes.question
        shown = dict(zip(self.names, rows, strict=True))
        votes = self.votes.votes.counted().records()
        return [*header, "expert", "label"], [
            [*shown[vote.item], vote.worker, question.as_field(vote.value)] for vote in votes
        ]


@dataclass(frozen=True, slots=True)
class _Items:
    names: list[str]
    # Each has a cell for each name.
    inputs: dict[str, list[str]]
    # The inputs that differ between rows of one item.
    varying: list[str]
    text: str | None
    # The inputs that are a question's own columns, such as `left`.
    compared: Mapping[str, str]


def find_results(
    path: Path,
    question: Question,
    *,
    text: str | None = None,
    label: str | None = None,
    is_controls: bool = False,
) -> ToolResults | None:
    """None unless a tool that we know wrote the file. `text` and `label` are a user's headers."""
    try:
        source = VoteSource.open(path, {"label": label} if label else {})
    except InputError:
        if is_folder(path):  # of images
            return None
        raise
    if (results := source.results) is None:
        return None
    try:
        if text and not _has_input(source, question, text):
            source = replace(source, columns={**source.columns, "item": text})
        votes = source.read(type(question))
        items = _read_items(source, question, text)
    except InputError as error:
        raise InputError(list(map(_with_inits_options, error.problems))) from error
    if not is_controls and items.text and all(map(is_image_file, items.inputs[items.text])):
        raise PipelineError(
            f"{path} names images, such as {quote(items.inputs[items.text][0])}, that it does not "
            "hold. Give their folder as --items, with --label for each label, and then import this."
        )
    notes = [f"{path}: read as results from {results.tool}."]
    if "label" in votes.columns and not label:
        notes.append(f"{path}: took the answers from {quote(votes.columns['label'])}.")
    if items.text and not text:
        notes.append(f"{path}: took the column {quote(items.text)} for the text.")
    if items.varying:
        notes.append(f"{path}: left out {listing(items.varying)}, which varies within one item.")
    return ToolResults(votes, _table_of(items), items.names, notes)


def _has_input(source: VoteSource, question: Question, text: str) -> bool:
    """Whether each item, as `aggregate` would name it, has one such text."""
    with suppress(InputError):
        return _read_items(source, question, text).text is not None
    return False


def _read_items(source: VoteSource, question: Question, text: str | None) -> _Items:
    results = source.results
    assert results is not None
    finder = ColumnFinder(source.table, results, source.columns)
    places = len(finder.answers(question))
    in_pairs = question.compares and places == 1
    names = list(chain(*finder.pair().values())) if in_pairs else finder.items(places, None)
    inputs = {
        name: [results.fields[field] for field in fields]
        for name, fields in finder.inputs(len(names)).items()
    }
    rows: dict[str, dict[str, str]] = {}
    varying = set()
    for index, place in product(range(len(results.rows)), range(len(names))):
        if name := names[place][index].strip():
            row = {header: series[place][index] for header, series in inputs.items()}
            first = rows.setdefault(name, row)
            varying |= {header for header in row if row[header] != first[header]}
    kept = {each: [row[each] for row in rows.values()] for each in inputs if each not in varying}
    compared = dict(zip(finder.sides(), question.columns, strict=False))
    if text:
        keys = {header_key(text), header_key(f"Input.{text}"), header_key(f"INPUT:{text}")}
        text = next((header for header in kept if header_key(header) in keys), None)
    elif not compared:
        # Single words are a better text than a tool's ids.
        others = (
            each for each in kept if kept[each] != list(rows) and "id" not in field_words(each)
        )
        is_own_id = finder.guesses.get("item") == results.usual.get("id")
        text = finder.text(kept) or (next(others, None) if is_own_id else None)
    return _Items(list(rows), kept, sorted(varying), text, compared)


def _table_of(items: _Items) -> PreparedTable:
    """Other inputs keep their headers, so that none is taken for the id, the label or an image."""
    shown = list(map(_storable, items.inputs[items.text])) if items.text else items.names
    if all(map(is_image_file, shown)):  # controls, which name the images of the items' folder
        return ["id"], [[upload_name(each)] for each in shown]
    columns = {"image" if all(map(is_url, shown)) else "text": shown}
    are_ids = not all(map(str.startswith, items.names, (on_one_line(n).strip() for n in shown)))
    if items.compared and not items.text:
        columns = {"id": items.names}
    elif are_ids and max(map(len, items.names)) <= MAX_ID_CHARACTERS:
        columns = {"id": items.names} | columns
    for header, cells in items.inputs.items():
        if header in items.compared or (header != items.text and cells != items.names):
            role = items.compared.get(header) or " ".join(field_words(header))
            is_role = role in (*BESIDE_TEXT, "prompt", *items.compared.values())
            own = f"data.{header}" if header_key(header) in RESERVED_HEADERS else header
            columns[role if is_role and role not in columns else own.replace(NUMBER, "")] = cells
    return list(columns), list(zip(*columns.values(), strict=True))


def _storable(text: str) -> str:
    """Of the same length, since spans point into it."""
    return CONTROL.sub(lambda found: found[0] if found[0] in "\n\t" else " ", text)


def _with_inits_options(problem: str) -> str:
    for_label = problem.replace("--column label=", "--label-column ")
    return for_label.replace("--column item=", "--text-column ")
