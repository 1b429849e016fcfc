"""Recruiters that poll until they are killed: DATABASE, then a time on each line of input.

Each is forked, which spares it the imports. Its process id is printed, and then its exit code.
"""

import multiprocessing
import sys
from datetime import datetime

from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.recruiter import Recruiter


def recruit(database, now):
    with Marketplace(database, lambda: now) as market, connect() as prolific:
        for _ in range(10):
            Recruiter(market, prolific, "lab").poll()


if __name__ == "__main__":
    connect()  # httpx imports its transport at first use
    for line in sys.stdin:
        arguments = sys.argv[1], datetime.fromisoformat(line.strip())
        process = multiprocessing.get_context("fork").Process(target=recruit, args=arguments)
        process.start()
        print(process.pid, flush=True)
        process.join()
        print(process.exitcode, flush=True)
