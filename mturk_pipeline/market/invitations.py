"""Invitations: the only way in for a new worker.

A personal invitation makes one account, and a shared one several. The links that `run` prints are
numbered, so that they stay the same: 0 is the shared one, and the personal ones count from 1.
"""

import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from mturk_pipeline.languages import phrase
from mturk_pipeline.market.refusals import NotFound, Refusal, check_length
from mturk_pipeline.market.tables import INVITATIONS, SITE
from mturk_pipeline.market.transaction import Row, Transaction

State = Literal["open", "used up", "closed", "expired", "revoked"]

SHARED = 0
STATE_WORDS: dict[str, str] = {
    each: each
    for each in (phrase("used up"), phrase("closed"), phrase("expired"), phrase("revoked"))
}


def create(
    tx: Transaction,
    label: str = "",
    max_uses: int | None = None,
    lasts: timedelta | None = None,
    number: int | None = None,
) -> str:
    check_length("The invitation's name", label, 200)
    token = secrets.token_hex(16)
    tx.insert(
        INVITATIONS,
        token=token,
        label=label,
        number=number,
        created_at=tx.now,
        expires_at=None if lasts is None else tx.now + lasts,
        max_uses=max_uses,
    )
    return token


def set_numbered(tx: Transaction, personal: int, shared: int | None) -> None:
    """Have this many personal links, and a shared one that admits `shared` accounts in all.

    A link that is no longer wanted admits nobody more. One that was revoked stays revoked.
    """
    tx.get(SITE, 1, lock=True)
    limits = {SHARED: shared} | dict.fromkeys(range(1, personal + 1), 1)
    for invitation in numbered(tx):
        if (limit := limits.pop(invitation.number, 0)) != invitation.max_uses:
            tx.update(INVITATIONS, invitation.token, max_uses=limit)
    for number, limit in limits.items():
        if limit != 0:
            create(tx, max_uses=limit, number=number)


def numbered(tx: Transaction) -> Sequence[Row]:
    number = INVITATIONS.c.number
    return tx.all(INVITATIONS.select().where(number.is_not(None)).order_by(number))


def link(public_url: str, token: str) -> str:
    return f"{public_url}/join/{token}"


def is_personal(invitation: Row) -> bool:
    if invitation.number is None:
        return bool(invitation.max_uses == 1)
    return bool(invitation.number != SHARED)


def state(invitation: Row, now: datetime) -> State:
    if invitation.revoked:
        return "revoked"
    if invitation.expires_at and invitation.expires_at <= now:
        return "expired"
    if invitation.max_uses == 0:
        return "closed"
    if invitation.max_uses is not None and invitation.uses >= invitation.max_uses:
        return "used up"
    return "open"


def check_open(tx: Transaction, invitation: Row) -> None:
    if (found := state(invitation, tx.now)) != "open":
        raise Refusal(
            "InvitationClosed",
            phrase(
                "This invitation is %(state)s. If you have joined before, open it in the browser "
                "that you used then, or use the sign-in link from your account page. Otherwise "
                "ask the person who sent it for a new link.",
                state=STATE_WORDS[found],
            ),
        )


def use(tx: Transaction, invitation: Row) -> None:
    """Count one more account against a locked invitation."""
    check_open(tx, invitation)
    tx.update(INVITATIONS, invitation.token, uses=invitation.uses + 1)


def revoke(tx: Transaction, token: str) -> None:
    """Those who have already joined by it stay."""
    known(tx, token)
    tx.update(INVITATIONS, token, revoked=True)


def known(tx: Transaction, token: str, *, lock: bool = False) -> Row:
    invitation = tx.find(INVITATIONS, token, lock=lock)
    if invitation is None:
        raise NotFound(
            "InvitationDoesNotExist",
            phrase("There is no such invitation. Check that the link is whole."),
        )
    return invitation
