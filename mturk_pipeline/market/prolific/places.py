"""How many places a study should have, and whether it should be on offer. No I/O."""

import math
from dataclasses import dataclass
from typing import Literal

from mturk_pipeline.market.prolific.replies import StudyStatus as Status

Transition = Literal["PUBLISH", "PAUSE", "START", "STOP", "CANCEL_PUBLISH"]
ENDED = (Status.AWAITING_REVIEW, Status.COMPLETED)
MAY_LET_PEOPLE_IN = (Status.SCHEDULED, Status.PUBLISHING, Status.ACTIVE)
# A dropout is paid for the HITs done, and their place is then filled again at its full cost.
COST_WITH_DROPOUTS = 1.25


@dataclass(frozen=True, slots=True)
class Situation:
    bundle: int
    at_once: int
    place_cents: int
    slots: int
    """Free assignments of open HITs, less those that people now working will take."""
    working: int
    vacant: int
    spare_cents: int
    """The funds, less every place ordered and every payment made or owed."""
    may_drop_out: int = 0
    status: str = Status.UNPUBLISHED
    start_refused: bool = False

    @property
    def needs_a_new_place(self) -> bool:
        """Whether the study can be reopened only by adding a place."""
        return self.status == Status.COMPLETED or (self.status in ENDED and self.start_refused)


@dataclass(frozen=True, slots=True)
class Plan:
    new_places: int
    on_offer: bool
    future_cents: int
    """The cost of all the places that the open HITs need, beyond those ordered before.

    It is negative if a paused study has places to spare, which further HITs may then use.
    """
    exhausted: bool
    """Nobody is working, and the funds can pay for nobody else."""


def plan_places(now: Situation) -> Plan:
    """Places are paid in full and cannot be taken back, so each waits for a whole bundle.

    Answers tend to bring further HITs, so part of a bundle gets a place only if nobody is working.
    """
    slots, is_active = max(0, now.slots), now.status == Status.ACTIVE
    wanted = slots // now.bundle or int(slots > 0 and not now.working)
    affordable = now.spare_cents // now.place_cents
    lacking = min(wanted, _most_at_once(now) - now.working) - now.vacant
    if wanted and now.needs_a_new_place:
        lacking = max(lacking, 1)
    # Unless the study is paused, a dropout's place is filled at once, and both are to be paid.
    beyond_dropouts = affordable - now.may_drop_out
    new_places = max(0, min(lacking, beyond_dropouts))
    # Vacant places cannot be offered singly, so all of them must be paid for.
    can_pay = affordable > 0 or (affordable == 0 and now.vacant > 0 and not now.needs_a_new_place)
    # A full study need not be paused, unless a dropout's place would be filled for nothing.
    is_full = is_active and not now.vacant and now.slots >= 0
    needed = math.ceil(slots / now.bundle) - now.vacant
    return Plan(
        new_places=new_places,
        on_offer=beyond_dropouts >= 0 and (is_full or (wanted > 0 and now.vacant + new_places > 0)),
        future_cents=(max(0, needed) if is_active else needed) * now.place_cents,
        exhausted=not now.working and not can_pay,
    )


def _most_at_once(now: Situation) -> int:
    """Near the end of the funds, fewer and fewer, so that a dropout leaves few places unusable."""
    free_cents = now.spare_cents + (now.vacant + now.working) * now.place_cents
    return min(now.at_once, max(1, int(free_cents / (now.place_cents * COST_WITH_DROPOUTS))))


def next_transition(
    status: str, *, on_offer: bool, paused_by_us: bool, for_good: bool
) -> Transition | None:
    """What to ask of Prolific. A person's pause or schedule holds while there is work.

    A stop follows a pause, because only then do we know everyone who has taken a place.
    """
    if for_good and status == Status.PAUSED:
        return "STOP"
    if not on_offer:
        return closing_transition(status)
    if status == Status.UNPUBLISHED:
        return "PUBLISH"
    if status == Status.AWAITING_REVIEW or (status == Status.PAUSED and paused_by_us):
        return "START"
    return None


def closing_transition(status: str) -> Transition | None:
    """What keeps people from taking a place."""
    if status == Status.SCHEDULED:
        return "CANCEL_PUBLISH"
    return "PAUSE" if status == Status.ACTIVE else None


def is_held_by_a_person(status: str, *, paused_by_us: bool) -> bool:
    return status == Status.SCHEDULED or (status == Status.PAUSED and not paused_by_us)
