import numpy as np
import pytest

from benchmarks.aggregation_crowds import score_crowd
from benchmarks.datasets import SCORE_SETS, load_scores
from mturk_pipeline.consensus.averages import mean_score
from mturk_pipeline.consensus.bias_noise import bias_noise
from tests.consensus.ballot_box import revealing, scores


def errors(votes, truth):
    return [np.abs(method(votes).score - truth).mean() for method in (bias_noise, mean_score)]


@pytest.mark.parametrize("crowd", [{"bias": 1.5}, {"gain": 0.5}, {"spammers": 0.3}])
def test_it_clearly_beats_the_mean_when_workers_differ(crowd):
    model, mean = errors(*score_crowd(100, **crowd))
    assert model < 0.9 * mean


def test_it_is_as_good_as_the_mean_when_workers_are_alike():
    model, mean = errors(*score_crowd(100))
    assert model < 1.02 * mean


@pytest.mark.parametrize("name", SCORE_SETS)
def test_on_recorded_scores_it_keeps_up_with_the_mean(name, data_folder):
    recorded = load_scores(name)
    found = [method(recorded.votes).score for method in (bias_noise, mean_score)]
    model, mean = np.corrcoef(recorded.truth, found)[0, 1:]
    assert model > mean - 0.005


def test_controls_reveal_a_bias_that_every_worker_shares():
    votes, seen_as = score_crowd(1)
    truth = seen_as - 0.8
    assert errors(revealing(votes, truth, 40), truth)[0] < 0.65 * errors(votes, truth)[0]


def test_spammers_get_the_lowest_weights():
    weight = bias_noise(score_crowd(2, spammers=0.3)[0]).weight
    assert weight[:9].max() < weight[9:].min()


def test_a_constant_worker_has_no_say_unless_nobody_else_scored_the_item():
    honest = [1, 4, 7, None], [2, 4, 6, None]
    found = bias_noise(scores(*honest, [7, 7, 7, 7]))
    assert found.score == pytest.approx([*bias_noise(scores(*honest)).score[:3], 7])
    assert found.weight[2] == 0


def test_the_scales_units_do_not_matter():
    table = np.array([[1, 4, 6, 2], [2, 6, 7, 2], [1, 3, 3, 1]])
    assert bias_noise(scores(*table * 100 - 5)).score == pytest.approx(
        bias_noise(scores(*table)).score * 100 - 5
    )


def test_teams_who_scored_different_items_are_not_taken_for_biased():
    good, poor, unseen = [6, 7] * 10, [1, 2] * 10, [None] * 20
    votes = scores(good + unseen, good + unseen, unseen + poor, unseen + poor)
    assert bias_noise(votes).score == pytest.approx(good + poor, abs=0.05)


@pytest.mark.parametrize("step", [10, 30], ids=["overlapping", "apart"])
def test_a_sorted_file_split_into_stretches_keeps_its_scale(step):
    rng = np.random.default_rng(7)
    truth = np.sort(rng.uniform(1, 7, 180))
    table = [
        [
            value + rng.normal(0, 0.5) if start <= n < start + 30 else None
            for n, value in enumerate(truth)
        ]
        for start in [*range(0, 180, step)] * 2
    ]
    model, mean = errors(scores(*table), truth)
    assert model < 1.05 * mean
