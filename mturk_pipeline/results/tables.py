"""The exported tables: the training set and the votes."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np

from mturk_pipeline.campaign.items import type_for
from mturk_pipeline.campaign.pseudonyms import pseudonym
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.disk_list import DiskList
from mturk_pipeline.documents.items import shared_id
from mturk_pipeline.files.cell_types import typed_name, typed_value
from mturk_pipeline.files.cells import header_key
from mturk_pipeline.files.writing import Cell, TypedCell, write_table
from mturk_pipeline.messages import count_of
from mturk_pipeline.mturk.documents import MalformedAnswer, answer_fields
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Confidence, Item, Source, State, Value
from mturk_pipeline.results.entries import TIED, Entries, Entry
from mturk_pipeline.store import items, labels, payments
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.tabular import Cells, Tabular

HEADER = (
    "id",
    "text",
    "label",
    "votes",
    "agreement",
    "support",
    "mean_confidence",
    "state",
    "source",
)
# With several questions, after each one's name.
SUFFIXES = ("", "_state", "_support", "_source")
DECIMALS = 6
Roundable = TypeVar("Roundable")
MOST_ADDED_FIELDS = 50

Row = tuple[Cell, ...]


@dataclass(frozen=True, slots=True)
class Export(Tabular):
    header: tuple[str, ...]
    rows: Sequence[Row]
    notes: tuple[str, ...] = ()
    # The rows as they are written, in which a cell may have another spelling for CSV.
    cells: Sequence[Row] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, header: Sequence[str], rows: Iterable[Row]) -> "Export":
        cells, has_typed = DiskList[Row](), False
        for row in rows:
            cells.append(row)
            has_typed = has_typed or TypedCell in map(type, row)
        plain = DiskList(tuple(map(plain_cell, row)) for row in cells) if has_typed else cells
        return cls(tuple(header), plain.in_memory_if_short(), cells=cells)

    def table(self) -> Cells:
        return self.header, self.rows

    def write(self, out: str | Path | None = None, *, exact: bool = False) -> None:
        """Write it in the format of `out`'s suffix, or as CSV to standard output."""
        rows = self.rows if self.cells is None else self.cells
        write_table(self.header, rows, None if out is None else Path(out), exact=exact)

    def saved(
        self, out: str | Path | None, notes: Iterable[str], *, exact: bool = False
    ) -> "Export":
        """Itself with these notes, once it is written to any `out`."""
        if out is not None:
            self.write(out, exact=exact)
        return replace(self, notes=tuple(notes))

    def __repr__(self) -> str:
        return f"Export(header={self.header}, {count_of(len(self.rows), 'row')})"


@dataclass(slots=True)
class RowCounts:
    """Counts of an export's rows, by the first question that gives it rows."""

    question: str
    rows: int = 0
    # How many rows have each value under "State", "Source", "Label" and "Split".
    by_column: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    left_out: Counter[str] = field(default_factory=Counter)
    # For every question, by its name: where its labels came from.
    sources: dict[str, Counter[Source | None]] = field(default_factory=lambda: defaultdict(Counter))
    # Over the rows that have votes.
    voted_on: int = 0
    votes: int = 0
    agreement: float = 0

    def add(self, entry: Entry, value: Value | None, side: str | None) -> None:
        self.rows += 1
        cells = {"State": entry.shown_state, "Source": entry.source, "Label": value, "Split": side}
        for name, cell in cells.items():
            if isinstance(cell, str):
                self.by_column[name][cell] += 1
        if entry.consensus and entry.consensus.votes:
            self.voted_on, self.votes = self.voted_on + 1, self.votes + entry.consensus.votes
            self.agreement += entry.consensus.agreement or 0


class OwnColumns:
    """The items' own columns, each with its name in an export: `item_label` if `label` is ours."""

    def __init__(self, session: CampaignSession, ours: Sequence[str]) -> None:
        headers, reserved = session.campaign.headers, set(map(header_key, ours))
        taken = reserved | set(map(header_key, headers))
        self._types = {header: about["type"] for header, about in headers.items()}
        self.names: dict[str, str] = {}
        for header, about in headers.items():
            name = header
            if header_key(header) in reserved:
                if not about["adds_something"]:
                    continue
                while header_key(name) in taken:
                    name = f"item_{name}"
                taken.add(header_key(name))
            self.names[header] = name

    def of(self, item: Item) -> list[Cell]:
        return [typed_value(item.columns.get(name, ""), self._types[name]) for name in self.names]


def stored_type(session: CampaignSession, campaign: Campaign, role: str) -> str | None:
    """The type of the items' `id` or `document` column."""
    types = {header: about["type"] for header, about in session.campaign.headers.items()}
    return type_for(role, campaign.columns, types, types)


