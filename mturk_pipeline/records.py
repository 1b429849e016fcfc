"""The plain values that every part of the pipeline passes on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from mturk_pipeline.errors import Choice

# An answer to a question. It can be stored as JSON, and is a tuple where JSON has a list.
Value = str | float | tuple[Any, ...]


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
    # For the question at hand, or else for the first one that the control checks.
    truth: Value | None = None
    # A twin is the item of this id again, turned by 180 degrees.
    twin_of: str | None = None

    def __reduce__(self) -> tuple[type["Item"], tuple[Any, ...]]:
        """Several times quicker than the default, for the millions in a `DiskList`."""
        shown = (self.text, self.context, self.component, self.document, self.images)
        return Item, (self.id, *shown, self.columns, self.truth, self.twin_of)

    @property
    def original(self) -> str:
        """The id that an item and its twin have in common."""
        return self.twin_of or self.id


# Ends the id of a control that is a copy of an item, with the crowd's label as its truth.
CROWD_SUFFIX = "~crowd"


def draw_of(item: str, seed: int) -> int:
    """An item's seeded random number. A random sample is the items with the lowest ones."""
    return int.from_bytes(hashlib.sha256(f"audit {seed} {item}".encode()).digest()[:8]) >> 1


@dataclass(frozen=True, slots=True)
class Vote:
    """One worker's answer to one question. A comparison puts `item` above `loser`."""

    item: str
    worker: str
    value: Value = ""
    loser: str | None = None
    # 0.5 is a guess and 1 is certain. See `Confidence`.
    confidence: float | None = None
    seconds: float | None = None


class Source(StrEnum):
    """Where a label came from."""

    PEOPLE = "people"
    MODEL = "model"
    BOTH = "both"
    EXPERT = "expert"


@dataclass(frozen=True, slots=True)
class Label:
    """The consensus on one question about one item."""

    # None is a tie.
    value: Value | None
    votes: int
    # The share of the votes that agree with each other, unweighted.
    agreement: float | None
    # The value's weighted share or probability, where its question has one.
    support: float | None = None
    mean_confidence: float | None = None
    source: Source = Source.PEOPLE
    # The support of each class. It is not stored.
    shares: tuple[float, ...] = field(default=(), compare=False)


class Confidence(Choice):
    """The selector's levels, lowest first. Votes store them as 0.5, 0.75 and 1."""

    NOT = "not"
    SOMEWHAT = "somewhat"
    VERY = "very"

    @property
    def number(self) -> float:
        return 0.5 + 0.25 * list(Confidence).index(self)

    @property
    def least(self) -> float:
        """The lowest number that is nearest to this level."""
        return self.number - 0.125

    @classmethod
    def nearest(cls, number: float) -> "Confidence":
        return next((level for level in reversed(cls) if number >= level.least), cls.NOT)


class State(StrEnum):
    """Where a question about an item stands. An item has the first state of any required one."""

    HELD = "held"
    POSTED = "posted"
    WAITING = "waiting"
    DISPUTED = "disputed"
    # Most workers say that they cannot tell.
    UNCLEAR = "unclear"
    SETTLED = "settled"


UNFINISHED = (State.WAITING, State.POSTED)
