import pytest
from PIL import Image

from mturk_pipeline.api.previewing import preview
from mturk_pipeline.errors import PipelineError

CAMPAIGN = """
name: cells
items: items.csv
controls: controls.csv
budget: 1
task:
  type: compare
  title: How clumpy?
  labels: [even, clumpy]
  examples: [{image: stack, label: 7}]
"""


@pytest.fixture
def campaign(tmp_path):
    (tmp_path / "stack").mkdir()
    for shade, name in enumerate(["b", "c", "low", "mid", "high", "stack/1", "stack/2"]):
        Image.new("L", (8, 8), shade).save(tmp_path / f"{name}.png")
    Image.new("CMYK", (8, 8)).save(tmp_path / "a.tif")
    (tmp_path / "items.csv").write_text("id,image\na,a.tif\nb,b.png\nc,c.png\n")
    (tmp_path / "controls.csv").write_text(
        "id,image,label\nx,low.png,1\ny,mid.png,3\nz,high.png,7\n"
    )
    (tmp_path / "campaign.yaml").write_text(CAMPAIGN)
    return tmp_path / "campaign.yaml"


@pytest.mark.parametrize("task", ["classify", "score", "rank"])
def test_a_preview_holds_its_local_images_and_writes_nothing(campaign, page, task):
    before = set(campaign.parent.iterdir())
    shown = preview(campaign, task=task)
    page.set_content(shown.html)
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [8] * 5
    assert page.locator("form").get_attribute("data-task") == shown.task == task
    assert page.get_by_text("This is a preview").is_visible()
    assert {"a", "b", "c"} & set(shown.items)
    assert set(campaign.parent.iterdir()) == before


def test_a_task_that_the_campaign_lacks_is_refused(campaign):
    with pytest.raises(PipelineError, match="no sort task"):
        preview(campaign, task="sort")
