"""What every step of a poll works with."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

from mturk_pipeline.campaign.pages import ImageUrl
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import Clock
from mturk_pipeline.collect.derived_state import Policies
from mturk_pipeline.collect.policies.base import Policy
from mturk_pipeline.messages import count_of
from mturk_pipeline.mturk.client import MarketplaceClient
from mturk_pipeline.mturk.failures import CallFailed, OutOfFunds, Unanswered
from mturk_pipeline.store.sessions import Store

Subject = TypeVar("Subject")
Reply = TypeVar("Reply")

Log = logging.LoggerAdapter[logging.Logger]


def log_for(campaign: Campaign, **figures: object) -> Log:
    """Log counts and ids, never a secret or the text of an item or answer."""
    fields = {"campaign": campaign.name, "figures": figures}
    return logging.LoggerAdapter(logging.getLogger("mturk_pipeline"), fields)


@dataclass(slots=True, kw_only=True)
class PollContext:
    """Lasts for one poll."""

    campaign: Campaign
    policies: Policies
    store: Store
    marketplace: MarketplaceClient
    image_url: ImageUrl
    clock: Clock
    # See `publishing.terms_of`.
    terms: str
    out_of_funds: bool = False

    @property
    def log(self) -> Log:
        return log_for(self.campaign)

    def policy_of(self, compared_type: str) -> Policy:
        """The one that orders and extends the HITs of one of `campaign.forms`."""
        questions = self.campaign.forms.get(compared_type, self.campaign.questions)
        return self.policies[next(each.name for each in questions if each.required)]

    def is_listed(self, event: datetime, at: datetime | None = None) -> bool:
        """Whether a listing can be trusted to show an event. The clock may have stepped back."""
        lag = timedelta(seconds=self.marketplace.endpoint.listing_lag_seconds)
        at = at or self.clock()
        return event + lag <= at or event > self.clock()

    def each(
        self, doing: str, call: Callable[[Subject], Reply], subjects: Sequence[Subject]
    ) -> dict[Subject, Reply | CallFailed]:
        """Make a call for each subject. Those left unanswered wait for the next poll."""
        outcomes = dict(self.marketplace.pacer.each(call, subjects))
        self.out_of_funds |= any(isinstance(each, OutOfFunds) for each in outcomes.values())
        if silent := [each for each in outcomes.values() if isinstance(each, Unanswered)]:
            self.log.warning(
                "%s to %s got no answer (%s). The next poll goes on from there.",
                *(count_of(len(silent), "call"), doing, silent[0]),
            )
        return outcomes
