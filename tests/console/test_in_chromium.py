"""From a table to a training set, with a simulated crowd.

With MTURK_PIPELINE_SCREENSHOTS naming a folder, each page is also checked by axe-core and saved.
"""

import os
import re
from pathlib import Path

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mturk_pipeline import api
from mturk_pipeline.console.server import open_console
from mturk_pipeline.crowd.browser import Browser
from tests.collect.world import form, lie, truth, write_campaign, write_items
from tests.processes.lab import eventually

SCREENSHOTS = os.environ.get("MTURK_PIPELINE_SCREENSHOTS")
PHONE, DESK = {"width": 375, "height": 700}, {"width": 1200, "height": 800}


@pytest.fixture
def page(page):
    """Faults of layout and accessibility are reported together, at the end."""
    page.faults = []
    yield page
    assert not page.faults, "\n".join(page.faults)


def look(page, name, *, always=False):
    if not (always or SCREENSHOTS):
        return
    for size in (PHONE, DESK):
        page.set_viewport_size(size)
        if SCREENSHOTS:
            page.screenshot(path=Path(SCREENSHOTS, f"{name}-{size['width']}.png"), full_page=True)
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            page.faults.append(f"{name} is wider than {size['width']} pixels")
    checks = Axe().run(page, options={"iframes": False, "resultTypes": ["violations"]})
    if checks.violations_count:
        page.faults.append(f"{name}: {checks.generate_report()}")


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def says(page, words):
    expect(page.locator("#said")).to_contain_text(words, timeout=90_000)


def work(link, name, answer):
    with httpx.HTTPTransport() as transport:
        worker = Browser(httpx.URL(link), name, transport)
        while assignment := worker.take_hit():
            worker.submit(assignment, dict(form(assignment.html, answer)))


@pytest.mark.timeout(900)
def test_the_whole_way(page, tmp_path):
    write_items(tmp_path, 5)
    page.set_default_timeout(90_000)
    with open_console(home=tmp_path) as console:
        page.goto(console.link)
        assert "token" not in page.url
        look(page, "empty")
        follow(page, "New campaign")
        page.get_by_label("Name").fill("Pilot")
        page.get_by_label("Files").set_input_files(tmp_path / "items.csv")
        page.get_by_label("Colleagues who will label").fill("2")
        press(page, "Upload")
        expect(page.get_by_role("alert")).to_contain_text("two labels")
        look(page, "new")
        page.locator("[name=labels]").fill("yes\nno")
        press(page, "Upload")
        says(page, "Read 5 items")

        file = tmp_path / "Pilot/campaign.yaml"
        page.get_by_label("Title", exact=True).fill("Is it odd?")
        page.reload()
        expect(page.frame_locator("iframe").get_by_text("Is it odd?").first).to_be_visible()
        expect(page.get_by_text("not saved")).to_be_visible()
        steps = page.evaluate("history.length")
        page.get_by_label("Instructions").fill("Count it.")
        expect(page.frame_locator("iframe").get_by_text("Count it.")).to_be_attached()
        assert page.evaluate("history.length") == steps
        look(page, "settings")
        press(page, "Save and label controls")
        says(page, "Saved")
        assert "title: Is it odd?\n  # Say what to look for" in file.read_text()
        look(page, "label-controls")
        control = re.search(r"i\d", page.locator(".item").inner_text())[0]
        press(page, lie(control))
        press(page, "Undo the last")
        says(page, "an item again")
        press(page, truth(control))
        says(page, "Added to the controls")
        follow(page, "Next: check")
        look(page, "check")
        press(page, "Start")
        expect(page.get_by_role("dialog")).to_contain_text("$100.00")
        press(page, "Yes")
        says(page, "Started")
        look(page, "invitations")

        hard = sorted({"i0", "i1", "i2"} - {control})[:2]
        links = page.locator("td code").all_inner_texts()
        work(links[0], "Ada", truth)
        work(links[1], "Bo", lambda name: lie(name) if name in hard else truth(name))
        eventually(lambda: api.overview(file).status.disputed == 2)
        follow(page, "Overview")
        expect(page.locator(".loading")).to_have_count(0)
        look(page, "overview", always=True)
        press(page, "Pause")
        press(page, "Resume")
        says(page, "Resumed")

        follow(page, "Review")
        look(page, "review", always=True)
        first = page.locator(".item").inner_text()
        # The second half of a double click that began on the page before.
        page.get_by_role("button", name="Drop").dispatch_event("click", {"detail": 2})
        page.keyboard.press("1")
        says(page, "Decided")
        assert page.locator(".item").inner_text() != first
        page.go_back()
        expect(page.locator(".item")).to_have_text(first)
        page.go_forward()
        page.keyboard.press("u")
        says(page, "Undone")
        assert page.locator(".item").inner_text() == first
        page.keyboard.press("2")
        says(page, "Decided")
        page.keyboard.press("d")
        says(page, "Dropped")
        follow(page, "Audit sample")
        expect(page.locator(".item")).to_be_visible()
        assert "Ada" not in page.content()
        look(page, "audit")

        follow(page, "Items")
        look(page, "items")
        follow(page, re.search(r"i\d", first)[0])
        expect(page.get_by_text("decision undone")).to_be_visible()
        look(page, "item")
        follow(page, "Ada")
        page.get_by_label("Amount in USD").fill("0.50")
        page.get_by_label("Reason").fill("Thanks")
        press(page, "Pay the bonus")
        press(page, "Yes")
        says(page, "bonus")
        look(page, "worker")
        follow(page, "Workers")
        look(page, "workers")
        follow(page, "Results")
        look(page, "results")
        press(page, "Export the labels")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download labels.csv").click()
        look(page, "job")
        rows = download.value.path().read_text().splitlines()
        assert len(rows) == 1 + 4
        assert any(f"{first},no," in row and row.endswith("expert") for row in rows)


