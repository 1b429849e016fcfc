from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from benchmarks.sets_and_spans import answers, method, only, score
from benchmarks.sets_and_spans_data import micro_f1, recorded, set_crowd, span_crowd
from mturk_pipeline.consensus.sets_and_spans.f1_estimate import estimate_f1
from mturk_pipeline.consensus.sets_and_spans.multilabel import (
    SET_METHODS,
    SetVotes,
    auto_sets,
    majority_sets,
)
from mturk_pipeline.consensus.sets_and_spans.partial_credit import set_similarity
from mturk_pipeline.consensus.sets_and_spans.span_text import recurring_spans
from mturk_pipeline.consensus.sets_and_spans.spans import SpanVotes, majority_spans

pytestmark = pytest.mark.filterwarnings("error")
each_method = pytest.mark.parametrize("name", SET_METHODS)
each_crowd = pytest.mark.parametrize("crowd", [set_crowd, span_crowd])
TEXT = "北京大学在北京 👩‍🔬 e\u0301 مرحبا\nend"


def fields(items, truth):
    """Worker k gave the k-th answer of each item."""
    return {
        "item": np.array([i for i, given in enumerate(items) for _ in given], int),
        "worker": np.array([k for given in items for k in range(len(given))], int),
        "answers": [answer for given in items for answer in given],
        "n_workers": max(map(len, items), default=0),
        "n_labels": 3,
        "truth": truth or {},
    }


def sets(*items, truth=None):
    return SetVotes(n_items=len(items), **fields(items, truth))


def spans(*items, truth=None):
    return SpanVotes(texts=[TEXT] * len(items), **fields(items, truth))


def test_the_majority_keeps_labels_with_half_the_votes_and_counts_empty_ones():
    found = majority_sets(sets([{0, 1}, {0, 2}, {0, 1}, ()], [{2}, (), ()], []))
    assert found.labels == [(0, 1), (), ()]
    assert found.support.toarray()[:2].ravel() == pytest.approx([0.75, 0.5, 0.25, 0, 0, 1 / 3])
    assert found.expected_f1 == pytest.approx([2 * 1.25 / (2 + 1.5), 2 / 3, np.nan], nan_ok=True)


def test_the_majority_counts_spans_with_slipped_ends_as_one():
    found = majority_spans(spans([[(0, 4, 0)], [(0, 4, 0)], [(0, 3, 0)], [], [(8, 9, 1)]]))
    assert found.spans == [{(0, 4, 0): pytest.approx(0.4)}]


@each_method
@pytest.mark.parametrize("second", [(0, 2, 1), (2, 6, 0), (0, 4, 1), (4, 7, 0)])
def test_two_spans_that_workers_both_marked_stay_two(name, second):
    both = [(0, 4, 0), second]
    votes = spans([both, both, both, [second]])
    assert list(method(votes, name)(votes).spans[0]) == sorted(both)


@each_method
def test_spans_that_nobody_nested_do_not_come_out_nested(name):
    whole, halves = [(0, 7, 0)], [(0, 4, 0), (5, 7, 0)]
    votes = spans([whole, whole, whole, halves, halves, halves])
    assert list(method(votes, name)(votes).spans[0]) in (whole, halves)


@pytest.mark.parametrize(("build", "right", "wrong"), [(sets, 0, 1), (spans, (0, 2, 0), (5, 7, 1))])
@pytest.mark.parametrize("name", ["auto", "clopper-pearson"])
def test_controls_let_one_good_worker_outvote_two_bad_ones(name, build, right, wrong):
    votes = build(*[[[right], [wrong], [wrong]]] * 21, truth={i: [right] for i in range(20)})
    found = method(votes, name)(votes)
    assert list(answers(found)[20]) == [right]
    assert found.weight[0] > 0.9 > 0.1 > found.weight[1]


span = st.builds(
    lambda s, n, k: (s, s + n, k), *(st.integers(*r) for r in [(0, 9), (1, 9), (0, 2)])
)


