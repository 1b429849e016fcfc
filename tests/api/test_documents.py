import csv
import re

import pytest
import yaml

from mturk_pipeline import api
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.daemon.file_watcher import FileWatcher
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.classify import Classify
from mturk_pipeline.results.documents import roll_up
from tests.collect.world import World, lie, truth, write_rows
from tests.stored import load_results

REPORTS = {
    "r1": "The heart is large. The lungs are clear. Dr. Jane Roe saw a lung nodule on 03/14/2021.",
    "r2": "Nothing of note.",
    "r3": "The lungs are clear. Dr. John Poe saw a lung nodule on 04/15/2022. The heart is fine.",
    "r4": "The lungs are clear. A lung scar.",
}
SECRETS = re.compile("Jane|Roe|John|Poe|03/14|04/15")
TASK = {"title": "Is it normal?", "labels": ["normal", "abnormal"]}


def write_documents(folder, reports=REPORTS):
    write_rows(folder / "reports.csv", [("id", "text"), *reports.items()])
    write_rows(
        folder / "parts.csv", [("component", "terms"), *[(n, "") for n in ("heart", "lung")]]
    )


def write_campaign(folder, **settings):
    usual = {"name": "chests", "documents": "reports.csv", "components": "parts.csv", "budget": 9}
    usual |= {"task": TASK, "splitting": {"context": 0}, "policy": {"min_votes": 1}}
    (folder / "campaign.yaml").write_text(yaml.safe_dump(usual | settings))
    return folder / "campaign.yaml"


