"""How each campaign goes, and the actions that steer it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache, cached
from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.pages.setup import try_changes
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go, money
from mturk_pipeline.console.workspace import OpenCampaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import without_sign

ACCURACY_SECONDS = 25
NOT_RUNNING = "This campaign is not running, so workers' links do not open. “Start” resumes it."
NO_ESTIMATE = "It is estimated once there are votes."
# The first of these words in a note says where to act on it.
_PLACES = {
    "refused": ("Check the files", "/check"),
    "'budget'": ("Change the budget", "#budget"),
    "an hour": ("Change the pay", "/settings"),
    "identifiers_ok": ("See held items", "/items?state=held"),
    "Held too": ("See held items", "/items?state=held"),
    "held": ("See held items", "/items?state=held"),
    "few controls": ("Label controls", "/review?queue=unposted"),
    "No controls": ("Label controls", "/review?queue=unposted"),
    "worker": ("See the workers", "/workers"),
    "'export'": ("Get the results", "/results"),
}


@dataclass(frozen=True, slots=True)
class Attention:
    text: str
    action: str = ""
    # After the campaign's address.
    place: str = ""
    # On Prolific, if the user is to say whether its bonus was paid.
    submission: str = ""


def home(visit: Visit) -> Response:
    cards: list[tuple[OpenCampaign, api.Overview | None, list[Attention]]] = []
    for campaign in [*visit.workspace.campaigns.values()]:
        try:
            cards.append((campaign, api.overview(campaign.source), list(_faults(campaign))))
        except PipelineError as error:
            cards.append((campaign, None, [Attention(str(error))]))
    return visit.page("home.html", cards=cards)


def overview(visit: Visit) -> Response:
    found = api.overview(visit.campaign.source)
    return visit.page(
        "overview.html", found=found, attention=list(_attention(visit.campaign, found))
    )


def accuracy(visit: Visit) -> Response:
    return visit.page("accuracy.html", accuracy=_accuracy(visit.campaign.file))


def start(visit: Visit) -> Response:
    campaign = api.settings_of(visit.campaign.file)
    if can_spend(campaign):
        limit = money(campaign.budget, campaign.currency)
        visit.confirm(f"Start '{campaign.name}', and let it spend up to {limit}?")
    visit.campaign.start(visit.confirm)
    is_yours = campaign.marketplace == "local" and not campaign.prolific
    if is_yours and not api.overview(visit.campaign.file).status.workers:
        return go(f"{visit.campaign.url}/workers", "Started. Send each colleague their link.")
    return go(visit.campaign.url, "Started.")


def pause(visit: Visit) -> Response:
    api.pause(visit.campaign.file)
    return go(say="Paused. The open HITs are withdrawn at the next poll.")


def resume(visit: Visit) -> Response:
    api.resume(visit.campaign.file)
    return go(say="Resumed.")


def stop(visit: Visit) -> Response:
    visit.confirm("Withdraw the open HITs, pay for the work in hand, and stop the campaign?")
    file, ending = visit.campaign.file, visit.workspace.ending
    return go(
        visit.workspace.begin(
            "Stopping", visit.campaign, lambda _: api.stop(file, interrupt=ending)
        )
    )


def change_budget(visit: Visit) -> Response:
    campaign, typed = api.settings_of(visit.campaign.file), without_sign(visit.text("budget"))
    if not typed:
        raise PipelineError("Give the budget as a sum, such as 25.00.")
    budget = try_changes(campaign.file, {"budget": typed}).budget
    if budget > campaign.budget:
        visit.confirm(
            f"Let '{campaign.name}' spend up to {money(budget, campaign.currency)} in all?"
        )
    api.change_settings(campaign.file, {"budget": typed})
    return go(say=f"The budget is now {money(budget, campaign.currency)}.")


def resolve_payment(visit: Visit) -> Response:
    file, submission, paid = visit.campaign.file, visit.text("submission"), bool(visit.text("paid"))
    study = api.study_status(file)
    sums = {each.submission: each.amount for each in study.unresolved} if study else {}
    if not (study and submission in sums):
        raise api.Conflict("That payment is no longer unresolved.")
    amount = money(sums[submission], study.currency)
    visit.confirm(
        f"Record that the participant has had this {amount}? It will never be sent."
        if paid
        else f"Record that the participant is still owed this {amount}, and send it?"
    )
    api.resolve_payment(file, submission, paid=paid)
    return go(say="Recorded.")


def can_spend(campaign: api.Campaign) -> bool:
    """Even with no reward, a marketplace may charge its least fee, and a model its price."""
    pays = campaign.hit.reward or campaign.prolific or campaign.workers.bonus
    has_prices = any(model.input_price or model.output_price for model in campaign.models)
    return bool(pays or has_prices or campaign.fee_schedule.minimum)


@cached(TTLCache(64, ACCURACY_SECONDS), lock=threading.Lock())
def _accuracy(file: Path) -> api.LabelAccuracy:
    return api.status(file).accuracy or api.LabelAccuracy(notes=(NO_ESTIMATE,))


def _faults(campaign: OpenCampaign) -> Iterator[Attention]:
    daemon = campaign.daemon()
    if trouble := daemon.trouble if daemon else campaign.failure:
        yield Attention(trouble, "Check the files", "/check")
    if daemon and daemon.refusal:
        text = f"An edit was refused, and the campaign goes on as before. {daemon.refusal}"
        yield Attention(text, "Check the files", "/check")


def _has_conflicts(campaign: OpenCampaign, found: api.Overview) -> bool:
    """Ranks and free text are never counted as disputed, however much their votes differ."""
    settings = found.campaign
    has_such = any(each.compares or not each.has_consensus for each in settings.questions)
    return has_such and not settings.task.batch and bool(api.next_to_review(campaign.source))


def _attention(campaign: OpenCampaign, found: api.Overview) -> Iterator[Attention]:
    status = found.status
    yield from _faults(campaign)
    # Once a poll is overdue, the status has a note of its own.
    has_site = found.campaign.marketplace == "local" and status.open_hits and found.is_polled
    if has_site and not campaign.is_running(found):
        yield Attention(NOT_RUNNING)
    if unresolved := status.disputed + status.unclear:
        yield Attention(
            f"Workers could not settle {count_of(unresolved, 'item')}.", "Review", "/review"
        )
    elif _has_conflicts(campaign, found):
        yield Attention("Workers' answers conflict on some settled items.", "Review", "/review")
    if doubtful := len(status.doubtful_controls):
        text = f"Good workers mostly miss {count_of(doubtful, 'control')}, which may be wrong."
        yield Attention(text, "Confirm or correct", "/controls")
    if status.polled_at and found.campaign.marketplace == "local":
        with api.MarketOperator(found.campaign.database) as market:
            if waiting := sum(worker.waiting for worker in market.workers()):
                yield Attention(
                    f"Waiting to be let in: {count_of(waiting, 'worker')}.", "Decide", "/workers"
                )
    payments = status.prolific.unresolved if status.prolific else ()
    for note in (each for each in status.notes if "doubtful control" not in each):
        action, place = next((to for word, to in _PLACES.items() if word in note), ("", ""))
        about = [each.submission for each in payments if f" {each.submission} " in note]
        if about and "prolific resolve" in note:
            yield Attention(note, submission=about[0])
        elif not (action == "Label controls" and status.outcome == "done"):  # too late for that
            yield Attention(note, action, place)


ROUTES = [
    Page("GET", "/", home),
    Page("GET", CAMPAIGN, overview),
    Page("GET", f"{CAMPAIGN}/accuracy", accuracy),
    Page("POST", f"{CAMPAIGN}/start", start),
    Page("POST", f"{CAMPAIGN}/pause", pause),
    Page("POST", f"{CAMPAIGN}/resume", resume),
    Page("POST", f"{CAMPAIGN}/stop", stop),
    Page("POST", f"{CAMPAIGN}/budget", change_budget),
    Page("POST", f"{CAMPAIGN}/resolve", resolve_payment),
]
