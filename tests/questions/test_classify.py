from dataclasses import replace

import pytest

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import UnreadableAnswer
from mturk_pipeline.records import Confidence, Item, Vote
from tests.campaign.samples import campaign_in
from tests.questions.building import make_campaign, make_controls, make_items, make_task

ITEMS = make_items(3)
CONTROLS = make_controls(["normal", "abnormal"])
# "good" gets both controls right without confidence, and "poor" gets one of the two.
VOTES = [
    Vote("c0", "good", "normal", confidence=0.5),
    Vote("c1", "good", "abnormal", confidence=0.5),
    Vote("c0", "poor", "normal", confidence=1),
    Vote("c1", "poor", "normal", confidence=1),
    Vote("i0", "good", "abnormal", confidence=0.5),
    Vote("i0", "poor", "normal", confidence=1),
    Vote("i1", "good", "normal", confidence=0.75),
]
WEIGHTS = pytest.approx({"good": 0.612372, "poor": 0.209431}, abs=1e-6)


def test_the_weighted_vote_labels_the_items_that_have_votes():
    labelling = make_task().label(ITEMS, CONTROLS, VOTES)
    label = labelling["i0"]
    assert list(labelling) == ["c0", "c1", "i0", "i1"]
    assert (labelling.method, labelling.weights) == ("clopper-pearson", WEIGHTS)
    assert (label.value, label.votes, label.agreement) == ("abnormal", 2, 0.5)
    assert label.shares == pytest.approx((0.254843, 0.745157), abs=1e-5)
    assert label.mean_confidence == 0.75


def test_the_filter_drops_votes_and_votes_again_with_the_same_weights():
    labelling = make_task().label(ITEMS, CONTROLS, VOTES, min_confidence=Confidence.VERY)
    assert (labelling["i0"].value, labelling.get("i1")) == ("normal", None)
    assert labelling.weights == WEIGHTS


def test_a_tie_is_reported_as_one():
    assert make_task().label(ITEMS, CONTROLS, VOTES, method="majority")["i0"].value is None


def test_a_twin_s_votes_count_for_its_original_once_per_worker():
    twin = Item("t", twin_of="i0")
    votes = [Vote("t", "a", "normal"), Vote("i0", "a", "abnormal"), Vote("t", "b", "normal")]
    [(item, label)] = make_task().label([*ITEMS, twin], [], votes).items()
    assert (item, label.value, label.votes, label.mean_confidence) == ("i0", "normal", 2, None)


def test_the_method_is_the_one_asked_for_or_the_campaign_s_or_the_policy_s():
    assert make_task(policy={"name": "adaptive"}).label(ITEMS, CONTROLS, VOTES).method == "auto"
    task = make_task(method="majority")
    assert task.label(ITEMS, CONTROLS, VOTES).method == "majority"
    assert task.label(ITEMS, CONTROLS, VOTES, method="error-weighted").method == "error-weighted"


def test_an_unknown_method_is_refused_when_the_campaign_is_loaded(tmp_path):
    with pytest.raises(PipelineError, match=r"campaign.yaml, line .*no method 'mean'.*majority"):
        campaign_in(tmp_path, method="mean")


def test_in_a_comparison_a_method_applies_to_the_types_that_have_it():
    campaign = make_campaign("compare", method="rank-score")
    names = [campaign.method_for(each) for each in campaign.questions]
    assert (names[0], names[2]) == ("clopper-pearson", "rank-score")
    with pytest.raises(PipelineError, match="no method 'best'"):
        campaign.method_for(campaign.questions[0], "best")


def test_in_a_comparison_a_control_s_class_is_its_side_of_the_middle():
    task, controls = make_task("compare"), make_controls([1.0, 4.0, 4.5])
    truths = task.question.right_answers(controls)
    marks = [
        task.question.mark(Vote(item, "w", "abnormal"), truths) for item in ("c0", "c1", "c2", "i0")
    ]
    assert marks == [False, None, True, None]
    assert truths == {"c0": "normal", "c2": "abnormal"}


def test_in_a_comparison_labels_that_are_digits_are_not_mistaken_for_values():
    examples = [{"text": "x", "label": "2"}]
    task = make_task("compare", task={"labels": ("1", "2"), "examples": examples})
    assert "<strong>1</strong>" in task.render(ITEMS, str)
    assert task.question.mark(
        Vote("c0", "w", "2"), task.question.right_answers(make_controls([7.0]))
    )


@pytest.mark.parametrize(
    ("normal", "abnormal", "buy"), [(0, 0, 2), (2, 0, 0), (3, 2, 3), (3, 3, 1), (4, 3, None)]
)
def test_votes_are_bought_until_three_quarters_agree(normal, abnormal, buy):
    votes = [Vote("i0", "w", label) for label in ["normal"] * normal + ["abnormal"] * abnormal]
    assert make_task().further_votes("i0", [*votes, replace(VOTES[0], item="other")]) == buy


@pytest.mark.parametrize("seconds", ["", "nan", "-1", "1e99", "soon"])
def test_a_vote_needs_neither_a_time_nor_a_confidence(seconds):
    fields = {"label_1": "normal", "seconds_1": seconds, "comment": "Hello"}
    assert make_task().read_answer(fields, ["a"], "w") == [Vote("a", "w", "normal")]


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({}, "label_1"),
        ({"label_1": "<secret>"}, "label_1"),
        ({"label_1": "normal|abnormal"}, "label_1"),
        ({"label_1": "normal", "confidence_1": "<secret>"}, "confidence_1"),
    ],
)
def test_an_unreadable_answer_names_the_field_and_quotes_nothing(fields, named):
    with pytest.raises(UnreadableAnswer, match=named) as refusal:
        make_task().read_answer(fields, ["a"], "w")
    assert "secret" not in str(refusal.value)
