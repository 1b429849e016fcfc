"""Find the votes in MTurk's batch results, where each row is an assignment."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations

from mturk_pipeline.campaign.batch_fields import NUMBER, Batch, read_batch
from mturk_pipeline.campaign.coded import Chunk
from mturk_pipeline.campaign.settings import Paradigm
from mturk_pipeline.campaign.spelling import label_key, listing, on_one_line, parse_number, quote
from mturk_pipeline.campaign.tables import Table
from mturk_pipeline.errors import InputError

BATCH_HEADERS = ("HITId", "AssignmentId", "AssignmentStatus")

# Words in a field's name that tell its role, the surest first.
ITEM_WORDS = (("id", "item"), ("text", "sentence", "tweet", "image", "img", "url"))
LABEL_WORDS = {"label", "score", "rank", "category", "choice", "class", "rating"}
EXTRA_WORDS = {"confidence": {"confidence", "conf"}, "seconds": {"seconds"}}
ASIDE_WORDS = {"comment", "comments", "feedback", "reason", "explanation", "submit", "time"}

# A field's cells for each of a HIT's items.
Series = list[list[str]]


def is_batch(table: Table) -> bool:
    return any(name.casefold().startswith("answer.") for name in table.header)


def batch_chunks(
    table: Table,
    task: Paradigm,
    columns: Mapping[str, str],
    labels: Sequence[str],
    is_item: Callable[[str], object] | None,
) -> Iterator[Chunk]:
    """Plain votes, by role. The columns that `columns` leaves open are guessed, and noted."""
    batch = read_batch(table, list(columns.values()))
    if not batch.rows:
        return
    finder = _Finder(table, batch, columns, guesses={})
    answers = finder.answers(labels)
    in_pairs = task == "rank" and len(answers) == 1
    shown = finder.pair() if in_pairs else {"item": finder.items(len(answers), is_item)}
    if not in_pairs:  # an item may be any text
        shown["item"] = [list(map(on_one_line, cells)) for cells in shown["item"]]
    series = {"label": answers, **shown, **finder.others(len(answers))}
    if finder.guesses:
        guessed = " ".join(f"--column {role}={name}" for role, name in finder.guesses.items())
        table.notes.append(f"{table.path}: read as if with {guessed}.")
    votes = (
        (number, {role: cells[place][index] for role, cells in series.items()})
        for index, number in enumerate(batch.rows)
        for place in range(len(answers))
    )
    if task == "rank" and not in_pairs:
        yield from _orderings(table, votes, len(answers))
    else:
        yield from _chunk(list(votes))


def _chunk(votes: Sequence[tuple[int, Mapping[str, str]]]) -> Iterator[Chunk]:
    if votes:
        cells = {role: [vote[role] for _, vote in votes] for role in votes[0][1]}
        yield [number for number, _ in votes], cells


def _orderings(
    table: Table, places: Iterator[tuple[int, dict[str, str]]], per_hit: int
) -> Iterator[Chunk]:
    """Each HIT's ranks, 1 the lowest, as a comparison for each pair of its items."""
    pairs = []
    for hit in zip(*[places] * per_hit, strict=True):
        number = hit[0][0]
        try:
            ranked = [(parse_number(each["label"]), each) for _, each in hit if each["label"]]
        except ValueError as error:
            table.complain(number, str(error))
            continue
        ranked.sort(key=lambda pair: pair[0])
        for (low, lower), (high, higher) in combinations(ranked, 2):
            if low < high:
                sides = {"left": higher["item"], "right": lower["item"], "label": higher["item"]}
                pairs.append((number, higher | sides))
    return _chunk(pairs)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.partition(".")[2].replace(NUMBER, ""))
    return re.findall(r"[a-z]+", spaced.casefold())


