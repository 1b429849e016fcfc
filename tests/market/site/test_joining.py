from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mturk_pipeline.market import invitations
from mturk_pipeline.market.identifiers import sign
from mturk_pipeline.market.tables import WORKERS
from tests.market.parties import HOUR, Worker, found

AGREED = {"name": "Ada", "consent": "yes"}


def join(world, token, **form):
    return world.visitor().post(f"/join/{token}", data=AGREED | form).status_code


def test_an_invitation_can_be_limited_expired_and_revoked(any_world):
    world = any_world
    limited = world.market.write(invitations.create, max_uses=2)
    brief = world.market.write(invitations.create, lasts=timedelta(hours=1))
    shared = world.market.write(invitations.create)
    assert [join(world, limited) for _ in range(3)] == [200, 200, 409]
    assert join(world, brief) == join(world, shared) == 200
    world.wait(HOUR)
    world.market.write(invitations.revoke, shared)
    assert [join(world, token) for token in (brief, shared, "made-up", "%00")] == [
        409,
        409,
        404,
        404,
    ]


def test_a_form_with_a_mistake_does_not_use_up_the_invitation(world):
    token = world.market.write(invitations.create, max_uses=1)
    for mistake in ({"consent": ""}, {"country": "France"}, {"name": "x" * 201}):
        assert join(world, token, **mistake) == 400
    assert join(world, token) == 200


def test_opening_the_invitation_again_makes_no_second_worker(world):
    ada = world.worker()
    assert ada.id in ada.client.post(world.invitation_link(), data=AGREED).text


def test_a_changed_consent_text_is_agreed_before_new_work_but_held_work_can_finish(world):
    world.publish(), world.publish()
    ada = world.worker()
    held = ada.accept()
    world.set_consent("We keep <all> answers.")
    assert ada.submit(held).is_success
    page = ada.post("/accept")
    assert (page.url.path, "We keep &lt;all&gt;" in page.text) == ("/consent", True)
    ada.post("/consent", consent="yes")
    world.set_consent("We keep <all> answers.")
    assert ada.accept()


def test_consent_is_recorded_only_for_the_text_that_was_shown(world):
    ada, link = world.worker(), world.invitation_link()
    stale = found(r'name="shown" value="(\w+)"', world.visitor().get(link))
    world.set_consent("We publish all answers.")
    joining = world.visitor().post(link, data=AGREED | {"shown": stale})
    again = ada.post("/consent", consent="yes", shown=stale)
    for page in (joining, again):
        assert (page.status_code, "We publish all" in page.text) == (400, True)
    assert ada.get("/").url.path == "/consent"
    fresh = found(r'name="shown" value="(\w+)"', again)
    assert ada.post("/consent", consent="yes", shown=fresh).url.path == "/"


def test_the_sign_in_link_works_on_another_device_until_it_is_replaced(world):
    ada, phone = world.worker(), world.visitor()
    link = found(r'id="sign-in-link" href="(.*?)"', ada.get("/account"))
    phone.get(link)
    assert phone.get("/").status_code == 403
    assert ada.id in phone.post(link).text
    assert ada.id in ada.post("/account/link").text
    assert phone.get("/").status_code == phone.post(link).status_code == 403


def test_signing_out_ends_the_visit(world):
    ada = world.worker()
    ada.post("/signout")
    assert ada.get("/earnings").status_code == 403


def test_a_suspended_worker_gets_no_hits_but_sees_their_earnings(world):
    world.publish()
    ada = world.worker()
    world.market.write(lambda tx: tx.update(WORKERS, ada.id, suspended=True))
    assert (ada.post("/accept").status_code, ada.get("/earnings").status_code) == (403, 200)


def test_a_cookie_is_dead_after_signing_out_and_other_devices_go_on(any_world):
    world = any_world
    ada, phone = world.worker(), world.visitor()
    phone.post(found(r'id="sign-in-link" href="(.*?)"', ada.get("/account")))
    copy = world.visitor(dict(ada.client.cookies))
    ada.post("/signout")
    assert copy.get("/earnings").status_code == 403
    assert ada.id not in copy.get(world.invitation_link()).text
    assert phone.get("/earnings").is_success


def test_a_cookie_of_release_1_works_until_it_is_signed_out(world):
    ada = world.worker()
    (name,) = ada.client.cookies
    old = {name: f"{ada.id}.{sign(world.market.secret, 'cookie', ada.id, 0)}"}
    ada.client = world.visitor(old)
    assert ada.post("/signout").is_success
    assert world.visitor(old).get("/earnings").status_code == 403


def test_a_browser_returns_to_its_account_even_by_a_full_link(world):
    link = f"/join/{world.market.write(invitations.create, max_uses=2)}"
    ada, _bo = (Worker(world.visitor(), link, {"name": name}) for name in ("Ada", "Bo"))
    ada.post("/signout")
    assert ada.id in ada.client.post(link, data=AGREED | {"name": "Not Ada"}).text


@pytest.mark.parametrize("leaving", [{}, {"forget": "yes"}])
def test_a_second_account_from_one_browser_waits(world, leaving):
    world.publish()
    ada, link = world.worker(), world.invitation_link()
    ada.post("/signout", **leaving)
    assert ("Continue as" in ada.client.get(link).text) is not bool(leaving)
    second = Worker(ada.client, f"{link}?new=1", {"name": "Not Ada"})
    assert second.id != ada.id
    assert second.post("/accept").url.path == "/waiting"


@pytest.mark.parametrize(
    ("name", "path"),
    [(" ADA  lovelace.", "/waiting"), ("Ada\u200bLovelace", "/waiting"), ("Ada L", "/")],
)
def test_a_taken_name_waits_on_a_shared_link(world, name, path):
    world.worker(name="Ada Lovelace")
    assert world.worker(name=name).get("/").url.path == path


def test_a_name_cannot_be_blank_or_changed_to_anothers(world):
    token = world.market.write(invitations.create, max_uses=1)
    assert {join(world, token, name=name) for name in ("", "  ", "\u200b", "-", "\u0301")} == {400}
    world.worker(name="Ada")
    bo = world.worker(name="Bo")
    statuses = [bo.post("/account", name=name).status_code for name in ("", "ada", "Bo", "Bob")]
    assert statuses == [400, 400, 200, 200]


def test_an_old_account_without_a_name_is_asked_for_one(world):
    ada = world.worker()
    world.market.write(lambda tx: tx.update(WORKERS, ada.id, name=""))
    assert "Give your name" in ada.get("/").text
    ada.post("/account", name="Ada")
    assert ada.get("/").url.path == "/"


def test_one_form_sent_many_times_at_once_makes_one_account(any_world):
    world = any_world
    link = f"/join/{world.market.write(invitations.create, max_uses=1)}"
    form = AGREED | {"form": found(r'name="form" value="(\w+)"', world.visitor().get(link))}
    with ThreadPoolExecutor(4) as threads:
        pages = threads.map(
            lambda each: each.post(link, data=form), [world.visitor() for _ in "1234"]
        )
        assert len({found(r'id="worker-id">(\w+)', page) for page in pages}) == 1
    world.wait(HOUR)
    assert world.visitor().post(link, data=form).status_code == 409
