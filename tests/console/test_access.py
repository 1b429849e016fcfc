"""Nobody else gets in."""

import io
import json
import re
import socket
from shutil import copytree
from types import SimpleNamespace

import httpx
import pytest
from PIL import Image

from mturk_pipeline import api
from mturk_pipeline.console import access, expert_links, visits
from mturk_pipeline.console.server import PAGES, open_console
from tests.collect.world import write_campaign, write_items, write_rows

MARKUP, SECRET = "<img src=x onerror=alert(1)>", "hunter2hunter2"
BROWSER = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    home = tmp_path_factory.mktemp("console")
    (folder := home / "study").mkdir()
    for place in (home / "private.png", folder / "own.png"):
        Image.new("RGB", (4, 4)).save(place)
    rows = [("id", "text", "image"), ("in", MARKUP, "own.png"), ("out", "b", "../private.png")]
    write_rows(folder / "items.csv", rows)
    file = write_campaign(folder, controls=None, marketplace="local")
    file.write_text(f"{file.read_text()}# {SECRET}\n")
    api.import_votes(file, [{"item": "in", "worker": MARKUP, "label": "yes"}])
    with open_console(home=home) as opened:
        link = httpx.URL(opened.link)
        root = str(link.copy_with(query=None)).rstrip("/")
        with (
            httpx.Client(base_url=root) as stranger,
            httpx.Client(base_url=root, headers={"Origin": root}) as owner,
        ):
            page = owner.get(link, headers=BROWSER, follow_redirects=True)
            url = re.search(r"/campaigns/\w+", page.text)[0]
            yield SimpleNamespace(
                home=home, file=file, link=link, owner=owner, stranger=stranger, url=url
            )


def every_route(console):
    for page in (each for each in PAGES if not each.is_open):
        yield page, re.sub(r"\{.*?\}", "x", page.path.replace(visits.CAMPAIGN, console.url))


def test_it_listens_on_loopback_and_every_page_needs_the_token(console):
    assert console.link.host == "127.0.0.1"
    assert {each.path for each in PAGES if each.is_open} == {
        "/health",
        "/metrics",
        "/static/{name}",
    }
    for page, path in every_route(console):
        assert console.stranger.request(page.method, path).status_code == 401, path


def test_the_token_becomes_a_cookie_and_leaves_the_address(console):
    token = console.link.params["token"]
    reply = console.stranger.get("/new", params={"token": token, "a": "b"}, headers=BROWSER)
    console.stranger.cookies.clear()
    assert (reply.status_code, reply.headers["Location"]) == (303, "/new?a=b")
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    assert token not in reply.headers["Set-Cookie"]


@pytest.mark.parametrize("origin", ["http://127.0.0.1:1", "null", ""])
def test_a_post_from_another_site_or_port_is_refused(console, origin):
    for _, path in (each for each in every_route(console) if each[0].method == "POST"):
        assert console.owner.post(path, headers={"Origin": origin}).status_code == 403, path


@pytest.mark.parametrize("path", ["/", "/metrics"])
def test_a_foreign_host_header_is_refused(console, path):
    assert console.owner.get(path, headers={"Host": "localhost:80"}).status_code == 200
    assert console.owner.get(path, headers={"Host": "other.example"}).status_code == 403


def test_a_hit_has_an_origin_of_its_own_and_no_page_can_be_framed(console):
    policy = console.owner.post(f"{console.url}/preview").headers["Content-Security-Policy"]
    assert policy.startswith("sandbox allow-scripts;")
    assert "frame-ancestors 'none'" in console.owner.get("/").headers["Content-Security-Policy"]


def upload(console, name, file_name, content):
    form = {"name": name, "kind": "table", "type": "classify", "labels": "a\nb"}
    return console.owner.post("/new", data=form, files={"files": (file_name, io.BytesIO(content))})


def test_an_upload_stays_in_its_campaigns_folder(console):
    before = set(console.home.parent.iterdir())
    assert upload(console, "../up", "../../x.csv", b"text\nOne.\nTwo.\n").is_success
    assert (console.home / "up/uploads/x.csv").is_file()
    assert set(console.home.parent.iterdir()) == before
    assert upload(console, "study", "x.csv", b"text\nOne.\n").status_code == 400
    assert console.file.is_file()


def test_an_upload_has_the_readers_limits(console, monkeypatch):
    assert "2,000" in upload(console, "wide", "x.csv", b"text" + b",c" * 2500 + b"\na\n").text
    monkeypatch.setattr(visits, "UPLOAD_BYTES", 100)
    assert upload(console, "wide", "x.csv", b"text\nOne.\n").status_code == 413
    assert not (console.home / "wide").exists()


def test_no_page_reads_a_file_outside_the_folder(console):
    assert console.owner.get(f"{console.url}/image?id=in").headers["Content-Type"] == "image/png"
    assert console.owner.get(f"{console.url}/image?id=out").status_code == 400
    assert "base64" not in console.owner.post(f"{console.url}/preview").text
    assert "outside" in upload(console, "peek", "x.csv", b"id,image\n1,../../private.png\n").text
    console.owner.post(f"{console.url}/settings", data={"task.template": "../private.png"})
    assert "private" not in console.file.read_text()


