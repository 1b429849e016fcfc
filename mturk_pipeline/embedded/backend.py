"""`marketplace: local`: our marketplace inside the daemon, on the same database."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.marketplace_backend import Link, MarketplaceBackend
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.files.images import fingerprint, is_url
from mturk_pipeline.market import directory, invitations, ledger, merging, workers
from mturk_pipeline.market.marketplace import read_only
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.endpoints import Endpoint

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class InvitationLink(Link):
    invitation: directory.InvitationEntry


class EmbeddedBackend(MarketplaceBackend):
    """Each campaign is a requester of its own, funded with its budget."""

    def __init__(self, server: MarketServer, campaign: Campaign) -> None:
        keys = server.requester(campaign.name)
        secret = (keys.access_key_id, keys.secret_access_key)
        super().__init__(Endpoint(server.url, server.public_url, secret, listing_lag_seconds=0))
        self.server = server
        self._folder = campaign.file.parent
        self._media: dict[str, str] = {}

    def merged_workers(self, campaign: Campaign) -> dict[str, str]:
        """The id of the kept account, by the id of each account that was merged into it."""
        return self.server.market.read(merging.merged)

    def worker_names(self, campaign: Campaign) -> dict[str, str]:
        return self.server.market.read(directory.names)

    def image_url(self, image: str) -> str:
        if is_url(image):
            return image
        # By content too, since an example's image may be replaced under its name.
        if (key := f"{fingerprint([image], self._folder)} {image}") not in self._media:
            self._media[key] = self.server.add_media(self._folder / image)
        return self._media[key]

    def use_settings(self, campaign: Campaign) -> None:
        self.server.set_funding(campaign.name, to_cents(campaign.budget))
        self.server.market.set_language(campaign.language)
        self.server.market.write(workers.set_campaign_consent, campaign.name, campaign.consent)
        if not campaign.prolific:
            wanted = campaign.invitations
            self.server.market.write(invitations.set_numbered, wanted.personal, wanted.shared_limit)

    def join_links(self, campaign: Campaign) -> list[Link]:
        """The shared link, then the personal ones. With neither, the site's own address."""
        site = self.server.public_url
        links: list[Link] = []
        for each in self.server.market.read(directory.list_invitations, site):
            if each.number is None or each.state == "closed":
                continue
            if each.state != "revoked":
                links.append(InvitationLink(campaign.name, each.link, each))
            else:
                log_for(campaign).warning(
                    "%s was revoked. 'market invite' makes another.",
                    f"Personal link {each.number}" if each.personal else "The shared link",
                )
        return links or [Link(campaign.name, site)]


def worker_names(campaign: Campaign) -> dict[str, str]:
    """By worker id. The protocol gives a requester none, but here the user is the operator too."""
    return _read(campaign, directory.names)


def merged_workers(campaign: Campaign) -> dict[str, str]:
    """The id of the kept account, by the id of each account that was merged into it."""
    return _read(campaign, merging.merged)


def bonus_cents(campaign: Campaign) -> int:
    """All the bonuses that were paid from the campaign's funds, by the daemon or by hand."""
    return _read(campaign, ledger.bonuses_by_requester).get(campaign.name, 0)


def _read(campaign: Campaign, rule: Callable[[Transaction], dict[str, T]]) -> dict[str, T]:
    """Never writes, and needs no server. A campaign that has not run has no accounts."""
    if campaign.marketplace != "local":
        return {}
    return read_only(campaign.database, rule) or {}
