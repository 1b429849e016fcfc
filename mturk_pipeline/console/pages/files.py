"""Give a campaign newer tables, or more documents or images."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.pages.overview import can_spend
from mturk_pipeline.console.uploads import save, visible
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go, money
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of


def files(visit: Visit) -> Response:
    return visit.page("files.html")


def update(visit: Visit) -> Response:
    campaign = api.settings_of(visit.campaign.file)
    key: Any = visit.text("key")
    if campaign.task.batch or key not in {"items", "components", "controls"}:
        raise PipelineError("This campaign has no such file.")
    if not (uploads := visible(visit.uploads("files"))):
        raise PipelineError("Choose a file.")
    with TemporaryDirectory(dir=visit.workspace.scratch) as folder:
        api.update_files(
            campaign.file,
            key,
            save(uploads, Path(folder)),
            confirm=lambda found: visit.confirm(" ".join(_question(found, campaign))),
        )
    overview = api.overview(campaign.file)
    is_idle = overview.status.polled_at and not visit.campaign.is_running(overview)
    start = " “Start” gives any new items to workers." if is_idle else ""
    return go(visit.campaign.url, f"The campaign has taken in your upload.{start}")


def _question(found: api.FileUpdate, campaign: api.Campaign) -> Iterator[str]:
    items, controls = found.items, found.controls
    yield f"This adds {count_of(items.added, 'item')} and removes {items.removed:,}."
    if items.corrected:
        yield f"It corrects {count_of(items.corrected, 'item')}."
    if any(asdict(controls).values()):
        yield (
            f"It adds {count_of(controls.added, 'control')}, removes {controls.removed:,} "
            f"and corrects {controls.corrected:,}."
        )
    if items.removed:
        yield "Removed items leave the results, but their votes are kept."
    if can_spend(campaign):
        yield f"Spending stays within the budget of {money(campaign.budget, campaign.currency)}."
    yield "Go on?"


ROUTES = [
    Page("GET", f"{CAMPAIGN}/files", files),
    Page("POST", f"{CAMPAIGN}/files", update, takes_files=True),
]
