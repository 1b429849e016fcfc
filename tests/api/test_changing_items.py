"""Changes by hand to a campaign that the real marketplace's workers have answered."""

from contextlib import closing
from itertools import combinations

import pytest

from mturk_pipeline import api
from mturk_pipeline.errors import PipelineError
from tests.collect.world import World, lie, truth, write_campaign, write_controls, write_items


def lies_on_two(name):
    return lie(name) if name in {"i0", "i1"} else truth(name)


@pytest.fixture
def world(tmp_path):
    """i0 and i1 are disputed, and i2 and i3 settled."""
    with closing(World(tmp_path, controls=6, policy={"max_votes": 2})) as world:
        world.crowd = world.new_workers(4)
        world.run({world.crowd[0]: truth, world.crowd[1]: lies_on_two})
        yield world


def ids(file, **filters):
    return [each.item.id for each in api.search_items(file, **filters).items]


def exported(file):
    return {row[0]: row[2] for row in api.export(file).rows}


def test_a_decision_names_its_author_is_never_overwritten_unseen_and_can_be_undone(world):
    file = world.file
    seen = api.next_to_review(file, skip=["i1"])
    assert (seen.summary.item.id, seen.summary.label) == ("i0", None)
    assert sorted(vote.words for vote in seen.votes) == ["no", "yes"]
    api.decide_item(file, "i0", "YES", by="Ada", seen=seen.version)
    with pytest.raises(api.Conflict, match="Ada has changed item 'i0'"):
        api.decide_item(file, "i0", "no", by="Bo", seen=seen.version)
    with pytest.raises(api.Conflict, match="another decision"):
        api.decide_item(file, "i0", "no", by="Bo")
    assert exported(file) == {"i0": "yes", "i2": "no", "i3": "yes"}
    assert ids(file, label="yes", source="expert", search="I0") == ["i0"]
    assert ids(file, label="yes", source="people", worker=world.crowd[0]) == ["i3"]
    api.undo(file, "i0", by="Bo")
    assert ids(file, state="disputed") == ["i0", "i1"]
    history = [(each.by, each.action, each.words) for each in api.item_detail(file, "i0").history]
    assert history == [("Ada", "decided", "yes"), ("Bo", "decision undone", "")]
    with pytest.raises(PipelineError, match="nothing to undo"):
        api.undo(file, "i0")


def test_undoing_a_changed_decision_brings_back_the_one_before(world):
    for answer in ("yes", "no"):
        api.decide_item(world.file, "i0", answer, seen=api.item_detail(world.file, "i0").version)
    api.undo(world.file, "i0")
    assert exported(world.file)["i0"] == "yes"
    api.undo(world.file, "i0")
    assert "i0" not in exported(world.file)


def test_a_dropped_item_stays_out_after_an_edit_and_comes_back_with_its_votes(world):
    file, before = world.file, world.status()
    api.drop_item(file, "i2")
    assert (world.status().items, world.status().votes) == (3, before.votes - 2)
    write_items(world.folder, 5)
    world.edit()
    assert (exported(file), ids(file, state="dropped")) == ({"i3": "yes"}, ["i2"])
    api.undo(file, "i2")
    assert exported(file) == {"i2": "no", "i3": "yes"}
    assert (world.status().items, world.status().votes) == (5, before.votes)


def test_further_votes_are_bought_past_the_policys_limit_but_not_during_a_pause(world):
    api.ask_for_votes(world.file, "i0", 2)
    world.poll()
    api.pause(world.file)
    assert world.poll(3) == "unfinished"
    assert world.work(world.crowd[2]) == 0
    api.resume(world.file)
    assert world.run(dict.fromkeys(world.crowd, truth)) == "done"
    found = api.item_detail(world.file, "i0")
    assert (len(found.votes), found.summary.label) == (4, "no")


def test_a_ranked_item_whose_comparisons_conflict_is_placed_among_the_others(tmp_path):
    write_items(tmp_path, 4)
    task = {"title": "Order", "type": "rank"}
    file = write_campaign(tmp_path, controls=None, task=task, policy={"comparisons": 3})
    # Everyone orders them by number, except that Bo puts i1 at the top and Cy at the bottom.
    orders = {"Ada": "3210", "Bo": "1320", "Cy": "3201"}
    pairs = [
        (w, f"i{a}", f"i{b}") for w, order in orders.items() for a, b in combinations(order, 2)
    ]
    api.import_votes(file, [{"worker": w, "left": a, "right": b, "label": a} for w, a, b in pairs])
    found = api.next_to_review(file)
    assert found.summary.item.id == "i1"
    assert [each.item.id for each in found.others] == ["i3", "i2", "i0"]
    assert "below “Sentence i3.”" in [vote.words for vote in found.votes]
    with pytest.raises(PipelineError, match="0 to 1"):
        api.decide_item(file, "i1", "3")
    api.decide_item(file, "i1", "0.99")
    assert (api.next_to_review(file), exported(file)["i1"]) == (None, 0.99)
    # A control's value is on a scale of its own, and is no label.
    api.make_control(file, "i3", "70")
    assert 0.5 < exported(file)["i3"] <= 1
    api.decide_item(file, "i3", "80")
    api.remove_control(file, "i3")
    assert 0.5 < exported(file)["i3"] <= 1


