"""Find the items on which proven workers agree so well that they can serve as controls."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, zip_longest
from statistics import fmean

from mturk_pipeline.records import Item, Value, Vote
from mturk_pipeline.results.snapshot import Results, training_set

# A worker is proven by this many of the experts' controls, with this share of them right.
PROVING_CONTROLS, PROVING_ACCURACY = 5, 0.9
PROVEN_VOTES = 3


def agreed_items(results: Results, size: int) -> list[tuple[Item, Value]]:
    """Settled items with enough proven workers' votes and none against, the classes in turn.

    No class gets more than its share of `size`, or one answer for everything would pass.
    """
    proven, votes = set(_proven_workers(results)), defaultdict[str, list[Vote]](list)
    for vote in results.votes:
        votes[vote.item].append(vote)
    by_class = defaultdict(list)
    labelled = training_set(results, results.label())
    for each in sorted(labelled, key=lambda each: (-len(votes[each.item.id]), each.item.id)):
        cast = votes[each.item.id]
        is_backed = sum(vote.worker in proven for vote in cast) >= PROVEN_VOTES
        if is_backed and all(vote.value == each.value for vote in cast):
            by_class[each.value].append((each.item, each.value))
    share = -(-size // len(results.question.classes))
    in_turn = chain.from_iterable(zip_longest(*(each[:share] for each in by_class.values())))
    return list(filter(None, in_turn))[:size]


def _proven_workers(results: Results) -> Iterator[str]:
    credits = defaultdict(list)
    for vote, credit in results.marked_votes():
        credits[vote.worker].append(credit)
    for worker, marks in credits.items():
        if len(marks) >= PROVING_CONTROLS and fmean(marks) >= PROVING_ACCURACY:
            yield worker
