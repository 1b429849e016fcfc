"""Campaigns made from Python values, their results as frames, and the daemon in the background."""

import inspect
import time
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.results.tables import Export

ITEMS = pd.DataFrame(
    {
        "id": [10, 20],
        "text": ["<b>Good</b>", "Bad"],
        "order": pd.array([2**60 + 1, None], dtype="Int64"),
        "price": [0.5, 2.0],
        "zip": ["007", "010"],
        "paid": [True, False],
        "day": [date(2024, 2, 29), date(2025, 1, 1)],
    }
)
VOTES = [{"item": n, "worker": w, "label": n // 20} for n in (10, 20) for w in "ab"]


def make(folder, **settings):
    usual = {"items": ITEMS, "task": {"title": "?", "labels": np.array([0, 1])}, "budget": 5}
    return api.make_campaign(folder, **usual | settings)


def test_columns_come_out_of_the_export_as_they_went_in(tmp_path):
    campaign = make(tmp_path, controls=pl.DataFrame({"text": ["Fine"], "label": [0]}))
    api.import_votes(campaign, VOTES)
    exported = api.export(campaign).to_pandas()
    pd.testing.assert_frame_equal(exported[ITEMS.columns], ITEMS)
    assert list(exported["label"]) == [0, 1]
    assert list(api.list_workers(campaign).to_pandas()["id"]) == ["a", "b"]


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("0", "1")])
@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, list])
def test_an_aggregation_merges_back_onto_its_votes(tmp_path, form, labels):
    votes = [vote | {"label": labels[vote["label"]]} for vote in VOTES]
    found = api.aggregate(form(votes), method="majority", out=tmp_path / "labels.csv")
    assert len(found.to_pandas().merge(pd.DataFrame(votes), on=["item", "label"])) == len(votes)
    assert found.to_pandas()["label"].dtype == pd.Series(labels).dtype
    assert f"\n20,{str(labels[1]).lower()}," in (tmp_path / "labels.csv").read_text()


@pytest.mark.parametrize("labels", [["x", "y"], [1, 2], ["1", "2"]])
def test_an_aggregation_of_sets_has_lists_of_the_same_type(labels):
    votes = [{"item": "007", "worker": w, "label": labels} for w in "ab"]
    (row,) = api.aggregate(votes, task="multilabel").to_pandas().itertuples()
    assert (row.item, row.label) == ("007", labels)


def test_every_table_of_a_campaign_has_its_ids_and_classes_as_they_came_in(tmp_path):
    items = [{"item": n, "text": f"Item {n}", "share": 0.5} for n in (10, 20)]
    controls = [{"text": "No", "label": False}, {"text": "Yes", "label": True}]
    campaign = api.init(tmp_path, items=items, controls=controls).file
    api.import_votes(campaign, [vote | {"label": bool(vote["label"])} for vote in VOTES[:3]])
    labelled, votes = api.export(campaign), api.export_votes(campaign)
    assert labelled.to_pandas()[["id", "label", "share"]].values.tolist() == [[10, False, 0.5]]
    assert [(row[0], row[2]) for row in votes.rows] == [(10, False), (10, False), (20, True)]
    assert [row[0] for row in api.disputed(campaign).rows] == [20]
    assert api.import_votes(campaign, votes).added == 0
    assert "<td>settled</td><td>1</td>" in api.status(campaign)._repr_html_()
    with pytest.raises(PipelineError, match="not, somewhat, very"):
        api.export(campaign, min_confidence="sure")


def test_a_model_and_an_estimate_have_the_classes_as_they_came_in(tmp_path):
    items = pd.DataFrame({"id": range(12), "text": ["bad one", "good one"] * 6, "year": 2020})
    truth = items.assign(label=[2, 10] * 6)
    campaign = make(tmp_path, items=items, task={"title": "?", "labels": [10, 2]})
    api.import_votes(campaign, truth.merge(pd.DataFrame({"worker": ["a", "b"]}), how="cross"))
    api.train(campaign, model := tmp_path / "model.json")
    assert len(api.predict(model, items).to_pandas().merge(truth, on=["id", "label"])) == 12
    assert api.load_estimator(model).score(pa.table(items), truth["label"]) == 1
    _, rows = api.estimate(campaign, by="year").table()
    assert [row[:2] for row in rows] == [(None, 10), (None, 2), (2020, 10), (2020, 2)]
    api.decide_item(campaign, 0, 10)
    assert api.export(campaign).rows[0][:3] == (0, "bad one", 10)
    assert api.list_items(campaign).rows[0][0] == 0
    assert set(api.control_sample(campaign, size=2).to_pandas()["id"]) < set(items["id"])


