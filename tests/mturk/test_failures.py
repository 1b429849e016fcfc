import pytest
from botocore.exceptions import ClientError

from mturk_pipeline.mturk import failures


@pytest.mark.parametrize(
    ("kind", "code", "message", "status", "expected"),
    [
        ("ThrottlingException", "", "Rate exceeded", 400, failures.Throttled),
        ("ServiceFault", "", "Oops", 500, failures.Unanswered),
        ("404", "", "Not Found", 404, failures.Unanswered),
        ("InvalidSignatureException", "", "Signature expired", 400, failures.KeysRefused),
        ("RequestError", "AWS.MechanicalTurk.HITAlreadyExists", "-", 400, failures.AlreadyDone),
        ("RequestError", "AWS.MechanicalTurk.HitAlreadyExists", "-", 400, failures.AlreadyDone),
        (
            "RequestError",
            "",
            'The idempotency token "X" has already been processed.',
            400,
            failures.AlreadyDone,
        ),
        (
            "RequestError",
            "",
            "This Requester has insufficient funds in their account",
            400,
            failures.OutOfFunds,
        ),
        ("RequestError", "", "Hit 3X does not exist. (1596835865828 s)", 400, failures.NotFound),
        (
            "ParameterValidationError",
            "",
            "There was an error parsing the XML",
            400,
            failures.Refused,
        ),
    ],
)
def test_errors_are_sorted_by_what_the_caller_must_do(kind, code, message, status, expected):
    reply = {
        "Error": {"Code": kind, "Message": message},
        "TurkErrorCode": code,
        "ResponseMetadata": {"HTTPStatusCode": status},
    }
    failure = failures.translate(ClientError(reply, "Any"))
    assert type(failure) is expected
    assert "1596835865828" not in str(failure)
