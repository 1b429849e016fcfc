"""Validate a campaign and estimate what it will cost. It spends nothing and takes nothing in."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from mturk_pipeline.api.opening import CampaignSource, find, reading
from mturk_pipeline.campaign.documents import DocumentSummary
from mturk_pipeline.campaign.inputs import Inputs, read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.campaign.pages import Page
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect import advice
from mturk_pipeline.collect.budget import assignment_cents, most_marks
from mturk_pipeline.collect.packing import first_hits
from mturk_pipeline.collect.policies import policies_for
from mturk_pipeline.collect.triples import PATIENCE
from mturk_pipeline.consensus.stopping import mean_assignments
from mturk_pipeline.database import sqlite_file
from mturk_pipeline.embedded.prolific_offers import Price, price
from mturk_pipeline.money import in_currency, to_cents, to_dollars
from mturk_pipeline.mturk.endpoints import CLOSURE
from mturk_pipeline.questions.base import Question
from mturk_pipeline.tabular import Summary
from mturk_pipeline.voters.intake import check_models

# The likely cost is that of workers who are right this often.
LIKELY_ACCURACY = 0.9
# What the adaptive policy buys, against the agreement rule on each item alone. See docs/figures.md.
ADAPTIVE_SHARE = 0.65


@dataclass(frozen=True, slots=True, kw_only=True)
class Check(Summary):
    name: str
    items: int
    controls: int
    hits: int
    # In dollars with fees: if workers always agree, as is likely, and at worst. The last two
    # allow for every bonus being earned.
    least_cost: Decimal
    likely_cost: Decimal
    most_cost: Decimal
    budget: Decimal
    hourly_pay: Decimal
    # HITs that a worker does before meeting a control again, if they take them at random.
    hits_before_a_repeat: int | None
    # Rows that will not be published, each with the reason.
    held: Sequence[str]
    notes: Sequence[str]
    # With it, the amounts above are in its currency.
    prolific: Price | None = None
    documents: DocumentSummary | None = None


def check(campaign: CampaignSource) -> Check:
    """Raises `PipelineError` for whatever would keep `run` from starting."""
    campaign = load_campaign(campaign)
    stored_notes, inputs = _check_against_database(campaign), read_inputs(campaign)
    if campaign.tls:
        campaign.tls.files(campaign.file.parent).check()
    hits = {}
    for questions in campaign.forms.values():
        if campaign.task.tutorial:
            Page(campaign, questions).tutorial(str)
        hits[questions[0].name] = first_hits(
            campaign, questions[0], len(inputs.items), len(inputs.controls)
        )
    place = price(campaign) if campaign.prolific else None
    costs = (
        _costs(campaign, campaign.question_named(name), count, place)
        for name, count in hits.items()
    )
    least, likely, most = (sum(each) for each in zip(*costs, strict=True))
    hourly = advice.hourly_cents(to_cents(campaign.hit.reward), campaign.seconds_per_hit) or 0
    hourly = to_cents(place.hourly_pay) if place else hourly
    repeat = advice.hits_before_a_repeat(campaign, len(inputs.controls))
    return Check(
        name=campaign.name,
        items=len(inputs.items) - inputs.twins,
        controls=len(inputs.controls),
        hits=sum(hits.values()),
        least_cost=to_dollars(least),
        likely_cost=to_dollars(likely),
        most_cost=to_dollars(most),
        budget=to_dollars(to_cents(campaign.budget)),
        hourly_pay=to_dollars(hourly),
        hits_before_a_repeat=repeat,
        held=list(dict.fromkeys(inputs.held.values())),
        notes=[
            *stored_notes,
            *inputs.notes,
            *check_models(campaign, inputs),
            *advice.on_pay(campaign, hourly),
            *(advice.on_controls(campaign, len(inputs.controls)) if inputs.controls else ()),
            *_remarks(campaign, inputs, likely),
            *(place.remarks(campaign, min(hits.values()), likely) if place else ()),
        ],
        prolific=place,
        documents=inputs.documents.summary if inputs.documents else None,
    )


def _check_against_database(campaign: Campaign) -> Sequence[str]:
    """Refuse an edit that does not fit the stored votes. Returns any notes."""
    # Checking a campaign for Postgres needs no server.
    if not sqlite_file(campaign.database):
        return ()
    if not (found := find(campaign)).stored:
        return found.notes_on_name()
    with reading(campaign, strict=True):
        return ()


def _costs(
    campaign: Campaign, question: Question, hits: int, place: Price | None
) -> tuple[int, int, int]:
    first = campaign.policy.min_votes
    least = hits * first
    most = least * PATIENCE if question.compares else hits * campaign.policy.max_votes
    policies = [each for each in policies_for(campaign).values() if each.question.required]
    # A HIT that is extended is answered whole, so no vote is saved on its easier items.
    by_item = campaign.policy.name == "adaptive" and not any(each.extends for each in policies)
    likely = least if question.compares else hits * _likely_assignments(campaign, by_item=by_item)
    if by_item:
        # At the least, one vote for each item, nearly all from proven workers.
        terms, first = campaign.adaptive_terms, 1
        fewer = terms.answers_per_vote(proven_only=True) / terms.answers_per_vote(proven_only=False)
        least = math.ceil(hits * fewer)
        likely = max(likely * ADAPTIVE_SHARE, least)
    elif campaign.policy.name == "adaptive":
        first = max(each.first_assignments for each in policies)
        least = hits * first
    if place:
        low, usual, high = place.costs(campaign, hits, least, likely, most)
    else:
        each = assignment_cents(campaign, first)
        aim = to_cents(campaign.policy.target_cost or 0) or round(likely * each)
        low, usual, high = least * each, min(max(aim, least * each), most * each), most * each
    return low, usual + _bonus_cents(campaign, likely), high + _bonus_cents(campaign, most)


def _bonus_cents(campaign: Campaign, assignments: float) -> int:
    if not (bonus := campaign.workers.bonus):
        return 0
    runs = int(assignments * most_marks(campaign) / bonus.controls)
    return runs * campaign.fee_schedule.with_fee(to_cents(bonus.amount))


def _likely_assignments(campaign: Campaign, *, by_item: bool) -> float:
    """For each HIT. The more answers it holds, the more often one of them needs further votes."""
    policy, hit = campaign.policy, campaign.hit
    questions = max(sum(each.required for each in form) for form in campaign.forms.values())
    items = math.ceil(hit.items - hit.controls) if campaign.has_controls else hit.items
    answers = 1 if by_item else items * questions
    rule = policy.model_dump(include={"min_votes", "agreement", "max_votes"})
    return mean_assignments(answers, LIKELY_ACCURACY, **rule)


def _remarks(campaign: Campaign, inputs: Inputs, likely_cents: int) -> Iterator[str]:
    if likely_cents > (budget := to_cents(campaign.budget)):
        yield (
            f"The budget of {in_currency(budget, campaign.currency)} will cover about "
            f"{len(inputs.items) * budget // likely_cents:,} of the {len(inputs.items):,} items. "
            f"All of them need about {in_currency(likely_cents, campaign.currency)}."
        )
    if campaign.marketplace in {"sandbox", "live"}:
        yield CLOSURE
