"""A comparison campaign whose workers are of known kinds, for the analyses of Hutt et al."""

from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from mturk_pipeline.records import Item, State, Vote
from mturk_pipeline.results.snapshot import Effort, Results
from tests.questions.building import make_campaign, make_controls

# What each worker sees is this multiple of the truth's distance from the middle, plus noise.
WORKERS = {f"good{n}": 1 for n in range(12)} | {"guesser": 0, "adversary": -1}


@cache
def planted_results(type_name, *, items=60, twin_noise=1.0):
    campaign, rng = make_campaign("compare"), np.random.default_rng(0)
    values = {f"i{n}": value for n, value in enumerate(np.linspace(1, 7, items))}
    originals = [Item(item, images=(f"{item}.png",)) for item in values]
    twins = [replace(item, id=f"{item.id}~turned", twin_of=item.id) for item in originals[::2]]
    controls = make_controls([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0])
    shown = [*originals, *twins, *controls]
    truths = np.array([item.truth or values[item.twin_of or item.id] for item in shown])
    noise = np.array([twin_noise if item.twin_of else 1 for item in shown])
    votes = []
    for number, (worker, skill) in enumerate(WORKERS.items()):
        seen = dict(
            zip((i.id for i in shown), rng.normal(4 + skill * (truths - 4), noise), strict=True)
        )
        skipped = {item.id for item in originals[number : 2 * number]}
        seen = {item: value for item, value in seen.items() if item not in skipped}
        votes += _votes(type_name, worker, seen, [control.id for control in controls], rng)
    return Results(
        campaign,
        campaign.question_named(type_name),
        [*originals, *twins],
        controls,
        votes,
        dict.fromkeys(values, State.SETTLED),
        efforts=dict.fromkeys(WORKERS, Effort(30, 900, 300)),
        spent_cents=4200,
        secret="secret",
    )


def _votes(type_name, worker, seen, controls, rng):
    if type_name == "classify":
        return [Vote(i, worker, "abnormal" if value > 4 else "normal") for i, value in seen.items()]
    if type_name == "score":
        return [Vote(i, worker, float(np.clip(round(v), 1, 7))) for i, v in seen.items()]
    others = rng.permutation([item for item in seen if item not in controls]).tolist()
    triples = [others[start : start + 3] for start in range(0, len(others), 3)]
    triples += [rng.choice(controls, 3, replace=False).tolist() for _ in range(4)]
    pairs = {pair for triple in triples for pair in combinations(sorted(triple, key=seen.get), 2)}
    return [Vote(higher, worker, loser=lower) for lower, higher in sorted(pairs)]
