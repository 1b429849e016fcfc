"""Queries on HITs and their places."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import aliased, selectinload

from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import (
    LIVE,
    PUBLISHED,
    AssignmentRow,
    CampaignRow,
    HitRow,
    HitState,
    ItemQuestionRow,
    ItemRow,
    PlaceRow,
)


def _ours(session: CampaignSession, *states: HitState) -> ColumnElement[bool]:
    return (HitRow.campaign_id == session.campaign.id) & HitRow.state.in_(states)


def _oldest_first(session: CampaignSession, *states: HitState) -> Select[HitRow]:
    return select(HitRow).where(_ours(session, *states)).order_by(HitRow.id)


def in_state(
    session: CampaignSession, *states: HitState, limit: int | None = None
) -> Sequence[HitRow]:
    return session.scalars(_oldest_first(session, *states).limit(limit)).all()


def with_items(session: CampaignSession, hits: Iterable[HitRow]) -> list[HitRow]:
    """The same HITs as this transaction has them, with their items."""
    return with_ids(session, [hit.id for hit in hits])


def with_ids(session: CampaignSession, ids: Iterable[int]) -> list[HitRow]:
    query = select(HitRow).options(selectinload(HitRow.places)).order_by(HitRow.id)
    return [
        hit
        for batch in batches(sorted(ids))
        for hit in session.scalars(query.where(HitRow.id.in_(batch)))
    ]


def with_mturk_ids(session: CampaignSession, ids: Iterable[str]) -> list[HitRow]:
    """Ids of other people's HITs match nothing."""
    query = select(HitRow).where(HitRow.campaign_id == session.campaign.id)
    return [
        hit
        for batch in batches(ids)
        for hit in session.scalars(query.where(HitRow.mturk_id.in_(batch)))
    ]


def published_types(session: CampaignSession, limit: int) -> list[str]:
    query = select(HitRow.type_id).where(_ours(session, *PUBLISHED)).distinct().limit(limit)
    return sorted(filter(None, session.scalars(query)))


def open_after(session: CampaignSession, hit_id: int, limit: int) -> list[HitRow]:
    """The next published HITs in rotation."""
    query = _oldest_first(session, HitState.OPEN, HitState.WITHDRAWN).limit(limit)
    later = session.scalars(query.where(HitRow.id > hit_id)).all()
    earlier = session.scalars(query.where(HitRow.id <= hit_id)).all()
    return [*later, *earlier][:limit]


def oldest_unanswered(session: CampaignSession, limit: int) -> Sequence[HitRow]:
    query = _oldest_first(session, HitState.OPEN).where(HitRow.answered == 0)
    return session.scalars(query.limit(limit)).all()


def count(session: CampaignSession, *states: HitState, compared_type: str | None = None) -> int:
    query = select(func.count()).where(_ours(session, *states))
    return session.execute(
        query.where(HitRow.compared_type == compared_type) if compared_type else query
    ).scalar_one()


def ever_planned(session: CampaignSession, compared_type: str) -> int:
    return session.campaign.totals.get(total_name(compared_type), 0)


def total_name(compared_type: str) -> str:
    return f"hits {compared_type}"


def with_tokens(session: CampaignSession, tokens: Iterable[str]) -> dict[str, HitRow]:
    return {
        hit.token: hit for hit in session.scalars(select(HitRow).where(HitRow.token.in_(tokens)))
    }


def answered_before(session: CampaignSession, hit_id: int | None, limit: int) -> Sequence[HitRow]:
    """From the newest down."""
    # The sum keeps the query on the key, so that it sorts nothing.
    query = select(HitRow).where(HitRow.campaign_id + 0 == session.campaign.id, HitRow.answered > 0)
    query = query if hit_id is None else query.where(HitRow.id < hit_id)
    return session.scalars(query.order_by(HitRow.id.desc()).limit(limit)).all()


