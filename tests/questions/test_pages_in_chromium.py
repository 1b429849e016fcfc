"""The pages as a worker meets them: in a sandboxed frame, by keyboard, mouse and finger."""

import json
import re
from dataclasses import replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mturk_pipeline.questions.pairwise import Pairwise
from mturk_pipeline.records import Item
from tests.gestures import PHONE, centre, drag, press, swipe
from tests.questions.building import AWKWARD, Task, make_campaign, make_items, make_task

IDS = ["i0", "i1", "i2"]
STACKS = [Item(each, images=tuple(f"/media/{each}-{n}" for n in range(5))) for each in IDS]


@pytest.fixture
def phone(browser):
    with browser.new_context(**PHONE) as context:
        yield context.new_page()


def ranks(fields):
    return [fields[f"rank_{place}"] for place in (1, 2, 3)]


def test_a_hit_is_done_by_shortcuts_alone_and_awkward_text_comes_back_exactly(page, site):
    task = make_task(task={"labels": ("normal", AWKWARD), "instructions": AWKWARD})
    items = make_items(3)
    items[1] = replace(items[1], text=AWKWARD, context=f"A.  {AWKWARD}\nB.", component=AWKWARD)
    frame = site.show(page, task.render(items, str))

    assert frame.locator("mark").nth(1).inner_text() == AWKWARD
    assert frame.locator(".passage").nth(1).inner_text() == f"A.  {AWKWARD}\nB."
    assert frame.locator(".component").inner_text() == AWKWARD
    assert frame.locator(":checked").count() == 0
    press(page, "1", "v", "s", "2", "1", "Enter")
    expect(frame.locator("#progress")).to_have_text("2 of 3 answered")
    assert frame.locator("#submitButton").is_disabled()
    press(page, "N", "Enter")

    fields = site.submitted(frame)
    votes = task.read_answer(fields, IDS, "w")
    assert [(vote.value, vote.confidence) for vote in votes] == [
        ("normal", 1),
        (AWKWARD, 0.75),
        ("normal", 0.5),
    ]
    assert fields.pop("assignmentId") == "A1"
    assert {name[:-2] for name in fields} == {"label", "confidence", "seconds"}
    assert set(site.fetched) <= {"/", "/hit", "/favicon.ico"}


def test_tab_and_space_work_without_the_shortcuts(page, site):
    frame = site.show(page, make_task().render(make_items(1), str))
    press(page, "Tab", "ArrowRight", "Tab", "Space", "Tab", "Enter")
    fields = site.submitted(frame)
    assert (fields["label_1"], fields["confidence_1"]) == ("abnormal", "very")


@pytest.mark.parametrize(
    ("labels", "typed", "chosen"),
    [
        ([*map(str, range(11))], "5v10v1v", ["5", "10", "1"]),
        (["-1", "0", "0.5", "1", "unsure"], "-1v0.5v1v", ["-1", "0.5", "1"]),
        (["3 stars", "2 stars", "1 star"], "1v3v12v", ["1 star", "3 stars", "2 stars"]),
    ],
)
def test_a_label_that_is_a_number_is_chosen_by_typing_it(page, site, labels, typed, chosen):
    frame = site.show(page, make_task(task={"labels": labels}).render(make_items(3), str))
    press(page, *typed, "Enter")
    fields = site.submitted(frame)
    assert [fields[f"label_{place}"] for place in (1, 2, 3)] == chosen


@pytest.mark.parametrize(("type_name", "chosen"), [("classify", "normal"), ("score", "1")])
def test_the_digit_row_of_a_french_keyboard_gives_digits(page, site, type_name, chosen):
    task = make_task(type_name)
    frame = site.show(page, task.render(make_items(1), str), framed=False)
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "key": "&", "code": "Digit1"})
    press(page, "v", "Enter")
    assert site.submitted(frame)[f"{task.field}_1"] == chosen


