"""Count again the running totals, which spare `status` and the budget a pass over all rows."""

from collections.abc import Sequence

from sqlalchemy import case, func, or_, select
from sqlalchemy.orm import aliased

from mturk_pipeline.store.hits import total_name
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import (
    REJECTED,
    AssignmentRow,
    BonusRow,
    HitRow,
    ItemQuestionRow,
    ItemRow,
    Review,
    VoteRow,
    WorkerRow,
)
from mturk_pipeline.store.votes import IS_VALID

_Loser = aliased(ItemQuestionRow)
_IS_CONTROL = ItemQuestionRow.state.is_(None)
_VOTES = (
    select(
        VoteRow.worker_id,
        func.count().filter(~_IS_CONTROL).label("votes"),
        func.count().filter(_IS_CONTROL).label("control_votes"),
        func.count().filter(VoteRow.is_cant_tell).label("cant_tells"),
    )
    .join(ItemQuestionRow, ItemQuestionRow.id == VoteRow.row_id)
    .join(ItemQuestionRow.item)
    .outerjoin(_Loser, _Loser.id == VoteRow.loser_id)
    .where(IS_VALID, ~ItemRow.retired)
    .where(or_(_Loser.id.is_(None), _Loser.state.is_not(None), _Loser.truth.is_not(None)))
    .group_by(VoteRow.worker_id)
)
_IS_REJECTED = AssignmentRow.review == Review.REJECTED
_WORK = (
    select(
        AssignmentRow.worker_id,
        func.count().label("assignments"),
        func.count().filter(_IS_REJECTED).label("rejected"),
        func.count(AssignmentRow.problem).label("unreadable"),
        func.max(AssignmentRow.id).label("last_assignment_id"),
        func.sum(AssignmentRow.seconds).label("seconds"),
        func.sum(case((AssignmentRow.review.in_(REJECTED), 0), else_=HitRow.reward_cents)).label(
            "pay_cents"
        ),
        func.sum(case((_IS_REJECTED, 0), else_=AssignmentRow.cost_cents)).label("cost_cents"),
    )
    .join(HitRow)
    .group_by(AssignmentRow.worker_id)
)
_PAID_CENTS = case((BonusRow.paid_at.is_(None), 0), else_=BonusRow.amount_cents)
# By the assignment's worker, since a bonus keeps the id of an account that is merged away.
_BONUSES = (
    select(
        AssignmentRow.worker_id,
        func.sum(_PAID_CENTS).label("pay_cents"),
        func.sum(BonusRow.cost_cents).label("cost_cents"),
    )
    .join_from(BonusRow, AssignmentRow)
    .group_by(AssignmentRow.worker_id)
)


def recount_workers(session: CampaignSession, workers: Sequence[WorkerRow]) -> None:
    queries = (_VOTES, _WORK, _BONUSES)
    zeros = {name: 0 for query in queries for name in query.selected_columns.keys()[1:]}
    for batch in batches(workers):
        totals = {worker.id: dict(zeros) for worker in batch}
        for query in queries:
            for row in session.execute(query.where(query.selected_columns[0].in_(totals))):
                for name in row._fields[1:]:
                    totals[row.worker_id][name] += getattr(row, name)
        for worker in batch:
            for name, total in totals[worker.id].items():
                setattr(worker, name, total)


def recount_campaign(session: CampaignSession) -> None:
    ours = session.campaign.id
    items = select(ItemRow.state, func.count()).where(ItemRow.campaign_id == ours)
    hits = select(HitRow.compared_type, func.count()).where(HitRow.campaign_id == ours)
    session.campaign.totals = {
        **{str(state): n for state, n in session.execute(items.group_by(ItemRow.state)) if state},
        **{total_name(each): n for each, n in session.execute(hits.group_by(HitRow.compared_type))},
    }
