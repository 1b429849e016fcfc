"""Whole campaigns, and a plain MTurk program, through the public calls and the commands."""

import itertools
import json
import logging
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
import yaml
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from mturk_pipeline.api import checking, pausing, progress, prolific, running
from mturk_pipeline.cli.app import run as command
from mturk_pipeline.cli.prolific import app as prolific_command
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import ledger, requesters
from mturk_pipeline.market.fees import NO_FEES
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.prolific import paying
from tests.market.parties import boto_client, frame_of, hit_request
from tests.market.prolific.lab import APPROVE, PAY, Participant
from tests.market.prolific.stand_in_server import TOKEN
from tests.processes.lab import eventually

PLACE = 86  # three HITs at 20 cents, and 42.8%


@pytest.fixture
def listen():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture
def write(tmp_path, listen):
    labels = itertools.cycle(["normal", "abnormal"])
    items = "".join(f"i{number},Item {number} is {next(labels)}.\n" for number in range(12))
    (tmp_path / "items.csv").write_text(f"id,text\n{items}")
    controls = (
        f"c{n},Case {n} is {label}.,{label}\n" for n, label in zip(range(6), labels, strict=False)
    )
    (tmp_path / "controls.csv").write_text(f"id,text,label\n{''.join(controls)}")

    def write(**changes):
        settings = {
            "name": "ears",
            "items": "items.csv",
            "controls": "controls.csv",
            "task": {"title": "Normal or abnormal?", "labels": ["normal", "abnormal"]},
            "hit": {"reward": 0.2},
            "prolific": {"hits": 3},
            "budget": 20,
            "listen": listen,
            "poll_seconds": 0.2,
        }
        path = tmp_path / "campaign.yaml"
        path.write_text(yaml.safe_dump(settings | changes))
        return path

    return write


@contextmanager
def in_background(call, *arguments, **options):
    interrupt = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        try:
            yield thread.submit(
                call, *arguments, confirm=lambda _: True, interrupt=interrupt, **options
            )
        finally:
            interrupt.set()


def arrivals(there, daemon, first=0):
    """Each new participant who finds a place, until the daemon ends."""
    for number in itertools.count(first):
        while not (submission := there.take_place(f"p{number}")):
            if daemon.done():
                return
            time.sleep(0.03)
        yield Participant(there, submission)


def right_labels(participant):
    page = participant.client.get(participant.page.url.join(frame_of(participant.page)))
    labels = re.findall(r'<mark class="text">[^<]* is (\w+)\.', page.text)
    return {f"label_{place}": label for place, label in enumerate(labels, 1)}


def wrong_labels(participant):
    other = {"normal": "abnormal", "abnormal": "normal"}
    return {name: other[label] for name, label in right_labels(participant).items()}


def work_in_chromium(page, there, submission):
    def check_accessibility():
        assert Axe().run(page).response["violations"] == []

    page.context.route(lambda url: not url.startswith("http://127.0.0.1:"), lambda r: r.abort())
    page.goto(there.link(submission))
    check_accessibility()
    page.get_by_label("I have read this").check()
    page.get_by_role("button", name="Begin").click()
    for number in (1, 2, 3):
        expect(page.locator("#progress")).to_contain_text(f"Task {number} of 3")
        if number == 2:
            page.reload()
        frame = page.frame_locator("#hit")
        for place in (1, 2, 3):
            item = frame.locator(f'.item[data-place="{place}"]')
            label = item.locator("mark").inner_text().split()[-1].rstrip(".")
            item.locator(f'[name=label_{place}][value="{label}"]').check()
            item.locator(f"[name=confidence_{place}]").first.check()
        frame.get_by_role("button", name="Submit").click()
    page.get_by_role("link", name="Back to Prolific").click()
    expect(page.locator("body")).to_have_text("Submission complete")
    there.complete(submission, there.codes_returned[-1])


