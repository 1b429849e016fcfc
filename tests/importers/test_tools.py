"""Label Studio's files are its SDK's own. The others follow their tools' source or docs."""

import json
import shlex
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from PIL import Image
from typer.testing import CliRunner

from mturk_pipeline.api import aggregate, import_votes, init
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.cli.app import app
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.importers.answers import plain_answer
from mturk_pipeline.importers.votes import read_vote_file
from mturk_pipeline.questions.registry import question_type
from tests.campaign.samples import as_csv, assert_each, problems, write
from tests.importers.batches import read_votes, write_batch
from tests.stored import load_results

LABEL_STUDIO = Path(__file__).parents[1] / "fixtures" / "label-studio"
KITE = "🪁 The kite rose."
TOY, CRAFT = ((6, 10, "toy"),), ((4, 8, "craft"),)
# By question: its type, and the answers in the order that they were given.
ANSWERS = {
    "tone": ("classify", ["glad", "glad", "glum", "glum"]),
    "topics": ("multilabel", [("sky",), ("sky",), ("sea", "sky"), ()]),
    "things": ("spans", [TOY, TOY, CRAFT, ()]),
    "stars": ("score", [5, 4, 1, 2]),
    "better": ("pairwise", ["left", "left", "right", "left"]),
    "comment": ("text", ["Short, but nice."]),
}


def votes_in(source, task="classify", **columns):
    return [(v.item, v.worker, v.value) for v in read_votes(source, task, columns=columns)]


def lines(*records):
    return "\n".join(map(json.dumps, records))


def task(number, *annotations, **data):
    return {"id": number, "data": data, "annotations": list(annotations)}


def choice(label, **more):
    result = {"from_name": "label", "type": "choices", "value": {"choices": [label]}}
    return {"completed_by": {"id": 1, "email": "ann@example.org"}, "result": [result], **more}


@pytest.mark.parametrize("name", ["export.json", "export-min.json", "export.csv"])
@pytest.mark.parametrize("question", ANSWERS)
def test_each_of_label_studios_formats_gives_the_same_votes(name, question):
    kind, values = ANSWERS[question]
    expected = list(zip(["11", "11", "12", "12"], "1212", values, strict=False))
    assert votes_in(LABEL_STUDIO / name, kind, label=question) == expected


def test_the_field_is_found_by_its_shape_or_else_asked_for():
    path = LABEL_STUDIO / "export.json"
    result = aggregate(path, task="spans")
    assert result.labels[0] == TOY
    assert_each(result.notes, ("1 cancelled",), ("without work",), ("Label Studio", "label=things"))
    assert_each(problems(aggregate, path), ("--column label=", "'tone'"))
    assert_each(problems(aggregate, path, columns={"label": "things"}), ("--task spans",))
    assert_each(problems(aggregate, path, columns={"label": "topics"}), ("--task multilabel",))


def test_rejected_annotations_are_left_out_and_an_input_may_share_an_answers_name():
    rejected = choice("b", reviews=[{"accepted": False}])
    file = read_vote_file([task(1, rejected, choice("a"), text="It is.", label="c")])
    assert [(each.worker, each.value) for each in file.votes.records()] == [
        ("ann@example.org", "a")
    ]
    assert "1 rejected annotation" in file.notes[0]
    assert_each(problems(read_votes, [task(1, {"result": 5})]), ("row 1", "not a task"))


def test_a_lone_annotators_table_has_its_answers_where_the_texts_are_not():
    own = {"annotation_id": 1, "annotator": 1, "lead_time": 2}
    rows = [{"id": n, "review": f"It is {n}.", "tone": "ab"[n], **own} for n in range(2)]
    assert votes_in(rows) == [("0", "1", "a"), ("1", "1", "b")]


