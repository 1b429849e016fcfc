from mturk_pipeline.market.requirements import LOCALE
from tests.market.parties import FORM, KEY, found, hit_request, need, refused

KEYED_TEST = {"Test": FORM, "AnswerKey": KEY, "TestDurationInSeconds": 60}


def score(world, type_id, worker):
    reply = world.mturk.get_qualification_score(QualificationTypeId=type_id, WorkerId=worker.id)
    return reply["Qualification"]["IntegerValue"]


def requests(world):
    return world.mturk.list_qualification_requests()["QualificationRequests"]


def test_a_type_is_found_by_id_and_by_search_and_its_name_is_unique(any_world):
    world = any_world
    settings = {"Name": "100% sure", "Description": "d", "QualificationTypeStatus": "Inactive"}
    created = world.mturk.create_qualification_type(**settings)["QualificationType"]
    world.qualification("1000 sure")
    fetched = world.mturk.get_qualification_type(QualificationTypeId=created["QualificationTypeId"])
    assert fetched["QualificationType"] == created
    searched = world.mturk.list_qualification_types(MustBeRequestable=False, Query="0% SURE")
    assert searched["QualificationTypes"] == [created]
    assert world.mturk.list_qualification_types(MustBeRequestable=True)["NumResults"] == 1
    with refused("QualificationTypeAlreadyExists", "You have already created a QualificationType"):
        world.mturk.create_qualification_type(**settings)
    with refused("ParameterValidationError", "Inactive"):
        requirement = need(created["QualificationTypeId"])
        world.mturk.create_hit(**hit_request(QualificationRequirements=[requirement]))
    system = world.mturk.get_qualification_type(QualificationTypeId=LOCALE)["QualificationType"]
    assert system["IsRequestable"] is False


def test_a_test_needs_a_duration_and_excludes_automatic_grants(world):
    with refused("ParameterValidationError", "TestDurationInSeconds"):
        world.qualification(Test=FORM)
    with refused("ParameterValidationError", "needs a Test"):
        world.qualification(AnswerKey=KEY)
    with refused("InvalidParameterCombinationError"):
        world.qualification(**KEYED_TEST, AutoGranted=True)


def test_a_new_test_drops_the_old_key(world):
    type_id = world.qualification(**KEYED_TEST)
    kept = world.mturk.update_qualification_type(QualificationTypeId=type_id, Description="New")
    assert (kept["QualificationType"]["Description"], kept["QualificationType"]["AnswerKey"]) == (
        "New",
        KEY,
    )
    dropped = world.mturk.update_qualification_type(QualificationTypeId=type_id, Test=FORM)
    assert "AnswerKey" not in dropped["QualificationType"]


def test_granting_overwrites_and_revoking_leaves_a_record(any_world):
    world = any_world
    type_id, ada = world.qualification(), world.worker()
    key = {"QualificationTypeId": type_id, "WorkerId": ada.id}
    world.publish(QualificationRequirements=[need(type_id, "GreaterThan", 5)], MaxAssignments=2)
    with refused("QualificationDoesNotExist", "You requested a Qualification that does not exist."):
        world.mturk.get_qualification_score(**key)
    world.mturk.associate_qualification_with_worker(**key, SendNotification=False)
    assert (score(world, type_id, ada), ada.accept()) == (1, None)
    assert "Ear anatomy" not in ada.get("/messages").text
    world.mturk.associate_qualification_with_worker(**key, IntegerValue=6)
    assert "Ear anatomy" in ada.get("/messages").text
    ada.return_hit(ada.accept()).raise_for_status()
    world.mturk.disassociate_qualification_from_worker(**key)
    assert ada.accept() is None
    with refused("InvalidQualificationState", "operation can be called with a status of: Granted"):
        world.mturk.get_qualification_score(**key)
    for status, count in (("Granted", 0), ("Revoked", 1)):
        listed = world.mturk.list_workers_with_qualification_type(
            QualificationTypeId=type_id, Status=status
        )
        assert listed["NumResults"] == count


