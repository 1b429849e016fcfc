import pytest

from mturk_pipeline.market import merging, sessions, work
from mturk_pipeline.market.refusals import Refusal
from tests.market.parties import need, refused


def merge(world, duplicate, kept):
    world.market.write(merging.merge, duplicate, kept)


def test_the_requester_sees_one_worker_who_answers_no_hit_again(any_world):
    world = any_world
    both, one = (world.publish(MaxAssignments=3, AutoApprovalDelayInSeconds=0) for _ in range(2))
    ada, again = world.worker(), world.worker()
    ada.work(hit=both), again.work(hit=both)
    last = again.work(hit=one)
    merge(world, again.id, ada.id)
    listed = world.mturk.list_assignments_for_hit(HITId=both)["Assignments"]
    assert [each["WorkerId"] for each in (*listed, world.assignment(last))] == [ada.id] * 3
    assert (ada.accept(hit=one), ada.accept()) == (None, None)
    # A requester that knows only the old id still reaches the person.
    world.mturk.send_bonus(WorkerId=again.id, AssignmentId=last, BonusAmount="1", Reason="Good")
    world.mturk.notify_workers(WorkerIds=[again.id], Subject="Hello", MessageText="Thank you")
    assert "Thank you" in ada.get("/messages").text
    page = again.get("/earnings").text
    assert ada.id in page and 'id="owed">$2.50' in page
    world.market.write(sessions.end_all, ada.id)
    assert again.get("/earnings").status_code == 403


@pytest.mark.parametrize("submitted", [[], [0], [1]])
def test_a_hit_that_both_accounts_took_is_answered_once(world, submitted):
    hit, accounts = world.publish(MaxAssignments=2), [world.enrol(), world.enrol()]
    held = [world.market.write(work.accept, each) for each in accounts]
    for which in submitted:
        world.market.write(work.submit, accounts[which], held[which], [("label", "a")])
    merge(world, *accounts)
    assert len(world.market.read(work.accepted, accounts[1])) == 1 - len(submitted)
    assert world.hit(hit)["NumberOfAssignmentsAvailable"] == 1


def test_what_kept_either_account_out_keeps_the_person_out(any_world):
    world = any_world
    excluded, shared = world.qualification("Finished"), world.qualification("Number")
    world.publish(QualificationRequirements=[need(excluded, "DoesNotExist")])
    first, second, kept = world.enrol(), world.enrol(), world.enrol()
    for type_id, worker, value in ((excluded, first, 1), (shared, first, 1), (shared, kept, 2)):
        world.mturk.associate_qualification_with_worker(
            QualificationTypeId=type_id, WorkerId=worker, IntegerValue=value
        )
    merge(world, first, second)
    assert world.take(second) is None
    world.mturk.create_worker_block(WorkerId=first, Reason="Twice")
    merge(world, second, kept)
    assert world.market.read(merging.merged) == {
        first: kept,
        second: kept,
    }
    assert [each["WorkerId"] for each in world.mturk.list_worker_blocks()["WorkerBlocks"]] == [kept]
    score = world.mturk.get_qualification_score
    assert score(QualificationTypeId=shared, WorkerId=kept)["Qualification"]["IntegerValue"] == 2
    with refused("QualificationDoesNotExist"):
        score(QualificationTypeId=shared, WorkerId=first)
    with pytest.raises(Refusal, match="already one account"):
        merge(world, kept, first)


def test_a_qualification_for_a_merged_account_reaches_the_person(world):
    excluded, old, kept = world.qualification("Finished"), world.enrol(), world.enrol()
    merge(world, old, kept)
    for value in (1, 2):
        world.mturk.associate_qualification_with_worker(
            QualificationTypeId=excluded, WorkerId=old, IntegerValue=value
        )
    score = world.mturk.get_qualification_score(QualificationTypeId=excluded, WorkerId=kept)
    assert score["Qualification"]["IntegerValue"] == 1
