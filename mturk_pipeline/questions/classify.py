"""Choose a class for each item and say how confident you are (Cocos et al. 2015)."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, Self

import numpy as np

from mturk_pipeline.consensus.agreement import nominal_alpha
from mturk_pipeline.consensus.methods import (
    CAMPAIGN_CLASS_METHOD,
    CLASS_METHODS,
    DEFAULT_CLASS_METHOD,
)
from mturk_pipeline.consensus.signed_votes import SignedVotes
from mturk_pipeline.consensus.stopping import votes_to_buy
from mturk_pipeline.consensus.tally import tally
from mturk_pipeline.consensus.vote_matrix import MAX_CELLS
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassVotes
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cells import label_key, match_label, notes_on_missing_marks
from mturk_pipeline.messages import likeness, nearest, quote
from mturk_pipeline.questions.base import CANT_TELL, Question, StoppingRule
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value

# The most labels on a page, and the most in a file of votes.
MAX_LABELS, MAX_CLASSES = 100, 1000
MANY_CLASSES = 10


class OneOf(Question):
    """A question whose every answer is one of its `classes`."""

    methods: ClassVar[Mapping[str, object]] = CLASS_METHODS

    @property
    def has_shares_or_mean(self) -> bool:
        return True

    def read_field(self, text: str, item: Item) -> Value:
        if text not in self.classes:
            raise ValueError("is not one of the choices on the page.")
        return text

    def read_cell(self, text: str) -> Value:
        return match_label(text, self.classes)

    def cell_reader(self, cells: Collection[str], *, decimal_comma: bool) -> Callable[[str], Value]:
        spellings = {label_key(label): label for label in self.classes}
        return lambda cell: spellings.get(label_key(cell)) or self.read_cell(cell)

    @property
    def hint(self) -> str:
        return " or ".join(self.classes)

    def accuracy(self, label: Value, truth: Value) -> float:
        return float(label == truth)

    def chance(self, truths: Sequence[Value]) -> float:
        return 1 / len(self.classes)

    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int | None:
        return votes_to_buy(
            map(values.count, set(values)),
            min_votes=rule.min_votes,
            agreement=rule.agreement,
            max_votes=rule.max_votes,
        )

    def default_method(self, *, best: bool) -> str:
        return DEFAULT_CLASS_METHOD if best else CAMPAIGN_CLASS_METHOD

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        found, classes = CLASS_METHODS[method](self.class_votes(votes)), self.classes
        return Consensus(
            values=[None if label == TIE else classes[label] for label in found.label.tolist()],
            weight=found.weight,
            support=found.support.max(axis=1),
            shares=found.support,
            notes=found.notes,
        )

    def alpha(self, votes: VoteColumns) -> float:
        return nominal_alpha(tally(self.class_votes(votes)).astype(int))

    def class_votes(self, votes: VoteColumns) -> ClassVotes:
        n_items, n_classes = len(votes.items), len(self.classes)
        if n_classes > MAX_CLASSES or n_items * n_classes > MAX_CELLS:
            raise PipelineError(
                f"The votes have {n_classes:,} labels for {n_items:,} items. The limits are "
                f"{MAX_CLASSES:,} labels, and {MAX_CELLS:,} for labels times items. If the labels "
                "are numbers, give --task score. Otherwise check the label column, or split "
                "the file."
            )
        number: dict[Value | None, int] = {label: n for n, label in enumerate(self.classes)}
        truths = (number.get(votes.truths.get(item), UNKNOWN) for item in votes.items)
        classes = np.array([number.get(value, UNKNOWN) for value in votes.values], np.int32)
        is_rated = votes.confidence is not None and not np.isnan(votes.confidence).all()
        return ClassVotes(
            item=votes.item,
            worker=votes.worker,
            label=classes[votes.value],
            n_workers=len(votes.workers),
            n_classes=n_classes,
            truth=np.fromiter(truths, np.intp, n_items),
            confidence=votes.confidence if is_rated else None,
            texts=tuple(votes.texts.get(each, "") for each in votes.items) if votes.texts else None,
        )

    def signed_votes(self, votes: VoteColumns) -> tuple[Any, SignedVotes] | None:
        if len(self.classes) != 2:
            return None
        return (arrays := self.class_votes(votes)), SignedVotes.of_classes(arrays)

    def guess(self, item: Item, rng: Random) -> Value:
        return rng.choice(self.classes)

    def mistake(self, truth: Value, item: Item, rng: Random) -> Value:
        return rng.choice([label for label in self.classes if label != truth])


class WithLabels(Question):
    """A question whose labels the user lists."""

    labels: tuple[str, ...] = ()
    """The labels to choose from. `classify` needs two or more."""

    fewest_labels: ClassVar[int] = 1

    def faults(self) -> Iterator[tuple[str, str]]:
        if not (fewest := self.fewest_labels) <= len(self.labels) <= MAX_LABELS:
            yield "labels", f"needs {fewest} to {MAX_LABELS} labels, such as [normal, abnormal]."
        yield from faults_of_labels(self.labels, cant_tell=self.cant_tell)

    def locked(self) -> Mapping[str, object]:
        return {"labels": set(self.labels)}

    def facts(self, rule: StoppingRule) -> Iterator[tuple[str, str]]:
        yield "Labels", ", ".join(self.labels)


class Classify(OneOf, WithLabels):
    type: str = "classify"

    fewest_labels: ClassVar[int] = 2

    @property
    def classes(self) -> tuple[str, ...]:
        return self.labels

    @classmethod
    def for_votes(cls, cells: Counter[str]) -> tuple[Self, list[str]]:
        labels, notes = labels_among(cells)
        if len(labels) > MANY_CLASSES and all(re.fullmatch(r"[-+0-9.,]+", n) for n in labels):
            notes.append(
                f"the labels are {len(labels)} numbers. If they are scores, give --task score."
            )
        return cls(labels=labels), notes

    def reads_text(self, method: str) -> bool:
        return method == DEFAULT_CLASS_METHOD


def faults_of_labels(labels: Sequence[str], *, cant_tell: bool) -> Iterator[tuple[str, str]]:
    seen: set[str] = set()
    for label in labels:
        if not label or label != label.strip() or not label.isprintable():
            yield "labels", f"has {quote(label)}, which is empty or has stray spacing. Retype it."
        elif label_key(label) in seen:
            yield "labels", f"has {quote(label)} there twice, case aside. Remove one."
        elif cant_tell and label == CANT_TELL:
            yield "labels", f"has {quote(label)}, which stands for cant_tell. Remove one of them."
        seen.add(label_key(label))


def labels_among(counts: Counter[str]) -> tuple[tuple[str, ...], list[str]]:
    """The labels in a file, each in its commonest spelling, and notes on any that look mistyped."""
    rarest_first = sorted(counts, key=lambda each: (counts[each], -len(each), each))
    labels = tuple(sorted({label_key(each): each for each in rarest_first}.values()))
    notes = list(notes_on_missing_marks(labels))
    for rare in labels if len(labels) <= MAX_LABELS else ():
        common = [label for label in labels if counts[label] >= 20 * counts[rare]]
        if common and not rare.isdigit() and likeness(rare, meant := nearest(rare, common)) >= 0.8:
            notes.append(
                f"{quote(rare)} is a label of its own. Correct it if it means {quote(meant)}."
            )
    return labels, notes
