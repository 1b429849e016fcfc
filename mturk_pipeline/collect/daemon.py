"""Poll each campaign on its own schedule. The scheduler stores nothing: the database has it all."""

import logging
import threading
from collections.abc import Sequence
from datetime import UTC

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from mturk_pipeline.clock import utc_now
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.collect.seat import Seat

WAKE_SECONDS = 0.05


class Daemon:
    def __init__(self, seats: Sequence[Seat], *, until_done: bool) -> None:
        self.seats = seats
        self._until_done = until_done
        self._ending = threading.Event()
        # It warns whenever a poll outlasts its interval, which is how a busy campaign runs.
        quiet = logging.getLogger("mturk_pipeline.scheduler")
        quiet.setLevel(logging.ERROR)
        self._scheduler = BackgroundScheduler(
            executors={"default": ThreadPoolExecutor(len(seats))},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
            timezone=UTC,
            logger=quiet,
        )

    def run(self, interrupt: threading.Event) -> None:
        """Until interrupted, or until no campaign has more to do. Polls under way are finished."""
        jobs = {
            seat: self._scheduler.add_job(
                self._attend,
                "interval",
                [seat],
                seconds=seat.campaign.poll_seconds,
                next_run_time=utc_now(),
            )
            for seat in self.seats
        }
        intervals = {seat: seat.campaign.poll_seconds for seat in self.seats}
        self._scheduler.start()
        try:
            while not interrupt.wait(WAKE_SECONDS) and not all(map(self._is_over, self.seats)):
                for seat, job in jobs.items():
                    if intervals[seat] != seat.campaign.poll_seconds:
                        intervals[seat] = seat.campaign.poll_seconds
                        job.reschedule("interval", seconds=intervals[seat])
        finally:
            self._ending.set()
            self._scheduler.shutdown(wait=True)

    def _attend(self, seat: Seat) -> None:
        pause: float | None = 0
        while pause is not None and not seat.failure and not self._ending.wait(pause):
            pause = seat.tick()

    def _is_over(self, seat: Seat) -> bool:
        """Without `until_done` a finished campaign is still watched: an edit can reopen it."""
        if seat.failure or seat.outcome == Outcome.STOPPED:
            return True
        return self._until_done and seat.outcome != Outcome.UNFINISHED
