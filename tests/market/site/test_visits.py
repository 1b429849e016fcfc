"""The guards that every page shares."""

import re

from mturk_pipeline.market.limits import Limits
from mturk_pipeline.market.site.routes import ROUTES
from tests.market.parties import World, frame_of

OPEN_TO_ALL = (
    "/join",
    "/signin",
    "/frame",
    "/media",
    "/scripts",
    "/static",
    "/health",
    "/prolific",
)


def private_paths(method):
    return [
        re.sub(r"{\w+}", "3A", route.path)
        for route in ROUTES
        if method in route.methods
        and not route.path.startswith((*OPEN_TO_ALL, "/mturk/externalSubmit"))
    ]


def test_private_pages_need_a_genuine_cookie(world):
    ada, bo = world.worker(), world.worker()
    ((name, value),) = ada.client.cookies.items()
    for cookies in ({}, {name: value.replace(ada.id, bo.id)}, {name: bo.id}):
        visitor = world.visitor(cookies)
        for method in ("GET", "POST"):
            assert {
                visitor.request(method, path).status_code for path in private_paths(method)
            } == {403}


def test_every_form_needs_its_workers_token_and_the_sites_origin(world):
    ada, bo = world.worker(), world.worker()
    attempts = [
        ({}, {}),
        ({"csrf": bo.csrf}, {}),
        ({"csrf": ada.csrf}, {"Origin": "https://elsewhere.example"}),
        ({"csrf": ada.csrf}, {"Origin": "null"}),
        ({"csrf": ada.csrf}, {"Sec-Fetch-Site": "same-site"}),
    ]
    for path in private_paths("POST"):
        for form, headers in attempts:
            assert ada.client.post(path, data=form, headers=headers).status_code == 403
    forced = world.visitor().post(
        world.invitation_link(), data={"consent": "yes"}, headers=attempts[2][1]
    )
    assert forced.status_code == 403


def test_a_visitors_nonsense_is_never_a_server_error(any_world):
    ada = any_world.worker(name="a\0b")
    for path in ("/?after=" + "9" * 30, "/?after=²", "/mturk/preview?groupId=%00", "/batches/%00"):
        assert ada.get(path).status_code < 500
    for path in ("/static/..%2Fpages.py", "/scripts/x", "/frame/3A/é", "/qualifications/x", "/x"):
        assert ada.get(path).status_code == 404
    assert ada.post("/accept", batch="\0", hit="é\0").is_success
    assert ada.submit("\0x").status_code == 404
    broken = {"Content-Type": "multipart/form-data; boundary=b"}
    assert ada.client.post("/accept", content=b"nonsense", headers=broken).status_code == 400


def test_size_and_rate_are_limited_for_each_worker(tmp_path):
    limits = Limits(requests_per_second=1, body_bytes=2000)
    with World(f"sqlite:///{tmp_path}/m.db", limits=limits) as world:
        ada, bo = world.worker(), world.worker()
        assert ada.post("/accept", padding="x" * 2000).status_code == 413
        assert ada.client.post("/accept", content=iter([b"x" * 1500] * 2)).status_code == 413
        assert any(ada.get("/").status_code == 429 for _ in range(50))
        assert bo.get("/").is_success


def test_behind_a_tls_proxy_the_cookie_is_secure_and_frames_submit_to_the_public_address(tmp_path):
    public = "https://hits.example.org"
    with World(f"sqlite:///{tmp_path}/m.db", public_url=f"{public}:443/") as world:
        world.publish()
        joined = world.visitor().post(
            world.invitation_link().removeprefix(public),
            data={"name": "Ada", "consent": "yes"},
            headers={"Origin": public},
            follow_redirects=False,
        )
        cookie, *flags = joined.headers["set-cookie"].split("; ")
        assert cookie.startswith("__Host-")
        assert {"Secure", "HttpOnly", "SameSite=lax"} <= set(flags)
        proxied = world.visitor(dict([cookie.split("=")]))
        csrf = re.search(r'name="csrf" value="(\w+)"', proxied.get("/").text)[1]
        page = proxied.post("/accept", data={"csrf": csrf}, headers={"Origin": public})
        assert "turkSubmitTo=https%3A%2F%2Fhits.example.org" in frame_of(page)


def test_a_request_without_a_cookie_counts_once_against_its_address(tmp_path):
    with World(f"sqlite:///{tmp_path}/m.db", limits=Limits(requests_per_second=0.001)) as world:
        stranger = world.visitor()  # A burst at this rate is one request.
        assert [stranger.get("/media/x").status_code for _ in range(2)] == [404, 429]


def test_a_frame_is_served_by_a_replica_that_has_not_seen_its_hit(world):
    world.publish()
    frame = frame_of(world.worker().post("/accept"))
    with World(world.database_url) as replica:
        assert "Normal?" in replica.visitor().get(frame).text


def test_a_raised_size_limit_holds_for_multipart_answers_too(tmp_path):
    with World(f"sqlite:///{tmp_path}/m.db", limits=Limits(body_bytes=2**21)) as world:
        world.publish()
        ada, mask = world.worker(), "x" * (2**20 + 1)
        held = ada.accept()
        ada.client.post(f"/mturk/externalSubmit?assignmentId={held}", files={"mask": (None, mask)})
        assert mask in world.assignment(held)["Answer"]
