from dataclasses import replace

import numpy as np
import pytest

from benchmarks.aggregation_crowds import CLASS_CROWDS, class_crowd, perceiving_crowd
from benchmarks.aggregation_cuts import CUTS
from benchmarks.datasets import CLASS_SETS, accuracy, load_classes
from mturk_pipeline.consensus.auto.confidence import confidence_weights
from mturk_pipeline.consensus.auto.crowd_model import fit_ambiguous, fit_clear
from mturk_pipeline.consensus.auto.method import auto
from mturk_pipeline.consensus.auto.worker_model import DISCOUNT, WorkerPrior, prior_strength
from mturk_pipeline.consensus.dawid_skene import dawid_skene
from mturk_pipeline.consensus.vote_matrix import VoteMatrix
from mturk_pipeline.consensus.votes import TIE
from mturk_pipeline.consensus.voting import majority
from tests.consensus.ballot_box import classes, revealing


def gain(votes, truth, baseline=majority):
    return accuracy(auto(votes), truth) - accuracy(baseline(votes), truth)


@pytest.mark.parametrize("name", CLASS_CROWDS)
def test_no_simulated_crowd_puts_it_far_below_the_majority(name):
    votes, truth = class_crowd(100, **CLASS_CROWDS[name])
    assert gain(votes, truth) >= -max(0.01, 2 / len(truth))


@pytest.mark.parametrize(
    "name", ["95% in one class", "40 classes", "half spammers", "a quarter adversaries"]
)
def test_it_clearly_beats_the_majority_where_there_is_something_to_learn(name):
    assert gain(*class_crowd(100, **CLASS_CROWDS[name])) > 0.03


@pytest.mark.parametrize("bias", [-0.3, 0])
def test_with_unequal_classes_and_busy_workers_it_keeps_up_with_dawid_skene(bias):
    votes, truth = perceiving_crowd(100, items=4000, workers=20, bias=bias)
    assert gain(votes, truth, dawid_skene) > -0.005


def test_on_recorded_votes_it_beats_dawid_skene_and_keeps_up_with_the_majority(data_folder):
    accuracies = []
    for recorded in map(load_classes, CLASS_SETS):
        votes, truth = replace(recorded.votes, texts=None), recorded.truth
        accuracies.append(accuracy(auto(votes), truth))
        allowance = max(0.01, 2 / np.count_nonzero(truth >= 0))
        assert accuracies[-1] >= accuracy(majority(votes), truth) - allowance, recorded.name
    assert np.mean(accuracies) > 0.815


@pytest.mark.parametrize("name", ["science-facts", "trec"])
@pytest.mark.parametrize("cut", ["three votes an item", "two votes a worker, five an item"])
def test_few_votes_from_a_crowd_that_leans_keep_it_near_the_majority(data_folder, name, cut):
    recorded = load_classes(name)
    assert np.mean([gain(*CUTS[cut](recorded, seed)) for seed in range(3)]) > -0.03


@pytest.mark.parametrize("fit", [fit_clear, fit_ambiguous])
def test_no_model_predicts_coin_tosses_better_than_chance(fit):
    """One that did would have seen the votes that it is scored on."""
    votes, _ = class_crowd(8, workers=2500, spammers=1)
    matrix = VoteMatrix.of(votes)
    assert fit(WorkerPrior(matrix, matrix.first_guess())).score < len(votes.item) * np.log(0.5) + 10


def test_its_probabilities_are_honest_when_workers_err_independently():
    votes, truth = class_crowd(1, items=3000, votes_per_item=3)
    found = auto(votes)
    assert found.support.max(axis=1).mean() == pytest.approx(accuracy(found, truth), abs=0.04)


def test_controls_expose_a_crowd_that_is_mostly_adversaries():
    votes, truth = class_crowd(2, adversaries=0.6)
    assert accuracy(auto(votes), truth) < 0.1
    found = auto(revealing(votes, truth, 50))
    assert accuracy(found, truth) > 0.9
    assert "contradict the controls" in found.notes[0]


def test_controls_temper_a_crowd_that_is_wrong_together():
    votes, seen_as = class_crowd(3, votes_per_item=7, skill=(18, 2))
    truth = seen_as ^ (np.random.default_rng(3).random(len(seen_as)) < 0.2)
    assert auto(votes).support.max(axis=1).mean() > 0.95
    tempered = auto(revealing(votes, truth, 200)).support[200:]
    assert tempered.max(axis=1).mean() == pytest.approx(0.8, abs=0.06)


def test_confidence_helps_when_it_is_honest_and_is_ignored_when_it_is_noise():
    votes, truth = class_crowd(4, items=2000, votes_per_item=3)
    rng = np.random.default_rng(4)
    chance = rng.choice([0.5, 0.75, 1], len(votes.item))
    label = truth[votes.item] ^ (rng.random(len(chance)) > chance.clip(max=0.95))
    blind = replace(votes, label=label)
    assert gain(replace(blind, confidence=chance), truth, lambda _: auto(blind)) > 0.04
    noise = confidence_weights(replace(blind, confidence=rng.permutation(chance)))
    assert noise is None or np.ptp(noise) < 0.2


def test_text_helps_when_it_tells_the_class_and_is_ignored_when_it_does_not():
    votes, truth = class_crowd(5, items=600, votes_per_item=2)
    rng = np.random.default_rng(5)
    texts = [" ".join(f"w{word}" for word in rng.integers(30, size=8) + 20 * c) for c in truth]
    assert gain(replace(votes, texts=tuple(texts)), truth, lambda _: auto(votes)) > 0.05
    for useless in (rng.permutation(texts), [""] * 600, [f"only{n}" for n in range(600)]):
        assert auto(replace(votes, texts=tuple(useless))).support == pytest.approx(
            auto(votes).support
        )


def test_renumbering_items_workers_and_classes_changes_nothing():
    votes, _ = class_crowd(6, items=300, classes=3)
    rng = np.random.default_rng(6)
    item, worker, label = rng.permutation(300), rng.permutation(40), np.array([2, 0, 1])
    renumbered = replace(
        votes, item=item[votes.item], worker=worker[votes.worker], label=label[votes.label]
    )
    assert auto(renumbered).support[item][:, label] == pytest.approx(auto(votes).support)


def test_two_equally_good_workers_who_differ_give_a_tie():
    assert auto(classes("00110", "00111")).label.tolist() == [0, 0, 1, 1, TIE]


def test_a_lone_worker_is_taken_at_their_word_with_a_note():
    found = auto(classes("0000000001"))
    assert found.label.tolist() == [0] * 9 + [1]
    assert "one worker's word" in found.notes[0]


@pytest.mark.parametrize("strength", [2, 30])
def test_the_prior_recovers_how_alike_workers_are(strength):
    rng = np.random.default_rng(7)
    counts = rng.multinomial(60, rng.dirichlet([strength / 2] * 2, 5000)).reshape(-1, 1)
    found = prior_strength(np.arange(10_000) // 2, counts, np.full(counts.shape, 0.5), outcomes=2)
    assert found / DISCOUNT == pytest.approx(strength, rel=0.2)
