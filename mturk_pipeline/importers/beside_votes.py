"""Read the tables that are given beside a file of votes: controls, texts and models' answers."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, starmap
from pathlib import Path

from mturk_pipeline.campaign.controls import read_controls, read_truths
from mturk_pipeline.campaign.items import read_items
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cells import label_key
from mturk_pipeline.files.tables import MAX_PROBLEMS, TableSource, name_of
from mturk_pipeline.importers.model_votes import AnswerFile, read_model_votes
from mturk_pipeline.importers.plain_votes import by_item
from mturk_pipeline.importers.votes import VoteFile, read_label_file
from mturk_pipeline.messages import count_of, listing, quote
from mturk_pipeline.questions.base import CANT_TELL, Question
from mturk_pipeline.questions.partial import PartialCredit
from mturk_pipeline.records import Item, Value

Truths = dict[str, Value]


def truths_beside(
    file: VoteFile, controls: TableSource, notes: list[str], *, or_unvoted: bool = False
) -> tuple[Question, Truths]:
    """The answers to the controls that have a vote, and the question with any labels they add.

    `or_unvoted` keeps the other controls too, since a model may have answered them.
    """
    question, name, controls = file.question, name_of(controls), by_item(controls)
    if isinstance(question, PartialCredit):
        question, known = _known_parts(question, controls)
    else:
        known = _known_values(file, controls)
    truths = known if known and or_unvoted else truths_among(file.votes.items, known, name, notes)
    classes, given = question.classes, set(map(str, truths.values()))
    if not classes:
        return question, truths
    if new := sorted(given - set(classes)):
        cause = f"{name}: no vote has the label {listing(new)}, only {listing(classes)}."
        if len(new) == len(given):
            raise PipelineError(f"{cause} Use the same labels in both files.")
        notes.append(cause)
    return question.model_copy(update={"labels": tuple(sorted({*classes, *given}))}), truths


def truths_among(answered: Sequence[str], known: Truths, table: Path, notes: list[str]) -> Truths:
    ids = set(answered)
    if not (truths := {item: truth for item, truth in known.items() if item in ids}):
        raise _no_common_item(table, answered)
    if unused := len(known) - len(truths):
        notes.append(f"{table}: left out {count_of(unused, 'control')} that nobody voted on.")
    return truths


def _known_values(file: VoteFile, source: TableSource) -> Truths:
    question = file.question
    controls = read_controls(source, labels=question.classes)
    known = {control.id: control.truth for control in controls if control.truth is not None}
    if not question.classes:
        known = read_truths(source, [question])[question.name]
    if known.keys().isdisjoint(file.votes.items):  # a batch without ids names items by their text
        by_text = {each.text.strip(): known[each.id] for each in controls if each.id in known}
        return known if by_text.keys().isdisjoint(file.votes.items) else by_text
    return known


def _known_parts(question: PartialCredit, source: TableSource) -> tuple[PartialCredit, Truths]:
    """Sets and spans are written as the votes are, and may have labels that no vote has."""
    known = read_label_file(source, type(question))
    assert isinstance(known.question, PartialCredit)
    spellings = {label_key(each): each for each in (*known.question.labels, *question.labels)}
    question = question.model_copy(update={"labels": tuple(sorted(spellings.values()))})
    answers = known.votes.without(CANT_TELL).records()
    return question, {e.item: question.read_cell(question.as_text(e.value)) for e in answers}


def texts_beside(file: VoteFile, items: TableSource, notes: list[str]) -> dict[str, str]:
    known = {item.id: item.text for item in read_items(items) if item.text}
    if not (texts := {item: known[item] for item in file.votes.items if item in known}):
        raise _no_common_item(name_of(items), file.votes.items)
    if missing := len(file.votes.items) - len(texts):
        notes.append(f"{name_of(items)}: there is no text for {count_of(missing, 'item')}.")
    return texts


def model_answers_beside(
    file: VoteFile, models: TableSource, classes: Sequence[str], notes: list[str]
) -> AnswerFile:
    found = read_model_votes(models, classes)
    if {e.item for e in found.answers if e.label is not None}.isdisjoint(file.votes.items):
        raise _no_common_item(name_of(models), file.votes.items)
    notes += found.notes
    return found


def check_offsets(file: VoteFile, truths: Truths, texts: Mapping[str, str]) -> None:
    """Raises `InputError` with every vote and control that points outside its item's text."""

    def misfit(item: str, value: Value) -> str | None:
        if item not in texts:
            return f"there is no text for {quote(item)}. Add it to --items."
        try:
            if not file.question.abstains(value):
                file.question.check_fit(value, Item(item, texts[item]))
        except ValueError as error:
            return str(error)
        return None

    def problems() -> Iterator[str]:
        for row, vote in file.votes.with_rows():
            if cause := misfit(vote.item, vote.value):
                yield f"{file.path}, row {row}: {cause}"
        causes = filter(None, starmap(misfit, truths.items()))
        yield from (f"The controls: {cause}" for cause in causes)

    if found := list(islice(problems(), MAX_PROBLEMS)):
        raise InputError(found)


def _no_common_item(table: Path, items: Sequence[str]) -> PipelineError:
    return PipelineError(
        f"{table}: no row is about an item of the votes, such as {quote(items[0])}. "
        "Use the same ids in both files."
    )
