"""Buy each vote where it is worth most. The decisions are those of `consensus.adaptive`."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np
from sqlalchemy import event, select, update

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.packing import Packer
from mturk_pipeline.collect.policies.adaptive_cache import BuyerCache
from mturk_pipeline.collect.policies.base import Order, Policy, Rows
from mturk_pipeline.consensus.adaptive.group_items import items_for_one_hit
from mturk_pipeline.consensus.adaptive.plan import BUY, DISPUTED, SETTLED
from mturk_pipeline.questions.base import Need, Question
from mturk_pipeline.records import UNFINISHED, State, Value
from mturk_pipeline.store import hits, items, votes, workers
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import LIVE, ItemQuestionRow, ItemRow, WorkerRow

# A HIT for proven workers waits this many polls. Then its items go to everyone.
PATIENCE_POLLS = 10
SHORTEST_LIFETIME_SECONDS = 30

NEEDS = {BUY: Need(1), SETTLED: Need(0), DISPUTED: Need(0, State.DISPUTED)}
VERDICTS = {State.SETTLED: SETTLED, State.DISPUTED: DISPUTED}


class Adaptive(Policy):
    def __init__(self, campaign: Campaign, question: Question) -> None:
        super().__init__(campaign, question)
        self._cache: BuyerCache | None = None
        self._uncommitted: CampaignSession | None = None

    @property
    def extends(self) -> bool:
        """Items that differ in the questions they need would seldom fill a new HIT."""
        return len(self.campaign.questions) > 1

    @property
    def first_assignments(self) -> int:
        return 1

    def needs(self, session: CampaignSession, rows: Rows) -> list[tuple[Need, float]]:
        cache = self._up_to_date(session)
        needs = [(NEEDS[cache.verdict(row.name)], cache.worth(row.name)) for row in rows]
        if not self.question.cant_tell:
            return needs
        # The buyer never hears of "can't tell", so the rule says when those end an item.
        cast = votes.values_by_row(session, [row.id for row in rows])
        return [
            (self._despite_cant_tell(need, cast[row.id]), worth)
            for row, (need, worth) in zip(rows, needs, strict=True)
        ]

    def _despite_cant_tell(self, need: Need, values: Sequence[Value]) -> Need:
        if (by_rule := self.question.need(values, self.rule)).ending == State.UNCLEAR:
            return by_rule
        return NEEDS[DISPUTED] if need.assignments and len(values) >= self.rule.max_votes else need

    def revise(self, session: CampaignSession) -> Rows:
        idle = not items.any_in_state(session, *UNFINISHED)
        cache = self._up_to_date(session, idle=idle)
        self._grant(session, cache)
        if cache.applied is cache.buyer.plan:
            return ()
        cache.applied = cache.buyer.plan
        self._store_worth(session, cache)
        changed = [
            name
            for name, state in items.states(session, self.question.name).items()
            if name in cache.items and cache.verdict(name) != VERDICTS.get(state, BUY)
        ]
        return list(items.named(session, self.question.name, changed).values())

    def orders(self, session: CampaignSession, packer: Packer, limit: int) -> Iterator[Order]:
        if self.extends:
            yield from super().orders(session, packer, limit)
            return
        cache = self._up_to_date(session)
        buyer, crowd = cache.buyer, workers.all_workers(session)
        excluded = cache.numbers(row.name for row in crowd if row.excluded)
        busy = self._hits_on_offer(session, cache, crowd)
        limit = min(limit, math.ceil(buyer.items_at_once / buyer.terms.items_per_hit) - busy)
        if limit <= 0:
            return
        waiting = items.in_state(
            session, State.WAITING, self.question.name, limit * buyer.terms.places
        )
        at_work = buyer.at_work(excluded)
        kept = self._kept_for_proven(session, cache, waiting, excluded)
        free = {row: at_work - cache.voters(row.name) for row in waiting}
        for_all = {row: free[row] for row in waiting if row not in kept}
        for_proven = {row: free[row] & buyer.proven for row in waiting if row in kept}
        full = chain(
            self._fill(cache, packer, for_all, proven_only=False),
            self._fill(cache, packer, for_proven, proven_only=True),
        )
        orders = list(islice(full, limit))
        yield from orders
        # A part-filled HIT costs as much as a full one, so it waits while more items may come.
        if not (orders or busy):
            yield from islice(self._fill(cache, packer, free, proven_only=False, fewest=1), limit)

    def _hits_on_offer(
        self, session: CampaignSession, cache: BuyerCache, crowd: Sequence[WorkerRow]
    ) -> int:
        """The live HITs, or 0 if the latest worker may take none: they must not hold up others."""
        latest = [row.id for row in crowd if row.name == cache.latest_worker and not row.excluded]
        stuck = latest and not hits.any_open_to(session, latest, None, recurring=False)
        return 0 if stuck else hits.count(session, *LIVE)

    def _fill(
        self,
        cache: BuyerCache,
        packer: Packer,
        free: dict[ItemQuestionRow, set[int]],
        *,
        proven_only: bool,
        fewest: int | None = None,
    ) -> Iterator[Order]:
        """Take items out of `free`, which has the workers who may answer each, HIT by HIT."""
        controls = cache.buyer.terms.controls_per_hit(proven_only=proven_only)
        size = cache.buyer.terms.places - math.floor(controls)
        lifetime = self._seconds_for_proven if proven_only else None
        while free:
            taken = items_for_one_hit(free, size)
            if len(taken) >= (fewest or size):
                (taken,) = packer.pack(taken, packer.questions, 1, controls)
                yield Order(taken, packer.questions, 1, proven_only, lifetime)
            for row in taken:
                free.pop(row, None)

    @property
    def _seconds_for_proven(self) -> int:
        patience = math.ceil(PATIENCE_POLLS * self.campaign.poll_seconds)
        return min(max(patience, SHORTEST_LIFETIME_SECONDS), self.campaign.hit.lifetime_seconds)

    def _kept_for_proven(
        self,
        session: CampaignSession,
        cache: BuyerCache,
        waiting: Rows,
        excluded: set[int],
    ) -> set[ItemQuestionRow]:
        """An item that proven workers have once left unanswered is not kept for them again."""
        rng = np.random.default_rng([self.campaign.seed, hits.ever_planned(session, "")])
        chosen = cache.buyer.keep_for_proven(
            [cache.items[row.name] for row in waiting], rng, excluded
        )
        passed_over = hits.passed_over(session, [row.id for row in waiting if row.shown])
        return {
            row
            for row, is_kept in zip(waiting, chosen, strict=True)
            if is_kept and row.id not in passed_over
        }

    def _store_worth(self, session: CampaignSession, cache: BuyerCache) -> None:
        row = ItemQuestionRow
        query = select(row.id, ItemRow.name, row.worth).join(row.item)
        query = query.where(items.of_question(session, self.question.name))
        changed = [
            {"id": row_id, "worth": cache.worth(name)}
            for rows in session.stream(query.where(row.state == State.WAITING))
            for row_id, name, worth in rows
            if name in cache.items and worth != cache.worth(name)
        ]
        for batch in batches(changed):
            session.execute(update(row), batch)

    def _grant(self, session: CampaignSession, cache: BuyerCache) -> None:
        proven = cache.buyer.proven
        if proven == cache.granted:
            return
        cache.granted = proven
        for row in workers.all_workers(session):
            if row.proven != (cache.workers.get(row.name) in proven):
                row.proven = not row.proven
                row.outdate()

    def _up_to_date(self, session: CampaignSession, *, idle: bool = False) -> BuyerCache:
        if self._uncommitted is not session:
            if self._uncommitted:
                # What was read and written in that transaction has been undone.
                self._cache = None
            self._uncommitted = session
            event.listen(session, "after_commit", self._note_commit)
        if (
            not self._cache
            or self._cache.revision != session.questions[self.question.name].revision
        ):
            self._cache = BuyerCache(session, self.campaign, self.question)
        self._cache.catch_up(session, idle=idle)
        return self._cache

    def _note_commit(self, _session: object) -> None:
        self._uncommitted = None
