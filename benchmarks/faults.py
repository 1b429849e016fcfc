"""Run many seeded campaigns through faults, and check the promises after each.

python -m benchmarks.faults [--seeds 1000] [--first 0] [--variant classify|adaptive|score|...]
"""

import argparse
import logging
import os
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

from mturk_pipeline.database import open_database
from tests.collect.simulation import VARIANTS, Simulation

# A new engine for each seed would spend most of the run compiling SQL.
kept_open = cache(open_database)


def simulate(scratch: str, variant: str, seed: int) -> tuple[str, Counter]:
    logging.disable(logging.WARNING)
    folder = Path(scratch, str(os.getpid()))
    folder.mkdir(exist_ok=True)
    with (
        patch("tests.collect.world.open_database", kept_open),
        patch("mturk_pipeline.market.marketplace.open_database", kept_open),
    ):
        simulation = Simulation(folder, seed, **VARIANTS[variant])
    try:
        return str(simulation.run()), simulation.faults.struck
    except Exception as error:
        print(f"Seed {seed}: {error!r}", file=sys.stderr, flush=True)
        return "BROKEN", simulation.faults.struck


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--variant", choices=VARIANTS, default="classify")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.seeds)
    outcomes, struck = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        for outcome, faults in pool.map(partial(simulate, scratch, options.variant), seeds):
            outcomes[outcome] += 1
            struck += faults
    boundaries = {boundary for boundary, _ in struck}
    print(f"{options.seeds:,} campaigns, {struck.total():,} faults at {len(boundaries)} boundaries")
    print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.most_common()))
    sys.exit(1 if outcomes["BROKEN"] else 0)


if __name__ == "__main__":
    main()
