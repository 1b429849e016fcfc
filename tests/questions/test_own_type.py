"""A question type from outside the package goes through the whole pipeline."""

import math
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median_low
from threading import Event
from typing import ClassVar

import numpy as np
import pytest
from pydantic import Field, create_model

from mturk_pipeline import api
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.questions import registry
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import Consensus
from tests.campaign.samples import as_csv, campaign_in, write
from tests.console.test_pages import client_of


class Colour(Question):
    """An answer is a colour, as its red, green and blue from 0 to 255."""

    type: str = "colour"
    within: float = 40
    """Colours this near to each other agree."""

    template: ClassVar = Path(__file__).with_name("colour.html")
    methods: ClassVar = {"median": None}
    plain_method: ClassVar = "median"

    def read_cell(self, text):
        if not re.fullmatch("#[0-9a-fA-F]{6}", text):
            raise ValueError("is no colour. Write one such as #ff8000.")
        return tuple(bytes.fromhex(text[1:]))

    def read_field(self, text, item):
        return self.read_cell(text)

    def as_text(self, value):
        return f"#{bytes(value).hex()}"

    def credit(self, value, truth):
        return float(math.dist(value, truth) <= self.within)

    def chance(self, truths):
        return 0.02

    def further_votes(self, values, rule):
        agreeing = sum(self.credit(value, middle(values)) for value in values)
        if len(values) >= rule.min_votes and agreeing >= rule.agreement * len(values):
            return 0
        return max(rule.min_votes - len(values), 1) if len(values) < rule.max_votes else None

    def aggregate(self, votes, method):
        values = [middle(each) for each in votes.by_item()]
        return Consensus(values=values, weight=np.ones(len(votes.workers)))

    def guess(self, item, chance):
        return tuple(chance.randbytes(3))


def middle(colours):
    return tuple(map(median_low, zip(*colours, strict=True)))


COLOURS = {"grass": "#20c020", "sky": "#60a0ff", "coal": "#101010", "snow": "#fafafa"}
CONTROLS = as_csv([("id", "text", "shade"), ("k1", "Blood", "#C00000"), ("k2", "Lemon", "#ffff00")])
ITEMS = as_csv([("id", "text"), *((name, name.title()) for name in COLOURS)])
TASK = {"title": "Which colour?", "questions": [{"name": "shade", "type": "colour", "within": 30}]}


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    """Through an entry point, as an installed package would."""
    write(tmp_path / "colours-1.dist-info" / "METADATA", "Name: colours\nVersion: 1\n")
    entry = f"[{registry.ENTRY_POINTS}]\ncolour = colours:Colour\n"
    write(tmp_path / "colours-1.dist-info" / "entry_points.txt", entry)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "colours", sys.modules[__name__])
    monkeypatch.setattr(registry, "_types", dict(registry._types))
    monkeypatch.setattr(registry, "_unusable", {})
    registry._register_entry_points.cache_clear()


def test_it_is_checked_previewed_imported_run_exported_and_reported(tmp_path):
    campaign = campaign_in(tmp_path, ITEMS, CONTROLS, task=TASK, poll_seconds=0.1)
    assert api.check(campaign).controls == 2
    assert 'name="shade_1"' in api.preview(campaign).html

    votes = [{"item": "snow", "worker": name, "label": "#FAFAFA"} for name in ("ann", "bob")]
    assert api.import_votes(campaign, votes).added == 2

    truth, over = (
        write(tmp_path / "truth.csv", as_csv([("id", "shade"), *COLOURS.items()])),
        Event(),
    )
    with ThreadPoolExecutor() as pool:

        def send_crowd(link):
            crowd = pool.submit(
                api.simulate_crowd, campaign, link.url, truth=truth, workers=9, stop=over
            )
            crowd.add_done_callback(lambda _: over.set())

        outcomes = api.run(campaign, until_done=True, on_link=send_crowd, interrupt=over)
        over.set()
    assert outcomes == {"ears": "done"}

    table = api.export(campaign, out := tmp_path / "labels.csv")
    assert table.header[2:] == ("shade", "shade_state", "shade_support", "shade_source")
    assert {row[0]: f"#{bytes(row[2]).hex()}" for row in table.rows} == COLOURS
    assert "grass,Grass,#20c020,settled,,people" in out.read_text()
    assert api.report(campaign).figures["tasks"]["shade"]["labels"]["labelled"] == 4


