"""Find the images that a cell or a folder names, and check that a browser could show them."""

import filecmp
import hashlib
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING

from mturk_pipeline.files.sources import MEGABYTE, is_file, is_folder
from mturk_pipeline.messages import quote

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".tif", ".tiff", ".bmp"}
# Images that browsers cannot show. They get an error, so that none is skipped unnoticed.
UNSHOWN_SUFFIXES = {".heic", ".dcm", ".svg", ".czi", ".nd2", ".lif"}
# The marketplace serves the last two as PNG.
FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP")
MAX_IMAGE_BYTES = 20 * MEGABYTE
MAX_FRAMES = 200
IF_SEPARATE = (
    "To have each image judged by itself, put them all in one folder, or list their paths in a "
    "table with the column `image`."
)


def is_url(image: str) -> bool:
    return image.lower().startswith(("http://", "https://"))


def find_frames(cell: str, base: Path, also_in: Sequence[Path] = ()) -> tuple[str, ...]:
    """The URLs, and paths relative to `base`, that a cell names.

    Raises ValueError with the cause and cure.
    """
    frames: list[str] = []
    is_one_path = any(os.path.exists(folder / cell) for folder in (base, *also_in))  # noqa: PTH110
    for name in filter(None, [cell] if is_one_path else map(str.strip, cell.split("|"))):
        if is_url(name):
            frames.append(name)
            continue
        places = (folder / name.replace("\\", "/") for folder in (base, *also_in))
        path = next(filter(os.path.exists, places), None)
        if path is None:
            raise ValueError(f"the image {name[:200]!r} is not in {base}. Correct its path.")
        files = images_in(path) if is_folder(path) else [path]
        if not files:
            raise ValueError(f"the folder {name!r} holds no images. Put its frames in it.")
        for file in files:
            frames.append(relative(file, base))
            _check_image(file, frames[-1])
    if len(frames) > MAX_FRAMES:
        raise ValueError(
            f"{quote(cell)} is a stack of {len(frames)} frames, over the limit of {MAX_FRAMES}. "
            f"Use fewer. {IF_SEPARATE}"
        )
    return tuple(frames)


def names_image(cell: str) -> bool:
    """Whether it reads as the path or address of one image."""
    name = cell.strip()
    return name.isprintable() and _is_image(Path(name.partition("?")[0] if is_url(name) else name))


def relative(path: Path, base: Path) -> str:
    return Path(os.path.relpath(path, base)).as_posix()


def are_moved(before: Sequence[str], now: Sequence[str], base: Path) -> bool:
    """Whether the files have the same names, and the same content as any still at the old path."""

    def is_moved(old: str, new: str) -> bool:
        if is_url(old) or is_url(new) or file_name(old) != file_name(new):
            return old == new
        return not is_file(base / old) or filecmp.cmp(base / old, base / new, shallow=False)

    return len(before) == len(now) and all(map(is_moved, before, now))


def fingerprint(images: Sequence[str], base: Path) -> str:
    """Changes when the content of a local image does, and not when it is only moved or touched.

    A URL, or a file that cannot be read, stands for itself. No images give the empty string.
    """
    parts = []
    for image in images:
        try:
            parts.append(image if is_url(image) else _content_digest(base / image))
        except OSError:
            parts.append(image)
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16] if parts else ""


def _content_digest(path: Path) -> str:
    about = path.stat()
    return _cached_digest(path, (about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns))


@lru_cache(maxsize=65_536)
def _cached_digest(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def file_name(cell: str) -> str:
    return PureWindowsPath(cell.strip()).name  # which takes both kinds of slash


def images_in(folder: Path) -> list[Path]:
    return [path for path in _listing(folder) if _is_image(path)]


def images_and_stacks_in(folder: Path) -> list[Path]:
    paths = _listing(folder)
    return [path for path in paths if (images_in(path) if is_folder(path) else _is_image(path))]


def images_too_deep_in(folder: Path) -> Iterator[Path]:
    """Those two folders down, which belong to no item."""
    for subfolder in filter(is_folder, _listing(folder)):
        for deeper in filter(is_folder, _listing(subfolder)):
            yield from images_and_stacks_in(deeper)


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | UNSHOWN_SUFFIXES


def _listing(folder: Path) -> list[Path]:
    """In the order that people mean, with frame2 before frame10."""

    def natural(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda run: run[0].zfill(20), path.name.casefold()), path.name

    try:
        return sorted((each for each in folder.iterdir() if each.name[0] != "."), key=natural)
    except OSError:
        return []


@contextmanager
def opened(path: Path, name: str) -> Iterator["Image"]:
    """Raises ValueError with the cause and cure, also for damage that only reading shows."""
    from PIL import Image  # campaigns of text never need it

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about metadata
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=FORMATS) as image:
                yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"the image {name!r} has too many pixels. Scale it down.") from None
    except (OSError, SyntaxError, TypeError, KeyError):  # the last two from a TIFF's later pages
        raise ValueError(
            f"the image {name!r} is damaged, or of a kind that browsers do not show. "
            "Save it as PNG, JPEG, GIF or WebP."
        ) from None


def _check_image(path: Path, name: str) -> None:
    with opened(path, name) as image:
        if image.format == "TIFF" and (loss := _lost_as_png(image)):
            raise ValueError(f"the image {name!r} {loss}, or let `init --items FOLDER` do so.")
        if path.stat().st_size > MAX_IMAGE_BYTES:
            limit = MAX_IMAGE_BYTES // MEGABYTE
            raise ValueError(f"the image {name!r} is over the limit of {limit} MB. Scale it down.")
        if image.format == "PNG":
            image.verify()
        else:
            image.draft(None, (1, 1))  # a JPEG decodes quickly at its smallest scale
            image.load()


def _lost_as_png(tiff: "Image") -> str | None:
    if getattr(tiff, "is_animated", False):
        return "has several pages. Save them as the frames of a folder"
    if tiff.mode.startswith(("I", "F")):
        return "has more shades than a screen shows. Set its contrast and save it with 8 bits"
    return None
