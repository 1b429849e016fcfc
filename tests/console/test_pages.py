"""The forms that the way through Chromium leaves out."""

import io
import re
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from shutil import copytree

import httpx
import pytest
from PIL import Image

from mturk_pipeline import api
from mturk_pipeline.console.pages import workers
from mturk_pipeline.console.pages.setup import QUESTION_FIELDS
from mturk_pipeline.console.server import open_console
from mturk_pipeline.market.prolific.summary import Recruiting, Unresolved
from tests.api.running import daemon
from tests.collect.world import lie, truth, write_campaign, write_controls, write_items
from tests.databases import migrated
from tests.processes.lab import eventually
from tests.test_releases import RELEASES, unpack


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Eight workers have voted, and the control c0 has the wrong label."""
    home = tmp_path_factory.mktemp("pages")
    write_items(home, 4)
    write_controls(home, 12, lambda name: lie(name) if name == "c0" else truth(name))
    file = write_campaign(home)
    names = [f"c{n}" for n in range(12)] + [f"i{n}" for n in range(4)]
    api.import_votes(
        file, [{"item": n, "worker": f"w{w}", "label": truth(n)} for n in names for w in range(8)]
    )
    with client_of(home, file) as client:
        yield client


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A campaign that a simulated crowd has done on our marketplace."""
    unpack(RELEASES[0], home := tmp_path_factory.mktemp("finished"))
    with daemon(home):
        pass
    with client_of(home, home / "campaign.yaml") as client:
        yield client


def post(client, path, **fields):
    """Agrees to whatever is asked first."""
    reply = client.post(f"{client.url}/{path}", data=fields)
    if reply.status_code == 428:
        reply = client.post(reply.url, data=fields | {"agreed": reply.json()["confirm"]})
    return reply


@contextmanager
def client_of(home, file):
    with open_console(home=home) as console:
        link = httpx.URL(console.link)
        headers = {"Authorization": f"Bearer {link.params['token']}"}
        with httpx.Client(
            base_url=link.copy_with(query=None), headers=headers, timeout=120
        ) as client:
            client.home, client.file = home, file
            client.url = "/campaigns/" + client.get("/").text.split('href="/campaigns/')[1][:10]
            yield client


def test_a_doubtful_control_is_corrected(client):
    assert "Is c0 really yes?" in client.get(f"{client.url}/controls").text
    client.post(f"{client.url}/review", data={"item": "c0", "question": "label", "answer": "no"})
    assert "No control is in doubt" in client.get(f"{client.url}/controls").text


def test_a_higher_budget_needs_a_confirmation_of_its_amount(client):
    asked = client.post(f"{client.url}/budget", data={"budget": "$150"}).json()["confirm"]
    assert "$150.00" in asked
    other = client.post(f"{client.url}/budget", data={"budget": "999", "agreed": asked})
    assert (other.status_code, api.settings_of(client.file).budget) == (428, 100)
    client.post(f"{client.url}/budget", data={"budget": "150", "agreed": asked})
    assert api.settings_of(client.file).budget == 150


def test_a_typo_in_the_settings_is_named_by_its_field(client):
    refusal = client.post(f"{client.url}/settings", data={"hit.reward": "0,1o"}).text
    assert refusal.startswith("“Pay for a HIT” is '0,1o'")


@pytest.mark.parametrize(("kind", "shown"), [("estimate", "50.0%"), ("votes", "votes.csv")])
def test_results_are_made_in_the_background(client, kind, shown):
    job = client.post(f"{client.url}/results/{kind}", data={"text": "on"}).json()["go"]
    eventually(lambda: "At work" not in client.get(job).text)
    assert shown in client.get(job).text


@pytest.mark.parametrize(("kind", "name"), [("train", "model.json"), ("report", "report.html")])
def test_a_model_and_a_report_can_be_downloaded(finished, kind, name):
    job = post(finished, f"results/{kind}").json()["go"]
    eventually(lambda: "At work" not in finished.get(job).text)
    assert name in finished.get(job).text
    assert "abnormal" in finished.get(f"{job}/{name}").text


