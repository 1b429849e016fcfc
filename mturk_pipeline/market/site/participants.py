"""Prolific's participants: the study's link, and the page that leads them through a bundle."""

import logging
import re

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.languages import phrase
from mturk_pipeline.market import workers
from mturk_pipeline.market.limits import RateLimiter
from mturk_pipeline.market.prolific import bundles, studies
from mturk_pipeline.market.prolific.claims import FINISHED, OVER
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.replies import ID_PATTERN, SubmissionReply
from mturk_pipeline.market.prolific.transport import Refused, web_address
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.site.pages import redirect
from mturk_pipeline.market.site.visits import (
    Forbidden,
    Visit,
    has_consented,
    no_such_page,
    refused,
    sign_in,
)
from mturk_pipeline.market.tables import STUDIES, SUBMISSIONS
from mturk_pipeline.market.transaction import Row, Transaction
from mturk_pipeline.market.web import Throttled, address_of, web_of

CONSENT = phrase("""\
You will do short tasks, called HITs, for a research study. The researchers receive your answers, \
how long you took, and your Prolific ID. You are paid through Prolific.

Taking part is your choice, and you can stop at any time. The answers that you have submitted by \
then are kept and paid for.""")
NOT_VERIFIED = phrase(
    "This link does not match a place in the study. Open the study again from Prolific."
)
ENDED = phrase("This submission has ended. Prolific shows what you are paid for it.")
REFRESH_SECONDS = 3

log = logging.getLogger(__name__)
# An unknown link costs a call to Prolific, which a stranger must not be able to cause at will.
_LOOKUP_LIMIT = RateLimiter(per_second=10)


async def start(request: Request) -> Response:
    """Anyone who holds a live submission in one of our studies, as Prolific confirms."""
    visit = Visit(web_of(request), request)
    market, in_thread = visit.web.market, visit.web.in_thread
    try:
        visit.web.throttle(address_of(request))
        study, submission = await in_thread(market.read, _look_up, visit)
        submission = submission or await run_in_threadpool(_ask_prolific, visit)
        ours = (study.prolific_id, visit.query("PROLIFIC_PID"))
        if (submission.study_id, submission.participant) != ours:
            raise Forbidden(NOT_VERIFIED)
        if submission.status in OVER:
            raise Forbidden(ENDED)
        return await in_thread(market.write, _admit, visit, study.id, submission)
    except Refusal as refusal:
        return refused(visit, refusal)
    except PipelineError as error:
        log.warning("A participant could not be verified. %s", error)
        message = phrase("Prolific did not answer when we checked your place. Reload in a moment.")
        return visit.render("refused.html", 503, message=message)


def next_step(tx: Transaction, visit: Visit) -> Response:
    """The participant whose submission this is. Each request takes them to their next step."""
    submission = bundles.own(tx, visit.worker.id, visit.path("submission"))
    study = tx.get(STUDIES, submission.study_id)
    offer = studies.terms_of(study).offer
    consent = visit.worker.consent or tx.language.say(CONSENT)
    if visit.agrees_to(consent):
        workers.record_consent(tx, visit.worker.id, consent)
    elif not (has_consented(visit.worker) or submission.ending):
        return visit.render("prolific_welcome.html", offer=offer, consent=consent)
    step = bundles.advance(tx, visit.worker.id, submission.id)
    match step.action:
        case "hit":
            return redirect(f"/assignments/{step.id}")
        case "test":
            return redirect(f"/qualifications/{step.id}/test")
        case "wait":
            return _refreshing(visit.render("prolific_wait.html", offer=offer), visit.worker.home)
    return _end_page(visit, study, tx.get(SUBMISSIONS, submission.id))


def _look_up(tx: Transaction, visit: Visit) -> tuple[Row, SubmissionReply | None]:
    """The study, and the submission if Prolific has shown it to us before."""
    if visit.on_frame_host:
        raise no_such_page()
    study = tx.first(STUDIES.select().filter_by(prolific_id=visit.query("STUDY_ID")))
    if study is None or not re.fullmatch(ID_PATTERN, visit.query("SESSION_ID")):
        raise Forbidden(NOT_VERIFIED)
    known = tx.first(
        SUBMISSIONS.select().filter_by(id=visit.query("SESSION_ID"), study_id=study.id)
    )
    if known is None or not known.participant:
        return study, None
    return study, SubmissionReply(
        id=known.id, participant=known.participant, status=known.status, study_id=study.prolific_id
    )


def _ask_prolific(visit: Visit) -> SubmissionReply:
    if not _LOOKUP_LIMIT.admits(address_of(visit.request)):
        raise Throttled
    with connect() as prolific:
        try:
            return prolific.submission(visit.query("SESSION_ID"))
        except Refused as refusal:
            if refusal.status in (403, 404):
                raise Forbidden(NOT_VERIFIED) from refusal
            raise


def _admit(tx: Transaction, visit: Visit, study_id: str, submission: SubmissionReply) -> Response:
    worker_id = bundles.arrive(tx, study_id, visit.query("PROLIFIC_PID"), submission)
    return sign_in(tx, visit, worker_id, bundles.path_of(submission.id))


def _end_page(visit: Visit, study: Row, submission: Row) -> Response:
    has_code = submission.ending in FINISHED
    back = f"{web_address()}/submissions/complete?cc={study.completion_code}"
    page = visit.render(
        "prolific_end.html",
        submission=submission,
        code=study.completion_code if has_code else None,
        back=back if has_code else web_address(),
    )
    return _refreshing(page, back) if has_code and submission.status not in OVER else page


def _refreshing(response: Response, address: str) -> Response:
    response.headers["Refresh"] = f"{REFRESH_SECONDS}; url={address}"
    return response
