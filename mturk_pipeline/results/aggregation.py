"""The labels that `aggregate` makes from a file of votes, as a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.files.cell_types import typed_name
from mturk_pipeline.files.writing import Cell, write_table
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Item, Source, Value
from mturk_pipeline.results.tables import DECIMALS, label_cell, plain_cell
from mturk_pipeline.tabular import Cells, Tabular

ROWS_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True, eq=False)
class Aggregation(Tabular):
    """One entry per item, in the order of their ids.

    The attributes have ids and classes as text. The table has them as the votes' table did.
    """

    method: str
    items: Sequence[str]
    # None is a tie. A control's label is its truth.
    labels: Sequence[Value | None]
    # The votes or comparisons that counted.
    votes: Sequence[int]
    controls: frozenset[str]
    # Items by `classes`. Scores and ranks have no classes.
    classes: tuple[str, ...]
    probabilities: Floats
    # By worker. Higher is more trusted.
    weights: Mapping[str, float]
    notes: tuple[str, ...]
    question: Question
    # Only with models' answers. A control's is `expert`.
    sources: Sequence[Source] = ()
    # Of the votes' columns, such as "integer". None is text.
    id_type: str | None = None
    class_type: str | None = None

    @property
    def ties(self) -> int:
        return self.labels.count(None)

    def write(self, out: str | Path | None = None, *, exact: bool = False) -> None:
        """Write a table in the format of `out`'s suffix, or CSV to standard output."""
        write_table(*self._cells(), None if out is None else Path(out), exact=exact)

    def table(self) -> Cells:
        header, rows = self._cells()
        return header, (list(map(plain_cell, row)) for row in rows)

    def __repr__(self) -> str:
        return f"Aggregation({count_of(len(self.items), 'item')}, method={self.method!r})"

    def _cells(self) -> Cells:
        if parts := self.question.part_columns:
            return ["item", *parts], self._row_for_each_part()
        by_class = [f"probability_{name}" for name in self.classes]
        header = ["item", "label", "votes", "state", *(by_class and ["probability", *by_class])]
        if not self.sources:
            return header, self._rows()
        rows = zip(self._rows(), self.sources, strict=True)
        return [*header, "source"], ([*row, source.value] for row, source in rows)

    def _row_for_each_part(self) -> Iterator[list[Cell]]:
        """An item with nothing in its label has one row of empty cells, as in a file of votes."""
        nothing = [[None] * len(self.question.part_columns)]
        for item, label in zip(self.items, self.labels, strict=True):
            assert isinstance(label, tuple)
            yield from ([typed_name(item, self.id_type), *part] for part in label or nothing)

    def _rows(self) -> Iterator[list[Cell]]:
        for start in range(0, len(self.items), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            shares = self.probabilities[block].round(DECIMALS).tolist()
            rows = zip(
                self.items[block], self.labels[block], self.votes[block], shares, strict=True
            )
            for item, label, votes, each in rows:
                state = "control" if item in self.controls else "tie" if label is None else "voted"
                state = "predicted" if state == "voted" and not votes else state
                cell = label_cell(self.question, label, Item(item), self.class_type)
                figures = [max(each), *each] if each else []
                yield [typed_name(item, self.id_type), cell, votes, state, *figures]
