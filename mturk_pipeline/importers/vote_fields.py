"""The columns that a file of votes may have, and how their cells are read."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime

import dateutil.parser

from mturk_pipeline.files.cells import label_key
from mturk_pipeline.files.numbers import NO_NUMBER, parse_number
from mturk_pipeline.messages import quote
from mturk_pipeline.records import Confidence

# For each role, the headers that are tried in order. Ours come first, then crowd-kit's.
USUAL_HEADERS = {
    "item": ("item", "item_id", "task", "task_id", "unit_id", "question", "id"),
    "worker": ("worker", "worker_id", "performer", "annotator", "annotator_id", "rater", "coder"),
    "label": ("label", "score", "answer", "vote", "rating", "response", "winner"),
    "left": ("left", "winner"),
    "right": ("right", "loser"),
    "confidence": ("confidence",),
    "seconds": ("seconds", "work_time_in_seconds"),
    "time": ("submit_time", "submitted_at", "submitted", "timestamp", "created_at", "time"),
    "question": ("question",),
}

# Hours from UTC. MTurk's site wrote Pacific time.
_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "PST": -8,
    "PDT": -7,
    "EST": -5,
    "EDT": -4,
    "CET": 1,
    "CEST": 2,
}
_DAY_AND_MONTH = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-]\d\d")


def parse_confidence(cell: str) -> float:
    word = label_key(cell.replace("_", " ")).removesuffix(" confident")
    if word in NO_NUMBER:
        return math.nan
    if word in tuple(Confidence):
        return Confidence(word).number
    try:
        number = parse_number(word.removesuffix("%"), decimal_comma=True)
    except ValueError:
        number = math.nan
    number /= 100 if word.endswith("%") else 1
    if not 0 <= number <= 1:
        raise ValueError(
            f"{quote(cell)} is not a confidence. Use very, somewhat, not, or a number up to 1."
        )
    return max(number, Confidence.NOT.number)


def parse_seconds(cell: str, number: Callable[[str], float]) -> float:
    if cell.casefold() in NO_NUMBER:
        return math.nan
    seconds = number(cell)
    # Clocks that were put back leave such times in real archives.
    return seconds if seconds >= 0 else math.nan


def is_day_first(cells: Iterable[str]) -> bool | None:
    """Whether dates such as 3/4/2024 start with the day, if one of them shows it."""
    for found in filter(None, map(_DAY_AND_MONTH.match, cells)):
        if max(first := int(found[1]), int(found[2])) > 12:
            return first > 12
    return None


def parse_time(cell: str, *, day_first: bool | None) -> float:
    """Seconds since 1970, from that number or from a date. A time without a zone is in UTC."""
    if not cell:
        return math.nan
    if re.fullmatch(r"[0-9]{9,19}(\.[0-9]+)?", cell):
        return float(cell)
    moment = _date(cell, day_first)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _date(cell: str, day_first: bool | None) -> datetime:
    with suppress(ValueError):  # much the quicker way
        return datetime.fromisoformat(cell)
    cause, is_short = "is not a time", _DAY_AND_MONTH.match(cell) is not None
    if is_short and day_first is None:
        cause = "may start with the day or the month"
    elif is_short or re.search(r"\d{4}\D+\d\d?\D+\d|\d\D+\d{4}\b(?<!\.\d{4})", cell):
        # dateutil would make a date of today's month out of any lone number.
        with suppress(ValueError, ArithmeticError, KeyError):
            swaps = is_short and day_first
            moment: datetime = dateutil.parser.parse(cell, dayfirst=swaps, tzinfos=_zone)
            return moment
    raise ValueError(f"{quote(cell)} {cause}. Write it as 2024-01-31 14:05:00.")


def _zone(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None or not name else 3600 * _ZONES[name]
