"""What a participant meets on the site."""

import pytest

from mturk_pipeline.market.directory import list_workers
from tests.market.parties import FORM, KEY, found, hit_request, need
from tests.market.prolific.lab import APPROVE, PREPARE


def test_a_participant_consents_does_a_bundle_and_gets_the_code(lab, there):
    lab.open(5)
    ada = lab.participant()
    ada.page = ada.client.get(there.link(ada.submission))
    assert "You are paid through Prolific" in ada.page.text
    assert 'id="consent"' in ada.send().text
    assert "Task 1 of 2" in ada.send(consent="yes").text
    assert "Task 2 of 2" in ada.work(1).page.text
    assert there.study["completion_codes"][0]["code"] not in ada.page.text
    ada.work()
    assert (len(ada.done), ada.ending) == (2, "full")
    assert found(r'id="code">(\w+)', ada.page) == there.study["completion_codes"][0]["code"]


def test_opening_the_link_again_resumes_on_any_device(lab):
    lab.open(4)
    ada = lab.participant().work(1)
    in_hand, ada.client = ada.assignment, lab.world.visitor()
    assert ada.arrive().assignment == in_hand
    assert ada.work().arrive().ending == "full"
    assert len(ada.done) == 2


@pytest.mark.parametrize("polled", [False, True])
def test_a_link_that_prolific_does_not_confirm_lets_nobody_in(lab, there, polled):
    lab.open(2)
    submission = there.take_place("ada")
    if polled:
        lab.poll()
    wrong = [("participant", "eve"), ("id", "f" * 24), ("id", "../studies"), ("study_id", "f" * 24)]
    for key, forged in wrong:
        link = there.link(submission).replace(f"={submission[key]}", f"={forged}")
        page = lab.world.visitor().get(link)
        assert (page.status_code, dict(page.cookies)) == (403, {}), link


def test_the_link_of_an_ended_submission_signs_nobody_in(lab, there):
    lab.open(4)
    link = there.link(lab.participant().finish().submission)
    lab.poll()
    visitor = lab.world.visitor()
    assert (visitor.get(link).status_code, dict(visitor.cookies)) == (403, {})


def test_opening_an_earlier_link_does_not_cut_a_later_bundle_short(lab):
    lab.open(4)
    first = lab.participant().finish()
    second = lab.participant().arrive()
    assert first.arrive().ending == "full"
    assert len(second.work().done) == 2


def test_a_submission_of_another_study_does_not_open_ours(lab, there):
    lab.open(2)
    submission = there.take_place("ada")
    link = there.link(submission)
    submission["study_id"] = "another"
    assert lab.world.visitor().get(link).status_code == 403


def test_a_participant_whom_prolific_cannot_confirm_just_now_may_reload(lab, there):
    lab.open(2)
    ada = lab.participant()
    there.fail("GET /submissions/*/", 500, times=4)
    assert ada.arrive().page.status_code == 503
    assert ada.arrive().assignment


def test_a_participant_sees_no_other_bundle_and_takes_no_hit_outside_their_own(lab):
    lab.world.requester("rival").create_hit(**hit_request())
    lab.open(5)
    ada, bob = lab.participant().arrive(), lab.participant("bob").arrive()
    assert bob.client.get(f"/prolific/bundles/{ada.submission['id']}").status_code == 404
    first = ada.assignment
    ada.send("/accept")
    assert ada.assignment == first
    for _ in range(2):
        ada.send(f"/assignments/{ada.assignment}/submit", answer="[]", next="yes")
    assert ada.ending == "full"
    hits = lab.world.mturk.list_hits()["HITs"]
    assert sum(hit["NumberOfAssignmentsAvailable"] for hit in hits) == 2


def test_a_participant_has_no_earnings_page_and_cannot_rename_themselves(lab):
    lab.open(2)
    ada = lab.participant().arrive()
    assert ada.client.get("/earnings").url == ada.page.url
    ada.send("/account", name="Ada", contact="Pay me by bank")
    assert [each.name for each in lab.market.read(list_workers)] == ["prolific:ada"]


def test_one_participant_is_one_worker_and_answers_no_hit_twice(lab):
    lab.open(3, assignments=2)
    first = lab.participant().finish()
    second = lab.participant().finish()
    answers = [lab.world.assignment(each) for each in first.done + second.done]
    assert len({answer["WorkerId"] for answer in answers}) == 1
    assert len({answer["HITId"] for answer in answers}) == len(answers) == 3


