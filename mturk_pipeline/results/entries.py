"""The state and label of each question about an item. Every export and count starts from here."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import aliased

from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.documents.masking import masked_as
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import Labelling
from mturk_pipeline.records import (
    UNFINISHED,
    Confidence,
    Item,
    Label,
    Source,
    State,
    Value,
    draw_of,
)
from mturk_pipeline.store import labels
from mturk_pipeline.store.items import ITEM_FIELDS, item_from
from mturk_pipeline.store.sessions import CampaignSession
from mturk_pipeline.store.tables import (
    OCCURRING_ITEM,
    ItemQuestionRow,
    ItemRow,
    OccurrenceRow,
    QuestionRow,
)

# In an export's `state`, beside those that votes give an item.
EXPERT, TIED, UNANSWERED, UNSETTLED = "expert", "tied", "unanswered", "unsettled"
_FIELDS = ("state", "decision", "truth", "audit", "answered", *labels.LABEL_COLUMNS)


@dataclass(slots=True)
class Entry:
    """One question about one item."""

    state: State
    consensus: Label | None = None
    # A decision, or the right answer to an item that has become a control.
    by_expert: Value | None = None
    audit: Value | None = None
    answered: bool = False
    # An optional question of a finished item, which nobody will be asked any more.
    is_closed: bool = False

    def __post_init__(self) -> None:
        """A model's answer without a support is unproven. It stands only if the policy took it."""
        label = self.consensus
        if label and not label.votes and label.support is None and self.state != State.SETTLED:
            self.consensus = None

    def value(self, *, include_disputed: bool = False) -> Value | None:
        """Its label. An unresolved item has none (promise 11), unless its votes are asked for."""
        if self.by_expert is not None:
            return self.by_expert
        is_wanted = self.state is State.SETTLED or (
            include_disputed and self.state is not State.UNCLEAR
        )
        return self.consensus.value if self.consensus and is_wanted else None

    def convert(self, change: Callable[[Value], Value]) -> None:
        if self.by_expert is not None:
            self.by_expert = change(self.by_expert)
        if self.consensus and self.consensus.value is not None:
            self.consensus = replace(self.consensus, value=change(self.consensus.value))

    @property
    def has_votes(self) -> bool:
        return bool(self.consensus and self.consensus.votes) or self.state is State.UNCLEAR

    @property
    def is_tied(self) -> bool:
        return (
            self.by_expert is None and self.consensus is not None and self.consensus.value is None
        )

    @property
    def shown_state(self) -> str:
        if self.by_expert is not None:
            return EXPERT
        if self.is_closed and self.state in UNFINISHED and not self.is_tied:
            return UNSETTLED if self.has_votes else UNANSWERED
        return TIED if self.is_tied and self.state is not State.UNCLEAR else self.state.value

    @property
    def source(self) -> Source | None:
        if self.by_expert is not None:
            return Source.EXPERT
        return self.consensus.source if self.consensus else None


WithEntries = tuple[Sequence[Any], list[Entry]]


@dataclass(slots=True)
class LabelCounts:
    """Of one question, over all the user's items."""

    states: Counter[State] = field(default_factory=Counter)
    # Of the labels in the training set: where they came from, and the classes among them.
    sources: Counter[Source] = field(default_factory=Counter)
    classes: Counter[Value] = field(default_factory=Counter)

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "LabelCounts":
        counts = cls()
        for entry in entries:
            counts.states[entry.state] += 1
            if (value := entry.value()) is not None and entry.source:
                counts.sources[entry.source] += 1
                counts.classes[value if isinstance(value, str) else ""] += 1
        return counts


