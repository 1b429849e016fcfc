"""ROC curves of the workers and the consensus, and the kinds of worker (Hutt et al., figure 2)."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes

from mturk_pipeline.consensus.roc import (
    Kind,
    consensus_on_controls,
    kind_of,
    roc_curve,
    worker_curves,
)
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal
from mturk_pipeline.report.plots import (
    COLOURS,
    Curve,
    corners,
    draw_curves,
    frame_curves,
    legend_above,
)
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

KIND_COLOURS = {Kind.GOOD: COLOURS[0], Kind.SPAMMER: COLOURS[3], Kind.ADVERSARIAL: COLOURS[1]}
METHOD = (
    "AUC is the chance that a high case gets a higher vote than a low one: 1 is perfect and 0.5 is "
    "guessing. Workers are marked by the controls, and on other items by the rest of the crowd, "
    "whose own mistakes pull the figure towards 0.5. Good is significantly above 0.5, and "
    "adversarial below. A spammer is neither, and is significantly within 0.3 to 0.7. "
    "Controls get more votes than items, so the consensus does better on them."
)


@dataclass(frozen=True, slots=True)
class WorkerRoc:
    worker: str
    kind: Kind
    answers: int
    auc: float
    auc_on_controls: float | None
    curve: Curve


@dataclass(frozen=True, slots=True)
class WorkerKinds:
    counts: Mapping[Kind, int]
    # Of the unweighted consensus, on the controls.
    consensus_auc: float | None
    consensus_curve: Curve
    each: tuple[WorkerRoc, ...]


def measure(data: QuestionData) -> WorkerKinds:
    signed = signed_data(data)
    votes = signed.votes
    overall = worker_curves(votes, signed.reference())
    if not any(overall):
        raise NotEnoughData(
            "Needs a worker who met low and high controls, or items that others judged."
        )
    workers = [
        WorkerRoc(
            worker=data.pseudonym(worker),
            kind=kind_of(roc),
            answers=roc.cases,
            auc=roc.auc,
            auc_on_controls=on_controls.auc if on_controls else None,
            curve=corners(roc),
        )
        for worker, roc, on_controls in zip(
            signed.workers, overall, worker_curves(votes, votes.known()), strict=True
        )
        if roc
    ]
    counts = Counter(map(kind_of, overall))
    consensus = roc_curve(*consensus_on_controls(votes), mirrored=votes.loser is not None)
    return WorkerKinds(
        counts={kind: counts[kind] for kind in Kind},
        consensus_auc=consensus.auc if consensus else None,
        consensus_curve=corners(consensus),
        each=tuple(sorted(workers, key=lambda each: (each.auc, each.worker))),
    )


def show(kinds: WorkerKinds) -> list[Block]:
    good, spammers, adversarial, undecided = (kinds.counts[kind] for kind in Kind)
    summary = (
        f"Good workers: {good:,}. Spammers: {spammers:,}. Adversarial: {adversarial:,}. "
        f"Too few answers to tell: {undecided:,}. "
    )
    if kinds.consensus_auc is None:
        summary += "The consensus's curve needs votes on a low and a high control."
    else:
        summary += f"On the controls, the consensus has an AUC of {decimal(kinds.consensus_auc)}."
    rows = [
        (
            each.worker,
            each.kind,
            f"{each.answers:,}",
            *map(decimal, (each.auc, each.auc_on_controls)),
        )
        for each in kinds.each
    ]
    header = ("Worker", "Kind", "Answers", "AUC", "On controls")
    plot = Plot("ROC curves", f"One curve for each worker. {summary}", partial(_draw, kinds))
    drawn = kinds.consensus_curve or good + spammers + adversarial
    return [
        Text(summary),
        *([plot] if drawn else []),
        Table("Workers with a curve, the lowest AUC first", header, rows, text_columns=2),
        Text(METHOD, aside=True),
    ]


def _draw(kinds: WorkerKinds, axes: Axes) -> None:
    for kind, colour in KIND_COLOURS.items():
        curves = [each.curve for each in kinds.each if each.kind is kind]
        draw_curves(axes, curves, kind.capitalize(), colour)
    draw_curves(axes, [kinds.consensus_curve], "Consensus", "black", bold=True)
    frame_curves(axes)
    legend_above(axes)
