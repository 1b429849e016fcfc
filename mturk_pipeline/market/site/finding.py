"""Browsing and previewing HITs, and qualifying for them. All for working workers only."""

from itertools import islice

from sqlalchemy import select
from starlette.responses import Response

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import browsing, hit_types, hits, qualifying, work
from mturk_pipeline.market.browsing import Listing
from mturk_pipeline.market.eligibility import Eligibility
from mturk_pipeline.market.hit_search import Scope
from mturk_pipeline.market.qualifications import ACTIVE, GRANTED
from mturk_pipeline.market.questions import parse_test, show_form
from mturk_pipeline.market.site import frames, working
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import Visit, no_such_page
from mturk_pipeline.market.tables import QUALIFICATION_TYPES as TYPES, QUALIFICATIONS
from mturk_pipeline.market.transaction import Transaction

PAGE_SIZE = 20
NOTICES = {
    "none": phrase("That batch has no HIT for you just now."),
    "finished": phrase(
        "Your answer was submitted. Thank you! That batch has no more for you just now."
    ),
    "returned": phrase("You returned the HIT. That does not count against you."),
}


def browse(tx: Transaction, visit: Visit) -> Response:
    found = browsing.listings(tx, Eligibility(tx, visit.worker), visit.number("after"))
    shown = list(islice(found, PAGE_SIZE + 1))
    accepted = work.accepted(tx, visit.worker.id)
    return visit.render(
        "browse.html",
        notice=NOTICES.get(visit.query("notice")),
        accepted=[(each, hit_types.load(tx, each.type_id)) for each in accepted],
        listings=[listing for _, listing in shown[:PAGE_SIZE]],
        after=shown[PAGE_SIZE - 1][0] if len(shown) > PAGE_SIZE else None,
        counted=browsing.COUNTED,
        now=tx.now,
    )


def preview_batch(tx: Transaction, visit: Visit) -> Response:
    eligibility = Eligibility(tx, visit.worker)
    return _preview(tx, visit, browsing.listing(tx, eligibility, visit.path("batch")))


def preview_group(tx: Transaction, visit: Visit) -> Response:
    """The links that requesters' programs print. They lead on to the rest of the group's batch."""
    eligibility = Eligibility(tx, visit.worker)
    hit_type = hit_types.of_group(
        tx, visit.request.path_params.get("group") or visit.query("groupId")
    )
    if hit_type is None:
        return _preview(tx, visit, None)
    own = browsing.on_offer(tx, eligibility, Scope("type_id", hit_type.id))
    return _preview(tx, visit, own or browsing.listing(tx, eligibility, hit_type.batch_id))


def list_qualifications(tx: Transaction, visit: Visit) -> Response:
    holds = (QUALIFICATIONS.c.type_id == TYPES.c.id) & (
        QUALIFICATIONS.c.worker_id == visit.worker.id
    )
    types = tx.all(
        select(TYPES.c.id)
        .outerjoin(QUALIFICATIONS, holds)
        .where((TYPES.c.status == ACTIVE) | (QUALIFICATIONS.c.status == GRANTED))
        .where(TYPES.c.seq > visit.number("after"))
        .order_by(TYPES.c.seq)
    )
    entries = (qualifying.progress(tx, visit.worker.id, each.id) for each in types)
    shown = list(islice((entry for entry in entries if not entry.is_private), PAGE_SIZE + 1))
    return visit.render(
        "qualifications.html",
        entries=shown[:PAGE_SIZE],
        after=shown[PAGE_SIZE - 1].type.seq if len(shown) > PAGE_SIZE else None,
    )


def qualification(tx: Transaction, visit: Visit) -> Response:
    type_id = visit.path("type")
    if visit.request.method == "POST":
        qualifying.request(tx, visit.worker.id, type_id)
        return redirect(f"/qualifications/{type_id}/test")
    progress = qualifying.progress(tx, visit.worker.id, type_id)
    if progress.is_private:
        raise no_such_page()
    return visit.render("qualification.html", progress=progress)


def take_test(tx: Transaction, visit: Visit) -> Response:
    type_id = visit.path("type")
    fields = visit.fields
    posted = visit.request.method == "POST"
    problems = qualifying.submit_test(tx, visit.worker.id, type_id, fields) if posted else {}
    progress = qualifying.progress(tx, visit.worker.id, type_id)
    if (attempt := progress.open_test) is None:
        return working.continue_to(visit, f"/qualifications/{type_id}")
    return visit.render(
        "test.html",
        400 if problems else 200,
        qualification_type=progress.type,
        attempt_id=attempt.id,
        sheet=show_form(parse_test(attempt.test), fields, problems),
        seconds_left=(attempt.deadline - tx.now).total_seconds(),
    )


def _preview(tx: Transaction, visit: Visit, listing: Listing | None) -> Response:
    if listing is None:
        return redirect("/?notice=none")
    view = None
    if listing.may_preview:
        question = hits.question_of(tx, listing.hit_id)
        view = frames.view(tx, visit, listing.hit_id, question)
    return visit.render("preview.html", listing=listing, hit_type=listing.hit_type, view=view)
