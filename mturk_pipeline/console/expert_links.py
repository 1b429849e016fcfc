"""The links that experts were sent, in a file beside the campaign's, so that they outlast restarts.

The file holds only a digest of each link's secret, so reading it lets nobody in.
"""

import threading
import time
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from mturk_pipeline.console.workspace import OpenCampaign
from mturk_pipeline.errors import PipelineError


class ExpertLink(BaseModel):
    digest: str
    name: str
    # Its key, so that the link does not open a copy of the folder too.
    campaign: str
    queue: str
    # The console's, which the link names.
    port: int
    ends: float


_LINKS = TypeAdapter(list[ExpertLink])
_WRITING = threading.Lock()


def links_of(campaign: OpenCampaign) -> list[ExpertLink]:
    """Those that still last, oldest first. A damaged file admits nobody."""
    try:
        links = _LINKS.validate_json(_path(campaign).read_bytes())
    except (OSError, ValidationError):
        return []
    return [each for each in links if each.campaign == campaign.key and time.time() < each.ends]


def add_link(campaign: OpenCampaign, link: ExpertLink) -> None:
    with _WRITING:
        _write(campaign, [*links_of(campaign), link])


def end_links(campaign: OpenCampaign) -> None:
    with _WRITING:
        _write(campaign, [])


def _write(campaign: OpenCampaign, links: list[ExpertLink]) -> None:
    """In one step, since requests read the file meanwhile."""
    path = _path(campaign)
    try:
        (draft := path.with_suffix(".unfinished")).write_bytes(_LINKS.dump_json(links))
        draft.replace(path)
    except OSError as error:
        cure = "Check the folder's permissions and free space."
        raise PipelineError(f"{path}: {error.strerror}. {cure}") from error


def _path(campaign: OpenCampaign) -> Path:
    return campaign.file.with_name(f"{campaign.file.stem}-expert-links.json")
