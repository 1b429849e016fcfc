"""Serve the console from a thread of this process."""

import logging
import socket
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NoReturn
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.access import Access
from mturk_pipeline.console.expert_links import links_of
from mturk_pipeline.console.pages import (
    batches,
    files,
    items,
    monitoring,
    overview,
    results,
    review,
    setup,
    workers,
)
from mturk_pipeline.console.visits import Page, Visit, routes_of
from mturk_pipeline.console.workspace import Workspace
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.serving import listen, serving, split_address, url_of

CAMPAIGN_FILE = "campaign.yaml"
# By name: its place in the package, and its type.
_STATIC = {
    "page.css": ("report/templates/page.css", "text/css"),
    "console.css": ("console/static/console.css", "text/css"),
    "console.js": ("console/static/console.js", "text/javascript"),
}


def _static(visit: Visit) -> Response:
    place, kind = _STATIC.get(visit.request.path_params["name"]) or _not_found(visit)
    return Response((resources.files("mturk_pipeline") / place).read_bytes(), media_type=kind)


def _not_found(_visit: Visit) -> NoReturn:
    raise HTTPException(404, "There is no such page.")


PAGES = [
    *(
        page
        for part in (monitoring, overview, setup, files, items, review, workers, results, batches)
        for page in part.ROUTES
    ),
    Page("GET", "/static/{name}", _static, is_open=True),
    Page("GET", "/{anything:path}", _not_found),
]


@dataclass(frozen=True, slots=True)
class Console:
    # Fit to print: it holds the token only if that was made up here.
    link: str
    link_with_token: str


@contextmanager
def open_console(
    *campaigns: str | Path,
    address: str = "0",
    home: str | Path = ".",
    running: Iterable[api.RunningCampaign] = (),
) -> Iterator[Console]:
    """Serve at `PORT` or `HOST:PORT`. Campaigns that are made in the console go into `home`.

    With no campaign given, it opens those in `home` and in its folders.
    """
    home, (host, port) = Path(home).absolute(), split_address(address)
    opened = [api.settings_of(each).file for each in campaigns]
    if not (opened or running):
        opened = sorted([*home.glob(CAMPAIGN_FILE), *home.glob(f"*/{CAMPAIGN_FILE}")])
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        closing(Workspace(home, Path(scratch), opened, running)) as workspace,
        _listen(host, port, workspace) as listener,
    ):
        access = Access(host, listener.getsockname()[1], workspace.campaigns)
        url = f"{url_of(listener)}/"
        with serving(Starlette(routes=routes_of(PAGES, workspace, access)), listener):
            whole = f"{url}?{urlencode({'token': access.token})}"
            yield Console(whole if access.is_made_up else url, whole)


def _listen(host: str, port: int, workspace: Workspace) -> socket.socket:
    """Where any port will do, it is the one in the newest link that an expert was sent."""
    links = [link for each in workspace.campaigns.values() for link in links_of(each)]
    if links and not port:
        last_port = max(links, key=lambda link: link.ends).port
        with suppress(PipelineError):
            return listen(host, last_port, who="The console")
        log = logging.getLogger("mturk_pipeline")
        log.warning("Port %d is taken, so experts need a new link.", last_port)
    return listen(host, port, who="The console")
