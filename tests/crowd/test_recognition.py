"""Pages come from the real templates, and images through the marketplace's own re-encoding."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

from mturk_pipeline.crowd.clumps import draw, place_bodies
from mturk_pipeline.crowd.recognition import KnownItems, Shown, read_hit
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.pixels import for_browser
from mturk_pipeline.records import Item
from tests.questions.building import make_task

CLASSIFY = make_task("classify")


def never(address):
    raise AssertionError(f"{address} was loaded")


def recognised(page, known, fetch=never, folder=Path()):
    known_items = KnownItems(known, folder)
    return [known_items.identify(shown, fetch) for shown in read_hit(page).places]


def test_a_sentence_is_told_apart_by_its_component_and_then_its_context():
    text = "The auditory canal and internal auditory canal are normal."
    items = [
        Item("a", text, component="internal auditory canal"),
        Item("b", text, component="auditory canal"),
        Item("c", text, f"Left ear. {text}", "auditory canal"),
        Item("d", text, f"Right ear. {text}", "auditory canal"),
    ]
    assert recognised(CLASSIFY.render(items, str), items) == items


@given(st.text(min_size=1).map("x{}".format))
def test_any_text_is_recognised_after_its_trip_through_the_page(text):
    items = [Item("a", text), Item("b", "AT&T <LOD ]]> 😀 \x85 {{x}}")]
    assert recognised(CLASSIFY.render(items, str), items) == items


def test_a_recorded_sets_other_columns_may_be_shown_in_any_role():
    recorded = [
        Item(name, "Aspirin eases pain and fever.", columns={"term1": "Aspirin", "term2": term})
        for name, term in (("1", "pain"), ("2", "fever"))
    ]
    shown = [
        Item("x", recorded[1].text, component="Aspirin and fever"),
        Item("y", "pain", context=recorded[0].text),
    ]
    assert recognised(CLASSIFY.render(shown, str), recorded) == recorded[::-1]


def test_an_item_is_found_on_a_page_that_does_not_mark_its_text():
    items = [Item("a", "It is clear."), Item("b", "It is clear. Or is it?")]
    shown = Shown(surroundings="Item 1 of 3\n It is clear. Or is it? Your answer")
    assert KnownItems(items, Path()).identify(shown, never).id == "b"


def save(image, path):
    if path.stem.endswith("deep"):
        image = Image.fromarray(np.asarray(image)[..., 1].astype(np.uint16) * 200 + 900)
    exif = Image.Exif()
    exif[0x0112] = 6 if path.stem.endswith("sideways") else 1
    image.save(path, exif=exif)


@pytest.mark.parametrize("ending", [".png", ".jpg", ".webp", "-deep.png", "-sideways.jpg"])
def test_an_image_is_recognised_by_its_content_under_any_name(tmp_path, ending):
    rng = np.random.default_rng(0)
    items = [Item(str(number), images=(f"{number}{ending}",)) for number in range(3)]
    served = {}
    for item in items:
        save(draw(place_bodies(2, rng)), tmp_path / item.images[0])

    def serve(image):
        address = f"/media/{rng.integers(10**9)}"
        served[address] = for_browser((tmp_path / image).read_bytes())[0]
        return address

    page = make_task("rank").render(items[::-1], serve)
    assert recognised(page, items, served.pop, tmp_path) == items[::-1]


def test_a_turned_image_is_a_twin_and_one_hosted_elsewhere_is_never_loaded():
    item = Item("a", images=("https://images.invalid/a.png?size=2&v=1",))
    twin = Item("a~turned", images=item.images, twin_of="a")
    first, second = recognised(make_task("score").render([item, twin], str), [item, twin])
    assert (first, second.twin_of) == (item, "a")


def test_an_unknown_sentence_or_image_is_refused(tmp_path):
    for colour in ("red", "blue"):
        Image.new("RGB", (9, 9), colour).save(tmp_path / f"{colour}.png")
    known_items = KnownItems([Item("a", "Known."), Item("b", images=("red.png",))], tmp_path)
    for shown in (Shown(text="Unknown."), Shown(images=("/media/1",))):
        with pytest.raises(PipelineError, match="which the crowd does not know"):
            known_items.identify(shown, lambda _: (tmp_path / "blue.png").read_bytes())


def test_a_page_that_is_not_a_campaigns_is_refused():
    with pytest.raises(PipelineError, match="cannot read a HIT"):
        read_hit("<form><input name=colour></form>")
