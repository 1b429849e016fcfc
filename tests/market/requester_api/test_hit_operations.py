import re
from datetime import timedelta

import pytest
from botocore.exceptions import ClientError

from mturk_pipeline.market import layouts
from tests.market.parties import (
    DAY,
    HIT_TYPE,
    HOUR,
    START,
    hit_request,
    html_question,
    need,
    refused,
)


def state(world, hit_id):
    hit = world.hit(hit_id)
    counters = (hit[f"NumberOfAssignments{name}"] for name in ("Available", "Pending", "Completed"))
    return hit["HITStatus"], *counters


def ids(reply):
    return [hit["HITId"] for hit in reply["HITs"]]


def test_a_hit_comes_back_as_it_was_created(any_world):
    question = html_question("<p>AT&T µg 😀</p>")
    request = hit_request(Reward="5.", Question=question, RequesterAnnotation="batch 1")
    created = any_world.mturk.create_hit(**request)["HIT"]
    assert any_world.mturk.get_hit(HITId=created["HITId"])["HIT"] == created
    assert re.fullmatch("3[A-Z0-9]{29}", created["HITId"])
    assert (created["Reward"], created["Question"]) == ("5.00", question)
    assert created["RequesterAnnotation"] == "batch 1"
    assert created["Expiration"] == START + timedelta(hours=1)
    assert (created["MaxAssignments"], created["AutoApprovalDelayInSeconds"]) == (1, 30 * DAY)


def test_status_and_counters_follow_the_work(any_world):
    world = any_world
    hit_id = world.publish(MaxAssignments=3)
    assert state(world, hit_id) == ("Assignable", 3, 0, 0)
    ada, bo, cy = (world.worker() for _ in range(3))
    first, second, third = ada.work(), bo.accept(), cy.accept()
    assert state(world, hit_id) == ("Unassignable", 0, 2, 0)
    cy.return_hit(third)
    assert state(world, hit_id) == ("Assignable", 1, 1, 0)
    bo.submit(second)
    cy.work()
    assert state(world, hit_id) == ("Reviewable", 0, 0, 0)
    world.mturk.approve_assignment(AssignmentId=first)
    world.mturk.reject_assignment(AssignmentId=second, RequesterFeedback="Empty.")
    assert state(world, hit_id) == ("Reviewable", 0, 0, 2)


def test_equal_properties_give_one_type_and_one_group(world):
    type_id = world.mturk.create_hit_type(**HIT_TYPE)["HITTypeId"]
    typed = world.mturk.create_hit_with_hit_type(
        HITTypeId=type_id, LifetimeInSeconds=HOUR, Question=html_question()
    )["HIT"]
    alike, dearer = world.hit(world.publish()), world.hit(world.publish(Reward="0.60"))
    assert typed["HITTypeId"] == alike["HITTypeId"] == type_id != dearer["HITTypeId"]
    assert type_id != typed["HITGroupId"] == alike["HITGroupId"] != dearer["HITGroupId"]


def test_a_repeated_token_names_the_first_hit_for_a_day(any_world):
    world = any_world
    request = hit_request(UniqueRequestToken="once", Reward="80")  # Funds for only one.
    first = world.mturk.create_hit(**request)["HIT"]["HITId"]
    world.now += timedelta(minutes=1)
    with refused("HitAlreadyExists", f'The HIT with ID "{first}" already exists.'):
        world.mturk.create_hit(**request)
    assert world.requester("other").create_hit(**request)["HIT"]["HITId"] != first
    world.wait(DAY)
    assert world.mturk.create_hit(**request)["HIT"]["HITId"] != first


def test_a_refused_call_does_not_use_up_its_token(world):
    with refused("InsufficientFunds", "This Requester has insufficient funds in their account"):
        world.mturk.create_hit(**hit_request(UniqueRequestToken="t", Reward="90"))
    assert world.publish(UniqueRequestToken="t")


