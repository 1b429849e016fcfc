"""The items whose votes vary most, which may be odd in some way (Hutt et al., section 8)."""

import heapq
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mturk_pipeline.campaign.inputs import TWIN_SUFFIX
from mturk_pipeline.consensus.tally import means
from mturk_pipeline.questions.base import column
from mturk_pipeline.records import Value
from mturk_pipeline.report.blocks import Block, Table, Text, decimal, percent
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

LISTED = 10
EXCERPT = 80
INTRODUCTION = "Look at these items: they may be ambiguous, unusual or faulty."


@dataclass(frozen=True, slots=True)
class VariedItem:
    id: str
    shows: str
    label: str | float | None
    votes: int
    # Scores: their standard deviation. Otherwise the share of votes that go against the rest.
    spread: float
    # Each answer as it reads, with how many gave it, the commonest first.
    answers: tuple[tuple[str, int], ...]


@dataclass(frozen=True, slots=True)
class VariedItems:
    measure: str
    items: tuple[VariedItem, ...]


def measure(data: QuestionData) -> VariedItems:
    labels = {
        item: label
        for item, label in data.labelling.items()
        if label.votes > 1 and item in data.items
    }
    if not labels:
        raise NotEnoughData("Needs an item with two votes or more.")
    scored = data.question.middle is not None
    dissent = {i: 0 if each.agreement is None else 1 - each.agreement for i, each in labels.items()}
    spread = _deviations(data) if scored else dissent
    varied = (item for item in labels if spread[item] > 1e-9 and item not in data.results.held)
    most = heapq.nsmallest(LISTED, varied, lambda i: (-spread[i], -labels[i].votes, i))
    answers = _answers(data, most)
    return VariedItems(
        measure="deviation" if scored else "dissent",
        items=tuple(
            VariedItem(
                i, _excerpt(data, i), _label(data, i), labels[i].votes, spread[i], answers[i]
            )
            for i in most
        ),
    )


def _answers(data: QuestionData, items: Sequence[str]) -> Mapping[str, tuple[tuple[str, int], ...]]:
    given = {item: Counter[str]() for item in items}
    # A comparison's answer is another item, of which there are too many to list.
    for vote in () if data.question.compares else data.results.votes:
        if (item := vote.item.removesuffix(TWIN_SUFFIX)) in given:
            given[item][_in_words(data, item, vote.value)] += 1
    return {
        item: tuple(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
        for item, counts in given.items()
    }


def _in_words(data: QuestionData, item: str, value: Value) -> str:
    if data.question.abstains(value):
        return "can't tell"
    if isinstance(value, tuple):
        return data.question.display(value, data.items[item])
    return data.question.as_text(value)


def _deviations(data: QuestionData) -> Mapping[str, float]:
    counted = data.question.counted(data.results.columns())
    item, score = counted.item, counted.numbers()
    squares = np.bincount(item, (score - means(item, score, len(counted.items))[item]) ** 2)
    deviations = np.sqrt(squares / np.maximum(np.bincount(item) - 1, 1))
    return dict(zip(counted.items, deviations.tolist(), strict=True))


def _label(data: QuestionData, item: str) -> str | float | None:
    value = data.labelling[item].value
    return data.question.display(value, data.items[item]) if isinstance(value, tuple) else value


def _excerpt(data: QuestionData, item_id: str) -> str:
    item = data.items[item_id]
    words = item.text or "".join(item.images[:1])
    if not words:
        shown = (*data.question.optional_columns, *data.question.columns)
        words = " | ".join(filter(None, (column(item, name) for name in shown)))
    return words if len(words) <= EXCERPT else f"{words[: EXCERPT - 1]}…"


def show(varied: VariedItems) -> list[Block]:
    if not varied.items:
        return [Text("Workers agreed on every item that is not held.")]
    scored = varied.measure == "deviation"
    rows = [
        (
            each.id,
            each.shows,
            decimal(each.label, 2) if isinstance(each.label, float) else each.label or "a tie",
            f"{each.votes:,}",
            decimal(each.spread, 2) if scored else percent(each.spread, 0),
        )
        for each in varied.items
    ]
    header = ("Item", "Shows", "Label", "Votes", "Deviation" if scored else "Votes against")
    blocks: list[Block] = [
        Text(INTRODUCTION),
        Table("The most varied first", header, rows, text_columns=3 - scored),
    ]
    votes = [
        ("" if number else each.id, answer, f"{count:,}")
        for each in varied.items
        for number, (answer, count) in enumerate(each.answers)
    ]
    if votes:
        blocks.append(Table("Their votes", ("Item", "Answer", "Votes"), votes, text_columns=2))
    return blocks
