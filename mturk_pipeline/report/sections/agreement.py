"""How far workers agree on the items, and experts on the controls (Cocos et al., section 3.1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mturk_pipeline.consensus.agreement import (
    fleiss_kappa,
    nominal_alpha,
    sampled_kappas,
)
from mturk_pipeline.consensus.tally import tally
from mturk_pipeline.consensus.votes import Ints
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.vote_columns import VoteColumns
from mturk_pipeline.records import Vote
from mturk_pipeline.report.blocks import MISSING, Block, Table, Text, decimal
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

SAMPLES = 100
Z_90 = 1.645
# Landis and Koch's (1977) words, each with the value that it must exceed.
STRENGTHS = {"almost perfect": 0.8, "substantial": 0.6, "moderate": 0.4, "fair": 0.2, "slight": 0}


@dataclass(frozen=True, slots=True)
class Agreement:
    # Those with two votes or more.
    items: int
    alpha: float
    # Scores have no kappa.
    kappa: float | None = None
    # Where kappa is sampled: the samples' 5th and 95th percentiles, and the half-width of the
    # 90% interval of their mean, which is what the paper gives.
    kappa_interval: tuple[float, float] | None = None
    kappa_margin: float | None = None
    # What `alpha` is. For spans it is their F1 between workers, which chance does not enter.
    measure: str = Question.agreement_name
    beyond_chance: bool = True

    @property
    def in_words(self) -> str:
        if not self.beyond_chance:
            return f"{self.measure} is {decimal(self.alpha, 2)}."
        return (
            f"Agreement between workers is {strength(self.alpha)} (alpha {decimal(self.alpha, 2)})."
        )


def measure_crowd(data: QuestionData) -> Agreement:
    needs = "Needs items with two votes or more, and votes that are not all the same."
    return _agreement(data, data.question, data.item_votes, needs)


def measure_experts(data: QuestionData) -> Agreement:
    votes = data.results.expert_votes
    needs = (
        "Needs controls labelled by two experts or more. "
        "List a column for each under columns.label in the campaign file."
    )
    agreement = _agreement(data, data.question.for_truths, votes, needs)
    if agreement.kappa is not None:
        counts = _class_counts(data, votes)
        if np.ptp(counts.sum(axis=1)) == 0:
            exact = fleiss_kappa(counts)
            return replace(agreement, kappa=exact, kappa_interval=None, kappa_margin=None)
    return agreement


def strength(alpha: float) -> str:
    return next((word for word, least in STRENGTHS.items() if alpha > least), "poor")


def _agreement(
    data: QuestionData, question: Question, votes: Sequence[Vote], needs: str
) -> Agreement:
    counted = question.counted(VoteColumns.of(votes))
    if not len(counted):
        raise NotEnoughData(needs)
    if not question.classes:
        agreement = Agreement(int((counted.votes_per_item() >= 2).sum()), question.alpha(counted))
    else:
        agreement = _class_agreement(_class_counts(data, votes), data.rng("kappa"))
    if math.isnan(agreement.alpha):
        raise NotEnoughData(needs)
    return replace(
        agreement, measure=question.agreement_name, beyond_chance=question.corrects_for_chance
    )


def _class_counts(data: QuestionData, votes: Sequence[Vote]) -> Ints:
    return tally(data.question.class_votes(data.counted(votes))).astype(int)


def _class_agreement(counts: Ints, rng: np.random.Generator) -> Agreement:
    agreement = Agreement(int((counts.sum(axis=1) >= 2).sum()), nominal_alpha(counts))
    kappas = sampled_kappas(counts, SAMPLES, rng)
    kappas = kappas[~np.isnan(kappas)]
    if len(kappas) < 2:
        return agreement
    low, high = np.percentile(kappas, [5, 95]).tolist()
    margin = Z_90 * float(kappas.std(ddof=1)) / math.sqrt(len(kappas))
    return replace(
        agreement, kappa=float(kappas.mean()), kappa_interval=(low, high), kappa_margin=margin
    )


def show(agreement: Agreement) -> list[Block]:
    if not agreement.beyond_chance:
        method = (
            "It is the chance that a second voter marked a span too, with the same ends and label, "
            f"over {count_of(agreement.items, 'item')} with two votes or more."
        )
        return [Text(agreement.in_words), Text(method, aside=True)]
    rows = [(agreement.measure, decimal(agreement.alpha), MISSING)]
    method = "1 is perfect agreement, and 0 is what guessing gives."
    if agreement.kappa is not None:
        spread = " to ".join(map(decimal, agreement.kappa_interval or ())) or MISSING
        rows.append(("Fleiss' kappa", decimal(agreement.kappa), spread))
    if agreement.kappa_interval:
        method += (
            f" Kappa is the mean over {SAMPLES} samples of two votes for each item, and its "
            "interval holds 90% of the samples. The mean itself is known to "
            f"±{decimal(agreement.kappa_margin)}. Alpha counts every vote, so it is the lower of "
            "the two where items in doubt were given more."
        )
    columns = 3 if agreement.kappa_interval else 2
    header = ("Measure", "Value", "90% interval")[:columns]
    return [
        Text(
            f"Agreement is {strength(agreement.alpha)} on the scale of Landis and Koch, over "
            f"{count_of(agreement.items, 'item')} with two votes or more."
        ),
        Table("Agreement beyond chance", header, [row[:columns] for row in rows]),
        Text(method, aside=True),
    ]
