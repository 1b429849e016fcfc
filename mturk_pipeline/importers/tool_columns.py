"""Find which of a tool's fields hold the items, the answers and the rest of a vote."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

from mturk_pipeline.characters import on_one_line
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cells import label_key, list_cell, with_component
from mturk_pipeline.files.images import SUFFIXES, is_url
from mturk_pipeline.files.tables import Table
from mturk_pipeline.importers.answers import (
    is_list,
    is_spans,
    labels_of,
    plain_answer,
    takes_several,
)
from mturk_pipeline.importers.tool_results import CONTENT_WORDS, NUMBER, ToolResults, field_words
from mturk_pipeline.messages import listing, quote
from mturk_pipeline.questions.base import Question

# Words in a field's name that tell its role, the surest first.
ITEM_WORDS = (("id", "item"), CONTENT_WORDS)
LABEL_WORDS = {"label", "score", "rank", "category", "choice", "class", "rating"}
EXTRA_WORDS = {"confidence": {"confidence", "conf"}, "seconds": {"seconds"}}
COMMENT_WORDS = {"comment", "comments", "feedback", "reason", "explanation", "submit", "time"}
SIDE_WORDS = (("left", "right"), ("a", "b"), ("first", "second"))
# An input with just one of these names is shown beside the text.
BESIDE_TEXT = ("component", "context", "document")

# A field's cells for each of a row's items.
Series = list[list[str]]
# The ids of a campaign's items that a cell could mean.
Candidates = Callable[[str], Collection[str]]


@dataclass(frozen=True, slots=True)
class ColumnFinder:
    table: Table
    results: ToolResults
    columns: Mapping[str, str]
    # The fields that it took for the roles which `columns` leaves open.
    guesses: dict[str, str] = field(default_factory=dict)

    def answers(self, question: Question) -> Series:
        if "label" in self.columns:
            return self._named("label")
        answers = self.results.answer_patterns()
        if question.name != "label" and (own := self.results.answers_to(question.name)):
            return self._guess("label", own)
        given = {name: set(self._cells(name)) - {""} for name in answers}
        cells = {name: set(map(plain_answer, each)) for name, each in given.items() if each}
        ignored = COMMENT_WORDS.union(*EXTRA_WORDS.values()) if question.has_consensus else set()
        fitting = [name for name in cells if ignored.isdisjoint(field_words(name))]
        boxes = [name for name in fitting if set(map(label_key, cells[name])) <= {"true", "false"}]
        if takes_several(question) and len(boxes) == len(fitting) > 1:
            return self._ticked(boxes)
        keys = set(map(label_key, labels_of(question)))
        tests: list[Callable[[str], object]] = [
            lambda name: any(map(is_spans, cells[name])) == question.needs_text,
            lambda name: keys & {label_key(n) for cell in cells[name] for n in list_cell(cell)},
            lambda name: _suits(question, name, cells[name]),
            lambda name: LABEL_WORDS & set(field_words(name)),
        ]
        for test in tests:
            fitting = list(filter(test, fitting)) or fitting
        if len(fitting) != 1:
            raise self._ambiguous("label", fitting or list(answers))
        return self._guess("label", fitting[0])

    def _ticked(self, boxes: Sequence[str]) -> Series:
        """A true-or-false field for each label."""
        self.table.notes.append(f"{self.table.path}: took {listing(boxes)} for the labels.")
        labels = [re.sub(r"^\w+[.:]|\.on$", "", name) for name in boxes]
        rows = zip(*map(self._cells, boxes), strict=True)
        ticked = (zip(labels, map(label_key, row), strict=True) for row in rows)
        return [[json.dumps([label for label, on in row if on == "true"]) for row in ticked]]

    def inputs(self, places: int) -> dict[str, list[str]]:
        """Those that have a field for each item of a HIT."""
        if places > 1:
            inputs = self.results.input_patterns()
            return {name: fields for name, fields in inputs.items() if len(fields) == places}
        # Input.text1 and Input.text2 are then parts of one item.
        answer = self.results.find(self.columns.get("label") or self.guesses.get("label", ""))
        return {name: [name] for name in self.results.inputs if name != answer}

    def text(self, among: Iterable[str]) -> str | None:
        """The input that workers judged: one that is named so, or else the one with most words."""

        def fitness(name: str) -> tuple[bool, bool, int]:
            words, cells = field_words(name), set(self._cells(name))
            is_named = words in (["text"], ["sentence"], ["tweet"])
            is_image = not {"image", "img"}.isdisjoint(words) and any(map(is_content, cells))
            return is_named or is_image, " ".join(words) not in BESIDE_TEXT, sum(map(len, cells))

        shown = [n for n in among if any(map(is_content, self._cells(n))) or fitness(n)[0]]
        return max(shown, key=fitness, default=None)

    def items(self, places: int, is_item: Candidates | None) -> Series:
        """Each on one line. A sentence that is judged for several components is several items."""
        inputs = sorted(self.inputs(places), key=_item_name_rank)
        is_numbered = inputs or NUMBER in self.columns.get("item", "")
        if places > 1 and not is_numbered and "label" not in self.columns:  # several questions
            raise self._ambiguous("label", list(chain(*self.results.answer_patterns().values())))
        component = [name for name in inputs if field_words(name) == ["component"]][:1]
        if "item" in self.columns:
            name, series = self.columns["item"], self._named("item", places)
        else:
            name = self._item_column(places, inputs, component, is_item)
            series = self._guess("item", name)
        if not self._determine([name], component):
            pairs = zip(series, self._series(component[0]), strict=True)
            series = [list(map(with_component, *pair)) for pair in pairs]
        return [list(map(on_one_line, cells)) for cells in series]

    def _item_column(
        self,
        places: int,
        inputs: list[str],
        component: list[str],
        is_item: Candidates | None,
    ) -> str:
        own_id = self.results.series(self.results.usual.get("id", "")) if places == 1 else []
        if is_item and inputs and (known := self._best_match(is_item, inputs, own_id)):
            return known
        for name in inputs:
            is_id = field_words(name) in (["id"], ["item"])
            # MTurk's own ids mean nothing to a user, but other tools show theirs.
            may_be_content = self.results.numbered or not own_id
            if is_id or (may_be_content and self._determine([name, *component], inputs)):
                return name
        if own_id:
            return own_id[0]
        raise self._ambiguous("item", list(self.results.input_patterns()))

    def _best_match(self, is_item: Candidates, inputs: list[str], own_id: list[str]) -> str | None:
        """The field that names the most of a campaign's items.

        A tool's ids 1, 2, 3 may be the campaign's by chance, so the text has to agree with them.
        """
        known = {n: sum(map(bool, map(is_item, set(self._cells(n))))) for n in inputs + own_id}
        best = max(inputs, key=known.__getitem__)
        if not own_id or not known[own_id[0]]:
            return best if known[best] else None
        pairs = set(zip(self._cells(own_id[0]), self._cells(best), strict=True))
        if known[best]:
            agree = all(set(is_item(name)) <= set(is_item(cell)) for name, cell in pairs)
            return own_id[0] if agree and known[own_id[0]] > known[best] else best
        are_counted = all(name.isdigit() for name, _ in pairs)
        return (self.text(inputs) if are_counted and not self.sides() else None) or own_id[0]

    def sides(self) -> Sequence[str]:
        """The two inputs that were compared, if their names or `columns` tell."""
        if "left" in self.columns or "right" in self.columns:
            return [self.results.find(self.columns.get(side, "")) or "" for side in SIDE_WORDS[0]]
        for words in SIDE_WORDS:
            found = [[n for n in self.results.inputs if word in field_words(n)] for word in words]
            for names in zip(*found, strict=False):
                return names
        inputs = self.results.input_patterns()
        pairs = (inputs[name] for name in sorted(inputs, key=_item_name_rank))
        return next((names for names in pairs if len(names) == 2), ())

    def pair(self) -> dict[str, Series]:
        if "left" in self.columns or "right" in self.columns:
            return {side: self._named(side, 1) for side in SIDE_WORDS[0]}
        if not (names := self.sides()):
            raise self._ambiguous("left", list(self.results.inputs))
        return {"left": self._guess("left", names[0]), "right": self._guess("right", names[1])}

    def others(self, places: int) -> dict[str, Series]:
        """The worker and, where the file has them, time, confidence and seconds."""
        found = {}
        for role in self.results.usual.keys() - {"id"}:
            for cells in self._series(self.results.usual[role]):
                own = [_per_item(cell, places) for cell in cells] if role == "seconds" else cells
                found[role] = [own] * places
        for name, fields in self.results.answer_patterns().items():
            for role, words in EXTRA_WORDS.items():
                if (
                    role not in self.columns
                    and words & set(field_words(name))
                    and len(fields) == places
                ):
                    found[role] = self._guess(role, name)
        for role in self.columns.keys() & {"worker", "time", *EXTRA_WORDS}:
            found.pop(role, None)
            if self.columns[role]:
                named = self._named(role)
                found[role] = named * places if len(named) == 1 else self._named(role, places)
        if "worker" not in found:
            cure = "Rename one, or name it with --column worker=HEADER."
            raise InputError([self.table.lacks(quote(self.results.usual["worker"]), cure)])
        return found

    def _cells(self, name: str) -> Iterator[str]:
        return chain(*self._series(name))

    def _determine(self, names: list[str], inputs: list[str]) -> bool:
        """Whether rows that are equal in these fields are also equal in `inputs`, as with an id."""

        def distinct(fields: list[str]) -> int:
            return len(set(zip(*map(self._cells, fields), strict=True)))

        return distinct([*names, *inputs]) == distinct(names)

    def _series(self, name: str) -> Series:
        return [self.results.fields[each] for each in self.results.series(name)]

    def _guess(self, role: str, name: str) -> Series:
        self.guesses[role] = name
        return self._series(name)

    def _named(self, role: str, places: int | None = None) -> Series:
        fields = self.results.series(self.columns.get(role, ""))
        if not fields or len(fields) != (places or len(fields)):
            raise self._ambiguous(
                role, [*self.results.input_patterns(), *self.results.answer_patterns()]
            )
        return [self.results.fields[each] for each in fields]

    def _ambiguous(self, role: str, choices: Sequence[str]) -> InputError:
        cause = (
            f"{quote(self.columns[role])} does not give one column for each item of a row"
            if role in self.columns
            else f"cannot tell which column holds the {role}"
        )
        cure = f"Name it with --column {role}=HEADER"
        cure += f", where {NUMBER} stands for an item's number" * self.results.numbered
        problem = f"{self.table.path}: {cause}. {cure}. There are {listing(choices) or 'none'}."
        return InputError([*self.table.problems, problem])


def is_content(cell: str) -> bool:
    """Words, in a script with or without spaces, or an image's address."""
    return " " in cell.strip() or not cell.isascii() or is_url(cell) or is_image_file(cell)


def is_image_file(cell: str) -> bool:
    return not is_url(cell) and cell.lower().endswith(tuple(SUFFIXES))


def _suits(question: Question, name: str, cells: Collection[str]) -> bool:
    """Whether these answers have the shape of the question's."""
    if not question.has_consensus:
        return not COMMENT_WORDS.isdisjoint(field_words(name))
    if question.is_numeric:
        return all(re.fullmatch(r"[-+0-9.,]+", cell) for cell in cells)
    return any(is_list(cell) or "\n" in cell for cell in cells) == takes_several(question)


def _item_name_rank(name: str) -> tuple[int, int]:
    words = field_words(name)
    ranks = (rank for rank, telling in enumerate(ITEM_WORDS) if set(telling) & set(words))
    return next(ranks, len(ITEM_WORDS)), len(words)


def _per_item(seconds: str, places: int) -> str:
    with suppress(ValueError):
        return str(float(seconds) / places)
    return seconds
