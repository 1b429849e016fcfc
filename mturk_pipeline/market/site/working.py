"""Accepting, doing, submitting and returning HITs. For the worker who holds them only."""

import json
from collections.abc import Mapping
from urllib.parse import parse_qsl

from starlette.responses import Response

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import hit_types, work
from mturk_pipeline.market.prolific import bundles
from mturk_pipeline.market.questions import PREVIEW_ASSIGNMENT_ID, Fields
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.site import frames, pages
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import BadForm, Handler, Visit, has_consented
from mturk_pipeline.market.states import AssignmentStatus
from mturk_pipeline.market.transaction import Transaction


def accept(tx: Transaction, visit: Visit) -> Response:
    assignment_id = work.accept(tx, visit.worker.id, visit.field("batch"), visit.field("hit"))
    return redirect(f"/assignments/{assignment_id}" if assignment_id else "/?notice=none")


def show(
    tx: Transaction,
    visit: Visit,
    problems: Mapping[str, str] | None = None,
    following: str | None = None,
) -> Response:
    """The assignment that the address names, or the one `following` its submission."""
    assignment = work.assignment_of(tx, visit.worker.id, following or visit.path("assignment"))
    hit_type = hit_types.load(tx, assignment.type_id)
    if assignment.status != AssignmentStatus.ACCEPTED:
        if visit.worker.home:
            return redirect(visit.worker.home)
        return visit.render("finished.html", assignment=assignment, hit_type=hit_type)
    return visit.render(
        "assignment.html",
        400 if problems else 200,
        assignment=assignment,
        hit_type=hit_type,
        seconds_left=(assignment.deadline - tx.now).total_seconds(),
        progress=visit.worker.home and bundles.progress(tx, assignment.id),
        after_another=bool(following) or visit.query("notice") == "submitted",
        view=frames.view(
            tx, visit, assignment.hit_id, assignment.question, assignment.id, problems
        ),
    )


def submit(tx: Transaction, visit: Visit) -> Response | Handler:
    """The site's own form: a QuestionForm's fields, or in `answer` those that a frame relayed."""
    assignment_id = visit.path("assignment")
    relayed = dict(visit.fields).get("answer")
    fields = visit.fields if relayed is None else _read_relayed(relayed)
    try:
        if problems := work.submit(tx, visit.worker.id, assignment_id, fields):
            return show(tx, visit, problems)
    except Refusal:
        # The page sends an answer again when the reply to it is lost.
        if not work.has_submitted(tx, visit.worker.id, assignment_id, fields):
            raise
    if visit.field("next") and has_consented(visit.worker):
        return _accept_next
    return continue_to(visit, f"/assignments/{assignment_id}")


def continue_to(visit: Visit, then: str) -> Response:
    """Redirect after an answer. A script gets only the address, and opens the page itself."""
    if _is_from_script(visit):
        return Response(status_code=204, headers=pages.HEADERS | {"Location": then})
    return redirect(then)


def external_submit(tx: Transaction, visit: Visit) -> Response:
    """Anyone may post here, and only the holder's own request is a submission.

    A browser sends no cookie from the sandbox. It gets a page that hands the answer to the
    assignment's page around it, which submits it in the worker's name.
    """
    fields = [*parse_qsl(visit.request.url.query, keep_blank_values=True), *visit.fields]
    assignment_id = visit.field("assignmentId") or visit.query("assignmentId")
    if assignment_id == PREVIEW_ASSIGNMENT_ID:
        raise BadForm(phrase("This is only a preview. Accept the HIT before you answer it."))
    if not assignment_id:
        raise BadForm(
            phrase("The HIT's form has no assignmentId, so its answer cannot be submitted.")
        )
    headers = visit.request.headers
    in_frame = headers.get("sec-fetch-dest", "document") != "document"
    if visit.visitor and not in_frame and not visit.from_elsewhere:
        if problems := work.submit(tx, visit.worker.id, assignment_id, fields):
            raise BadForm(" ".join(map(tx.language.say, problems.values())))
        return redirect(f"/assignments/{assignment_id}")
    return pages.html(
        tx.language,
        "relay.html",
        200 if in_frame or "origin" in headers else 403,
        framed=True,
        origin=visit.origin,
        assignment_id=assignment_id,
        fields=fields,
    )


def return_hit(tx: Transaction, visit: Visit) -> Response:
    work.return_hit(tx, visit.worker.id, visit.path("assignment"))
    return redirect("/?notice=returned")


def _accept_next(tx: Transaction, visit: Visit) -> Response:
    try:
        assignment_id = work.accept(tx, visit.worker.id, visit.field("batch"))
    except Refusal:  # The answer was submitted all the same, so show that.
        return continue_to(visit, f"/assignments/{visit.path('assignment')}")
    if assignment_id is None:
        return continue_to(visit, "/?notice=finished")
    if _is_from_script(visit):
        return continue_to(visit, f"/assignments/{assignment_id}?notice=submitted")
    # A redirect would cost a round trip on every HIT. The page corrects its address.
    return show(tx, visit, following=assignment_id)


def _is_from_script(visit: Visit) -> bool:
    return visit.request.headers.get("x-redirect") == "header"


def _read_relayed(text: str) -> Fields:
    try:
        fields = [(name, value) for name, value in json.loads(text)]
    except (ValueError, TypeError, RecursionError):
        fields = None
    if fields is None or not all(isinstance(part, str) for field in fields for part in field):
        raise BadForm(phrase("The HIT's page sent an answer that cannot be read."))
    return fields
