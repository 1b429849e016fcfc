import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from mturk_pipeline.learn.metrics import class_quality, correlations, order_accuracy, side_accuracy


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_the_figures_for_classes_are_those_of_scikit_learn(pairs):
    truth, predicted = np.transpose(pairs)
    ours = class_quality(truth, predicted, "abcd")
    theirs = precision_recall_fscore_support(truth, predicted, average="macro", zero_division=0)
    assert (ours.precision, ours.recall, ours.f_score) == pytest.approx(theirs[:3])
    assert ours.accuracy == pytest.approx(accuracy_score(truth, predicted))


def test_the_middle_of_the_scale_is_on_both_sides():
    assert side_accuracy(np.array([1, 4, 7, 7]), np.array([4, 6, 5, 3]), middle=4) == 0.75


def test_order_is_judged_on_pairs_whose_truths_differ_and_a_tie_is_half_right():
    assert order_accuracy(np.array([1, 1, 2, 3]), np.array([0.1, 0.5, 0.5, 0.3])) == 2.5 / 5
    assert order_accuracy(np.array([2, 2]), np.array([0.1, 0.5])) is None


def test_a_constant_has_no_correlation():
    varied, constant = np.array([1.0, 2, 4]), np.array([3.0, 3, 3])
    assert correlations(varied, constant) == correlations(constant, varied) == (None, None)
    assert correlations(varied, varied**2) == pytest.approx((0.9897, 1), abs=1e-3)
