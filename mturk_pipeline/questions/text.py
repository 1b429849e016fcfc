"""Type a comment or a correction. Every answer is kept, and none is judged."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from random import Random
from typing import ClassVar

import numpy as np

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.files.cells import list_cell
from mturk_pipeline.questions.base import Question, StoppingRule
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value

SIMULATED_SHARE = 0.2


class Text(Question):
    """A vote is a string, and a label is the tuple of an item's votes."""

    type: str = "text"

    max_length: ClassVar[int] = 10_000
    asks_confidence: ClassVar[bool] = False
    has_consensus: ClassVar[bool] = False
    methods: ClassVar[Mapping[str, object]] = {"all": None}
    plain_method: ClassVar[str] = "all"

    def faults(self) -> Iterator[tuple[str, str]]:
        if self.cant_tell:
            yield "cant_tell", "does not go with text. Use `required: false` in its place."

    def read_field(self, text: str, item: Item) -> Value:
        typed = text.replace("\r\n", "\n").strip()
        if len(typed) > self.max_length:
            raise ValueError(f"has more than {self.max_length:,} characters.")
        return typed

    def read_cell(self, text: str) -> Value:
        return tuple(list_cell(text)) if text.startswith('["') and text.endswith('"]') else (text,)

    def vote_reader(self, cells: Collection[str], *, decimal_comma: bool) -> Callable[[str], Value]:
        return str

    def display(self, value: Value, item: Item) -> str:
        return "; ".join(value) if isinstance(value, tuple) else str(value)

    def right_answer(self, truth: Value) -> None:
        return None

    def chance(self, truths: Sequence[Value]) -> float:
        return 0

    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int:
        return max(rule.min_votes - len(values), 0)

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        answers = [tuple(sorted(map(str, each))) for each in votes.by_item()]
        return Consensus(values=answers, weight=np.ones(len(votes.workers)))

    def agreement(self, votes: VoteColumns, found: Consensus) -> Floats:
        return np.full(len(votes.items), np.nan)

    def guess(self, item: Item, rng: Random) -> Value:
        return "A simulated comment." if self.required or rng.random() < SIMULATED_SHARE else ""
