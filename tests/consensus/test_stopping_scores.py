import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import sem

from mturk_pipeline.consensus.stopping_scores import scores_to_buy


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
