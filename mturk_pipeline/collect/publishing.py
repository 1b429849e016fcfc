"""Create the planned HITs, each exactly once."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache
from typing import Any

from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.campaign.settings import Campaign, TaskSettings
from mturk_pipeline.collect import derived_state, qualifications
from mturk_pipeline.collect.budget import Budget
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.collect.qualifications import Purpose
from mturk_pipeline.collect.reconciling import annotation, mark_open, token_of
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import fingerprint
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.failures import AlreadyDone, CallFailed, OutOfFunds, Refused
from mturk_pipeline.mturk.records import AUTO_APPROVAL_SECONDS, NewHit, RemoteHit
from mturk_pipeline.mturk.requirements import Requirement
from mturk_pipeline.store import hits
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import PUBLISHED, HitRow, HitState

# The marketplace remembers a token for 24 hours.
TOKEN_TRUSTED_FOR = timedelta(hours=23)
REFUSALS_TO_HALT = 10


class EveryHitRefused(PipelineError):
    """The fault is in the campaign's settings, not in one item."""


def terms_of(campaign: Campaign) -> str:
    """A digest of what a HIT says, pays and requires. One with other terms is replaced."""
    shown: Any = {
        "task": set(TaskSettings.model_fields) - {"template", "twins", "paradigms"},
        "hit": {"reward", "duration_seconds"},
        "workers": {"approval_rate", "locales", "qualifications"},
    }
    settings = campaign.model_dump(include=shown, exclude_defaults=True)
    settings.setdefault("hit", {})["reward"] = to_cents(campaign.hit.reward)
    digest = hashlib.sha256(
        json.dumps({k: v for k, v in settings.items() if v}, sort_keys=True).encode()
    )
    digest.update(campaign.language.own.encode())
    frames = [frame for each in campaign.task.examples for frame in each.image.split("|") if frame]
    with suppress(OSError, ValueError):  # `read_inputs` has the words for a missing file
        digest.update(fingerprint(frames, campaign.file.parent).encode())
        digest.update(campaign.task.template.read_bytes() if campaign.task.template else b"")
    return digest.hexdigest()[:16]


def description_of(campaign: Campaign) -> str:
    task = campaign.task
    default = task.title if task.batch else campaign.language.gettext("A few short judgements.")
    return " ".join(task.instructions.split())[:2000] or default


def publish(context: PollContext) -> None:
    with context.store.reading() as session:
        planned = hits.with_items(session, hits.in_state(session, HitState.PLANNED))
        # The budget may have been lowered since they were planned.
        overdrawn = bool(planned) and Budget.of(session, context.campaign).left_cents < 0
        none_wanted = session.campaign.wants_no_hits or overdrawn
    unwanted = {hit for hit in planned if none_wanted or not _is_current(context, hit)}
    wanted = [hit for hit in planned if hit not in unwanted]
    ids = qualifications.ensure(context, (name for hit in wanted for name in _qualifications(hit)))
    # A HIT can keep a worker out only once the marketplace knows that worker's number.
    numbers_known = qualifications.update_workers(context)
    if not planned:
        return
    doubtful = {hit for hit in planned if _must_be_looked_for(context, hit, hit in unwanted)}
    _look_for(context, doubtful, unwanted)
    if discarded := unwanted - doubtful:
        _record(context, dict.fromkeys(discarded))
    ready = [
        hit
        for hit in wanted
        if hit not in doubtful
        if numbers_known or Purpose.NUMBER not in _qualifications(hit)
    ]
    _create(context, ready, ids)


def _is_current(context: PollContext, hit: HitRow) -> bool:
    return hit.terms == context.terms and all(row.postable for row in hit.rows)


def _qualifications(hit: HitRow) -> list[str]:
    return [requirement["qualification"] for requirement in hit.requirements]


def _must_be_looked_for(context: PollContext, hit: HitRow, unwanted: bool) -> bool:
    """An attempt may have worked, and sending the token again cannot tell."""
    token_too_old = context.clock() - hit.planned_at > TOKEN_TRUSTED_FOR
    return hit.attempted_at is not None and (unwanted or token_too_old or bool(hit.problem))


