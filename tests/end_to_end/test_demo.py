from pathlib import Path
from statistics import fmean

import pytest

from mturk_pipeline.api.demonstrating import demo
from mturk_pipeline.errors import PipelineError
from tests.end_to_end.commands import command, figures, rows_of


def test_the_demo_ends_with_labels_a_model_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demo-classify").mkdir()
    summary, folder = command("demo", "--items", 30), Path("demo-classify-2")
    assert f"{len(rows_of(folder / 'labels.csv'))} of 30 items settled" in summary
    assert "simulated workers" in summary
    assert summary.endswith(f"mturk-pipeline console {folder / 'campaign.yaml'}\n")
    for name in ("model.json", "report.html"):
        assert str(folder / name) in summary and (folder / name).stat().st_size


@pytest.mark.long
def test_the_image_demo_recovers_the_order_of_clumpiness(tmp_path):
    done = figures("demo", "--dir", tmp_path, "--task", "compare", "--items", 8)
    assert [each["task"] for each in done["labels"]] == ["classify", "score", "rank"]
    # Eight images judged by a noisy crowd say little, so only the mean over question types is held.
    assert fmean(each["accuracy"] or each["spearman"] or 0 for each in done["labels"]) > 0.3
    assert done["spent_cents"] == 10 * done["assignments"]
    assert rows_of(tmp_path / "labels.csv") and done["model"] is None
    assert "<html" in (tmp_path / "report.html").read_text("utf-8")


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(PipelineError, match=r"report\.html is already there"):
        demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
