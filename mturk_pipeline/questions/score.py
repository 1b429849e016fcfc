"""Place each item on a scale with a slider (Hutt et al., section 2.2)."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from mturk_pipeline.consensus.agreement import interval_alpha
from mturk_pipeline.consensus.methods import SCORE_METHODS
from mturk_pipeline.consensus.signed_votes import SignedVotes
from mturk_pipeline.consensus.stopping import scores_to_buy
from mturk_pipeline.consensus.votes import Floats, Ints, ScoreVotes
from mturk_pipeline.files.numbers import NO_NUMBER, column_parser, parse_number
from mturk_pipeline.languages import phrase
from mturk_pipeline.questions.base import Question, StoppingRule
from mturk_pipeline.questions.simulation import Answer, CrowdAccuracy, SimulatedWorker
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value
from mturk_pipeline.sections import Section

# Scores agree when they are at most this share of the scale apart: one point on 1 to 7.
CLOSE = 1 / 6
MAX_SCORE = 1e15
MAX_LISTED_STOPS = 101
# A score at the middle of 1 to 7 is always right, so guessing beats a half.
CROWD_ACCURACY = CrowdAccuracy(mean=0.68, deviation=0.17, guessing=0.58, careful=0.98)


class Scale(Section):
    min: float = 1
    """The lowest score."""
    max: float = 7
    """The highest score."""
    step: float = Field(1, gt=0)
    """The distance between the slider's stops."""
    low: str = "least"
    """Words for the low end."""
    high: str = "most"
    """Words for the high end."""

    @property
    def middle(self) -> float:
        return (self.min + self.max) / 2

    @property
    def stops(self) -> int:
        """The number of values that the slider can take."""
        return round((self.max - self.min) / self.step) + 1

    def side(self, value: float) -> int:
        """-1 below the middle, 1 above it, and 0 at it."""
        offset = value - self.middle
        # The middle of 0.1 to 0.7 is not quite 0.4 in floating point.
        if abs(offset) <= 1e-9 * (self.max - self.min):
            return 0
        return 1 if offset > 0 else -1

    def faults(self) -> Iterator[tuple[str, str]]:
        steps = (self.max - self.min) / self.step
        if self.min >= self.max:
            yield "scale.max", f"is {self.max:g}, and min is {self.min:g}. Put max above min."
        elif not math.isfinite(steps) or not math.isclose(steps, round(steps)):
            cause = f"steps of {self.step:g} from {self.min:g} do not end at {self.max:g}"
            yield "scale.step", f"does not fit: {cause}. Choose a step that divides the range."


