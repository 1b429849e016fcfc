"""The settings of a campaign that bear on which votes are bought."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from mturk_pipeline.consensus.stopping import votes_to_buy
from mturk_pipeline.consensus.votes import Ints

# Proven workers meet this share of the usual controls.
PROVEN_CONTROLS = 0.25


@dataclass(frozen=True, slots=True, kw_only=True)
class Terms:
    """The defaults are those of a campaign, and so of Cocos et al. 2015."""

    places: int = 3
    controls: float = 1
    max_open: int = 200
    min_votes: int = 2
    agreement: float = 0.75
    max_votes: int = 9
    target_accuracy: float | None = None
    # Whether to spend all that is allowed, on the best labels that it buys.
    spend_all: bool = False
    seed: int = 0

    @property
    def items_per_hit(self) -> int:
        return max(round(self.places - self.controls), 1)

    def controls_per_hit(self, *, proven_only: bool) -> float:
        return self.controls * (PROVEN_CONTROLS if proven_only else 1)

    def answers_per_vote(self, *, proven_only: bool) -> float:
        """The answers paid for to get one vote on an item: itself, and its share of controls."""
        return self.places / (self.places - self.controls_per_hit(proven_only=proven_only))

    def agreement_needs(self) -> Ints:
        """The votes that the agreement rule buys next, by the top class's votes and all votes."""
        needs = np.zeros((self.max_votes + 1, self.max_votes + 1), dtype=int)
        for top, total in combinations_with_replacement(range(self.max_votes + 1), 2):
            counts = [top] + [1] * (total - top) if top else []
            more = votes_to_buy(
                counts, min_votes=self.min_votes, agreement=self.agreement, max_votes=self.max_votes
            )
            needs[top, total] = more or 0
        return needs
