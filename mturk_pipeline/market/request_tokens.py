"""`UniqueRequestToken`: a repeat within a day is an error, never a replay of the first reply."""

from datetime import timedelta

from sqlalchemy import select

from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.tables import REQUEST_TOKENS
from mturk_pipeline.market.transaction import Transaction

REMEMBERED = timedelta(hours=24)


def claim(
    tx: Transaction, requester: str, operation: str, token: str | None, subject: str = ""
) -> str | None:
    """Use the token up. If it was used already, give the subject of that first use."""
    if token is None:
        return None
    key = {"requester": requester, "operation": operation, "token": token}
    if tx.insert_if_new(REQUEST_TOKENS, **key, subject=subject, used_at=tx.now):
        return None
    forgotten = REQUEST_TOKENS.c.used_at <= tx.now - REMEMBERED
    renew = REQUEST_TOKENS.update().filter_by(**key).where(forgotten)
    if tx.run(renew.values(subject=subject, used_at=tx.now)).rowcount:
        return None
    return str(tx.scalar(select(REQUEST_TOKENS.c.subject).filter_by(**key)))


def refuse_repeat(tx: Transaction, requester: str, operation: str, token: str | None) -> None:
    if claim(tx, requester, operation, token) is not None:
        raise Refusal(
            "DuplicateCall", f'The idempotency token "{token}" has already been processed.'
        )
