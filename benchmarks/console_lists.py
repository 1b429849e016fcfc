"""Compare the CPU time of the console's lists and queues in a small and a large campaign.

    python benchmarks/console_lists.py [SMALL LARGE]

A fifth of the items have two simulated votes, which disagree on one in ten. Each page is fetched
over HTTP, and the least of five times counts. It fails if any ratio is above 2.
"""

import csv
import re
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from mturk_pipeline import api
from mturk_pipeline.console.server import open_console

SIZES, REPEATS, MOST_RATIO = (10_000, 1_000_000), 5, 2
CAMPAIGN = """name: lists
items: items.csv
controls:
budget: 1
policy: {max_votes: 2}
task: {title: Which one, labels: [a, b]}
"""
PAGES = (
    *("", "/items", "/items?start={late}", "/items?state=disputed", "/items?label=b"),
    *("/items?worker=w3", "/items?search=sentence", "/items?search=absent", "/item?id=i50"),
    *("/items?source=expert", "/items?document=absent", "/review", "/review?queue=audit"),
    *("/review?queue=unposted", "/controls", "/workers", "/worker?id=w3"),
)


def make_campaign(folder: Path, size: int) -> Path:
    tables = {
        "items.csv": [("id", "text"), *((f"i{n}", f"Sentence {n}.") for n in range(size))],
        "votes.csv": [("item", "worker", "label")],
    }
    for n in range(size // 5):
        answers = ("ab"[n % 2], "ab"[(n + (n % 10 == 0)) % 2])
        tables["votes.csv"] += [(f"i{5 * n}", f"w{(n + k) % 20}", answers[k]) for k in (0, 1)]
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    (folder / "campaign.yaml").write_text(CAMPAIGN)
    api.import_votes(folder, folder / "votes.csv")
    return folder / "campaign.yaml"


def measure(size: int) -> dict[str, float]:
    with TemporaryDirectory() as folder, open_console(make_campaign(Path(folder), size)) as console:
        link = httpx.URL(console.link_with_token)
        with httpx.Client(
            headers={"Authorization": f"Bearer {link.params['token']}"}, timeout=600
        ) as client:
            campaign = re.findall(r"/campaigns/\w+", client.get(link).text)[0]

            def seconds(page: str) -> float:
                began = time.process_time()
                client.get(link.join(campaign + page.format(late=size - 500))).raise_for_status()
                return time.process_time() - began

            return {page: min(seconds(page) for _ in range(REPEATS)) for page in PAGES}


def main() -> int:
    sizes = tuple(map(int, sys.argv[1:])) or SIZES
    small, large = map(measure, sizes)
    print(f"{'page':26}{sizes[0]:>11,}{sizes[1]:>11,}  ratio")
    for page in PAGES:
        times = f"{small[page] * 1000:8.0f} ms{large[page] * 1000:8.0f} ms"
        print(f"{page or 'overview':26}{times}{large[page] / small[page]:7.2f}")
    return any(large[page] > MOST_RATIO * small[page] for page in PAGES)


if __name__ == "__main__":
    sys.exit(main())
