"""A campaign's progress, spending and problems, from running totals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import advice
from mturk_pipeline.collect.progress import (
    SHORT_OF_FUNDS,
    Outcome,
    explanation,
    idle_workers_note,
    is_overdue,
    outcome_of,
    small_crowd_note,
)
from mturk_pipeline.market.prolific.summary import Recruiting
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.money import to_cents, to_dollars
from mturk_pipeline.records import CROWD_SUFFIX, State
from mturk_pipeline.results.accuracy import LabelAccuracy
from mturk_pipeline.results.models import ModelStatus, model_statuses, notes_on_models
from mturk_pipeline.store import hits, items, payments, workers
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import LIVE, HitState, WorkerRow
from mturk_pipeline.tabular import Summary

EXAMPLES_SHOWN = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class Status(Summary):
    name: str
    outcome: Outcome
    polled_at: datetime | None
    # The user's items, without twins. One is settled when all its required questions are.
    items: int
    settled: int
    disputed: int
    unclear: int
    posted: int
    waiting: int
    held: int
    controls: int
    # The ids of the controls that good workers mostly miss.
    doubtful_controls: Sequence[str]
    # Those that count: `votes` on items, `control_votes` on controls.
    votes: int
    control_votes: int
    # Those who have answered, and those of them who are excluded.
    workers: int
    excluded_workers: int
    open_hits: int
    assignments: int
    unreviewed_assignments: int
    rejected_assignments: int
    # With fees and bonuses. `reserved` is what open HITs could still cost.
    spent: Decimal
    reserved: Decimal
    budget: Decimal
    currency: str
    hourly_pay: Decimal | None
    # Set aside so that the rest could go on.
    unreadable_answers: int
    refused_hits: int
    deleted_hits: int
    notes: Sequence[str]
    # Of the first question that has classes. Only `status` works it out.
    accuracy: LabelAccuracy | None = None
    # Its name, where there are several questions.
    accuracy_question: str | None = None
    # What they cost is part of `spent`.
    models: Sequence[ModelStatus] = ()
    # With models: the labels from `people`, a `model` or `both`. Only `status` works them out.
    sources: Mapping[str, int] = field(default_factory=dict)
    sources_by_question: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    # With it, `spent` and `reserved` are what Prolific charges.
    prolific: Recruiting | None = None


def read_status(session: CampaignSession, campaign: Campaign, notes: Sequence[str] = ()) -> Status:
    states, outcome = items.count_by_state(session), outcome_of(session)
    crowd = [worker for worker in workers.all_workers(session) if worker.has_answered]
    counted = [worker for worker in crowd if not worker.excluded]
    controls = items.count_controls(session, campaign.questions[0].name)
    doubtful = [row.name for q in campaign.questions for row in items.doubtful(session, q.name)]
    doubtful = list(dict.fromkeys(doubtful))
    hourly = advice.hourly_cents(sum(w.pay_cents for w in crowd), sum(w.seconds for w in crowd))
    return Status(
        name=campaign.name,
        outcome=outcome,
        polled_at=session.campaign.polled_at,
        items=sum(states.values()),
        settled=states[State.SETTLED],
        disputed=states[State.DISPUTED],
        unclear=states[State.UNCLEAR],
        posted=states[State.POSTED],
        waiting=states[State.WAITING],
        held=states[State.HELD],
        controls=controls,
        doubtful_controls=doubtful,
        votes=sum(worker.votes for worker in counted),
        control_votes=sum(worker.control_votes for worker in counted),
        workers=len(crowd),
        excluded_workers=len(crowd) - len(counted),
        open_hits=hits.count(session, *LIVE),
        assignments=sum(worker.assignments for worker in crowd),
        unreviewed_assignments=len(payments.unreviewed(session)),
        rejected_assignments=sum(worker.rejected for worker in crowd),
        spent=to_dollars(payments.spent_cents(session)),
        reserved=to_dollars(payments.reserved(session)[1]),
        budget=to_dollars(to_cents(campaign.budget)),
        currency=campaign.currency,
        hourly_pay=None if hourly is None else to_dollars(hourly),
        unreadable_answers=sum(worker.unreadable for worker in crowd),
        refused_hits=hits.count(session, HitState.REFUSED),
        deleted_hits=hits.count(session, HitState.MISSING),
        models=model_statuses(session),
        notes=[
            *notes,
            *filter(None, [_why_it_waits(session, campaign, outcome)]),
            *notes_on_models(session),
            *_on_doubtful(doubtful),
            *_on_crowd_controls(session, campaign),
            *_on_cant_tell(counted),
            *_set_aside(session, states[State.HELD]),
            *advice.on_pay(campaign, hourly),
            *advice.on_controls(campaign, controls),
        ],
    )


def _on_doubtful(controls: Sequence[str]) -> Iterator[str]:
    if controls:
        yield (
            f"Good workers mostly miss {count_of(len(controls), 'control')}, which may be wrong: "
            f"{listing(controls)}. Nobody is marked by a doubtful control until you correct it in "
            "its file, or confirm it with 'disputed' and 'decide'."
        )


def _on_crowd_controls(session: CampaignSession, campaign: Campaign) -> Iterator[str]:
    rows = items.controls(session, campaign.questions[0].name) if campaign.crowd_controls else ()
    if count := sum(row.name.endswith(CROWD_SUFFIX) for row in rows):
        yield f"The crowd labelled {count:,} of the controls. No accuracy is stated from those."


def _on_cant_tell(crowd: Sequence[WorkerRow]) -> Iterator[str]:
    if names := [worker.name for worker in advice.often_cant_tell(crowd)]:
        yield (
            f'{listing(names)} said "can\'t tell" far more often than the others. '
            "'workers --exclude' keeps a worker out."
        )


def _why_it_waits(session: CampaignSession, campaign: Campaign, outcome: Outcome) -> str | None:
    if ending := explanation(outcome, campaign):
        return ending
    if (polled_at := session.campaign.polled_at) and is_overdue(campaign, polled_at):
        return (
            "No daemon is polling this campaign, so nothing is collected or paid. 'run' resumes "
            "it. If a daemon is running, its log says what is wrong."
        )
    if session.campaign.paused:
        return "Paused, so no HIT is on offer. 'resume' ends the pause."
    if session.campaign.out_of_funds:
        return SHORT_OF_FUNDS
    return (
        None
        if campaign.prolific
        else small_crowd_note(session, campaign) or idle_workers_note(session, campaign)
    )


def _set_aside(session: CampaignSession, held: int) -> Iterator[str]:
    for answer in payments.unreadable(session, EXAMPLES_SHOWN):
        yield f"Assignment {answer.mturk_id} is unreadable, so its votes are bought again: " + str(
            answer.problem
        )
    for reason in dict.fromkeys(
        hit.problem for hit in hits.in_state(session, HitState.REFUSED)[-EXAMPLES_SHOWN:]
    ):
        yield f"The marketplace refused a HIT: {reason}"
    for item in items.held(session, EXAMPLES_SHOWN):
        yield item.hold or (
            f"Item '{item.name}' is held, because every HIT with it was refused. "
            "It is tried again at the next 'run', or when the campaign's files change."
        )
    if (unlisted := held - EXAMPLES_SHOWN) > 0:
        yield f"Held too: {count_of(unlisted, 'more item')}. 'check' names any with an identifier."
    if deleted := hits.count(session, HitState.MISSING):
        yield (
            f"Someone else deleted {count_of(deleted, 'HIT')}. Their items were posted again, and "
            "their cost stays reserved, since work that we never saw may have been paid for."
        )
    if given_up := items.count_given_up(session):
        yield (
            f"The crowd was too small to settle {count_of(given_up, 'item')}, now disputed: no "
            "further worker came. They are tried again when the campaign's files change."
        )
    for bonus in payments.unpaid_bonuses(session):
        if bonus.problem:
            yield f"A bonus for worker {bonus.worker.name} was refused: {bonus.problem}"
