"""The interface of a question type. The rest of the pipeline uses only this, and no type's name."""

import json
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from mturk_pipeline.consensus.accuracy import Estimate
from mturk_pipeline.consensus.methods import find_method
from mturk_pipeline.consensus.signed_votes import SignedVotes
from mturk_pipeline.consensus.votes import ClassVotes, Floats
from mturk_pipeline.files.cells import header_key, label_key
from mturk_pipeline.questions.simulation import Answer, SimulatedWorker
from mturk_pipeline.questions.vote_columns import Consensus, Labelling, VoteColumns
from mturk_pipeline.records import Confidence, Item, State, Value, Vote
from mturk_pipeline.sections import YEAR_SECONDS, Section

CANT_TELL = "?"
SPAMMERS_PACE = 0.2


class UnreadableAnswer(Exception):
    """An answer that gives no votes. The message names the field, and quotes no worker's text."""


class StoppingRule(Section):
    min_votes: int = Field(2, ge=1, le=100)
    """Workers asked at first."""
    agreement: float = Field(0.75, gt=0.5, le=1)
    """Share of an item's votes that must agree."""
    max_votes: int = Field(9, ge=1, le=100)
    """An item that would need more votes than this is disputed."""
    standard_error: float = Field(0.1, gt=0, le=1)
    """For scores: the standard error at which an item is settled, as a share of the scale."""
    comparisons: int = Field(12, ge=1, le=1000)
    """For ranks: comparisons that settle an item. Each ordering of three gives it two."""


@dataclass(frozen=True, slots=True)
class Need:
    """The assignments that an item still needs, or else how it has ended."""

    assignments: int
    ending: State = State.SETTLED

    @classmethod
    def of(cls, further: int | None) -> "Need":
        """From a stopping rule's answer, in which None means disputed."""
        return cls(0, State.DISPUTED) if further is None else cls(further)


