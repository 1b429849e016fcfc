"""Columns held as codes into their distinct values, so that a value is kept and parsed once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from mturk_pipeline.files.tables import MAX_PROBLEMS

Codes = NDArray[np.int32]
Numbers = NDArray[np.float64]
# Some rows' numbers, and those rows' cells by role.
Chunk = tuple[Sequence[int], Mapping[str, Sequence[str]]]
Faults = list[tuple[int, str]]


class CategoricalColumns:
    def __init__(self, chunks: Iterable[Chunk]) -> None:
        rows = [np.empty(0, np.int32)]
        parts: dict[str, list[Codes]] = defaultdict(list)
        seen: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(count().__next__))
        for numbers, cells in chunks:
            rows.append(np.fromiter(numbers, np.int32, len(numbers)))
            for role, column in cells.items():
                coded = map(seen[role].__getitem__, column)
                parts[role].append(np.fromiter(coded, np.int32, len(column)))
        self.row: Codes = np.concatenate(rows)
        self.codes: dict[str, Codes] = {role: np.concatenate(parts.pop(role)) for role in seen}
        self.values = {role: [value.strip() for value in seen.pop(role)] for role in self.codes}

    def keep(self, entries: NDArray[np.bool_] | NDArray[np.intp]) -> None:
        """Filter or reorder the rows."""
        self.row = self.row[entries]
        self.codes = {role: codes[entries] for role, codes in self.codes.items()}

    def counts(self, role: str) -> list[tuple[str, int]]:
        """The values that some row still has, and how many rows have each."""
        counted = np.bincount(self.codes[role], minlength=len(self.values[role])).tolist()
        return [pair for pair in zip(self.values[role], counted, strict=True) if pair[1]]

    def among(self, role: str, words: Collection[str]) -> NDArray[np.bool_]:
        """Which rows have one of these lower-case words, in any case."""
        found = [each.casefold() in words for each in self.values[role]]
        return np.array(found, bool)[self.codes[role]]

    def parse(self, role: str, parser: Callable[[str], float]) -> tuple[Numbers, Faults]:
        """Each row's number, and the first rows on which the parser raised ValueError."""
        numbers = np.full(len(self.values[role]), np.nan)
        messages: dict[int, str] = {}
        for code, value in enumerate(self.values[role]):
            try:
                numbers[code] = parser(value)
            except ValueError as error:
                messages[code] = str(error)
                if len(messages) > MAX_PROBLEMS:
                    break
        codes = self.codes[role]
        faulty = np.flatnonzero(np.isin(codes, list(messages)))[:MAX_PROBLEMS]
        return numbers[codes], [(int(self.row[at]), messages[codes[at]]) for at in faulty]

    def recode(self, role: str, codes: Mapping[str, int]) -> Codes:
        """Each row's code in another numbering, or -1."""
        renumbered = np.array([codes.get(each, -1) for each in self.values[role]], np.int32)
        return renumbered[self.codes[role]]
