"""Consensus where each vote is a list of spans in an item's text. An empty list is a vote.

Spans that are attempts at the same thing form a site. The default method asks three questions of
each site, and learns each worker's reliability for each: is anything there, where does it start and
end, and what is its label? Nothing depends on spaces between words.
"""

from array import array
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from mturk_pipeline.consensus.auto.method import auto
from mturk_pipeline.consensus.sets_and_spans.detection import (
    KEEP,
    Marks,
    detect,
    expected_f1,
    worker_f1,
)
from mturk_pipeline.consensus.sets_and_spans.partial_credit import (
    by_item,
    control_weights,
    overlap,
    span_similarity,
    vote_shares,
)
from mturk_pipeline.consensus.sets_and_spans.span_sites import (
    TRUTH,
    Span,
    find_sites,
    overlapping_runs,
)
from mturk_pipeline.consensus.sets_and_spans.span_text import Cues, recurring_spans
from mturk_pipeline.consensus.tally import sums
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes, Floats, Ints

ROUNDS = 10
# A worker's span is exact, too long, too short or shifted. Each worker starts as if seen to give
# this many spans like the crowd's, and the crowd as if seen to give these.
PRIOR_SPANS = 10.0
PRIOR_FITS = np.array([7.0, 1.0, 1.0, 1.0])
# There is one way to be exact, and there are about this many likely ways to make each slip.
WAYS_TO_SLIP = 3.0


@dataclass(frozen=True, slots=True, kw_only=True)
class SpanVotes:
    """One entry per vote, and at most one vote per worker and item.

    Every span has 0 <= start < end <= the length of its item's text.
    """

    item: Ints
    worker: Ints
    answers: Sequence[Collection[Span]]
    # Per item.
    texts: Sequence[str]
    n_workers: int
    n_labels: int
    # The spans of each control.
    truth: Mapping[int, Collection[Span]]

    @property
    def n_items(self) -> int:
        return len(self.texts)


@dataclass(frozen=True, slots=True, kw_only=True)
class SpanConsensus:
    # Per item: its spans in order, each with its support. A control has its truth.
    spans: list[dict[Span, float]]
    # Per item: the exact F1 that its spans can expect against the truth, if the support is taken
    # as a probability. NaN for an item without votes.
    expected_f1: Floats
    # Per worker. Higher is more trusted.
    weight: Floats


def auto_spans(votes: SpanVotes) -> SpanConsensus:
    """A span's support is the probability that it is there with just those ends and that label.

    A first pass finds the phrases that the crowd marks wherever they occur. In the second they vote
    as one more worker, whose reliability is learnt like any other's. A worker's weight is their
    expected exact F1.
    """
    first = _infer(votes)
    # Beside a single voter, the phrases would overrule every span that is new to them.
    voted = np.flatnonzero(np.bincount(votes.item, minlength=votes.n_items) > 1).tolist()
    recurring = recurring_spans([votes.texts[i] for i in voted], [first.spans[i] for i in voted])
    if not any(recurring):
        return first
    helped = replace(
        votes,
        item=np.concatenate([votes.item, voted]),
        worker=np.concatenate([votes.worker, np.full(len(voted), votes.n_workers)]),
        answers=[*votes.answers, *recurring],
        n_workers=votes.n_workers + 1,
    )
    second = _infer(helped)
    return replace(second, weight=second.weight[:-1])


def _infer(votes: SpanVotes) -> SpanConsensus:
    """One pass over the three questions."""
    sites = _Sites(votes)
    if len(sites.vote) == 0:
        return majority_spans(votes)
    labels = _label_belief(sites)
    marks = sites.marks(labels.argmax(axis=1))
    found = detect(marks)
    cues = Cues(sites.item[sites.extent_site], sites.extents())
    there, belief = _with_text(sites, cues, found.probability)
    extent = _best(sites.extent_site, belief)
    held = (belief * there[sites.extent_site])[:, None] * labels[sites.extent_site]
    labels = labels * np.exp(cues.log_odds(held)[extent])
    labels /= labels.sum(axis=1, keepdims=True)
    label = labels.argmax(axis=1)
    right = there * belief[extent] * labels.max(axis=1)
    spans, kept = sites.choose(extent, label, right, there >= KEEP)
    mark_right = there[sites.site] * belief[sites.extent] * labels[sites.site, sites.label]
    weight = worker_f1(marks, mark_right, sums(sites.item, there, votes.n_items))
    f1 = expected_f1(sites.item, right, there, kept, found.missed)
    return _result(votes, spans, f1, weight)


