"""Of pairs: how the systems behind the two sides rate, and what sways the workers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mturk_pipeline.consensus.pairwise import (
    PairwiseVotes,
    Preference,
    length_bias,
    position_bias,
    system_ratings,
)
from mturk_pipeline.consensus.votes import UNKNOWN
from mturk_pipeline.files.images import names_image
from mturk_pipeline.questions.base import column
from mturk_pipeline.questions.pairwise import SIDES, Pairwise
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Item
from mturk_pipeline.report.blocks import Block, Table, Text, decimal, interval, percent
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

MOST_SYSTEMS = 500


@dataclass(frozen=True, slots=True)
class SystemRating:
    system: str
    rating: float
    low: float
    high: float
    # Only ratings of one group can be compared.
    group: int


@dataclass(frozen=True, slots=True)
class Ratings:
    systems: tuple[SystemRating, ...]


@dataclass(frozen=True, slots=True)
class Biases:
    position: Preference | None
    length: Preference | None


def measure_ratings(data: QuestionData) -> Ratings:
    named = {name for name, item in data.items.items() if all(_systems(item))}
    counted = data.question.counted(
        VoteColumns.of([vote for vote in data.item_votes if vote.item in named])
    )
    sides = [_systems(data.items[name]) for name in counted.items]
    if not any(left != right for left, right in sides):
        raise NotEnoughData(
            "Needs votes on items whose left_system and right_system columns differ."
        )
    names, codes = np.unique(np.array(sides, object), return_inverse=True)
    if len(names) > MOST_SYSTEMS:
        raise NotEnoughData(
            f"Needs {MOST_SYSTEMS} systems or fewer, and the items name {len(names):,}."
        )
    left, right = codes.reshape(-1, 2).T
    found = system_ratings(_arrays(data, counted), left, right, len(names))
    columns = (names, found.rating, found.low, found.high, found.group + 1)
    rated = (SystemRating(*each) for each in zip(*(c.tolist() for c in columns), strict=True))
    compared = (each for each in rated if not math.isnan(each.rating))
    return Ratings(tuple(sorted(compared, key=lambda each: (each.group, -each.rating))))


def measure_biases(data: QuestionData) -> Biases:
    question, results = data.question, data.results
    assert isinstance(question, Pairwise)
    counted = question.counted(VoteColumns.of(data.item_votes))
    if not len(counted):
        raise NotEnoughData("Needs votes on items.")
    items, votes = [data.items[name] for name in counted.items], _arrays(data, counted)
    # The order is known only where the built-in page chose it, and so not for imported votes.
    saw_our_page = () if results.campaign.task.template else results.efforts
    first = [
        SIDES.index(question.shown_first(data.items[vote.item], vote.worker))
        if vote.worker in saw_our_page and vote.seconds is not None
        else UNKNOWN
        for vote in counted.records()
    ]
    left, right = np.array([_lengths(item) for item in items]).T
    return Biases(position_bias(votes, np.array(first)), length_bias(votes, left, right))


def _systems(item: Item) -> list[str]:
    return [column(item, f"{side}_system").strip() for side in SIDES]


def _lengths(item: Item) -> Sequence[int]:
    cells = [column(item, side) for side in SIDES]
    return (0, 0) if all(map(names_image, cells)) else list(map(len, cells))


def _arrays(data: QuestionData, counted: VoteColumns) -> PairwiseVotes:
    votes = data.question.class_votes(counted)
    return PairwiseVotes(item=votes.item, worker=votes.worker, label=votes.label)


def show_ratings(ratings: Ratings) -> list[Block]:
    has_groups = len({each.group for each in ratings.systems}) > 1
    header = ("System", "Rating", "90% interval", "Group")[: 3 + has_groups]
    rows = [
        (
            s.system,
            decimal(s.rating, 2),
            f"{decimal(s.low, 2)} to {decimal(s.high, 2)}",
            str(s.group),
        )
        for s in ratings.systems
    ]
    method = (
        "Ratings are in log odds: a system that is 1 ahead of another is preferred 73% of the "
        "time. A tie is half a win for each."
    )
    method += " Systems in different groups were never compared." * has_groups
    table = Table("Bradley-Terry ratings, the best first", header, [r[: len(header)] for r in rows])
    return [table, Text(method, aside=True)]


def show_biases(biases: Biases) -> list[Block]:
    named = {"The side shown first": biases.position, "The longer text": biases.length}
    rows = [
        (name, f"{each.votes:,}", percent(each.share), interval(each.low, each.high))
        for name, each in named.items()
        if each
    ]
    method = (
        "50% is no bias, and ties are left out. The longer text may also be the better one. "
        "Which side came first is known only for votes given on the built-in page."
    )
    table = Table("What workers chose", ("Choice", "Votes", "Chosen", "90% interval"), rows)
    return [*([table] if rows else []), Text(method, aside=True)]
