"""Turns workers' stated confidence into vote weights, as far as the votes bear it out."""

import numpy as np

from mturk_pipeline.consensus.tally import ratio, tally
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats

GUESS = 0.5
# Even a vote called a guess keeps a twentieth of the average weight.
MOST_TRUST = 0.95


def confidence_weights(votes: ClassVotes) -> Floats | None:
    """Per vote: 1 + trust * (relative confidence - 1). None when confidence says nothing.

    Relative confidence is the excess over a guess, divided by its mean. Trust is the slope on it
    of agreement beyond chance, with the other voters or a control's truth, divided by the mean of
    that agreement. It is 1 when twice the confidence brings twice the agreement.
    """
    if votes.confidence is None:
        return None
    stated = ~np.isnan(votes.confidence)
    excess = (votes.confidence[stated] - GUESS).clip(min=0)
    if len(excess) == 0 or np.ptp(excess) == 0:
        return None
    surplus = np.zeros(len(stated))
    surplus[stated] = excess / excess.mean() - 1
    agreement = _agreement_beyond_chance(votes)
    judged = stated & ~np.isnan(agreement)
    trust = _trust(surplus[judged], agreement[judged])
    return 1 + trust * surplus if trust > 0 else None


def _agreement_beyond_chance(votes: ClassVotes) -> Floats:
    """Per vote, and NaN for the only vote on an item."""
    counts, truth = tally(votes), votes.truth[votes.item]
    others = counts.sum(axis=1)[votes.item] - 1
    alike = counts[votes.item, votes.label] - 1
    agreement = ratio(alike, others)
    chance = counts.sum(axis=0) / counts.sum()
    agreement = np.where(truth == UNKNOWN, agreement, truth == votes.label)
    return np.asarray(agreement - chance[votes.label])


def _trust(surplus: Floats, agreement: Floats) -> float:
    if len(surplus) < 3 or np.ptp(surplus) == 0 or agreement.mean() <= 0:
        return 0.0
    centred = surplus - surplus.mean()
    slope = centred @ agreement / (centred @ centred)
    standard_error = agreement.std() / np.sqrt(centred @ centred)
    return float(np.clip((slope - standard_error) / agreement.mean(), 0, MOST_TRUST))
