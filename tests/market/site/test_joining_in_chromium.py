import time

from playwright.sync_api import expect

from mturk_pipeline.api import MarketOperator
from mturk_pipeline.market import directory, invitations


def personal_link(world, name=""):
    token = world.market.write(invitations.create, name, max_uses=1)
    return invitations.link(world.server.url, token)


def fill_in(page, name):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("I have read this").check()
    return page.get_by_role("button", name="Join")


def names(world):
    return sorted(each.name for each in world.market.read(directory.list_workers))


def test_a_double_click_on_join_makes_one_account_and_signs_in(world, page, monkeypatch):
    """The first reply is slow, so the browser drops it, with its cookie, at the second click."""
    use = invitations.use
    monkeypatch.setattr(invitations, "use", lambda *given: time.sleep(0.4) or use(*given))
    page.goto(personal_link(world))
    fill_in(page, "Ada")
    # `submit` passes by the page's own guard against a second click.
    page.evaluate(
        "form => { form.submit(); setTimeout(() => form.submit(), 150) }",
        page.query_selector("#join"),
    )
    expect(page.locator(".who")).to_contain_text("Ada")
    assert names(world) == ["Ada"]


def test_people_who_share_a_browser_each_keep_one_account(world, page):
    shared = world.invitation_link()
    page.goto(shared)
    fill_in(page, "  ").click()
    expect(page.get_by_role("alert")).to_contain_text("Give your name")
    fill_in(page, "Ada").click()
    page.get_by_role("link", name="Account").click()
    page.get_by_role("button", name="Sign out", exact=True).click()
    expect(page.locator("#notice")).to_contain_text("signed out")
    page.goto(shared)
    page.get_by_role("button", name="Continue as Ada").click()
    expect(page.locator(".who")).to_contain_text("Ada")

    page.goto(personal_link(world, "Bo"))
    expect(page.get_by_role("heading")).to_have_text("This browser is signed in as Ada")
    page.get_by_role("link", name="I am someone else").click()
    expect(page.get_by_label("Your name")).to_have_value("Bo")
    fill_in(page, "Bo").click()
    expect(page.locator(".who")).to_contain_text("Bo")

    page.context.clear_cookies()
    page.goto(shared)
    fill_in(page, "ada").click()
    expect(page.get_by_role("heading")).to_have_text("Your account waits for approval")
    with MarketOperator(world.database_url) as market:
        market.merge_workers(
            page.locator("#worker-id").inner_text(),
            next(each.id for each in market.workers() if each.name == "Ada"),
        )
    page.reload()
    expect(page.locator(".who")).to_contain_text("Ada")
    assert names(world) == ["Ada", "Bo"]
