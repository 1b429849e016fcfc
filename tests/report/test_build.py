import json
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings, strategies as st

from mturk_pipeline.records import Item, State, Vote
from tests.questions.building import make_campaign, make_controls, make_items
from tests.report.planting import planted_results
from tests.report.simulating import example_results, make_results, report_of, totals_of

# Too few items for a learning curve, which takes most of a report's time.
SMALL = {"items": 36, "controls": 30}


def headlines(report):
    return [answer.headline for answer in report.answers]


def lacking(report, task="classify"):
    return {key for key, figures in report.figures["tasks"][task].items() if "needs" in figures}


def test_a_full_campaign_opens_with_four_answers(example_report):
    figures = json.loads(json.dumps(example_report.figures, allow_nan=False))
    sections = figures["tasks"]["classify"]
    estimate = sections["labels"]["accuracy"]["settled"]
    quality, threshold, more, cost = example_report.answers
    assert f"90% interval {estimate['low']:.1%} to {estimate['high']:.1%}" in quality.detail
    assert (threshold.headline, more.headline) == ("Keep every vote", "Yes")
    assert cost.headline == f"${sections['cost']['spent_cents'] / 100:.2f}"
    assert figures["alpha"] == sections["agreement"]["alpha"] > 0.6
    assert figures["kappa_interval"][0] < figures["kappa"] < figures["kappa_interval"][1]
    assert lacking(example_report) <= {"expert_agreement", "twins"}


def test_no_worker_is_named(example_report):
    assert example_results().votes[0].worker.startswith("Simulated")
    assert "Simulated" not in example_report.html + json.dumps(example_report.figures)


def test_an_audit_leads_the_answer_on_quality():
    results = example_results(**SMALL)
    results = replace(results, votes=[replace(vote, value="normal") for vote in results.votes])
    results = replace(results, states=dict.fromkeys(results.states, State.SETTLED))
    whole = totals_of(results)
    audit = replace(whole.accuracy.settled, value=0.9)
    whole = replace(whole, accuracy=replace(whole.accuracy, audit=audit))
    assert headlines(report_of([results], whole))[0] == "90.0% right"


@pytest.mark.long
def test_the_same_votes_and_seed_give_the_same_report_in_any_order():
    results, shuffle = example_results(**SMALL), Random(0)
    parts = {name: getattr(results, name) for name in ("items", "controls", "votes")}
    shuffled = replace(
        results, **{name: shuffle.sample(part, len(part)) for name, part in parts.items()}
    )
    report = report_of([results])
    assert report_of([shuffled]) == report
    reseeded = report_of(
        [replace(results, campaign=results.campaign.model_copy(update={"seed": 1}))]
    )
    assert reseeded.figures["alpha"] == report.figures["alpha"]
    assert reseeded.figures["kappa"] != report.figures["kappa"]


@pytest.mark.parametrize("type_name", ["classify", "score", "rank", "compare"])
def test_an_empty_campaign_says_what_each_section_needs(type_name):
    results = make_results(make_items(3), campaign=make_campaign(type_name), states={})
    report = report_of([replace(results, question=each) for each in results.campaign.questions])
    assert (report.figures["alpha"], report.figures["kappa"]) == (None, None)
    assert headlines(report)[0] == "No labels yet"
    for task, sections in report.figures["tasks"].items():
        assert sections.keys() - lacking(report, task) == {"labels"}
        assert all(sections[key]["needs"].startswith("Needs ") for key in lacking(report, task))


def test_a_prolific_campaigns_cost_is_in_its_currency_with_its_fees():
    votes = [Vote("i0", "a", "normal")]
    results = make_results(make_items(1), votes=votes, spent_cents=60)
    report = report_of([replace(results, campaign=make_campaign(prolific={"currency": "GBP"}))])
    assert report.answers[-1].headline == "£0.60"
    assert "Prolific's fees are in it" in report.answers[-1].detail
    assert "Spent, with fees" in report.html
    assert "$0.60" not in report.html


@pytest.mark.parametrize(("workers", "answer"), [(2, "or 3 workers"), (99, "Spearman")])
def test_a_ranking_without_controls_is_judged_by_its_workers_correlation(workers, answer):
    results = planted_results("rank", items=12)
    ids = {item.id for item in results.items}
    crowd = sorted({vote.worker for vote in results.votes})[:workers]
    votes = [v for v in results.votes if {v.item, v.loser} <= ids and v.worker in crowd]
    report = report_of([replace(results, controls=[], votes=votes)])
    assert answer in report.answers[0].detail


