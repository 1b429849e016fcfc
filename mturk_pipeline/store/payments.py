"""Queries on assignments, bonuses and what they cost."""

from collections.abc import Iterable, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import defer

from mturk_pipeline.store.books import Books, batches
from mturk_pipeline.store.tables import (
    LIVE,
    UNREVIEWED,
    AssignmentRow,
    BonusRow,
    HitRow,
    HitState,
    Review,
)

_ASSIGNMENTS = select(AssignmentRow).options(defer(AssignmentRow.answer)).order_by(AssignmentRow.id)


def spent_cents(books: Books, task: str | None = None) -> int:
    """What is paid or owed. Work counts until its rejection is confirmed."""
    work = select(func.sum(AssignmentRow.cost_cents)).where(
        AssignmentRow.campaign_id == books.campaign.id, AssignmentRow.review != Review.REJECTED
    )
    bonuses = select(func.sum(BonusRow.cost_cents)).where(BonusRow.campaign_id == books.campaign.id)
    if task:
        work = work.join(HitRow).where(HitRow.task == task)
        bonuses = bonuses.join(AssignmentRow).join(HitRow).where(HitRow.task == task)
    return (books.session.scalar(work) or 0) + (books.session.scalar(bonuses) or 0)


def reserved(books: Books) -> tuple[int, int]:
    """The unanswered assignments of live HITs, and their cost in cents.

    A HIT that someone else deleted stays in: work that we never saw may have been paid for.
    """
    unanswered = HitRow.max_assignments - HitRow.answered
    query = select(func.sum(unanswered), func.sum(unanswered * HitRow.cost_cents)).where(
        HitRow.campaign_id == books.campaign.id, HitRow.state.in_([*LIVE, HitState.MISSING])
    )
    assignments, cents = books.session.execute(query).one()
    return assignments or 0, cents or 0


def assignments_of(books: Books, hits: Iterable[HitRow]) -> dict[tuple[int, str], AssignmentRow]:
    """By HIT and the marketplace's id."""
    return {
        (row.hit_id, row.mturk_id): row
        for batch in batches(hit.id for hit in hits)
        for row in books.session.scalars(_ASSIGNMENTS.where(AssignmentRow.hit_id.in_(batch)))
    }


def unreviewed(books: Books) -> Sequence[AssignmentRow]:
    query = _ASSIGNMENTS.where(
        AssignmentRow.campaign_id == books.campaign.id, AssignmentRow.review.in_(UNREVIEWED)
    )
    return books.session.scalars(query).all()


def unreadable(books: Books) -> Sequence[AssignmentRow]:
    query = _ASSIGNMENTS.where(
        AssignmentRow.campaign_id == books.campaign.id, AssignmentRow.problem.is_not(None)
    )
    return books.session.scalars(query).all()


def count_by_review(books: Books) -> dict[Review, int]:
    query = (
        select(AssignmentRow.review, func.count())
        .where(AssignmentRow.campaign_id == books.campaign.id)
        .group_by(AssignmentRow.review)
    )
    counts = dict(books.session.execute(query).all())
    return {review: counts.get(review, 0) for review in Review}


def last_rewarded_control(books: Books, worker_id: int) -> int:
    query = select(func.max(BonusRow.through)).where(BonusRow.worker_id == worker_id)
    return books.session.scalar(query) or 0


def unpaid_bonuses(books: Books) -> Sequence[BonusRow]:
    query = select(BonusRow).where(
        BonusRow.campaign_id == books.campaign.id, BonusRow.paid_at.is_(None)
    )
    return books.session.scalars(query.order_by(BonusRow.id)).all()
