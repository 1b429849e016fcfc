"""What the adaptive policy saves against the agreement rule, in rehearsals on recorded votes.

python -m benchmarks.adaptive_saving [SET ...] [--seeds N]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.datasets import CLASS_SETS, load_classes, load_pairs, load_scores
from mturk_pipeline.cli.output import print_table
from mturk_pipeline.consensus.adaptive.rehearsal import rehearse_adaptive
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.trade_off import (
    ADAPTIVE_METHOD,
    Rehearsals,
    saving,
    usual_controls,
)
from mturk_pipeline.consensus.votes import UNKNOWN, ClassVotes

# The policy's constants were chosen with lower seeds.
FIRST_SEED = 1000
# A set with few items is noisy, so it gets more seeds.
SMALL_SET, MORE_SEEDS = 200, 5
COLUMNS = {
    "agreement: answers": ".2f",
    "accuracy": ".3f",
    "adaptive: answers": ".2f",
    "accuracy ": ".3f",
    "standard error of the difference": ".3f",
    "saving": ".0%",
    "item by item: accuracy": ".3f",
    "saving against it": ".0%",
    "all HITs open: accuracy": ".3f",
    "saving ": ".0%",
    "agreement with auto": ".3f",
    "agreement: settled": ".0%",
    "their accuracy": ".3f",
    "adaptive: settled": ".0%",
    "their accuracy ": ".3f",
}


def recorded_classes(name: str) -> tuple[ClassVotes, np.ndarray]:
    """Without the texts, so that the saving owes nothing to a classifier."""
    recorded = load_classes(name)
    return replace(recorded.votes, texts=None), recorded.truth


def valence_signs() -> tuple[ClassVotes, np.ndarray]:
    """Is a headline positive or negative? Scores of 0 are left out."""
    recorded = load_scores("headline-valence")
    votes, sided = recorded.votes, recorded.votes.score != 0
    truth = np.where(recorded.truth == 0, UNKNOWN, recorded.truth > 0)
    return two_classes(votes.item[sided], votes.worker[sided], votes.score[sided] > 0, truth)


def harder_passages() -> tuple[ClassVotes, np.ndarray]:
    """Each pair of passages is an item: is its first the harder to read?"""
    recorded = load_pairs("reading-level")
    votes = recorded.votes
    pairs, item = np.unique(np.sort([votes.winner, votes.loser], 0), axis=1, return_inverse=True)
    first, second = recorded.truth[pairs]
    truth = np.where(first == second, UNKNOWN, first > second)
    return two_classes(item, votes.worker, votes.winner < votes.loser, truth)


def two_classes(item, worker, label, truth) -> tuple[ClassVotes, np.ndarray]:
    votes = ClassVotes(
        item=item,
        worker=worker,
        label=label.astype(int),
        n_workers=worker.max() + 1,
        n_classes=2,
        truth=np.full(len(truth), UNKNOWN),
    )
    return votes, truth


# These played no part in choosing the policy's constants.
UNSEEN = {"valence-signs": valence_signs, "harder-passages": harder_passages}


def measure(votes: ClassVotes, truth: np.ndarray, seeds: int) -> list[float]:
    seeds *= MORE_SEEDS if votes.n_items < SMALL_SET else 1
    rehearsals = Rehearsals(
        votes=votes,
        truth=truth,
        controls=usual_controls(truth),
        seeds=range(FIRST_SEED, FIRST_SEED + seeds),
        terms=Terms(),
    )
    rule, adaptive = rehearsals.agreement(), rehearsals.adaptive()
    single = rehearsals.agreement(whole_hits=False)
    open_to_all = rehearsals.run(partial(rehearse_adaptive, keep_for_proven=False), ADAPTIVE_METHOD)
    gains = [a.accuracy - b.accuracy for a, b in zip(adaptive.runs, rule.runs, strict=True)]
    return [
        *(rule.mean.answers_per_item, rule.mean.accuracy),
        *(adaptive.mean.answers_per_item, adaptive.mean.accuracy),
        *(np.std(gains) / np.sqrt(max(seeds - 1, 1)), saving(adaptive, rule)),
        *(single.mean.accuracy, saving(adaptive, single)),
        *(open_to_all.mean.accuracy, saving(open_to_all, rule)),
        rehearsals.agreement(method=ADAPTIVE_METHOD).mean.accuracy,
        *(rule.mean.settled_share, rule.mean.settled_accuracy),
        *(adaptive.mean.settled_share, adaptive.mean.settled_accuracy),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", default=[*CLASS_SETS, *UNSEEN])
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    rows = {
        name: measure(*UNSEEN.get(name, partial(recorded_classes, name))(), options.seeds)
        for name in options.sets
    }
    if usual := [figures for name, figures in rows.items() if name not in UNSEEN]:
        rows[f"mean of {len(usual)}"] = list(np.mean(usual, axis=0))
    for part in (slice(0, 6), slice(6, 11), slice(11, None)):
        cells = {name: [*map(format, row, COLUMNS.values())] for name, row in rows.items()}
        print_table([(name, *row[part]) for name, row in cells.items()], ("", *[*COLUMNS][part]))
        print()


if __name__ == "__main__":
    main()
