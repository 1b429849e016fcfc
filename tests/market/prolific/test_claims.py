import pytest

from mturk_pipeline.market.prolific.claims import Claim, Ending


@pytest.mark.parametrize(
    ("status", "ending", "earned", "sent", "payable"),
    [
        ("APPROVED", Ending.FULL, 100, 0, 7),
        ("APPROVED", Ending.FULL, 100, 7, 0),
        ("APPROVED", Ending.NO_MORE_WORK, 0, 0, 7),
        ("APPROVED", Ending.FULL, 130, 0, 37),
        ("AWAITING REVIEW", Ending.FULL, 100, 0, 0),
        ("TIMED-OUT", Ending.NO_MORE_WORK, 50, 0, 107),
        ("TIMED-OUT", Ending.LEFT, 50, 0, 57),
        ("RETURNED", Ending.NO_MORE_WORK, 50, 0, 57),
        ("REJECTED", Ending.FULL, 100, 0, 0),
        ("SOMETHING NEW", Ending.FULL, 100, 0, 0),
    ],
)
def test_what_is_payable_beyond_an_approval_with_a_bonus_of_seven(
    status, ending, earned, sent, payable
):
    claim = Claim(status, ending, 100, 143, earned_cents=earned, bonus_cents=7, sent_cents=sent)
    assert claim.payable_cents == payable


def test_an_unknown_status_is_assumed_to_cost_its_place():
    assert Claim("SOMETHING NEW", None, 100, 143).committed_cents == 143
