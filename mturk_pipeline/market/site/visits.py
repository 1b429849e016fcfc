"""One request to the worker site: who makes it, whether they may, and its transaction."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, urlsplit

from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

from mturk_pipeline.characters import CONTROL, on_one_line
from mturk_pipeline.languages import Language, phrase
from mturk_pipeline.market import sessions, workers
from mturk_pipeline.market.identifiers import same_secret, sign
from mturk_pipeline.market.questions import Fields
from mturk_pipeline.market.refusals import NotFound, Refusal
from mturk_pipeline.market.sessions import Purpose
from mturk_pipeline.market.site import pages
from mturk_pipeline.market.tables import WORKERS
from mturk_pipeline.market.transaction import Row, Transaction
from mturk_pipeline.market.web import BodyTooLarge, Throttled, Web, address_of, read_body, web_of

COOKIE_SECONDS = 365 * 86_400
MOST_FIELDS = 20_000
FORGOTTEN = "signed-out"
TOO_MANY = phrase("Too many requests. Wait a moment and try again.")


class Access(Enum):
    PUBLIC = auto()
    """The same for everyone, so the visitor is not looked up."""
    ANYONE = auto()
    SIGNED_IN = auto()
    WORKING = auto()
    """Signed in, approved, not suspended, and has agreed to the present consent text."""


class Forbidden(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("Forbidden", message)


class BadForm(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__("BadForm", message)


STATUSES = {BadForm: 400, Forbidden: 403, NotFound: 404, BodyTooLarge: 413, Throttled: 429}


@dataclass(slots=True)
class Visit:
    web: Web
    request: Request
    cookie: str = ""
    fields: Fields = ()
    visitor: Row | None = None

    @property
    def worker(self) -> Row:
        if self.visitor is None:
            raise Forbidden(
                phrase(
                    "You are not signed in. Open your invitation. If you joined in another "
                    "browser, open the sign-in link from your account page, or ask the operator "
                    "for it."
                )
            )
        return self.visitor

    @property
    def language(self) -> Language:
        return self.web.market.language

    @property
    def origin(self) -> str:
        return self.web.public_url or f"{self.request.scope['scheme']}://{self.host}"

    @property
    def host(self) -> str:
        return self.request.headers.get("host", "").lower()

    @property
    def on_frame_host(self) -> bool:
        return bool(self.web.frame_url) and self.host == urlsplit(self.web.frame_url).netloc

    @property
    def from_elsewhere(self) -> bool:
        """Whether a page other than the site's own may have made a browser send this request."""
        headers = self.request.headers
        if "sec-fetch-site" in headers:
            return headers["sec-fetch-site"] not in ("same-origin", "none")
        # Over plain HTTP a browser does not say where a link was, yet it sends the cookie.
        if self.request.method != "POST" and "text/html" in headers.get("accept", ""):
            return True
        own = (self.origin, f"http://{self.host}", f"https://{self.host}")
        return headers.get("origin", self.origin) not in own

    @property
    def csrf(self) -> str:
        return sign(self.web.market.secret, "form", self.worker.id, self.worker.sign_in_epoch)

    def path(self, name: str) -> str:
        return str(self.request.path_params[name])

    def query(self, name: str) -> str:
        return on_one_line(self.request.query_params.get(name, ""))

    def number(self, name: str) -> int:
        """A place in a listing, from the query; 0 if there is none."""
        return int(text) if re.fullmatch(r"[0-9]{1,9}", text := self.query(name)) else 0

    def field(self, name: str) -> str:
        """One line of text from the form."""
        value = next((value for key, value in self.fields if key == name), "")
        return on_one_line(value).strip()

    def agrees_to(self, consent: str) -> bool:
        """Whether the box is ticked, and not under a text that has since been replaced."""
        current = self.field("shown") in ("", workers.consent_digest(consent))
        return current and bool(self.field("consent"))

    def render(self, template: str, status: int = 200, **context: Any) -> Response:
        csrf = self.visitor and self.csrf
        here = self.request.scope["path"]
        return pages.html(
            self.language, template, status, worker=self.visitor, csrf=csrf, here=here, **context
        )


Handler: TypeAlias = Callable[[Transaction, Visit], "Response | Handler"]
"""Gives the response, or a handler that goes on in a transaction of its own."""


