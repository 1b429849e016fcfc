"""Qualification types, and their owner's decisions on who holds them."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import contact, workers
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.questions import parse_answer_key, parse_test
from mturk_pipeline.market.refusals import (
    NotFound,
    Refusal,
    bad_combination,
    check_length,
    check_range,
    invalid,
    wrong_state,
)
from mturk_pipeline.market.requirements import SYSTEM_TYPES
from mturk_pipeline.market.tables import (
    QUALIFICATION_REQUESTS as REQUESTS,
    QUALIFICATION_TYPES as TYPES,
    QUALIFICATIONS,
)
from mturk_pipeline.market.transaction import Row, Transaction

ACTIVE, DELETED = "Active", "Deleted"
GRANTED, REVOKED = "Granted", "Revoked"
LONGEST_SECONDS = 2**31 - 1


class RequestStatus(StrEnum):
    TESTING = "Testing"
    PENDING = "Pending"
    GRANTED = "Granted"
    REJECTED = "Rejected"


def create(tx: Transaction, requester: str, settings: Mapping[str, Any]) -> Row:
    """`settings` are keyed by column."""
    _check(settings)
    type_id = new_id()
    if not tx.insert_if_new(TYPES, id=type_id, requester=requester, created_at=tx.now, **settings):
        raise Refusal(
            "QualificationTypeAlreadyExists",
            "You have already created a QualificationType with this name. "
            "A QualificationType's name must be unique among all of the QualificationTypes "
            "created by the same user.",
        )
    return tx.get(TYPES, type_id)


def update(tx: Transaction, requester: str, type_id: str, settings: Mapping[str, Any]) -> Row:
    qualification_type = owned(tx, requester, type_id, lock=True)
    if "test" in settings:
        settings = {"answer_key": None, **settings}
    _check({**qualification_type._asdict(), **settings})
    if settings:
        tx.update(TYPES, type_id, **settings)
    return tx.get(TYPES, type_id)


def delete(tx: Transaction, requester: str, type_id: str) -> None:
    """Workers keep what they were granted, so HITs that require it can still be done."""
    owned(tx, requester, type_id, lock=True)
    tx.update(TYPES, type_id, status=DELETED)
    undecided = REQUESTS.c.status.in_([RequestStatus.TESTING, RequestStatus.PENDING])
    requests = REQUESTS.update().where(REQUESTS.c.type_id == type_id, undecided)
    tx.run(requests.values(status=RequestStatus.REJECTED))


def owned(tx: Transaction, requester: str, type_id: str, *, lock: bool = False) -> Row:
    found = tx.find(TYPES, type_id, lock=lock)
    if found is None or found.requester != requester or found.status == DELETED:
        raise no_such_type(type_id)
    return found


def no_such_type(type_id: str) -> NotFound:
    message = phrase("QualificationType %(id)s does not exist.", id=type_id)
    return NotFound("QualificationTypeDoesNotExist", message)


def check_requirable(tx: Transaction, requester: str, type_id: str) -> None:
    if type_id not in SYSTEM_TYPES and owned(tx, requester, type_id).status != ACTIVE:
        raise invalid(f"QualificationType {type_id} is Inactive, so a HIT cannot require it.")


def held(tx: Transaction, type_id: str, worker_id: str) -> Row | None:
    """The worker's record for this type, granted or revoked."""
    return tx.first(QUALIFICATIONS.select().filter_by(type_id=type_id, worker_id=worker_id))


def granted(tx: Transaction, requester: str, type_id: str, worker_id: str) -> Row:
    qualification_type = tx.find(TYPES, type_id)
    record = held(tx, type_id, worker_id)
    if qualification_type is None or qualification_type.requester != requester or record is None:
        raise NotFound(
            "QualificationDoesNotExist", "You requested a Qualification that does not exist."
        )
    if record.status != GRANTED:
        raise wrong_state("InvalidQualificationState", GRANTED)
    return record


def grant(tx: Transaction, type_id: str, worker_id: str, value: int) -> None:
    key = {"type_id": type_id, "worker_id": worker_id}
    values = {"value": value, "status": GRANTED, "granted_at": tx.now}
    if not tx.insert_if_new(QUALIFICATIONS, **key, **values):
        tx.run(QUALIFICATIONS.update().filter_by(**key).values(values))


def associate(
    tx: Transaction, requester: str, type_id: str, worker_id: str, value: int, *, notify: bool
) -> None:
    qualification_type = owned(tx, requester, type_id)
    kept_id = workers.known(tx, worker_id).id
    # As in a merge, a value for a merged account does not replace the kept account's own.
    if kept_id != worker_id and held(tx, type_id, kept_id):
        return
    grant(tx, type_id, kept_id, value)
    if notify:
        subject = phrase("You have the qualification “%(name)s”", name=qualification_type.name)
        contact.send(tx, requester, kept_id, subject)


def revoke(tx: Transaction, requester: str, type_id: str, worker_id: str, reason: str) -> None:
    check_length("Reason", reason, 4096)
    record = granted(tx, requester, type_id, worker_id)
    tx.update(QUALIFICATIONS, record.seq, status=REVOKED)
    if reason:
        name = tx.get(TYPES, type_id).name
        subject = phrase("You no longer have the qualification “%(name)s”", name=name)
        contact.send(tx, requester, worker_id, subject, reason)


def accept_request(tx: Transaction, requester: str, request_id: str, value: int) -> None:
    request = _pending(tx, requester, request_id)
    tx.update(REQUESTS, request_id, status=RequestStatus.GRANTED)
    grant(tx, request.type_id, request.worker_id, value)


def reject_request(tx: Transaction, requester: str, request_id: str, reason: str) -> None:
    check_length("Reason", reason, 4096)
    _pending(tx, requester, request_id)
    tx.update(REQUESTS, request_id, status=RequestStatus.REJECTED, reason=reason)


def _pending(tx: Transaction, requester: str, request_id: str) -> Row:
    request = tx.find(REQUESTS, request_id, lock=True)
    if request is None or request.requester != requester:
        raise NotFound(
            "QualificationRequestDoesNotExist", f"QualificationRequest {request_id} does not exist."
        )
    if request.status != RequestStatus.PENDING:
        raise wrong_state("InvalidQualificationRequestState", "Submitted")
    return request


def _check(settings: Mapping[str, Any]) -> None:
    check_length("Name", settings["name"], 255, shortest=1)
    check_length("Description", settings["description"], 2000, shortest=1)
    check_length("Keywords", settings.get("keywords") or "", 1000)
    check_range("RetryDelayInSeconds", settings.get("retry_seconds") or 0, 0, LONGEST_SECONDS)
    test, answer_key = settings.get("test"), settings.get("answer_key")
    if test is None:
        if answer_key is not None:
            raise invalid("An AnswerKey needs a Test.")
        return
    if settings.get("auto_granted"):
        raise bad_combination("Test", "AutoGranted")
    if settings.get("test_seconds") is None:
        raise invalid("A Test needs TestDurationInSeconds.")
    check_range("TestDurationInSeconds", settings["test_seconds"], 1, LONGEST_SECONDS)
    form = parse_test(test)
    if answer_key is not None:
        parse_answer_key(answer_key, form)
