import numpy as np
import pytest

from benchmarks.aggregation_crowds import perceiving_crowd
from mturk_pipeline.consensus.adaptive.crowd import fit_item_crowd, limit_to_controls
from mturk_pipeline.consensus.adaptive.plan import spot_checks
from mturk_pipeline.consensus.adaptive.rehearsal import hide_truth, rehearse_adaptive
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.auto.method import auto
from mturk_pipeline.consensus.model_votes import ModelVotes, combine, fit_models
from tests.consensus.adaptive.crowds import simulate_with_models


@pytest.mark.parametrize("copies", [1, 6])
def test_a_model_is_believed_as_far_as_it_is_right_however_often_it_is_repeated(copies):
    truth = np.arange(1000) % 2
    label = np.tile((truth ^ (np.arange(1000) % 10 < 2))[:, None], copies)
    models = ModelVotes(label, np.full(label.shape, 0.99))
    belief = fit_models(models, truth, np.zeros((1000, 2)), np.zeros(1000, bool))
    assert (belief.prior * np.exp(belief.evidence)).max(axis=1) == pytest.approx(0.8, abs=0.02)


def test_each_label_says_whether_it_rests_on_people_a_model_or_both():
    votes, models, truth = simulate_with_models(1.5, [2.5], items=300, controls=50)
    models.label[[100, 349]] = -1
    votes = votes.select(votes.item < 200)
    found = combine(votes, auto(votes), models)
    assert [found.source[n] for n in (100, 101, 300, 349)] == ["people", "both", "model", None]
    assert np.mean(found.consensus.label[200:] == truth[200:]) > 0.85


def test_a_middling_model_does_not_overrule_a_good_crowd_where_there_are_no_controls():
    votes, models, truth = simulate_with_models(0.9, [0.9], items=1000, controls=0)
    people = auto(votes)
    found = combine(votes, people, models).consensus
    assert np.mean(found.label == truth) >= np.mean(people.label == truth) - 0.005


def test_a_strong_model_saves_most_votes_and_a_random_one_changes_nothing():
    votes, strong, _ = simulate_with_models(1.2, [2.5], items=400, controls=100)
    label = np.random.default_rng(1).integers(2, size=(500, 1))
    alone, helped, misled = (
        rehearse_adaptive(votes, Terms(), models=models)
        for models in (None, strong, ModelVotes(label, np.full((500, 1), 0.99)))
    )
    assert helped.paid_answers < alone.paid_answers / 2
    assert np.bincount(helped.votes.item, minlength=500)[spot_checks(votes.truth, 0)].min() >= 2
    assert misled.paid_answers == alone.paid_answers


def test_workers_who_err_together_are_not_taken_to_be_better_than_they_are():
    votes, truth = perceiving_crowd(
        0, items=1500, workers=700, class_shares=(0.5, 0.5), signal=1.2, shared=1.0
    )
    votes, _ = hide_truth(votes, truth, 300, seed=0)
    right = (votes.label == truth[votes.item]).mean()
    fitted = fit_item_crowd(votes)
    limited = limit_to_controls(fitted, votes)
    assert fitted.accuracy[votes.worker].mean() > right + 0.025
    assert limited.accuracy[votes.worker].mean() == pytest.approx(right, abs=0.02)
    assert limited.correlation > fitted.correlation


def test_easy_controls_do_not_hide_how_often_workers_err_on_items():
    votes, _, truth = simulate_with_models(1.2, [1], items=300, controls=300, easier=3)
    votes = votes.select(np.arange(len(votes.item)) % 9 < 2)
    on_items = (votes.label == truth[votes.item])[votes.item >= 300].mean()
    assert fit_item_crowd(votes).accuracy[:-1].mean() == pytest.approx(on_items, abs=0.06)


def test_easy_controls_do_not_make_the_policy_stop_at_one_vote():
    votes, _, _ = simulate_with_models(1.2, [1], items=300, controls=150, easier=3)
    bought = rehearse_adaptive(votes, Terms()).votes
    counts = np.bincount(bought.item, minlength=450)
    assert counts[150:][~spot_checks(votes.truth, 0)[150:]].mean() > 1.5
