"""A row for each document, from the labels of its sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from heapq import merge
from itertools import groupby
from statistics import fmean

from sqlalchemy import ColumnElement, case, func, select

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.items import MIXED, NOT_MENTIONED, UNRESOLVED
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.cell_types import typed_name
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.writing import Cell
from mturk_pipeline.messages import count_of, quote
from mturk_pipeline.questions.base import Question, column
from mturk_pipeline.records import Item, Source, Value
from mturk_pipeline.results.entries import Entries, Entry, WithEntries
from mturk_pipeline.results.tables import Export, Row, stored_type
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import OCCURRING_ITEM, ItemRow, OccurrenceRow

# A sentence's text, and its entry.
Sentence = tuple[str, Entry]
# A document's place among the others, its id, and its sentences by component.
_Document = tuple[int, str, dict[str, list[Sentence]]]


def roll_up(question: Question, values: Sequence[Value | None], any_label: str | None) -> str:
    """One cell. An unresolved sentence might have any label, so only `any_label` outranks it."""
    if not values:
        return NOT_MENTIONED
    if any_label is not None and any_label in values:
        return any_label
    known = [value for value in values if value is not None]
    if len(known) < len(values):
        return UNRESOLVED
    if numbers := [value for value in known if isinstance(value, int | float)]:
        return str(round(fmean(numbers), question.decimals))
    if sets := [value for value in known if isinstance(value, tuple)]:
        ticked = set[str]().union(*sets)
        return question.as_text(tuple(e for e in question.model_labels or () if e in ticked))
    return str(known[0]) if len(set(known)) == 1 else MIXED


def document_table(
    session: CampaignSession,
    campaign: Campaign,
    entries: Entries,
    *,
    any_label: str | None,
    evidence: bool,
) -> Export:
    """With `evidence`, a column after each component's has its sentences and their labels."""
    (question,) = entries.questions
    if settings := session.campaign.documents:
        components, documents = list(settings["components"]) or [""], _made(session, entries)
    else:
        components, documents = _listed(session, campaign, entries)
    header, id_type = ["document"], stored_type(session, campaign, "document")
    unresolved = with_models = 0
    for component in components:
        name = component or question.name
        for each in (name, f"{name}_evidence")[: 1 + evidence]:
            header.append(_unused(each, header))

    def rows() -> Iterator[Row]:
        nonlocal unresolved, with_models
        for _, document, sentences in documents:
            cells: list[Cell] = [typed_name(document, id_type)]
            for found in (sentences.get(component, []) for component in components):
                cells.append(roll_up(question, [entry.value() for _, entry in found], any_label))
                unresolved += cells[-1] == UNRESOLVED
                with_models += any(_is_by_models(entry) for _, entry in found)
                cells += [_evidence(question, found)] if evidence else []
            yield tuple(cells)

    table = Export.of(header, rows())
    note = (
        f"Left {count_of(unresolved, 'cell')} {UNRESOLVED}, for sentences that are not settled. "
        "`run` buys more votes, and `disputed` lists those that need an expert."
    )
    on_models = (
        f"Models alone labelled a sentence of {count_of(with_models, 'cell')}. "
        "--evidence marks those sentences."
    )
    return replace(table, notes=(*[note] * bool(unresolved), *[on_models] * bool(with_models)))


def _is_by_models(entry: Entry) -> bool:
    return entry.source is Source.MODEL and entry.value() is not None


def _evidence(question: Question, sentences: Sequence[Sentence]) -> str:
    def label(entry: Entry) -> str:
        if (value := entry.value()) is None:
            return UNRESOLVED
        return question.as_text(value) + ", by a model" * _is_by_models(entry)

    return "\n".join(f"[{label(entry)}] {text}" for text, entry in sentences)


def _unused(name: str, taken: Sequence[str]) -> str:
    while header_key(name) in map(header_key, taken):
        name = f"component_{name}"
    return name


def _made(session: CampaignSession, entries: Entries) -> Iterator[_Document]:
    """Those of a campaign of documents, with the ones that have no item, or only dropped ones."""
    place = OccurrenceRow
    ours = place.campaign_id == session.campaign.id
    without_items = (
        select(func.min(place.position), place.document)
        .outerjoin(ItemRow, OCCURRING_ITEM)
        .where(ours)
        .group_by(place.document)
        .having(func.count(ItemRow.id) == 0)
    )
    empty: list[_Document] = [(at, name, {}) for at, name in sorted(session.execute(without_items))]
    query = entries.of_occurrences(place.position, place.document, ItemRow.component, place.text)
    return merge(empty, _grouped(entries.beside(query)), key=lambda document: document[0])


def _listed(
    session: CampaignSession, campaign: Campaign, entries: Entries
) -> tuple[list[str], Iterator[_Document]]:
    """The components and documents that a table of items names.

    A control is a sentence of its document too: without it, an abnormal one could pass as normal.
    """
    ours = (ItemRow.campaign_id == session.campaign.id) & ~ItemRow.retired
    is_item = ours & ItemRow.state.is_not(None)
    strays = select(ItemRow.name).where(is_item, ItemRow.document == "").order_by(ItemRow.position)
    if (stray := session.scalar(strays.limit(1))) is not None:
        raise PipelineError(
            f"{campaign.items}: the item {quote(stray)} names no document. "
            "Give each item one in a 'document' column."
        )
    is_wanted = ours & ItemRow.twin_of.is_(None) & (ItemRow.document != "")
    if campaign.controls != campaign.items:
        with_items = select(ItemRow.document).where(is_item).correlate(None)
        is_wanted &= ItemRow.document.in_(with_items)
    component = _component(session, campaign, is_item)
    named = select(component.label("component"), ItemRow.position).where(is_wanted).subquery()
    components = select(named.c.component).group_by(named.c.component)
    start = func.min(ItemRow.position).over(partition_by=ItemRow.document)
    query = select(ItemRow.name, start, ItemRow.document, component, ItemRow.text)
    return (
        list(session.scalars(components.order_by(func.min(named.c.position)))),
        _grouped(entries.beside(query.where(is_wanted).order_by(start, ItemRow.position))),
    )


def _component(
    session: CampaignSession, campaign: Campaign, is_item: ColumnElement[bool]
) -> ColumnElement[str]:
    """An item that is also a control keeps its component, even if the controls' file has none."""
    query = select(ItemRow.name, ItemRow.columns).where(is_item, ItemRow.is_control)
    listed = {
        name: component
        for name, cells in session.execute(query.where(ItemRow.component == ""))
        if (component := column(Item(name, columns=cells), campaign.columns.component).strip())
    }
    own = ItemRow.component.expression
    return case(listed, value=ItemRow.name, else_=own) if listed else own


def _grouped(rows: Iterator[WithEntries]) -> Iterator[_Document]:
    for document, group in groupby(rows, key=lambda row: row[0][2]):
        sentences, start = defaultdict[str, list[Sentence]](list), 0
        for (_, start, _, component, text), (entry,) in group:  # noqa: B007 - any of its places
            sentences[component].append((text, entry))
        yield start, document, sentences
