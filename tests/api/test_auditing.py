import pandas as pd
import pytest

from mturk_pipeline.api.experts import accuracy, audit, audit_sample, decide
from mturk_pipeline.api.exporting import export
from mturk_pipeline.cli import experts as command
from mturk_pipeline.cli.status import status
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Vote
from tests.campaign.samples import TASK, as_csv, campaign_in, write
from tests.stored import add_votes


@pytest.fixture
def campaign(tmp_path):
    """Two workers call all 40 items and 12 controls normal."""
    items = [(f"i{n}", f"Item {n}.") for n in range(40)]
    controls = [(f"c{n}", f"Control {n}.", "normal") for n in range(12)]
    campaign = campaign_in(
        tmp_path, as_csv([("id", "text"), *items]), as_csv([("id", "text", "label"), *controls])
    )
    add_votes(campaign, [Vote(row[0], w, "normal") for row in items + controls for w in "ab"])
    return campaign


def test_a_blind_sample_goes_out_and_comes_back_as_an_exact_interval(campaign, tmp_path, capsys):
    command.audit(campaign.file, path := tmp_path / "sample.csv", size=20)
    sheet = pd.read_csv(path, dtype=str)
    assert list(sheet) == ["id", "text", "label"]
    assert sheet["label"].isna().all()
    sheet["label"] = ["Abnormal"] * 2 + ["normal"] * 18
    sheet.to_csv(path, index=False)
    before = export(campaign).rows

    command.audit(campaign.file, answers=path)
    interval = "90.0% (90% interval 71.7% to 98.2%)"
    assert interval in capsys.readouterr().out
    assert audit(campaign, path).wrong == tuple(sheet["id"][:2])
    assert export(campaign).rows == before
    assert str(accuracy(campaign).audit) == interval
    status(campaign.file)
    shown = capsys.readouterr().out
    assert interval in shown
    assert "estimated from the votes and 12 controls" in shown

    more = {row[0] for row in audit_sample(campaign, size=30).rows}
    assert len(more) == 10
    assert more.isdisjoint(sheet["id"])
    with pytest.raises(PipelineError, match="labels would be lost"):
        audit_sample(campaign, path)


def test_correcting_the_errors_that_an_audit_found_leaves_its_figure_alone(campaign):
    names = [row[0] for row in audit_sample(campaign, size=10).rows]
    errors = [{"id": name, "label": "abnormal"} for name in names[:3]]
    audit(campaign, errors + [{"id": name, "label": "normal"} for name in names[3:]])
    decide(campaign, errors)
    assert accuracy(campaign).audit.value == 0.7
    assert not audit_sample(campaign, size=10).rows


def test_a_sheet_without_answers_stores_nothing(campaign, tmp_path):
    with pytest.raises(PipelineError, match="no row has a label"):
        audit(campaign, write(tmp_path / "back.csv", "id,label\ni1,"))
    assert accuracy(campaign).audit is None


@pytest.mark.parametrize(
    ("task", "message"), [(TASK, "no item is settled"), ({**TASK, "type": "rank"}, "for classes")]
)
def test_there_is_nothing_to_audit_before_any_votes_or_among_ranks(tmp_path, task, message):
    with pytest.raises(PipelineError, match=message):
        audit_sample(campaign_in(tmp_path, controls=None, task=task))