@dataclass(frozen=True, slots=True)
class _Finder:
    table: Table
    batch: Batch
    columns: Mapping[str, str]
    guesses: dict[str, str]

    def answers(self, labels: Sequence[str]) -> Series:
        if "label" in self.columns:
            return self._named("label")
        aside = ASIDE_WORDS.union(*EXTRA_WORDS.values())
        answers = self.batch.patterns("Answer.")
        fitting = [n for n in answers if any(self._cells(n)) and not aside & set(_words(n))]
        keys = set(map(label_key, labels))
        tests: list[Callable[[str], object]] = [
            lambda name: keys & set(map(label_key, set(self._cells(name)))),
            lambda name: LABEL_WORDS & set(_words(name)),
        ]
        for test in tests:
            fitting = list(filter(test, fitting)) or fitting
        if len(fitting) != 1:
            raise self._unsure("label", fitting or list(answers))
        return self._guess("label", fitting[0])

    def items(self, places: int, is_item: Callable[[str], object] | None) -> Series:
        if "item" in self.columns:
            return self._named("item", places)
        inputs = self.batch.patterns("Input.")
        if places == 1:  # then Input.text1 and Input.text2 are parts of one item
            inputs = {field: [field] for field in chain(*inputs.values())}
        fitting = [name for name, fields in inputs.items() if len(fields) == places]
        fitting.sort(key=_unlike_an_item)
        hit = self.batch.series("HITId") if places == 1 else []
        if is_item and fitting:
            known = {n: sum(map(bool, map(is_item, set(self._cells(n))))) for n in fitting + hit}
            if any(known.values()):
                return self._guess("item", max(known, key=known.__getitem__))
        for name in fitting:
            if _words(name) in (["id"], ["item"]) or self._tells_apart(name, fitting):
                return self._guess("item", name)
        if hit:
            return self._guess("item", hit[0])
        raise self._unsure("item", list(inputs))

    def pair(self) -> dict[str, Series]:
        if "left" in self.columns or "right" in self.columns:
            return {side: self._named(side, 1) for side in ("left", "right")}
        inputs = self.batch.patterns("Input.")
        pairs = [inputs[name] for name in sorted(inputs, key=_unlike_an_item)]
        sides = [[name for name in inputs if side in _words(name)] for side in ("left", "right")]
        for names in [*map(list, zip(*sides, strict=False)), *pairs]:
            if len(names) == 2:
                return {
                    "left": self._guess("left", names[0]),
                    "right": self._guess("right", names[1]),
                }
        raise self._unsure("left", list(inputs))

    def others(self, places: int) -> dict[str, Series]:
        """The worker and, where the batch has them, time, confidence and seconds."""
        found = {}
        for role, usual in {"worker": "WorkerId", "time": "SubmitTime"}.items():
            if field := self.batch.find(usual):
                found[role] = [self.batch.fields[field]] * places
        if field := self.batch.find("WorkTimeInSeconds"):
            found["seconds"] = [
                [_share(cell, places) for cell in self.batch.fields[field]]
            ] * places
        for name, fields in self.batch.patterns("Answer.").items():
            for role, words in EXTRA_WORDS.items():
                if role not in self.columns and words & set(_words(name)) and len(fields) == places:
                    found[role] = self._guess(role, name)
        for role in self.columns.keys() & {"worker", "time", *EXTRA_WORDS}:
            found.pop(role, None)
            if self.columns[role]:
                named = self._named(role)
                found[role] = named * places if len(named) == 1 else self._named(role, places)
        if "worker" not in found:
            cure = "Rename one, or name it with --column worker=HEADER."
            raise InputError([self.table.lacks("'WorkerId'", cure)])
        return found

    def _cells(self, name: str) -> Iterator[str]:
        return chain(*(self.batch.fields[field] for field in self.batch.series(name)))

    def _tells_apart(self, name: str, inputs: list[str]) -> bool:
        """Whether rows that are alike in this input are alike in all, as they are in an id."""
        whole = set(zip(*map(self._cells, inputs), strict=True))
        return len(whole) == len(set(self._cells(name)))

    def _guess(self, role: str, name: str) -> Series:
        self.guesses[role] = name
        return [self.batch.fields[field] for field in self.batch.series(name)]

    def _named(self, role: str, places: int | None = None) -> Series:
        fields = self.batch.series(self.columns.get(role, ""))
        if not fields or len(fields) != (places or len(fields)):
            raise self._unsure(
                role, [*self.batch.patterns("Input."), *self.batch.patterns("Answer.")]
            )
        return [self.batch.fields[field] for field in fields]

    def _unsure(self, role: str, choices: Sequence[str]) -> InputError:
        cause = (
            f"{quote(self.columns[role])} does not give one column for each item of a HIT"
            if role in self.columns
            else f"cannot tell which column holds the {role}"
        )
        return InputError(
            [
                *self.table.problems,
                f"{self.table.path}: {cause}. Name it with --column {role}=HEADER, where {NUMBER} "
                f"stands for an item's number. There are {listing(choices) or 'none'}.",
            ]
        )


def _unlike_an_item(name: str) -> tuple[int, int]:
    words = _words(name)
    ranks = (rank for rank, telling in enumerate(ITEM_WORDS) if set(telling) & set(words))
    return next(ranks, len(ITEM_WORDS)), len(words)


def _share(seconds: str, places: int) -> str:
    with suppress(ValueError):
        return str(float(seconds) / places)
    return seconds
