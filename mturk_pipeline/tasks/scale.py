"""What a value on a campaign's scale means."""

from mturk_pipeline.campaign.settings import Scale
from mturk_pipeline.tasks.pages import plain_number


def side(value: str | float, scale: Scale) -> int:
    """-1 below the middle, 1 above it, and 0 at it."""
    offset = float(value) - scale.middle
    # The middle of 0.1 to 0.7 is not quite 0.4 in floating point.
    if abs(offset) <= 1e-9 * (scale.max - scale.min):
        return 0
    return 1 if offset > 0 else -1


def stops(scale: Scale) -> int:
    """The number of values that the slider can take."""
    return round((scale.max - scale.min) / scale.step) + 1


def value_in_words(value: str, scale: Scale) -> str:
    return f"{value} on a scale of {plain_number(scale.min)} to {plain_number(scale.max)}"
