"""What the marketplace is sent and what it reports, without boto3's dictionaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.requirements import Requirement

# Workers are paid after this long even if the daemon never runs again.
AUTO_APPROVAL_SECONDS = 3 * 86_400


@dataclass(frozen=True, slots=True, kw_only=True)
class NewHit:
    token: str
    # It starts with the token, by which the HIT can be found again.
    annotation: str
    title: str
    description: str
    page: str
    reward_cents: int
    assignments: int
    duration_seconds: int
    lifetime_seconds: int
    requirements: Sequence[Requirement]
    keywords: str = ""
    auto_approval_seconds: int = AUTO_APPROVAL_SECONDS


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteHit:
    id: str
    type_id: str
    group_id: str
    annotation: str
    status: str
    reward: Decimal
    max_assignments: int
    expires_at: datetime
    # Its assignments that are approved or rejected.
    reviewed: int = 0

    @classmethod
    def from_reply(cls, hit: Mapping[str, Any]) -> "RemoteHit":
        return cls(
            id=hit["HITId"],
            type_id=hit["HITTypeId"],
            group_id=hit.get("HITGroupId", hit["HITTypeId"]),
            annotation=hit.get("RequesterAnnotation", ""),
            status=hit["HITStatus"],
            reward=Decimal(hit["Reward"]),
            max_assignments=hit["MaxAssignments"],
            expires_at=hit["Expiration"],
            reviewed=hit.get("NumberOfAssignmentsCompleted", 0),
        )

    @property
    def is_reviewable(self) -> bool:
        """Full or expired, and nobody is working on it."""
        return self.status in {"Reviewable", "Reviewing"}


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteAssignment:
    id: str
    worker: str
    status: str
    accepted_at: datetime
    submitted_at: datetime
    answer: str
    auto_approval_at: datetime | None = None
    reviewed_at: datetime | None = None
    feedback: str | None = None

    @classmethod
    def from_reply(cls, assignment: Mapping[str, Any]) -> "RemoteAssignment":
        return cls(
            id=assignment["AssignmentId"],
            worker=assignment["WorkerId"],
            status=assignment["AssignmentStatus"],
            accepted_at=assignment.get("AcceptTime", assignment["SubmitTime"]),
            submitted_at=assignment["SubmitTime"],
            answer=assignment.get("Answer") or "",
            auto_approval_at=assignment.get("AutoApprovalTime"),
            reviewed_at=assignment.get("ApprovalTime") or assignment.get("RejectionTime"),
            feedback=assignment.get("RequesterFeedback"),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class RemoteBonus:
    assignment_id: str
    cents: int
    reason: str
    granted_at: datetime

    @classmethod
    def from_reply(cls, bonus: Mapping[str, Any]) -> "RemoteBonus":
        return cls(
            assignment_id=bonus["AssignmentId"],
            cents=to_cents(Decimal(bonus["BonusAmount"])),
            reason=bonus.get("Reason", ""),
            granted_at=bonus["GrantTime"],
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class NewQualification:
    name: str
    description: str
    # Given to anyone who asks for it.
    granted_value: int | None = None
    # A QuestionForm and its AnswerKey.
    test: tuple[str, str] | None = None
