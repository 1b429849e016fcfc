from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given, strategies

from mturk_pipeline.mturk.documents import SCHEMAS, MalformedAnswer, answer_fields, html_question


def answer(text):
    return (
        '<?xml version="1.0" encoding="ASCII"?>'
        f'<QuestionFormAnswers xmlns="{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd"><Answer>'
        f"<QuestionIdentifier>label_1</QuestionIdentifier><FreeText>{text}</FreeText>"
        "</Answer></QuestionFormAnswers>"
    )


@given(strategies.text("]>[<!&a"))
def test_any_page_survives_the_question_xml(page):
    assert fromstring(html_question(page)).findtext("{*}HTMLContent") == page


@pytest.mark.parametrize("emoji", ["&#128512;", "&#55357;&#56832;"])
def test_an_emoji_is_read_whichever_way_the_service_wrote_it(emoji):
    assert answer_fields(answer(f"AT&amp;T {emoji}")) == {"label_1": "AT&T 😀"}


@pytest.mark.parametrize(
    "document",
    [answer("&#55357;"), '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', answer("x" * 1_000_000)],
    ids=["half an emoji", "entities", "too long"],
)
def test_what_is_not_a_plain_answer_is_refused(document):
    with pytest.raises(MalformedAnswer):
        answer_fields(document)
