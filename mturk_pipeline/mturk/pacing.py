"""Make many calls at once, and slow down when the marketplace throttles them."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from mturk_pipeline.mturk.failures import CallFailed, Throttled, Unanswered

Subject = TypeVar("Subject")
Reply = TypeVar("Reply")

THROTTLED_ATTEMPTS = 8
FIRST_GAP_SECONDS = 0.01
LONGEST_GAP_SECONDS = 2.0
# After this many calls in a row without a reply, the rest of a batch waits for the next poll.
UNANSWERED_IN_A_ROW = 16


class Pacer:
    """Spaces the starts of calls. The gap doubles on throttling and shrinks on each success."""

    def __init__(self, threads: int = 16, sleep: Callable[[float], None] = time.sleep) -> None:
        self.threads = threads
        self.gap_seconds = 0.0
        self._sleep = sleep
        self._lock = threading.Lock()
        self._next_start = 0.0

    def call(self, send: Callable[[], Reply]) -> Reply:
        """Repeat a throttled call, which is safe because it had no effect."""
        attempts = stop_after_attempt(THROTTLED_ATTEMPTS)
        retrying = Retrying(retry=retry_if_exception_type(Throttled), stop=attempts, reraise=True)
        reply: Reply = retrying(self._attempt, send)
        return reply

    def each(
        self, call: Callable[[Subject], Reply], subjects: Sequence[Subject]
    ) -> list[tuple[Subject, Reply | CallFailed]]:
        """Call once for each subject, and pair it with its reply or failure."""
        unanswered: list[Unanswered] = []

        def attempt(subject: Subject) -> tuple[Subject, Reply | CallFailed]:
            if gave_up := unanswered[UNANSWERED_IN_A_ROW - 1 :]:
                return subject, gave_up[0]
            outcome: Reply | CallFailed
            try:
                outcome = call(subject)
            except CallFailed as failure:
                outcome = failure
            if isinstance(outcome, Unanswered):
                unanswered.append(outcome)
            else:
                unanswered.clear()
            return subject, outcome

        if self.threads == 1 or len(subjects) <= 1:
            return [attempt(subject) for subject in subjects]
        with ThreadPoolExecutor(self.threads, "mturk") as pool:
            return list(pool.map(attempt, subjects))

    def _attempt(self, send: Callable[[], Reply]) -> Reply:
        with self._lock:
            now, gap = time.monotonic(), self.gap_seconds
            start = max(now, self._next_start) if gap else now
            self._next_start = start + gap
        if start > now:
            self._sleep(start - now)
        try:
            reply = send()
        except Throttled:
            with self._lock:
                # From the gap this call started with, so that one burst doubles it only once.
                doubled = min(max(2 * gap, FIRST_GAP_SECONDS), LONGEST_GAP_SECONDS)
                self.gap_seconds = max(self.gap_seconds, doubled)
            raise
        with self._lock:
            shorter = self.gap_seconds * 0.97
            self.gap_seconds = shorter if shorter > FIRST_GAP_SECONDS / 10 else 0.0
        return reply
