"""Takes in votes that were collected elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from mturk_pipeline.api.opening import CampaignSource, opened
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.pseudonyms import pseudonym
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import by_hand, intake
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import TableSource
from mturk_pipeline.importers.matching import ItemFinder, match_votes
from mturk_pipeline.importers.votes import VoteSource, worker_key
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.store import items, labels, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.tabular import Summary


@dataclass(frozen=True, slots=True)
class Imported(Summary):
    # Votes on the campaign's items and controls, and how many of those were not stored before.
    read: int
    added: int
    workers: int
    notes: tuple[str, ...]


def import_votes(
    campaign: CampaignSource,
    votes: TableSource,
    *,
    columns: Mapping[str, str] | None = None,
    task: str | None = None,
    skip_unknown: bool = False,
) -> Imported:
    """Add a table of votes, or another tool's results. A file with a problem adds nothing.

    `columns` maps a role, such as `item` or `label`, to the file's own header. Of several
    questions, it takes those that the file names, or else the one that `task` names.
    """
    campaign, source = load_campaign(campaign), VoteSource.open(votes, columns)
    questions = _questions_to_read(campaign, source, task)
    with opened(campaign) as store:
        intake.take_in(store, campaign)
        notes: list[str] = []
        with store.reading() as session:
            found = [_matched(session, source, each, skip_unknown, notes) for each in questions]
        read, crowd = sum(map(len, found)), {name for each in found for name in each.voters()}
        with store.writing() as session:
            added = sum(map(partial(by_hand.add_votes, session, campaign), questions, found))
        del found  # labelling needs the memory
        labels.refresh(store, campaign)
    return Imported(read=read, added=added, workers=len(crowd), notes=tuple(dict.fromkeys(notes)))


def _questions_to_read(campaign: Campaign, source: VoteSource, task: str | None) -> list[Question]:
    if task is not None or len(campaign.questions) == 1:
        return [campaign.question_named(task)]
    names = listing([campaign.task.key_of(each) for each in campaign.questions])
    if "label" in source.columns or not (found := source.answered(campaign.questions)):
        raise PipelineError(
            f"{campaign.file} has several questions: {names}. Name the one that the votes answer "
            f"with --task, or give {source.table.path} a column for each."
        )
    return found


def _matched(
    session: CampaignSession,
    source: VoteSource,
    question: Question,
    skip_unknown: bool,
    notes: list[str],
) -> VoteColumns:
    """One question's votes, under the campaign's names for their items and workers."""
    finder = cache(lambda: ItemFinder(items.all_items(session)))
    file = source.read(question, lambda name: finder().candidates(name))
    matched = match_votes(
        file, lambda: items.all_items(session), question, skip_unknown=skip_unknown
    )
    notes += file.notes
    which = f" to {question.name}" * (len(session.questions) > 1)
    if unknown := len(file.votes) - len(matched):
        notes.append(f"{file.path}: left out {count_of(unknown, 'vote')} on unknown items.")
    if repeats := len(matched) - len(matched.first_entries()):
        notes.append(
            f"{file.path}: left out {count_of(repeats, 'repeat')}, since a worker's first "
            f"answer{which} counts. If they are about different items, give --column item=HEADER."
        )
    stored = [row.name for row in workers.all_workers(session)]
    by_key = {worker_key(name): name for name in stored}
    # A campaign's own export must not come back as the votes of new workers.
    exact = {
        each: name for name in stored for each in (name, pseudonym(name, session.campaign.secret))
    }
    names = [exact.get(name) or by_key.get(worker_key(name), name) for name in matched.workers]
    return replace(matched, workers=names)
