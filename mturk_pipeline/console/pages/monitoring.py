"""The routes for programs. Health and metrics are open, and the training set needs the token."""

import secrets
import threading
from contextlib import suppress
from urllib.parse import quote

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.background import BackgroundTask
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response

from mturk_pipeline import api
from mturk_pipeline.console.metrics import exposition
from mturk_pipeline.console.visits import Page, Visit
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Confidence

FORMATS = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_EXPORTING = threading.Lock()


def health(visit: Visit) -> Response:
    """503 while any campaign cannot be polled. The log has the reason."""
    states = {each.campaign.name: each.health() for each in visit.workspace.running()}
    well = set(states.values()) <= {"polling", "standing by"}
    return JSONResponse({"ok": well, "campaigns": states}, 200 if well else 503)


def metrics(visit: Visit) -> Response:
    try:
        statuses = {each: each.status() for each in visit.workspace.running()}
    except PipelineError as error:
        return PlainTextResponse(str(error), 503)
    return Response(exposition(statuses), media_type=CONTENT_TYPE_LATEST)


def training_set(visit: Visit) -> Response:
    name, kind = visit.request.path_params["name"], visit.request.path_params["format"]
    level = visit.text("min_confidence") or Confidence.NOT
    campaign = _named(visit, name)
    if not campaign or kind not in FORMATS:
        return PlainTextResponse(f"Name a campaign, and one of {', '.join(FORMATS)}.", 404)
    if level not in list(Confidence):
        return PlainTextResponse(f"min_confidence is one of {', '.join(Confidence)}.", 400)
    disputed = visit.text("include_disputed").lower() in {"1", "true"}
    out = visit.workspace.scratch / f"{secrets.token_hex(8)}.{kind}"
    try:
        with _EXPORTING:
            api.export(campaign, out, min_confidence=level, include_disputed=disputed)
    except PipelineError as error:
        return PlainTextResponse(str(error), 409)
    saved_as = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}.{kind}"
    }
    return FileResponse(out, 200, saved_as, FORMATS[kind], BackgroundTask(out.unlink))


def _named(visit: Visit, name: str) -> api.Campaign | None:
    """A copied folder has its original's name, so the console's own links give the key too."""
    named = []
    for each in [*visit.workspace.campaigns.values()]:
        with suppress(PipelineError):
            daemon = each.daemon()
            campaign = daemon.campaign if daemon else api.settings_of(each.file)
            if campaign.name == name and visit.text("key") in {"", each.key}:
                named.append(campaign)
    if len(named) > 1:
        raise api.Conflict(f"Several campaigns are called '{name}'. Use a link on the first page.")
    return next(iter(named), None)


ROUTES = [
    Page("GET", "/health", health, is_open=True, for_programs=True),
    Page("GET", "/metrics", metrics, is_open=True, for_programs=True),
    Page("GET", "/training-sets/{name:path}.{format}", training_set, for_programs=True),
]
