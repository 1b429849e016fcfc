"""Old templates, run in Chromium in a sandboxed frame against a small server on loopback."""

import json
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from mturk_pipeline.market.questions import (
    fill_layout,
    frame_page,
    frame_url,
    parse_question,
    script,
)

CROWD = '<script src="https://assets.crowd.aws/crowd-html-elements.js"></script>'


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/scripts/")
        self.reply(script(name) or self.server.html, "javascript" if script(name) else "html")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self.server.posts.append((self.path, dict(parse_qsl(body))))
        self.reply("Received", "html")

    def reply(self, text, kind):
        self.send_response(200)
        self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        server.posts = []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def show(page, site):
    origin = f"http://127.0.0.1:{site.server_port}"
    page.context.route(lambda url: not url.startswith(origin), lambda route: route.abort())

    def show(html, assignment_id="A1"):
        site.html = frame_page(html, submit_to=origin, scripts_at=f"{origin}/scripts")
        url = frame_url(
            f"{origin}/hit",
            hit_id="H",
            assignment_id=assignment_id,
            worker_id="W",
            submit_to=origin,
        )
        page.goto(f"{origin}/scripts/externalHIT_v1.js")  # any page on loopback can hold the frame
        page.set_content(
            f'<iframe sandbox="allow-scripts allow-forms" src="{escape(url)}" height=700></iframe>'
        )
        return page.frame_locator("iframe")

    return show


def submit(frame, site):
    frame.get_by_role("button", name="Submit").click()
    expect(frame.locator("body")).to_have_text("Received")
    [(path, fields)] = site.posts
    assert (path, fields.pop("assignmentId")) == ("/mturk/externalSubmit", "A1")
    return fields


def test_the_parameters_follow_any_query_and_come_before_any_fragment():
    url = frame_url(
        "https://a.org/?x=1#top",
        hit_id="H",
        assignment_id="A",
        worker_id="W",
        submit_to="https://m/",
    )
    assert url == (
        "https://a.org/?x=1&assignmentId=A&hitId=H&workerId=W&turkSubmitTo=https%3A%2F%2Fm#top"
    )


def test_a_preview_names_no_worker():
    assert frame_url("/frame", hit_id="H", worker_id="W", submit_to="https://m") == (
        "/frame?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE&hitId=H"
    )


@pytest.mark.parametrize("host", ["https://www", "https://workersandbox", "http://www", "//www"])
def test_amazons_submit_address_becomes_ours(host):
    html = f'<form action="{host}.mturk.com/mturk/externalSubmit">'
    ours = frame_page(html, submit_to="https://m", scripts_at="/s")
    assert ours == '<form action="https://m/mturk/externalSubmit">'


def test_only_the_two_scripts_are_served():
    assert script("../frames.py") is None


def test_a_layout_without_a_form_is_given_one_that_submits(show, site):
    frame = show(parse_question(fill_layout("${q} <input name=a>", {"q": "Why?"})).html)
    frame.locator("[name=a]").fill("é")
    assert submit(frame, site) == {"a": "é"}


def test_a_preview_cannot_be_submitted(show):
    frame = show(parse_question(fill_layout("<input name=a>", {})).html, assignment_id=None)
    expect(frame.get_by_role("button", name="Accept the HIT")).to_be_disabled()


def test_a_crowd_form_sends_ordinary_inputs_as_one_json_field(show, site):
    frame = show(f"""{CROWD}<crowd-form>
        <input name="text" value="é"><input name="empty"><input name="off" value="x" disabled>
        <input type="radio" name="r" value="a" checked><input type="radio" name="r" value="b">
        <input type="checkbox" name="c"><select name="s"><option>one</select>
        <input type="hidden" name="late" id="late"></crowd-form>
        <script>document.querySelector("crowd-form").onsubmit = () => {{ late.value = "set"; }};
        </script>""")
    assert json.loads(submit(frame, site)["taskAnswers"]) == [
        {"text": "é", "r": {"a": True, "b": False}, "c": {"on": False}, "s": "one", "late": "set"}
    ]


