import hashlib
import random

import pytest
from PIL import Image

from mturk_pipeline.campaign.image_checks import check_images
from mturk_pipeline.records import Item
from tests.campaign.samples import assert_each, campaign_in, problems

SITE = "https://images.invalid"
LABELS = ["normal", "abnormal"]


def remote(pattern, numbers):
    def item(n):
        name = hashlib.sha256(bytes([n])).hexdigest()[:12]
        word = "".join(random.Random(n).choices("klmnopqr", k=7))
        address = pattern.format(
            n=n, label=LABELS[n % 2], code="xy"[n % 2], digit=n % 2, hash=name, word=word
        )
        return Item(f"i{n}", images=(address,), truth=LABELS[n % 2])

    return [item(n) for n in numbers]


def local(folder, name, sizes):
    for n, size in enumerate(sizes):
        Image.new("L", size).save(folder / name.format(n))
    return [Item(f"{name}{n}", images=(name.format(n),)) for n in range(len(sizes))]


@pytest.mark.parametrize(
    ("of_items", "of_controls", "cause"),
    [
        ("/all/{n}.png", "/gold/{label}/{n}.png", "holds its answer"),
        ("/{label}s/{n}.png", "/{label}s/{n}.png", "holds its answer"),
        ("/{code}/{n}.png", "/{code}/{n}.png", "sorted by answer"),
        ("/{digit}/{n}.png", "/{digit}/{n}.png", "sorted by answer"),
        ("/all/{n}.png", "/gold/{n}.png", "which is the control"),
        ("/all/i{n}.png", "/all/c{n}.png", "which is the control"),
        ("/{hash}.png", "/{hash}.jpg", "which is the control"),
        ("/{word}.png", "/{word}_check.png", "the word 'check'"),
        ("/{n}.png", "/{n}.png?known=1", "which is the control"),
    ],
)
def test_an_address_that_gives_a_control_away_is_refused(tmp_path, of_items, of_controls, cause):
    items, controls = (
        remote(SITE + of_items, range(100)),
        remote(SITE + of_controls, range(100, 112)),
    )
    assert cause in problems(check_images, campaign_in(tmp_path), iter(items), controls)[0]


@pytest.mark.parametrize(
    "pattern", ["/{n}.png", "/{hash}/{hash}.jpg?v={n}", "/{word}.png", "/normal-or-abnormal/{n}"]
)
def test_addresses_of_one_kind_pass_in_one_reading(tmp_path, pattern):
    items = iter(remote(SITE + pattern, range(100)))
    check_images(campaign_in(tmp_path), items, remote(SITE + pattern, range(100, 112)))
    assert next(items, None) is None


VARIED = [(40 + n, 70 - n) for n in range(30)]


@pytest.mark.parametrize(
    ("item_sizes", "name", "sizes", "cause"),
    [
        ([(8, 8)] * 5, "c{}.jpg", [(8, 8)], "the format 'JPEG'"),
        ([(8, 8)] * 5, "c{}.png", [(8, 8), (9, 8)], "the size '9 x 8'"),
        (VARIED, "c{}.png", [(50, 50)] * 4, "the size '50 x 50'"),
        (VARIED, "c{}.png", [(8, 8), (9, 9)], "the size '8 x 8'"),
    ],
)
def test_controls_of_their_own_format_or_size_are_refused(tmp_path, item_sizes, name, sizes, cause):
    items, controls = local(tmp_path, "i{}.png", item_sizes), local(tmp_path, name, sizes)
    assert_each(problems(check_images, campaign_in(tmp_path), items, controls), (cause,))


def test_sizes_that_vary_anyway_and_formats_that_are_served_alike_pass(tmp_path):
    controls = local(tmp_path, "gold{}.bmp", [(50, 51), (52, 49), (47, 55)])
    assert check_images(campaign_in(tmp_path), local(tmp_path, "{}.png", VARIED), controls) is None


@pytest.mark.parametrize(
    "keys", [{"public_url": "https://label.invalid"}, {"marketplace": "https://market.invalid"}]
)
def test_http_images_are_refused_only_on_an_https_site(tmp_path, keys):
    items = remote("http://images.invalid/{n}.png", range(3))
    check_images(campaign_in(tmp_path), items, [])
    assert_each(problems(check_images, campaign_in(tmp_path, **keys), items, []), ("3 images",))
