"""Whether one worker meets the requirements of HITs. Each fact is read when first needed."""

from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Text, bindparam, func, select, true

from mturk_pipeline.market import requirements
from mturk_pipeline.market.hit_types import HitType
from mturk_pipeline.market.qualifications import ACTIVE, GRANTED
from mturk_pipeline.market.requirements import Locale, Requirement, Value
from mturk_pipeline.market.states import EVER_SUBMITTED, AssignmentStatus
from mturk_pipeline.market.tables import (
    ASSIGNMENTS,
    BLOCKS,
    QUALIFICATION_TYPES as TYPES,
    QUALIFICATIONS,
)
from mturk_pipeline.market.transaction import Row, Transaction

SUBMISSIONS_BEFORE_A_RATE = 100

_WORKER = bindparam("worker", type_=Text)
_RECORDS = QUALIFICATIONS.select().where(QUALIFICATIONS.c.worker_id == _WORKER)
_BLOCKED_BY = select(BLOCKS.c.requester).where(BLOCKS.c.worker_id == _WORKER)
_AUTOMATIC = select(TYPES.c.id, TYPES.c.auto_value).where(
    TYPES.c.auto_granted == true(), TYPES.c.status == ACTIVE
)
_HISTORY = (
    select(ASSIGNMENTS.c.status, func.count())
    .where(ASSIGNMENTS.c.worker_id == _WORKER)
    .group_by(ASSIGNMENTS.c.status)
)


class Fact(NamedTuple):
    """All that decides a requirement on one qualification type."""

    value: Value
    automatic_value: int | None = None
    """The value that the worker would be granted automatically."""


class Eligibility:
    def __init__(self, tx: Transaction, worker: Row) -> None:
        self._tx = tx
        self.worker = worker

    @cached_property
    def blocked_by(self) -> frozenset[str]:
        return frozenset(self._tx.run(_BLOCKED_BY, worker=self.worker.id).scalars())

    @cached_property
    def history(self) -> dict[str, int]:
        """How many of the worker's assignments have each status."""
        counts = self._tx.all(_HISTORY, worker=self.worker.id)
        return {status.value: 0 for status in AssignmentStatus} | dict(map(tuple, counts))

    def fact(self, type_id: str) -> Fact:
        if type_id in requirements.SYSTEM_TYPES:
            return Fact(self._system_value(type_id))
        if record := self._records.get(type_id):
            return Fact(record.value if record.status == GRANTED else None)
        return Fact(None, self._automatic.get(type_id))

    def automatic_grants(self, hit_type: HitType) -> dict[str, int]:
        """The qualifications that this type needs and the worker need only ask for."""
        return {
            need.type_id: fact.automatic_value
            for need in hit_type.requirements
            if (fact := self.fact(need.type_id)).automatic_value is not None
            and need.is_met_by(fact.automatic_value)
        }

    def unmet(self, hit_type: HitType) -> list[Requirement]:
        grants = self.automatic_grants(hit_type)
        return [
            need
            for need in hit_type.requirements
            if not need.is_met_by(grants.get(need.type_id, self.fact(need.type_id).value))
        ]

    def may_accept(self, hit_type: HitType) -> bool:
        return hit_type.requester not in self.blocked_by and not self.unmet(hit_type)

    @cached_property
    def _records(self) -> dict[str, Row]:
        return {row.type_id: row for row in self._tx.all(_RECORDS, worker=self.worker.id)}

    @cached_property
    def _automatic(self) -> dict[str, int]:
        return {row.id: row.auto_value for row in self._tx.all(_AUTOMATIC)}

    def _system_value(self, type_id: str) -> Value:
        worker = self.worker
        match type_id:
            case requirements.LOCALE:
                return Locale(worker.country, worker.subdivision) if worker.country else None
            case requirements.ADULT:
                return int(worker.adult)
            case requirements.NUMBER_APPROVED:
                return self.history[AssignmentStatus.APPROVED]
            case requirements.PERCENT_APPROVED:
                return self._percent_approved()
        return 1 if worker.master else None

    def _percent_approved(self) -> int:
        waiting, approved, rejected = (self.history[status] for status in EVER_SUBMITTED)
        if waiting + approved + rejected < SUBMISSIONS_BEFORE_A_RATE or not rejected:
            return 100
        return 100 * approved // (approved + rejected)
