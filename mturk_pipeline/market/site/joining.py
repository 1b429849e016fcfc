"""Joining, consenting, and signing in and out."""

import logging
import secrets
from datetime import timedelta

from sqlalchemy import select
from starlette.responses import Response

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import invitations, sessions, workers
from mturk_pipeline.market.refusals import Refusal, invalid
from mturk_pipeline.market.sessions import Purpose
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import Forbidden, Visit, sign_in, sign_out
from mturk_pipeline.market.tables import WORKERS
from mturk_pipeline.market.transaction import Row, Transaction

LONGEST_DETAIL = 200
RESEND_WINDOW = timedelta(minutes=10)
NOT_AGREED = phrase(
    "To take part, read the text below as it now stands, and tick the box to agree."
)

log = logging.getLogger(__name__)


def join(tx: Transaction, visit: Visit) -> Response:
    """Anyone with an invitation. A browser that has joined returns to its account.

    `?new=1` says that the visitor is someone else, who wants an account of their own.
    """
    posted = visit.request.method == "POST"
    invitation = invitations.known(tx, visit.path("token"), lock=posted)
    if worker_id := _joined_by_this_form(tx, visit, invitation):
        return sign_in(tx, visit, worker_id)
    owner = visit.visitor or sessions.holder_of(tx, Purpose.SIGNED_OUT, visit.cookie)
    if owner and not visit.query("new"):
        if _returns_to_account(tx, invitation, owner):
            if visit.visitor:
                return redirect("/")
            if posted:
                return sign_in(tx, visit, owner.id)
            return visit.render("signin.html", account=owner, invitation=invitation)
        if visit.visitor:
            state = invitations.state(invitation, tx.now)
            return visit.render("signed_in.html", state=invitations.STATE_WORDS.get(state, state))
    invitations.check_open(tx, invitation)
    return _create_account(tx, visit, invitation) if posted else _join_form(tx, visit, invitation)


def waiting(_tx: Transaction, visit: Visit) -> Response:
    """A signed-in worker, who is sent here until the operator approves their account."""
    return visit.render("waiting.html") if visit.worker.waiting else redirect("/")


def consent(tx: Transaction, visit: Visit) -> Response:
    """A signed-in worker, who is sent here when the text has changed."""
    text = workers.consent_text(tx)
    if not visit.agrees_to(text):
        status = 400 if visit.request.method == "POST" else 200
        return visit.render("consent.html", status, consent=text)
    workers.record_consent(tx, visit.worker.id, text)
    return redirect("/")


def follow_sign_in_link(tx: Transaction, visit: Visit) -> Response:
    """Anyone with a worker's sign-in link. It takes a click, so no other site can do it to them."""
    worker = sessions.holder_of(tx, Purpose.SIGN_IN_LINK, visit.path("token"))
    if worker is None:
        raise Forbidden(
            phrase("This sign-in link is not valid any more. Ask the operator for a new one.")
        )
    if visit.request.method == "POST":
        return sign_in(tx, visit, worker.id)
    return visit.render("signin.html", account=worker, invitation=None)


def sign_out_page(tx: Transaction, visit: Visit) -> Response:
    """A signed-in worker."""
    return sign_out(tx, visit, forget=bool(visit.field("forget")))


def read_details(visit: Visit) -> dict[str, str | None]:
    """What a worker says of themselves, by column."""
    name, contact = visit.field("name"), visit.field("contact")
    if not workers.name_key(name):
        raise invalid(phrase("Give your name, so that the operator knows whom to pay or thank."))
    if max(len(name), len(contact)) > LONGEST_DETAIL:
        raise invalid(
            phrase(
                "Keep your name and your contact details to %(most)s characters.",
                most=LONGEST_DETAIL,
            )
        )
    return {"name": name, "contact": contact, **workers.read_locale(visit.field("country"))}


def _joined_by_this_form(tx: Transaction, visit: Visit, invitation: Row) -> str | None:
    """A double click sends the form twice, and the browser drops the first reply's cookie."""
    if not (form := visit.field("form")):
        return None
    joined = select(WORKERS.c.id).filter_by(
        invitation=invitation.token, join_form=form, sign_in_epoch=0, merged_into=None
    )
    worker_id: str | None = tx.scalar(joined.where(WORKERS.c.joined_at > tx.now - RESEND_WINDOW))
    return worker_id


def _returns_to_account(tx: Transaction, invitation: Row, worker: Row) -> bool:
    """A shared invitation takes anyone to their own account, a personal one only its user."""
    theirs = select(WORKERS.c.id).where(workers.accounts_of(worker.id))
    return not invitations.is_personal(invitation) or bool(
        tx.first(theirs.filter_by(invitation=invitation.token))
    )


def _create_account(tx: Transaction, visit: Visit, invitation: Row) -> Response:
    try:
        details = read_details(visit)
    except Refusal as problem:
        return _join_form(tx, visit, invitation, problem.message)
    if not visit.agrees_to(workers.consent_text(tx)):
        return _join_form(tx, visit, invitation, NOT_AGREED)
    must_wait = not invitations.is_personal(invitation) and bool(
        visit.cookie or workers.with_name(tx, visit.field("name"))
    )
    invitations.use(tx, invitation)
    worker_id = workers.enrol(tx, invitation=invitation.token)
    form = visit.field("form")[:LONGEST_DETAIL]
    tx.update(WORKERS, worker_id, waiting=must_wait, join_form=form, **details)
    workers.record_consent(tx, worker_id)
    if must_wait:
        log.warning(
            "The new account %s waits for you: its name or its browser has joined before. "
            "See 'market workers', then use 'market approve-worker' or 'market merge'.",
            worker_id,
        )
    return sign_in(tx, visit, worker_id)


def _join_form(tx: Transaction, visit: Visit, invitation: Row, problem: str = "") -> Response:
    given = {name: visit.field(name) for name in ("name", "contact", "country")}
    is_personal = invitations.is_personal(invitation)
    if is_personal and not problem:
        given["name"] = invitation.label
    return visit.render(
        "join.html",
        400 if problem else 200,
        consent=workers.consent_text(tx),
        problem=problem,
        given=given,
        form=secrets.token_hex(16),
        will_wait=bool(visit.cookie) and not is_personal,
    )
