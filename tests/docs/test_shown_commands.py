"""Commands that wait for people or need a user's files are run here, on what their page assumes.

They are given free ports on loopback, and poll more often. The README has tests of its own.
"""

import json
import re
import shlex
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd
import pytest
import yaml

from mturk_pipeline import api
from mturk_pipeline.crowd.browser import Browser
from mturk_pipeline.files.writing import write_table
from tests.campaign.samples import workbook
from tests.collect.world import truth, write_campaign, write_controls, write_items
from tests.docs.pages import PAGES, PROGRAM, README, blocks, lines, run_snippets
from tests.end_to_end.commands import command, rows_of
from tests.importers.batches import write_batch
from tests.market.prolific.stand_in import StandIn
from tests.market.prolific.stand_in_server import TOKEN
from tests.processes.lab import Lab, eventually, free_port

# The commands that go on until they are ended, and what each says once it is up.
SERVERS = {
    "console": "The console is at",
    "run": r"Workers find the HITs of .* at (\S+)\s",
    "market serve": "Listening on",
    "prolific serve": "The marketplace listens",
}


def shown(page_file):
    found = (line for _, code in blocks(page_file, "text") for line in lines(code))
    return [line.removeprefix(PROGRAM) for line in found if line.startswith(PROGRAM)]


class Reader:
    def __init__(self, page_file, lab, monkeypatch):
        self.page_file, self.lab, self.monkeypatch = page_file, lab, monkeypatch
        self.own_words, self.servers, self.printed = {}, [], ""
        # What the page has its reader do once a server has printed its link.
        self.browse = lambda link: None
        # And before typing a line that holds these words.
        self.before = {}

    def type(self, line):
        line = re.sub(r" \[[^\]]*\]", "", line)
        line = re.sub(r"(--port|--serve) \d+", lambda found: f"{found[1]} {free_port()}", line)
        for placeholder, words in self.own_words.items():
            line = line.replace(placeholder, words)
        for words, step in self.before.items():
            if words in line:
                step()
        for file in Path().rglob("*.yaml"):
            text = file.read_text()
            moved = re.sub(r"[\d.]+:8000\b", f"127.0.0.1:{free_port()}", text)
            if text != (quicker := re.sub(r"poll_seconds: \d+\n", "poll_seconds: 0.2\n", moved)):
                file.write_text(quicker)
        arguments = shlex.split(line, comments=True)
        ready = next((said for name, said in SERVERS.items() if line.startswith(name)), None)
        if not ready:
            self.printed = command(*arguments)
            if "stop" in arguments[:2]:  # the server then ends by itself
                assert self.servers.pop().exit_code() == 0
            return None
        self.servers.append(self.lab.start(*arguments))
        said = self.servers[-1].says(ready)
        self.browse(said[said.lastindex or 0])
        return said


def a_campaign(items=4, **settings):
    write_items(Path(), items)
    write_controls(Path(), 4)
    write_campaign(Path(), marketplace="local", poll_seconds=0.2, **settings)


def tutorial(reader):
    def answer_a_hit(link):
        browser = Browser(httpx.URL(link), "Ada", httpx.HTTPTransport())
        browser.submit(eventually(browser.take_hit), {f"label_{n}": "normal" for n in (1, 2, 3)})
        eventually(lambda: api.overview("study").status.settled)

    reader.browse = answer_a_hit
    yield
    assert [row["label"] for row in rows_of(Path("labels.csv"))] == ["normal", "normal"]


def first_campaign(reader):
    workbook(Path("sentences.xlsx"), Sheet=[["Sentence"], ["It is clear."], ["It is thin."]])
    workbook(Path("labels.xlsx"), Sheet=[["Sentence", "Label"], ["Fluid.", "a"], ["Air.", "b"]])
    yield
    assert api.status("study/campaign.yaml").budget == 300


def importing(reader):
    a_campaign()
    write_batch(Path(), {"Input.sentence1": "Sentence i1.", "Answer.q1": "yes"})
    yield
    assert api.status("campaign.yaml").votes == 1


def crowds(reader):
    a_campaign(policy={"min_votes": 99, "max_votes": 99})
    Path("recorded").mkdir()
    write_items(Path("recorded"), 4)
    with Path("recorded/items.csv").open("a") as table:
        table.writelines(f"c{n},Sentence c{n}.\n" for n in range(4))
    votes = [(f"{kind}{n}", "w", truth(f"i{n}")) for kind in "ic" for n in range(4)]
    write_table(("item", "worker", "label"), votes, Path("recorded/votes.csv"))
    link = reader.type("run campaign.yaml")[1]
    reader.own_words = {
        "LINK": f"{link} --idle-seconds 0",
        "DIR": "recorded",
        "simulate": "simulate --workers 2",
    }
    yield
    api.stop("campaign.yaml")
    assert api.status("campaign.yaml").workers == 3


def vote(campaign, *votes):
    rows = [dict(zip(("item", "worker", "label"), each, strict=True)) for each in votes]
    api.import_votes(campaign, rows)


