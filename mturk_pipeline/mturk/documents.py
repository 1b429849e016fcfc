"""The Question XML that carries a HIT's page, and the Answer XML that comes back."""

import re
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
MAX_ANSWER_CHARACTERS = 1_000_000

# The service could write an emoji as two surrogate references, which XML forbids.
_SURROGATE_PAIR = re.compile(r"&#(5[56]\d{3});&#(5[67]\d{3});")


class MalformedAnswer(Exception):
    """An Answer that is not a QuestionFormAnswers document."""


def html_question(page: str) -> str:
    content = page.replace("]]>", "]]]]><![CDATA[>")
    return (
        f'<HTMLQuestion xmlns="{SCHEMAS}/2011-11-11/HTMLQuestion.xsd">'
        f"<HTMLContent><![CDATA[{content}]]></HTMLContent>"
        "<FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def answer_fields(answer: str) -> dict[str, str]:
    """The submitted form's fields by name."""
    if not answer.strip():
        return {}
    if len(answer) > MAX_ANSWER_CHARACTERS:
        raise MalformedAnswer(f"it is longer than {MAX_ANSWER_CHARACTERS:,} characters")
    try:
        root = fromstring(_SURROGATE_PAIR.sub(_join_surrogates, answer), forbid_dtd=True)
    except (ParseError, DefusedXmlException, ValueError) as error:
        raise MalformedAnswer("it is not well-formed XML") from error
    return {
        each.findtext("{*}QuestionIdentifier", ""): each.findtext("{*}FreeText", "")
        for each in root.iterfind("{*}Answer")
    }


def _join_surrogates(pair: re.Match[str]) -> str:
    high, low = int(pair[1]) - 0xD800, int(pair[2]) - 0xDC00
    if 0 <= high < 0x400 and 0 <= low < 0x400:
        return f"&#{0x10000 + (high << 10) + low};"
    return pair[0]