def label_table(
    session: CampaignSession,
    campaign: Campaign,
    entries: Entries,
    *,
    include_disputed: bool = False,
    min_confidence: Confidence = Confidence.NOT,
    test_share: float | None = None,
) -> tuple[Export, RowCounts]:
    """One row for each item that has a label. In a comparison the first question gives the rows."""
    questions, is_several = entries.questions, bool(campaign.task.questions)
    side_of = splitter(items.exported(session), test_share, campaign.seed) if test_share else None
    added = _added_fields(session, campaign)
    if is_several:
        ours = ["id", "text", *(each.name + end for each in questions for end in SUFFIXES)]
        ours += ["split"] * bool(side_of)
    else:
        ours = [*HEADER, *["split"] * bool(side_of), *(f"{q.name}_label" for q in questions[1:])]
    ours += _free_names(added, ours)
    id_type, class_types = stored_type(session, campaign, "id"), campaign.class_types
    # An optional question gives the rows only where it is exported alone.
    deciding = [n for n, each in enumerate(questions) if each.required and is_several] or [0]
    own, counts = OwnColumns(session, ours), RowCounts(questions[deciding[0]].name)

    def rows() -> Iterator[Row]:
        for item, found in entries.for_export():
            values = [entry.value(include_disputed=include_disputed) for entry in found]
            if not any(
                values[n] is not None or (include_disputed and found[n].has_votes) for n in deciding
            ):
                counts.left_out[_why_left_out(found[deciding[0]], min_confidence)] += 1
                continue
            side = [side_of(item)] if side_of else []
            counts.add(found[deciding[0]], values[deciding[0]], next(iter(side), None))
            for question, entry, value in zip(questions, found, values, strict=True):
                counts.sources[question.name][entry.source] += value is not None
            cells = [
                label_cell(q, _rounded(value, q.decimals), item, class_types.get(q.name))
                for q, value in zip(questions, values, strict=True)
            ]
            if is_several:
                middle = [*chain.from_iterable(map(_with_suffixes, cells, found)), *side]
            else:
                middle = [cells[0], *_figures(found[0]), *side, *cells[1:]]
            given = (
                _as_list(list(each.get(shared_id(item.id), {}).values())) for each in added.values()
            )
            yield (typed_name(item.id, id_type), item.text, *middle, *given, *own.of(item))

    return Export.of([*ours, *own.names.values()], rows()), counts


def vote_table(
    session: CampaignSession,
    campaign: Campaign,
    questions: Sequence[Question],
    *,
    min_confidence: Confidence = Confidence.NOT,
    worker_ids: bool = False,
    with_text: bool = False,
    worker_names: Mapping[str, str] | None = None,
    with_answers: bool = False,
) -> Export:
    """The votes that go into the labels and the weights, in the columns that crowd-kit reads."""
    subject = ("left", "right") if questions[0].compares else ("task",)
    header = [*subject, "worker", "label", "confidence", "seconds", "control"]
    header += ["question"] * (len(questions) > 1)
    prefixes = ["left_", "right_"] if questions[0].compares else [""]
    header += [f"{each}text" for each in prefixes if with_text]
    header += ["worker_name"] * (worker_names is not None)
    header += [f"{each}answer" for each in prefixes if with_answers]
    added, secret = _added_fields(session, campaign), session.campaign.secret
    header += _free_names(added, header)
    id_type = stored_type(session, campaign, "id")

    def rows(question: Question) -> Iterator[Row]:
        found = labels.votes_for_labels(
            session, campaign, question, min_confidence, with_seconds=True
        )
        controls = {row.name: row.known for row in items.controls(session, question.name)}
        truths = {n: question.for_truths.as_field(v) for n, v in controls.items() if v is not None}
        names = {each: each if worker_ids else pseudonym(each, secret) for each in found.workers}
        which = [question.name] * (len(questions) > 1)
        class_type = campaign.class_types.get(question.name)
        texts = (
            {i.id: i.text for i in items.all_items(session)}
            if question.needs_text or with_text
            else {}
        )
        for part in found.select(np.sort(found.first_entries())).in_parts():
            for vote in part.records():
                # Sorted, since a winner that was always on the left would look like a bias.
                shown = sorted(filter(None, (vote.item, vote.loser)))
                ids = [typed_name(each, id_type) for each in shown]
                answer: Cell = typed_name(vote.item, id_type)
                if which or (question.cant_tell and not question.classes):
                    answer = question.as_text(vote.value)  # a column has one type
                elif not vote.loser:
                    item = Item(vote.item, texts.get(vote.item, ""))
                    answer = label_cell(question, vote.value, item, class_type)
                figures = (vote.confidence, vote.seconds, controls.keys() >= set(shown))
                given = (each.get(vote.item, {}).get(vote.worker) for each in added.values())
                asked = [texts.get(each) for each in shown if with_text]
                asked += [] if worker_names is None else [worker_names.get(vote.worker)]
                asked += [truths.get(each) for each in shown if with_answers]
                yield (*ids, names[vote.worker], answer, *figures, *which, *asked, *given)

    return Export.of(header, (row for question in questions for row in rows(question)))


