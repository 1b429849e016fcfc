"""Answers that can be partly alike: sets of labels, and lists of spans.

A similarity runs from 0 to 1, is symmetric, and is 1 for two empty answers. The credit for an
answer to a control is its similarity to the truth.
"""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from math import fsum
from statistics import fmean
from typing import TypeVar

import numpy as np

from mturk_pipeline.consensus.stopping import exact_share
from mturk_pipeline.consensus.votes import Floats, Ints
from mturk_pipeline.consensus.weights import lower_bounds

Part = TypeVar("Part", bound=Hashable)
Label = TypeVar("Label", bound=Hashable)
Answer = TypeVar("Answer")
Similarity = Callable[[Collection[Part], Collection[Part]], float]


def set_similarity(one: Collection[Part], other: Collection[Part]) -> float:
    """F1: twice the labels in common, over the labels of both."""
    one, other = set(one), set(other)
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 1.0


def span_similarity(
    one: Collection[tuple[int, int, Label]], other: Collection[tuple[int, int, Label]]
) -> float:
    """The mean, over the spans of both, of the best overlap with the other's spans of that label.

    It is the exact F1 when spans either match or do not touch, and a slipped boundary costs only
    the part that differs.
    """
    one, other = set(one), set(other)
    if not one and not other:
        return 1.0
    best = (
        max((overlap(s, e, t[0], t[1]) for t in theirs if t[2] == label), default=0.0)
        for mine, theirs in ((one, other), (other, one))
        for s, e, label in mine - theirs
    )
    return (2 * len(one & other) + fsum(best)) / (len(one) + len(other))


def overlap(start: int, end: int, other_start: int, other_end: int) -> float:
    """Twice the characters in common, over the characters of both."""
    shared = min(end, other_end) - max(start, other_start)
    return 2 * shared / (end - start + other_end - other_start) if shared > 0 else 0.0


def set_guessing_credit(truths: Sequence[Collection[Label]]) -> float:
    """The mean credit on these controls for always ticking the k commonest labels, at the best k.

    That includes "none" and everything. Ticking at random does no better.
    """
    if not truths:
        return 0.0
    common = Counter(chain.from_iterable(truths))
    ranked = sorted(common, key=lambda label: (-common[label], repr(label)))
    guesses = accumulate(({label} for label in ranked), set.union, initial=set[Label]())
    return max(fmean(set_similarity(guess, truth) for truth in truths) for guess in guesses)


def control_weights(
    item: Ints,
    worker: Ints,
    answers: Sequence[Collection[Part]],
    truth: Mapping[int, Collection[Part]],
    similarity: Similarity[Part],
    n_workers: int,
) -> Floats:
    """Per worker: the Clopper-Pearson weight, with summed credit in place of right answers."""
    met = np.flatnonzero(np.isin(item, list(truth)))
    credit = [similarity(answers[vote], truth[int(item[vote])]) for vote in met.tolist()]
    earned = np.bincount(worker[met], credit, n_workers)
    seen = np.bincount(worker[met], minlength=n_workers)
    return lower_bounds(earned, seen)


def vote_shares(item: Ints, weight: Floats, n_items: int) -> Floats:
    """Each vote's share of its item's weight. Voters who all weigh 0 share it evenly."""
    weight = np.where(np.bincount(item, weight, n_items)[item] > 0, weight, 1.0)
    return np.asarray(weight / np.bincount(item, weight, n_items)[item])


def answers_to_buy(
    answers: Iterable[Collection[Part]],
    similarity: Similarity[Part],
    *,
    min_votes: int,
    agreement: float,
    max_votes: int,
) -> int | None:
    """`votes_to_buy` for one item, where a vote counts for an answer as far as it is like it.

    The leading answer is the one with most such credit. Agreement is thus judged on the whole
    answer: asking it of every label or span would never settle an item that has many. While exactly
    half of the votes hold some label or span, one more vote is bought if `max_votes` allows it.
    """
    given = Counter(map(frozenset, answers))
    total = given.total()
    credits = (fsum(n * similarity(one, other) for other, n in given.items()) for one in given)
    top = max(credits, default=0)
    share = exact_share(agreement)
    affordable = range(max(min_votes - total, 0), max(max_votes - total, 0) + 1)
    # The margin forgives rounding in the credits.
    more = next((k for k in affordable if top + k + 1e-9 >= share * (total + k)), None)
    if more:
        return more
    held = Counter(chain.from_iterable(given.elements()))
    return 1 if total < max_votes and total / 2 in held.values() else more


def by_item(item: Ints, values: Sequence[Answer], n_items: int) -> Iterator[list[Answer]]:
    """The values of item 0, then those of item 1, and so on."""
    order = np.argsort(item, kind="stable")
    start = 0
    for end in np.bincount(item, minlength=n_items).cumsum().tolist():
        yield [values[index] for index in order[start:end].tolist()]
        start = end
