"""Operations on qualification types, qualifications and requests for them."""

from typing import Any

from sqlalchemy import or_

from mturk_pipeline.market import qualifications
from mturk_pipeline.market.qualifications import ACTIVE, DELETED, RequestStatus
from mturk_pipeline.market.requester_api import replies
from mturk_pipeline.market.requester_api.replies import Wire, page
from mturk_pipeline.market.requirements import SYSTEM_TYPES
from mturk_pipeline.market.tables import (
    QUALIFICATION_REQUESTS as REQUESTS,
    QUALIFICATION_TYPES as TYPES,
    QUALIFICATIONS,
)
from mturk_pipeline.market.transaction import Transaction

COLUMNS = {
    "Name": "name",
    "Description": "description",
    "Keywords": "keywords",
    "QualificationTypeStatus": "status",
    "RetryDelayInSeconds": "retry_seconds",
    "Test": "test",
    "AnswerKey": "answer_key",
    "TestDurationInSeconds": "test_seconds",
    "AutoGranted": "auto_granted",
    "AutoGrantedValue": "auto_value",
}


def create_qualification_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    row = qualifications.create(tx, requester, _settings(request))
    return {"QualificationType": replies.qualification_type(row)}


def update_qualification_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    row = qualifications.update(tx, requester, request["QualificationTypeId"], _settings(request))
    return {"QualificationType": replies.qualification_type(row)}


def get_qualification_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    type_id = request["QualificationTypeId"]
    if type_id in SYSTEM_TYPES:
        return {"QualificationType": _system_type(type_id)}
    row = qualifications.owned(tx, requester, type_id)
    return {"QualificationType": replies.qualification_type(row)}


def delete_qualification_type(tx: Transaction, requester: str, request: Wire) -> None:
    qualifications.delete(tx, requester, request["QualificationTypeId"])


def list_qualification_types(tx: Transaction, requester: str, request: Wire) -> Wire:
    query = TYPES.select().where(TYPES.c.requester == requester, TYPES.c.status != DELETED)
    if request["MustBeRequestable"]:
        query = query.filter_by(status=ACTIVE)
    if words := request.get("Query"):
        searched = (TYPES.c.name, TYPES.c.description, TYPES.c.keywords)
        query = query.where(or_(*(text.icontains(words, autoescape=True) for text in searched)))
    return page(tx, request, "QualificationTypes", query, TYPES, replies.qualification_type)


def associate_qualification_with_worker(tx: Transaction, requester: str, request: Wire) -> None:
    qualifications.associate(
        tx,
        requester,
        request["QualificationTypeId"],
        request["WorkerId"],
        request.get("IntegerValue", 1),
        notify=request.get("SendNotification", True),
    )


def disassociate_qualification_from_worker(tx: Transaction, requester: str, request: Wire) -> None:
    type_id, worker_id = request["QualificationTypeId"], request["WorkerId"]
    qualifications.revoke(tx, requester, type_id, worker_id, request.get("Reason", ""))


def get_qualification_score(tx: Transaction, requester: str, request: Wire) -> Wire:
    type_id, worker_id = request["QualificationTypeId"], request["WorkerId"]
    record = qualifications.granted(tx, requester, type_id, worker_id)
    return {"Qualification": replies.qualification(record)}


def list_workers_with_qualification_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    type_id = qualifications.owned(tx, requester, request["QualificationTypeId"]).id
    query = QUALIFICATIONS.select().filter_by(type_id=type_id)
    if "Status" in request:
        query = query.filter_by(status=request["Status"])
    return page(tx, request, "Qualifications", query, QUALIFICATIONS, replies.qualification)


def list_qualification_requests(tx: Transaction, requester: str, request: Wire) -> Wire:
    query = REQUESTS.select().filter_by(requester=requester, status=RequestStatus.PENDING)
    if "QualificationTypeId" in request:
        type_id = qualifications.owned(tx, requester, request["QualificationTypeId"]).id
        query = query.filter_by(type_id=type_id)
    show = replies.qualification_request
    return page(tx, request, "QualificationRequests", query, REQUESTS, show)


def accept_qualification_request(tx: Transaction, requester: str, request: Wire) -> None:
    request_id = request["QualificationRequestId"]
    qualifications.accept_request(tx, requester, request_id, request.get("IntegerValue", 1))


def reject_qualification_request(tx: Transaction, requester: str, request: Wire) -> None:
    request_id = request["QualificationRequestId"]
    qualifications.reject_request(tx, requester, request_id, request.get("Reason", ""))


def _settings(request: Wire) -> dict[str, Any]:
    return {COLUMNS[name]: value for name, value in request.items() if name in COLUMNS}


def _system_type(type_id: str) -> Wire:
    return {
        "QualificationTypeId": type_id,
        "Name": SYSTEM_TYPES[type_id],
        "Description": "The marketplace keeps this qualification for every worker.",
        "QualificationTypeStatus": ACTIVE,
        "IsRequestable": False,
        "AutoGranted": False,
    }
