"""A crowd that gives again the votes that real workers once gave.

A worker gives their own recorded vote on an item. Where they have none, they give that of the
item's voter who is nearest to them in accuracy.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from statistics import fmean

from mturk_pipeline.crowd.worker import Entry, Worker, form_fields
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.base import CANT_TELL, Question
from mturk_pipeline.questions.score import number
from mturk_pipeline.records import Confidence, Item, Value, Vote


class Recording:
    """Each worker's first vote on each item, and how accurate each worker was.

    Accuracy is the share of right labels, or for scores the mean absolute error, negated. Where
    an item has no truth, its majority label or mean score stands in.
    """

    def __init__(
        self, question: Question, votes: Iterable[Vote], truths: Mapping[str, Value]
    ) -> None:
        self.question = question
        self.by_item: dict[str, dict[str, Vote]] = defaultdict(dict)
        for vote in votes:
            self.by_item[vote.item].setdefault(vote.worker, vote)
        marks = defaultdict(list)
        for item, voters in self.by_item.items():
            reference = (
                truths[item] if item in truths else _consensus([v.value for v in voters.values()])
            )
            for worker, vote in voters.items():
                marks[worker].append(_mark(vote.value, reference, question))
        self.accuracy = {worker: fmean(each) for worker, each in marks.items()}
        self.workload = {worker: len(each) for worker, each in marks.items()}

    def vote(self, worker: str, item: str) -> Vote:
        voters = self.by_item.get(item)
        if not voters:
            raise PipelineError(
                f"The recording has no vote on the item {item!r}. Take it out of the campaign."
            )
        if worker in voters:
            return voters[worker]

        def distance(other: str) -> tuple[float, bytes]:
            # The hash spreads ties over the voters, whatever the order of the rows.
            tie_break = sha256(repr((worker, item, other)).encode()).digest()
            return abs(self.accuracy[other] - self.accuracy[worker]), tie_break

        return voters[min(voters, key=distance)]


@dataclass(frozen=True, slots=True)
class Replayer:
    recording: Recording
    worker: str

    @property
    def name(self) -> str:
        return f"Replayed {self.worker}"

    @property
    def workload(self) -> float:
        return self.recording.workload[self.worker]

    def answer(self, names: Collection[str], items: Sequence[Item]) -> dict[str, str]:
        question = self.recording.question
        if f"{question.lone_field}_1" not in names:
            raise PipelineError(
                f"The site has no {question.type} task, for which the votes were read. "
                "Replay with the campaign's own question type."
            )
        votes = [self.recording.vote(self.worker, item.original) for item in items]
        return form_fields(_entry(vote, question) for vote in votes)


def replayed_crowd(recording: Recording) -> list[Worker]:
    return [Replayer(recording, worker) for worker in sorted(recording.workload)]


def _entry(vote: Vote, question: Question) -> Entry:
    """A confidence or a time that was not recorded is left out, not invented."""
    entry = {question.lone_field: question.as_field(vote.value)}
    if question.asks_confidence and vote.confidence is not None:
        entry["confidence"] = Confidence.nearest(vote.confidence).value
    if vote.seconds is not None:
        entry["seconds"] = f"{vote.seconds:g}"
    return entry


def _consensus(values: Sequence[Value]) -> Value:
    values = [value for value in values if value != CANT_TELL] or values
    if all(isinstance(value, float) for value in values):
        return fmean(map(number, values))
    counts = Counter(values)
    return max(sorted(counts, key=str), key=counts.__getitem__)


def _mark(value: Value, reference: Value, question: Question) -> float:
    if question.abstains(value) or question.abstains(reference):
        return 0
    if question.is_numeric:
        return -abs(number(value) - number(reference))
    return question.credit(value, reference)
