"""One question's votes as arrays, which hold millions, and the labels that are made from them."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from mturk_pipeline.consensus.votes import Floats, Ints
from mturk_pipeline.records import Confidence, Label, Source, Value, Vote

Distinct = TypeVar("Distinct")

VOTES_AT_ONCE = 20_000


@dataclass(frozen=True, slots=True, kw_only=True)
class VoteColumns:
    """One entry for each vote, in the order they were given.

    `item`, `loser`, `worker` and `value` are positions in `items`, `workers` and `values`.
    """

    items: Sequence[str]
    workers: Sequence[str]
    values: Sequence[Value]
    item: Ints
    worker: Ints
    value: Ints
    loser: Ints | None = None
    # NaN where a vote has none.
    confidence: Floats | None = None
    seconds: Floats | None = None
    # Where each vote came from, such as its row in a file.
    row: Ints | None = None
    # By item id: the right answers to the controls, and the texts if the method reads them.
    truths: Mapping[str, Value] = field(default_factory=dict)
    texts: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, votes: Sequence[Vote], truths: Mapping[str, Value] | None = None) -> "VoteColumns":
        losers = [vote.loser for vote in votes if vote.loser is not None]
        items, both = _numbered([vote.item for vote in votes] + losers)
        workers, worker = _numbered([vote.worker for vote in votes])
        values, value = _numbered([vote.value for vote in votes])
        return cls(
            items=items,
            workers=workers,
            values=values,
            item=both[: len(votes)],
            worker=worker,
            value=value,
            loser=both[len(votes) :] if losers else None,
            confidence=np.array([vote.confidence for vote in votes], float),
            seconds=np.array([vote.seconds for vote in votes], float),
            row=np.arange(len(votes)),
            truths=truths or {},
        )

    def __len__(self) -> int:
        return len(self.item)

    def records(self) -> list[Vote]:
        def named(codes: Ints, names: Sequence[Distinct]) -> list[Distinct]:
            return [names[code] for code in codes.tolist()]

        def given(numbers: Floats | None) -> Sequence[float | None]:
            return [None] * len(self) if numbers is None else _none_for_nan(numbers)

        return list(
            map(
                Vote,
                named(self.item, self.items),
                named(self.worker, self.workers),
                named(self.value, self.values),
                [None] * len(self) if self.loser is None else named(self.loser, self.items),
                given(self.confidence),
                given(self.seconds),
            )
        )

    def voters(self) -> list[str]:
        """Those of `workers` who have a vote here."""
        return [self.workers[code] for code in np.flatnonzero(np.bincount(self.worker)).tolist()]

    def select(self, entries: NDArray[np.bool_] | Ints | slice) -> "VoteColumns":
        """Filter or reorder the votes."""
        names = ("item", "worker", "value", "loser", "confidence", "seconds", "row")
        columns = {name: getattr(self, name) for name in names}
        return replace(
            self, **{n: each[entries] for n, each in columns.items() if each is not None}
        )

    def in_parts(self) -> Iterator["VoteColumns"]:
        """Each small enough to be turned into records."""
        starts = range(0, len(self), VOTES_AT_ONCE)
        return (self.select(slice(start, start + VOTES_AT_ONCE)) for start in starts)

    def with_rows(self) -> Iterator[tuple[int, Vote]]:
        for part in self.in_parts():
            assert part.row is not None
            yield from zip(part.row.tolist(), part.records(), strict=True)

    def without(self, value: Value) -> "VoteColumns":
        unwanted = [code for code, each in enumerate(self.values) if each == value]
        return self.select(~np.isin(self.value, unwanted)) if unwanted else self

    def confident(self, level: Confidence, controls: Collection[str]) -> "VoteColumns":
        """Drop the votes below a confidence. Those on controls stay, so that no weight changes."""
        if level is Confidence.NOT:
            return self
        is_control = np.array([each in controls for each in self.items], bool)
        passes = False if self.confidence is None else self.confidence >= level.least
        return self.select(is_control[self.item] | passes)

    def renamed(self, ids: Mapping[str, str]) -> "VoteColumns":
        """Count the votes on some items for others, as a twin's count for its original."""
        if not ids:
            return self
        items, code = _numbered([ids.get(each, each) for each in self.items])
        loser = None if self.loser is None else code[self.loser]
        return replace(self, items=items, item=code[self.item], loser=loser)

    def first_entries(self) -> Ints:
        """Each worker's first answer to an item or pair, ordered by item and then by worker."""
        key = self.item.astype(np.int64)
        if self.loser is not None:
            pairs = np.minimum(key, self.loser) * len(self.items) + np.maximum(key, self.loser)
            key = np.unique(pairs, return_inverse=True)[1]
        # In place, since `np.unique` would hold three more copies of millions of keys.
        key *= len(self.workers)
        key += self.worker
        order = np.argsort(key, kind="stable")
        key.sort()
        is_first = np.ones(len(key), bool)
        is_first[1:] = key[1:] != key[:-1]
        del key
        first: Ints = order[is_first]
        # A comparison of an item with its own twin says nothing.
        return first if self.loser is None else first[self.item[first] != self.loser[first]]

    def counted(self, also: Iterable[str] = ()) -> "VoteColumns":
        """Each worker's first answers, sorted, so that the order of the votes changes no result.

        Only the items that have a vote are kept, and `also` those named.
        """
        items, item = _sorted(self.items, self._voted_on(), also)
        workers, worker = _sorted(self.workers, self.worker)
        numbered = replace(
            self,
            items=items,
            workers=workers,
            item=item[self.item],
            worker=worker[self.worker],
            loser=None if self.loser is None else item[self.loser],
        )
        return numbered.select(numbered.first_entries())

    def votes_per_item(self) -> Ints:
        return np.bincount(self._voted_on(), minlength=len(self.items))

    def _voted_on(self) -> Ints:
        return self.item if self.loser is None else np.concatenate([self.item, self.loser])

    def mean_confidences(self) -> Floats:
        """Per item, over the votes that gave one, or NaN."""
        if self.confidence is None:
            return np.full(len(self.items), np.nan)
        given = ~np.isnan(self.confidence)
        total = np.bincount(self.item[given], self.confidence[given], len(self.items))
        with np.errstate(invalid="ignore"):
            return total / np.bincount(self.item[given], minlength=len(self.items))

    def numbers(self) -> Floats:
        """Each vote's value, where the values are numbers."""
        numbers = [math.nan if isinstance(each, str) else each for each in self.values]
        return np.array(numbers, float)[self.value]

    def known_numbers(self) -> Floats:
        """Per item: a control's value, or NaN."""
        return np.array([self.truths.get(each, math.nan) for each in self.items], float)

    def by_item(self) -> list[list[Value]]:
        """Each item's values, for a method that needs no arrays."""
        found: list[list[Value]] = [[] for _ in self.items]
        for item, value in zip(self.item.tolist(), self.value.tolist(), strict=True):
            found[item].append(self.values[value])
        return found


