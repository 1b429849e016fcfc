import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from numpy.testing import assert_allclose
from scipy.stats import mannwhitneyu, norm
from sklearn import metrics

from mturk_pipeline.consensus.roc import Kind, kind_of, roc_curve


def worker(right, wrong):
    """Someone with this record on the low cases, and again on the high ones."""
    reference = np.repeat([-1.0, 1.0], right + wrong)
    return roc_curve(reference * np.tile([1] * right + [-1] * wrong, 2), reference)


@given(st.lists(st.tuples(st.integers(1, 7), st.sampled_from([-1, 1])), min_size=4, max_size=60))
def test_the_curve_is_scikit_learn_s_and_its_test_is_scipy_s(cases):
    value, side = np.array(cases, dtype=float).T
    assume(np.ptp(side) and np.ptp(value))
    roc = roc_curve(value, side)
    false, true, _ = metrics.roc_curve(side, value, drop_intermediate=False)
    assert_allclose([roc.false_positive_rate, roc.true_positive_rate], [false, true])
    assert roc.auc == pytest.approx(metrics.roc_auc_score(side, value))
    test = mannwhitneyu(value[side > 0], value[side < 0], use_continuity=False, method="asymptotic")
    assert 2 * norm.sf(abs(roc.auc - 0.5) / roc.chance_error) == pytest.approx(test.pvalue)


def test_cases_without_a_side_are_left_out_and_one_side_gives_no_curve():
    assert roc_curve(np.arange(4.0), np.array([-1, 1, 0, np.nan])).auc == 1
    assert roc_curve(np.arange(3.0), np.array([1, 1, 0])) is None


def test_for_comparisons_the_area_is_the_accuracy_with_a_binomial_error():
    roc = roc_curve(np.ones(100), np.repeat([1.0, -1.0], [70, 30]), mirrored=True)
    assert (roc.auc, roc.cases) == (pytest.approx(0.7), 100)
    assert roc.chance_error == pytest.approx(0.05, rel=0.01)


@pytest.mark.parametrize(
    ("right", "wrong", "kind"),
    [
        (9, 1, Kind.GOOD),
        (1, 9, Kind.ADVERSARIAL),
        (10, 10, Kind.SPAMMER),
        (5400, 4600, Kind.SPAMMER),
        (570, 430, Kind.GOOD),
        (2, 2, Kind.TOO_FEW),
        (1, 0, Kind.TOO_FEW),
        (9, 7, Kind.TOO_FEW),
        (13, 7, Kind.TOO_FEW),
    ],
)
def test_a_kind_needs_evidence(right, wrong, kind):
    assert kind_of(worker(right, wrong)) is kind


def test_one_constant_score_is_spam_only_after_enough_answers():
    kinds = [kind_of(roc_curve(np.ones(n), np.resize([1.0, -1.0], n))) for n in (6, 30)]
    assert kinds == [Kind.TOO_FEW, Kind.SPAMMER]
