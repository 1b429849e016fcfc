"""Tick any number of labels, or none."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Any, ClassVar, Self

from mturk_pipeline.consensus.agreement import set_alpha
from mturk_pipeline.consensus.sets_and_spans.multilabel import SET_METHODS, SetVotes
from mturk_pipeline.consensus.sets_and_spans.partial_credit import by_item, set_guessing_credit
from mturk_pipeline.files.cells import label_key, list_cell, match_label, unguarded
from mturk_pipeline.messages import quote
from mturk_pipeline.questions.base import CANT_TELL
from mturk_pipeline.questions.classify import labels_among
from mturk_pipeline.questions.partial import NOTHING, PartialCredit, parts
from mturk_pipeline.questions.vote_columns import Consensus, VoteColumns
from mturk_pipeline.records import Item, Value

# Real workers miss more labels than they invent.
SHARE_OF_MISSES = 0.75
# What people and tools put between the labels of one answer, the surest first.
SEPARATORS = ("|", "\n", "#", ";", ",")


class Multilabel(PartialCredit):
    type: str = "multilabel"

    methods: ClassVar[Mapping[str, Callable[..., Any]]] = SET_METHODS
    right_means: ClassVar[str] = "an answer earns its F1 against the control's labels"
    agreement_name: ClassVar[str] = "Krippendorff's alpha with the Jaccard distance"

    def faults(self) -> Iterator[tuple[str, str]]:
        yield from super().faults()
        for label in (each for each in self.labels if list_cell(each) != [each] and each):
            yield "labels", f"has {quote(label)}, which would be read as a list. Reword it."

    @property
    def model_labels(self) -> tuple[str, ...]:
        return self.labels

    @classmethod
    def for_votes(cls, cells: Counter[str]) -> tuple[Self, list[str]]:
        counts: Counter[str] = Counter()
        for cell, times in cells.items():
            counts.update(dict.fromkeys(_entries(cell), times))
        cant_tell = bool(counts.pop(CANT_TELL, 0))
        labels, notes = labels_among(counts)
        return cls(labels=labels, cant_tell=cant_tell), notes

    def read_field(self, text: str, item: Item) -> Value:
        ticked = set() if text == NOTHING else set(text.split("|"))
        if not ticked.issubset(self.labels):
            raise ValueError("is not a choice of the labels on the page.")
        return tuple(sorted(ticked))

    def read_cell(self, text: str) -> Value:
        typed = (each for entry in _entries(text) for each in self._labels_in(entry))
        return tuple(sorted({match_label(each, self.labels) for each in typed}))

    def _labels_in(self, entry: str) -> list[str]:
        """What is no label may be several, with a separator of the user's own."""
        if entry in self.labels or label_key(entry) in (known := set(map(label_key, self.labels))):
            return [entry]
        for separator in SEPARATORS:
            # Forms end a list with a semicolon.
            split = [each.strip() for each in entry.removesuffix(";").split(separator)]
            if known.issuperset(map(label_key, split)):
                return split
        return [entry]

    def as_text(self, value: Value) -> str:
        return "|".join(value) if isinstance(value, tuple) else str(value)

    def display(self, value: Value, item: Item) -> str:
        return (", ".join(value) or "\N{EM DASH}") if isinstance(value, tuple) else str(value)

    @property
    def hint(self) -> str:
        return f"any of {', '.join(self.labels)}, joined by |, or {NOTHING} for none"

    @property
    def answer_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"type": "string", "enum": list(self.labels)}}

    @property
    def hint_for_model(self) -> str:
        return f"Answer with a list of those that apply, if any: {', '.join(self.labels)}."

    def read_json(self, answer: object) -> Value:
        if not isinstance(answer, list):
            raise ValueError("is not a list.")
        return tuple(sorted({match_label(str(each), self.labels) for each in answer}))

    def guessing_credit(self, truths: Sequence[tuple[Any, ...]]) -> float:
        return set_guessing_credit(truths)

    def arrays(self, votes: VoteColumns) -> SetVotes:
        number = {label: n for n, label in enumerate(sorted(self.labels))}
        sets = [[number[each] for each in v] if isinstance(v, tuple) else [] for v in votes.values]
        return SetVotes(
            item=votes.item,
            worker=votes.worker,
            answers=[sets[code] for code in votes.value.tolist()],
            n_items=len(votes.items),
            n_workers=len(votes.workers),
            n_labels=len(number),
            truth={
                at: [number[each] for each in parts(votes.truths[item])]
                for at, item in enumerate(votes.items)
                if item in votes.truths
            },
        )

    def aggregate(self, votes: VoteColumns, method: str) -> Consensus:
        found, names = SET_METHODS[method](self.arrays(votes)), sorted(self.labels)
        return Consensus(
            values=[tuple(names[each] for each in kept) for kept in found.labels],
            weight=found.weight,
            support=found.expected_f1,
        )

    def alpha(self, votes: VoteColumns) -> float:
        return set_alpha(by_item(votes.item, self.arrays(votes).answers, len(votes.items)))

    def guess(self, item: Item, rng: Random) -> Value:
        count = rng.randint(0, min(len(self.labels), 2))
        return tuple(sorted(rng.sample(self.labels, count)))

    def mistake(self, truth: Value, item: Item, rng: Random) -> Value:
        is_miss = truth and rng.random() < SHARE_OF_MISSES
        changed = rng.choice(parts(truth) if is_miss else self.labels)
        return tuple(sorted({*parts(truth)} ^ {changed}))


def _entries(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, list_cell(unguarded(cell.strip())))))
