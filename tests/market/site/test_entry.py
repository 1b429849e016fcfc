from datetime import timedelta

from mturk_pipeline.market import invitations
from mturk_pipeline.market.tables import WORKERS
from tests.market.parties import HOUR, found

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
    assert ada.id in ada.client.post(world.server.invitation_link(), data=AGREED).text


def test_a_changed_consent_text_is_agreed_before_new_work_but_held_work_can_finish(world):
    world.publish(), world.publish()
    ada = world.worker()
    held = ada.accept()
    world.server.set_consent("We keep <all> answers.")
    assert ada.submit(held).is_success
    page = ada.post("/accept")
    assert (page.url.path, "We keep &lt;all&gt;" in page.text) == ("/consent", True)
    ada.post("/consent", consent="yes")
    world.server.set_consent("We keep <all> answers.")
    assert ada.accept()


def test_consent_is_recorded_only_for_the_text_that_was_shown(world):
    ada, link = world.worker(), world.server.invitation_link()
    stale = found(r'name="shown" value="(\w+)"', world.visitor().get(link))
    world.server.set_consent("We publish all answers.")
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
