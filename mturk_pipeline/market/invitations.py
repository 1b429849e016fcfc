"""Invitations: the only way in for a new worker."""

import secrets
from datetime import datetime, timedelta

from mturk_pipeline.market import workers
from mturk_pipeline.market.refusals import NotFound, Refusal
from mturk_pipeline.market.tables import INVITATIONS, SITE
from mturk_pipeline.market.transaction import Row, Transaction

STANDING_LABEL = "(shared link of a campaign)"


def create(
    tx: Transaction, label: str = "", max_uses: int | None = None, lasts: timedelta | None = None
) -> str:
    token = secrets.token_hex(16)
    tx.insert(
        INVITATIONS,
        token=token,
        label=label,
        created_at=tx.now,
        expires_at=None if lasts is None else tx.now + lasts,
        max_uses=max_uses,
    )
    return token


def standing(tx: Transaction) -> str:
    """One shared invitation that stays the same until it is revoked."""
    tx.get(SITE, 1, lock=True)
    for invitation in tx.all(INVITATIONS.select().where(INVITATIONS.c.label == STANDING_LABEL)):
        if state(invitation, tx.now) == "open":
            return str(invitation.token)
    return create(tx, STANDING_LABEL)


def link(public_url: str, token: str) -> str:
    return f"{public_url}/join/{token}"


def state(invitation: Row, now: datetime) -> str:
    if invitation.revoked:
        return "revoked"
    if invitation.expires_at and invitation.expires_at <= now:
        return "expired"
    if invitation.max_uses is not None and invitation.uses >= invitation.max_uses:
        return "used up"
    return "open"


def usable(tx: Transaction, token: str, *, lock: bool = False) -> Row:
    invitation = _known(tx, token, lock=lock)
    if (found := state(invitation, tx.now)) != "open":
        raise Refusal(
            "InvitationClosed",
            f"This invitation is {found}. Ask the person who sent it for a new one. "
            "If you have joined before, use the sign-in link from your account page.",
        )
    return invitation


def redeem(tx: Transaction, token: str) -> str:
    """Enrol a worker, and give their id."""
    invitation = usable(tx, token, lock=True)
    tx.update(INVITATIONS, token, uses=invitation.uses + 1)
    return workers.enrol(tx, invitation=token)


def revoke(tx: Transaction, token: str) -> None:
    """Those who have already joined by it stay."""
    _known(tx, token)
    tx.update(INVITATIONS, token, revoked=True)


def _known(tx: Transaction, token: str, *, lock: bool = False) -> Row:
    invitation = tx.find(INVITATIONS, token, lock=lock)
    if invitation is None:
        raise NotFound(
            "InvitationDoesNotExist", "There is no such invitation. Check that the link is whole."
        )
    return invitation
