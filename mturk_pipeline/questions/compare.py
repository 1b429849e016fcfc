"""A comparison asks one question as several types, each of a different group (Hutt et al.)."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.classify import Classify, faults_of_labels
from mturk_pipeline.questions.rank import Rank
from mturk_pipeline.questions.score import Scale, Score, number
from mturk_pipeline.questions.simulation import Answer, CrowdAccuracy, SimulatedWorker
from mturk_pipeline.records import Confidence, Item, Value

COMPARE = "compare"
ComparedType = Literal["classify", "score", "rank"]
# The qualification value that admits workers to each type. Published HITs hold these, so they stay.
QUALIFICATION_VALUES: Mapping[str, int] = {"classify": 1, "score": 2, "rank": 3}
CROWD_ACCURACY = CrowdAccuracy(mean=0.75, deviation=0.15, guessing=0.5, careful=0.94)


class SideOfScale(Classify):
    """Two classes, for the low and the high half of a scale. The controls have numbers."""

    scale: Scale

    def faults(self) -> Iterator[tuple[str, str]]:
        if len(self.labels) != 2:
            yield "labels", "needs two labels in a comparison: the low class, then the high one."
        yield from faults_of_labels(self.labels, cant_tell=self.cant_tell)

    def locked(self) -> Mapping[str, object]:
        return {"labels": list(self.labels)}

    @property
    def for_truths(self) -> Question:
        return Score(scale=self.scale)

    def right_answer(self, truth: Value) -> Value | None:
        """A value at the middle is in neither class."""
        if isinstance(truth, str):
            return truth
        return {-1: self.labels[0], 0: None, 1: self.labels[1]}[self.scale.side(number(truth))]

    def display(self, value: Value, item: Item) -> str:
        return str(self.right_answer(value) or self.hint)

    def simulate(
        self, worker: SimulatedWorker, places: Sequence[Item], truths: Collection[Value]
    ) -> list[Answer]:
        answers = []
        for item in places:
            rng = worker.rng(worker.name, item.id, self.name)
            position = worker.position(item, (self.scale.min, self.scale.max))
            (seen,) = worker.judge_degree([position], CROWD_ACCURACY, rng)
            confidence = Confidence.nearest(0.55 + 1.3 * abs(seen - 0.5))
            answers.append(Answer(self.labels[seen >= 0.5], worker.seconds(rng), confidence))
        return answers


def compared_questions(
    types: Sequence[ComparedType], labels: tuple[str, ...], scale: Scale
) -> tuple[Question, ...]:
    """One question for each type, named after it."""
    bounded = scale.model_copy(update={"min": scale.min, "max": scale.max})
    questions = {
        "classify": SideOfScale(name="classify", labels=labels, scale=scale),
        "score": Score(name="score", scale=scale),
        "rank": Rank(name="rank", scale=bounded),
    }
    return tuple(questions[name] for name in types)
