"""Mark stretches of an item's text, each with a label. Offsets count code points."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import Any, ClassVar, Self

from mturk_pipeline.consensus.agreement import span_agreement
from mturk_pipeline.consensus.sets_and_spans.partial_credit import span_similarity
from mturk_pipeline.consensus.sets_and_spans.spans import SPAN_METHODS, SpanVotes
from mturk_pipeline.files.cells import match_label
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import CANT_TELL
from mturk_pipeline.questions.classify import labels_among
from mturk_pipeline.questions.partial import NOTHING, PartialCredit, parts
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value

Span = tuple[int, int, str]

# In one answer.
MAX_SPANS = 500
KEYS = ("start", "end", "label")
STRAIGHT_QUOTES = dict.fromkeys(map(ord, "\u201c\u201d\u201e\u00ab\u00bb"), '"')


class Spans(PartialCredit):
    type: str = "spans"

    copies_of_text: ClassVar[int] = 1
    needs_text: ClassVar[bool] = True
    part_columns: ClassVar[tuple[str, ...]] = KEYS
    methods: ClassVar[Mapping[str, Callable[..., Any]]] = SPAN_METHODS
    right_means: ClassVar[str] = "an answer earns its overlap with the control's spans"
    agreement_name: ClassVar[str] = "Span F1 between workers"
    corrects_for_chance: ClassVar[bool] = False

    @classmethod
    def for_votes(cls, cells: Counter[str]) -> tuple[Self, list[str]]:
        counts: Counter[str] = Counter()
        for cell, times in cells.items():
            with suppress(ValueError):  # reading the votes reports it, with its row
                counts.update({label.strip(): times for *_, label in _parse(_as_json(cell))})
        labels, notes = labels_among(counts)
        return cls(labels=labels, cant_tell=CANT_TELL in cells), notes

    def read_field(self, text: str, item: Item) -> Value:
        with suppress(ValueError):
            spans = _parse(text)
            if all(end <= len(item.text) and label in self.labels for _, end, label in spans):
                return _sorted(spans)
        raise ValueError(f"is not a list of up to {MAX_SPANS} labelled spans within the text.")

    def read_cell(self, text: str) -> Value:
        spans = _parse(_as_json(text))
        return _sorted((s, e, match_label(label, self.labels)) for s, e, label in spans)

    def check_fit(self, value: Value, item: Item) -> None:
        """A table of ids and answers has no text to check against."""
        end = max((each[1] for each in parts(value)), default=0)
        if item.text and end > len(item.text):
            raise ValueError(
                f"a span ends at {end}, but the text of {quote(item.id)} has {len(item.text)} "
                "characters. Count code points from 0, with the end excluded."
            )

    def check_item(self, item: Item) -> None:
        if not item.text.strip():
            raise ValueError("it has no text to mark. Fill that in, or delete the row.")

    def typed(self, value: tuple[Any, ...], item: Item) -> list[Any]:
        return [
            {"start": start, "end": end, "label": label, "text": item.text[start:end]}
            for start, end, label in value
        ]

    def with_offsets(self, value: Value, move: Callable[[int, int], tuple[int, int]]) -> Value:
        return _sorted((*move(start, end), label) for start, end, label in parts(value))

    def display(self, value: Value, item: Item) -> str:
        if not isinstance(value, tuple):
            return str(value)
        return ", ".join(f"{label} “{item.text[s:e]}”" for s, e, label in value) or "\N{EM DASH}"

    @property
    def hint(self) -> str:
        example = json.dumps([[0, 5, *self.labels[:1]]], ensure_ascii=False)
        return f"a list of start, end and label, such as {example}, or {NOTHING} for none"

    def similarity(self, one: Collection[Any], other: Collection[Any]) -> float:
        return span_similarity(one, other)

    def guessing_credit(self, truths: Sequence[tuple[Any, ...]]) -> float:
        """What marking nothing earns. A span at random earns next to nothing."""
        return truths.count(()) / max(len(truths), 1)

    def reads_text(self, method: str) -> bool:
        return True

    def arrays(self, votes: VoteColumns) -> SpanVotes:
        number = {label: n for n, label in enumerate(sorted(self.labels))}

        def numbered(value: Value) -> list[tuple[int, int, int]]:
            spans = value if isinstance(value, tuple) else ()
            return [(start, end, number[label]) for start, end, label in spans]

        distinct, truths = list(map(numbered, votes.values)), votes.truths
        return SpanVotes(
            item=votes.item,
            worker=votes.worker,
            answers=[distinct[code] for code in votes.value.tolist()],
            texts=[votes.texts[item] for item in votes.items],
            n_workers=len(votes.workers),
            n_labels=len(number),
            truth={
                at: numbered(truths[name]) for at, name in enumerate(votes.items) if name in truths
            },
        )

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        found, names = SPAN_METHODS[method](self.arrays(votes)), sorted(self.labels)
        return Consensus(
            values=[_sorted((s, e, names[label]) for s, e, label in each) for each in found.spans],
            weight=found.weight,
            support=found.expected_f1,
        )

    def alpha(self, votes: VoteColumns) -> float:
        return span_agreement(list(map(parts, values)) for values in votes.by_item())

    def guess(self, item: Item, rng: Random) -> Value:
        words = [word.span() for word in re.finditer(r"\w+", item.text)]
        chosen = rng.sample(words, min(len(words), rng.randint(0, 2)))
        return _sorted((start, end, rng.choice(self.labels)) for start, end in chosen)

    def mistake(self, truth: Value, item: Item, rng: Random) -> Value:
        """One span is missed, runs on by a word, or has another label."""
        if not (spans := list(parts(truth))):
            return self.guess(item, rng)
        start, end, label = spans.pop(rng.randrange(len(spans)))
        following = re.match(r"\W*\w+", item.text[end:])
        longer = (start, end + (following.end() if following else 0), label)
        relabelled = (start, end, rng.choice(self.labels))
        return _sorted(spans + rng.choice([[], [], [longer], [relabelled]]))


def _sorted(spans: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(sorted(set(spans)))


def _as_json(cell: str) -> str:
    """A spreadsheet curls the quotation marks that are typed, and pandas saves Python's lists."""
    with suppress(ValueError, RecursionError):
        json.loads(cell)
        return cell
    for spelling in (cell, cell.translate(STRAIGHT_QUOTES)):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return json.dumps(ast.literal_eval(spelling))
    return cell


def _parse(text: str) -> list[Span]:
    """From a JSON list of `[start, end, label]`, or of objects with those keys."""
    try:
        given = json.loads(text or NOTHING)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, list):
        raise ValueError(f'{quote(text)} is not a list of spans. Write it as [[0, 5, "label"]].')
    if len(given) > MAX_SPANS:
        raise ValueError(f"an answer has {len(given):,} spans. Keep it to {MAX_SPANS}.")
    return list(map(_span, given))


def _span(given: object) -> Span:
    match [given.get(key) for key in KEYS] if isinstance(given, dict) else given:
        case [bool(), _, _] | [_, bool(), _]:
            pass
        case [int(start), int(end), str(label)] if 0 <= start < end and label.strip():
            return start, end, label
    raise ValueError(
        f"{quote(json.dumps(given, ensure_ascii=False))} is not a span. Give a start from 0, "
        "a greater end, and a label."
    )
