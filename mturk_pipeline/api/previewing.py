"""A HIT as workers will see it, made without a database or a marketplace."""

import base64
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from mturk_pipeline.api.opening import CampaignSource
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.collect.packing import Stock, pack
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import is_url
from mturk_pipeline.files.pixels import for_browser
from mturk_pipeline.files.writing import check_page, write_text
from mturk_pipeline.tabular import in_iframe

# Some HITs hold only controls, but not this many in a row.
HITS_TRIED, ITEMS_TRIED = 100, 1000


@dataclass(frozen=True, slots=True)
class Preview:
    # One page that needs no other file: local images are inside it.
    html: str = field(repr=False)
    task: str
    items: tuple[str, ...]

    def _repr_html_(self) -> str:
        return in_iframe(self.html)


def preview(
    campaign: CampaignSource, out: str | Path | None = None, *, task: str | None = None
) -> Preview:
    """Render a first HIT, and write it to `out` if that is given.

    `task` picks one of a comparison's question types.
    """
    campaign = load_campaign(campaign)
    if out is not None:
        check_page(Path(out), campaign.input_files)
    question = campaign.question_named(task)
    questions = campaign.forms.get(question.name, campaign.questions)
    inputs = read_inputs(campaign)
    items = list(islice((item for item in inputs.items if item.id not in inputs.held), ITEMS_TRIED))
    telling = {
        name for each in questions for name in inputs.truths.get(each.name, ())
    } - inputs.held.keys()
    stock = Stock(
        waiting=items,
        controls=[control for control in inputs.controls if control.id in telling],
        controls_per_hit=campaign.hit.controls,
        hits_so_far=0,
        items=items,
    )
    hits = pack(campaign, question, stock, HITS_TRIED, np.random.default_rng(campaign.seed))
    places = next((hit for hit in hits if any(item.truth is None for item in hit)), None)
    if places is None:
        raise PipelineError(
            f"{campaign.items}: too few items can be published to fill a HIT. "
            "`mturk-pipeline check` names any that are held."
        )
    html = Page(campaign, questions).render(places, partial(_image_address, campaign.file.parent))
    if out is not None:
        write_text(html, Path(out))
    return Preview(
        html=html, task=campaign.task.key_of(question), items=tuple(item.id for item in places)
    )


def _image_address(folder: Path, image: str) -> str:
    if is_url(image):
        return image
    path = folder / image
    try:
        content, content_type = for_browser(path.read_bytes())
    except (OSError, ValueError) as error:
        raise PipelineError(f"{path}: cannot be read as an image. Save it again.") from error
    return f"data:{content_type};base64,{base64.b64encode(content).decode()}"