def majority_spans(votes: SpanVotes) -> SpanConsensus:
    """The sites that at least half of an item's voters marked, with the commonest ends and label.

    A span's support is the share of the voters who gave exactly that span.
    """
    return _weighted_vote(votes, np.ones(votes.n_workers))


def clopper_pearson_spans(votes: SpanVotes) -> SpanConsensus:
    """The same vote, with the weights that workers earned on controls."""
    weight = control_weights(
        votes.item, votes.worker, votes.answers, votes.truth, span_similarity, votes.n_workers
    )
    return _weighted_vote(votes, weight)


SPAN_METHODS: dict[str, Callable[[SpanVotes], SpanConsensus]] = {
    "auto": auto_spans,
    "majority": majority_spans,
    "clopper-pearson": clopper_pearson_spans,
}


class _Sites:
    """The sites of all items as arrays. An extent is a start and end proposed for a site."""

    def __init__(self, votes: SpanVotes) -> None:
        self.votes = votes
        sites, extents, marks = array("i"), array("i"), array("i")
        rows_by_item = by_item(votes.item, range(len(votes.item)), votes.n_items)
        for item, cast in enumerate(rows_by_item):
            answers = [votes.answers[vote] for vote in cast]
            nested = [
                {span for run in overlapping_runs(answer) if len(run) > 1 for span in run}
                for answer in answers
            ]
            for site in find_sites(answers, votes.truth.get(item, ())):
                number, index = len(sites) // 4, {}
                for start, end in sorted({span[:2] for span in site.values()}):
                    index[start, end] = len(extents) // 3
                    extents.extend((number, start, end))
                true = site.pop(TRUTH, None)
                for voter, span in site.items():
                    marks.extend((cast[voter], index[span[:2]], span[2]))
                known = (index[true[:2]], true[2]) if true else (UNKNOWN, UNKNOWN)
                sites.extend((item, any(site[voter] in nested[voter] for voter in site), *known))
        # Per site. It nests if one of its voters marked another span across it.
        self.item, self.nests, self.true_extent, self.true_label = _columns(sites, 4)
        # Per extent.
        self.extent_site, self.start, self.end = _columns(extents, 3)
        # Per mark, which is one worker's span.
        self.vote, self.extent, self.label = _columns(marks, 3)
        self.site, self.worker = self.extent_site[self.extent], votes.worker[self.vote]

    def extents(self) -> Iterator[tuple[str, int, int]]:
        texts = (self.votes.texts[item] for item in self.item[self.extent_site])
        return zip(texts, map(int, self.start), map(int, self.end), strict=True)

    def marks(self, label: Ints) -> Marks:
        """A text has room for as many spans as it would take of the usual length to fill it."""
        votes = self.votes
        lengths = np.fromiter(map(len, votes.texts), float, votes.n_items)
        room = lengths / np.median((self.end - self.start)[self.extent])
        is_control = np.isin(self.item, list(votes.truth))
        return Marks(
            vote_item=votes.item,
            vote_worker=votes.worker,
            candidate=self.site,
            worker=self.worker,
            item=self.item,
            label=label,
            truth=np.where(is_control, self.true_label != UNKNOWN, UNKNOWN),
            places=np.maximum(room, np.bincount(self.item, minlength=votes.n_items)),
            n_workers=votes.n_workers,
            n_labels=votes.n_labels,
        )

    def choose(
        self, extent: Ints, label: Ints, support: Floats, kept: np.ndarray
    ) -> tuple[list[dict[Span, float]], np.ndarray]:
        """Each item's spans, and which sites gave them. The arguments are per site.

        Of two spans that overlap the weaker is dropped, unless workers nested both.
        """
        kept = kept.copy()
        order = np.flatnonzero(kept)
        order = order[np.lexsort((-support[order].round(9), self.item[order]))]
        columns = (self.item, self.start[extent], self.end[extent], label, self.nests, support)
        rows = zip(order.tolist(), *(column[order].tolist() for column in columns), strict=True)
        chosen: list[dict[Span, float]] = [{} for _ in range(self.votes.n_items)]
        nesting: dict[Span, bool] = {}
        for site, item, start, end, index, nests, value in rows:
            span, spans = (start, end, index), chosen[item]
            rivals = (other for other in spans if overlap(start, end, other[0], other[1]))
            if any(other == span or not (nests and nesting[other]) for other in rivals):
                kept[site] = False
            else:
                spans[span], nesting[span] = value, nests
        return [dict(sorted(spans.items())) for spans in chosen], kept


