"""The state machines of HITs and assignments. No I/O."""

from dataclasses import dataclass
from enum import StrEnum


class HitStatus(StrEnum):
    ASSIGNABLE = "Assignable"
    UNASSIGNABLE = "Unassignable"
    REVIEWABLE = "Reviewable"
    REVIEWING = "Reviewing"
    DISPOSED = "Disposed"


class AssignmentStatus(StrEnum):
    ACCEPTED = "Accepted"
    RETURNED = "Returned"
    ABANDONED = "Abandoned"
    SUBMITTED = "Submitted"
    APPROVED = "Approved"
    REJECTED = "Rejected"


EVER_SUBMITTED = (AssignmentStatus.SUBMITTED, AssignmentStatus.APPROVED, AssignmentStatus.REJECTED)
"""The only assignments that a requester can see."""
GIVEN_UP = (AssignmentStatus.RETURNED, AssignmentStatus.ABANDONED)


@dataclass(frozen=True, slots=True)
class Slots:
    """A HIT's counters, from which its status and its claim on the requester's funds follow."""

    max_assignments: int
    cost_cents: int
    pending: int = 0
    submitted: int = 0
    completed: int = 0
    expired: bool = False

    @property
    def available(self) -> int:
        taken = self.pending + self.submitted + self.completed
        return 0 if self.expired else self.max_assignments - taken

    @property
    def held_cents(self) -> int:
        """What the HIT could still cost."""
        return (self.available + self.pending + self.submitted) * self.cost_cents

    def status_after(self, previous: str) -> HitStatus:
        if self.available:
            return HitStatus.ASSIGNABLE
        if self.pending:
            return HitStatus.UNASSIGNABLE
        if previous in (HitStatus.REVIEWING, HitStatus.DISPOSED):
            return HitStatus(previous)
        return HitStatus.REVIEWABLE
