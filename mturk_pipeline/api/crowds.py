"""Send a simulated or replayed crowd to a worker site."""

from collections.abc import Sequence
from pathlib import Path
from threading import Event

from mturk_pipeline.api.opening import CampaignSource
from mturk_pipeline.campaign.controls import read_controls, read_truths
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import read_items
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.crowd.recognition import KnownItems
from mturk_pipeline.crowd.replayed import Recording, replayed_crowd
from mturk_pipeline.crowd.running import CrowdSummary, work
from mturk_pipeline.crowd.simulated import Truths, simulated_crowd
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import TableSource, name_of
from mturk_pipeline.importers.votes import read_vote_file
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.registry import question_type
from mturk_pipeline.records import Item, Value

IDLE_SECONDS = 60


def simulate_crowd(
    campaign: CampaignSource,
    link: str,
    *,
    truth: TableSource | None = None,
    workers: int | None = None,
    seed: int = 0,
    idle_seconds: float = IDLE_SECONDS,
    stop: Event | None = None,
) -> CrowdSummary:
    """Join at `link` and do the campaign's HITs, until `stop` is set or the work runs out.

    `truth` is a table of `id,label`. Items that are not in it get an invented truth. The votes
    are stored like anyone's, so rehearse on a copy of a campaign.
    """
    campaign = load_campaign(campaign)
    inputs = read_inputs(campaign)
    given = {} if truth is None else _item_truths(truth, campaign, inputs.items)
    names = [question.name for question in campaign.questions]
    truths = {name: {**inputs.truths.get(name, {}), **given.get(name, {})} for name in names}
    return work(
        link,
        simulated_crowd(campaign.task, truths, size=workers, seed=seed),
        KnownItems([*inputs.items, *inputs.controls], campaign.file.parent),
        idle_seconds=idle_seconds,
        stop=stop or Event(),
        seed=seed,
    )


def replay_crowd(
    folder: str | Path,
    link: str,
    *,
    task: str = "classify",
    seed: int = 0,
    idle_seconds: float = IDLE_SECONDS,
    stop: Event | None = None,
) -> CrowdSummary:
    """Like `simulate_crowd`, with the votes in a folder's votes.csv.

    Its items.csv tells items by their words. Without one, a HIT must show an item's id as its
    text. Its truth.csv, if any, is used only to tell which workers are alike in accuracy.
    """
    if (asked := question_type(task)).compares:
        raise PipelineError(
            f"Votes for {task!r} cannot be replayed: use classify or score. A rank campaign "
            "chooses its own triples, of which a recording has almost none."
        )
    folder = Path(folder)
    file, truths = read_vote_file(folder / "votes.csv", asked), dict[str, Value]()
    if (path := folder / "truth.csv").exists() and file.question.classes:
        # It may have a label that no vote has.
        known = read_controls(path, labels=file.question.classes)
        truths = {each.id: each.truth for each in known if each.truth is not None}
    elif path.exists():
        truths = read_truths(path, [file.question])[file.question.name]
    recording = Recording(file.question, file.votes.records(), truths)
    if (folder / "items.csv").exists():
        items = read_items(folder / "items.csv")
    else:
        items = [Item(name, text=name) for name in recording.by_item]
    return work(
        link,
        replayed_crowd(recording),
        KnownItems(items, folder),
        idle_seconds=idle_seconds,
        stop=stop or Event(),
        seed=seed,
    )


def _item_truths(table: TableSource, campaign: Campaign, items: Sequence[Item]) -> Truths:
    truths = read_truths(table, campaign.questions, shared=campaign.task.is_comparison)
    truths = {name: {shared_id(k): v for k, v in each.items()} for name, each in truths.items()}
    if not any(item.id in each for item in items for each in truths.values()):
        raise PipelineError(
            f"{name_of(table)}: it has no item's id. "
            f"Use the campaign's, such as {quote(items[0].id)}."
        )
    return truths
