"""Queries on items and controls, and on the rows that pair each with a question."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select, update
from sqlalchemy.orm import contains_eager

from mturk_pipeline.records import Item, State, Value
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import ItemQuestionRow, ItemRow, OccurrenceRow

_WITH_ITEMS = (
    select(ItemQuestionRow).join(ItemQuestionRow.item).options(contains_eager(ItemQuestionRow.item))
)
# Reading an item's text and columns is most of the work of loading it.
_FOR_STATES = (
    select(ItemQuestionRow)
    .join(ItemQuestionRow.item)
    .options(
        contains_eager(ItemQuestionRow.item).load_only(
            ItemRow.name, ItemRow.is_control, ItemRow.retired, ItemRow.hold, ItemRow.state
        )
    )
)
ITEM_FIELDS = (
    ItemRow.name,
    *(ItemRow.text, ItemRow.context, ItemRow.component, ItemRow.document),
    *(ItemRow.images, ItemRow.columns, ItemRow.twin_of),
)


def of_question(session: CampaignSession, question: str) -> ColumnElement[bool]:
    ours = ItemQuestionRow.campaign_id == session.campaign.id
    return ours & (ItemQuestionRow.question == question)


def item_from(row: Sequence[Any]) -> Item:
    """From a query's row that starts with `ITEM_FIELDS`."""
    return Item(row[0], row[1], row[2], row[3], row[4], tuple(row[5]), row[6], None, row[7])


def all_items(session: CampaignSession) -> Iterator[Item]:
    """Items, twins and controls that are still in the user's files, without truths."""
    query = select(*ITEM_FIELDS).where(ItemRow.campaign_id == session.campaign.id, ~ItemRow.retired)
    return map(item_from, chain.from_iterable(session.stream(query)))


def exported(session: CampaignSession) -> Iterator[Item]:
    """Those that can have a row in an export. From documents, only ids and texts."""
    if session.campaign.documents:
        place = OccurrenceRow
        places = select(place.name, place.text, place.document)
        found = session.stream(
            places.where(place.campaign_id == session.campaign.id, place.item != "")
        )
        return (Item(name, text, document=of) for name, text, of in chain.from_iterable(found))
    query = select(*ITEM_FIELDS).where(
        ItemRow.campaign_id == session.campaign.id, ItemRow.state.is_not(None)
    )
    return map(item_from, chain.from_iterable(session.stream(query)))


def last_audited(session: CampaignSession, question: str) -> int | None:
    """The latest draw among the items that an expert has labelled for an audit."""
    query = select(func.max(ItemQuestionRow.draw)).where(of_question(session, question))
    return session.scalar(query.where(ItemQuestionRow.audit.is_not(None)))


def all_rows(session: CampaignSession, question: str) -> Sequence[ItemQuestionRow]:
    """Of the items and controls still in the user's files, in their order there."""
    query = _WITH_ITEMS.where(of_question(session, question), ~ItemRow.retired)
    return session.scalars(query.order_by(ItemRow.position)).all()


def sample(session: CampaignSession, question: str, size: int) -> list[ItemQuestionRow]:
    """The first items with a vote in a seeded random order. A larger sample includes a smaller."""
    query = _WITH_ITEMS.where(
        of_question(session, question),
        ItemQuestionRow.answered.is_(True),
        # As an expression, so that the query stays on the index that has this order.
        func.coalesce(ItemQuestionRow.state, "") != "",
        ItemRow.twin_of.is_(None),
    )
    return list(session.scalars(query.order_by(ItemQuestionRow.draw).limit(size)))


def with_ids(session: CampaignSession, ids: Iterable[int]) -> Iterator[Sequence[ItemQuestionRow]]:
    """In batches, and with only what their states depend on."""
    for batch in batches(ids):
        yield session.scalars(_FOR_STATES.where(ItemQuestionRow.id.in_(batch))).all()


def ids_in_use(session: CampaignSession) -> list[int]:
    """All rows but those that only wait to be posted for the first time."""
    row = ItemQuestionRow
    is_new = (row.state == State.WAITING) & (row.shown == 0) & ~row.answered & ~row.given_up
    is_new &= row.decision.is_(None) & ItemRow.hold.is_(None) & (ItemRow.state == State.WAITING)
    query = select(row.id).join(row.item).where(row.campaign_id == session.campaign.id)
    rows = session.stream(query.where(func.coalesce(~is_new, True)))
    return sorted(row_id for (row_id,) in chain.from_iterable(rows))


def answered_ids(session: CampaignSession, question: str) -> list[int]:
    is_answered = of_question(session, question) & ItemQuestionRow.answered.is_(True)
    rows = session.stream(select(ItemQuestionRow.id).where(is_answered))
    return sorted(row_id for (row_id,) in chain.from_iterable(rows))


def originals_of(
    session: CampaignSession, rows: Iterable[ItemQuestionRow]
) -> list[ItemQuestionRow]:
    """A twin's votes count for these."""
    twins = [(row.question, row.item.twin_of) for row in rows if row.item.twin_of]
    return [each for question, name in twins for each in named(session, question, [name]).values()]


def set_wanted_by_new(session: CampaignSession, question: str, wanted: int) -> None:
    row = ItemQuestionRow
    is_new = of_question(session, question) & (row.state == State.WAITING) & ~row.answered
    change = update(row).where(is_new, row.wanted != wanted).values(wanted=wanted)
    # Left to itself, the session would fetch the id of every row that changed.
    session.execute(change, execution_options={"synchronize_session": False})
    for loaded in [each for each in session if isinstance(each, row)]:
        session.expire(loaded, ["wanted"])