def _look_for(context: PollContext, doubtful: set[HitRow], unwanted: set[HitRow]) -> None:
    """Search the account's HITs by annotation, once a listing can be trusted to have them."""
    due = {
        hit.token: hit
        for hit in doubtful
        if hit.attempted_at and context.is_listed(hit.attempted_at)
    }
    if not due:
        return
    found = {
        token_of(each): each for each in context.marketplace.all_hits() if token_of(each) in due
    }
    with context.store.writing() as session:
        for hit in hits.with_items(session, due.values()):
            if hit.token in found:
                mark_open(hit, found[hit.token])
                if due[hit.token] in unwanted:
                    hit.state = HitState.WITHDRAWING
            else:
                hit.attempted_at = hit.problem = None


def _create(context: PollContext, ready: Sequence[HitRow], ids: Mapping[str, str]) -> None:
    if not ready:
        return
    requests, unmade = {}, {}

    @cache
    def page_for(*questions: str) -> Page:
        return Page(context.campaign, [context.policies[name].question for name in questions])

    for hit in ready:
        try:
            requests[hit] = _request(context, hit, page_for(*hit.fields), ids)
        except PipelineError as error:
            unmade[hit] = Refused(f"Its page cannot be made. {error}")
    with context.store.writing() as session:
        for hit in hits.with_items(session, requests):
            hit.attempted_at = context.clock()
    sent = context.each(
        "publish HITs", lambda h: context.marketplace.create_hit(requests[h]), [*requests]
    )
    _record(context, {**sent, **unmade})


def _request(context: PollContext, hit: HitRow, page: Page, ids: Mapping[str, str]) -> NewHit:
    task, folder = context.campaign.task, context.campaign.file.parent
    for item in (row.item for row in hit.rows if row.item.fingerprint):
        if item.fingerprint != fingerprint(item.images, folder):
            raise PipelineError(
                f"The image of '{item.name}' is gone, or has changed since it was put before "
                "workers. Restore it, or give the new version a new id."
            )
    stored = [Requirement(**each) for each in hit.requirements]
    return NewHit(
        token=hit.token,
        annotation=annotation(hit),
        title=task.title,
        description=description_of(context.campaign),
        keywords=task.batch.keywords if task.batch else "",
        auto_approval_seconds=(
            task.batch.auto_approval_seconds if task.batch else AUTO_APPROVAL_SECONDS
        ),
        page=page.render(hit.items, context.image_url),
        reward_cents=hit.reward_cents,
        assignments=hit.max_assignments,
        duration_seconds=context.campaign.hit.duration_seconds,
        lifetime_seconds=hit.lifetime_seconds,
        requirements=[
            replace(each, qualification=ids.get(each.qualification, each.qualification))
            for each in stored
        ],
    )


def _record(context: PollContext, outcomes: Mapping[HitRow, RemoteHit | CallFailed | None]) -> None:
    """The keys are the rows as they were before the attempt. None discards a plan."""
    before = {hit.id: hit for hit in outcomes}
    with context.store.writing() as session:
        freed, refusals = [], []
        for hit in hits.with_ids(session, before):
            outcome, was_in_doubt = outcomes[before[hit.id]], before[hit.id].attempted_at
            # The call may have come long after its batch began, and listings lag behind the call.
            hit.attempted_at = hit.attempted_at and context.clock()
            if isinstance(outcome, RemoteHit):
                mark_open(hit, outcome)
            elif isinstance(outcome, Refused) and (was_in_doubt or type(outcome) is AlreadyDone):
                # It says nothing about the earlier attempt, so that has to be looked for.
                hit.problem = str(outcome)
            elif outcome is None or isinstance(outcome, OutOfFunds):
                freed += _discard(session, hit).rows
            elif isinstance(outcome, Refused):
                freed += _refused(hit, outcome).rows
                refusals.append(outcome)
        derived_state.refresh_items(session, context.policies, freed)
        nothing_works = len(refusals) >= REFUSALS_TO_HALT and not hits.count(session, *PUBLISHED)
    if nothing_works and len(refusals) == len(outcomes):
        raise EveryHitRefused(
            f"{context.campaign.file}: the marketplace refuses every HIT: {refusals[0]} "
            "Correct the campaign and run it again."
        )
    if refusals:
        refused = count_of(len(refusals), "HIT")
        context.log.warning("The marketplace refused %s. 'status' says why.", refused)


def _discard(session: CampaignSession, hit: HitRow) -> HitRow:
    for row in hit.rows:
        row.shown -= 1
    session.add_to_totals({hits.total_name(hit.compared_type): -1})
    session.delete(hit)
    return hit


def _refused(hit: HitRow, refusal: Refused) -> HitRow:
    hit.state, hit.problem = HitState.REFUSED, str(refusal)
    for row in hit.rows:
        row.refusals += 1
    return hit