def label_cell(question: Question, value: Value | None, item: Item, class_type: str | None) -> Cell:
    """CSV has a label as workers saw it. Other formats have lists, and classes in `class_type`."""
    if isinstance(value, tuple):
        parts = question.typed(value, item)
        typed = [typed_name(each, class_type) if isinstance(each, str) else each for each in parts]
        return TypedCell(typed, question.as_text(value))
    if isinstance(value, str) and class_type:
        return TypedCell(typed_name(value, class_type), value)
    return value


def plain_cell(cell: Cell) -> Cell:
    return cell.value if isinstance(cell, TypedCell) else cell


def _as_list(texts: list[str]) -> Cell:
    return TypedCell([*texts], json.dumps(texts, ensure_ascii=False) if texts else "")


def _rounded(value: Roundable, decimals: int = DECIMALS) -> Roundable | float:
    return round(value, decimals) if isinstance(value, float) else value


def _figures(entry: Entry) -> list[Cell]:
    crowd, source = entry.consensus, entry.source
    figures = (crowd.agreement, crowd.support, crowd.mean_confidence) if crowd else (None,) * 3
    votes = crowd.votes if crowd else 0
    return [votes, *map(_rounded, figures), entry.shown_state, source and source.value]


def _with_suffixes(cell: Cell, entry: Entry) -> list[Cell]:
    """A question's label, and the cells that `SUFFIXES` head."""
    if cell is None:
        return [None, entry.shown_state, None, None]
    support = entry.consensus.support if entry.consensus else None
    return [cell, entry.shown_state, _rounded(support), entry.source and entry.source.value]


def _why_left_out(entry: Entry, min_confidence: Confidence) -> str:
    if entry.state is State.UNCLEAR:
        return "unclear"
    if entry.consensus:
        return (
            TIED if entry.is_tied else "disputed" if entry.state is State.DISPUTED else "unsettled"
        )
    return (
        "unconfident" if entry.answered and min_confidence is not Confidence.NOT else "unanswered"
    )


def _free_names(names: Iterable[str], taken: Sequence[str]) -> list[str]:
    ours = set(map(header_key, taken))
    return [f"field_{name}" if header_key(name) in ours else name for name in names]


def _added_fields(
    session: CampaignSession, campaign: Campaign
) -> Mapping[str, Mapping[str, Mapping[str, str]]]:
    """What was entered in the fields that the user's template adds: by field, item and worker."""
    found: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for worker, answer, hit in payments.counted_answers(session) if campaign.task.template else ():
        places, asked, fields = [item.original for item in hit.items], hit.fields.values(), {}
        with suppress(MalformedAnswer):
            fields = answer_fields(answer)
        for name, text in fields.items():
            stem, _, number = name.rpartition("_")
            is_numbered = (
                number.isascii() and number.isdigit() and 0 < int(number[:9]) <= len(places)
            )
            stem, shown = (stem, [places[int(number) - 1]]) if is_numbered else (name, places)
            is_ours = stem in {*asked, "confidence", "seconds", "assignmentId", ""}
            # A worker's browser can send any name, so their number is limited.
            if text.strip() and not is_ours and (stem in found or len(found) < MOST_ADDED_FIELDS):
                for item in shown:
                    found[stem][item].setdefault(worker, text)
    return dict(sorted(found.items()))


def splitter(everything: Iterable[Item], test_share: float, seed: int) -> Callable[[Item], str]:
    """Gives `train` or `test`. A document stays together, and so does a repeated sentence.

    All the campaign's items are split, so that an item keeps its side as more labels come in.
    """

    def group(item: Item) -> int:
        name = (item.document and f"document {item.document}") or item.text or item.id
        return int.from_bytes(hashlib.sha256(f"split {seed} {name}".encode()).digest()[:8])

    groups, sizes = np.unique(np.fromiter(map(group, everything), np.uint64), return_counts=True)
    wanted, in_test = test_share * sizes.sum(), set()
    for each, size in zip(map(int, groups), map(int, sizes), strict=True):
        if size < 2 * wanted:  # taking it comes nearer to the share than leaving it
            in_test.add(each)
            wanted -= size
    return lambda item: "test" if group(item) in in_test else "train"
