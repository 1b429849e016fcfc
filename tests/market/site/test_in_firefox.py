"""A worker's main way through the site in Firefox, driven by its own Marionette protocol."""

import json
import re
import shutil
import socket
import subprocess
import time

import pytest

from mturk_pipeline.market.layouts import fill_layout
from tests.market.parties import html_question
from tests.questions.building import make_items, make_task

ENTER = "\ue007"
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # nothing but the site's loopback address can be reached
    "dom.ipc.processPrelaunch.enabled": False,
}


class NotYet(Exception):
    pass


def patiently(attempt):
    deadline = time.monotonic() + 90
    while True:
        try:
            return attempt()
        except (NotYet, FileNotFoundError, ValueError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.call("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1).strip(b":"), b""))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            raise NotYet(error["message"])
        return result and result.get("value")

    def find(self, selector, in_frame=False):
        """Wait for the element, and give its reference."""

        def attempt():
            self.call("SwitchToFrame", id=None)
            if in_frame:
                self.call("SwitchToFrame", id=0)
            return self.call("FindElement", using="css selector", value=selector)

        return patiently(attempt)

    def click(self, selector, in_frame=False):
        self.call("ElementClick", id=self.find(selector, in_frame).popitem()[1])

    def perform(self, kind, actions):
        self.call("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.perform("key", presses)

    def drag(self, start, end, by=0):
        """From the middle of one element of the frame to that of another, and `by` beyond."""
        start, end = (self.find(each, in_frame=True) for each in (start, end))
        self.perform(
            "pointer",
            [
                {"type": "pointerMove", "origin": start, "x": 0, "y": 0},
                {"type": "pointerDown", "button": 0},
                {"type": "pointerMove", "origin": end, "x": by, "y": by},
                {"type": "pointerUp", "button": 0},
            ],
        )

    def wait_for_draft(self, text):
        def attempt():
            self.call("SwitchToFrame", id=None)
            if text not in self.call(
                "ExecuteScript", script="return JSON.stringify(sessionStorage)"
            ):
                raise NotYet(text)

        patiently(attempt)


@pytest.fixture
def firefox(tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("install Firefox")
    profile = tmp_path / "profile"
    profile.mkdir()
    lines = (f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = patiently(lambda: int((profile / "MarionetteActivePort").read_text()))
            with (
                socket.create_connection(("127.0.0.1", port), 120) as link,
                link.makefile("rwb") as stream,
            ):
                yield Firefox(stream)
        finally:
            process.terminate()


def test_a_worker_joins_and_does_each_kind_of_page(world, firefox):
    image = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='80' height='40'/>"
    tools = f"""<crowd-entity-annotation name="words" labels="['tree']" text="Old oak trees">
        </crowd-entity-annotation><crowd-bounding-box name="found" labels="['leaf']" src="{image}">
        </crowd-bounding-box><style>.viewport {{ width: 160px; }}</style>"""
    pages = [
        make_task(type_name).render(make_items(count), str)
        for type_name, count in (("classify", 2), ("score", 2), ("rank", 3))
    ]
    questions = [*map(html_question, pages), fill_layout(tools, {})]
    published = [world.publish(Question=question) for question in questions]

    firefox.call("Navigate", url=world.invitation_link())
    firefox.click("[name=consent]")
    firefox.click("[name=name]")
    firefox.type("Ada" + ENTER)
    firefox.click(".accept button")

    firefox.find(".item:focus [name=label_1]", in_frame=True)
    firefox.type("2v")
    firefox.wait_for_draft("confidence_1")
    firefox.call("Refresh")
    firefox.find(".done:focus [name=label_1]", in_frame=True)
    firefox.type(ENTER + "1n" + ENTER)

    firefox.click(".scale legend", in_frame=True)
    firefox.click("[data-place='2'] [type=range]", in_frame=True)
    firefox.type(ENTER + "6" + ENTER)

    firefox.find(".card:focus", in_frame=True)
    firefox.type("c1" + ENTER)

    firefox.drag(".span-text :nth-child(3)", ".span-text :nth-child(5)")
    firefox.drag(".viewport svg", ".viewport svg", by=20)
    firefox.click("[type=submit]", in_frame=True)
    firefox.find("#notice")

    given = {}
    for hit_id in published:
        (assignment,) = world.call("ListAssignmentsForHIT", HITId=hit_id)["Assignments"]
        given.update(
            re.findall(r">(\w+)</QuestionIdentifier><FreeText>(.*?)<", assignment["Answer"])
        )
    fields = ("label_1", "label_2", "score_1", "score_2", "rank_1", "rank_3")
    assert [given[name] for name in fields] == ["abnormal", "normal", "6", "4", "2", "1"]
    (marks,) = json.loads(given["taskAnswers"])
    assert marks["words"]["entities"] == [{"startOffset": 4, "endOffset": 13, "label": "tree"}]
    box = {"left": 40, "top": 20, "width": 10, "height": 10, "label": "leaf"}
    assert marks["found"]["boundingBoxes"] == [pytest.approx(box, abs=1)]
