"""One question's results, with what several sections derive from them worked out once."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean

import numpy as np

from mturk_pipeline.campaign.pseudonyms import pseudonym
from mturk_pipeline.consensus.estimates import Estimates
from mturk_pipeline.learn.trials import Trials
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import Labelling, VoteColumns
from mturk_pipeline.records import Item, Value, Vote
from mturk_pipeline.results.accuracy import LabelAccuracy
from mturk_pipeline.results.entries import LabelCounts
from mturk_pipeline.results.snapshot import Results


class NotEnoughData(Exception):
    """Raised by a section's `measure` with one sentence for the reader, which begins "Needs"."""


@dataclass(frozen=True, slots=True)
class Totals:
    """Figures on all of a question's items, where the analyses may have only a sample."""

    counts: LabelCounts
    votes_on_items: int
    accuracy: LabelAccuracy
    # The classes' shares, if an audit corrects them.
    estimates: Estimates | None = None


@dataclass(frozen=True)
class QuestionData:
    results: Results
    totals: Totals
    # An outside model's label for each control that it was run on.
    baseline: Mapping[str, str] = field(default_factory=dict)

    @property
    def question(self) -> Question:
        return self.results.question

    @property
    def key(self) -> str:
        return self.results.campaign.task.key_of(self.question)

    @property
    def has_classifier(self) -> bool:
        """Whether its question type has classes that a model can learn. A pair's cannot be."""
        return bool(self.question.classes and self.question.model_labels)

    @cached_property
    def can_train(self) -> bool:
        return self.has_classifier and any(item.text for item in self.results.items)

    def counted(self, votes: Sequence[Vote]) -> VoteColumns:
        return self.question.counted(VoteColumns.of(votes, self.truths))

    @cached_property
    def labelling(self) -> Labelling:
        return self.results.label()

    @cached_property
    def items(self) -> Mapping[str, Item]:
        """The items by id, without twins."""
        return {item.id: item for item in self.results.items if item.twin_of is None}

    @cached_property
    def item_votes(self) -> Sequence[Vote]:
        return [vote for vote in self.results.votes if vote.item in self.items]

    @cached_property
    def truths(self) -> Mapping[str, Value]:
        return self.results.truths

    @cached_property
    def marked_votes(self) -> Sequence[tuple[Vote, float]]:
        return self.results.marked_votes()

    @property
    def vote_accuracy(self) -> float | None:
        return fmean(right for _, right in self.marked_votes) if self.marked_votes else None

    @cached_property
    def controls_answered(self) -> Counter[str]:
        return Counter(vote.worker for vote, _ in self.marked_votes)

    @cached_property
    def credits(self) -> Mapping[str, float]:
        """Each worker's right answers to controls."""
        found: dict[str, float] = defaultdict(int)
        for vote, credit in self.marked_votes:
            found[vote.worker] += credit
        return found

    @cached_property
    def trials(self) -> Trials:
        everything = {item.id: item for item in (*self.results.items, *self.results.controls)}
        return Trials(list(everything.values()), self.question.classes, self.results.terms)

    def pseudonym(self, worker: str) -> str:
        return pseudonym(worker, self.results.secret)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no section moves another's figures."""
        return np.random.default_rng([self.results.campaign.seed, zlib.crc32(purpose.encode())])
