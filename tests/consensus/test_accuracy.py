from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from benchmarks.accuracy_coverage import rehearse, simulated
from mturk_pipeline.consensus.accuracy import audited, calibrate
from mturk_pipeline.consensus.tally import decide
from mturk_pipeline.consensus.votes import UNKNOWN
from mturk_pipeline.consensus.voting import clopper_pearson, majority
from tests.consensus.adaptive.crowds import simulate


def estimate(votes, method=majority):
    return calibrate(votes, method, np.random.default_rng(0)).estimate()


@pytest.mark.parametrize(("right", "checked"), [(0, 5), (88, 100), (30, 30)])
def test_an_audits_interval_is_the_exact_binomial_one(right, checked):
    found = audited(right, checked)
    expected = proportion_confint(right, checked, alpha=0.1, method="beta")
    assert (found.low, found.high) == pytest.approx(expected)


def test_controls_with_many_votes_are_thinned_to_the_items_three():
    votes, _ = simulate([0.7] * 30, items=1000, controls=100)
    three_each = (votes.item < 100) | (np.arange(len(votes.item)) % 30 < 3)
    # All 30 votes would be right 99% of the time.
    found = estimate(votes.select(three_each))
    assert found.value == pytest.approx(0.7**3 + 3 * 0.7**2 * 0.3, abs=0.03)
    assert found.high - found.low < 0.08


def test_a_method_cannot_score_by_remembering_a_controls_truth():
    votes, _ = simulate([0.7] * 5, items=300, controls=300, votes=1)
    votes = replace(votes, texts=tuple(f"text {n}" for n in range(600)))

    def cheat(given):
        known = {t: c for t, c in zip(given.texts, given.truth, strict=True) if c != UNKNOWN}
        honest = majority(given)
        label = [known.get(t, guess) for t, guess in zip(given.texts, honest.label, strict=True)]
        return decide(given, np.eye(2)[label], honest.weight)

    assert estimate(votes, cheat) == estimate(votes)


def test_the_interval_covers_the_truth_although_misleading_items_fool_the_whole_crowd():
    covered = []
    for seed in range(20):
        votes, truth = simulate(
            np.linspace(0.7, 0.98, 8), items=200, controls=80, votes=4, misleading=0.15, seed=seed
        )
        found = estimate(votes, clopper_pearson)
        actual = np.mean(clopper_pearson(votes).label[80:] == truth[80:])
        covered.append(found.low <= actual <= found.high)
        assert found.high - found.low < 0.25
    assert np.mean(covered) >= 0.85


def test_nearly_perfect_labels_get_a_narrow_interval_although_lone_votes_err():
    votes, _ = simulate([0.93] * 20, items=700, controls=300, votes=5)
    lone = (votes.item >= 150) | (np.arange(len(votes.item)) % 5 == 0)
    found = estimate(votes.select(lone))
    assert 0.96 < found.low < 0.997 < found.high


def test_a_few_faultless_controls_do_not_promise_perfection():
    found = estimate(simulate([1] * 3, items=50, controls=12)[0])
    assert found.value > 0.95
    assert found.low < 0.85


@pytest.mark.parametrize(("items", "controls"), [(50, 9), (0, 50)])
def test_too_few_controls_or_no_items_give_no_estimate(items, controls):
    votes, _ = simulate([0.9] * 3, items=items, controls=controls)
    assert calibrate(votes, majority, np.random.default_rng(0)) is None


def first_votes(votes, per_item):
    """All the votes on controls, and a few of each item's 20."""
    on_control = votes.truth[votes.item] != UNKNOWN
    return votes.select(on_control | (np.arange(len(votes.item)) % 20 < per_item))


@pytest.mark.parametrize(
    ("on_controls", "on_items", "note"), [(0.96, 0.72, "easier"), (0.7, 0.9, "harder")]
)
def test_controls_unlike_the_items_do_not_mislead(on_controls, on_items, note):
    votes, truth = simulated(on_controls, on_items, items=1000)
    votes = first_votes(votes, 5)
    calibration = calibrate(votes, majority, np.random.default_rng(0))
    found, actual = calibration.estimate(), np.mean(majority(votes).label[60:] == truth[60:])
    assert found.low < actual < found.high
    assert found.value == pytest.approx(actual, abs=0.05)
    assert calibration.chances.mean() == pytest.approx(found.value)
    assert note in calibration.notes[0]
    assert "`audit`" in calibration.notes[0]


@pytest.mark.parametrize(("kind", "noted"), [("easy", 1), ("typical", 0), ("hard", 1)])
@pytest.mark.parametrize("name", ["even", "uneven", "dog"])
def test_buying_more_votes_on_divided_items_is_not_taken_for_difficulty(request, name, kind, noted):
    if name == "dog":
        request.getfixturevalue("data_folder")
    settled, overall, _, _, offers_audit = rehearse(name, kind, "agreement", seed=0)
    assert (settled, overall, offers_audit) == (True, True, noted)


def test_one_vote_an_item_cannot_show_that_the_controls_are_typical():
    votes, _ = simulated(0.96, 0.72)
    calibration = calibrate(first_votes(votes, 1), majority, np.random.default_rng(0))
    assert calibration.estimate().low < 0.72
    assert "Too few items have two votes" in calibration.notes[0]


def test_a_sample_of_a_large_campaign_has_less_luck_of_its_own():
    votes = first_votes(simulated(0.8, 0.8, items=100, controls=200)[0], 3)
    alone, sampled = (
        calibrate(votes, majority, np.random.default_rng(0), total_items=total).estimate()
        for total in (100, 1_000_000)
    )
    assert alone.low < sampled.low < sampled.value == alone.value < sampled.high < alone.high
