"""A list that moves to a temporary file as it grows, so that a million rows take little memory."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, TypeVar, overload

T = TypeVar("T")

PAGE_LENGTH = 10_000


class DiskList(Sequence[T]):
    """It only grows. The file has no name, so nothing else can read or change what is unpickled."""

    def __init__(self, entries: Iterable[T] = ()) -> None:
        self._file: IO[bytes] | None = None
        self._page_starts: list[int] = []
        self._last_page: list[T] = []
        # The page that was indexed last, by its number, so that a loop over indexes reads it once.
        self._indexed: tuple[int, list[T]] = (-1, [])
        for entry in entries:
            self.append(entry)

    def append(self, entry: T) -> None:
        self._last_page.append(entry)
        if len(self._last_page) < PAGE_LENGTH:
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the list
            weakref.finalize(self, self._file.close)
        self._page_starts.append(self._file.seek(0, 2))
        pickle.dump(self._last_page, self._file, pickle.HIGHEST_PROTOCOL)
        self._last_page = []

    def in_memory_if_short(self) -> Sequence[T]:
        return self._last_page if self._file is None else self

    def __len__(self) -> int:
        return len(self._page_starts) * PAGE_LENGTH + len(self._last_page)

    def __iter__(self) -> Iterator[T]:
        for number in range(len(self._page_starts) + 1):
            yield from self._page(number)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if not isinstance(index, slice):
            number, place = divmod(range(len(self))[index], PAGE_LENGTH)
            if (indexed := self._indexed)[0] != number:
                indexed = self._indexed = number, self._page(number)
            return indexed[1][place]
        wanted = range(len(self))[index]
        pages = {number: self._page(number) for number in {at // PAGE_LENGTH for at in wanted}}
        return [pages[at // PAGE_LENGTH][at % PAGE_LENGTH] for at in wanted]

    def _page(self, number: int) -> list[T]:
        if self._file is None or number == len(self._page_starts):
            return self._last_page
        self._file.seek(self._page_starts[number])
        page: list[T] = pickle.load(self._file)
        return page