def test_keys_go_through_several_questions_and_pass_an_optional_one(page, site, tmp_path):
    template = tmp_path / "own.html"
    template.write_text("""{% extends "score.html" %}{% block answer %}
        {% from "parts.html" import choices, slider %}
        {{ choices("tone_" ~ item.number, "Tone", ["good", "bad"]) }}
        {{ choices("spam_" ~ item.number, "Spam", ["yes", "no"], required=false) }}
        {{ slider("score_" ~ item.number, "Stars", scale) }}{% endblock %}""")
    task = make_task("score", task={"template": template})
    frame = site.show(page, task.render(make_items(2), str))
    press(page, "2", "1", "1")
    expect(frame.locator("#progress")).to_have_text("1 of 2 answered")
    press(page, "2", "Enter")
    given = {name: value for name, value in site.submitted(frame).items() if "sec" not in name}
    assert given.pop("assignmentId")
    assert given == {"tone_1": "bad", "score_1": "1", "tone_2": "good", "score_2": "2"}


def test_a_template_can_drop_the_confidence_and_add_a_box_to_type_in(page, site, tmp_path):
    template = tmp_path / "own.html"
    box = "{% block confidence %}<textarea name=comment></textarea>{% endblock %}"
    template.write_text('{% extends "classify.html" %}' + box)
    frame = site.show(page, make_task(task={"template": template}).render(make_items(1), str))
    press(page, "2")
    frame.get_by_role("textbox").press_sequentially("1 v")
    frame.locator("#submitButton").click()
    fields = site.submitted(frame)
    assert (fields["label_1"], fields["comment"]) == ("abnormal", "1 v")


def test_time_goes_to_the_item_that_was_answered_next(page, site):
    page.clock.install()
    frame = site.show(page, make_task().render(make_items(2), str), framed=False)
    press(page, "1", "v")
    page.clock.fast_forward(600_000)
    press(page, "1", "v", "Enter")
    fields = site.submitted(frame)
    assert float(fields["seconds_1"]) < 60
    assert 600 <= float(fields["seconds_2"]) < 660


def test_a_preview_cannot_be_submitted(page, site):
    html = make_task().render(make_items(1), str)
    frame = site.show(page, html, assignment="ASSIGNMENT_ID_NOT_AVAILABLE")
    frame.get_by_label("abnormal").check()
    frame.get_by_label("Very").check()
    press(page, "Enter")
    expect(frame.locator("#preview")).to_be_visible()
    assert frame.locator("#submitButton").is_disabled()
    assert site.posted == []


def test_a_slider_has_no_value_until_it_is_set_even_to_the_middle(page, site):
    frame = site.show(page, make_task("score").render(make_items(3), str))
    sliders = frame.get_by_role("slider")
    frame.get_by_text("Your score").first.click()
    expect(frame.locator("#progress")).to_have_text("0 of 3 answered")

    sliders.nth(0).click()
    x, y = centre(sliders.nth(1))
    drag(page, (x, y), (x + 600, y))
    assert frame.locator("#submitButton").is_disabled()
    press(page, "Enter", "2", "Enter")

    fields = site.submitted(frame)
    assert [fields[f"score_{place}"] for place in (1, 2, 3)] == ["4", "7", "2"]


def test_a_finger_sets_a_slider_by_tapping_or_sliding_but_not_by_scrolling(phone, site):
    frame = site.show(phone, make_task("score").render(make_items(8), str), framed=False)
    sliders, scores = frame.get_by_role("slider"), frame.locator(".scale b")
    sliders.nth(0).tap(position={"x": 10, "y": 20})
    x, y = centre(sliders.nth(1))
    swipe(phone, (x, y), (x + 170, y + 10))
    for slider in (sliders.nth(0), sliders.nth(2)):
        x, y = centre(slider)
        swipe(phone, (x + 50, y), (x + 55, y - 60))
    assert frame.evaluate("scrollY") > 0
    assert scores.all_inner_texts()[:3] == ["1", "7", "not set"]
    assert sliders.nth(0).input_value() == frame.locator("[name=score_1]").input_value() == "1"


