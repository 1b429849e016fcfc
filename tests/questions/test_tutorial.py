"""The tutorial, as the marketplace reads, shows and grades it."""

import html

import pytest

from mturk_pipeline.campaign.pages import TUTORIAL_PASSED
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.languages import ENGLISH
from mturk_pipeline.market.questions import grade, parse_answer_key, parse_test, show_form
from mturk_pipeline.market.questions.answers import Answer
from mturk_pipeline.market.site import pages
from tests.questions.building import AWKWARD, make_task

FRAMES = ["/media/a.png", "/media/b", "http://127.0.0.1/c?x=1&y=]]>", "/media/d", "/media/e"]
EXAMPLES = [
    {"text": AWKWARD, "label": "2", "why": "A bell \x07 is not XML."},
    {"image": "|".join(FRAMES), "label": "7"},
]


def tutorial(examples=EXAMPLES):
    task = make_task("score", task={"examples": examples, "tutorial": True})
    return task.page.tutorial(str)


def test_the_tutorial_shows_each_example_with_its_value():
    document = tutorial()[0]
    page = pages.html(ENGLISH, "question_form.html", sheet=show_form(parse_test(document)))
    shown = html.unescape(page.body.decode())
    assert document.isascii()
    assert AWKWARD in shown
    assert "7 on a scale of 1 to 7" in shown
    assert [frame for frame in FRAMES if frame in shown] == FRAMES[::2]


def test_only_confirming_every_example_passes():
    test, answer_key = tutorial()
    key = parse_answer_key(answer_key, parse_test(test))
    answers = [Answer(f"example_{number}", None, ("read",), None) for number in (1, 2)]
    assert (grade(key, answers), grade(key, answers[:1])) == (TUTORIAL_PASSED, 50)


def test_a_tutorial_too_long_for_a_test_is_refused():
    with pytest.raises(PipelineError, match=r"65,535.*task.examples"):
        tutorial([{"text": "x" * 70_000, "label": "1"}])
