"""A batch's answers in the columns of Amazon's `Batch_results.csv`, and what it has cost."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import func, select

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.publishing import description_of
from mturk_pipeline.money import to_dollars
from mturk_pipeline.mturk.documents import MalformedAnswer, answer_fields
from mturk_pipeline.questions.batch import INPUT, Batch
from mturk_pipeline.store import payments
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import (
    AssignmentRow,
    HitRow,
    HitState,
    ItemQuestionRow,
    ItemRow,
    PlaceRow,
    Review,
    WorkerRow,
)

COLUMNS = (
    *("HITId", "HITTypeId", "Title", "Description", "Keywords", "Reward", "CreationTime"),
    *("MaxAssignments", "RequesterAnnotation", "AssignmentDurationInSeconds"),
    *("AutoApprovalDelayInSeconds", "Expiration", "NumberOfSimilarHITs", "LifetimeInSeconds"),
    *("AssignmentId", "WorkerId", "AssignmentStatus", "AcceptTime", "SubmitTime"),
    *("AutoApprovalTime", "ApprovalTime", "RejectionTime", "RequesterFeedback"),
    *("WorkTimeInSeconds", "LifetimeApprovalRate", "Last30DaysApprovalRate"),
    "Last7DaysApprovalRate",
)
# As Amazon wrote a field that was left empty.
BLANK_ANSWER = "{}"
_STATUS = {Review.APPROVED: "Approved", Review.REJECTED: "Rejected"}

Cells = list[str | int]


def results(
    session: CampaignSession, campaign: Campaign, batch: Batch, now: datetime
) -> tuple[list[str], list[Cells]]:
    """The header, and a row for each assignment in the order of the input."""
    found = list(_assignments(session))
    answers = [fields_of(each.answer) for each in found]
    headers = dict.fromkeys(chain.from_iterable(each.cells or () for each in found))
    inputs = [name for name in headers or session.campaign.headers if name.startswith(INPUT)]
    fields = sorted(set[str]().union(*answers))
    rates = _approval_rates(found, now)
    rows = [
        [
            *_of_hit(each, campaign, batch, f"BatchId:{int(session.campaign.tag, 16)};"),
            *_of_work(each),
            *rates[each.worker],
            *((each.cells or {}).get(name, "") for name in inputs),
            *((answer[name] or BLANK_ANSWER) if name in answer else "" for name in fields),
            *("", ""),
        ]
        for each, answer in zip(found, answers, strict=True)
    ]
    return [*COLUMNS, *inputs, *(f"Answer.{name}" for name in fields), "Approve", "Reject"], rows


def rows_posted(session: CampaignSession) -> dict[str, int]:
    """The assignments submitted so far, by the id of each row that has had a HIT."""
    query = (
        select(ItemRow.name, func.sum(HitRow.answered))
        .join(ItemQuestionRow, ItemQuestionRow.item_id == ItemRow.id)
        .join(PlaceRow, PlaceRow.row_id == ItemQuestionRow.id)
        .join(HitRow, HitRow.id == PlaceRow.hit_id)
        .where(ItemRow.campaign_id == session.campaign.id, HitRow.state != HitState.REFUSED)
    )
    return dict(chain.from_iterable(session.stream(query.group_by(ItemRow.name))))


def committed_cents(session: CampaignSession) -> int:
    """What is spent, and what rejected work and deleted HITs could still turn out to cost."""
    ours = session.campaign.id
    rejected = select(func.sum(AssignmentRow.cost_cents)).where(
        AssignmentRow.campaign_id == ours, AssignmentRow.review == Review.REJECTED
    )
    deleted = select(
        func.sum((HitRow.max_assignments - HitRow.answered) * HitRow.cost_cents)
    ).where(HitRow.campaign_id == ours, HitRow.state == HitState.MISSING)
    further = (session.scalar(query) or 0 for query in (rejected, deleted))
    return payments.spent_cents(session) + sum(further)


def _assignments(session: CampaignSession) -> Iterator[Any]:
    query = (
        select(
            *AssignmentRow.__table__.c,
            HitRow.mturk_id.label("hit"),
            *(HitRow.type_id, HitRow.reward_cents, HitRow.max_assignments),
            *(HitRow.planned_at, HitRow.expires_at),
            WorkerRow.name.label("worker"),
            ItemRow.columns.label("cells"),
        )
        .join(HitRow, HitRow.id == AssignmentRow.hit_id)
        .join(WorkerRow, WorkerRow.id == AssignmentRow.worker_id)
        # A HIT that was taken over after a backup was restored may have no row.
        .outerjoin(PlaceRow, PlaceRow.hit_id == HitRow.id)
        .outerjoin(ItemQuestionRow, ItemQuestionRow.id == PlaceRow.row_id)
        .outerjoin(ItemRow, ItemRow.id == ItemQuestionRow.item_id)
        .where(AssignmentRow.campaign_id == session.campaign.id)
        .order_by(ItemRow.retired.desc(), ItemRow.position, AssignmentRow.id)
    )
    return chain.from_iterable(session.stream(query))


def fields_of(answer: str) -> dict[str, str]:
    with suppress(MalformedAnswer):
        return answer_fields(answer)
    return {"unreadable": answer}


def _of_hit(work: Any, campaign: Campaign, batch: Batch, annotation: str) -> Cells:
    return [
        *(work.hit, work.type_id, campaign.task.title, description_of(campaign), batch.keywords),
        f"${to_dollars(work.reward_cents)}",
        *(_pacific(work.planned_at), work.max_assignments, annotation),
        campaign.hit.duration_seconds,
        round((work.auto_approval_at - work.submitted_at).total_seconds()),
        *(_pacific(work.expires_at), "", ""),
    ]


def _of_work(work: Any) -> Cells:
    reviewed = f"{work.reviewed_at:%Y-%m-%d %H:%M:%S} UTC" if work.reviewed_at else ""
    return [
        *(work.mturk_id, work.worker, _STATUS.get(work.review, "Submitted")),
        *map(_pacific, (work.accepted_at, work.submitted_at, work.auto_approval_at)),
        *(reviewed * (work.review == verdict) for verdict in _STATUS),
        (work.feedback or "") * (work.review == Review.REJECTED),
        int(work.submitted_at.timestamp()) - int(work.accepted_at.timestamp()),
    ]


def _pacific(time: datetime) -> str:
    return f"{time.astimezone(ZoneInfo('America/Los_Angeles')):%a %b %d %H:%M:%S %Z %Y}"


def _approval_rates(found: list[Any], now: datetime) -> dict[str, list[str]]:
    """Each worker's, within this batch: ever, in the last 30 days and in the last 7."""
    by_worker: dict[str, list[Any]] = defaultdict(list)
    for work in found:
        by_worker[work.worker] += [work] * (work.review in _STATUS)

    def rate(reviewed: list[Any], span: timedelta) -> str:
        recent = [work.review for work in reviewed if now - work.submitted_at <= span]
        approved = recent.count(Review.APPROVED)
        return f"{approved / max(len(recent), 1):.0%} ({approved}/{len(recent)})"

    spans = (timedelta.max, timedelta(days=30), timedelta(days=7))
    return {worker: [rate(each, span) for span in spans] for worker, each in by_worker.items()}
