"""Turn documents into items: a sentence, paragraph or document, for each component it mentions."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mturk_pipeline.documents.components import TermFinder
from mturk_pipeline.documents.masking import Names, mask_item, names_in
from mturk_pipeline.documents.reading import Document
from mturk_pipeline.documents.settings import DocumentSettings
from mturk_pipeline.documents.splitting import (
    Section,
    heading_key,
    label_of,
    plain_lines,
    split_sections,
    split_sentences,
)
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.records import Item

# The column of an item that holds the words to mark in it, joined by |.
TERM = "term"
# What a document comes to for a component, where that is no label.
NOT_MENTIONED, UNRESOLVED, MIXED = "not mentioned", "unresolved", "mixed"
_OWN_COLUMNS = {"id", "text", "document", "component", "section", "context", TERM}
SHARED_ID = re.compile("s[0-9a-f]{15}")
_OCCURRENCE_ID = re.compile(f"({SHARED_ID.pattern})-[0-9a-f]{{12}}")
# No identifier is looked for across a blank line, so a sentence is masked alike in its context.
BREAK = "\n\n"


@dataclass(frozen=True, slots=True)
class Passage:
    text: str
    context: str = ""
    section: str = ""
    # The label or heading that it stands under, as "Liver" in "Liver: Normal size. A 3 cm mass."
    label: str = ""


class Occurrence(NamedTuple):
    """One place in a document where an item stands."""

    # For the user. Its id is that of `shown`, a hyphen, and digits for the document.
    original: Item
    # For workers and models: masked, with no document, and the same wherever it is repeated.
    shown: Item


def shared_id(item_id: str) -> str:
    """The id of the item that an occurrence shares with its repeats. Any other id is kept."""
    return found[1] if (found := _OCCURRENCE_ID.fullmatch(item_id)) else item_id


class ItemMaker:
    """Makes items, a document at a time, and counts what it found."""

    def __init__(self, settings: DocumentSettings) -> None:
        self.settings = settings
        self.documents = 0
        self.documents_without_items: list[str] = []
        self.items_by_component: Counter[str] = Counter()
        self.masked = 0
        self._finder = TermFinder(settings.components)
        self._skipped = {heading_key(name): name for name in settings.skip_sections}
        self._skipped_met: set[str] = set()
        self._shown_keys = set(map(header_key, settings.show))

    def occurrences(self, documents: Iterable[Document]) -> Iterator[Occurrence]:
        for document in documents:
            yield from self.occurrences_in(document)

    def occurrences_in(self, document: Document) -> list[Occurrence]:
        found, copies, names = [], Counter[str](), self.names_in(document)
        further = {
            f"document_{name}" if header_key(name) in _OWN_COLUMNS else name: cell
            for name, cell in document.columns.items()
        }
        for passage in self._passages(document.text):
            text, context = passage.text, passage.context
            for component in self._components_of(passage):
                own = {"document": document.id} | ({"component": component} if component else {})
                own |= {"section": passage.section}
                own |= {"context": context} if self.settings.shows_context else {}
                fields = (text, context, component, document.id, (), own | further)
                shown = self.shown(Item("", *fields), names)
                copies[shown.id] += 1
                place = _digest(document.id, str(copies[shown.id]))[:12]
                found.append(Occurrence(Item(f"{shown.id}-{place}", *fields), shown))
                self.masked += (shown.text, shown.context) != (text, context)
        self.documents += 1
        self.items_by_component.update(each.shown.component for each in found)
        if not found:
            self.documents_without_items.append(document.id)
        return found

    def names_in(self, document: Document) -> Names:
        """A component's term is never taken for one, since it is what workers are asked about."""
        names = names_in("\n".join(plain_lines(document.text))) if self.settings.mask else ()
        return frozenset(name for name in names if not self._finder.mentions(name))

    def _components_of(self, passage: Passage) -> Iterable[str]:
        if not self.settings.components:
            return [""]
        return self._finder.mentions(passage.text) or self._finder.mentions(passage.label)

    def shown(self, item: Item, names: Names = frozenset()) -> Item:
        """All that workers get of an item or a control, under an id that is made from just that."""
        cells = item.columns.items() if self._shown_keys else ()
        columns = {name: cell for name, cell in cells if header_key(name) in self._shown_keys}
        seen = Item("", item.text, item.context, item.component, columns=columns)
        seen = mask_item(seen, names) if self.settings.mask else seen
        in_order = (seen.columns[name] for name in sorted(columns, key=header_key))
        # The letter keeps spreadsheets from reading the id as a number.
        name = "s" + _digest(seen.text, seen.context, seen.component, *in_order)[:15]
        own = {"component": seen.component, "context": seen.context, TERM: self._terms_in(seen)}
        columns = {header: cell for header, cell in own.items() if cell} | dict(seen.columns)
        return Item(name, seen.text, seen.context, seen.component, columns=columns)

    def _terms_in(self, item: Item) -> str:
        if not item.component:
            return ""
        is_listed = item.component in self.settings.components
        finder = self._finder if is_listed else TermFinder({item.component: [item.component]})
        spans = finder.mentions(item.text).get(item.component, ())
        return "|".join(dict.fromkeys(item.text[start:end] for start, end in spans))

    @property
    def components_never_found(self) -> list[str]:
        return [name for name in self.settings.components if not self.items_by_component[name]]

    def notes(self) -> Iterator[str]:
        """For the user, once all documents are read."""
        if missing := self.components_never_found:
            yield (
                f"No document mentions {count_of(len(missing), 'component')}: {listing(missing)}. "
                "Check the terms."
            )
        if empty := self.documents_without_items:
            yield (
                f"{len(empty):,} of {count_of(self.documents, 'document')} gave no item: "
                f"{listing(empty)}."
            )
        if unmet := [name for key, name in self._skipped.items() if key not in self._skipped_met]:
            yield f"No document has a section {listing(unmet)} to leave out. Check the spelling."

    def _passages(self, text: str) -> Iterator[Passage]:
        sections = []
        for section in split_sections(text, self._skipped):
            if (key := heading_key(section.heading)) in self._skipped:
                self._skipped_met.add(key)
            elif section.paragraphs:
                sections.append(section)
        if self.settings.unit == "document":
            texts = (_headed(each, BREAK.join(_paragraphs(each))) for each in sections)
            yield from [Passage(BREAK.join(texts))] if sections else []
        elif self.settings.unit == "paragraph":
            for section in sections:
                label = _lasting_label(section)
                yield from (Passage(e, "", section.heading, label) for e in _paragraphs(section))
        else:
            for section in sections:
                yield from self._sentences(section)

    def _sentences(self, section: Section) -> Iterator[Passage]:
        reach, language = self.settings.context, self.settings.language
        sentences, joined, lasting = [], [], _lasting_label(section)
        for paragraph in section.paragraphs:
            label = lasting
            for part in paragraph:
                for at, sentence in enumerate(split_sentences(part, language)):
                    label = label_of(sentence) or label
                    sentences.append((sentence, label))
                    joined.append((" " if at else BREAK) + sentence)
        for at, (sentence, label) in enumerate(sentences):
            around = "".join(joined[max(at - reach, 0) : at + reach + 1]).lstrip()
            context = _headed(section, around) if reach else sentence
            yield Passage(sentence, "" if context == sentence else context, section.heading, label)


