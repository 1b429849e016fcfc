import re
from bisect import bisect_left

import pytest

from mturk_pipeline.campaign.hit_size import too_long
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.items import ItemFile
from mturk_pipeline.campaign.pages import QUESTION_BYTES, Page
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.mturk.documents import html_question
from mturk_pipeline.records import Item
from tests.campaign.samples import TASK, assert_each, campaign_in, problems, write
from tests.questions.building import make_campaign

EXAMPLE = {"text": "a", "component": "b", "why": "c", "image": "1|2|3", "label": "4"}
ENDS = {"low": "é" * 200, "high": "<" * 200}


def served(image):
    return "/media/" + "0" * 32


@pytest.mark.parametrize("images", [(), ("1",), ("1", "2"), ("1",) * 5])
@pytest.mark.parametrize(
    ("type_name", "places", "task", "letter"),
    [
        *(("classify", 3, {"instructions": "Read. " * 500}, each) for each in 'a<"é😀\x01'),
        ("classify", 1, {"title": "😀" * 128}, "a"),
        ("classify", 24, {}, "a"),
        ("classify", 3, {"labels": [f"{n}é" for n in range(90)]}, "a"),
        ("classify", 12, {"labels": ["&" * 20 + str(n) for n in range(6)]}, "a"),
        ("score", 20, {"scale": {"min": -1000.25, "max": 1000.25, "step": 200.05}}, "a"),
        ("score", 5, {"scale": ENDS}, "a"),
        ("score", 3, {"examples": [EXAMPLE] * 50}, "a"),
        ("rank", 3, {"scale": ENDS, "examples": [EXAMPLE] * 5}, "a"),
        ("compare", 3, {"examples": [EXAMPLE] * 20, "labels": ["é" * 50, "e" * 50]}, "a"),
    ],
)
def test_the_longest_text_that_is_let_through_fits_in_the_real_page(
    type_name, places, task, letter, images
):
    campaign = make_campaign(type_name, task=task, hit={"items": places})

    def item(length):
        return Item("a", text=letter * length, component="c", images=images, twin_of="b")

    def is_refused(length):
        return any(too_long(campaign, ItemFile(campaign.items, [item(length)])))

    longest = bisect_left(range(QUESTION_BYTES), True, key=is_refused) - 1
    assert longest > 0
    pages = [
        Page(campaign, each).render([item(longest)] * places, served)
        for each in campaign.forms.values()
    ]
    assert 0.75 * QUESTION_BYTES < max(len(html_question(page)) for page in pages) <= QUESTION_BYTES


def test_too_many_places_are_named_once_with_the_number_that_fits(tmp_path):
    rows = "text\n" + "\n".join(f"Sentence number {n}." for n in range(100))
    (problem,) = problems(read_inputs, campaign_in(tmp_path, rows, hit={"items": 50}))
    fitting = int(re.search(r"campaign.yaml.*50 places.*Lower hit.items to (\d+)", problem)[1])
    assert len(read_inputs(campaign_in(tmp_path, rows, hit={"items": fitting})).items) == 100
    assert problems(read_inputs, campaign_in(tmp_path, rows, hit={"items": fitting + 1}))


def test_instructions_that_fill_a_hit_are_named_once(tmp_path):
    campaign = campaign_in(tmp_path, task={**TASK, "instructions": "😀" * 6000})
    assert_each(problems(read_inputs, campaign), ("campaign.yaml", "instructions and examples"))


def test_a_template_of_ones_own_takes_room_too(tmp_path):
    page = '{% extends "classify.html" %}{% block instructions %}' + "x" * 40_000 + "{% endblock %}"
    write(tmp_path / "own.html", page)
    campaign = campaign_in(tmp_path, "text\n" + "a" * 9000, task={**TASK, "template": "own.html"})
    assert_each(problems(read_inputs, campaign), ("items.csv, row 2", "too long"))


def test_a_template_that_overflows_by_repeating_itself_is_refused(tmp_path):
    page = '{% extends "classify.html" %}{% block subject %}' + "x" * 20_000 + "{% endblock %}"
    write(tmp_path / "own.html", page)
    with pytest.raises(PipelineError, match=r"own\.html: the page takes .* lower hit\.items"):
        read_inputs(campaign_in(tmp_path, task={**TASK, "template": "own.html"}))
