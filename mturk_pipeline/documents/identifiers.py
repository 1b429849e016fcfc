"""Find what may identify a patient. It is an aid, not de-identification.

Each pattern asks for more than its shape where clinical text has that shape innocently: `MR
Angiography` is no title, `10/20/30 mg` no date, and `3 Head CT` no address. Every repetition is
bounded, so that the time taken grows only with the length of the text.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

from mturk_pipeline.characters import UNSPACED

NAME = "[NAME]"
# Whose lists of common given names are used, less those that are everyday words in a report.
NAME_LOCALES = ("en_US", "en_GB", "en_IE", "en_IN", "es_MX")
ALSO_WORDS = frozenset(["Crystal", "Gene", "Max", "Ray"])

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# In French, German, Portuguese and Spanish.
_OTHER_MONTH = (
    r"(?:j[aä]n(?:vier|uar|ner|eiro)|enero|f[eé](?:vrier|bruar|vereiro|brero)|m[aä]r(?:s|z|[çz]o)"
    r"|a[bv]ril|ma(?:io?|yo)|juin|jun(?:io?|ho)|juillet|jul(?:io?|ho)|août|agosto|okt(?:ober)?"
    r"|dez(?:ember)?|(?:sep?t|nov|d[eéi][cz])i?embr[eo]|o[cu]t[ou]br[eo])"
)
_DAY = r"(?:0?[1-9]|[12]\d|3[01])"
_MONTH_NUMBER = r"(?:0?[1-9]|1[0-2])"
_DAY_AND_MONTH = rf"(?:{_DAY}[-/.]{_MONTH_NUMBER}|{_MONTH_NUMBER}[-/.]{_DAY})"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = r"(?:st|nd|rd|th)?"
_NO_UNIT = r"(?!\s?(?:%|(?:[mµμnk]?g|mcg|[mµμd]?l|[cm]m|mmhg|k?hz|i?u|units?|gy|db|ms|cells)\b))"
# Not part of a longer run of numbers, such as a decimal or a series of doses.
_START = r"(?<![\w/])(?<!\d[-.,])"
_END = r"(?!\w|[-/.,]\d)"
_NUMBER_WORD = r"(?:number|num|nr|no|id|\#)"
_LATIN = "".join(map(chr, [*range(0x250), *range(0x1E00, 0x1F00)]))
_CAPITAL = f"[{''.join(filter(str.isupper, _LATIN))}]"
_SMALL = f"[{''.join(filter(str.islower, _LATIN))}]"
_NAME = rf"{_CAPITAL}(?:{_SMALL}{{1,30}}|['’][A-Z])"
_REST_OF_WORD = r"[^\W\d_]{0,30}(?:(?:-|['’](?!s\b))[^\W\d_]{1,30}){0,2}"
_PARTICLES = r"(?:(?:van|von|de[lnr]?|d[aiu]|l[ae]|al|el|bin|ibn)[\ -]){0,2}"
_INITIALS = r"(?:[A-Z](?:\.\ ?|\ )){0,2}"
# Words that follow a name in capitals, or stand where a name could.
_NO_NAME = (
    r"(?!(?i:a[st]|and|by|for|from|in|is|of|on|the|this|to|was|who|with|has|had|no|not|normal"
    r"|findings|impression|dob|mrn|age|sex|date|md|rn|dr|mrs?|ms|prof|doctor|patient|male|female"
    r"|x{2,9})\b)"
)
_NAME_WORD = rf"{_PARTICLES}{_NO_NAME}{_CAPITAL}(?=['’]?[^\W\d_]){_REST_OF_WORD}"
# A further word before a colon is the next label, unless it ends a heading.
_MORE_NAMES = rf"(?:\ {_INITIALS}{_NAME_WORD}(?!\w|:(?!\n))){{0,3}}"
_FULL_NAME = rf"{_INITIALS}{_NAME_WORD},?\ {_INITIALS}{_NAME_WORD}(?!\w){_MORE_NAMES}"
# "Jackson Pratt drain" and "Ramsay Hunt syndrome" name no patient.
_AFTER_EPONYM = (
    r"(?i:catheter|classification|disease|drain|fracture|lesion|malformation|procedure|prosthesis"
    r"|pupil|scale|score|sequence|shunt|sign|syndrome|tear|test|tube|tumou?r|valve)s?\b"
)

# Where a pattern has groups, only the one that matched is the identifier. The rest is its cue.

_RECORD_NUMBER = rf"""(?ix:
    \b(?: mrn | ssn | nhs | mr\s?\# | accession | medicare | medicaid
        | medical\ record | social\ security
        | (?:record|chart|patient|pt|hospital|account|acct|acc|case|unit|member|insurance|policy)
          \.?\s?{_NUMBER_WORD} )
    (?:[\s.:\#=-]{{0,3}}(?:{_NUMBER_WORD}|is|was)){{0,2}} [\s.:|\#=-]{{0,4}}
    ( [a-z]{{0,4}}-?\d(?:[ -]?\d){{3}}(?!-?\d{{0,4}}\ (?:patients|cohort))
      (?:-?\w|\ \d(?=\d\d)){{0,20}} )
  | {_START} \d{{3}}-\d\d-\d{{4}} {_END} {_NO_UNIT}
)"""
_PHONE_NUMBER = rf"""(?ix:
    (?: {_START}(?:(?:00)?1[-.])?\d{{3}}[-.]\d{{3}}[-.]\d{{4}}
      | \(\d{{3}}\)\s?\d{{3}}[-.\ ]\d{{4}}
      | {_START}[2-9]\d\d\ \d{{3}}[-\ ]\d{{4}}
      | {_START}0\d{{1,4}}[-\ ]\d{{3,4}}[-\ ]?\d{{3,4}}
      | {_START}0[1-9](?:[.\ ]\d\d){{4}}
      | \(0\d{{1,4}}\)\ ?\d(?:[-\ ]?\d){{5,7}}
      | (?<![\w+])\+[1-9]\d{{0,2}}(?:[-\ ()]{{0,2}}\d){{8,12}}
      | \b(?:phone|telephone|tel|fax|mobile|pager|call)(?:\ {_NUMBER_WORD}|\ at|\ on)?
        [\s.:\#]{{0,3}}(\d(?:[-.\ ]?\d){{6,12}})
    ) (?:\ ?(?:x|ext\.?\ ?)\d{{1,5}})? {_END} {_NO_UNIT}
)"""
_EMAIL_ADDRESS = r"[\w.+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[A-Za-z]{2,24}\b"
_STREET_ADDRESS = rf"""(?x:
    {_START} \d{{1,5}}[A-Za-z]?,?\ (?:[NSEW]{{1,2}}\.?\ )?
    (?: (?:(?:{_NAME}\w{{0,20}}\.?|\d{{1,3}}(?:st|nd|rd|th))\ ){{1,3}}
        (?: Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Way|Terrace
          | Close|Crescent|Circle|Square|Parkway|Highway )\b(?!\.?\ (?:John|Jude)\b)
      | (?i: (?!(?:of|the|a|on|in|to|by|and|or|were|was|for|from)\ )(?:[a-z]{{2,20}}\ ){{1,2}}
             (?:street|avenue|boulevard)\b(?!\ drug) ) )
    (?:\.?,?\ (?:Apt|Apartment|Suite|Unit)\.?\ \#?\w{{1,5}})?
    (?:\.?,\ (?:{_NAME},?\ ){{1,3}}[A-Z]{{2}}\ \d{{5}}(?:-\d{{4}})?)?
  | \b(?i:p\.?\ ?o\.?\ box)\ \d{{1,8}}
)"""
_FULL_DATE = rf"""(?ix:
    (?: {_START} (?: {_DAY_AND_MONTH}[-/.]{_YEAR}
                   | (?:{_DAY}/{_MONTH_NUMBER}|{_MONTH_NUMBER}/{_DAY})/\d\d
                   | {_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}(?:T\d\d(?::\d\d){{0,2}})?
                   | {_DAY}{_ORDINAL}(?:\ of)?[-/.\ ]{{0,2}}{_MONTH}[-/.,\ ]{{0,3}}{_YEAR}
                   | {_DAY}[-/]{_MONTH}[-/]\d\d )
      | \b{_MONTH}\.?\ {_DAY}{_ORDINAL}(?:\ ?,\ ?|\ ){_YEAR}
      | \b(?:dob|born|on|dated?)[\s:]{{1,2}}({_DAY_AND_MONTH}[-.]\d\d)
    ) {_END} {_NO_UNIT}
)"""
# MR, MS and DR in capitals are also a scan and two diseases, which may end a sentence.
_TITLED_NAME = rf"""(?x:
    (?: \b(?<!\d\ )(?:Mr|Mrs|Ms|Mx|Dr|Drs|Prof)(?:\.\ ?|\ ){_INITIALS}{_PARTICLES}
        (?:{_NAME}|[A-Z]{{2}})
      | \b(?:Mr|Mrs|Ms|Mx|Dr|Prof)\.\ ?{_INITIALS}{_PARTICLES}(?:{_NAME}|[A-Z]\b)
      | \b(?:dr|mrs|prof)\.\ [a-z]{{3}}
      | \b(?:Miss|Doctor|Professor)\ {_NAME}
      | \b(?<!-)(?<!ON\ )(?<!OF\ )(?:MRS?|DR|MS)\.\ {_INITIALS}{_NO_NAME}[A-Z]{{3}}
    ) {_REST_OF_WORD} (?:\ {_INITIALS}{_NAME_WORD}(?=:))? {_MORE_NAMES}
  | \b({_FULL_NAME}|(?<=[a-z]\ ){_NAME_WORD}),\ (?:M\.D\.|MD\b|RN\b)
)"""
# A bar stands between the cells of a table.
_LABELLED_NAME = rf"""(?x:
    \b(?i: (?: patient(?:in)?|name|physician|radiologist|pathologist|attending|resident|surgeon
             | consultant|author|interviewee ) (?:\ ?[:|])
         | (?:signed|dictated|read|reviewed|reported|referred|ordered|interpreted)\ by(?:\ ?[:|])?
         | (?:discussed\ with|communicated\ to|phoned\ to) )
    \ ?({_FULL_NAME})
  | (?: \b(?i: (?:patient(?:['’]s)?|first|last|given|family|full)\ name
             | (?:sur|fore|vor|nach)name ) \ ?[:|]
      | \b(?i:(?:my|his|her)\ name(?:\ is|\ was|['’]s)) )
    \ ?({_FULL_NAME}|{_NAME_WORD})
)"""
_OTHER_TITLED_NAME = rf"""(?x:
    \b(?: (?:Herrn?|Frau|Madame|Monsieur|Mme|Mlle|Señora?|Senhora?|Docteur|Doctora)[ ]
        | (?:Dra|Sra?|Dr\.\ ?med)\.\ )
    (?:(?:Dr|Prof|med)\.\ ?){{0,3}} {_INITIALS}{_NAME_WORD}{_MORE_NAMES}
)"""
_RELATIVE = rf"""(?x:
    \b(?:son|daughter|wife|husband|partner|mother|father|sister|brother|nurse)
    \ (?={_NAME}) (?!\w{{1,30}}(?:['’]s|\ {_AFTER_EPONYM})) ({_NAME_WORD}{_MORE_NAMES})
)"""
# It looks ahead, so that "Dear Jane Doe" is tried from each of its words.
_CAPITALISED_WORDS = rf"""(?x:
    (?<![\w-]) (?={_NAME}) (?!(?:{_NAME}\ ){{2,3}}{_AFTER_EPONYM})
    (?=({_NAME}{_REST_OF_WORD}\ {_INITIALS}{_PARTICLES}{_NO_NAME}{_NAME}{_REST_OF_WORD}
        {_MORE_NAMES}))
)"""
_LONG_NUMBER = rf"""(?x:
    {_START} (?: [A-Za-z]{{1,4}}-?\d{{6,20}} | \d{{7,20}}[A-Z]? | 0\d{{2,4}}\ ?/\ ?\d{{5,9}} )
    {_END} (?i:{_NO_UNIT})
)"""
_LABELLED_ADDRESS = rf"""(?x:
    \b(?i:(?:lives|living|lived|resides|residing)\ at|address(?::|\ is))\ ?
    ( \d{{1,6}}[A-Za-z]?,?(?:\ {_CAPITAL}{_REST_OF_WORD}){{1,5}}(?:\.?\ \#?\d{{1,5}}\b)? )
)"""
# Less usual words for a street, a flat's number before or after one, and postcodes.
_OTHER_ADDRESS = rf"""(?x:
    (?: \b(?:Flat|Apartment|Apt\.?)\ \d{{1,4}}[A-Za-z]?,?(?:\ \d{{1,5}})?(?:\ {_NAME}){{1,4}}
      | {_START} \d{{1,5}}[A-Za-z]?,?\ (?:{_NAME}\ ){{1,3}}
        (?: (?i: road|lane|drive|court|close|crescent|terrace|square|gardens|grove|mews|hill|park
               | parade|trail|pike|plaza|alley|crossing|heights|cove|pkwy|hwy )
          | (?:Apt|Apartment|Suite)\.?\ \#?\d{{1,5}} )
        (?:,?\ (?:Apt|Apartment|Suite)\.?\ \#?\w{{1,5}})?
      | \b(?:{_NAME}\ ){{0,2}}{_NAME},\ [A-Z]{{2}}\ \d{{5}}(?:-\d{{4}})?
      | \b[A-Z]{{1,2}}\d[A-Z\d]?\ \d(?!ST|ND|RD|TH)[ABD-HJLNP-UW-Z]{{2}}
      | \b[A-Z]\d[A-Z]\ \d[A-Z]\d
      | \b{_NAME}[\w-]{{0,30}}\ ?(?i:stra(?:ß|ss)e|str\.|gasse|allee)\ \d{{1,4}}[a-z]?
        (?:,?\ \d{{4,5}}\ {_NAME_WORD})?
    ) {_END} (?i:{_NO_UNIT})
)"""
_OTHER_DATE = rf"""(?ix:
    {_START} (?: (?=\d\d-\d\d-){_DAY_AND_MONTH}-\d\d
               | (?=\d\d\.\d\d\.){_DAY_AND_MONTH}\.\d\d
               | {_DAY}(?:\.|er|\ de)?\ ?{_OTHER_MONTH}(?:\.|\ de)?\ {_YEAR} )
    {_END} {_NO_UNIT}
)"""
# In Chinese and Japanese.
_UNSPACED_DATE = rf"{_YEAR} ?年 ?{_MONTH_NUMBER} ?月 ?{_DAY} ?[日号]"
_UNSPACED_NAME = r"""(?x:
    (?:姓\ ?名|氏名|医师|医生|醫師|医師|签名|联系人)\ ?[:|]\ ?
    ( (?:(?!性别|性別|年龄|审核)[\u3400-\u9fff]){2,4} )
    (?=性别|性別|年龄|审核|[^\u3400-\u9fff]|$)
)"""
_UNSPACED = re.compile(f"[{UNSPACED}]")


@cache
def _given_names() -> frozenset[str]:
    """Faker keeps lists of each country's commonest, and is slow to import."""
    lists = (import_module(f"faker.providers.person.{each}").Provider for each in NAME_LOCALES)
    return frozenset(name for each in lists for name in each.first_names) - ALSO_WORDS


def _starts_with_given_name(words: str) -> bool:
    return re.split("[ -]", words)[0] in _given_names()


class _Kind:
    def __init__(
        self,
        name: str,
        placeholder: str,
        hint: str,
        pattern: str,
        accepts: Callable[[str], bool] = bool,
    ) -> None:
        self.name, self.placeholder, self.accepts = name, placeholder, accepts
        # A quick test that most text fails.
        self.hint = re.compile(hint)
        self.pattern = re.compile(pattern)
        self.reads_unspaced = bool(_UNSPACED.search(pattern))


_TITLE = r"M[rsxiRSD.]|D[roR]|Prof|RN|dr\.|mrs\.|prof\."
_NAME_CUE = rf"(?:[:|]|[byBY]{{2}}|with|WITH|to|TO|[iI'’a][sS])\s*{_CAPITAL}"
_OTHER_TITLE = r"Herr|Frau|Mad|Mons|Mme|Mlle|Se[nñ]|Sr|Doc|Dr"
_INNER_CAPITAL = rf"{_SMALL}(?:\s+|-){_CAPITAL}"
_ANY_HINT = re.compile(rf"[0-9@{UNSPACED}]|{_TITLE}|{_OTHER_TITLE}|{_NAME_CUE}|{_INNER_CAPITAL}")
_HELD = [
    _Kind("a record number", "[NUMBER]", r"\d\d[ -]?\d[ -]?\d", _RECORD_NUMBER),
    _Kind("a phone number", "[PHONE]", r"\d(?:[-. ()]{0,2}\d){6}", _PHONE_NUMBER),
    _Kind("an e-mail address", "[EMAIL]", "@", _EMAIL_ADDRESS),
    _Kind("a street address", "[ADDRESS]", r"\d[A-Za-z]?,? \w|[xX] \d", _STREET_ADDRESS),
    _Kind("a full date", "[DATE]", r"19\d\d|20\d\d|[-/.]\w{1,9}[-/.]\d", _FULL_DATE),
    _Kind("a titled name", NAME, _TITLE, _TITLED_NAME),
]
# Masking by mistake costs a word, where holding costs an item, so weaker signs are enough.
_MASKED = [
    *_HELD,
    _Kind("a name", NAME, _NAME_CUE, _LABELLED_NAME),
    _Kind("a titled name", NAME, _OTHER_TITLE, _OTHER_TITLED_NAME),
    _Kind("a name", NAME, "[:|]", _UNSPACED_NAME),
    _Kind("a name", NAME, f"[nred] {_CAPITAL}[^A-Z]", _RELATIVE),
    _Kind("a name", NAME, _INNER_CAPITAL, _CAPITALISED_WORDS, _starts_with_given_name),
    _Kind("a long number", "[NUMBER]", r"\d{5}", _LONG_NUMBER),
    _Kind("a street address", "[ADDRESS]", r"\d[A-Za-z]?,? \w", _LABELLED_ADDRESS),
    _Kind("a street address", "[ADDRESS]", r"\d[A-Za-z]?,? \w|[A-Ze.] \d", _OTHER_ADDRESS),
    _Kind("a full date", "[DATE]", r"\d[-.]\d\d[-.]\d| \d{4}", _OTHER_DATE),
    _Kind("a full date", "[DATE]", "年", _UNSPACED_DATE),
]
_NAMES = [kind for kind in _MASKED if kind.placeholder == NAME]
PLACEHOLDER = re.compile("|".join(sorted({re.escape(kind.placeholder) for kind in _MASKED})))
_ODD_SPACE = re.compile(r"\s{2,}|[^\S ]")
# Dashes, and the full-width forms of digits, letters and signs. A comma would join numbers.
_AS_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F) if chr(code) != ","}
_AS_ASCII |= {ord(dash): ord("-") for dash in "–‑"}


@dataclass(frozen=True, slots=True)
class Replacement:
    """A suspected identifier, at `start` to `end` of the original text."""

    start: int
    end: int
    original: str
    kind: str
    placeholder: str
    # Where its cue starts, as "Acct no." before a number.
    found_from: int


def find_identifiers(text: str) -> list[str]:
    """The kinds of identifier for which an item is held. The identifiers stay out of messages."""
    return list(dict.fromkeys(each.kind for each in _matches(text, _HELD)))


def find_names(text: str) -> list[str]:
    return [each.original for each in _matches(text, _NAMES)]


def find_spans(text: str) -> list[Replacement]:
    """In order. Suspected identifiers that overlap are joined."""
    spans: list[Replacement] = []
    for each in sorted(_matches(text, _MASKED), key=lambda each: (each.start, -each.end)):
        if not spans or spans[-1].end <= each.start:
            spans.append(each)
        elif spans[-1].end < each.end:
            spans[-1] = replace(spans[-1], end=each.end, original=text[spans[-1].start : each.end])
    return spans


def _matches(text: str, kinds: list[_Kind]) -> Iterator[Replacement]:
    if not _ANY_HINT.search(text):
        return
    # The patterns see single spaces, and a line break only where there is a blank line.
    whole = spaced = _ODD_SPACE.sub(lambda run: "\n" if run[0].count("\n") > 1 else " ", text)
    if not text.isascii():
        whole = whole.translate(_AS_ASCII)
        # A Chinese character beside a number would count as part of the same word.
        spaced = _UNSPACED.sub("~", whole)
    places: Sequence[int] = ()
    for kind in kinds:
        even = whole if kind.reads_unspaced else spaced
        for found in kind.pattern.finditer(even) if kind.hint.search(even) else ():
            start, end = found.span(found.lastindex or 0)
            if not kind.accepts(even[start:end]):
                continue
            places = places or _places_kept(text)
            start, end, cue = places[start], places[end - 1] + 1, places[found.start()]
            yield Replacement(start, end, text[start:end], kind.name, kind.placeholder, cue)


def _places_kept(text: str) -> Sequence[int]:
    """Where each character that is left after evening the spaces came from."""
    dropped = {at for run in _ODD_SPACE.finditer(text) for at in range(run.start() + 1, run.end())}
    return [at for at in range(len(text)) if at not in dropped] if dropped else range(len(text))
