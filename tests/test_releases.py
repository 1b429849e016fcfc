"""What users stored with any release opens whole in this one."""

import gzip
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest
from sqlalchemy import MetaData, create_engine

from mturk_pipeline import api
from mturk_pipeline.database import parse_url
from tests.api.running import daemon
from tests.processes.lab import eventually

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("release-*"))
# A comparison that 1.0.0 left with HITs open and a simulated crowd at work, on each database.
UNFINISHED = Path(__file__).parent / "fixtures" / "unfinished-1.0.0"
KILLED_MIGRATION = """
import os, signal, sys
from sqlalchemy import Engine, event
from mturk_pipeline.database import open_database

@event.listens_for(Engine, "after_cursor_execute")
def kill(connection, cursor, statement, *_):
    if statement.lstrip().startswith("DROP TABLE"):
        os.kill(os.getpid(), signal.SIGKILL)

open_database(sys.argv[1], "pipeline")
"""


def unpack(release, folder):
    for packed in release.glob("*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))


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
    unpack(release, tmp_path)
    expected = json.loads((release / "expected.json").read_text())
    assert read_back(tmp_path) == expected
    with daemon(tmp_path):
        pass
    assert read_back(tmp_path) == expected


def test_there_is_a_release_to_open():
    assert RELEASES


@pytest.fixture
def unfinished(database_url, tmp_path):
    """The address of its database, which the campaign's file in `tmp_path` names."""
    unpack(UNFINISHED, tmp_path)
    if database_url.startswith("sqlite"):
        return f"sqlite:///{tmp_path / 'campaign.db'}"
    engine = create_engine(parse_url(database_url))
    with engine.begin() as connection:
        connection.connection.execute((tmp_path / "postgres.sql").read_text())
    engine.dispose()
    with (tmp_path / "campaign.yaml").open("a") as file:
        file.write(f"database: {database_url}\n")
    return database_url


def votes_of(folder):
    return {
        task: sorted(" ".join(map(str, row)) for row in api.export_votes(folder, task=task).rows)
        for task in ("classify", "score", "rank")
    }


def test_a_campaign_with_open_hits_migrates_whole_and_carries_on(unfinished, tmp_path):
    backend, stored = parse_url(unfinished).get_backend_name(), contents(unfinished)
    expected, before = json.loads((tmp_path / f"{backend}.json").read_text()), api.status(tmp_path)
    assert [before.assignments, before.open_hits] == expected["counts"]
    assert [str(before.spent), str(before.reserved)] == expected["money"]
    assert votes_of(tmp_path) == expected["votes"]
    assert contents(unfinished) == stored

    stop = Event()
    with daemon(tmp_path) as running, ThreadPoolExecutor() as pool:
        pool.submit(api.simulate_crowd, tmp_path, running.link, workers=30, seed=1, stop=stop)
        try:
            eventually(lambda: api.status(tmp_path).assignments > before.assignments + 10)
        finally:
            stop.set()
        with api.MarketOperator(tmp_path / "campaign.yaml") as market:
            eventually(lambda: market.accounts().owed == api.status(tmp_path).spent)
            assert not market.accounts().problems
    assert api.status(tmp_path).votes > before.votes


def contents(url):
    engine, tables = create_engine(parse_url(url)), MetaData()
    tables.reflect(engine)
    with engine.connect() as connection:
        rows = {
            name: sorted(map(repr, connection.exec_driver_sql(f'SELECT * FROM "{name}"')))
            for name in tables.tables
        }
    engine.dispose()
    return rows


def test_a_migration_that_is_killed_halfway_changes_nothing(unfinished):
    before = contents(unfinished)
    ended = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, unfinished], check=False)
    assert ended.returncode == -signal.SIGKILL
    assert contents(unfinished) == before
