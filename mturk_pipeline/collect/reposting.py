"""Decide what becomes of a HIT that is full or has expired: extend, renew or close it."""

from collections.abc import Sequence
from datetime import timedelta

from mturk_pipeline.campaign.settings import LARGE_HIT
from mturk_pipeline.collect import derived_state
from mturk_pipeline.collect.budget import Budget
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.collect.reading import Reading
from mturk_pipeline.mturk.failures import Refused, Unanswered
from mturk_pipeline.mturk.records import RemoteHit
from mturk_pipeline.records import UNFINISHED
from mturk_pipeline.store import hits
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import HitRow, HitState, ItemQuestionRow

# An unsettled item is given up once its HIT has expired this often with no further answer.
LAPSES_TO_GIVE_UP = 3


def decide(context: PollContext, reading: Reading) -> None:
    if not reading.ended:
        return
    with context.store.writing() as session:
        budget = Budget.of(session, context.campaign)
        ended = hits.with_ids(session, reading.ended)
        for hit in ended:
            if hit.state == HitState.OPEN and hit.answered >= hit.max_assignments:
                _extend_or_close(context, session, hit, budget)
            elif hit.state == HitState.WITHDRAWN and _is_over(context, hit, reading):
                hit.state = HitState.CLOSED
        closed = _free_items(context, session, ended)
    _mark_reviewing(context, closed)
    short = (HitState.OPEN, HitState.WITHDRAWN)
    _handle_expired(context, [hit for hit in ended if hit.state in short and not hit.rested_at])


def extend(context: PollContext) -> None:
    """Carry out intended extensions. Reading first makes a repeat safe after the token's day."""

    def send(hit: HitRow) -> RemoteHit:
        remote = context.marketplace.hit(hit.remote_id)
        if remote.status == "Reviewing":
            context.marketplace.set_reviewing(remote.id, revert=True)
        if (further := hit.max_assignments - remote.max_assignments) > 0:
            context.marketplace.extend_hit(
                remote.id, further, f"{hit.token}-to-{hit.max_assignments}"
            )
        return remote

    with context.store.reading() as session:
        intended = hits.in_state(session, HitState.EXTENDING)
    outcomes = {hit.id: each for hit, each in context.each("extend HITs", send, intended).items()}
    if not outcomes:
        return
    with context.store.writing() as session:
        for hit in hits.with_ids(session, outcomes):
            outcome = outcomes[hit.id]
            if hit.state != HitState.EXTENDING or isinstance(outcome, Unanswered):
                continue
            if isinstance(outcome, RemoteHit):
                hit.state = HitState.OPEN
                hit.max_assignments = max(hit.max_assignments, outcome.max_assignments)
            else:
                # Withdrawn and not just closed, in case an earlier attempt worked after all.
                hit.state = HitState.WITHDRAWING


def withdraw(context: PollContext) -> None:
    """Expire the HITs that are no longer wanted, and all of them at a pause or a stop."""
    with context.store.writing() as session:
        if session.campaign.wants_no_hits:
            for hit in hits.in_state(session, HitState.OPEN, HitState.EXTENDING):
                hit.state = HitState.WITHDRAWING
        unwanted = hits.in_state(session, HitState.WITHDRAWING)
    outcomes = context.each(
        "expire HITs", lambda h: context.marketplace.set_expiry(h.remote_id), unwanted
    )
    # A refusal is left to the next reading, which finds the HIT at rest or deleted.
    done = [hit for hit, each in outcomes.items() if each is None or isinstance(each, Refused)]
    if done:
        with context.store.writing() as session:
            for hit in hits.with_items(session, done):
                hit.state = HitState.WITHDRAWN


def room_to_extend(max_assignments: int, wanted: int) -> int:
    """A HIT made with fewer than ten assignments can never reach ten."""
    return wanted if max_assignments >= LARGE_HIT else min(wanted, LARGE_HIT - 1 - max_assignments)


def _extend_or_close(
    context: PollContext, session: CampaignSession, hit: HitRow, budget: Budget
) -> None:
    # Enough for the neediest item, since each assignment answers them all.
    wanted = max(row.wanted for row in hit.rows) * context.policy_of(hit.compared_type).extends
    further = room_to_extend(hit.max_assignments, wanted)
    worthwhile = further and not session.campaign.wants_no_hits and _fit_to_repost(context, hit)
    if worthwhile and budget.buy(further, hit.cost_cents):
        hit.state, hit.max_assignments = HitState.EXTENDING, hit.max_assignments + further
    else:
        hit.state = HitState.CLOSED


