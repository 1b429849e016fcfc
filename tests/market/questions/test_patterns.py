import pytest

from mturk_pipeline.market.questions import QuestionError, parse_test
from mturk_pipeline.market.questions.patterns import compile_pattern
from tests.market.questions.documents import form, free_text, question

CASES = [
    (r"\S", "", " a"),
    (r"\S", "", "  "),
    (r"^\d{3}-\d{4}$", "", "555-0100"),
    (r"^\d+$", "", "٣"),
    (r"^[\w.]{1,255}@\w+$", "", "a.b@c"),
    (r"^\w+$", "", "é"),
    (r"^yes$", "gi", "YES"),
    (r"^yes$", "", "yes\n"),
    (r"^yes$", "m", "no\nyes"),
    (r"^[a[&&]+$", "", "a[&"),
    (r"^https?:\/\/", "", "https://a"),
    (r"\bcat\b", "", "concatenate"),
    (r"^{a}$", "", "{a}"),
]


def test_patterns_mean_what_they_do_in_a_browser(page):
    in_browser = page.evaluate("cases => cases.map(([r, f, t]) => RegExp(r, f).test(t))", CASES)
    ours = [compile_pattern(regex, flags, "").accepts(text) for regex, flags, text in CASES]
    assert ours == in_browser


@pytest.mark.timeout(20)
@pytest.mark.parametrize("regex", [r"^(a+)+$", r"^(a|aa)*$", r"^(.*a){30}$"])
def test_a_pattern_that_would_backtrack_for_ever_gives_its_answer(regex):
    assert not compile_pattern(regex, "", "").accepts("a" * 1999 + "!")


@pytest.mark.parametrize(
    ("regex", "reason"),
    [
        ("(a{100}){100}", "counted repeats"),
        ("a{100}{100}", "counted repeats"),
        ("(a{100})?{100}", "counted repeats"),
        ("a" * 2001, "counted repeats"),
        ("(?=a)", "look-around"),
        ("(a", "unclosed group"),
    ],
    ids=lambda value: value[:16],
)
def test_a_pattern_that_cannot_be_run_safely_is_refused_with_the_reason(regex, reason):
    with pytest.raises(QuestionError, match=reason):
        compile_pattern(regex, "", "")


def test_the_patterns_of_one_form_are_limited_together():
    with pytest.raises(QuestionError, match="20,000"):
        parse_test(form(question("a", free_text('<AnswerFormatRegex regex="a{1900}"/>' * 11))))
