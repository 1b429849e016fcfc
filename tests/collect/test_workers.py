from decimal import Decimal

from mturk_pipeline import api
from mturk_pipeline.campaign.settings import BonusSettings
from mturk_pipeline.collect.bonuses import good_runs
from mturk_pipeline.collect.progress import Outcome
from tests.collect import promises
from tests.collect.world import lie, truth


def test_requirements_in_the_campaign_reach_every_hit(make_world):
    world = make_world(items=2)
    own = world.call(
        "CreateQualificationType", Name="Nurse", Description="-", QualificationTypeStatus="Active"
    )["QualificationType"]["QualificationTypeId"]
    nurse = {"id": own, "comparator": "GreaterThan", "values": [3]}
    world.edit(workers={"approval_rate": 95, "locales": ["GB", "US-CA"], "qualifications": [nurse]})
    world.poll()
    found = {
        each["QualificationTypeId"]: each for each in world.hits()[0]["QualificationRequirements"]
    }
    assert found[own]["IntegerValues"] == [3]
    assert found["000000000000000000L0"]["IntegerValues"] == [95]
    assert found["00000000000000000071"]["LocaleValues"] == [
        {"Country": "GB"},
        {"Country": "US", "Subdivision": "CA"},
    ]


def test_a_worker_significantly_below_the_floor_is_paid_and_gets_no_more_hits(make_world):
    world = make_world(items=20)
    (worker,) = world.new_workers(1)
    done = 0
    while world.poll() and world.work(worker, lie, limit=1):
        done += 1
    # At the floor of 0.625, three misses in a row have a chance of 5.3% and four of 2.0%.
    assert done == 4
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"] * 4
    assert not world.call("ListWorkerBlocks")["WorkerBlocks"]


def test_empty_answers_cannot_be_repeated_for_pay(make_world):
    world = make_world(items=20)
    (worker,) = world.new_workers(1)
    world.poll()
    world.work(worker, limit=4, fields=[("comment", "")])
    world.poll()
    assert not world.accept(worker)


def test_the_user_can_exclude_a_good_worker_and_restore_a_poor_one(make_world):
    world = make_world(items=20)
    good, poor = world.new_workers(2)
    world.poll()
    world.work(good, limit=5)
    world.work(poor, lie, limit=5)
    world.poll()
    listed = {worker.id: worker for worker in api.list_workers(world.file)}
    assert (listed[good].accuracy, listed[good].pay) == (1, Decimal("0.50"))
    # Five of five: the quantiles of Beta(5, 1) are fifth roots.
    assert abs(listed[good].weight - 0.375**0.2) < 1e-9
    assert abs(listed[good].accuracy_low - 0.025**0.2) < 1e-9
    assert (listed[poor].weight, listed[poor].standing) == (0, "below the floor")
    api.exclude_worker(world.file, listed[good].pseudonym)
    api.restore_worker(world.file, poor)
    world.poll()
    assert not world.accept(good)
    assert world.accept(poor)


def test_rejection_gives_feedback_and_the_lost_votes_are_bought_again(make_world):
    world = make_world(items=10, workers={"reject": True, "reject_feedback": "Please read first."})
    poor, *others = world.new_workers(3)
    assert world.run({poor: lie} | dict.fromkeys(others, truth)) == Outcome.DONE
    theirs = [each for each in world.assignments() if each["WorkerId"] == poor]
    assert {(each["AssignmentStatus"], each["RequesterFeedback"]) for each in theirs} == {
        ("Rejected", "Please read first.")
    }
    assert (world.status().votes, world.status().settled) == (20, 10)
    promises.check_at_the_end(world)


def test_one_missed_control_is_no_ground_for_rejection(make_world):
    world = make_world(items=2, workers={"reject": True})
    world.poll()
    world.work(world.new_workers(1)[0], lie)
    world.poll()
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"]


def test_a_repeated_control_counts_only_the_first_time(make_world):
    world = make_world(items=8, controls=1)
    (worker,) = world.new_workers(1)
    world.poll()
    world.work(worker, limit=1)
    world.wait(seconds=5)
    world.work(worker, lie)
    world.poll()
    (listed,) = api.list_workers(world.file)
    assert (listed.assignments, listed.controls, listed.accuracy) == (4, 1, 1)


def test_each_good_run_of_controls_earns_one_bonus_whose_fee_is_in_the_budget(make_world):
    world = make_world(items=14, workers={"bonus": {"amount": 0.5, "controls": 3}})
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.DONE
    assert [bonus["BonusAmount"] for bonus in world.bonuses()] == ["0.50"] * 4
    assert world.status().spent == 14 * Decimal("0.12") + 4 * Decimal("0.60")
    promises.check_at_the_end(world)


def test_a_tight_budget_still_covers_every_bonus_that_is_earned(make_world):
    world = make_world(items=20, budget=2, workers={"bonus": {"amount": 0.25, "controls": 1}})
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.OUT_OF_BUDGET
    assert len(world.bonuses()) == len(world.assignments()) == 4


def test_runs_do_not_overlap_and_a_poor_one_earns_nothing():
    bonus = BonusSettings(amount=1, controls=3, accuracy=0.6)
    marks = [True, True, False, False, False, True, True, True, True, True]
    assert list(good_runs(marks, 0, bonus)) == [3, 9]
    assert list(good_runs(marks, 3, bonus)) == [9]


def test_when_everyone_is_excluded_the_controls_are_put_in_doubt(make_world):
    world = make_world(items=40, hit={"max_open": 10})
    world.run(dict.fromkeys(world.new_workers(2), lie), polls=4)
    assert "Every worker so far is excluded" in world.status().notes[0]
