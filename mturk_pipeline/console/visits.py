"""One request: admit it, hand it to its page, and put what comes back into a response.

Pages are rendered here. Forms are sent by the page's script, and answered with JSON that says
where to go or what is wrong, so a refused form keeps what was typed.
"""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from mturk_pipeline import api
from mturk_pipeline.console.access import (
    HOSTS_VARIABLE,
    PASS_SECONDS,
    Access,
    Visitor,
    is_from_own_page,
    presented,
)
from mturk_pipeline.console.wording import reworded
from mturk_pipeline.console.workspace import FAULT, OpenCampaign, Workspace
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import SIGNS
from mturk_pipeline.templates import templates_in

CAMPAIGN = "/campaigns/{campaign}"
FORM_BYTES, UPLOAD_BYTES, MOST_FILES = 2**20, 2**31, 10_000

_HEADERS = {
    "Cache-Control": "no-store",
    # An item's own image may be at any address.
    "Content-Security-Policy": (
        "default-src 'self'; img-src * data:; base-uri 'none'; form-action 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = (
    "Open the link that the command printed. A program sends the token as "
    "'Authorization: Bearer TOKEN' or as ?token=TOKEN."
)
_OLD_LINK = (
    "Your link has ended. If someone sent it to you, ask them for a new one. If you started the "
    "console, open the link that it printed this time."
)


def money(amount: Decimal, currency: str = "USD") -> str:
    return f"{SIGNS[currency]}{amount:,.2f}"


def _duration(time: timedelta) -> str:
    minutes = max(round(time.total_seconds() / 60), 1)
    return count_of(minutes, "minute") if minutes < 120 else count_of(round(minutes / 60), "hour")


_TEMPLATES = templates_in(
    Path(__file__).with_name("templates"),
    count_of=count_of,
    money=money,
    duration=_duration,
    number="{:,}".format,
    percent=lambda share: "\N{EM DASH}" if share is None else f"{share:.1%}",
    time=lambda at: at.strftime("%Y-%m-%d %H:%M UTC") if at else "",
)


class Unconfirmed(Exception):
    """Its message is a question. The page asks it, and sends the form again with it `agreed`."""


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    form: FormData
    visitor: Visitor
    workspace: Workspace
    access: Access

    @property
    def campaign(self) -> OpenCampaign:
        return self.workspace.campaigns[self.request.path_params["campaign"]]

    def text(self, name: str) -> str:
        """From the form, or else from the address."""
        return next(iter(self.texts(name)), "")

    def texts(self, name: str) -> list[str]:
        given = self.form.getlist(name) or self.request.query_params.getlist(name)
        texts = [each.replace("\r\n", "\n") for each in given if isinstance(each, str)]
        if any("\0" in each for each in texts):
            raise PipelineError(f"The field '{name}' holds a zero byte. Retype it.")
        return texts

    def whole_number(self, name: str, default: int = 0) -> int:
        if not (typed := self.text(name).strip()):
            return default
        if not (typed.isascii() and typed.isdigit() and len(typed) < 10):
            raise PipelineError(f"The field '{name}' needs a whole number.")
        return int(typed)

    def uploads(self, name: str) -> list[UploadFile]:
        given = self.form.getlist(name)
        return [each for each in given if isinstance(each, UploadFile) and each.filename]

    def item_id(self, field: str) -> str:
        item = self.text(field)
        if not (self.visitor.is_owner or (self.visitor.queue, item) in self.campaign.queued):
            raise HTTPException(403, "That item is not in your queue. Open your link again.")
        return item

    def confirm(self, question: str) -> bool:
        if question not in self.texts("agreed"):
            raise Unconfirmed(question)
        return True

    def reworded(self, message: str) -> str:
        """A message from the API, with short paths and the console's own names for actions."""
        folders = [each.file.parent for each in [*self.workspace.campaigns.values()]]
        for folder in sorted([*folders, self.workspace.home], reverse=True):
            message = message.replace(f"{folder}{os.sep}", "") if folder.name else message
        return reworded(message)

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        key = self.request.path_params.get("campaign", "")
        if campaign := self.workspace.campaigns.get(key) if status == 200 else None:
            values.setdefault("settings", api.settings_of(campaign.source))
        common = {"visit": self, "campaign": campaign, "address": address}
        return HTMLResponse(_TEMPLATES.get_template(template).render(common | values), status)


Handler = Callable[[Visit], Response]


@dataclass(frozen=True, slots=True)
class Page:
    """A route. Only the owner may use it, unless it is `for_experts` or `is_open`."""

    method: str
    path: str
    handler: Handler
    for_experts: bool = False
    is_open: bool = False
    # Programs reach it under names that the console cannot know, such as a container's.
    for_programs: bool = False
    takes_files: bool = False


def address(path: str, **query: Any) -> str:
    given = urlencode({name: each for name, each in query.items() if each}, doseq=True)
    return f"{path}?{given}" if given else path


def go(to: str = "", say: str = "") -> Response:
    """The answer to a form that worked. Without an address, the page is loaded again."""
    return JSONResponse({"go": to, "say": reworded(say)})


def sandboxed(html: str) -> Response:
    """A page of the user's own, with an origin of its own and no way to send a form."""
    policy = "sandbox allow-scripts; form-action 'none'; frame-ancestors 'self'"
    return HTMLResponse(html, headers={"Content-Security-Policy": policy})


def routes_of(pages: Sequence[Page], workspace: Workspace, access: Access) -> list[Route]:
    def route(page: Page) -> Route:
        async def endpoint(request: Request) -> Response:
            response = await _respond(page, request, workspace, access)
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return Route(page.path, endpoint, methods=[page.method])

    return [*map(route, pages)]


async def _respond(page: Page, request: Request, workspace: Workspace, access: Access) -> Response:
    if not (access.knows_host(request) or (page.for_programs and not access.is_local)):
        return PlainTextResponse(f"This host name is not known. Add it to {HOSTS_VARIABLE}.", 403)
    secret = presented(request)
    visitor = access.holder_of(request.cookies.get(access.cookie, "") if secret is None else secret)
    visit = Visit(request, FormData(), visitor or Visitor(), workspace, access)
    if not page.is_open and (refusal := _refusal(page, visit, visitor, secret)):
        return refusal
    if (
        visitor
        and "token" in request.query_params
        and request.method == "GET"
        and _is_browser(request)
    ):
        return _exchanged_for_a_cookie(visit)
    try:
        async with request.form(max_files=MOST_FILES if page.takes_files else 0) as form:
            visit = Visit(request, form, visit.visitor, workspace, access)
            return await run_in_threadpool(page.handler, visit)
    except Unconfirmed as question:
        return JSONResponse({"confirm": str(question)}, 428)
    except HTTPException as error:
        return _problem(visit, error.detail, error.status_code)
    except PipelineError as error:
        status = 409 if isinstance(error, api.Conflict) else 400
        return _problem(visit, visit.reworded(str(error)), status)
    except Exception:
        logging.getLogger("mturk_pipeline").exception("The console failed at %s.", page.path)
        return _problem(visit, FAULT, 500)


def _refusal(
    page: Page, visit: Visit, visitor: Visitor | None, secret: str | None
) -> Response | None:
    request = visit.request
    if not visitor:
        had_link = visit.access.cookie in request.cookies or (secret and _is_browser(request))
        response = _problem(visit, _OLD_LINK if had_link else _NO_TOKEN, 401)
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    key = request.path_params.get("campaign")
    if not (visitor.is_owner or (page.for_experts and key == visitor.campaign)):
        return _problem(visit, "Your link opens only the items that you were asked to review.", 403)
    if key and key not in visit.workspace.campaigns:
        return _problem(visit, "This console does not have that campaign open.", 404)
    if page.method != "POST":
        return None
    if (secret is None or "Origin" in request.headers) and not is_from_own_page(request):
        return _problem(visit, "This form came from another site, and was refused.", 403)
    limit, size = (
        UPLOAD_BYTES if page.takes_files else FORM_BYTES,
        request.headers.get("Content-Length", ""),
    )
    if not size.isdigit() or int(size) > limit:
        return _problem(visit, f"A form must state its size, of {limit >> 20:,} MB at most.", 413)
    return None


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def _exchanged_for_a_cookie(visit: Visit) -> Response:
    request, access = visit.request, visit.access
    query = urlencode([each for each in request.query_params.multi_items() if each[0] != "token"])
    path = "/" + request.scope["raw_path"].decode().lstrip("/\\")
    response = RedirectResponse(f"{path}?{query}" if query else path, 303)
    known = access.holder_of(request.cookies.get(access.cookie, ""))
    # An owner who tries an expert's link stays the owner.
    if not (known and known.is_owner):
        given = request.query_params["token"]
        kept = access.owners_pass() if visit.visitor.is_owner else given
        is_secure = request.url.scheme == "https"
        response.set_cookie(access.cookie, kept, PASS_SECONDS, httponly=True, secure=is_secure)
    return response


def _problem(visit: Visit, message: str, status: int) -> Response:
    if _is_browser(visit.request):
        return visit.page("problem.html", status, message=message, status=status)
    return PlainTextResponse(message, status)
