"""One campaign's poll: read, pay, re-post, publish. Each step resumes from the database alone."""

from collections.abc import Mapping
from dataclasses import dataclass

from mturk_pipeline.campaign.pages import ImageUrl
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import Clock, utc_now
from mturk_pipeline.collect import (
    bonuses,
    derived_state,
    intake,
    planning,
    publishing,
    qualifications,
    reconciling,
    recording,
    reposting,
    reviewing,
)
from mturk_pipeline.collect.asking_models import ModelAsker
from mturk_pipeline.collect.policies import policies_for
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.collect.progress import Outcome, outcome_of
from mturk_pipeline.collect.reading import Reader
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.mturk.client import MarketplaceClient
from mturk_pipeline.store import hits, labels, workers
from mturk_pipeline.store.sessions import Store
from mturk_pipeline.store.tables import PUBLISHED

# Bonuses sent by hand are in no listing, so each idle poll asks about a few HITs in rotation,
# and `stop` about its latest ones.
BONUS_HITS_PER_POLL, BONUS_HITS_AT_REST = 2, 200


@dataclass(frozen=True, slots=True)
class Poll:
    outcome: Outcome
    new_assignments: int
    new_hits: int
    stopping: bool
    short_of_funds: bool
    is_asking_models: bool = False


class Collector:
    def __init__(
        self,
        campaign: Campaign,
        store: Store,
        marketplace: MarketplaceClient,
        image_url: ImageUrl = str,
        clock: Clock = utc_now,
    ) -> None:
        self.store, self.marketplace = store, marketplace
        self._image_url, self._clock = image_url, clock
        self._reader, self._models = Reader(), ModelAsker()
        self.campaign, self._policies = campaign, policies_for(campaign)
        self._terms, self._tutorial_terms = publishing.terms_of(campaign), ""
        self._last_bonus_hit: int | None = None

    def use_settings(self, campaign: Campaign) -> None:
        """Work by these settings from the next poll on."""
        terms = publishing.terms_of(campaign)
        if (campaign, terms) != (self.campaign, self._terms):
            # Another command may have taken them in earlier, while we polled by the old ones.
            with self.store.writing() as session:
                is_stale = intake.rules_of(campaign) != intake.rules_of(self.campaign)
                intake.follow(session, campaign, rebuild=is_stale)
        self.campaign, self._policies, self._terms = campaign, policies_for(campaign), terms

    def connect(self) -> None:
        """Make sure that the marketplace answers, and that it is the one with our HITs."""
        self.marketplace.check_connection()
        self._check_qualifications()
        reconciling.adopt_hits(self._context())
        reviewing.follow_others(self._context())

    def review(self) -> None:
        reviewing.review(self._context())

    def _check_qualifications(self) -> None:
        with self.store.reading() as session:
            ours = session.campaign.qualifications
        kept = {use: each for use, each in ours.items() if self.marketplace.has_qualification(each)}
        if kept == ours:
            return
        with self.store.reading() as session:
            published = {hit.mturk_id for hit in hits.in_state(session, *PUBLISHED)}
        if published and not any(hit.id in published for hit in self.marketplace.all_hits()):
            raise PipelineError(
                f"{self.campaign.file}: {self.marketplace.endpoint.url} knows none of this "
                f"campaign's {len(published)} open HITs, so it is another marketplace or account. "
                "Restore the address and keys that published them."
            )
        with self.store.writing() as session:
            session.campaign.qualifications = kept

    def retry_refused(self) -> None:
        with self.store.writing() as session:
            derived_state.forget_refusals(session, self._policies)

    def merge_workers(self, kept: Mapping[str, str]) -> None:
        with self.store.reading() as session:
            is_needed = bool(kept and workers.unmerged(session, kept))
        if is_needed:
            with self.store.writing() as session:
                recording.merge_workers(session, self._policies, kept)

    def look_for_bonuses(self, limit: int = BONUS_HITS_AT_REST, before: int | None = None) -> None:
        with self.store.reading() as session:
            answered = hits.answered_before(session, before, limit)
        reconciling.record_bonuses(self._context(), answered)
        self._last_bonus_hit = answered[-1].id if answered else None

    def _context(self) -> PollContext:
        return PollContext(
            campaign=self.campaign,
            policies=self._policies,
            store=self.store,
            marketplace=self.marketplace,
            image_url=self._image_url,
            clock=self._clock,
            terms=self._terms,
        )

    def poll(self, recruiting_cents: int = 0) -> Poll:
        context = self._context()
        reading = self._reader.read(context)
        reviewing.review(context)
        bonuses.pay(context)
        reposting.decide(context, reading)
        reposting.extend(context)
        is_asking = self._models.ask(context, recruiting_cents)
        new_hits = 0 if is_asking else planning.plan(context)
        publishing.publish(context)
        reposting.withdraw(context)
        qualifications.assign_compared_types(context)
        if self._tutorial_terms != self._terms:
            qualifications.update_tutorials(context)
            self._tutorial_terms = self._terms
        if not reading.new_assignments:
            self.look_for_bonuses(BONUS_HITS_PER_POLL, self._last_bonus_hit)
        with self.store.writing() as session:
            session.campaign.polled_at, session.campaign.out_of_funds = (
                self._clock(),
                context.out_of_funds,
            )
            poll = Poll(
                outcome=Outcome.UNFINISHED if is_asking else outcome_of(session),
                is_asking_models=is_asking,
                new_assignments=reading.new_assignments,
                new_hits=0 if context.out_of_funds else new_hits,
                stopping=session.campaign.stopping,
                short_of_funds=context.out_of_funds,
            )
        labels.refresh(self.store, self.campaign, only_if_due=poll.outcome == Outcome.UNFINISHED)
        return poll