def test_a_whole_campaign_finishes_against_a_faulty_prolific(write, there, page, tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "mturk_pipeline")
    file = write(workers={"bonus": {"amount": 0.1, "controls": 3, "accuracy": 1}})
    there.fail(APPROVE, 429, times=5)
    there.fail("GET /submissions/", 503, times=5)
    there.fail(PAY, lambda: None, after_effect=True)
    with in_background(running.run, file, until_done=True) as daemon:
        crowd = arrivals(there, daemon)
        in_chromium = next(crowd).submission
        work_in_chromium(page, there, in_chromium)
        there.drop(next(crowd).work(1, right_labels).submission)
        there.drop(next(crowd).work(answer=right_labels).submission, "TIMED-OUT")
        next(crowd).work(answer=wrong_labels).finish()
        for participant in crowd:
            participant.work(answer=right_labels).finish()
    there.catch_up()

    found = progress.status(file)
    assert (daemon.result(), found.settled) == ({"ears": "done"}, 12)
    assert in_chromium["entered_code"] == there.study["completion_codes"][0]["code"]
    assert [there.received(f"p{number}") for number in range(4)] == [70, 20, 70, 60]
    assert (len(there.studies), there.take_place("late")) == (1, None)
    assert not there.of(there.study, {"ACTIVE", "AWAITING REVIEW", "REJECTED"})
    assert (found.spent * 100, found.reserved, found.prolific.unresolved) == (there.charged, 0, ())
    with Marketplace(f"sqlite:///{tmp_path / 'campaign.db'}") as market:
        books = market.read(ledger.totals)
    assert (books.problems, books.owed_cents) == ((), 0)
    assert TOKEN not in caplog.text
    assert not any(TOKEN.encode() in each.read_bytes() for each in tmp_path.glob("campaign.db*"))


def test_a_small_budget_holds_with_all_bonuses_paid_and_a_larger_one_ends_the_work(write, there):
    due = {}
    for budget, outcome in [(2.6, "out of funds"), (6, "done")]:
        file = write(budget=budget, workers={"bonus": {"amount": 0.1, "controls": 3}})
        with in_background(running.run, file, until_done=True) as daemon:
            for participant in arrivals(there, daemon, first=len(due)):
                done = participant.work(answer=right_labels).finish().done
                due[participant.name] = 70 if len(done) == 3 else 60
        there.catch_up()
        assert daemon.result() == {"ears": outcome}
        assert {name: there.received(name) for name in due} == due
        assert 2 * PLACE <= there.charged <= 100 * budget


def test_ending_the_daemon_pauses_the_study_and_stop_pays_and_ends_it(write, there, monkeypatch):
    monkeypatch.setattr(paying, "AFTER_A_REFUSAL", timedelta())
    file = write()
    with in_background(running.run, file) as daemon:
        ada = next(arrivals(there, daemon)).work(answer=right_labels)
    assert there.study["status"] == "PAUSED"
    ada.finish()
    there.fail(APPROVE, 400, times=float("inf"))
    assert (running.stop(file), there.received("p0")) == ("stopped", 0)
    there.faults.clear()
    assert running.stop(file) == "stopped"
    assert (there.received("p0"), there.study["status"]) == (60, "AWAITING REVIEW")


def test_a_pause_pauses_the_study_pays_whoever_is_at_work_and_can_be_ended(write, there):
    file = write()
    with in_background(running.run, file) as daemon:
        crowd = arrivals(there, daemon)
        ada = next(crowd).work(1, right_labels)
        pausing.pause(file)
        eventually(lambda: there.study["status"] == "PAUSED")
        assert there.take_place("late") is None
        ada.work(answer=right_labels).finish()
        eventually(lambda: there.received("p0") == 60)
        pausing.resume(file)
        assert next(crowd).work(1, right_labels).done
    assert len(there.studies) == 1


def test_a_stop_on_prolific_ends_the_campaign_and_its_pounds_show_as_pounds(write, there, capsys):
    there.currency = "GBP"
    file = write(prolific={"hits": 3, "currency": "GBP"})
    with in_background(running.run, file) as daemon:
        next(arrivals(there, daemon)).work(answer=right_labels).finish()
        with there.lock:
            there.study["status"] = "AWAITING REVIEW"
        assert daemon.result(timeout=60) == {"ears": "stopped"}
    assert there.received("p0") == 60
    with pytest.raises(SystemExit, match="0"):
        command(["workers", str(file)])
    shown = " ".join("".join(capsys.readouterr()).split())
    assert "£0.60" in shown
    assert "without Prolific's fees" in shown
    assert "$" not in shown


