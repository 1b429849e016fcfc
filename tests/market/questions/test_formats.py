import pytest

from mturk_pipeline.market.questions import (
    ExternalQuestion,
    HtmlQuestion,
    QuestionError,
    parse_question,
    parse_test,
)
from tests.market.questions.documents import (
    counts,
    document,
    form,
    free_text,
    question,
    selection,
    tag,
)


def html(content="<![CDATA[<p>é & 😀</p>]]>", height=450):
    return document("HTMLQuestion", tag("HTMLContent", content), tag("FrameHeight", height))


def external(url):
    return document("ExternalQuestion", tag("ExternalURL", url), tag("FrameHeight", 0))


def test_an_html_question_keeps_its_page_as_written():
    declared = '\n<?xml version="1.0" encoding="UTF-8"?>' + html()
    assert parse_question(declared) == HtmlQuestion("<p>é & 😀</p>", 450)


@pytest.mark.parametrize("url", ["https://example.org/?a=1&b=2", "http://localhost:8000/task"])
def test_an_external_question_is_secure_or_on_this_machine(url):
    assert parse_question(external(url.replace("&", "&amp;"))) == ExternalQuestion(url, 0)


@pytest.mark.parametrize("version", ["2005-10-01", "2017-11-06"])
def test_both_versions_of_a_form_are_read(version):
    xml = document("QuestionForm", question("a", free_text()), version=version)
    assert [each.identifier for each in parse_test(xml).questions] == ["a"]


@pytest.mark.parametrize(
    ("xml", "details"),
    [
        ("", "no element found"),
        ("\ud800", "surrogates"),
        ("<HTMLQuestion/>", "needs xmlns"),
        (document("AnswerKey"), "root element is AnswerKey"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + html("&b;"), "DOCTYPE"),
        (html("<p>bare</p>"), "CDATA"),
        (html("<a>" * 50 + "</a>" * 50), "nested more than 40"),
        (html(height="tall"), "whole number"),
        (html(height=-1), "negative"),
        (document("HTMLQuestion", tag("HTMLContent", "a")), "lacks its FrameHeight"),
        (external("https://example.org/?a=1&b=2"), "not well-formed"),
        (external("http://example.org/"), "https://"),
        (external("http://example.org\\@localhost/"), "https://"),
        (external("javascript:alert(1)"), "https://"),
        (external("https://[oops"), "https://"),
        (form(), "no Question"),
        (form(question("a", free_text()) * 2), "'a' is used twice"),
        (form(question("a", selection("x", "x"))), "'x' is used twice"),
        (form(question("a", selection())), "no Selection"),
        (form(question("a", selection("x", settings=counts(2, 3)))), "Nobody can choose"),
        (form(question("a", free_text("<Lenght/>"))), "cannot hold Lenght"),
        (form(question("a", free_text('<Length minLength="3" maxLength="2"/>'))), "is above"),
        (form(question("a", "<FileUploadAnswer/>")), "cannot hold FileUploadAnswer"),
    ],
    ids=lambda value: ascii(value[-30:]),
)
def test_a_bad_document_is_refused_in_the_words_that_clients_know(xml, details):
    with pytest.raises(QuestionError, match=details) as refusal:
        parse_question(xml)
    assert str(refusal.value).startswith("There was an error parsing the XML question or answer")
    assert refusal.value.code == "XMLParseError"


def test_the_size_limit_counts_bytes():
    room = 65_535 - len(html(""))
    assert len(parse_question(html("a" * room)).html) == room
    with pytest.raises(QuestionError, match="65,536 bytes"):
        parse_question(html("a" * (room - 1) + "é"))


def test_only_a_form_can_be_a_qualification_test():
    with pytest.raises(QuestionError, match="must be a QuestionForm"):
        parse_test(html())
