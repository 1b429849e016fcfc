"""Another tool's results in one form: a row for each assignment, with its inputs and answers."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.tables import Table
from mturk_pipeline.messages import count_of

NUMBER = "{n}"
# Words in a field's name that tell that it holds what was shown.
CONTENT_WORDS = ("text", "sentence", "tweet", "image", "img", "url")

_PREFIXES = ("", "Input.", "Answer.", "INPUT:", "OUTPUT:")
_PREFIX = re.compile(r"^(input|answer|output|data)[.:]", re.IGNORECASE)
_DIGITS = re.compile(r"[0-9]{1,4}")

# A row's number in its file, and its cells by field.
Record = tuple[int, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class ToolResults:
    """Without rejected work. Each field has its name in the file, and a cell for each of `rows`."""

    tool: str
    rows: list[int]
    fields: dict[str, list[str]]
    inputs: Sequence[str]
    answers: Sequence[str]
    # The tool's own fields for `id`, `worker`, `time` and `seconds`.
    usual: Mapping[str, str]
    # A row may be about several items, whose fields differ in a number.
    numbered: bool = False
    # The tool counts offsets as JavaScript does, in which an emoji takes two places.
    counts_utf16: bool = True
    month_first: bool = False

    def find(self, name: str) -> str | None:
        """A field by its name, with or without a prefix such as `Input.`."""
        if name in self.fields:
            return name
        by_key = {header_key(each): each for each in self.fields}
        keys = (header_key(prefix + name) for prefix in _PREFIXES)
        return next((by_key[key] for key in keys if key in by_key), None)

    def answers_to(self, question: str) -> str | None:
        """The answer, or the numbered series of them, that has this question's name."""
        key = header_key(question)
        for name in self.answer_patterns():
            bare = _PREFIX.sub("", name).replace(NUMBER, "")
            if key in (header_key(bare), header_key(bare.partition(".")[0])):
                return name
        return None

    def series(self, pattern: str) -> list[str]:
        """The fields that a name stands for: one, or with `{n}` one for each item of a row."""
        if NUMBER not in pattern:
            return list(filter(None, [self.find(pattern)]))
        numbers = {each for name in self.fields for each in _DIGITS.findall(name)}
        found = (self.find(pattern.replace(NUMBER, each)) for each in sorted(numbers, key=int))
        return list(filter(None, found))

    def input_patterns(self) -> dict[str, list[str]]:
        return _patterns(self.inputs)

    def answer_patterns(self) -> dict[str, list[str]]:
        return _patterns(self.answers) if self.numbered else {n: [n] for n in self.answers}


def _patterns(names: Iterable[str]) -> dict[str, list[str]]:
    """Names that differ only in a number are one series."""
    grouped: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name in names:
        digits = _DIGITS.findall(name)
        pattern = NUMBER.join(name.rsplit(digits[-1], 1)) if digits else name
        grouped[pattern].append((int(digits[-1]) if digits else 0, name))
    return {
        pattern if len(members) > 1 else members[0][1]: [name for _, name in sorted(members)]
        for pattern, members in grouped.items()
    }


def field_words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _PREFIX.sub("", name).replace(NUMBER, ""))
    return re.findall(r"[a-z]+", spaced.casefold())


def records_of(table: Table) -> Iterable[tuple[int, dict[str, str]]]:
    return ((number, dict(zip(table.header, cells, strict=True))) for number, cells in table)


def by_field(records: Iterable[Record]) -> tuple[list[int], dict[str, list[str]]]:
    """The rows' numbers, and each field's cells. A field that a record lacks is empty there."""
    rows: list[int] = []
    fields: dict[str, list[str]] = defaultdict(list)
    for number, record in records:
        for name, cell in record.items():
            fields[name] += [""] * (len(rows) - len(fields[name])) + [cell]
        rows.append(number)
    for cells in fields.values():
        cells += [""] * (len(rows) - len(cells))
    return rows, dict(fields)


def note_left_out(table: Table, counts: Counter[str]) -> None:
    """`counts` is by what was left out, such as `rejected assignment`."""
    if counted := [count_of(times, what) for what, times in sorted(counts.items()) if times]:
        table.notes.append(f"{table.path}: left out {' and '.join(counted)}.")