def test_a_request_is_pending_until_its_owner_accepts(any_world):
    world = any_world
    type_id, ada = world.qualification(), world.worker()
    world.publish(QualificationRequirements=[need(type_id, "EqualTo", 2)])
    path = found(r'class="qualify button" href="(.*?)"', ada.get("/"))
    ada.post(path), ada.post(path)
    assert 'class="pending"' in ada.get("/").text
    (request,) = requests(world)
    assert (request["WorkerId"], request["QualificationTypeId"]) == (ada.id, type_id)
    decision = {"QualificationRequestId": request["QualificationRequestId"], "IntegerValue": 2}
    world.mturk.accept_qualification_request(**decision)
    assert requests(world) == []
    assert ada.accept()
    with refused("InvalidQualificationRequestState"):
        world.mturk.accept_qualification_request(**decision)


def test_a_test_without_a_key_waits_for_review_and_without_a_delay_cannot_be_retaken(world):
    type_id, ada = world.qualification(Test=FORM, TestDurationInSeconds=60), world.worker()
    test = ada.post(f"/qualifications/{type_id}")
    assert requests(world) == []
    ada.answer_form(test, "Green")
    (request,) = requests(world)
    assert (request["Test"], ">green<" in request["Answer"]) == (FORM, True)
    world.mturk.reject_qualification_request(
        QualificationRequestId=request["QualificationRequestId"], Reason="Look up."
    )
    assert "Look up." in ada.get(f"/qualifications/{type_id}").text
    assert ada.post(f"/qualifications/{type_id}").status_code == 409


def test_a_keyed_test_is_graded_at_once_and_retaken_after_its_delay(any_world):
    world = any_world
    type_id, ada = world.qualification(**KEYED_TEST, RetryDelayInSeconds=30), world.worker()
    path = f"/qualifications/{type_id}"
    test = ada.post(path)
    assert "AnswerScore" not in test.text
    assert ada.post(f"{path}/test").status_code == 400  # A required question is unanswered.
    ada.answer_form(test, "Green")
    assert ada.answer_form(test, "Blue").status_code == ada.post(path).status_code == 409
    assert score(world, type_id, ada) == 0
    world.wait(30)
    assert found(r'id="score">(\d+)', ada.answer_form(ada.post(path), "Blue")) == "7"
    assert score(world, type_id, ada) == 7


def test_a_late_test_is_not_graded(world):
    type_id, ada = world.qualification(**KEYED_TEST), world.worker()
    test = ada.post(f"/qualifications/{type_id}")
    world.wait(60)
    assert ada.answer_form(test, "Blue").status_code == 409
    with refused("QualificationDoesNotExist"):
        score(world, type_id, ada)


def test_an_automatic_qualification_comes_with_accepting_but_not_after_revocation(world):
    type_id, ada = world.qualification(AutoGranted=True, AutoGrantedValue=100), world.worker()
    for _ in range(2):
        world.publish(QualificationRequirements=[need(type_id, "GreaterThan", 50)])
    ada.work()
    assert score(world, type_id, ada) == 100
    world.mturk.disassociate_qualification_from_worker(QualificationTypeId=type_id, WorkerId=ada.id)
    assert ada.post(f"/qualifications/{type_id}").status_code == 409
    assert ada.accept() is None


def test_deleting_a_type_rejects_its_requests_keeps_its_grants_and_frees_its_name(any_world):
    world = any_world
    type_id, ada, bo = world.qualification(), world.worker(), world.worker()
    hit = world.hit(world.publish(QualificationRequirements=[need(type_id)]))
    world.mturk.associate_qualification_with_worker(QualificationTypeId=type_id, WorkerId=ada.id)
    bo.post(f"/qualifications/{type_id}")
    world.mturk.delete_qualification_type(QualificationTypeId=type_id)
    assert requests(world) == []
    assert ada.accept()
    with refused("QualificationTypeDoesNotExist"):
        world.mturk.create_hit_with_hit_type(
            HITTypeId=hit["HITTypeId"], LifetimeInSeconds=60, Question=hit["Question"]
        )
    assert world.qualification() != type_id