def _lasting_label(section: Section) -> str:
    """A heading on its own line holds for its section. A label holds only for its paragraph."""
    first = section.paragraphs[0][0]
    is_label = first.startswith(section.heading) and heading_key(first) != heading_key(
        section.heading
    )
    return "" if is_label or section.heading.count(" ") >= 4 else section.heading


def _paragraphs(section: Section) -> list[str]:
    texts = ("\n".join(filter(None, parts)) for parts in section.paragraphs)
    return [text for text in texts if any(map(str.isalnum, text))]


def _headed(section: Section, text: str) -> str:
    return text if text.startswith(section.heading) else f"{section.heading}:{BREAK}{text}"


def _digest(*content: str) -> str:
    """Votes refer to the ids made from this, so the way it is made must never change."""
    return hashlib.sha256("\0".join(content).encode()).hexdigest()


@lru_cache(maxsize=4096)
def _finder_of(terms: str) -> TermFinder:
    return TermFinder({"": terms.split("|")})


def split_at_terms(item: Item) -> list[str]:
    """An item's text in pieces, of which every second is a term of its component."""
    if not (item.component and (terms := item.columns.get(TERM))):
        return [item.text]
    spans = _finder_of(terms).mentions(item.text).get("", ())
    cuts = [0, *(offset for span in spans for offset in span), len(item.text)]
    return [item.text[start:end] for start, end in pairwise(cuts)]
