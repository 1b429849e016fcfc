"""The pipeline's tables. Columns marked as derived can be rebuilt from the others."""

import json
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from mturk_pipeline.database import CONSTRAINT_NAMES, UtcDateTime
from mturk_pipeline.records import Item, Source, State, Value


class HitState(StrEnum):
    """The first three are intents: committed, and then carried out by a call."""

    PLANNED = "planned"
    EXTENDING = "extending"
    WITHDRAWING = "withdrawing"
    OPEN = "open"
    # Expired by us, though someone may still be working on it.
    WITHDRAWN = "withdrawn"
    CLOSED = "closed"
    REFUSED = "refused"
    # Deleted by someone else.
    MISSING = "missing"


PUBLISHED = (HitState.OPEN, HitState.EXTENDING, HitState.WITHDRAWING, HitState.WITHDRAWN)
LIVE = (HitState.PLANNED, *PUBLISHED)


class Review(StrEnum):
    # A batch's work, which is the user's to review until its `auto_approval_at`.
    SUBMITTED = "submitted"
    TO_APPROVE = "to_approve"
    TO_REJECT = "to_reject"
    APPROVED = "approved"
    REJECTED = "rejected"


UNREVIEWED = (Review.TO_APPROVE, Review.TO_REJECT)
REJECTED = (Review.TO_REJECT, Review.REJECTED)


class JsonValue(TypeDecorator[Value]):
    """As text, because in a JSON column SQLite would change the type of `1.0` or `"1"`."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Value | None, dialect: Dialect) -> str | None:
        return None if value is None else _dumped(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Value | None:
        return None if value is None else loaded(value)


_dumped = lru_cache(maxsize=4096, typed=True)(json.dumps)


@lru_cache(maxsize=4096)
def loaded(text: str) -> Value:
    value: Value = as_value(json.loads(text))
    return value


def as_value(plain: Any) -> Any:
    """Tuples for JSON's lists."""
    return tuple(map(as_value, plain)) if isinstance(plain, list) else plain


def _as_text(states: type[StrEnum]) -> Enum:
    return Enum(
        states, native_enum=False, length=16, values_callable=lambda each: [*map(str, each)]
    )


class Row(DeclarativeBase):
    metadata = MetaData(naming_convention=CONSTRAINT_NAMES)
    type_annotation_map: ClassVar = {
        str: Text,
        float: Double,
        datetime: UtcDateTime,
        State: _as_text(State),
        Source: _as_text(Source),
        HitState: _as_text(HitState),
        Review: _as_text(Review),
    }


class CampaignRow(Row):
    __tablename__ = "campaigns"

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    # Public: sets this campaign's HITs and qualifications apart from others in the account.
    tag: Mapped[str]
    secret: Mapped[str]
    # Where its file was, the settings last taken in, and digests of them and the other files.
    file: Mapped[str] = mapped_column(default="")
    settings: Mapped[dict[str, Any]] = mapped_column(JSON, default=dict)
    digests: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    # Of the items' own columns: the type that it came in with, and whether it `adds_something`.
    headers: Mapped[dict[str, dict[str, Any]]] = mapped_column(JSON, default=dict)
    # The `DocumentSettings` by which its items were made, if they were.
    documents: Mapped[dict[str, Any] | None] = mapped_column(JSON(none_as_null=True))
    # By question: the item, expert and value of each, where controls have several experts.
    expert_votes: Mapped[dict[str, list[list[Any]]]] = mapped_column(JSON, default=dict)
    # Derived: the items in each state, and the HITs of each compared type.
    totals: Mapped[dict[str, int]] = mapped_column(JSON, default=dict)
    # The marketplace's id of each qualification type, by purpose.
    qualifications: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    # The daemon that last took the campaign. Any other finds its writes refused.
    holder: Mapped[str | None]
    polled_at: Mapped[datetime | None]
    stopping: Mapped[bool] = mapped_column(default=False)
    paused: Mapped[bool | None]
    out_of_budget: Mapped[bool] = mapped_column(default=False)
    out_of_funds: Mapped[bool] = mapped_column(default=False)
    # Where the embedded marketplace last listened, so that workers' links outlive a restart.
    port: Mapped[int | None]

    @property
    def wants_no_hits(self) -> bool:
        return self.stopping or bool(self.paused)


