"""Operations on HITs and HIT types."""

from datetime import UTC, datetime

from sqlalchemy import select

from mturk_pipeline.market import hit_types, hits, layouts, qualifications
from mturk_pipeline.market.hit_types import LONGEST_AUTO_APPROVAL_SECONDS, HitType
from mturk_pipeline.market.refusals import Refusal, bad_combination, invalid
from mturk_pipeline.market.requester_api import replies
from mturk_pipeline.market.requester_api.replies import Wire, page
from mturk_pipeline.market.requirements import SYSTEM_TYPES, Requirement
from mturk_pipeline.market.states import HitStatus
from mturk_pipeline.market.tables import HITS, QUESTIONS, TYPE_REQUIREMENTS
from mturk_pipeline.market.transaction import Query, Row, Transaction

NO_REVIEW_POLICIES = (
    "This marketplace does not run review policies. Leave out AssignmentReviewPolicy and "
    "HITReviewPolicy, and review with ApproveAssignment and RejectAssignment."
)


def create_hit_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    return {"HITTypeId": _register_type(tx, requester, request).id}


def create_hit(tx: Transaction, requester: str, request: Wire) -> Wire:
    return _publish(tx, _register_type(tx, requester, request), request)


def create_hit_with_hit_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    return _publish(tx, hit_types.usable(tx, requester, request["HITTypeId"]), request)


def get_hit(tx: Transaction, requester: str, request: Wire) -> Wire:
    return {"HIT": whole_hit(tx, hits.owned(tx, requester, request["HITId"]))}


def list_hits(tx: Transaction, requester: str, request: Wire) -> Wire:
    return _page_of_hits(tx, request, _hits_of(requester))


def list_hits_for_qualification_type(tx: Transaction, requester: str, request: Wire) -> Wire:
    type_id = request["QualificationTypeId"]
    if type_id not in SYSTEM_TYPES:
        qualifications.owned(tx, requester, type_id)
    requiring = select(TYPE_REQUIREMENTS.c.hit_type_id).filter_by(qualification_type_id=type_id)
    return _page_of_hits(tx, request, _hits_of(requester).where(HITS.c.type_id.in_(requiring)))


def list_reviewable_hits(tx: Transaction, requester: str, request: Wire) -> Wire:
    query = HITS.select().filter_by(status=request.get("Status", HitStatus.REVIEWABLE))
    if "HITTypeId" in request:
        query = query.filter_by(type_id=hit_types.owned(tx, requester, request["HITTypeId"]).id)
    else:
        query = query.filter_by(requester=requester)
    return page(tx, request, "HITs", query, HITS, lambda row: replies.hit(tx, row, None))


def update_expiration_for_hit(tx: Transaction, requester: str, request: Wire) -> None:
    expires_at = datetime.fromtimestamp(request["ExpireAt"], UTC)
    hits.set_expiry(tx, requester, request["HITId"], expires_at)


def create_additional_assignments_for_hit(tx: Transaction, requester: str, request: Wire) -> None:
    extra = request["NumberOfAdditionalAssignments"]
    hits.extend(tx, requester, request["HITId"], extra, request.get("UniqueRequestToken"))


def update_hit_type_of_hit(tx: Transaction, requester: str, request: Wire) -> None:
    hits.retype(tx, requester, request["HITId"], request["HITTypeId"])


def update_hit_review_status(tx: Transaction, requester: str, request: Wire) -> None:
    hits.set_reviewing(tx, requester, request["HITId"], revert=request.get("Revert", False))


def delete_hit(tx: Transaction, requester: str, request: Wire) -> None:
    hits.delete(tx, requester, request["HITId"])


def whole_hit(tx: Transaction, hit: Row) -> Wire:
    return replies.hit(tx, hit, tx.get(QUESTIONS, hit.id).question)


def _register_type(tx: Transaction, requester: str, request: Wire) -> HitType:
    requirements = request.get("QualificationRequirements", ())
    if any({"ActionsGuarded", "RequiredToPreview"} <= each.keys() for each in requirements):
        raise bad_combination("ActionsGuarded", "RequiredToPreview")
    hit_type = HitType(
        requester=requester,
        title=request["Title"],
        description=request["Description"],
        keywords=request.get("Keywords", ""),
        reward_cents=replies.cents(request, "Reward"),
        duration_seconds=request["AssignmentDurationInSeconds"],
        auto_approval_seconds=request.get(
            "AutoApprovalDelayInSeconds", LONGEST_AUTO_APPROVAL_SECONDS
        ),
        requirements=tuple(map(Requirement.from_wire, requirements)),
    )
    hit_types.register(tx, hit_type)
    return hit_type


def _publish(tx: Transaction, hit_type: HitType, request: Wire) -> Wire:
    if "AssignmentReviewPolicy" in request or "HITReviewPolicy" in request:
        raise Refusal("UnsupportedOperation", NO_REVIEW_POLICIES)
    new = hits.NewHit(
        question=_question(tx, hit_type.requester, request),
        lifetime_seconds=request["LifetimeInSeconds"],
        max_assignments=request.get("MaxAssignments", 1),
        annotation=request.get("RequesterAnnotation"),
        layout_id=request.get("HITLayoutId"),
        token=request.get("UniqueRequestToken"),
    )
    return {"HIT": replies.hit(tx, tx.get(HITS, hits.create(tx, hit_type, new)), new.question)}


def _question(tx: Transaction, requester: str, request: Wire) -> str:
    if ("Question" in request) == ("HITLayoutId" in request):
        raise invalid("Give exactly one of Question and HITLayoutId.")
    if "Question" in request:
        return str(request["Question"])
    parameters = {each["Name"]: each["Value"] for each in request.get("HITLayoutParameters", ())}
    return layouts.question_from(tx, requester, request["HITLayoutId"], parameters)


def _hits_of(requester: str) -> Query:
    return HITS.select().where(HITS.c.requester == requester, HITS.c.status != HitStatus.DISPOSED)


def _page_of_hits(tx: Transaction, request: Wire, query: Query) -> Wire:
    return page(tx, request, "HITs", query, HITS, lambda row: whole_hit(tx, row), newest_first=True)
