"""The question types of a comparison on one scale, with their cost (Hutt et al., figure 7)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.consensus.correlation import worker_correlations
from mturk_pipeline.consensus.roc import consensus_on_controls
from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.learn.metrics import correlations
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import COINS, in_currency
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal, percent
from mturk_pipeline.report.plots import MARKERS, legend_above
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.sections.cost import HOUR_SECONDS
from mturk_pipeline.report.signed_data import signed_data

LEAST_ITEMS = 3
POINTS_DRAWN = 200
METHOD = (
    "The scale runs from 0 to 1: the share of high labels, the mean score's place on its scale, "
    "and the share of comparisons won. Twins count for their originals. Accuracy is on controls, "
    "and for ranks it is of pairs, which is a harder test than a side of the scale. The "
    "correlation with the controls' values is the same test for all. Each question type stops by "
    "its own rule, so weigh these against cost."
)


@dataclass(frozen=True, slots=True)
class Outcome:
    workers: int
    assignments: int
    hours: float
    spent_cents: int
    cents_per_item: float
    # Both on the controls: of single votes, and of the unweighted consensus.
    vote_accuracy: float | None
    consensus_accuracy: float | None
    # Spearman's, between the controls' scores and their values.
    control_correlation: float | None
    # The mean over workers of their mean Spearman correlation with the others.
    worker_correlation: float | None
    # From 0 to 1, for each of the comparison's items.
    scores: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class ComparedTypes:
    # Those that every question type judged, in the order of their mean score.
    items: tuple[str, ...]
    each: Mapping[str, Outcome]
    # Spearman's, between two types' scores. None where one of them is constant.
    correlations: Mapping[str, float | None]
    currency: str


def measure(all_data: Sequence[QuestionData]) -> ComparedTypes:
    voted = {data.key: data for data in all_data if data.results.votes}
    scores = {name: _scores(data) for name, data in voted.items()}
    items = [item for item in all_data[0].items if all(item in each for each in scores.values())]
    if len(voted) < 2 or len(items) < LEAST_ITEMS:
        raise NotEnoughData(
            f"Needs votes on the same {LEAST_ITEMS} items in two question types or more."
        )
    items.sort(key=lambda item: (fmean(each[item] for each in scores.values()), item))
    columns = {name: np.array([each[item] for item in items]) for name, each in scores.items()}
    campaign = all_data[0].results.campaign
    return ComparedTypes(
        items=tuple(items),
        each={name: _outcome(voted[name], scores[name], columns[name]) for name in voted},
        correlations={
            f"{one} and {other}": correlations(columns[one], columns[other])[1]
            for one, other in combinations(columns, 2)
        },
        currency=campaign.currency,
    )


def _scores(data: QuestionData) -> dict[str, float]:
    """Of the items and the controls."""
    signed = signed_data(data, fold_twins=True)
    return dict(zip(signed.items, ((signed.votes.item_means() + 1) / 2).tolist(), strict=True))


def _on_controls(data: QuestionData, scores: Mapping[str, float]) -> float | None:
    pairs = [(scores[each.id], each.truth) for each in data.results.controls if each.id in scores]
    return correlations(*np.array(pairs).T)[1] if len(pairs) >= LEAST_ITEMS else None


def _outcome(data: QuestionData, scores: Mapping[str, float], shared: Floats) -> Outcome:
    results, votes = data.results, signed_data(data).votes
    credit = votes.credit(*consensus_on_controls(votes))
    between = worker_correlations(votes)
    return Outcome(
        workers=votes.n_workers,
        assignments=sum(each.assignments for each in results.efforts.values()),
        hours=sum(each.seconds for each in results.efforts.values()) / HOUR_SECONDS,
        spent_cents=results.spent_cents,
        cents_per_item=results.spent_cents / len(scores.keys() & data.items.keys()),
        vote_accuracy=data.vote_accuracy,
        consensus_accuracy=float(credit.mean()) if len(credit) else None,
        control_correlation=_on_controls(data, scores),
        worker_correlation=(float(np.nanmean(between.per_worker())) if len(between.rho) else None),
        scores=tuple(shared.tolist()),
    )


def show(compared: ComparedTypes) -> list[Block]:
    each, currency = compared.each.values(), compared.currency
    listed = ", ".join(
        f"{'undefined' if value is None else decimal(value, 2)} for {pair}"
        for pair, value in compared.correlations.items()
    )
    summary = (
        f"Over {count_of(len(compared.items), 'item')}, Spearman's correlation between the "
        f"question types' scores is {listed}."
    )
    rows = [
        ("Accuracy of a vote", *(percent(one.vote_accuracy) for one in each)),
        ("Accuracy of the consensus", *(percent(one.consensus_accuracy) for one in each)),
        ("Correlation with controls", *(decimal(one.control_correlation, 2) for one in each)),
        ("Correlation of workers", *(decimal(one.worker_correlation, 2) for one in each)),
        ("Workers", *(f"{one.workers:,}" for one in each)),
        ("Assignments", *(f"{one.assignments:,}" for one in each)),
        ("Hours worked", *(f"{one.hours:,.1f}" for one in each)),
        ("Spent", *(in_currency(one.spent_cents, currency) for one in each)),
        (f"{COINS[currency].title()} per item", *(f"{one.cents_per_item:,.1f}" for one in each)),
    ]
    return [
        Text(summary),
        Plot("Every type's scores on one scale", summary, partial(_draw, compared)),
        Table("What each gave and cost", ("Measure", *map(str.capitalize, compared.each)), rows),
        Text(METHOD, aside=True),
    ]


def _draw(compared: ComparedTypes, axes: Axes) -> None:
    step = -(-len(compared.items) // POINTS_DRAWN)
    places = range(1, len(compared.items) + 1, step)
    for marker, (name, one) in zip(MARKERS, compared.each.items(), strict=False):
        axes.plot(places, one.scores[::step], marker, ms=4, alpha=0.7, label=name.capitalize())
    axes.set(xlabel="Items, from the lowest to the highest", ylabel="Score", ylim=(-0.03, 1.03))
    axes.locator_params(axis="x", integer=True)
    legend_above(axes)
