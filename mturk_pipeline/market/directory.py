"""Who is in the marketplace, as its operator sees them. Money is in dollars."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from sqlalchemy import select

from mturk_pipeline.market import invitations, ledger, requesters
from mturk_pipeline.market.fees import FeeSchedule
from mturk_pipeline.market.tables import INVITATIONS, REQUESTERS, WORKERS
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.money import to_dollars


@dataclass(frozen=True, slots=True)
class RequesterEntry:
    name: str
    available: Decimal
    held: Decimal
    fees: FeeSchedule
    access_key_ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class InvitationEntry:
    link: str
    label: str
    state: str
    uses: int
    max_uses: int | None
    expires_at: datetime | None


@dataclass(frozen=True, slots=True)
class WorkerEntry:
    id: str
    name: str
    contact: str
    invited_as: str
    location: str
    master: bool
    suspended: bool
    recruited: bool
    """From Prolific, and paid there."""
    joined_at: datetime
    consented_at: datetime | None
    rewards: Decimal
    bonuses: Decimal
    paid_out: Decimal
    owed: Decimal


def list_requesters(tx: Transaction) -> list[RequesterEntry]:
    return [
        RequesterEntry(
            name=row.name,
            available=to_dollars(ledger.available_cents(row)),
            held=to_dollars(row.held_cents),
            fees=requesters.fees_of(tx, row.name),
            access_key_ids=tuple(key.id for key in requesters.live_keys(tx, row.name)),
        )
        for row in tx.all(REQUESTERS.select().order_by(REQUESTERS.c.name))
    ]


def list_invitations(tx: Transaction, public_url: str) -> list[InvitationEntry]:
    return [
        InvitationEntry(
            link=invitations.link(public_url, row.token),
            label=row.label,
            state=invitations.state(row, tx.now),
            uses=row.uses,
            max_uses=row.max_uses,
            expires_at=row.expires_at,
        )
        for row in tx.all(INVITATIONS.select().order_by(INVITATIONS.c.created_at))
    ]


def list_workers(tx: Transaction) -> list[WorkerEntry]:
    earnings = ledger.owed(tx)
    everyone = select(WORKERS, INVITATIONS.c.label).outerjoin_from(WORKERS, INVITATIONS)
    return [
        WorkerEntry(
            id=row.id,
            name=row.name,
            contact=row.contact,
            invited_as=row.label or "",
            location="-".join(filter(None, (row.country, row.subdivision))),
            master=row.master,
            suspended=row.suspended,
            recruited=bool(row.home),
            joined_at=row.joined_at,
            consented_at=row.consented_at,
            rewards=to_dollars(earnings[row.id].rewards_cents),
            bonuses=to_dollars(earnings[row.id].bonuses_cents),
            paid_out=to_dollars(earnings[row.id].paid_out_cents),
            owed=to_dollars(earnings[row.id].owed_cents),
        )
        for row in tx.all(everyone.order_by(WORKERS.c.joined_at, WORKERS.c.id))
    ]
