import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect

from mturk_pipeline.market.layouts import fill_layout
from mturk_pipeline.records import Item
from tests.gestures import PHONE
from tests.market.parties import FORM, KEY, World, external_question, html_question, need
from tests.questions.building import make_items, make_task

expect.set_options(timeout=30_000)

TASK = """<html lang="en"><title>Task</title><main><h1>Normal?</h1>
<form method="post" action="https://www.mturk.com/mturk/externalSubmit" id="mturk_form">
<input type="hidden" name="assignmentId" id="assignmentId">
<label>Label <input name="label"></label> <input type="submit" id="submitButton"></form></main>
<script src="https://s3.amazonaws.com/mturk-public/externalHIT_v1.js"></script>
<script>turkSetAssignmentID()</script>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"/>'
PROBE = """async () => {
  const attempt = async (read) => { try { return await read(); } catch { return "refused"; } };
  return {
    cookie: await attempt(() => document.cookie),
    parent: await attempt(() => parent === self ? "refused" : parent.document.title),
    page: await attempt(async () => {
      const reply = await fetch("%s/account", { credentials: "include" });
      return await reply.text();
    }),
  };
}"""


@pytest.fixture(autouse=True)
def loopback_only(page):
    page.context.route(
        re.compile(r"^https?://(?!127\.0\.0\.1:|[a-z.]*localhost:)"), lambda route: route.abort()
    )


def join(page, world):
    page.goto(world.invitation_link())
    page.get_by_label("Your name").fill("Ada")
    page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Join").click()


def start_work(page, world):
    join(page, world)
    page.get_by_role("button", name="Accept").first.click()
    page.wait_for_url("**/assignments/*")
    return loaded_frame(page)


def loaded_frame(page):
    frame = page.locator("#hit").element_handle().content_frame()
    frame.wait_for_url(re.compile("assignmentId="))
    return frame


def stored(page):
    return page.evaluate("JSON.stringify(sessionStorage)")


def wait_for_draft(page, text):
    page.wait_for_function(
        "(text) => Object.values(sessionStorage).join().includes(text)", arg=text
    )


def answers(world, hit_id):
    return [
        each["Answer"] for each in world.call("ListAssignmentsForHIT", HITId=hit_id)["Assignments"]
    ]


def test_old_templates_are_done_one_after_another_by_keyboard_alone(world, page):
    published = [world.publish(Question=html_question(TASK)) for _ in range(2)]
    start_work(page, world)
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"(10:00|9:\d\d) left"))
    for text in ("AT&T 😀", "second"):
        page.wait_for_function("() => document.activeElement.id === 'hit'")
        address = page.url
        page.keyboard.press("Tab")
        page.keyboard.type(text)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url, address=address: url != address)
    expect(page.locator("#notice")).to_contain_text("was submitted")
    assert "AT&amp;T &#128512;" in answers(world, published[0])[0]
    assert "second" in answers(world, published[1])[0]


@pytest.mark.parametrize(
    "script",
    [
        'form.action = "https://www." + "mturk.com/mturk/externalSubmit"; form.submit()',
        'form.onsubmit = () => { form.action = "//workersandbox.mturk.com/" + "/mturk/'
        'externalSubmit" }; form.requestSubmit()',
        'form.target = "_top"; form.requestSubmit()',
        "form.label.value += JSON.stringify(Array(16000).fill({x: 1000, y: 1000, t: 'mv'})); "
        "form.submit()",
    ],
    ids=["address in parts", "address set late", "top window", "nearly a megabyte"],
)
def test_the_answer_arrives_however_a_template_sends_it(world, page, script):
    hit_id = world.publish(Question=html_question(TASK))
    frame = start_work(page, world)
    frame.fill("[name=label]", "stapes")
    frame.evaluate(f"() => {{ const form = document.forms[0]; {script} }}")
    page.wait_for_url("**/?notice=finished")
    assert "stapes" in answers(world, hit_id)[0]


def test_a_layout_with_a_form_of_its_own_submits_all_its_fields(world, page):
    mark = '<input type="hidden" name="mark" value="none">'
    layouts = [
        f'<form action="save" method="get">{mark}<input name="submit" type="submit"></form>',
        f'{mark}<form action="https://old.example/save"><button>Submit</button></form>',
        f"<form>{mark}</form>",
    ]
    published = [world.publish(Question=fill_layout(layout, {})) for layout in layouts]
    start_work(page, world)
    for hit_id in published:
        with page.expect_navigation(url=re.compile("notice=")):
            page.frame_locator("#hit").get_by_role("button", name="Submit").click()
        assert ">mark</QuestionIdentifier><FreeText>none<" in answers(world, hit_id)[0]


def test_an_answer_is_sent_until_it_arrives_and_counts_once(world, page):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    first, *others = [world.publish(Question=html_question(TASK)) for _ in range(3)]
    frame = start_work(page, world)
    frame.fill("[name=label]", "stapes")
    wait_for_draft(page, "stapes")
    page.context.set_offline(True)
    frame.click("#submitButton")
    expect(page.get_by_role("alert")).to_contain_text("has not arrived yet")
    with world.outage():
        with page.expect_response(lambda reply: reply.status == 503):
            page.context.set_offline(False)
        page.reload()
    page.route("**/submit", lose_the_reply, times=1)
    page.reload()
    expect(page.get_by_text("Last HIT submitted")).to_be_visible()
    assert "stapes" in answers(world, first)[0]
    assert [world.hit(each)["NumberOfAssignmentsPending"] for each in others] == [1, 0]
    assert "stapes" not in stored(page)


@pytest.mark.parametrize(
    ("type_name", "taps", "expected"),
    [
        ("classify", ["[value=abnormal]", "[value=very]"], {"label_1": "abnormal"}),
        ("score", ["[type=range]"], {"score_1": "4"}),
        ("rank", ["[data-place='3'] [data-move='-1']"], {"rank_2": "3", "rank_3": "2"}),
    ],
)
def test_a_draft_made_on_a_phone_survives_a_reload(world, browser, type_name, taps, expected):
    html = make_task(type_name).render(make_items(3 if type_name == "rank" else 1), str)
    hit_id = world.publish(Question=html_question(html))
    with browser.new_context(**PHONE) as context:
        phone = context.new_page()
        frame = start_work(phone, world)
        for target in taps:
            frame.tap(target)
        wait_for_draft(phone, "confidence_1" if type_name == "classify" else "seconds_1")
        shown = frame.inner_text("form")
        phone.reload()
        frame = loaded_frame(phone)
        expect(frame.locator("form")).to_have_text(shown, use_inner_text=True)
        frame.tap("#submitButton")
        expect(phone.locator("#notice")).to_contain_text("was submitted")
    for name, value in expected.items():
        assert f"{name}</QuestionIdentifier><FreeText>{value}<" in answers(world, hit_id)[0]


def test_a_draft_is_not_put_into_a_page_that_now_shows_something_else(world, page):
    world.publish(Question=html_question(TASK + "<script>document.write(Math.random())</script>"))
    start_work(page, world).fill("[name=label]", "stapes")
    wait_for_draft(page, "stapes")
    page.reload()
    loaded_frame(page).locator("[name=label]").press_sequentially("incus")
    wait_for_draft(page, '"incus"')


@pytest.mark.long
def test_a_draft_ends_with_its_time_its_assignment_or_the_workers_session(world, page):
    def begin():
        page.goto(world.server.url)
        page.get_by_role("button", name="Accept").click()
        page.get_by_label("Blue").check()
        wait_for_draft(page, "q0")

    for _ in range(2):
        world.publish(Question=FORM)
    page.clock.install()
    join(page, world)
    begin()
    page.reload()
    expect(page.get_by_label("Blue")).to_be_checked()
    page.clock.fast_forward(601_000)
    assert stored(page) == "{}"

    begin()
    world.wait(601)
    page.goto(world.server.url)
    assert stored(page) == "{}"

    begin()
    page.goto(f"{world.server.url}/account")
    assert "q0" in stored(page)
    page.get_by_role("button", name="Sign out", exact=True).click()
    page.wait_for_function("() => sessionStorage.length === 0")


def test_a_double_click_on_accept_takes_one_hit(world, page):
    published = [world.publish() for _ in range(2)]
    join(page, world)
    page.get_by_role("button", name="Accept").dblclick(delay=30)
    page.wait_for_url("**/assignments/*")
    assert [world.hit(each)["NumberOfAssignmentsPending"] for each in published] == [1, 0]


def test_a_hit_whose_images_failed_offers_to_try_again_or_to_be_returned(world, page):
    old = world.publish(Question=html_question(TASK + '<img src="/media/none" alt="Scan">'))
    start_work(page, world).click("#submitButton")
    expect(page.get_by_role("button", name="I did not need them")).to_be_visible()
    assert answers(world, old) == []
    page.route("**/media/none", lambda route: route.fulfill(body=SVG, content_type="image/svg+xml"))
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_be_hidden()

    built_in = make_task().render([Item("a", images=("/media/gone",))], str)
    world.publish(Question=html_question(built_in))
    loaded_frame(page).click("#submitButton")
    page.frame_locator("#hit").get_by_role("button", name="Return the HIT").click()
    page.wait_for_url("**/?notice=returned")


def test_a_failed_test_is_shown_as_failed_beside_its_pass_mark(world, page):
    def take(choice, button):
        page.get_by_role("button", name=button).click()
        page.get_by_label(choice).check()
        page.get_by_role("button", name="Hand in").click()

    test = {"Test": FORM, "AnswerKey": KEY, "TestDurationInSeconds": 600}
    type_id = world.qualification(**test, RetryDelayInSeconds=0)
    world.publish(QualificationRequirements=[need(type_id, "GreaterThanOrEqualTo", 5)])
    join(page, world)
    page.get_by_role("link", name="Take the test").click()
    expect(page.locator("#pass-mark")).to_have_text("To pass, your score must be at least 5.")
    take("Green", "Start the test")
    expect(page.get_by_role("status")).to_have_text("You did not pass. Your score is 0.")
    expect(page.get_by_role("link", name="Go to the HITs")).to_have_count(0)
    take("Blue", "Take the test again")
    expect(page.get_by_role("status")).to_have_text("You passed, with a score of 7.")


@pytest.mark.parametrize("in_frame", [True, False])
def test_returning_a_hit_that_was_begun_asks_first(world, page, in_frame):
    hit_id = world.publish(Question=html_question(TASK) if in_frame else FORM)
    join(page, world)
    page.get_by_role("button", name="Accept").click()
    page.wait_for_url("**/assignments/*")
    if in_frame:
        loaded_frame(page).fill("[name=label]", "stapes")
    else:
        page.get_by_label("Blue").check()
    wait_for_draft(page, "entered")
    page.get_by_role("button", name="Return HIT").click()  # and the question is dismissed
    assert world.hit(hit_id)["NumberOfAssignmentsPending"] == 1
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Return HIT").click()
    page.wait_for_url("**/?notice=returned")


def test_a_hits_html_reads_nothing_of_the_site_but_has_storage_and_images(world, page, tmp_path):
    Image.new("RGB", (8, 4)).save(tmp_path / "scan.png")
    image = world.server.add_media(tmp_path / "scan.png")
    world.publish(Question=html_question(f'<img src="{image}">'))
    frame = start_work(page, world)
    nothing = {"cookie": "", "parent": "refused", "page": "refused"}
    assert frame.evaluate(PROBE % world.server.url) == nothing
    assert frame.evaluate("document.images[0].naturalWidth") == 8
    assert frame.evaluate("localStorage.setItem('a', 1), localStorage.getItem('a')") == "1"
    assert frame.evaluate("document.compatMode") == "CSS1Compat"
    page.goto(frame.url)
    assert page.evaluate(PROBE % world.server.url) == nothing


def test_on_the_frame_host_storage_lasts_and_the_site_stays_out_of_reach(tmp_path, page):
    with World(f"sqlite:///{tmp_path}/m.db") as world:
        port = urlsplit(world.server.url).port
    site, frames = (f"http://{name}.lab.localhost:{port}" for name in ("hits", "frames"))
    with World(world.database_url, port=port, public_url=site, frame_url=frames) as world:
        hit_id = world.publish(Question=html_question(TASK))
        frame = start_work(page, world)
        frame.evaluate("localStorage.setItem('a', 'kept')")
        page.reload()
        frame = loaded_frame(page)
        assert frame.evaluate("localStorage.getItem('a')") == "kept"
        assert set(frame.evaluate(PROBE % site).values()) == {"", "refused"}
        invitation = urlsplit(world.invitation_link()).path
        assert frame.evaluate(f"fetch('{invitation}').then((reply) => reply.status)") == 404
        frame.click("#submitButton")
        page.wait_for_url("**/?notice=finished")
        assert answers(world, hit_id)


@pytest.fixture
def requesters_site():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                b"""<form method="post"><input name="assignmentId"><button>Send</button></form>
                <script>const query = new URLSearchParams(location.search);
                const form = document.forms[0];
                form.action = query.get("turkSubmitTo") + "/mturk/externalSubmit?word=stapes";
                form.assignmentId.value = query.get("assignmentId");</script>"""
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"], ids=["cross-site", "same-site"])
def test_an_external_question_keeps_its_own_origin_and_submits(world, page, requesters_site, host):
    hit_id = world.publish(Question=external_question(f"http://{host}:{requesters_site}/"))
    frame = start_work(page, world)
    assert frame.evaluate("origin") == f"http://{host}:{requesters_site}"
    page.get_by_label("Go straight to the next HIT").uncheck()
    frame.click("button")
    expect(page.locator("#outcome")).to_have_text("Submitted. Thank you!")
    assert "stapes" in answers(world, hit_id)[0]


def test_a_preview_cannot_be_submitted(world, page):
    hit_id = world.publish(Question=html_question(TASK))
    join(page, world)
    page.get_by_role("link", name="Preview").click()
    expect(page.frame_locator("#hit").locator("#submitButton")).to_be_disabled()
    assert world.hit(hit_id)["NumberOfAssignmentsAvailable"] == 1


def test_every_page_fits_a_phone_and_has_no_serious_accessibility_finding(world, page):
    def check():
        found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False})
        serious = [
            (each["id"], each["nodes"][0]["html"])
            for each in found.response["violations"]
            if each["impact"] in ("serious", "critical")
        ]
        assert serious == [], page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url

    def follow(name, role="link"):
        page.get_by_role(role, name=name).first.click()
        page.wait_for_load_state()
        check()

    type_id = world.qualification(Test=FORM, AnswerKey=KEY, TestDurationInSeconds=600)
    world.publish(Question=FORM, Title="W" * 128, QualificationRequirements=[need(type_id)])
    world.publish(Question=html_question(TASK))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(world.invitation_link())
    check()
    join(page, world)
    check()
    follow("Take the test")
    follow("Start the test", "button")
    page.get_by_label("Blue").check()
    page.get_by_role("button", name="Hand in").click()
    page.get_by_role("link", name="Go to the HITs").click()
    follow("Preview")
    follow("Accept this HIT", "button")
    page.get_by_label("Blue").check()
    address = page.url
    page.get_by_role("button", name="Submit").click()
    page.wait_for_url(lambda url: url != address)
    check()
    for name in ("Qualifications", "Earnings", "Messages", "Account"):
        follow(name)
