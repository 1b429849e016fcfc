"""`POST /`: open to whoever signs the request with a requester's live key."""

import json
import logging
import uuid
from urllib.parse import urlsplit

from sqlalchemy.exc import OperationalError
from starlette.requests import Request
from starlette.responses import Response

from mturk_pipeline.clock import utc_now
from mturk_pipeline.market import requesters
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.requester_api import dispatch
from mturk_pipeline.market.requester_api.replies import Wire
from mturk_pipeline.market.requester_api.signatures import denied, read_signature
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.market.web import BodyTooLarge, Web, address_of, read_body, web_of

TARGET_PREFIX = "MTurkRequesterServiceV20170117."

log = logging.getLogger(__name__)


async def endpoint(request: Request) -> Response:
    web = web_of(request)
    try:
        body = await read_body(request)
        status, reply = 200, await web.in_thread(_reply, web, request, body)
    except Refusal as refusal:
        status = 413 if isinstance(refusal, BodyTooLarge) else 400
        reply = dispatch.error_reply(web.market, refusal)
    except Exception as error:
        if isinstance(error, OperationalError):
            web.log_outage(error)
        else:
            log.exception("The marketplace failed on a requester's call.")
        fault = Refusal("ServiceUnavailable", "The call failed. Try again.", type="ServiceFault")
        status, reply = 500, dispatch.error_reply(web.market, fault)
    return Response(
        json.dumps(reply),
        status,
        headers={"x-amzn-RequestId": str(uuid.uuid4())},
        media_type="application/x-amz-json-1.1",
    )


def _reply(web: Web, request: Request, body: bytes) -> Wire:
    target = request.headers.get("x-amz-target", "")
    operation = target.removeprefix(TARGET_PREFIX) if target.startswith(TARGET_PREFIX) else ""

    def signed_call(tx: Transaction) -> Wire:
        try:
            requester = _signer(tx, web, request, body)
        except Refusal:
            web.throttle(address_of(request))
            raise
        web.throttle(f"requester {requester}")
        return dispatch.perform(tx, requester, operation, dispatch.parse(body))

    return dispatch.transact(web.market, operation, signed_call)


def _signer(tx: Transaction, web: Web, request: Request, body: bytes) -> str:
    # The real time, not the marketplace's clock: the client signed by its own.
    signature = read_signature(request.headers, utc_now())
    key = requesters.find_key(tx, signature.access_key_id)
    if key is None:
        raise denied(
            "UnrecognizedClientException",
            "The security token included in the request is invalid. "
            "Use keys from this marketplace's `market add-requester`.",
        )
    hosts = [request.headers.get("host", "")]
    if web.public_url:  # A proxy may have replaced the Host that the client signed.
        hosts.append(urlsplit(web.public_url).netloc)
    for host in hosts:
        if signature.matches(key.secret, "/", {**request.headers, "host": host}, body):
            return str(key.requester)
    raise denied(
        "InvalidSignatureException",
        "The request signature we calculated does not match the signature you provided. "
        "Check your secret access key.",
    )
