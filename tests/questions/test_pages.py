import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given, strategies as st

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Item
from tests.questions.building import AWKWARD, make_items, make_task

TYPE_NAMES = ["classify", "score", "rank"]


class Highlighted(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self._inside = [], False
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self._inside = tag == "mark"

    def handle_endtag(self, tag):
        self._inside = False

    def handle_data(self, data):
        if self._inside:
            self.texts.append(data)


def own_template(tmp_path, source, type_name="classify"):
    path = tmp_path / "classify.html"
    path.write_bytes(source if isinstance(source, bytes) else source.encode())
    return make_task(type_name, task={"template": path})


@pytest.mark.parametrize("type_name", TYPE_NAMES)
def test_a_page_is_small_ascii_and_safe_in_cdata_wherever_awkward_text_is(type_name):
    words = dict.fromkeys(("text", "component", "why"), AWKWARD)
    settings = {
        "title": AWKWARD,
        "instructions": AWKWARD,
        "labels": (AWKWARD, "2"),
        "scale": {"low": AWKWARD, "high": AWKWARD},
        "examples": [{**words, "label": "2", "image": "a|b"}],
    }
    item = Item("i", text=AWKWARD, context=AWKWARD * 2, component=AWKWARD, images=(AWKWARD, "b"))
    page = make_task(type_name, task=settings).render([item] * 3, str)
    assert page.startswith("<!DOCTYPE html>")
    assert page.isascii()
    assert len(page) < 26_000
    assert "]]>" not in page
    assert "<LOD" not in page
    assert not re.search(r"https?://\w|<link|@import|url\(", page)


@pytest.mark.parametrize("type_name", TYPE_NAMES)
def test_every_field_is_numbered_by_its_place(type_name):
    task = make_task(type_name)
    page = task.render(make_items(3), str)
    assert list(dict.fromkeys(re.findall(rf'name="{task.field}_(\d)"', page))) == ["1", "2", "3"]


@given(st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1))
def test_any_sentence_reads_back_exactly(text):
    page = make_task().render([Item("i", text=text, context=f"Before {text} after")], str)
    assert Highlighted(page).texts == [text]


def test_a_context_that_lacks_the_sentence_is_shown_above_it():
    page = make_task().render([Item("i", text="This.", context="Other words.")], str)
    assert 'Other words.\n<mark class="text">This.</mark>' in page


@pytest.mark.parametrize("type_name", TYPE_NAMES)
def test_a_page_is_the_same_whichever_item_is_the_control(type_name):
    task, items = make_task(type_name), make_items(3)
    control = replace(items[1], id="gold", truth="normal", document="d", columns={"label": "x"})
    assert task.render(items, str) == task.render([items[0], control, items[2]], str)


def test_controls_are_turned_as_often_as_items_are():
    task = make_task(task={"twins": 0.5})
    pages = [task.render([Item(f"c{n}", images=("x",), truth="normal")], str) for n in range(600)]
    # With a twin for every second item, a third of the items shown are turned.
    assert sum("frames turned" in page for page in pages) == pytest.approx(200, abs=35)


def test_a_campaign_s_template_can_replace_one_block(tmp_path):
    source = '{% extends type ~ ".html" %}{% block subject %}<q>µ{{ item.text }}</q>{% endblock %}'
    for type_name in TYPE_NAMES:
        page = own_template(tmp_path, source, type_name).render([Item("i", text="<b>")], str)
        assert "<q>&#181;&lt;b&gt;</q>" in page
        assert "<mark" not in page


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% for %}", r"classify.html, line 2: .*syntax"),
        ("\n\n{{ titel }}", r"line 3: .*'titel' is undefined.*title, instructions"),
        ("{{ items[0].truth }}", "no attribute 'truth'"),
        ("{{ items.__class__.__mro__ }}", "SecurityError"),
        ("{{ items[0].images[0].url }}", "no attribute 'url'"),
        ("{{ 1 / 0 }}", "line 1: ZeroDivisionError"),
        ('{% extends "nothing.html" %}', "TemplateNotFound: .*nothing.html"),
        ("<!DOCTYPE html><form>", "must submit assignmentId and have the fields label_1"),
        ("<script>a[b[0]]>1</script>", r"holds '\]\]>'"),
        (b"\x81\x8d", "Save it as UTF-8"),
        pytest.param("x" * 1_000_001, "1,000,000 bytes", id="huge"),
        pytest.param("{{" + "(" * 5000, "nested too deeply", id="deep"),
    ],
)
def test_a_broken_template_is_refused_when_the_task_is_made(tmp_path, source, message):
    with pytest.raises(PipelineError, match=message):
        own_template(tmp_path, source)


def test_a_missing_template_is_named(tmp_path):
    with pytest.raises(PipelineError, match=r"gone.html: there is no such file"):
        make_task(task={"template": tmp_path / "gone.html"})
