"""Open a user's file as bytes or as text."""

import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, TextIO

from mturk_pipeline.errors import InputError

MEGABYTE = 2**20

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
WITHOUT_BYTE_ORDER_MARK = ["utf_16_le", "utf_16_be"]
SAMPLE_BYTES = 65_536
# Almost any bytes are valid Windows-1252. With a larger share of unlikely characters than this,
# as charset-normalizer counts them, the file is refused.
MAX_CHAOS = 0.8

# An accent or a quotation mark in UTF-8, when it is read as Windows-1252.
_MISREAD_UTF8 = re.compile("[ÂÃ][\xa0-\xbf]|â€")
_NOT_READ = (
    "this does not read as text in UTF-8, UTF-16 or Windows-1252. It is in another encoding, in "
    "a mixture of them, or damaged. Save it as UTF-8."
)


@dataclass(frozen=True)
class InputFile:
    """A file that can be read more than once. A pipe cannot, so its bytes are kept."""

    path: Path
    piped: bytes | None = None

    def open(self) -> BinaryIO:
        return self.path.open("rb") if self.piped is None else io.BytesIO(self.piped)

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    @contextmanager
    def open_text(self) -> Iterator[TextIO]:
        try:
            with io.TextIOWrapper(self.open(), self.encoding) as text:
                yield text
        except UnicodeDecodeError:
            raise self.refusal(_NOT_READ) from None

    def read_text(self, size: int = -1) -> str:
        with self.open_text() as text:
            return text.read(size)

    @cached_property
    def encoding(self) -> str:
        from charset_normalizer import from_bytes

        sample = self._sample()
        allowed = WITHOUT_BYTE_ORDER_MARK if b"\0" in sample[:2] else ENCODINGS
        matches = from_bytes(sample, cp_isolation=allowed, threshold=math.inf)
        # The library's own favourite would not do: it reads some valid UTF-8 as Windows-1252.
        match = min(matches, key=lambda each: (each.encoding != "utf_8", each.chaos), default=None)
        if not match or "\0" in (text := str(match)):
            raise self.refusal(_NOT_READ)
        if match.encoding == "cp1252" and (match.chaos > MAX_CHAOS or _MISREAD_UTF8.search(text)):
            raise self.refusal(_NOT_READ)
        return "utf-8-sig" if match.encoding == "utf_8" else match.encoding

    def _sample(self) -> bytes:
        """The first part that is not plain ASCII, up to the end of a character."""
        with self.open() as stream:
            blocks = iter(partial(stream.read, SAMPLE_BYTES), b"")
            sample = next((each for each in blocks if not each.isascii() or b"\0" in each), b"")
            sample += next(blocks, b"")
        end = len(sample)
        while len(sample) == 2 * SAMPLE_BYTES and end and not sample[end - 2 : end].isascii():
            end -= 2
        return sample[:end]

    def refusal(self, message: str) -> InputError:
        return InputError([f"{self.path}: {message}"])


def is_file(path: Path) -> bool:
    """`Path.is_file` raises for a name that is too long, or in a folder that may not be read."""
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112


def open_source(path: Path, max_bytes: int) -> InputFile:
    try:
        with path.open("rb") as stream:
            source = InputFile(path, None if path.is_file() else stream.read(max_bytes + 1))
    except FileNotFoundError:
        raise InputFile(path).refusal("there is no such file. Check its name and folder.") from None
    except IsADirectoryError:
        raise InputFile(path).refusal("this is a folder. Name a file in it.") from None
    except OSError as error:
        raise InputFile(path).refusal(
            f"cannot be read ({error.strerror}). Check its name and permissions."
        ) from error
    if (path.stat().st_size if source.piped is None else len(source.piped)) > max_bytes:
        limit = f"{max_bytes // MEGABYTE:,} MB" if max_bytes >= MEGABYTE else f"{max_bytes:,} bytes"
        raise source.refusal(
            f"the file is over the limit of {limit}. Check that it is the right one, or split it."
        )
    return source
