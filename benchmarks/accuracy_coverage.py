"""How often the 90% interval for label accuracy covers the true value, in rehearsals.

python -m benchmarks.accuracy_coverage [SET ...] [--seeds N]
"""

import argparse

import numpy as np

from benchmarks.adaptive_saving import FIRST_SEED, recorded_classes
from benchmarks.datasets import CLASS_SETS
from mturk_pipeline.cli.output import print_table
from mturk_pipeline.consensus.accuracy import calibrate
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.methods import CAMPAIGN_CLASS_METHOD, CLASS_METHODS
from mturk_pipeline.consensus.rehearsal import hide_truth, rehearse_adaptive, rehearse_agreement
from mturk_pipeline.consensus.trade_off import ADAPTIVE_METHOD, usual_controls
from mturk_pipeline.consensus.votes import TIE, UNKNOWN

POLICIES = {
    "agreement": (rehearse_agreement, CLASS_METHODS[CAMPAIGN_CLASS_METHOD]),
    "adaptive": (rehearse_adaptive, CLASS_METHODS[ADAPTIVE_METHOD]),
}
HEADER = ("", "estimates", "covered: settled", "all", "width: settled", "all", "mean error")


def rehearse(votes, truth, policy: str, seed: int) -> list[float] | None:
    """The estimate is asked about the labels that have a truth, which it does not see."""
    buy, method = POLICIES[policy]
    shown, kept = hide_truth(votes, truth, usual_controls(truth), seed)
    purchase = buy(shown, Terms(seed=seed))
    calibration = calibrate(purchase.votes, method, np.random.default_rng(seed))
    label = method(purchase.votes).label
    scored = (kept != UNKNOWN) & (label != TIE)
    figures = []
    for among in (scored & purchase.settled, scored):
        estimate = calibration and calibration.estimate(among)
        if not estimate:
            return None
        actual = np.mean(label[among] == kept[among])
        covered = estimate.low <= actual <= estimate.high
        figures.append([covered, estimate.high - estimate.low, estimate.value - actual])
    return list(np.ravel(figures, order="F")[:5])


def summary(name: str, trials: list) -> tuple[str, ...]:
    given = [trial for trial in trials if trial]
    means = map(format, np.mean(given, axis=0), (".0%", ".0%", ".3f", ".3f", "+.3f"))
    return (name, f"{len(given)} of {len(trials)}", *means)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="SET", default=CLASS_SETS)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--policy", choices=POLICIES, help="by default, each in turn")
    options = parser.parse_args()
    sets = {name: recorded_classes(name) for name in options.sets}
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    for policy in [options.policy] if options.policy else POLICIES:
        trials = {name: [rehearse(*sets[name], policy, seed) for seed in seeds] for name in sets}
        trials["all"] = [trial for each in trials.values() for trial in each]
        print_table([summary(*entry) for entry in trials.items()], (policy, *HEADER[1:]))
        print()


if __name__ == "__main__":
    main()
