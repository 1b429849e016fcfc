"""How often `estimate`'s 90% interval holds the true share, and how wide it is.

python -m benchmarks.estimate_coverage [--draws N]

Each model's answers are the labels, and each draw audits a new random sample. Where a set has no
truth, the crowd's majority stands in for it. Widths are beside those of the sample alone: as
`estimate` gives them with no labels, and Wilson's, which covers a rare class too seldom.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.stats import binomtest

from benchmarks.datasets import read_rows
from mturk_pipeline.cli.output import print_table
from mturk_pipeline.consensus.estimates import LEVEL, estimate_shares

SETS = {"media-bias": True, "entity-type": True, "climate-stance": False, "rag-pairs": False}
SIZES = (50, 200)
Case = tuple[list[str | None], list[float | None] | None, list[str]]


def recorded(name: str) -> Iterator[Case]:
    """For each model: its labels, their confidence, and the truth."""
    votes, answers = defaultdict(Counter), defaultdict(dict)
    for row in read_rows(name, "truth.csv" if SETS[name] else "votes.csv"):
        votes[row["item"]][row["label"]] += 1
    for row in read_rows(name, "model.csv"):
        answers[row["model"]][row["item"]] = row
    truth = [counts.most_common(1)[0][0] for counts in votes.values()]
    for by_item in answers.values():
        rows = [by_item.get(item, {}) for item in votes]
        stated = [float(row["confidence"]) if "confidence" in row else None for row in rows]
        yield [row.get("label") for row in rows], stated if any(stated) else None, truth


def simulated() -> Iterator[Case]:
    """Rare classes, with labels that miss them, invent them, or are nearly perfect."""
    rng = np.random.default_rng(0)
    for share in (0.004, 0.02, 0.08, 0.5):
        for missed, invented in ((0.5, 0), (0.1, 0), (0, 0.05), (0.02, 0.002), (0.5, 0.5)):
            truth, luck = np.arange(2000) < 2000 * share, rng.random(2000)
            labels = np.where(truth, luck > missed, luck < invented)
            yield list(map(str, labels)), None, list(map(str, truth))


def measure(case: Case, size: int, draws: int, own_widths: np.ndarray) -> Iterator[list[float]]:
    """For each class: coverage, and mean width over that of the sample's own and Wilson's."""
    labels, confidence, truth = case
    rng, counts = np.random.default_rng(1), Counter(truth)
    results = defaultdict(list)
    for _ in range(draws):
        audited = {row: truth[row] for row in rng.choice(len(truth), size, replace=False).tolist()}
        found = estimate_shares(labels, audited, classes=list(counts), confidence=confidence)
        seen = Counter(audited.values())
        for name, count in counts.items():
            each = found.shares[name]
            covered = each.low <= count / len(truth) <= each.high
            results[name].append([covered, each.high - each.low, *own_widths[seen[name]]])
    for rows in results.values():
        coverage, width, own, wilson = np.mean(rows, axis=0)
        yield [coverage, width / own, width / wilson]


def sample_widths(size: int) -> np.ndarray:
    """For each count in the sample."""
    bounds = []
    for count in range(size + 1):
        sample = {row: str(row < count) for row in range(size)}
        own = estimate_shares([None] * size, sample, classes=["True"]).shares["True"]
        bounds.append([(own.low, own.high), binomtest(count, size).proportion_ci(LEVEL, "wilson")])
    return np.ptp(bounds, axis=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=500)
    draws, rows = parser.parse_args().draws, []
    cases = {name: list(recorded(name)) for name in SETS} | {"simulated": list(simulated())}
    for size in SIZES:
        own = sample_widths(size)
        for name, models in cases.items():
            figures = [row for case in models for row in measure(case, size, draws, own)]
            coverage, *widths = np.transpose(figures)
            cells = [f"{coverage.mean():.1%}", f"{coverage.min():.1%}"]
            cells += [f"{each.min():.3f} to {each.max():.3f}" for each in widths]
            rows.append((name, size, *cells))
    print_table(rows, ("", "audited", "coverage", "lowest", "width / own", "width / Wilson"))


if __name__ == "__main__":
    main()
