"""The ledger. It records who owes what, and moves no real money.

Every entry takes from one account what it gives to others, and entries are only ever added:

    funding         the outside world -> a requester (negative for a withdrawal)
    reward, bonus   a requester -> a worker, and its fee -> the operator
    payout          a worker -> the outside world (negative when one is undone)

Sums carry no sign, since a requester who recruits from Prolific may count in pounds.
A requester's row carries the running balance, and the part of it held for open HITs.
"""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import ColumnElement, bindparam, case, func, select

from mturk_pipeline.market import requesters, workers
from mturk_pipeline.market.refusals import Refusal, check_length, check_range, invalid
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS, LEDGER, REQUESTERS, WORKERS
from mturk_pipeline.market.transaction import Row, Transaction
from mturk_pipeline.money import to_dollars

LARGEST_FUNDING_CENTS = 10**14


class Kind(StrEnum):
    FUNDING = "funding"
    REWARD = "reward"
    BONUS = "bonus"
    PAYOUT = "payout"


@dataclass(frozen=True, slots=True)
class Earnings:
    rewards_cents: int
    bonuses_cents: int
    paid_out_cents: int

    @property
    def owed_cents(self) -> int:
        return self.rewards_cents + self.bonuses_cents - self.paid_out_cents


@dataclass(frozen=True, slots=True)
class Totals:
    """Funded = balance + rewards + bonuses + fees, when there are no problems."""

    funded_cents: int
    balance_cents: int
    held_cents: int
    rewards_cents: int
    bonuses_cents: int
    fees_cents: int
    paid_out_cents: int
    owed_cents: int
    problems: tuple[str, ...]


_BALANCE = REQUESTERS.c.balance_cents + bindparam("balance")
_HELD = REQUESTERS.c.held_cents + bindparam("held")
_ADJUST = (
    REQUESTERS.update()
    .where(REQUESTERS.c.name == bindparam("key"), _HELD <= _BALANCE)
    .values(balance_cents=_BALANCE, held_cents=_HELD)
)


def hold(tx: Transaction, requester: str, cents: int) -> None:
    """Set funds aside, or release them if `cents` is negative."""
    _adjust(tx, requester, held=cents)


def set_reserve(tx: Transaction, requester: str, cents: int) -> None:
    """Hold this much for what recruiting costs beyond the HITs' own rewards and fees."""
    hold(tx, requester, cents - requesters.named(tx, requester, lock=True).reserved_cents)
    tx.update(REQUESTERS, requester, reserved_cents=cents)


def pay(
    tx: Transaction,
    kind: Kind,
    requester: str,
    assignment: Row,
    cents: int,
    fee_cents: int,
    note: str = "",
) -> None:
    _adjust(tx, requester, balance=-cents - fee_cents)
    tx.insert(
        LEDGER,
        at=tx.now,
        kind=kind,
        requester=requester,
        worker_id=assignment.worker_id,
        assignment_id=assignment.id,
        cents=cents,
        fee_cents=fee_cents,
        note=note,
    )


def add_funds(tx: Transaction, requester: str, cents: int) -> None:
    """A negative sum is a withdrawal."""
    check_range("A sum in cents", cents, -LARGEST_FUNDING_CENTS, LARGEST_FUNDING_CENTS)
    free = available_cents(requesters.named(tx, requester, lock=True))
    if -cents > free:
        raise invalid(f"Only {to_dollars(free)} of the funds of {requester!r} is free to withdraw.")
    if cents:
        _adjust(tx, requester, balance=cents)
        tx.insert(LEDGER, at=tx.now, kind=Kind.FUNDING, requester=requester, cents=cents)


def set_funding(tx: Transaction, requester: str, cents: int) -> None:
    """Make this the total funding. Money that is spent or held is not withdrawn."""
    free = available_cents(requesters.named(tx, requester, lock=True))
    funded = tx.scalar(select(_total(Kind.FUNDING)).where(LEDGER.c.requester == requester))
    add_funds(tx, requester, max(cents - int(funded), -free))


def available_cents(requester: Row) -> int:
    return int(requester.balance_cents - requester.held_cents)


def record_payout(tx: Transaction, worker_id: str, cents: int, note: str = "") -> None:
    check_length("The note", note, 4096)
    workers.known(tx, worker_id, lock=True)
    due = earnings(tx, worker_id).owed_cents
    if not 0 < cents <= due:
        raise invalid(
            f"Worker {worker_id} is owed {to_dollars(due)}, so a payout of {to_dollars(cents)} "
            "cannot be recorded. `market owed` shows what is still to pay."
        )
    tx.insert(LEDGER, at=tx.now, kind=Kind.PAYOUT, worker_id=worker_id, cents=cents, note=note)


