import pytest

from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.resources import bundled
from tests.campaign.samples import ITEMS, TASK, assert_each, campaign_in, draw, problems


@pytest.fixture
def read(tmp_path):
    return lambda *rows, **keys: read_inputs(campaign_in(tmp_path, *rows, **keys))


def ids(items):
    return [item.id for item in items]


def test_the_problems_of_all_files_come_in_one_pass(read):
    items = f"id,text\na,One\na,Two\nc,Known\nd,Other\ne,{'long ' * 4000}\nf,x,y"
    controls = "id,text,label\nc,Known,normal\nd,Six,normal\ng,Ten,odd"
    task = {**TASK, "template": "page.html", "examples": [{"image": "x.png", "label": "normal"}]}
    assert_each(
        problems(read, items, controls, task=task),
        ("items.csv, row 3", "already used"),
        ("items.csv, row 7", "3 cells"),
        ("items.csv, row 5", "different ids"),
        ("controls.csv, row 4", "not a label"),
        ("items.csv, row 6", "too long for a HIT"),
        ("example 1", "'x.png'"),
        ("page.html",),
    )


def test_a_repeated_text_under_another_id_is_only_a_note(read):
    inputs = read(ITEMS + "e,The cochlea is normal.\nf,There is fluid.")
    assert ids(inputs.items) == ["a", "b", "e", "f"]
    assert_each(inputs.notes, ("in 2 rows", "items.csv, row 4", "items.csv, row 2"))


def test_without_ids_a_sentence_that_is_also_a_control_is_used_as_one(read):
    inputs = read("text\nOne\nTwo\nTwo", "text,label\nTwo ,normal\nSix,abnormal")
    assert [item.text for item in inputs.items] == ["One", "Two"]
    assert inputs.items[1].id == f"{inputs.controls[0].id}-2"
    assert_each(inputs.notes, ("include 1 item", "items.csv, row 3"))


def test_one_file_may_hold_both_and_its_labelled_rows_are_the_controls(read):
    inputs = read("text,label\nOne,\nTwo,normal\nSix,\nTen,abnormal", controls="items.csv")
    assert [[each.text for each in part] for part in (inputs.items, inputs.controls)] == [
        ["One", "Six"],
        ["Two", "Ten"],
    ]


@pytest.mark.parametrize(
    "row", ["id,label\nb", "File,label\nb.png", "image,label\nb.png", "image,label\ncells/b.png"]
)
def test_a_folders_images_that_the_controls_name_are_the_controls(read, tmp_path, row):
    for name in "abc":
        draw(tmp_path / "cells" / f"{name}.png")
    inputs = read("", f"{row},normal", items="cells")
    assert ids(inputs.items) == ["a.png", "c.png"]
    assert [(each.id, each.images) for each in inputs.controls] == [("b.png", ("cells/b.png",))]


def test_a_control_that_is_not_in_the_folder_is_named(read, tmp_path):
    draw(tmp_path / "cells" / "a.png")
    assert_each(problems(read, "", "id,label\nz,normal", items="cells"), ("row 2", "'z'"))


def test_twins_are_a_seeded_share_that_new_rows_do_not_change(read):
    def twins(count, seed=0):
        rows = "id,image\n" + "".join(f"i{n},https://example.org/{n}.png\n" for n in range(count))
        inputs = read(rows, task={**TASK, "twins": 0.25}, seed=seed)
        return {item.twin_of for item in inputs.items if item.twin_of}

    assert len(twins(1000)) == pytest.approx(250, abs=45)
    assert twins(500) == twins(1000) & {f"i{n}" for n in range(500)}
    assert twins(500) != twins(500, seed=1)


def test_controls_that_stand_out_get_a_note(read):
    inputs = read("id,text,component,context\na,It is clear.,canal,It is clear. Truly.")
    assert_each(inputs.notes, ("100% of items have a context",), ("a component", "0% of controls"))
    assert_each(read(f"id,text\na,{'word ' * 40}").notes, ("200 characters",))