def live_in_other_campaigns(session: CampaignSession) -> dict[str, int]:
    """By name, for each of the database's other campaigns that has ever had a HIT."""
    query = (
        select(CampaignRow.name, func.count().filter(HitRow.state.in_(LIVE)))
        .join(HitRow)
        .where(CampaignRow.id != session.campaign.id)
        .group_by(CampaignRow.name)
    )
    return dict(session.execute(query.order_by(CampaignRow.name)).all())


def live_by_row(session: CampaignSession, row_ids: Sequence[int]) -> dict[int, list[HitRow]]:
    query = select(PlaceRow.row_id, HitRow).join(HitRow).where(PlaceRow.row_id.in_(row_ids))
    found = defaultdict(list)
    for row_id, hit in session.execute(query):
        if hit.state in LIVE:
            found[row_id].append(hit)
    return found


def workers_by_row(session: CampaignSession, row_ids: Iterable[int]) -> dict[int, set[int]]:
    """Everyone who has submitted a HIT that asked each of these."""
    query = select(PlaceRow.row_id, AssignmentRow.worker_id).join(
        AssignmentRow, AssignmentRow.hit_id == PlaceRow.hit_id
    )
    found = defaultdict(set)
    for batch in batches(row_ids):
        for row_id, worker_id in session.execute(query.where(PlaceRow.row_id.in_(batch))):
            found[row_id].add(worker_id)
    return found


def passed_over(session: CampaignSession, row_ids: Iterable[int]) -> set[int]:
    """Those of these items that were in a HIT for proven workers which none of them answered."""
    query = select(PlaceRow.row_id).join(HitRow).where(HitRow.proven_only, HitRow.answered == 0)
    return {
        row_id
        for batch in batches(row_ids)
        for row_id in session.scalars(query.where(PlaceRow.row_id.in_(batch)))
    }


def contents(session: CampaignSession, compared_type: str) -> list[list[str]]:
    """The items' names in each HIT that was or may still be answered."""
    query = (
        select(HitRow.id, ItemRow.name)
        .join(HitRow.places)
        .join(PlaceRow.row)
        .join(ItemQuestionRow.item)
        .where(HitRow.campaign_id == session.campaign.id, HitRow.compared_type == compared_type)
        .where(HitRow.state.in_(LIVE) | (HitRow.answered > 0))
        .order_by(HitRow.id, PlaceRow.position)
    )
    found = defaultdict(list)
    for hit_id, name in session.execute(query):
        found[hit_id].append(name)
    return list(found.values())


def any_open_to(
    session: CampaignSession,
    worker_ids: Collection[int],
    compared_type: str | None,
    *,
    recurring: bool,
) -> bool:
    """Whether some open HIT has no item that one of these workers has answered.

    Controls may come again, and so may `recurring` items.
    """
    earlier = aliased(PlaceRow)
    same_hit = earlier.hit_id == HitRow.id
    is_item = ItemQuestionRow.state.is_not(None) & ~ItemRow.is_control
    answered_by = (
        select(func.count(AssignmentRow.worker_id.distinct()))
        .select_from(PlaceRow)
        .join(PlaceRow.row)
        .join(ItemQuestionRow.item)
        .join(earlier, earlier.row_id == PlaceRow.row_id)
        .join(AssignmentRow, AssignmentRow.hit_id == earlier.hit_id)
        .where(PlaceRow.hit_id == HitRow.id, AssignmentRow.worker_id.in_(worker_ids))
        .where(same_hit if recurring else same_hit | is_item)
        .scalar_subquery()
    )
    query = select(HitRow.id).where(_ours(session, HitState.OPEN), answered_by < len(worker_ids))
    query = query.where(HitRow.compared_type == compared_type) if compared_type else query
    return session.scalar(query.order_by(HitRow.id.desc()).limit(1)) is not None


def group_ids(session: CampaignSession) -> list[str]:
    """One group of open HITs for each question type of a comparison."""
    first = (
        select(func.min(HitRow.id))
        .where(_ours(session, HitState.OPEN))
        .group_by(HitRow.compared_type)
    )
    query = select(HitRow.group_id).where(HitRow.id.in_(first)).order_by(HitRow.id)
    return list(filter(None, session.scalars(query)))