class QuestionRow(Row):
    __tablename__ = "questions"

    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    type: Mapped[str]
    required: Mapped[bool]
    # Counts what could move a label: each vote, and each revision.
    changes: Mapped[int] = mapped_column(default=1)
    # Counts the times that stored votes began or ceased to count, or the controls changed.
    revision: Mapped[int] = mapped_column(default=0)
    # Derived: `changes` when all labels were last stored, and what the method then found.
    labelled_at: Mapped[int] = mapped_column(default=0)
    weights: Mapped[dict[str, float]] = mapped_column(JSON, default=dict)
    notes: Mapped[list[str]] = mapped_column(JSON, default=list)
    # Derived: the settled labels by source at that time, in a campaign with models.
    sources: Mapped[dict[str, int] | None] = mapped_column(JSON)
    # Derived: the answers to controls when the controls were last checked, and those since.
    checked_marks: Mapped[int] = mapped_column(default=0)
    unchecked_marks: Mapped[int] = mapped_column(default=0)

    def revise(self) -> None:
        self.revision, self.changes = self.revision + 1, self.changes + 1


class ItemRow(Row):
    """An item, a twin or a control, as workers get it. One from a document is masked."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("campaign_id", "name"),
        Index(None, "campaign_id", "position"),
        Index(None, "campaign_id", "state", "position"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    # The user's id, and the row's place in their file.
    name: Mapped[str]
    position: Mapped[int]
    text: Mapped[str]
    context: Mapped[str]
    component: Mapped[str]
    document: Mapped[str]
    images: Mapped[list[str]] = mapped_column(JSON)
    # Of the images' content. It is empty until known.
    fingerprint: Mapped[str] = mapped_column(default="")
    columns: Mapped[dict[str, str]] = mapped_column(JSON)
    twin_of: Mapped[str | None]
    is_control: Mapped[bool]
    # No longer in the user's files. Its votes are kept.
    retired: Mapped[bool] = mapped_column(default=False)
    # Retired by hand, though it is still in the files.
    dropped: Mapped[bool | None]
    # Why it may not be published.
    hold: Mapped[str | None]
    # Derived. Only what has a row in the export has one: no twin, and no control unless it is or
    # was an item too.
    state: Mapped[State | None]

    def record(self, truth: Value | None = None) -> Item:
        shown = (self.text, self.context, self.component, self.document, tuple(self.images))
        return Item(self.name, *shown, self.columns, truth, self.twin_of)


class OccurrenceRow(Row):
    """A place in a document where an item stands, with its original text. Only exports read it."""

    __tablename__ = "occurrences"

    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    # Its own id and its item's. Both are empty for a document that gave no item.
    name: Mapped[str]
    item: Mapped[str]
    document: Mapped[str]
    text: Mapped[str]
    columns: Mapped[dict[str, str]] = mapped_column(JSON)


# Joins an occurrence to its item, unless that was dropped.
OCCURRING_ITEM = (
    (ItemRow.campaign_id == OccurrenceRow.campaign_id)
    & (ItemRow.name == OccurrenceRow.item)
    & ~ItemRow.retired
)

_AUDITED = text("audit IS NOT NULL")
_TIED = text("value IS NULL AND source IS NOT NULL")


class ItemQuestionRow(Row):
    """One question about one item: what is bought, voted on and labelled."""

    __tablename__ = "item_questions"
    __table_args__ = (
        ForeignKeyConstraint(
            ["campaign_id", "question"], ["questions.campaign_id", "questions.name"]
        ),
        UniqueConstraint("item_id", "question"),
        Index("ix_item_questions_queue", "campaign_id", "state", "question", "worth", "turn"),
        Index("ix_item_questions_sample", "campaign_id", "question", "answered", "draw"),
        Index("ix_item_questions_given_up", "campaign_id", "given_up"),
        Index(
            "ix_item_questions_audit",
            "campaign_id",
            "question",
            "draw",
            sqlite_where=_AUDITED,
            postgresql_where=_AUDITED,
        ),
        Index(
            "ix_item_questions_tied",
            "campaign_id",
            "question",
            "turn",
            sqlite_where=_TIED,
            postgresql_where=_TIED,
        ),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int]
    question: Mapped[str]
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"))
    # Its seeded places in the order of posting, and in the order of random samples.
    turn: Mapped[int]
    draw: Mapped[int] = mapped_column(BigInteger)
    # A control's truth as the file has it.
    truth: Mapped[Value | None] = mapped_column(JsonValue)
    # An expert's label. For a control it confirms or corrects the truth.
    decision: Mapped[Value | None] = mapped_column(JsonValue)
    audit: Mapped[Value | None] = mapped_column(JsonValue)
    # A reviewer has asked for this many votes, whatever the policy says.
    least_votes: Mapped[int | None]
    # How many HITs that held it the marketplace has refused.
    refusals: Mapped[int] = mapped_column(default=0)
    # Its HIT kept expiring because no further worker came.
    given_up: Mapped[bool] = mapped_column(default=False)
    # Derived from here on. It has a vote, whether or not that counts.
    answered: Mapped[bool] = mapped_column(default=False)
    shown: Mapped[int] = mapped_column(default=0)
    # Good workers mostly miss this control, so nobody is marked by it.
    doubtful: Mapped[bool] = mapped_column(default=False)
    # Controls and retired items have no state.
    state: Mapped[State | None]
    wanted: Mapped[int] = mapped_column(default=0)
    worth: Mapped[float] = mapped_column(default=0)
    # The fields of a `Label`. Without a source there is none.
    value: Mapped[Value | None] = mapped_column(JsonValue)
    votes: Mapped[int] = mapped_column(default=0)
    agreement: Mapped[float | None]
    support: Mapped[float | None]
    mean_confidence: Mapped[float | None]
    source: Mapped[Source | None]

    item: Mapped[ItemRow] = relationship(lazy="joined", innerjoin=True)

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def postable(self) -> bool:
        return not (self.item.retired or self.item.hold or self.state == State.HELD)

    @property
    def known(self) -> Value | None:
        """A control's truth, as an expert last gave it."""
        return self.truth if self.truth is None or self.decision is None else self.decision

    def record(self) -> Item:
        return self.item.record(self.known)