def records(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def vote(campaign, labels):
    """On the first item that has each of these words."""
    items = records(api.list_items(campaign))
    ids = {word: next(e["id"] for e in items if word in e["text"]) for word in labels}
    api.import_votes(
        campaign, [{"item": ids[w], "worker": "a", "label": labels[w]} for w in labels]
    )


@pytest.fixture
def campaign(tmp_path):
    write_documents(tmp_path)
    return write_campaign(tmp_path)


LABELS = {"large": "abnormal", "clear": "normal", "nodule": "abnormal", "fine": "normal"}


def test_repeats_share_their_votes_whatever_becomes_of_the_documents(tmp_path, database_url):
    write_documents(tmp_path)
    campaign = write_campaign(tmp_path, database=database_url)
    vote(campaign, LABELS)
    assert api.status(campaign).items == 5
    assert list(api.export_documents(campaign, any_label="Abnormal").rows) == [
        ("r1", "abnormal", "abnormal"),
        ("r2", "not mentioned", "not mentioned"),
        ("r3", "normal", "abnormal"),
        ("r4", "not mentioned", "unresolved"),
    ]
    before = {row["id"]: row for row in records(api.export(campaign))}
    assert len(before) == 7
    assert "Dr. John Poe saw a lung nodule on 04/15/2022." in [e["text"] for e in before.values()]

    # The document on which the votes were cast goes.
    write_documents(
        tmp_path, {"new": "The lungs are clear.", "r4": REPORTS["r4"], "r3": REPORTS["r3"]}
    )
    after = records(api.export(campaign))
    assert (after[0]["document"], after[0]["label"]) == ("new", "normal")
    assert [before[row["id"]] for row in after[1:]] == after[1:] != []
    found = records(api.export_documents(campaign, evidence=True))
    assert [row["lung"] for row in found] == ["normal", "unresolved", "mixed"]
    assert found[1]["lung_evidence"] == "[normal] The lungs are clear.\n[unresolved] A lung scar."


@pytest.mark.parametrize(
    "text",
    [
        "# Patient: John Poe\nThe lungs are clear.\n",
        "# Seen by Dr. Jane Roe\nThe heart is large.\n",
        "Dr Jane Roe: the liver is fine.\nDiscussed with John Poe: no change.",
        "There is a small nodule in the left lung, unchanged.\nSigned by\nJane Roe\nMRN\n483920\n",
    ],
)
def test_an_identifier_is_masked_in_a_heading_and_across_a_line_break(tmp_path, text):
    write_documents(tmp_path, {"r": text})
    shown = str(api.list_items(write_campaign(tmp_path, components=None, splitting={})).rows)
    assert "[NAME]" in shown and not SECRETS.search(shown) and "483920" not in shown


def test_a_dropped_sentence_leaves_the_exports_and_its_document_keeps_a_row(campaign):
    vote(campaign, LABELS)
    for each in records(api.list_items(campaign)):
        if each["document"] == "r4":
            api.drop_item(campaign, each["id"].partition("-")[0])
    assert not any("clear" in each["text"] for each in records(api.export(campaign)))
    found = {each["document"]: each["lung"] for each in records(api.export_documents(campaign))}
    assert found == {"r1": "abnormal", "r3": "abnormal"} | dict.fromkeys(
        ("r2", "r4"), "not mentioned"
    )


def test_a_daemon_notices_a_document_that_is_edited_in_its_folder(tmp_path):
    (tmp_path / "reports").mkdir()
    (report := tmp_path / "reports" / "a.txt").write_text("The heart is large.")
    watcher = FileWatcher(load_campaign(write_campaign(tmp_path, documents="reports")))
    report.write_text("The heart is very large.")
    assert [bool(watcher.edited()) for _ in range(3)] == [False, True, False]


def test_an_estimate_counts_a_repeat_once_and_says_so(campaign):
    vote(campaign, LABELS)
    found = api.estimate(campaign, by="component")
    assert (found.items, sorted(found.groups)) == (4, ["heart", "lung"])
    assert "counts once" in " ".join(found.notes)
    with pytest.raises(PipelineError, match="no column 'document' to group by"):
        api.estimate(campaign, by="document")


def test_a_change_that_would_buy_everything_again_is_refused(campaign):
    vote(campaign, LABELS)
    with pytest.raises(PipelineError, match=r"'splitting\.context' was 0 and is now 1"):
        api.check(write_campaign(campaign.parent, splitting={"context": 1}))
    write_rows(campaign.parent / "parts.csv", [("component",), ("Heart",), ("lung",), ("rib",)])
    with pytest.raises(PipelineError, match="'heart' is now named 'Heart'"):
        api.check(write_campaign(campaign.parent))


def test_workers_get_no_identifier_and_the_term_is_marked_in_controls_too(tmp_path):
    write_documents(tmp_path)
    control = ("c", "Dr. Jane Roe heard the Heart.", "heart", "yes")
    write_rows(tmp_path / "known.csv", [("id", "text", "component", "label"), control])
    world = World(tmp_path)
    world.edit(items=None, documents="reports.csv", components="parts.csv", controls="known.csv")
    world.poll()
    pages = "".join(hit["Question"] for hit in world.hits())
    world.close()
    assert not SECRETS.search(pages)
    assert '[NAME] heard the <b class="term">Heart</b>.' in pages
    assert '"text">The <b class="term">lungs</b> are clear.</mark> [NAME] saw a lung' in pages


def test_every_replacement_can_be_reviewed(campaign):
    write_campaign(campaign.parent, splitting={"context": 2})
    assert not SECRETS.search(str(list(api.list_items(campaign).rows)))
    assert [row[:3] for row in api.list_replacements(campaign).rows] == [
        ("r1", "Dr. Jane Roe", "[NAME]"),
        ("r1", "03/14/2021", "[DATE]"),
        ("r3", "Dr. John Poe", "[NAME]"),
        ("r3", "04/15/2022", "[DATE]"),
    ]
    write_campaign(campaign.parent, identifiers_ok=True)
    assert SECRETS.search(str(list(api.list_items(campaign).rows)))


def test_spans_are_exported_at_the_offsets_of_each_original(campaign):
    write_documents(
        campaign.parent, {"a": "Dr. Li saw a lung scar.", "b": "Dr. Roeder saw a lung scar."}
    )
    write_campaign(campaign.parent, task=TASK | {"type": "spans"})
    start = "[NAME] saw a lung scar.".index("scar")
    vote(campaign, {"scar": f'[[0, 6, "normal"], [{start}, {start + 4}, "abnormal"]]'})
    marked = [
        [row["text"][span["start"] : span["end"]] for span in row["label"]]
        for row in records(api.export(campaign))
    ]
    assert marked == [["Dr. Li", "scar"], ["Dr. Roeder", "scar"]]


def test_a_name_from_the_header_is_masked_wherever_it_recurs(campaign):
    sentence = "Okafor, Chidi has a lung scar."
    write_documents(campaign.parent, {"a": f"Patient: Chidi Okafor\n\n{sentence}"})
    write_campaign(campaign.parent, task=TASK | {"type": "spans"})
    (item,) = records(api.list_items(campaign))
    assert item["text"] == "[NAME], [NAME] has a lung scar."
    assert [row[1] for row in api.list_replacements(campaign).rows] == ["Okafor", "Chidi"]
    vote(campaign, {"scar": '[[8, 14, "normal"], [26, 30, "abnormal"]]'})
    (row,) = records(api.export(campaign))
    assert [sentence[span["start"] : span["end"]] for span in row["label"]] == ["Chidi", "scar"]


def test_a_control_may_quote_the_original_of_an_item_with_a_masked_name(campaign):
    sentence = "Okafor has a lung scar."
    write_documents(campaign.parent, {"a": f"Patient: Chidi Okafor\n\n{sentence} Clear lungs."})
    first = records(api.list_items(campaign))[0]["id"]
    rows = [("id", "text", "label"), (first, sentence, "abnormal")]
    write_rows(campaign.parent / "known.csv", rows)
    write_campaign(campaign.parent, controls="known.csv")
    page = api.preview(campaign).html
    assert ("scar" in page, "Okafor" in page) == (True, False)


@pytest.mark.parametrize(
    ("values", "decisive", "cell"),
    [
        ([], "bad", "not mentioned"),
        (["good", None], "bad", "unresolved"),
        (["good", None, "bad"], "bad", "bad"),
        (["good", "good"], "bad", "good"),
        (["bad", None], None, "unresolved"),
        (["bad", "good"], None, "mixed"),
        ([1.0, 2.0], None, "1.5"),
    ],
)
def test_no_unresolved_sentence_is_taken_for_a_normal_one(values, decisive, cell):
    assert roll_up(Classify(labels=("good", "bad")), values, decisive) == cell


def test_a_table_of_items_is_rolled_up_with_its_ties_and_controls(tmp_path, database_url):
    rows = [("1", "b", "lung"), ("2", "a", "lung"), ("3", "b", "lung"), ("4", "a", "heart")]
    header = ("id", "document", "component", "text")
    write_rows(tmp_path / "items.csv", [header, *((*row, f"Text {row[0]}") for row in rows)])
    known = [("5", "a", "lung", "A mass", "abnormal"), ("6", "z", "rib", "A rib", "normal")]
    write_rows(tmp_path / "controls.csv", [(*header, "label"), *known])
    files = {"items": "items.csv", "controls": "controls.csv", "database": database_url}
    campaign = tmp_path / "campaign.yaml"
    campaign.write_text(yaml.safe_dump({"name": "t", "task": TASK, "budget": 0} | files))
    votes = [{"item": n, "worker": w, "label": "normal"} for n in "1234" for w in "xy"]
    votes[5]["label"] = "abnormal"
    api.import_votes(campaign, votes)
    table = api.export_documents(campaign, any_label="abnormal")
    assert [table.header, *table.rows] == [
        ("document", "lung", "heart"),
        ("b", "unresolved", "not mentioned"),
        ("a", "abnormal", "normal"),
    ]


def test_predict_treats_documents_as_the_campaign_did(campaign, tmp_path):
    vote(campaign, LABELS)
    api.train(campaign, model := tmp_path / "model.json")
    assert not SECRETS.search(model.read_text().title())
    found = api.predict(model, tmp_path / "reports.csv")
    items = api.list_items(campaign, tmp_path / "items.csv")
    assert [(e.id, e.document, e.component) for e in found] == [(r[0], *r[2:4]) for r in items.rows]
    as_items = api.predict(model, tmp_path / "items.csv")
    assert [e.probability for e in as_items] == [e.probability for e in found]
    (tmp_path / "new").mkdir()
    for name in ("r1", "r2"):
        (tmp_path / "new" / f"{name}.txt").write_text(REPORTS[name])
    rolled = api.predict_documents(model, tmp_path / "new", any_label="abnormal")
    assert [(e.document, e.component, e.label, e.sentences) for e in rolled] == [
        ("r1.txt", "heart", "abnormal", 1),
        ("r1.txt", "lung", "abnormal", 2),
        ("r2.txt", "heart", "not mentioned", 0),
        ("r2.txt", "lung", "not mentioned", 0),
    ]
    assert api.predict_documents(model, tmp_path / "new" / "r2.txt") == rolled[2:]
    with pytest.raises(PipelineError, match="look like whole documents"):
        api.predict(model, [{"text": REPORTS["r1"], "component": "lung"}])


def test_a_model_of_sentences_refuses_whole_reports(tmp_path):
    sentences = [{"id": str(n), "text": f"Sentence {n}."} for n in range(4)]
    new = api.init(tmp_path / "c", items=sentences, labels=["a", "b"], workers=1)
    api.import_votes(new.file, [{"item": n, "worker": "w", "label": "ab"[n % 2]} for n in range(4)])
    api.train(new.file, model := tmp_path / "model.json")
    with pytest.raises(PipelineError, match=r"A typical row has 3 sentences.*init --documents"):
        api.predict(model, [{"text": REPORTS["r1"]}])


def test_init_and_check_name_what_was_never_found(tmp_path):
    documents = [{"id": name, "text": text} for name, text in REPORTS.items()]
    parts = [{"component": "lung"}, {"component": "spleen"}]
    found = api.check(api.init(tmp_path / "c", documents=documents, components=parts).file)
    assert found.documents.components_never_found == ("spleen",)
    assert found.documents.documents_without_items == ("r2",)
    assert (found.documents.occurrences, found.held) == (6, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": "items.csv"}, "both items and documents"),
        (
            {"documents": None, "items": "items.csv", "controls": None},
            "components is for documents",
        ),
        ({"splitting": {"unit": "word"}}, "splitting.unit is 'word'"),
        ({"identifiers_ok": ["r1"]}, "takes no ids"),
    ],
)
def test_keys_that_do_not_fit_are_refused(campaign, settings, message):
    with pytest.raises(PipelineError, match=message):
        api.check(write_campaign(campaign.parent, **settings))


