"""What participants are offered, and how that is written as a study."""

import ipaddress
import math
from dataclasses import dataclass, field
from html import escape
from typing import Any
from urllib.parse import urlsplit

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.prolific.claims import with_fee
from mturk_pipeline.money import in_currency

ENTRY_PATH = "/prolific/start"
ENTRY_QUERY = "PROLIFIC_PID={{%PROLIFIC_PID%}}&STUDY_ID={{%STUDY_ID%}}&SESSION_ID={{%SESSION_ID%}}"
# Prolific's published floors. Its own figure is used instead whenever it can be asked.
HOURLY_FLOOR_CENTS = {"USD": 800, "GBP": 600}


@dataclass(frozen=True, slots=True)
class Offer:
    """One reward for a bundle of HITs. Cents are pence where the currency is GBP."""

    title: str
    description: str
    hits: int
    reward_cents: int
    minutes: int
    currency: str = "USD"
    project: str | None = None
    bundles_each: int = 1
    at_once: int = 20
    devices: tuple[str, ...] = ()
    content_warning: str | None = None
    filters: tuple[dict[str, Any], ...] = ()

    @property
    def hourly_cents(self) -> int:
        return self.reward_cents * 60 // self.minutes

    @property
    def minutes_allowed(self) -> int:
        """Prolific's least time-out, with a margin for the consent and any tutorial."""
        return math.ceil(2 + 2 * self.minutes + 2 * math.sqrt(self.minutes)) + 15

    def money(self, cents: int) -> str:
        return in_currency(cents, self.currency)


@dataclass(frozen=True, slots=True)
class PromisedBonuses:
    """The requester's bonuses that have yet to reach the marketplace, without fees."""

    bundle_cents: int = 0
    """The most that one bundle can earn."""
    awarded_cents: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Terms:
    """An offer, with where it is made and what Prolific charges for one place."""

    offer: Offer
    workspace: str
    project: str
    public_url: str
    place_cents: int
    promised: PromisedBonuses = field(default_factory=PromisedBonuses)
    asked_cents: int | None = None
    """The reward that we asked for, if it has since been changed on Prolific."""

    def with_fee(self, cents: int) -> int:
        return with_fee(cents, self.offer.reward_cents, self.place_cents)


def check_hourly_rate(offer: Offer, floor_cents: int | None = None) -> None:
    floor_cents = floor_cents or HOURLY_FLOOR_CENTS[offer.currency]
    if offer.hourly_cents < floor_cents:
        least = math.ceil(floor_cents * offer.minutes / 60)
        raise PipelineError(
            f"{offer.money(offer.reward_cents)} for a bundle of {offer.minutes} minutes is "
            f"{offer.money(offer.hourly_cents)} an hour, below Prolific's floor of "
            f"{offer.money(floor_cents)}. Pay at least {offer.money(least)} a bundle, which is "
            f"{offer.money(math.ceil(least / offer.hits))} a HIT."
        )


def check_public_url(url: str | None) -> str:
    parts = urlsplit(url or "")
    if not url or parts.scheme != "https" or not _is_public(parts.hostname or ""):
        raise PipelineError(
            f"Prolific's participants need a public HTTPS address, and the public URL is "
            f"{url or 'not set'}. Put a TLS proxy or tunnel before the marketplace, and give "
            "its address, such as https://label.example.org."
        )
    return url


def _is_public(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".local", ".localhost", ".internal"))


def study_fields(terms: Terms, *, name: str, code: str, barred_group: str) -> dict[str, object]:
    """The fields of the study, except its number of places."""
    offer = terms.offer
    paragraphs = filter(str.strip, offer.description.split("\n\n"))
    fields: dict[str, object] = {
        "name": offer.title,
        "internal_name": name,
        "description": "".join(f"<p>{escape(each.strip())}</p>" for each in paragraphs),
        "project": terms.project,
        "external_study_url": f"{terms.public_url.rstrip('/')}{ENTRY_PATH}?{ENTRY_QUERY}",
        "prolific_id_option": "url_parameters",
        "reward": offer.reward_cents,
        "estimated_completion_time": offer.minutes,
        "maximum_allowed_time": offer.minutes_allowed,
        # One code serves everybody and so proves nothing: we approve from our own record.
        "completion_codes": [
            {"code": code, "code_type": "COMPLETED", "actions": [{"action": "MANUALLY_REVIEW"}]}
        ],
        "submissions_config": {"max_submissions_per_participant": offer.bundles_each},
        "device_compatibility": list(offer.devices),
        "study_labels": ["annotation"],
        "filters": _with_blocklist(offer.filters, barred_group),
        "content_warnings": ["sensitive"] if offer.content_warning else [],
    }
    if offer.content_warning:
        fields["content_warning_details"] = offer.content_warning
    return fields


def _with_blocklist(filters: tuple[dict[str, Any], ...], group: str) -> list[dict[str, Any]]:
    name = "participant_group_blocklist"
    others = [each for each in filters if each["filter_id"] != name]
    groups = [
        id for each in filters if each not in others for id in each.get("selected_values", ())
    ]
    return [*others, {"filter_id": name, "selected_values": [*groups, group]}]
