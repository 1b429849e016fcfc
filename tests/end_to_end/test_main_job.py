import json
from collections import Counter
from statistics import fmean

import pytest

from benchmarks.command_line import join_link, started
from mturk_pipeline.crowd.examples import example_for
from tests.end_to_end.commands import command, figures, rows_of

CAMPAIGN = """
name: ear-findings
items: items.csv
controls: controls.csv
task: {{type: classify, title: "Normal or abnormal?", labels: [normal, abnormal]}}
hit: {{reward: 0.10}}
budget: 50
database: {database}
poll_seconds: 0.2
"""


def test_a_campaign_goes_from_yaml_to_a_classifier(tmp_path, database_url):
    example_for("classify").write_data(tmp_path, 41)
    file, truth = tmp_path / "campaign.yaml", tmp_path / "truth.csv"
    file.write_text(CAMPAIGN.format(database=database_url))
    command("check", file)

    with started("run", file, "--until-done") as daemon:
        crowd = ("--link", join_link(daemon), "--truth", truth, "--workers", 12, "--json")
        with started("crowd", "simulate", file, *crowd) as simulation:
            assert daemon.wait() == 0
            simulation.terminate()
            assignments = json.load(simulation.stdout)["assignments"]
            assert simulation.wait() == 0

    status = figures("status", file)
    assert status["settled"] + status["disputed"] == status["items"] == 41
    assert status["spent"] == pytest.approx(0.10 * assignments)

    command("export", file, "-o", tmp_path / "labels.csv")
    labels, truths = rows_of(tmp_path / "labels.csv"), {r["id"]: r["label"] for r in rows_of(truth)}
    assert len(labels) == status["settled"]
    assert all(int(row["votes"]) >= 2 and float(row["agreement"]) >= 0.75 for row in labels)
    assert fmean(row["label"] == truths[row["id"]] for row in labels) > 0.85

    command("export", file, "--votes", "-o", tmp_path / "votes.csv")
    votes = Counter((row["task"], row["worker"]) for row in rows_of(tmp_path / "votes.csv"))
    assert set(votes.values()) == {1}

    training = figures("train", file, "-o", tmp_path / "model.json")
    command("predict", tmp_path / "model.json", tmp_path / "controls.csv", "-o", tmp_path / "p.csv")
    both = zip(rows_of(tmp_path / "p.csv"), rows_of(tmp_path / "controls.csv"), strict=True)
    right = fmean(guess["label"] == control["label"] for guess, control in both)
    assert right == pytest.approx(training["accuracy"])
