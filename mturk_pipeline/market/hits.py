"""A HIT's life, from creation to deletion. Every change of its counters goes through `change`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from mturk_pipeline.market import hit_types, ledger, request_tokens, requesters
from mturk_pipeline.market.fees import LARGE_HIT
from mturk_pipeline.market.hit_types import SHORTEST_SECONDS, YEAR_SECONDS, HitType
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.questions import parse_question
from mturk_pipeline.market.refusals import NotFound, Refusal, check_length, check_range
from mturk_pipeline.market.states import HitStatus, Slots
from mturk_pipeline.market.tables import HITS, QUESTIONS, SITE
from mturk_pipeline.market.transaction import Row, Transaction

MOST_ASSIGNMENTS = 1_000_000_000
COUNTERS = tuple(Slots.__dataclass_fields__)
_COUNT_OPENING = SITE.update().values(openings=SITE.c.openings + 1).returning(SITE.c.openings)


@dataclass(frozen=True, slots=True)
class NewHit:
    question: str
    lifetime_seconds: int
    max_assignments: int = 1
    annotation: str | None = None
    layout_id: str | None = None
    token: str | None = None


def create(tx: Transaction, hit_type: HitType, new: NewHit) -> str:
    check_range("LifetimeInSeconds", new.lifetime_seconds, SHORTEST_SECONDS, YEAR_SECONDS)
    check_range("MaxAssignments", new.max_assignments, 1, MOST_ASSIGNMENTS)
    check_length("RequesterAnnotation", new.annotation or "", 255)
    parse_question(new.question)
    hit_id = new_id()
    if first := request_tokens.claim(tx, hit_type.requester, "CreateHIT", new.token, hit_id):
        raise Refusal("HitAlreadyExists", f'The HIT with ID "{first}" already exists.')
    slots = Slots(new.max_assignments, _cost_cents(tx, hit_type, new.max_assignments))
    ledger.hold(tx, hit_type.requester, slots.held_cents)
    tx.insert(
        HITS,
        id=hit_id,
        requester=hit_type.requester,
        type_id=hit_type.id,
        batch_id=hit_type.batch_id,
        layout_id=new.layout_id,
        annotation=new.annotation,
        created_at=tx.now,
        expires_at=tx.now + timedelta(seconds=new.lifetime_seconds),
        status=HitStatus.ASSIGNABLE,
        opening=tx.scalar(_COUNT_OPENING),
        **_columns(slots),
    )
    tx.insert(QUESTIONS, hit_id=hit_id, question=new.question)
    return hit_id


def owned(
    tx: Transaction, requester: str, hit_id: str, *, lock: bool = False, deleted: bool = False
) -> Row:
    hit = tx.find(HITS, hit_id, lock=lock)
    if (
        hit is None
        or hit.requester != requester
        or (hit.status == HitStatus.DISPOSED and not deleted)
    ):
        raise NotFound("HITDoesNotExist", f"Hit {hit_id} does not exist.")
    return hit


def question_of(tx: Transaction, hit_id: str) -> str:
    """The XML. It never changes, and is needed three times in every assignment."""
    question: str | None = tx.caches.questions.get(hit_id)
    if question is None:
        question = tx.get(QUESTIONS, hit_id).question
        tx.caches.questions.put(hit_id, question)
    return question


def slots_of(hit: Row) -> Slots:
    return Slots(*(getattr(hit, name) for name in COUNTERS))


def change(tx: Transaction, hit: Row, *, reopen: bool = False, **counters: Any) -> None:
    """Set counters of a locked HIT. Its status and the funds held for it follow."""
    before = slots_of(hit)
    after = replace(before, **counters)
    ledger.hold(tx, hit.requester, after.held_cents - before.held_cents)
    status = after.status_after(hit.status)
    if status == HitStatus.ASSIGNABLE and (reopen or hit.status != status):
        counters["opening"] = tx.scalar(_COUNT_OPENING)
    tx.update(HITS, hit.id, status=status, **counters)


def expire_all(tx: Transaction, due: Sequence[Row]) -> None:
    """What `change(expired=True)` does, in a few statements however many HITs there are."""
    released: Counter[str] = Counter()
    by_status: dict[HitStatus, list[str]] = {}
    for hit in due:
        before = slots_of(hit)
        after = replace(before, expired=True)
        released[hit.requester] += before.held_cents - after.held_cents
        by_status.setdefault(after.status_after(hit.status), []).append(hit.id)
    for status, ids in by_status.items():
        tx.run(HITS.update().where(HITS.c.id.in_(ids)).values(expired=True, status=status))
    for requester, cents in sorted(released.items()):
        ledger.hold(tx, requester, -cents)


def set_expiry(tx: Transaction, requester: str, hit_id: str, expires_at: datetime) -> None:
    hit = owned(tx, requester, hit_id, lock=True)
    expired = expires_at <= tx.now
    change(tx, hit, expired=expired)
    tx.update(HITS, hit_id, expires_at=min(tx.now, hit.expires_at) if expired else expires_at)
    tx.caches.note_deadline(expires_at)


def extend(tx: Transaction, requester: str, hit_id: str, extra: int, token: str | None) -> None:
    hit = owned(tx, requester, hit_id, lock=True)
    request_tokens.refuse_repeat(tx, requester, "CreateAdditionalAssignmentsForHIT", token)
    check_range("NumberOfAdditionalAssignments", extra, 1, MOST_ASSIGNMENTS - hit.max_assignments)
    if hit.max_assignments < LARGE_HIT <= hit.max_assignments + extra:
        raise Refusal(
            "InvalidMaximumAssignmentsIncrease",
            "HITs created with fewer than 10 assignments cannot be extended to have 10 or more.",
        )
    change(tx, hit, max_assignments=hit.max_assignments + extra)


def retype(tx: Transaction, requester: str, hit_id: str, type_id: str) -> None:
    hit = owned(tx, requester, hit_id, lock=True)
    hit_type = hit_types.usable(tx, requester, type_id)
    if hit.pending or hit.submitted or hit.completed:
        raise Refusal(
            "InvalidHITState",
            "A HIT's type cannot change once an assignment has been accepted or submitted.",
        )
    change(tx, hit, reopen=True, cost_cents=_cost_cents(tx, hit_type, hit.max_assignments))
    tx.update(HITS, hit_id, type_id=hit_type.id, batch_id=hit_type.batch_id)


def set_reviewing(tx: Transaction, requester: str, hit_id: str, *, revert: bool) -> None:
    hit = owned(tx, requester, hit_id, lock=True)
    _require_status(hit, HitStatus.REVIEWING if revert else HitStatus.REVIEWABLE)
    tx.update(HITS, hit_id, status=HitStatus.REVIEWABLE if revert else HitStatus.REVIEWING)


def delete(tx: Transaction, requester: str, hit_id: str) -> None:
    """Hide the HIT from its requester. Workers keep the record of their work."""
    hit = owned(tx, requester, hit_id, lock=True, deleted=True)
    _require_status(hit, HitStatus.REVIEWING, HitStatus.REVIEWABLE)
    if hit.submitted:
        raise Refusal(
            "InvalidHITState",
            "This HIT has submitted assignments. Approve or reject them before deleting it.",
        )
    tx.update(HITS, hit_id, status=HitStatus.DISPOSED)


def _require_status(hit: Row, *allowed: HitStatus) -> None:
    if hit.status not in allowed:
        raise Refusal(
            "InvalidHITState",
            f"This HIT is currently in the state '{hit.status}'. "
            f"This operation can be called with a status of: {', '.join(allowed)}",
        )


def _cost_cents(tx: Transaction, hit_type: HitType, assignments: int) -> int:
    fees = requesters.fees_of(tx, hit_type.requester)
    fee = fees.fee_on(
        hit_type.reward_cents, assignments=assignments, masters=hit_type.needs_masters
    )
    return hit_type.reward_cents + fee


def _columns(slots: Slots) -> dict[str, Any]:
    return {name: getattr(slots, name) for name in COUNTERS}
