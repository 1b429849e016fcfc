"""Numbers as people type them, with either decimal mark."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial

from mturk_pipeline.messages import quote

# What statistics packages write for a missing number, in lower case.
NO_NUMBER = {"", "na", "n/a", "nan", "null", "none", "-"}

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)
_GROUPED_BY_COMMAS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+,\d*")
_GROUP_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
# A mark that cannot be grouping thousands: it follows a lone zero, or not three digits follow it.
_DECIMAL_MARK = re.compile(r"(?<=\b0)[.,]|[.,](?=\d)(?!\d{3}(?!\d))")
_THOUSANDS = {mark: re.compile(rf"(?<=\d)[{mark}](?=\d{{3}}(?!\d))") for mark in ".,"}


def parse_number(typed: str, *, decimal_comma: bool = False) -> float:
    """Read `3.5`, `3,5` or `1.234,5`. Raises ValueError with the cause and cure.

    `1,234` could be either, so it is read only where the file is known to use decimal commas.
    """
    if _PLAIN_NUMBER.fullmatch(typed) and math.isfinite(number := float(typed)):
        return number
    text = _GROUP_GAP.sub("", typed.strip().replace("−", "-"))
    if _GROUPED_BY_COMMAS.fullmatch(text) and (text.count(",") > 1 or "." in text):
        text = text.replace(",", "")
    elif _GROUPED_BY_COMMAS.fullmatch(text) and not decimal_comma:
        raise ValueError(
            f"{quote(typed)} could have a decimal comma or a thousands separator. "
            f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
        )
    elif _GROUPED_BY_POINTS.fullmatch(text):
        text = text.replace(".", "")
    text = text.replace(",", ".")
    if not _PLAIN_NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise ValueError(f"{quote(typed)} is not a number. Write one such as 3 or 4.5.")
    return float(text)


def column_parser(cells: Iterable[str], *, decimal_comma: bool) -> Callable[[str], float]:
    """`parse_number` for a column whose other cells may show which mark groups thousands."""
    marks, has_comma = set(), False
    for cell in cells:
        if "," in cell or ("." in cell and "." not in marks):
            marks.update(_DECIMAL_MARK.findall(cell))
            has_comma = has_comma or "," in cell
    if marks == {","}:
        return lambda typed: parse_number(_THOUSANDS["."].sub("", typed), decimal_comma=True)
    if marks == {"."} and has_comma:
        return lambda typed: parse_number(_THOUSANDS[","].sub("", typed))
    return partial(parse_number, decimal_comma=decimal_comma)
