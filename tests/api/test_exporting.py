import pandas as pd
import pytest

from mturk_pipeline.api.exporting import export
from mturk_pipeline.api.importing import import_votes
from mturk_pipeline.errors import PipelineError
from tests.api.archive import archive_in
from tests.campaign.samples import AWKWARD, TASK, assert_each, campaign_in, write


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return archive_in(tmp_path_factory.mktemp("archive"))


@pytest.mark.parametrize(
    ("name", "load", "formula"),
    [
        ("out.csv", pd.read_csv, "'=1+1"),
        ("out.jsonl", lambda path: pd.read_json(path, lines=True), "=1+1"),
        ("out.parquet", pd.read_parquet, "=1+1"),
        ("out.xlsx", pd.read_excel, "=1+1"),
    ],
)
def test_an_archive_exports_in_each_format(campaign, tmp_path, name, load, formula):
    export(campaign, tmp_path / name)
    assert load(tmp_path / name)[
        ["id", "text", "label", "votes", "document"]
    ].to_numpy().tolist() == [
        ["a", AWKWARD, "normal", 2, "r1"],
        ["b", formula, "abnormal", 2, "r2"],
    ]


def test_what_is_left_out_is_noted_with_the_way_to_get_it(campaign):
    assert_each(export(campaign).notes, ("2 items", "tied", "--include-disputed"))
    assert len(export(campaign, include_disputed=True).rows) == 4


def test_the_split_and_the_card_describe_the_same_rows(campaign, tmp_path):
    table = export(campaign, include_disputed=True, test_share=0.3, card=tmp_path / "card.md")
    sides = pd.DataFrame(table.rows, columns=table.header).set_index("id")["split"]
    assert sides["b"] == sides["007"]
    assert f"| Split: test | {(sides == 'test').sum()} |" in (tmp_path / "card.md").read_text()


def test_a_bad_choice_is_refused_before_anything_is_written(campaign, tmp_path):
    for choices, cause in [
        ({"out": campaign.items}, "this is an input"),
        ({"card": campaign.file}, "is Markdown"),
        ({"test_share": 20}, "such as 0.2"),
        ({"method": "majorty"}, "majority"),
        ({"task": "rank"}, "has no rank task"),
    ]:
        with pytest.raises(PipelineError, match=cause):
            export(campaign, **{"out": tmp_path / "out.csv", **choices})
    assert not list(tmp_path.iterdir())


def test_a_comparison_has_one_row_for_an_item_with_every_types_label(tmp_path):
    campaign = campaign_in(tmp_path, controls=None, task={**TASK, "type": "compare"})
    for task, rows in {
        "classify": "item,worker,label\na,x,normal\nb,x,abnormal",
        "score": "item,worker,label\na,y,2\nb,y,6",
        "rank": "left,right,worker,label\na,b,z,b",
    }.items():
        import_votes(campaign, write(tmp_path / "votes.csv", rows), task=task)
    export(campaign, tmp_path / "out.parquet", include_disputed=True, task="score", method="mean")
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame[["label", "classify_label"]].to_numpy().tolist() == [
        [2, "normal"],
        [6, "abnormal"],
    ]
    assert frame["rank_label"][0] < frame["rank_label"][1]


def test_a_rankings_export_says_which_end_is_which(tmp_path):
    task = {"type": "rank", "title": "Clumpy?", "scale": {"low": "even", "high": "clumped"}}
    campaign = campaign_in(tmp_path, task=task, controls=None)
    import_votes(campaign, write(tmp_path / "votes.csv", "left,right,worker,label\na,b,x,b"))
    table = export(campaign, include_disputed=True)
    assert table.rows[0][2] < table.rows[1][2]
    assert "'even' near 0 to 'clumped' near 1" in table.notes[-1]
