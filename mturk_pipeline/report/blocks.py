"""What a section can put on the page. Every string is plain text, which the page escapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes

MISSING = "–"


@dataclass(frozen=True, slots=True)
class Text:
    """A paragraph. An aside is set smaller, for method and caveats."""

    text: str
    aside: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """The first `text_columns` are set flush left, and the rest as numbers."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(frozen=True, slots=True)
class Plot:
    """`alt` tells a reader who cannot see the plot what it shows, figures included."""

    caption: str
    alt: str
    draw: Callable[[Axes], None]


Block = Text | Table | Plot


def percent(share: float | None, digits: int = 1) -> str:
    return MISSING if share is None else f"{share:.{digits}%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return MISSING if value is None else f"{value:z.{digits}f}"


def points(difference: float) -> str:
    """The size of a difference between two shares, in percentage points."""
    return f"{abs(difference) * 100:.1f} points"


def interval(low: float | None, high: float | None) -> str:
    return MISSING if low is None else f"{percent(low)} to {percent(high)}"
