"""Queries on assignments, bonuses and what they cost."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import defer

from mturk_pipeline.clock import utc_now
from mturk_pipeline.store import hits, models
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import (
    LIVE,
    REJECTED,
    UNREVIEWED,
    AssignmentRow,
    BonusRow,
    HitRow,
    HitState,
    WorkerRow,
)
from mturk_pipeline.store.workers import IS_EXCLUDED

_ASSIGNMENTS = select(AssignmentRow).options(defer(AssignmentRow.answer)).order_by(AssignmentRow.id)


def spent_cents(session: CampaignSession) -> int:
    """What is paid or owed, for people and models. Work counts until its rejection is confirmed."""
    query = select(func.sum(WorkerRow.cost_cents)).where(
        WorkerRow.campaign_id == session.campaign.id
    )
    return (session.scalar(query) or 0) + models.as_cents(models.spent_micros(session))


def counted_workers_cents(session: CampaignSession) -> int:
    """What is paid or owed for the workers who are not excluded."""
    query = select(func.sum(WorkerRow.cost_cents)).where(
        WorkerRow.campaign_id == session.campaign.id, ~IS_EXCLUDED
    )
    return session.scalar(query) or 0


def reserved(session: CampaignSession) -> tuple[int, int]:
    """The unanswered assignments of live HITs, and their cost in cents.

    A HIT that someone else deleted stays in: work that we never saw may have been paid for.
    """
    unanswered = HitRow.max_assignments - HitRow.answered
    query = select(func.sum(unanswered), func.sum(unanswered * HitRow.cost_cents)).where(
        HitRow.campaign_id == session.campaign.id, HitRow.state.in_([*LIVE, HitState.MISSING])
    )
    assignments, cents = session.execute(query).one()
    return assignments or 0, cents or 0


def assignments_of(
    session: CampaignSession, hits: Iterable[HitRow]
) -> dict[tuple[int, str], AssignmentRow]:
    """By HIT and the marketplace's id."""
    return {
        (row.hit_id, row.mturk_id): row
        for batch in batches(hit.id for hit in hits)
        for row in session.scalars(_ASSIGNMENTS.where(AssignmentRow.hit_id.in_(batch)))
    }


def unreviewed(session: CampaignSession) -> Sequence[AssignmentRow]:
    query = _ASSIGNMENTS.where(
        AssignmentRow.campaign_id == session.campaign.id, AssignmentRow.review.in_(UNREVIEWED)
    )
    return session.scalars(query).all()


def unreadable(session: CampaignSession, limit: int) -> Sequence[AssignmentRow]:
    senders = select(WorkerRow.id).where(
        WorkerRow.campaign_id == session.campaign.id, WorkerRow.unreadable > 0
    )
    query = _ASSIGNMENTS.where(AssignmentRow.worker_id.in_(senders), AssignmentRow.problem > "")
    return session.scalars(query.limit(limit)).all()


def any_assignment(session: CampaignSession) -> bool:
    query = select(AssignmentRow.id).where(AssignmentRow.campaign_id == session.campaign.id)
    return session.scalar(query.limit(1)) is not None


def counted_answers(session: CampaignSession) -> Iterator[tuple[str, str, HitRow]]:
    """The worker, the raw answer and the HIT of all work that is neither rejected nor excluded."""
    query = (
        select(WorkerRow.name, AssignmentRow.answer, AssignmentRow.hit_id)
        .join(AssignmentRow, AssignmentRow.worker_id == WorkerRow.id)
        .where(WorkerRow.campaign_id == session.campaign.id, ~IS_EXCLUDED)
        .where(AssignmentRow.review.not_in(REJECTED))
    )
    for rows in session.stream(query.order_by(AssignmentRow.id)):
        by_id = {hit.id: hit for hit in hits.with_ids(session, {row.hit_id for row in rows})}
        yield from ((worker, answer, by_id[hit_id]) for worker, answer, hit_id in rows)


def bonuses_on(session: CampaignSession, assignment_ids: Iterable[int]) -> Sequence[BonusRow]:
    return session.scalars(select(BonusRow).where(BonusRow.assignment_id.in_(assignment_ids))).all()


def bonus_cents(session: CampaignSession) -> int:
    query = select(func.sum(BonusRow.amount_cents)).where(
        BonusRow.campaign_id == session.campaign.id
    )
    return session.scalar(query) or 0


def last_rewarded_control(session: CampaignSession, worker_id: int) -> int:
    query = select(func.max(BonusRow.through)).where(BonusRow.worker_id == worker_id)
    return session.scalar(query) or 0


def is_rewarded(session: CampaignSession, worker_id: int, through: int) -> bool:
    query = select(BonusRow.id).where(BonusRow.worker_id == worker_id, BonusRow.through == through)
    return session.scalar(query) is not None


def carry_rewarded_controls(session: CampaignSession, old_id: int, new_id: int) -> None:
    """A bonus of nothing keeps a merged account's controls from being rewarded again.

    Its own bonuses stay where they are, since their references hold its id.
    """
    rewards = select(BonusRow).where(BonusRow.worker_id == old_id, BonusRow.through.is_not(None))
    if last := session.scalars(rewards.order_by(BonusRow.through.desc()).limit(1)).first():
        session.add(
            BonusRow(
                campaign_id=last.campaign_id,
                worker_id=new_id,
                assignment_id=last.assignment_id,
                through=(last.through or 0) + last_rewarded_control(session, new_id),
                amount_cents=0,
                cost_cents=0,
                paid_at=utc_now(),
            )
        )


def unpaid_bonuses(session: CampaignSession) -> Sequence[BonusRow]:
    query = select(BonusRow).where(
        BonusRow.campaign_id == session.campaign.id, BonusRow.paid_at.is_(None)
    )
    return session.scalars(query.order_by(BonusRow.id)).all()
