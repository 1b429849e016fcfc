"""A screen for patient identifiers. It is an aid, not de-identification.

Each pattern asks for more than its shape where clinical text has that shape innocently: `MR
Angiography` is no title, `10/20/30 mg` no date, and `3 Head CT` no address. Every repetition is
bounded, so that the time taken grows only with the length of the text.
"""

import re

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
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
_NAME = r"[A-ZÀ-ÖØ-Þ](?:[a-zß-ÿ]{1,30}|['’][A-Z])"

_RECORD_NUMBER = rf"""(?ix:
    \b(?: mrn | ssn | nhs | mr\s?\# | accession | medicare | medicaid
        | medical\ record | social\ security
        | (?:record|chart|patient|pt|hospital|account|acct|acc|case|unit|member|insurance|policy)
          \.?\s?{_NUMBER_WORD} )
    (?:[\s.:\#=-]{{0,3}}(?:{_NUMBER_WORD}|is|was)){{0,2}} [\s.:\#=-]{{0,4}}
    [a-z]{{0,4}}-?\d(?:[ -]?\d){{3}}(?!-?\d{{0,4}}\ (?:patients|cohort))
  | {_START} \d{{3}}-\d\d-\d{{4}} {_END} {_NO_UNIT}
)"""
_PHONE_NUMBER = rf"""(?ix:
    (?: {_START}(?:1[-.])?\d{{3}}[-.]\d{{3}}[-.]\d{{4}}
      | \(\d{{3}}\)\s?\d{{3}}[-.\ ]\d{{4}}
      | {_START}[2-9]\d\d\ \d{{3}}[-\ ]\d{{4}}
      | {_START}0\d{{2,4}}\ \d{{3,4}}\ ?\d{{3,4}}
      | (?<![\w+])\+[1-9]\d{{0,2}}(?:[-\ ()]{{0,2}}\d){{8,12}}
      | \b(?:phone|telephone|tel|fax|mobile|pager|call)(?:\ {_NUMBER_WORD}|\ at|\ on)?
        [\s.:\#]{{0,3}}\d(?:[-.\ ]?\d){{6,12}}
    ) {_END} {_NO_UNIT}
)"""
_EMAIL_ADDRESS = r"[\w.+-]@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[A-Za-z]{2,24}\b"
_STREET_ADDRESS = rf"""(?x:
    {_START} \d{{1,5}}[A-Za-z]?,?\ (?:[NSEW]{{1,2}}\.?\ )?
    (?: (?:(?:{_NAME}\w{{0,20}}\.?|\d{{1,3}}(?:st|nd|rd|th))\ ){{1,3}}
        (?: Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Way|Terrace
          | Close|Crescent|Circle|Square|Parkway|Highway )\b(?!\.?\ (?:John|Jude)\b)
      | (?i: (?!(?:of|the|a|on|in|to|by|and|or|were|was|for|from)\ )(?:[a-z]{{2,20}}\ ){{1,2}}
             (?:street|avenue|boulevard)\b(?!\ drug) ) )
  | \b(?i:p\.?\ ?o\.?\ box)\ \d
)"""
_FULL_DATE = rf"""(?ix:
    (?: {_START} (?: {_DAY_AND_MONTH}[-/.]{_YEAR}
                   | (?:{_DAY}/{_MONTH_NUMBER}|{_MONTH_NUMBER}/{_DAY})/\d\d
                   | {_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}(?:T\d\d)?
                   | {_DAY}{_ORDINAL}(?:\ of)?[-/.\ ]{{0,2}}{_MONTH}[-/.,\ ]{{0,3}}{_YEAR}
                   | {_DAY}[-/]{_MONTH}[-/]\d\d )
      | \b{_MONTH}\.?\ {_DAY}{_ORDINAL}(?:\ ?,\ ?|\ ){_YEAR}
      | \b(?:dob|born|on|dated?)[\s:]{{1,2}}{_DAY_AND_MONTH}[-.]\d\d
    ) {_END} {_NO_UNIT}
)"""
# MR, MS and DR in capitals are also a scan and two diseases, which may end a sentence.
_TITLED_NAME = rf"""(?x:
    \b(?<!\d\ )(?:Mr|Mrs|Ms|Mx|Dr|Drs|Prof)(?:\.\ ?|\ )(?:[A-Z]\.?\ ?){{0,2}}(?:{_NAME}|[A-Z]{{2}})
  | \b(?:Mr|Mrs|Ms|Mx|Dr|Prof)\.\ ?(?:{_NAME}|[A-Z]\b|(?:van|von|de|al)\b)
  | \b(?:dr|mrs|prof)\.\ [a-z]{{3}}
  | \b(?:Miss|Doctor|Professor)\ {_NAME}
  | \b(?<!-)(?<!ON\ )(?<!OF\ )(?:MRS?|DR|MS)\.\ (?!THE|THIS\b|NORMAL|FINDINGS|IMPRESSION)[A-Z]{{3}}
  | [a-z]\ {_NAME},\ (?:M\.D\.|MD\b|RN\b)
)"""

_DIGIT = re.compile(r"\d")
_TITLE = re.compile(r"M[rsxiRSD.]|D[roR]|Prof|RN|dr\.|mrs\.|prof\.")
_ANY_HINT = re.compile(rf"[0-9]|@|{_TITLE.pattern}")
# For each kind, a quick test that most text fails, and the pattern itself.
_KINDS = {
    "a record number": (re.compile(r"\d\d[ -]?\d[ -]?\d"), re.compile(_RECORD_NUMBER)),
    "a phone number": (re.compile(r"\d(?:[-. ()]{0,2}\d){6}"), re.compile(_PHONE_NUMBER)),
    "an e-mail address": (re.compile("@"), re.compile(_EMAIL_ADDRESS)),
    "a street address": (_DIGIT, re.compile(_STREET_ADDRESS)),
    "a full date": (re.compile(r"19\d\d|20\d\d|[-/.]\w{1,9}[-/.]\d"), re.compile(_FULL_DATE)),
    "a titled name": (_TITLE, re.compile(_TITLED_NAME)),
}


def find_identifiers(text: str) -> list[str]:
    """The kinds of identifier that a text seems to hold. The identifiers stay out of messages."""
    if not _ANY_HINT.search(text):
        return []
    text = " ".join(text.split()).replace("–", "-").replace("‑", "-")
    return [
        kind for kind, (hint, full) in _KINDS.items() if hint.search(text) and full.search(text)
    ]
