"""Small campaigns and tables for tests."""

import csv
import io

import openpyxl
import pytest
import yaml
from PIL import Image

from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.errors import InputError

AWKWARD = "AT&T <LOD and BP >140 ]]> 😀 µg ${x} {{x}}"
ITEMS = "id,text\na,The cochlea is normal.\nb,The ossicles are eroded.\n"
CONTROLS = "id,text,label\nc,The canal is clear.,normal\nd,There is fluid.,abnormal\n"
TASK = {"title": "Normal?", "labels": ["normal", "abnormal"]}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def draw(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.effect_noise((16, 16), 50).save(path)
    return path


def campaign_in(folder, item_rows=ITEMS, control_rows=CONTROLS, **keys):
    write(folder / "items.csv", item_rows)
    write(folder / "controls.csv", control_rows)
    usual = {"name": "ears", "items": "items.csv", "controls": "controls.csv", "budget": 10}
    text = yaml.safe_dump({**usual, "task": TASK, **keys})
    return load_campaign(write(folder / "campaign.yaml", text))


def problems(read, *arguments, **options):
    with pytest.raises(InputError) as caught:
        read(*arguments, **options)
    return list(caught.value.problems)


def assert_each(messages, *wanted):
    """One message for each entry of `wanted`, in order, which holds all of that entry's parts."""
    assert len(messages) == len(wanted), messages
    for message, parts in zip(messages, wanted, strict=True):
        for part in parts:
            assert part in message
