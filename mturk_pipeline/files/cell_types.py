"""Convert typed cells to the text that the pipeline stores, and back."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

Value: TypeAlias = (
    str | int | float | Decimal | date | time | timedelta | list[Any] | dict[str, Any] | None
)
# The type of each column that came in typed and is not text, by header. A type is a key of
# `_PARSERS`, and `datetime` may be followed by a space and a time zone.
ColumnTypes: TypeAlias = dict[str, str]

_FINER_THAN_MICROSECONDS = re.compile(r"\.\d{7}")
_MISSING_TYPES = {"NoneType", "NAType", "NaTType"}


@dataclass(frozen=True, slots=True)
class JsonNumber:
    """A number as a JSON file spells it, so that 1e3 and 0.10 stay as typed."""

    text: str


def cell_text(value: object) -> str:
    """A typed cell as it would have been written in a CSV file. A list is its JSON."""
    match value:
        case str():
            return value
        case None:
            return ""
        case JsonNumber():
            return value.text
        case float():
            return "" if value != value else str(value).removesuffix(".0")
        case bool() | list() | tuple() | Mapping():
            return json.dumps(value, ensure_ascii=False, default=json_value)
        case set() | frozenset():
            return cell_text(sorted(value, key=str))
        case bytes():
            return value.decode(errors="replace")
    return _rarer_text(value)


def _rarer_text(value: Any) -> str:
    match value:
        case _ if type(value).__name__ in _MISSING_TYPES:
            return ""
        case datetime() if not value.tzinfo:
            return str(value).removesuffix(" 00:00:00")
        case Decimal():
            return format(value, "f")
    # NumPy's arrays and scalars. Its floats and times print more exactly than they convert.
    if hasattr(value, "ndim") and (value.ndim or value.dtype.kind not in "fM"):
        return cell_text(value.tolist())
    return str(value)


def json_value(value: Any) -> object:
    """For `json.dumps`: a replacement for a value that JSON has no type for."""
    if isinstance(value, JsonNumber):
        return json.loads(value.text)
    return value.tolist() if hasattr(value, "tolist") else cell_text(value)


def _duration(text: str) -> timedelta:
    days, _, clock = text.rpartition(" ")
    hours, minutes, seconds = map(float, clock.split(":"))
    return timedelta(int(days.split()[0]) if days else 0, 3600 * hours + 60 * minutes + seconds)


_PARSERS: dict[str, Callable[[str], Value]] = {
    "boolean": {"true": True, "false": False}.__getitem__,
    "integer": int,
    "float": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "time": time.fromisoformat,
    "duration": _duration,
    "json": json.loads,
}


def known_type(column_type: str) -> str:
    if column_type.partition(" ")[0] not in _PARSERS:
        raise ValueError(f"{column_type!r} is no type. Use one of: {', '.join(_PARSERS)}.")
    return column_type


def typed_value(text: str, column_type: str | None) -> Value:
    """The value that `text` was read from. Text that Python's type cannot hold stays text."""
    if not column_type:
        return text
    if not text:
        return None
    name, _, zone = column_type.partition(" ")
    if name in {"datetime", "time", "duration"} and _FINER_THAN_MICROSECONDS.search(text):
        return text
    try:
        value = _PARSERS[name](text)
        if isinstance(value, datetime) and ("/" in zone or (zone.isalpha() and zone != "UTC")):
            return value.astimezone(ZoneInfo(zone))
    except (ValueError, LookupError, ArithmeticError):
        return text
    return value


def typed_name(name: str, column_type: str | None) -> Any:
    """An id or a class in the type that it came in with. Text such as `007` stays text."""
    value = typed_value(name, column_type) if name and column_type else name
    return value if value is name or cell_text(value) == name else name


def type_of_values(kinds: set[type]) -> str | None:
    """The type of a column whose cells have these Python types, if they have one in common."""
    names = {"str" if issubclass(kind, str) else kind.__name__ for kind in kinds} - _MISSING_TYPES
    found = {_PYTHON_TYPES.get(name.rstrip("0123456789_")) for name in names}
    if found == {"integer", "float"}:
        return "float"
    return found.pop() if len(found) == 1 else None


# By name, so that NumPy's and pandas' types need no import.
_PYTHON_TYPES = {
    "bool": "boolean",
    "int": "integer",
    "float": "float",
    "Decimal": "decimal",
    "date": "date",
    "datetime": "datetime",
    "Timestamp": "datetime",
    "time": "time",
    "timedelta": "duration",
    **dict.fromkeys(["list", "tuple", "set", "frozenset", "dict", "ndarray"], "json"),
}