def test_an_expert_types_its_answer_in_the_console_though_it_has_labels(tmp_path):
    labels = (tuple[str, ...], ("matt", "gloss"))
    registry.register(create_model("Paint", __base__=Colour, type=(str, "paint"), labels=labels))
    task = {"title": "Which paint?", "questions": [{"name": "shade", "type": "paint"}]}
    campaign = campaign_in(tmp_path, ITEMS, CONTROLS, task=task, policy={"max_votes": 2})
    votes = {"ann": "#000000", "bob": "#ffffff"}.items()
    api.import_votes(campaign, [{"item": "snow", "worker": w, "label": v} for w, v in votes])
    with client_of(tmp_path, campaign.file) as client:
        assert '<input type="text" name="answer"' in client.get(f"{client.url}/review").text
        answer = {"item": "snow", "question": "shade", "answer": "#fafafa"}
        client.post(f"{client.url}/review", data=answer)
    assert api.export(campaign).rows[0][2:4] == ([250, 250, 250], "expert")


def test_its_own_keys_and_cells_are_checked(tmp_path):
    with pytest.raises(InputError, match=r"row 2: is no colour"):
        api.check(campaign_in(tmp_path, ITEMS, "id,text,shade\nk,Blood,red", task=TASK))
    question = {"name": "shade", "type": "colour", "witin": 30}
    with pytest.raises(InputError, match="Did you mean 'within'"):
        campaign_in(tmp_path, task=TASK | {"questions": [question]})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"type": (str, "hue"), "within": (float, ...)}, "no default for within"),
        ({"type": (str, "score")}, "'score', which is taken"),
        ({"type": (str, "hue"), "scale": (float, 1)}, "`scale` that is no `Scale`"),
        ({"type": (str, "hue"), "__base__": Question}, "lacks aggregate, chance"),
    ],
)
def test_a_type_that_cannot_work_is_refused(fields, message):
    with pytest.raises(PipelineError, match=message):
        registry.register(create_model("Hue", **{"__base__": Colour} | fields))


def test_a_notebooks_cell_that_registers_a_type_can_be_run_again():
    for _ in range(2):
        hue = registry.register(create_model("Hue", __base__=Colour, type=(str, "hue")))
    assert registry.question_type("hue") is hue


@pytest.mark.parametrize("kind", [Path, str])
def test_a_template_that_was_not_installed_is_named(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(Colour, "template", kind(tmp_path / "colour.html"))
    with pytest.raises(InputError, match="Colour has no template"):
        campaign_in(tmp_path, task=TASK)


def test_a_broken_package_stops_only_the_campaigns_that_use_it(tmp_path):
    with (tmp_path / "colours-1.dist-info" / "entry_points.txt").open("a") as file:
        file.write("hue = hues:Hue\n")
    assert api.check(campaign_in(tmp_path, ITEMS, CONTROLS, task=TASK)).controls == 2
    with pytest.raises(InputError, match=r"'hue' cannot be loaded.*No module named 'hues'"):
        campaign_in(tmp_path, task={"title": "Which hue?", "type": "hue"})


def test_its_limits_on_labels_hold_in_a_task_without_questions(tmp_path):
    labels = (tuple[str, ...], Field((), max_length=1))
    registry.register(create_model("Hue", __base__=Colour, type=(str, "hue"), labels=labels))
    with pytest.raises(InputError, match=r"in task\.labels: .* at most 1"):
        campaign_in(tmp_path, task={"title": "Which hue?", "type": "hue", "labels": ["a", "b"]})


def test_a_campaign_whose_package_is_gone_asks_for_it(tmp_path):
    campaign = campaign_in(tmp_path, ITEMS, CONTROLS, task=TASK)
    api.import_votes(campaign, [{"item": "snow", "worker": "ann", "label": "#FAFAFA"}])
    del registry._types["colour"]
    for call in (api.status, api.stop):
        with pytest.raises(PipelineError, match="install the package that adds it"):
            call(campaign.file)
    with pytest.raises(PipelineError, match="install the packages that it was run with"):
        api.status(campaign_in(tmp_path))


def test_it_has_no_sample_campaign(tmp_path):
    with pytest.raises(PipelineError, match="no sample campaign for 'colour'"):
        api.init(tmp_path / "study", task="colour")
