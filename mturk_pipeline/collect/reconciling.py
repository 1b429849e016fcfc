"""Find what the marketplace has and the database lacks: HITs from after a backup, and bonuses."""

import base64
import hashlib
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import derived_state
from mturk_pipeline.collect.budget import assignment_cents
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.records import RemoteBonus, RemoteHit
from mturk_pipeline.store import hits, items, payments, totals
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import (
    PUBLISHED,
    AssignmentRow,
    BonusRow,
    HitRow,
    HitState,
    PlaceRow,
    WorkerRow,
)

# An annotation may have 255 characters. Workers never see it.
PLACES_BYTES, MOST_BYTES_PER_PLACE = 150, 8
HITS_PER_PAGE = 100


def annotation(hit: HitRow) -> str:
    """Its token, and enough of its questions and items to take it in again without its row."""
    names = [item.id for item in hit.items]
    places = base64.b64encode(b"".join(_code(name, len(names)) for name in names)).decode()
    questions = sum({_bit(name) for name in hit.fields})
    return f"{hit.token} {questions:x} {len(names)} {places}"


def token_of(remote: RemoteHit) -> str:
    return remote.annotation.partition(" ")[0]


def adopt_hits(context: PollContext) -> None:
    """After a backup was restored, the marketplace knows HITs and extensions that we do not."""
    unknown, known = _listed(context)
    if not unknown and not known:
        return
    with context.store.writing() as session:
        for hit in hits.with_ids(session, known):
            hit.max_assignments = max(hit.max_assignments, known[hit.id].max_assignments)
        if unknown:
            _adopt(session, context, unknown[::-1])
    if unknown:
        context.log.warning(
            "Took over %s of this campaign that the database lacked, as after restoring a backup.",
            count_of(len(unknown), "HIT"),
        )


def record_bonuses(context: PollContext, closed: Sequence[HitRow]) -> None:
    """Count the bonuses on these HITs that were sent by hand, or since a backup."""
    outcomes = context.each(
        "list bonuses", lambda h: context.marketplace.bonuses(h.remote_id), closed
    )
    found = {hit: each for hit, each in outcomes.items() if isinstance(each, list) and each}
    if not found:
        return
    with context.store.writing() as session:
        assignments = payments.assignments_of(session, found)
        paid: dict[AssignmentRow, list[RemoteBonus]] = defaultdict(list)
        for hit, bonuses in found.items():
            for bonus in bonuses:
                if assignment := assignments.get((hit.id, bonus.assignment_id)):
                    paid[assignment].append(bonus)
        for assignment, bonuses in paid.items():
            _record_unknown(session, context.campaign, assignment, bonuses)


def _record_unknown(
    session: CampaignSession, campaign: Campaign, assignment: AssignmentRow, paid: list[RemoteBonus]
) -> None:
    stored = payments.bonuses_on(session, [assignment.id])
    ours = tuple(f" {session.campaign.tag}-{b.worker_id}-{b.through})" for b in stored)
    others = sorted((b for b in paid if not b.reason.endswith(ours)), key=lambda b: b.granted_at)
    worker = session.get_one(WorkerRow, assignment.worker_id)
    for bonus in others[sum(each.through is None for each in stored) :]:
        cost = campaign.fee_schedule.with_fee(bonus.cents)
        session.add(
            BonusRow(
                campaign_id=session.campaign.id,
                worker_id=worker.id,
                assignment_id=assignment.id,
                amount_cents=bonus.cents,
                cost_cents=cost,
                paid_at=bonus.granted_at,
            )
        )
        worker.pay_cents, worker.cost_cents = (
            worker.pay_cents + bonus.cents,
            worker.cost_cents + cost,
        )


