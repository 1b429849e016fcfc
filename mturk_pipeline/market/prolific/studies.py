"""A requester's studies, one after another, and what Prolific last showed of them."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace
from decimal import Decimal
from enum import StrEnum

from pydantic import TypeAdapter
from sqlalchemy import BindParameter, bindparam, func, select

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import requesters
from mturk_pipeline.market.fees import NO_FEES, FeeSchedule
from mturk_pipeline.market.identifiers import new_id
from mturk_pipeline.market.prolific.claims import COMPLETED
from mturk_pipeline.market.prolific.offer import Terms
from mturk_pipeline.market.prolific.places import ENDED
from mturk_pipeline.market.prolific.replies import StudyReply, StudyStatus, SubmissionReply
from mturk_pipeline.market.prolific.tables import STUDIES, SUBMISSIONS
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
    """A study has rates of its own, and a person may edit its reward before publishing it there."""
    place_cents = max(
        math.ceil(terms.place_cents * reply.reward / terms.offer.reward_cents),
        math.ceil(reply.total_cost / max(1, reply.total_available_places)),
    )
    offer = replace(terms.offer, reward_cents=reply.reward)
    return replace(terms, offer=offer, place_cents=place_cents)


def change(tx: Transaction, study_id: str, /, **values: object) -> None:
    tx.update(STUDIES, study_id, **values)


def stop(tx: Transaction, requester: str, reason: StopReason = StopReason.ASKED) -> None:
    running = STUDIES.update().filter_by(requester=requester, stop_reason=None)
    tx.run(running.values(stop_reason=reason))


def counts(tx: Transaction, study_id: str) -> dict[str, int]:
    by_status = select(SUBMISSIONS.c.status, func.count().label("number")).filter_by(
        study_id=study_id
    )
    return {row.status: row.number for row in tx.all(by_status.group_by(SUBMISSIONS.c.status))}


def record(
    tx: Transaction, study_id: str, reply: StudyReply, submissions: Sequence[SubmissionReply] = ()
) -> Row:
    """Store the study as Prolific showed it, and the submissions that were read after that."""
    study = tx.get(STUDIES, study_id, lock=True)
    known = tx.all(select(SUBMISSIONS.c.id, SUBMISSIONS.c.status).filter_by(study_id=study_id))
    statuses = {row.id: row.status for row in known}
    for submission in submissions:
        if statuses.get(submission.id) != submission.status:
            record_submission(tx, study_id, submission)
    if study.status == StudyStatus.UNPUBLISHED and reply.status != study.status:
        set_terms(tx, study_id, as_priced(terms_of(study), reply))
    tx.update(
        STUDIES,
        study_id,
        status=reply.status,
        places_there=reply.total_available_places,
        # A draft must have a place, which is not ordered until we publish it.
        places=study.places
        if reply.status == StudyStatus.UNPUBLISHED
        else max(study.places, reply.total_available_places),
        seen_open=study.seen_open or _has_opened(study, reply),
        paused_by_us=study.paused_by_us and reply.status != StudyStatus.ACTIVE,
    )
    return tx.get(STUDIES, study_id)


def notice_end(tx: Transaction, study_id: str) -> None:
    """No status says "stopped". But a study that ends while it has room did not end by itself."""
    study = tx.get(STUDIES, study_id, lock=True)
    if study.seen_open and study.status in ENDED:
        by_status = counts(tx, study_id)
        had_room = sum(by_status.get(status, 0) for status in COMPLETED) < study.places_there
        reason = study.stop_reason or (StopReason.ON_PROLIFIC if had_room else None)
        tx.update(STUDIES, study_id, seen_open=False, stop_reason=reason)


def record_submission(tx: Transaction, study_id: str, reply: SubmissionReply) -> None:
    row = {"id": reply.id, "study_id": study_id, "participant": reply.participant}
    if not tx.insert_if_new(SUBMISSIONS, **row, status=reply.status):
        tx.update(SUBMISSIONS, reply.id, status=reply.status)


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
    """Prolific freezes a study when it is published. Only the pace of recruiting is ours."""
    kept = replace(published, offer=replace(published.offer, at_once=wanted.offer.at_once))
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
