"""Turn answers as other tools write them into the cells that a question reads."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

from mturk_pipeline.files.cell_types import cell_text
from mturk_pipeline.files.cells import label_key
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.multilabel import SEPARATORS

# The keys under which tools wrap a single answer.
WRAPPERS = ("choices", "rating", "number", "selected", "entities", "text", "datetime", "label")
START_KEYS = ("start", "start_offset", "startOffset", "offset")
END_KEYS = ("end", "end_offset", "endOffset")

_ASTRAL_OR_CRLF = re.compile("[\U00010000-\U0010ffff]|\r\n")
Span = list[int | str]


def plain_answer(cell: str, texts: Sequence[str] = (), *, counts_utf16: bool = False) -> str:
    """One label or number bare, several labels as a JSON list, and spans as a list of triples.

    `texts` are those that spans may lie in, the likeliest first. Other cells stay as they are.
    """
    if cell.startswith(("[", "{")):
        with suppress(ValueError, TypeError, LookupError, RecursionError):
            parts = list(_parts(json.loads(cell), texts, counts_utf16))
            return parts[0] if len(parts) == 1 and isinstance(parts[0], str) else cell_text(parts)
    return cell


def _parts(value: Any, texts: Sequence[str], counts_utf16: bool) -> Iterator[str | Span]:
    """Raises ValueError for what is no answer to any of our questions, such as a drawn box."""
    match value:
        case [int(start), int(end), str(label)]:
            yield [*_offsets(start, end, None, texts, counts_utf16), label]
        case [{"rank": _, "value": _}, *_]:
            best = min(each["rank"] for each in value if each["rank"] is not None)
            firsts = [each["value"] for each in value if each["rank"] == best]
            yield firsts[0] if len(firsts) == 1 else "tie"
        case list():
            for each in value:
                yield from _parts(each, texts, counts_utf16)
        case dict() if not value.keys().isdisjoint(START_KEYS):
            yield from _spans(value, texts, counts_utf16)
        case dict():
            yield from _parts(_unwrapped(value), texts, counts_utf16)
        case _ if value is not None:
            yield cell_text(value)


def _unwrapped(value: Mapping[str, Any]) -> Any:
    if "taxonomy" in value:
        return [" / ".join(path) for path in value["taxonomy"]]
    if all(isinstance(each, bool) for each in value.values()):
        return [name for name, is_ticked in value.items() if is_ticked]
    if len(value) == 1 and (key := next(iter(value))) in WRAPPERS:
        return value[key]
    raise ValueError


def _spans(span: Mapping[str, Any], texts: Sequence[str], counts_utf16: bool) -> Iterator[Span]:
    start = next(span[key] for key in START_KEYS if key in span)
    end = next((span[key] for key in END_KEYS if key in span), None) or start + span["length"]
    if not (isinstance(start, int) and isinstance(end, int)):  # in audio, or in HTML
        raise ValueError
    offsets = _offsets(start, end, span.get("text"), texts, counts_utf16)
    return ([*offsets, label] for label in span.get("labels") or [span["label"]])


def _offsets(
    start: int, end: int, marked: str | None, texts: Sequence[str], counts_utf16: bool
) -> tuple[int, int]:
    """In code points. Versions of one tool count differently, so the marked words decide."""
    if not any(map(_ASTRAL_OR_CRLF.search, texts)):
        return start, end
    if not marked:
        return _recounted(texts[0], start, end, utf16=counts_utf16, crlf=2) or (start, end)
    words = marked.replace("\\n", "\n").split()
    for text in texts:
        for utf16, crlf in ((False, 2), (True, 2), (False, 1), (True, 1)):
            found = _recounted(text, start, end, utf16=utf16, crlf=crlf)
            if found and text[slice(*found)].replace("\\n", "\n").split() == words:
                return found
    return start, end


def _recounted(
    text: str, start: int, end: int, *, utf16: bool, crlf: int
) -> tuple[int, int] | None:
    """From offsets in which `\\r\\n` took `crlf` places, and with `utf16` an emoji took two."""
    widths = (
        crlf - 1 if text.startswith("\r\n", at) else 1 + (utf16 and letter > "\uffff")
        for at, letter in enumerate(text)
    )
    places = list(accumulate(widths, initial=0))
    return (places.index(start), places.index(end)) if start in places and end in places else None


def takes_several(question: Question) -> bool:
    """Whether an answer is any number of labels or spans, so that a blank one says "none"."""
    return "" not in question.blank_cells


def labels_of(question: Question) -> Sequence[str]:
    return question.classes or getattr(question, "labels", ())


def is_list(cell: str) -> bool:
    return cell.startswith('["') and cell.endswith('"]')


def is_spans(cell: str) -> bool:
    return re.match(r'\[\[\d+, \d+, "', cell) is not None


def separator_among(cells: Collection[str], labels: Collection[str]) -> str | None:
    """What joins several labels in these cells, if anything does.

    It does if its parts are the known `labels`, or with none known, are also in other cells.
    """
    known = set(map(label_key, labels))
    for separator in (each for each in SEPARATORS if any(each in cell for cell in cells)):
        sets = {cell: _split(cell, separator) for cell in cells if not is_list(cell)}
        joined = [cell for cell, parts in sets.items() if len(parts) > 1]
        joined = [cell for cell in joined if label_key(cell) not in known]
        seen = known or {next(iter(parts)) for parts in sets.values() if len(parts) == 1}
        if any(sets[cell] <= seen for cell in joined) or _reordered(joined, separator):
            return separator
        if separator in "|\n" and joined:
            return separator
    return None


def joined_by_bars(cells: Iterable[str], separator: str, labels: Collection[str]) -> list[str]:
    return [
        cell if cell in labels or is_list(cell) else cell.replace(separator, "|") for cell in cells
    ]


def why_not_classes(cells: Collection[str]) -> str | None:
    """The cause and cure, if these answers cannot be one class each."""
    if spans := next(filter(is_spans, cells), None):
        return f"answers such as {quote(spans)} are spans. Give --task spans."
    if other := next((cell for cell in cells if cell.startswith(('[{"', '{"'))), None):
        return f"answers such as {quote(other)} fit no question type. Give --column label=HEADER."
    several = [cell for cell in cells if is_list(cell) or "\n" in cell]
    for separator in SEPARATORS:
        several += _reordered([cell for cell in cells if separator in cell], separator)
    if several:
        return f"answers such as {quote(several[0])} are sets of labels. Give --task multilabel."
    return None


def _split(cell: str, separator: str) -> frozenset[str]:
    return frozenset(filter(None, map(label_key, cell.split(separator))))


def _reordered(cells: Collection[str], separator: str) -> list[str]:
    """The cells that have another cell's words in another order. `1,2` may be a number."""
    orders: dict[frozenset[str], dict[tuple[str, ...], str]] = defaultdict(dict)
    for cell in cells:
        parts = tuple(filter(None, map(label_key, cell.split(separator))))
        if separator != "," or not "".join(parts).isdigit():
            orders[frozenset(parts)][parts] = cell
    return [cell for each in orders.values() if len(each) > 1 for cell in each.values()]
