"""Queries for looking through items, and a batch's answers. Each follows an index."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import ColumnElement, Select, func, or_, select
from sqlalchemy.orm import contains_eager

from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Source, State, Value
from mturk_pipeline.store import payments
from mturk_pipeline.store.items import of_question
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import (
    AssignmentRow,
    ItemQuestionRow,
    ItemRow,
    ModelAnswerRow,
    ModelRow,
    OccurrenceRow,
    PlaceRow,
    Review,
    VoteRow,
    WorkerRow,
)

CONTROL, DROPPED = "control", "dropped"

Condition = ColumnElement[bool]

_Row = ItemQuestionRow
_ROWS = select(_Row).join(_Row.item).options(contains_eager(_Row.item))
# As an expression, so that a query stays on the index that has its order.
_STATE = func.coalesce(_Row.state, "")
_BY_EXPERT = _Row.decision.is_not(None) | _Row.truth.is_not(None)
_IS_LISTED = ~ItemRow.retired | ItemRow.dropped.is_(True)
_BY_CROWD = ~_BY_EXPERT & (State.SETTLED.value == _STATE)


def in_state(state: str) -> Condition:
    others = {CONTROL: ItemRow.is_control.is_(True), DROPPED: ItemRow.dropped.is_(True)}
    return others[state] if state in others else ItemRow.state == State(state)


def with_label(value: Value) -> Condition:
    return (_BY_EXPERT | _BY_CROWD) & (
        func.coalesce(_Row.decision, _Row.truth, _Row.value) == value
    )


def from_source(source: Source) -> Condition:
    return _BY_EXPERT if source is Source.EXPERT else _BY_CROWD & (_Row.source == source)


def containing(words: str, headers: Iterable[str]) -> Condition:
    """In the id, text or component, or under these headers."""
    cells = (ItemRow.columns[header].as_string() for header in headers)
    searched = (ItemRow.name, ItemRow.text, ItemRow.component, *cells)
    return or_(*(each.icontains(words, autoescape=True) for each in searched))


def voted_on_by(worker: WorkerRow) -> Condition:
    return (
        select(VoteRow.id)
        .where(VoteRow.row_id == _Row.id, VoteRow.worker_id + 0 == worker.id)
        .exists()
    )


def listed(
    session: CampaignSession,
    question: str,
    conditions: Sequence[Condition],
    *,
    document: str,
    start: int,
    within: int | None,
    limit: int,
) -> tuple[list[ItemQuestionRow], int | None]:
    """Those that meet the conditions among `within` positions, and where the next page starts."""
    ours = session.campaign.id
    query = _ROWS.where(_Row.question == question, ItemRow.twin_of.is_(None), _IS_LISTED)
    # Documents share their items, so one document's are found by the places that they occur in.
    place = OccurrenceRow if document and session.campaign.documents else ItemRow
    if place is OccurrenceRow:
        query = query.join(place, (place.item == ItemRow.name) & (ItemRow.campaign_id == ours))
    if document:
        query = query.where(place.document == document)
    last = session.scalar(select(func.max(place.position)).where(place.campaign_id == ours)) or 0
    end = min(start + (within or last + 1), last + 1)
    query = query.where(place.campaign_id == ours, place.position.between(start, end - 1))
    paged = query.where(*conditions).add_columns(place.position).order_by(place.position)
    found = session.execute(paged.limit(limit + 1)).all()
    following = found[limit][1] if len(found) > limit else end
    rows = list(dict.fromkeys(row for row, _ in found[:limit]))
    return rows, following if following <= last else None


def row_of(session: CampaignSession, question: str, item: str) -> ItemQuestionRow | None:
    """A dropped item's too."""
    named = (ItemRow.campaign_id == session.campaign.id) & (ItemRow.name == item)
    return session.scalar(_ROWS.where(named, _Row.question == question, _IS_LISTED))


def next_disputed(
    session: CampaignSession, question: str, skip: Collection[str]
) -> ItemQuestionRow | None:
    """Of the items that `disputed` lists."""
    queries = _disputed(session, _open_rows(session, question, skip))
    return next(filter(None, (session.scalar(each.limit(1)) for each in queries)), None)


def next_conflicting(
    session: CampaignSession, question: Question, agreement: float, skip: Collection[str]
) -> ItemQuestionRow | None:
    """Ranks and free text settle by the number of their votes, however much those disagree.

    No index has the conflicting ones, so this reads settled rows until it meets one.
    """
    query = _open_rows(session, question.name, skip).where(_Row.state == State.SETTLED, ~_BY_EXPERT)
    if question.compares:
        query = query.where(_Row.agreement < agreement)
    elif question.has_consensus:
        return None
    elif question.required:
        answers = select(func.count(VoteRow.value.distinct())).where(VoteRow.row_id == _Row.id)
        query = query.where(answers.scalar_subquery() > 1)
    return session.scalar(query.order_by(_Row.worth, _Row.turn).limit(1))


