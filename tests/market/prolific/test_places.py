import pytest
from hypothesis import given, settings, strategies as st

from mturk_pipeline.market.prolific.places import Situation, plan_places

PLENTY = {"bundle": 10, "at_once": 20, "place_cents": 100, "spare_cents": 100_000}


def plan(**changes):
    quiet = {"slots": 0, "working": 0, "vacant": 0, "status": "ACTIVE"}
    return plan_places(Situation(**{**PLENTY, **quiet, **changes}))


@pytest.mark.parametrize(
    ("situation", "new_places", "on_offer"),
    [
        ({"slots": 39}, 3, True),
        ({"slots": 39, "vacant": 2}, 1, True),
        ({"slots": 1}, 1, True),
        ({"slots": 9, "working": 1, "vacant": 1}, 0, False),
        ({"slots": 0, "vacant": 1}, 0, False),
        ({"slots": -1, "working": 2}, 0, False),
        ({"slots": 9000, "working": 5}, 15, True),
        ({"slots": 9000, "spare_cents": 1000}, 8, True),
        ({"slots": 9000, "spare_cents": 100}, 1, True),
        ({"slots": 10, "vacant": 1, "status": "COMPLETED"}, 1, True),
        ({"slots": 30, "vacant": 3, "spare_cents": -1}, 0, False),
        ({"slots": 30, "vacant": 1, "may_drop_out": 2, "spare_cents": 199}, 0, False),
        ({"slots": 30, "vacant": 1, "may_drop_out": 2, "spare_cents": 200}, 0, True),
        ({"slots": 30, "vacant": 1, "may_drop_out": 2, "spare_cents": 300}, 1, True),
        ({"slots": 30, "vacant": 3, "spare_cents": -1, "status": "PAUSED"}, 0, False),
        ({"slots": 30, "vacant": 1, "spare_cents": -1}, 0, False),
    ],
    ids=str,
)
def test_places_follow_the_work_and_the_funds(situation, new_places, on_offer):
    assert (plan(**situation).new_places, plan(**situation).on_offer) == (new_places, on_offer)


def test_funds_are_exhausted_only_when_nobody_is_working_or_can_come():
    assert plan(slots=5, spare_cents=99).exhausted
    assert not plan(slots=5, spare_cents=99, working=1).exhausted
    assert not plan(slots=5, spare_cents=99, vacant=1).exhausted


@settings(max_examples=300)
@given(
    slots=st.integers(-20, 300),
    working=st.integers(0, 3),
    vacant=st.integers(0, 3),
    spare_cents=st.integers(-300, 600),
    status=st.sampled_from(["ACTIVE", "PAUSED", "AWAITING REVIEW", "COMPLETED"]),
)
def test_no_plan_overspends_or_leaves_work_waiting_for_nobody(**situation):
    made = plan(**situation)
    assert made.new_places * 100 <= max(0, situation["spare_cents"])
    if situation["slots"] > 0 and not situation["working"]:
        assert made.exhausted or (made.on_offer and situation["vacant"] + made.new_places > 0)
