"""How a call can fail, sorted by what the caller must do about it."""

import re

from botocore.exceptions import ClientError

from mturk_pipeline.errors import PipelineError

_KEY_ERRORS = {
    "AccessDeniedException",
    "ExpiredTokenException",
    "InvalidSignatureException",
    "MissingAuthenticationTokenException",
    "UnrecognizedClientException",
}
_REPEAT_CODES = {"duplicatecall", "hitalreadyexists", "qualificationtypealreadyexists"}
_TIME_SUFFIX = re.compile(r" \(\d{10,}( s)?\)$")


class CallFailed(PipelineError):
    """A call to the marketplace that did not succeed."""


class Unanswered(CallFailed):
    """No usable reply came. The call may or may not have taken effect."""


class Throttled(Unanswered):
    """The marketplace asks for fewer calls."""


class KeysRefused(Unanswered):
    """The credentials were refused, which says nothing about the subject of the call."""


class Refused(CallFailed):
    """The marketplace understood the call and did nothing."""


class OutOfFunds(Refused):
    """The account cannot cover the call."""


class NotFound(Refused):
    """The HIT, assignment or qualification is not there."""


class AlreadyDone(Refused):
    """An earlier call with the same token or name took effect."""


def translate(error: ClientError) -> CallFailed:
    """Go by the code where there is one. The service sent some errors as prose alone."""
    error_type = error.response.get("Error", {}).get("Code", "")
    message = _TIME_SUFFIX.sub("", error.response.get("Error", {}).get("Message") or error_type)
    code = error.response.get("TurkErrorCode", "").rpartition(".")[2].lower()
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    if "Throttl" in error_type or status == 429:
        return Throttled(message)
    if error_type in _KEY_ERRORS or "account must be linked" in message:
        return KeysRefused(message)
    # A proxy or some other server gives a bare status in place of an error type.
    if status >= 500 or error_type == "ServiceFault" or not error_type or error_type.isdigit():
        return Unanswered(f"HTTP {status}, {message}")
    if code == "insufficientfunds" or "insufficient funds" in message:
        return OutOfFunds(message)
    if code in _REPEAT_CODES or "idempotency" in message or "already created" in message:
        return AlreadyDone(message)
    if code.endswith("doesnotexist") or "does not exist" in message:
        return NotFound(message)
    return Refused(message)