def bonuses_by_requester(tx: Transaction) -> dict[str, int]:
    query = select(LEDGER.c.requester, _sum(LEDGER.c.cents)).where(LEDGER.c.kind == Kind.BONUS)
    return dict(tx.run(query.group_by(LEDGER.c.requester)).all())


def earnings(tx: Transaction, worker_id: str) -> Earnings:
    totals = tx.run(select(*_worker_totals()).where(LEDGER.c.worker_id == worker_id)).one()
    return Earnings(*map(int, totals))


def owed(tx: Transaction) -> dict[str, Earnings]:
    """The earnings of every worker, by id."""
    rows = tx.all(
        select(WORKERS.c.id, *_worker_totals())
        .select_from(WORKERS.outerjoin(LEDGER))
        .group_by(WORKERS.c.id)
    )
    return {worker_id: Earnings(*map(int, totals)) for worker_id, *totals in rows}


def totals(tx: Transaction) -> Totals:
    """The totals, checked against the running balances, the HITs and the assignments."""
    totals = select(_total(Kind.FUNDING), _sum(LEDGER.c.fee_cents), *_worker_totals())
    funded, fees, rewards, bonuses, paid_out = map(int, tx.run(totals).one())
    accounts = tx.all(REQUESTERS.select())
    return Totals(
        funded_cents=funded,
        balance_cents=sum(account.balance_cents for account in accounts),
        held_cents=sum(account.held_cents for account in accounts),
        rewards_cents=rewards,
        bonuses_cents=bonuses,
        fees_cents=fees,
        paid_out_cents=paid_out,
        owed_cents=rewards + bonuses - paid_out,
        problems=(*_requester_problems(tx), *_worker_problems(tx)),
    )


def _requester_problems(tx: Transaction) -> list[str]:
    entry, hit = LEDGER.c, HITS.c
    change = case((entry.kind == Kind.FUNDING, entry.cents), else_=-entry.cents - entry.fee_cents)
    unreviewed = case(
        (hit.expired, hit.pending + hit.submitted), else_=hit.max_assignments - hit.completed
    )
    balances = _totals_by(tx, entry.requester, change)
    holds = _totals_by(tx, hit.requester, unreviewed * hit.cost_cents)
    return [
        f"The {what} of {account.name!r} is {to_dollars(recorded)}, not {to_dollars(expected)}."
        for account in tx.all(REQUESTERS.select())
        for what, recorded, expected in (
            ("balance", account.balance_cents, balances[account.name]),
            ("hold", account.held_cents, holds[account.name] + account.reserved_cents),
        )
        if recorded != expected
    ]


def _worker_problems(tx: Transaction) -> list[str]:
    rewards = func.count(LEDGER.c.seq)
    its_rewards = (LEDGER.c.assignment_id == ASSIGNMENTS.c.id) & (LEDGER.c.kind == Kind.REWARD)
    misrewarded = tx.all(
        select(ASSIGNMENTS.c.id, ASSIGNMENTS.c.status, rewards)
        .select_from(ASSIGNMENTS.outerjoin(LEDGER, its_rewards))
        .group_by(ASSIGNMENTS.c.id, ASSIGNMENTS.c.status)
        .having(rewards != case((ASSIGNMENTS.c.status == AssignmentStatus.APPROVED, 1), else_=0))
    )
    overpaid = [worker_id for worker_id, earned in owed(tx).items() if earned.owed_cents < 0]
    return [
        *("Assignment {} is {} and has {} rewards.".format(*row) for row in misrewarded),
        *(f"Worker {worker_id} was paid more than they earned." for worker_id in overpaid),
    ]


def _adjust(tx: Transaction, requester: str, *, balance: int = 0, held: int = 0) -> None:
    if not (balance or held):
        return
    if not tx.run(_ADJUST, key=requester, balance=balance, held=held).rowcount:
        free = available_cents(tx.get(REQUESTERS, requester))
        raise Refusal(
            "InsufficientFunds",
            "This Requester has insufficient funds in their account to complete this transaction. "
            f"It needs {to_dollars(held - balance)} and {to_dollars(free)} is available. "
            "The marketplace's operator can add funds.",
        )


def _totals_by(
    tx: Transaction, requester: ColumnElement[str], cents: ColumnElement[int]
) -> Counter[str]:
    rows = tx.all(select(requester, _sum(cents)).group_by(requester))
    return Counter({name: int(total) for name, total in rows})


def _worker_totals() -> list[ColumnElement[int]]:
    return [_total(Kind.REWARD), _total(Kind.BONUS), _total(Kind.PAYOUT)]


def _total(kind: Kind) -> ColumnElement[int]:
    return _sum(case((LEDGER.c.kind == kind, LEDGER.c.cents), else_=0))


def _sum(cents: ColumnElement[int]) -> ColumnElement[int]:
    return func.coalesce(func.sum(cents), 0)
