import re
from statistics import fmean

import pytest

from mturk_pipeline.campaign.controls import read_controls
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.crowd.examples import example_for
from mturk_pipeline.resources import bundled

EAR = bundled("config") / "ear-findings"


@pytest.fixture(scope="module")
def ear():
    return read_inputs(load_campaign(EAR))


def test_the_ear_campaign_has_nothing_to_hold_back_or_remark_on(ear):
    assert (len(ear.items), len(ear.controls), ear.held, list(ear.notes)) == (700, 300, {}, [])


def test_no_sentence_is_both_an_item_and_a_control_or_an_example(ear):
    groups = (ear.items, ear.controls, load_campaign(EAR).task.examples)
    texts = [{each.text for each in group} for group in groups]
    assert len(set.union(*texts)) == sum(map(len, texts))


def test_nothing_in_its_form_marks_a_control(ear):
    for items in (ear.items, ear.controls):
        assert all(re.fullmatch(r"s\d{4}", item.id) for item in items)
        assert all(item.text in item.context and item.document for item in items)
        assert len({item.component for item in items}) == 13
    for part in ("text", "context"):
        items, controls = (
            fmean(len(getattr(each, part)) for each in group) for group in (ear.items, ear.controls)
        )
        assert controls == pytest.approx(items, rel=0.05)


def test_the_items_truth_is_only_in_its_own_file(ear):
    assert [row.id for row in read_controls(EAR / "truth.csv")] == [item.id for item in ear.items]
    assert all("label" not in item.columns for item in ear.items)


def test_images_are_named_at_random_and_each_point_of_the_scale_has_a_control(tmp_path):
    example_for("rank").write_data(tmp_path, 12)
    controls, items = (
        read_controls(tmp_path / name, numeric=True) for name in ("controls.csv", "truth.csv")
    )
    assert sorted(control.truth for control in controls) == [1, 2, 3, 4, 5, 6, 7]
    assert [item.truth for item in items] != sorted(item.truth for item in items)
    assert controls[0].id < items[-1].id and items[0].id < controls[-1].id
