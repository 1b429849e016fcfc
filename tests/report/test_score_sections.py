"""The analyses of Hutt et al., on crowds whose kinds are planted and on thin or odd data."""

import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from mturk_pipeline.consensus.roc import Kind
from mturk_pipeline.records import Vote
from mturk_pipeline.report.blocks import Plot, Table, Text
from mturk_pipeline.report.question_data import NotEnoughData
from mturk_pipeline.report.sections import (
    accuracy_spread,
    compared_types,
    correlation,
    crowd_size,
    labels,
    optimised_weights,
    practice,
    twins,
    varied_items,
    worker_kinds,
)
from tests.questions.building import make_campaign, make_controls, make_items
from tests.report.planting import WORKERS, planted_results
from tests.report.simulating import data_of, make_results, totals_of

TYPE_NAMES = ["classify", "score", "rank"]
TWO_SIDED = [
    worker_kinds,
    accuracy_spread,
    practice,
    correlation,
    twins,
    crowd_size,
    optimised_weights,
]


@pytest.fixture(params=TYPE_NAMES)
def data(request):
    return data_of(planted_results(request.param))


def words_of(blocks):
    """All that the blocks say. Each plot is drawn, but not laid out, which is slow."""
    for block in blocks:
        if isinstance(block, Plot):
            block.draw(Figure().add_subplot())
    cells = [
        cell for each in blocks if isinstance(each, Table) for row in each.rows for cell in row
    ]
    return " ".join([*(each.text for each in blocks if isinstance(each, Text)), *cells])


def test_the_planted_spammer_and_adversary_are_found_and_nobody_else_is_accused(data):
    found = worker_kinds.measure(data)
    kinds = {1: Kind.GOOD, 0: Kind.SPAMMER, -1: Kind.ADVERSARIAL}
    assert {each.worker: each.kind for each in found.each} == {
        data.pseudonym(worker): kinds[skill] for worker, skill in WORKERS.items()
    }
    assert found.consensus_auc == 1


def test_the_simulated_crowd_is_as_accurate_as_the_real_one_and_gains_by_numbers(data):
    spread = accuracy_spread.measure(data)
    real = np.mean([right for _, right in data.marked_votes])
    assert spread.mean == pytest.approx(real, abs=0.04)
    one, three = spread.simulated.accuracy[1], spread.simulated.accuracy[3]
    assert (one, three) == pytest.approx((spread.mean, 3 * one**2 - 2 * one**3), abs=0.02)


def test_workers_with_the_same_record_are_not_given_a_made_up_spread():
    votes = [Vote(f"c{n}", w, "normal" if n else "abnormal") for n in range(4) for w in "abcd"]
    data = data_of(make_results((), make_controls(["normal"] * 4), votes))
    said = words_of(accuracy_spread.show(accuracy_spread.measure(data)))
    assert "gives them all an accuracy of 75.0%" in said


def test_votes_on_twins_are_among_those_that_become_labels(data):
    on_items = [vote for vote in data.results.votes if vote.item[0] == "i"]
    data = replace(data, totals=totals_of(data.results))
    assert labels.measure(data).votes_on_items == len(on_items)


def test_practice_counts_each_worker_s_votes(data):
    found = practice.measure(data)
    assert (len(found.votes), sum(found.votes)) == (len(WORKERS), len(data.results.votes))
    assert min(found.accuracy) < 0.25 < 0.7 < np.median(found.accuracy)


@pytest.mark.parametrize("type_name", TYPE_NAMES)
def test_twins_differ_significantly_only_when_they_are_harder(type_name):
    alike = twins.measure(data_of(planted_results(type_name)))
    harder = twins.measure(data_of(planted_results(type_name, twin_noise=6)))
    assert alike.anova.degrees_of_freedom == (1, 58)
    assert alike.anova.p > 0.05 > harder.anova.p
    assert harder.twin_accuracy < harder.original_accuracy


def test_the_adversary_and_the_spammer_correlate_least(data):
    found = correlation.measure(data)
    (first, lowest), (second, next_lowest), *rest = found.workers.items()
    assert (first, second) == (data.pseudonym("adversary"), data.pseudonym("guesser"))
    assert lowest < -0.3 < -0.2 < next_lowest < 0.2 < min(mean for _, mean in rest)
    assert found.low < found.mean < found.high
    assert len(found.bootstrap_means) == len(found.bootstrap_deviations) == 1000


