import csv
import io
import json
import random

import pytest

from mturk_pipeline.api.aggregation import aggregate
from mturk_pipeline.cli.app import run
from mturk_pipeline.errors import PipelineError

VOTES = "item,worker,label a,ann,yes a,bo,yes a,cy,no b,ann,no b,bo,yes 007,ann,no"


@pytest.fixture
def write(tmp_path):
    def write(rows, name="votes.csv"):
        path = tmp_path / name
        path.write_text(rows.replace(" ", "\n") + "\n")
        return path

    return write


def labels(result):
    return dict(zip(result.items, result.labels, strict=True))


def test_the_command_prints_a_row_for_each_item_and_leaves_a_tie_empty(write, capsys):
    with pytest.raises(SystemExit) as ending:
        run(["aggregate", str(write(VOTES)), "--method", "majority"])
    printed = capsys.readouterr()
    assert ending.value.code == 0
    assert printed.out.splitlines() == [
        "item,label,votes,state,probability,probability_no,probability_yes",
        "007,no,1,voted,1.0,1.0,0.0",
        "a,yes,3,voted,0.666667,0.333333,0.666667",
        "b,,2,tie,0.5,0.5,0.5",
    ]
    assert "Ties, left without a label: 1." in printed.err


def test_auto_is_the_default_and_the_order_of_rows_changes_no_byte(write, tmp_path):
    rng = random.Random(0)
    rows = [f"i{i},w{w},{int(rng.random() < 0.8) ^ i % 2}" for i in range(50) for w in range(4)]
    for name in ("one.csv", "two.csv"):
        rng.shuffle(rows)
        result = aggregate(write(" ".join(["item,worker,label", *rows])), out=tmp_path / name)
    assert result.method == "auto"
    assert (tmp_path / "one.csv").read_bytes() == (tmp_path / "two.csv").read_bytes()


def test_only_a_workers_first_answer_counts(write):
    result = aggregate(write(f"{VOTES} 007,ann,yes 007,ann,yes"), method="majority")
    assert labels(result)["007"] == "no"
    assert "Left out 2 repeats" in result.notes[0]


def test_controls_weigh_workers_and_keep_their_truth(write, capsys):
    controls = write("item,label a,No z,yes", "controls.csv")
    result = aggregate(write(f"{VOTES} b,cy,no"), method="clopper-pearson", controls=controls)
    assert result.weights == {"ann": 0, "bo": 0, "cy": pytest.approx(0.375)}
    assert "1 control that nobody voted on" in result.notes[0]
    result.write()
    row = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))[1]
    assert (row["item"], row["label"], row["state"]) == ("a", "no", "control")


def test_a_class_that_only_controls_have_is_added_with_a_note(write):
    result = aggregate(write(VOTES), controls=write("item,label a,maybe b,no", "controls.csv"))
    assert result.classes == ("maybe", "no", "yes")
    assert labels(result)["007"] == "no"
    assert "no vote has the label 'maybe'" in result.notes[0]


def test_text_settles_an_item_that_the_votes_leave_tied(write, tmp_path):
    votes = [f"i{i},{worker},{i % 2}" for i in range(200) for worker in ("ann", "bo")]
    file = write(" ".join(["item,worker,label", *votes, "x,ann,0", "x,bo,1"]))
    texts = [f"i{i},{('dull', 'fine')[i % 2]}-film-{i}" for i in range(200)]
    items = write(" ".join(["item,text", *texts, "x,fine-film"]), "items.csv")
    assert labels(aggregate(file))["x"] is None
    assert labels(aggregate(file, items=items))["x"] == "1"


def test_scores_are_written_as_numbers_under_the_users_own_headers(write, tmp_path):
    file = write("photo,judge,stars a,ann,1 a,bo,4 b,ann,-2")
    columns = {"item": "photo", "worker": "judge", "label": "stars"}
    aggregate(file, task="score", method="mean", columns=columns, out=tmp_path / "out.jsonl")
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(row["item"], row["label"]) for row in rows] == [("a", 2.5), ("b", -2)]


def test_small_scores_keep_their_digits(write, tmp_path):
    file = write("item,worker,label a,ann,0.00000012 a,bo,0.00000014")
    aggregate(file, task="score", method="mean", out=tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["label"] == pytest.approx(1.3e-7)


def test_a_pair_counts_once_for_a_worker_whichever_way_round_it_was_shown(write):
    file = write("left,right,worker,label a,b,ann,b b,a,ann,a b,c,ann,c")
    assert labels(aggregate(file, task="rank", method="rank-score")) == {"a": 0, "b": 0.5, "c": 1}


def test_many_numeric_labels_suggest_scores(write):
    file = write(" ".join(["item,worker,label", *(f"i{n},ann,{n}" for n in range(20))]))
    assert "--task score" in aggregate(file).notes[0]


def test_a_score_too_large_to_square_is_refused_with_its_row(write):
    with pytest.raises(PipelineError, match="row 3"):
        aggregate(write("item,worker,label a,ann,1 a,bo,-1e300"), task="score")


def test_too_many_labels_are_refused(write):
    file = write(" ".join(["item,worker,label", *(f"i,w{n},x{n}" for n in range(1001))]))
    with pytest.raises(PipelineError, match="1,001 labels"):
        aggregate(file)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "mean"}, "no method 'mean'. Choose one of: auto, majority"),
        ({"task": "sort"}, "no question type 'sort'"),
        ({"controls": "item,label z,yes"}, "Use the same ids"),
        ({"controls": "item,label a,1"}, "Use the same labels"),
        ({"items": "item,text z,words"}, "Use the same ids"),
        ({"items": "item,text a,words", "task": "multilabel"}, "Leave out --items"),
    ],
)
def test_a_mistake_is_named_with_its_cure(write, options, message):
    files = {
        key: write(options[key], "other.csv") for key in options.keys() & {"controls", "items"}
    }
    with pytest.raises(PipelineError, match=message):
        aggregate(write(VOTES), **options | files)


def test_the_votes_are_never_overwritten(write):
    with pytest.raises(PipelineError, match="this is an input"):
        aggregate(write(VOTES), out=write(VOTES))


def test_controls_without_ids_are_found_by_their_text(write):
    controls = write("text,label Clear.,no", "known.csv")
    result = aggregate(write("item,worker,label Clear.,ann,yes Thin.,ann,no"), controls=controls)
    assert result.controls == {"Clear."}
