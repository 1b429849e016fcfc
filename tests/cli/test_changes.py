import pytest

from mturk_pipeline import api
from mturk_pipeline.cli import changes
from mturk_pipeline.errors import PipelineError
from tests.collect.world import lie, truth, write_campaign, write_controls, write_items
from tests.end_to_end.commands import command


def test_a_disputed_item_is_decided_undone_dropped_and_made_a_control(tmp_path):
    write_items(tmp_path, 2)
    write_controls(tmp_path, 2)
    file = write_campaign(tmp_path, policy={"max_votes": 2})
    votes = [("i0", "ann", truth), ("i0", "bob", truth), ("i1", "ann", truth), ("i1", "bob", lie)]
    api.import_votes(file, [{"item": n, "worker": w, "label": say(n)} for n, w, say in votes])

    def labels():
        return {row[0]: row[2] for row in api.export(file).rows}

    found = command("item", "find", file, "--state", "disputed")
    assert ("i1" in found, "i0" in found) == (True, False)
    command("item", "decide", file, "i1", "YES", "--by", "Ada")
    assert labels() == {"i0": "no", "i1": "yes"}
    assert "Ada" in command("item", "show", file, "i1")
    command("item", "undo", file, "i1")
    command("item", "drop", file, "i0")
    assert labels() == {}
    command("item", "undo", file, "i0")
    command("item", "more-votes", file, "i1")
    assert api.status(file).waiting == 1
    command("item", "control", file, "i1", "yes")
    assert (labels(), api.status(file).controls) == ({"i0": "no", "i1": "yes"}, 3)


def test_one_value_makes_a_list_where_the_key_needs_one(tmp_path):
    write_items(tmp_path, 2)
    file = write_campaign(tmp_path, controls=None)
    typed = {"task.show": "text", "workers.locales": "GB", "budget": "7"}
    for key, value in typed.items():
        command("set", file, key, value)
    found = api.settings_of(file)
    assert (found.task.show, found.workers.locales, found.budget) == (("text",), ("GB",), 7)
    for value, meant in {"i1": ("i1",), "1": ("1",), "true": True}.items():
        command("set", file, "identifiers_ok", value)
        assert api.settings_of(file).identifiers_ok == meant


def test_of_several_questions_the_first_is_neither_changed_nor_shown_unsaid(tmp_path, capsys):
    write_items(tmp_path, 1)
    questions = [{"name": name, "labels": ["yes", "no"]} for name in ("polite", "useful")]
    task = {"title": "Read it", "questions": questions}
    file = write_campaign(tmp_path, controls=None, task=task, policy={"max_votes": 2})
    for name, answers in (("polite", ("yes", "yes")), ("useful", ("yes", "no"))):
        votes = [{"item": "i0", "worker": f"w{n}", "label": a} for n, a in enumerate(answers)]
        api.import_votes(file, votes, task=name)
    assert api.disputed(file).notes[-1] == (
        "No item is disputed for 'polite'. Items await an expert for 'useful'. "
        "Name another with --task."
    )
    changes.find(file, state="disputed")
    assert "for the question 'polite'" in capsys.readouterr().err
    for change in (api.decide_item, api.audit_item, api.make_control, api.make_example):
        with pytest.raises(PipelineError, match="several questions: 'polite', 'useful'"):
            change(file, "i0", "no")
    for change in (api.ask_for_votes, api.undo):
        with pytest.raises(PipelineError, match="Name one with --task"):
            change(file, "i0")
    api.drop_item(file, "i0")
    api.undo(file, "i0")
    api.decide_item(file, "i0", "no", task="useful")
    (row,) = api.export(file).rows
    assert (row[2], row[6]) == ("yes", "no")
    assert api.disputed(file).notes[-1] == "No item is disputed."