@pytest.mark.parametrize(("build", "part"), [(sets, st.integers(0, 2)), (spans, span)])
@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.data())
def test_any_votes_give_sound_results_whatever_their_order(build, part, data):
    answer = st.frozensets(part, max_size=3)
    items = data.draw(st.lists(st.lists(answer, max_size=4), max_size=4))
    truth = {i: data.draw(answer) for i in range(len(items)) if data.draw(st.booleans())}
    votes = build(*items, truth=truth)
    turned = replace(
        votes, item=votes.item[::-1], worker=votes.worker[::-1], answers=votes.answers[::-1]
    )
    for name in SET_METHODS:
        found, again = method(votes, name)(votes), method(votes, name)(turned)
        assert list(map(list, answers(found))) == list(map(list, answers(again)))
        assert all(set(answers(found)[item]) == true for item, true in truth.items())
        assert ((found.weight >= 0) & (found.weight <= 1)).all()
        for item, f1 in enumerate(found.expected_f1):
            assert 0 <= f1 <= 1 + 1e-9 if items[item] or item in truth else np.isnan(f1)


@pytest.mark.parametrize(
    ("crowd", "options"),
    [
        (set_crowd, {}),
        (set_crowd, {"labels": 1000}),
        (span_crowd, {"nested": 0.8}),
        (span_crowd, {"width": 40}),
    ],
)
def test_auto_beats_the_majority_and_finds_the_spammers(crowd, options):
    votes, truth = crowd(1, items=250, **options)
    found, plain = method(votes)(votes), method(votes, "majority")(votes)
    assert micro_f1(answers(found), truth) > micro_f1(answers(plain), truth) + 0.1
    assert found.weight[:6].max() < found.weight[6:].min()


@each_crowd
def test_a_single_voter_is_believed(crowd):
    votes, _ = crowd(0, items=200, per_item=1)
    found = answers(method(votes)(votes))
    assert micro_f1(found, dict(enumerate(map(set, votes.answers)))) > 0.98


def test_expected_f1_is_right_for_workers_who_err_independently():
    votes, truth = set_crowd(2, items=2000, per_item=4, subtle=0)
    found = auto_sets(votes)
    actual = np.array([set_similarity(found.labels[item], true) for item, true in truth.items()])
    for half in np.split(np.argsort(found.expected_f1), 2):
        assert found.expected_f1[half].mean() == pytest.approx(actual[half].mean(), abs=0.04)


def test_a_phrase_recurs_only_on_the_word_of_other_items_and_not_inside_a_word():
    texts = ["to Oman now", "Oman won", "in Oman", "ROmans", "Peru or Peru"]
    marked = [[(3, 7, 1)], [(0, 4, 1)], [], [], [(0, 4, 0), (8, 12, 0)]]
    assert recurring_spans(texts, marked) == [[], [], [(3, 7, 1)], [], []]


def test_the_estimate_judges_controls_on_as_few_votes_as_the_items_have():
    votes, truth = set_crowd(0, items=1200, per_item=6)
    votes = only(votes, (votes.item < 400) | (np.arange(len(votes.item)) % 3 == 0))
    votes = replace(votes, truth={item: truth[item] for item in range(400)})
    labels = auto_sets(votes).labels
    actual = np.mean([set_similarity(labels[item], truth[item]) for item in range(400, 1200)])
    estimate = estimate_f1(votes, auto_sets)
    # With all six of their votes the controls would score near 0.9.
    assert estimate.value == pytest.approx(actual, abs=0.06)
    assert estimate.low < estimate.value < estimate.high < 0.8
    assert estimate_f1(replace(votes, truth={0: truth[0]}), auto_sets) is None


@pytest.mark.parametrize(
    ("name", "least"), [("entity-kinds", 0.84), ("conll-ner", 0.77), ("pico-participants", 0.77)]
)
def test_f1_on_recorded_votes(data_folder, name, least):
    votes, truth = recorded(name)
    assert score(name, method(votes)(votes), truth) >= least
