import numpy as np
import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.consensus.sets_and_spans.partial_credit import (
    answers_to_buy,
    control_weights,
    set_guessing_credit,
    set_similarity,
    span_similarity,
)
from mturk_pipeline.consensus.stopping import votes_to_buy

RULE = {"min_votes": 2, "agreement": 0.75, "max_votes": 9}


def test_similarities_worked_on_paper():
    assert set_similarity("ab", "bcd") == 0.4
    assert (set_similarity([], []), set_similarity([], "a")) == (1, 0)
    truth = [(0, 4, "x"), (10, 14, "y")]
    assert span_similarity(truth, [(0, 4, "x"), (10, 12, "y")]) == pytest.approx((2 + 4 / 3) / 4)
    assert span_similarity(truth, [(0, 4, "y"), (14, 16, "y")]) == 0
    assert (span_similarity([], []), span_similarity(truth, [])) == (1, 0)


def test_guessing_takes_the_best_of_none_and_of_marking_much():
    assert set_guessing_credit(["", "", "a"]) == pytest.approx(2 / 3)
    assert set_guessing_credit(["ab", "ab", "a", ""]) == pytest.approx((2 + 2 / 3) / 4)


def test_two_half_right_answers_weigh_as_one_right_of_two():
    item, worker = np.array([0, 1, 2]), np.array([0, 0, 1])
    weight = control_weights(item, worker, ["ab", "ab", "a"], {0: "ac", 1: "bc"}, set_similarity, 2)
    assert weight == pytest.approx([0.209431, 0], abs=1e-6)


@given(st.lists(st.integers(0, 1), max_size=10), st.sampled_from([0.6, 0.67, 0.75, 1]))
def test_with_one_label_in_each_answer_it_is_the_rule_for_classes(labels, agreement):
    rule = RULE | {"agreement": agreement}
    expected = votes_to_buy(np.bincount(np.array(labels, int)), **rule)
    assert answers_to_buy([[label] for label in labels], set_similarity, **rule) == expected


@pytest.mark.parametrize(
    ("answers", "more"),
    [
        (["", ""], 0),
        (["ab", "a"], 1),
        (["ab", "a", "a"], 0),
        (["abcdw", "abcdx", "abcey"], 0),
        (["a", "b", "c", "d", "e"], None),
    ],
)
def test_the_whole_answer_has_to_agree_and_not_every_label(answers, more):
    assert answers_to_buy(answers, set_similarity, **RULE) == more
