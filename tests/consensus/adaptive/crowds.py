"""Simulated crowds whose truth and skill are known."""

import numpy as np

from mturk_pipeline.consensus.adaptive.crowd import Crowd
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes


def simulate(skills, *, items, controls, votes=None, classes=2, misleading=0.0, seed=0):
    """Votes that show the first `controls` truths, and the whole truth.

    On a misleading item, every worker answers as if it were of the next class.
    """
    rng = np.random.default_rng(seed)
    total, votes = items + controls, votes or len(skills)
    truth = rng.integers(classes, size=total)
    seems = (truth + (rng.random(total) < misleading)) % classes
    worker = rng.random((total, len(skills))).argsort(axis=1)[:, :votes].ravel()
    item = np.repeat(np.arange(total), votes)
    slips = (rng.random(len(item)) > np.array(skills)[worker]) * rng.integers(1, classes, len(item))
    recorded = ClassVotes(
        item=item,
        worker=worker,
        label=(seems[item] + slips) % classes,
        n_workers=len(skills),
        n_classes=classes,
        truth=np.where(np.arange(total) < controls, truth, UNKNOWN),
    )
    return recorded, truth


def even_crowd(accuracy, correlation=0.0):
    """Two even classes, and newcomers who are all alike."""
    return Crowd(
        confusion=np.array([[[accuracy, 1 - accuracy], [1 - accuracy, accuracy]]]),
        prior=np.array([0.5, 0.5]),
        confidence=np.full((2, 4), 0.25),
        correlation=correlation,
    )
