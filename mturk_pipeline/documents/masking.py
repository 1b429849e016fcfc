"""Put placeholders in the place of suspected identifiers, and find the way back."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from mturk_pipeline.characters import UNSPACED
from mturk_pipeline.documents.identifiers import (
    NAME,
    PLACEHOLDER,
    Replacement,
    find_names,
    find_spans,
)
from mturk_pipeline.records import Item

# Words of names, casefolded.
Names = frozenset[str]

_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+")
_ABBREVIATION = re.compile("[A-Z]{3,4}")
# A longer name has probably run on into other words.
MOST_WORDS = 3
_TITLE = re.compile(
    r"(?i:(?:m[rsx]|mrs|miss|dr[as]?|doctora?|docteur|prof|professor|med|herrn?|frau|madame"
    r"|monsieur|mme|mlle|se(?:ñ|nh)ora?|sra?)\b[.\s]*)*"
)


@dataclass(frozen=True, slots=True)
class Masked:
    text: str
    replacements: tuple[Replacement, ...]

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        """A span of the masked text in the original. Part of a placeholder stands for all of it."""
        return self._original(start, is_end=False), self._original(end, is_end=True)

    def _original(self, offset: int, *, is_end: bool) -> int:
        for each in self.replacements:
            if offset <= each.start:
                break
            if offset < each.start + len(each.placeholder):
                return each.end if is_end else each.start
            offset += len(each.original) - len(each.placeholder)
        return offset


def names_in(document: str) -> Names:
    """The words of the names that are found anywhere in a document, to be masked all through it.

    A word that it also has in small letters, such as "small", is left to mean what it says.
    """
    words = {word for name in find_names(document) for word in _words_of_name(name)}
    if words:
        words -= set(_WORD.findall(_unmasked_part(mask(document).text)))
    return frozenset(words)


def _words_of_name(name: str) -> list[str]:
    """A found name may run on into the next line or, in capitals, into the next words."""
    title = _TITLE.match(name)
    assert title
    words = [found[0] for found in _capitalised(name[title.end() :].partition("\n")[0])]
    if title[0].isupper():
        words = words[:1]
    elif not name.isupper():
        words = [word for word in words if not _ABBREVIATION.fullmatch(word)]
    return [word.casefold() for word in words] if len(words) <= MOST_WORDS else []


def _capitalised(text: str) -> Iterator[re.Match[str]]:
    return (found for found in _WORD.finditer(text) if len(found[0]) > 2 and found[0][0].isupper())


def _unmasked_part(masked: str) -> str:
    return PLACEHOLDER.sub(" ", masked)


# A context is masked once for each component, and reports repeat themselves.
@lru_cache(maxsize=256)
def mask(text: str, names: Names = frozenset()) -> Masked:
    replacements = find_spans(text)
    for found in _capitalised(text) if names else ():
        start, end = found.span()
        if found[0].casefold() in names and all(
            end <= each.start or each.end <= start for each in replacements
        ):
            replacements.append(Replacement(start, end, found[0], "a name", NAME, start))
    replacements.sort(key=lambda each: each.start)
    pieces, done = [], 0
    for each in replacements:
        pieces += [text[done : each.start], each.placeholder]
        done = each.end
    return Masked("".join([*pieces, text[done:]]), tuple(replacements))


def masked_as(shown: str, original: str) -> Masked:
    """How `original` was masked to give `shown`, when its document is no longer at hand."""
    had, kept = (
        {found[0].casefold() for found in _capitalised(text)}
        for text in (original, _unmasked_part(shown))
    )
    return mask(original, frozenset(had - kept))


def mask_item(item: Item, names: Names = frozenset()) -> Item:
    """The item as workers and model endpoints get it. Its text is still found in its context."""
    text = mask(item.text, names).text
    before, found, after = item.context.partition(item.text) if item.text else ("", "", "")
    context = mask(item.context, names).text
    if found and text not in context:
        context = mask(before, names).text + text + mask(after, names).text
    columns = {name: mask(cell, names).text for name, cell in item.columns.items()}
    is_same = (text, context, columns) == (item.text, item.context, item.columns)
    return item if is_same else replace(item, text=text, context=context, columns=columns)