def a_labelled_study():
    """Four items are settled, and the workers disagree on a fifth."""
    labels = {"Clear canal.": "normal", "Clear drum.": "normal"}
    labels |= {"Eroded canal.": "abnormal", "Eroded drum.": "abnormal"}
    api.make_campaign(
        "study",
        items=[{"id": text, "text": text} for text in [*labels, "Thin."]],
        controls=[{"text": "Clear cells.", "label": "normal"}],
        task={"title": "Is it normal?", "labels": ["normal", "abnormal"]},
        budget=1,
    )
    agreed = [(text, worker, label) for text, label in labels.items() for worker in "xy"]
    vote("study", *agreed, ("Thin.", "x", "normal"), ("Thin.", "y", "abnormal"))


def fill_in(sheet, label):
    """The expert's part."""
    write_table(("id", "label"), [(row["id"], label) for row in rows_of(sheet)], sheet)


def exports(reader):
    a_labelled_study()
    reader.before = {"decide": lambda: fill_in(Path("disputed.csv"), "abnormal")}
    yield
    assert len(rows_of(Path("labels.csv"))) == 4
    assert len(rows_of(Path("all-votes.csv"))) == 10
    assert api.status("study").settled == 5


def accuracy(reader):
    a_labelled_study()
    reader.before = {"--answers": lambda: fill_in(Path("sample.csv"), "normal")}
    yield
    assert api.accuracy("study").audit.value == 0.5


def training(reader):
    a_labelled_study()
    Path("new.csv").write_text("id,text\n1,Clear.\n2,Eroded.\n")
    yield
    assert [row["label"] for row in rows_of(Path("predicted.csv"))] == ["normal", "abnormal"]


def estimates(reader):
    labels = [(n, "no" if n % 4 else "yes", 2020 + n // 100) for n in range(200)]
    write_table(("item", "label", "year"), labels, Path("labels.csv"))
    write_table(("item", "label"), [each[:2] for each in labels[::5]], Path("sample.csv"))
    yield
    assert "2021" in reader.printed


def adaptive(reader):
    votes = [(n, worker, (n + (n % 7 == worker)) % 2) for n in range(40) for worker in range(7)]
    write_table(("item", "worker", "label"), votes, Path("votes.csv"))
    write_table(("item", "label"), [(n, n % 2) for n in range(40)], Path("truth.csv"))
    yield
    assert "adaptive" in reader.printed


def documents(reader):
    labels = {"There is a lung nodule.": "abnormal", "Both lungs are clear.": "normal"}
    vote("study", *((text, worker, label) for text, label in labels.items() for worker in "xy"))
    yield
    found = pd.read_excel("findings.xlsx")
    assert list(found["lungs"]) == ["abnormal", "normal"]
    assert list(found["heart"]) == ["unresolved", "not mentioned"]


def spans(reader):
    vote("names", *(("a", worker, '[[0, 3, "person"]]') for worker in "xy"))
    yield
    assert Path("spans.conll").read_text().split()[:2] == ["Ada", "B-person"]


def pairs(reader):
    vote("replies", ("a", "x", "left"), ("a", "y", "left"))
    yield
    assert json.loads(Path("preferences.jsonl").read_text())["chosen"] == "Welcome!"


def marketplace(reader):
    yield
    assert "https://hits.example.org" in reader.servers[-1].output


def console(reader):
    a_campaign()
    yield
    assert "?token=" in reader.servers[0].output


def production(reader):
    a_campaign()
    yield
    assert Path("monday.db").exists()
    assert "not for workers, is shown at http://127.0.0.1:" in reader.servers[0].output


def prolific(reader):
    a_campaign()
    write_campaign(
        Path(), marketplace="local", **yaml.safe_load(blocks(reader.page_file, "yaml")[0][1])
    )
    (recruiter,) = [code for _, code in blocks(reader.page_file, "text") if "requester:" in code]
    Path("recruiter.yaml").write_text(recruiter)
    # Nobody is at a terminal to answer.
    reader.own_words = {"--until-done": "--until-done --yes", "serve": "serve --yes"}
    with StandIn() as there:
        reader.monkeypatch.setenv("PROLIFIC_API_URL", there.address)
        reader.monkeypatch.setenv("PROLIFIC_TOKEN", TOKEN)
        yield
        assert next(iter(there.studies.values()))["reward"] == 75


SCENES = {
    scene.__name__.replace("_", "-"): scene
    for scene in (
        tutorial,
        console,
        first_campaign,
        importing,
        crowds,
        exports,
        accuracy,
        training,
        estimates,
        adaptive,
        documents,
        spans,
        pairs,
        marketplace,
        production,
        prolific,
    )
}
# Their shown commands go on from what their snippets made.
AFTER_SNIPPETS = (documents, spans, pairs)


@pytest.mark.parametrize(
    "page_file", [page for page in PAGES if page != README and shown(page)], ids=lambda p: p.name
)
def test_a_pages_shown_commands_work_in_order(page_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)
    reader = Reader(page_file, Lab(tmp_path), monkeypatch)
    scene = SCENES[page_file.stem]
    if scene in AFTER_SNIPPETS:
        run_snippets(page_file)
    try:
        with contextmanager(scene)(reader):
            for line in shown(page_file):
                reader.type(line)
            for server in reader.servers:
                server.terminate()
                assert server.exit_code() == 0, server.output
    finally:
        reader.lab.close()
