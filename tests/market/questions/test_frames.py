"""Old templates, run in Chromium in a sandboxed frame against a small server on loopback."""

import json
from functools import partial
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from mturk_pipeline.market.layouts import fill_layout
from mturk_pipeline.market.questions import frame_page, frame_url, parse_question, script
from mturk_pipeline.market.questions.elements import SUPPORTED
from tests.gestures import centre, drag, swipe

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


def show_in(page, site, html, assignment_id="A1", framed=True):
    origin = f"http://127.0.0.1:{site.server_port}"
    page.context.route(lambda url: not url.startswith(origin), lambda route: route.abort())
    site.html = frame_page(html, submit_to=origin, scripts_at=f"{origin}/scripts")
    url = frame_url(
        f"{origin}/hit", hit_id="H", assignment_id=assignment_id, worker_id="W", submit_to=origin
    )
    if not framed:
        page.goto(url)
        return page
    page.goto(f"{origin}/scripts/externalHIT_v1.js")  # any page on loopback can hold the frame
    page.set_content(
        f'<iframe sandbox="allow-scripts allow-forms" src="{escape(url)}" height=700 '
        'style="border: 0"></iframe>'
    )
    return page.frame_locator("iframe")


@pytest.fixture
def show(page, site):
    return partial(show_in, page, site)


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


def test_an_element_that_we_lack_in_a_page_that_was_not_checked_is_named(show, site):
    supported = "".join(f'<{tag} name="a"></{tag}>' for tag in sorted(SUPPORTED - {"crowd-form"}))
    tools = f'{supported}<crowd-toast></crowd-toast><crowd-line name="line"></crowd-line>'
    frame = show(f"{CROWD}<crowd-form>{tools}</crowd-form>")
    expect(frame.get_by_role("alert")).to_contain_text("cannot show crowd-line.")
    frame.locator("form").evaluate("(form) => form.requestSubmit()")
    assert site.posts == []


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ("{}", {"taskAnswers": '[{"who":"me"}]'}),
        ("{}<crowd-form></crowd-form>", {"taskAnswers": '[{"who":"me"}]'}),
        ("<form><crowd-form>{}</crowd-form></form>", {"taskAnswers": '[{"who":"me"}]'}),
        ("<crowd-form><form>{}</form></crowd-form>", {"taskAnswers": '[{"who":"me"}]'}),
        (
            '<form method=post action="/mturk/externalSubmit">{}<button>Submit</button>'
            "<input type=hidden name=assignmentId value=A1></form>",
            {"who": "me"},
        ),
    ],
    ids=["no form", "outside", "form around", "form inside", "ordinary form"],
)
def test_a_crowd_element_gives_its_answer_wherever_it_stands(show, site, around, expected):
    layout = around.format('<crowd-input name="who"></crowd-input>')
    frame = show(parse_question(fill_layout(layout, {})).html)
    frame.get_by_role("textbox").fill("me")
    assert submit(frame, site) == expected


def test_entities_are_marked_without_a_crowd_form_and_not_sent_empty(page, show, site):
    frame = show(f"""{CROWD}<crowd-entity-annotation name="found" text="🌱 Oak and ash trees"
        labels="[{{'label': 'plant', 'fullDisplayName': 'A plant'}}, {{label: 'other'}},]"
        initial-value="[{{label: 'other', startOffset: 0, endOffset: 1}}]">
        </crowd-entity-annotation>""")
    frame.get_by_role("button", name="Remove other: 🌱").click()
    frame.get_by_role("button", name="Submit").click()
    expect(frame.get_by_role("alert")).to_contain_text("Mark something")
    frame.get_by_role("button", name="Undo").click()
    frame.get_by_role("button", name="A plant").click()
    drag(page, *(centre(frame.get_by_text(word, exact=True)) for word in ("trees", "ash")))
    entities = [
        {"startOffset": 0, "endOffset": 1, "label": "other"},
        {"startOffset": 10, "endOffset": 19, "label": "plant"},
    ]
    assert json.loads(submit(frame, site)["taskAnswers"]) == [{"found": {"entities": entities}}]


