"""Accuracy on originals against their turned twins (Hutt et al., table 2)."""

from dataclasses import dataclass

from mturk_pipeline.consensus.reliability import Anova, one_way_anova, twin_accuracies
from mturk_pipeline.messages import count_of
from mturk_pipeline.report.blocks import Block, Text, percent
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData
from mturk_pipeline.report.signed_data import signed_data

LEAST_TWINS = 3
METHOD = (
    "An image's accuracy is the share of its votes that side with the other workers' consensus on "
    "it and its twin together. One-way analysis of variance compares the two sets of images. "
    "With few twins it can miss a real difference."
)


@dataclass(frozen=True, slots=True)
class Twins:
    pairs: int
    original_accuracy: float
    twin_accuracy: float
    anova: Anova


def measure(data: QuestionData) -> Twins:
    signed = signed_data(data)
    originals, twins = twin_accuracies(signed.votes, signed.original)
    if len(twins) < LEAST_TWINS:
        raise NotEnoughData(f"Needs votes on {LEAST_TWINS} images and their twins. Set task.twins.")
    anova = one_way_anova(originals, twins)
    return Twins(len(twins), float(originals.mean()), float(twins.mean()), anova)


def show(twins: Twins) -> list[Block]:
    anova = twins.anova
    summary = (
        f"Accuracy is {percent(twins.original_accuracy)} on {count_of(twins.pairs, 'original')} "
        f"and {percent(twins.twin_accuracy)} on their twins, turned by 180 degrees. "
    )
    if anova.p is None:
        summary += "It does not vary between images, so there is no variance to analyse."
    else:
        verdict = "significant" if anova.p < 0.05 else "not significant"
        summary += (
            f"The difference is {verdict}: F{anova.degrees_of_freedom} = {anova.f:.3f}, "
            f"p = {anova.p:.3g}."
        )
    return [Text(summary), Text(METHOD, aside=True)]
