"""Play both policies on imagined items, to see what each would get from the fitted crowd."""

from dataclasses import dataclass

import numpy as np

from mturk_pipeline.consensus.adaptive.crowd import Crowd
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.worth import separation, worth_of_vote
from mturk_pipeline.consensus.votes import Floats, Ints

IMAGINED_ITEMS = 4000
# A vote is bought when it is worth at least the bar. The first buys no second vote at all.
BARS = np.geomspace(0.5, 0.002, 40)


@dataclass(frozen=True, slots=True)
class Forecast:
    """What the adaptive policy would reach and buy per item, at each of `BARS`."""

    accuracy: Floats
    votes: Floats


def forecast_adaptive(crowd: Crowd, voters: Floats, terms: Terms) -> Forecast:
    truth, worker, label, level = _imagine(crowd, voters, terms)
    votes = np.arange(1, terms.max_votes + 1)
    belief = crowd.belief(crowd.evidence(worker, label, level).cumsum(axis=1), votes)
    worth = worth_of_vote(crowd, separation(crowd, voters), belief, votes, terms.max_votes)
    further = (np.minimum.accumulate(worth, axis=1)[..., None] >= BARS).sum(axis=1)
    right = belief.argmax(axis=2) == truth[:, None]
    return Forecast(np.take_along_axis(right, further, 1).mean(axis=0), 1 + further.mean(axis=0))


def forecast_agreement(crowd: Crowd, voters: Floats, terms: Terms) -> float:
    """The accuracy of the agreement rule, whose HITs are extended whole, with a weighted vote."""
    truth, worker, label, _ = _imagine(crowd, voters, terms)
    chosen = label[..., None] == np.arange(len(crowd.prior))
    top = chosen.cumsum(axis=1).max(axis=2)
    needs, items = terms.agreement_needs(), np.arange(len(truth))
    hit = items // terms.items_per_hit
    bought = np.full(len(truth), min(terms.min_votes, terms.max_votes))
    for _ in range(terms.max_votes):
        extension = np.zeros(hit[-1] + 1, dtype=int)
        np.maximum.at(extension, hit, needs[top[items, bought - 1], bought])
        bought += extension[hit]
    support = (chosen * crowd.accuracy[worker][..., None]).cumsum(axis=1)[items, bought - 1]
    return float(np.mean(support.argmax(axis=1) == truth))


def _imagine(crowd: Crowd, voters: Floats, terms: Terms) -> tuple[Ints, Ints, Ints, Ints]:
    """Items' classes, and the worker, label and confidence of every vote that each could get.

    Every call draws the same random numbers, so that luck cancels when policies are compared.
    """
    rng = np.random.default_rng(terms.seed)
    classes, shape = len(crowd.prior), (IMAGINED_ITEMS, terms.max_votes)
    truth = _draw(crowd.prior, rng.random(IMAGINED_ITEMS))
    by_accuracy = np.argsort(crowd.accuracy)
    place = np.searchsorted(np.cumsum(voters[by_accuracy]), rng.random(shape))
    worker = by_accuracy[np.minimum(place, len(voters) - 1)]
    # Two votes both take the item's own luck with a chance equal to the correlation.
    shared = rng.random(shape) < np.sqrt(crowd.correlation)
    luck = np.where(shared, rng.random((IMAGINED_ITEMS, 1)), rng.random(shape))
    truth_first = (truth[:, None, None] + np.arange(classes)) % classes
    miss = _draw(crowd.confusion[worker[..., None], truth[:, None, None], truth_first], luck)
    level = _draw(crowd.confidence[(miss == 0).astype(int)], rng.random(shape))
    return truth, worker, (truth[:, None] + miss) % classes, level


def _draw(chances: Floats, luck: Floats) -> Ints:
    return np.asarray((luck[..., None] > chances.cumsum(axis=-1)[..., :-1]).sum(axis=-1))
