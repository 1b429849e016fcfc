"""Make controls for a campaign that has few or none: by the user's labels, and the crowd's."""

import heapq
from collections.abc import Mapping, Sequence
from pathlib import Path

from mturk_pipeline.api.experts import protect_labels
from mturk_pipeline.api.opening import CampaignSource, reading
from mturk_pipeline.campaign.controls import LABEL_HEADERS
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import type_for
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import typed_name, typed_value
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.images import relative
from mturk_pipeline.files.writing import check_output
from mturk_pipeline.learn.sampling import well_spread
from mturk_pipeline.records import Item, draw_of
from mturk_pipeline.results.crowd_controls import (
    PROVEN_VOTES,
    PROVING_ACCURACY,
    PROVING_CONTROLS,
    agreed_items,
)
from mturk_pipeline.results.expert_sheets import without_models_answers
from mturk_pipeline.results.snapshot import ANALYSED_ITEMS, read_results
from mturk_pipeline.results.tables import Export

USUAL_SIZE, LARGEST_SIZE = 40, 1000
ITEMS_CLUSTERED = 5000


def control_sample(
    campaign: CampaignSource, out: str | Path | None = None, *, size: int = USUAL_SIZE
) -> Export:
    """A well-spread sample of the items, with empty labels. Filled in, it is a controls file."""
    campaign = load_campaign(campaign)
    _check_choices(campaign, out, size)
    inputs = read_inputs(campaign)
    free = (item for item in inputs.items if item.id not in inputs.held and not item.twin_of)
    # Another order than an audit's, whose sample would otherwise lose its first items.
    drawn = heapq.nsmallest(
        ITEMS_CLUSTERED, free, key=lambda item: draw_of(f"control {item.id}", campaign.seed)
    )
    if len(drawn) <= size:
        raise PipelineError(
            f"{campaign.file}: a sample of {size:,} would leave workers none of the "
            f"{len(drawn):,} items. Lower --size."
        )
    hints = "; ".join(question.for_truths.hint for question in campaign.questions)
    note = f"Label the rows that you are sure of ({hints}), and leave the others empty."
    table = _sheet(campaign, well_spread(drawn, size, campaign.seed), inputs.types)
    return _delivered(table, out, campaign, "controls", note)


def crowd_controls(
    campaign: CampaignSource,
    out: str | Path | None = None,
    *,
    size: int = USUAL_SIZE,
    task: str | None = None,
) -> Export:
    """Items on which proven workers agree, as a file for the key `crowd_controls`."""
    with reading(campaign) as opened:
        campaign = opened.campaign
        _check_choices(campaign, out, size)
        question = campaign.question_named(task)
        if not question.classes or campaign.task.is_comparison:
            raise PipelineError(f"{campaign.file}: --from-crowd is for a classify question.")
        found = agreed_items(read_results(opened.session, campaign, question, ANALYSED_ITEMS), size)
    if len({label for _, label in found}) < 2:
        raise PipelineError(
            f"{campaign.file}: there are not yet items of two classes with {PROVEN_VOTES} proven "
            f"workers' votes and none against. A worker is proven by {PROVING_ACCURACY:.0%} right "
            f"on {PROVING_CONTROLS} or more of your own controls. Collect more votes, with "
            f"policy.min_votes at {PROVEN_VOTES}."
        )
    rows = ((item.id, item.text, item.component, str(label)) for item, label in found)
    table = Export.of(["id", "text", "component", question.name], rows)
    note = "Read these, and delete any row that you doubt."
    return _delivered(table, out, campaign, "crowd_controls", note)


def _check_choices(campaign: Campaign, out: str | Path | None, size: int) -> None:
    if not 1 <= size <= LARGEST_SIZE:
        raise PipelineError(f"--size is {size}. Give a number from 1 to {LARGEST_SIZE:,}.")
    if out is not None:
        check_output(Path(out), campaign.input_files)
        protect_labels(Path(out), [question.name for question in campaign.questions])


def _sheet(campaign: Campaign, items: Sequence[Item], types: Mapping[str, str]) -> Export:
    columns = campaign.columns
    answers = [each.name for each in campaign.task.questions] or list(columns.label_headers)
    id_type = type_for("id", columns, items[0].columns, types)
    ours = {"id": [typed_name(item.id, id_type) for item in items]}
    if campaign.documents:
        ours["text"] = [item.text for item in items]
    elif items[0].images and not items[0].text:
        ours[columns.image] = ["|".join(item.images) for item in items]
    taken = set(map(header_key, [*ours, *answers, *LABEL_HEADERS]))
    own = dict.fromkeys(h for item in items for h in item.columns if header_key(h) not in taken)
    cells = ours | {
        name: [typed_value(item.columns.get(name, ""), types.get(name)) for item in items]
        for name in without_models_answers(own, campaign)
    }
    blanks = [None] * len(answers)
    return Export.of([*cells, *answers], ((*r, *blanks) for r in zip(*cells.values(), strict=True)))


def _delivered(
    table: Export, out: str | Path | None, campaign: Campaign, key: str, note: str
) -> Export:
    name = "FILE" if out is None else relative(Path(out).absolute(), campaign.file.parent)
    step = f"Then write `{key}: {name}` in {campaign.file.name}"
    if earlier := getattr(campaign, key):
        step += f", or add the rows to {earlier.name} to keep the ones there too"
    return table.saved(out, [f"{note} {step}."])
