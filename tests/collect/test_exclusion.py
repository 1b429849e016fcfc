"""Whose votes count, and which controls they are marked by."""

from decimal import Decimal

import pytest

from mturk_pipeline import api
from mturk_pipeline.records import Vote
from tests.collect.promises import check_at_the_end
from tests.collect.world import lie, truth, write_campaign, write_controls, write_rows
from tests.stored import add_votes


def voters(world):
    return {row[1] for row in api.export_votes(world.file, worker_ids=True).rows}


def test_an_excluded_workers_votes_stop_counting_and_are_bought_again(make_world):
    world = make_world()
    ann, bob, cy = world.new_workers(3)
    assert world.run({ann: truth, bob: truth}) == "done"
    paid = world.status().spent
    api.exclude_worker(world.file, ann)
    status = api.status(world.file)
    assert (status.settled, status.waiting, status.votes, status.spent) == (0, 4, 4, paid)
    assert (api.export(world.file).rows, voters(world)) == ([], {bob})
    assert world.run({ann: truth, bob: truth, cy: truth}) == "done"
    assert [row[3] for row in api.export(world.file).rows] == [2] * 4
    assert voters(world) == {bob, cy}
    check_at_the_end(world)


def test_restoring_a_worker_settles_their_items_again_and_withdraws_the_new_hits(make_world):
    world = make_world()
    ann, bob = world.new_workers(2)
    world.run({ann: truth, bob: truth})
    before = api.export(world.file).rows
    api.exclude_worker(world.file, ann)
    world.poll()
    assert world.status().open_hits == 2
    api.restore_worker(world.file, ann)
    assert api.export(world.file).rows == before
    assert world.run({}) == "done"
    check_at_the_end(world)


def test_a_worker_who_falls_below_the_floor_has_settled_nothing(make_world):
    world = make_world(items=24)
    ann, bob, poor = world.new_workers(3)
    world.poll()
    world.work(ann)
    world.work(poor, lambda name: lie(name) if name.startswith("c") else truth(name))
    world.poll()
    assert (world.status().excluded_workers, world.status().settled) == (1, 0)
    assert world.run({ann: truth, bob: truth, poor: truth}) == "done"
    assert voters(world) == {ann, bob}
    check_at_the_end(world)


def test_reopened_items_are_bought_only_within_the_budget(make_world):
    world = make_world()
    ann, bob, cy = world.new_workers(3)
    assert world.run({ann: truth, bob: truth}) == "done"
    world.edit(budget=str(world.status().spent + Decimal("0.12")))
    api.exclude_worker(world.file, ann)
    world.run({cy: truth})
    assert world.status().settled < 4
    check_at_the_end(world)


def test_exclusion_survives_a_new_name(make_world):
    world = make_world()
    ann, bob = world.new_workers(2)
    world.run({ann: truth, bob: truth})
    api.exclude_worker(world.file, ann)
    world.rename("again")
    world.poll()
    assert (world.accept(ann), bool(world.accept(bob))) == (None, True)


def test_an_item_that_becomes_a_control_keeps_its_row_with_the_experts_label(make_world):
    world = make_world(items=3, controls=2)
    world.run(dict.fromkeys(world.new_workers(2), truth))
    controls = (world.folder / "controls.csv").read_text()
    (world.folder / "controls.csv").write_text(controls + "i1,Sentence i1.,no\n")
    expected = [("i0", "no", "settled"), ("i1", "no", "expert"), ("i2", "no", "settled")]

    def rows():
        return [(row[0], row[2], row[7]) for row in api.export(world.file).rows]

    assert rows() == expected
    world.edit()
    write_rows(
        world.folder / "items.csv",
        [("id", "text"), *((f"i{n}", f"Sentence i{n}.") for n in (0, 2))],
    )
    world.edit()
    assert sorted(rows()) == expected
    assert (world.status().items, world.status().controls) == (3, 3)


def test_a_held_item_that_becomes_a_control_brings_no_identifier_with_it(make_world):
    task = {"title": "?", "labels": ["yes", "no"]}
    world = make_world(items=2, controls=1, task=task)
    rows = [("id", "text", "note"), ("i0", "Sentence i0.", "None."), ("i1", "Sentence i1.", "")]
    write_rows(world.folder / "items.csv", [*rows, ("i2", "Sentence i2.", "Call 215-555-0147.")])
    (world.folder / "own.html").write_text(
        '{% extends "classify.html" %}'
        '{% block subject %}{{ item.text }} {{ item.columns.get("note") }}{% endblock %}'
    )
    world.edit(task=task | {"template": "own.html"})
    assert world.status().held == 1

    write_rows(world.folder / "items.csv", rows)
    controls = [("id", "text", "label"), ("i2", "Sentence i2.", "no")]
    write_rows(world.folder / "controls.csv", controls)
    world.edit()
    world.poll()
    (hit,) = world.hits()
    assert "Sentence i2." in hit["Question"]
    assert "555" not in hit["Question"]


@pytest.fixture
def with_a_wrong_control(make_world):
    """Eight good workers have answered twelve controls, of which c0 has the wrong label."""
    world = make_world(controls=12)
    write_controls(world.folder, 12, lambda name: lie(name) if name == "c0" else truth(name))
    add_votes(
        world.file, [Vote(f"c{n}", f"w{w}", truth(f"c{n}")) for n in range(12) for w in range(8)]
    )
    return world


def records(world):
    return {(each.controls, round(each.accuracy, 2)) for each in api.list_workers(world.file)}


def test_a_control_that_good_workers_miss_marks_nobody_and_is_listed(with_a_wrong_control):
    world = with_a_wrong_control
    status = api.status(world.file)
    assert status.doubtful_controls == ["c0"]
    assert any("'c0'" in note and "may be wrong" in note for note in status.notes)
    assert records(world) == {(11, 1)}
    assert [row[:3] for row in api.disputed(world.file).rows] == [("c0", "Sentence c0.", None)]


@pytest.mark.parametrize(("label", "accuracy"), [(lie("c0"), 0.92), (truth("c0"), 1)])
def test_an_expert_confirms_or_corrects_it(with_a_wrong_control, label, accuracy):
    world = with_a_wrong_control
    assert api.decide(world.file, [{"id": "c0", "label": label}]).still_disputed == 0
    write_campaign(world.folder, seed=1)
    assert (api.status(world.file).doubtful_controls, records(world)) == ([], {(12, accuracy)})


def test_correcting_it_in_its_file_is_enough(with_a_wrong_control):
    write_controls(with_a_wrong_control.folder, 12)
    assert records(with_a_wrong_control) == {(12, 1)}


def test_a_merged_accounts_controls_earn_no_second_bonus(make_world):
    world = make_world(items=12, workers={"bonus": {"amount": 1, "controls": 1, "accuracy": 1}})
    first, second = world.new_workers(2)
    world.poll()
    world.work(first, limit=3)
    world.poll(2)
    world.collector.merge_workers({first: second})
    world.work(second, limit=1)
    world.poll(4)
    (worker,) = api.list_workers(world.file)
    assert worker.controls >= 3
    assert world.charged_cents() == 4 * 12 + worker.controls * 120 == world.status().spent * 100
    assert worker.pay * 100 == 4 * 10 + worker.controls * 100


def test_only_the_first_answer_of_two_merged_accounts_counts(make_world):
    world = make_world()
    first, second = world.new_workers(2)
    assert world.run({first: truth, second: truth}) == "done"
    world.collector.merge_workers({second: first})
    status = world.status()
    assert (status.settled, status.votes, status.workers, status.assignments) == (0, 4, 1, 4)
