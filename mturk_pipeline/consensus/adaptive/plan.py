"""Fit the crowd and the models, and choose the expected gain that a vote needs to be bought."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mturk_pipeline.consensus.accuracy import calibrate
from mturk_pipeline.consensus.adaptive.crowd import (
    Crowd,
    fit_item_crowd,
    limit_to_controls,
    most_probable,
)
from mturk_pipeline.consensus.adaptive.expected_gain import class_distances, expected_gain
from mturk_pipeline.consensus.adaptive.forecast import (
    THRESHOLDS,
    Forecast,
    Starts,
    forecast_adaptive,
    forecast_agreement,
)
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.worker_trust import proven_workers
from mturk_pipeline.consensus.model_votes import ModelVotes, fit_models
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints
from mturk_pipeline.consensus.weights import control_record

SETTLED, BUY, DISPUTED = 0, 1, -1
# The forecast is optimistic, because the policy and its simulation make the same assumptions. So
# matching the agreement rule means this share fewer errors, and a threshold no higher than this.
SAFETY_MARGIN, MAX_MATCHING_THRESHOLD = 0.1, 0.03
# No probability reaches 1, so a campaign that asks for unanimity settles at this one.
SURE_ENOUGH = 0.95
# About how many votes an item goes on to get once it needs another.
VOTES_TO_FINISH = 2
# Spot checks are random items that get two votes whatever the models or the first vote say. They
# show whether people and models do as well on the items as on the controls.
SPOT_CHECKS, SPOT_CHECK_SHARE, MAX_SPOT_CHECK_SHARE, SPOT_CHECK_VOTES = 40, 0.02, 0.25, 2
# Their second votes are dropped only if the budget allows no second vote at all.
SPOT_CHECK_GAIN = float(THRESHOLDS[1])
# Models settle nothing alone until this many spot checks have their votes, or half of them.
SPOT_CHECKS_BEFORE_MODELS = 30
# Many items have the same gain. They differ by this share, so that a budget can buy some of them.
TIE_BREAK = 1e-6


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """In its methods, `items` has the campaign's index of each item that `votes` is about."""

    crowd: Crowd
    distances: Floats
    threshold: float
    terms: Terms
    proven: set[int]
    # Per item of the campaign.
    starts: Starts
    spot_checks: np.ndarray

    def belief(self, votes: ClassVotes, items: Ints) -> Floats:
        return self.crowd.posterior(votes, self.starts.evidence[items])

    def gain(self, votes: ClassVotes, items: Ints) -> Floats:
        """Per item: the expected gain of its next vote. Infinite for a first vote that it needs."""
        counts, belief = votes.votes_per_item(), self.belief(votes, items)
        gain = expected_gain(self.crowd, self.distances, belief, counts, self.terms.max_votes)
        gain[self.spot_checks[items] & (counts < SPOT_CHECK_VOTES)] = SPOT_CHECK_GAIN
        gain *= 1 + TIE_BREAK * items / len(self.spot_checks)
        return np.where((counts == 0) & ~self.starts.vote_optional[items], np.inf, gain)

    def judge(self, votes: ClassVotes, items: Ints, *, trusted: ClassVotes) -> Ints:
        """Per item: BUY, SETTLED or DISPUTED. `trusted` leaves out the votes that are in doubt."""
        gain, belief = self.gain(votes, items), self.belief(votes, items)
        sure = _is_sure(belief, self.terms)
        if len(trusted.item) < len(votes.item):
            sure &= self.belief(trusted, items).argmax(axis=1) == belief.argmax(axis=1)
            gain = np.maximum(gain, self.gain(trusted, items))
        wanted = (votes.votes_per_item() < self.terms.max_votes) & (gain >= self.threshold)
        return np.where(wanted, BUY, np.where(sure, SETTLED, DISPUTED))


def make_plan(
    votes: ClassVotes, terms: Terms, votes_left: float = math.inf, models: ModelVotes | None = None
) -> Plan:
    """Choose the cheapest threshold that reaches the target accuracy, within `votes_left`.

    The votes are in the order in which they were given.
    """
    checks = spot_checks(votes.truth, terms.seed)
    people = fit_item_crowd(votes)
    crowd, starts = _add_models(votes, people, models, checks, terms)
    is_item = votes.truth == UNKNOWN
    of_items = None
    if crowd is not people and is_item.any():
        of_items = Starts(starts.evidence[is_item], starts.vote_optional[is_item])
    recent_voters, all_voters = vote_shares(votes)
    plan = Plan(
        crowd=crowd,
        distances=class_distances(crowd, recent_voters),
        threshold=0,
        terms=terms,
        proven=proven_workers(crowd, control_record(votes)[1], all_voters),
        starts=starts,
        spot_checks=checks,
    )
    forecast = forecast_adaptive(crowd, recent_voters, terms, of_items)
    if terms.target_accuracy:
        correction = _measured_over_predicted(votes, people, terms)
        enough = forecast.accuracy * correction >= terms.target_accuracy
    elif terms.spend_all:
        enough = np.zeros(len(THRESHOLDS), dtype=bool)
    else:
        errors = 1 - forecast_agreement(crowd, all_voters, terms, of_items)
        matched = 1 - forecast.accuracy <= errors * (1 - SAFETY_MARGIN)
        enough = matched & (THRESHOLDS <= MAX_MATCHING_THRESHOLD)
    wanted = min(float(THRESHOLDS[enough].max(initial=THRESHOLDS[-1])), SPOT_CHECK_GAIN)
    affordable = _lowest_affordable_threshold(plan, votes, forecast, votes_left)
    return replace(plan, threshold=max(wanted, affordable))


