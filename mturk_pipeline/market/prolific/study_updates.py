"""Keep the study in step with the open HITs: draft it, publish it, add places, pause and stop."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from mturk_pipeline.market import hits, requesters
from mturk_pipeline.market.hit_search import IS_OPEN
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.prolific import bundles, demand, studies
from mturk_pipeline.market.prolific.client import Prolific
from mturk_pipeline.market.prolific.costs import Costs, Funds, funds_of, leave_available, read_costs
from mturk_pipeline.market.prolific.offer import study_fields
from mturk_pipeline.market.prolific.places import (
    Plan,
    Situation,
    Transition,
    is_held_by_a_person,
    plan_places,
)
from mturk_pipeline.market.prolific.replies import StudyReply, StudyStatus
from mturk_pipeline.market.prolific.transport import ProlificError, Refused
from mturk_pipeline.market.tables import HITS, STUDIES
from mturk_pipeline.market.transaction import Row, Transaction

DRAFTS_SHOW_WITHIN = timedelta(seconds=30)


def decide(tx: Transaction, requester: str, *, is_observed: bool, start_refused: bool) -> Plan:
    """Decide the latest study's places and reserve their cost, before Prolific is told."""
    requesters.named(tx, requester, lock=True)
    costs = read_costs(tx, requester)
    study = costs.studies[-1]
    funds = funds_of(tx, costs)
    if study.stop_reason:
        for_hits = funds.spare_cents if funds.spare_cents >= funds.place_cents else 0
        leave_available(tx, requester, for_hits + funds.awarded_cents)
        return Plan(new_places=0, on_offer=False, future_cents=0, exhausted=False)
    plan = plan_places(replace(_situation(tx, costs, study, funds), start_refused=start_refused))
    is_held = is_held_by_a_person(study.status, paused_by_us=study.paused_by_us)
    # Add places only if the study was just read, and has all the places ordered before.
    is_in_step = study.status == StudyStatus.UNPUBLISHED or study.places == study.places_there
    if is_observed and is_in_step and not is_held:
        tx.update(STUDIES, study.id, places=study.places + plan.new_places)
    if plan.exhausted:
        # With its HITs expired and no funds for more, the requester learns that this is the end.
        for hit in tx.all(HITS.select().where(HITS.c.requester == requester, IS_OPEN)):
            hits.set_expiry(tx, requester, hit.id, tx.now)
    for_hits = 0 if plan.exhausted else max(0, funds.spare_cents - plan.future_cents)
    leave_available(tx, requester, for_hits + funds.awarded_cents)
    return plan


def read_study(market: Marketplace, prolific: Prolific, study: Row) -> StudyReply | None:
    """None if there is no draft yet, or a person has deleted it. It is then made again."""
    if not study.prolific_id:
        return None
    try:
        return prolific.study(study.prolific_id)
    except Refused as refusal:
        if refusal.status != 404 or study.status != StudyStatus.UNPUBLISHED:
            raise
    market.write(studies.change, study.id, prolific_id=None)
    return None


def write_draft(market: Marketplace, prolific: Prolific, study: Row) -> Row:
    """Make the draft, or bring it up to date. One whose reply was lost is found by its name."""
    terms = studies.terms_of(study)
    group = study.barred_group or _barred_group(market, prolific, study)
    fields = study_fields(terms, name=study.id, code=study.completion_code, barred_group=group)
    fields["total_available_places"] = max(1, study.places)
    known = study.prolific_id
    if study.asked_at and not known:
        drafts = prolific.studies(terms.project)
        known = next((each.id for each in drafts if each.name == study.id), None)
    if known:
        reply = prolific.update_study(known, fields)
    else:
        reply = _create(market, prolific, study, fields)
    return market.write(_record_draft, study.id, reply)


def order_places(market: Marketplace, prolific: Prolific, study: Row) -> None:
    """Places that Prolific refuses are given up, and decided again at the next poll."""
    try:
        market.write(studies.record, study.id, prolific.set_places(study.prolific_id, study.places))
    except Refused as refusal:
        if not refusal.is_temporary:
            one_more = study.places_there + 1
            market.write(studies.change, study.id, places=one_more)
            with suppress(Refused):  # the wallet may still cover one
                reply = prolific.set_places(study.prolific_id, one_more)
                market.write(studies.record, study.id, reply)
            market.write(_give_up_unordered_places, study.id)
        raise


def _give_up_unordered_places(tx: Transaction, study_id: str) -> None:
    tx.update(STUDIES, study_id, places=tx.get(STUDIES, study_id, lock=True).places_there)


def move(market: Marketplace, prolific: Prolific, study: Row, action: Transition) -> None:
    if action == "PAUSE":
        market.write(studies.change, study.id, paused_by_us=True)
    market.write(studies.record, study.id, prolific.move_study(study.prolific_id, action))


def _situation(tx: Transaction, costs: Costs, study: Row, funds: Funds) -> Situation:
    terms = studies.terms_of(study)
    working = [entry for entry in costs.entries if entry.claim.is_working]
    promised = 0
    for entry in working:
        bundle = bundles.bundle_of(tx, entry.submission.id)
        size = studies.terms_of(entry.study).offer.hits
        promised += size - bundle.done - len(bundle.accepted)
    return Situation(
        bundle=terms.offer.hits,
        at_once=terms.offer.at_once,
        place_cents=funds.place_cents,
        slots=demand.slots_for_newcomers(tx, study.requester) - promised,
        working=len(working),
        vacant=costs.vacant(study),
        spare_cents=funds.spare_cents,
        may_drop_out=costs.may_drop_out,
        status=study.status,
    )


def _barred_group(market: Marketplace, prolific: Prolific, study: Row) -> str:
    workspace, name = studies.terms_of(study).workspace, f"{study.id}: not invited again"
    found = next((group for group in prolific.groups(workspace) if group.name == name), None)
    group = found or prolific.create_group(workspace, name)
    market.write(studies.change, study.id, barred_group=group.id)
    return group.id


def _create(
    market: Marketplace, prolific: Prolific, study: Row, fields: dict[str, object]
) -> StudyReply:
    if not market.write(_claim_creation, study.id):
        raise ProlificError("A draft was asked for just now, and may yet appear. Try again soon.")
    try:
        return prolific.create_study(fields)
    except Refused:
        market.write(studies.change, study.id, asked_at=None)
        raise


def _claim_creation(tx: Transaction, study_id: str) -> bool:
    study = tx.get(STUDIES, study_id, lock=True)
    if study.prolific_id or (study.asked_at and tx.now < study.asked_at + DRAFTS_SHOW_WITHIN):
        return False
    tx.update(STUDIES, study_id, asked_at=tx.now)
    return True


def _record_draft(tx: Transaction, study_id: str, reply: StudyReply) -> Row:
    study = tx.get(STUDIES, study_id, lock=True)
    terms = studies.terms_of(study)
    priced = studies.as_priced(terms, reply)
    tx.update(STUDIES, study_id, prolific_id=reply.id)
    if priced != terms:
        studies.set_terms(tx, study_id, priced)
        tx.update(STUDIES, study_id, places=0)  # to be decided again, at the true price
    return studies.record(tx, study_id, reply)