@pytest.mark.long
def test_an_archive_without_confidence_times_or_cost_gets_the_rest():
    results = example_results(**SMALL)
    bare = [replace(vote, confidence=None, seconds=None) for vote in results.votes]
    report = report_of([replace(results, votes=bare, efforts={}, spent_cents=0)])
    assert lacking(report) - lacking(report_of([results])) == {
        "confidence",
        "thresholds",
        "difficulty",
        "cost",
    }
    assert "Needs votes that come with the worker&#39;s confidence." in report.html


@pytest.mark.parametrize(("right", "advice"), [(10, "Use “somewhat”"), (16, "Keep every vote")])
def test_without_text_the_threshold_is_chosen_by_the_votes_accuracy(right, advice):
    controls = [replace(each, text="") for each in make_controls(["normal"] * 20)]
    votes = [
        Vote(f"c{n}", "a", "normal" if n < right else "abnormal", confidence=0.5) for n in range(20)
    ]
    assert headlines(report_of([make_results([Item("image")], controls, votes)]))[1] == advice


def test_a_comparison_of_images_answers_for_each_type_and_asks_for_no_text():
    type_names = ("classify", "score", "rank")
    votes = {"classify": [Vote("c0", "a", "normal", confidence=1)]}
    results = [replace(planted_results(p, items=12), votes=votes.get(p, [])) for p in type_names]
    *qualities, threshold, _ = report_of(results).answers
    assert [answer.question.split()[-2] for answer in qualities] == list(type_names)
    assert threshold.headline == "Keep every vote"


@pytest.mark.parametrize(("right", "headline"), [(6, "Yes"), (9, "Probably not")])
def test_without_text_the_controls_say_whether_more_votes_would_help(right, headline):
    controls = [replace(each, text="") for each in make_controls(["normal"] * 27)]
    votes = [
        Vote(f"c{n}", f"w{w}", "normal" if (n + w) % 9 < right else "abnormal")
        for n in range(27)
        for w in range(9)
    ]
    votes += [Vote("image", f"w{w}", "normal") for w in range(3)]
    more = report_of([make_results([Item("image")], controls, votes)]).answers[-2]
    assert (more.question, more.headline) == ("Would more votes help?", headline)
    assert "3.0 votes" in more.detail


def test_pairs_with_a_text_get_no_classifier_and_a_threshold_by_their_votes():
    votes = [Vote("i0", worker, "left", confidence=1) for worker in "ab"]
    controls, campaign = make_controls(["left", "right"]), make_campaign("pairwise")
    report = report_of([make_results(make_items(1), controls, votes, campaign=campaign)])
    assert headlines(report)[1:-1] == ["Keep every vote"]
    sections = report.figures["tasks"]["pairwise"]
    assert sections.keys().isdisjoint({"classifier", "experts_and_crowd", "thresholds"})


@settings(max_examples=12)
@given(st.integers(0, 10_000))
def test_any_small_campaign_gets_a_report(seed):
    chance, labels = Random(seed), ("a", "b", "c")
    texts = ["", "!", "one", "two words", "one more word"]
    items = [Item(f"i{n}", chance.choice(texts)) for n in range(chance.randint(1, 14))]
    controls = [
        Item(f"c{n}", chance.choice(texts), truth=chance.choice(labels))
        for n in range(chance.randint(0, 6))
    ]
    votes = [
        Vote(
            item.id,
            f"w{worker}",
            chance.choice(labels[: 1 + seed % 3]),
            confidence=chance.choice([None, 0.5, 0.7, 1]),
            seconds=chance.choice([None, 0, 5]),
        )
        for item in (*items, *controls)
        for worker in range(chance.randint(0, 3))
    ]
    campaign = make_campaign(task={"labels": labels})
    report = report_of([make_results(items, controls, votes, campaign=campaign)])
    figures = json.loads(json.dumps(report.figures, allow_nan=False))
    assert figures["votes"] + figures["control_votes"] == len(votes)
    assert "nan" not in report.html.split("</style>")[1].split("base64")[0].lower()
