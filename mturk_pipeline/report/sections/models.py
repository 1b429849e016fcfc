"""How each model compares with the controls and with people, and where it fails."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import State, Value, Vote
from mturk_pipeline.report.blocks import Block, Table, Text, percent
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

FAILURES_SHOWN, CHARACTERS_SHOWN = 10, 160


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
    failures: Sequence[Failure]


@dataclass(frozen=True, slots=True)
class Models:
    models: Sequence[Model]
    people_right_on_controls: float | None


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
    return Models(found, data.vote_accuracy)


def _model(data: QuestionData, name: str, answers: list[Vote], people: dict[str, Value]) -> Model:
    question, truths = data.question, data.truths
    marks = [
        question.credit(each.value, truths[each.item]) for each in answers if each.item in truths
    ]
    compared = [(each, people[each.item]) for each in answers if each.item in people]
    credits = [question.accuracy(answer.value, label) for answer, label in compared]
    missed = [pair for pair, credit in zip(compared, credits, strict=True) if credit < 1]
    missed.sort(key=lambda pair: (-(pair[0].confidence or 0), pair[0].item))
    failures = [
        Failure(
            item.id,
            item.text[:CHARACTERS_SHOWN],
            question.display(label, item),
            question.display(answer.value, item),
            answer.confidence,
        )
        for answer, label in missed[:FAILURES_SHOWN]
        for item in [data.items[answer.item]]
    ]
    classes = list(_by_class(question, [(answer.value, label) for answer, label in compared]))
    return Model(name, len(marks), _mean(marks), len(compared), _mean(credits), classes, failures)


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
    rows = [
        (
            m.name,
            f"{m.controls:,}",
            percent(m.right_on_controls),
            f"{m.compared:,}",
            percent(m.agreement),
        )
        for m in found.models
    ]
    header = ("Model", "Controls", "Right", "Items people labelled", "Same as people")
    blocks: list[Block] = [
        Table("Each model beside the controls and people", header, rows),
        Text(
            f"A person's vote on a control was right {percent(found.people_right_on_controls)} "
            "of the time. People's labels here owe nothing to a model. Under the adaptive policy "
            "people get the items that models doubt, so a model agrees with them less here than it "
            "would on all items.",
            aside=True,
        ),
    ]
    return [*blocks, *(block for model in found.models for block in _details(model))]


def _details(model: Model) -> Iterator[Block]:
    if model.classes and model.compared:
        header = ("Label", "Most often taken for", "By people", "The model agrees")
        rows = [
            (
                *(each.label, each.confused_with or "", f"{each.people:,}"),
                percent(each.both / each.people if each.people else None),
                f"{each.model:,}",
                percent(each.both / each.model if each.model else None),
            )
            for each in model.classes
        ]
        yield Table(f"{model.name}, by class", (*header, "By the model", "People agree"), rows, 2)
    if model.failures:
        yield Table(
            f"{model.name}: where it differs from people, its surest answers first",
            ("Item", "Text", "People", "Model", "Its confidence"),
            [(f.item, f.text, f.people, f.model, percent(f.confidence, 0)) for f in model.failures],
            4,
        )
