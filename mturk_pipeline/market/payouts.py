"""Money that the operator moves by hand. The same command typed twice moves it once."""

from datetime import timedelta

from sqlalchemy import exists, func, select

from mturk_pipeline.market import ledger, review, workers
from mturk_pipeline.market.ledger import Kind
from mturk_pipeline.market.refusals import NotFound, invalid
from mturk_pipeline.market.states import EVER_SUBMITTED
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS, LEDGER
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.money import to_dollars

REPEAT_WINDOW = timedelta(days=1)

_LATER = LEDGER.alias()
IS_UNDONE = exists().where(
    _LATER.c.worker_id == LEDGER.c.worker_id, _LATER.c.undoes == LEDGER.c.seq
)
IS_PAYOUT = (LEDGER.c.kind == Kind.PAYOUT) & LEDGER.c.undoes.is_(None)


def record(tx: Transaction, worker_id: str, cents: int, note: str, *, again: bool) -> int:
    """Gives the payout's number."""
    worker = workers.known(tx, worker_id, lock=True)
    if not again:
        _refuse_repeat(tx, Kind.PAYOUT, worker.id, cents)
    ledger.record_payout(tx, worker.id, cents, note)
    newest = select(func.max(LEDGER.c.seq)).where(IS_PAYOUT, LEDGER.c.worker_id == worker.id)
    return int(tx.scalar(newest))


def undo(tx: Transaction, number: int) -> None:
    """The ledger is only added to, so this adds the opposite entry."""
    payout = tx.first(LEDGER.select().where(IS_PAYOUT, LEDGER.c.seq == number))
    if payout is None:
        raise NotFound(
            "PayoutDoesNotExist", f"There is no payout {number}. `market payouts` lists them."
        )
    worker = workers.known(tx, payout.worker_id, lock=True)
    if worker.home:
        raise invalid(f"Payout {number} was made through Prolific, and cannot be undone here.")
    if tx.first(LEDGER.select().filter_by(worker_id=worker.id, undoes=number)):
        raise invalid(f"Payout {number} is undone already.")
    tx.insert(
        LEDGER, at=tx.now, kind=Kind.PAYOUT, worker_id=worker.id, cents=-payout.cents, undoes=number
    )


def send_bonus(
    tx: Transaction, worker_id: str, cents: int, reason: str, requester: str | None, *, again: bool
) -> str:
    """The protocol ties a bonus to an assignment, so it takes the newest. Gives who paid."""
    worker = workers.known(tx, worker_id, lock=True)
    newest = (
        select(HITS.c.requester, func.max(ASSIGNMENTS.c.seq).label("seq"))
        .join_from(ASSIGNMENTS, HITS)
        .where(ASSIGNMENTS.c.worker_id == worker.id, ASSIGNMENTS.c.status.in_(EVER_SUBMITTED))
        .group_by(HITS.c.requester)
    )
    payers = [row for row in tx.all(newest) if requester in (None, row.requester)]
    if not payers:
        whose = f" of {requester!r}" if requester else ""
        raise invalid(f"Worker {worker.id} has submitted no HIT{whose}, and a bonus needs one.")
    if len(payers) > 1:
        names = ", ".join(sorted(repr(row.requester) for row in payers))
        raise invalid(f"Worker {worker.id} has worked for {names}. Say who pays with --requester.")
    if not again:
        _refuse_repeat(tx, Kind.BONUS, worker.id, cents, reason)
    (payer,) = payers
    assignment_id = tx.scalar(select(ASSIGNMENTS.c.id).filter_by(seq=payer.seq))
    review.send_bonus(tx, payer.requester, worker.id, assignment_id, cents, reason, token=None)
    return str(payer.requester)


def _refuse_repeat(
    tx: Transaction, kind: Kind, worker_id: str, cents: int, note: str | None = None
) -> None:
    """The same sum is a repeat within a day, and after that until the worker earns a reward."""
    theirs = LEDGER.select().filter_by(worker_id=worker_id)
    last_reward = theirs.with_only_columns(func.max(LEDGER.c.seq)).filter_by(kind=Kind.REWARD)
    is_recent = (LEDGER.c.at > tx.now - REPEAT_WINDOW) | (
        LEDGER.c.seq > (tx.scalar(last_reward) or 0)
    )
    same = theirs.filter_by(kind=kind, cents=cents).where(is_recent, ~IS_UNDONE)
    if earlier := tx.first(same if note is None else same.filter_by(note=note)):
        raise invalid(
            f"A {kind} of {to_dollars(cents)} to worker {worker_id} was already recorded on "
            f"{earlier.at:%Y-%m-%d at %H:%M} UTC. If this is a second one, add --again."
        )