def test_a_label_that_no_control_has_gets_a_note(read):
    assert_each(read(ITEMS, "id,text,label\nc,It is clear.,normal").notes, ("'abnormal'",))


IDENTIFYING = (
    "id,text,context,component,private\n"
    "a,MRN 4482913,,,\nb,Clear.,Clear. Seen by Dr. Okafor.,,\ne,Thin.,,jo@example.org,\n"
    "f,Dense.,,,MRN 4482913",
    "id,text,label\nc,Scanned on 03/14/2019.,normal",
)


def test_rows_that_would_show_an_identifier_are_held_without_quoting_it(read):
    held = read(*IDENTIFYING).held
    assert_each(
        list(held.values()),
        ("items.csv, row 2", "a record number in its text", "identifiers_ok"),
        ("row 3", "a titled name in its context"),
        ("row 4", "an e-mail address in its component"),
        ("controls.csv, row 2", "a full date"),
    )
    assert not any(secret in str(held) for secret in ("4482913", "Okafor", "jo@", "14/2019"))


def test_an_id_that_is_the_identifier_is_not_quoted_either(read):
    assert "4482913" not in read("id,text\n4482913,MRN 4482913").held["4482913"]


def test_an_example_with_an_identifier_is_named_in_a_note(read):
    task = {**TASK, "examples": [{"text": "Seen by Dr. Okafor.", "label": "normal"}]}
    assert_each(read(task=task).notes, ("Example 1", "a titled name"))


def test_the_campaign_can_clear_some_rows_or_all(read):
    assert list(read(*IDENTIFYING, identifiers_ok=["a", "c"]).held) == ["b", "e"]
    assert not read(*IDENTIFYING, identifiers_ok=True).held


@pytest.mark.parametrize(
    ("shown", "held"),
    [
        ("item.text", []),
        ("item.columns.ward", []),
        ("item.columns.private", ["a"]),
        ("item['columns']['Private']", ["a"]),
        ("item.columns.values() | join", ["a"]),
    ],
)
def test_the_columns_that_a_template_shows_are_screened(read, tmp_path, shown, held):
    page = '{% extends "classify.html" %}{% block subject %}{{ SHOWN }}{% endblock %}'
    (tmp_path / "own.html").write_text(page.replace("SHOWN", shown))
    rows = "id,text,ward,private\na,It is dense.,4,MRN 4482913"
    assert list(read(rows, task={**TASK, "template": "own.html"}).held) == held


PAIRS = {"type": "pairwise", "title": "Which is better?"}


def test_a_control_is_screened_with_the_columns_that_it_takes_from_its_item(read):
    items = "id,left,right,prompt\na,A,B,Why?\nc,C,D,MRN 4482913"
    assert list(read(items, "id,left,right,label\nc,C,D,left", task=PAIRS).held) == ["c"]


def test_controls_that_lack_a_shown_column_get_a_note(read):
    inputs = read("id,left,right,prompt\na,A,B,Why?", "id,left,right,label\nc,C,D,left", task=PAIRS)
    assert any("under 'prompt', and 0% of controls" in note for note in inputs.notes)


def test_a_held_items_twin_is_held_too(read):
    rows = "id,text,image\na,MRN 4482913,https://example.org/a.png"
    assert list(read(rows, task={**TASK, "twins": 1}).held) == ["a", "a~turned"]


def test_nothing_in_the_example_campaign_is_held():
    inputs = read_inputs(load_campaign(bundled("config") / "ear-findings"))
    assert inputs.items
    assert not inputs.held


@pytest.mark.parametrize(
    ("name", "count"), [("medical-treat", 3231), ("sentence-polarity", 4999), ("rte", 800)]
)
def test_public_sets_load_as_they_are(read, data_folder, name, count):
    assert len(read(items=str(data_folder / name / "items.csv"), controls=None).items) == count
