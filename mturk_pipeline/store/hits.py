"""Queries on HITs and their places."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import aliased, selectinload

from mturk_pipeline.store.books import Books, batches
from mturk_pipeline.store.tables import (
    LIVE,
    PUBLISHED,
    AssignmentRow,
    CampaignRow,
    HitRow,
    HitState,
    ItemRow,
    PlaceRow,
)


def _ours(books: Books, *states: HitState) -> ColumnElement[bool]:
    return (HitRow.campaign_id == books.campaign.id) & HitRow.state.in_(states)


def _oldest_first(books: Books, *states: HitState) -> Select[HitRow]:
    return select(HitRow).where(_ours(books, *states)).order_by(HitRow.id)


def in_state(books: Books, *states: HitState, limit: int | None = None) -> Sequence[HitRow]:
    return books.session.scalars(_oldest_first(books, *states).limit(limit)).all()


def with_items(books: Books, hits: Iterable[HitRow]) -> list[HitRow]:
    """The same HITs as this transaction has them, with their items."""
    return with_ids(books, [hit.id for hit in hits])


def with_ids(books: Books, ids: Iterable[int]) -> list[HitRow]:
    query = select(HitRow).options(selectinload(HitRow.places)).order_by(HitRow.id)
    return [
        hit
        for batch in batches(sorted(ids))
        for hit in books.session.scalars(query.where(HitRow.id.in_(batch)))
    ]


def with_mturk_ids(books: Books, ids: Iterable[str]) -> list[HitRow]:
    """Ids of other people's HITs match nothing."""
    query = select(HitRow).where(HitRow.campaign_id == books.campaign.id)
    return [
        hit
        for batch in batches(ids)
        for hit in books.session.scalars(query.where(HitRow.mturk_id.in_(batch)))
    ]


def published_types(books: Books, limit: int) -> list[str]:
    query = select(HitRow.type_id).where(_ours(books, *PUBLISHED)).distinct().limit(limit)
    return sorted(filter(None, books.session.scalars(query)))


def open_after(books: Books, hit_id: int, limit: int) -> list[HitRow]:
    """The next published HITs in rotation."""
    query = _oldest_first(books, HitState.OPEN, HitState.WITHDRAWN).limit(limit)
    later = books.session.scalars(query.where(HitRow.id > hit_id)).all()
    earlier = books.session.scalars(query.where(HitRow.id <= hit_id)).all()
    return [*later, *earlier][:limit]


def oldest_unanswered(books: Books, limit: int) -> Sequence[HitRow]:
    query = _oldest_first(books, HitState.OPEN).where(HitRow.answered == 0)
    return books.session.scalars(query.limit(limit)).all()


def count(books: Books, *states: HitState, task: str | None = None) -> int:
    query = select(func.count()).where(_ours(books, *states))
    return books.session.execute(query.where(HitRow.task == task) if task else query).scalar_one()


def live_in_other_campaigns(books: Books) -> dict[str, int]:
    """By name, for each of the database's other campaigns that has ever had a HIT."""
    query = (
        select(CampaignRow.name, func.count().filter(HitRow.state.in_(LIVE)))
        .join(HitRow)
        .where(CampaignRow.id != books.campaign.id)
        .group_by(CampaignRow.name)
    )
    return dict(books.session.execute(query.order_by(CampaignRow.name)).all())


def live_by_item(books: Books, item_ids: Sequence[int]) -> dict[int, list[HitRow]]:
    query = select(PlaceRow.item_id, HitRow).join(HitRow).where(PlaceRow.item_id.in_(item_ids))
    found = defaultdict(list)
    for item_id, hit in books.session.execute(query):
        if hit.state in LIVE:
            found[item_id].append(hit)
    return found


def workers_by_item(books: Books, item_ids: Iterable[int]) -> dict[int, set[int]]:
    """Everyone who has submitted a HIT that showed each item."""
    query = select(PlaceRow.item_id, AssignmentRow.worker_id).join(
        AssignmentRow, AssignmentRow.hit_id == PlaceRow.hit_id
    )
    found = defaultdict(set)
    for batch in batches(item_ids):
        for item_id, worker_id in books.session.execute(query.where(PlaceRow.item_id.in_(batch))):
            found[item_id].add(worker_id)
    return found


def passed_over(books: Books, item_ids: Iterable[int]) -> set[int]:
    """Those of these items that were in a HIT for proven workers which none of them answered."""
    query = select(PlaceRow.item_id).join(HitRow).where(HitRow.proven_only, HitRow.answered == 0)
    return {
        item_id
        for batch in batches(item_ids)
        for item_id in books.session.scalars(query.where(PlaceRow.item_id.in_(batch)))
    }


def contents(books: Books, task: str) -> list[list[str]]:
    """The items' names in each HIT that was or may still be answered."""
    query = (
        select(HitRow.id, ItemRow.name)
        .join(HitRow.places)
        .join(PlaceRow.item)
        .where(HitRow.campaign_id == books.campaign.id, HitRow.task == task)
        .where(HitRow.state.in_(LIVE) | (HitRow.answered > 0))
        .order_by(HitRow.id, PlaceRow.position)
    )
    found = defaultdict(list)
    for hit_id, name in books.session.execute(query):
        found[hit_id].append(name)
    return list(found.values())


def any_open_to(books: Books, worker_ids: Collection[int], task: str | None = None) -> bool:
    """Whether some open HIT has no item that one of these workers has answered."""
    earlier = aliased(PlaceRow)
    answered_by = (
        select(func.count(AssignmentRow.worker_id.distinct()))
        .select_from(PlaceRow)
        .join(PlaceRow.item)
        .join(earlier, earlier.item_id == PlaceRow.item_id)
        .join(AssignmentRow, AssignmentRow.hit_id == earlier.hit_id)
        .where(PlaceRow.hit_id == HitRow.id, AssignmentRow.worker_id.in_(worker_ids))
        # Controls recur, and so do the items of a rank task.
        .where(
            (earlier.hit_id == HitRow.id) | (ItemRow.state.is_not(None) & (HitRow.task != "rank"))
        )
        .scalar_subquery()
    )
    query = select(HitRow.id).where(_ours(books, HitState.OPEN), answered_by < len(worker_ids))
    query = query.where(HitRow.task == task) if task else query
    return books.session.scalar(query.order_by(HitRow.id.desc()).limit(1)) is not None


def group_ids(books: Books) -> list[str]:
    """One group of open HITs for each task."""
    first = select(func.min(HitRow.id)).where(_ours(books, HitState.OPEN)).group_by(HitRow.task)
    query = select(HitRow.group_id).where(HitRow.id.in_(first)).order_by(HitRow.id)
    return list(filter(None, books.session.scalars(query)))
