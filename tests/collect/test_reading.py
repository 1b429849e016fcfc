import pytest
from sqlalchemy import event

from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.market import work
from mturk_pipeline.mturk.documents import html_question
from tests.collect import promises
from tests.collect.world import lies_on_items, truth


def test_reviewable_hits_beyond_the_first_page_are_collected_in_one_poll(make_world):
    world = make_world(items=105, hit={"items": 2}, policy={"min_votes": 1})
    world.poll()
    assert world.work(world.new_workers(1)[0]) == 105
    assert world.poll() == Outcome.DONE


def test_workers_beyond_the_first_page_of_a_hit_are_paid(make_world):
    world = make_world(items=2, policy={"min_votes": 60, "max_votes": 60})
    world.poll()
    (hit,) = world.hits()
    world.call(
        "CreateAdditionalAssignmentsForHIT", HITId=hit["HITId"], NumberOfAdditionalAssignments=45
    )
    for worker in world.new_workers(105):
        world.work(worker)
    assert world.poll() == Outcome.DONE
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"] * 105
    assert world.status().spent * 100 == world.charged_cents() == 105 * 14


def test_a_lone_workers_half_filled_hits_are_paid_at_the_next_poll(make_world):
    world = make_world(items=60)
    world.poll(4)
    world.work(world.new_workers(1)[0], limit=22)
    world.poll()
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"] * 22


def test_rotation_reaches_a_half_filled_hit_wherever_it_is(make_world):
    world = make_world(items=60)
    world.poll()
    (worker,) = world.new_workers(1)
    world.submit(worker, world.market.write(work.accept, worker, hit_id=world.hits()[-1]["HITId"]))
    world.poll(6)
    assert world.status().assignments == 1


def test_an_idle_poll_costs_the_same_however_many_hits_are_open(make_world):
    costs = []
    for open_hits in (10, 150):
        world = make_world(items=2 * open_hits, hit={"max_open": open_hits})
        world.poll(2)
        assert world.status().open_hits == open_hits
        queries = []
        event.listen(world.engine, "before_cursor_execute", lambda *_, q=queries: q.append(1))
        world.calls.clear()
        world.poll(3)
        costs.append((dict(world.calls), len(queries)))
    assert costs[0] == costs[1]


def test_a_busy_crowd_costs_at_most_four_calls_an_assignment(make_world):
    world = make_world(items=40)
    answers = [truth, lies_on_items, truth, truth]
    for worker, answer in zip(world.new_workers(4), answers, strict=True):
        world.poll()
        world.work(worker, answer)
    assert world.poll() == Outcome.DONE
    assert world.calls.total() / world.status().assignments <= 4


def test_other_peoples_hits_in_the_account_are_never_touched(make_world):
    world = make_world(items=2)
    theirs = world.call(
        "CreateHIT",
        Title="Yes or no?",
        Description="Someone else's",
        Reward="0.10",
        Question=html_question("<!DOCTYPE html><p>Theirs</p>"),
        AssignmentDurationInSeconds=600,
        LifetimeInSeconds=6000,
    )["HIT"]
    crowd = world.new_workers(2)
    world.work(crowd[0], fields=[("opinion", "fine")])
    assert world.run(dict.fromkeys(crowd, truth)) == Outcome.DONE
    assert world.call("GetHIT", HITId=theirs["HITId"])["HIT"]["HITStatus"] == "Reviewable"
    assert [each["AssignmentStatus"] for each in world.assignments(theirs)] == ["Submitted"]
    assert world.status().assignments == 2


def test_a_hit_deleted_elsewhere_is_reported_and_its_items_are_posted_again(make_world):
    world = make_world(items=2)
    world.poll()
    (hit,) = world.hits()
    world.call("UpdateExpirationForHIT", HITId=hit["HITId"], ExpireAt=0)
    world.call("DeleteHIT", HITId=hit["HITId"])
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.DONE
    status = world.status()
    assert (status.settled, status.deleted_hits) == (2, 1)
    assert any("deleted 1 HIT" in note for note in status.notes)


@pytest.mark.parametrize("answer", ["", "<QuestionFormAnswers><Answer>", "\0", "\ud83d", "<a/>"])
def test_an_unreadable_answer_is_kept_paid_shown_and_bought_again(make_world, answer):
    world = make_world(items=2)
    unlucky, *others = world.new_workers(3)

    def damage(operation, request):
        status, reply = world.deliver(operation, request)
        for each in reply.get("Assignments", []):
            each["Answer"] = answer if each["WorkerId"] == unlucky else each["Answer"]
        return status, reply

    world.wire = damage
    assert world.run(dict.fromkeys([unlucky, *others], truth)) == Outcome.DONE
    status = world.status()
    assert (status.settled, status.votes, status.unreadable_answers) == (2, 4, 1)
    assert any("is unreadable" in note for note in status.notes)
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"] * 3


def test_work_that_is_unknown_just_after_submission_is_approved_at_a_later_poll(make_world):
    world = make_world(items=2)
    world.poll()
    for worker in world.new_workers(2):
        world.work(worker)
    unknown = (400, {"__type": "RequestError", "Message": "Assignment 3X does not exist."})
    world.wire = lambda operation, request: (
        unknown if "AssignmentId" in request else world.deliver(operation, request)
    )
    assert world.poll() == Outcome.UNFINISHED
    world.wire = world.deliver
    assert world.poll() == Outcome.DONE
    promises.check_at_the_end(world)


def test_work_whose_hit_is_deleted_before_its_review_counts_as_paid(make_world):
    world = make_world(items=2, policy={"min_votes": 1})

    def interfere(operation, request):
        if operation == "ApproveAssignment":
            world.call(operation, **request)
            world.call("DeleteHIT", HITId=world.hits()[0]["HITId"])
        return world.deliver(operation, request)

    world.wire = interfere
    assert world.run({world.new_workers(1)[0]: truth}) == Outcome.DONE
    assert world.status().spent * 100 == world.charged_cents() == 12


def test_work_that_was_auto_approved_while_the_daemon_was_down_counts_once(make_world):
    world = make_world(items=2)
    world.poll()
    for worker in world.new_workers(2):
        world.work(worker)
    world.wait(days=4)
    assert world.poll() == Outcome.DONE
    assert not world.calls["ApproveAssignment"]
    promises.check_at_the_end(world)


@pytest.mark.parametrize("when", ["ListAssignmentsForHIT", "ApproveAssignment"])
def test_work_rejected_elsewhere_costs_nothing_and_its_votes_are_bought_again(make_world, when):
    world = make_world(items=2, workers={"reject": True})
    rejected = []

    def interfere(operation, request):
        if operation == when and not rejected and (found := world.assignments()):
            rejected.append(found[0]["AssignmentId"])
            world.call("RejectAssignment", AssignmentId=rejected[0], RequesterFeedback="No.")
        return world.deliver(operation, request)

    world.wire = interfere
    assert world.run(dict.fromkeys(world.new_workers(3), truth)) == Outcome.DONE
    status = world.status()
    assert (status.assignments, status.rejected_assignments, status.votes) == (3, 1, 4)
    promises.check_at_the_end(world)
