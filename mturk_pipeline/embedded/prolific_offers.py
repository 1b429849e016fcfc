"""Turn a `prolific:` section into the marketplace's offer, and price it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from mturk_pipeline.campaign.prolific import FilterRange, ProlificSettings
from mturk_pipeline.campaign.recruiter_file import RecruiterFile
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.languages import ENGLISH, Language
from mturk_pipeline.market.prolific.account import Account, read_account
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.offer import Offer, check_hourly_rate, check_public_url
from mturk_pipeline.market.prolific.transport import Access
from mturk_pipeline.market.server import as_origin
from mturk_pipeline.money import to_cents, to_dollars


@dataclass(frozen=True, slots=True)
class Price:
    """What one place pays and costs. `place_cost` is Prolific's figure, with fees and tax."""

    currency: str
    hits: int
    minutes: int
    reward: Decimal
    hourly_pay: Decimal
    place_cost: Decimal
    wallet: Decimal

    def describe(self) -> str:
        return (
            f"{self.hits} HITs in {self.minutes} minutes pay {self.reward} {self.currency}, "
            f"and cost {self.place_cost} with its fees"
        )

    def costs(
        self, campaign: Campaign, hits: int, least: float, likely: float, most: float
    ) -> tuple[int, int, int]:
        """The cents that these numbers of assignments cost.

        Nobody does a HIT twice, so a bundle has no more HITs than are open. And the last
        disputed items need a new participant for each vote, who is paid for a whole bundle.
        """
        bundle = max(1, min(self.hits, hits, campaign.hit.max_open))
        tail = max(0, campaign.policy.max_votes - campaign.policy.min_votes)
        each = to_cents(self.place_cost)
        fewest, usual, at_worst = (math.ceil(count / bundle) for count in (least, likely, most))
        return fewest * each, (usual + tail) * each, (at_worst + tail) * each

    def remarks(self, campaign: Campaign, hits: int, likely_cents: int) -> Iterator[str]:
        if self.wallet < min(to_dollars(likely_cents), campaign.budget):
            yield (
                f"The Prolific wallet holds only {self.wallet:,} {self.currency}. "
                "Add funds on its web site, or places will be refused."
            )
        if (at_a_time := min(hits, campaign.hit.max_open)) < self.hits:
            yield (
                f"A participant is paid for {self.hits} HITs, but only {at_a_time} are open at a "
                "time. Lower prolific.hits."
            )


def price(campaign: Campaign) -> Price:
    account = account_for(campaign)
    offer = account.terms.offer
    return Price(
        currency=offer.currency,
        hits=offer.hits,
        minutes=offer.minutes,
        reward=to_dollars(offer.reward_cents),
        hourly_pay=to_dollars(offer.hourly_cents),
        place_cost=to_dollars(account.terms.place_cents),
        wallet=to_dollars(account.wallet_cents),
    )


def account_for(source: Campaign | RecruiterFile) -> Account:
    """Raises `PipelineError` for whatever would keep a study from being published."""
    offer = offer_of(source)
    check_hourly_rate(offer)
    if Access.from_environment().is_local and source.listen:
        url = source.public_url or f"http://{source.listen}"  # a stand-in needs no TLS
    else:
        url = check_public_url(source.public_url)
    with connect() as prolific:
        account = read_account(prolific, offer, as_origin(url, "public"))
    place_cents = account.terms.place_cents
    if isinstance(source, Campaign) and to_cents(source.budget) < place_cents:
        raise PipelineError(
            f"{source.file}: one place on Prolific costs {offer.money(place_cents)}, which is more "
            "than the budget. Raise the budget, or lower prolific.hits."
        )
    return account


def offer_of(source: Campaign | RecruiterFile) -> Offer:
    settings = source.prolific
    if settings is None:
        raise PipelineError("The campaign has no `prolific:` section. Add one, to recruit there.")
    if isinstance(source, Campaign):
        settings = _with_defaults(settings, source)
    title = settings.title or ""
    language = source.language if isinstance(source, Campaign) else ENGLISH
    return Offer(
        title=title,
        description=settings.description or _description(title, settings.hits, language),
        hits=settings.hits,
        reward_cents=to_cents(settings.reward or 0),
        minutes=settings.minutes or 1,
        currency=settings.currency,
        project=settings.project,
        bundles_each=settings.bundles_each,
        at_once=settings.at_once,
        devices=settings.devices,
        content_warning=settings.content_warning,
        filters=tuple(_filter(*each) for each in settings.filters.items()),
    )


def _description(title: str, hits: int, language: Language) -> str:
    work = language.ngettext(
        "You will answer up to %(num)s short page of questions on our site, for a research study.",
        "You will answer up to %(num)s short pages of questions on our site, for a research study.",
        hits,
    )
    rule = language.gettext("Please use your own judgement: AI tools are not allowed.")
    return f"{title}\n\n{work} {rule}"


def _with_defaults(settings: ProlificSettings, campaign: Campaign) -> ProlificSettings:
    seconds = settings.hits * campaign.seconds_per_hit
    defaults = {
        "title": settings.title or campaign.task.title,
        "reward": settings.reward or settings.hits * campaign.hit.reward,
        "minutes": settings.minutes or math.ceil(seconds / 60) + 1,
    }
    return settings.model_copy(update=defaults)


def _filter(name: str, wanted: tuple[str, ...] | FilterRange) -> dict[str, object]:
    if isinstance(wanted, FilterRange):
        return {"filter_id": name, "selected_range": wanted.model_dump()}
    return {"filter_id": name, "selected_values": list(wanted)}
