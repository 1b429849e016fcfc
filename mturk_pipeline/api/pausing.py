"""Pause and resume a campaign, and see how fast it goes."""

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import select

from mturk_pipeline.api.opening import CampaignSource, reading, writing
from mturk_pipeline.api.progress import Status, whole_status
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.clock import utc_now
from mturk_pipeline.collect.progress import is_overdue
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import AssignmentRow

# The pace is that of the latest assignments, so long as they are this recent and this many.
LATEST, RECENT, FEWEST = 200, timedelta(hours=1), 5


@dataclass(frozen=True, slots=True)
class Overview:
    # Without the accuracy, which takes seconds.
    status: Status
    campaign: Campaign
    paused: bool
    # Whether a daemon has polled it lately.
    is_polled: bool
    # At the recent pace, and with as many assignments for an item as so far.
    time_left: timedelta | None


def pause(campaign: CampaignSource) -> None:
    """From the next poll, withdraw the open HITs and post none. Work in hand is still paid.

    Unlike with `stop`, the daemon stays, and the pause outlasts a restart. A study on Prolific is
    paused too, since it has no work to offer.
    """
    with writing(campaign) as (store, _), store.writing() as session:
        session.campaign.paused = True


def resume(campaign: CampaignSource) -> None:
    with writing(campaign) as (store, _), store.writing() as session:
        session.campaign.paused = False


def overview(campaign: CampaignSource) -> Overview:
    with reading(campaign, or_new=True) as opened:
        status, session = whole_status(opened), opened.session
        is_polled = bool(status.polled_at and not is_overdue(opened.campaign, status.polled_at))
        paused = bool(session.campaign.paused)
        time_left = None if paused else _time_left(session, status)
        return Overview(status, opened.campaign, paused, is_polled, time_left)


def _time_left(session: CampaignSession, status: Status) -> timedelta | None:
    # The sum keeps the query on the key, so that it does not sort every assignment.
    ours = AssignmentRow.campaign_id + 0 == session.campaign.id
    query = select(AssignmentRow.submitted_at).where(ours).order_by(AssignmentRow.id.desc())
    now = utc_now()
    times = [at for at in session.scalars(query.limit(LATEST)) if now - at < RECENT]
    finished, left = (
        status.settled + status.disputed + status.unclear,
        status.waiting + status.posted,
    )
    if len(times) < FEWEST or not (finished and left):
        return None
    return (now - min(times)) / len(times) * left * status.assignments / finished
