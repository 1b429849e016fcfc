"""What models' answers save in rehearsals, and what they add to labels made from all the votes.

python -m benchmarks.model_saving [--seeds N]
"""

import argparse
from dataclasses import replace

import numpy as np

from benchmarks.adaptive_saving import FIRST_SEED
from benchmarks.datasets import Recorded, accuracy, data_folder, load_classes
from mturk_pipeline.cli.output import print_table
from mturk_pipeline.consensus.adaptive.terms import Terms
from mturk_pipeline.consensus.adaptive.trade_off import Outcome, Rehearsals, saving, usual_controls
from mturk_pipeline.consensus.methods import CLASS_METHODS
from mturk_pipeline.consensus.model_votes import ModelVotes, combine
from mturk_pipeline.importers.model_votes import read_model_votes

ALL, RANDOM = "all models", "random, claims 0.99"
CASES = {
    "media-bias": ("gpt_4+8shot-cot", "gpt_3_5", "falcon_7b", RANDOM, ALL),
    "entity-type": ("gpt-3.5",),
}


def load_models(recorded: Recorded, which: str) -> ModelVotes:
    if which == RANDOM:
        shape = len(recorded.items), 1
        label = np.random.default_rng(0).integers(len(recorded.classes), size=shape)
        return ModelVotes(label, np.full(shape, 0.99))
    file = read_model_votes(data_folder() / recorded.name / "model.csv", recorded.classes)
    names = file.models if which == ALL else [which]
    answers = [each for each in file.answers if each.model in names]
    return ModelVotes.of(answers, recorded.items, names, recorded.classes)


def cells(outcome: Outcome, rule: Outcome) -> list[str]:
    mean = outcome.mean
    gains = [a.accuracy - b.accuracy for a, b in zip(outcome.runs, rule.runs, strict=True)]
    error = np.std(gains) / np.sqrt(max(len(gains) - 1, 1))
    return [
        *(f"{mean.answers_per_item:.2f}", f"{saving(outcome, rule):.0%}", f"{mean.accuracy:.3f}"),
        *(f"{100 * np.mean(gains):+.1f} ± {100 * error:.1f}", f"{mean.model_share:.0%}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    for name, cases in CASES.items():
        recorded = load_classes(name)
        votes, truth = replace(recorded.votes, texts=None), recorded.truth
        controls = usual_controls(truth)
        rehearsals = Rehearsals(
            votes=votes, truth=truth, controls=controls, seeds=seeds, terms=Terms()
        )
        rule, people = rehearsals.agreement(), CLASS_METHODS["auto"](votes)
        rows = [["agreement", *cells(rule, rule), ""]]
        rows += [
            ["adaptive", *cells(rehearsals.adaptive(), rule), f"{accuracy(people, truth):.3f}"]
        ]
        for which in cases:
            models = load_models(recorded, which)
            all_votes = accuracy(combine(votes, people, models).consensus, truth)
            rows.append([which, *cells(rehearsals.adaptive(models), rule), f"{all_votes:.3f}"])
        header = ("answers", "saving", "accuracy", "points", "no paid vote", "all votes")
        print_table(rows, (name, *header))


if __name__ == "__main__":
    main()