def page(
    handler: Handler,
    access: Access = Access.WORKING,
    *,
    writes: bool = False,
    for_frames: bool = False,
    for_recruited: bool = False,
) -> Callable[[Request], Awaitable[Response]]:
    """Make an endpoint. A POST must come from the site's own forms, unless it is `for_frames`.

    A recruited worker is sent to their own page from any working page that is not `for_recruited`.
    """

    def guarded(tx: Transaction, visit: Visit) -> Response | Handler:
        if visit.cookie:
            visit.visitor = sessions.holder_of(tx, Purpose.SESSION, visit.cookie)
            visit.web.throttle(visit.visitor.id if visit.visitor else address_of(visit.request))
        if not for_frames:
            _check_access(visit, access)
        if access is Access.WORKING and (path := _required_page(visit.worker, for_recruited)):
            return pages.redirect(path)
        return handler(tx, visit)

    async def endpoint(request: Request) -> Response:
        web = web_of(request)
        cookie = "" if access is Access.PUBLIC else request.cookies.get(_cookie(web), "")
        visit = Visit(web, request, cookie)
        posted = request.method == "POST"
        try:
            if not cookie:
                web.throttle(address_of(request))
            if CONTROL.search(request.scope["path"]):
                raise no_such_page()
            visit.fields = await _read_fields(request) if posted else ()
            # A frame seldom needs the database, and then need not queue for a thread.
            if for_frames and isinstance(ready := web.market.from_cache(guarded, visit), Response):
                return ready
            return await web.in_thread(_respond, visit, guarded, writes or posted)
        except Refusal as refusal:
            return refused(visit, refusal, framed=for_frames)

    return endpoint


def _respond(visit: Visit, handler: Handler, writes: bool) -> Response:
    market = visit.web.market
    outcome = (market.write if writes else market.read)(handler, visit)
    return outcome if isinstance(outcome, Response) else _respond(visit, outcome, writes)


def refused(visit: Visit, refusal: Refusal, *, framed: bool = False) -> Response:
    status = STATUSES.get(type(refusal), 409)
    message = TOO_MANY if status == 429 else refusal.message
    if framed:
        return pages.html(visit.language, "framed.html", status, framed=True, message=message)
    return visit.render("refused.html", status, message=message)


def no_such_page() -> NotFound:
    return NotFound("NoSuchPage", phrase("There is no such page."))


def has_consented(worker: Row) -> bool:
    return bool(worker.consent_digest == workers.consent_digest(worker.consent))


def sign_in(tx: Transaction, visit: Visit, worker_id: str, then: str = "/") -> Response:
    if visit.visitor and visit.visitor.id != worker_id:
        sessions.end(tx, visit.cookie)
    return _with_cookie(pages.redirect(then), visit, sessions.begin(tx, worker_id))


def sign_out(tx: Transaction, visit: Visit, *, forget: bool) -> Response:
    """The browser keeps a cookie that shows it has joined, and as whom unless it is to `forget`."""
    sessions.end(tx, visit.cookie)
    tx.update(WORKERS, visit.worker.id, join_form=None)  # so that it cannot be sent again
    if forget:
        cookie = FORGOTTEN
        message = phrase("You are signed out. To come back, use your sign-in link.")
    else:
        cookie = sessions.token_for(tx, Purpose.SIGNED_OUT, visit.worker)
        message = phrase("You are signed out. To come back, open your invitation in this browser.")
    response = pages.html(visit.language, "refused.html", worker=None, message=message)
    return _with_cookie(response, visit, cookie)


def _with_cookie(response: Response, visit: Visit, value: str) -> Response:
    secure = visit.origin.startswith("https:")
    response.set_cookie(_cookie(visit.web), value, COOKIE_SECONDS, secure=secure, httponly=True)
    return response


def _cookie(web: Web) -> str:
    """Marketplaces on two ports of one host must not overwrite each other's cookie."""
    prefix = "__Host-" if (web.public_url or "").startswith("https:") else ""
    return f"{prefix}worker-{sign(web.market.secret, 'cookie name')[:6]}"


def _required_page(worker: Row, for_recruited: bool) -> str | None:
    """Where a worker is sent who may not choose work yet, or at all."""
    if worker.home and not for_recruited:
        return str(worker.home)
    if worker.waiting:
        return "/waiting"
    if worker.invitation and not worker.name:  # release 1.0.0 accepted a blank one
        return "/account"
    return None if has_consented(worker) else "/consent"


def _check_access(visit: Visit, access: Access) -> None:
    if visit.on_frame_host:
        raise no_such_page()
    worker = None if access in (Access.PUBLIC, Access.ANYONE) else visit.worker
    if worker and worker.suspended and access is Access.WORKING:
        raise Forbidden(phrase("Your account is suspended. You can still see your earnings."))
    if visit.request.method == "POST" and (
        visit.from_elsewhere or (worker and not same_secret(visit.field("csrf"), visit.csrf))
    ):
        raise Forbidden(
            phrase("This form did not come from this site. Go back, reload and try again.")
        )


async def _read_fields(request: Request) -> Fields:
    body = await read_body(request)

    async def whole_body() -> Any:
        yield body

    try:
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            text = body.decode(errors="replace")
            return parse_qsl(text, keep_blank_values=True, max_num_fields=MOST_FIELDS)
        form = await MultiPartParser(
            request.headers, whole_body(), max_fields=MOST_FIELDS, max_part_size=len(body)
        ).parse()
    except (ValueError, MultiPartException) as error:
        raise BadForm(
            phrase("The form is malformed, or has over %(most)s fields.", most=MOST_FIELDS)
        ) from error
    await form.close()
    if any(not isinstance(value, str) and value.size for _, value in form.multi_items()):
        raise BadForm(phrase("This site takes no files."))
    return [(name, value) for name, value in form.multi_items() if isinstance(value, str)]
