"""Whether the crowd's labels teach as much as the experts' (Cocos et al., Table 2)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np
from scipy import stats
from sklearn.model_selection import StratifiedKFold

from mturk_pipeline.learn.metrics import Quality
from mturk_pipeline.report.blocks import Block, Table, Text, percent, points
from mturk_pipeline.report.classifier_data import control_sample, crowd_sample
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData

FOLDS = 5
SIGNIFICANT = 0.05


@dataclass(frozen=True, slots=True)
class OverFolds:
    """Means, and standard deviations from fold to fold."""

    accuracy: float
    accuracy_deviation: float
    f_score: float
    f_score_deviation: float


@dataclass(frozen=True, slots=True)
class ExpertsAndCrowd:
    size: int
    experts: OverFolds
    crowd: OverFolds
    # Of a paired t-test on the folds' accuracies.
    p_value: float


def measure(data: QuestionData) -> ExpertsAndCrowd:
    controls, crowd = control_sample(data), crowd_sample(data)
    # A class with fewer controls than folds cannot be spread over them.
    common = np.bincount(controls.classes) >= FOLDS
    if common.sum() < 2:
        raise NotEnoughData(f"Needs at least {FOLDS} controls in each of two classes.")
    controls = controls.take(np.flatnonzero(common[controls.classes]))
    rng = data.rng("experts and crowd")
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=rng.integers(2**32))
    by_experts, by_crowd = [], []
    for train, test in folds.split(controls.rows, controls.classes):
        held_out = controls.take(test)
        by_experts.append(data.trials.quality(controls.take(train), held_out))
        by_crowd.append(data.trials.quality(crowd.draw(len(train), rng, replace=True), held_out))
    leads = [a.accuracy - b.accuracy for a, b in zip(by_experts, by_crowd, strict=True)]
    return ExpertsAndCrowd(
        size=round(len(controls) * (FOLDS - 1) / FOLDS),
        experts=_over_folds(by_experts),
        crowd=_over_folds(by_crowd),
        p_value=_p_value(leads),
    )


def _over_folds(folds: Sequence[Quality]) -> OverFolds:
    accuracy, f_score = [each.accuracy for each in folds], [each.f_score for each in folds]
    return OverFolds(fmean(accuracy), stdev(accuracy), fmean(f_score), stdev(f_score))


def _p_value(leads: Sequence[float]) -> float:
    """Folds share training rows, so the variance is widened as by Nadeau and Bengio (2003)."""
    error = stdev(leads) * math.sqrt(1 / FOLDS + 1 / (FOLDS - 1))
    if error == 0:
        return float(leads[0] == 0)
    return float(2 * stats.t.sf(abs(fmean(leads)) / error, len(leads) - 1))


def show(contest: ExpertsAndCrowd) -> list[Block]:
    lead = contest.crowd.accuracy - contest.experts.accuracy
    verdict = "significant" if contest.p_value < SIGNIFICANT else "not significant"
    rows = [
        (
            name,
            f"{contest.size:,}",
            f"{percent(each.accuracy)} ± {each.accuracy_deviation * 100:.1f}",
            f"{percent(each.f_score)} ± {each.f_score_deviation * 100:.1f}",
        )
        for name, each in (("Experts", contest.experts), ("Crowd", contest.crowd))
    ]
    return [
        Text(
            f"With as many labels, a classifier taught by the crowd is {points(lead)} "
            f"{'behind' if lead < 0 else 'ahead of'} one taught by the experts. The difference is "
            f"{verdict} (p = {contest.p_value:.2f})."
        ),
        Table("Training sets of equal size", ("Labels by", "Size", "Accuracy", "F-score"), rows),
        Text(
            f"The mean and standard deviation over {FOLDS} stratified folds of the controls, and a "
            "paired t-test corrected for their overlap. The crowd's labels are drawn with "
            "replacement, as in the paper, so fewer of them are distinct.",
            aside=True,
        ),
    ]