def test_a_double_click_pays_a_bonus_once_and_records_a_payout_once(finished):
    worker = api.list_workers(finished.file)[0].id
    with api.MarketOperator(finished.file) as market:
        before = market.accounts().owed
        for _ in range(2):
            post(finished, "workers/bonus", id=worker, bonus="$1.50", reason="Thanks")
            post(finished, "workers/payout", id=worker, paid="0.10")
        assert str(market.accounts().owed - before) == "1.40"
        (payout,) = market.payouts()
        post(finished, "workers/undo-payout", number=payout.number)
        assert str(market.accounts().owed - before) == "1.50"
    assert post(finished, "workers/message", id=worker, message="Hello").is_success
    assert "/signin/" in post(finished, "workers/sign-in", id=worker).json()["link"]
    assert finished.get(f"{finished.url}/worker", params={"id": worker}).is_success


def test_workers_are_excluded_restored_and_merged(finished):
    first, second, *rest = (each.id for each in api.list_workers(finished.file))
    for action, excluded in (("exclude", True), ("restore", False)):
        assert post(finished, f"workers/{action}", id=first).is_success
        assert api.list_workers(finished.file)[0].excluded == excluded
    assert post(finished, "workers/merge", id=second, into=first).is_success
    assert {each.id for each in api.list_workers(finished.file)} == {first, *rest}


def test_a_link_is_made_and_revoked(finished):
    post(finished, "workers/invite", name="Ada", uses="1")
    with api.MarketOperator(finished.file) as market:
        (link,) = (each.link for each in market.invitations() if each.label == "Ada")
        assert link in finished.get(f"{finished.url}/workers").text
        assert post(finished, "workers/revoke", link=link).is_success
        assert 'data-state="revoked"' in finished.get(f"{finished.url}/workers").text


@pytest.mark.parametrize("kind", ["images", "documents"])
def test_uploads_become_a_campaign_that_gains_a_question(client, kind):
    Image.new("RGB", (4, 4)).save(image := io.BytesIO(), "png")
    file = ("a.png", image.getvalue()) if kind == "images" else ("a.txt", b"The lungs are clear.")
    form = {"name": kind, "kind": kind, "type": "classify", "labels": "a\nb"}
    settings = client.post("/new", data=form, files={"files": file}).json()["go"]
    assert client.get(settings).is_success
    typed = {"name": ["tone", "why"], "type": ["classify", "text"], "labels": ["a\nb", ""]}
    typed |= {name: ["", ""] for name in ("title", "cant_tell", "min", "max", "low", "high")}
    typed["required"] = ["yes", "no"]
    saved = client.post(settings, data={f"question.{key}": each for key, each in typed.items()})
    assert saved.is_success, saved.text
    questions = api.settings_of(client.home / kind).questions
    assert [(each.name, each.required) for each in questions] == [("tone", True), ("why", False)]
    assert questions[0].title == "A or b?"


def test_an_upload_is_stored_at_once_and_its_columns_can_still_be_corrected(client):
    form = {"name": "table", "kind": "table", "type": "classify", "labels": "a\nb", "share": "on"}
    table = ("t.csv", b"id,code,text,note\n1,x,One.,First.\n2,y,Two.,Second.\n")
    settings = client.post("/new", data=form, files={"files": table}).json()["go"]
    assert (client.home / "table/campaign.db").exists()
    assert api.settings_of(client.home / "table").listen.endswith(":0")
    assert "Only this computer" not in (client.home / "table/campaign.yaml").read_text()
    for role, header in (("text", "note"), ("id", "code")):
        assert client.post(settings, data={f"columns.{role}": header}).is_success
    found = api.search_items(client.home / "table").items
    assert [(each.item.id, each.item.text) for each in found] == [("x", "First."), ("y", "Second.")]


REPORT = b"The lungs are clear. The ribs are whole."
COMPONENTS = ("components", ("c.csv", b"component,terms\nchest,lung\n"))


