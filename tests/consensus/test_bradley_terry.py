import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import spearmanr

from benchmarks.aggregation_crowds import pair_crowd
from benchmarks.datasets import load_pairs
from mturk_pipeline.consensus.averages import rank_score
from mturk_pipeline.consensus.bradley_terry import bradley_terry
from tests.consensus.ballot_box import pairs, revealing


def test_the_rank_score_is_comparisons_won_over_comparisons_made():
    assert rank_score(pairs("ba ca cb", "ab ca")).score == pytest.approx([1 / 4, 1 / 3, 1])


def test_it_finds_the_optimum_that_a_search_without_gradients_finds():
    votes = pairs("ba ca cb", "ba cb", "ab ca")

    def loss(guess):
        strength, r = guess[:3], expit(guess[3:])
        wins = expit(strength[votes.winner] - strength[votes.loser])
        chance = r[votes.worker] * wins + (1 - r[votes.worker]) * (1 - wins)
        return strength @ strength / 8 - np.log(chance).sum() - np.log(r**4 * (1 - r)).sum()

    best = expit(minimize(loss, np.ones(6), method="Powell", tol=1e-9).x)
    found = bradley_terry(votes)
    assert found.score == pytest.approx(best[:3], abs=1e-3)
    assert found.weight == pytest.approx(2 * best[3:] - 1, abs=1e-3)


def test_it_ignores_spammers_and_turns_adversaries_round():
    votes, truth = pair_crowd(0, spammers=0.25, adversaries=0.25)
    found = bradley_terry(votes)
    spammers, adversaries, good = np.split(found.weight, [5, 10])
    assert adversaries.max() < -0.5 < spammers.min() < spammers.max() < 0.5 < good.min()
    assert spearmanr(found.score, truth)[0] > 0.93 > spearmanr(rank_score(votes).score, truth)[0]


def test_controls_expose_a_crowd_that_is_mostly_adversaries():
    votes, truth = pair_crowd(1, adversaries=0.7)
    assert spearmanr(bradley_terry(revealing(votes, truth, 20)).score, truth)[0] > 0.9


def test_on_recorded_comparisons_it_beats_the_peers_figure(data_folder):
    recorded = load_pairs("reading-level")
    assert spearmanr(bradley_terry(recorded.votes).score, recorded.truth)[0] > 0.479
