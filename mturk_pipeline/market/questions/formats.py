"""The three formats of a HIT's Question: HTML, an external page, and a QuestionForm."""

from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element

from mturk_pipeline.market.questions.documents import (
    allow_only,
    integer,
    malformed,
    read_document,
    required_text,
)
from mturk_pipeline.market.questions.elements import check_elements
from mturk_pipeline.market.questions.forms import QuestionForm, parse_form
from mturk_pipeline.network import is_loopback


@dataclass(frozen=True, slots=True)
class HtmlQuestion:
    html: str
    frame_height: int
    """Pixels. 0 fits the frame to the window."""


@dataclass(frozen=True, slots=True)
class ExternalQuestion:
    url: str
    frame_height: int


AnyQuestion = HtmlQuestion | ExternalQuestion | QuestionForm


def parse_question(xml: str) -> AnyQuestion:
    """A question that is about to be posted. One that no worker could answer is refused."""
    question = parse_posted_question(xml)
    if isinstance(question, HtmlQuestion):
        check_elements(question.html)
    return question


@lru_cache(maxsize=256)
def parse_posted_question(xml: str) -> AnyQuestion:
    root = read_document(xml, ("HTMLQuestion", "ExternalQuestion", "QuestionForm"))
    if root.tag == "QuestionForm":
        return parse_form(root)
    if root.tag == "HTMLQuestion":
        allow_only(root, "HTMLContent", "FrameHeight")
        return HtmlQuestion(required_text(root, "HTMLContent"), _frame_height(root))
    allow_only(root, "ExternalURL", "FrameHeight")
    url = required_text(root, "ExternalURL")
    if not _is_secure(url):
        raise malformed("ExternalURL must be an https:// address, or http:// on localhost.")
    return ExternalQuestion(url, _frame_height(root))


def parse_test(xml: str) -> QuestionForm:
    test = parse_question(xml)
    if not isinstance(test, QuestionForm):
        raise malformed("A qualification test must be a QuestionForm.")
    return test


def _frame_height(root: Element) -> int:
    height = integer(root, "FrameHeight")
    if height < 0:
        raise malformed("FrameHeight cannot be negative. 0 fits the frame to the window.")
    return height


def _is_secure(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    # A browser reads a backslash as a slash, and so would find another host than we do.
    if not parts.hostname or "\\" in parts.netloc:
        return False
    return parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))
