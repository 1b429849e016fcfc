"""Campaigns with every type on one page, through the real marketplace and out to the exports."""

import csv
import json
import re
import sys
from collections import Counter

import pytest

from mturk_pipeline import api
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market import work
from tests.collect import world as worlds
from tests.collect.world import World, write_rows

TONE = {"name": "tone", "type": "classify", "labels": ["good", "bad"], "cant_tell": True}
TOPICS = {"name": "topics", "type": "multilabel", "labels": ["price", "delivery"]}
NAMES = {"name": "names", "type": "spans", "labels": ["who", "a place"], "cant_tell": True}
BETTER = {"name": "better", "type": "pairwise"}
COMMENT = {"name": "comment", "type": "text", "required": False}
# The emoji is one code point, and the letter with dots two.
TEXT = "😀 Zoe\u0308,\nin New York, 東京都 ({})"
MARKED = [[2, 6, "who"], [11, 19, "a place"], [15, 19, "who"], [21, 23, "a place"]]


def right(name):
    is_odd = int(name[1:]) % 2
    return {
        "tone": "good" if is_odd else "bad",
        "topics": "price|delivery" if is_odd else "[]",
        "names": json.dumps(MARKED) if is_odd else "[]",
        "better": "left" if is_odd else "tie" if name == "i2" else "right",
    }


class Reviews(World):
    """Workers answer with a function from an item's id to its fields."""

    def __init__(self, folder, questions, *, items=4, controls=4, task=None, **settings):
        def row(name):
            systems = ["new", "old"][:: 1 if int(name[1:]) % 2 else -1]
            return [name, TEXT.format(name), f"A long {name}", "Short", *systems, "kettle"]

        header = ["id", "text", "left", "right", "left_system", "right_system", "product"]
        write_rows(folder / "items.csv", [header, *(row(f"i{n}") for n in range(items))])
        known = [[*row(f"c{n}"), *right(f"c{n}").values()] for n in range(controls)]
        write_rows(folder / "controls.csv", [[*header, *right("c0")], *known])
        task = {"title": "Read it", "questions": questions, **(task or {})}
        with pytest.MonkeyPatch.context() as patch:
            for name in ("write_items", "write_controls"):
                patch.setattr(worlds, name, lambda *_: None)
            super().__init__(folder, task=task, **settings)

    def submit(self, worker, assignment, answer=right, fields=None):
        page = self.market.read(work.assignment_of, worker, assignment).question
        names = dict.fromkeys(re.findall(r"\(([ic]\d+)\)", page))
        fields = [
            (f"{field}_{place}", value)
            for place, name in enumerate(names, 1)
            for field, value in (answer(name) | {"seconds": "9"}).items()
            if f'name="{field}_{place}"' in page
        ]
        super().submit(worker, assignment, fields=fields)

    def finish(self, *answers):
        crowd = dict(zip(self.new_workers(len(answers)), answers, strict=True))
        assert self.run(crowd) == Outcome.DONE

    def exported(self, **options):
        table = api.export(self.file, **options)
        return {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}

    def votes_on_items(self):
        table = api.export_votes(self.file)
        rows = (dict(zip(table.header, row, strict=True)) for row in table.rows)
        return Counter((r.get("question"), r["task"]) for r in rows if not r["control"])


def but(**changes):
    """Answers that are right except on the item i1."""
    return lambda name: right(name) | (changes if name == "i1" else {})


@pytest.fixture
def reviews(tmp_path):
    made = []
    yield lambda *given, **more: made.append(Reviews(tmp_path, *given, **more)) or made[0]
    made[0].close()


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    questions = [TONE, TOPICS, NAMES, BETTER, COMMENT]
    world = Reviews(tmp_path_factory.mktemp("all"), questions, task={"show": ["product"]})
    world.finish(but(comment="=1+1\r\n😀", topics="price", names='[[2,6,"who"]]'), *[right] * 4)
    yield world
    world.close()


def test_each_type_is_exported_in_its_own_shape(finished, tmp_path):
    one, other = (finished.exported(out=tmp_path / "a.csv")[name] for name in ("i1", "i0"))
    assert (one["tone"], one["topics"], one["better"]) == ("good", ["delivery", "price"], "left")
    assert one["names"][0] == {"start": 2, "end": 6, "label": "who", "text": "Zoe\u0308"}
    assert [span["text"] for span in one["names"][1:]] == ["New York", "York", "東京"]
    assert (one["comment"], one["names_source"]) == (["=1+1\n😀"], "people")
    assert (other["topics"], other["names"], other["topics_state"]) == ([], [], "settled")
    with (tmp_path / "a.csv").open(newline="", encoding="utf-8") as file:
        cells = {row["id"]: row for row in csv.DictReader(file)}
    assert [cells[name]["topics"] for name in ("i0", "i1")] == ["", "delivery|price"]
    assert json.loads(cells["i1"]["names"]) == MARKED
    assert json.loads(cells["i1"]["comment"]) == one["comment"]
    parquet = pytest.importorskip("pyarrow.parquet")
    api.export(finished.file, tmp_path / "a.parquet")
    assert parquet.read_table(tmp_path / "a.parquet").to_pylist()[1] == one


