"""Which spans of different workers are attempts at the same thing. Such a group is a site."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from mturk_pipeline.consensus.sets_and_spans.partial_credit import overlap

# Start and end in code points, end excluded, and the label's index.
Span = tuple[int, int, int]
# Each voter's span. A voter is a place in the item's list of answers, or TRUTH.
Site = dict[int, Span]

TRUTH = -1


def find_sites(answers: Sequence[Collection[Span]], truth: Collection[Span] = ()) -> Iterator[Site]:
    """The sites of one item. They do not depend on the order of the answers."""
    voters = defaultdict[Span, set[int]](set)
    for voter, answer in chain([(TRUTH, truth)], enumerate(answers)):
        for span in answer:
            voters[span].add(voter)
    for run in overlapping_runs(voters):
        if len(run) == 1:
            yield dict.fromkeys(voters[run[0]], run[0])
        else:
            yield from _group(run, voters)


def overlapping_runs(spans: Collection[Span]) -> Iterator[list[Span]]:
    """The spans in order, cut wherever none reaches across."""
    run: list[Span] = []
    reach = 0
    for span in sorted(spans):
        if run and span[0] >= reach:
            yield run
            run = []
        run.append(span)
        reach = max(reach, span[1])
    if run:
        yield run


def _group(spans: list[Span], voters: dict[Span, set[int]]) -> list[Site]:
    """The most typical spans start sites, and each other joins the site that it is most like.

    Two spans that the same workers marked are two things, nested or side by side. So a span joins
    no site that already has half of its voters.
    """

    def likeness(one: Span, other: Span) -> float:
        return overlap(one[0], one[1], other[0], other[1]) * (1 + (one[2] == other[2]))

    def rank(span: Span) -> tuple[bool, float]:
        typical = sum(likeness(span, other) ** 2 * len(voters[other]) for other in spans)
        return TRUTH not in voters[span], -typical

    sites: dict[Span, Site] = {}
    for span in sorted(spans, key=rank):
        own = voters[span]
        first, best = span, 0.0
        for other, site in sites.items() if TRUTH not in own else ():
            if (like := likeness(span, other)) > best and 2 * len(site.keys() & own) < len(own):
                first, best = other, like
        sites[first] = dict.fromkeys(own, span) | sites.get(first, {})
    return list(sites.values())
