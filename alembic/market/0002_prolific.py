"""Add Prolific's studies, their submissions, and the work and payments of each."""

import sqlalchemy as sa
from alembic import op

revision = "market_0002"
down_revision = "market_0001"

STUDIES, SUBMISSIONS = "market_prolific_studies", "market_prolific_submissions"


def upgrade() -> None:
    _create(
        STUDIES,
        _reference(STUDIES, "requester", "market_requesters.name"),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("terms", sa.JSON(), nullable=False),
        sa.Column("completion_code", sa.Text(), nullable=False),
        sa.Column("barred_group", sa.Text()),
        sa.Column("asked_at", sa.DateTime()),
        sa.Column("prolific_id", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("places", sa.Integer(), nullable=False),
        sa.Column("places_there", sa.Integer(), nullable=False),
        sa.Column("seen_open", sa.Boolean(), nullable=False),
        sa.Column("paused_by_us", sa.Boolean(), nullable=False),
        sa.Column("stop_reason", sa.Text()),
        sa.Column("charged_cents", sa.BigInteger()),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.UniqueConstraint("prolific_id", name=f"uq_{STUDIES}_prolific_id"),
        sa.UniqueConstraint("requester", "number", name=f"uq_{STUDIES}_requester_number"),
    )
    _create(
        SUBMISSIONS,
        _reference(SUBMISSIONS, "study_id", f"{STUDIES}.id", index=True),
        sa.Column("participant", sa.Text(), nullable=False, index=True),
        sa.Column("status", sa.Text(), nullable=False),
        _reference(SUBMISSIONS, "worker_id", "market_workers.id", nullable=True),
        sa.Column("ending", sa.Text()),
        sa.Column("ended_at", sa.DateTime()),
        sa.Column("hits_done", sa.Integer(), nullable=False),
        sa.Column("earned_cents", sa.BigInteger(), nullable=False),
        sa.Column("paid_out_cents", sa.BigInteger(), nullable=False),
        sa.Column("barred", sa.Boolean(), nullable=False),
        sa.Column("barred_there", sa.Boolean(), nullable=False),
        sa.Column("problem", sa.Text()),
        sa.Column("retry_at", sa.DateTime()),
    )
    op.create_table(
        "market_prolific_work",
        _reference("market_prolific_work", "assignment_id", "market_assignments.id"),
        _reference("market_prolific_work", "submission_id", f"{SUBMISSIONS}.id", index=True),
        sa.PrimaryKeyConstraint("assignment_id", name="pk_market_prolific_work"),
    )
    _create(
        "market_prolific_payments",
        _reference("market_prolific_payments", "submission_id", f"{SUBMISSIONS}.id", index=True),
        sa.Column("cents", sa.BigInteger(), nullable=False),
        sa.Column("cost_cents", sa.BigInteger(), nullable=False),
        sa.Column("bonuses_before_cents", sa.BigInteger(), nullable=False),
        sa.Column("sent_at", sa.DateTime(), nullable=False),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
    )


def _create(table: str, *parts: sa.schema.SchemaItem) -> None:
    key = sa.PrimaryKeyConstraint("id", name=f"pk_{table}")
    op.create_table(table, sa.Column("id", sa.Text(), nullable=False), *parts, key)


def _reference(
    table: str, name: str, target: str, *, index: bool = False, nullable: bool = False
) -> sa.Column[str]:
    key = sa.ForeignKey(target, name=f"fk_{table}_{name}")
    return sa.Column(name, sa.Text(), key, nullable=nullable, index=index)
