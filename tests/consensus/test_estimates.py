import numpy as np
import pytest
from scipy.stats import binomtest

from mturk_pipeline.consensus.estimates import estimate_mean, estimate_shares

ROW = np.arange(6000)
TRUTH = ROW * 7 % 10 < 3
LABELS = TRUTH ^ (ROW % 13 == 0) ^ ((ROW % 11 == 0) & TRUTH)


def shares(labels, truth, sample, **choices):
    return estimate_shares(list(map(str, labels)), {n: str(truth[n]) for n in sample}, **choices)


# The values in the next two tests are from ppi-python 0.2.3: ppi_mean_pointestimate and
# ppi_mean_ci(truth[:600], labels[:600], labels[600:], alpha=0.1). Our bounds are a little wider.
def test_a_share_matches_ppi_py():
    found = shares(LABELS, TRUTH, range(600)).shares["True"]
    assert found.estimate == pytest.approx(0.29820746, abs=1e-7)
    assert (found.low, found.high) == pytest.approx((0.27726739, 0.31914753), abs=0.001)


def test_a_mean_score_matches_ppi_py():
    truth = ROW * 37 % 101 / 10
    scores = 0.8 * truth + ROW * 17 % 29 / 5 + 2
    found = estimate_mean(scores.tolist(), dict(enumerate(truth[:600]))).mean
    assert found.estimate == pytest.approx(5.00037859, abs=1e-7)
    assert (found.low, found.high) == pytest.approx((4.87583003, 5.12492714), abs=0.003)


def test_useless_labels_give_the_samples_own_wilson_interval():
    found = shares(~TRUTH, TRUTH, range(50)).shares["True"]
    assert (found.low, found.high) == pytest.approx(binomtest(15, 50).proportion_ci(0.9, "wilson"))


def test_a_rare_class_that_the_labels_half_miss_is_covered_from_50_items():
    rng, truth = np.random.default_rng(0), ROW[:1000] < 80
    samples = [rng.choice(1000, 50, replace=False) for _ in range(200)]
    found = [shares(ROW[:1000] < 40, truth, sample).shares["True"] for sample in samples]
    assert np.mean([each.low <= 0.08 <= each.high for each in found]) >= 0.87


def test_one_find_in_50_does_not_rule_out_a_very_rare_class():
    # At a share of 0.4%, 18% of such samples have a find, so Wilson's interval covers only 82%.
    assert binomtest(1, 50).proportion_ci(0.9, "wilson").low > 0.004
    found = shares([False] * 1000, ROW[:1000] < 1, range(50)).shares["True"]
    assert found.low == pytest.approx(1 - 0.95 ** (1 / 50))


def test_auditing_as_many_more_as_advised_gives_the_wanted_width():
    more = shares(LABELS, TRUTH, range(200), width=0.04).more_to_audit
    found = shares(LABELS, TRUTH, range(200 + more)).shares["True"]
    assert found.high - found.low == pytest.approx(0.04, rel=0.1)
    assert shares(LABELS, TRUTH, range(200), width=0.001).more_to_audit is None
