"""The first paper's sections on labels, workers, agreement, confidence and cost."""

from dataclasses import astuple, replace

import krippendorff
import numpy as np
import pytest
from statsmodels.stats.inter_rater import fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from mturk_pipeline.records import State, Vote
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.sections import agreement, confidence, cost, labels, workers
from mturk_pipeline.results.snapshot import Effort
from tests.questions.building import make_campaign, make_controls, make_items
from tests.report.simulating import example_results, make_results, totals_of

LABELS = ("normal", "abnormal")


def whole_data(results):
    return QuestionData(results, totals_of(results))


def control_votes(worker, right, wrong, **fields):
    return [Vote(f"c{n}", worker, LABELS[n >= right], **fields) for n in range(right + wrong)]


def study_of(votes, items=(), **fields):
    return whole_data(make_results(items, make_controls(["normal"] * 50), votes, **fields))


def test_the_training_set_is_counted_with_the_experts_decisions():
    votes = [Vote(f"i{n}", "a", "normal") for n in range(3)]
    states = {"i0": State.SETTLED, "i1": State.DISPUTED, "i2": State.DISPUTED, "i3": State.HELD}
    found = labels.measure(
        study_of(votes, make_items(4), states=states, decisions={"i1": "abnormal"})
    )
    assert (found.labelled, found.by_expert) == (2, 1)
    assert found.classes == {"normal": 1, "abnormal": 1}
    assert {k: n for k, n in found.states.items() if n} == {"settled": 1, "disputed": 2, "held": 1}


def test_a_worker_is_below_average_only_when_their_whole_interval_is():
    votes = [
        *control_votes("good", 50, 0),
        *control_votes("also good", 40, 0),
        *control_votes("poor", 12, 18),
        *control_votes("unlucky", 1, 2),
        Vote("i0", "untested", "normal"),
    ]
    data = study_of(votes, make_items(1))
    found = workers.measure(data)
    assert found.mean_accuracy == pytest.approx((1 + 1 + 0.4 + 1 / 3) / 4)
    assert (found.count, found.fewest_votes, found.mean_votes, found.most_votes) == (5, 1, 24.8, 50)
    [poor] = [each for each in found.each if each.below_average]
    assert poor.worker == data.pseudonym("poor")
    assert (poor.low, poor.high) == pytest.approx(proportion_confint(12, 30, method="beta"))
    assert found.each[-1].accuracy is None
    assert [each.weight > 0 for each in found.each] == [True] * 4 + [False]


def test_workers_who_all_count_the_same_are_not_shown_as_weighing_nothing():
    found = workers.measure(study_of([Vote("i0", "untested", "normal")], make_items(1)))
    assert [each.weight for each in found.each] == [None]


def test_agreement_is_on_the_items_alone_and_matches_both_packages():
    results = example_results()
    by_item = {item.id: [] for item in results.items}
    for vote in results.votes:
        by_item.get(vote.item, []).append(LABELS.index(vote.value))
    counts = np.array([np.bincount(each, minlength=2) for each in by_item.values()])
    rng = np.random.default_rng(1)
    kappas = [
        fleiss_kappa(np.array([rng.multivariate_hypergeometric(row, 2) for row in counts]))
        for _ in range(30)
    ]
    found = agreement.measure_crowd(whole_data(results))
    theirs = krippendorff.alpha(value_counts=counts, level_of_measurement="nominal")
    assert found.alpha == pytest.approx(theirs)
    assert found.kappa == pytest.approx(np.mean(kappas), abs=0.01)
    low, high = found.kappa_interval
    assert high - low == pytest.approx(2 * 1.645 * np.std(kappas), rel=0.4)
    assert found.kappa_margin == pytest.approx((high - low) / 20, rel=0.3)


def test_experts_who_all_labelled_every_control_get_kappa_without_sampling():
    table = [(0, 0, 0), (1, 1, 1), (0, 1, 1), (0, 0, 0), (1, 1, 0)]
    votes = [
        Vote(f"c{n}", f"expert {e}", LABELS[label])
        for n, row in enumerate(table)
        for e, label in enumerate(row)
    ]
    found = agreement.measure_experts(study_of([], expert_votes=votes))
    theirs = krippendorff.alpha(np.transpose(table), level_of_measurement="nominal")
    assert found.alpha == pytest.approx(theirs)
    assert found.kappa == pytest.approx(fleiss_kappa([[3 - sum(row), sum(row)] for row in table]))
    assert found.kappa_interval is None


def test_scores_get_the_interval_alpha_and_no_kappa():
    table = [(1, 2), (4, 4), (7, 5)]
    votes = [Vote(f"i{n}", str(w), s) for n, row in enumerate(table) for w, s in enumerate(row)]
    results = make_results(make_items(3), votes=votes, campaign=make_campaign("score"))
    found = agreement.measure_crowd(whole_data(results))
    assert found.alpha == pytest.approx(krippendorff.alpha(np.transpose(table)))
    assert found.kappa is None


def test_votes_that_are_all_the_same_have_no_agreement_to_measure():
    with pytest.raises(NotEnoughData, match="not all the same"):
        agreement.measure_crowd(study_of([Vote("i0", w, "normal") for w in "ab"], make_items(1)))


def test_accuracy_is_given_at_each_level_of_confidence_and_at_or_above_it():
    votes = [
        *control_votes("a", 10, 0, confidence=1),
        *control_votes("b", 3, 1, confidence=0.8),
        *control_votes("c", 1, 1, confidence=0.5),
        *control_votes("silent", 0, 9),
        *(Vote("i0", worker, "normal", confidence=0.5) for worker in "abcd"),
    ]
    assert [
        astuple(each) for each in confidence.measure(study_of(votes, make_items(1))).levels
    ] == [
        ("very", 10, 0.5, 10, 1, 1),
        ("somewhat", 4, 0.2, 4, 0.75, 13 / 14),
        ("not", 6, 0.3, 2, 0.5, 14 / 16),
    ]


def test_alpha_is_given_by_class_and_mean_confidence():
    patterns = [("nnn", 1), ("nna", 0.5), ("aaa", 1), ("aan", 0.5)] * 10
    votes = [
        Vote(f"i{n}", str(worker), LABELS[letter == "a"], confidence=sure)
        for n, (letters, sure) in enumerate(patterns)
        for worker, letter in enumerate(letters)
    ]
    trends = confidence.measure(study_of(votes, make_items(40))).alpha_by_confidence
    assert [each.label for each in trends] == list(LABELS)
    # Two of a split item's votes differ 2 times in 3, and two of all 120 votes 60 times in 119.
    split = pytest.approx(1 - (2 / 3) / (60 / 119))
    assert [astuple(point) for point in trends[1].points] == [(0.5, 10, split), (1, 10, 1)]
    assert trends[1].spearman == pytest.approx(1)


def test_cost_is_by_label_and_pay_is_the_median_workers():
    efforts = {
        "a": Effort(1, 36, 10),
        "b": Effort(2, 36, 20),
        "c": Effort(9, 36, 90),
        "d": Effort(1, 0, 10),
    }
    votes = [Vote(f"i{n}", "a", "normal") for n in range(4)]
    results = make_results(make_items(5), votes=votes, efforts=efforts, spent_cents=156)
    figures = astuple(cost.measure(whole_data(results)))
    assert figures == (156, 130, 13, 0.03, 4, 39, 2000, "USD", False)
    with pytest.raises(NotEnoughData, match="Imported votes"):
        cost.measure(whole_data(replace(results, efforts={}, spent_cents=0)))
