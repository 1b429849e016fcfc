"""Each worker's share of the work and accuracy on controls (Cocos et al., section 3.1)."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from matplotlib.axes import Axes

from mturk_pipeline.consensus.weights import accuracy_interval, earned_weights
from mturk_pipeline.messages import count_of
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal, interval, percent
from mturk_pipeline.report.plots import COLOURS, GREY, legend_above, percent_axis
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData


@dataclass(frozen=True, slots=True)
class WorkerRecord:
    worker: str
    votes: int
    controls: int
    correct: float
    # With its exact 95% interval. All three are None for a worker who met no control.
    accuracy: float | None
    low: float | None
    high: float | None
    below_average: bool
    weight: float | None


@dataclass(frozen=True, slots=True)
class Workers:
    count: int
    mean_votes: float
    fewest_votes: int
    most_votes: int
    # The mean of the workers' own accuracies, so a busy worker counts no more than another.
    mean_accuracy: float | None
    # The share of all votes on controls that are right.
    vote_accuracy: float | None
    below_average: int
    each: tuple[WorkerRecord, ...]


def measure(data: QuestionData) -> Workers:
    votes = Counter(vote.worker for vote in data.results.votes)
    if not votes:
        raise NotEnoughData("Needs votes. Collect some with run, or take some in with import.")
    seen, correct = data.controls_answered, data.credits
    mean_accuracy = fmean(correct[worker] / seen[worker] for worker in seen) if seen else None
    weights = earned_weights(data.labelling.weights)

    def record(worker: str) -> WorkerRecord:
        right, met = correct[worker], seen[worker]
        low, high = accuracy_interval(right, met) if met else (None, None)
        return WorkerRecord(
            worker=data.pseudonym(worker),
            votes=votes[worker],
            controls=met,
            correct=right,
            accuracy=right / met if met else None,
            low=low,
            high=high,
            below_average=high is not None and high < (mean_accuracy or 0),
            weight=weights.get(worker),
        )

    records = sorted(map(record, votes), key=lambda each: (-each.votes, -each.correct, each.worker))
    return Workers(
        count=len(votes),
        mean_votes=fmean(votes.values()),
        fewest_votes=min(votes.values()),
        most_votes=max(votes.values()),
        mean_accuracy=mean_accuracy,
        vote_accuracy=data.vote_accuracy,
        below_average=sum(each.below_average for each in records),
        each=tuple(records),
    )


def show(workers: Workers) -> list[Block]:
    work = (
        f"{count_of(workers.count, 'worker')} gave {workers.mean_votes:,.1f} votes each on "
        f"average, from {workers.fewest_votes:,} to {workers.most_votes:,}."
    )
    everyone = Table(
        "Every worker, the busiest first",
        ("Worker", "Votes", "Controls", "Accuracy", "95% interval", "Weight"),
        [
            (each.worker, f"{each.votes:,}", *_accuracy_cells(each), decimal(each.weight))
            for each in workers.each
        ],
    )
    if workers.mean_accuracy is None:
        return [Text(f"{work} Their accuracy needs votes on controls."), everyone]
    accuracy = (
        f"Of all votes on controls, {percent(workers.vote_accuracy)} are right. The average "
        f"worker, busy or not, gets {percent(workers.mean_accuracy)}, with "
        f"{count_of(workers.below_average, 'worker')} significantly below that."
    )
    blocks: list[Block] = [
        Text(f"{work} {accuracy}"),
        Plot(
            "Accuracy against experience",
            f"One point for each worker: accuracy against controls answered. {accuracy}",
            partial(_draw, workers),
        ),
    ]
    if below := [each for each in workers.each if each.below_average]:
        header = ("Worker", "Controls", "Accuracy", "95% interval")
        rows = [(each.worker, *_accuracy_cells(each)) for each in below]
        blocks.append(Table("Significantly below average", header, rows))
    method = (
        "A worker is significantly below average when the whole of their exact 95% binomial "
        "interval is below the mean. Names are pseudonyms."
    )
    return [*blocks, everyone, Text(method, aside=True)]


def _accuracy_cells(record: WorkerRecord) -> tuple[str, str, str]:
    return f"{record.controls:,}", percent(record.accuracy), interval(record.low, record.high)


def _draw(workers: Workers, axes: Axes) -> None:
    for below, name, marker in ((False, "Worker", "o"), (True, "Significantly below", "v")):
        points = [
            (each.controls, each.accuracy)
            for each in workers.each
            if each.controls and each.below_average == below
        ]
        if points:
            x, y = zip(*points, strict=True)
            axes.plot(x, y, marker, color=COLOURS[below], alpha=0.7, markeredgewidth=0, label=name)
    axes.axhline(workers.mean_accuracy or 0, color=GREY, linestyle="--", linewidth=1, label="Mean")
    axes.set(xlabel="Controls answered", ylabel="Accuracy on controls")
    axes.set_xlim(left=0)
    axes.locator_params(axis="x", integer=True)
    percent_axis(axes)
    legend_above(axes)