def test_errors_have_amazons_form(world):
    with pytest.raises(world.mturk.exceptions.RequestError) as caught:
        world.mturk.get_hit(HITId="3A")
    reply = caught.value.response
    assert re.fullmatch(r"Hit 3A does not exist\. \(\d{13}\)", reply["Error"]["Message"])
    assert reply["TurkErrorCode"] == "AWS.MechanicalTurk.HITDoesNotExist"
    assert reply["ResponseMetadata"]["RequestId"]
    with pytest.raises(ClientError, match=r"ParameterValidationError.*error parsing the XML"):
        world.mturk.create_hit(**hit_request(Question="<HTMLQuestion>"))


def test_every_page_with_results_has_a_token_and_the_last_is_empty(any_world):
    published = [any_world.publish() for _ in range(12)]
    first = any_world.mturk.list_hits()
    second = any_world.mturk.list_hits(NextToken=first["NextToken"])
    last = any_world.mturk.list_hits(NextToken=second["NextToken"])
    assert [page["NumResults"] for page in (first, second, last)] == [10, 2, 0]
    assert ids(first) + ids(second) == published[::-1]
    assert last["HITs"] == []
    assert "NextToken" not in last


def test_deleting_while_paging_skips_nothing(world):
    published = {world.publish() for _ in range(7)}
    world.wait(HOUR)
    deleted = set()
    for page in world.mturk.get_paginator("list_reviewable_hits").paginate(MaxResults=2):
        for hit_id in ids(page):
            world.mturk.delete_hit(HITId=hit_id)
            deleted.add(hit_id)
    assert deleted == published


def test_reviewable_hits_are_listed_by_status_and_type(world):
    handled, other, _open = world.publish(), world.publish(Title="Other"), world.publish()
    worker = world.enrol()
    world.take(worker), world.take(worker)
    assert ids(world.mturk.list_reviewable_hits()) == [handled, other]
    assert ids(world.mturk.list_reviewable_hits(HITTypeId=world.hit(other)["HITTypeId"])) == [other]
    world.mturk.update_hit_review_status(HITId=handled)
    assert ids(world.mturk.list_reviewable_hits()) == [other]
    assert ids(world.mturk.list_reviewable_hits(Status="Reviewing")) == [handled]
    with refused("InvalidHITState", "in the state 'Reviewing'"):
        world.mturk.update_hit_review_status(HITId=handled)
    world.mturk.update_hit_review_status(HITId=handled, Revert=True)
    assert world.hit(handled)["HITStatus"] == "Reviewable"


def test_an_expired_hit_takes_no_new_work_but_lets_accepted_work_finish(any_world):
    world = any_world
    hit_id, ada = world.publish(MaxAssignments=3), world.worker()
    held = ada.accept()
    world.mturk.update_expiration_for_hit(HITId=hit_id, ExpireAt=0)
    assert state(world, hit_id) == ("Unassignable", 0, 1, 0)
    assert world.balance() == ("99.40", "0.60")
    assert world.worker().accept() is None
    ada.submit(held).raise_for_status()
    assert state(world, hit_id) == ("Reviewable", 0, 0, 0)
    world.mturk.update_expiration_for_hit(HITId=hit_id, ExpireAt=START + timedelta(seconds=0.5))
    assert state(world, hit_id) == ("Assignable", 2, 0, 0)
    world.wait(0.5)
    assert state(world, hit_id) == ("Reviewable", 0, 0, 0)


