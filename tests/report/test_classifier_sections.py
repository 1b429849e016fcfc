"""The first paper's experiments, on corpora where the outcome is planted."""

from dataclasses import astuple, replace

import pytest

from mturk_pipeline.api.training import train_on
from mturk_pipeline.learn.trials import Trials
from mturk_pipeline.records import Confidence, Item, Vote
from mturk_pipeline.report.question_data import NotEnoughData
from mturk_pipeline.report.sections import (
    classifier,
    difficulty,
    experts_and_crowd,
    learning_curve,
    thresholds,
)
from tests.report.simulating import data_of, example_results, make_results, report_of

LABELS = ("normal", "abnormal")


def planted(votes_for, *, items=40, controls=20, words=2):
    """Each sentence is a word that tells its class. `votes_for` has (right, confidence)."""
    sentences = [Item(f"i{n}", f"word{n % words}") for n in range(items)]
    known = [Item(f"c{n}", f"word{n % words}", truth=LABELS[n % 2]) for n in range(controls)]
    votes = [
        Vote(f"i{n}", f"w{worker}", LABELS[(n + (not right)) % 2], confidence=sure)
        for n in range(items)
        for worker, (right, sure) in enumerate(votes_for)
    ]
    return make_results(sentences, known, votes)


@pytest.fixture
def training_sets(monkeypatch):
    """Every sample that a classifier is trained on, with the one it is tested on."""
    seen, predict = [], Trials.predict

    def recording(trials, train, test):
        seen.append(tuple([trials.items[row] for row in each.rows] for each in (train, test)))
        return predict(trials, train, test)

    monkeypatch.setattr(Trials, "predict", recording)
    return seen


def test_the_reports_classifier_is_the_one_that_train_fits():
    results = example_results()
    assert classifier.measure(data_of(results)).quality.classes == train_on(results)[1].classes
    for each in thresholds.measure(data_of(results)).levels:
        _, training = train_on(results, min_confidence=each.level)
        assert (each.whole.size, each.whole.f_score) == (training.items, training.f_score)


def test_a_baseline_is_scored_on_the_controls_it_labels():
    baseline = {"c0": "normal", "c1": "abnormal", "c2": "normal", "c3": "normal", "i0": "abnormal"}
    found = classifier.measure(data_of(planted([(True, 1)]), baseline))
    assert (found.baseline.accuracy, found.baseline_controls) == (0.75, 4)
    assert (found.quality.accuracy, found.commonest_class) == (1, 0.5)


@pytest.mark.parametrize(("right", "accuracy", "p_value"), [(True, 1, 1), (False, 0, 0)])
def test_each_side_learns_from_its_own_labels(right, accuracy, p_value):
    found = experts_and_crowd.measure(data_of(planted([(right, 1)], controls=50)))
    assert (found.size, found.experts.accuracy) == (40, 1)
    assert (found.crowd.accuracy, found.p_value) == (accuracy, p_value)


def test_the_crowd_is_drawn_with_replacement_to_the_size_of_each_stratified_fold(training_sets):
    results = replace(planted([(True, 1)], items=10), decisions={"i0": "normal"})
    experts_and_crowd.measure(data_of(results))
    assert [len(train) for train, _ in training_sets] == [16] * 10
    for (experts, test), (crowd, same_test) in zip(
        training_sets[::2], training_sets[1::2], strict=True
    ):
        assert test == same_test
        assert sorted(int(item[1:]) % 2 for item in test) == [0, 0, 1, 1]
        assert not set(experts) & set(test)
        assert set(crowd) <= {f"i{n}" for n in range(1, 10)}


def test_five_folds_need_five_controls_of_two_classes():
    with pytest.raises(NotEnoughData, match="5 controls in each of two classes"):
        experts_and_crowd.measure(data_of(planted([(True, 1)], controls=9)))


def test_the_curve_climbs_while_there_are_words_to_learn(training_sets):
    results = planted([(True, 1)], items=40, controls=40, words=40)
    curve = learning_curve.measure(data_of(results))
    assert [each.size for each in curve.sizes] == [10, 20, 30, 40]
    assert [len(set(train)) for train, _ in training_sets] == [10] * 50 + [20] * 50 + [30] * 50 + [
        40
    ]
    assert not any(item.startswith("c") for train, _ in training_sets for item in train)
    assert all(each.low < each.accuracy < each.high for each in curve.sizes[:-1])
    assert curve.sizes[-1].accuracy == 1
    assert curve.gain_per_doubling > 0.1


def test_more_labels_are_not_advised_for_a_classifier_that_is_always_right():
    results = planted([(True, 1)], items=40, controls=40, words=40)
    (answer,) = [each for each in report_of([results]).answers if "more labels" in each.question]
    assert "raised" in answer.detail
    assert answer.headline == "Probably not"


def test_a_threshold_is_recommended_when_it_drops_wrong_votes():
    found = thresholds.measure(data_of(planted([(False, 0.5), (False, 0.5), (True, 0.75)])))
    assert [(each.level, each.whole.accuracy) for each in found.levels] == [
        ("not", 0),
        ("somewhat", 1),
    ]
    assert found.levels[1].p_value == pytest.approx(0.5**20)
    assert found.recommended is Confidence.SOMEWHAT
    assert "gains 100.0 points, to 100.0%, which is more than chance" in thresholds.advice(found)


def test_a_gain_that_chance_could_give_is_not_recommended():
    found = thresholds.measure(
        data_of(planted([(False, 0.5), (False, 0.5), (True, 1)], controls=4))
    )
    assert found.recommended is Confidence.NOT
    assert "no more than chance" in thresholds.advice(found)


def test_at_equal_size_every_threshold_has_as_many_labels_as_the_smallest():
    results = planted([(True, 0.75)])
    votes = [replace(vote, confidence=1) for vote in results.votes[:12]] + results.votes[12:]
    levels = thresholds.measure(data_of(replace(results, votes=votes))).levels
    assert [(each.whole.size, each.equal_size.size) for each in levels] == [
        (40, 12),
        (40, 12),
        (12, 12),
    ]


def test_controls_are_easy_or_hard_by_their_mean_working_time():
    results = planted([(True, 1)], controls=4)
    times = {"c0": (1, 3), "c1": (4, 4), "c2": (2, 18), "c3": (20, 20)}
    timed = [
        Vote(item, f"t{worker}", "abnormal" if item == "c1" else "normal", seconds=seconds)
        for item, both in times.items()
        for worker, seconds in enumerate(both)
    ]
    results = replace(results, votes=[*results.votes, *timed])
    found = difficulty.measure(
        data_of(results, {"c0": "abnormal", "c1": "abnormal", "c2": "abnormal"})
    )
    assert astuple(found) == (7, (2, 3, 1, 1, 0.5), (2, 15, 0.5, 1, 0))
    assert difficulty.measure(data_of(replace(results, items=[]))).easy.classifier is None


def test_the_classifier_owns_up_to_controls_whose_text_it_was_trained_on():
    found = classifier.measure(data_of(planted([(True, 1)], items=4, controls=6, words=6)))
    assert "the text of 4 controls" in classifier.show(found)[0].text
