"""Turn the policy's orders into committed intents, within the budget and the bound on open HITs."""

import dataclasses
import math
import secrets
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from mturk_pipeline.collect import derived_state, qualifications
from mturk_pipeline.collect.budget import Budget, assignment_cents
from mturk_pipeline.collect.packing import Packer
from mturk_pipeline.collect.policies.base import Order
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.files.images import fingerprint
from mturk_pipeline.money import to_cents
from mturk_pipeline.records import UNFINISHED, State
from mturk_pipeline.store import hits, items
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import LIVE, HitRow, HitState, PlaceRow

# Keeps one poll short, so that answers are still collected and Ctrl-C is heard.
HITS_PER_POLL = 400


def plan(context: PollContext) -> int:
    """Returns the number of HITs planned."""
    with context.store.writing() as session:
        if not items.any_in_state(session, *UNFINISHED):
            derived_state.catch_up(session, context.policies)
        live = hits.count(session, *LIVE)
        waiting = items.any_in_state(session, State.WAITING)
        unsettled = items.any_in_state(session, *UNFINISHED)
        # While funds are short, one HIT is enough to learn whether they still are.
        most = 1 if session.campaign.out_of_funds else HITS_PER_POLL
        room = min(context.campaign.hit.max_open - live, most)
        if live and not unsettled:
            # What is left holds only controls.
            for hit in hits.in_state(session, HitState.OPEN):
                hit.state = HitState.WITHDRAWING
        if session.campaign.wants_no_hits or not waiting or room <= 0:
            session.campaign.out_of_budget = False
            return 0
        orders = _affordable_orders(context, session, room, live)
        _commit_to(context, session, orders)
        if not (orders or live or session.campaign.out_of_budget):
            _give_up_on_the_rest(context, session)
        return len(orders)


def _affordable_orders(
    context: PollContext, session: CampaignSession, room: int, live: int
) -> list[Order]:
    budget, taken = Budget.of(session, context.campaign), list[Order]()
    if cost := assignment_cents(context.campaign, 1):
        room = min(room, max(budget.left_cents, 0) // cost + 1)
    extends = any(
        context.policy_of(compared_type).extends for compared_type in context.campaign.forms
    )
    session.campaign.out_of_budget = False
    for order in islice(_orders_in_turn(context, session, room), room):
        # Keep back an assignment for each live HIT, or the money would end with many half done.
        keep = cost * (live + len(taken)) if extends else 0
        each = assignment_cents(context.campaign, order.assignments)
        if not budget.buy(order.assignments, each, keep_cents=keep):
            session.campaign.out_of_budget = True
            break
        taken.append(order)
    return taken


def _orders_in_turn(context: PollContext, session: CampaignSession, room: int) -> Iterator[Order]:
    """The question types of a comparison share the open HITs and the money evenly."""
    campaign = context.campaign
    share = math.ceil(campaign.hit.max_open / len(campaign.forms))
    streams = [
        context.policy_of(compared_type).orders(
            session, Packer(session, campaign, compared_type), limit
        )
        for compared_type in campaign.forms
        if (limit := min(room, share - hits.count(session, *LIVE, compared_type=compared_type))) > 0
    ]
    return (order for turn in zip_longest(*streams) for order in turn if order)


def _commit_to(context: PollContext, session: CampaignSession, orders: Sequence[Order]) -> None:
    rows = [row for order in orders for row in order.places]
    if len(context.policies) > 1:
        rows = items.of_items(session, {row.item_id for row in rows})
    by_key = {(row.item_id, row.question): row for row in rows}
    # Controls recur, though one made of an item keeps a state for questions it does not check.
    asked_once = [row.id for row in rows if row.shown and row.state and not row.item.is_control]
    earlier = hits.workers_by_row(session, asked_once)
    for row in rows:
        if row.item.images and not (row.shown or row.answered or row.item.is_control):
            # Until workers have seen it, an image may be replaced.
            row.item.fingerprint = fingerprint(row.item.images, context.campaign.file.parent)
    for order in orders:
        places = [
            PlaceRow(position=position, row=by_key[row.item_id, question.name])
            for position, row in enumerate(order.places, 1)
            for question in order.questions
        ]
        kept_out = set[int]().union(*(earlier.get(place.row.id, ()) for place in places))
        hit = _hit(context, session, order, set() if order.questions[0].compares else kept_out)
        hit.places = places
        session.add(hit)
        session.add_to_totals({hits.total_name(hit.compared_type): 1})
        for row in hit.rows:
            row.shown += 1
            if row.state == State.WAITING:
                row.state = State.POSTED
    derived_state.combine_states(session, rows)


def _hit(
    context: PollContext, session: CampaignSession, order: Order, kept_out: set[int]
) -> HitRow:
    campaign = context.campaign
    compared_type = order.questions[0].name if campaign.task.is_comparison else ""
    requirements = qualifications.requirements(
        campaign, compared_type, proven_only=order.proven_only, kept_out=kept_out
    )
    return HitRow(
        campaign_id=session.campaign.id,
        compared_type=compared_type,
        fields={each.name: campaign.task.field_of(each) for each in order.questions},
        terms=context.terms,
        token=f"{session.campaign.tag}-{secrets.token_hex(12)}",
        state=HitState.PLANNED,
        reward_cents=to_cents(campaign.hit.reward),
        cost_cents=assignment_cents(campaign, order.assignments),
        max_assignments=order.assignments,
        lifetime_seconds=order.lifetime_seconds or campaign.hit.lifetime_seconds,
        proven_only=order.proven_only,
        requirements=[dataclasses.asdict(each) for each in requirements],
        planned_at=context.clock(),
    )


def _give_up_on_the_rest(context: PollContext, session: CampaignSession) -> None:
    """The policy has nothing left to ask, as when a tiny crowd can only repeat itself."""
    for question in (each for each in context.campaign.questions if each.required):
        stranded = items.in_state(session, State.WAITING, question.name)
        for row in stranded:
            row.given_up = True
        derived_state.refresh_items(session, context.policies, stranded)
