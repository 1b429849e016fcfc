"""The marketplace's tables. `seq` orders rows for paging; `id` is what the protocol shows."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    false,
    text,
)

from mturk_pipeline.database import CONSTRAINT_NAMES, UtcDateTime

metadata = MetaData(naming_convention=CONSTRAINT_NAMES)


def _seq() -> Column[int]:
    # SQLite numbers rows by itself only in a column declared exactly INTEGER.
    return Column("seq", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _required(name: str, column_type: Any, **options: Any) -> Column[Any]:
    return Column(name, column_type, nullable=False, **options)


def _requester(**options: Any) -> Column[str]:
    return _required("requester", ForeignKey("market_requesters.name"), **options)


def _worker(**options: Any) -> Column[str]:
    return _required("worker_id", ForeignKey("market_workers.id"), **options)


def _qualification_type(**options: Any) -> Column[str]:
    return _required("type_id", ForeignKey("market_qualification_types.id"), **options)


SITE = Table(
    "market_site",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("secret", Text),
    Column("consent", Text),
    Column("language", Text),
    Column("catalogue", Text),  # the operator's own .po file
    Column("public_url", Text),
    _required("openings", BigInteger),  # how often a HIT has opened; `hit_search` relies on it
    CheckConstraint("id = 1", name="one_row"),
)

REQUESTERS = Table(
    "market_requesters",
    metadata,
    Column("name", Text, primary_key=True),
    _required("fees", JSON),
    _required("balance_cents", BigInteger, default=0),
    _required("held_cents", BigInteger, default=0),
    _required("reserved_cents", BigInteger, default=0),  # held, but not for a HIT
    Column("campaign_consent", Text),  # the `consent` key of its campaign, as last read
    CheckConstraint("0 <= held_cents AND held_cents <= balance_cents", name="covered"),
)

KEYS = Table(
    "market_keys",
    metadata,
    Column("id", Text, primary_key=True),
    _requester(),
    _required("secret", Text),
    _required("created_at", UtcDateTime),
    _required("revoked", Boolean, default=False),
)

REQUEST_TOKENS = Table(
    "market_request_tokens",
    metadata,
    _requester(primary_key=True),
    Column("operation", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    _required("subject", Text),
    _required("used_at", UtcDateTime),
)

INVITATIONS = Table(
    "market_invitations",
    metadata,
    Column("token", Text, primary_key=True),
    _required("label", Text),
    Column("number", Integer, index=True, unique=True),  # of a link that `run` prints
    _required("created_at", UtcDateTime),
    Column("expires_at", UtcDateTime),
    Column("max_uses", Integer),
    _required("uses", Integer, default=0),
    _required("revoked", Boolean, default=False),
)

WORKERS = Table(
    "market_workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("external_id", Text, unique=True),
    Column("invitation", ForeignKey("market_invitations.token")),
    _required("name", Text),
    _required("contact", Text, default=""),
    _required("joined_at", UtcDateTime),
    Column("consent_digest", Text),
    Column("consented_at", UtcDateTime),
    Column("country", Text),
    Column("subdivision", Text),
    _required("adult", Boolean, default=False),
    _required("master", Boolean, default=False),
    _required("suspended", Boolean, default=False),
    _required("sign_in_epoch", Integer, default=0),
    Column("home", Text),  # the start page of a recruited worker, who does not choose HITs
    _required("waiting", Boolean, server_default=false()),  # for the operator's approval
    Column("join_form", Text),  # a random value in the form by which they joined
    Column("merged_into", Text),
)

ENDED_SESSIONS = Table("market_ended_sessions", metadata, Column("id", Text, primary_key=True))

CONSENTS = Table(
    "market_consents",
    metadata,
    _seq(),
    _worker(),
    _required("agreed_at", UtcDateTime),
    Column("text", Text),  # empty if release 1.0.0 recorded it, and the text is no longer known
)

BLOCKS = Table(
    "market_blocks",
    metadata,
    _seq(),
    _requester(),
    _worker(),
    _required("reason", Text),
    UniqueConstraint("worker_id", "requester"),
    Index(None, "requester", "seq"),
)

MESSAGES = Table(
    "market_messages",
    metadata,
    _seq(),
    Column("requester", ForeignKey("market_requesters.name")),  # empty if from the operator
    _worker(),
    _required("subject", Text),
    _required("body", Text),
    _required("sent_at", UtcDateTime),
    _required("seen", Boolean, default=False),
    Index(None, "worker_id", "seq"),
)

QUALIFICATION_TYPES = Table(
    "market_qualification_types",
    metadata,
    _seq(),
    _required("id", Text, unique=True),
    _requester(),
    _required("name", Text),
    _required("description", Text),
    Column("keywords", Text),
    _required("status", Text),
    _required("created_at", UtcDateTime),
    Column("retry_seconds", BigInteger),
    Column("test", Text),
    Column("answer_key", Text),
    Column("test_seconds", BigInteger),
    _required("auto_granted", Boolean, default=False, index=True),
    _required("auto_value", Integer, default=1),
    Index(
        "uq_market_qualification_types_name",
        "requester",
        "name",
        unique=True,
        sqlite_where=text("status <> 'Deleted'"),
        postgresql_where=text("status <> 'Deleted'"),
    ),
)

QUALIFICATIONS = Table(
    "market_qualifications",
    metadata,
    _seq(),
    _qualification_type(),
    _worker(),
    _required("value", Integer),
    _required("status", Text),
    _required("granted_at", UtcDateTime),
    UniqueConstraint("worker_id", "type_id"),
    Index(None, "type_id", "seq"),
)

QUALIFICATION_REQUESTS = Table(
    "market_qualification_requests",
    metadata,
    _seq(),
    _required("id", Text, unique=True),
    _requester(),
    _qualification_type(),
    _worker(),
    _required("status", Text),
    _required("requested_at", UtcDateTime),
    Column("deadline", UtcDateTime),
    Column("test", Text),
    Column("answer_key", Text),
    Column("answer", Text),
    Column("reason", Text),
    Index(None, "worker_id", "type_id", "seq"),
    Index(None, "requester", "status", "seq"),
)

BATCHES = Table("market_batches", metadata, _seq(), _required("id", Text, unique=True))

HIT_TYPES = Table(
    "market_hit_types",
    metadata,
    Column("id", Text, primary_key=True),
    _required("group_id", Text, unique=True),
    _requester(),
    _required("title", Text),
    _required("description", Text),
    _required("keywords", Text),
    _required("reward_cents", BigInteger),
    _required("duration_seconds", Integer),
    _required("auto_approval_seconds", Integer),
    _required("requirements", JSON),
)

TYPE_REQUIREMENTS = Table(
    "market_type_requirements",
    metadata,
    Column("qualification_type_id", Text, primary_key=True),
    Column("hit_type_id", ForeignKey("market_hit_types.id"), primary_key=True),
)

LAYOUTS = Table(
    "market_layouts",
    metadata,
    Column("id", Text, primary_key=True),
    _requester(),
    _required("template", Text),
)

HITS = Table(
    "market_hits",
    metadata,
    _seq(),
    _required("id", Text, unique=True),
    _requester(),
    _required("type_id", ForeignKey("market_hit_types.id")),
    _required("batch_id", Text),
    Column("layout_id", Text),
    Column("annotation", Text),
    _required("created_at", UtcDateTime),
    _required("expires_at", UtcDateTime),
    _required("expired", Boolean),
    _required("status", Text),
    _required("opening", BigInteger, index=True),
    _required("max_assignments", Integer),
    _required("pending", Integer),
    _required("submitted", Integer),
    _required("completed", Integer),
    _required("cost_cents", BigInteger),  # of one assignment, fee included
    CheckConstraint("pending + submitted + completed <= max_assignments", name="not_overfilled"),
    Index(None, "status", "seq"),
    Index(None, "batch_id", "status", "seq"),
    Index(None, "type_id", "status", "seq"),
    Index(None, "requester", "status", "seq"),
    Index(None, "requester", "seq"),
    Index(None, "expired", "expires_at"),
)

# Apart from the HIT, whose row is rewritten on every accept and submit.
QUESTIONS = Table(
    "market_questions",
    metadata,
    Column("hit_id", ForeignKey("market_hits.id"), primary_key=True),
    _required("question", Text),
)

_ONE_EACH = text("status NOT IN ('Returned', 'Abandoned') AND merged_from IS NULL")
ASSIGNMENTS = Table(
    "market_assignments",
    metadata,
    _seq(),
    _required("id", Text, unique=True),
    _required("hit_id", ForeignKey("market_hits.id")),
    _worker(),
    _required("status", Text),
    _required("accepted_at", UtcDateTime),
    _required("deadline", UtcDateTime),
    Column("submitted_at", UtcDateTime),
    Column("auto_approval_at", UtcDateTime),
    Column("reviewed_at", UtcDateTime),
    Column("due_at", UtcDateTime, index=True),  # when time alone next changes the status
    Column("answer", Text),
    Column("feedback", Text),
    Column("merged_from", Text),  # the account that accepted it, if that has since been merged
    Index(None, "hit_id", "worker_id"),
    Index(None, "worker_id", "status"),
    Index(
        "uq_market_assignments_one_each",
        "hit_id",
        "worker_id",
        unique=True,
        sqlite_where=_ONE_EACH,
        postgresql_where=_ONE_EACH,
    ),
)

LEDGER = Table(
    "market_ledger",
    metadata,
    _seq(),
    _required("at", UtcDateTime),
    _required("kind", Text),
    Column("requester", ForeignKey("market_requesters.name")),
    Column("worker_id", ForeignKey("market_workers.id")),
    Column("assignment_id", ForeignKey("market_assignments.id"), index=True),
    _required("cents", BigInteger),
    _required("fee_cents", BigInteger, default=0),
    _required("note", Text, default=""),
    Column("undoes", BigInteger),  # the `seq` of the payout that this entry cancels
    Index(None, "worker_id", "kind"),
    Index(None, "requester", "kind"),
)

MEDIA = Table(
    "market_media",
    metadata,
    Column("name", Text, primary_key=True),
    _required("content_type", Text),
    _required("content", LargeBinary),
)

# Recruiting: what we know of our studies on Prolific, and what we have set out to do there.

STUDIES = Table(
    "market_prolific_studies",
    metadata,
    Column("id", Text, primary_key=True),  # also its internal name there, to find it by
    _requester(),
    _required("number", Integer),
    _required("terms", JSON),
    _required("completion_code", Text),
    Column("barred_group", Text),
    Column("asked_at", UtcDateTime),  # when we last asked for it to be made
    Column("prolific_id", Text, unique=True),
    _required("status", Text),
    _required("places", Integer),  # the total that we want, never an increment
    _required("places_there", Integer),
    _required("seen_open", Boolean),  # and not full since
    _required("paused_by_us", Boolean),  # or by Prolific itself: not by a person
    Column("stop_reason", Text),
    Column("charged_cents", BigInteger),
    _required("closed", Boolean),  # nothing more is expected to change there
    Column("problem", Text),
    UniqueConstraint("requester", "number"),
)

SUBMISSIONS = Table(
    "market_prolific_submissions",
    metadata,
    Column("id", Text, primary_key=True),
    _required("study_id", ForeignKey(STUDIES.c.id), index=True),
    _required("participant", Text, index=True),  # empty while Prolific names nobody
    _required("status", Text),
    Column("worker_id", ForeignKey("market_workers.id")),  # empty until they arrive here
    Column("ending", Text),
    Column("ended_at", UtcDateTime),
    _required("hits_done", Integer, default=0),
    _required("earned_cents", BigInteger, default=0),
    _required("paid_out_cents", BigInteger, default=0),  # as told to the ledger
    _required("barred", Boolean, default=False),
    _required("barred_there", Boolean, default=False),
    Column("problem", Text),
    Column("retry_at", UtcDateTime),
)

WORK = Table(
    "market_prolific_work",
    metadata,
    Column("assignment_id", ForeignKey("market_assignments.id"), primary_key=True),
    _required("submission_id", ForeignKey(SUBMISSIONS.c.id), index=True),
)

# A row is committed before its bonus is sent, and deleted only if it is known not to be paid.
PAYMENTS = Table(
    "market_prolific_payments",
    metadata,
    Column("id", Text, primary_key=True),  # Prolific's batch, or see `paying.FOUND`
    _required("submission_id", ForeignKey(SUBMISSIONS.c.id), index=True),
    _required("cents", BigInteger),
    _required("cost_cents", BigInteger),
    _required("bonuses_before_cents", BigInteger),
    _required("sent_at", UtcDateTime),
    _required("confirmed", Boolean),
)
