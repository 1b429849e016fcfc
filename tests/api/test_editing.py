"""Controls and examples that are made of items."""

import pytest

from mturk_pipeline import api
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.writing import write_table
from mturk_pipeline.voters import prompts
from tests.collect.world import write_campaign, write_items
from tests.databases import migrated

TASK = {"title": "Yes or no?", "labels": ["yes", "no"]}
NAMED = "Seen by Dr. Okafor."


@pytest.fixture
def folder(tmp_path):
    write_items(tmp_path, 4)
    migrated(tmp_path / "campaign.db", "pipeline")
    return tmp_path


def truths(file):
    return read_inputs(load_campaign(file)).truths.get("label", {})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.xlsx", None),
        ("c.parquet", None),
        ("c.json", b'[{"id": "c", "text": "One.", "label": "no", "n": 1e3}]'),
        ("c.csv", "From the ward\nid;text;expert1;expert2\nc;Café.;no;no\n".encode("utf-16")),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_control_is_added_to_those_of_any_format_and_their_file_is_untouched(
    folder, name, content
):
    if content:
        (folder / name).write_bytes(content)
    else:
        write_table(["id", "text", "label"], [["c", "One.", "no"]], folder / name)
    before = (folder / name).read_bytes()
    api.make_control(file := write_campaign(folder, controls=name), "i1", "YES")
    assert (truths(file), (folder / name).read_bytes()) == ({"c": "no", "i1": "yes"}, before)


def test_a_control_keeps_its_answers_when_its_id_is_given_as_a_number(folder):
    (folder / "items.csv").write_text("id,text\n1,One.\n2,Two.\n")
    questions = [{"name": name, "labels": ["yes", "no"]} for name in "ab"]
    file = write_campaign(folder, controls=None, task={"title": "Say", "questions": questions})
    api.make_control(file, 1, "yes", task="a")
    api.make_control(file, 1, "no", task="b")
    assert read_inputs(load_campaign(file)).truths == {"a": {"1": "yes"}, "b": {"1": "no"}}
    api.remove_control(file, 1)
    assert not load_campaign(file).has_controls


def test_a_control_can_be_taken_back_and_does_not_stand_in_the_way_of_other_labels(folder):
    file = write_campaign(folder, controls=None)
    api.make_control(file, "i0", "no")
    api.make_control(file, "i1", "yes")
    api.change_settings(file, {"task.labels": ["no", "maybe"]})
    assert truths(file) == {"i0": "no"}
    for name in ("i0", "i1"):
        api.remove_control(file, name)
    assert (api.item_detail(file, "i0").summary.state, api.status(file).items) == ("waiting", 4)
    assert not load_campaign(file).has_controls


def test_a_control_made_of_a_documents_item_keeps_its_text_when_the_document_changes(folder):
    (report := folder / "reports/a.txt").parent.mkdir()
    report.write_text(f"{NAMED} The lungs are clear.")
    (file := folder / "campaign.yaml").write_text(
        f"name: a\ndocuments: reports\nbudget: 1\ntask: {TASK}\n"
    )
    item = api.search_items(file).items[0].item
    api.make_control(file, item.id, "yes")
    report.write_text("The heart is large. The lungs are clear.")
    (control,) = read_inputs(load_campaign(file)).controls
    assert (control.id, control.text, control.context) == (item.id, item.text, item.context)
    assert "Okafor" not in (folder / "campaign-controls.jsonl").read_text()


def test_an_example_is_held_or_cleared_as_its_item_is(folder):
    (folder / "items.csv").write_text(f"id,text\na,{NAMED}\nb,Dr. Pepper is a drink.\nc,Clear.\n")
    examples = [{"text": NAMED, "label": "no"}]
    file = write_campaign(
        folder, controls=None, identifiers_ok=["b"], task=TASK | {"examples": examples}
    )
    for item, why, cause in (("a", "", "is held"), ("c", "Ask Dr. Okafor.", "Reword it")):
        with pytest.raises(PipelineError, match=cause):
            api.make_example(file, item, "no", why)
    api.make_example(file, "b", "no")
    with pytest.raises(PipelineError, match="is an example"):
        api.make_control(file, "b", "no")
    task, item = load_campaign(file).task, api.item_detail(file, "c").summary.item
    assert [each.text for each in task.shown_examples] == ["Dr. Pepper is a drink."]
    assert "Okafor" not in api.preview(file).html + str(prompts.messages(task, task.asked[0], item))


def test_an_example_beside_documents_is_masked_and_its_spans_follow(folder):
    example = {"text": f"{NAMED} Clear.", "label": '[[20, 25, "good"]]'}
    task = {"title": "Mark", "type": "spans", "labels": ["good"], "examples": [example]}
    (file := folder / "campaign.yaml").write_text(
        f"name: a\ndocuments: items.csv\nbudget: 1\ntask: {task}\n"
    )
    task = load_campaign(file).task
    (shown,), (question,) = task.shown_examples, task.asked
    ((start, end, _),) = question.read_cell(task.answer_of(shown, question))
    assert ("Okafor" in shown.text, shown.text[start:end]) == (False, "Clear")
