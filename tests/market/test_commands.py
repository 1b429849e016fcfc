import csv
import json
import re
import signal
import subprocess
import sys

import boto3
import httpx
import pytest
from PIL import Image

from mturk_pipeline.api import MarketOperator
from mturk_pipeline.cli.app import run
from mturk_pipeline.clock import utc_now
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import directory, payouts
from mturk_pipeline.market.requirements import LOCALE
from mturk_pipeline.market.workers import DEFAULT_CONSENT
from tests.collect.world import write_campaign
from tests.market.parties import DAY, Worker, boto_client, hit_request, need, refused


@pytest.fixture
def market(world, capsys):
    """Runs a command on the world's database. Gives its output, or its error if it exits 2."""
    world.now = utc_now()

    def command(*arguments, exits=0):
        with pytest.raises(SystemExit) as ending:
            run(["market", *map(str, arguments), "--database", world.database_url])
        printed = capsys.readouterr()
        assert ending.value.code == exits, printed.err
        return (printed.err if exits else printed.out).strip()

    return command


def test_an_unchanged_boto3_program_works_against_market_serve(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit):
        run(["market", "add-requester", "lab", "--funds", "12.50", "--env"])
    for line in capsys.readouterr().out.splitlines():
        monkeypatch.setenv(*line.removeprefix("export ").split("="))
    serve = [sys.executable, "-m", "mturk_pipeline", "market", "serve", "--port", "0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            monkeypatch.setenv("AWS_ENDPOINT_URL_MTURK", url)
            mturk = boto3.Session().client("mturk", region_name="us-east-1")
            assert mturk.get_account_balance()["AvailableBalance"] == "12.50"
            assert httpx.get(f"{url}/health").text == "ok"
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait() == 0


def test_keys_funds_and_fees_are_managed(world, market):
    keys = json.loads(market("add-requester", "new", "--funds", "10"))
    mturk = boto_client(world.server.url, keys["access_key_id"], keys["secret_access_key"])
    market("add-funds", "new", "-2.50")
    market("set-fees", "new", "--rate", "0.1")
    mturk.create_hit(**hit_request())
    assert mturk.get_account_balance()["AvailableBalance"] == "6.95"
    second = json.loads(market("add-key", "new", "--json"))["access_key_id"]
    market("revoke-key", keys["access_key_id"])
    with refused("UnrecognizedClientException"):
        mturk.get_account_balance()
    assert json.loads(market("requesters", "--json"))[1]["access_key_ids"] == [second]
    assert "6.95" in market("requesters")


def test_mistakes_exit_2_with_the_cure(market, tmp_path):
    (tmp_path / "binary").write_bytes(b"\x89PNG\0\0\0\xff")
    for arguments, cure in [
        (["add-requester", "lab"], "market add-key"),
        (["add-requester", "x", "--funds", "1.234"], "Write it as 12.50"),
        (["add-funds", "nobody", "1"], "market requesters"),
        (["add-funds", "lab", "-100.01"], "Only 100.00"),
        (["set-fees", "lab", "--rate", "20%"], "0.2 for 20%"),
        (["set-fees", "lab", "--rate", "nan"], "0.2 for 20%"),
        (["set-worker", "ANOBODY", "--suspend"], "does not exist"),
        (["add-layout", "lab", tmp_path / "none.html"], "no such file"),
        (["consent", tmp_path / "binary"], "binary"),
        (["invite", "--days", "nan"], "days"),
        (["serve", "--key", tmp_path / "binary"], "both --certificate and --key"),
        (["undo-payout", "1"], "market payouts"),
        (["approve", "3NOTHING"], "market assignments"),
        (["message", "Nobody", "Hello"], "market workers"),
        (["message", "Nobody", "Hel\0lo"], "cannot be stored"),
    ]:
        assert cure in market(*arguments, exits=2)


def test_looking_does_not_create_a_database(tmp_path, capsys):
    with pytest.raises(SystemExit):
        run(["market", "owed", "--database", f"sqlite:///{tmp_path}/typo.db"])
    assert "There is no marketplace" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_workers_are_invited_managed_and_let_back_in(world, market, tmp_path):
    (tmp_path / "consent.txt").write_text("Agree to µ.", encoding="utf-8-sig")
    assert market("consent", tmp_path / "consent.txt") == "Agree to µ."
    link = market("invite", "--for", "Bo")
    bo = Worker(world.visitor(), link, {"name": "Bo"})
    assert "used up" in market("invitations")
    market("revoke-invitation", link)
    assert json.loads(market("invitations", "--json"))[0]["state"] == "revoked"
    world.publish(QualificationRequirements=[need(LOCALE, "EqualTo", {"Country": "IN"})])
    market("set-worker", bo.id, "--location", "in", "--suspend")
    assert re.search(rf"{bo.id} +Bo .*suspended", market("workers"))
    market("set-worker", bo.id, "--restore")
    assert bo.accept()
    fresh = market("sign-in-link", bo.id, "--reset")
    assert bo.get("/").status_code == 403
    assert bo.id in bo.client.post(fresh).text


def test_what_is_owed_is_exported_safely_and_recorded_as_paid_once(world, market, tmp_path):
    for _ in range(3):
        world.publish(AutoApprovalDelayInSeconds=0)
    ada, owed = world.worker(name="=cmd()"), tmp_path / "owed.csv"
    ada.work()
    market("owed", "-o", owed)
    (row,) = csv.DictReader(owed.read_text(encoding="utf-8-sig").splitlines())
    assert (row["worker"], row["name"], row["owed"]) == (ada.id, "'=cmd()", "0.50")
    ada.work(), ada.work()
    market("record-payouts", owed, "--note", "By bank")
    assert "row 2: a payout was recorded" in market("record-payouts", owed, exits=2)
    market("record-payout", ada.id, "0.25")
    accounts = json.loads(market("ledger", "--json"))
    assert (accounts["paid_out"], accounts["owed"], accounts["problems"]) == (0.75, 0.75, [])
    assert "By bank" in ada.get("/earnings").text


def test_a_layout_can_show_a_stored_image(world, market, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "scan.png")
    (tmp_path / "layout.html").write_text('<img src="${image}">')
    image = market("add-image", tmp_path / "scan.png")
    hit_id = world.publish(
        Question=None,
        HITLayoutId=market("add-layout", "lab", tmp_path / "layout.html"),
        HITLayoutParameters=[{"Name": "image", "Value": image}],
    )
    assert image in world.hit(hit_id)["Question"]
    assert world.visitor().get(image).headers["content-type"] == "image/png"


def test_an_empty_file_does_not_replace_the_consent_text(market, tmp_path):
    (tmp_path / "consent.txt").write_text(" \n")
    assert "consent.txt is empty" in market("consent", tmp_path / "consent.txt", exits=2)


def test_a_campaign_on_another_marketplace_is_not_taken_to_owe_nothing(tmp_path):
    for file_or_folder in (write_campaign(tmp_path, marketplace="http://127.0.0.1:1"), tmp_path):
        with pytest.raises(PipelineError, match="with its own database"):
            MarketOperator(file_or_folder)


def test_a_payout_typed_twice_counts_once_and_can_be_undone(world, market):
    for _ in range(2):
        world.publish(AutoApprovalDelayInSeconds=0)
    ada = world.worker(name="Ada")
    ada.work(), ada.work()
    market("record-payout", "ada", "0.25")
    assert "add --again" in market("record-payout", ada.id, "0.25", exits=2)
    market("record-payout", "Ada", "0.25", "--again")
    for payout in json.loads(market("payouts", "--json")):
        market("undo-payout", payout["number"])
        assert "undone already" in market("undo-payout", payout["number"], exits=2)
    assert market("payouts").count("(undone)") == 2
    assert "was cancelled" in ada.get("/earnings").text
    market("record-payout", "Ada", "0.25")
    assert json.loads(market("ledger", "--json"))["owed"] == 0.75


def test_the_same_sum_is_no_repeat_after_a_day_and_more_work(any_world):
    world = any_world
    for _ in range(2):
        world.publish(AutoApprovalDelayInSeconds=0, LifetimeInSeconds=9 * DAY)
    world.take(ada := world.enrol())
    world.market.write(payouts.record, ada, 20, "", again=False)
    world.wait(2 * DAY)
    with pytest.raises(PipelineError, match="already recorded"):
        world.market.write(payouts.record, ada, 20, "", again=False)
    world.take(ada)
    world.market.write(payouts.undo, world.market.write(payouts.record, ada, 20, "", again=False))
    assert [each.undone for each in world.market.read(directory.list_payouts)] == [False, True]


@pytest.mark.parametrize("command", ["owed", "consents"])
def test_an_export_replaces_only_its_own_kind_of_file(market, tmp_path, command):
    for name, content in (("items.csv", b"id,text\n1,Clear.\n"), ("book.xlsx", b"PK\3\4 cut")):
        (tmp_path / name).write_bytes(content)
        assert "would be lost" in market(command, "-o", tmp_path / name, exits=2)
        assert (tmp_path / name).read_bytes() == content
    for name in ("out.csv", "out.jsonl", "out.xlsx") * 2:
        market(command, "-o", tmp_path / name)


def test_each_agreement_is_exported_with_its_text(world, market):
    ada = world.worker(name="Ada")
    world.set_consent("We publish\nall answers.")
    world.wait(60)
    ada.post("/consent", consent="yes"), ada.post("/consent", consent="yes")
    first, second = csv.DictReader(market("consents").splitlines(keepends=True))
    assert (first["worker"], first["name"], first["text"]) == (ada.id, "Ada", DEFAULT_CONSENT)
    assert second["text"] == "We publish\nall answers."
    assert second["agreed_at"] == world.now.isoformat(timespec="seconds") > first["agreed_at"]


def test_work_is_rejected_rewarded_and_answered_by_name(world, market):
    for _ in range(3):
        world.publish()
    ada = world.worker(name="Ada Lovelace")
    assert "no HIT" in market("bonus", ada.id, "1", "--reason", "Early", exits=2)
    first, *_, last = ada.work(), ada.work(), ada.work()
    market("reject", first, "--reason", "Blank")
    assert "add --all" in market("reject", "Ada Lovelace", "--reason", "Blank", exits=2)
    market("reject", "Ada Lovelace", "--reason", "Blank", "--all")
    market("approve", last)
    assert "is approved" in market("reject", last, "--reason", "Late", exits=2)
    statuses = [each["status"] for each in json.loads(market("assignments", ada.id, "--json"))]
    assert statuses == ["Rejected", "Rejected", "Approved"]
    bonus = ("bonus", "ada lovelace", "$1.50", "--reason", "Careful")
    market(*bonus)
    assert "add --again" in market(*bonus, exits=2)
    (paid,) = world.mturk.list_bonus_payments(AssignmentId=last)["BonusPayments"]
    assert (paid["BonusAmount"], paid["Reason"]) == ("1.50", "Careful")
    market("message", "Ada Lovelace", "<b>Thanks</b>")
    page = ada.get("/messages").text
    assert "&lt;b&gt;Thanks" in page and "From the operator" in page


def test_a_waiting_namesake_is_approved_or_merged(world, market):
    world.publish()
    ada, namesake, phone = (world.worker(name="Ada") for _ in range(3))
    assert market("workers").count("waiting") == 2
    assert "Give an id" in market("merge", "Ada", ada.id, exits=2)
    market("merge", phone.id, ada.id)
    assert namesake.accept() is None
    market("approve-worker", "Ada")
    assert namesake.accept()
    assert "not waiting" in market("approve-worker", namesake.id, exits=2)
    assert {each["id"] for each in json.loads(market("workers", "--json"))} == {ada.id, namesake.id}
