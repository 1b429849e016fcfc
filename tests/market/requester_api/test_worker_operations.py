from datetime import timedelta

import pytest

from mturk_pipeline.market.requirements import MASTERS
from tests.market.parties import DAY, HOUR, START, found, need, refused

ONLY_SUBMITTED = "This operation can be called with a status of: Submitted"


def test_only_handed_in_work_is_visible(any_world):
    world = any_world
    hit_id, ada, bo = world.publish(MaxAssignments=2), world.worker(), world.worker()
    done, held = ada.accept(), bo.accept()
    world.wait(42)
    ada.submit(done, label="a < b & ü")
    (listed,) = world.mturk.list_assignments_for_hit(HITId=hit_id)["Assignments"]
    reply = world.mturk.get_assignment(AssignmentId=done)
    assert (reply["Assignment"], reply["HIT"]["HITId"]) == (listed, hit_id)
    assert (listed["WorkerId"], listed["AssignmentStatus"]) == (ada.id, "Submitted")
    assert listed["SubmitTime"] - listed["AcceptTime"] == timedelta(seconds=42)
    assert "<FreeText>a &lt; b &amp; &#252;</FreeText>" in listed["Answer"]
    approved = world.mturk.list_assignments_for_hit(HITId=hit_id, AssignmentStatuses=["Approved"])
    assert approved["Assignments"] == []
    with refused("InvalidAssignmentState", "Reviewable,Approved,Rejected"):
        world.mturk.get_assignment(AssignmentId=held)
    with refused("InvalidAssignmentState", "status of: null"):
        world.mturk.approve_assignment(AssignmentId=held)
    with refused("AssignmentDoesNotExist", "Assignment 3A does not exist."):
        world.mturk.get_assignment(AssignmentId="3A")


def test_approval_pays_once_and_cannot_be_taken_back(any_world):
    world = any_world
    world.publish()
    ada = world.worker()
    done = ada.work()
    world.mturk.approve_assignment(AssignmentId=done, RequesterFeedback="Good <work>")
    with refused("InvalidAssignmentState", ONLY_SUBMITTED):
        world.mturk.approve_assignment(AssignmentId=done, OverrideRejection=True)
    with refused("InvalidAssignmentState", ONLY_SUBMITTED):
        world.mturk.reject_assignment(AssignmentId=done, RequesterFeedback="No.")
    assert world.balance() == ("99.40", "0.00")
    page = ada.get("/earnings")
    assert found(r'id="owed">(.*?)<', page) == "$0.50"
    assert "Good &lt;work&gt;" in page.text


def test_a_rejection_costs_nothing_and_can_be_overridden_for_thirty_days(world):
    world.publish(), world.publish()
    ada = world.worker()
    early, late = ada.work(), ada.work()
    for each in (early, late):
        world.mturk.reject_assignment(AssignmentId=each, RequesterFeedback="Empty.")
    assert world.balance() == ("100.00", "0.00")
    assert world.assignment(early)["RejectionTime"] == START
    with refused("InvalidAssignmentState", ONLY_SUBMITTED):
        world.mturk.approve_assignment(AssignmentId=early)
    world.mturk.approve_assignment(AssignmentId=early, OverrideRejection=True)
    assert world.assignment(early)["AssignmentStatus"] == "Approved"
    world.wait(31 * DAY)
    with refused("InvalidAssignmentState", "30 days"):
        world.mturk.approve_assignment(AssignmentId=late, OverrideRejection=True)
    assert world.balance() == ("99.40", "0.00")


@pytest.mark.parametrize("delay", [0, HOUR])
def test_unreviewed_work_is_approved_when_its_delay_ends(any_world, delay):
    world = any_world
    world.publish(AutoApprovalDelayInSeconds=delay)
    done = world.worker().work()
    if delay:
        world.wait(delay - 1)
        assert world.assignment(done)["AssignmentStatus"] == "Submitted"
        world.wait(DAY)
    assert world.assignment(done)["ApprovalTime"] == START + timedelta(seconds=delay)
    assert world.balance() == ("99.40", "0.00")