def test_skipping_a_hit_does_not_shorten_the_bundle(lab):
    lab.open(2)
    ada = lab.participant().arrive()
    for _ in range(3):
        ada.send(f"/assignments/{ada.assignment}/return")
    assert len(ada.work().done) == 2


@pytest.mark.parametrize("status", ["RETURNED", "TIMED-OUT"])
def test_a_dropouts_hit_is_released_and_the_work_done_is_paid(lab, there, status):
    lab.open(2)
    ada = lab.participant().work(1)
    there.drop(ada.submission, status)
    lab.poll(2)
    assert there.received("ada") == 50
    ada.reload()
    assert ada.ending == "left"
    assert 'id="code"' not in ada.page.text
    assert len(lab.participant("bob").finish().done) == 1


def test_someone_who_finds_no_work_is_paid_once_and_not_invited_again(lab, there):
    lab.open(2, assignments=3)
    lab.participant().finish()
    lab.post(2)
    lab.poll()
    lab.participant("bob").finish()
    cyd = lab.participant("cyd")
    for hit in lab.world.mturk.list_hits()["HITs"]:
        lab.world.mturk.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    assert (cyd.finish().ending, cyd.done) == ("short", [])
    again = lab.participant("cyd").arrive()  # before the next poll has told Prolific
    assert again.ending == "turned away"
    assert 'id="code"' not in again.page.text
    there.drop(again.submission)
    lab.open(2)
    assert there.received("cyd") == 100
    assert there.take_place("cyd") is None
    assert there.take_place("bob")


def test_an_excluded_worker_is_paid_in_full_and_gets_no_further_place(lab, there):
    excluded = lab.world.qualification()
    lab.open(8, QualificationRequirements=[need(excluded, "DoesNotExist")])
    ada = lab.participant().finish()
    lab.world.mturk.reject_assignment(AssignmentId=ada.done[0], RequesterFeedback="Wrong.")
    worker = lab.world.assignment(ada.done[0])["WorkerId"]
    lab.world.mturk.associate_qualification_with_worker(
        QualificationTypeId=excluded, WorkerId=worker
    )
    early = lab.participant().arrive()
    assert early.ending == "turned away"
    there.drop(early.submission)
    lab.poll()
    assert there.take_place("ada") is None
    assert there.received("ada") == 100
    assert [call.body for call in there.made(APPROVE)] == [{"action": "APPROVE"}]
    assert not there.made(PREPARE)


def test_a_participant_whom_prolific_will_not_bar_keeps_no_other_off_the_list(lab, there):
    lab.open(2, assignments=2)
    for name in ("ada", "bob"):
        lab.participant(name).finish()
    there.fail("POST /participant-groups/*/participants/", 400)
    assert "400" in lab.poll().problem
    assert [len(group["members"]) for group in there.groups.values()] == [1]


def test_a_participant_is_led_through_each_kind_of_qualification(lab):
    world = lab.world
    automatic = world.qualification("Automatic", AutoGranted=True)
    test = world.qualification("Test", Test=FORM, AnswerKey=KEY, TestDurationInSeconds=600)
    asked = world.qualification("Asked for")
    needs = [need(automatic), need(test, "EqualTo", 7), need(asked)]
    lab.open(2, QualificationRequirements=needs)
    ada = lab.participant().arrive()
    assert 'id="waiting"' in ada.send(q0="blue").text
    [request] = world.mturk.list_qualification_requests()["QualificationRequests"]
    world.mturk.accept_qualification_request(
        QualificationRequestId=request["QualificationRequestId"]
    )
    ada.reload()
    assert len(ada.work().done) == 2


def test_nobody_waits_long_for_a_request_that_is_not_answered(lab, there):
    lab.open(2, QualificationRequirements=[need(lab.world.qualification())])
    ada = lab.participant().arrive()
    lab.world.wait(181)
    ada.reload()
    assert ada.finish().ending == "shut out"
    lab.poll()
    assert there.received("ada") == 100


def test_a_test_that_nobody_passes_stops_the_study(lab):
    test = lab.world.qualification(Test=FORM, AnswerKey=KEY, TestDurationInSeconds=600)
    lab.open(20, QualificationRequirements=[need(test, "EqualTo", 8)])
    for number in range(5):
        assert not lab.poll().stop_reason
        participant = lab.participant(f"p{number}").arrive()
        participant.send(q0="blue")
        participant.finish()
    assert "could not qualify" in lab.poll().stop_reason
    assert lab.there.take_place("next") is None