def drawing(tag):
    image = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='800' height='400'/>"
    return f"""{CROWD}<crowd-form answer-format="flatten-objects">
        <{tag} name="found" src="{image}" labels="['leaf', 'bud']"></{tag}></crowd-form>"""


def on_screen(frame, x, y):
    """Where this pixel of the image is."""
    box = frame.get_by_role("img", name="Image to mark").bounding_box()
    return box["x"] + x * box["width"] / 800, box["y"] + y * box["height"] / 400


def near(pixel):
    """The image is shown at about a third of its size."""
    return pytest.approx(pixel, abs=3)


def test_boxes_are_drawn_zoomed_adjusted_and_undone_in_the_images_own_pixels(page, show, site):
    frame = show(drawing("crowd-bounding-box"))
    at = partial(on_screen, frame)
    drag(page, at(300, 200), at(100, 50))
    drag(page, at(500, 100), at(600, 300))
    frame.get_by_role("button", name="Undo").click()
    for button in ("bud", "Zoom in"):
        frame.get_by_role("button", name=button).click()
    drag(page, at(400, 150), at(450, 250))
    drag(page, at(450, 250), at(500, 220))
    fields = submit(frame, site)
    assert json.loads(fields.pop("found.boundingBoxes")) == [
        {
            "label": "leaf",
            "left": near(100),
            "top": near(50),
            "width": near(200),
            "height": near(150),
        },
        {
            "label": "bud",
            "left": near(400),
            "top": near(150),
            "width": near(100),
            "height": near(70),
        },
    ]
    size = "found.inputImageProperties"
    assert fields == {f"{size}.width": "800", f"{size}.height": "400"}


@pytest.mark.parametrize("tag", ["crowd-bounding-box", "crowd-keypoint", "crowd-polygon"])
def test_each_drawing_tool_works_by_finger(browser, site, tag):
    corners = [(100, 100), (600, 100), (600, 300)]
    with browser.new_context(has_touch=True) as context:
        phone = context.new_page()
        frame = show_in(phone, site, drawing(tag), framed=False)
        at = partial(on_screen, frame)
        if tag == "crowd-bounding-box":
            swipe(phone, at(*corners[0]), at(*corners[2]))
        else:
            for corner in corners:
                phone.touchscreen.tap(*at(*corner))
        if tag == "crowd-polygon":
            frame.get_by_role("button", name="Submit").tap()
            expect(frame.get_by_role("alert")).to_contain_text("Close the last shape")
            phone.evaluate("scrollTo(0, 0)")
            phone.touchscreen.tap(*at(*corners[0]))
        fields = submit(frame, site)
    points = [{"x": near(x), "y": near(y)} for x, y in corners]
    box = {"left": near(100), "top": near(100), "width": near(500), "height": near(200)}
    key, shapes = {
        "crowd-bounding-box": ("boundingBoxes", [box]),
        "crowd-keypoint": ("keypoints", points),
        "crowd-polygon": ("polygons", [{"vertices": points}]),
    }[tag]
    assert json.loads(fields[f"found.{key}"]) == [{"label": "leaf", **each} for each in shapes]


@pytest.mark.parametrize("pattern", ["[0-9]", "[A-Za-z0-9_-]", "[0-9.,()]"])
def test_an_input_takes_only_its_allowed_characters(show, pattern):
    field = f'<crowd-input name="n" allowed-pattern="{pattern}"></crowd-input>'
    box = show(f"{CROWD}<crowd-form>{field}</crowd-form>").get_by_role("textbox")
    for typed, is_valid in [("1!", False), ("12", True)]:
        box.fill(typed)
        assert box.evaluate("(box) => box.checkValidity()") is is_valid