def test_a_half_labelled_sample_becomes_the_controls(campaign, tmp_path):
    topics = ("heart is enlarged", "lungs show a nodule", "lung has scarring")
    write_documents(tmp_path, {n: f"The {topics[min(n // 5, 2)]}, grade {n}." for n in range(30)})
    sample = records(api.control_sample(campaign, sheet := tmp_path / "controls.csv", size=3))
    # Three at random would have all the topics once in eight times.
    assert {row["text"].partition(",")[0] for row in sample} == {f"The {e}" for e in topics}
    header, *rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
    rows[0][-1] = "abnormal"
    write_rows(sheet, [header, *rows])
    with pytest.raises(PipelineError, match="its labels would be lost"):
        api.control_sample(campaign, sheet, size=3)
    found = api.check(write_campaign(tmp_path, controls="controls.csv"))
    assert (found.items, found.controls) == (29, 1)
    vote(campaign, {sample[1]["text"]: "normal"})
    sources = {row["text"]: row["source"] for row in records(api.export(campaign))}
    assert sources == {sample[0]["text"]: "expert", sample[1]["text"]: "people"}
    write_documents(tmp_path, {"a": sample[1]["text"], "b": "The heart is new."})
    assert api.check(campaign).items == 2  # though an unlabelled row's item is gone