@pytest.mark.parametrize(
    ("kind", "files", "texts"),
    [
        ("documents", [("files", ("a.txt", REPORT)), COMPONENTS], 1),
        ("documents", [("files", ("all.csv", b"text\n" + REPORT))], 2),
        ("table", [("files", (name, REPORT)) for name in ("a.txt", "b.txt")], 2),
        ("documents", [("files", ("a.txt", REPORT)), ("files", ("._a.txt", b"Junk."))], 2),
    ],
)
def test_documents_are_uploaded_as_people_have_them(client, tmp_path, kind, files, texts):
    form = {"name": tmp_path.name, "kind": kind, "type": "classify", "labels": "good, bad"}
    assert client.post("/new", data=form, files=files).is_success
    found = api.search_items(client.home / tmp_path.name).items
    assert [each.item.text for each in found] == [
        "The lungs are clear.",
        "The ribs are whole.",
    ][:texts]
    assert found[0].question.classes == ("good", "bad")


@pytest.fixture
def uploaded(client, tmp_path):
    """The client turns to a new campaign, whose first row seems to identify a patient."""
    form = {"name": tmp_path.name, "kind": "table", "type": "classify", "labels": "a\nb"}
    table = b"no,code,text\n1,3,Seen on 12/03/2024.\n2,1,Two.\n3,2,Three.\n"
    settings = client.post("/new", data=form, files={"files": ("t.csv", table)}).json()["go"]
    url, client.url = client.url, settings.removesuffix("/settings")
    yield client.home / tmp_path.name / "campaign.yaml"
    client.url = url


def test_a_control_follows_its_row_when_the_ids_change_and_its_loss_is_said(client, uploaded):
    api.make_control(uploaded, api.search_items(uploaded, search="Two").items[0].item.id, "a")
    for header, name in (("no", "2"), ("code", "1")):
        post(client, "settings", **{"columns.id": header})
        (control,) = api.search_items(uploaded, state="control").items
        assert (control.item.id, control.item.text, control.label) == (name, "Two.", "a")
    typed = dict.fromkeys(QUESTION_FIELDS, "") | {"name": "label", "type": "classify"}
    typed |= {"labels": "x\ny", "required": "yes"}
    saved = post(client, "settings", **{f"question.{key}": each for key, each in typed.items()})
    assert "leaves out 1 control" in saved.json()["say"]


def test_a_held_item_is_released_and_a_column_shown(client, uploaded):
    (held,) = api.search_items(uploaded, state="held").items
    assert "identifiers_ok" not in client.get(client.url).text
    assert post(client, "release", id=held.item.id).is_success
    assert not api.search_items(uploaded, state="held").items
    for field, shown in (("task.show", ("code",)), ("was.task.show", ())):
        post(client, "settings", **{field: "code"})
        assert api.settings_of(uploaded).task.show == shown


def test_more_votes_that_nobody_can_give_need_a_confirmation(client):
    form = {"item": "i1", "question": "label", "action": "more"}
    assert "Every worker" in client.post(f"{client.url}/review", data=form).json()["confirm"]


def test_an_unresolved_bonus_is_settled_after_its_amount_is_confirmed(client, monkeypatch):
    reason = "Run `prolific resolve` with --paid if it is the one earned, or --unpaid for a top-up."
    payment = Unresolved("s1", Decimal("0.40"), reason)
    study = Recruiting("x", "", None, "GBP", 1, 0, 1, Decimal(), Decimal(), True, None, (payment,))
    found, settled = api.overview(client.file), []
    found = replace(found, status=replace(found.status, prolific=study, notes=study.notes()))
    monkeypatch.setattr(api, "overview", lambda _: found)
    monkeypatch.setattr(api, "study_status", lambda _: study)
    monkeypatch.setattr(
        api, "resolve_payment", lambda _, *given, paid: settled.append((*given, paid))
    )
    page = client.get(client.url).text
    assert 'value="s1"' in page
    assert "--" not in page
    asked = client.post(f"{client.url}/resolve", data={"submission": "s1"}).json()["confirm"]
    assert ("£0.40" in asked, settled) == (True, [])
    post(client, "resolve", submission="s1")
    assert settled == [("s1", False)]


