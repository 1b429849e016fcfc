"""CPU time and peak memory on one and ten million simulated votes.

    python -m benchmarks.aggregation_speed

With crowd-kit installed, its Dawid-Skene runs beside ours.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from benchmarks.aggregation import HAS_PEER, peer_table, print_table
from benchmarks.aggregation_crowds import class_crowd
from mturk_pipeline.consensus.auto.method import auto
from mturk_pipeline.consensus.dawid_skene import dawid_skene

MILLION = 1_000_000
ROUNDS = 20
TURNS = 5
CLASSES = (2, 5)


def crowd(votes, classes):
    return class_crowd(0, items=votes // 5, workers=votes // 1000, classes=classes)[0]


def quickest(*jobs):
    """Each job's best time. They take turns, so that a slow spell of the machine hits them all."""

    def seconds(job):
        start = time.process_time()
        job()
        return time.process_time() - start

    turns = [list(map(seconds, jobs)) for _ in range(TURNS)]
    return map(min, zip(*turns, strict=True))


def beside_peer(classes):
    from crowdkit.aggregation import DawidSkene

    votes = crowd(MILLION, classes)
    table = peer_table(votes)
    ours_fixed = partial(dawid_skene, rounds=ROUNDS, stop_early=False)
    for name, ours, peer in (
        (f"dawid-skene, {ROUNDS} rounds each", ours_fixed, DawidSkene(ROUNDS, tol=-float("inf"))),
        ("auto, against the peer's defaults", auto, DawidSkene()),
    ):
        mine, theirs = quickest(partial(ours, votes), partial(peer.fit_predict, table))
        rounds = str(len(peer.loss_history_))
        yield [name, str(classes), mine, theirs, rounds, f"{theirs / mine:.1f}"]


def growth(classes):
    small, large = crowd(MILLION, classes), crowd(10 * MILLION, classes)
    for name, method in (("dawid-skene", dawid_skene), ("auto", auto)):
        one, ten = quickest(partial(method, small), partial(method, large))
        yield [name, str(classes), one, ten, f"{ten / one:.1f}"]


def write_votes(path, size, classes):
    votes = crowd(size, classes)
    with path.open("w") as file:
        file.write("item,worker,label\n")
        file.writelines(map("i{},w{},c{}\n".format, votes.item, votes.worker, votes.label))


def command(size, classes):
    """CPU seconds and peak gigabytes of `aggregate`, from file to file."""
    with tempfile.TemporaryDirectory() as folder:
        votes, out = Path(folder, "votes.csv"), Path(folder, "labels.csv")
        # A child's peak memory starts from its parent's, so this process has to stay small.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(write_votes, (votes, size, classes))
        arguments = [sys.executable, "-m", "mturk_pipeline", "aggregate", votes, "-o", out]
        with subprocess.Popen(arguments) as process:
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The command failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def main():
    rows = []
    for classes in CLASSES:
        (one, _), (ten, peak) = command(MILLION, classes), command(10 * MILLION, classes)
        rows.append([str(classes), one, ten, f"{ten / one:.1f}", f"{peak:.2f}"])
    print_table("The command", ["classes", "1M, s", "10M, s", "ratio", "10M, peak GB"], rows)
    rows = [row for classes in CLASSES for row in growth(classes)]
    print_table("The methods alone", ["", "classes", "1M, s", "10M, s", "ratio"], rows)
    if HAS_PEER:
        rows = [row for classes in CLASSES for row in beside_peer(classes)]
        header = ["", "classes", "ours, s", "crowd-kit, s", "its rounds", "times as fast"]
        print_table("A million votes", header, rows)


if __name__ == "__main__":
    main()