def row_ids(
    session: CampaignSession, question: str, names: Iterable[str], *, or_dropped: bool = False
) -> dict[str, int]:
    query = (
        select(ItemRow.name, ItemQuestionRow.id)
        .join(ItemQuestionRow.item)
        .where(ItemRow.campaign_id == session.campaign.id, ItemQuestionRow.question == question)
        .where(~ItemRow.retired | ItemRow.dropped.is_(True) if or_dropped else ~ItemRow.retired)
    )
    found: dict[str, int] = {}
    for batch in batches(names):
        found.update(session.execute(query.where(ItemRow.name.in_(batch))).all())
    return found


def named(
    session: CampaignSession, question: str, names: Iterable[str], *, or_dropped: bool = False
) -> dict[str, ItemQuestionRow]:
    return {
        row.name: row
        for batch in batches(row_ids(session, question, names, or_dropped=or_dropped).values())
        for row in session.scalars(_WITH_ITEMS.where(ItemQuestionRow.id.in_(batch)))
    }


def of_items(session: CampaignSession, item_ids: Iterable[int]) -> list[ItemQuestionRow]:
    return [
        row
        for batch in batches(item_ids)
        for row in session.scalars(_WITH_ITEMS.where(ItemQuestionRow.item_id.in_(batch)))
    ]


def states_of(
    session: CampaignSession, item_ids: Iterable[int], questions: Collection[str]
) -> Iterator[tuple[int, State | None]]:
    row = ItemQuestionRow
    query = select(row.item_id, row.state).where(row.question.in_(questions))
    for batch in batches(item_ids):
        yield from session.execute(query.where(row.item_id.in_(batch)))


def _controls(session: CampaignSession, question: str) -> Select[ItemQuestionRow]:
    has_no_state = ItemQuestionRow.state.is_(None)
    return _WITH_ITEMS.where(of_question(session, question), has_no_state, ~ItemRow.retired)


def controls(session: CampaignSession, question: str) -> list[ItemQuestionRow]:
    """The least shown first. Some may have no truth for this question."""
    rows = session.scalars(_controls(session, question))
    return sorted(rows, key=lambda row: (row.shown, row.turn))


def truths(session: CampaignSession, question: str) -> dict[str, Value]:
    """Of the controls that workers are marked by."""
    row = ItemQuestionRow
    known = func.coalesce(row.decision, row.truth)
    query = _controls(session, question).where(row.truth.is_not(None), ~row.doubtful)
    rows = session.execute(query.with_only_columns(ItemRow.name, known))
    return {name: truth for name, truth in rows if truth is not None}


def doubtful(session: CampaignSession, question: str) -> Sequence[ItemQuestionRow]:
    query = _controls(session, question).where(ItemQuestionRow.doubtful)
    return session.scalars(query.order_by(ItemRow.position)).all()


def count_controls(session: CampaignSession, question: str) -> int:
    query = _controls(session, question).with_only_columns(func.count(ItemRow.id))
    return session.execute(query).scalar_one()


def in_state(
    session: CampaignSession, state: State, question: str, limit: int | None = None
) -> Sequence[ItemQuestionRow]:
    """Those whose next vote is worth most come first."""
    query = _WITH_ITEMS.where(of_question(session, question), ItemQuestionRow.state == state)
    query = query.order_by(ItemQuestionRow.worth.desc(), ItemQuestionRow.turn.desc())
    return session.scalars(query.limit(limit)).all()


def held(session: CampaignSession, limit: int) -> Sequence[ItemRow]:
    """The first in the user's file."""
    query = select(ItemRow).where(
        ItemRow.campaign_id == session.campaign.id, ItemRow.state == State.HELD
    )
    return session.scalars(query.order_by(ItemRow.position).limit(limit)).all()


def refused(session: CampaignSession) -> Sequence[ItemQuestionRow]:
    """Those that were in a HIT which the marketplace refused."""
    ours = ItemQuestionRow.campaign_id == session.campaign.id
    return session.scalars(_WITH_ITEMS.where(ours, ItemQuestionRow.refusals > 0)).all()


def states(session: CampaignSession, question: str) -> dict[str, State]:
    """Of every item, in the order of the user's file."""
    query = select(ItemRow.name, ItemQuestionRow.state).join(ItemQuestionRow.item)
    query = query.where(of_question(session, question)).order_by(ItemRow.position)
    return {name: state for name, state in chain.from_iterable(session.stream(query)) if state}


def any_in_state(session: CampaignSession, *states: State, question: str | None = None) -> bool:
    """Of this question, or else of any required one."""
    required = [name for name, row in session.questions.items() if row.required]
    query = select(ItemQuestionRow.id).where(
        ItemQuestionRow.campaign_id == session.campaign.id,
        ItemQuestionRow.state.in_(states),
        ItemQuestionRow.question.in_([question] if question else required),
    )
    return bool(session.scalar(select(query.exists())))


def count_by_state(session: CampaignSession) -> dict[State, int]:
    """The user's items, from the running totals."""
    return {state: session.campaign.totals.get(state, 0) for state in State}


def count_given_up(session: CampaignSession) -> int:
    row = ItemQuestionRow
    query = select(func.count(row.item_id.distinct())).where(
        row.campaign_id == session.campaign.id,
        row.given_up.is_(True),
        func.coalesce(row.state, "") == State.DISPUTED.value,
    )
    return session.execute(query).scalar_one()
