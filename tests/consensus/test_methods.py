"""What every registered method promises."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st

from benchmarks.aggregation_crowds import class_crowd, pair_crowd, score_crowd
from mturk_pipeline.cli.votes import METHOD_HELP
from mturk_pipeline.consensus import evolution
from mturk_pipeline.consensus.methods import CLASS_METHODS, RANK_METHODS, SCORE_METHODS
from mturk_pipeline.consensus.votes import TIE
from tests.consensus.ballot_box import classes, pairs, revealing, scores, shuffled

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(autouse=True, scope="module")
def _few_generations():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(evolution, "GENERATIONS", 10)
        yield


def tables(cell):
    """The truth, then each worker's answers."""
    rows = st.integers(1, 6).map(lambda items: st.lists(cell, min_size=items, max_size=items))
    return rows.flatmap(lambda row: st.lists(row, min_size=2, max_size=5))


@pytest.mark.parametrize("name", CLASS_METHODS)
@given(data=st.data(), n_classes=st.integers(1, 4))
def test_any_class_votes_give_probabilities(name, data, n_classes):
    truth, *workers = map("".join, data.draw(tables(st.sampled_from(".0123"[: n_classes + 1]))))
    votes = classes(*workers, truth=truth, n_classes=n_classes)
    levels = np.random.default_rng(0).choice([0.5, 0.75, 1, np.nan], len(votes.item))
    found = CLASS_METHODS[name](replace(votes, confidence=levels))
    assert found.support.sum(axis=1) == pytest.approx(1)
    assert found.support.min() >= 0
    assert np.isfinite(found.weight).all()
    assert (np.delete(found.label, votes.item) == TIE).all()


@pytest.mark.parametrize("name", SCORE_METHODS)
@given(table=tables(st.sampled_from([None, 1, 2, 4.5, 7])))
def test_any_scores_give_a_result_on_the_scale_for_each_scored_item(name, table):
    votes = scores(*table[1:], truth=table[0])
    found = SCORE_METHODS[name](votes)
    assert (np.abs(found.score[votes.item] - 4) <= 3 + 1e-9).all()
    assert np.isnan(np.delete(found.score, votes.item)).all()
    assert np.isfinite(found.weight).all()


@pytest.mark.parametrize("name", RANK_METHODS)
@given(
    workers=st.lists(st.sets(st.sampled_from(["ab", "cb", "ca", "de", "ec"])), min_size=1),
    truth=st.lists(st.sampled_from([None, 1, 2]), min_size=5, max_size=5),
)
def test_any_comparisons_give_a_score_from_0_to_1_for_each_compared_item(name, workers, truth):
    votes = pairs(*(" ".join(sorted(each)) for each in workers), truth=truth)
    found, compared = RANK_METHODS[name](votes), np.union1d(votes.winner, votes.loser)
    assert (np.abs(found.score[compared] - 0.5) <= 0.5).all()
    assert np.isnan(np.delete(found.score, compared)).all()
    assert np.isfinite(found.weight).all()


@pytest.mark.parametrize("name", CLASS_METHODS)
def test_the_order_of_votes_does_not_change_labels(name):
    votes = revealing(*class_crowd(0, items=100, workers=10, votes_per_item=4), 10)
    found, again = CLASS_METHODS[name](votes), CLASS_METHODS[name](shuffled(votes))
    assert found.label.tolist() == again.label.tolist()
    assert found.support == pytest.approx(again.support)


@pytest.mark.parametrize(
    ("methods", "crowd"), [(SCORE_METHODS, score_crowd), (RANK_METHODS, pair_crowd)]
)
def test_the_order_of_votes_does_not_change_scores(methods, crowd):
    votes = revealing(*crowd(0), 10)
    for method in methods.values():
        assert method(votes).score == pytest.approx(method(shuffled(votes)).score, abs=1e-5)


@pytest.mark.parametrize("name", ["auto", "majority", "clopper-pearson", "dawid-skene"])
@pytest.mark.parametrize("row", ["0", "1111", "0101", "0000000001"])
def test_a_unanimous_crowd_is_believed(name, row):
    assert "".join(map(str, CLASS_METHODS[name](classes(row, row, row)).label)) == row


@pytest.mark.parametrize("name", RANK_METHODS)
def test_odd_comparisons_get_finite_scores_and_a_note_each(name):
    found = RANK_METHODS[name](pairs("ba cb ac de", "de"))
    assert np.isfinite(found.score).all()
    for words in ("2 disconnected groups", "1 of 5 items always won", "No two controls"):
        assert words in " ".join(found.notes)


@pytest.mark.parametrize("name", SCORE_METHODS)
def test_a_constant_worker_and_no_controls_get_finite_scores_and_a_note_each(name):
    found = SCORE_METHODS[name](scores([1, 4, 7], [3, 3, 3]))
    assert np.isfinite(found.score).all()
    for words in ("1 of 2 workers gave one constant score", "No control"):
        assert words in " ".join(found.notes)


def test_sound_votes_get_no_note():
    assert SCORE_METHODS["mean"](scores([1, 4, 7], truth=[1, None, None])).notes == ()
    controls_apart = pairs("ba cb ac ed", truth=[None, None, None, 1, 2])
    assert RANK_METHODS["rank-score"](controls_apart).notes == ()


def test_the_commands_help_names_every_method():
    assert all(name in METHOD_HELP for name in CLASS_METHODS | SCORE_METHODS | RANK_METHODS)