class Question(Section, ABC):
    """A type is a subclass, and a question is an instance, which holds its settings.

    A type must write the abstract methods. The others have defaults that suit most.
    """

    name: str = Field("label", pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")
    """Names its columns and form fields: a letter, then up to 39 letters, digits or `_`."""
    type: str
    """One of the question types."""
    title: str = ""
    """The question as workers read it. The default is its name."""
    instructions: str = ""
    """Plain text about this question, shown above the items."""
    required: bool = True
    """Workers must answer it, and votes are bought until it is settled."""
    cant_tell: bool = False
    """Offer "can't tell", which is no class and no miss."""

    # Its part of the page: a Jinja2 file that extends page.html. A built-in type's is TYPE.html.
    template: ClassVar[Path | None] = None
    # The field's name in a task that has no `questions`.
    lone_field: ClassVar[str] = "label"
    # The columns of an item that its part of the page shows.
    columns: ClassVar[tuple[str, ...]] = ()
    # And those that it shows where the items have them.
    optional_columns: ClassVar[tuple[str, ...]] = ()
    # Its values point into the item's text, and mean nothing without it.
    needs_text: ClassVar[bool] = False
    # In a file of votes or labels, each part of a value may have a row, with these columns.
    part_columns: ClassVar[tuple[str, ...]] = ()
    # How often its part of the page repeats an item's text.
    copies_of_text: ClassVar[int] = 0
    # Its votes compare the items of a HIT, so an item needs many HITs, each with other items.
    compares: ClassVar[bool] = False
    # The fewest `labels` that it must be given.
    fewest_labels: ClassVar[int] = 0
    # Its value is a set of its `labels`, or of spans with them, which the console has buttons for.
    combines_labels: ClassVar[bool] = False
    asks_confidence: ClassVar[bool] = True
    has_consensus: ClassVar[bool] = True
    # The consensus methods by name, the default first.
    methods: ClassVar[Mapping[str, object]] = {"majority": None}
    # The one of them that labels an item from its own votes alone.
    plain_method: ClassVar[str] = "majority"
    # Lower-case cells of a file of votes that mean no answer.
    blank_cells: ClassVar[Collection[str]] = ("",)
    # Says what a right answer to a control is, where that is not plain.
    right_means: ClassVar[str] = ""
    # The names of what `accuracy` and `alpha` give.
    measure: ClassVar[str] = "accuracy"
    agreement_name: ClassVar[str] = "Krippendorff's alpha"
    corrects_for_chance: ClassVar[bool] = True

    # Settings

    def faults(self) -> Iterator[tuple[str, str]]:
        """Each key whose value cannot be used, with the cause and cure."""
        return iter(())

    def locked(self) -> Mapping[str, object]:
        """The settings that cannot change once there are votes. A set among them may grow."""
        return {}

    def facts(self, rule: StoppingRule) -> Iterator[tuple[str, str]]:
        """Its settings, for the data card."""
        return iter(())

    @property
    def classes(self) -> tuple[str, ...]:
        """The possible values, if every answer is exactly one of a few words."""
        return ()

    @property
    def is_numeric(self) -> bool:
        return False

    @property
    def decimals(self) -> int:
        """How many an exported label has, if it is a number."""
        return 6

    @property
    def is_right_or_wrong(self) -> bool:
        """Whether a label has an `accuracy`, which an audit can measure."""
        return self.has_consensus and not self.is_numeric

    @property
    def has_shares_or_mean(self) -> bool:
        """Whether the `estimate` command applies: it gives classes' shares, or a mean score."""
        return bool(self.classes) or (self.is_numeric and not self.compares)

    @property
    def model_labels(self) -> tuple[str, ...] | None:
        """The labels that a trained model predicts: () for a number, None if there is no model."""
        return self.classes or (() if self.is_numeric else None)

    @property
    def middle(self) -> float | None:
        """The middle of the scale, if its votes are on one."""
        return None

    @classmethod
    def for_votes(cls, cells: Counter[str]) -> tuple[Self, list[str]]:
        """A question that fits a file of votes, given how often each answer is there, and notes."""
        return cls.model_validate({}), []

    # Reading and writing values

    @abstractmethod
    def read_field(self, text: str, item: Item) -> Value:
        """The value in a form's field. Raises ValueError with how it differs from one."""

    @abstractmethod
    def read_cell(self, text: str) -> Value:
        """The value in a cell of a user's file. Raises ValueError with the cause and cure."""

    def cell_reader(self, cells: Collection[str], *, decimal_comma: bool) -> Callable[[str], Value]:
        """`read_cell` for one column, whose other cells may show how it is written."""
        return self.read_cell

    def check_fit(self, value: Value, item: Item) -> None:
        """Raises ValueError for a value from a file that this item cannot have."""

    def check_item(self, item: Item) -> None:
        """Raises ValueError for an item about which this question cannot be asked."""

    def as_text(self, value: Value) -> str:
        """The value as a cell of CSV has it."""
        return json.dumps(value, ensure_ascii=False) if isinstance(value, tuple) else str(value)

    def as_field(self, value: Value) -> str:
        """The value as a form sends it."""
        return self.as_text(value)

    def typed(self, value: tuple[Any, ...], item: Item) -> list[Any]:
        """A value with several parts, as JSON Lines, Parquet and the Python API have it."""
        return list(value)

    def with_offsets(self, value: Value, move: Callable[[int, int], tuple[int, int]]) -> Value:
        """The value for an altered text. `move` maps a start and end to those in that text."""
        return value

    def display(self, value: Value, item: Item) -> str:
        """The value as a person should read it."""
        return self.as_text(value)

    @property
    def hint(self) -> str:
        """What an expert may write in a cell."""
        return "an answer"

    def read_form(
        self, fields: Mapping[str, str], field: str, places: Sequence[Item], worker: str
    ) -> list[Vote]:
        """The votes in a submitted form. A worker's browser can send anything."""
        votes = []
        for place, item in enumerate(places, 1):
            name = f"{field}_{place}"
            text = fields.get(name, "")
            if not text.strip():
                if self.required:
                    raise UnreadableAnswer(f"The field {name} is missing or empty.")
                continue
            try:
                value = text if self.abstains(text) else self.read_field(text, item)
            except ValueError as error:
                raise UnreadableAnswer(f"The field {name} {error}") from None
            confidence, seconds = _confidence(fields, place), read_seconds(fields, place)
            votes.append(Vote(item.id, worker, value, None, confidence, seconds))
        return votes

    def abstains(self, value: Value) -> bool:
        return self.cant_tell and value == CANT_TELL

    def vote_reader(self, cells: Collection[str], *, decimal_comma: bool) -> Callable[[str], Value]:
        """`cell_reader` for votes, which unlike truths may say "can't tell"."""
        read = self.cell_reader(cells, decimal_comma=decimal_comma)
        if not self.cant_tell:
            return read
        words = {CANT_TELL, "can't tell", "can’t tell", "cant_tell"} - set(self.classes)
        return lambda cell: CANT_TELL if label_key(cell) in words else read(cell)

    # Language models

    @property
    def answer_schema(self) -> dict[str, Any] | None:
        """The JSON Schema of a model's answer, or None if no endpoint can be asked."""
        return {"type": "string", "enum": list(self.classes)} if self.classes else None

    @property
    def hint_for_model(self) -> str:
        return f"Answer with {self.hint}."

    def read_json(self, answer: object) -> Value:
        """The value in a model's reply, which may not fit the schema. Raises ValueError."""
        if not isinstance(answer, str | int | float):
            raise ValueError("is not one value.")
        return self.read_cell(str(answer))

    # Controls

    @property
    def for_truths(self) -> "Question":
        """The question that experts answer to make a control. For a rank, they give a score."""
        return self

    @property
    def for_decisions(self) -> "Question":
        """The question that experts answer to settle an item, where a label is no vote."""
        return self

    def right_answer(self, truth: Value) -> Value | None:
        """The right answer to a control with this truth. None if the control checks nothing."""
        return truth

    def right_answers(self, controls: Sequence[Item]) -> dict[str, Value]:
        known = ((each.id, each.truth) for each in controls if each.truth is not None)
        answers = {name: self.right_answer(truth) for name, truth in known}
        return {name: answer for name, answer in answers.items() if answer is not None}

    def agreed(self, truths: Sequence[Value]) -> Value | None:
        """A control's truth from several experts' answers, or None if they disagree."""
        return truths[0] if len(set(truths)) == 1 else None

    def credit(self, value: Value, truth: Value) -> float:
        """How right an answer to a control is, from 0 to 1."""
        return float(value == truth)

    def accuracy(self, label: Value, truth: Value) -> float:
        """How right a label is in an audit, from 0 to 1."""
        return self.credit(label, truth)

    @abstractmethod
    def chance(self, truths: Sequence[Value]) -> float:
        """The credit that guessing earns on controls with these right answers."""

    def mark(self, vote: Vote, truths: Mapping[str, Value]) -> float | None:
        """A vote's credit, or None where the controls cannot tell."""
        if vote.item not in truths or self.abstains(vote.value):
            return None
        return self.credit(vote.value, truths[vote.item])

    # Consensus

    @abstractmethod
    def further_votes(self, values: Sequence[Value], rule: StoppingRule) -> int | None:
        """Assignments still to buy for an item: 0 when it is settled, None when it is disputed."""

    def need(self, values: Sequence[Value], rule: StoppingRule) -> Need:
        """Like `further_votes`, but "can't tell" counts only towards `max_votes`."""
        answers = [value for value in values if not self.abstains(value)]
        if not (unclear := len(values) - len(answers)):
            return Need.of(self.further_votes(values, rule))
        if len(values) < rule.min_votes:
            return Need(rule.min_votes - len(values))
        if unclear > len(answers):
            return Need(0, State.UNCLEAR)
        remaining = rule.model_copy(update={"max_votes": rule.max_votes - unclear})
        return Need.of(self.further_votes(answers, remaining))

    @abstractmethod
    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        """Label every item, controls too. There is a vote, and one at most per worker and item."""

    def default_method(self, *, best: bool) -> str:
        """`best` asks for the most accurate method, where a campaign's default is a simpler one."""
        return next(iter(self.methods))

    def reads_text(self, method: str) -> bool:
        return False

    def label(self, votes: VoteColumns, method: str) -> Labelling:
        find_method(self.methods, method)
        counted = self.counted(votes)
        del votes  # millions of them may take more memory than the method does
        if not len(counted):
            nothing = Consensus(values=(), weight=np.empty(0))
            return Labelling(VoteColumns.of([]), nothing, np.empty(0), method)
        found = self.aggregate(counted, method)
        return Labelling(counted, found, self.agreement(counted, found), method)

    def agreement(self, votes: VoteColumns, found: Consensus) -> Floats:
        """Per item, the share of its votes that agree with each other, unweighted, or NaN."""
        keys = votes.item.astype(np.int64) * len(votes.values) + votes.value
        distinct, counts = np.unique(keys, return_counts=True)
        commonest = np.zeros(len(votes.items))
        np.maximum.at(commonest, distinct // len(votes.values), counts)
        return commonest / np.maximum(votes.votes_per_item(), 1)

    def counted(self, votes: VoteColumns) -> VoteColumns:
        """The votes to give `aggregate`. Controls with a text are kept even without a vote."""
        answers = votes.without(CANT_TELL) if self.cant_tell else votes
        return answers.counted(also=votes.truths.keys() & votes.texts.keys())

    def note_on_labels(self) -> str | None:
        """A note that is printed with an export."""
        return None

    # Figures

    def alpha(self, votes: VoteColumns) -> float:
        """Krippendorff's alpha for counted votes, with a distance that suits the type, or NaN."""
        return math.nan

    def estimate(self, votes: VoteColumns, method: str, seed: int) -> Estimate | None:
        """The mean `accuracy` of its labels, judged by the controls, if it has no `classes`."""
        return None

    def class_votes(self, votes: VoteColumns) -> ClassVotes:
        """Counted votes as the methods for classes take them. Only for a type with `classes`."""
        raise NotImplementedError

    def signed_votes(self, votes: VoteColumns) -> tuple[Any, SignedVotes] | None:
        """Counted votes as arrays, and as signed votes, if answers have a low and a high side."""
        return None

    def figures_of_model(self, truth: Floats, predicted: Floats) -> Mapping[str, float | None]:
        """How good a regressor is on the controls, besides its correlation with them."""
        return {}

    # Simulated workers

    @abstractmethod
    def guess(self, item: Item, rng: Random) -> Value:
        """An answer at random."""

    def mistake(self, truth: Value, item: Item, rng: Random) -> Value:
        return self.guess(item, rng)

    def simulate(
        self, worker: SimulatedWorker, places: Sequence[Item], truths: Collection[Value]
    ) -> list[Answer]:
        """`places` have their truths where those are known, and `truths` are all the known ones."""
        return [self._simulate_one(worker, item) for item in places]

    def _simulate_one(self, worker: SimulatedWorker, item: Item) -> Answer:
        which = () if self.name == "label" else (self.name,)
        rng = worker.rng(worker.name, item.id, *which)
        if worker.spams:
            value, level = self.guess(item, rng), rng.choice(list(Confidence))
            return Answer(self.as_field(value), worker.seconds(rng, SPAMMERS_PACE), level)
        if item.truth is None:
            item = replace(item, truth=self.guess(item, worker.rng(self.name, item.original)))
        assert item.truth is not None
        level, is_right, pace = worker.judge_choice(item, rng)
        value = item.truth if is_right else self.mistake(item.truth, item, rng)
        return Answer(self.as_field(value), worker.seconds(rng, pace), level)


def column(item: Item, name: str) -> str:
    """An item's cell, whatever the case and spacing of its header."""
    if name in item.columns:
        return item.columns[name]
    key = header_key(name)
    return next((cell for header, cell in item.columns.items() if header_key(header) == key), "")


def read_seconds(fields: Mapping[str, str], place: int) -> float | None:
    """None for a time that is absent or impossible, which is no reason to lose the vote."""
    try:
        seconds = float(fields.get(f"seconds_{place}", ""))
    except ValueError:
        return None
    return seconds if 0 <= seconds <= YEAR_SECONDS else None


def _confidence(fields: Mapping[str, str], place: int) -> float | None:
    """None where a page does not ask for it."""
    if not (level := fields.get(name := f"confidence_{place}")):
        return None
    if level not in list(Confidence):
        raise UnreadableAnswer(f"The field {name} is not one of the choices on the page.")
    return Confidence(level).number