def test_documents_keep_their_ids_type(tmp_path):
    campaign = make(
        tmp_path, items=None, documents=[{"id": 7, "text": "It is fine.", "year": 2020}]
    )
    (item,) = api.list_items(campaign).to_pandas()["id"]
    api.import_votes(campaign, [{"item": item, "worker": w, "label": 1} for w in "ab"])
    assert api.export(campaign).to_pandas()[["document", "year"]].values.tolist() == [[7, 2020]]
    assert api.export_documents(campaign).rows[0][0] == 7


def test_sets_train_a_model_and_a_baseline_answers_only_its_own_question(tmp_path):
    questions = [
        {"name": "tone", "type": "classify", "labels": ["bad", "good"]},
        {"name": "size", "type": "classify", "labels": ["big", "small"]},
        {"name": "tags", "type": "multilabel", "labels": [1, 2]},
    ]
    rows = [
        {"id": n, "text": f"{tone} {size}", "document": 7, "tone": tone, "size": size, "tags": tags}
        for n, (tone, size, tags) in enumerate([("bad", "big", [1]), ("good", "small", [2])] * 7)
    ]
    task = {"title": "?", "questions": questions}
    campaign = make(tmp_path, items=rows[2:], controls=rows[:2], task=task)
    api.import_votes(campaign, [row | {"worker": w} for row in rows[2:] for w in "ab"])
    assert api.train(campaign, model := tmp_path / "model.json", task="tags").accuracy == 1
    assert api.predict(model, rows)[1].label == (2,)
    assert api.export_documents(campaign, task="tags").rows == [(7, "1|2")]
    tasks = api.report(campaign, baseline=[{"id": 0, "label": "bad"}]).figures["tasks"]
    assert [tasks[name]["classifier"]["baseline_controls"] for name in ("tone", "size")] == [1, 0]


def test_a_second_call_edits_the_campaign_unless_it_is_refused(tmp_path):
    api.import_votes(campaign := make(tmp_path), VOTES)
    assert load_campaign(make(tmp_path, budget=7)).budget == 7
    files = [campaign, tmp_path / "saved-items.jsonl"]
    before = [file.read_bytes() for file in files]
    for edit, message in [
        ({"budgett": 1}, "^unknown key 'budgett'. Did you mean 'budget'"),
        ({"items": [{"id": 1, "text": "a"}, {"id": 1, "text": "b"}]}, "^items, row 2: the id"),
        ({"task": {"title": "?", "labels": ["a", "b"]}}, "'task.labels' was"),
    ]:
        with pytest.raises(PipelineError, match=message):
            make(tmp_path, **edit)
    assert [file.read_bytes() for file in files] == before


def test_the_users_own_campaign_is_not_replaced(tmp_path):
    (tmp_path / "campaign.yaml").write_text("name: mine")
    with pytest.raises(PipelineError, match="would be lost"):
        make(tmp_path)


def test_a_notebook_shows_the_first_rows_as_text():
    shown = Export(("<h>",), [("<script>",)] * 30, notes=("<i>",))._repr_html_()
    assert (shown.count("<td>&lt;script&gt;</td>"), "The first 20 rows" in shown) == (20, True)
    assert "<h>" not in shown
    assert "<i>" not in shown


def test_an_empty_table_keeps_its_columns():
    assert list(Export(("id", "label"), []).to_pandas()) == ["id", "label"]


def test_a_daemon_in_the_background_gives_its_link_and_can_be_stopped(tmp_path):
    run = api.start(campaign := make(tmp_path / "a", poll_seconds=0.05))
    try:
        assert (run.wait(0), run.links[0].url in repr(run)) == (None, True)
        assert api.status(campaign).open_hits == 1
        with pytest.raises(PipelineError, match="Another daemon"):
            api.start(campaign)
    finally:
        assert run.stop() == {"a": "stopped"}
    assert api.status(campaign).open_hits == 0


def test_start_returns_with_every_personal_link(tmp_path):
    campaign = make(tmp_path / "a", invitations={"personal": 3})
    run = api.start(campaign, on_link=lambda _: time.sleep(0.1))
    try:
        assert len(run.links) == 3
    finally:
        run.end()


