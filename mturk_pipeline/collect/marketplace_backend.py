"""Where a campaign's HITs go, as the daemon sees it."""

from dataclasses import dataclass

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.collector import Poll
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.mturk.endpoints import Endpoint


@dataclass(frozen=True, slots=True)
class Link:
    """Where workers find a campaign's HITs."""

    campaign: str
    url: str


class MarketplaceBackend:
    """A marketplace that someone else runs. The embedded one overrides what it can do better."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def image_url(self, image: str) -> str:
        return image

    def use_settings(self, campaign: Campaign) -> None:
        """Called with the settings at first, and after each edit is taken in."""

    def recruiting_cents(self) -> int:
        """What a recruiter has charged and could still charge, which is more than the HITs cost."""
        return 0

    def after_poll(self, poll: Poll) -> Outcome:
        """Called after each poll. A backend that has workers left to pay keeps it unfinished."""
        return poll.outcome

    def merged_workers(self, campaign: Campaign) -> dict[str, str]:
        """The id that was kept for each account that the operator has merged into another."""
        return {}

    def join_links(self, campaign: Campaign) -> list[Link]:
        """The links with which workers join, where the marketplace has them."""
        return []
