"""Find what the marketplace has and the database lacks: HITs from after a backup, and bonuses."""

import base64
import hashlib
import zlib
from collections.abc import Mapping, Sequence

from mturk_pipeline.collect import bonuses, derived_state, recording
from mturk_pipeline.collect.budget import assignment_cents
from mturk_pipeline.collect.poll_context import PollContext
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import to_cents
from mturk_pipeline.mturk.records import RemoteHit
from mturk_pipeline.store import hits, items, totals
from mturk_pipeline.store.sessions import CampaignSession, batches
from mturk_pipeline.store.tables import (
    PUBLISHED,
    HitRow,
    HitState,
    PlaceRow,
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


def mark_open(hit: HitRow, remote: RemoteHit) -> None:
    hit.state, hit.problem, hit.expires_at = HitState.OPEN, None, remote.expires_at
    hit.mturk_id, hit.type_id, hit.group_id = remote.id, remote.type_id, remote.group_id


def adopt_hits(context: PollContext) -> None:
    """A restored backup lacks the HITs, extensions and bonuses that came after it."""
    unknown, ahead = _listed(context)
    if not unknown and not ahead:
        return
    with context.store.writing() as session:
        for hit in hits.with_ids(session, ahead):
            _catch_up(context, hit, ahead[hit.id])
        if unknown:
            _adopt(session, context, unknown[::-1])
        reviewed = [each.id for each in (*unknown, *ahead.values()) if each.reviewed]
        worked_on = hits.with_mturk_ids(session, reviewed)
    if unknown:
        context.log.warning(
            "Took over %s of this campaign that the database lacked, as after restoring a backup.",
            count_of(len(unknown), "HIT"),
        )
    if context.campaign.workers.bonus:
        _adopt_bonuses(context, worked_on)


def record_bonuses(context: PollContext, answered: Sequence[HitRow]) -> None:
    """Count the bonuses on these HITs that were sent by hand, or since a backup."""
    outcomes = context.each(
        "list bonuses", lambda h: context.marketplace.bonuses(h.remote_id), answered
    )
    if found := {hit: each for hit, each in outcomes.items() if isinstance(each, list) and each}:
        with context.store.writing() as session:
            bonuses.record_listed(session, context.campaign, found)


def _adopt_bonuses(context: PollContext, worked_on: Sequence[HitRow]) -> None:
    """Before any is paid, since the answers that are read again earn their bonuses again."""
    marketplace = context.marketplace
    listed = {hit: marketplace.bonuses(hit.remote_id) for hit in worked_on}
    if paid := {hit: each for hit, each in listed.items() if each}:
        answers = {hit: marketplace.assignments(hit.remote_id, expected=0) for hit in paid}
        recording.record_answers(context, answers, paid)


def _listed(context: PollContext) -> tuple[list[RemoteHit], dict[int, RemoteHit]]:
    """This campaign's HITs that have no row, and by row those that are ahead of theirs."""
    with context.store.reading() as session:
        prefix = f"{session.campaign.tag}-"
        unseen = {hit.id for hit in hits.in_state(session, *PUBLISHED)}
    unknown, ahead = [], {}
    ours = (each for each in context.marketplace.all_hits() if each.annotation.startswith(prefix))
    for page in batches(ours, HITS_PER_PAGE):
        with context.store.reading() as session:
            stored = hits.with_tokens(session, map(token_of, page))
        rows = [stored.get(token_of(each)) for each in page]
        for remote, row in zip(page, rows, strict=True):
            if remote.status == "Disposed":
                continue
            if row is None:
                unknown.append(remote)
            elif _is_ahead(remote, row):
                ahead[row.id] = remote
        ids = [row.id for row in rows if row]
        unseen.difference_update(ids)
        # A listing with the newest first has nothing new after a whole page of known HITs.
        if not unseen and len(ids) == HITS_PER_PAGE and ids[0] > ids[-1]:
            break
    return unknown, ahead


def _is_ahead(remote: RemoteHit, row: HitRow) -> bool:
    return (
        row.state == HitState.PLANNED
        or remote.max_assignments > row.max_assignments
        or (row.state in PUBLISHED and remote.reviewed > row.answered)
        # It was closed since, so it is not on offer and no listing would show that it has ended.
        or (row.state == HitState.OPEN and remote.status == "Reviewing")
    )


def _catch_up(context: PollContext, hit: HitRow, remote: RemoteHit) -> None:
    hit.max_assignments = max(hit.max_assignments, remote.max_assignments)
    if hit.state != HitState.PLANNED:
        hit.expires_at = remote.expires_at
    elif remote.reviewed:
        # Taken over like an unknown HIT, so that its bonuses are found before any is paid.
        mark_open(hit, remote)
        hit.state = HitState.WITHDRAWING
    else:
        # So that it is looked for, and not made again.
        hit.attempted_at = hit.attempted_at or context.clock()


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