def test_every_function_that_takes_a_table_takes_a_frame():
    tables = {"items", "controls", "votes", "model_votes", "truth", "labels", "known", "answers"}
    tables |= {"decisions", "baseline", "documents", "components", "rows", "marked"}
    paths_only = [
        f"{name}({parameter})"
        for name in api.__all__
        if inspect.isfunction(function := getattr(api, name))
        for parameter, kind in function.__annotations__.items()
        if parameter in tables and "Path" in str(kind) and "Frame" not in str(kind)
    ]
    assert paths_only == []


def test_a_rehearsal_and_an_estimate_from_frames():
    truth = pd.DataFrame({"item": range(20), "label": ["a", "b", "b", "b"] * 5})
    votes = truth.merge(pd.DataFrame({"worker": list("xyz")}), how="cross")
    assert api.rehearse(votes, truth, seeds=1, controls=4).agreement.mean.accuracy == 1
    with pytest.raises(PipelineError, match="--truth"):
        api.rehearse(votes)
    shares = api.estimate(truth.assign(half=truth["item"] // 10), by="half").to_pandas()
    assert list(shares["estimate"]) == pytest.approx([0.25, 0.75, 0.3, 0.7, 0.2, 0.8])
    assert list(shares["group"][2:]) == [0, 0, 1, 1]


def test_running_the_cell_again_keeps_the_controls_that_were_labelled_since(tmp_path):
    api.make_control(make(tmp_path), "10", "0")
    assert api.check(make(tmp_path)).controls == 1


def test_numbers_and_booleans_name_columns_workers_documents_and_classes(tmp_path):
    documents = [{"id": 7, "text": "Big."}]
    task = {"title": "?", "labels": [False, True]}
    campaign = make(tmp_path, items=None, documents=documents, task=task)
    (item,) = api.list_items(campaign).to_pandas().itertuples()
    assert item.document == 7
    votes = pd.DataFrame([(item.id, worker, worker > 0) for worker in range(5)])
    api.import_votes(campaign, votes, columns={"item": 0, "worker": 1, "label": 2})
    api.exclude_worker(campaign, 0)
    assert [each.id for each in api.list_workers(campaign) if each.excluded] == ["0"]
    assert list(api.export_documents(campaign, any_label=True).rows) == [(7, "true")]


def test_no_folder_is_ever_called_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(PipelineError, match="Give the full path"):
        make("~/study")
    with pytest.raises(PipelineError, match="Give the full path"):
        api.aggregate(VOTES, out="~/labels.csv")
    with pytest.raises(PipelineError, match="Give the full path"):
        api.init("~/other", items=ITEMS, labels=["a", "b"])
    assert not (tmp_path / "~").exists()


@pytest.mark.parametrize("name", ["export", "check", "start", "init", "make_campaign"])
def test_a_frame_in_the_place_of_a_campaign_or_its_folder_is_refused(name):
    with pytest.raises(PipelineError, match=r"A DataFrame is not a (campaign|folder)"):
        getattr(api, name)(pd.DataFrame({"text": ["One."]}))


def test_an_estimate_takes_numbers_as_headers():
    rows = pd.DataFrame([("x", n, "ab"[n % 2]) for n in range(20)])
    found = api.estimate(
        rows, rows.rename(columns={2: "truth"}), by=0, columns={"item": 1, "label": 2}
    )
    assert (found.audited, list(found.groups), list(found.shares)) == (20, ["x"], ["a", "b"])


def test_scores_on_a_tiny_scale_keep_their_digits(tmp_path):
    task = {"title": "?", "type": "score", "scale": {"min": 0, "max": 1e-7, "step": 1e-8}}
    items = [{"id": "a", "text": "One.", "document": "d"}]
    campaign = make(tmp_path, items=items, controls=None, task=task)
    api.import_votes(campaign, [{"item": "a", "worker": w, "label": 3e-8} for w in "vwxyz"])
    assert api.export(campaign).rows[0][2] == 3e-8
    assert list(api.export_documents(campaign).rows) == [("d", "3e-08")]


def test_without_controls_no_worker_has_a_weight(tmp_path):
    api.import_votes(campaign := make(tmp_path / "a"), VOTES)
    assert [each.weight for each in api.list_workers(campaign)] == [None, None]