@pytest.fixture
def unstarted(tmp_path):
    """For volunteers, with a question that has a key which the form lacks."""
    write_items(tmp_path, 2)
    question = {"name": "tone", "labels": ["a", "b"], "instructions": "Ignore irony."}
    task, hit = {"title": "Say", "questions": [question]}, {"reward": 0}
    file = write_campaign(tmp_path, controls=None, task=task, hit=hit, marketplace="local")
    migrated(tmp_path / "campaign.db", "pipeline")
    with client_of(tmp_path, file) as client:
        yield client


def test_a_renamed_question_keeps_its_instructions_and_an_old_page_undoes_nothing(unstarted):
    url = f"{unstarted.url}/settings"
    seen = unstarted.get(url).text.split('name="questions_seen" value="')[1][:64]
    typed = dict.fromkeys(QUESTION_FIELDS, "") | {"labels": "a\nb", "required": "yes"}
    form = {f"question.{key}": each for key, each in typed.items()} | {"questions_seen": seen}
    for name, status in (("mood", 200), ("tone", 409)):
        edit = {"question.name": name, "question.type": "multilabel"}
        assert unstarted.post(url, data=form | edit).status_code == status
    (question,) = api.settings_of(unstarted.file).questions
    assert (question.name, question.instructions) == ("mood", "Ignore irony.")
    assert "results/estimate" not in unstarted.get(f"{unstarted.url}/results").text


def test_the_site_is_opened_to_others_and_a_restarted_console_says_that_it_is_down(
    unstarted, monkeypatch
):
    monkeypatch.setattr(workers, "ON_THE_NETWORK", "127.0.0.2:0")
    api.change_settings(unstarted.file, {"invitations.personal": 1, "poll_seconds": 0.2})
    with client_of(unstarted.home, unstarted.file) as first:
        post(first, "start")
        page = first.get(f"{first.url}/workers").text
        assert "only on this computer" in page
        link = re.search("<code>(.*?)<", page)[1].replace("127.0.0.1", "127.0.0.2")
        assert post(first, "workers/share", open="yes").is_success
        assert link in first.get(f"{first.url}/workers").text
        assert httpx.get(link).is_success
    with client_of(unstarted.home, unstarted.file) as second:
        eventually(lambda: "links do not open" in second.get(second.url).text)


def test_a_priced_model_needs_a_confirmation_though_workers_are_unpaid(unstarted):
    model = {"name": "m", "endpoint": "http://127.0.0.1:1/v1", "model": "m"}
    api.change_settings(unstarted.file, {"models": [model | {"input_price": 1, "output_price": 1}]})
    assert "$100.00" in unstarted.post(f"{unstarted.url}/start").json()["confirm"]


def test_higher_pay_in_a_started_campaign_needs_a_confirmation(finished):
    asked = finished.post(f"{finished.url}/settings", data={"hit.reward": "10"}).json()["confirm"]
    assert "$10.00 for a HIT" in asked
    assert api.settings_of(finished.file).hit.reward < 1


def test_a_copied_campaign_never_gives_the_originals_training_set(client, tmp_path):
    copytree(client.home, tmp_path / "a")
    copytree(client.home, tmp_path / "b")
    api.drop_item(tmp_path / "b", "i0")
    with client_of(tmp_path, None) as both:
        links = re.findall(r'href="(/training-sets/trial.csv[^"]*)', both.get("/").text)
        assert ["i0," in both.get(link).text for link in links] == [True, False]
        assert both.get("/training-sets/trial.csv").status_code == 409


def test_a_table_with_a_stray_text_file_is_not_taken_for_documents(client):
    form = {"name": "stray", "kind": "table", "type": "classify", "labels": "a\nb"}
    files = [("files", ("t.csv", b"text\nOne.\n")), ("files", ("README.txt", REPORT))]
    assert "Choose one file for the table" in client.post("/new", data=form, files=files).text
