from xml.etree.ElementTree import fromstring

from hypothesis import given, strategies as st

from mturk_pipeline.market.questions import answers_xml, free_text_answers
from mturk_pipeline.market.questions.answers import Answer
from tests.market.questions.documents import SCHEMAS


def test_answers_are_one_line_of_ascii_with_literal_quotes():
    answers = [Answer("a", '"x" — <y>\n'), Answer("b", None, ("p", "q"), "r")]
    assert answers_xml(answers) == (
        '<?xml version="1.0" encoding="ASCII"?>'
        f'<QuestionFormAnswers xmlns="{SCHEMAS}/2005-10-01/QuestionFormAnswers.xsd">'
        "<Answer><QuestionIdentifier>a</QuestionIdentifier>"
        '<FreeText>"x" &#8212; &lt;y&gt;&#10;</FreeText></Answer>'
        "<Answer><QuestionIdentifier>b</QuestionIdentifier>"
        "<SelectionIdentifier>p</SelectionIdentifier><SelectionIdentifier>q</SelectionIdentifier>"
        "<OtherSelectionText>r</OtherSelectionText></Answer></QuestionFormAnswers>"
    )


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from("\r\n\t]>&")))
def test_any_text_comes_back_from_a_parser_unchanged(text):
    assert (fromstring(answers_xml([Answer("a", text)]))[0][1].text or "") == text


def test_characters_that_xml_cannot_hold_do_not_spoil_the_rest():
    xml = answers_xml([Answer("a", "x\x00\ud800\uffffy")])
    assert fromstring(xml)[0][1].text == "x\ufffd\ufffd\ufffdy"


def test_reserved_fields_are_dropped_and_repeats_are_joined():
    fields = [("assignmentId", "1"), ("c", "red"), ("hitId", "2"), ("d", ""), ("c", "blue")]
    assert free_text_answers(fields) == [Answer("c", "red|blue"), Answer("d", "")]
