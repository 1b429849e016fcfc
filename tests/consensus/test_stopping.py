import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.consensus.stopping import votes_to_buy

PAPER = {"min_votes": 2, "agreement": 0.75, "max_votes": 9}


@pytest.mark.parametrize(
    ("counts", "buy"),
    [
        ((), 2),
        ((0, 0), 2),
        ((1, 0), 1),
        ((2, 0), 0),
        ((1, 1), 2),
        ((2, 1), 1),
        ((3, 1), 0),
        ((2, 2), 4),
        ((3, 2), 3),
        ((4, 2), 2),
        ((5, 2), 1),
        ((3, 3), None),
        ((1, 1, 1), 5),
    ],
)
def test_the_papers_rule_buys_the_fewest_votes_that_could_settle(counts, buy):
    assert votes_to_buy(counts, **PAPER) == buy


@pytest.mark.parametrize(
    ("counts", "agreement"), [((14, 11), 0.56), ((2, 1), 2 / 3), ((9, 3), 0.75)]
)
def test_exactly_enough_agreement_settles_even_past_the_cap(counts, agreement):
    assert votes_to_buy(counts, **PAPER | {"agreement": agreement}) == 0


@given(st.lists(st.integers(0, 9)), st.integers(1, 5), st.integers(51, 100), st.integers(5, 40))
def test_it_matches_trying_each_number_of_votes(counts, min_votes, percent, max_votes):
    top, total = max(counts, default=0), sum(counts)
    enough = (
        more
        for more in range(max(max_votes - total, 0) + 1)
        if total + more >= min_votes and 100 * (top + more) >= percent * (total + more)
    )
    found = votes_to_buy(counts, min_votes=min_votes, agreement=percent / 100, max_votes=max_votes)
    assert found == next(enough, None)