class Entries:
    """Reads the stored labels where they are current, and works the others out."""

    def __init__(
        self,
        session: CampaignSession,
        campaign: Campaign,
        questions: Sequence[Question],
        min_confidence: Confidence = Confidence.NOT,
        method: str | None = None,
    ) -> None:
        self.questions, self._session, self._campaign = questions, session, campaign
        self._rows = [aliased(ItemQuestionRow) for _ in questions]
        self._worked_out: dict[str, Labelling] = {}
        for question in questions:
            # A threshold would leave no votes to a question that asks for no confidence.
            is_rated = (
                question.asks_confidence or question is questions[0] or campaign.task.questions
            )
            level = min_confidence if is_rated else Confidence.NOT
            is_usual = campaign.method_for(question, method) == campaign.method_for(question)
            if not (is_usual and level is Confidence.NOT and labels.are_stored(session, question)):
                found = labels.work_out(session, campaign, question, level, method)
                self._worked_out[question.name] = found

    def notes(self, question: Question) -> Sequence[str]:
        """What the consensus method has to say."""
        return self._source(question).notes

    def weights(self, question: Question) -> Mapping[str, float]:
        return self._source(question).weights

    def __iter__(self) -> Iterator[tuple[Item, list[Entry]]]:
        """The user's items in their order, each with an entry for each question."""
        return self._read(ITEM_FIELDS)

    def for_export(self) -> Iterator[tuple[Item, list[Entry]]]:
        """As above, but an item from documents comes for each place that has it, unmasked."""
        if not self._session.campaign.documents:
            yield from self
            return
        place = OccurrenceRow
        fields = (place.name, place.text, ItemRow.text, place.document, place.columns)
        for (_, name, text, shown, document, cells), entries in self.beside(
            self.of_occurrences(*fields)
        ):
            if text != shown:
                move = masked_as(shown, text).original_span
                for question, entry in zip(self.questions, entries, strict=True):
                    entry.convert(partial(question.with_offsets, move=move))
            context, component = cells.get("context", ""), cells.get("component", "")
            yield Item(name, text, context, component, document, columns=cells), entries

    def of_occurrences(self, *fields: Any) -> Select[*tuple[Any, ...]]:
        """A query for `beside`, in the order of the documents."""
        place = OccurrenceRow
        query = select(ItemRow.name, *fields).select_from(place).join(ItemRow, OCCURRING_ITEM)
        return query.where(place.campaign_id == self._session.campaign.id).order_by(place.position)

    def in_random_order(self) -> Iterator[tuple[Item, Entry]]:
        """For the first question: the items with a vote, and those that models settled alone.

        The order never changes as items are added.
        """
        first, seed = self._rows[0], self._campaign.seed
        # Two queries, since the index has each of the two in order.
        conditions: list[ColumnElement[bool]] = [first.answered.is_(True)]
        if self._campaign.models:
            is_settled = func.coalesce(first.state, "") == State.SETTLED.value
            conditions.append(first.answered.is_(False) & is_settled)
        streams = (self._read(ITEM_FIELDS, drawn_from=each) for each in conditions)
        merged = heapq.merge(*streams, key=lambda each: draw_of(each[0].id, seed))
        return ((item, each[0]) for item, each in merged)

    def counts(self) -> LabelCounts:
        """For the first question."""
        return LabelCounts.of(each[0] for _, each in self._read([ItemRow.name]))

    def _source(self, question: Question) -> Labelling | QuestionRow:
        return self._worked_out.get(question.name, self._session.questions[question.name])

    def _read(
        self, fields: Sequence[Any], *, drawn_from: ColumnElement[bool] | None = None
    ) -> Iterator[tuple[Item, list[Entry]]]:
        ours, query = self._session.campaign.id, select(*fields).select_from(ItemRow)
        if drawn_from is not None:
            first = self._rows[0]
            query = query.where(first.campaign_id == ours, drawn_from).order_by(first.draw)
        else:
            query = query.where(ItemRow.campaign_id == ours).order_by(ItemRow.position)
        # As an expression, so that the query stays on the index that has its order.
        query = query.where(func.coalesce(ItemRow.state, "") != "")
        for cells, entries in self.beside(query):
            yield item_from(cells) if len(fields) > 1 else Item(cells[0]), entries

    def beside(self, query: Select[*tuple[Any, ...]]) -> Iterator[WithEntries]:
        """The rows of a query whose first column is `ItemRow.name`, each with its entries."""
        width = len(query.selected_columns)
        query = query.add_columns(ItemRow.state)
        for question, row in zip(self.questions, self._rows, strict=True):
            query = query.join(row, (row.item_id == ItemRow.id) & (row.question == question.name))
            query = query.add_columns(*(getattr(row, name) for name in _FIELDS))
        starts = range(width + 1, len(query.selected_columns), len(_FIELDS))
        for cells in chain.from_iterable(self._session.stream(query)):
            entries = [
                self._entry(question, cells[0], cells[width], *cells[start : start + len(_FIELDS)])
                for question, start in zip(self.questions, starts, strict=True)
            ]
            yield cells[:width], entries

    def _entry(
        self,
        question: Question,
        item: str,
        item_state: State | None,
        state: State | None,
        decision: Value | None,
        truth: Value | None,
        audit: Value | None,
        answered: bool,
        *stored: Any,
    ) -> Entry:
        known = truth if decision is None else decision
        if (worked_out := self._worked_out.get(question.name)) is None:
            label = Label(*stored) if stored[-1] else None
        else:
            label = labels.for_decision(worked_out.get(item), question, known)
        if truth is not None and question.compares:
            # Its truth is on another scale than the labels, so its comparisons give it one.
            state, known = State.SETTLED if label else State.WAITING, None
        if truth is not None and known is not None:
            known = question.right_answer(known)
        # A control has no state, and may have no truth for this question.
        state = state or (State.DISPUTED if known is None else State.SETTLED)
        is_closed = not question.required and item_state not in {*UNFINISHED, State.HELD}
        return Entry(state, label, known, audit, answered, is_closed)
