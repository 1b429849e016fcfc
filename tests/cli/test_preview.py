import shutil
import sys
import webbrowser
from pathlib import Path

import pytest

from mturk_pipeline.cli.starting import preview
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.resources import bundled


@pytest.fixture
def campaign(tmp_path):
    return shutil.copytree(bundled("config") / "ear-findings", tmp_path / "ear") / "campaign.yaml"


@pytest.fixture
def opened(monkeypatch, tmp_path):
    addresses = []
    monkeypatch.setattr(webbrowser, "open", addresses.append)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    return addresses


def test_the_page_goes_to_a_file_or_a_pipe_without_opening(campaign, tmp_path, capsys, opened):
    preview(campaign, out=tmp_path / "hit.html")
    preview(campaign)
    assert capsys.readouterr().out.strip() == (tmp_path / "hit.html").read_text()
    assert opened == []


def test_at_a_terminal_the_page_opens_in_a_browser(campaign, monkeypatch, opened):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    preview(campaign)
    assert 'name="label_3"' in Path(opened[0].removeprefix("file://")).read_text()


def test_a_preview_is_not_written_over_the_campaign(campaign):
    with pytest.raises(PipelineError, match="is an input"):
        preview(campaign, out=campaign)


def test_a_preview_is_not_written_over_the_database(campaign):
    database = campaign.with_name("campaign.db")
    database.write_text("votes")
    with pytest.raises(PipelineError, match=r"end its name in \.html"):
        preview(campaign, out=database)
    assert database.read_text() == "votes"
