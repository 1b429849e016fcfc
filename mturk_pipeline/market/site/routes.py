"""Every address of the worker site, and who may use it."""

from sqlalchemy.exc import OperationalError
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from mturk_pipeline.languages import phrase
from mturk_pipeline.market.prolific.bundles import BUNDLES_PATH
from mturk_pipeline.market.prolific.offer import ENTRY_PATH
from mturk_pipeline.market.site import (
    account,
    finding,
    frames,
    joining,
    pages,
    participants,
    working,
)
from mturk_pipeline.market.site.visits import Access, Visit, no_such_page, page, refused
from mturk_pipeline.market.tables import SITE
from mturk_pipeline.market.transaction import Transaction
from mturk_pipeline.market.web import web_of

POST, BOTH = ["POST"], ["GET", "POST"]
PUBLIC, ANYONE, SIGNED_IN = Access.PUBLIC, Access.ANYONE, Access.SIGNED_IN
STATIC_TYPES = {".css": "text/css", ".js": "text/javascript"}
STATIC_FILES = {path.name: path for path in pages.STATIC.iterdir() if path.suffix in STATIC_TYPES}
OUTAGE = phrase(
    "The site cannot reach its records just now. Keep this page open and reload it in a moment. "
    "If your browser asks to send the form again, agree, so that your answer is not lost."
)


def health(tx: Transaction, _visit: Visit) -> Response:
    tx.get(SITE, 1)
    return PlainTextResponse("ok")


async def static(request: Request) -> Response:
    path = STATIC_FILES.get(request.path_params["name"])
    if path is None:
        return await not_found(request, None)
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(path.read_bytes(), 200, headers, STATIC_TYPES[path.suffix])


async def not_found(request: Request, _error: Exception | None) -> Response:
    return refused(Visit(web_of(request), request), no_such_page())


async def database_is_down(request: Request, error: Exception) -> Response:
    assert isinstance(error, OperationalError)
    web_of(request).log_outage(error)
    return pages.html(
        web_of(request).market.language, "framed.html", 503, framed=True, message=OUTAGE
    )


ROUTES = [
    Route("/", page(finding.browse)),
    Route("/accept", page(working.accept), methods=POST),
    # Work that was accepted can be finished, even if the consent text changes meanwhile.
    Route("/assignments/{assignment}", page(working.show, SIGNED_IN)),
    Route("/assignments/{assignment}/submit", page(working.submit, SIGNED_IN), methods=POST),
    Route("/assignments/{assignment}/return", page(working.return_hit, SIGNED_IN), methods=POST),
    Route("/frame/{hit}/{signature}", page(frames.frame, PUBLIC, for_frames=True)),
    Route(
        "/mturk/externalSubmit",
        page(working.external_submit, ANYONE, writes=True, for_frames=True),
        methods=BOTH,
    ),
    Route("/media/{name}", page(frames.media, PUBLIC, for_frames=True)),
    Route("/scripts/{name}", page(frames.script, PUBLIC, for_frames=True)),
    Route("/batches/{batch}", page(finding.preview_batch)),
    Route("/mturk/preview", page(finding.preview_group)),
    Route("/projects/{group}/tasks", page(finding.preview_group)),
    Route("/qualifications", page(finding.list_qualifications)),
    Route("/qualifications/{type}", page(finding.qualification), methods=BOTH),
    Route("/qualifications/{type}/test", page(finding.take_test, for_recruited=True), methods=BOTH),
    Route("/earnings", page(account.earnings, SIGNED_IN)),
    Route("/messages", page(account.messages, SIGNED_IN, writes=True)),
    Route("/account", page(account.details, SIGNED_IN), methods=BOTH),
    Route("/account/link", page(account.replace_link, SIGNED_IN), methods=POST),
    Route("/join/{token}", page(joining.join, ANYONE), methods=BOTH),
    Route("/waiting", page(joining.waiting, SIGNED_IN)),
    Route("/consent", page(joining.consent, SIGNED_IN), methods=BOTH),
    Route("/signin/{token}", page(joining.follow_sign_in_link, ANYONE), methods=BOTH),
    Route("/signout", page(joining.sign_out_page, SIGNED_IN), methods=POST),
    Route(ENTRY_PATH, participants.start),
    Route(
        BUNDLES_PATH + "/{submission}",
        page(participants.next_step, SIGNED_IN, writes=True),
        methods=BOTH,
    ),
    Route("/health", page(health, PUBLIC)),
    Route("/static/{name}", static),
]
