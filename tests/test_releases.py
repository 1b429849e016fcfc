"""What users stored with any release opens whole in this one."""

import gzip
import json
from pathlib import Path

import pytest

from mturk_pipeline import api
from tests.api.running import daemon

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("release-*"))


def read_back(folder):
    status, labels = api.status(folder), api.export(folder, include_disputed=True)
    with api.MarketOperator(folder / "campaign.yaml") as market:
        accounts = market.accounts()
    predictions = {
        name: [
            f"{each.id} {each.label} {each.probability:.4f}"
            for each in api.predict(folder / name, folder / "items.csv")
        ]
        for name in ("model.json", "tfidf.json")
    }
    return {
        "counts": [status.items, status.settled, status.votes, status.control_votes],
        "money": [str(status.spent), str(accounts.owed), *accounts.problems],
        "labels": [f"{row[0]} {row[2]}" for row in labels.rows],
        "workers": [f"{each.pseudonym} {each.weight:.6f}" for each in api.list_workers(folder)],
        **predictions,
    }


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_campaign_and_models_open_and_run_on(release, tmp_path):
    for packed in release.glob("*.gz"):
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    expected = json.loads((release / "expected.json").read_text())
    assert read_back(tmp_path) == expected
    with daemon(tmp_path):
        pass
    assert read_back(tmp_path) == expected


def test_there_is_a_release_to_open():
    assert RELEASES