def test_optimising_for_agreement_turns_the_adversary_round(data):
    found = optimised_weights.measure(data)
    assert found.agreement.weights[data.pseudonym("adversary")] < 0
    assert found.agreement.optimised > found.agreement.equal
    assert found.accuracy.training == 1 >= found.accuracy.held_out > 0.8


def test_the_whole_crowd_beats_one_worker_over_ten_thousand_samples(data):
    found = crowd_size.measure(data)
    assert (found.samples, found.sizes[-1].workers, found.sizes[-1].mean) == (10_000, 14, 1)
    assert found.sizes[0].mean < 0.95
    assert f"With only {len(data.truths)} controls" in words_of(crowd_size.show(found))


def test_the_most_varied_scores_come_first_and_unanimous_ones_never():
    scores = {"i0": [3, 4], "i1": [1, 4, 7], "i2": [5, 5]}
    votes = [Vote(i, f"w{n}", s) for i, given in scores.items() for n, s in enumerate(given)]
    results = make_results(make_items(3), votes=votes, campaign=make_campaign("score"))
    found = varied_items.measure(data_of(results)).items
    assert [(each.id, each.spread) for each in found] == [
        ("i1", 3),
        ("i0", pytest.approx(0.5**0.5)),
    ]


def test_the_types_share_a_scale_and_each_has_its_cost():
    found = compared_types.measure([data_of(planted_results(each)) for each in TYPE_NAMES])
    assert len(found.items) == 60
    assert min(found.correlations.values()) > 0.8
    for outcome in found.each.values():
        assert 0 <= min(outcome.scores) < 0.25 < 0.75 < max(outcome.scores) <= 1
        assert (outcome.cents_per_item, outcome.assignments, outcome.hours) == (70, 420, 3.5)
        assert outcome.control_correlation > 0.85
    assert "$42.00" in words_of(compared_types.show(found))


def test_a_comparison_needs_two_types_with_votes():
    all_data = [
        data_of(planted_results("score")),
        data_of(replace(planted_results("rank"), votes=[])),
    ]
    with pytest.raises(NotEnoughData, match="two question types"):
        compared_types.measure(all_data)


@pytest.mark.parametrize("section", TWO_SIDED)
def test_an_analysis_of_two_sides_says_so_to_three_labels(section):
    campaign = make_campaign(task={"labels": ("a", "b", "c")})
    results = make_results(make_items(1), votes=[Vote("i0", "w", "c")], campaign=campaign)
    with pytest.raises(NotEnoughData, match="two labels"):
        section.measure(data_of(results))


def all_alike(vote):
    higher, lower = sorted([vote.item, vote.loser]) if vote.loser else (vote.item, None)
    alike = "normal" if isinstance(vote.value, str) else 4.0
    return replace(vote, item=higher, loser=lower, value=vote.value if lower else alike)


ODD_DATA = {
    "no votes": lambda results: replace(results, votes=[]),
    "one vote": lambda results: replace(results, votes=results.votes[:1]),
    "one worker": lambda results: replace(
        results, votes=[vote for vote in results.votes if vote.worker == "good0"]
    ),
    "no controls": lambda results: replace(
        results, controls=[], votes=[vote for vote in results.votes if vote.item[0] == "i"]
    ),
    "only controls": lambda results: replace(
        results, votes=[vote for vote in results.votes if vote.item[0] == "c"]
    ),
    "all alike": lambda results: replace(results, votes=list(map(all_alike, results.votes))),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("change", ODD_DATA)
@pytest.mark.parametrize("type_name", TYPE_NAMES)
def test_odd_data_gives_finite_figures_or_says_what_is_needed(type_name, change):
    data = data_of(ODD_DATA[change](planted_results(type_name, items=12)))
    for section in [*TWO_SIDED, varied_items]:
        try:
            said = words_of(section.show(section.measure(data)))
        except NotEnoughData as error:
            said = str(error)
            assert said.startswith("Needs ")
        assert not {"nan", "inf", "None", *WORKERS} & set(re.findall(r"\w+", said))
