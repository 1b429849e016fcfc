"""AWS Signature Version 4, as the receiver checks it. No I/O."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from mturk_pipeline.market.identifiers import same_secret
from mturk_pipeline.market.refusals import Refusal

ALGORITHM = "AWS4-HMAC-SHA256"
SERVICE = "mturk-requester"
ALLOWED_SKEW = timedelta(minutes=5)
# Unsigned, these would let a captured request be replayed as another operation or elsewhere.
MUST_BE_SIGNED = ("host", "x-amz-date", "x-amz-target")
AUTHORIZATION = re.compile(
    rf"{ALGORITHM} Credential=(?P<key>[!-.0-~]+)/"
    rf"(?P<scope>\d{{8}}/[\w-]+/{SERVICE}/aws4_request), *"
    r"SignedHeaders=(?P<headers>[\w;-]+), *Signature=(?P<signature>[0-9a-f]{64})",
    re.ASCII,
)


@dataclass(frozen=True, slots=True)
class Signature:
    access_key_id: str
    scope: str
    signed_headers: tuple[str, ...]
    stamp: str
    value: str

    def matches(self, secret: str, path: str, headers: Mapping[str, str], body: bytes) -> bool:
        lines = (
            f"{name}:{' '.join(headers.get(name, '').split())}" for name in self.signed_headers
        )
        canonical = ["POST", path, "", *lines, "", ";".join(self.signed_headers), _sha256(body)]
        to_sign = [ALGORITHM, self.stamp, self.scope, _sha256("\n".join(canonical).encode())]
        key = f"AWS4{secret}".encode()
        for part in (*self.scope.split("/"), "\n".join(to_sign)):
            key = hmac.digest(key, part.encode(), "sha256")
        return same_secret(self.value, key.hex())


def read_signature(headers: Mapping[str, str], now: datetime) -> Signature:
    """The request's signature, if it is whole and fresh. It may still be wrong."""
    if "authorization" not in headers:
        raise denied("MissingAuthenticationTokenException", "Missing Authentication Token")
    found = AUTHORIZATION.fullmatch(headers["authorization"].strip())
    signed = tuple(found["headers"].split(";")) if found else ()
    stamp = headers.get("x-amz-date", "")
    signed_at = _parse_stamp(stamp)
    if not (found and signed_at and set(MUST_BE_SIGNED) <= set(signed)):
        raise denied(
            "IncompleteSignatureException",
            f"Sign with {ALGORITHM} for the service {SERVICE}, "
            f"over at least the headers {', '.join(MUST_BE_SIGNED)}.",
        )
    if abs(now - signed_at) > ALLOWED_SKEW or not found["scope"].startswith(stamp[:8]):
        raise denied(
            "InvalidSignatureException",
            f"Signature expired: {stamp} is more than 5 minutes from {now:%Y%m%dT%H%M%SZ}. "
            "Check this computer's clock.",
        )
    return Signature(found["key"], found["scope"], signed, stamp, found["signature"])


def denied(error_type: str, message: str) -> Refusal:
    return Refusal("NotAuthorized", message, type=error_type)


def _parse_stamp(stamp: str) -> datetime | None:
    try:
        return datetime.strptime(stamp, "%Y%m%dT%H%M%SZ").replace(tzinfo=UTC)
    except ValueError:
        return None


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
