"""Fill HITs with items, and hide controls among them, evenly from one HIT to the next."""

import math
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import cycle, islice

import numpy as np

from mturk_pipeline.campaign.rules import TRIPLE
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.triples import pack_triples
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Item
from mturk_pipeline.store import hits, items
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import ItemQuestionRow


@dataclass(frozen=True, slots=True, kw_only=True)
class Stock:
    """What the next HITs can be packed from."""

    # Items that need votes, in the order to post them.
    waiting: Sequence[Item]
    # The least shown come first.
    controls: Sequence[Item]
    # Controls per HIT on average, and the HITs packed before, which together give whole numbers.
    controls_per_hit: float
    hits_so_far: int
    # Needed only by a question that `compares`: every item, and the ids in each earlier HIT.
    items: Sequence[Item] = ()
    earlier_hits: Sequence[Sequence[str]] = ()


def pack(
    campaign: Campaign, question: Question, stock: Stock, limit: int, rng: np.random.Generator
) -> list[list[Item]]:
    """Fill up to `limit` HITs, each as its items in the order shown, controls among them."""
    if not question.compares:
        return _pack_places(stock, campaign.hit.items, limit, rng)
    triples = pack_triples(
        stock.waiting,
        stock.items,
        stock.controls,
        stock.earlier_hits,
        hits_so_far=stock.hits_so_far,
        planned=_triples_per_item(campaign, question),
        control_share=_exact(stock.controls_per_hit) / campaign.hit.items,
        limit=limit,
        rng=rng,
    )
    return [_shuffled(triple, rng) for triple in triples]


def first_hits(campaign: Campaign, question: Question, items: int, controls: int) -> int:
    """About how many HITs it takes to post this many items for their first votes."""
    hit = campaign.hit
    if not question.compares:
        return math.ceil(items / (hit.items - _exact(min(hit.controls, controls))))
    # Each triple that brings in new items has one old one, so that all are connected.
    triples = max(math.ceil(items * _triples_per_item(campaign, question) / TRIPLE), items // 2)
    control_share = _exact(hit.controls) / hit.items if controls > 1 else 0
    return math.ceil(triples / (1 - control_share))


class Packer:
    """Packs the stored items into one form's HITs. It lasts for one round of planning."""

    def __init__(self, session: CampaignSession, campaign: Campaign, compared_type: str) -> None:
        self.questions = campaign.forms[compared_type]
        self._session, self._campaign, self._compared_type = session, campaign, compared_type
        self._hits_so_far = hits.ever_planned(session, compared_type)
        self._rng = np.random.default_rng([campaign.seed, self._hits_so_far])
        self._rows: dict[str, ItemQuestionRow] = {}
        self._controls: dict[str, list[Item]] = {}
        self._shown: Counter[str] = Counter()
        for question in self.questions:
            rows = {row.name: row for row in items.controls(session, question.name) if row.postable}
            records = [row.record() for row in rows.values()]
            telling = question.right_answers(records)
            self._controls[question.name] = [each for each in records if each.id in telling]
            self._rows |= rows
            self._shown |= Counter({name: row.shown for name, row in rows.items()})

    def pack(
        self,
        waiting: Sequence[ItemQuestionRow],
        questions: Sequence[Question],
        limit: int,
        controls_per_hit: float | None = None,
    ) -> list[list[ItemQuestionRow]]:
        """Up to `limit` HITs' places."""
        if controls_per_hit is None:
            controls_per_hit = self._campaign.hit.controls
        # An item from a refused HIT goes alone, so that a bad one cannot take another with it.
        alone = [row for row in waiting if row.refusals and not questions[0].compares]
        together = [row for row in waiting if not row.refusals or questions[0].compares]
        packed: list[list[ItemQuestionRow]] = []
        for group in [*([row] for row in alone), together]:
            if group and len(packed) < limit:
                packed += self._pack(group, questions, limit - len(packed), controls_per_hit)
        return packed

    def _pack(
        self,
        waiting: Sequence[ItemQuestionRow],
        questions: Sequence[Question],
        limit: int,
        controls_per_hit: float,
    ) -> list[list[ItemQuestionRow]]:
        self._rows.update((row.name, row) for row in waiting)
        controls = {each.id: each for q in questions for each in self._controls[q.name]}
        stock = Stock(
            waiting=[row.record() for row in waiting],
            controls=sorted(controls.values(), key=lambda control: self._shown[control.id]),
            controls_per_hit=controls_per_hit,
            hits_so_far=self._hits_so_far,
        )
        if questions[0].compares:
            stock = self._with_history(stock, questions[0])
        packed = pack(self._campaign, questions[0], stock, limit, self._rng)
        self._hits_so_far += len(packed)
        self._shown.update(item.id for places in packed for item in places)
        return [[self._rows[item.id] for item in places] for places in packed]

    def _with_history(self, stock: Stock, question: Question) -> Stock:
        rows = [row for row in items.all_rows(self._session, question.name) if row.postable]
        self._rows.update((row.name, row) for row in rows)
        return replace(
            stock,
            items=[row.record() for row in rows if row.state],
            earlier_hits=hits.contents(self._session, self._compared_type),
        )


def _pack_places(
    stock: Stock, places: int, limit: int, rng: np.random.Generator
) -> list[list[Item]]:
    """Post each waiting item once. The last HIT keeps its controls and may be part-filled."""
    waiting = deque(stock.waiting)
    controls = cycle(stock.controls)
    rate = _exact(stock.controls_per_hit)
    packed: list[list[Item]] = []
    while waiting and len(packed) < limit:
        number = stock.hits_so_far + len(packed)
        # Rounding up gives the very first HIT a control at any rate.
        due = math.ceil(rate * (number + 1)) - math.ceil(rate * number)
        hit = list(islice(controls, min(due, len(stock.controls), places)))
        hit += _take(waiting, places - len(hit))
        packed.append(_shuffled(hit, rng))
    return packed


def _take(waiting: deque[Item], count: int) -> list[Item]:
    """The next items, except that a twin and its original wait for different HITs."""
    taken: dict[str, Item] = {}
    passed_over = []
    while waiting and len(taken) < count:
        item = waiting.popleft()
        if item.original in taken:
            passed_over.append(item)
        else:
            taken[item.original] = item
    waiting.extendleft(reversed(passed_over))
    return list(taken.values())


def _triples_per_item(campaign: Campaign, question: Question) -> int:
    return math.ceil(question.need((), campaign.policy).assignments / campaign.policy.min_votes)


def _exact(rate: float) -> Fraction:
    """The fraction that a user meant, so that ten HITs at 0.1 hold exactly one control."""
    return Fraction(rate).limit_denominator(10_000)


def _shuffled(places: list[Item], rng: np.random.Generator) -> list[Item]:
    return [places[index] for index in rng.permutation(len(places))]
