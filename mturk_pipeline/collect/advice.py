"""Warnings about pay and controls, which `check` and `status` share."""

import math
from collections.abc import Iterator

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.money import usd

# Prolific's floor, which is also just above the US federal minimum wage.
FAIR_HOURLY_CENTS = 800
FEW_CONTROLS = 30


def hourly_cents(pay_cents: int, seconds: float) -> int | None:
    return round(pay_cents * 3600 / seconds) if seconds > 0 else None


def on_pay(campaign: Campaign, hourly: int | None) -> Iterator[str]:
    """Volunteers and Prolific's participants are not paid by the HIT's reward."""
    if campaign.hit.reward and not campaign.prolific and hourly and hourly < FAIR_HOURLY_CENTS:
        fair = math.ceil(campaign.hit.reward * 100 * FAIR_HOURLY_CENTS / hourly)
        yield (
            f"Pay is low: {usd(hourly)} an hour. A 'hit.reward' of {usd(fair)} would give "
            f"{usd(FAIR_HOURLY_CENTS)}."
        )


def on_controls(campaign: Campaign, controls: int) -> Iterator[str]:
    if not controls or not campaign.hit.controls:
        yield "No controls are shown, so workers cannot be weighted or excluded by them."
    elif controls < FEW_CONTROLS:
        yield (
            f"Too few controls: with {controls}, workers will soon know them again, and only a "
            f"first answer counts towards a weight. Aim at {FEW_CONTROLS} or more."
        )


def hits_before_a_repeat(campaign: Campaign, controls: int) -> int | None:
    """For a worker who takes HITs at random: the birthday problem's mean, about sqrt(pi n / 2)."""
    if not controls or not campaign.hit.controls:
        return None
    return max(1, round(math.sqrt(math.pi * controls / 2) / campaign.hit.controls))
