"""Accuracy against cost for both policies, over several rehearsals on the same recorded votes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mturk_pipeline.consensus.adaptive.rehearsal import (
    Purchase,
    hide_truth,
    rehearse_adaptive,
    rehearse_agreement,
)
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.methods import CAMPAIGN_CLASS_METHOD, CLASS_METHODS
from mturk_pipeline.consensus.model_votes import ModelVotes, combine
from mturk_pipeline.consensus.tally import TIE_TOLERANCE
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints

ADAPTIVE_METHOD = "auto"
# Cocos et al. had 300 controls, which were 30% of their sentences.
MOST_CONTROLS, CONTROL_SHARE = 300, 0.3
# The curve's budgets, as shares of what the agreement rule costs.
BUDGET_SHARES = (0.35, 0.5, 0.7, 1.0)

Policy = Callable[[ClassVotes, Terms], Purchase]


@dataclass(frozen=True, slots=True)
class Run:
    # Paid answers, those to controls included.
    answers_per_item: float
    # Over every item with a truth, disputed or not. A tie earns its even share.
    accuracy: float
    settled_share: float
    # None when no item with a truth is settled.
    settled_accuracy: float | None
    # The share of the items that were settled by models, with no paid vote.
    model_share: float = 0


@dataclass(frozen=True, slots=True)
class Outcome:
    """One policy's means over the seeds, and each seed's own figures."""

    mean: Run
    runs: tuple[Run, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Rehearsals:
    """Recorded votes and their truth. Each seed chooses other controls and another order."""

    votes: ClassVotes
    truth: Ints
    controls: int
    seeds: Sequence[int]
    terms: Terms

    def agreement(self, *, whole_hits: bool = True, method: str = CAMPAIGN_CLASS_METHOD) -> Outcome:
        return self.run(partial(rehearse_agreement, whole_hits=whole_hits), method)

    def adaptive(self, models: ModelVotes | None = None) -> Outcome:
        return self.run(partial(rehearse_adaptive, models=models), ADAPTIVE_METHOD)

    def curve(self, agreement_cost: float, models: ModelVotes | None = None) -> list[Outcome]:
        """The adaptive policy told to spend each of several budgets."""
        spending = replace(self, terms=replace(self.terms, spend_all=True, target_accuracy=None))
        least = self.terms.answers_per_vote(proven_only=False)
        budgets = sorted({max(share * agreement_cost, least) for share in BUDGET_SHARES})
        return [
            spending.run(
                partial(rehearse_adaptive, answers_per_item=budget, models=models), ADAPTIVE_METHOD
            )
            for budget in budgets
        ]

    def run(self, policy: Policy, method: str) -> Outcome:
        runs = []
        for seed in self.seeds:
            shown, kept = hide_truth(self.votes, self.truth, self.controls, seed)
            runs.append(_score(policy(shown, replace(self.terms, seed=seed)), method, kept))
        settled = [run.settled_accuracy for run in runs if run.settled_accuracy is not None]
        mean = Run(
            answers_per_item=float(np.mean([run.answers_per_item for run in runs])),
            accuracy=float(np.mean([run.accuracy for run in runs])),
            settled_share=float(np.mean([run.settled_share for run in runs])),
            settled_accuracy=float(np.mean(settled)) if settled else None,
            model_share=float(np.mean([run.model_share for run in runs])),
        )
        return Outcome(mean, tuple(runs))


def usual_controls(truth: Ints) -> int:
    return min(MOST_CONTROLS, int(CONTROL_SHARE * (truth != UNKNOWN).sum()))


def saving(adaptive: Outcome, baseline: Outcome) -> float:
    return 1 - adaptive.mean.answers_per_item / baseline.mean.answers_per_item


def _score(purchase: Purchase, method: str, truth: Ints) -> Run:
    votes, known = purchase.votes, truth != UNKNOWN
    consensus = CLASS_METHODS[method](votes)
    answered = voted = votes.votes_per_item() > 0
    if purchase.models:
        combined = combine(votes, consensus, purchase.models)
        consensus, answered = combined.consensus, np.array(list(map(bool, combined.source)))
    credit = _credit(answered, consensus.support, truth)
    items, checked = (votes.truth == UNKNOWN).sum(), known & purchase.settled
    return Run(
        answers_per_item=float(purchase.paid_answers / items),
        accuracy=float(credit[known].mean()),
        settled_share=float(purchase.settled.sum() / items),
        settled_accuracy=float(credit[checked].mean()) if checked.any() else None,
        model_share=float((purchase.settled & ~voted).sum() / items),
    )


def _credit(answered: np.ndarray, support: Floats, truth: Ints) -> Floats:
    """Per item: 1 if its label is right. An item without an answer is a tie of all classes."""
    at_top = support >= support.max(axis=1, keepdims=True) - TIE_TOLERANCE
    at_top[~answered] = True
    return np.asarray(at_top[np.arange(len(truth)), truth] / at_top.sum(axis=1))