def test_arrow_keys_move_a_slider_by_the_scale_s_step(page, site):
    task = make_task("score", task={"scale": {"min": -1, "max": 1, "step": 0.1}})
    frame = site.show(page, task.render(make_items(1), str))
    press(page, "1", "ArrowLeft", "ArrowLeft", "ArrowLeft", "Enter")
    assert site.submitted(frame)["score_1"] == "-0.2"


def test_a_card_is_dragged_into_place_with_the_mouse(page, site):
    frame = site.show(page, make_task("rank").render(STACKS, str))
    cards = frame.locator(".card")
    cards.nth(1).click()
    assert frame.locator("#submitButton").is_disabled()
    drag(page, centre(cards.nth(0)), centre(cards.nth(2)))
    expect(frame.locator("#progress")).to_have_text("Your order: Card B, Card C, Card A")
    frame.locator("#submitButton").click()
    assert ranks(site.submitted(frame)) == ["3", "1", "2"]


def test_a_ranking_with_a_name_of_its_own_is_explained_and_submitted(page, site):
    task = make_task(questions=[{"name": "size", "type": "rank", "instructions": "By area."}])
    frame = site.show(page, task.render(make_items(3), str))
    expect(frame.locator(".guide")).to_contain_text("By area.")
    press(page, "k", "Enter")
    votes = task.read_answer(site.submitted(frame), IDS, "w")
    assert [(each.loser, each.item) for each in votes] == [("i0", "i1"), ("i0", "i2"), ("i1", "i2")]


def test_a_card_is_moved_by_finger_and_by_its_buttons(phone, site):
    frame = site.show(phone, make_task("rank").render(make_items(3), str), framed=False)
    x, start = centre(frame.locator(".grip").nth(2))
    _, end = centre(frame.locator(".grip").nth(0))
    swipe(phone, (x, start), (x, end))
    expect(frame.locator("#progress")).to_have_text("Your order: Card C, Card A, Card B")

    frame.get_by_label("Move Card B towards least").click()
    frame.locator("#submitButton").click()
    assert ranks(site.submitted(frame)) == ["3", "2", "1"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["k"], ["1", "2", "3"]),
        (["c", "1", "a", "3"], ["3", "2", "1"]),
        (["b", "Tab", "Tab", "ArrowDown"], ["1", "3", "2"]),  # from the card's Enlarge button
    ],
)
def test_cards_are_ordered_by_keyboard(page, site, keys, expected):
    frame = site.show(page, make_task("rank").render(STACKS, str))
    press(page, "Enter", *keys, "Enter")
    assert ranks(site.submitted(frame)) == expected


def test_a_stack_rotates_by_drag_and_by_keyboard_and_that_is_no_answer(page, site):
    twin = replace(STACKS[0], twin_of="other")
    frame = site.show(page, make_task("score").render([twin], str))
    showing = frame.locator(".frames img:visible")
    expect(showing).to_have_attribute("src", "/media/i0-0")
    expect(showing).to_have_css("transform", "matrix(-1, 0, 0, -1, 0, 0)")

    x, y = centre(showing)
    drag(page, (x, y), (x + 0.4 * showing.bounding_box()["width"], y))
    expect(showing).to_have_attribute("src", "/media/i0-2")
    frame.get_by_label("Rotate").press("ArrowRight")
    expect(showing).to_have_attribute("src", "/media/i0-3")
    assert frame.locator("#submitButton").is_disabled()


def test_an_image_is_enlarged_as_it_is_shown_and_keys_then_give_no_answer(page, site):
    items = [replace(STACKS[0], twin_of="other"), *STACKS[1:]]
    frame = site.show(page, make_task("rank").render(items, str))
    frame.get_by_label("Rotate").first.fill("3")
    small = frame.locator(".frames img:visible").first.bounding_box()
    frame.get_by_role("button", name="Enlarge").first.click()
    large = frame.locator("dialog img")
    expect(large).to_have_attribute("src", "/media/i0-2")
    expect(large).to_have_css("transform", "matrix(-1, 0, 0, -1, 0, 0)")
    assert large.bounding_box()["height"] > 1.5 * small["height"]
    press(page, "k", "Escape")
    expect(large).to_have_count(0)
    assert frame.locator("#submitButton").is_disabled()


