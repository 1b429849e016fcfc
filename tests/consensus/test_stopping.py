from collections import Counter
from statistics import multimode

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import sem

from mturk_pipeline.consensus.stopping import mean_assignments, scores_to_buy, votes_to_buy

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
        ((3, 3), 1),
        ((4, 3), None),
        ((5, 5), None),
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


@pytest.mark.parametrize("agreement", [0.66, 2 / 3, 0.667, 0.67])
def test_two_of_three_settle_however_two_thirds_is_written(agreement):
    rule = {"min_votes": 2, "agreement": agreement, "max_votes": 3}
    assert [votes_to_buy(counts, **rule) for counts in [(1, 1), (2, 1), (1, 1, 1)]] == [1, 0, None]


@pytest.mark.parametrize("agreement", [0.3, 0.5, 0.75, 1])
def test_the_third_colleague_is_asked_about_a_split(agreement):
    assert votes_to_buy((1, 1), min_votes=2, agreement=agreement, max_votes=3) == 1


@given(
    st.lists(st.integers(0, 2), min_size=12, max_size=12),
    st.integers(1, 5),
    st.floats(0.01, 1),
    st.integers(5, 12),
)
def test_no_item_ends_tied_below_the_cap(answers, min_votes, agreement, max_votes):
    rule = {"min_votes": min_votes, "agreement": agreement, "max_votes": max_votes}
    bought = 0
    while more := votes_to_buy(Counter(answers[:bought]).values(), **rule):
        bought += more
    tied = len(multimode(answers[:bought])) > 1
    assert min_votes <= bought <= max_votes
    assert not tied or (bought == max_votes and more is None)


def to_buy(scores, standard_error=0.6):
    return scores_to_buy(scores, min_votes=2, standard_error=standard_error, max_votes=9)


@pytest.mark.parametrize(
    ("scores", "buy"),
    [([], 2), ([4], 1), ([4, 5], 0), ([3, 5], 1), ([1, 7], 6), ([1, 7, 1, 7], None)],
)
def test_the_fewest_scores_that_could_settle_an_item_are_bought(scores, buy):
    assert to_buy(scores) == buy


def test_an_error_exactly_on_target_is_settled():
    assert to_buy([0.1, 0.4], standard_error=0.15) == 0


@given(st.lists(st.integers(1, 7), min_size=2, max_size=9))
def test_the_rule_is_scipy_s_standard_error_with_further_scores_at_the_mean(scores):
    enough = (
        more
        for more in range(10 - len(scores))
        if sem(scores + [np.mean(scores)] * more) <= 0.6 + 1e-9
    )
    assert to_buy(scores) == next(enough, None)


@pytest.mark.parametrize("answers", [1, 4])
def test_a_hit_gets_a_third_assignment_unless_every_answer_agrees(answers):
    agree = 0.8**2 + 0.2**2
    found = mean_assignments(answers, 0.8, min_votes=2, agreement=0.6, max_votes=3)
    assert found == pytest.approx(3 - agree**answers, abs=0.06)
