"""Components, and where a text mentions their terms."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mturk_pipeline.characters import UNSPACED, UNSTORABLE, plain
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import list_cell
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.messages import quote

COMPONENT_HEADERS = ("component", "name")
TERM_HEADERS = ("terms", "term", "synonyms")

# A word, or one character of a script without spaces, or a symbol. Hyphens only separate words.
# The ranges are Thai, then accents and Indian scripts, whose vowel signs are no letters to Python.
_WORD = rf"(?:[^\W{UNSPACED}\u0e00-\u0e7f]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff])+"
_TOKEN = re.compile(rf"{_WORD}|[^\s\-‐‑–]")
# A word that was hyphenated at the end of a line, as "kid-neys", is one token.
_JOINED_TOKEN = re.compile(rf"{_WORD}(?:[-‐]{_WORD})?|[^\s\-‐‑–]")
_HYPHEN = re.compile("[-‐]")
# Singular and plural endings in English, with those that it took from Latin and Greek.
_ENDINGS = [
    ("y", "ies"),
    ("a", "ae"),
    ("ma", "mata"),
    ("us", "i"),
    ("um", "a"),
    ("ion", "ia"),
    ("non", "na"),
    ("is", "es"),
    ("ex", "ices"),
    ("ix", "ices"),
    ("yx", "yces"),
    ("ax", "aces"),
    ("nx", "nges"),
    ("men", "mina"),
    ("f", "ves"),
    ("fe", "ves"),
]
_IRREGULAR = {
    "child": "children",
    "corpus": "corpora",
    "foot": "feet",
    "man": "men",
    "mouse": "mice",
    "person": "people",
    "tooth": "teeth",
    "viscus": "viscera",
    "woman": "women",
}


def read_components(source: TableSource) -> dict[str, tuple[str, ...]]:
    """From `component,terms`. A component may have several rows. With no terms, its name is one."""
    table = read_table(source, COMPONENT_HEADERS + TERM_HEADERS)
    name_at, terms_at = table.find(*COMPONENT_HEADERS), table.find(*TERM_HEADERS)
    if name_at is None or (terms_at is None and len(table.header) > 1):
        missing = "'component'" if name_at is None else "'terms'"
        raise InputError([table.lacks(missing, "Head the columns `component` and `terms`.")])
    components: dict[str, tuple[str, ...]] = {}
    spellings: dict[str, str] = {}
    for number, cells in table:
        name = spellings.setdefault(plain(cells[name_at]).casefold(), plain(cells[name_at]))
        terms = [plain(term) for term in list_cell("" if terms_at is None else cells[terms_at])]
        terms = list(filter(None, terms)) or [name]
        if not name or UNSTORABLE.search("".join(cells)):
            table.complain(number, "its component is empty or unreadable. Type its name.")
        elif odd := [each for each in terms if re.search(r"[,;]\s|[a-z][,;]|^\W*$", each)]:
            table.complain(number, f"{quote(odd[0])} is not one term. Join terms by |.")
        else:
            components[name] = tuple(dict.fromkeys([*components.get(name, ()), *terms]))
    table.raise_problems()
    if not components:
        raise InputError([f"{table.path}: there are no rows below the header. Add the components."])
    return components


class TermFinder:
    """Finds terms as whole words, in any case and number. More terms do not make it slower."""

    def __init__(self, components: Mapping[str, Sequence[str]]) -> None:
        self._components: dict[tuple[str, ...], dict[str, None]] = defaultdict(dict)
        lengths = defaultdict(set)
        for component, terms in components.items():
            for words in (form for term in terms for form in _forms(term)):
                self._components[words][component] = None
                lengths[words[0]].add(len(words))
        self._lengths = {word: sorted(each, reverse=True) for word, each in lengths.items()}

    def mentions(self, text: str) -> dict[str, list[tuple[int, int]]]:
        """The start and end of each mention, by component, in the order of the text."""
        matches = list(self._matches(text, _TOKEN))
        if _HYPHEN.search(text):
            matches += self._matches(text, _JOINED_TOKEN)
            matches.sort(key=lambda match: (match[0], -match[1]))
        found: dict[str, list[tuple[int, int]]] = {}
        for start, end, component in matches:
            spans = found.setdefault(component, [])
            if not spans or spans[-1][1] <= start:
                spans.append((start, end))
        return found

    def _matches(self, text: str, token: re.Pattern[str]) -> Iterator[tuple[int, int, str]]:
        tokens = list(token.finditer(text))
        words = [_key(each[0]) for each in tokens]
        for at, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                phrase = tuple(words[at : at + length])
                for component in self._components.get(phrase, ()):
                    yield tokens[at].start(), tokens[at + len(phrase) - 1].end(), component


def _key(word: str) -> str:
    if word.isascii():
        return word.lower().replace("-", "")
    return _HYPHEN.sub("", unicodedata.normalize("NFKC", word)).casefold().replace("’", "'")


def _forms(term: str) -> Iterator[tuple[str, ...]]:
    typed = _TOKEN.findall(term)
    if not typed:
        return
    words = tuple(map(_key, typed))
    yield words
    # The plural of "loop of bowel" is "loops of bowel".
    for at in {len(words) - 1, max(words.index("of") - 1, 0) if "of" in words else len(words) - 1}:
        # The last letter of an acronym such as ARDS makes no plural.
        singulars = () if typed[at].isupper() else _singulars(words[at])
        for word in (*_plurals(words[at]), *singulars):
            yield (*words[:at], word, *words[at + 1 :])


def _plurals(word: str) -> Iterator[str]:
    if len(word) > 1:  # "vitamin A" is not in "vitamin as"
        yield word + "s"
    if word.endswith(("s", "x", "z", "ch", "sh", "o")) and len(word) > 2:
        yield word + "es"
    if word in _IRREGULAR:
        yield _IRREGULAR[word]
    if len(word) > 3:
        yield from (word.removesuffix(one) + many for one, many in _ENDINGS if word.endswith(one))


def _singulars(word: str) -> Iterator[str]:
    """Of a term that was typed in the plural."""
    yield from (one for one, many in _IRREGULAR.items() if word == many)
    if len(word) < 4 or word.endswith(("ss", "us", "is")):
        return
    guesses = [word[:-1], word[:-2]]
    guesses += [word.removesuffix(many) + one for one, many in _ENDINGS if word.endswith(many)]
    # "pleura" is no plural of "pleurum", but a word that does not exist is never met.
    yield from (guess for guess in guesses if word in _plurals(guess))
