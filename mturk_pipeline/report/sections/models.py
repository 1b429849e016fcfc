"""How each model compares with the controls and with people, and where it fails."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import State, Value, Vote
from mturk_pipeline.report.blocks import Block, Table, Text, percent
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

FAILURES_SHOWN, CHARACTERS_SHOWN = 10, 160
HOW_COMPARED = (
    "People's labels here come from their votes alone. The adaptive policy gives people the items "
    "that models doubt, so a model may agree with them less here than it would on all items."
)


@dataclass(frozen=True, slots=True)
class ByClass:
    label: str
    # The items that people gave this label, those that the model did, and those that both did.
    people: int
    model: int
    both: int
    # What the model said most often in its place.
    confused_with: str | None


@dataclass(frozen=True, slots=True)
class Failure:
    item: str
    text: str
    people: str
    model: str
    confidence: float | None


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    controls: int
    right_on_controls: float | None
    # The items that it answered and that have a label from people's votes or an expert.
    compared: int
    agreement: float | None
    classes: Sequence[ByClass]
    # The items on which it differs from people, and the first few of them.
    differences: int
    failures: Sequence[Failure]


@dataclass(frozen=True, slots=True)
class Models:
    models: Sequence[Model]
    people_right_on_controls: float | None
    # Which models do not count.
    notes: tuple[str, ...]


def measure(data: QuestionData) -> Models:
    if not (answers := data.results.model_answers):
        raise NotEnoughData("Needs answers from a model.")
    people = {
        item.id: value
        for item, entry in data.results.entries(data.labelling)
        if (value := entry.value(include_disputed=entry.state is not State.DISPUTED)) is not None
    }
    found = [
        _model(data, name, answers.select(answers.worker == number).records(), people)
        for number, name in enumerate(answers.workers)
    ]
    notes = data.results.label(with_models=True).notes
    return Models(
        found, data.vote_accuracy, tuple(n for n in notes if n not in data.labelling.notes)
    )


def _model(data: QuestionData, name: str, answers: list[Vote], people: dict[str, Value]) -> Model:
    question, truths = data.question, data.truths
    marks = [
        question.credit(each.value, truths[each.item]) for each in answers if each.item in truths
    ]
    compared = [(each, people[each.item]) for each in answers if each.item in people]
    credits = [question.accuracy(answer.value, label) for answer, label in compared]
    missed = [pair for pair, credit in zip(compared, credits, strict=True) if credit < 1]
    missed = [pair for pair in missed if pair[0].item not in data.results.held]
    missed.sort(key=lambda pair: (-(pair[0].confidence or 0), pair[0].item))
    failures = [
        Failure(
            item.id,
            item.text[:CHARACTERS_SHOWN] + "…" * (len(item.text) > CHARACTERS_SHOWN),
            question.display(label, item),
            question.display(answer.value, item),
            answer.confidence,
        )
        for answer, label in missed[:FAILURES_SHOWN]
        for item in [data.items[answer.item]]
    ]
    classes = list(_by_class(question, [(answer.value, label) for answer, label in compared]))
    return Model(
        name=name,
        controls=len(marks),
        right_on_controls=_mean(marks),
        compared=len(compared),
        agreement=_mean(credits),
        classes=classes,
        differences=len(missed),
        failures=failures,
    )


def _by_class(question: Question, pairs: Sequence[tuple[Value, Value]]) -> Iterator[ByClass]:
    """Each pair is the model's value and people's. A value may hold several labels."""
    sets = [[set(each) if isinstance(each, tuple) else {each} for each in pair] for pair in pairs]
    for label in question.classes or question.model_labels or ():
        theirs = [(said, given) for said, given in sets if label in given]
        instead = Counter(
            str(other) for said, given in theirs if label not in said for other in said - given
        )
        yield ByClass(
            label,
            people=len(theirs),
            model=sum(label in said for said, _ in sets),
            both=sum(label in said for said, _ in theirs),
            confused_with=max(sorted(instead), key=instead.__getitem__, default=None),
        )


def _mean(numbers: Sequence[float]) -> float | None:
    return fmean(numbers) if numbers else None


def show(found: Models) -> list[Block]:
    header = ("Model", "Controls", "Right on them", "Items with people's label", "Same label")
    rows = [
        (
            *(each.name, f"{each.controls:,}", percent(each.right_on_controls)),
            *(f"{each.compared:,}", percent(each.agreement)),
        )
        for each in found.models
    ]
    blocks: list[Block] = [Table("Each model beside the controls and people", header, rows)]
    if found.people_right_on_controls is not None:
        right = percent(found.people_right_on_controls)
        blocks.append(Text(f"For comparison, {right} of people's votes on controls were right."))
    blocks += [*map(Text, found.notes), Text(HOW_COMPARED, aside=True)]
    return [*blocks, *(block for model in found.models for block in _details(model))]


def _details(model: Model) -> Iterator[Block]:
    if model.classes and model.compared:
        header = ("Label", "The model mistakes it for", "Given by people", "The model agrees")
        rows = [
            (
                *(each.label, each.confused_with or "", f"{each.people:,}"),
                percent(each.both / each.people if each.people else None),
                f"{each.model:,}",
                percent(each.both / each.model if each.model else None),
            )
            for each in model.classes
        ]
        caption = f"{model.name}, by class"
        yield Table(caption, (*header, "Given by the model", "People agree"), rows, 2)
    if model.failures:
        is_ranked = model.failures[0].confidence is not None
        caption = f"{model.name} differs from people on {count_of(model.differences, 'item')}"
        if model.differences > FAILURES_SHOWN:
            which = "that it is surest of" if is_ranked else "of them"
            caption += f". Here are {FAILURES_SHOWN} {which}"
        width = 4 + is_ranked
        cells = [
            (each.item, each.text, each.people, each.model, percent(each.confidence, 0))[:width]
            for each in model.failures
        ]
        columns = ("Item", "Text", "People", "Model", "Its confidence")[:width]
        yield Table(caption, columns, cells, 4)
