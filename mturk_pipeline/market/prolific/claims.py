"""What each submission is owed, and what it costs. No I/O."""

import math
from dataclasses import dataclass
from enum import StrEnum

from mturk_pipeline.market.prolific.replies import SubmissionStatus as Status

COMPLETED = (Status.AWAITING_REVIEW, Status.APPROVED, Status.PARTIALLY_APPROVED)
DROPPED = (Status.RETURNED, Status.TIMED_OUT, Status.VANISHED)
UNPAID = (*DROPPED, Status.REJECTED, Status.SCREENED_OUT)
OVER = (*COMPLETED, *UNPAID)
"""Any other status, known to us or not, may yet become a paid one."""


class Ending(StrEnum):
    """How a participant's bundle ended."""

    FULL = "full"
    NO_MORE_WORK = "short"
    NOT_QUALIFIED = "shut out"
    """There was work, but they could not qualify for any of it."""
    NOT_INVITED = "turned away"
    """They came back when they were no longer invited."""
    LEFT = "left"


FINISHED = (Ending.FULL, Ending.NO_MORE_WORK, Ending.NOT_QUALIFIED)
"""The participant did all that we asked, and has earned the whole reward."""


@dataclass(frozen=True, slots=True)
class Claim:
    status: str
    ending: str | None
    reward_cents: int
    place_cents: int
    earned_cents: int = 0
    """The rewards of the HITs done."""
    share_cents: int = 0
    """Those HITs' part of the bundle's reward."""
    bonus_cents: int = 0
    """The requester's bonuses on those HITs."""
    sent_cents: int = 0
    """What has gone to Prolific as bonuses, confirmed or not."""
    sent_cost_cents: int = 0

    @property
    def holds_place(self) -> bool:
        return self.status not in UNPAID

    @property
    def is_working(self) -> bool:
        return self.status not in OVER and self.ending is None

    @property
    def may_drop_out(self) -> bool:
        """They could yet be owed pay for a place that goes to someone else."""
        return self.status not in OVER and self.ending in (None, *FINISHED)

    @property
    def is_approvable(self) -> bool:
        """Not if it was paid as a dropout, and has come up for review after all."""
        is_finished = self.status == Status.AWAITING_REVIEW and self.ending in FINISHED
        return is_finished and not self.sent_cents

    @property
    def unsent_cents(self) -> int:
        """What is, or will be, owed beyond an approval."""
        if not (self.holds_place or self.status in DROPPED):
            return 0
        return max(0, self.work_cents + self.bonus_cents - self.sent_cents)

    @property
    def work_cents(self) -> int:
        """The pay for HITs that no approval covers."""
        if self.status not in DROPPED:
            return max(0, self.earned_cents - self.reward_cents)
        gets_all = self.ending in FINISHED and self.status != Status.RETURNED
        # Whoever returns a submission gives up the reward, but not the pay for work done.
        return max(self.earned_cents, self.reward_cents if gets_all else self.share_cents)

    @property
    def payable_cents(self) -> int:
        """What can be sent now. A bonus follows the approval."""
        return self.unsent_cents if self.status in (Status.APPROVED, *DROPPED) else 0

    @property
    def committed_cents(self) -> int:
        """What Prolific has charged, or can charge without our doing anything more."""
        return self.place_cents * self.holds_place + self.sent_cost_cents

    @property
    def spent_cents(self) -> int:
        return self.place_cents * (self.status == Status.APPROVED) + self.sent_cost_cents

    def with_fee(self, cents: int) -> int:
        return with_fee(cents, self.reward_cents, self.place_cents)


def with_fee(cents: int, reward_cents: int, place_cents: int) -> int:
    """A bonus carries the same rate of fees as a reward."""
    return math.ceil(cents * place_cents / reward_cents)