def _fit_to_repost(context: PollContext, hit: HitRow) -> bool:
    """Otherwise its items are packed anew, under the campaign's present terms."""
    return hit.terms == context.terms and not hit.proven_only and derived_state.still_serves(hit)


def _is_over(context: PollContext, hit: HitRow, reading: Reading) -> bool:
    """A withdrawn HIT is read once more after a pause, since a last answer may be listed late."""
    if hit.answered >= hit.max_assignments:
        return True
    return hit.rested_at is not None and context.is_listed(hit.rested_at, reading.started_at)


def _free_items(
    context: PollContext, session: CampaignSession, ended: Sequence[HitRow]
) -> list[HitRow]:
    closed = [hit for hit in ended if hit.state == HitState.CLOSED]
    unsettled = (row for hit in closed for row in hit.rows if row.state in UNFINISHED)
    derived_state.refresh_items(session, context.policies, unsettled)
    return closed


def _mark_reviewing(context: PollContext, closed: Sequence[HitRow]) -> None:
    """Takes them off the reviewable list. One that is missed is listed, and marked, again."""
    context.each(
        "put HITs away", lambda hit: context.marketplace.set_reviewing(hit.remote_id), closed
    )


def _handle_expired(context: PollContext, short: Sequence[HitRow]) -> None:
    """These seem ended but lack answers: they have expired, or else a listing is behind."""
    outcomes = context.each(
        "look at HITs", lambda hit: context.marketplace.hit(hit.remote_id), short
    )
    found = {hit.id: each for hit, each in outcomes.items() if isinstance(each, RemoteHit)}
    if not found:
        return
    renewable = []
    with context.store.writing() as session:
        for hit in hits.with_ids(session, found):
            remote = found[hit.id]
            hit.max_assignments, hit.expires_at = remote.max_assignments, remote.expires_at
            lapsed = remote.is_reviewable and remote.expires_at <= context.clock()
            if hit.state == HitState.WITHDRAWN and remote.is_reviewable:
                hit.rested_at = context.clock()
            elif hit.state == HitState.WITHDRAWN and remote.status == "Assignable":
                hit.state = HitState.WITHDRAWING
            elif hit.state == HitState.OPEN and lapsed and _lapse(context, session, hit):
                renewable.append(hit)
    _renew(context, {hit: found[hit.id] for hit in renewable})


def _lapse(context: PollContext, session: CampaignSession, hit: HitRow) -> bool:
    """Whether an expired HIT is to be renewed. If not, it is on its way to being closed."""
    deserted = _without_takers(context, session, hit)
    if not (deserted or session.campaign.wants_no_hits) and _fit_to_repost(context, hit):
        return True
    hit.state, hit.rested_at = HitState.WITHDRAWN, context.clock()
    for row in deserted:
        row.given_up = True
    derived_state.refresh_items(session, context.policies, deserted)
    return False


def _without_takers(
    context: PollContext, session: CampaignSession, hit: HitRow
) -> list[ItemQuestionRow]:
    """Items that have had their first workers, and for which no further one comes."""
    if hit.lapses + 1 < LAPSES_TO_GIVE_UP:
        return []
    unsettled = [row for row in hit.rows if row.wanted]
    asked = hits.workers_by_row(session, [row.id for row in unsettled])
    policy = context.policy_of(hit.compared_type)
    first = min(policy.first_assignments, policy.rule.min_votes)
    return [row for row in unsettled if len(asked.get(row.id, ())) >= first]


def _renew(context: PollContext, expired: dict[HitRow, RemoteHit]) -> None:
    """The same HIT again keeps its workers unique, and its cost is reserved already."""
    expires_at = context.clock() + timedelta(seconds=context.campaign.hit.lifetime_seconds)

    def send(hit: HitRow) -> None:
        if expired[hit].status == "Reviewing":
            context.marketplace.set_reviewing(hit.remote_id, revert=True)
        context.marketplace.set_expiry(hit.remote_id, expires_at)

    outcomes = {
        hit.id: each for hit, each in context.each("renew HITs", send, list(expired)).items()
    }
    if not outcomes:
        return
    with context.store.writing() as session:
        for hit in hits.with_ids(session, outcomes):
            if outcomes[hit.id] is None:
                hit.expires_at, hit.lapses = expires_at, hit.lapses + 1
            elif isinstance(outcomes[hit.id], Refused):
                hit.state = HitState.WITHDRAWING
