"""Pages of a listing. A token marks a place, so changes between calls skip and repeat nothing."""

import base64
from collections.abc import Callable

from sqlalchemy import Table

from mturk_pipeline.market.refusals import invalid
from mturk_pipeline.market.requester_api.replies import Wire
from mturk_pipeline.market.transaction import Query, Row, Transaction

DEFAULT_SIZE = 10
PREFIX = "p1:"


def page(
    tx: Transaction,
    request: Wire,
    member: str,
    query: Query,
    table: Table,
    show: Callable[[Row], Wire],
    *,
    newest_first: bool = False,
) -> Wire:
    """As at Amazon, every page that holds anything has a token, and the last page is empty."""
    seq = table.c.seq
    if "NextToken" in request:
        last = _read_token(request["NextToken"])
        query = query.where(seq < last if newest_first else seq > last)
    query = query.order_by(seq.desc() if newest_first else seq)
    rows = tx.all(query.limit(request.get("MaxResults", DEFAULT_SIZE)))
    reply: Wire = {"NumResults": len(rows), member: [show(row) for row in rows]}
    if rows:
        reply["NextToken"] = PREFIX + base64.b64encode(rows[-1].seq.to_bytes(6)).decode()
    return reply


def _read_token(token: str) -> int:
    try:
        raw = base64.b64decode(token.removeprefix(PREFIX), validate=True)
    except ValueError:
        raw = b""
    if len(raw) != 6 or not token.startswith(PREFIX):
        raise invalid("NextToken is not one that an earlier page gave.")
    return int.from_bytes(raw)
