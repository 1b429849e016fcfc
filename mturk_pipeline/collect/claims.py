"""Which campaigns this daemon holds, when several daemons share a database."""

import math
import threading
from collections import Counter

from mturk_pipeline.store.locks import Locks

# A daemon that has its share still takes a campaign that has been left alone this many polls.
POLLS_UNCLAIMED = 3


class Claims:
    """Each daemon takes an even share of the campaigns that it contends for."""

    def __init__(self, locks: Locks) -> None:
        self._locks = locks
        self._turn = threading.Lock()
        self._contenders: dict[int, int] = {}
        # The campaigns held, each with the number of contenders when it was last found fair.
        self._held: dict[int, int] = {}
        self._declined: Counter[int] = Counter()

    def declare(self, campaign_id: int) -> None:
        with self._turn:
            self._contenders[campaign_id] = self._locks.contenders(campaign_id)

    def holds(self, campaign_id: int) -> bool:
        """Take, keep or decline the campaign. When that is no, call `release` after tidying up."""
        with self._turn:
            contenders = self._contenders[campaign_id] = self._locks.contenders(campaign_id)
            if self._should_decline(campaign_id, contenders) or not self._locks.take(campaign_id):
                self._held.pop(campaign_id, None)
                return False
            self._held[campaign_id] = contenders
            return True

    def release(self, campaign_id: int) -> None:
        with self._turn:
            self._held.pop(campaign_id, None)
            self._locks.release(campaign_id)

    def close(self) -> None:
        with self._turn:
            self._locks.close()

    def _should_decline(self, campaign_id: int, contenders: int) -> bool:
        alike = {each for each, count in self._contenders.items() if count == contenders}
        has_its_share = len(alike & self._held.keys() - {campaign_id}) >= math.ceil(
            len(alike) / contenders
        )
        if campaign_id in self._held:
            # Only a newly arrived daemon is a reason to let go.
            return has_its_share and contenders > self._held[campaign_id]
        if not has_its_share:
            return False
        free = self._locks.take(campaign_id)
        self._declined[campaign_id] = self._declined[campaign_id] + 1 if free else 0
        return self._declined[campaign_id] <= POLLS_UNCLAIMED