def test_further_votes_are_bought_only_where_a_required_question_needs_them(finished):
    counts = finished.votes_on_items()
    assert counts["names", "i1"] > 2
    assert min(counts["names", f"i{n}"] for n in range(4)) == 2
    assert [name for question, name in counts if question == "comment"] == ["i1"]
    assert "kettle" in finished.hits()[0]["Question"]


def test_spacy_reads_the_spans_in_both_formats(finished, tmp_path, monkeypatch):
    if "torch" not in sys.modules:  # spaCy would spend seconds on importing it
        monkeypatch.setitem(sys.modules, "torch", None)
    spacy = pytest.importorskip("spacy")
    notes = api.export_as(finished.file, "conll", tmp_path / "a.conll").notes
    assert notes == (
        "Left out 2 spans that overlapped a longer one, since entities cannot overlap.",
    )
    conll = (tmp_path / "a.conll").read_text("utf-8")
    docs = list(spacy.training.converters.conll_ner_to_docs(conll, n_sents=1, no_print=True))
    found = [(each.text, each.label_) for each in docs[1].ents]
    assert found == [("Zoe\u0308", "who"), ("New York", "a_place"), ("東 京", "a_place")]
    assert (len(docs), docs[0].ents) == (4, ())

    api.export_as(finished.file, "spacy", tmp_path / "a.jsonl")
    row = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[1])
    doc = spacy.blank("zh").make_doc(row["text"])
    example = spacy.training.Example.from_dict(doc, {"entities": row["entities"]})
    assert [each.text for each in example.reference.ents] == ["Zoe\u0308", "New York", "東京"]
    assert len(row["spans"]) == 4


def test_datasets_reads_the_pairs_without_the_ties(finished, tmp_path):
    datasets = pytest.importorskip("datasets")
    table = api.export_as(finished.file, "preference", tmp_path / "a.jsonl")
    pairs = datasets.Dataset.from_json(str(tmp_path / "a.jsonl"), cache_dir=str(tmp_path))
    assert pairs[0] == {"prompt": TEXT.format("i0"), "chosen": "Short", "rejected": "A long i0"}
    assert list(pairs["chosen"]) == ["Short", "A long i1", "A long i3"]
    assert table.notes == ("Left out 1 pair that workers called a tie.",)
    with pytest.raises(PipelineError, match="needs one pairwise question"):
        api.export_as(finished.file, "preference", task="names")


def test_the_report_suits_each_type(finished, tmp_path):
    tasks = api.report(finished.file, tmp_path / "report.html").figures["tasks"]
    assert tasks["names"]["agreement"]["measure"] == "Span F1 between workers"
    assert 0.5 < tasks["topics"]["agreement"]["alpha"] < 1
    [varied] = tasks["names"]["varied_items"]["items"]
    assert (varied["id"], varied["answers"][-1]) == ("i1", ["who “Zoe\u0308”", 1])
    new, old = tasks["better"]["ratings"]["systems"]
    assert (new["system"], old["rating"]) == ("new", pytest.approx(-new["rating"]))
    bias, counts = tasks["better"]["bias"], finished.votes_on_items()
    longer, shorter = counts["better", "i1"] + counts["better", "i3"], counts["better", "i0"]
    assert bias["length"]["share"] == pytest.approx(longer / (longer + shorter))
    assert bias["position"]["votes"] == longer + shorter
    assert "agreement" not in tasks["comment"]
    assert "classifier" not in tasks["better"]


