"""Batches, against the real marketplace: in this process, and once embedded and over HTTP."""

import csv
import re
from decimal import Decimal

import httpx
import pytest

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.cli.app import run as run_command
from mturk_pipeline.collect.intake import take_in
from mturk_pipeline.crowd.browser import Browser
from mturk_pipeline.database import open_database
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.mturk import client
from mturk_pipeline.store.sessions import Store
from tests.collect.world import ENDPOINT, World, _shared_client, write_rows

TEMPLATE = '<p>${text}</p><input name="tone"><input name="why">'
ROWS = [("id", "text"), ("7", "Good <b>"), ("7", "=Bad"), ("9", "Good <b>")]
# As real exports have them.
AMAZONS = """HITId HITTypeId Title Description Keywords Reward CreationTime MaxAssignments
RequesterAnnotation AssignmentDurationInSeconds AutoApprovalDelayInSeconds Expiration
NumberOfSimilarHITs LifetimeInSeconds AssignmentId WorkerId AssignmentStatus AcceptTime SubmitTime
AutoApprovalTime ApprovalTime RejectionTime RequesterFeedback WorkTimeInSeconds
LifetimeApprovalRate Last30DaysApprovalRate Last7DaysApprovalRate"""


class BatchWorld(World):
    def plan(self, rows=ROWS, template=TEMPLATE, **settings):
        (self.folder / "hit.html").write_text(template)
        write_rows(self.folder / "input.csv", rows)
        usual = {"reward": "0.10", "assignments": 2, "marketplace": ENDPOINT.url}
        return api.plan_batch("hit.html", "input.csv", **usual | settings)

    def post(self, *args, **settings):
        """What the daemon does on starting, and one poll."""
        plan = self.plan(*args, **settings)
        self.engine.dispose()
        self.campaign = load_campaign(plan.save())
        self.engine = open_database(self.campaign.database, "pipeline")
        self.store = Store(self.engine, self.campaign.name)
        take_in(self.store, self.campaign)
        self.restart()
        self.collector.connect()
        self.poll()
        return plan

    def answer(self, workers=2):
        for worker in self.new_workers(workers):
            self.work(worker, fields=[("tone", "good"), ("why", "")])
        return self.poll()

    def results(self):
        found = api.batch_results(self.campaign.file)
        return [dict(zip(found.header, row, strict=True)) for row in found.rows]

    def statuses(self):
        return sorted(each["AssignmentStatus"] for each in self.assignments())


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(client, "boto_client", lambda _: _shared_client()[0])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    made = BatchWorld(tmp_path, items=1, controls=2)
    yield made
    made.close()


def test_results_have_amazons_columns_and_wait_for_a_review(world):
    plan = world.post(keywords="tone", title="Tone", workers={"approval_rate": 0})
    assert (plan.hits, plan.assignments, plan.cost) == (3, 6, Decimal("0.72"))
    assert [(hit["Keywords"], hit["MaxAssignments"]) for hit in world.hits()] == [("tone", 2)] * 3
    assert (world.answer(), world.statuses()) == ("done", ["Submitted"] * 6)
    rows = world.results()
    further = ["Input.id", "Input.text", "Answer.tone", "Answer.why", "Approve", "Reject"]
    assert list(rows[0]) == [*AMAZONS.split(), *further]
    assert [(row["Input.id"], row["Input.text"]) for row in rows[::2]] == ROWS[1:]
    expected = {
        "Reward": "$0.10",
        "SubmitTime": "Thu Dec 31 16:00:10 PST 2026",
        "AutoApprovalTime": "Sun Jan 03 16:00:10 PST 2027",
        "AutoApprovalDelayInSeconds": 259_200,
        "LifetimeApprovalRate": "0% (0/0)",
        "Answer.why": "{}",
    }
    assert rows[0].items() >= expected.items()
    world.wait(days=3)
    world.poll()
    assert {row["AssignmentStatus"] for row in world.results()} == {"Approved"}
    assert world.charged_cents() == 72


