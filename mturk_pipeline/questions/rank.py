"""Put three items in order, which gives three comparisons (Hutt et al., section 2.2)."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from random import Random
from typing import Any, ClassVar

import numpy as np

from mturk_pipeline.consensus.methods import RANK_METHODS
from mturk_pipeline.consensus.signed_votes import SignedVotes
from mturk_pipeline.consensus.stopping import orderings_to_buy
from mturk_pipeline.consensus.votes import Floats, PairVotes
from mturk_pipeline.languages import phrase
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import Question, StoppingRule, UnreadableAnswer, read_seconds
from mturk_pipeline.questions.score import MAX_SCORE, Scale, Score, number, plain_number
from mturk_pipeline.questions.simulation import Answer, CrowdAccuracy, SimulatedWorker
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value, Vote

CROWD_ACCURACY = CrowdAccuracy(mean=0.75, deviation=0.09, guessing=0.5, careful=0.91)


class Rank(Question):
    """A vote is a comparison. A label is a number from 0 to 1, and a truth is any number."""

    type: str = "rank"
    scale: Scale = Scale()
    """The words for the two ends, and the range of the controls' values if they have one."""

    lone_field: ClassVar[str] = "rank"
    compares: ClassVar[bool] = True
    asks_confidence: ClassVar[bool] = False
    methods: ClassVar[Mapping[str, object]] = RANK_METHODS
    plain_method: ClassVar[str] = "rank-score"
    right_means: ClassVar[str] = "each pair in an ordering is a vote"

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from self.scale.faults()
        if self.cant_tell:
            yield "cant_tell", "does not work for an ordering. Remove it."

    @property
    def is_numeric(self) -> bool:
        return True

    @property
    def _is_bounded(self) -> bool:
        """Ranking uses only the order of values, so it has no range unless one is given."""
        return bool({"min", "max"} & self.scale.model_fields_set)

    @property
    def for_truths(self) -> Question:
        unbounded = self.scale.model_copy(update={"min": -MAX_SCORE, "max": MAX_SCORE})
        return Score(scale=self.scale if self._is_bounded else unbounded)

    @property
    def for_decisions(self) -> Question:
        return Score(scale=self.scale.model_copy(update={"min": 0, "max": 1, "step": 0.01}))

    def read_field(self, text: str, item: Item) -> Value:
        if not text.isascii() or not text.isdigit() or len(text) > 2:
            raise ValueError("is not one of the choices on the page.")
        return float(text)

    def read_cell(self, text: str) -> Value:
        return self.for_truths.read_cell(text)

    def read_form(
        self, fields: Mapping[str, str], field: str, places: Sequence[Item], worker: str
    ) -> list[Vote]:
        ranks = [number(vote.value) for vote in super().read_form(fields, field, places, worker)]
        if sorted(ranks) != list(range(1, len(places) + 1)):
            raise UnreadableAnswer("The rank fields do not hold each rank once.")
        lowest_first = [name for _, name in sorted(zip(ranks, (i.id for i in places), strict=True))]
        pairs = list(combinations(lowest_first, 2))
        times = [read_seconds(fields, place) for place in range(1, len(places) + 1)]
        total = sum(time or 0 for time in times)
        seconds = total / len(pairs) if any(time is not None for time in times) else None
        return [Vote(higher, worker, loser=lower, seconds=seconds) for lower, higher in pairs]

    def display(self, value: Value, item: Item) -> str:
        if self._is_bounded:
            return self.for_truths.display(value, item)
        high = phrase("most") if self.scale.high == "most" else self.scale.high
        return phrase(
            "%(score)s (higher is towards %(high)s)", score=plain_number(number(value)), high=high
        )

    def mark(self, vote: Vote, truths: Mapping[str, Value]) -> float | None:
        if vote.loser is None or vote.item not in truths or vote.loser not in truths:
            return None
        lead = number(truths[vote.item]) - number(truths[vote.loser])
        return None if lead == 0 else float(lead > 0)

    def chance(self, truths: Sequence[Value]) -> float:
        return 0.5

    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int | None:
        return orderings_to_buy(len(values), comparisons=rule.comparisons)

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        found = RANK_METHODS[method](_pair_votes(votes))
        return Consensus(values=found.score.tolist(), weight=found.weight, notes=found.notes)

    def agreement(self, votes: VoteColumns, found: Consensus) -> Floats:
        """A comparison agrees when the consensus has its order, and half agrees at a tie."""
        pairs, score = _pair_votes(votes), np.array(found.values, float)
        agrees = (np.sign(score[pairs.winner] - score[pairs.loser]) + 1) / 2
        both = np.concatenate([pairs.winner, pairs.loser])
        agreeing = np.bincount(both, np.tile(agrees, 2), pairs.n_items)
        return agreeing / np.maximum(votes.votes_per_item(), 1)

    def note_on_labels(self) -> str:
        low, high = quote(self.scale.low), quote(self.scale.high)
        return f"Sort by `label` for the order, from {low} near 0 to {high} near 1."

    def signed_votes(self, votes: VoteColumns) -> tuple[Any, SignedVotes]:
        return (pairs := _pair_votes(votes)), SignedVotes.of_pairs(pairs)

    def figures_of_model(self, truth: Floats, predicted: Floats) -> Mapping[str, float | None]:
        """Labels run from 0 to 1 whatever the scale, so only their order can be compared."""
        right, pairs = 0.0, 0
        for value in np.unique(truth)[1:]:
            lower, here = np.sort(predicted[truth < value]), predicted[truth == value]
            # A tie counts as half.
            right += (lower.searchsorted(here) + lower.searchsorted(here, "right")).sum() / 2
            pairs += len(lower) * len(here)
        return {"accuracy": float(right / pairs) if pairs else None}

    def guess(self, item: Item, rng: Random) -> Value:
        return rng.random()

    def simulate(
        self, worker: SimulatedWorker, places: Sequence[Item], truths: Collection[Value]
    ) -> list[Answer]:
        values = sorted(set(map(number, truths)))
        is_open = len(values) > 1 and not self._is_bounded
        ends = (values[0], values[-1]) if is_open else (self.scale.min, self.scale.max)
        rng = worker.rng(worker.name, *(item.id for item in places))
        positions = [worker.position(item, ends) for item in places]
        seen = worker.judge_degree(positions, CROWD_ACCURACY, rng)
        return [Answer(str(sorted(seen).index(each) + 1), worker.seconds(rng)) for each in seen]


def _pair_votes(votes: VoteColumns) -> PairVotes:
    return PairVotes(
        winner=votes.item,
        loser=votes.item[:0] if votes.loser is None else votes.loser,
        worker=votes.worker,
        n_workers=len(votes.workers),
        truth=votes.known_numbers(),
    )
