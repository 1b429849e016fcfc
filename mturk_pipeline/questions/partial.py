"""The base of question types whose answer has several parts, and so can be partly right."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from mturk_pipeline.consensus.accuracy import Estimate
from mturk_pipeline.consensus.sets_and_spans.f1_estimate import estimate_f1
from mturk_pipeline.consensus.sets_and_spans.partial_credit import answers_to_buy, set_similarity
from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.questions.base import StoppingRule
from mturk_pipeline.questions.classify import WithLabels
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Value

F1 = "F1"
# In a form's field or a user's cell, where a blank is no answer at all.
NOTHING = "[]"
# Comparing every two answers to an item is quadratic, so no more than these are compared.
MOST_COMPARED = 30


class PartialCredit(WithLabels):
    """A value is a sorted tuple of parts, each with one of the labels. It may be empty."""

    methods: ClassVar[Mapping[str, Callable[..., Any]]]
    measure: ClassVar[str] = F1
    combines_labels: ClassVar[bool] = True
    # In a file of votes, a row without a label says that there is nothing.
    blank_cells: ClassVar[Collection[str]] = ()

    @abstractmethod
    def arrays(self, votes: VoteColumns) -> Any:
        """Counted votes as its methods take them, with the labels numbered in sorted order."""

    @abstractmethod
    def guessing_credit(self, truths: Sequence[tuple[Any, ...]]) -> float:
        """The mean credit for giving the same answer to all of these controls."""

    def as_field(self, value: Value) -> str:
        return self.as_text(value) or NOTHING

    def similarity(self, one: Collection[Any], other: Collection[Any]) -> float:
        return set_similarity(one, other)

    def credit(self, value: Value, truth: Value) -> float:
        return 1.0 if value == truth else self.similarity(parts(value), parts(truth))

    def accuracy(self, label: Value, truth: Value) -> float:
        return set_similarity(parts(label), parts(truth))

    def chance(self, truths: Sequence[Value]) -> float:
        """Capped at a half. With very similar controls, the floor would exclude honest workers."""
        return min(self.guessing_credit(list(map(parts, truths))), 0.5)

    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int | None:
        return answers_to_buy(
            map(parts, values),
            self.similarity,
            min_votes=rule.min_votes,
            agreement=rule.agreement,
            max_votes=rule.max_votes,
        )

    def agreement(self, votes: VoteColumns, found: Consensus) -> Floats:
        """The mean similarity of an item's answers to the most typical of them."""

        def of_item(values: Sequence[Value]) -> float:
            leading = list(dict.fromkeys(values))[:MOST_COMPARED]
            credits = (sum(self.credit(one, other) for other in values) for one in leading)
            return max(credits, default=0) / max(len(values), 1)

        return np.array(list(map(of_item, votes.by_item())))

    def estimate(self, votes: VoteColumns, method: str, seed: int) -> Estimate | None:
        return estimate_f1(self.arrays(votes), self.methods[method], seed)


def parts(value: Value) -> tuple[Any, ...]:
    assert isinstance(value, tuple), "this question's values are tuples"
    return value