def test_without_a_confirmation_there_is_only_a_draft(write, there):
    with pytest.raises(PipelineError, match=r"\$20.00 of real money.*--yes. The draft \w+"):
        running.run(write(), confirm=lambda _: False)
    assert prolific.draft_study(write(prolific={"hits": 4})) == there.study["id"]
    assert [(s["status"], s["reward"]) for s in there.studies.values()] == [("UNPUBLISHED", 80)]


def test_check_gives_prolifics_cost_and_the_hourly_rate_and_makes_nothing(write, there, capsys):
    there.currency, there.wallet = "GBP", 100
    file = write(prolific={"hits": 3, "currency": "GBP"})
    with pytest.raises(SystemExit, match="0"):
        command(["check", str(file), "--json"])
    found = json.loads(capsys.readouterr().out)
    # Six HITs with two votes each fill four bundles, of 108 seconds and a minute's reading.
    assert (found["least_cost"], found["hourly_pay"]) == (4 * PLACE / 100, 12)
    assert any("wallet holds only 1.00 GBP" in note for note in found["notes"])
    assert not there.studies | there.groups


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hit": {"reward": 0.1}}, r"\$6.00 an hour, below Prolific's floor of \$8.00"),
        ({"budget": 0.5}, r"one place on Prolific costs \$0.86"),
        ({"listen": None}, "public HTTPS address"),
        ({"workers": {"reject": True}}, "no rejection"),
        ({"workers": {"locales": ["GB"]}}, "prolific.filters"),
        ({"prolific": {"reward": 1}}, "less than 20 HITs"),
        ({"prolific": {"hit": 3}}, "unknown key 'hit' in prolific"),
        ({"prolific": {"filters": {"age": {"lower": 18}}}}, "prolific.filters"),
        ({"marketplace": "sandbox", "listen": None}, "`marketplace: local` only"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_check_refuses_what_could_not_run(write, changes, message):
    with pytest.raises(PipelineError, match=message):
        checking.check(write(**changes))


def test_any_mturk_program_gains_the_recruiter(tmp_path, listen, there, capsys):
    with Marketplace(f"sqlite:///{tmp_path / 'market.db'}") as market:
        keys = market.write(requesters.add, "lab", NO_FEES)
        market.write(ledger.add_funds, "lab", 1000)
    offer = {"title": "Sentences", "hits": 2, "reward": 0.8, "minutes": 5}
    settings = {"requester": "lab", "listen": listen, "poll_seconds": 0.1, "prolific": offer}
    file = tmp_path / "recruiter.yaml"
    file.write_text(yaml.safe_dump(settings))
    with in_background(prolific.serve_recruiter, file) as server:
        mturk = boto_client(f"http://{listen}", keys.access_key_id, keys.secret_access_key)
        wait_for_port(listen)
        hits = [mturk.create_hit(**hit_request())["HIT"]["HITId"] for _ in range(2)]
        next(arrivals(there, server)).finish()
        assert [mturk.list_assignments_for_hit(HITId=hit)["NumResults"] for hit in hits] == [1, 1]
        assert prolific.stop_study(file).settled
        assert server.result(timeout=60).settled
    assert there.received("p0") == 100  # the HITs' own rewards came to more than the offer
    with pytest.raises(SystemExit, match="0"):
        prolific_command(["status", str(file)])
    assert f"{there.charged / 100} USD" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):  # neither answer may be assumed
        prolific_command(["resolve", str(file), "a1"])
    with pytest.raises(PipelineError, match="'a1' is in doubt"):
        prolific_command(["resolve", str(file), "a1", "--paid"])


def wait_for_port(listen):
    host, port = listen.split(":")
    while True:
        with socket.socket() as probe:
            if not probe.connect_ex((host, int(port))):
                return
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prolific: {title: T, reward: 1}", "line 2: prolific.minutes is missing"),
        ("prolific: {title: T, reward: much}", "line 2: prolific.reward is 'much'"),
        ("budget: 5", "line 2: unknown key 'budget'"),
        ("listen: there\nprolific: {title: T, reward: 1, minutes: 5}", "line 2: listen must be"),
        ("prolific: {title: T, reward: 1, minutes: 5}", "no requester named 'lab'"),
    ],
)
def test_a_faulty_recruiter_file_is_refused_with_its_line(tmp_path, text, message):
    file = tmp_path / "recruiter.yaml"
    file.write_text(f"requester: lab\n{text}\n")
    with pytest.raises(PipelineError, match=message):
        prolific.draft_study(file)
