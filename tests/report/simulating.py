"""Results of simulated crowds, made without a marketplace or a database."""

import csv
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from functools import cache
from random import Random
from types import SimpleNamespace

from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import load_campaign
from mturk_pipeline.crowd.simulated import simulated_crowd
from mturk_pipeline.records import State
from mturk_pipeline.report.build import build_report
from mturk_pipeline.report.question_data import QuestionData, Totals
from mturk_pipeline.resources import bundled
from mturk_pipeline.results.accuracy import estimate_accuracy
from mturk_pipeline.results.entries import LabelCounts
from mturk_pipeline.results.snapshot import Effort, Results
from tests.questions.building import Task, make_campaign

EXAMPLE = bundled("config") / "ear-findings"
STATES = {0: State.SETTLED, None: State.DISPUTED}


def simulate(campaign, items, controls, truths, *, seed=0):
    """Ask for each item, beside a control every other time, until the campaign's rule stops."""
    task, chance = Task(campaign), Random(seed)
    crowd = simulated_crowd(
        campaign.task, {"label": truths | task.question.right_answers(controls)}, seed=seed
    )
    votes, states = {}, {}
    for item in items:
        order = sorted(crowd, key=lambda worker: chance.expovariate(worker.workload))
        given = []
        while further := task.further_votes(item.id, given):
            for worker in order[len(given) : len(given) + further]:
                places = [item, chance.choice(controls)] if chance.random() < 0.5 else [item]
                fields = worker.answer({f"{task.field}_1"}, places)
                answer = task.read_answer(fields, [each.id for each in places], worker.name)
                given.append(answer[0])
                votes |= {(vote.item, vote.worker): vote for vote in answer}
        states[item.id] = STATES[further]
    return _paid(Results(campaign, task.question, items, controls, list(votes.values()), states))


def _paid(results):
    """Ten cents and 36 seconds for every three votes, which is ten dollars an hour."""
    votes = Counter(vote.worker for vote in results.votes)
    hits = {worker: -(-count // 3) for worker, count in votes.items()}
    efforts = {worker: Effort(count, 36 * count, 10 * count) for worker, count in hits.items()}
    return replace(results, efforts=efforts, spent_cents=12 * sum(hits.values()), secret="secret")


@cache
def example_results(items=700, controls=300):
    campaign = load_campaign(EXAMPLE / "campaign.yaml")
    inputs = read_inputs(campaign)
    with (EXAMPLE / "truth.csv").open(encoding="utf-8", newline="") as lines:
        truths = {row["id"]: row["label"] for row in csv.DictReader(lines)}
    return simulate(campaign, inputs.items[:items], inputs.controls[:controls], truths)


def make_results(items=(), controls=(), votes=(), *, campaign=None, **fields):
    """Results in which every item is settled, unless `states` says otherwise."""
    campaign = campaign or make_campaign()
    fields.setdefault("states", {item.id: State.SETTLED for item in items})
    return Results(
        campaign, campaign.questions[0], list(items), list(controls), list(votes), **fields
    )


def totals_of(results):
    """The figures that the store would give, if these results are all that there is."""
    ids, entries = {item.id for item in results.items}, results.entries(results.label())
    counts = LabelCounts.of(entry for _, entry in entries)
    return Totals(
        counts, sum(vote.item in ids for vote in results.votes), estimate_accuracy(results)
    )


def data_of(results, baseline=None):
    """For the sections that need no figures from the store."""
    return QuestionData(results, None, baseline or {})


def report_of(all_results, whole=None):
    """With the figures of `status` that these results would have."""
    first, votes = all_results[0], [vote for results in all_results for vote in results.votes]
    controls = {control.id for control in first.controls}
    status = SimpleNamespace(
        items=sum(item.twin_of is None for item in first.items),
        controls=len(controls),
        votes=sum(vote.item not in controls for vote in votes),
        control_votes=sum(vote.item in controls for vote in votes),
        workers=len({vote.worker for vote in votes}),
        assignments=sum(e.assignments for each in all_results for e in each.efforts.values()),
        spent=Decimal(sum(results.spent_cents for results in all_results)) / 100,
        budget=first.campaign.budget,
        currency=first.campaign.currency,
        prolific=first.campaign.prolific,
    )
    return build_report(
        [QuestionData(each, whole or totals_of(each)) for each in all_results], status
    )
