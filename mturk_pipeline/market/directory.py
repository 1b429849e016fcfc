"""Who is in the marketplace, as its operator sees them. Money is in dollars."""

from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from sqlalchemy import func, select

from mturk_pipeline.market import invitations, ledger, payouts, requesters
from mturk_pipeline.market.fees import FeeSchedule
from mturk_pipeline.market.states import EVER_SUBMITTED
from mturk_pipeline.market.tables import (
    ASSIGNMENTS,
    CONSENTS,
    HIT_TYPES,
    HITS,
    INVITATIONS,
    LEDGER,
    REQUESTERS,
    WORKERS,
)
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
    personal: bool
    number: int | None
    """Of a link that `run` prints: 0 for the shared one, and from 1 for the personal ones."""
    state: invitations.State
    used_by: str
    """The name of the worker who joined by a personal link."""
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
    waiting: bool
    """For the operator to approve the account, or to merge it into an earlier one."""
    recruited: bool
    """From Prolific, and paid there."""
    joined_at: datetime
    consented_at: datetime | None
    rewards: Decimal
    bonuses: Decimal
    paid_out: Decimal
    owed: Decimal


@dataclass(frozen=True, slots=True)
class AssignmentEntry:
    id: str
    worker: str
    name: str
    requester: str
    title: str
    reward: Decimal
    status: str
    """Submitted (awaiting review), Approved or Rejected."""
    submitted_at: datetime


@dataclass(frozen=True, slots=True)
class PayoutEntry:
    number: int
    worker: str
    name: str
    amount: Decimal
    note: str
    recorded_at: datetime
    undone: bool


@dataclass(frozen=True, slots=True)
class ConsentEntry:
    worker: str
    name: str
    agreed_at: datetime
    text: str | None
    """None if release 1.0.0 recorded the agreement, and the text was no longer known."""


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
    users = {row.invitation: row.name for row in tx.all(select(*WORKERS.c["invitation", "name"]))}
    in_order = INVITATIONS.c.number.nulls_last(), INVITATIONS.c.created_at
    return [
        InvitationEntry(
            link=invitations.link(public_url, row.token),
            label=row.label,
            personal=invitations.is_personal(row),
            number=row.number,
            state=invitations.state(row, tx.now),
            used_by=users.get(row.token, "") if invitations.is_personal(row) else "",
            uses=row.uses,
            max_uses=row.max_uses,
            expires_at=row.expires_at,
        )
        for row in tx.all(INVITATIONS.select().order_by(*in_order))
    ]


def list_workers(tx: Transaction) -> list[WorkerEntry]:
    earnings = ledger.owed(tx)
    everyone = (
        select(WORKERS, INVITATIONS.c.label)
        .outerjoin_from(WORKERS, INVITATIONS)
        .where(WORKERS.c.merged_into.is_(None))
    )
    return [
        WorkerEntry(
            id=row.id,
            name=row.name,
            contact=row.contact,
            invited_as=row.label or "",
            location="-".join(filter(None, (row.country, row.subdivision))),
            master=row.master,
            suspended=row.suspended,
            waiting=row.waiting,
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


def names(tx: Transaction) -> dict[str, str]:
    """By worker id, merged accounts included."""
    everyone = select(WORKERS, INVITATIONS.c.label).outerjoin_from(WORKERS, INVITATIONS)
    return {row.id: row.name or row.label or "" for row in tx.run(everyone)}


def list_assignments(
    tx: Transaction, worker_id: str | None, status: str | None = None
) -> list[AssignmentEntry]:
    """Those that were submitted, by one worker or by all, oldest first."""
    query = (
        select(
            *ASSIGNMENTS.c["id", "worker_id", "status", "submitted_at"],
            *HIT_TYPES.c["requester", "title", "reward_cents"],
            WORKERS.c.name,
        )
        .select_from(ASSIGNMENTS.join(WORKERS).join(HITS).join(HIT_TYPES))
        .where(ASSIGNMENTS.c.status.in_([status] if status else EVER_SUBMITTED))
        .order_by(ASSIGNMENTS.c.seq)
    )
    return [
        AssignmentEntry(
            id=row.id,
            worker=row.worker_id,
            name=row.name,
            requester=row.requester,
            title=row.title,
            reward=to_dollars(row.reward_cents),
            status=row.status,
            submitted_at=row.submitted_at,
        )
        for row in tx.all(query.where(WORKERS.c.id == worker_id) if worker_id else query)
    ]


def list_payouts(tx: Transaction) -> list[PayoutEntry]:
    query = select(LEDGER, WORKERS.c.name, payouts.IS_UNDONE.label("undone")).join(WORKERS)
    return [
        PayoutEntry(
            number=row.seq,
            worker=row.worker_id,
            name=row.name,
            amount=to_dollars(row.cents),
            note=row.note,
            recorded_at=row.at,
            undone=row.undone,
        )
        for row in tx.all(query.where(payouts.IS_PAYOUT).order_by(LEDGER.c.seq))
    ]


def list_consents(tx: Transaction) -> list[ConsentEntry]:
    """Every agreement, oldest first. A merged account's are listed under the kept one's id."""
    worker = func.coalesce(WORKERS.c.merged_into, WORKERS.c.id)
    query = select(worker, WORKERS.c.name, *CONSENTS.c["agreed_at", "text"])
    rows = tx.all(query.join_from(CONSENTS, WORKERS).order_by(CONSENTS.c.seq))
    return [ConsentEntry(*row) for row in rows]