class Score(Question):
    type: str = "score"
    scale: Scale = Scale()
    """The range of scores."""

    lone_field: ClassVar[str] = "score"
    asks_confidence: ClassVar[bool] = False
    methods: ClassVar[Mapping[str, object]] = SCORE_METHODS
    plain_method: ClassVar[str] = "mean"
    blank_cells: ClassVar[Collection[str]] = NO_NUMBER
    right_means: ClassVar[str] = "a score is right on the correct side of the scale's middle"

    def faults(self) -> Iterator[tuple[str, str]]:
        return self.scale.faults()

    def locked(self) -> Mapping[str, object]:
        return {"scale": f"{self.scale.min:g} to {self.scale.max:g}"}

    def facts(self, rule: StoppingRule) -> Iterator[tuple[str, str]]:
        yield "Scale", f"{self.scale.min:g} to {self.scale.max:g}"

    @property
    def is_numeric(self) -> bool:
        return True

    @property
    def middle(self) -> float:
        return self.scale.middle

    @property
    def decimals(self) -> int:
        """Enough for a thousandth of a step."""
        return max(super().decimals, 3 - math.floor(math.log10(self.scale.step)))

    @classmethod
    def for_votes(cls, cells: Counter[str]) -> tuple[Self, list[str]]:
        return cls(scale=Scale(min=-MAX_SCORE, max=MAX_SCORE)), []

    def read_field(self, text: str, item: Item) -> Value:
        try:
            return self._on_scale(float(text))
        except ValueError:
            raise ValueError(f"is not {self.hint}.") from None

    def read_cell(self, text: str) -> Value:
        return self._on_scale(parse_number(text))

    def cell_reader(self, cells: Collection[str], *, decimal_comma: bool) -> Callable[[str], Value]:
        number = column_parser(cells, decimal_comma=decimal_comma)
        return lambda cell: self._on_scale(number(cell))

    def _on_scale(self, value: float) -> float:
        low, high = self.scale.min, self.scale.max
        if low <= value <= high:
            return value
        cure = "rescale it" if high >= MAX_SCORE else "widen the scale"
        raise ValueError(
            f"{value:g} is off the scale of {low:g} to {high:g}. Correct it, or {cure}."
        )

    def as_text(self, value: Value) -> str:
        return value if isinstance(value, str) else plain_number(number(value))

    def display(self, value: Value, item: Item) -> str:
        low, high = plain_number(self.scale.min), plain_number(self.scale.max)
        return phrase(
            "%(score)s on a scale of %(low)s to %(high)s",
            score=self.as_text(value),
            low=low,
            high=high,
        )

    @property
    def hint(self) -> str:
        return f"a number from {self.scale.min:g} to {self.scale.max:g}"

    @property
    def answer_schema(self) -> dict[str, Any]:
        """The stops are listed where they are few, since servers enforce a list more surely."""
        scale = self.scale
        if scale.stops > MAX_LISTED_STOPS:
            return {"type": "number", "minimum": scale.min, "maximum": scale.max}
        stops = (round(scale.min + n * scale.step, self.decimals + 3) for n in range(scale.stops))
        return {"type": "number", "enum": [int(n) if n == int(n) else n for n in stops]}

    @property
    def hint_for_model(self) -> str:
        return f"Answer with {self.hint}, that is from {self.scale.low} to {self.scale.high}."

    def agreed(self, truths: Sequence[Value]) -> Value | None:
        """Experts who are a step apart at most agree on their mean."""
        numbers = list(map(number, truths))
        spread = max(numbers) - min(numbers)
        if spread > self.scale.step * (1 + 1e-9):
            return None
        return fmean(numbers) if spread else numbers[0]

    def credit(self, value: Value, truth: Value) -> float:
        """The middle is on both sides."""
        return float(self.scale.side(number(value)) * self.scale.side(number(truth)) >= 0)

    def chance(self, truths: Sequence[Value]) -> float:
        return ((self.scale.stops + 1) // 2) / self.scale.stops

    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int | None:
        return scores_to_buy(
            list(map(number, values)),
            min_votes=rule.min_votes,
            standard_error=rule.standard_error * (self.scale.max - self.scale.min),
            max_votes=rule.max_votes,
        )

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        found, scale = SCORE_METHODS[method](score_votes(votes)), self.scale
        return Consensus(
            # Taking out a worker's bias can carry a score past the end of the scale.
            values=found.score.clip(scale.min, scale.max).tolist(),
            weight=found.weight,
            notes=found.notes,
        )

    def agreement(self, votes: VoteColumns, found: Consensus) -> Floats:
        width = CLOSE * (self.scale.max - self.scale.min)
        return _largest_clusters(score_votes(votes), width) / votes.votes_per_item()

    def alpha(self, votes: VoteColumns) -> float:
        return interval_alpha(votes.item, votes.numbers())

    def signed_votes(self, votes: VoteColumns) -> tuple[Any, SignedVotes]:
        scores = score_votes(votes)
        return scores, SignedVotes.of_scores(scores, self.scale.min, self.scale.max)

    def figures_of_model(self, truth: Floats, predicted: Floats) -> Mapping[str, float | None]:
        credits = map(self.credit, predicted.tolist(), truth.tolist())
        error = float(np.abs(truth - predicted).mean())
        return {"accuracy": fmean(credits), "mean_absolute_error": error}

    def guess(self, item: Item, rng: Random) -> Value:
        return self.scale.min + self.scale.step * rng.randrange(self.scale.stops)

    def simulate(
        self, worker: SimulatedWorker, places: Sequence[Item], truths: Collection[Value]
    ) -> list[Answer]:
        scale, answers = self.scale, []
        for item in places:
            rng = worker.rng(worker.name, item.id, self.name)
            position = worker.position(item, (scale.min, scale.max))
            (seen,) = worker.judge_degree([position], CROWD_ACCURACY, rng)
            stop = round(min(max(seen + worker.bias, 0), 1) * (scale.stops - 1))
            score = plain_number(scale.min + stop * scale.step)
            answers.append(Answer(score, worker.seconds(rng)))
        return answers


def number(value: Value) -> float:
    assert isinstance(value, int | float), "this question's values are numbers"
    return value


def plain_number(value: float) -> str:
    """7 for 7.0, and 0.3 for 0.30000000000000004."""
    return f"{value:.12g}"


def score_votes(votes: VoteColumns) -> ScoreVotes:
    return ScoreVotes(
        item=votes.item,
        worker=votes.worker,
        score=votes.numbers(),
        n_workers=len(votes.workers),
        truth=votes.known_numbers(),
    )


def _largest_clusters(votes: ScoreVotes, width: float) -> Ints:
    """Per item, the most scores that are within `width` of each other."""
    # Complex numbers sort by their real part first, which keeps each item's scores together.
    keys = np.sort(votes.item + 1j * votes.score)
    within = np.searchsorted(keys, keys + 1j * width * (1 + 1e-9), "right") - np.arange(len(keys))
    largest = np.zeros(votes.n_items, dtype=int)
    np.maximum.at(largest, keys.real.astype(int), within)
    return largest