def test_no_row_is_posted_twice_after_a_lost_reply_or_an_edit(world):
    def lose_replies(operation, request):
        reply = world.deliver(operation, request)
        return (500, {}) if operation == "CreateHIT" else reply

    world.wire = lose_replies
    world.post()
    world.wire = world.deliver
    world.post()
    assert (world.answer(), len(world.hits())) == ("done", 3)
    resorted = [("note", "text"), ("a", "New"), ("b", "=Bad"), ("c", "Good <b>"), ("d", "Good <b>")]
    plan = world.post(resorted, TEMPLATE + "${note}", reward="0.20")
    assert (plan.new_hits, plan.cost, len(world.hits())) == (1, Decimal("0.48"), 4)
    assert (world.answer(), len(world.results())) == ("done", 8)


def test_the_same_template_and_rows_are_not_paid_for_again_under_other_names(world, monkeypatch):
    first = world.post().folder
    world.answer()
    (moved := world.folder / "moved").mkdir()
    template = (world.folder / "hit.html").rename(moved / "tone.html")
    rows = (world.folder / "input.csv").rename(moved / "rows.csv")

    def plan(**settings):
        usual = {"reward": "0.10", "assignments": 2, "marketplace": ENDPOINT.url}
        return api.plan_batch(template, rows, within=moved, **usual | settings)

    assert (plan().folder, plan().cost) == (first, 0)
    assert plan(marketplace="local").new_hits == 3
    with monkeypatch.context() as patch:
        patch.chdir(moved)
        with pytest.raises(PipelineError, match=r"hit-input.batch: .* already posted 3 rows"):
            plan()
        assert (plan(folder=first).new_hits, plan(folder="again").new_hits) == (0, 3)
    write_rows(rows, [*ROWS[:2], ("1", "New")])
    with pytest.raises(PipelineError, match="already posted 1 row of"):
        plan()


def test_a_wholly_new_input_corrects_an_open_batch_and_follows_a_finished_one(world):
    first = world.post().folder
    corrected = [("text",), ("Fine",)]
    assert world.post(corrected).folder == first
    for _ in range(3):
        world.answer()
    assert {row["Input.text"] for row in world.results()} == {"Fine"}
    assert "template has changed" in world.plan(corrected, TEMPLATE + "!").notes[0]
    following = [("text",), ("Poor",)]
    second = world.post(following).folder
    world.answer()
    assert second.name == "hit-input-2.batch"
    assert [row["Input.text"] for row in world.results()] == ["Poor"] * 2
    assert (world.plan([*following, ("More",)]).folder, world.plan(corrected).cost) == (second, 0)


def test_a_new_reward_buys_only_the_assignments_that_are_left(world):
    world.post(ROWS[:2], assignments=3)
    world.answer(workers=1)
    assert world.post(ROWS[:2], assignments=3, reward="0.50").cost == Decimal("1.20")
    world.wait(minutes=10)
    for _ in range(3):
        world.poll()
        world.wait(minutes=10)
    assert (world.answer(workers=4), len(world.assignments())) == ("done", 3)
    assert world.post(ROWS[:2], assignments=4, reward="0.50").cost == Decimal("0.60")
    assert (world.answer(), len(api.export(world.campaign.file).rows[0][2])) == ("done", 4)


def test_the_marked_file_is_carried_out_once_and_posts_nothing(world):
    world.post()
    world.answer()
    rows = world.results()
    world.call("ApproveAssignment", AssignmentId=rows[2]["AssignmentId"])
    rows[0]["Approve"], rows[1]["Reject"], rows[2]["Reject"] = "x", "No reason given.", "Late"
    write_rows(out := world.folder / "out.csv", [list(rows[0]), *(r.values() for r in rows)])
    with pytest.raises(PipelineError, match="marks under Approve and Reject would be lost"):
        api.batch(world.plan(), out)
    write_rows(reordered := out.with_stem("reordered"), [("Approve", "AssignmentId"), ("x", "3A")])
    with pytest.raises(PipelineError, match="would be lost"):
        api.batch(world.plan(), reordered)
    done = api.review_batch(out)
    assert (done.approved, done.rejected, len(done.notes)) == (1, 1, 1)
    assert api.review_batch(out).unchanged == 2
    assert world.statuses() == ["Approved"] * 2 + ["Rejected"] + ["Submitted"] * 3
    assert world.results()[1]["RequesterFeedback"] == "No reason given."
    assert (world.post().cost, len(world.hits()), world.charged_cents()) == (0, 3, 24)
    assert api.review_batch([rows[1] | {"Approve": "X", "Reject": ""}]).approved == 1
    assert (world.charged_cents(), api.status(world.campaign.file).spent) == (36, Decimal("0.72"))


