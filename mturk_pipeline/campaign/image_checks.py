"""Check that workers' browsers can load the images, and that no image reveals a control."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.images import is_url, opened
from mturk_pipeline.records import Item

# Of each feature, this many different values are counted. Later ones are taken to be unique.
MAX_VALUES = 10_000
# A pattern is taken for a coincidence unless its chance is below this.
CHANCE = 0.01
# A value marks controls if this many have it, and it is this many times rarer among the items.
SEVERAL = 3
RARER = 20
EXIF_ORIENTATION = 0x0112

RENAME = (
    "Give the images of items and controls names of one kind in one folder, or list them as "
    "local files with `marketplace: local`, which hides their names."
)
CURES = {
    "the format": "Save the images of items and controls in one format.",
    "the size": "Scale or crop the controls' images as the items' are.",
}
WORD = "an address with the word"

_WORDS = re.compile(r"[^\W\d_]+")
# A number, or a random name such as a hash.
_SERIAL = re.compile(r"[0-9a-f]{8,}(?:-[0-9a-f]{4,})*|\d+")


def check_images(campaign: Campaign, items: Iterable[Item], controls: Sequence[Item]) -> None:
    """Raises `InputError` with every problem. Reads `items` once, in bounded memory."""
    controls = [control for control in controls if control.images]
    counts = _FeatureCounts(controls, campaign.file.parent)
    schemes = Counter(_scheme(image) for control in controls for image in control.images)
    for example in campaign.task.examples:
        schemes.update(_scheme(image.strip()) for image in example.image.split("|") if image)
    for item in items:
        if item.images:
            schemes.update(map(_scheme, item.images))
            if controls:
                counts.add(item)
    problems = [*_unloadable(campaign, schemes), *_answers_in_addresses(controls)]
    problems += counts.differences()
    if problems:
        raise InputError([f"{campaign.file}: {problem}" for problem in problems])


def _scheme(image: str) -> str:
    return image.partition(":")[0].lower() if is_url(image) else "file"


def _unloadable(campaign: Campaign, schemes: Counter[str]) -> Iterator[str]:
    is_embedded = campaign.marketplace == "local"
    if schemes["file"] and not is_embedded:  # the protocol has no uploads
        yield (
            f"{schemes['file']:,} images are local files, which only 'marketplace: local' can "
            "serve. Use that, or put them on a web server under names that give no control away, "
            "and list their URLs."
        )
    site = (campaign.public_url or "") if is_embedded else campaign.marketplace
    is_https = campaign.tls or site in {"sandbox", "live"} or _scheme(site) == "https"
    if schemes["http"] and is_https:
        yield (
            f"{schemes['http']:,} images have http:// addresses, which browsers block because "
            "the workers' site uses https. Give their https:// addresses."
        )


def _answers_in_addresses(controls: Sequence[Item]) -> Iterator[str]:
    remote = [(each.images[0], str(each.truth)) for each in controls if is_url(each.images[0])]
    words = [_words(address) for address, _ in remote]
    # A word in every address, as in /cats-and-dogs/, tells nothing.
    everywhere = set.intersection(*words) if words else set()
    for (address, answer), in_address in zip(remote, words, strict=True):
        named = {word for word in _words(answer) if len(word) > 2}
        if named <= in_address and named - everywhere:
            yield f"a control's address holds its answer for workers to read: {address!r}. {RENAME}"
            return
    if _is_sorted_by_answer(remote):
        yield (
            "the controls' addresses are sorted by answer, and workers can read them, as in "
            f"{remote[0][0]!r}. {RENAME}"
        )


def _is_sorted_by_answer(controls: Sequence[tuple[str, str]]) -> bool:
    """Whether the pattern of an address, or one of its numbers, tells the answer."""
    answers = Counter(answer for _, answer in controls)
    parts = [[_pattern(address), *_SERIAL.findall(address)] for address, _ in controls]
    for part in zip(*parts, strict=False):
        groups = defaultdict(list)
        for value, (_, answer) in zip(part, controls, strict=True):
            groups[value].append(answer)
        chance = math.prod(
            (answers[first] / len(controls)) ** len(rest) for first, *rest in groups.values()
        )
        if chance < CHANCE and all(len(set(group)) == 1 for group in groups.values()):
            return True
    return False


def _words(text: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _SERIAL.sub(" ", unquote(text)))
    return {word.removesuffix("s") or word for word in _WORDS.findall(spaced.casefold())}


def _pattern(address: str) -> str:
    return _SERIAL.sub("#", address.casefold())


class _FeatureCounts:
    """Counts what a worker's browser can see of the items' images, to compare with the controls."""

    def __init__(self, controls: Sequence[Item], folder: Path) -> None:
        self._folder = folder
        self._controls = len(controls)
        self._items = 0
        self._of_controls: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._of_items: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._uncounted: Counter[str] = Counter()
        self._first_control: dict[tuple[str, str], str] = {}
        self._fewest_pixels, self._most_pixels = math.inf, 0
        for control in controls:
            for feature, value in self._features(control):
                self._of_controls[feature][value] += 1
                self._first_control.setdefault((feature, value), control.id)

    def add(self, item: Item) -> None:
        self._items += 1
        for feature, value in self._features(item):
            counts = self._of_items[feature]
            if len(counts) < MAX_VALUES or value in counts or value in self._of_controls[feature]:
                counts[value] += 1
            else:
                self._uncounted[feature] += 1
            if feature == "the size":
                self._fewest_pixels = min(self._fewest_pixels, _pixels(value))
                self._most_pixels = max(self._most_pixels, _pixels(value))

    def differences(self) -> list[str]:
        """One message for each cure."""
        found: dict[str, str] = {}
        for feature, counts in self._of_controls.items():
            for value in self._revealing_values(feature) if self._of_items[feature] else ():
                cure = CURES.get(feature, RENAME)
                message = (
                    f"the control {self._first_control[feature, value]!r} has {feature} {value!r}, "
                    f"as do {counts[value]:,} of {self._controls:,} controls and "
                    f"{self._of_items[feature][value]:,} of {self._items:,} items, "
                    f"so workers can tell which is the control. {cure}"
                )
                found.setdefault(cure, message)
        return list(found.values())

    def _revealing_values(self, feature: str) -> Iterator[str]:
        """The values that set controls apart from the items."""
        controls, items = self._of_controls[feature], self._of_items[feature]
        for value, count in controls.items():
            share, usual = count / self._controls, items[value] / self._items
            is_common = count >= SEVERAL and share >= 1 / SEVERAL
            is_unlikely = math.comb(self._controls, count) < CHANCE * math.comb(
                self._controls + self._items, count
            )
            if is_common and is_unlikely and usual * RARER < share:
                yield value
        if feature == WORD:
            return
        # If many items have a unique value, as photographs do in size, so may a control. The
        # share of such items gives the number of such controls to expect.
        unique = sum(count == 1 for count in items.values()) + self._uncounted[feature]
        rate = unique / (items.total() + self._uncounted[feature])
        expected = rate * controls.total()
        unseen = [value for value in controls if not items[value]]
        if sum(controls[each] for each in unseen) > expected + 3 * math.sqrt(expected * (1 - rate)):
            yield from unseen
        if feature == "the size" and self._items >= SEVERAL:
            pixels = list(map(_pixels, controls))
            if max(pixels) * 2 < self._fewest_pixels or min(pixels) > self._most_pixels * 2:
                yield from controls

    def _features(self, item: Item) -> Iterator[tuple[str, str]]:
        image = item.images[0]
        if is_url(image):
            yield "an image from", image.split("/")[2].casefold()
            yield "an address like", _pattern(image)
            yield "an address in", _pattern(image.partition("?")[0].rpartition("/")[0])
            yield from ((WORD, word) for word in sorted(_words(image)))
            return
        yield "an image from", "a local file"
        try:
            with opened(self._folder / image, image) as file:
                # The marketplace serves a JPEG as it is, and everything else as PNG.
                is_jpeg, size = file.format in {"JPEG", "MPO"}, file.size
                is_turned = is_jpeg and file.getexif().get(EXIF_ORIENTATION) in {5, 6, 7, 8}
        except ValueError:  # reported where the items are read
            return
        yield "the format", "JPEG" if is_jpeg else "PNG"
        yield "the size", "{} x {}".format(*(reversed(size) if is_turned else size))


def _pixels(size: str) -> int:
    return math.prod(map(int, size.split(" x ")))