def test_nothing_is_submitted_until_an_image_that_failed_has_loaded(page, site):
    page.route("**/media/i1-3", lambda route: route.abort(), times=1)
    frame = site.show(page, make_task().render(STACKS[:2], str), framed=False)
    press(page, *"1v1v", "Enter")
    expect(frame.get_by_role("alert")).to_contain_text("did not load")
    assert frame.locator("#submitButton").is_disabled()
    frame.get_by_role("button", name="Try again").click()
    expect(frame.get_by_role("alert")).to_be_hidden()
    frame.locator("#submitButton").click()
    assert site.submitted(frame)["label_2"] == "normal"


def marking(*texts):
    task = make_task("spans", task={"labels": ("a", "b")})
    html = task.render([Item(text, text) for text in texts], str)
    return re.sub(r"(?s)<fieldset>.*?</fieldset>", "", html)  # without the confidence


def marked(fields, *texts):
    return [
        [(text[start:end], label) for start, end, label in json.loads(fields[f"label_{n}"])]
        for n, text in enumerate(texts, 1)
    ]


def test_spans_by_keyboard_count_code_points_in_every_script(page, site):
    family = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
    texts = (f"\n{family} cafe\u0301\r\nau lait", "مَرْحَبًا بالعالم abc", "𠮷野家で食べる", "None.")
    frame = site.show(page, marking(*texts))
    press(page, "1", "Space", "ArrowRight", "Shift+ArrowRight", "Space", "End", "Space", "Delete")
    press(page, "Enter", "2", "ArrowLeft", "Space", "ArrowLeft", "Space", "Control+z")
    press(page, "Enter", "1", "Shift+ArrowRight", "Space", "Enter")
    assert frame.locator("#submitButton").is_disabled()
    frame.get_by_role("button", name="Nothing to mark").last.press("Space")
    frame.locator("#submitButton").click()
    assert marked(site.submitted(frame), *texts) == [
        [(family, "a"), ("cafe\u0301\r\nau", "a")],
        [("بالعالم", "b")],
        [("𠮷野", "a")],
        [],
    ]


def test_spans_by_finger_and_mouse_nest_and_overlap_but_scrolling_marks_nothing(phone, site):
    text = "Bank of New York Mellon" + "\nmore" * 30
    frame = site.show(phone, marking(text), framed=False)

    def word(text):
        return centre(frame.locator(".span-text").get_by_text(text, exact=True).last)

    swipe(phone, word("Bank"), word("York"))
    frame.get_by_role("button", name="b", exact=True).tap()
    drag(phone, word("Mellon"), word("New"))
    phone.touchscreen.tap(*word("York"))
    x, y = centre(frame.get_by_text("more").nth(5))
    swipe(phone, (x, y), (x, y - 100))
    frame.get_by_label("Parts of words").check()
    frame.locator(".span-text").get_by_text("k").first.tap()
    assert Axe().run(phone).response["violations"] == []
    frame.locator("#submitButton").tap()
    assert marked(site.submitted(frame), text) == [
        [("Bank of New York", "a"), ("k", "b"), ("New York Mellon", "b"), ("York", "b")]
    ]


@pytest.mark.parametrize("type_name", ["classify", "score", "rank"])
def test_a_page_fits_a_phone_and_passes_axe_in_light_and_dark(phone, site, type_name):
    label = "normal" if type_name == "classify" else "2"
    example = {"text": "Fine.", "image": "/media/1|/media/2", "why": "So.", "label": label}
    task = make_task(type_name, task={"examples": [example], "instructions": "Read it."})
    items = [STACKS[0], Item("b", text="x" * 200, context="Before."), Item("c", text=AWKWARD)]
    html = task.render(items, str)
    frame = site.show(phone, html, assignment="", framed=False)
    assert frame.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    for scheme in ("light", "dark"):
        phone.emulate_media(color_scheme=scheme)
        found = Axe().run(phone).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []


