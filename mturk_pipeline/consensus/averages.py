"""Scores in which every worker counts the same (Hutt et al.)."""

import numpy as np

from mturk_pipeline.consensus.caveats import rank_notes, score_notes
from mturk_pipeline.consensus.tally import means
from mturk_pipeline.consensus.votes import PairVotes, ScoreConsensus, ScoreVotes


def mean_score(votes: ScoreVotes) -> ScoreConsensus:
    """The mean of an item's scores (eq. 2)."""
    score = means(votes.item, votes.score, votes.n_items)
    return ScoreConsensus(score=score, weight=np.ones(votes.n_workers), notes=score_notes(votes))


def rank_score(votes: PairVotes) -> ScoreConsensus:
    """Comparisons won over comparisons made, from 0 to 1 (eq. 8)."""
    item = np.concatenate([votes.winner, votes.loser])
    won = np.repeat([1.0, 0.0], len(votes.winner))
    score = means(item, won, votes.n_items)
    return ScoreConsensus(score=score, weight=np.ones(votes.n_workers), notes=rank_notes(votes))
