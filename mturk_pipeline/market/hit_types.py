"""HIT types. Their identifiers follow from their content, so a type never changes."""

from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import select

from mturk_pipeline.market import qualifications
from mturk_pipeline.market.identifiers import content_id
from mturk_pipeline.market.refusals import NotFound, check_length, check_range
from mturk_pipeline.market.requirements import MASTERS, Requirement
from mturk_pipeline.market.tables import BATCHES, HIT_TYPES, TYPE_REQUIREMENTS
from mturk_pipeline.market.transaction import Transaction

SHORTEST_SECONDS = 30
YEAR_SECONDS = 31_536_000
LONGEST_AUTO_APPROVAL_SECONDS = 2_592_000
MOST_REQUIREMENTS = 10


@dataclass(frozen=True)
class HitType:
    requester: str
    title: str
    description: str
    keywords: str
    reward_cents: int
    duration_seconds: int
    auto_approval_seconds: int
    requirements: tuple[Requirement, ...]

    @cached_property
    def batch_id(self) -> str:
        """Shared by the types that look alike to a worker, who sees them as one batch."""
        return content_id(
            self.requester,
            self.title,
            self.description,
            self.keywords,
            self.reward_cents,
            self.duration_seconds,
        )

    @cached_property
    def id(self) -> str:
        requirements = [requirement.to_wire() for requirement in self.requirements]
        return content_id(self.batch_id, self.auto_approval_seconds, requirements)

    @cached_property
    def group_id(self) -> str:
        return content_id(self.id)

    @property
    def needs_masters(self) -> bool:
        return any(requirement.type_id in MASTERS for requirement in self.requirements)


def register(tx: Transaction, hit_type: HitType) -> None:
    _check(hit_type)
    _check_qualifications(tx, hit_type)
    columns = {column.name: getattr(hit_type, column.name) for column in HIT_TYPES.c}
    columns["requirements"] = [requirement.to_wire() for requirement in hit_type.requirements]
    if tx.insert_if_new(HIT_TYPES, **columns):
        tx.insert_if_new(BATCHES, id=hit_type.batch_id)
        for type_id in {requirement.type_id for requirement in hit_type.requirements}:
            tx.insert(TYPE_REQUIREMENTS, qualification_type_id=type_id, hit_type_id=hit_type.id)


def load(tx: Transaction, type_id: str) -> HitType:
    """A type that is known to exist."""
    hit_type: HitType | None = tx.caches.hit_types.get(type_id)
    if hit_type is None:
        columns = tx.get(HIT_TYPES, type_id)._asdict()
        del columns["id"], columns["group_id"]
        columns["requirements"] = tuple(map(Requirement.from_wire, columns["requirements"]))
        hit_type = HitType(**columns)
        tx.caches.hit_types.put(type_id, hit_type)
    return hit_type


def owned(tx: Transaction, requester: str, type_id: str) -> HitType:
    stored = tx.find(HIT_TYPES, type_id)
    if stored is None or stored.requester != requester:
        raise NotFound("HITTypeDoesNotExist", f"HITType {type_id} does not exist.")
    return load(tx, type_id)


def usable(tx: Transaction, requester: str, type_id: str) -> HitType:
    """A type with which this requester may still publish HITs."""
    hit_type = owned(tx, requester, type_id)
    _check_qualifications(tx, hit_type)
    return hit_type


def of_group(tx: Transaction, group_id: str) -> HitType | None:
    """Some clients put the type's id in a link where the group's belongs."""
    either = (HIT_TYPES.c.group_id == group_id) | (HIT_TYPES.c.id == group_id)
    type_id = tx.scalar(select(HIT_TYPES.c.id).where(either))
    return load(tx, type_id) if type_id else None


def _check(hit_type: HitType) -> None:
    check_length("Title", hit_type.title, 128, shortest=1)
    check_length("Description", hit_type.description, 2000, shortest=1)
    check_length("Keywords", hit_type.keywords, 1000)
    check_range(
        "AssignmentDurationInSeconds", hit_type.duration_seconds, SHORTEST_SECONDS, YEAR_SECONDS
    )
    delay = hit_type.auto_approval_seconds
    check_range("AutoApprovalDelayInSeconds", delay, 0, LONGEST_AUTO_APPROVAL_SECONDS)
    check_range(
        "The number of QualificationRequirements", len(hit_type.requirements), 0, MOST_REQUIREMENTS
    )
    for requirement in hit_type.requirements:
        requirement.check()


def _check_qualifications(tx: Transaction, hit_type: HitType) -> None:
    for type_id in {requirement.type_id for requirement in hit_type.requirements}:
        qualifications.check_requirable(tx, hit_type.requester, type_id)
