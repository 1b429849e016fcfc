"""Workers' weights from the evolutionary optimiser (Hutt et al., figure 9, tables 3 and 4)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes

from mturk_pipeline.consensus.evolution import leave_one_out, optimise_weights
from mturk_pipeline.consensus.votes import Floats
from mturk_pipeline.report.blocks import Block, Plot, Table, Text, decimal, percent
from mturk_pipeline.report.plots import GREY, legend_above
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

METHOD = (
    "Weights run from -1 to 1, and a negative one turns a worker's votes round. The optimiser "
    "favours a few workers, so a weight near 0 does not mean poor work. A few controls are easily "
    "overfitted, so go by the held-out accuracy. "
    "The methods evolve-accuracy and evolve-agreement label with such weights."
)


@dataclass(frozen=True, slots=True)
class ForAccuracy:
    # On the controls: with equal weights, on those that were trained on, and on those left out.
    equal: float
    training: float
    held_out: float
    # The mean over the training runs.
    weights: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class ForAgreement:
    # The weighted mean of Spearman's correlation between workers.
    equal: float
    optimised: float
    weights: Mapping[str, float]


@dataclass(frozen=True, slots=True)
class OptimisedWeights:
    accuracy: ForAccuracy | None
    agreement: ForAgreement | None


def measure(data: QuestionData) -> OptimisedWeights:
    signed, middle, seed = signed_data(data), data.question.middle, data.results.campaign.seed
    validated = leave_one_out(signed.arrays, middle=middle, seed=seed)
    agreed = optimise_weights(signed.arrays, "agreement", middle=middle, seed=seed)
    if validated is None and agreed is None:
        raise NotEnoughData(
            "Needs votes on several controls, or workers who judged the same items."
        )

    def named(weights: Floats) -> dict[str, float]:
        return dict(sorted(zip(map(data.pseudonym, signed.workers), weights.tolist(), strict=True)))

    accuracy = agreement = None
    if validated:
        weights = named(validated.weight)
        accuracy = ForAccuracy(validated.equal, validated.training, validated.held_out, weights)
    if agreed:
        agreement = ForAgreement(agreed.before, agreed.after, named(agreed.weight))
    return OptimisedWeights(accuracy, agreement)


def show(found: OptimisedWeights) -> list[Block]:
    on_controls = "Optimising for accuracy needs votes on several controls."
    if accuracy := found.accuracy:
        on_controls = (
            f"With equal weights the consensus gets {percent(accuracy.equal)} of the controls "
            f"right. Weights optimised on them get {percent(accuracy.training)} in training, and "
            f"{percent(accuracy.held_out)} of those held out."
        )
    between_workers = "Optimising for agreement needs workers who judged the same items."
    if agreement := found.agreement:
        between_workers = (
            "Optimising for agreement, which needs no controls, takes the workers' mean "
            f"correlation from {decimal(agreement.equal)} to {decimal(agreement.optimised)}."
        )
    objectives = {"For accuracy": accuracy, "For agreement": agreement}
    weights = {name: each.weights for name, each in objectives.items() if each}
    columns = list(weights.values())
    workers = sorted(columns[0], key=lambda worker: [column[worker] for column in columns])
    rows = [(each, *(decimal(column[each], 2) for column in columns)) for each in workers]
    return [
        Text(f"{on_controls} {between_workers}"),
        Plot(
            "Optimised weights", f"Weights in rising order. {on_controls}", partial(_draw, weights)
        ),
        Table("Every worker's weights, the lowest first", ("Worker", *weights), rows),
        Text(METHOD, aside=True),
    ]


def _draw(weights: Mapping[str, Mapping[str, float]], axes: Axes) -> None:
    axes.axhline(0, color=GREY, linestyle="--", linewidth=1)
    for style, (name, each) in zip(("-", "-."), weights.items(), strict=False):
        places = range(1, len(each) + 1)
        axes.plot(places, sorted(each.values()), style, drawstyle="steps-mid", label=name)
    axes.set(xlabel="Workers, in order of weight", ylabel="Weight", ylim=(-1.05, 1.05))
    axes.locator_params(axis="x", integer=True)
    legend_above(axes)