def test_reviews_made_elsewhere_are_found_on_resuming(world):
    world.post(ROWS[:2], assignments=1)
    world.answer()
    name = world.results()[0]["AssignmentId"]
    world.call("RejectAssignment", AssignmentId=name, RequesterFeedback="Empty")
    world.post(ROWS[:2], assignments=1)
    (row,) = world.results()
    assert (row["AssignmentStatus"], row["RequesterFeedback"]) == ("Rejected", "Empty")
    assert (api.status(world.campaign.file).spent, len(world.hits())) == (0, 1)


@pytest.mark.parametrize(
    ("marks", "message"),
    [
        ({"Approve": "x", "Reject": "Bad"}, "row 1: it has both"),
        ({"Approve": "no"}, "Approve is 'no'"),
        ({"Reject": "FALSE"}, "Reject is 'FALSE'"),
        ({"Approve": ""}, "no row is marked"),
        ({"Approve": "x"}, "no folder"),
    ],
)
def test_unclear_marks_are_refused(tmp_path, monkeypatch, marks, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PipelineError, match=message):
        api.review_batch([{"AssignmentId": "3A", **marks}])


@pytest.mark.parametrize(
    ("template", "settings", "message"),
    [
        ("<p>${Text}", {}, "no 'Text' column.*hit.html"),
        ("<p>${the text}", {}, "no 'the text' column"),
        ("<p>${text}", {"html_columns": ["body"]}, "no 'body' column"),
        ("<p>${text}", {"reward": "0.005"}, "hit.reward"),
        ("<p>" + "${text}" * 70, {}, "row 2: its page has"),
        ("<crowd-line name=a></crowd-line>", {}, "hit.html: .*crowd-line"),
        ("id,text", {}, "not HTML"),
    ],
    ids=range(7),
)
def test_a_batch_that_cannot_work_is_refused_before_anything_is_written(
    tmp_path, template, settings, message
):
    (file := tmp_path / "hit.html").write_text(template)
    rows = [{"text": "a"}, {"text": "a" * 1000}]
    with pytest.raises(PipelineError, match=message):
        api.plan_batch(file, rows, **{"reward": 1, "folder": tmp_path / "b"} | settings)
    assert list(tmp_path.iterdir()) == [file]


def test_the_command_runs_on_the_embedded_marketplace(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hit.html").write_text(TEMPLATE)
    write_rows(tmp_path / "input.csv", [("text",), ("=Dr. Ada Byrne, MRN 12345678",)])
    shown = []

    def work(link, _):
        with httpx.HTTPTransport() as transport:
            worker = Browser(httpx.URL(link.url), "Ada", transport)
            shown.append(hit := worker.take_hit())
            worker.submit(hit, {"tone": "good"})

    def command(*arguments):
        with pytest.raises(SystemExit) as end:
            run_command(arguments)
        assert not end.value.code

    monkeypatch.setattr("mturk_pipeline.cli.batches.print_link", work)
    command("batch", "hit.html", "input.csv", "--reward", "0.05", "--until-done", "-o", "out.csv")
    assert "1 assignment to come, for $0.05" in capsys.readouterr().err
    assert "<p>=Dr. Ada Byrne, MRN 12345678</p>" in shown[0].html
    text = (tmp_path / "out.csv").read_text()
    (row,) = csv.DictReader(text.splitlines())
    assert (row["Input.text"][:4], row["Answer.tone"]) == ("'=Dr", "good")
    (tmp_path / "out.csv").write_text(re.sub(",,$", ",x,", text))
    command("review", "out.csv")
    assert "Approved 1 and rejected 0." in capsys.readouterr().err


def test_a_batch_never_writes_over_its_own_template(tmp_path):
    (template := tmp_path / "preview.html").write_text("<p>${word}</p><input name=a>")
    with pytest.raises(PipelineError, match="this is an input"):
        api.plan_batch(template, [{"word": "x"}], reward="0.05", folder=tmp_path)
