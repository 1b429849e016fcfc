import pytest

from mturk_pipeline.market import layouts
from mturk_pipeline.market.layouts import fill_layout, layout_parameters
from mturk_pipeline.market.questions import QuestionError, parse_question
from tests.market.parties import hit_request, html_question, refused


def test_values_go_in_once_and_as_written():
    template = "<!DOCTYPE html><form>${a} ${b} ${a}</form>"
    assert layout_parameters(template) == {"a", "b"}
    question = parse_question(fill_layout(template, {"a": "${b}", "b": r"<i>]]>\1"}))
    assert question.html == r"<!DOCTYPE html><form>${b} <i>]]>\1 ${b}</form>"


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({}, "lacks a value for: a"),
        ({"a": "", "b": ""}, "no placeholder for: b"),
        ({"a": "x" * 40_000}, "over 65,535 bytes"),
        ({"a": "\x00"}, "not well-formed"),
    ],
)
def test_values_must_fit_the_layout(parameters, reason):
    with pytest.raises(QuestionError, match=reason):
        fill_layout("${a}${a}", parameters)


def test_a_name_that_could_be_a_scripts_is_filled_only_if_it_is_given_a_value():
    template = "<!DOCTYPE html><form>${image-url} ${my col} `${a.b}`</form>"
    question = parse_question(fill_layout(template, {"image-url": "x", "my col": "y"}))
    assert question.html == "<!DOCTYPE html><form>x y `${a.b}`</form>"


def test_a_form_or_an_element_in_a_comment_does_not_count():
    question = parse_question(fill_layout('<!-- <form> <crowd-line name="a"> --><input>', {}))
    assert 'id="mturk_form"' in question.html


@pytest.mark.parametrize("element", ["<CROWD-POLYLINE>", '<crowd-clasifier name="mood">'])
def test_an_element_that_we_lack_is_refused_when_it_is_added_or_posted(world, element):
    name = element.lower().strip("<>").split()[0]
    with pytest.raises(QuestionError, match=f"uses <{name}>"):
        world.market.write(layouts.add, "lab", f"<crowd-badge></crowd-badge>{element}")
    with refused("ParameterValidationError", f"uses <{name}>"):
        world.mturk.create_hit(**hit_request(Question=html_question(element)))
