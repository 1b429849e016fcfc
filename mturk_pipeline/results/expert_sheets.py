"""The items that an expert is asked to label."""

from collections.abc import Iterable, Iterator

from mturk_pipeline.campaign.items import USUAL_HEADERS
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.files.cell_types import typed_name
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Item, State
from mturk_pipeline.results.entries import Entries
from mturk_pipeline.results.tables import Export, OwnColumns, stored_type
from mturk_pipeline.store import items, payments
from mturk_pipeline.store.sessions import CampaignSession

HEADER = ("id", "text", "label")


def expert_sheet(session: CampaignSession, campaign: Campaign, listed: Iterable[Item]) -> Export:
    """Items for an expert to label, without any vote or label, which would sway them."""
    own = OwnColumns(session, HEADER)
    if documents := session.campaign.documents:  # an item has none of its documents' columns
        shown = {"component", "context", *map(header_key, documents["show"])}
        own.names = {key: name for key, name in own.names.items() if header_key(key) in shown}
    own.names = {key: own.names[key] for key in without_models_answers(own.names, campaign)}
    id_type = stored_type(session, campaign, "id")
    rows = ((typed_name(item.id, id_type), item.text, None, *own.of(item)) for item in listed)
    return Export.of([*HEADER, *own.names.values()], rows)


def without_models_answers(headers: Iterable[str], campaign: Campaign) -> list[str]:
    """With models, any column that workers do not see may hold a model's answer or reasons."""
    seen = [*campaign.task.shown_columns]
    for role, usual in USUAL_HEADERS.items():
        seen += [getattr(campaign.columns, role), *usual]
    keys = set(map(header_key, seen))
    return [each for each in headers if not campaign.models or header_key(each) in keys]


def disputed_items(
    session: CampaignSession, campaign: Campaign, question: Question
) -> Iterator[Item]:
    """Those that await an expert, and then the doubtful controls."""
    # Where no assignment was bought the votes are an archive, and no more will come.
    is_archive = not payments.any_assignment(session)
    for item, (entry,) in () if question.compares else Entries(session, campaign, [question]):
        is_final = entry.state in {State.DISPUTED, State.UNCLEAR} or (
            entry.is_tied and entry.state is State.SETTLED
        )
        gets_no_more = is_archive and entry.has_votes and entry.state is State.WAITING
        if entry.by_expert is None and (is_final or gets_no_more):
            yield item
    yield from (row.record() for row in items.doubtful(session, question.name))
