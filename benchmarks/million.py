"""Time and memory of each command as a campaign grows to a million items, with three votes each.

python -m benchmarks.million [--postgres URL] [--items 10000 100000 1000000]

Each step has a process of its own, so that the peak memory is its own. The crowd is simulated.
Times are CPU seconds. They include those of the Postgres server, which must be on this machine.
"""

import argparse
import random
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil
from sqlalchemy import create_engine

from benchmarks.instant_market import ACCURACY, WORKERS, InstantMarket
from benchmarks.scale import campaign
from mturk_pipeline import api
from mturk_pipeline.api.opening import writing
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.collect.collector import Collector
from mturk_pipeline.database import parse_url
from mturk_pipeline.mturk.client import MarketplaceClient
from tests.collect.world import ENDPOINT, lie, truth, write_rows

POLLS = 8


def write_votes(path: Path, items: int) -> None:
    rng = random.Random(0)

    def rows():
        yield "item", "worker", "label"
        for name in (f"i{n}" for n in range(items)):
            for worker in rng.sample(WORKERS, 3):
                yield name, worker, (truth if rng.random() < ACCURACY else lie)(name)

    write_rows(path, rows())


class Timer:
    def __init__(self, postgres: str | None) -> None:
        self._server = None
        if postgres:
            with create_engine(parse_url(postgres)).connect() as connection:
                backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar_one()
                self._server = psutil.Process(backend).parent()

    def __call__(self, work) -> tuple[float, object]:
        """The CPU seconds that it took, and what it returned."""
        started, result = self._seconds(), work()
        return self._seconds() - started, result

    def _seconds(self) -> float:
        if not self._server:
            return time.process_time()
        # The time of a process that has ended passes to its parent, once that has noticed.
        time.sleep(0.5)
        server = [self._server, *self._server.children()]
        return time.process_time() + sum(sum(each.cpu_times()[:4]) for each in server)


def intake(file: Path, timed: Timer) -> float:
    """What the daemon does when it first starts."""

    def start() -> None:
        with writing(file, or_new=True):
            pass

    return timed(start)[0]


def import_(file: Path, timed: Timer) -> float:
    return timed(lambda: api.import_votes(file, file.with_name("votes.csv")))[0]


def status(file: Path, timed: Timer) -> float:
    return statistics.median(timed(lambda: api.status(file))[0] for _ in range(9))


def export(file: Path, timed: Timer) -> float:
    return timed(lambda: api.export(file, file.with_name("labels.csv")))[0]


def report(file: Path, timed: Timer) -> float:
    return timed(lambda: api.report(file, file.with_name("report.html")))[0]


def poll(file: Path, timed: Timer) -> float:
    """For 100 new assignments, on the items that the imported votes left open."""
    InstantMarket()
    loaded, seconds = load_campaign(file), []
    with writing(loaded, or_new=True) as (store, _):
        collector = Collector(loaded, store, MarketplaceClient(ENDPOINT))
        for _ in range(POLLS):
            taken, polled = timed(collector.poll)
            if polled.new_assignments:
                seconds.append(taken * 100 / polled.new_assignments)
    return statistics.median(seconds)


STEPS = (intake, import_, status, export, report, poll)


def measure(step, file: Path, postgres: str | None) -> tuple[float, float]:
    return step(file, Timer(postgres)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", help="a server on which a database may be created")
    parser.add_argument("--items", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options, before = parser.parse_args(), {}
    for items in options.items:
        with (
            campaign(items, options.postgres, hit={"max_open": 100}) as file,
            ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            pool.submit(write_votes, file.with_name("votes.csv"), items).result()
            for step in STEPS:
                seconds, megabytes = pool.submit(measure, step, file, options.postgres).result()
                growth = f", {seconds / before[step]:.1f} times the last" if step in before else ""
                name, before[step] = step.__name__.rstrip("_"), seconds
                print(
                    f"{items:,} items, {name}: {seconds:.3g} s{growth}, {megabytes:.0f} MB",
                    flush=True,
                )


if __name__ == "__main__":
    main()
