"""What the marketplace has and the database lacks, and HITs whose terms are out of date."""

import shutil
from decimal import Decimal

import pytest

from mturk_pipeline import api
from mturk_pipeline.collect import planning
from tests.collect.promises import check_at_the_end, check_the_budget
from tests.collect.world import lies_on_items, truth

TASK = {"title": "Yes or no?", "labels": ["yes", "no"]}


def on_offer(world):
    return [hit for hit in world.hits() if hit["HITStatus"] == "Assignable"]


def restore(world, backup):
    world.engine.dispose()
    for file in world.folder.glob("campaign.db*"):
        file.unlink()
    shutil.copy(backup, world.folder / "campaign.db")
    world.restart()
    world.collector.connect()


@pytest.mark.parametrize("task", [TASK, {"title": "Order", "type": "rank"}])
def test_hits_published_since_a_backup_are_taken_over_with_their_answers_and_cost(make_world, task):
    world = make_world(items=30, budget=3, hit={"max_open": 2}, task=task)
    crowd = dict.fromkeys(world.new_workers(2), truth)
    world.poll()
    backup = api.backup(world.file, world.folder / "backup.db")
    world.run(crowd, polls=3)
    world.poll()
    before = world.status()
    assert before.assignments >= 12

    restore(world, backup)
    assert world.status().spent + world.status().reserved == before.spent + before.reserved
    world.set_stopping(True)
    assert world.run({}) == "stopped"
    after = world.status()
    assert (after.spent, after.votes, after.settled) == (before.spent, before.votes, before.settled)
    assert not on_offer(world)

    world.set_stopping(False)
    assert world.run(crowd) == "out of budget"
    check_the_budget(world)


@pytest.mark.parametrize("max_open", [2, 20])
def test_a_bonus_paid_since_a_backup_is_not_paid_again(make_world, max_open):
    bonus = {"amount": 1, "controls": 2, "accuracy": 1}
    world = make_world(items=10, hit={"max_open": max_open}, workers={"bonus": bonus})
    crowd = world.new_workers(2)
    world.poll()
    backup = api.backup(world.file, world.folder / "backup.db")
    for _ in range(5):
        for worker in crowd:
            world.work(worker, limit=1)
        world.poll(2)
    assert len(world.bonuses()) == 4

    world.wait(hours=25)
    restore(world, backup)
    assert world.run({}) == "done"
    world.poll(4)
    assert len(world.bonuses()) == 4
    assert world.status().spent * 100 == world.charged_cents() == 10 * 12 + 4 * 120


def test_a_worker_who_gets_anothers_number_after_a_restore_gets_their_own_bonus(make_world):
    world = make_world(items=4, workers={"bonus": {"amount": 1, "controls": 1, "accuracy": 1}})
    first, second = sorted(world.new_workers(2))
    world.poll()
    backup = api.backup(world.file, world.folder / "backup.db")
    world.work(second, limit=1)
    world.poll(2)
    world.work(first, limit=1)
    world.call("ApproveAssignment", AssignmentId=world.assignments()[1]["AssignmentId"])

    restore(world, backup)
    world.poll(2)
    assert sorted(bonus["WorkerId"] for bonus in world.bonuses()) == [first, second]


def test_a_hit_that_was_only_planned_at_a_backup_is_not_published_again(make_world):
    world = make_world(items=2)
    planning.plan(world.collector._context())
    backup = api.backup(world.file, world.folder / "backup.db")
    world.poll()

    world.wait(hours=25)
    restore(world, backup)
    world.poll(3)
    assert len(world.hits()) == world.status().open_hits == 1


def test_bonuses_on_a_hit_that_was_only_planned_at_a_backup_are_not_paid_again(make_world):
    world = make_world(items=2, workers={"bonus": {"amount": 1, "controls": 1, "accuracy": 1}})
    planning.plan(world.collector._context())
    backup = api.backup(world.file, world.folder / "backup.db")
    world.poll()
    # In this order, so that their numbers differ after the restore.
    for worker in sorted(world.new_workers(2), reverse=True):
        world.work(worker)
        world.poll()

    world.wait(hours=25)
    restore(world, backup)
    assert (world.run({}), len(world.bonuses())) == ("done", 2)
    check_at_the_end(world)


