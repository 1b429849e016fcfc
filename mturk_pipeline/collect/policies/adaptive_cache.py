"""Keeps the adaptive policy's buyer in step with the database, reading each vote once."""

import math
from collections.abc import Iterable

import numpy as np

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.consensus.adaptive.buyer import Buyer
from mturk_pipeline.consensus.adaptive.plan import Plan
from mturk_pipeline.consensus.votes import UNKNOWN, Floats
from mturk_pipeline.money import to_cents
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.model_answers import as_arrays
from mturk_pipeline.store import items, models, payments, votes
from mturk_pipeline.store.sessions import CampaignSession


class BuyerCache:
    """It holds nothing that the database lacks, so it can be thrown away at any time."""

    def __init__(self, session: CampaignSession, campaign: Campaign, question: Question) -> None:
        self._campaign, self._question = campaign, question.name
        self._classes: dict[object, int] = {name: n for n, name in enumerate(question.classes)}
        self.revision = session.questions[question.name].revision
        truths = items.truths(session, question.name)
        names = [*items.states(session, question.name), *truths]
        truth = [self._classes.get(truths.get(name), UNKNOWN) for name in names]
        self.items = {name: n for n, name in enumerate(names)}
        self.workers: dict[str, int] = {}
        answers = models.answers(session, question.name)
        self.buyer = Buyer(
            np.array(truth, dtype=int),
            len(self._classes),
            campaign.adaptive_terms,
            as_arrays(answers, self.items, question.classes) if len(answers) else None,
        )
        self._priority: Floats = np.empty(0)
        # What the stored states of items, and of workers, were last brought in line with.
        self.applied: Plan | None = None
        self.granted: set[int] | None = None
        self.latest_worker: str | None = None
        self._last_vote_id = self._changes = 0

    def catch_up(self, session: CampaignSession, *, idle: bool = False) -> None:
        if self._changes != (changes := session.questions[self._question].changes):
            self._changes = changes
            self._read_votes(session)
        if self.buyer.has_news(idle=idle):
            before = self.buyer.plan
            self.buyer.review(votes_left=self._votes_left(session), idle=idle)
            if self.buyer.plan is not before:
                self._priority = self._priorities(self.buyer.plan)

    def worth(self, item: str) -> float:
        """The highest is posted first: items begun and spot checks, then what models doubt."""
        return 1.0 if self.voters(item) else float(self._priority[self.items[item]])

    def verdict(self, item: str) -> int:
        return int(self.buyer.verdict[self.items[item]])

    def voters(self, item: str) -> set[int]:
        return self.buyer.voters(self.items[item])

    def numbers(self, workers: Iterable[str]) -> set[int]:
        return {self.workers[name] for name in workers if name in self.workers}

    def _priorities(self, plan: Plan | None) -> Floats:
        """Rounded, so that a new plan changes few stored rows."""
        if plan and plan.starts.evidence.any():
            return self.buyer.priority.round(2)
        return self.buyer.spot_checks.astype(float)

    def _read_votes(self, session: CampaignSession) -> None:
        new = votes.counted(session, self._question, after=self._last_vote_id)
        assert new.row is not None
        self._last_vote_id = int(new.row.max(initial=self._last_vote_id))
        for vote in new.records():
            self.latest_worker = vote.worker
            if vote.item in self.items and vote.value in self._classes:
                worker = self.workers.setdefault(vote.worker, len(self.workers))
                label = self._classes[vote.value]
                self.buyer.record(self.items[vote.item], worker, label, vote.confidence)

    def _votes_left(self, session: CampaignSession) -> float:
        """What the money left buys, at the price that a vote on an item has had so far."""
        campaign, terms = self._campaign, self.buyer.terms
        hit_cents = campaign.fee_schedule.with_fee(to_cents(campaign.hit.reward))
        if not hit_cents:
            return math.inf
        answer_cents = hit_cents / terms.places
        # Imported votes cost nothing, and must not make the next ones look cheap.
        cheapest = answer_cents * terms.answers_per_vote(proven_only=True)
        usual = answer_cents * terms.answers_per_vote(proven_only=False)
        # An excluded worker's votes do not count, so their pay would make the next ones look dear.
        paid = payments.counted_workers_cents(session)
        price = max(paid / self.buyer.item_votes, cheapest) if self.buyer.item_votes else usual
        limit = to_cents(campaign.policy.target_cost or campaign.budget)
        left = limit - payments.spent_cents(session)
        # Less than a HIT's price buys nothing.
        return (left - left % hit_cents) / price
