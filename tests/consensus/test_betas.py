import numpy as np
import pytest
from scipy import optimize, stats

from mturk_pipeline.consensus.betas import Beta, crowd_beta, simulate_crowd, worker_beta


def test_the_crowd_s_fit_maximises_scipy_s_beta_binomial_likelihood():
    rng = np.random.default_rng(0)
    seen = rng.integers(1, 30, 300)
    correct = rng.binomial(seen, rng.beta(6, 2, 300))
    best = optimize.minimize(
        lambda logs: -stats.betabinom.logpmf(correct, seen, *np.exp(logs)).sum(),
        [0, 0],
        method="Nelder-Mead",
    )
    fit = crowd_beta(correct, seen)
    assert [fit.alpha, fit.beta] == pytest.approx(np.exp(best.x), rel=1e-3)
    assert fit.deviation == pytest.approx(stats.beta.std(fit.alpha, fit.beta))


@pytest.mark.parametrize("correct", [0, 5, 10])
def test_workers_who_are_all_alike_give_a_narrow_finite_fit(correct):
    fit = crowd_beta(np.full(8, correct), np.full(8, 10))
    assert fit.mean == pytest.approx(correct / 10, abs=0.01)
    assert fit.deviation < 0.02


def test_a_worker_s_distribution_is_their_likelihood():
    fit, accuracy = worker_beta(7, 10), np.linspace(0.1, 0.9, 5)
    likelihood = stats.binom.pmf(7, 10, accuracy)
    assert stats.beta.pdf(accuracy, fit.alpha, fit.beta) == pytest.approx(11 * likelihood)


def test_a_fit_to_a_simulated_crowd_gives_its_distribution_back():
    crowd, rng = Beta(5.5, 1.8), np.random.default_rng(0)
    votes = simulate_crowd(crowd, workers=400, items=2000, votes_per_item=10, rng=rng)
    correct = np.bincount(votes.worker, votes.value == votes.known())
    fit = crowd_beta(correct, np.bincount(votes.worker))
    assert (fit.mean, fit.deviation) == pytest.approx((crowd.mean, crowd.deviation), abs=0.02)
