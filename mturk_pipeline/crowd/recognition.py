"""Read a HIT's page, and tell which items it shows from their words or images."""

import html
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mturk_pipeline.crowd.markup import choices, parse, text_of, with_class
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.records import Item

THUMBNAIL = (24, 24)
# The marketplace may re-encode an image, which moves a thumbnail's levels (0 to 255) a little.
SAME_IMAGE_WITHIN = 4

Fetch = Callable[[str], bytes]


@dataclass(frozen=True, slots=True, kw_only=True)
class Shown:
    """One item as the page shows it, which is without its id."""

    text: str = ""
    component: str = ""
    # Every word around the item, the two above included.
    surroundings: str = ""
    # The address of its image, or of each frame.
    images: tuple[str, ...] = ()
    turned: bool = False


@dataclass(frozen=True, slots=True)
class Hit:
    # Of its form's fields.
    names: Collection[str]
    places: Sequence[Shown]
    # The values that each field with a fixed choice allows.
    choices: Mapping[str, Sequence[str]]


def read_hit(html: str) -> Hit:
    for form in parse(html, only="form").iter("form"):
        if form.get("data-task") and (places := with_class(form, "item")):
            names = {each.attrib["name"] for each in form.iterfind(".//*[@name]")}
            return Hit(names, [_shown(each) for each in places], choices(form))
    raise PipelineError(
        "The crowd cannot read a HIT on the site. It reads the built-in pages, and templates "
        "that extend them. Rehearse without task.template, on a marketplace with no other work."
    )


def _shown(place: Element) -> Shown:
    return Shown(
        text=text_of(*(with_class(place, "text") or with_class(place, "span-text")[:1])),
        component=text_of(*with_class(place, "component")),
        surroundings=text_of(place),
        images=tuple(image.get("src", "") for image in place.iter("img")),
        turned=bool(with_class(place, "turned")),
    )


class KnownItems:
    """The items that a crowd knows of. Paths of images are relative to `folder`."""

    def __init__(self, items: Iterable[Item], folder: Path) -> None:
        self._by_words: dict[str, list[Item]] = defaultdict(list)
        self._by_address: dict[str, list[Item]] = defaultdict(list)
        self._by_file: dict[Path, list[Item]] = defaultdict(list)
        for item in (item for item in items if not item.twin_of):
            if not item.images:
                for words in _wordings(item):
                    self._by_words[words].append(item)
            elif "://" in (frame := _middle(item.images)):
                self._by_address[frame].append(item)
            else:
                self._by_file[folder / frame].append(item)
        self._thumbnails = np.array([_thumbnail(file.read_bytes()) for file in self._by_file])

    def identify(self, shown: Shown, fetch: Fetch) -> Item:
        """The item shown, or its twin if it is turned. `fetch` loads an image from the site."""
        if shown.images:
            candidates = self._with_image(_middle(shown.images), fetch)
        else:
            candidates = self._with_words(shown)
        if not candidates:
            what = repr(shown.text[:80]) if shown.text else "an item"
            raise PipelineError(
                f"The site shows {what}, which the crowd does not know. Give it the data of the "
                "campaign that is running, on a marketplace with no other work."
            )
        item = max(candidates, key=lambda item: _fit(item, shown))
        return replace(item, id=f"{item.id} turned", twin_of=item.id) if shown.turned else item

    def _with_words(self, shown: Shown) -> list[Item]:
        if shown.text:
            return self._by_words.get(_as_seen(shown.text), [])
        # A campaign's own template need not mark which words are the item's.
        page = _as_seen(shown.surroundings)
        return [item for words, items in self._by_words.items() if words in page for item in items]

    def _with_image(self, address: str, fetch: Fetch) -> list[Item]:
        # Images hosted elsewhere are known by their addresses alone, and never loaded.
        if address not in self._by_address and self._by_file and "://" not in address:
            gaps = np.abs(self._thumbnails - _thumbnail(fetch(address))).mean(axis=1)
            alike = (gaps == gaps.min()) & (gaps <= SAME_IMAGE_WITHIN)
            for items, is_alike in zip(self._by_file.values(), alike, strict=True):
                self._by_address[address] += items if is_alike else []
        return self._by_address.get(address, [])


def _wordings(item: Item) -> set[str]:
    """Any column of a recorded set may have been made the text, the component or the context."""
    words = (item.text, item.component, item.context, *item.columns.values())
    return set(map(_as_seen, words)) - {""}


def _fit(item: Item, shown: Shown) -> tuple[bool, int, int]:
    """Among items with the same sentence, the one with most of its other words on the page wins."""
    wordings, component, page = (
        _wordings(item),
        *map(_as_seen, (shown.component, shown.surroundings)),
    )
    return (
        _as_seen(item.text) == _as_seen(shown.text),
        sum(len(words) for words in wordings if words in component),
        sum(len(words) for words in wordings if words in page),
    )


def _as_seen(text: str) -> str:
    """Text as it is after a trip through HTML, which replaces or drops control characters."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else html.unescape(f"&#{ord(c)};") for c in text)
    return " ".join(text.split())


def _middle(frames: Sequence[str]) -> str:
    """The first frames of different stacks may all be blank."""
    return frames[len(frames) // 2]


def _thumbnail(content: bytes) -> NDArray[np.int16]:
    with Image.open(BytesIO(content)) as image:
        upright = ImageOps.exif_transpose(image)
    if upright.mode == "I;16":  # a microscope's levels, which converting would clip to white
        upright = upright.point(lambda level: level / 256)
    small = upright.convert("RGBA").resize(THUMBNAIL, Image.Resampling.BOX)
    return np.asarray(small, np.int16).ravel()