def test_no_page_shows_a_secret_and_text_stays_text(console):
    paths = [path for page, path in every_route(console) if page.method == "GET"]
    paths += [f"{console.url}/item?id=in", f"{console.url}/worker?{httpx.QueryParams(id=MARKUP)}"]
    replies = [console.owner.get(path, headers=BROWSER) for path in paths]
    assert [each.url for each in replies if each.status_code >= 500] == []
    everything = "".join(each.text for each in replies)
    assert "&lt;img src=x" in everything
    for unwanted in (MARKUP, SECRET, console.link.params["token"], "sqlite:"):
        assert unwanted not in everything


def test_an_experts_link_opens_only_their_queue_and_ends(console, monkeypatch):
    made = console.owner.post(f"{console.url}/experts", data={"name": "Ada", "queue": "disputed"})
    token = httpx.URL(made.json()["link"]).params["token"]
    expert, review = {"Authorization": f"Bearer {token}"}, f"{console.url}/review"
    for page, path in (each for each in every_route(console) if not each[0].for_experts):
        assert console.stranger.request(page.method, path, headers=expert).status_code == 403
    form = {"item": "in", "question": "label", "answer": "no", "seen": 0}
    post = console.stranger.post
    assert MARKUP[1:10] in console.stranger.get(review, headers=expert).text
    assert console.stranger.get(review, params={"item": "out"}, headers=expert).status_code == 403
    for other in ({"item": "out"}, {"queue": "audit"}):
        assert post(review, headers=expert, data=form | other).status_code == 403
    assert post(review, headers=expert, data=form | {"action": "control"}).status_code == 403
    assert post(review, headers=expert, data=form).is_success
    assert api.item_detail(console.file, "in").history[0].by == "Ada"
    assert console.owner.post(review, data=form | {"answer": "yes"}).status_code == 409
    assert console.stranger.get(review, params={"token": f"A{token}"}).status_code == 401
    monkeypatch.setattr(expert_links, "time", SimpleNamespace(time=lambda: 2**40))
    assert console.stranger.get(review, headers=expert).status_code == 401


def test_the_owners_cookie_runs_out(console, monkeypatch):
    monkeypatch.setattr(access, "time", SimpleNamespace(time=lambda: 2**40))
    assert console.owner.get("/").status_code == 401


def ask(console, method, path, token=None, **form):
    link = httpx.URL(console.link_with_token)
    headers = {"Authorization": f"Bearer {token or link.params['token']}"}
    return httpx.request(method, link.join(path), headers=headers, data=form)


def invite(home):
    """Returns an expert's link, and the owner's, from a console that has since ended."""
    write_items(home, 2)
    write_campaign(home, controls=None)
    with open_console(home=home) as first:
        url = re.search(r"/campaigns/\w+", ask(first, "GET", "/").text)[0]
        link = ask(first, "POST", f"{url}/experts", name="Ada").json()["link"]
    return httpx.URL(link), httpx.URL(first.link_with_token)


def test_an_experts_link_outlasts_a_restart_until_the_owner_ends_it(tmp_path):
    link, owners = invite(tmp_path)
    stored = (tmp_path / "campaign-expert-links.json").read_text()
    assert link.params["token"] not in stored
    with open_console(home=tmp_path) as second:
        assert httpx.URL(second.link).port == link.port
        assert "Reviewing as Ada" in httpx.get(link).text
        for token in (owners.params["token"], json.loads(stored)[0]["digest"]):
            assert ask(second, "GET", link.path, token).status_code == 401
        end = link.path.replace("review", "experts/end")
        ask(second, "POST", end, agreed=ask(second, "POST", end).json()["confirm"])
        assert httpx.get(link).status_code == 401
    with open_console(home=tmp_path) as third:
        assert ask(third, "GET", link.path, link.params["token"]).status_code == 401


def test_an_experts_link_opens_no_copy_and_ends_with_a_chosen_token(tmp_path, monkeypatch):
    monkeypatch.setenv(access.TOKEN_VARIABLE, "the first long token")
    (home := tmp_path / "study").mkdir()
    link, _ = invite(home)
    with open_console(home=copytree(home, tmp_path / "copy")) as other:
        assert ask(other, "GET", link.path, link.params["token"]).status_code == 401
    monkeypatch.setenv(access.TOKEN_VARIABLE, "the second long token")
    with open_console(home=home) as other:
        assert ask(other, "GET", link.path, link.params["token"]).status_code == 401


def test_the_console_starts_though_the_experts_port_is_taken(tmp_path):
    link, _ = invite(tmp_path)
    with socket.create_server((link.host, link.port)), open_console(home=tmp_path) as second:
        assert ask(second, "GET", "/").is_success
