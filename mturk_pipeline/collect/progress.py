"""Where a campaign stands, from the database alone."""

from datetime import datetime, timedelta
from enum import StrEnum

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import utc_now
from mturk_pipeline.messages import count_of
from mturk_pipeline.records import State
from mturk_pipeline.store import hits, items, payments, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import LIVE, HitState

LONGEST_POLL = timedelta(minutes=2)
LATEST_WORKERS = 10


class Outcome(StrEnum):
    UNFINISHED = "unfinished"
    # Every item is settled or disputed, and everyone is paid.
    DONE = "done"
    STOPPED = "stopped"
    OUT_OF_BUDGET = "out of budget"
    OUT_OF_FUNDS = "out of funds"
    # All that is left are items that may not be published.
    HELD = "held"


EXPLANATIONS = {
    Outcome.DONE: "Every item is settled or disputed. 'export' gives the training set.",
    Outcome.STOPPED: "Stopped: no HIT is open and all work is paid for. 'run' resumes it.",
    Outcome.OUT_OF_BUDGET: "The budget cannot cover another HIT. Raise 'budget' to go on.",
    Outcome.OUT_OF_FUNDS: (
        "The account at the marketplace is out of funds. Add some to go on, or with Prolific "
        "raise 'budget'."
    ),
    Outcome.HELD: (
        "Only held items are left, each with a note in 'status'. 'export' gives the rest."
    ),
}


SHORT_OF_FUNDS = (
    "The account at the marketplace is short of funds, so no further HIT can be published. "
    "Add some, or with Prolific raise 'budget'."
)


def explanation(outcome: Outcome, campaign: Campaign) -> str | None:
    """None while it is unfinished."""
    if outcome == Outcome.DONE and campaign.task.batch:
        return "Every row has its answers."
    return EXPLANATIONS.get(outcome)


def outcome_of(session: CampaignSession) -> Outcome:
    campaign = session.campaign
    live, unsettled = hits.count(session, *LIVE), items.any_in_state(session, State.WAITING)
    if live:
        return Outcome.UNFINISHED
    owed = payments.unreviewed(session) or any(
        not bonus.problem for bonus in payments.unpaid_bonuses(session)
    )
    if campaign.out_of_funds and (owed or unsettled):
        return Outcome.OUT_OF_FUNDS
    if owed:
        return Outcome.UNFINISHED
    if campaign.stopping:
        return Outcome.STOPPED
    if unsettled:
        return Outcome.OUT_OF_BUDGET if campaign.out_of_budget else Outcome.UNFINISHED
    return Outcome.HELD if items.any_in_state(session, State.HELD) else Outcome.DONE


def is_overdue(campaign: Campaign, polled_at: datetime) -> bool:
    """Whether a daemon would have finished another poll by now."""
    return utc_now() - polled_at > LONGEST_POLL + timedelta(seconds=2 * campaign.poll_seconds)


def _any_open_to(
    session: CampaignSession, campaign: Campaign, worker_ids: set[int], compared_type: str | None
) -> bool:
    recurring = any(each.compares for each in campaign.forms.get(compared_type or "", ()))
    return hits.any_open_to(session, worker_ids, compared_type, recurring=recurring)


def small_crowd_note(session: CampaignSession, campaign: Campaign) -> str | None:
    """Said when every open HIT waits for someone who has not come yet."""
    everyone = workers.on_the_marketplace(session)
    crowd = {worker.id for worker in everyone if not worker.excluded}
    if not everyone or not hits.count(session, HitState.OPEN):
        return None
    if not crowd:
        return (
            "Every worker so far is excluded. If they worked with care, look for wrong labels in "
            "the controls, or lower 'workers.accuracy_floor'. 'workers' shows their records, and "
            "restores one with --restore."
        )
    # In a comparison a worker may take only the HITs of their own question type.
    for compared_type in {worker.compared_type for worker in everyone}:
        group = {worker.id for worker in everyone if worker.compared_type == compared_type}
        if _any_open_to(session, campaign, group & crowd, compared_type):
            return None
    cure = (
        "lower 'policy.max_votes' (and 'policy.min_votes') to the size of the crowd, which marks "
        "unsettled items disputed"
        if len(crowd) < campaign.policy.max_votes
        # An answer did not count, or the user has asked for votes beyond that limit.
        else "decide the posted items yourself, or undo any request for more votes on them"
    )
    return (
        "Every open HIT needs a new worker, as nobody may vote twice. The crowd so far is "
        f"{count_of(len(crowd), 'worker')} who may work. If no others come, invite more people, "
        f"or {cure}."
    )


def idle_workers_note(session: CampaignSession, campaign: Campaign) -> str | None:
    """Said when some have nothing left to do. The others may have left for good."""
    latest = [worker for worker in workers.latest(session, LATEST_WORKERS) if not worker.excluded]
    if not hits.count(session, HitState.OPEN):
        return None
    idle = sum(
        not _any_open_to(session, campaign, {worker.id}, worker.compared_type) for worker in latest
    )
    if not idle:
        return None
    return (
        f"No open HIT is left for {idle} of the latest {len(latest)} workers, as nobody may vote "
        "twice. If no others come, invite more people or lower 'policy.max_votes'. While items "
        "are waiting, a higher 'hit.max_open' also gives them more to do."
    )
