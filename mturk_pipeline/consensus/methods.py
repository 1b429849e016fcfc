"""Every aggregation method by name. A new one is a function of the votes and a line here."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

from mturk_pipeline.consensus.auto.method import auto
from mturk_pipeline.consensus.averages import mean_score, rank_score
from mturk_pipeline.consensus.bias_noise import bias_noise
from mturk_pipeline.consensus.bradley_terry import bradley_terry
from mturk_pipeline.consensus.dawid_skene import dawid_skene
from mturk_pipeline.consensus.evolution import evolved_classes, evolved_ranks, evolved_scores
from mturk_pipeline.consensus.votes import (
    ClassConsensus,
    ClassVotes,
    PairVotes,
    ScoreConsensus,
    ScoreVotes,
)
from mturk_pipeline.consensus.voting import clopper_pearson, error_weighted, majority
from mturk_pipeline.errors import PipelineError

CLASS_METHODS: dict[str, Callable[[ClassVotes], ClassConsensus]] = {
    "auto": auto,
    "majority": majority,
    "clopper-pearson": clopper_pearson,
    "error-weighted": error_weighted,
    "dawid-skene": dawid_skene,
    "evolve-accuracy": partial(evolved_classes, objective="accuracy"),
    "evolve-agreement": partial(evolved_classes, objective="agreement"),
}
SCORE_METHODS: dict[str, Callable[[ScoreVotes], ScoreConsensus]] = {
    "bias-noise": bias_noise,
    "mean": mean_score,
    "evolve-accuracy": partial(evolved_scores, objective="accuracy"),
    "evolve-agreement": partial(evolved_scores, objective="agreement"),
}
RANK_METHODS: dict[str, Callable[[PairVotes], ScoreConsensus]] = {
    "bradley-terry": bradley_terry,
    "rank-score": rank_score,
    "evolve-accuracy": partial(evolved_ranks, objective="accuracy"),
    "evolve-agreement": partial(evolved_ranks, objective="agreement"),
}

DEFAULT_CLASS_METHOD = "auto"
# A campaign follows Cocos et al. unless it names another method.
CAMPAIGN_CLASS_METHOD = "clopper-pearson"

Method = TypeVar("Method")


def find_method(methods: Mapping[str, Method], name: str) -> Method:
    if name not in methods:
        raise PipelineError(
            f"This task has no method {name!r}. Choose one of: {', '.join(methods)}."
        )
    return methods[name]
