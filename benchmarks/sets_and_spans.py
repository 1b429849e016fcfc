"""Consensus on sets of labels, spans and pairs: quality, what stopping rules buy, and speed.

    python -m benchmarks.sets_and_spans [quality] [stopping] [pairs] [speed]

Without a name, all four run. All but `speed` need the recorded votes.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np

from benchmarks.aggregation import print_table
from benchmarks.sets_and_spans_data import (
    character_f1,
    micro_f1,
    numbering,
    read,
    recorded,
    set_crowd,
    span_crowd,
)
from mturk_pipeline.consensus.agreement import set_alpha, span_agreement
from mturk_pipeline.consensus.methods import CLASS_METHODS
from mturk_pipeline.consensus.pairwise import EVEN, LEFT, RIGHT, PairwiseVotes, length_bias
from mturk_pipeline.consensus.sets_and_spans.f1_estimate import estimate_f1
from mturk_pipeline.consensus.sets_and_spans.multilabel import SET_METHODS, SetVotes
from mturk_pipeline.consensus.sets_and_spans.partial_credit import (
    answers_to_buy,
    by_item,
    set_similarity,
    span_similarity,
)
from mturk_pipeline.consensus.sets_and_spans.spans import SPAN_METHODS
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassVotes

SETS = ("entity-kinds", "conll-ner", "pico-participants")
RULE = {"min_votes": 2, "agreement": 0.75, "max_votes": 9}
TARGET_F1, ADAPTIVE_ROUNDS = 0.9, 3
CONTROLS = 50


def method(votes, name="auto"):
    return (SET_METHODS if isinstance(votes, SetVotes) else SPAN_METHODS)[name]


def answers(found):
    return found.labels if hasattr(found, "labels") else found.spans


def score(name, found, truth):
    """The measure that is usual for the set."""
    return (character_f1 if name == "pico-participants" else micro_f1)(answers(found), truth)


def only(votes, kept):
    chosen = [votes.answers[vote] for vote in np.flatnonzero(kept)]
    return replace(votes, item=votes.item[kept], worker=votes.worker[kept], answers=chosen)


def quality():
    rows = []
    for name in SETS:
        votes, truth = recorded(name)
        found, plain = method(votes)(votes), method(votes, "majority")(votes)
        agreement = set_alpha if isinstance(votes, SetVotes) else span_agreement
        drawn = np.random.default_rng(0).choice(list(truth), CONTROLS, replace=False).tolist()
        estimate = estimate_f1(replace(votes, truth={i: truth[i] for i in drawn}), method(votes))
        row = [name, score(name, plain, truth), score(name, found, truth)]
        row += [agreement(by_item(votes.item, votes.answers, votes.n_items))]
        row += [np.mean([set_similarity(answers(found)[i], true) for i, true in truth.items()])]
        rows.append([*row, found.expected_f1.mean(), str(estimate)])
    header = ["", "majority", "auto", "agreement", "item F1", "expected", f"by {CONTROLS} controls"]
    print_table("F1 on all the votes", header, rows)


def stopping():
    """Replays each item's votes in a random order. An item cannot buy more than were recorded."""
    rows = []
    for name in SETS:
        votes, truth = recorded(name)
        similarity = set_similarity if isinstance(votes, SetVotes) else span_similarity
        order = np.random.default_rng(0).permutation(len(votes.item))
        turn, agreed, ends = np.zeros(len(order), int), np.zeros(votes.n_items, int), []
        for item, ballot in enumerate(by_item(votes.item[order], order, votes.n_items)):
            turn[ballot], given = range(len(ballot)), [votes.answers[vote] for vote in ballot]
            while more := answers_to_buy(given[: agreed[item]], similarity, **RULE):
                if agreed[item] == len(ballot):
                    break
                agreed[item] = min(agreed[item] + more, len(ballot))
            ends.append(more)
        adaptive = np.full(votes.n_items, RULE["min_votes"])
        for _ in range(ADAPTIVE_ROUNDS):
            found = method(votes)(only(votes, turn < adaptive[votes.item]))
            adaptive += found.expected_f1 < TARGET_F1
        row = [name, f"{len(order) / votes.n_items:.1f}"]
        for bought in (agreed, adaptive):
            kept = turn < bought[votes.item]
            f1 = score(name, method(votes)(only(votes, kept)), truth)
            row.append(f"{f1:.3f} with {kept.sum() / votes.n_items:.1f}")
        rows.append([*row, ends.count(0) / len(ends), ends.count(None) / len(ends)])
    header = ["", "recorded", "agreement", f"expected F1 of {TARGET_F1}", "settled", "disputed"]
    print_table("F1, with votes per item", header, rows)


def pairs():
    """The set has little truth, so each method also predicts a vote that it was not given."""
    items, workers, classes = numbering(), numbering(), {"left": LEFT, "right": RIGHT, "tie": EVEN}
    item, worker, label = np.array(
        [
            (items[row["item"]], workers[row["worker"]], classes[row["label"]])
            for row in read("rag-pairs", "votes")
        ]
    ).T
    truth = {items[row["item"]]: classes[row["label"]] for row in read("rag-pairs", "truth")}
    shape = {"n_workers": len(workers), "n_classes": 3, "truth": np.full(len(items), UNKNOWN)}
    fold = np.argsort(np.lexsort((np.random.default_rng(0).random(len(item)), item))) % 5

    def labels(name, kept):
        votes = ClassVotes(item=item[kept], worker=worker[kept], label=label[kept], **shape)
        return CLASS_METHODS[name](votes)

    def credit(found, item, label):
        """Classes that tie share the credit."""
        best = np.isclose(found.support, found.support.max(axis=1, keepdims=True))
        return best[item, label] / best[item].sum(axis=1)

    rows = []
    for name in ("majority", "dawid-skene", "auto"):
        found = labels(name, fold >= 0)
        right = credit(found, list(truth), list(truth.values())).sum()
        held = [
            credit(labels(name, fold != k), item[fold == k], label[fold == k]) for k in range(5)
        ]
        undecided = str((found.label == TIE).sum())
        rows.append([name, f"{right:.1f} of {len(truth)}", np.concatenate(held).mean(), undecided])
    print_table("rag-pairs", ["", "right", "held-out votes predicted", "undecided"], rows)
    lengths = {row["id"]: len(row["text"]) for row in read("rag-pairs", "texts")}
    sides = {row["item"]: (row["left"], row["right"]) for row in read("rag-pairs", "items")}
    left, right = np.array([[lengths[side] for side in sides[key]] for key in items]).T
    print(length_bias(PairwiseVotes(item=item, worker=worker, label=label), left, right))


def timed(crowd, size, settings):
    """CPU seconds, and the peak gigabytes of the process with the votes in it."""
    warm = crowd(0, **settings)[0]
    method(warm)(warm)
    votes = crowd(0, items=size // 5, workers=size // 1000, **settings)[0]
    start = time.process_time()
    method(votes)(votes)
    return time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def speed():
    for name, crowd, settings in (
        ("Simulated sets of 1,000 labels", set_crowd, {"labels": 1000}),
        ("Simulated spans", span_crowd, {}),
    ):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            (small, _), (large, peak) = pool.map(timed, [crowd] * 2, [10**5, 10**6], [settings] * 2)
        row = [small, large, f"{large / small:.1f}", f"{peak:.2f}"]
        print_table(name, ["100,000 votes, s", "1M, s", "ratio", "1M, peak GB"], [row])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, stopping, pairs, speed)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