@pytest.mark.parametrize("policy", ["agreement", "adaptive"])
def test_an_item_of_which_most_cannot_tell_is_unclear_and_goes_to_an_expert(reviews, policy):
    score = {"name": "stars", "type": "score", "cant_tell": True}
    questions = [TONE, NAMES, *[score] * (policy == "agreement")]
    world = reviews(questions, items=2, policy={"name": policy, "max_votes": 4})
    unsure = but(tone="?", names="?", stars="?")
    world.finish(*[lambda name: {"stars": "3"} | unsure(name)] * 4)
    rows = world.exported(include_disputed=True)
    for name in (question["name"] for question in questions):
        assert (rows["i1"][name], rows["i1"][f"{name}_state"]) == (None, "unclear")
    assert (rows["i0"]["names"], rows["i0"]["names_state"]) == ([], "settled")
    assert [row[0] for row in api.disputed(world.file, task="names").rows] == ["i1"]

    sheet = world.folder / "sheet.csv"
    write_rows(sheet, [("id", "label"), ("i1", '[[2, 600, "who"]]')])
    with pytest.raises(PipelineError, match="row 2: a span ends at 600"):
        api.decide(world.file, sheet, task="names")
    write_rows(sheet, [("id", "label"), ("i1", "[]")])
    api.decide(world.file, sheet, task="names")
    assert [world.exported()["i1"][key] for key in ("names", "names_source")] == [[], "expert"]


def test_a_malformed_answer_is_paid_and_bought_again_and_spoils_no_other(reviews):
    world = reviews([TOPICS, NAMES], items=2, hit={"items": 3, "controls": 1})
    world.finish(but(names='[[2, 99, "who"]]'), but(topics="[]|price"), right, right)
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"] * 3
    assert world.votes_on_items()["names", "i1"] == 2


def test_only_what_is_missing_is_bought_when_a_question_and_a_label_are_added(reviews):
    world = reviews([TONE], items=2)
    world.finish(right, right)
    before = len(world.hits())
    wider = TONE | {"labels": ["good", "bad", "mixed"]}
    world.edit(task={"title": "Read it", "questions": [wider, TOPICS]})
    world.finish(right, right)
    assert world.votes_on_items() == {(q, i): 2 for q in ("tone", "topics") for i in ("i0", "i1")}
    assert not any("tone_1" in hit["Question"] for hit in world.hits()[before:])
    assert world.exported()["i1"]["topics"] == ["delivery", "price"]


def test_a_field_that_a_template_adds_is_exported(reviews, tmp_path):
    (tmp_path / "own.html").write_text(
        '{% extends "questions.html" %}{% block answer %}{{ super() }}{{ item.columns.left }}'
        '<input name="why_{{ item.number }}">{% endblock %}'
    )
    world = reviews([TOPICS], items=2, task={"template": "own.html"})
    world.finish(but(why="It says so."), right)
    assert [row["why"] for row in world.exported().values()] == [[], ["It says so."]]
    assert "A long i1" in world.hits()[0]["Question"]


def test_imported_sets_get_an_estimate_and_an_audit_by_f1(reviews):
    world = reviews([TOPICS], items=2, controls=12)
    answers = [(f"c{n}", "price" if n % 2 else "") for n in range(12)]
    answers += [("i0", ""), ("i1", "price")]
    rows = [(item, worker, label) for item, label in answers for worker in "ab"]
    write_rows(world.folder / "votes.csv", [("item", "worker", "label"), *rows])
    assert api.import_votes(world.file, world.folder / "votes.csv").added == 28
    # Half of the controls are right, and the others have one of their two labels.
    assert api.accuracy(world.file).overall.value == pytest.approx((1 + 2 / 3) / 2)
    write_rows(
        world.folder / "audit.csv", [("id", "label"), ("i0", "[]"), ("i1", "Price|delivery")]
    )
    audit = api.audit(world.file, world.folder / "audit.csv")
    assert (audit.wrong, audit.accuracy.value) == (("i1",), pytest.approx((1 + 2 / 3) / 2))


def test_an_optional_question_stops_waiting_with_its_item_and_can_be_exported_alone(tmp_path):
    worlds.write_items(tmp_path, 3)
    questions = [TONE, TONE | {"name": "mood", "required": False}, COMMENT]
    task = {"title": "Read it", "questions": questions}
    file = worlds.write_campaign(tmp_path, controls=None, task=task)
    tones = [("i0", "a"), ("i0", "b"), ("i0", "c"), ("i1", "a")]
    api.import_votes(file, [{"item": i, "worker": w, "tone": "good"} for i, w in tones])
    moods = {"a": "bad", "b": "bad", "c": "good"}
    api.import_votes(file, [{"item": "i0", "worker": w, "mood": moods[w]} for w in moods])
    api.import_votes(file, [{"item": "i2", "worker": "a", "comment": "Odd."}])
    table = api.export(file, include_disputed=True)
    states = [table.header.index(name) for name in ("mood_state", "comment_state")]
    assert [[row[at] for at in states] for row in table.rows] == [
        ["unsettled", "unanswered"],
        ["waiting", "waiting"],
    ]
    assert any(note.startswith("mood: No control was answered") for note in table.notes)
    assert [row[0] for row in api.export(file, task="comment", card=tmp_path / "c.md").rows] == [
        "i2"
    ]