def test_extending_reopens_a_hit_once_per_token_and_never_to_ten(world):
    hit_id, worker = world.publish(), world.enrol()
    world.take(worker)
    world.mturk.update_hit_review_status(HITId=hit_id)
    extension = {"HITId": hit_id, "NumberOfAdditionalAssignments": 2, "UniqueRequestToken": "t"}
    world.mturk.create_additional_assignments_for_hit(**extension)
    with refused("DuplicateCall", "idempotency"):
        world.mturk.create_additional_assignments_for_hit(**extension)
    with refused("InvalidMaximumAssignmentsIncrease"):
        world.mturk.create_additional_assignments_for_hit(
            HITId=hit_id, NumberOfAdditionalAssignments=7
        )
    assert state(world, hit_id) == ("Assignable", 2, 0, 0)
    assert world.take(worker) is None
    world.take(world.enrol()), world.take(world.enrol())
    assert state(world, hit_id) == ("Reviewable", 0, 0, 0)


def test_a_hit_takes_a_new_type_only_before_work_starts(world):
    hit_id = world.publish()
    dearer = world.mturk.create_hit_type(**HIT_TYPE | {"Reward": "1.00"})["HITTypeId"]
    world.mturk.update_hit_type_of_hit(HITId=hit_id, HITTypeId=dearer)
    assert (world.hit(hit_id)["Reward"], world.balance()) == ("1.00", ("98.80", "1.20"))
    world.worker().accept()
    with refused("InvalidHITState"):
        world.mturk.update_hit_type_of_hit(HITId=hit_id, HITTypeId=dearer)


def test_a_hit_is_deleted_only_when_over_and_reviewed(world):
    hit_id, ada = world.publish(), world.worker()
    assignment_id = ada.accept()
    with refused(
        "InvalidHITState",
        "This HIT is currently in the state 'Unassignable'. "
        "This operation can be called with a status of: Reviewing, Reviewable",
    ):
        world.mturk.delete_hit(HITId=hit_id)
    ada.submit(assignment_id)
    with refused("InvalidHITState", "Approve or reject"):
        world.mturk.delete_hit(HITId=hit_id)
    world.mturk.approve_assignment(AssignmentId=assignment_id)
    world.mturk.delete_hit(HITId=hit_id)
    assert ids(world.mturk.list_hits()) == []
    with refused("HITDoesNotExist"):
        world.mturk.list_assignments_for_hit(HITId=hit_id)
    with refused("InvalidHITState", "'Disposed'"):
        world.mturk.delete_hit(HITId=hit_id)
    assert "Label sentences" in ada.get("/earnings").text


def test_nothing_is_disposed_of_by_age(world):
    hit_id = world.publish()
    world.take(world.enrol())
    world.wait(400 * DAY)
    assert world.mturk.list_assignments_for_hit(HITId=hit_id)["NumResults"] == 1


def test_a_layout_is_filled_from_its_parameters(world):
    layout_id = world.market.write(layouts.add, "lab", "<p>Rate ${word}</p>", "3OLD")
    request = hit_request(
        Question=None,
        HITLayoutId=layout_id,
        HITLayoutParameters=[{"Name": "word", "Value": "stapes"}],
    )
    hit = world.mturk.create_hit(**request)["HIT"]
    assert (hit["HITLayoutId"], "<p>Rate stapes</p>" in hit["Question"]) == ("3OLD", True)
    with refused("HITLayoutDoesNotExist"):
        world.requester("other").create_hit(**request)


def test_hits_are_listed_by_the_qualification_they_require(world):
    type_id = world.qualification()
    gated = world.publish(QualificationRequirements=[need(type_id, "GreaterThan", 5)])
    world.publish()
    reply = world.mturk.list_hits_for_qualification_type(QualificationTypeId=type_id)
    assert ids(reply) == [gated]
    assert reply["HITs"][0]["QualificationRequirements"] == [
        need(type_id, "GreaterThan", 5, guard="Accept") | {"RequiredToPreview": False}
    ]


def test_a_requirement_may_not_set_both_guards(world):
    both = need(world.qualification(), guard="Accept") | {"RequiredToPreview": False}
    with refused("InvalidParameterCombinationError", "ActionsGuarded, RequiredToPreview."):
        world.mturk.create_hit(**hit_request(QualificationRequirements=[both]))