def test_work_held_too_long_goes_to_someone_else(any_world):
    world = any_world
    world.publish()
    slow, quick = world.worker(), world.worker()
    held = slow.accept()
    world.wait(599)
    assert quick.accept() is None
    world.wait(1)
    assert slow.submit(held).status_code == 409
    assert quick.work() != held


@pytest.mark.parametrize(
    ("hit", "held"),
    [
        ({"Reward": "0.50"}, "0.60"),
        ({"Reward": "0.01"}, "0.02"),
        ({"Reward": "0.52"}, "0.62"),
        ({"Reward": "0.53"}, "0.64"),
        ({"Reward": "0.50", "MaxAssignments": 10}, "7.00"),
        ({"Reward": "0.42", "QualificationRequirements": [need(MASTERS[0])]}, "0.53"),
    ],
)
def test_reward_and_fee_are_held_until_the_hit_expires(world, hit, held):
    world.publish(**hit)
    assert world.mturk.get_account_balance()["OnHoldBalance"] == held
    world.wait(HOUR)
    assert world.balance() == ("100.00", "0.00")


def test_a_bonus_is_paid_once_per_token_and_can_be_listed(any_world):
    world = any_world
    hit_id, ada = world.publish(), world.worker()
    bonus = {"WorkerId": ada.id, "AssignmentId": ada.work(), "BonusAmount": "2", "Reason": "Care"}
    world.mturk.send_bonus(**bonus, UniqueRequestToken="t")
    with refused("DuplicateCall", "idempotency"):
        world.mturk.send_bonus(**bonus, UniqueRequestToken="t")
    with refused("InsufficientFunds"):
        world.mturk.send_bonus(**bonus | {"BonusAmount": "81"})
    with refused("ParameterValidationError", "was not done by"):
        world.mturk.send_bonus(**bonus | {"WorkerId": world.enrol()})
    assert world.balance() == ("97.00", "0.60")
    for key in ({"HITId": hit_id}, {"AssignmentId": bonus["AssignmentId"]}):
        payments = world.mturk.list_bonus_payments(**key)["BonusPayments"]
        assert payments == [bonus | {"BonusAmount": "2.00", "GrantTime": START}]
    assert "Care" in ada.get("/earnings").text


def test_a_block_keeps_a_worker_from_that_requester_without_saying_why(world):
    world.publish(), world.publish()
    ada = world.worker()
    held = ada.accept()
    world.mturk.create_worker_block(WorkerId=ada.id, Reason="Too quick")
    blocks = world.mturk.list_worker_blocks()["WorkerBlocks"]
    assert blocks == [{"WorkerId": ada.id, "Reason": "Too quick"}]
    assert ada.submit(held).is_success
    assert ada.accept() is None
    messages = ada.get("/messages").text
    assert "no longer accept" in messages
    assert "Too quick" not in messages
    for _ in range(2):
        world.mturk.delete_worker_block(WorkerId=ada.id)
    assert ada.accept()


def test_messages_reach_only_workers_whose_work_was_reviewed(world):
    world.publish()
    ada, stranger = world.worker(), world.worker()
    world.mturk.approve_assignment(AssignmentId=ada.work())
    reply = world.mturk.notify_workers(
        Subject="More soon", MessageText="<b>Tomorrow</b>", WorkerIds=[ada.id, stranger.id]
    )
    assert [each["WorkerId"] for each in reply["NotifyWorkersFailureStatuses"]] == [stranger.id]
    assert "unread" in ada.get("/").text
    assert "&lt;b&gt;Tomorrow" in ada.get("/messages").text
    assert "unread" not in ada.get("/").text
    assert "Tomorrow" not in stranger.get("/messages").text
