import json

import pytest
from PIL import Image

from mturk_pipeline.api.rehearsing import rehearse
from mturk_pipeline.cli import votes as command
from mturk_pipeline.errors import PipelineError
from tests.campaign.samples import as_csv, write
from tests.consensus.adaptive.crowds import simulate

NAMES = ("no", "yes")


@pytest.fixture
def folder(tmp_path):
    votes, truth = simulate([0.95, 0.95, 0.9, 0.8], items=40, controls=0)
    rows = zip(votes.item, votes.worker, [NAMES[label] for label in votes.label], strict=True)
    write(tmp_path / "votes.csv", as_csv([("item", "worker", "label"), *rows]))
    answers = [(item, NAMES[label].upper()) for item, label in enumerate(truth)]
    write(tmp_path / "truth.csv", as_csv([("item", "label"), *answers]))
    return tmp_path


def test_a_folder_of_votes_gives_figures_and_a_plot(folder, capsys):
    command.rehearse(folder, out=folder / "plot.png", seeds=1, as_json=True)
    out, err = capsys.readouterr()
    figures = json.loads(out)
    adaptive, agreement = (figures[policy]["mean"] for policy in ("adaptive", "agreement"))
    assert (figures["items"], figures["controls"]) == (28, 12)
    assert min(adaptive["accuracy"], agreement["accuracy"]) > 0.85
    spent = adaptive["answers_per_item"] / agreement["answers_per_item"]
    assert figures["saving"] == pytest.approx(1 - spent)
    assert len(figures["curve"]) > 1
    assert Image.open(folder / "plot.png").size == (960, 660)
    assert "4.0 votes an item" in err


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"seeds": 0}, "--seeds"),
        ({"controls": 40}, "leave some to score"),
        ({"target_accuracy": 95}, "such as 0.9"),
        ({"plot": "plot.csv"}, ".png"),
    ],
)
def test_a_bad_choice_is_refused_with_its_cure(folder, choices, message):
    with pytest.raises(PipelineError, match=message):
        rehearse(folder, **choices)


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "--truth"), ("item,label\n1,0\n2,1", "Spell them"), ("item,label\nx,no", "the ids")],
)
def test_truth_that_is_missing_or_fits_no_vote_is_refused(folder, content, message):
    (folder / "truth.csv").unlink()
    if content:
        write(folder / "truth.csv", content)
    with pytest.raises(PipelineError, match=message):
        rehearse(folder / "votes.csv")


def test_models_answers_add_a_policy_to_the_table(folder, capsys):
    command.rehearse(folder, model_votes=folder / "truth.csv", seeds=1)
    assert "adaptive with models" in capsys.readouterr().out
    write(folder / "other.csv", "id,label\nx,no")
    with pytest.raises(PipelineError, match="same ids"):
        rehearse(folder, model_votes=folder / "other.csv")
