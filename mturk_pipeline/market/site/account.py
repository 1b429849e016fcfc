"""A signed-in worker's own earnings, messages and details."""

from collections.abc import Sequence

from sqlalchemy import Table, select
from starlette.responses import Response

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import ledger, sessions, workers
from mturk_pipeline.market.refusals import Refusal, invalid
from mturk_pipeline.market.site.joining import read_details
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import Visit, sign_in
from mturk_pipeline.market.states import EVER_SUBMITTED, AssignmentStatus
from mturk_pipeline.market.tables import ASSIGNMENTS, HIT_TYPES, HITS, LEDGER, MESSAGES, WORKERS
from mturk_pipeline.market.transaction import Query, Row, Transaction

PAGE_SIZE = 25


def earnings(tx: Transaction, visit: Visit) -> Response:
    if visit.worker.home:  # Prolific pays by the bundle, so the ledger would mislead them.
        return redirect(visit.worker.home)
    worker_id = visit.worker.id
    done = (
        select(ASSIGNMENTS, HIT_TYPES.c.title, HIT_TYPES.c.reward_cents)
        .select_from(ASSIGNMENTS.join(HITS).join(HIT_TYPES))
        .where(ASSIGNMENTS.c.worker_id == worker_id, ASSIGNMENTS.c.status.in_(EVER_SUBMITTED))
    )
    waiting = done.with_only_columns(HIT_TYPES.c.reward_cents).where(
        ASSIGNMENTS.c.status == AssignmentStatus.SUBMITTED
    )
    transfers = LEDGER.select().where(
        LEDGER.c.worker_id == worker_id, LEDGER.c.kind.in_([ledger.Kind.BONUS, ledger.Kind.PAYOUT])
    )
    return visit.render(
        "earnings.html",
        earnings=ledger.earnings(tx, worker_id),
        waiting_cents=sum(tx.run(waiting).scalars()),
        work=_newest(tx, done, ASSIGNMENTS, visit.number("work")),
        transfers=_newest(tx, transfers, LEDGER, visit.number("transfers")),
    )


def messages(tx: Transaction, visit: Visit) -> Response:
    theirs = MESSAGES.select().filter_by(worker_id=visit.worker.id)
    shown, before = _newest(tx, theirs, MESSAGES, visit.number("before"))
    if unread := [message.seq for message in shown if not message.seen]:
        tx.run(MESSAGES.update().where(MESSAGES.c.seq.in_(unread)).values(seen=True))
    return visit.render("messages.html", messages=shown, before=before)


def details(tx: Transaction, visit: Visit) -> Response:
    worker = visit.worker
    if worker.home:  # Their name is their Prolific ID, and must stay so.
        return redirect(worker.home)
    if visit.request.method != "POST":
        return _account_page(tx, visit)
    try:
        given = read_details(visit)
        _check_new_name(tx, worker, visit.field("name"))
    except Refusal as problem:
        return _account_page(tx, visit, problem.message)
    if worker.country:  # HITs may require a location, so only the operator can change it.
        given |= {"country": worker.country, "subdivision": worker.subdivision}
    tx.update(WORKERS, worker.id, adult=bool(visit.field("adult")), **given)
    return redirect("/account?saved=1")


def replace_link(tx: Transaction, visit: Visit) -> Response:
    sessions.end_all(tx, visit.worker.id)
    return sign_in(tx, visit, visit.worker.id, "/account?saved=1")


def _account_page(tx: Transaction, visit: Visit, problem: str = "") -> Response:
    typed = {name: visit.field(name) for name in ("name", "contact", "country")}
    return visit.render(
        "account.html",
        400 if problem else 200,
        link=sessions.sign_in_link(tx, visit.origin, visit.worker),
        saved=bool(visit.query("saved")) and not problem,
        problem=problem,
        given=typed if problem else visit.worker,
    )


def _check_new_name(tx: Transaction, worker: Row, name: str) -> None:
    """Otherwise a second account could join under any name, and then take the first one's."""
    if (holders := workers.with_name(tx, name)) and worker.id not in holders:
        raise invalid(phrase("Another account has this name. Add something that tells you apart."))


def _newest(
    tx: Transaction, query: Query, table: Table, before: int
) -> tuple[Sequence[Row], int | None]:
    """A page of rows, and the `before` of the next page if there is one."""
    if before:
        query = query.where(table.c.seq < before)
    rows = tx.all(query.order_by(table.c.seq.desc()).limit(PAGE_SIZE + 1))
    return rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].seq if len(rows) > PAGE_SIZE else None
