"""Showing a requester's page without trusting it.

An HTML question is served under a sandbox that gives it an origin of its own, even when it is
opened outside its frame. Only on the separate frame host does it keep that host's origin.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.responses import HTMLResponse, Response

from mturk_pipeline.market import hits, questions
from mturk_pipeline.market.identifiers import same_secret, sign
from mturk_pipeline.market.questions import ExternalQuestion, HtmlQuestion, QuestionForm
from mturk_pipeline.market.site import pages
from mturk_pipeline.market.site.visits import Visit, no_such_page
from mturk_pipeline.market.tables import MEDIA
from mturk_pipeline.market.transaction import Transaction

SANDBOX = (
    "allow-scripts allow-forms allow-modals allow-popups allow-popups-to-escape-sandbox "
    "allow-downloads allow-pointer-lock"
)
WITH_OWN_ORIGIN = f"{SANDBOX} allow-same-origin"
DOCTYPE = re.compile(r"\s*(?:<!--.*?-->\s*)*+<!doctype[^>]*>|", re.IGNORECASE | re.DOTALL)
# In a function, so that none of their names meets one of the requester's.
FIRST_SCRIPTS = "<script>(() => {{\n{}}})();</script>".format(
    "".join(
        (pages.STATIC / name).read_text(encoding="utf-8")
        for name in ("storage.js", "fields.js", "frame.js")
    )
)
PUBLIC = {"Access-Control-Allow-Origin": "*", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True, slots=True)
class View:
    """A question as a page of the site holds it: a frame, or the fields of a form."""

    src: str = ""
    sandbox: str = SANDBOX
    height: int = 0
    is_external: bool = False
    form: questions.ShownForm | None = None


def view(
    tx: Transaction,
    visit: Visit,
    hit_id: str,
    xml: str,
    assignment_id: str | None = None,
    problems: Mapping[str, str] | None = None,
) -> View:
    question = questions.parse_posted_question(xml)
    if isinstance(question, QuestionForm):
        given = visit.fields if problems else ()
        return View(form=questions.show_form(question, given, problems or {}))
    if isinstance(question, ExternalQuestion):
        url = question.url
        own_origin = urlsplit(url).netloc.lower() != urlsplit(visit.origin).netloc
    else:
        url = f"{visit.web.frame_url or ''}/frame/{hit_id}/{sign(tx.secret, 'frame', hit_id)}"
        own_origin = bool(visit.web.frame_url)
    src = questions.frame_url(
        url,
        hit_id=hit_id,
        assignment_id=assignment_id,
        worker_id=assignment_id and visit.worker.id,
        submit_to=assignment_id and visit.origin,
    )
    sandbox = WITH_OWN_ORIGIN if own_origin else SANDBOX
    return View(src, sandbox, question.frame_height, isinstance(question, ExternalQuestion))


def frame(tx: Transaction, visit: Visit) -> Response:
    """Open to anyone with the signed address, since a frame has no cookie."""
    hit_id = visit.path("hit")
    if not same_secret(visit.path("signature"), sign(tx.secret, "frame", hit_id)):
        raise no_such_page()
    question = questions.parse_posted_question(hits.question_of(tx, hit_id))
    if not isinstance(question, HtmlQuestion):
        raise no_such_page()
    page = questions.frame_page(question.html, submit_to=visit.origin, scripts_at="/scripts")
    page = DOCTYPE.sub(lambda doctype: doctype[0] + FIRST_SCRIPTS, page, count=1)
    sandbox = WITH_OWN_ORIGIN if visit.on_frame_host else SANDBOX
    headers = {"Content-Security-Policy": f"sandbox {sandbox}", "Referrer-Policy": "strict-origin"}
    return HTMLResponse(page, headers=pages.HEADERS | headers)


def media(tx: Transaction, visit: Visit) -> Response:
    """Open to anyone who knows the name. It is sent without a date or an ETag."""
    image = tx.find(MEDIA, visit.path("name"))
    if image is None:
        raise no_such_page()
    # Not cached: a control recurs, and would give itself away by appearing at once.
    return Response(image.content, 200, PUBLIC | pages.HEADERS, image.content_type)


def script(tx: Transaction, visit: Visit) -> Response:
    """Our replacements for the scripts that old templates load from Amazon."""
    source = questions.script(visit.path("name"), tx.language)
    if source is None:
        raise no_such_page()
    return Response(source, 200, PUBLIC | {"Cache-Control": "max-age=3600"}, "text/javascript")