def _listed(context: PollContext) -> tuple[list[RemoteHit], dict[int, RemoteHit]]:
    """This campaign's HITs that have no row, and by row those that have grown."""
    with context.store.reading() as session:
        prefix = f"{session.campaign.tag}-"
        unseen = {hit.id for hit in hits.in_state(session, *PUBLISHED)}
    unknown, grown = [], {}
    ours = (each for each in context.marketplace.all_hits() if each.annotation.startswith(prefix))
    for page in batches(ours, HITS_PER_PAGE):
        with context.store.reading() as session:
            stored = hits.with_tokens(session, map(token_of, page))
        rows = [stored.get(token_of(each)) for each in page]
        for remote, row in zip(page, rows, strict=True):
            if row is None and remote.status != "Disposed":
                unknown.append(remote)
            elif row and remote.max_assignments > row.max_assignments:
                grown[row.id] = remote
        ids = [row.id for row in rows if row]
        unseen.difference_update(ids)
        # A listing with the newest first has nothing new after a whole page of known HITs.
        if not unseen and len(ids) == HITS_PER_PAGE and ids[0] > ids[-1]:
            break
    return unknown, grown


def _adopt(session: CampaignSession, context: PollContext, unknown: Sequence[RemoteHit]) -> None:
    """They are withdrawn, since their terms are unknown, and read and paid like any other."""
    campaign, names = context.campaign, _names(session, unknown)
    adopted = []
    for remote in unknown:
        _, mask, *_ = [*remote.annotation.split(), "0"]
        asked = [each for each in campaign.questions if _bit(each.name) & int(mask, 16)]
        asked = asked[:1] if campaign.task.is_comparison else asked
        rows = [items.named(session, each.name, names[remote]) for each in asked]
        hit = HitRow(
            campaign_id=session.campaign.id,
            compared_type=asked[0].name if asked and campaign.task.is_comparison else "",
            fields={each.name: campaign.task.field_of(each) for each in asked if names[remote]},
            terms="unknown",
            token=token_of(remote),
            state=HitState.WITHDRAWING,
            reward_cents=to_cents(remote.reward),
            cost_cents=assignment_cents(campaign, remote.max_assignments, to_cents(remote.reward)),
            max_assignments=remote.max_assignments,
            lifetime_seconds=campaign.hit.lifetime_seconds,
            planned_at=context.clock(),
            mturk_id=remote.id,
            type_id=remote.type_id,
            group_id=remote.group_id,
            expires_at=remote.expires_at,
            places=[
                PlaceRow(position=position, row=each[name])
                for each in rows
                for position, name in enumerate(names[remote], 1)
            ],
        )
        session.add(hit)
        adopted += hit.rows
    for row in adopted:
        row.shown += 1
    derived_state.refresh_items(session, context.policies, adopted)
    totals.recount_campaign(session)


def _names(session: CampaignSession, unknown: Sequence[RemoteHit]) -> Mapping[RemoteHit, list[str]]:
    """The ids of each HIT's items, or none unless every one is certain."""
    codes = {remote: _codes(remote.annotation) for remote in unknown}
    fitting: dict[bytes, list[str]] = {code: [] for each in codes.values() for code in each}
    sizes = {len(each) for each in codes.values() if each}
    for item in items.all_items(session):
        for code in {_code(item.id, size) for size in sizes} & fitting.keys():
            fitting[code].append(item.id)
    return {
        remote: [fitting[code][0] for code in each]
        if all(len(fitting[c]) == 1 for c in each)
        else []
        for remote, each in codes.items()
    }


def _codes(text: str) -> list[bytes]:
    """A HIT of release 1.0.0 has none."""
    if len(parts := text.split()) < 4:
        return []
    joined, size = base64.b64decode(parts[3]), len(_code("", int(parts[2])))
    return [joined[start : start + size] for start in range(0, len(joined), size)]


def _code(name: str, places: int) -> bytes:
    return hashlib.sha256(name.encode()).digest()[
        : min(PLACES_BYTES // places, MOST_BYTES_PER_PLACE)
    ]


def _bit(question: str) -> int:
    return 1 << zlib.crc32(question.encode()) % 48
