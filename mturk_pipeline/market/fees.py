"""What the marketplace charges on top of rewards and bonuses."""

from dataclasses import dataclass
from decimal import Decimal

from mturk_pipeline.money import round_cents

LARGE_HIT = 10


@dataclass(frozen=True, slots=True)
class FeeSchedule:
    """Rates are shares of the reward. The defaults are Amazon's."""

    rate: Decimal = Decimal("0.2")
    minimum_cents: int = 1
    large_hit_rate: Decimal = Decimal("0.2")
    masters_rate: Decimal = Decimal("0.05")

    def fee_on(self, cents: int, *, assignments: int = 1, masters: bool = False) -> int:
        """The fee on one reward or bonus: the rates are summed, then rounded half up."""
        rate = self.rate
        if assignments >= LARGE_HIT:
            rate += self.large_hit_rate
        if masters:
            rate += self.masters_rate
        return max(round_cents(cents * rate), self.minimum_cents)


AMAZON_FEES = FeeSchedule()
NO_FEES = FeeSchedule(Decimal(0), 0, Decimal(0), Decimal(0))