def test_a_hit_that_was_withdrawn_since_a_backup_is_offered_again(make_world):
    world = make_world(items=2)
    world.poll()
    backup = api.backup(world.file, world.folder / "backup.db")
    world.set_stopping(True)
    assert world.run({}) == "stopped"

    restore(world, backup)
    assert world.run(dict.fromkeys(world.new_workers(2), truth), polls=5) == "done"


def test_an_extension_since_a_backup_is_counted_before_more_is_bought(make_world):
    world = make_world(items=2)
    ann, bob = world.new_workers(2)
    world.poll()
    world.call(
        "CreateAdditionalAssignmentsForHIT",
        HITId=world.hits()[0]["HITId"],
        NumberOfAdditionalAssignments=3,
    )
    world.collector.connect()
    assert world.status().reserved == Decimal("0.60")
    assert world.run({ann: truth, bob: truth}) == "done"


def test_our_own_bonus_is_counted_once_in_any_language(make_world):
    task = {"title": "?", "labels": ["yes", "no"], "language": "de"}
    bonus = {"amount": 1, "controls": 1, "accuracy": 1}
    world = make_world(items=2, task=task, workers={"bonus": bonus})
    world.run(dict.fromkeys(world.new_workers(2), truth))
    world.poll(4)
    assert world.status().spent * 100 == world.charged_cents() == 2 * (12 + 120)


def test_a_bonus_sent_by_hand_is_counted_once(make_world):
    world = make_world(items=2)
    world.run(dict.fromkeys(world.new_workers(2), truth))
    work = world.assignments()[0]
    for _ in range(2):
        ids = {name: work[name] for name in ("WorkerId", "AssignmentId")}
        world.call("SendBonus", **ids, BonusAmount="0.50", Reason="Thank you.")
        world.poll(4)
    assert world.status().spent == Decimal("1.44") == Decimal(world.charged_cents()) / 100
    assert max(each.pay for each in api.list_workers(world.file)) == Decimal("1.10")


@pytest.mark.parametrize(
    ("edit", "field", "shown"),
    [
        ({"task": TASK | {"instructions": "Read it twice."}}, "Question", "Read it twice."),
        (
            {"task": TASK | {"examples": [{"text": "A sample.", "label": "no"}]}},
            "Question",
            "A sample.",
        ),
        ({"hit": {"reward": "0.25"}}, "Reward", "0.25"),
        ({"hit": {"reward": "0.05"}}, "Reward", "0.05"),
    ],
)
def test_corrected_terms_replace_the_hits_that_nobody_holds(make_world, edit, field, shown):
    world = make_world(items=6)
    ann, bob = world.new_workers(2)
    world.poll()
    held = world.accept(ann)
    world.edit(**edit)
    world.poll(4)
    assert len(on_offer(world)) == 2
    assert all(shown in hit[field] for hit in on_offer(world))
    world.submit(ann, held)
    assert world.run({ann: truth, bob: truth}) == "done"
    assert world.status().votes == 12
    check_at_the_end(world)


def test_an_edit_that_workers_do_not_see_replaces_nothing(make_world):
    world = make_world()
    world.poll()
    world.edit(budget=90, policy={"max_votes": 7}, hit={"reward": "0.1", "max_open": 150})
    world.poll(3)
    assert len(world.hits()) == len(on_offer(world)) == 2


def test_a_corrected_example_reaches_the_tutorial(make_world):
    def task(text):
        return TASK | {"tutorial": True, "examples": [{"text": text, "label": "no"}]}

    world = make_world(task=task("Old."))
    world.poll()
    world.edit(task=task("New."))
    world.poll()
    types = world.listing(
        "ListQualificationTypes",
        "QualificationTypes",
        MustBeRequestable=False,
        MustBeOwnedByCaller=True,
    )
    assert ["New." in each["Test"] for each in types if "Test" in each] == [True]


def test_stopping_goes_on_when_the_clock_steps_back(make_world):
    world = make_world()
    world.poll()
    world.set_stopping(True)
    world.poll(2)
    world.wait(hours=-1)
    assert world.run({}, polls=6) == "stopped"


def test_a_tie_among_three_colleagues_goes_to_the_third(make_world):
    world = make_world(policy={"max_votes": 3})
    ann, bob, cy = world.new_workers(3)
    assert world.run({ann: truth, bob: lies_on_items, cy: truth}) == "done"
    rows = api.export(world.file, include_disputed=True).rows
    assert [(row[2], row[3]) for row in rows] == [(truth(row[0]), 3) for row in rows]
