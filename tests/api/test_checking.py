from decimal import Decimal

import pytest
from PIL import Image

from mturk_pipeline import api
from mturk_pipeline.errors import PipelineError
from tests.collect.world import write_controls, write_rows
from tests.processes.lab import Lab


@pytest.fixture
def campaign(tmp_path):
    return Lab(tmp_path).campaign


def test_the_estimate_follows_amazons_fees_and_touches_no_database(campaign):
    file = campaign(items=101, marketplace="sandbox", hit={"reward": 0.5})
    found = api.check(file)
    assert (found.hits, found.least_cost) == (51, 51 * 2 * Decimal("0.60"))
    assert (found.most_cost, found.hourly_pay) == (51 * 9 * Decimal("0.60"), 50)
    assert not list(file.parent.glob("*.db"))


def test_low_pay_few_controls_and_a_short_budget_are_each_noted(campaign):
    file = campaign(items=100, budget=1, hit={"reward": 0.02})
    write_controls(file.parent, 5)
    notes = " ".join(api.check(file).notes)
    assert "Pay is low: $2.00 an hour. A 'hit.reward' of $0.08 would give $8.00." in notes
    assert "Too few controls: with 5" in notes
    assert "will cover about 33 of the 100 items" in notes


@pytest.mark.parametrize(("hit", "pay"), [({}, 5), ({"seconds_per_item": 6}, 20)])
def test_the_hourly_pay_allows_for_every_question(tmp_path, hit, pay):
    task = {"title": "?", "questions": [{"name": name, "labels": ["a", "b"]} for name in "xy"]}
    file = api.make_campaign(tmp_path / "two", items=[{"text": "x"}], task=task, hit=hit, budget=1)
    assert api.check(file).hourly_pay == pay


@pytest.mark.parametrize(("types", "least"), [(["multilabel"], 2), (["classify"] * 2, 1)])
def test_no_adaptive_saving_is_promised_where_hits_are_answered_whole(tmp_path, types, least):
    questions = [{"name": f"q{n}", "type": t, "labels": ["a", "b"]} for n, t in enumerate(types)]
    task, items = {"title": "?", "questions": questions}, [{"text": f"x {n}"} for n in range(30)]
    usual, adaptive = (
        api.check(
            api.make_campaign(tmp_path / n, items=items, task=task, policy={"name": n}, budget=9)
        )
        for n in ("agreement", "adaptive")
    )
    assert (adaptive.least_cost, adaptive.likely_cost) == (least, usual.likely_cost)


def test_a_target_cost_that_a_question_would_ignore_is_refused(tmp_path):
    task = {"title": "?", "type": "multilabel", "labels": ["a", "b"]}
    policy = {"name": "adaptive", "target_cost": 1}
    with pytest.raises(PipelineError, match="target_cost works only for classes and pairs"):
        api.make_campaign(tmp_path / "s", items=[{"text": "x"}], task=task, policy=policy, budget=9)


def test_the_cost_allows_for_bonuses(campaign):
    plain = api.check(campaign(items=100))
    found = api.check(campaign(items=100, workers={"bonus": {"amount": 1, "controls": 10}}))
    assert found.least_cost == plain.least_cost
    assert 10 < found.likely_cost - plain.likely_cost < 20
    # 50 HITs, each with one control and at most nine assignments.
    assert found.most_cost - plain.most_cost == 45


def test_a_larger_hit_is_likely_to_need_more_assignments(campaign):
    small, large = (api.check(campaign(items=90, hit={"items": places})) for places in (2, 10))
    assert 1.1 < small.likely_cost / small.least_cost < 1.4
    assert 2.2 < large.likely_cost / large.least_cost < 2.9


def test_a_sound_campaign_gets_no_note(campaign):
    found = api.check(campaign())
    assert (found.notes, found.hits_before_a_repeat) == ([], 8)


def test_local_images_are_refused_for_a_marketplace_that_cannot_serve_them(campaign):
    file = campaign(marketplace="http://127.0.0.1:1", controls=None, hit={"controls": 0})
    Image.new("RGB", (4, 4)).save(file.parent / "a.png")
    write_rows(file.parent / "items.csv", [("id", "image"), ("a", "a.png")])
    with pytest.raises(PipelineError, match="list their URLs"):
        api.check(file)
