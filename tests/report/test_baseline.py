import pytest

from mturk_pipeline.errors import PipelineError
from mturk_pipeline.report.baseline import read_baseline
from tests.questions.building import make_campaign, make_controls
from tests.report.simulating import make_results


@pytest.fixture
def read(tmp_path):
    def read(text, type_name="classify"):
        path = tmp_path / "baseline.csv"
        path.write_text(text, encoding="utf-8")
        controls = make_controls(["normal", "normal"])
        return read_baseline(path, make_results((), controls, campaign=make_campaign(type_name)))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,label,probability\nc0,abnormal,0.9\ni7,whatever,0.1\n",
        "\ufeffItem;Label\r\n c0 ;ABNORMAL \r\n",
        "text,label\nControl 0.,abnormal\nAn item.,normal\n",
        "id,label,prediction\nc0,normal,abnormal\n",
    ],
)
def test_a_baseline_gives_each_control_a_label_as_the_campaign_spells_it(read, text):
    assert read(text) == {"c0": "abnormal"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\nc0,odd\n", "row 2: 'odd' is not a label"),
        ("id,label\nc0,normal\nc0,abnormal\n", "row 3: 'c0' has another label above"),
        ("id,guess\nc0,normal\n", "no 'label' column"),
        ("id,label\ni0,normal\n", "no id is that of a control"),
    ],
)
def test_a_baseline_that_cannot_be_scored_is_refused(read, text, message):
    with pytest.raises(PipelineError, match=message):
        read(text)


def test_a_baseline_needs_classes(read):
    with pytest.raises(PipelineError, match="needs a question with classes"):
        read("id,label\nc0,3\n", "score")
