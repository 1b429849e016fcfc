import pytest
from axe_playwright_python.sync_playwright import Axe

from mturk_pipeline.languages import ENGLISH
from mturk_pipeline.market.questions import parse_test, read_form, show_form
from mturk_pipeline.market.questions.answers import Answer
from mturk_pipeline.market.site import pages
from tests.market.questions.documents import counts, form, free_text, question, selection, tag

NUMBER = free_text('<IsNumeric minValue="0" maxValue="120"/>')
SHORT = free_text('<Length minLength="2" maxLength="3"/>')
CODE = free_text('<AnswerFormatRegex regex="^[a-z]+$" flags="i" errorText="Letters only."/>')
TWO = selection("a", "b", "c", settings=counts(2, 2))
OTHER = selection(
    "a", other='<OtherSelection><Constraints><Length maxLength="4"/></Constraints></OtherSelection>'
)
MENU = selection("a", "b", settings=tag("StyleSuggestion", "dropdown"))


@pytest.mark.parametrize(
    ("answer", "fields", "problem"),
    [
        (NUMBER, [("q0", " 0 ")], None),
        (NUMBER, [("q0", "121")], "Enter a whole number, 0 to 120."),
        (NUMBER, [("q0", "9" * 5000)], "Enter a whole number, 0 to 120."),
        (free_text("<IsNumeric/>"), [("q0", "1.5")], "Enter a whole number."),
        (NUMBER, [("q0", " ")], "Answer this question."),
        (SHORT, [("q0", "a\r\nb")], None),
        (SHORT, [("q0", "abcd")], "Write 2 to 3 characters. You wrote 4."),
        (CODE, [("q0", "Ab")], None),
        (CODE, [("q0", "A1")], "Letters only."),
        (CODE, [("q0", "a" * 2001)], "Write at most 2000 characters. You wrote 2001."),
        (TWO, [("q0", "a"), ("q0", "c")], None),
        (TWO, [("q0", "a"), ("q0", "a")], "Choose exactly 2."),
        (TWO, [("q0", "a"), ("q0", "z")], "Choose among the answers shown."),
        (selection("a", settings=counts(0, 1)), [], None),
        (OTHER, [("q0", ""), ("q0-other", "mine")], None),
        (OTHER, [("q0", "a"), ("q0-other", "mine")], "Choose exactly 1."),
        (OTHER, [("q0-other", "yours")], "Write at most 4 characters. You wrote 5."),
        (MENU, [("q0", "")], "Answer this question."),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_constraints_are_checked(answer, fields, problem):
    assert read_form(parse_test(form(question("x", answer))), fields).problems.get("q0") == problem


def test_an_optional_question_may_be_left_out():
    filled = read_form(parse_test(form(question("x", NUMBER, required=False))), [("q0", "")])
    assert (filled.answers, filled.problems) == ([], {})


def test_a_worker_corrects_an_accessible_form_without_losing_what_they_entered(page):
    kinds = {"age": NUMBER, "note": free_text(), "two": TWO, "other": OTHER, "menu": MENU}
    overview = tag("Overview", tag("Title", "About you"))
    test = parse_test(form(overview, *(question(*pair) for pair in kinds.items())))

    def show(*state):
        inside = pages.html(
            ENGLISH, "question_form.html", sheet=show_form(test, *state)
        ).body.decode()
        page.set_content(
            f'<html lang="en"><title>Test</title><main><h1>Test</h1><form>{inside}</form></main>'
        )

    def posted():
        return [tuple(each) for each in page.evaluate("[...new FormData(document.forms[0])]")]

    show()
    page.fill("[name=q0]", '"><b>')
    page.fill("[name=q1]", "\n</textarea><b>")
    page.locator("#q2").get_by_label("A", exact=True).check()
    page.locator("#q2").get_by_label("C", exact=True).check()
    page.get_by_label("Other").fill("mine")
    page.select_option("[name=q4]", label="B")
    first = posted()
    show(first, read_form(test, first).problems)

    assert posted() == first
    assert "Question 1: Enter a whole number" in page.get_by_role("alert").inner_text()
    assert Axe().run(page).response["violations"] == []
    page.fill("[name=q0]", "41")
    assert read_form(test, posted()).answers == [
        Answer("age", "41"),
        Answer("note", "\n</textarea><b>"),
        Answer("two", selections=("a", "c")),
        Answer("other", other_text="mine"),
        Answer("menu", selections=("b",)),
    ]
