"""Recorded and simulated votes of sets and spans, each with its truth kept apart."""

import csv
from collections import defaultdict

import numpy as np

from benchmarks.datasets import data_folder
from mturk_pipeline.consensus.sets_and_spans.multilabel import SetVotes
from mturk_pipeline.consensus.sets_and_spans.spans import SpanVotes


def read(name, table):
    with (data_folder() / name / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def numbering():
    """A dict that gives each new key the next number."""
    numbers = defaultdict(lambda: len(numbers))
    return numbers


def recorded(name):
    """The votes of a public set in the source's order, and the truth of the items that have one."""
    items, workers, labels = numbering(), numbering(), numbering()

    def parts(row):
        if "start" not in row:
            return {labels[label] for label in row["label"].split("|") if label}
        return {(int(row["start"]), int(row["end"]), labels[row["label"]])} if row["end"] else set()

    rows, answers, truth = read(name, "votes"), defaultdict(set), defaultdict(set)
    for row in rows:
        answers[items[row["item"]], workers[row["worker"]]] |= parts(row)
    for row in read(name, "truth"):
        if row["item"] in items:
            truth[items[row["item"]]] |= parts(row)
    item, worker = np.array(list(answers)).T
    common = {"item": item, "worker": worker, "answers": list(answers.values()), "truth": {}}
    common |= {"n_workers": len(workers), "n_labels": len(labels)}
    if "start" not in rows[0]:
        return SetVotes(n_items=len(items), **common), dict(truth)
    texts = {row["item"]: row["text"] for row in read(name, "items")}
    return SpanVotes(texts=[texts[key] for key in items], **common), dict(truth)


class Crowd:
    """Simulated workers. The first fifth are spammers, and the others miss more than they invent.

    A share `subtle` of the true things are found only a third as often.
    """

    def __init__(self, seed, items=400, workers=30, per_item=5, recall=(0.5, 0.95), subtle=0.25):
        self.rng = rng = np.random.default_rng(seed)
        self.items, self.workers, self.subtle = items, workers, subtle
        steps = rng.integers(1, workers // per_item + 1, (items, per_item)).cumsum(axis=1)
        self.worker = ((rng.integers(workers, size=(items, 1)) + steps) % workers).ravel()
        self.item = np.repeat(np.arange(items), per_item)
        spams = np.arange(workers) < workers // 5
        self.finds = np.where(spams, 0, rng.uniform(*recall, workers)).tolist()
        self.inventions = rng.poisson(np.where(spams, 1.5, 0.1)[self.worker]).tolist()

    def below(self, limit):
        return int(self.rng.random() * limit)

    def zipf(self, limit):
        return int((limit + 1) ** self.rng.random()) - 1

    def answers(self, truth, attempt, invent):
        chance = self.rng.random
        ease = [
            {t: 1 / 3 if chance() < self.subtle else 1 for t in true} for true in truth.values()
        ]
        votes = zip(self.item.tolist(), self.worker.tolist(), self.inventions, strict=True)
        return [
            (
                *{attempt(w, t) for t, easy in ease[i].items() if chance() < easy * self.finds[w]}
                | {invent() for _ in range(inventions)},
            )
            for i, w, inventions in votes
        ]

    def fields(self):
        return {"item": self.item, "worker": self.worker, "n_workers": self.workers, "truth": {}}


def set_crowd(seed, *, labels=8, **settings):
    """Items have up to three labels, and a few labels are much commoner than the rest."""
    crowd = Crowd(seed, **settings)
    truth = {i: {crowd.zipf(labels) for _ in range(crowd.below(4))} for i in range(crowd.items)}
    answers = crowd.answers(truth, lambda _, label: label, lambda: crowd.below(labels))
    return SetVotes(answers=answers, n_items=crowd.items, n_labels=labels, **crowd.fields()), truth


def span_crowd(seed, *, width=6, nested=0.0, **settings):
    """Workers also slip at an end and take a wrong label.

    The texts are random Chinese characters without spaces, in which some phrases recur. A span is
    about `width` long, and a share `nested` of the longer ones hold a second span.
    """
    crowd = Crowd(seed, **settings)
    rng, below, labels, half = crowd.rng, crowd.below, 3, width // 2
    slips, confuses = rng.uniform(0.02, 0.3, (2, crowd.workers))
    letters = rng.integers(0x4E00, 0x9FA5, (crowd.items, 16 * width), np.uint32)
    phrases = rng.integers(0x4E00, 0x9FA5, (2 * crowd.items, 2 * width), np.uint32)
    truth = {item: set() for item in range(crowd.items)}
    for item, slot in np.argwhere(rng.random((crowd.items, 4)) < 0.4).tolist():
        phrase, start = crowd.zipf(len(phrases)), (4 * slot + 1) * width + below(half)
        size, label = half + 1 + phrase % width, phrase // width % labels
        letters[item, start : start + size] = phrases[phrase, :size]
        truth[item].add((start, start + size, label))
        if size > width and rng.random() < nested:
            truth[item].add((start, start + half + 1, (label + 1) % labels))

    def attempt(worker, span):
        start, end, label = span
        if rng.random() < slips[worker]:
            step = (1 + below(half)) * (2 * below(2) - 1)
            start, end = (start + step, end) if below(2) else (start, end + step)
        return start, end, below(labels) if rng.random() < confuses[worker] else label

    def invent():
        start = below(14 * width)
        return start, start + half + 1 + below(width), below(labels)

    answers = crowd.answers(truth, attempt, invent)
    texts = letters.view(f"U{16 * width}").ravel().tolist()
    return SpanVotes(answers=answers, texts=texts, n_labels=labels, **crowd.fields()), truth


def micro_f1(found, truth):
    """Over the labels or exact spans of all the items that have a truth."""
    hits = sum(len(set(found[item]) & true) for item, true in truth.items())
    return 2 * hits / sum(len(found[item]) + len(true) for item, true in truth.items())


def character_f1(found, truth):
    def characters(spans):
        return {(place, label) for start, end, label in spans for place in range(start, end)}

    return micro_f1(
        {item: characters(found[item]) for item in truth},
        {item: characters(true) for item, true in truth.items()},
    )
