"""The embedded marketplace with workers from Prolific. Study and campaign stop together."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import DBAPIError

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.budget import most_marks
from mturk_pipeline.collect.collector import Poll
from mturk_pipeline.collect.marketplace_backend import Link
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.embedded.backend import EmbeddedBackend
from mturk_pipeline.embedded.prolific_offers import account_for
from mturk_pipeline.market import ledger
from mturk_pipeline.market.prolific import costs, studies
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.offer import PromisedBonuses
from mturk_pipeline.market.prolific.recruiter import Recruiter
from mturk_pipeline.market.prolific.studies import StopReason
from mturk_pipeline.market.prolific.transport import web_address
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.money import to_cents
from mturk_pipeline.store import models, payments
from mturk_pipeline.store.sessions import Store


class ProlificBackend(EmbeddedBackend):
    def __init__(
        self, server: MarketServer, campaign: Campaign, store: Store, recruiter: Recruiter
    ) -> None:
        super().__init__(server, campaign)
        self._recruiter, self._campaign, self._store = recruiter, campaign, store
        self._market, self._log = server.market, log_for(campaign)
        self._is_first_poll = True

    def join_links(self, campaign: Campaign) -> list[Link]:
        return [Link(campaign.name, web_address())]

    def use_settings(self, campaign: Campaign) -> None:
        super().use_settings(campaign)
        self._campaign = campaign
        self._market.write(studies.charge_fees, campaign.name)

    def recruiting_cents(self) -> int:
        found = self._market.read(costs.read_costs, self._campaign.name)
        return found.funded_cents - found.spare_cents

    def after_poll(self, poll: Poll) -> Outcome:
        """The campaign is unfinished until the last participant is paid."""
        name = self._campaign.name
        with self._store.reading() as session:
            on_models = models.as_cents(models.spent_micros(session))
        # Again, since a lowered budget takes effect only as funds come free.
        self._market.write(ledger.set_funding, name, to_cents(self._campaign.budget) - on_models)
        has_work = poll.outcome == Outcome.UNFINISHED and not poll.stopping
        if not has_work:
            self._market.write(studies.stop, name)
        elif self._needs_a_study():
            self._market.write(studies.begin, name, account_for(self._campaign).terms)
        self._is_first_poll = False
        promised = self._promised()
        self._market.write(costs.promise, name, promised)
        state = self._recruiter.poll()
        if has_work and state and state.stop_reason:
            self._log.warning("The study has ended, as %s. Stopping.", state.stop_reason)
            with self._store.writing() as session:
                session.campaign.stopping = True
        is_paying = state is not None and not state.settled
        if is_paying or self._market.read(costs.can_be_sent, name, promised):
            return Outcome.UNFINISHED
        return poll.outcome

    def _promised(self) -> PromisedBonuses:
        with self._store.reading() as session:
            unpaid = payments.unpaid_bonuses(session)
            awarded = tuple(bonus.amount_cents for bonus in unpaid if not bonus.problem)
        return PromisedBonuses(_most_bonus_cents(self._campaign), awarded)

    def _needs_a_study(self) -> bool:
        """An edit can bring more work. But only a new `run` follows a study that went wrong."""
        study = self._market.read(studies.latest, self._campaign.name)
        if study is None or study.stop_reason == StopReason.ASKED:
            return True
        return bool(study.stop_reason) and self._is_first_poll


def _most_bonus_cents(campaign: Campaign) -> int:
    """The most that one bundle earns, counting controls carried over from earlier ones."""
    bonus = campaign.workers.bonus
    if not (bonus and campaign.prolific):
        return 0
    marks = campaign.prolific.hits * most_marks(campaign)
    return math.ceil(marks / bonus.controls) * to_cents(bonus.amount)


@contextmanager
def prolific_backend(
    server: MarketServer, campaign: Campaign, store: Store
) -> Iterator[ProlificBackend]:
    """The study is paused on leaving, so that nobody takes a place while the site is down."""
    with connect() as prolific:
        recruiter = Recruiter(server.market, prolific, campaign.name)
        try:
            yield ProlificBackend(server, campaign, store, recruiter)
        finally:
            with suppress(DBAPIError):  # it may be what ended the run
                recruiter.pause()