def test_the_crowds_controls_mark_workers_and_state_no_accuracy(tmp_path):
    world = World(tmp_path, items=8, controls=6, policy={"min_votes": 3})
    names = [f"i{n}" for n in range(8)] + [f"c{n}" for n in range(6)]
    votes = [{"item": n, "worker": w, "label": truth(n)} for n in names for w in "abc" if n != "i7"]
    # Worker d is not proven, and yet a vote against is enough to rule an item out.
    votes += [{"item": "i7", "worker": w, "label": "yes"} for w in "abd"]
    votes += [{"item": "i0", "worker": "d", "label": "yes"}]
    votes += [{"item": "c0", "worker": "d", "label": "yes"}]
    api.import_votes(world.file, votes)
    chosen = api.crowd_controls(world.file, tmp_path / "crowd.csv")
    assert sorted(row[0] for row in chosen.rows) == ["i1", "i2", "i3", "i4", "i5", "i6"]

    before = api.accuracy(world.file), api.export(world.file).rows
    world.edit(crowd_controls="crowd.csv")
    assert (api.accuracy(world.file), api.export(world.file).rows) == before
    missed = [
        {"item": f"{row[0]}~crowd", "worker": "e", "label": lie(row[0])} for row in chosen.rows
    ]
    api.import_votes(world.file, missed)
    (worker,) = (each for each in api.list_workers(world.file) if each.id == "e")
    assert (worker.excluded, worker.accuracy) == (True, None)
    assert len(load_results(world.file)[0].controls) == 6
    world.close()


def test_a_sample_of_the_exports_rows_estimates_the_shares_of_those_rows(tmp_path):
    write_documents(tmp_path)
    campaign = write_campaign(tmp_path, task=TASK | {"labels": ["normal", "abnormal", "odd"]})
    vote(campaign, LABELS | {"scar": "abnormal"})
    found = api.estimate(campaign, records(api.export(campaign)))
    shares = {name: each.estimate for name, each in found.shares.items()}
    assert (found.items, shares) == (8, {"normal": 0.5, "abnormal": 0.5, "odd": 0})


def test_an_item_that_is_also_a_control_stays_in_its_cell(tmp_path, database_url):
    rows = [("a", "It is large.", "heart", "r1"), ("b", "It beats.", "heart", "r1")]
    write_rows(tmp_path / "items.csv", [("id", "text", "part", "document"), *rows])
    write_rows(tmp_path / "known.csv", [("id", "text", "label"), (*rows[0][:2], "abnormal")])
    settings = {"name": "chests", "items": "items.csv", "controls": "known.csv", "budget": 9}
    settings |= {"task": TASK, "columns": {"component": "part"}, "database": database_url}
    (tmp_path / "campaign.yaml").write_text(yaml.safe_dump(settings))
    api.import_votes(tmp_path, [{"item": "b", "worker": w, "label": "normal"} for w in "abc"])
    table = api.export_documents(tmp_path, any_label="abnormal")
    assert records(table) == [{"document": "r1", "heart": "abnormal"}]
