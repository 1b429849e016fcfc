"""Finds the part of a text that is about an item's component.

In "The scutum is blunted but the ossicles are intact", each component has a clause of its own.
The word lists are English. Other languages rely on punctuation and on the words beside a mention.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mturk_pipeline.characters import UNSPACED
from mturk_pipeline.documents.components import TermFinder
from mturk_pipeline.learn.ngrams import normalised
from mturk_pipeline.records import Item

# Components, each with the words by which a text mentions it.
Terms = Mapping[str, Sequence[str]]

NEARBY_WORDS = 4

# A number, a word, a sign, or one character of a script without spaces.
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)+|(?:[^\W{UNSPACED}]|')+|\S")
_LIST_JOINERS = frozenset([",", "、", "and", "or", "nor"])
_JOINERS = _LIST_JOINERS | {*".;!?。", "but", "while", "whilst", "whereas", "although", "though"}
_JOINERS |= {"however", "yet", "despite", "except"}
_SUBJECT_OPENERS = frozenset(["the", "a", "an", "there"])
_FILLERS = _JOINERS | {"the", "a", "an", "both", "left", "right"}


class Parts(NamedTuple):
    """The texts that stand for an item. Each gets features of its own."""

    clause: str
    rest: str
    # The words beside the mention, given only where its clause also mentions another component.
    before: str
    after: str


# What each part's features are multiplied by. The rest is mostly about other things, so a model
# needs more evidence before it relies on that.
PART_SCALES = (1.0, 0.25, 1.0, 1.0)


@dataclass(frozen=True, slots=True)
class _Token:
    """A word, a sign, or a whole mention."""

    text: str
    start: int
    end: int
    components: frozenset[str] = frozenset()


class ClauseFinder:
    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._names: dict[str, list[str]] = defaultdict(list)
        for component, names in terms.items():
            self._names[normalised(component)] += [component, *names]
        self._finder = TermFinder(self._names)

    def parts(self, item: Item) -> Parts:
        text, own = normalised(item.text), normalised(item.component)
        clauses = _clauses(self._tokens(text, own))
        about = [{name for token in clause for name in token.components} for clause in clauses]
        # A component that is not named is taken to be in the clauses that name no other.
        chosen = [own in names for names in about]
        if not any(chosen):
            chosen = [not names for names in about]
        if not own or not any(chosen):
            return Parts(text, "", "", "")
        spans = [text[clause[0].start : clause[-1].end] for clause in clauses]
        shared = [each for each, names in zip(clauses, about, strict=True) if names > {own}]
        return Parts(
            " ".join(span for span, kept in zip(spans, chosen, strict=True) if kept),
            " ".join(span for span, kept in zip(spans, chosen, strict=True) if not kept),
            " ".join(word for clause in shared for word in _following(clause[::-1], own)[::-1]),
            " ".join(word for clause in shared for word in _following(clause, own)),
        )

    def _tokens(self, text: str, own: str) -> list[_Token]:
        """The longest term wins, so "canal" is not found in "facial canal" if both are terms."""
        mentions = self._finder.mentions(text)
        if own not in self._names:
            mentions |= TermFinder({own: [own]}).mentions(text)
        components = defaultdict(set)
        for component, spans in mentions.items():
            for span in spans:
                components[span].add(component)
        tokens, done = [], 0
        for start, end in sorted(components, key=lambda span: (span[0], -span[1])):
            if start >= done:
                tokens += _words(text, done, start)
                tokens.append(
                    _Token(text[start:end], start, end, frozenset(components[start, end]))
                )
                done = end
        return tokens + _words(text, done, len(text))


def _words(text: str, start: int, end: int) -> list[_Token]:
    return [_Token(word[0], *word.span()) for word in _TOKEN.finditer(text, start, end)]


def _clauses(tokens: Iterable[_Token]) -> list[list[_Token]]:
    """Cut before each joiner, and keep the cuts that start a statement about something else."""
    pieces: list[list[_Token]] = []
    for token in tokens:
        if not pieces or (token.text in _JOINERS and pieces[-1][-1].text not in _JOINERS):
            pieces.append([])
        pieces[-1].append(token)
    clauses: list[list[_Token]] = []
    for index, piece in enumerate(pieces):
        if not index or (_has_subject(piece) and not _is_list(pieces[index - 1], piece)):
            clauses.append([])
        clauses[-1] += piece
    return clauses


def _has_subject(piece: Sequence[_Token]) -> bool:
    opener = next((token.text for token in piece if token.text not in _JOINERS), None)
    return opener in _SUBJECT_OPENERS or any(token.components for token in piece)


def _is_list(first: Sequence[_Token], second: Sequence[_Token]) -> bool:
    """Whether the two share a statement, as in "the scutum and the ossicles are intact"."""
    left, right = (
        [bool(token.components) for token in piece if token.text not in _FILLERS]
        for piece in (first, second)
    )
    return second[0].text in _LIST_JOINERS and (all(left) or (all(right) and left[-1]))


def _following(clause: Sequence[_Token], own: str) -> list[str]:
    """The words that follow each of the component's mentions, up to the next mention."""
    words, wanted = [], 0
    for token in clause:
        if token.components:
            wanted = NEARBY_WORDS if own in token.components else 0
        elif wanted:
            words.append(token.text)
            wanted -= 1
    return words