def next_for_audit(
    session: CampaignSession, question: str, skip: Collection[str], *, with_models: bool
) -> ItemQuestionRow | None:
    """In the order of the random sample, which has the items that models settled alone too."""
    query = _open_rows(session, question, skip).order_by(_Row.draw).limit(1)
    query = query.where(_BY_CROWD, _Row.value.is_not(None), _Row.audit.is_(None))
    # Apart, since the index has each kind in order.
    kinds = (True, False) if with_models else (True,)
    firsts = (session.scalar(query.where(_Row.answered.is_(each))) for each in kinds)
    return min(filter(None, firsts), key=lambda row: row.draw, default=None)


def next_unposted(
    session: CampaignSession, question: str, skip: Collection[str]
) -> ItemQuestionRow | None:
    """The one that would be posted last, which is one at random."""
    query = _open_rows(session, question, skip).where(_Row.state == State.WAITING, _Row.shown == 0)
    return session.scalar(query.order_by(_Row.worth, _Row.turn).limit(1))


def count_audited(session: CampaignSession, question: str) -> int:
    query = select(func.count()).where(of_question(session, question), _Row.audit.is_not(None))
    return session.execute(query).scalar_one()


def votes_on(session: CampaignSession, row: ItemQuestionRow) -> list[tuple[VoteRow, WorkerRow]]:
    """With the comparisons that it lost, and the votes that do not count."""
    query = select(VoteRow, WorkerRow).join(WorkerRow, WorkerRow.id == VoteRow.worker_id)
    query = query.where((VoteRow.row_id == row.id) | (VoteRow.loser_id == row.id))
    return [(vote, worker) for vote, worker in session.execute(query.order_by(VoteRow.id))]


def model_answers(
    session: CampaignSession, row: ItemQuestionRow
) -> list[tuple[ModelAnswerRow, ModelRow]]:
    query = (
        select(ModelAnswerRow, ModelRow)
        .join(ModelRow)
        .where(ModelAnswerRow.row_id == row.id, ModelRow.in_use)
    )
    return [(answer, model) for answer, model in session.execute(query.order_by(ModelRow.id))]


def misses_of(
    session: CampaignSession, worker: WorkerRow, limit: int
) -> list[tuple[VoteRow, ItemQuestionRow]]:
    """The latest first."""
    query = select(VoteRow, _Row).join(_Row, _Row.id == VoteRow.row_id)
    query = query.where(VoteRow.worker_id == worker.id, VoteRow.credit >= 0, VoteRow.credit < 1)
    found = session.execute(query.order_by(VoteRow.id.desc()).limit(limit))
    return [(vote, row) for vote, row in found]


def assignments(
    session: CampaignSession, reviews: Collection[Review], start: int, limit: int
) -> list[tuple[AssignmentRow, str, dict[str, str] | None]]:
    """A batch's, each with its worker and the cells of its row."""
    work = AssignmentRow
    order = (work.review, work.cost_cents, work.id)  # as in the index
    page = select(work.id).where(work.campaign_id == session.campaign.id, work.review.in_(reviews))
    ids = session.scalars(page.order_by(*order).offset(start).limit(limit)).all()
    query = (
        select(work, WorkerRow.name, ItemRow.columns)
        .join(WorkerRow, WorkerRow.id == work.worker_id)
        # A HIT that was taken over after a backup was restored may have no row.
        .outerjoin(PlaceRow, PlaceRow.hit_id == work.hit_id)
        .outerjoin(_Row, _Row.id == PlaceRow.row_id)
        .outerjoin(ItemRow, ItemRow.id == _Row.item_id)
    )
    found = session.execute(query.where(work.id.in_(ids)).order_by(*order))
    return [(each, worker, cells) for each, worker, cells in found]


def _open_rows(session: CampaignSession, question: str, skip: Collection[str]) -> Select[_Row]:
    return _ROWS.where(
        of_question(session, question), ItemRow.twin_of.is_(None), ItemRow.name.not_in(skip)
    )


def _disputed(session: CampaignSession, rows: Select[_Row]) -> Iterator[Select[_Row]]:
    for state in (State.DISPUTED, State.UNCLEAR):
        yield rows.where(_Row.state == state).order_by(_Row.worth, _Row.turn)
    yield rows.where(_Row.value.is_(None), _Row.source.is_not(None), _BY_CROWD).order_by(_Row.turn)
    # Where no assignment was bought the votes are an archive, and no more will come.
    if not payments.any_assignment(session):
        yield rows.where(_Row.state == State.WAITING, _Row.worth > 0).order_by(_Row.worth)