@dataclass(frozen=True, slots=True, kw_only=True)
class Consensus:
    """One entry for each item of the votes that it was made from."""

    # None is a tie.
    values: Sequence[Value | None]
    # Per worker. Higher is more trusted.
    weight: Floats
    # How far the votes bear the value out, from 0 to 1.
    support: Floats | None = None
    # Items by the question's classes.
    shares: Floats | None = None
    sources: Sequence[Source] | None = None
    notes: tuple[str, ...] = ()


class Labelling(Mapping[str, Label]):
    """The label of each item that has one, by id. A `Label` is made only when it is asked for."""

    def __init__(
        self, votes: VoteColumns, found: Consensus, agreement: Floats, method: str
    ) -> None:
        self.method, self.notes = method, found.notes
        self.weights = dict(zip(votes.workers, found.weight.tolist(), strict=True))
        self._found, self._votes = found, votes.votes_per_item()
        self._agreement, self._confidences = agreement, votes.mean_confidences()
        by_model = np.array([each is Source.MODEL for each in found.sources or [Source.PEOPLE]])
        labelled = np.flatnonzero((self._votes > 0) | by_model)
        # Sorted and searched, which takes a tenth of a dictionary's memory.
        names = np.array(votes.items, object)[labelled]
        order = np.argsort(names, kind="stable")
        self._items: list[str] = names[order].tolist()
        self._positions = labelled[order]

    def __len__(self) -> int:
        return len(self._positions)

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __getitem__(self, item: str) -> Label:
        place = bisect_left(self._items, item)
        if self._items[place : place + 1] != [item]:
            raise KeyError(item)
        at, found = self._positions.item(place), self._found
        agreement, confidence = self._agreement.item(at), self._confidences.item(at)
        support = math.nan if found.support is None else found.support.item(at)
        return Label(
            found.values[at],
            self._votes.item(at),
            None if math.isnan(agreement) else agreement,
            None if math.isnan(support) else support,
            None if math.isnan(confidence) else confidence,
            found.sources[at] if found.sources else Source.PEOPLE,
            () if found.shares is None else tuple(found.shares[at].tolist()),
        )


def _none_for_nan(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(each) else each for each in numbers.tolist()]


def _numbered(column: Sequence[Distinct]) -> tuple[list[Distinct], Ints]:
    codes = {each: code for code, each in enumerate(dict.fromkeys(column))}
    return list(codes), np.fromiter(map(codes.__getitem__, column), np.int32, len(column))


def _sorted(ids: Sequence[str], used: Ints, also: Iterable[str] = ()) -> tuple[list[str], Ints]:
    """The ids in use, sorted, and the position among them of each of `ids`."""
    present = np.flatnonzero(np.bincount(used, minlength=len(ids)))
    names = [ids[code] for code in present.tolist()]
    names += set(also).difference(names)
    order = np.argsort(np.array(names, object), kind="stable")
    position = np.full(len(ids), -1, np.int32)
    position[present] = np.argsort(order)[: len(present)]
    return [names[at] for at in order.tolist()], position
