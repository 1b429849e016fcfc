import json

import pytest

from mturk_pipeline import api
from mturk_pipeline.api.estimating import estimate
from mturk_pipeline.cli import estimating as command
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.importers.model_votes import read_model_votes
from tests.collect.world import write_campaign, write_items


@pytest.fixture
def files(tmp_path):
    """Half the items are truly `yes`, and the labels find half of those."""
    labels, sample = tmp_path / "labels.csv", tmp_path / "sample.csv"
    rows = [f"{n},{'no' if n % 4 else 'yes'},{2020 + n // 200}" for n in range(400)]
    labels.write_text("\n".join(["id,label,year", *rows]))
    sample.write_text(
        "\n".join(["item,label", *(f"{n},{['YES', 'No'][n % 2]}" for n in range(80))])
    )
    return labels, sample


def test_biased_labels_are_corrected_and_an_unaudited_group_is_marked(files, capsys):
    command.estimate(*files, by="year", as_json=True)
    out, err = capsys.readouterr()
    found = json.loads(out)
    yes = found["shares"]["yes"]
    assert (found["level"], yes["estimate"], yes["uncorrected"]) == pytest.approx((0.9, 0.5, 0.25))
    assert 0.4 < yes["low"] < 0.5 < yes["high"] < 0.6
    assert found["groups"]["2021"]["shares"]["yes"]["low"] is None
    assert "'2021' are uncorrected" in err


def test_a_class_that_may_mark_a_missing_label_is_named():
    found = estimate([{"item": 1, "label": "NA"}, {"item": 2, "label": "EU"}])
    assert "'NA' counts as a label" in found.notes[0]


def test_without_a_sample_the_shares_are_called_uncorrected(files, capsys):
    command.estimate(files[0])
    out, err = capsys.readouterr()
    assert "25.0%" in out
    assert "uncorrected" in err


@pytest.mark.parametrize(
    ("sample", "message"),
    [("x,yes", "same ids"), ("1,true", "same labels"), ("1,yes\n1,no", "another answer in row 2")],
)
def test_a_sample_that_does_not_fit_is_refused(files, sample, message):
    files[1].write_text(f"item,label\n{sample}")
    with pytest.raises(PipelineError, match=message):
        estimate(*files)


def test_one_models_file_is_named_after_it_and_a_refusal_is_an_abstention(tmp_path):
    (path := tmp_path / "gpt.csv").write_text("id;label;confidence\na;YES;0,3\nb;no;90%\nc;Sorry;")
    file = read_model_votes(path, ["yes", "no"])
    expected = [("a", "gpt", "yes", 0.3), ("b", "gpt", "no", 0.9), ("c", "gpt", None, None)]
    assert [answer[:4] for answer in file.answers] == expected
    with pytest.raises(PipelineError, match="Spell them"):
        read_model_votes(path, ["good", "bad"])


def test_a_campaigns_uncorrected_mean_is_that_of_its_export(tmp_path):
    write_items(tmp_path, 2)
    file = write_campaign(tmp_path, controls=None, task={"title": "How much?", "type": "score"})
    api.import_votes(
        file, [{"item": f"i{n}", "worker": w, "label": 2} for n in (0, 1) for w in "abc"]
    )
    api.decide_item(file, "i1", "4")
    assert estimate(file).mean.estimate == 3


@pytest.mark.parametrize("beside", ["label", "prediction"])
def test_a_samples_truth_is_read_and_not_the_label_beside_it(files, beside):
    sample = [{"id": n, beside: "no", "truth": "yes"} for n in range(20)]
    assert estimate(files[0], sample).shares["yes"].estimate == 1


def test_uncorrected_shares_say_how_many_items_have_no_label():
    found = estimate([{"item": n, "label": "" if n else "yes"} for n in range(10)])
    assert "leave out 9 items without a label" in found.notes[0]


def test_a_copy_of_the_labels_is_not_taken_for_the_trusted_column_beside_it(files):
    sample = [{"id": n, "label": "no" if n % 4 else "yes", "human": "no"} for n in range(40)]
    with pytest.raises(PipelineError, match="'label' only repeats the labels, and 'human' differs"):
        estimate(files[0], sample)
    agreeing = [{"id": each["id"], "label": each["label"]} for each in sample]
    assert estimate(files[0], agreeing).shares["yes"].estimate == pytest.approx(0.25)


def test_a_trusted_column_is_not_taken_for_the_labels():
    rows = [{"id": n, "gpt": "no", "truth": "yes"} for n in range(20)]
    with pytest.raises(PipelineError, match="no 'label' column"):
        estimate(rows, rows)


def test_a_sample_of_the_labelled_items_gives_their_shares():
    rows = [{"id": n, "label": ["yes", "no", ""][n % 3]} for n in range(600)]
    found = estimate(rows, [each for each in rows[:90] if each["label"]])
    assert [each.estimate for each in found.shares.values()] == pytest.approx([0.5, 0.5])
    (note,) = found.notes
    assert "leave out 200 items without a label" in note


def test_a_sample_that_was_picked_by_label_is_called_so():
    rows = [{"id": n, "label": int(n < 50)} for n in range(1000)]
    for task in ("classify", "score"):
        assert "is no random sample" in estimate(rows, rows[25:75], task=task).notes[0]
        assert not estimate(rows, rows[::20], task=task).notes


def test_a_models_spellings_are_one_class_and_an_unfilled_sample_row_is_none():
    spellings = ["**yes**", "yes", "yes", "Yes.", "A*", "A"]
    rows = [{"post": n, "label": each} for n, each in enumerate(spellings)]
    sample = [{"post": 0, "truth": "yes"}, {"post": 1, "truth": "NA"}]
    found = estimate(rows, sample, columns={"item": "post"})
    assert (list(found.shares), found.audited) == (["A", "A*", "yes"], 1)
