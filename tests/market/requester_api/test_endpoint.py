"""Who gets in at `POST /`, and what they can see."""

from datetime import timedelta

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from mturk_pipeline.clock import utc_now
from mturk_pipeline.market import requesters
from mturk_pipeline.market.limits import Limits
from mturk_pipeline.market.requester_api import endpoint
from tests.market.parties import World, boto_client, hit_request, need, refused

TARGET = "MTurkRequesterServiceV20170117."


def signed(world, url=None, service="mturk-requester", **headers):
    keys = world.server.requester("lab")
    headers = {"X-Amz-Target": f"{TARGET}ListHITs", **headers}
    request = AWSRequest("POST", url or world.server.url, data=b"{}", headers=headers)
    credentials = Credentials(keys.access_key_id, keys.secret_access_key)
    SigV4Auth(credentials, service, "us-east-1").add_auth(request)
    return dict(request.headers)


def outcome(world, headers, body=b"{}"):
    reply = world.visitor().post("/", content=body, headers=headers)
    return reply.json().get("__type", reply.status_code)


def test_a_signature_covers_the_body_the_operation_and_the_service(world):
    headers = signed(world)
    assert outcome(world, headers) == 200  # Signed without a content type, as some clients do.
    assert outcome(world, headers, b'{"MaxResults":1}') == "InvalidSignatureException"
    swapped = headers | {"X-Amz-Target": f"{TARGET}GetAccountBalance"}
    assert outcome(world, swapped) == "InvalidSignatureException"
    assert outcome(world, signed(world, service="s3")) == "IncompleteSignatureException"
    assert outcome(world, headers | {"Authorization": "Bearer x"}) == "IncompleteSignatureException"
    del headers["Authorization"]
    assert outcome(world, headers) == "MissingAuthenticationTokenException"


@pytest.mark.parametrize(
    ("minutes", "expected"),
    [(4, 200), (6, "InvalidSignatureException"), (-6, "InvalidSignatureException")],
)
def test_a_signature_is_good_for_five_minutes(world, monkeypatch, minutes, expected):
    monkeypatch.setattr(endpoint, "utc_now", lambda: utc_now() + timedelta(minutes=minutes))
    assert outcome(world, signed(world)) == expected


def test_wrong_unknown_and_revoked_keys_are_refused(world):
    key_id = world.server.requester("lab").access_key_id
    with refused("InvalidSignatureException"):
        boto_client(world.server.url, key_id, "wrong").get_account_balance()
    with refused("UnrecognizedClientException"):
        boto_client(world.server.url, "UNKNOWN", "wrong").get_account_balance()
    world.market.write(requesters.revoke_key, key_id)
    with refused("UnrecognizedClientException"):
        world.mturk.get_account_balance()


def test_a_proxy_may_replace_the_host_that_was_signed(tmp_path):
    public = "https://hits.example.org"
    with World(f"sqlite:///{tmp_path}/m.db", public_url=public) as world:
        assert outcome(world, signed(world, public)) == 200
        elsewhere = signed(world, "https://other.example.org")
        assert outcome(world, elsewhere) == "InvalidSignatureException"


def test_an_unknown_operation_is_named_as_such(world):
    headers = signed(world, **{"X-Amz-Target": f"{TARGET}WholeHit"})
    assert outcome(world, headers) == "UnknownOperationException"


def test_a_requester_sees_and_touches_only_their_own(world):
    type_id, ada, other = world.qualification(), world.worker(), world.requester("other")
    hit = world.hit(world.publish())
    done = {"AssignmentId": ada.work()}
    ada.post(f"/qualifications/{type_id}")
    request = world.mturk.list_qualification_requests()["QualificationRequests"][0]
    world.mturk.associate_qualification_with_worker(QualificationTypeId=type_id, WorkerId=ada.id)
    world.mturk.create_worker_block(WorkerId=ada.id, Reason="r")
    ours = {
        **done,
        "HITId": hit["HITId"],
        "HITTypeId": hit["HITTypeId"],
        "QualificationTypeId": type_id,
        "QualificationRequestId": request["QualificationRequestId"],
    }
    filler = hit_request(
        WorkerId=ada.id,
        BonusAmount="1",
        Reason="r",
        RequesterFeedback="f",
        ExpireAt=0,
        NumberOfAdditionalAssignments=1,
    )
    tried = 0
    for method, operation in other.meta.method_to_api_mapping.items():
        shape = other.meta.service_model.operation_model(operation).input_shape
        for name in ours.keys() & shape.members.keys():
            required = {each: (ours | filler).get(each, "x") for each in shape.required_members}
            with pytest.raises(other.exceptions.RequestError, match=r"not exist|This marketplace"):
                getattr(other, method)(**required | {name: ours[name]})
            tried += 1
    assert tried > 25
    with refused("QualificationTypeDoesNotExist"):
        other.create_hit(**hit_request(QualificationRequirements=[need(type_id)]))
    listings = (
        other.list_hits(),
        other.list_reviewable_hits(),
        other.list_worker_blocks(),
        other.list_qualification_requests(),
        other.list_qualification_types(MustBeRequestable=False, MustBeOwnedByCaller=False),
    )
    assert [listing["NumResults"] for listing in listings] == [0] * 5


def test_size_and_rate_are_limited_for_each_requester(tmp_path):
    limits = Limits(requests_per_second=0.3, body_bytes=2000)
    with World(f"sqlite:///{tmp_path}/m.db", limits=limits) as world:
        with refused("RequestTooLarge", "2,000 bytes"):
            world.mturk.create_hit(**hit_request(Description="x" * 2000))
        with refused("ThrottlingException", "Rate exceeded"):
            for _ in range(50):
                world.mturk.list_hits()
        assert world.requester("other").list_hits()["HITs"] == []