def test_every_question_type_is_decided_on_the_same_screen(page, tmp_path):
    (tmp_path / "items.csv").write_text("id,text\na,😀 good food\n")
    questions = [
        {"name": "topics", "type": "multilabel", "labels": ["price", "taste"]},
        {"name": "where", "type": "spans", "labels": ["praise"]},
        {"name": "stars", "type": "score"},
        {"name": "dish", "type": "text"},
    ]
    file = write_campaign(tmp_path, controls=None, task={"title": "?", "questions": questions})
    api.import_votes(file, [{"item": "a", "worker": w, "label": w} for w in "xy"], task="dish")
    with open_console(file) as console:
        page.goto(console.link)
        follow(page, "trial")
        review = f"{page.url}/review"
        page.goto(review)
        press(page, "Use")
        look(page, "text")
        page.keyboard.press("Enter")
        says(page, "Decided")
        page.goto(f"{review}?item=a&task=topics")
        for key in ("2", "1", "Enter"):
            page.keyboard.press(key)
        says(page, "Decided")
        page.goto(f"{review}?item=a&task=where")
        for span in ([8, 12], [3, 8]):
            page.locator(".item").evaluate(
                "(p, [a, b]) => getSelection().setBaseAndExtent(p.firstChild, a, p.firstChild, b)",
                span,
            )
            page.keyboard.press("1")
        page.reload()
        look(page, "spans")
        press(page, "praise “food”")
        page.keyboard.press("Enter")
        says(page, "Decided")
        page.goto(f"{review}?item=a&task=stars")
        look(page, "score")
        page.keyboard.press("3")
        says(page, "Decided")
    labels = [api.item_detail(file, "a", task=each["name"]).summary.label for each in questions]
    assert labels == [("price", "taste"), ((2, 6, "praise"),), 3, ("x",)]


def test_a_batch_is_started_and_reviewed(page, tmp_path):
    (tmp_path / "t.html").write_text('<p>${text}</p><input name="said" aria-label="Answer">')
    write_items(tmp_path, 1)
    with open_console(home=tmp_path) as console:
        page.goto(console.link)
        follow(page, "New batch")
        page.get_by_label("Title").fill("Old")
        page.get_by_label("MTurk template").set_input_files(tmp_path / "t.html")
        page.get_by_label("Table").set_input_files(tmp_path / "items.csv")
        look(page, "new-batch")
        press(page, "Upload")
        expect(page.frame_locator("iframe").get_by_text("Sentence i0.")).to_be_visible()
        press(page, "Start")
        press(page, "Yes")
        with httpx.HTTPTransport() as transport:
            worker = Browser(httpx.URL(page.locator("td code").inner_text()), "Ada", transport)
            worker.submit(worker.take_hit(), {"said": "hello"})
        eventually(lambda: api.batch_results(tmp_path / "Old").submitted)
        follow(page, "Answers")
        look(page, "batch")
        for button in ("Tick all", "Approve", "Yes"):
            press(page, button)
        says(page, "Approved 1")
        follow(page, "Approved (1)")
        expect(page.get_by_role("cell", name="hello")).to_be_visible()
