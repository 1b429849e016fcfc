"""What the texts say about spans, learnt from the crowd's spans in other items.

Everything is made of characters and their Unicode categories, so no script needs spaces.
"""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from unicodedata import category
from zlib import crc32

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mturk_pipeline.consensus.sets_and_spans.span_sites import Span
from mturk_pipeline.consensus.votes import Floats, Ints

N_CUES = 11
PIECE = re.compile(r"\w{1,6}")
# A cue's value starts as if seen on this many spans like the average one.
PRIOR_SPANS = 2.0
# One weight is fitted for each cue, and a sample of the spans does that as well as all of them.
MOST_FITTED = 10_000
# Phrases are looked up by their first characters. Long ones hardly recur.
SHORTEST, LONGEST = 2, 40

# The text, and whether it has a letter or digit just before it and just after it. Those keep a word
# from matching part of a longer one, and cost text without spaces only some matches.
Phrase = tuple[str, bool, bool]


class Cues:
    """What spans can share: their phrase, its ends, what is next to it, the pieces inside it."""

    def __init__(self, item: Ints, spans: Iterable[tuple[str, int, int]]) -> None:
        """`spans` are text, start and end, and `item` says where each is from."""
        single, pieces, sizes = array("I"), array("I"), array("I")
        for text, start, end in spans:
            single.extend(map(_number, _cues(text, start, end)))
            inside = set(PIECE.findall(text[start:end].casefold())) or {""}
            pieces.extend(sorted(map(_number, inside)))
            sizes.append(len(inside))
        every = np.arange(len(item), dtype=np.int32)
        columns = [(every, values) for values in np.asarray(single).reshape(-1, N_CUES).T]
        # For each cue: each entry's span, its value, and its pair of item and value. Only the last
        # cue has several entries for a span.
        self.entries = [
            (span, _ranks(values), _ranks(item[span].astype(np.int64) << 32 | values))
            for span, values in [*columns, (np.repeat(every, sizes), np.asarray(pieces))]
        ]

    def log_odds(self, belief: Floats) -> Floats:
        """Spans by outcomes: log odds to add to those of the votes.

        `belief` is how far each span counts for each outcome. Each cue predicts a span's outcome
        from the spans of other items that share it. A regression then weighs the cues by how well
        they predict, so text that says nothing changes nothing.
        """
        usual = (belief.sum(axis=0) + 1) / (belief.sum() + belief.shape[1])
        rows = slice(None, None, len(belief) // MOST_FITTED + 1)
        sample = np.array([_predict(*cue, belief, usual)[rows].copy() for cue in self.entries])
        target = belief[rows]

        def loss(weight: Floats) -> tuple[float, Floats]:
            logs = log_softmax(np.tensordot(weight, sample, axes=1) + np.log(usual), axis=1)
            error = np.exp(logs) * target.sum(axis=1, keepdims=True) - target
            return weight @ weight - (target * logs).sum(), np.tensordot(sample, error) + 2 * weight

        weights = minimize(loss, np.zeros(len(sample)), jac=True, bounds=[(0, None)] * len(sample))
        weighted = zip(weights.x, self.entries, strict=True)
        return np.asarray(sum(weight * _predict(*cue, belief, usual) for weight, cue in weighted))


def _predict(span: Ints, value: Ints, own: Ints, belief: Floats, usual: Floats) -> Floats:
    """Spans by outcomes: the log of how much commoner each is with this value in other items."""
    others = [np.bincount(value, b)[value] - np.bincount(own, b)[own] for b in belief[span].T]
    counts = np.clip(others, 0, None) / usual[:, None] + PRIOR_SPANS
    logs = np.log(counts / (usual @ counts))
    return np.asarray(np.array([np.bincount(span, row) for row in logs]) / np.bincount(span)).T


def _ranks(values: Ints) -> Ints:
    return np.unique(values, return_inverse=True)[1].astype(np.int32)


def _cues(text: str, start: int, end: int) -> tuple[str, ...]:
    phrase, before, after = text[start:end], text[max(start - 4, 0) : start], text[end : end + 4]
    return (
        phrase.casefold(),
        phrase[:4],
        phrase[-3:],
        phrase[-6:],
        before,
        after,
        _shape(before[-3:]) + "|" + _shape(phrase[:2]),
        _shape(phrase[-1]) + "|" + _shape(after[:3]),
        "".join(sorted(set(map(category, phrase)))) + str(min(phrase.count(" "), 3)),
        str(len(phrase).bit_length()),
        str(10 * start // len(text)),
    )


@lru_cache(maxsize=4096)
def _shape(characters: str) -> str:
    return "".join(map(category, characters))


def _number(cue: str) -> int:
    return crc32(cue.encode(errors="replace"))


def recurring_spans(texts: Sequence[str], spans: Sequence[Collection[Span]]) -> list[list[Span]]:
    """Per item: the phrases that are a span in most of their places in other items.

    Each has the label that it has most often there.
    """
    labels = defaultdict[Phrase, Counter[int]](Counter)
    sizes = defaultdict[str, set[int]](set)
    for text, marked in zip(texts, spans, strict=True):
        for start, end, label in marked:
            if SHORTEST <= end - start <= LONGEST:
                labels[_phrase(text, start, end)][label] += 1
                sizes[text[start : start + SHORTEST]].add(end - start)
    longest_first = {head: sorted(held, reverse=True) for head, held in sizes.items()}

    found = [list(_matches(text, longest_first, labels)) for text in texts]
    places = Counter(phrase for matched in found for _, _, phrase in matched)
    result: list[list[Span]] = []
    for text, marked, matched in zip(texts, spans, found, strict=True):
        here = Counter(phrase for _, _, phrase in matched)
        own = Counter((_phrase(text, start, end), label) for start, end, label in marked)
        result.append([])
        for start, end, phrase in matched:
            others = {label: n - own[phrase, label] for label, n in sorted(labels[phrase].items())}
            if 2 * sum(others.values()) > places[phrase] - here[phrase]:
                result[-1].append((start, end, max(others, key=others.__getitem__)))
    return result


def _matches(
    text: str, sizes: dict[str, list[int]], known: Container[Phrase]
) -> Iterator[tuple[int, int, Phrase]]:
    """From left to right, the longest known phrase each time."""
    reach = 0
    for start in range(len(text)):
        for size in sizes.get(text[start : start + SHORTEST], ()):
            fits = reach <= start <= len(text) - size
            if fits and (phrase := _phrase(text, start, start + size)) in known:
                reach = start + size
                yield start, reach, phrase


def _phrase(text: str, start: int, end: int) -> Phrase:
    return text[start:end], text[start - 1 : start].isalnum(), text[end : end + 1].isalnum()
