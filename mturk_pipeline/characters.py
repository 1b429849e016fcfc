"""Characters that a database, an XML document or a line of output cannot hold."""

import re
import unicodedata

# No database or page can hold a zero byte, or half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Tabs and line breaks included. Names, ids and lines of output have none of these.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
# Scripts that are written without spaces, with their punctuation.
UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"

_CONTROLS = re.compile(f"{CONTROL.pattern}+")
# A workbook spells these as _x0001_, and so must spell the underscore of a literal _x0001_.
_TO_ESCAPE = re.compile(f"{NOT_IN_XML.pattern}|\r|_(?=x[0-9A-Fa-f]{{4}}_)")
_ESCAPED = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_")


def plain(text: str) -> str:
    """With single spaces, and accents in Unicode's composed form (NFC)."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def on_one_line(text: str) -> str:
    """With a space for line breaks, and for the control characters that a wrong encoding leaves."""
    return _CONTROLS.sub(" ", text)


def fit_for_xml(text: str) -> str:
    return NOT_IN_XML.sub("\ufffd", text)


def for_workbook(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def from_workbook(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)