class EventRow(Row):
    """Something that was done to an item by hand."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "campaign_id", "item"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    # The item's name, and the question's or "" for all of them.
    item: Mapped[str]
    question: Mapped[str]
    action: Mapped[str]
    value: Mapped[Value | None] = mapped_column(JsonValue)
    author: Mapped[str]
    at: Mapped[datetime]


class HitRow(Row):
    __tablename__ = "hits"
    __table_args__ = (
        UniqueConstraint("campaign_id", "mturk_id"),
        Index(None, "campaign_id", "state", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    # Its question type in a comparison, or else "".
    compared_type: Mapped[str] = mapped_column("paradigm")
    # The name of its form's fields for each question that it asks.
    fields: Mapped[dict[str, str]] = mapped_column(JSON)
    # A digest of its wording, pay and requirements. It is empty until known.
    terms: Mapped[str]
    token: Mapped[str] = mapped_column(unique=True)
    state: Mapped[HitState]
    reward_cents: Mapped[int]
    # Of one assignment, with the fee.
    cost_cents: Mapped[int]
    # An extension counts from the moment it is intended.
    max_assignments: Mapped[int]
    lifetime_seconds: Mapped[int]
    proven_only: Mapped[bool] = mapped_column(default=False)
    requirements: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    planned_at: Mapped[datetime]
    # The last attempt to create it, unless that is known to have failed.
    attempted_at: Mapped[datetime | None]
    mturk_id: Mapped[str | None]
    type_id: Mapped[str | None]
    group_id: Mapped[str | None]
    expires_at: Mapped[datetime | None]
    # When it was first seen withdrawn with nobody working on it.
    rested_at: Mapped[datetime | None]
    # Times it has expired since its last answer.
    lapses: Mapped[int] = mapped_column(default=0)
    problem: Mapped[str | None]
    # Derived.
    answered: Mapped[int] = mapped_column(default=0)

    places: Mapped[list["PlaceRow"]] = relationship(
        order_by="PlaceRow.position", cascade="all, delete-orphan", lazy="raise"
    )

    @property
    def rows(self) -> list[ItemQuestionRow]:
        return [place.row for place in self.places]

    @property
    def items(self) -> list[Item]:
        """In the order shown. A control has the truth of any question that it checks."""
        places = sorted(
            self.places, key=lambda place: (place.position, place.row.known is not None)
        )
        return [row.record() for row in {place.position: place.row for place in places}.values()]

    @property
    def reserved_cents(self) -> int:
        return (self.max_assignments - self.answered) * self.cost_cents

    @property
    def remote_id(self) -> str:
        assert self.mturk_id, "only a published HIT has one"
        return self.mturk_id


class PlaceRow(Row):
    """A place in a HIT has one for each question."""

    __tablename__ = "places"

    hit_id: Mapped[int] = mapped_column(ForeignKey("hits.id"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    row_id: Mapped[int] = mapped_column(
        ForeignKey("item_questions.id"), primary_key=True, index=True
    )

    row: Mapped[ItemQuestionRow] = relationship(lazy="joined", innerjoin=True)


class WorkerRow(Row):
    __tablename__ = "workers"
    __table_args__ = (UniqueConstraint("campaign_id", "name"),)

    # Also the worker's number, by which a HIT keeps them out.
    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    name: Mapped[str]
    # The question type that they were drawn for in a comparison.
    compared_type: Mapped[str | None] = mapped_column("paradigm")
    # The user's own word on whether they are excluded, which overrides the floor.
    ruling: Mapped[bool | None]
    below_floor: Mapped[bool] = mapped_column(default=False)
    proven: Mapped[bool] = mapped_column(default=False)
    # The marketplace's qualifications are out of date while these two differ. Revision 0 is a
    # worker known from imported votes alone.
    revision: Mapped[int] = mapped_column(default=0)
    sent_revision: Mapped[int] = mapped_column(default=0)
    # Derived: running totals, which `totals.recount` gives again. The votes are those that count
    # unless the worker is excluded.
    votes: Mapped[int] = mapped_column(default=0)
    control_votes: Mapped[int] = mapped_column(default=0)
    cant_tells: Mapped[int] = mapped_column(default=0)
    assignments: Mapped[int] = mapped_column(default=0)
    rejected: Mapped[int] = mapped_column(default=0)
    unreadable: Mapped[int] = mapped_column(default=0)
    last_assignment_id: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0)
    # What they get, and what that costs with fees. Both have their bonuses in them.
    pay_cents: Mapped[int] = mapped_column(default=0)
    cost_cents: Mapped[int] = mapped_column(default=0)

    @property
    def excluded(self) -> bool:
        return self.below_floor if self.ruling is None else self.ruling

    @property
    def has_answered(self) -> bool:
        return bool(self.assignments or self.votes or self.control_votes)

    def outdate(self) -> None:
        """Have the worker's qualifications sent again."""
        if self.revision:
            self.revision += 1