TOPICS = [*(f"topic {n}" for n in range(12)), "Café", "tea"]
EVERY_TYPE = [
    {"name": "tone", "type": "classify", "labels": ["good", "bad"], "title": "The tone"},
    {"name": "topics", "type": "multilabel", "labels": TOPICS, "title": "Its topics"},
    {"name": "names", "type": "spans", "labels": ["who", "where"], "title": "Mark the names"},
    {"name": "better", "type": "pairwise", "title": "The better reply"},
    {"name": "stars", "type": "score", "title": "Stars"},
]
PAIR = {"prompt": "Reply to it.", "left": "Thank you, and come again.", "right": AWKWARD}
REVIEWS = [Item(each, f"Ada loved {each} in Paris.", columns=PAIR) for each in IDS]


def every_type(items):
    """The page, and what reads each item's values from its fields."""
    questions = [each | {"cant_tell": True} for each in EVERY_TYPE]
    questions.append({"name": "comment", "type": "text", "required": False})
    task = Task(make_campaign(questions=questions))

    def values(fields):
        asked = task.campaign.questions
        return [[v.value for v in q.read_form(fields, q.name, items, "w")] for q in asked]

    return task.render(items, str), values


def test_a_page_of_every_type_is_done_by_keyboard(page, site):
    html, values = every_type(REVIEWS[:2])
    frame = site.show(page, html, framed=False)
    first = Pairwise().shown_first(REVIEWS[0], "")
    press(page, "2", "x", "2", "1", "Shift+Tab", *"cafe", "Enter", "Enter")
    press(page, "Space", "2", "End", "ArrowLeft", "Space", "Enter", "1", "5")
    press(page, "Shift+Tab", *"v?", "Tab", "v")
    press(page, "?", "1", "?", "Enter", "?", "?", "?", "n", "Enter")
    assert values(site.submitted(frame)) == [
        ["bad", "?"],
        [("Café", "topic 0", "topic 1"), "?"],
        [((0, 3, "who"), (16, 21, "where")), "?"],
        [first, "?"],
        [5, "?"],
        ["v?"],
    ]


def test_a_page_of_every_type_is_done_on_a_phone_and_passes_axe(phone, site):
    html, values = every_type(REVIEWS[:1])
    frame = site.show(phone, html, framed=False)
    for name in ("good", "tea", "None of these", "Thank you", "Very"):
        frame.get_by_label(name).tap()
    frame.locator(".scale button").tap()
    frame.get_by_role("slider").tap()
    frame.locator(".spans [value='?']").tap()
    frame.locator(".span-text").get_by_text("Ada").tap()
    assert frame.evaluate("document.documentElement.scrollWidth") <= PHONE["viewport"]["width"]
    found = Axe().run(phone).response["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found] == []
    frame.locator("#submitButton").tap()
    given = [["good"], [()], [((0, 3, "who"),)], ["left"], [4], []]
    assert values(site.submitted(frame)) == given


def test_the_sides_of_pairs_are_in_the_order_that_the_report_takes_them_to_be(page, site):
    cells = [{"left": f"/media/a{n}.png", "right": f"/media/b{n}.png"} for n in range(8)]
    pairs = [Item("", images=tuple(each.values()), columns=each) for each in cells]
    site.hit, orders = make_task("pairwise").render(pairs, str), []
    for worker in ("A2WORKER1", "A2WORKER2"):
        page.goto(f"{site.url}/hit?assignmentId=A1&workerId={worker}")
        first = page.locator(".sides [data-key='1']").evaluate_all("all => all.map(e => e.value)")
        images = page.locator(".sides :first-child > img").evaluate_all(
            "all => all.map(e => e.src)"
        )
        assert first == [Pairwise().shown_first(each, worker) for each in pairs]
        assert images == [site.url + each[side] for each, side in zip(cells, first, strict=True)]
        orders.append(first)
    assert orders[0] != orders[1]
    assert page.locator("img").count() == 16
