"""What proves to the site that a browser is a worker's: cookies and sign-in links.

Each is `WORKER.NONCE+SIGNATURE`. The signature covers the worker's `sign_in_epoch`, so raising that
voids them all. Only a session has a nonce, so that it can be ended alone.
"""

import re
import secrets
from enum import StrEnum

from sqlalchemy import bindparam, exists, false, func, select

from mturk_pipeline.market import workers
from mturk_pipeline.market.identifiers import same_secret, sign
from mturk_pipeline.market.tables import ENDED_SESSIONS, MESSAGES, SITE, WORKERS
from mturk_pipeline.market.transaction import Row, Transaction

TOKEN = re.compile(r"(?P<worker>A[A-Z0-9]+)\.(?P<nonce>[0-9a-f]*)[0-9a-f]{32}")

_UNREAD = select(func.count()).where(
    MESSAGES.c.worker_id == WORKERS.c.id, MESSAGES.c.seen == false()
)
_VISITOR = select(
    WORKERS,
    select(SITE.c.consent).scalar_subquery().label("consent"),
    _UNREAD.scalar_subquery().label("unread"),
).where(WORKERS.c.id == bindparam("id"), ~exists().where(ENDED_SESSIONS.c.id == bindparam("token")))


class Purpose(StrEnum):
    SESSION = "cookie"
    SIGN_IN_LINK = "link"
    SIGNED_OUT = "signed out"
    """The cookie of a browser that has signed out. With an invitation, it signs in again."""


def token_for(tx: Transaction, purpose: Purpose, worker: Row, nonce: str = "") -> str:
    return f"{worker.id}.{nonce}{sign(tx.secret, purpose + nonce, worker.id, worker.sign_in_epoch)}"


def holder_of(tx: Transaction, purpose: Purpose, token: str) -> Row | None:
    """The worker, with the site's `consent` and their count of `unread` messages."""
    found = TOKEN.fullmatch(token)
    if not (found and (worker := tx.first(_VISITOR, id=found["worker"], token=token))):
        return None
    if not same_secret(token, token_for(tx, purpose, worker, found["nonce"])):
        return None
    return tx.first(_VISITOR, id=worker.merged_into, token=token) if worker.merged_into else worker


def begin(tx: Transaction, worker_id: str) -> str:
    return token_for(tx, Purpose.SESSION, workers.known(tx, worker_id), secrets.token_hex(8))


def end(tx: Transaction, token: str) -> None:
    tx.insert_if_new(ENDED_SESSIONS, id=token)


def end_all(tx: Transaction, worker_id: str) -> None:
    """Void the cookies and sign-in links of the worker, and of accounts merged into theirs."""
    theirs = WORKERS.update().where(workers.accounts_of(worker_id))
    tx.run(theirs.values(sign_in_epoch=WORKERS.c.sign_in_epoch + 1))


def sign_in_link(tx: Transaction, public_url: str, worker: Row) -> str:
    return f"{public_url}/signin/{token_for(tx, Purpose.SIGN_IN_LINK, worker)}"
