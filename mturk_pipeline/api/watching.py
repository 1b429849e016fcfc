"""Look at a campaign that this process is running."""

import threading
import time
from collections.abc import Mapping

from cachetools import TTLCache
from sqlalchemy.exc import DBAPIError

from mturk_pipeline.campaign.prolific import WITHOUT_PROLIFICS_CHARGES
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.daemon.campaign_runner import CampaignRunner
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.results.status import Status, read_status
from mturk_pipeline.store.probe import can_write

# However often it is asked, the database is read at most once in this time.
FRESH_SECONDS = 2
# A poll that is later than its interval by this much makes the daemon unhealthy.
LATE_SECONDS = 300


class RunningCampaign:
    """`run` hands these to `on_start`. Any thread may use one."""

    def __init__(self, runner: CampaignRunner) -> None:
        self._runner = runner
        self._probing, self._reading = threading.Lock(), threading.Lock()
        self._writable: TTLCache[None, bool] = TTLCache(1, FRESH_SECONDS)
        self._status: TTLCache[None, Status] = TTLCache(1, FRESH_SECONDS)

    @property
    def campaign(self) -> Campaign:
        """The settings last taken in."""
        return self._runner.campaign

    @property
    def trouble(self) -> str | None:
        """What keeps it from being polled."""
        return str(self._runner.failure) if self._runner.failure else self._runner.trouble

    @property
    def refusal(self) -> str | None:
        """Why the last edit was not taken in."""
        return self._runner.refusal

    @property
    def is_held(self) -> bool:
        """False while another daemon polls it."""
        return self._runner.collector is not None

    @property
    def has_started(self) -> bool:
        """Whether its first poll is over, so that workers have their links if there are any."""
        return self._runner.has_tried_to_poll

    @property
    def poll_age_seconds(self) -> float:
        return time.monotonic() - self._runner.polled_at

    @property
    def calls(self) -> Mapping[str, int]:
        """To the marketplace, by operation."""
        collector = self._runner.collector
        return dict(collector.marketplace.calls) if collector else {}

    def health(self) -> str:
        """`polling` or `standing by` if all is well, and else `failing`, `locked` or `late`."""
        if self.trouble:
            return "failing"
        with self._probing:
            if (is_writable := self._writable.get(None)) is None:
                is_writable = self._writable[None] = can_write(self._runner.store)
        if not is_writable:
            return "locked"
        if self.poll_age_seconds > self.campaign.poll_seconds + LATE_SECONDS:
            return "late"
        return "polling" if self.is_held else "standing by"

    def status(self) -> Status:
        """From the running totals alone, so it has no accuracy and reads none of the files."""
        notes = [WITHOUT_PROLIFICS_CHARGES] if self.campaign.prolific else []
        with self._reading:
            if (status := self._status.get(None)) is None:
                try:
                    with self._runner.store.reading() as session:
                        status = self._status[None] = read_status(session, self.campaign, notes)
                except DBAPIError as error:
                    raise PipelineError("The database does not answer.") from error
        return status
