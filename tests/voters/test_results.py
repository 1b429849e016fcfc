"""Imported votes and a file of predictions, with no daemon: exports, sheets and estimates."""

from collections import Counter
from statistics import fmean

import pytest

from mturk_pipeline import api
from mturk_pipeline.cli import status as command
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.store.models import answers as answers_of
from tests.collect.world import lie, truth, value, write_campaign, write_controls, write_rows
from tests.databases import migrated

ITEMS = [f"i{n}" for n in range(100)]
CONTROLS = [f"c{n}" for n in range(40)]
WRONG = {"i1", "i3", "i5", "i2"}
VOTES = [
    {"item": name, "worker": worker, "label": truth(name)}
    for name in ITEMS[:80] + CONTROLS
    for worker in "ab"
]


def said(name):
    return lie(name) if name in WRONG else truth(name)


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    """The predictions are columns of the items' own file."""
    folder = tmp_path_factory.mktemp("campaign")
    rows = [(n, f"Sentence {n}.", said(n), "Because.", int(n[1:]) // 50) for n in ITEMS + CONTROLS]
    write_rows(folder / "items.csv", [("id", "text", "gpt", "reason", "year"), *rows])
    write_controls(folder, len(CONTROLS))
    models = [{"name": "gpt", "predictions": "items.csv"}]
    file = write_campaign(folder, models=models, policy={"target_accuracy": 0.85})
    migrated(folder / "campaign.db", "pipeline")
    api.import_votes(file, VOTES)
    return file


def test_exports_the_card_and_status_say_where_labels_came_from(campaign, tmp_path):
    table = api.export(campaign, card=tmp_path / "card.md")
    rows = {row[0]: dict(zip(table.header, row, strict=True)) for row in table.rows}
    sources = Counter(row["source"] for row in rows.values())
    assert (sources["both"], sources["expert"]) == (80, 40)
    assert 10 <= sources["model"] <= 20
    assert all(row["label"] == truth(name) for name, row in rows.items())
    assert (rows["i1"]["votes"], rows["i1"]["agreement"]) == (2, 1)
    assert f"no person's vote | {sources['model']} |" in (tmp_path / "card.md").read_text()
    assert "people's votes cannot show" in (tmp_path / "card.md").read_text()
    status = api.status(campaign)
    assert status.sources == {"people": 0, "model": sources["model"], "both": 80}
    assert (status.workers, status.votes, status.models[0].answers) == (2, 160, 140)
    assert status.accuracy.settled is None
    said = f"{sources['model']} came from models alone and 80 from people and models"
    assert said in " ".join(api.train(campaign).notes)


def test_sheets_are_blind_and_an_audit_corrects_the_shares(campaign):
    assert api.estimate(campaign).shares["yes"].low is None
    sheet = api.audit_sample(campaign, size=50)
    assert sheet.header == api.disputed(campaign).header == ("id", "text", "label")
    assert any(int(row[0][1:]) >= 80 for row in sheet.rows)
    api.audit(campaign, [{"id": row[0], "label": "yes"} for row in sheet.rows])
    api.decide(campaign, [{"id": sheet.rows[0][0], "label": "yes"}])

    found = api.estimate(campaign, by="year")
    # The expert finds that all are "yes", and gave "no" to 20 controls.
    assert found.audited == 50
    assert found.shares["yes"].estimate == pytest.approx(1 - 20 / found.items)
    assert found.shares["yes"].uncorrected < 0.6 < found.shares["yes"].low
    assert sum(each.items for each in found.groups.values()) == found.items
    known = [{"item": name, "label": "yes"} for name in ITEMS[::5]]
    assert api.estimate(campaign, known).items == 140
    with pytest.raises(PipelineError, match="no column 'month'"):
        api.estimate(campaign, by="month")


def test_the_report_compares_the_model_with_people_by_class(campaign):
    from mturk_pipeline.report.question_data import QuestionData
    from mturk_pipeline.report.sections import models
    from tests.stored import load_results

    found = models.measure(QuestionData(*load_results(campaign), None))
    (model,) = found.models
    assert (model.controls, model.right_on_controls) == (40, 1)
    yes, no = model.classes
    assert (yes.people - yes.both, no.people - no.both, yes.confused_with) == (3, 1, "no")
    assert {each.item for each in model.failures} == WRONG
    *_, differences = models.show(found)
    assert differences.caption == "gpt differs from people on 4 items"


def test_aggregate_labels_unseen_items_only_by_a_model_that_beats_chance():
    def answers(name, answer):
        return [{"item": each, "model": name, "label": answer(each)} for each in ITEMS]

    votes = [each for each in VOTES if each["item"] in ITEMS]
    found = api.aggregate(votes, model_votes=answers("gpt", said))
    assert dict(zip(found.items, found.labels, strict=True)) == {n: truth(n) for n in ITEMS}
    assert Counter(found.sources) == {"both": 80, "model": 20}
    assert set(found.weights) == {"a", "b"}

    found = api.aggregate(votes, model_votes=answers("lazy", lambda _: "yes"))
    assert Counter(found.sources) == {"people": 80}
    assert "'lazy' has not been shown to beat chance" in " ".join(found.notes)


def test_the_audit_queue_has_the_items_that_models_settled_alone(campaign):
    waiting = [row[0] for row in api.audit_sample(campaign, size=len(ITEMS)).rows]
    alone = next(at for at, name in enumerate(waiting) if name in ITEMS[80:])
    for at in (0, alone, alone + 1):
        assert (
            api.next_to_review(campaign, "audit", skip=waiting[:at]).summary.item.id == waiting[at]
        )
    assert api.item_detail(campaign, waiting[alone]).summary.source == "model"


def test_a_sample_to_label_as_controls_has_no_models_answer(campaign):
    assert api.control_sample(campaign, size=5).header == ("id", "text", "label")


def test_the_report_quotes_no_held_item(tmp_path):
    rows = [(n, f"MRN 448291{n[1]}." if n in {"i0", "i1"} else "Clear.", lie(n)) for n in ITEMS[:4]]
    write_rows(tmp_path / "items.csv", [("id", "text", "gpt"), *rows])
    models = [{"name": "gpt", "predictions": "items.csv"}]
    file = write_campaign(tmp_path, controls=None, models=models, policy={"name": "agreement"})
    votes = [(n, w, (lie if w == "e" else truth)(n)) for n in ITEMS[:4] for w in "abcde"]
    write_rows(tmp_path / "votes.csv", [("item", "worker", "label"), *votes])
    api.import_votes(file, tmp_path / "votes.csv")
    report = api.report(file)
    figures = report.figures["tasks"]["classify"]
    assert [each["id"] for each in figures["varied_items"]["items"]] == ["i2", "i3"]
    assert "448291" not in report.html + str(report.figures)


def test_models_answers_of_every_type_are_kept_on_postgres(make_world, postgres_url):
    world = make_world(items=2, controls=2, database=postgres_url)
    questions = [
        {"name": "label", "type": "classify", "labels": ["yes", "no"]},
        {"name": "topics", "type": "multilabel", "labels": ["x", "y"]},
        {"name": "stars", "type": "score"},
    ]
    rows = [("id", "label", "topics", "stars"), ("i0", "no", "y|x", "2"), ("i1", "?!", "[]", "7")]
    write_rows(world.folder / "gpt.csv", rows)
    world.edit(
        task={"title": "Read", "questions": questions},
        models=[{"name": "gpt", "predictions": "gpt.csv"}],
    )
    world.poll()
    with world.store.reading() as session:
        found = [answers_of(session, each["name"]).records() for each in questions]
    assert [{each.item: each.value for each in answers} for answers in found] == [
        {"i0": "no"},
        {"i0": ("x", "y"), "i1": ()},
        {"i0": 2, "i1": 7},
    ]
    write_rows(world.folder / "gpt.csv", rows[:2])
    assert api.status(world.file).models[0].answers == 3


def test_aggregate_keeps_the_controls_that_only_a_model_answered():
    answers = [{"item": name, "label": said(name)} for name in ITEMS + CONTROLS]
    known = [{"item": name, "label": truth(name)} for name in [*CONTROLS, "i1", "i999"]]
    votes = [each for each in VOTES if each["item"] in {"i0", "i7"}]
    found = api.aggregate(votes, controls=known, model_votes=answers)
    assert Counter(found.sources) == {"expert": 41, "both": 2, "model": 97}
    assert found.labels[found.items.index("i1")] == truth("i1")
    assert "left out 1 control" in " ".join(found.notes)


def test_a_models_label_outlasts_a_drop_and_is_marked_by_document(tmp_path):
    rows = [(n, f"Sentence {n}.", truth(n), n) for n in ITEMS + CONTROLS]
    write_rows(tmp_path / "items.csv", [("id", "text", "gpt", "document"), *rows])
    write_controls(tmp_path, len(CONTROLS))
    models = [{"name": "gpt", "predictions": "items.csv"}]
    file = write_campaign(tmp_path, models=models, policy={"target_accuracy": 0.85})
    migrated(tmp_path / "campaign.db", "pipeline")
    api.import_votes(file, VOTES)
    table = api.export_documents(file, evidence=True)
    alone = [row[0] for row in api.export(file).rows if "model" in row]
    assert [row[0] for row in table.rows if ", by a model]" in row[2]] == alone != []
    assert f"a sentence of {len(alone)} cells" in table.notes[-1]

    api.drop_item(file, "i0")
    write_rows(tmp_path / "items.csv", [("id", "text", "gpt", "document"), *reversed(rows)])
    api.undo(file, "i0")
    assert api.item_detail(file, "i0").summary.source == "both"


def test_with_several_questions_each_figure_and_sheet_names_its_own(tmp_path, capsys):
    rows = [(n, f"Sentence {n}.", truth(n), truth(n)) for n in ITEMS[:20] + CONTROLS]
    write_rows(tmp_path / "items.csv", [("id", "text"), *(row[:2] for row in rows[:20])])
    write_rows(tmp_path / "controls.csv", [("id", "text", "first", "second"), *rows[20:]])
    write_rows(tmp_path / "gpt.csv", [("id", "text", "frist", "second"), *rows])
    names = ("first", "second")
    file = write_campaign(
        tmp_path,
        task={"title": "Read", "questions": [{"name": n, "labels": ["yes", "no"]} for n in names]},
        models=[{"name": "gpt", "predictions": "gpt.csv"}],
        policy={"name": "agreement"},
    )
    assert "no column for 'first'" in str(api.check(file).notes)
    migrated(tmp_path / "campaign.db", "pipeline")
    votes = [each for each in VOTES if each["item"] not in ITEMS[20:]]
    api.import_votes(file, [each | {"question": name} for each in votes for name in names])

    command.status(file)
    shown = capsys.readouterr().out
    assert "first: 20 from people alone" in shown
    assert "second: 20 from people and models" in shown
    assert "Accuracy  first: " in shown
    api.export(file, card=tmp_path / "card.md")
    assert "second: rows labelled by people and models together | 20" in (
        (tmp_path / "card.md").read_text()
    )
    # People's votes alone are not what these labels come from.
    assert api.accuracy(file, task="second").settled is None
    assert "for the question 'first'" in api.estimate(file).notes[0]
    assert "with --task second" in api.audit_sample(file, task="second").notes[-1]
    with pytest.raises(PipelineError, match="Name the sheet's with --task"):
        api.audit(file, [{"id": "i0", "label": "no"}])


def test_aggregate_reads_a_prediction_and_not_the_right_answer_beside_it():
    answers = [{"item": name, "label": truth(name), "prediction": "yes"} for name in ITEMS]
    assert set(api.aggregate(VOTES, model_votes=answers).sources) == {"people"}


@pytest.mark.parametrize(("controls", "source"), [(CONTROLS, "both"), (CONTROLS[:2], "people")])
def test_a_model_that_scores_too_high_does_not_raise_the_mean(tmp_path, controls, source):
    rows = [(n, f"Sentence {n}.", value(n), value(n) + 0.75) for n in ITEMS[:24] + controls]
    write_rows(tmp_path / "items.csv", [("id", "text"), *(row[:2] for row in rows[:24])])
    write_rows(tmp_path / "controls.csv", [("id", "text", "label", "gpt"), *rows[24:]])
    write_rows(tmp_path / "gpt.csv", [("id", "text", "label", "gpt"), *rows])
    file = write_campaign(
        tmp_path,
        task={"title": "How good?", "type": "score", "scale": {"min": 0, "max": 8}},
        models=[{"name": "gpt", "predictions": "gpt.csv"}],
    )
    migrated(tmp_path / "campaign.db", "pipeline")
    api.import_votes(file, [{"item": r[0], "worker": w, "label": r[2]} for r in rows for w in "ab"])
    table = api.export(file, include_disputed=True)
    assert {row[table.header.index("source")] for row in table.rows} == {source}
    assert ("No model counts" in str(table.notes)) == (source == "people")
    assert fmean(row[2] for row in table.rows) == pytest.approx(4, abs=0.01)


def test_a_trainers_format_says_how_many_labels_a_model_had_a_part_in(tmp_path):
    side = {name: "left" if truth(name) == "yes" else "right" for name in ITEMS[:6] + CONTROLS}
    rows = [(name, f"Question {name}?", "A.", "B.", each) for name, each in side.items()]
    header = ("id", "text", "left", "right", "label")
    write_rows(tmp_path / "items.csv", [header[:4], *(row[:4] for row in rows[:6])])
    write_rows(tmp_path / "controls.csv", [header, *rows[6:]])
    write_rows(tmp_path / "gpt.csv", [header, *rows])
    models = [{"name": "gpt", "predictions": "gpt.csv"}]
    task = {"title": "Which?", "type": "pairwise"}
    file = write_campaign(tmp_path, task=task, models=models, policy={"name": "agreement"})
    migrated(tmp_path / "campaign.db", "pipeline")
    api.import_votes(
        file, [{"item": r[0], "worker": w, "label": r[4]} for r in rows for w in "abc"]
    )
    assert "and 6 from people and models together" in api.export_as(file, "preference").notes[-1]