def test_the_simple_crowd_inputs_give_amazons_shapes(show, site):
    frame = show(f"""{CROWD}<crowd-form>
        <crowd-input name="who" label="Who" required></crowd-input>
        <crowd-text-area name="why" placeholder="Why"></crowd-text-area>
        <crowd-checkbox name="sure" value="yes">Sure</crowd-checkbox>
        <crowd-radio-group><crowd-radio-button name="cat">Cat</crowd-radio-button>
        <crowd-radio-button name="dog">Dog</crowd-radio-button></crowd-radio-group>
        <crowd-slider name="size" min="1" max="9" value="4"></crowd-slider>
        <crowd-classifier name="mood" categories="['Glad', 'Can\\'t say']" header="Mood?">
        <classification-target>Hi</classification-target>
        <full-instructions header="More">Read it.</full-instructions></crowd-classifier>
        <crowd-button form-action="submit">Submit</crowd-button></crowd-form>""")
    for label in ("Sure", "Cat", "Dog", "Can't say"):
        frame.get_by_label(label).check()
    frame.get_by_role("button", name="Submit").click()  # held back by the required field
    frame.get_by_label("Who").fill("me")
    frame.get_by_label("Why").fill("so")
    assert json.loads(submit(frame, site)["taskAnswers"]) == [
        {
            "who": "me",
            "why": "so",
            "sure": {"yes": True},
            "cat": {"on": False},
            "dog": {"on": True},
            "size": 4,
            "mood": {"label": "Can't say"},
        }
    ]


def test_a_crowd_form_that_flattens_objects_sends_a_field_for_each_answer(show, site):
    frame = show(f"""{CROWD}<crowd-form answer-format="flatten-objects">
        <input name="submit" value="é"><crowd-checkbox name="sure">Sure</crowd-checkbox>
        <crowd-classifier name="mood" categories="['Glad']"></crowd-classifier>
        <select name="some" multiple><option selected>a<option selected>b</select></crowd-form>""")
    frame.get_by_label("Glad").check()
    expected = {"submit": "é", "sure.on": "false", "mood.label": "Glad", "some": '["a","b"]'}
    assert submit(frame, site) == expected


def test_a_templates_script_can_find_fill_and_enable_the_crowd_inputs(show, site):
    frame = show(f"""{CROWD}<crowd-form>
        <crowd-tabs><crowd-tab header="Rules"><crowd-modal>None</crowd-modal></crowd-tab>
        </crowd-tabs><crowd-input name="early" hidden></crowd-input>
        <crowd-checkbox name="agree">Agree</crowd-checkbox>
        <crowd-button id="go" form-action="submit" disabled>Submit</crowd-button></crowd-form>
        <script>document.querySelector("[name=early]").value = "set";
        document.onchange = () => document.querySelector("crowd-checkbox[name=agree]").checked
            && go.removeAttribute("disabled");</script>""")
    frame.get_by_label("Agree").check()
    expect(frame.get_by_role("textbox").or_(frame.get_by_role("alert"))).to_have_count(0)
    assert json.loads(submit(frame, site)["taskAnswers"]) == [
        {"early": "set", "agree": {"on": True}}
    ]


def test_a_crowd_form_in_preview_shows_its_answers_and_sends_nothing(show, site):
    frame = show(f'{CROWD}<crowd-form><input name="a" value="b"></crowd-form>', assignment_id=None)
    frame.get_by_role("button", name="Submit").click()
    expect(frame.locator("pre")).to_have_text('Not submitted: [{"a":"b"}]')
    assert site.posts == []


def test_a_crowd_element_that_we_lack_is_named(show):
    tools = '<crowd-toast></crowd-toast><crowd-bounding-box name="box"></crowd-bounding-box>'
    frame = show(f"{CROWD}<crowd-form>{tools}</crowd-form>")
    expect(frame.get_by_role("alert")).to_contain_text("cannot show crowd-bounding-box.")
    expect(frame.get_by_role("button", name="Submit")).to_be_disabled()


@pytest.mark.parametrize("pattern", ["[0-9]", "[A-Za-z0-9_-]", "[0-9.,()]"])
def test_an_input_takes_only_its_allowed_characters(show, pattern):
    field = f'<crowd-input name="n" allowed-pattern="{pattern}"></crowd-input>'
    box = show(f"{CROWD}<crowd-form>{field}</crowd-form>").get_by_role("textbox")
    for typed, is_valid in [("1!", False), ("12", True)]:
        box.fill(typed)
        assert box.evaluate("(box) => box.checkValidity()") is is_valid
