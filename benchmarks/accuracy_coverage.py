"""How often the 90% interval for label accuracy covers the true value, in rehearsals.

python -m benchmarks.accuracy_coverage [SET ...] [--seeds N] [--policy NAME]
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from scipy.special import expit, logit

from benchmarks.datasets import CLASS_SETS, load_classes
from mturk_pipeline.cli.output import print_table
from mturk_pipeline.consensus.accuracy import calibrate
from mturk_pipeline.consensus.adaptive.rehearsal import rehearse_adaptive, rehearse_agreement
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.trade_off import ADAPTIVE_METHOD, usual_controls
from mturk_pipeline.consensus.methods import CAMPAIGN_CLASS_METHOD, CLASS_METHODS
from mturk_pipeline.consensus.votes import TIE, UNKNOWN, ClassVotes

POLICIES = {
    "agreement": (rehearse_agreement, CLASS_METHODS[CAMPAIGN_CLASS_METHOD]),
    "adaptive": (rehearse_adaptive, CLASS_METHODS[ADAPTIVE_METHOD]),
}
# Of the items in order of how many workers get them right, the part that controls are drawn from.
RECORDED_CONTROLS = {"easy": (0, 0.4), "typical": (0, 1), "hard": (0.5, 1)}
# A typical worker's accuracy on a typical control, and on a typical item.
SIMULATED_CONTROLS = {"easy": (0.96, 0.72), "typical": (0.8, 0.8), "hard": (0.7, 0.9)}
# Classes, and the standard deviation of the items' difficulty in log odds.
SIMULATED = {"even": (2, 0), "uneven": (2, 1.2), "four-classes": (4, 0.8)}
MOST_ITEMS = 1500
FIRST_SEED = 300
HEADER = ("estimates", "covered: settled", "all", "width", "mean error", "offers audit")

load_once = cache(load_classes)


def simulated(on_controls, on_items, *, classes=2, spread=0.0, items=600, controls=60, seed=0):
    """Votes that show the controls' truth, and the items' truth. 20 of 30 workers answer each."""
    rng = np.random.default_rng(seed)
    total = controls + items
    truth, is_control = rng.integers(classes, size=total), np.arange(total) < controls
    worker = rng.random((total, 30)).argsort(axis=1)[:, :20].ravel()
    item = np.repeat(np.arange(total), 20)
    ease = logit(np.where(is_control, on_controls, on_items)) + rng.normal(0, spread, total)
    slips = rng.random(len(item)) > expit(ease[item] + rng.normal(0, 0.4, 30)[worker])
    votes = ClassVotes(
        item=item,
        worker=worker,
        label=(truth[item] + slips * rng.integers(1, classes, len(item))) % classes,
        n_workers=30,
        n_classes=classes,
        truth=np.where(is_control, truth, UNKNOWN),
    )
    return votes, np.where(is_control, UNKNOWN, truth)


def recorded(name: str, kind: str, seed: int):
    """The same, from a sample of a set's items that have a truth."""
    data, rng = load_once(name), np.random.default_rng(seed)
    kept = np.sort(rng.permutation(np.flatnonzero(data.truth != UNKNOWN))[:MOST_ITEMS])
    rows, truth = np.isin(data.votes.item, kept), data.truth[kept]
    item, label = np.searchsorted(kept, data.votes.item[rows]), data.votes.label[rows]
    right = np.bincount(item, label == truth[item]) / np.bincount(item)
    first, last = (round(share * len(kept)) for share in RECORDED_CONTROLS[kind])
    pool = np.lexsort([rng.random(len(kept)), -right])[first:last]
    is_control = np.isin(range(len(kept)), rng.choice(pool, usual_controls(truth), replace=False))
    votes = replace(
        data.votes,
        item=item,
        worker=data.votes.worker[rows],
        label=label,
        truth=np.where(is_control, truth, UNKNOWN),
        confidence=None if data.votes.confidence is None else data.votes.confidence[rows],
        texts=None,
    )
    return votes, np.where(is_control, UNKNOWN, truth)


def rehearse(name: str, kind: str, policy: str, seed: int) -> list[float] | None:
    if name in SIMULATED:
        classes, spread = SIMULATED[name]
        votes, truth = simulated(
            *SIMULATED_CONTROLS[kind], classes=classes, spread=spread, seed=seed
        )
    else:
        votes, truth = recorded(name, kind, seed)
    buy, method = POLICIES[policy]
    purchase = buy(votes, Terms(seed=seed))
    calibration = calibrate(purchase.votes, method, np.random.default_rng(seed))
    label = method(purchase.votes).label
    scored = (truth != UNKNOWN) & (label != TIE)
    covered = []
    for among in (scored & purchase.settled, scored):
        estimate = calibration and calibration.estimate(among)
        if not estimate:
            return None
        actual = np.mean(label[among] == truth[among])
        covered.append(estimate.low <= actual <= estimate.high)
    width, error = estimate.high - estimate.low, estimate.value - actual
    return [*covered, width, error, bool(calibration.notes)]


def summary(name: str, trials: list) -> tuple[str, ...]:
    given = [trial for trial in trials if trial]
    means = map(format, np.mean(given, axis=0), (".0%", ".0%", ".3f", "+.3f", ".0%"))
    return (name, f"{len(given)} of {len(trials)}", *means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", default=[*SIMULATED, *CLASS_SETS])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--policy", choices=POLICIES, help="by default, each in turn")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for policy, kind in product(
        [options.policy] if options.policy else POLICIES, RECORDED_CONTROLS
    ):
        trials = {name: [rehearse(name, kind, policy, s) for s in seeds] for name in options.sets}
        totals = {"all simulated": [], "all recorded": []}
        for name, each in trials.items():
            totals["all simulated" if name in SIMULATED else "all recorded"] += each
        rows = [summary(name, each) for name, each in (trials | totals).items() if any(each)]
        print_table(rows, (f"{policy}, {kind} controls", *HEADER))
        print()


if __name__ == "__main__":
    main()
