"""How a simulated worker sees an item, with the figures that the two papers give for their crowds.

Choices are made as in Cocos et al. (2015), and matters of degree are judged as in Hutt et al.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from statistics import NormalDist

from mturk_pipeline.records import Confidence, Item

MEDIAN_SECONDS = 9
# An honest worker's answers, from the least sure up: the share at or below each level, and the
# accuracy at it. Both are a little above the paper's, whose figures include its poor workers.
CONFIDENCE_LEVELS = (
    (Confidence.NOT, 0.035, 0.55),
    (Confidence.SOMEWHAT, 0.29, 0.89),
    (Confidence.VERY, 1.0, 0.988),
)
# Shares of the variance in how sure a worker is. The rest is chance.
DUE_TO_ITEM, DUE_TO_WORKER = 0.35, 0.1
# A careful look misses by this share of the scale.
CAREFUL_ERROR = 0.08


@dataclass(frozen=True, slots=True)
class Answer:
    """What a simulated worker enters for one question about one item."""

    field: str
    seconds: float
    confidence: Confidence | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CrowdAccuracy:
    """How well a crowd judges a matter of degree in one way."""

    # Of the workers' accuracies.
    mean: float
    deviation: float
    # How often a guess is right, and a careful look.
    guessing: float
    careful: float


@dataclass(frozen=True, slots=True, kw_only=True)
class SimulatedWorker:
    name: str
    # The same for the whole crowd, so that all find the same items hard.
    seed: int
    pace: float
    # A standard normal variate.
    skill: float
    # Clicks quickly, without reading. Scores and ranks ignore this, and go by accuracy alone.
    spams: bool

    def rng(self, *about: object) -> Random:
        return Random(repr((self.seed, *about)))

    def seconds(self, rng: Random, pace: float | None = None) -> float:
        return MEDIAN_SECONDS * (pace or self.pace) * rng.lognormvariate(0, 0.3)

    def judge_choice(self, item: Item, rng: Random) -> tuple[Confidence, bool, float]:
        """How sure they are of an item, whether they are right, and their pace on it."""
        ease = (
            math.sqrt(DUE_TO_WORKER) * self.skill
            - math.sqrt(DUE_TO_ITEM) * self.rng("difficulty", item.original).gauss()
            + math.sqrt(1 - DUE_TO_WORKER - DUE_TO_ITEM) * rng.gauss()
        )
        quantile = NormalDist().cdf(ease)
        confidence, _, accuracy = next(level for level in CONFIDENCE_LEVELS if quantile <= level[1])
        return confidence, rng.random() < accuracy, self.pace * math.exp(-0.45 * ease)

    def judge_degree(
        self, positions: Sequence[float], crowd: CrowdAccuracy, rng: Random
    ) -> list[float]:
        """Where on a scale of 0 to 1 some items seem to be.

        The worker either looks carefully or guesses, in the proportion that gives their accuracy.
        One who is less accurate than a guesser has the scale back to front.
        """
        size = crowd.mean * (1 - crowd.mean) / crowd.deviation**2 - 1
        own = self.rng("accuracy", self.name, crowd.mean, crowd.deviation)
        accuracy = own.betavariate(crowd.mean * size, (1 - crowd.mean) * size)
        care = (accuracy - crowd.guessing) / (crowd.careful - crowd.guessing)
        if rng.random() >= abs(care):
            return [rng.random() for _ in positions]
        seen = [rng.gauss(position, CAREFUL_ERROR) for position in positions]
        return seen if care > 0 else [1 - each for each in seen]

    def position(self, item: Item, ends: tuple[float, float]) -> float:
        """The item's true place on the scale. Without a truth the crowd invents one."""
        if not isinstance(item.truth, int | float):
            return self.rng("position", item.original).random()
        return (item.truth - ends[0]) / (ends[1] - ends[0])

    @property
    def bias(self) -> float:
        """Added to every score, as a share of the scale."""
        return self.skill * CAREFUL_ERROR
