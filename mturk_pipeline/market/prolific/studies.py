"""A requester's studies, one after another, and what Prolific last showed of them."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace
from decimal import Decimal
from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy import BindParameter, bindparam, select

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import requesters
from mturk_pipeline.market.fees import NO_FEES, FeeSchedule
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.prolific.claims import COMPLETED, UNPAID
from mturk_pipeline.market.prolific.offer import Terms
from mturk_pipeline.market.prolific.places import ENDED
from mturk_pipeline.market.prolific.replies import (
    StudyReply,
    StudyStatus,
    SubmissionReply,
    SubmissionStatus,
)
from mturk_pipeline.market.tables import STUDIES, SUBMISSIONS
from mturk_pipeline.market.transaction import Query, Row, Transaction

_TERMS = TypeAdapter(Terms)
_ALL = STUDIES.select().filter_by(requester=bindparam("requester")).order_by(STUDIES.c.number)


class StopReason(StrEnum):
    ASKED = "the work ended or you stopped it"
    ON_PROLIFIC = "someone stopped it on Prolific"
    NOBODY_QUALIFIES = "several participants in a row could not qualify for any HIT"


def terms_of(study: Row) -> Terms:
    return _TERMS.validate_python(study.terms)


def all_of(tx: Transaction, requester: str) -> Sequence[Row]:
    return tx.all(_ALL, requester=requester)


def latest(tx: Transaction, requester: str) -> Row | None:
    return next(reversed(all_of(tx, requester)), None)


def submissions_of(requester: str | BindParameter[str]) -> Query:
    return SUBMISSIONS.select().join(STUDIES).where(STUDIES.c.requester == requester)


def begin(tx: Transaction, requester: str, terms: Terms) -> Row:
    """Carry on with the latest study, or follow a stopped one with a new one."""
    requesters.named(tx, requester, lock=True)
    study = latest(tx, requester)
    if study and study.status == StudyStatus.UNPUBLISHED:
        set_terms(tx, study.id, terms)
        tx.update(STUDIES, study.id, stop_reason=None, closed=False, places=0)
    elif study and not study.stop_reason:
        set_terms(tx, study.id, _as_published(terms_of(study), terms))
    else:
        tx.insert(
            STUDIES,
            id=f"mturk-pipeline-{secrets.token_hex(6)}",
            requester=requester,
            number=study.number + 1 if study else 1,
            terms=_TERMS.dump_python(terms, mode="json"),
            completion_code=new_id("C", 10),
            barred_group=_group_to_keep(study, terms),
            status=StudyStatus.UNPUBLISHED,
            places=0,
            places_there=0,
            seen_open=False,
            paused_by_us=False,
            closed=False,
        )
    charge_fees(tx, requester)
    return all_of(tx, requester)[-1]


def charge_fees(tx: Transaction, requester: str) -> None:
    if study := latest(tx, requester):
        requesters.set_fees(tx, requester, _fees(terms_of(study)))


def set_terms(tx: Transaction, study_id: str, terms: Terms) -> None:
    tx.update(STUDIES, study_id, terms=_TERMS.dump_python(terms, mode="json"))


def as_priced(terms: Terms, reply: StudyReply) -> Terms:
    """A study has rates of its own, and a person may change its reward there, also once it runs."""
    place_cents = max(
        math.ceil(terms.place_cents * reply.reward / terms.offer.reward_cents),
        math.ceil(reply.total_cost / max(1, reply.total_available_places)),
    )
    offer = replace(terms.offer, reward_cents=reply.reward)
    asked = terms.asked_cents or (terms.offer.reward_cents if offer != terms.offer else None)
    return replace(terms, offer=offer, place_cents=place_cents, asked_cents=asked)


def change(tx: Transaction, study_id: str, /, **values: object) -> None:
    tx.update(STUDIES, study_id, **values)


def stop(tx: Transaction, requester: str, reason: StopReason = StopReason.ASKED) -> None:
    running = STUDIES.update().filter_by(requester=requester, stop_reason=None)
    tx.run(running.values(stop_reason=reason))


def statuses(tx: Transaction, study_id: str) -> dict[str, str]:
    """Of the submissions that Prolific still shows, by id."""
    query = select(SUBMISSIONS.c.id, SUBMISSIONS.c.status).filter_by(study_id=study_id)
    return {row.id: row.status for row in tx.all(query) if row.status != SubmissionStatus.VANISHED}


def record(tx: Transaction, study_id: str, reply: StudyReply) -> Row:
    """Store the study as Prolific showed it."""
    study = tx.get(STUDIES, study_id, lock=True)
    terms = terms_of(study)
    is_draft = reply.status == StudyStatus.UNPUBLISHED
    was_draft = study.status == StudyStatus.UNPUBLISHED
    if not is_draft and (was_draft or reply.reward != terms.offer.reward_cents):
        set_terms(tx, study_id, as_priced(terms, reply))
    tx.update(
        STUDIES,
        study_id,
        status=reply.status,
        places_there=reply.total_available_places,
        # A draft must have a place, which is not ordered until we publish it.
        places=study.places if is_draft else max(study.places, reply.total_available_places),
        seen_open=study.seen_open or _has_opened(study, reply),
        paused_by_us=study.paused_by_us and reply.status != StudyStatus.ACTIVE,
    )
    return tx.get(STUDIES, study_id)


def record_poll(
    tx: Transaction, study_id: str, reply: StudyReply, submissions: Sequence[SubmissionReply]
) -> Row:
    """Store the study and the submissions read after it, and work out who paused or ended it.

    Prolific does not say who. But a study ends by itself only when it is full, and Prolific pauses
    it only when a finished submission is then returned or rejected.
    """
    before, known = tx.get(STUDIES, study_id, lock=True), statuses(tx, study_id)
    changed = [each for each in submissions if known.get(each.id) != each.status]
    for submission in changed:
        record_submission(tx, study_id, submission)
    study = record(tx, study_id, reply)
    finished = sum(status in COMPLETED for status in statuses(tx, study_id).values())
    undone = sum(_is_undone(each, known.get(each.id)) for each in changed)
    was_full = finished + undone >= study.places_there
    if study.status == StudyStatus.PAUSED and before.status != study.status:
        had_ended = before.status in ENDED and before.places_there == study.places_there
        if had_ended or (was_full and undone):
            tx.update(STUDIES, study_id, paused_by_us=True)
    elif study.status in ENDED and study.seen_open:
        reason = study.stop_reason or (None if was_full else StopReason.ON_PROLIFIC)
        tx.update(STUDIES, study_id, seen_open=False, stop_reason=reason)
    return tx.get(STUDIES, study_id)


def record_submission(tx: Transaction, study_id: str, reply: SubmissionReply) -> None:
    row = {"id": reply.id, "study_id": study_id, "participant": reply.participant or ""}
    if not tx.insert_if_new(SUBMISSIONS, **row, status=reply.status):
        tx.update(SUBMISSIONS, reply.id, status=reply.status)


def _is_undone(submission: SubmissionReply, earlier_status: str | None) -> bool:
    """Whether it was finished, and has now given up its place."""
    if submission.status not in UNPAID or earlier_status in UNPAID:
        return False
    was_finished = earlier_status in COMPLETED or bool(submission.code)
    return submission.status != SubmissionStatus.TIMED_OUT and was_finished


def _has_opened(study: Row, reply: StudyReply) -> bool:
    """Publishing opens a study, and so do more places, even if it has ended again since."""
    if reply.status not in ENDED:
        return reply.status != StudyStatus.UNPUBLISHED
    has_grown = reply.total_available_places > study.places_there
    return bool(study.status == StudyStatus.UNPUBLISHED or has_grown)


def _group_to_keep(earlier: Row | None, terms: Terms) -> str | None:
    in_same_workspace = earlier and terms_of(earlier).workspace == terms.workspace
    return earlier.barred_group if earlier and in_same_workspace else None


def _as_published(published: Terms, wanted: Terms) -> Terms:
    """Prolific freezes a study when it is published. Only `at_once` can still change."""
    kept = replace(published, offer=replace(published.offer, at_once=wanted.offer.at_once))
    if wanted.offer.reward_cents == published.asked_cents:
        wanted = replace(wanted, offer=replace(wanted.offer, reward_cents=kept.offer.reward_cents))
    old, new = ({**asdict(each.offer), "public_url": each.public_url} for each in (kept, wanted))
    if changed := [name.removesuffix("_cents") for name in old if old[name] != new[name]]:
        raise PipelineError(
            f"The Prolific study is published, so its {', '.join(changed)} cannot change. "
            "Put that back, or stop the study first; the next run then makes a new one."
        )
    return kept


def _fees(terms: Terms) -> FeeSchedule:
    """Prolific's rate, so that a new HIT at once holds about what it will cost there.

    It is rounded down on a usual HIT, because the reserve can add to a hold but not take from it.
    """
    offer = terms.offer
    hit_cents = max(1, offer.reward_cents // offer.hits)
    fee_cents = hit_cents * (terms.place_cents - offer.reward_cents) // offer.reward_cents
    return replace(NO_FEES, rate=round(Decimal(fee_cents) / hit_cents, 6))