def spot_checks(truth: Ints, seed: int) -> np.ndarray:
    """Per item: whether it is a spot check. Items added at the end change few earlier choices."""
    items = np.flatnonzero(truth == UNKNOWN)
    wanted = min(SPOT_CHECKS + SPOT_CHECK_SHARE * len(items), MAX_SPOT_CHECK_SHARE * len(items))
    lots = np.random.default_rng([seed, 3]).random(len(items))
    chosen = np.zeros(len(truth), dtype=bool)
    chosen[items[np.argsort(lots)[: int(wanted)]]] = True
    return chosen


def accuracy_ceiling(votes: ClassVotes, terms: Terms, measured: float) -> float:
    """The accuracy that all useful votes would give, from that measured on the labels so far."""
    crowd = fit_item_crowd(votes)
    best = forecast_adaptive(crowd, vote_shares(votes)[0], terms).accuracy.max()
    return float(np.clip(best * measured / _predicted_accuracy(votes, crowd), measured, 1))


def vote_shares(votes: ClassVotes) -> tuple[Floats, Floats]:
    """Each worker's share of the later half of the votes on items, and of the votes on controls.

    The first shows who will give the next votes. The second stands for the whole crowd, since most
    controls are in HITs that anyone may take. Both end with a newcomer, who counts for one vote.
    """
    on_control = votes.truth[votes.item] != UNKNOWN
    on_items = votes.worker[~on_control]

    def share(workers: Ints) -> Floats:
        counts = np.append(np.bincount(workers, minlength=votes.n_workers), 1)
        return np.asarray(counts / counts.sum())

    return share(on_items[len(on_items) // 2 :]), share(votes.worker[on_control])


def _add_models(
    votes: ClassVotes, people: Crowd, models: ModelVotes | None, checks: np.ndarray, terms: Terms
) -> tuple[Crowd, Starts]:
    """The crowd fitted again with the models' help, or `people` itself if no model is of use."""
    counts = votes.votes_per_item()
    belief = models and fit_models(models, votes.truth, people.log_likelihood(votes), counts > 0)
    if not belief:
        no_evidence = np.broadcast_to(0.0, (votes.n_items, votes.n_classes))
        return people, Starts(no_evidence, np.zeros(votes.n_items, dtype=bool))
    crowd = limit_to_controls(fit_item_crowd(votes, belief.prior, belief.evidence), votes)
    start = belief.prior * np.exp(belief.evidence)
    is_proposed = belief.proposed[np.arange(votes.n_items), start.argmax(axis=1)]
    checked = (counts[checks] >= min(SPOT_CHECK_VOTES, terms.max_votes)).sum()
    is_checked = checked > min(SPOT_CHECKS_BEFORE_MODELS, checks.sum() / 2)
    optional = is_checked & is_proposed & _is_sure(start, terms) & ~checks
    return crowd, Starts(belief.evidence, optional)


def _is_sure(belief: Floats, terms: Terms) -> np.ndarray:
    return np.asarray(belief.max(axis=1) >= min(terms.agreement, SURE_ENOUGH))


def _measured_over_predicted(votes: ClassVotes, crowd: Crowd, terms: Terms) -> float:
    """The labels' accuracy as measured on the controls, over that which the fit predicts."""
    measured = calibrate(votes, most_probable, np.random.default_rng(terms.seed))
    return float(measured.chances.mean()) / _predicted_accuracy(votes, crowd) if measured else 1


def _predicted_accuracy(votes: ClassVotes, crowd: Crowd) -> float:
    voted = np.unique(votes.item[votes.truth[votes.item] == UNKNOWN])
    return float(crowd.posterior(votes)[voted].max(axis=1).mean())


def _lowest_affordable_threshold(
    plan: Plan, votes: ClassVotes, forecast: Forecast, votes_left: float
) -> float:
    """The lowest threshold at which the votes still to come fit in `votes_left`."""
    is_item = votes.truth == UNKNOWN
    gain = plan.gain(votes, np.arange(votes.n_items))[is_item]
    # With models, the forecast is an average over items of which some need no vote.
    with_vote = max(1 - plan.starts.vote_optional[is_item].sum() / max(len(gain), 1), 1e-9)
    known = np.sort(gain[np.isfinite(gain)])
    thresholds = np.union1d(THRESHOLDS, known.clip(THRESHOLDS[-1], THRESHOLDS[0]))
    per_item = np.interp(thresholds, THRESHOLDS[::-1], forecast.votes[::-1])
    per_item = np.minimum(per_item / with_vote, np.maximum(per_item, VOTES_TO_FINISH))
    wanting = len(known) - np.searchsorted(known, thresholds)
    to_come = (len(gain) - len(known)) * per_item + VOTES_TO_FINISH * wanting
    return float(thresholds[to_come <= votes_left].min(initial=THRESHOLDS[0]))
