"""Workers' records, and on the embedded marketplace their invitations, messages and pay."""

from collections.abc import Callable

from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from mturk_pipeline import api
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go
from mturk_pipeline.console.workspace import ON_THE_NETWORK
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.money import SIGNS, without_sign


def workers(visit: Visit) -> Response:
    accounts, invitations, found = {}, None, api.overview(visit.campaign.source)
    if _has_market(found):
        with _market(visit) as market:
            accounts = {each.id: each for each in market.workers()}
            invitations = market.invitations()
    records = {
        each.id: each for each in api.list_workers(visit.campaign.source, with_weights=False)
    }
    return visit.page(
        "workers.html",
        records=records,
        accounts=accounts,
        invitations=invitations,
        is_running=visit.campaign.is_running(found),
        can_share=_can_share(found.campaign),
    )


def worker(visit: Visit) -> Response:
    source, name, accounts, payouts = visit.campaign.source, visit.text("id"), {}, []
    if _has_market(api.overview(source)):
        with _market(visit) as market:
            accounts = {each.id: each for each in market.workers()}
            payouts = [each for each in market.payouts() if each.worker == name]
    record = next(
        (each for each in api.list_workers(source, with_weights=False) if each.id == name), None
    )
    if not (record or name in accounts):
        raise HTTPException(404, "This campaign has no such worker.")
    misses = api.worker_misses(source, name) if record else []
    return visit.page(
        "worker.html", id=name, record=record, accounts=accounts, payouts=payouts, misses=misses
    )


def exclude(visit: Visit) -> Response:
    visit.confirm("Stop counting this worker's votes, buy them again, and give them no more HITs?")
    api.exclude_worker(visit.campaign.file, visit.text("id"))
    return go(say="Excluded. What they have earned is still paid.")


def restore(visit: Visit) -> Response:
    api.restore_worker(visit.campaign.file, visit.text("id"))
    return go(say="Restored.")


def share(visit: Visit) -> Response:
    """Open the workers' site to the network, or close it. Either needs a restart."""
    campaign, opens = visit.campaign, bool(visit.text("open"))
    found = api.overview(campaign.file)
    if not _can_share(found.campaign) or (campaign.is_running(found) and not campaign.run):
        raise PipelineError(f"Change 'listen' in {campaign.file}, and start the campaign again.")
    visit.confirm(
        "Let anyone on this network who has a link see the items? The connection is not "
        "encrypted, so do this only on a network that you trust."
        if opens
        else "Close the site to other computers? Those at work on one will be cut off."
    )
    was_running = bool(campaign.daemon())
    campaign.end()
    try:
        api.change_settings(campaign.file, {"listen": ON_THE_NETWORK if opens else None})
    finally:
        if was_running:
            campaign.start(visit.confirm)
    return go(say="The links have changed." if was_running else "The links change at the start.")


def _sign_in(visit: Visit, market: api.MarketOperator) -> Response:
    return JSONResponse({"link": market.sign_in_link(visit.text("id"))})


def _invite(visit: Visit, market: api.MarketOperator) -> Response:
    market.invite(visit.text("name").strip(), uses=visit.whole_number("uses", 1))
    return go(say="The new link is in the list.")


def _revoke(visit: Visit, market: api.MarketOperator) -> Response:
    visit.confirm("Revoke this link? Those who have joined by it keep their accounts.")
    market.revoke_invitation(visit.text("link"))
    return go(say="Revoked.")


def _approve(visit: Visit, market: api.MarketOperator) -> Response:
    market.approve_worker(visit.text("id"))
    return go(say="They can work now.")


def _merge(visit: Visit, market: api.MarketOperator) -> Response:
    visit.confirm("Make one account of these two? This cannot be undone.")
    market.merge_workers(visit.text("id"), visit.text("into"))
    return go(f"{visit.campaign.url}/workers", "Merged. Only the first answer to an item counts.")


def _message(visit: Visit, market: api.MarketOperator) -> Response:
    market.message(visit.text("id"), visit.text("message"))
    return go(say="The message is on their Messages page.")


def _bonus(visit: Visit, market: api.MarketOperator) -> Response:
    visit.confirm(f"Pay this worker a bonus of {_typed_sum(visit, 'bonus')}?")
    market.bonus(
        visit.text("id"), visit.text("bonus"), visit.text("reason"), again=bool(visit.text("again"))
    )
    return go(say="The bonus is added to what they are owed.")


def _payout(visit: Visit, market: api.MarketOperator) -> Response:
    visit.confirm(f"Record that you have paid this worker {_typed_sum(visit, 'paid')}?")
    market.record_payout(
        visit.text("id"), visit.text("paid"), visit.text("note"), again=bool(visit.text("again"))
    )
    return go(say="Recorded.")


def _undo_payout(visit: Visit, market: api.MarketOperator) -> Response:
    market.undo_payout(visit.whole_number("number"))
    return go(say="They are owed the sum again.")


def _typed_sum(visit: Visit, field: str) -> str:
    return SIGNS[api.settings_of(visit.campaign.source).currency] + without_sign(visit.text(field))


def _can_share(campaign: api.Campaign) -> bool:
    """An address that the user wrote into the file is theirs to change."""
    is_plain = not (campaign.prolific or campaign.public_url or campaign.tls)
    return is_plain and campaign.listen in {None, ON_THE_NETWORK}


def _has_market(found: api.Overview) -> bool:
    return found.campaign.marketplace == "local" and found.status.polled_at is not None


def _market(visit: Visit) -> api.MarketOperator:
    campaign = api.settings_of(visit.campaign.source)
    if campaign.marketplace != "local":
        raise PipelineError("This campaign's workers are on another marketplace. Do this there.")
    return api.MarketOperator(campaign.database, create=False)


def _on_market(name: str, action: Callable[[Visit, api.MarketOperator], Response]) -> Page:
    def handler(visit: Visit) -> Response:
        with _market(visit) as market:
            return action(visit, market)

    return Page("POST", f"{CAMPAIGN}/workers/{name}", handler)


ROUTES = [
    Page("GET", f"{CAMPAIGN}/workers", workers),
    Page("GET", f"{CAMPAIGN}/worker", worker),
    Page("POST", f"{CAMPAIGN}/workers/exclude", exclude),
    Page("POST", f"{CAMPAIGN}/workers/restore", restore),
    Page("POST", f"{CAMPAIGN}/workers/share", share),
    _on_market("sign-in", _sign_in),
    _on_market("invite", _invite),
    _on_market("revoke", _revoke),
    _on_market("approve", _approve),
    _on_market("merge", _merge),
    _on_market("message", _message),
    _on_market("bonus", _bonus),
    _on_market("payout", _payout),
    _on_market("undo-payout", _undo_payout),
]
