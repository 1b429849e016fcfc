"""Newer tables, and more documents or images."""

import io

import pytest
from PIL import Image

from mturk_pipeline import api
from tests.collect.world import write_campaign, write_controls, write_items, write_rows
from tests.console.test_pages import client_of


def table(*numbers, more=""):
    return "id,text\n" + "".join(f"i{n},Sentence i{n}.\n" for n in numbers) + more


def image(shade):
    Image.new("L", (4, 4), shade).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def send(client, files, key="items", **fields):
    files = [("files", each) for each in files.items()]
    return client.post(f"{client.url}/files", data={"key": key, **fields}, files=files)


def agree(client, files, key="items"):
    """Returns the question, which by itself must change nothing."""
    before = contents(client.home)
    asked = send(client, files, key)
    assert (asked.status_code, contents(client.home)) == (428, before), asked.text
    assert send(client, files, key, agreed=asked.json()["confirm"]).is_success
    return asked.json()["confirm"]


def refusal(client, files, key="items"):
    before = contents(client.home), ids(client)
    reply = send(client, files, key)
    assert (reply.status_code, contents(client.home), ids(client)) == (400, *before)
    return reply.text


def contents(folder):
    paths = (each for each in folder.rglob("*") if ".db" not in each.name)
    return {each: each.is_file() and each.read_bytes() for each in paths}


def ids(client):
    return [each.item.id for each in api.search_items(client.file).items]


@pytest.fixture
def client(tmp_path):
    write_items(tmp_path, 4)
    write_controls(tmp_path, 2)
    file = write_campaign(tmp_path)
    api.import_votes(file, [{"item": f"i{n}", "worker": "w", "label": "yes"} for n in (0, 1)])
    with client_of(tmp_path, file) as client:
        yield client


def test_a_newer_table_is_counted_first_and_loses_no_file_or_vote(client):
    earlier = (client.home / "items.csv").read_bytes()
    newer = {"../${HOME}.csv": table(0, 2, 4, 5, more="i3,Corrected.\n")}
    question = agree(client, newer)
    assert "adds 2 items and removes 1. It corrects 1 item." in question
    assert "budget of $100.00" in question
    assert ids(client)[:5] == ["i0", "i2", "i4", "i5", "i3"]
    assert api.settings_of(client.file).items.parent == client.home
    assert "same as the table in use" in refusal(client, newer)
    assert (client.home / "items.csv").read_bytes() == earlier
    agree(client, {"items.csv": earlier})
    assert len(api.item_detail(client.file, "i1").votes) == 1


def test_a_refused_table_changes_nothing(client):
    for content, cause in [
        (table(1, more="i0,Reworded.\n"), "new.csv: 'i0' has changed"),
        (table(8, 9), "none of the earlier items"),
        ("text" + ",c" * 2500 + "\na\n", "2,000"),
        (image(0), "new.csv"),
    ]:
        assert cause in refusal(client, {"new.csv": content})
    assert "one table" in refusal(client, {"a.csv": table(0), "b.csv": table(1)})
    assert "no such file" in refusal(client, {"a.csv": table(0)}, "task.template")


def test_new_controls_replace_the_earlier_table(client):
    truth = api.item_detail(client.file, "c0").summary.words
    rows = (
        f"id,text,label\nc0,Sentence c0.,{'no' if truth == 'yes' else 'yes'}\ni3,Sentence i3.,no\n"
    )
    question = agree(client, {"c.csv": rows}, "controls")
    assert "0 items and removes 0. It adds 1 control, removes 1 and corrects 1" in question
    assert api.item_detail(client.file, "c0").summary.words != truth


def test_documents_are_added_and_components_replaced(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("The heart is large. The lungs are clear.")
    write_rows(tmp_path / "parts.csv", [("component", "terms"), ("heart", "heart")])
    file = api.init(tmp_path, documents=tmp_path / "notes", components=tmp_path / "parts.csv").file
    with client_of(tmp_path, file) as client:
        assert "More documents" in client.get(f"{client.url}/files").text
        assert "another file named a.txt" in refusal(client, {"a.txt": "Other."})
        assert "b.png is not a .txt" in refusal(client, {"b.png": image(0)})
        assert refusal(client, {"b.pdf": "No PDF."}).startswith("notes/b.pdf")
        more = {"a.txt": (tmp_path / "notes/a.txt").read_text(), "b.txt": "The heart is small."}
        assert "adds 1 item and removes 0" in agree(client, more)
        parts = {"parts.csv": "component,terms\nheart,heart\nlungs,lungs\n"}
        assert "adds 1 item and removes 0" in agree(client, parts, "components")
        assert len(ids(client)) == 3


def test_images_are_added_beside_a_control_that_names_its_path(tmp_path):
    (tmp_path / "scans").mkdir()
    for shade in range(2):
        (tmp_path / f"scans/{shade}.png").write_bytes(image(shade))
    write_rows(tmp_path / "controls.csv", [("image", "label"), ("scans/0.png", "yes")])
    file = write_campaign(tmp_path, items="scans", marketplace="local")
    api.import_votes(file, [{"item": "1.png", "worker": "w", "label": "yes"}])
    with client_of(tmp_path, file) as client:
        assert "3.png" in refusal(client, {"2.png": image(2), "3.png": "No image."})
        assert "adds 1 item and removes 0. Spending" in agree(client, {"2.png": image(2)})
        assert "2.png" in ids(client)


def test_files_outside_the_folder_are_not_written_to_or_shown(tmp_path):
    (home := tmp_path / "study").mkdir()
    (outside := tmp_path / "outside").mkdir()
    write_items(outside, 2)
    (outside / "0.png").write_bytes(image(0))
    before = contents(outside)
    file = write_campaign(home, items="../outside", controls=None, marketplace="local")
    with client_of(home, file) as client:
        assert "not a folder inside" in refusal(client, {"1.png": image(1)})
        write_campaign(home, items="../outside/items.csv", controls=None, marketplace="local")
        assert "outside the" in refusal(client, {"a.csv": "id,image\n1,../outside/0.png\n"})
        agree(client, {"items.csv": table(0, 1, 2)})
        assert api.settings_of(client.file).items.parent == home
    assert contents(outside) == before