class AssignmentRow(Row):
    __tablename__ = "assignments"
    __table_args__ = (
        UniqueConstraint("hit_id", "mturk_id"),
        Index(None, "campaign_id", "review", "cost_cents"),
        Index(None, "worker_id", "problem"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    hit_id: Mapped[int] = mapped_column(ForeignKey("hits.id"))
    worker_id: Mapped[int] = mapped_column(ForeignKey("workers.id"))
    mturk_id: Mapped[str]
    # Exactly as the marketplace sent it.
    answer: Mapped[str]
    accepted_at: Mapped[datetime]
    submitted_at: Mapped[datetime]
    # Time at work, by the page's clock if it kept one: a HIT may wait in a worker's queue.
    seconds: Mapped[float]
    cost_cents: Mapped[int]
    review: Mapped[Review]
    auto_approval_at: Mapped[datetime | None]
    reviewed_at: Mapped[datetime | None]
    # The user's own reason for rejecting it.
    feedback: Mapped[str | None]
    # Why the answer gave no votes.
    problem: Mapped[str | None]


class VoteRow(Row):
    __tablename__ = "votes"
    __table_args__ = (
        Index(None, "row_id", "repeat", "worker_id"),
        Index(None, "worker_id", "credit"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    row_id: Mapped[int] = mapped_column(ForeignKey("item_questions.id"))
    loser_id: Mapped[int | None] = mapped_column(ForeignKey("item_questions.id"), index=True)
    worker_id: Mapped[int] = mapped_column(ForeignKey("workers.id"))
    # Imported votes have neither.
    assignment_id: Mapped[int | None] = mapped_column(ForeignKey("assignments.id"))
    cast_at: Mapped[datetime | None]
    value: Mapped[Value] = mapped_column(JsonValue)
    confidence: Mapped[float | None]
    seconds: Mapped[float | None]
    is_cant_tell: Mapped[bool] = mapped_column(default=False)
    # Derived: the worker answered this before, its assignment is or will be rejected, and how
    # right a first answer to a control is.
    repeat: Mapped[bool] = mapped_column(default=False)
    rejected: Mapped[bool] = mapped_column(default=False)
    credit: Mapped[float | None]


class BonusRow(Row):
    __tablename__ = "bonuses"
    __table_args__ = (
        UniqueConstraint("worker_id", "through"),
        Index(None, "campaign_id", "paid_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    worker_id: Mapped[int] = mapped_column(ForeignKey("workers.id"))
    assignment_id: Mapped[int] = mapped_column(ForeignKey("assignments.id"))
    # It rewards the run of controls that ends at this count. One sent by hand has none.
    through: Mapped[int | None]
    amount_cents: Mapped[int]
    cost_cents: Mapped[int]
    paid_at: Mapped[datetime | None]
    problem: Mapped[str | None]

    worker: Mapped[WorkerRow] = relationship(lazy="joined")
    assignment: Mapped[AssignmentRow] = relationship(lazy="joined")


class ModelRow(Row):
    __tablename__ = "models"
    __table_args__ = (UniqueConstraint("campaign_id", "name", "origin"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    name: Mapped[str]
    # The same name with another origin is another model.
    origin: Mapped[str]
    in_use: Mapped[bool] = mapped_column(default=True)
    # It has answers that the items' states do not follow yet.
    has_news: Mapped[bool] = mapped_column(default=False)
    # In millionths of a dollar, with the most that each call under way or lost can cost.
    cost_micros: Mapped[int] = mapped_column(BigInteger, default=0)
    # Why it gives no answers at present.
    problem: Mapped[str | None]
    # For a learner: the votes that there were when it was last trained.
    trained_on: Mapped[int] = mapped_column(default=0)
    # Derived.
    answers: Mapped[int] = mapped_column(default=0)
    abstentions: Mapped[int] = mapped_column(default=0)


class ModelAnswerRow(Row):
    __tablename__ = "model_answers"

    row_id: Mapped[int] = mapped_column(
        ForeignKey("item_questions.id", ondelete="CASCADE"), primary_key=True
    )
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id"), primary_key=True)
    # None is an abstention.
    value: Mapped[Value | None] = mapped_column(JsonValue)
    confidence: Mapped[float | None]
    # For an endpoint: a digest of what it was asked.
    asked: Mapped[str]
