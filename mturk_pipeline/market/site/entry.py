"""Joining, consenting, and signing in and out."""

from starlette.responses import Response

from mturk_pipeline.market import invitations, workers
from mturk_pipeline.market.refusals import Refusal, invalid
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import Forbidden, Visit, holder_of, sign_in, sign_out
from mturk_pipeline.market.tables import WORKERS
from mturk_pipeline.market.transaction import Transaction

LONGEST_DETAIL = 200
NOT_AGREED = "To take part, read the text below as it now stands, and tick the box to agree."


def join(tx: Transaction, visit: Visit) -> Response:
    """Anyone with an open invitation. Someone who has joined already goes to the HITs."""
    if visit.visitor:
        return redirect("/")
    invitations.usable(tx, visit.path("token"))
    if visit.request.method != "POST":
        return _join_form(tx, visit)
    try:
        details = read_details(visit)
    except Refusal as problem:
        return _join_form(tx, visit, str(problem))
    if not visit.agrees_to(workers.consent_text(tx)):
        return _join_form(tx, visit, NOT_AGREED)
    worker_id = invitations.redeem(tx, visit.path("token"))
    tx.update(WORKERS, worker_id, **details)
    workers.record_consent(tx, worker_id)
    return sign_in(tx, visit, worker_id)


def consent(tx: Transaction, visit: Visit) -> Response:
    """A signed-in worker, who is sent here when the text has changed."""
    text = workers.consent_text(tx)
    if not visit.agrees_to(text):
        status = 400 if visit.request.method == "POST" else 200
        return visit.render("consent.html", status, consent=text)
    workers.record_consent(tx, visit.worker.id)
    return redirect("/")


def enter(tx: Transaction, visit: Visit) -> Response:
    """Anyone with a worker's sign-in link. It takes a click, so no other site can do it to them."""
    worker = holder_of(tx, "link", visit.path("token"))
    if worker is None:
        raise Forbidden("This sign-in link is not valid any more. Ask the operator for a new one.")
    if visit.request.method == "POST":
        return sign_in(tx, visit, worker.id)
    return visit.render("signin.html", name=worker.name or worker.id)


def leave(_tx: Transaction, visit: Visit) -> Response:
    """A signed-in worker."""
    return sign_out(visit)


def read_details(visit: Visit) -> dict[str, str | None]:
    """What a worker says of themselves, by column."""
    name, contact = visit.field("name"), visit.field("contact")
    if max(len(name), len(contact)) > LONGEST_DETAIL:
        raise invalid(f"Keep your name and your contact details to {LONGEST_DETAIL} characters.")
    return {"name": name, "contact": contact, **workers.read_locale(visit.field("country"))}


def _join_form(tx: Transaction, visit: Visit, problem: str = "") -> Response:
    return visit.render(
        "join.html",
        400 if problem else 200,
        consent=workers.consent_text(tx),
        problem=problem,
        given={name: visit.field(name) for name in ("name", "contact", "country")},
    )
