"""What the labels cost, and what workers earned."""

import math
from dataclasses import dataclass
from functools import partial

from mturk_pipeline.money import COINS, in_currency
from mturk_pipeline.report.blocks import Block, Table, Text
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

HOUR_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class Cost:
    # Bonuses and fees included.
    spent_cents: int
    pay_cents: int
    assignments: int
    hours: float
    labels: int
    cents_per_label: float | None
    # The median worker's.
    hourly_pay_cents: int | None
    currency: str
    through_prolific: bool


def measure(data: QuestionData) -> Cost:
    results = data.results
    efforts = results.efforts.values()
    if not efforts and not results.spent_cents:
        raise NotEnoughData("Needs work collected by run. Imported votes come without their cost.")
    labels = data.totals.counts.sources.total()
    return Cost(
        spent_cents=results.spent_cents,
        pay_cents=sum(each.pay_cents for each in efforts),
        assignments=sum(each.assignments for each in efforts),
        hours=math.fsum(each.seconds for each in efforts) / HOUR_SECONDS,
        labels=labels,
        cents_per_label=results.spent_cents / labels if labels else None,
        hourly_pay_cents=results.median_hourly_cents,
        currency=results.campaign.currency,
        through_prolific=results.campaign.prolific is not None,
    )


def show(cost: Cost) -> list[Block]:
    money = partial(in_currency, currency=cost.currency)
    rows = [
        ("Spent, with fees", money(cost.spent_cents)),
        # Prolific pays by the bundle, and has the only record of it.
        *([] if cost.through_prolific else [("Paid to workers", money(cost.pay_cents))]),
        ("Assignments", f"{cost.assignments:,}"),
        ("Hours worked", f"{cost.hours:,.1f}"),
    ]
    if cost.cents_per_label is not None:
        rows.append(("Cost of a label", f"{cost.cents_per_label:,.1f} {COINS[cost.currency]}"))
    if cost.hourly_pay_cents is not None and not cost.through_prolific:
        rows.append(("The median worker's hourly pay", money(cost.hourly_pay_cents)))
    return [
        Table("Money and time", ("Measure", "Value"), rows),
        Text("Pay includes bonuses. Time spent looking for work is not counted.", aside=True),
    ]
