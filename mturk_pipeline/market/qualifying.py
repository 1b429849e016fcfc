"""How a worker gets a qualification: asking for it, and taking its test."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, select

from mturk_pipeline.languages import phrase
from mturk_pipeline.market import qualifications, workers
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.qualifications import ACTIVE, GRANTED, RequestStatus
from mturk_pipeline.market.questions import (
    Fields,
    answers_xml,
    grade,
    parse_answer_key,
    parse_test,
    read_form,
)
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.requirements import Guard, Requirement
from mturk_pipeline.market.states import HitStatus
from mturk_pipeline.market.tables import (
    HIT_TYPES,
    HITS,
    QUALIFICATION_REQUESTS as REQUESTS,
    QUALIFICATION_TYPES as TYPES,
    TYPE_REQUIREMENTS,
)
from mturk_pipeline.market.transaction import Row, Transaction

HIT_TYPES_READ = 100
"""Of those that require a qualification. A requester may make a type for every HIT."""

_REQUIRING = (
    select(HIT_TYPES.c.requirements)
    .join_from(TYPE_REQUIREMENTS, HIT_TYPES)
    .where(TYPE_REQUIREMENTS.c.qualification_type_id == bindparam("type"))
    .limit(HIT_TYPES_READ)
)
_REQUIRING_NOW = _REQUIRING.where(
    select(HITS.c.seq)
    .where(HITS.c.type_id == HIT_TYPES.c.id, HITS.c.status == HitStatus.ASSIGNABLE)
    .exists()
)


@dataclass(frozen=True, slots=True)
class Progress:
    """Where one worker stands with one qualification type."""

    type: Row
    record: Row | None
    last_request: Row | None
    now: datetime
    uses: tuple[tuple[Requirement, ...], ...]
    """The requirements that HITs put on it: one entry for each different set."""

    @property
    def is_private(self) -> bool:
        """Whether it is only the requester's record of workers, who neither see nor request it.

        That is so if it has no test, and HITs require it, but workers have no reason to ask for
        it: it is granted automatically, keeps its holders out, or hides its HITs from others.
        """
        if self.type.test or not self.uses:
            return False
        return bool(self.type.auto_granted) or all(
            any(need.guard == Guard.DISCOVER for need in use) for use in self._for_holders
        )

    @property
    def marks(self) -> list[Requirement]:
        """The pass marks: the requirements on its value."""
        found = (need for use in self.uses for need in use if need.has_values)
        return list({(need.comparator, need.integers): need for need in found}.values())

    @property
    def falls_short(self) -> bool:
        """Whether the worker has a value, and it opens none of the HITs that ask for one."""
        met = [all(need.is_met_by(self.value) for need in use) for use in self._for_holders]
        return self.value is not None and bool(met) and not any(met)

    @property
    def _for_holders(self) -> list[tuple[Requirement, ...]]:
        return [use for use in self.uses if not any(need.is_met_by(None) for need in use)]

    @property
    def value(self) -> int | None:
        return self.record.value if self.record and self.record.status == GRANTED else None

    @property
    def pending(self) -> bool:
        return self.last_request is not None and self.last_request.status == RequestStatus.PENDING

    @property
    def open_test(self) -> Row | None:
        request = self.last_request
        if request and request.status == RequestStatus.TESTING and self.now < request.deadline:
            return request
        return None

    @property
    def retry_at(self) -> datetime | None:
        if self.last_request is None or self.type.retry_seconds is None:
            return None
        asked: datetime = self.last_request.requested_at
        return asked + timedelta(seconds=self.type.retry_seconds)

    @property
    def may_request(self) -> bool:
        waited = self.retry_at is not None and self.retry_at <= self.now
        return self._requestable and (self.last_request is None or waited)

    @property
    def may_retry(self) -> bool:
        """Now or after a wait."""
        return self._requestable and self.retry_at is not None

    @property
    def _requestable(self) -> bool:
        if self.type.status != ACTIVE or self.is_private or self.pending or self.open_test:
            return False
        if self.type.auto_granted:  # Asking must not undo a revocation or the owner's value.
            return self.record is None
        return self.value is None or self.type.test is not None


def progress(tx: Transaction, worker_id: str, type_id: str) -> Progress:
    found = tx.find(TYPES, type_id)
    if found is None:
        raise qualifications.no_such_type(type_id)
    requests = REQUESTS.select().filter_by(worker_id=worker_id, type_id=type_id)
    last = tx.first(requests.order_by(REQUESTS.c.seq.desc()).limit(1))
    uses = _uses(tx, type_id)
    return Progress(found, qualifications.held(tx, type_id, worker_id), last, tx.now, uses)


def request(tx: Transaction, worker_id: str, type_id: str) -> None:
    """Ask for the qualification, which starts its test if it has one. Asking twice is harmless."""
    workers.known(tx, worker_id, lock=True)
    so_far = progress(tx, worker_id, type_id)
    wanted = so_far.type
    if so_far.pending or so_far.open_test:
        return
    if not so_far.may_request:
        raise Refusal("CannotRequest", phrase("You cannot ask for this qualification now."))
    if wanted.auto_granted:
        qualifications.grant(tx, type_id, worker_id, wanted.auto_value)
        return
    tx.insert(
        REQUESTS,
        id=new_id(),
        requester=wanted.requester,
        type_id=type_id,
        worker_id=worker_id,
        status=RequestStatus.TESTING if wanted.test else RequestStatus.PENDING,
        requested_at=tx.now,
        deadline=tx.now + timedelta(seconds=wanted.test_seconds) if wanted.test else None,
        test=wanted.test,
        answer_key=wanted.answer_key,
    )


def submit_test(tx: Transaction, worker_id: str, type_id: str, fields: Fields) -> dict[str, str]:
    """Finish a test, or give what is wrong with the form, by question."""
    workers.known(tx, worker_id, lock=True)
    attempt = progress(tx, worker_id, type_id).open_test
    if attempt is None:
        raise Refusal(
            "NoOpenTest", phrase("This test was handed in already, or its time has run out.")
        )
    test = parse_test(attempt.test)
    filled = read_form(test, fields)
    if filled.problems:
        return dict(filled.problems)
    if attempt.answer_key:
        value = grade(parse_answer_key(attempt.answer_key, test), filled.answers)
        qualifications.grant(tx, type_id, worker_id, value)
    tx.update(
        REQUESTS,
        attempt.id,
        status=RequestStatus.GRANTED if attempt.answer_key else RequestStatus.PENDING,
        answer=answers_xml(filled.answers),
        requested_at=tx.now,
    )
    return {}


def _uses(tx: Transaction, type_id: str) -> tuple[tuple[Requirement, ...], ...]:
    """By the open HITs or, if none requires it, by earlier ones."""
    hit_types = tx.all(_REQUIRING_NOW, type=type_id) or tx.all(_REQUIRING, type=type_id)
    uses = (
        tuple(
            Requirement.from_wire(wire)
            for wire in hit_type.requirements
            if wire["QualificationTypeId"] == type_id
        )
        for hit_type in hit_types
    )
    return tuple(dict.fromkeys(uses))
