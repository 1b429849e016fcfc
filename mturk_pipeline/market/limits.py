"""What one client may ask of the server."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from cachetools import LRUCache

BURST_SECONDS = 10
CLIENTS_REMEMBERED = 10_000


@dataclass(frozen=True, slots=True)
class Limits:
    requests_per_second: float = 500
    """For each requester, each worker, and each address that is neither."""
    body_bytes: int = 1024 * 1024
    """The largest request, and so the largest answer."""
    held_hits: int = 5
    """How many HITs a worker may have accepted and not yet finished."""


DEFAULT_LIMITS = Limits()


class RateLimiter:
    """A token bucket for each client, which holds `BURST_SECONDS` worth of requests."""

    def __init__(self, per_second: float, seconds: Callable[[], float] = time.monotonic) -> None:
        self._per_second = per_second
        self._capacity = max(1.0, per_second * BURST_SECONDS)
        self._seconds = seconds
        self._buckets: LRUCache[str, tuple[float, float]] = LRUCache(CLIENTS_REMEMBERED)
        self._lock = threading.Lock()

    def admits(self, client: str) -> bool:
        with self._lock:
            now = self._seconds()
            tokens, then = self._buckets.get(client, (self._capacity, now))
            tokens = min(self._capacity, tokens + (now - then) * self._per_second)
            admitted = tokens >= 1
            self._buckets[client] = (tokens - admitted, now)
            return admitted
