"""Read a requester's XML within limits, and say what is wrong with it."""

import re
from collections.abc import Collection
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

MAX_BYTES = 65_535
MAX_DEPTH = 40
INTEGER_RANGE = range(-(2**31), 2**31)
VERSIONS = {
    "HTMLQuestion": ("2011-11-11",),
    "ExternalQuestion": ("2006-07-14",),
    "QuestionForm": ("2017-11-06", "2005-10-01"),
    "AnswerKey": ("2005-10-01",),
    "QuestionFormAnswers": ("2005-10-01",),
}


class QuestionError(ValueError):
    """A document that cannot be used. `code` is the protocol's name for the fault."""

    def __init__(self, message: str, code: str = "InvalidParameterValue") -> None:
        super().__init__(message)
        self.code = code


def malformed(details: str, code: str = "XMLParseError") -> QuestionError:
    # Existing clients match on these words.
    return QuestionError(
        "There was an error parsing the XML question or answer data in your request. Please make "
        f"sure the data is well-formed and validates against the appropriate schema. "
        f"Details: {details}",
        code,
    )


def namespace(root: str, version: str | None = None) -> str:
    schemas = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
    return f"{schemas}/{version or VERSIONS[root][0]}/{root}.xsd"


def check_size(xml: str) -> None:
    size = len(xml.encode(errors="replace"))
    if size > MAX_BYTES:
        raise QuestionError(
            f"The document has {size:,} bytes, and the limit is {MAX_BYTES:,}. "
            "Shorten it, or load its larger parts from an address of your own."
        )


def parse_tree(xml: str, code: str = "XMLParseError") -> Element:
    """Well-formed XML without a DTD, shallow enough to be walked by recursion."""
    try:
        root = fromstring(xml.lstrip("\ufeff \t\r\n"), forbid_dtd=True)
    except DefusedXmlException:
        raise malformed("A DOCTYPE is allowed only inside CDATA.", code) from None
    except (ParseError, UnicodeError) as error:
        raise malformed(str(error), code) from error
    level = [root]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    if level:
        raise malformed(f"Elements are nested more than {MAX_DEPTH} deep.", code)
    return root


def read_document(xml: str, roots: Collection[str]) -> Element:
    """One of the named kinds of document, with its namespace checked and taken off the tags."""
    check_size(xml)
    root = parse_tree(xml)
    prefix, brace, name = root.tag.rpartition("}")
    if name not in roots:
        raise malformed(f"The root element is {name}. It must be {' or '.join(roots)}.")
    if prefix[1:] not in {namespace(name, version) for version in VERSIONS[name]}:
        raise malformed(f'{name} needs xmlns="{namespace(name)}".')
    for element in root.iter():
        element.tag = element.tag.removeprefix(prefix + brace)
    return root


def allow_only(parent: Element, *tags: str) -> None:
    """Refuse a misspelt element, whose meaning would otherwise be dropped in silence."""
    for child in parent:
        if child.tag not in tags:
            raise malformed(f"{parent.tag} cannot hold {child.tag}, only {', '.join(tags)}.")


def optional(parent: Element, tag: str) -> Element | None:
    found = parent.findall(tag)
    if len(found) > 1:
        raise malformed(f"{parent.tag} holds more than one {tag}.")
    return found[0] if found else None


def required(parent: Element, tag: str) -> Element:
    found = optional(parent, tag)
    if found is None:
        raise malformed(f"{parent.tag} lacks its {tag}.")
    return found


def one_of(parent: Element, *tags: str) -> Element:
    allow_only(parent, *tags)
    if len(parent) != 1:
        raise malformed(f"{parent.tag} must hold exactly one of {', '.join(tags)}.")
    return parent[0]


def text_of(element: Element | None) -> str:
    if element is None:
        return ""
    if len(element):
        raise malformed(f"{element.tag} holds text only. Put markup inside <![CDATA[ ]]>.")
    return (element.text or "").strip()


def required_text(parent: Element, tag: str) -> str:
    text = text_of(required(parent, tag))
    if not text:
        raise malformed(f"The {tag} of {parent.tag} is empty.")
    return text


def integer(parent: Element, tag: str, default: int | None = None) -> int:
    """A child's whole number. Without a default, the child is required."""
    if default is not None and optional(parent, tag) is None:
        return default
    return to_integer(required_text(parent, tag), tag)


def to_integer(text: str, name: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", text.strip()) or int(text) not in INTEGER_RANGE:
        raise malformed(f"{name} must be a whole number of 32 bits, not {text[:40]!r}.")
    return int(text)


def check_unique(identifiers: list[str], name: str) -> None:
    seen: set[str] = set()
    for identifier in identifiers:
        if identifier in seen:
            raise malformed(f"The {name} {identifier!r} is used twice.")
        seen.add(identifier)
