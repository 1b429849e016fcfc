"""The requester calls that the pipeline makes. Each is safe to repeat with the same arguments."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from mturk_pipeline.money import to_dollars
from mturk_pipeline.mturk.documents import html_question
from mturk_pipeline.mturk.endpoints import Endpoint, boto_client
from mturk_pipeline.mturk.failures import (
    AlreadyDone,
    KeysRefused,
    NotFound,
    Refused,
    Unanswered,
    translate,
)
from mturk_pipeline.mturk.pacing import Pacer
from mturk_pipeline.mturk.records import (
    NewHit,
    NewQualification,
    RemoteAssignment,
    RemoteBonus,
    RemoteHit,
)

PAGE_SIZE = 100
TEST_SECONDS = 3600
CONNECTION_ATTEMPTS = 3
AT_ONCE = datetime.fromtimestamp(0, UTC)


class MarketplaceClient:
    def __init__(self, endpoint: Endpoint, pacer: Pacer | None = None, client: Any = None) -> None:
        self.endpoint = endpoint
        self.pacer = pacer or Pacer()
        self.calls: Counter[str] = Counter()
        self._client = client or boto_client(endpoint)

    def check_connection(self) -> None:
        """Make sure that a marketplace answers at the endpoint and accepts the keys."""
        for _ in range(CONNECTION_ATTEMPTS):
            try:
                if "AvailableBalance" in self._call("get_account_balance"):
                    return
                cause = "the reply holds no balance"
            except KeysRefused as refusal:
                raise self.endpoint.problem(
                    f"the credentials were refused ({refusal})",
                    "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and this machine's clock.",
                ) from refusal
            except (Unanswered, Refused) as failure:
                cause = str(failure)
        raise self.endpoint.problem(
            f"no marketplace answers there ({cause}).",
            "Check the 'marketplace' key, or start one with 'mturk-pipeline market serve'.",
        )

    def create_hit(self, hit: NewHit) -> RemoteHit:
        try:
            reply = self._call(
                "create_hit",
                Title=hit.title,
                Description=hit.description,
                Question=html_question(hit.page),
                Reward=str(to_dollars(hit.reward_cents)),
                MaxAssignments=hit.assignments,
                AssignmentDurationInSeconds=hit.duration_seconds,
                LifetimeInSeconds=hit.lifetime_seconds,
                AutoApprovalDelayInSeconds=hit.auto_approval_seconds,
                QualificationRequirements=[each.to_request() for each in hit.requirements],
                RequesterAnnotation=hit.annotation,
                UniqueRequestToken=hit.token,
                **({"Keywords": hit.keywords} if hit.keywords else {}),
            )
        except AlreadyDone as repeat:
            if named := re.search(r'"([A-Z0-9]+)"', str(repeat)):
                return self.hit(named[1])
            raise
        return RemoteHit.from_reply(reply["HIT"])

    def hit(self, hit_id: str) -> RemoteHit:
        return RemoteHit.from_reply(self._call("get_hit", HITId=hit_id)["HIT"])

    def all_hits(self) -> Iterator[RemoteHit]:
        return map(RemoteHit.from_reply, self._listing("list_hits", "HITs"))

    def reviewable_hit_ids(self, type_id: str | None = None) -> list[str]:
        only: dict[str, Any] = {"HITTypeId": type_id} if type_id else {}
        listing = self._listing("list_reviewable_hits", "HITs", Status="Reviewable", **only)
        return [hit["HITId"] for hit in listing]

    def extend_hit(self, hit_id: str, further: int, token: str) -> None:
        with suppress(AlreadyDone):
            self._call(
                "create_additional_assignments_for_hit",
                HITId=hit_id,
                NumberOfAdditionalAssignments=further,
                UniqueRequestToken=token,
            )

    def set_expiry(self, hit_id: str, when: datetime = AT_ONCE) -> None:
        with suppress(AlreadyDone):
            self._call("update_expiration_for_hit", HITId=hit_id, ExpireAt=when)

    def set_reviewing(self, hit_id: str, *, revert: bool = False) -> None:
        self._call("update_hit_review_status", HITId=hit_id, Revert=revert)

    def assignments(self, hit_id: str, *, expected: int) -> list[RemoteAssignment]:
        listing = self._listing("list_assignments_for_hit", "Assignments", expected, HITId=hit_id)
        return [RemoteAssignment.from_reply(assignment) for assignment in listing]

    def review(self, assignment_id: str, *, rejection: str | None, override: bool = False) -> str:
        """Approve, or reject with this feedback. Returns the status, whoever has set it."""
        try:
            if rejection is None:
                undo = {"OverrideRejection": True} if override else {}
                self._call("approve_assignment", AssignmentId=assignment_id, **undo)
                return "Approved"
            self._call("reject_assignment", AssignmentId=assignment_id, RequesterFeedback=rejection)
            return "Rejected"
        except Refused:
            found = self._call("get_assignment", AssignmentId=assignment_id)["Assignment"]
            if found["AssignmentStatus"] == "Submitted":
                raise
            return str(found["AssignmentStatus"])

    def bonuses(self, hit_id: str) -> list[RemoteBonus]:
        listing = self._listing("list_bonus_payments", "BonusPayments", HITId=hit_id)
        return [RemoteBonus.from_reply(bonus) for bonus in listing]

    def pay_bonus(
        self, worker: str, assignment_id: str, cents: int, reason: str, token: str
    ) -> None:
        """Pay, unless the assignment already has a bonus whose reason ends in the same word.

        That word is a reference. The others may since have been put into another language.
        """
        paid = self._listing("list_bonus_payments", "BonusPayments", AssignmentId=assignment_id)
        if any(bonus.get("Reason", "").split()[-1:] == reason.split()[-1:] for bonus in paid):
            return
        with suppress(AlreadyDone):
            self._call(
                "send_bonus",
                WorkerId=worker,
                AssignmentId=assignment_id,
                BonusAmount=str(to_dollars(cents)),
                Reason=reason,
                UniqueRequestToken=token,
            )

    def create_qualification(self, new: NewQualification) -> str:
        """Returns its id, also when it was there already."""
        options: dict[str, Any] = {}
        if new.granted_value is not None:
            options.update(AutoGranted=True, AutoGrantedValue=new.granted_value)
        if new.test:
            options.update(Test=new.test[0], AnswerKey=new.test[1])
            options.update(TestDurationInSeconds=TEST_SECONDS, RetryDelayInSeconds=1)
        try:
            reply = self._call(
                "create_qualification_type",
                Name=new.name,
                Description=new.description,
                QualificationTypeStatus="Active",
                **options,
            )
        except AlreadyDone:
            return self._qualification_named(new.name)
        return str(reply["QualificationType"]["QualificationTypeId"])

    def update_test(self, qualification: str, new: NewQualification) -> None:
        assert new.test
        self._call(
            "update_qualification_type",
            QualificationTypeId=qualification,
            Description=new.description,
            Test=new.test[0],
            AnswerKey=new.test[1],
            TestDurationInSeconds=TEST_SECONDS,
        )

    def has_qualification(self, qualification: str) -> bool:
        try:
            self._call("get_qualification_type", QualificationTypeId=qualification)
        except NotFound:
            return False
        return True

    def set_qualification(self, qualification: str, worker: str, value: int | None) -> None:
        """Give a worker this value, or with None take the qualification away."""
        who = {"QualificationTypeId": qualification, "WorkerId": worker}
        if value is None:
            # Refused when the worker does not have it, which is the state we want.
            with suppress(Refused):
                self._call("disassociate_qualification_from_worker", **who)
            return
        self._call(
            "associate_qualification_with_worker", IntegerValue=value, SendNotification=False, **who
        )

    def qualification_requests(self, qualification: str) -> dict[str, str]:
        """The worker behind each waiting request's id."""
        listing = self._listing(
            "list_qualification_requests",
            "QualificationRequests",
            QualificationTypeId=qualification,
        )
        return {request["QualificationRequestId"]: request["WorkerId"] for request in listing}

    def grant_request(self, request_id: str, value: int) -> None:
        self._call(
            "accept_qualification_request", QualificationRequestId=request_id, IntegerValue=value
        )

    def _qualification_named(self, name: str) -> str:
        for each in self._listing(
            "list_qualification_types",
            "QualificationTypes",
            MustBeRequestable=False,
            MustBeOwnedByCaller=True,
        ):
            if each["Name"] == name:
                return str(each["QualificationTypeId"])
        raise Unanswered("a new qualification type is not listed yet")

    def _listing(
        self, operation: str, key: str, expected: int | None = None, **request: Any
    ) -> Iterator[dict[str, Any]]:
        """Every page. Even the last one has a token, so `expected` can save the call after it."""
        count = 0
        while True:
            page = self._call(operation, MaxResults=PAGE_SIZE, **request)
            entries = page.get(key, [])
            yield from entries
            count += len(entries)
            complete = expected is not None and count >= expected and len(entries) < PAGE_SIZE
            if complete or not page.get("NextToken"):
                return
            request["NextToken"] = page["NextToken"]

    def _call(self, operation: str, **request: Any) -> dict[str, Any]:
        def send() -> dict[str, Any]:
            self.calls[operation] += 1
            try:
                return dict(getattr(self._client, operation)(**request))
            except ClientError as error:
                raise translate(error) from error
            except (BotoCoreError, ResponseParserError) as error:
                raise Unanswered(str(error)) from error

        return self.pacer.call(send)
