"""Tell the user how a campaign goes, without repeating what has not changed."""

import time

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.collector import Poll
from mturk_pipeline.collect.poll_context import log_for
from mturk_pipeline.collect.progress import SHORT_OF_FUNDS, Outcome, explanation, small_crowd_note
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents, usd
from mturk_pipeline.records import State
from mturk_pipeline.store import hits, items, payments
from mturk_pipeline.store.sessions import Store
from mturk_pipeline.store.tables import LIVE

PROGRESS_EVERY_SECONDS = 2


class ProgressLog:
    def __init__(self) -> None:
        self._outcome = Outcome.UNFINISHED
        self._said_at = -float("inf")
        self._news = self._crowd_unchecked = True
        self._standing_by = self._crowd_was_small = self._funds_were_short = False

    def log_poll(self, store: Store, campaign: Campaign, poll: Poll) -> None:
        log, busy = log_for(campaign), bool(poll.new_assignments or poll.new_hits)
        self._standing_by = False
        self._news |= busy
        self._crowd_unchecked |= busy
        due = time.monotonic() - self._said_at >= PROGRESS_EVERY_SECONDS
        if poll.outcome != self._outcome or (due and self._news):
            _log_progress(store, campaign)
            self._news, self._said_at = False, time.monotonic()
        elif due and self._crowd_unchecked:
            # Once after work dries up, which keeps it out of idle polls.
            with store.reading() as session:
                note = None if campaign.prolific else small_crowd_note(session, campaign)
            if note and not self._crowd_was_small:
                log.warning("%s", note)
            self._crowd_unchecked, self._crowd_was_small = False, bool(note)
        if poll.outcome != self._outcome and (ending := explanation(poll.outcome, campaign)):
            log.info("%s", ending)
        elif poll.short_of_funds and not self._funds_were_short:
            log.warning("%s", SHORT_OF_FUNDS)
        self._outcome, self._funds_were_short = poll.outcome, poll.short_of_funds

    def stand_by(self, campaign: Campaign, *, stopping: bool) -> None:
        if not self._standing_by:
            log_for(campaign).info(
                "Waiting for the running daemon to stop it."
                if stopping
                else "Another daemon has this campaign. Standing by."
            )
        self._standing_by = True


def _log_progress(store: Store, campaign: Campaign) -> None:
    with store.reading() as session:
        counts, live = items.count_by_state(session), hits.count(session, *LIVE)
        spent = payments.spent_cents(session)
    # Prolific charges by the place and adds fees, so its recruiter logs the true figure.
    money = "" if campaign.prolific else f"; {usd(spent)} of {usd(to_cents(campaign.budget))} spent"
    log_for(
        campaign, **{str(s): n for s, n in counts.items()}, open_hits=live, spent_cents=spent
    ).info(
        "%s",
        f"{counts[State.SETTLED]:,} of {sum(counts.values()):,} items settled, "
        f"{counts[State.DISPUTED]:,} disputed; {count_of(live, 'HIT')} open{money}",
    )