def _extent_belief(sites: _Sites, there: Floats) -> Floats:
    """Per extent: its probability among those of its site.

    Dawid-Skene on how a worker's span fits the true one, so that a worker who always takes a word
    too many is read as such. A slip is likelier the more it overlaps.
    """
    n_extents, n_sites, n_workers = len(sites.start), len(sites.item), sites.votes.n_workers
    site = sites.extent_site
    members = csr_array((np.ones(n_extents), (site, np.arange(n_extents))), (n_sites, n_extents))
    mark, extent = members[sites.site].tocoo().coords
    start, end = sites.start[extent], sites.end[extent]
    given_start, given_end = sites.start[sites.extent[mark]], sites.end[sites.extent[mark]]
    fit = ((given_start < start) | (given_end > end)) + 2 * (
        (given_start > start) | (given_end < end)
    )
    shared = (np.minimum(end, given_end) - np.maximum(start, given_start)).clip(min=0.5)
    likeness = 2 * shared / (end - start + given_end - given_start)
    closeness = np.bincount(extent, np.log(np.where(fit, likeness / WAYS_TO_SLIP, 1)), n_extents)
    true = sites.true_extent[site]
    closeness = np.where((true == UNKNOWN) | (true == np.arange(n_extents)), closeness, -np.inf)
    habit = sites.worker[mark].astype(np.int64) * 4 + fit
    first = np.searchsorted(site, np.arange(n_sites))

    chances = np.tile(PRIOR_FITS / PRIOR_FITS.sum(), (n_workers, 1))
    for _ in range(ROUNDS):
        odds = closeness + np.bincount(extent, np.log(chances).ravel()[habit], n_extents)
        belief = np.exp(odds - np.maximum.reduceat(odds, first)[site])
        belief /= np.bincount(site, belief)[site]
        won = belief * there[site]
        counts = np.bincount(habit, won[extent], 4 * n_workers).reshape(-1, 4)
        crowd = counts.sum(axis=0) + PRIOR_FITS
        counts = counts + PRIOR_SPANS * crowd / crowd.sum()
        chances = counts / counts.sum(axis=1, keepdims=True)
    return np.asarray(belief)


def _with_text(sites: _Sites, cues: Cues, there: Floats) -> tuple[Floats, Floats]:
    """Each site's probability and each extent's, once extents that look like true ones gain."""
    site, belief = sites.extent_site, _extent_belief(sites, there)
    true = belief * there[site]
    log_odds = cues.log_odds(np.column_stack([1 - true, true]))
    belief = belief * np.exp(log_odds[:, 1] - log_odds[:, 0])
    gain = np.bincount(site, belief)
    return there * gain / (there * gain + 1 - there), belief / gain[site]


def _label_belief(sites: _Sites) -> Floats:
    """Sites by labels: by the default method for classes."""
    votes = ClassVotes(
        item=sites.site,
        worker=sites.worker,
        label=sites.label,
        n_workers=sites.votes.n_workers,
        n_classes=sites.votes.n_labels,
        truth=sites.true_label,
    )
    return auto(votes).support


def _weighted_vote(votes: SpanVotes, weight: Floats) -> SpanConsensus:
    sites = _Sites(votes)
    n_sites = len(sites.item)
    share = vote_shares(votes.item, weight[votes.worker], votes.n_items)[sites.vote]
    there = sums(sites.site, share, n_sites).round(9)
    extent = _best(sites.extent_site, sums(sites.extent, share, len(sites.start)))
    # Only those who gave that extent choose its label, so somebody gave the span that results.
    share = share * (extent[sites.site] == sites.extent)
    labels = csr_array((share, (sites.site, sites.label)), (n_sites, votes.n_labels))
    labels = labels.toarray().round(9)
    right = labels.max(axis=1)
    spans, kept = sites.choose(extent, labels.argmax(axis=1), right, there >= 0.5)
    f1 = expected_f1(sites.item, right, there, kept, np.zeros(votes.n_items))
    return _result(votes, spans, f1, weight)


def _result(
    votes: SpanVotes, spans: list[dict[Span, float]], f1: Floats, weight: Floats
) -> SpanConsensus:
    f1[np.bincount(votes.item, minlength=votes.n_items) == 0] = np.nan
    for item, truth in votes.truth.items():
        spans[item], f1[item] = dict.fromkeys(sorted(truth), 1.0), 1
    return SpanConsensus(spans=spans, expected_f1=f1, weight=weight)


def _best(group: Ints, value: Floats) -> Ints:
    """The index of each group's highest value, or of the first among equals. Groups are sorted."""
    return np.lexsort((-value.round(9), group))[np.flatnonzero(np.diff(group, prepend=-1))]


def _columns(rows: "array[int]", width: int) -> Ints:
    return np.asarray(rows).reshape(-1, width).T.copy()