@given(st.text("a🪁é\r\n ", max_size=8), st.sampled_from(["kite", "k🪁e"]))
def test_offsets_in_utf16_units_become_code_points(before, word):
    start, length = (len(each.encode("utf-16-le")) // 2 for each in (before, word))
    expected = [[len(before), len(before + word), "x"]]
    for span in (
        [start, start + length, "x"],
        {"offset": start, "length": length, "label": "x"},
        {"start": start, "end": start + length, "labels": ["x"], "text": word},
    ):
        cell = plain_answer(json.dumps([span]), [f"{before}{word}!!!!!!!!!"], counts_utf16=True)
        assert json.loads(cell) == expected


def doccano(*labels):
    texts = [KITE, "The boat sank.", "The gate shut."]
    pairs = enumerate(zip(texts, labels, strict=False), 1)
    return lines(
        *({"id": n, "text": text, "label": each, "Comments": []} for n, (text, each) in pairs)
    )


def test_doccanos_zip_has_a_file_for_each_user_who_may_not_have_reached_every_item(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("ann.jsonl", doccano([[7, 11, "toy"]], [], []))
        archive.writestr("bob.jsonl", doccano([], [[4, 8, "craft"]], []))
        archive.writestr("admin.jsonl", doccano([], [], []))
    assert votes_in(path, "spans") == [("1", "ann", TOY), ("1", "bob", ()), ("2", "bob", CRAFT)]
    assert_each(problems(read_votes, write(tmp_path / "b.zip", "no")), ("cannot be unpacked",))


def test_doccanos_csv_joins_labels_by_a_number_sign(tmp_path):
    path = write(tmp_path / "ann.csv", "id,text,label,Comments\n1,It is.,C##Go,\n2,So is.,C#,")
    assert votes_in(path, "multilabel") == [("1", "ann", ("C#", "Go")), ("2", "ann", ("C#",))]


@pytest.mark.parametrize("comments", [', "Comments": []', ""])
def test_a_list_of_one_label_among_controls_is_that_label(tmp_path, comments):
    known = doccano(["glad"], ["glum"]).replace(', "Comments": []', comments)
    items = write(tmp_path / "items.csv", "id,text\n1,The sun came out.")
    new = init(tmp_path / "study", items=items, controls=write(tmp_path / "admin.jsonl", known))
    assert new.labels == ("glad", "glum")
    controls = read_inputs(load_campaign(new.file)).controls
    assert (controls[0].text, controls[0].truth) == (KITE, "glad")


def test_argillas_records_may_be_nested_or_flat():
    span = {"start": 6, "end": 10, "label": "toy"}
    responses = {"things": [{"value": [span], "user_id": "u1"}]}
    nested = {"id": "r1", "fields": {"text": KITE}, "responses": responses, "suggestions": {}}
    assert votes_in([nested], "spans") == [("r1", "u1", TOY)]
    flat = {
        "id": "r1",
        "reply_a": "This one.",
        "reply_b": "That one.",
        "best.responses": [["reply-b", "reply-a"], ["reply-a", "reply-b"], None],
        "best.responses.users": ["u1", "u2", "u3"],
        "best.responses.status": ["submitted", "draft", "discarded"],
        "best.suggestion": ["reply-a", "reply-b"],
    }
    assert votes_in([flat], "pairwise") == [("r1", "u1", "right")]
    notes = read_vote_file([flat], question_type("pairwise")).notes
    assert "1 discarded response and 1 draft response" in notes[0]


def toloka(tmp_path, outputs, *rows):
    header = ["INPUT:text", *outputs, "GOLDEN:x", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"]
    rows = [[KITE, *cells, "", f"w{n}", status] for n, (*cells, status) in enumerate(rows)]
    return write(tmp_path / "assignments.tsv", as_csv([header, *rows], delimiter="\t"))


def test_tolokas_unfinished_and_rejected_work_is_left_out(tmp_path):
    rows = [("a", "APPROVED"), ("b", "REJECTED"), ("", "SKIPPED"), ("a", "SUBMITTED")]
    result = aggregate(toloka(tmp_path, ["OUTPUT:result"], *rows))
    assert (result.items, result.labels, result.votes) == ((KITE,), ["a"], [2])
    assert "1 rejected answer and 1 skipped answer" in result.notes[0]


def test_toloka_has_spans_without_brackets_and_a_column_for_each_box(tmp_path):
    spans = '{"offset":7\\,"length":4\\,"label":"toy"},{"offset":12\\,"length":4\\,"label":"up"}'
    path = toloka(tmp_path, ["OUTPUT:result"], (spans, "APPROVED"))
    assert votes_in(path, "spans") == [(KITE, "w0", (*TOY, (11, 15, "up")))]
    path = toloka(tmp_path, ["OUTPUT:sky", "OUTPUT:sea"], ("true", "false", "APPROVED"))
    assert votes_in(path, "multilabel") == [(KITE, "w0", ("sky",))]


def test_an_appen_report_is_ordered_by_its_american_dates(tmp_path):
    rows = [
        ["_unit_id", "_created_at", "_tainted", "_worker_id", "topics", "topics_gold", "sentence"],
        ["7", "4/3/2016 9:00:00", "false", "1", "sky\nsea", "", "It is."],
        ["7", "3/4/2016 17:00:00", "false", "2", "sky", "", "It is."],
        ["7", "3/4/2016 18:00:00", "true", "3", "sea", "", "It is."],
    ]
    path = write(tmp_path / "f1.csv", as_csv(rows))
    assert votes_in(path, "multilabel") == [("7", "2", ("sky",)), ("7", "1", ("sea", "sky"))]


def test_a_tools_own_numbers_are_not_taken_for_the_campaigns_ids(tmp_path):
    items = write(tmp_path / "items.csv", "id,text\n1,It is one.\n2,It is two.")
    campaign = init(tmp_path / "study", items=items, labels=["a", "b"]).file
    other = [task(1, choice("a"), text="It is three.")]
    assert_each(problems(import_votes, campaign, other), ("'It is three.'", "--column item="))
    import_votes(campaign, [task(1, choice("a"), text="It is two."), task(2, text="It is gone.")])
    assert [vote.item for vote in load_results(campaign)[0].votes] == ["2"]


def test_spans_are_refused_where_the_campaigns_text_is_spaced_otherwise(tmp_path):
    items = write(tmp_path / "items.csv", f"id,text\na,{KITE.replace(' ', '  ')}")
    campaign = init(tmp_path / "study", "spans", items=items, labels=["toy"]).file
    path = write(tmp_path / "ann.jsonl", doccano([[7, 11, "toy"]]))
    assert_each(problems(import_votes, campaign, path), ("row 1", "would shift"))


def run_printed_command(tmp_path, *options):
    started = CliRunner().invoke(app, ["init", str(tmp_path / "my study"), *map(str, options)])
    assert started.exit_code == 0, started.output or started.exception
    imported = CliRunner().invoke(app, shlex.split(started.output.splitlines()[-1])[1:])
    assert imported.exit_code == 0, imported.output or imported.exception
    return load_results(tmp_path / "my study" / "campaign.yaml")


@pytest.mark.parametrize("question", ANSWERS)
def test_init_makes_a_campaign_of_each_type_that_takes_the_votes_in(tmp_path, question):
    kind, values = ANSWERS[question]
    options = ["--items", LABEL_STUDIO / "export.json", "--task", kind, "--label-column", question]
    (results,) = run_printed_command(tmp_path, *options)
    assert [vote.value for vote in results.votes] == values


def test_the_printed_command_names_the_column_and_the_type(tmp_path):
    rows = [{"Input.s": f"It is {n}.", "Answer.my mood": n, "Answer.check": 3} for n in (1, 2, 7)]
    options = ["--items", write_batch(tmp_path, *rows), "--label-column", "Answer.my mood"]
    _, scores, _ = run_printed_command(tmp_path, *options, "--task", "compare")
    assert [vote.value for vote in scores.votes] == [1, 2, 7]


def test_init_takes_the_passage_for_the_text_and_not_its_title(tmp_path):
    passages = ["The kite rose over the long wet beach."] * 2 + ["The boat sank in the night."]
    rows = [
        {"Input.title_text": f"Part {n}", "Input.passage": each, "Answer.q": "ab"[n % 2]}
        for n, each in enumerate(passages)
    ]
    new = init(tmp_path / "study", items=write_batch(tmp_path, *rows))
    assert [each.text for each in read_inputs(load_campaign(new.file)).items] == passages
    assert "'Input.passage' for the text" in " ".join(new.notes)


def test_uploaded_images_are_found_in_the_users_own_folder(tmp_path):
    (folder := tmp_path / "cells").mkdir()
    for number in range(4):
        Image.new("L", (8, 8), number).save(folder / f"{number}.png")
    tasks = [task(n, choice("ab"[n]), image=f"/data/upload/1/0a1b2c3d-{n}.png") for n in range(2)]
    with pytest.raises(PipelineError, match="Give their folder as --items"):
        init(tmp_path / "study", items=tasks)
    new = init(tmp_path / "study", items=folder, controls=tasks)
    assert (new.items, new.controls, import_votes(new.file, tasks).added) == (2, 2, 2)
