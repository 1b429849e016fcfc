"""Create the marketplace's tables."""

import sqlalchemy as sa
from alembic import op

revision = "market_0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "market_batches",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("seq", name="pk_market_batches"),
        sa.UniqueConstraint("id", name="uq_market_batches_id"),
    )
    op.create_table(
        "market_invitations",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.Column("max_uses", sa.Integer(), nullable=True),
        sa.Column("uses", sa.Integer(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("token", name="pk_market_invitations"),
    )
    op.create_table(
        "market_media",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("content_type", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_market_media"),
    )
    op.create_table(
        "market_requesters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fees", sa.JSON(), nullable=False),
        sa.Column("balance_cents", sa.BigInteger(), nullable=False),
        sa.Column("held_cents", sa.BigInteger(), nullable=False),
        sa.Column("reserved_cents", sa.BigInteger(), nullable=False),
        sa.CheckConstraint(
            "0 <= held_cents AND held_cents <= balance_cents", name="ck_market_requesters_covered"
        ),
        sa.PrimaryKeyConstraint("name", name="pk_market_requesters"),
    )
    op.create_table(
        "market_site",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("consent", sa.Text(), nullable=True),
        sa.Column("public_url", sa.Text(), nullable=True),
        sa.Column("openings", sa.BigInteger(), nullable=False),
        sa.CheckConstraint("id = 1", name="ck_market_site_one_row"),
        sa.PrimaryKeyConstraint("id", name="pk_market_site"),
    )
    op.create_table(
        "market_hit_types",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("group_id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("keywords", sa.Text(), nullable=False),
        sa.Column("reward_cents", sa.BigInteger(), nullable=False),
        sa.Column("duration_seconds", sa.Integer(), nullable=False),
        sa.Column("auto_approval_seconds", sa.Integer(), nullable=False),
        sa.Column("requirements", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_hit_types_requester"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_market_hit_types"),
        sa.UniqueConstraint("group_id", name="uq_market_hit_types_group_id"),
    )
    op.create_table(
        "market_keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_keys_requester"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_market_keys"),
    )
    op.create_table(
        "market_layouts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("template", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_layouts_requester"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_market_layouts"),
    )
    op.create_table(
        "market_qualification_types",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("keywords", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("retry_seconds", sa.BigInteger(), nullable=True),
        sa.Column("test", sa.Text(), nullable=True),
        sa.Column("answer_key", sa.Text(), nullable=True),
        sa.Column("test_seconds", sa.BigInteger(), nullable=True),
        sa.Column("auto_granted", sa.Boolean(), nullable=False),
        sa.Column("auto_value", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"],
            ["market_requesters.name"],
            name="fk_market_qualification_types_requester",
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_qualification_types"),
        sa.UniqueConstraint("id", name="uq_market_qualification_types_id"),
    )
    op.create_index(
        "ix_market_qualification_types_auto_granted", "market_qualification_types", ["auto_granted"]
    )
    op.create_index(
        "uq_market_qualification_types_name",
        "market_qualification_types",
        ["requester", "name"],
        unique=True,
        sqlite_where=sa.text("status <> 'Deleted'"),
        postgresql_where=sa.text("status <> 'Deleted'"),
    )
    op.create_table(
        "market_request_tokens",
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_request_tokens_requester"
        ),
        sa.PrimaryKeyConstraint("requester", "operation", "token", name="pk_market_request_tokens"),
    )
    op.create_table(
        "market_workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=True),
        sa.Column("invitation", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("contact", sa.Text(), nullable=False),
        sa.Column("joined_at", sa.DateTime(), nullable=False),
        sa.Column("consent_digest", sa.Text(), nullable=True),
        sa.Column("consented_at", sa.DateTime(), nullable=True),
        sa.Column("country", sa.Text(), nullable=True),
        sa.Column("subdivision", sa.Text(), nullable=True),
        sa.Column("adult", sa.Boolean(), nullable=False),
        sa.Column("master", sa.Boolean(), nullable=False),
        sa.Column("suspended", sa.Boolean(), nullable=False),
        sa.Column("sign_in_epoch", sa.Integer(), nullable=False),
        sa.Column("home", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["invitation"], ["market_invitations.token"], name="fk_market_workers_invitation"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_market_workers"),
        sa.UniqueConstraint("external_id", name="uq_market_workers_external_id"),
    )
    op.create_table(
        "market_blocks",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_blocks_requester"
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_blocks_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_blocks"),
        sa.UniqueConstraint("worker_id", "requester", name="uq_market_blocks_worker_id_requester"),
    )
    op.create_index("ix_market_blocks_requester_seq", "market_blocks", ["requester", "seq"])
    op.create_table(
        "market_hits",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("type_id", sa.Text(), nullable=False),
        sa.Column("batch_id", sa.Text(), nullable=False),
        sa.Column("layout_id", sa.Text(), nullable=True),
        sa.Column("annotation", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("expired", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("opening", sa.BigInteger(), nullable=False),
        sa.Column("max_assignments", sa.Integer(), nullable=False),
        sa.Column("pending", sa.Integer(), nullable=False),
        sa.Column("submitted", sa.Integer(), nullable=False),
        sa.Column("completed", sa.Integer(), nullable=False),
        sa.Column("cost_cents", sa.BigInteger(), nullable=False),
        sa.CheckConstraint(
            "pending + submitted + completed <= max_assignments",
            name="ck_market_hits_not_overfilled",
        ),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_hits_requester"
        ),
        sa.ForeignKeyConstraint(
            ["type_id"], ["market_hit_types.id"], name="fk_market_hits_type_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_hits"),
        sa.UniqueConstraint("id", name="uq_market_hits_id"),
    )
    op.create_index(
        "ix_market_hits_batch_id_status_seq", "market_hits", ["batch_id", "status", "seq"]
    )
    op.create_index("ix_market_hits_expired_expires_at", "market_hits", ["expired", "expires_at"])
    op.create_index("ix_market_hits_opening", "market_hits", ["opening"])
    op.create_index("ix_market_hits_requester_seq", "market_hits", ["requester", "seq"])
    op.create_index(
        "ix_market_hits_requester_status_seq", "market_hits", ["requester", "status", "seq"]
    )
    op.create_index("ix_market_hits_status_seq", "market_hits", ["status", "seq"])
    op.create_index(
        "ix_market_hits_type_id_status_seq", "market_hits", ["type_id", "status", "seq"]
    )
    op.create_table(
        "market_messages",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.DateTime(), nullable=False),
        sa.Column("seen", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_messages_requester"
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_messages_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_messages"),
    )
    op.create_index("ix_market_messages_worker_id_seq", "market_messages", ["worker_id", "seq"])
    op.create_table(
        "market_qualification_requests",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("type_id", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("requested_at", sa.DateTime(), nullable=False),
        sa.Column("deadline", sa.DateTime(), nullable=True),
        sa.Column("test", sa.Text(), nullable=True),
        sa.Column("answer_key", sa.Text(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["requester"],
            ["market_requesters.name"],
            name="fk_market_qualification_requests_requester",
        ),
        sa.ForeignKeyConstraint(
            ["type_id"],
            ["market_qualification_types.id"],
            name="fk_market_qualification_requests_type_id",
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_qualification_requests_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_qualification_requests"),
        sa.UniqueConstraint("id", name="uq_market_qualification_requests_id"),
    )
    op.create_index(
        "ix_market_qualification_requests_requester_status_seq",
        "market_qualification_requests",
        ["requester", "status", "seq"],
    )
    op.create_index(
        "ix_market_qualification_requests_worker_id_type_id_seq",
        "market_qualification_requests",
        ["worker_id", "type_id", "seq"],
    )
    op.create_table(
        "market_qualifications",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("type_id", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("value", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("granted_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["type_id"], ["market_qualification_types.id"], name="fk_market_qualifications_type_id"
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_qualifications_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_qualifications"),
        sa.UniqueConstraint(
            "worker_id", "type_id", name="uq_market_qualifications_worker_id_type_id"
        ),
    )
    op.create_index(
        "ix_market_qualifications_type_id_seq", "market_qualifications", ["type_id", "seq"]
    )
    op.create_table(
        "market_type_requirements",
        sa.Column("qualification_type_id", sa.Text(), nullable=False),
        sa.Column("hit_type_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["hit_type_id"], ["market_hit_types.id"], name="fk_market_type_requirements_hit_type_id"
        ),
        sa.PrimaryKeyConstraint(
            "qualification_type_id", "hit_type_id", name="pk_market_type_requirements"
        ),
    )
    op.create_table(
        "market_assignments",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("hit_id", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("accepted_at", sa.DateTime(), nullable=False),
        sa.Column("deadline", sa.DateTime(), nullable=False),
        sa.Column("submitted_at", sa.DateTime(), nullable=True),
        sa.Column("auto_approval_at", sa.DateTime(), nullable=True),
        sa.Column("reviewed_at", sa.DateTime(), nullable=True),
        sa.Column("due_at", sa.DateTime(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("feedback", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["hit_id"], ["market_hits.id"], name="fk_market_assignments_hit_id"
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_assignments_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_assignments"),
        sa.UniqueConstraint("id", name="uq_market_assignments_id"),
    )
    op.create_index("ix_market_assignments_due_at", "market_assignments", ["due_at"])
    op.create_index(
        "ix_market_assignments_hit_id_worker_id", "market_assignments", ["hit_id", "worker_id"]
    )
    op.create_index(
        "ix_market_assignments_worker_id_status", "market_assignments", ["worker_id", "status"]
    )
    op.create_index(
        "uq_market_assignments_one_each",
        "market_assignments",
        ["hit_id", "worker_id"],
        unique=True,
        sqlite_where=sa.text("status NOT IN ('Returned', 'Abandoned')"),
        postgresql_where=sa.text("status NOT IN ('Returned', 'Abandoned')"),
    )
    op.create_table(
        "market_questions",
        sa.Column("hit_id", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["hit_id"], ["market_hits.id"], name="fk_market_questions_hit_id"),
        sa.PrimaryKeyConstraint("hit_id", name="pk_market_questions"),
    )
    op.create_table(
        "market_ledger",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=True),
        sa.Column("worker_id", sa.Text(), nullable=True),
        sa.Column("assignment_id", sa.Text(), nullable=True),
        sa.Column("cents", sa.BigInteger(), nullable=False),
        sa.Column("fee_cents", sa.BigInteger(), nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["market_assignments.id"], name="fk_market_ledger_assignment_id"
        ),
        sa.ForeignKeyConstraint(
            ["requester"], ["market_requesters.name"], name="fk_market_ledger_requester"
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["market_workers.id"], name="fk_market_ledger_worker_id"
        ),
        sa.PrimaryKeyConstraint("seq", name="pk_market_ledger"),
    )
    op.create_index("ix_market_ledger_assignment_id", "market_ledger", ["assignment_id"])
    op.create_index("ix_market_ledger_requester_kind", "market_ledger", ["requester", "kind"])
    op.create_index("ix_market_ledger_worker_id_kind", "market_ledger", ["worker_id", "kind"])