def test_written_answers_are_in_the_queue_where_they_differ(tmp_path):
    write_items(tmp_path, 2)
    file = write_campaign(tmp_path, controls=None, task={"title": "Say", "type": "text"})
    said = [("i0", "Ada", "ear"), ("i0", "Bo", "ear"), ("i1", "Ada", "eye"), ("i1", "Bo", "I")]
    api.import_votes(file, [{"item": i, "worker": w, "label": words} for i, w, words in said])
    assert api.next_to_review(file).summary.item.id == "i1"
    api.decide_item(file, "i1", "eye")
    assert (api.next_to_review(file), exported(file)["i1"]) == (None, ["eye"])


def test_a_documents_items_are_found_page_by_page_on_either_database(tmp_path, database_url):
    (tmp_path / "d.csv").write_text("id,text\na,It is red.\nb,It is blue.\nc,It is red.\n")
    file = write_campaign(
        tmp_path, controls=None, items="d.csv", documents="d.csv", database=database_url
    )
    api.decide_item(file, api.search_items(file, search="red").items[0].item.id, "no")
    first = api.search_items(file, document="c", within=2)
    (found,) = api.search_items(file, document="c", start=first.next).items
    assert (first.items, found.item.text, found.label) == ([], "It is red.", "no")
    api.undo(file, api.export(file).rows[0][0])
    assert not exported(file)


def test_the_audit_queue_follows_the_sample_and_changes_no_label(world):
    file, labels = world.file, exported(world.file)
    for name, *_ in api.audit_sample(file).rows:
        assert api.next_to_review(file, "audit").summary.item.id == name
        api.audit_item(file, name, "yes")
    assert api.next_to_review(file, "audit") is None
    assert (api.accuracy(file).audit.value, exported(file)) == (0.5, labels)


def test_an_item_becomes_a_control_or_an_example(world):
    file = world.file
    api.make_control(file, "i0", "yes")
    api.make_example(file, "i1", "yes", "It is odd.")
    assert api.settings_of(file).task.examples[0].why == "It is odd."
    (miss,) = api.worker_misses(file, world.crowd[0])
    assert (miss.control.item.id, miss.answer, miss.control.label) == ("i0", "no", "yes")
    votes = api.export_votes(file, text=True, names=True, answers=True)
    assert votes.header[-3:] == ("text", "worker_name", "answer")
    assert {row[-3:] for row in votes.rows if row[0] in {"i0", "i2"}} == {
        ("Sentence i0.", None, "yes"),
        ("Sentence i2.", None, None),
    }


def test_a_control_for_one_of_several_questions_keeps_no_worker_out(tmp_path):
    comment = {"name": "comment", "type": "text", "required": False}
    task = {
        "title": "Yes or no?",
        "questions": [{"name": "label", "labels": ["yes", "no"]}, comment],
    }
    with closing(World(tmp_path, items=7, controls=1, hit={"max_open": 1})) as world:
        world.edit(controls=None, task=task)
        api.make_control(world.file, "i0", "no")
        world.edit(added_controls="campaign-controls.jsonl")
        crowd = dict.fromkeys(world.new_workers(2), truth)
        world.run(crowd, polls=1)
        world.poll()
        assert not any("needs a new worker" in note for note in world.status().notes)
        assert world.run(crowd, polls=5) == "done"


def test_a_setting_changes_with_the_comments_kept_or_not_at_all(world):
    file = world.file
    file.write_text("# Mine\n" + file.read_text().replace("budget: 100", "budget: 100  # a grant"))
    api.change_settings(file, {"budget": "120.50", "task.title": "yes: or #no"})
    text = file.read_text()
    assert text.startswith("# Mine\nbudget: 120.50  # a grant\n")
    assert api.settings_of(file).task.title == "yes: or #no"
    for refused in ({"budget": "lots"}, {"budgte": "1"}, {"task.labels": ["a", "b"]}):
        with pytest.raises(PipelineError):
            api.change_settings(file, refused)
    assert (file.read_text(), list(world.folder.glob("*unfinished*"))) == (text, [])


@pytest.mark.parametrize("labels", ["-1, 0, +1", "True, False, NULL", "1.50, 007, 2020-1-2"])
def test_an_edit_leaves_every_other_value_as_it_was_typed(tmp_path, labels):
    write_items(tmp_path, 2)
    text = f"name: a\nitems: items.csv\ncontrols:\ntask:\n  title: T\n  labels: [{labels}]\n"
    (file := tmp_path / "campaign.yaml").write_text(f"{text}budget: 1   # all\n")
    api.change_settings(file, {"budget": "2"})
    assert file.read_text() == f"{text}budget: 2   # all\n"


def test_pages_of_items_miss_none_on_either_database(tmp_path, database_url):
    write_items(tmp_path, 12)
    write_controls(tmp_path, 2)
    file = write_campaign(tmp_path, database=database_url)
    api.decide_item(file, "i10", "no")
    found, start = [], 0
    while start is not None:
        page = api.search_items(file, search="i1", start=start, limit=1, within=4)
        found, start = found + [each.item.id for each in page.items], page.next
    assert found == ["i1", "i10", "i11"]
    api.change_settings(file, {"task.show": ["text"]})
    assert (ids(file, search="%"), ids(file, label="no")) == ([], ["i10", "c0"])
    assert api.next_to_review(file) is api.next_to_review(file, "audit") is None


def test_votes_asked_of_a_crowd_that_has_all_voted_are_explained_and_cost_no_label(world):
    before = exported(world.file)
    api.ask_for_votes(world.file, "i2")
    world.poll()
    (note,) = (each for each in world.status().notes if "needs a new worker" in each)
    assert ("undo any request" in note, "max_votes" in note) == (True, False)
    for _ in range(3):
        world.wait(days=4)
        outcome = world.poll(2)
    assert (outcome, exported(world.file)) == ("done", before)
