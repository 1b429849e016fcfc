"""The plain records that pass between the parts of the pipeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from mturk_pipeline.campaign.settings import Campaign, TaskSettings


@dataclass(frozen=True, slots=True)
class Item:
    """Something to be judged. A control is an item whose `truth` is known."""

    id: str
    text: str = ""
    context: str = ""
    component: str = ""
    document: str = ""
    # One image, or the frames of a stack: URLs, or paths relative to the campaign file.
    images: tuple[str, ...] = ()
    # The user's whole row, as typed, under the user's own headers.
    columns: Mapping[str, str] = field(default_factory=dict)
    truth: str | float | None = None
    # A twin is the item of this id again, turned by 180 degrees.
    twin_of: str | None = None


@dataclass(frozen=True, slots=True)
class Vote:
    """One answer: a class (`label`), a number (`score`), or `item` ranked above `loser`."""

    item: str
    worker: str
    label: str | None = None
    score: float | None = None
    loser: str | None = None
    # 0.5 is a guess and 1 is certain. See `Confidence`.
    confidence: float | None = None
    seconds: float | None = None


class Confidence(StrEnum):
    """The selector's levels, lowest first. Votes store them as 0.5, 0.75 and 1."""

    NOT = "not"
    SOMEWHAT = "somewhat"
    VERY = "very"

    @property
    def number(self) -> float:
        return 0.5 + 0.25 * list(Confidence).index(self)

    @classmethod
    def nearest(cls, number: float) -> "Confidence":
        return cls.VERY if number >= 0.875 else cls.SOMEWHAT if number >= 0.625 else cls.NOT

    def admits(self, vote: Vote) -> bool:
        """Whether a vote passes this threshold. One without a confidence passes only the lowest."""
        return Confidence.nearest(vote.confidence or 0).number >= self.number


class State(StrEnum):
    """Where an item stands. It follows from the votes and the open HITs."""

    WAITING = "waiting"
    POSTED = "posted"
    SETTLED = "settled"
    DISPUTED = "disputed"
    HELD = "held"


@dataclass(frozen=True, slots=True)
class Inputs:
    """A campaign's items and controls as its files now have them, twins included."""

    items: Sequence[Item]
    controls: Sequence[Item]
    # Each expert's label of each control, those they disagree on included. Empty with one expert.
    expert_votes: Sequence[Vote] = ()
    # Ids that must not be published yet, each with the reason and the cure.
    held: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Effort:
    """One worker's assignments in one task, and what they earned, bonuses included."""

    assignments: int
    seconds: float
    pay_cents: int


@dataclass(frozen=True, slots=True)
class Results:
    """All that was collected for one task. A comparison campaign has one for each paradigm."""

    campaign: Campaign
    task: TaskSettings
    items: Sequence[Item]
    controls: Sequence[Item]
    # The votes that count, on items and controls, in the order they arrived.
    votes: Sequence[Vote]
    states: Mapping[str, State]
    expert_votes: Sequence[Vote] = ()
    # An expert's labels: decisions on disputed items, and answers to an audit's sample.
    decisions: Mapping[str, str | float] = field(default_factory=dict)
    audit: Mapping[str, str | float] = field(default_factory=dict)
    efforts: Mapping[str, Effort] = field(default_factory=dict)
    spent_cents: int = 0
    # The campaign's own secret, which keys the pseudonyms of its workers.
    secret: str = ""


def pick_task(results: Sequence[Results], paradigm: str | None) -> Results:
    """The results of one paradigm of a campaign, or else of its first."""
    wanted = results[0].campaign.task_named(paradigm)
    return next(each for each in results if each.task.type == wanted.type)
