"""Copy a folder of a microscope's images in a form that a screen can show.

The copies keep their names, so that controls and exports still name the user's own files.
"""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image

from mturk_pipeline.errors import InputError
from mturk_pipeline.files.images import (
    MAX_FRAMES,
    images_and_stacks_in,
    images_in,
    opened,
    relative,
)
from mturk_pipeline.files.pixels import Range, for_screen, is_deep, range_of
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.messages import count_of


@dataclass(frozen=True, slots=True)
class Original:
    path: Path
    pages: int
    # The dark and bright ends of each page that has more than 8 bits.
    ranges: Sequence[Range]


def copy_for_the_screen(folder: Path, target: Path) -> list[str]:
    """Returns notes on what was converted. If no image needs it, nothing is written."""
    originals = _inspect_folder(folder)
    stacks, deep = sum(o.pages > 1 for o in originals), sum(bool(o.ranges) for o in originals)
    if not (stacks or deep):
        return []
    ranges = [each for original in originals for each in original.ranges]
    black, white = min((s[0] for s in ranges), default=0), max((s[1] for s in ranges), default=0)
    for original in originals:
        _copy(original, target / original.path.relative_to(folder), (black, white), target)
    notes = []
    if deep:
        notes.append(
            f"{folder}: reduced {count_of(deep, 'image')} to 8 bits, all with {black:g} as black "
            f"and {white:g} as white, so that their brightness can still be compared. "
            "Look at them with `preview`."
        )
    if stacks:
        notes.append(f"{folder}: took the pages of {count_of(stacks, 'TIFF')} as frames to rotate.")
    return notes


def _inspect_folder(folder: Path) -> list[Original]:
    originals, problems = [], []
    for entry in images_and_stacks_in(folder):
        for path in images_in(entry) if is_folder(entry) else [entry]:
            try:
                originals.append(_inspect(path, relative(path, folder)))
            except ValueError as error:
                problems.append(f"{folder}: {error}")
    if problems:
        raise InputError(problems)
    return originals


def _inspect(path: Path, name: str) -> Original:
    with opened(path, name) as image:
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if pages > MAX_FRAMES:
            raise ValueError(
                f"the image {name!r} has {pages} pages, over the limit of {MAX_FRAMES}. Use fewer."
            )
        ranges = []
        for page in _pages(image, pages):
            if is_deep(page):
                ranges.append(range_of(page))
            elif pages > 1:
                page.load()  # so that any damage is met before the copying starts
        return Original(path, pages, ranges)


def _pages(image: Image, count: int) -> Iterator[Image]:
    for number in range(count):
        image.seek(number)
        yield image


def _copy(original: Original, copy: Path, shown: Range, target: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    if original.pages == 1 and not original.ranges:
        shutil.copyfile(original.path, copy)
        return
    with opened(original.path, original.path.name) as image:
        for number, page in enumerate(_pages(image, original.pages), 1):
            path = copy
            if original.pages > 1:
                # A stack is a subfolder, and one that is in a subfolder already adds to its frames.
                path = (
                    copy if copy.parent == target else copy.parent
                ) / f"{copy.stem}-{number}.tif"
                path.parent.mkdir(exist_ok=True)
            for_screen(page, shown).save(path, image.format, compression="tiff_adobe_deflate")
