"""Check an offer against the Prolific account, and learn its price. Nothing is changed there."""

import math
from dataclasses import dataclass

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.prolific.client import Prolific
from mturk_pipeline.market.prolific.offer import Offer, Terms, check_hourly_rate
from mturk_pipeline.market.prolific.replies import Named

MANY_PLACES = 100


@dataclass(frozen=True, slots=True)
class Account:
    terms: Terms
    wallet_cents: int


def read_account(prolific: Prolific, offer: Offer, public_url: str) -> Account:
    workspace, project = _find_project(prolific, offer.project)
    balance = prolific.balance(workspace.id)
    if balance.currency_code != offer.currency:
        raise PipelineError(
            f"The Prolific workspace {workspace.name!r} pays in {balance.currency_code}, not "
            f"{offer.currency}. Set the currency to {balance.currency_code}; the rewards and the "
            "budget are then taken to be in it."
        )
    check_hourly_rate(offer, prolific.hourly_floor_cents(workspace.id, offer.currency))
    # Whether the fee is rounded for each place or for all, this is not too little.
    place_cents = max(
        math.ceil(prolific.quote_cents(offer.reward_cents, places) / places)
        for places in (1, MANY_PLACES)
    )
    terms = Terms(offer, workspace.id, project.id, public_url, place_cents)
    return Account(terms, balance.available_balance)


def _find_project(prolific: Prolific, wanted: str | None) -> tuple[Named, Named]:
    """A study made without a project can land in another workspace, and be paid for by it."""
    known = [
        (workspace, project)
        for workspace in prolific.workspaces()
        for project in prolific.projects(workspace.id)
    ]
    found = [pair for pair in known if wanted in {None, pair[1].id, pair[1].name}]
    if len(found) == 1:
        return found[0]
    if not known:
        raise PipelineError("The Prolific account has no project. Make one on its web site.")
    choices = (f"{project.id} ({project.name!r} in {space.name!r})" for space, project in known)
    cause = "has several projects" if wanted is None else f"has no single project {wanted!r}"
    raise PipelineError(
        f"The Prolific account {cause}. Set the project to one of: {', '.join(choices)}."
    )
