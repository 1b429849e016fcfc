"""Which of the things that workers marked are really there, given that they miss and invent.

A candidate is a label on an item, or a place in its text, that somebody marked. A worker marks a
true one with probability 1 - exp(-rate), where the rate is the crowd's times a factor for the label
and a factor for the worker. False marks have a second rate of the same form. So a rare label or a
new worker borrows from the rest, and the evidence of all who did not mark a candidate is one sum
for each item: time and memory follow the marks, not votes times labels.

Workers tend to miss the same things, so some true candidates are subtle, and marked at a fraction
of the rate.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mturk_pipeline.consensus.tally import sums
from mturk_pipeline.consensus.votes import UNKNOWN, Floats, Ints

ROUNDS = 30
# Keeping a candidate raises the expected F1 when its probability is over half of that F1, and
# crowds reach about 0.8.
KEEP = 0.4
# The crowd starts as if seen to mark 3 in 4 true candidates, and 1 in 20 false ones.
PRIOR_FOUND, PRIOR_INVENTED = (0.75, 4.0), (0.05, 10.0)
# A label's or worker's factor starts at 1, as if on this many marks.
PRIOR_MARKS = 3.0
# The rates of obvious and of subtle candidates, and the counts that their shares start from.
LEVELS, PRIOR_LEVELS = np.array([1, 0.25]), np.array([9.0, 1.0])
# Votes cannot tell a subtle true candidate from a false one that tempts several workers. So each
# level counts as true only this often.
TRUE_SHARES = np.array([1, 0.5])
# Each label starts as if seen this many times.
PRIOR_TRUE = 0.25
# A true candidate stands for those like it that nobody marked, but for no more than this many.
MOST_STOOD_FOR = 4.0
GRID = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class Marks:
    # Per vote.
    vote_item: Ints
    vote_worker: Ints
    # Per mark. A worker marks a candidate at most once.
    candidate: Ints
    worker: Ints
    # Per candidate. The truth is 1 or 0 on a control, otherwise UNKNOWN.
    item: Ints
    label: Ints
    truth: Ints
    # Per item: how many candidates of one label it has room for.
    places: Floats
    n_workers: int
    n_labels: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Detection:
    # Per candidate.
    probability: Floats
    # Per item: the expected number of true things that nobody marked.
    missed: Floats


class _Rates:
    """How readily each worker marks each label, among true candidates or among false ones.

    The rate is also multiplied by the candidate's level, which is one of `levels`. Results and
    arguments that are per candidate have a row for each level.
    """

    def __init__(self, marks: Marks, prior: tuple[float, float], levels: Floats) -> None:
        self.marks, self.prior, self.levels = marks, prior, levels
        self.mark_label = marks.label[marks.candidate]
        self._set(np.full(marks.n_labels, -np.log1p(-prior[0])), np.ones(marks.n_workers))

    def _set(self, by_label: Floats, by_worker: Floats) -> None:
        marks = self.marks
        self.by_label = by_label
        # The sum of the factors of an item's voters.
        self.by_item = np.bincount(marks.vote_item, by_worker[marks.vote_worker], len(marks.places))
        # Per candidate: minus the log of the probability that nobody marks it.
        self.total = np.outer(self.levels, by_label[marks.label] * self.by_item[marks.item])
        # Per mark: its rate, and its probability.
        self.rate = np.outer(self.levels, by_label[self.mark_label] * by_worker[marks.worker])
        self.chance = -np.expm1(-self.rate)

    def refit(self, share: Floats, amount: Floats, places: Floats) -> None:
        """One step of EM, which reads a mark as one or more Poisson events.

        `share` of each candidate's marks are of this kind. The chances to make such a mark are
        `places` for each item and label, plus `amount` for each candidate.
        """
        marks, amount = self.marks, self.levels @ amount
        events = (share.take(marks.candidate, axis=1) * self.rate / self.chance).sum(axis=0)

        seen = np.bincount(self.mark_label, events, marks.n_labels)
        chances = np.bincount(marks.label, amount * self.by_item[marks.item], marks.n_labels)
        chances = (chances + places @ self.by_item).clip(min=0)
        chance, strength = self.prior
        crowd = (seen.sum() - strength * np.log1p(-chance)) / (chances.sum() + strength)
        by_label = (seen + PRIOR_MARKS) / (chances + PRIOR_MARKS / crowd)

        expected = np.bincount(marks.item, amount * by_label[marks.label], len(places))
        expected = (expected + places * by_label.sum()).clip(min=0)
        seen = np.bincount(marks.worker, events, marks.n_workers)
        due = np.bincount(marks.vote_worker, expected[marks.vote_item], marks.n_workers)
        self._set(by_label, (seen + PRIOR_MARKS) / (due + PRIOR_MARKS))

    def log_likelihood(self) -> Floats:
        """Per candidate: of who marked it and who did not."""
        marks, odds = self.marks, self.rate + np.log(self.chance)
        marked = [sums(marks.candidate, row, len(marks.item)) for row in odds]
        return np.asarray(marked - self.total)


def detect(marks: Marks) -> Detection:
    """Fits both rates by EM, from a start that trusts a mark more than its absence."""
    n_items, is_control = len(marks.places), marks.truth != UNKNOWN
    found, invented = _Rates(marks, PRIOR_FOUND, LEVELS), _Rates(marks, PRIOR_INVENTED, np.ones(1))
    voters = np.bincount(marks.vote_item, minlength=n_items)
    places, has_votes = np.where(voters > 0, marks.places, 0), voters[marks.item] > 0
    if voters.max(initial=0) <= 1 and not (is_control & has_votes).any():
        # Nothing can check a mark, so each is believed as far as the prior does.
        chance, per_item = PRIOR_FOUND[0], len(marks.candidate) / max(voters.sum(), 1)
        probability = np.where(is_control, marks.truth, chance)
        return Detection(probability=probability, missed=np.full(n_items, (1 - chance) * per_item))
    share = np.bincount(marks.candidate, minlength=len(marks.item)) / voters[marks.item].clip(min=1)
    probability = np.where(is_control, marks.truth, (share / PRIOR_FOUND[0]).clip(max=1))
    mixture = PRIOR_LEVELS / PRIOR_LEVELS.sum()
    by_level = np.outer(mixture, probability)
    for _ in range(ROUNDS):
        noticed = np.where(is_control, 1, -np.expm1(-found.total))
        true = by_level * has_votes / noticed.clip(min=1 / MOST_STOOD_FOR)
        amount = true.sum(axis=0)
        found.refit(by_level, true, np.zeros(n_items))
        invented.refit(1 - probability[None], -amount[None], places)
        mixture = (true.sum(axis=1) + PRIOR_LEVELS) / (true.sum() + PRIOR_LEVELS.sum())
        totals = sums(marks.label, amount, marks.n_labels)
        # A candidate is no evidence that its own label is common.
        prior = _log_odds(totals[marks.label] - amount, places.sum())
        evidence = found.log_likelihood() + np.log(mixture)[:, None]
        best = evidence.max(axis=0)
        by_level = np.exp(evidence - best)
        either = by_level.sum(axis=0)
        odds = prior + best + np.log(either) - invented.log_likelihood()[0]
        probability = np.where(is_control, marks.truth, expit(odds))
        by_level *= probability / either
    prior, mixture = _log_odds(totals, places.sum()), mixture * TRUE_SHARES
    probability = np.where(is_control, marks.truth, (TRUE_SHARES @ by_level).clip(max=1))
    return Detection(probability=probability, missed=_missed(marks, prior, mixture, found))


def _log_odds(true: Floats, places: float) -> Floats:
    return np.asarray(logit((true.clip(0, places) + PRIOR_TRUE) / (places + 2 * PRIOR_TRUE)))


def _missed(marks: Marks, prior: Floats, mixture: Floats, found: _Rates) -> Floats:
    """The sum over labels depends only on the voters' total factor, so it is read off a grid."""

    def unnoticed(odds: Floats, total: Floats) -> Floats:
        odds = np.exp(odds) * np.tensordot(mixture, np.exp(-total), axes=1)
        return odds / (1 + odds)

    grid = np.expm1(np.linspace(0, np.log1p(found.by_item.max(initial=1)), GRID))
    each = unnoticed(prior, np.multiply.outer(LEVELS, np.outer(grid, found.by_label))).sum(axis=1)
    everywhere = marks.places * np.interp(found.by_item, grid, each)
    marked = np.bincount(marks.item, unnoticed(prior[marks.label], found.total), len(everywhere))
    return np.asarray(everywhere - marked).clip(min=0)


def expected_f1(
    item: Ints, right: Floats, there: Floats, kept: np.ndarray, missed: Floats
) -> Floats:
    """Per item: twice the expected hits, over the number kept plus the expected number there.

    The first four are per candidate. An item with nothing kept scores 1 if nothing is there and
    0 otherwise, so it gets the probability of that.
    """
    n_items = len(missed)
    size = np.bincount(item, kept, n_items)
    total = size + np.bincount(item, there, n_items) + missed
    hits = np.bincount(item, right * kept, n_items)
    nothing = np.exp(np.bincount(item, np.log1p(-there.clip(max=1 - 1e-12)), n_items) - missed)
    return np.where(size > 0, 2 * hits / total.clip(min=1), nothing)


def worker_f1(marks: Marks, right: Floats, there: Floats) -> Floats:
    """Per worker: their expected F1, or 0.5 if nothing shows it.

    `right` is the probability that each mark is right, and `there` how much each item holds.
    """
    hits = np.bincount(marks.worker, right, marks.n_workers)
    made = np.bincount(marks.worker, minlength=marks.n_workers)
    due = np.bincount(marks.vote_worker, there[marks.vote_item], marks.n_workers)
    return np.asarray((2 * hits + 0.5) / (made + due + 1))
