import random
from collections import Counter

import pytest

from mturk_pipeline.collect import recording
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.consensus.adaptive import buyer
from mturk_pipeline.results.snapshot import read_results
from mturk_pipeline.store import hits, workers
from mturk_pipeline.store.tables import HitState
from tests.collect.world import lie, truth

ADAPTIVE = {"name": "adaptive"}
# The usual share of controls, in a quarter of the HITs.
LARGE = {"items": 12, "controls": 4}


def right_with(chance, seed):
    rng = random.Random(seed)
    return lambda name: truth(name) if rng.random() < chance else lie(name)


def crowd_of(world, chances):
    people = world.new_workers(len(chances))
    return {person: right_with(chances[n], n) for n, person in enumerate(people)}


def take_turns(world, crowd, *, until=lambda: False):
    """Workers take one HIT each in turn, so that none of them does it all."""
    for _ in range(300):
        if (outcome := world.poll()) != Outcome.UNFINISHED or until():
            return outcome
        while sum(world.work(worker, answer, limit=1) for worker, answer in crowd.items()):
            pass
    return Outcome.UNFINISHED


def labels_of(world):
    return {item: each for item, each in results_of(world).label().items() if item[0] == "i"}


def results_of(world):
    with world.store.reading() as session:
        return read_results(session, world.campaign, world.campaign.questions[0])


def accuracy_of(world):
    labels = labels_of(world)
    return sum(label.value == truth(name) for name, label in labels.items()) / len(labels)


def proven_in(world):
    with world.store.reading() as session:
        return {row.name for row in workers.all_workers(session) if row.proven}


def hits_in(world, *states):
    with world.store.reading() as session:
        return hits.with_items(session, hits.in_state(session, *(states or HitState)))


def test_it_costs_less_than_the_agreement_rule_and_asks_nobody_twice(make_world):
    spent = {}
    for name in ("agreement", "adaptive"):
        world = make_world(items=160, policy={"name": name}, hit=LARGE, seed=1)
        assert take_turns(world, crowd_of(world, [0.98, 0.95, 0.95, 0.9] + [0.8] * 6)) == "done"
        spent[name] = world.charged_cents()
        assert accuracy_of(world) >= 0.94
    assert spent["adaptive"] < 0.7 * spent["agreement"]
    asked = sum(bool(row.state) for hit in hits_in(world) for row in hit.rows if hit.answered)
    on_items = Counter(vote.item for vote in results_of(world).votes if vote.item[0] == "i")
    assert on_items.total() == asked
    assert 1 in on_items.values()
    gated = [hit for hit in hits_in(world) if hit.proven_only]
    controls = sum(not row.state for hit in gated for row in hit.rows)
    assert controls == len(gated) > 0


@pytest.mark.long
def test_a_proven_worker_who_turns_bad_is_caught_and_their_items_are_asked_again(make_world):
    world = make_world(items=300, controls=80, policy=ADAPTIVE, hit=LARGE)
    crowd = crowd_of(world, [1, 1, 0.95] + [0.9] * 8)
    traitor = next(iter(crowd))
    take_turns(world, crowd, until=lambda: world.status().settled >= 100)
    assert traitor in proven_in(world)
    honest_votes = len(results_of(world).votes)
    crowd[traitor] = lie
    assert take_turns(world, crowd) == "done"
    assert traitor not in proven_in(world)
    later = results_of(world).votes[honest_votes:]
    spoilt = {vote.item for vote in later if vote.worker == traitor and vote.item[0] == "i"}
    checked = {vote.item for vote in results_of(world).votes if vote.worker != traitor}
    assert len(spoilt) > 5
    assert spoilt <= checked
    assert accuracy_of(world) >= 0.95


@pytest.mark.long
def test_items_kept_for_proven_workers_go_to_everyone_when_those_leave(make_world):
    world = make_world(items=120, policy=ADAPTIVE, poll_seconds=1, hit=LARGE)

    def gated():
        return [hit for hit in hits_in(world, HitState.OPEN) if hit.proven_only]

    take_turns(world, crowd_of(world, [1, 1, 1]), until=gated)
    assert gated()
    assert take_turns(world, crowd_of(world, [0.95] * 6)) == "done"
    assert world.status().settled + world.status().disputed == 120
    assert len(labels_of(world)) == 120


@pytest.mark.long
def test_a_target_cost_is_spent_and_spread_over_every_item(make_world):
    world = make_world(items=200, policy=ADAPTIVE | {"target_cost": 5}, hit=LARGE)
    assert take_turns(world, crowd_of(world, [0.8] * 10)) == "done"
    assert 425 <= world.charged_cents() <= 550
    assert len(labels_of(world)) == 200


def test_idle_polls_fit_nothing_and_a_restart_reopens_nothing(make_world, monkeypatch):
    world = make_world(items=40, policy=ADAPTIVE, hit=LARGE)
    crowd = crowd_of(world, [0.9] * 9)
    fits, make_plan = [], buyer.make_plan
    monkeypatch.setattr(buyer, "make_plan", lambda *given: fits.append(1) or make_plan(*given))
    world.poll(5)
    assert len(fits) == 1
    assert take_turns(world, crowd) == "done"
    fits.clear()
    world.poll(5)
    assert not fits
    world.restart()
    assert world.poll() == "done"


def test_votes_from_a_transaction_that_failed_are_not_counted_twice(make_world, monkeypatch):
    world = make_world(items=20, policy=ADAPTIVE)
    crowd = crowd_of(world, [1] * 4)
    world.poll()
    for worker in crowd:
        world.work(worker, limit=3)
    draw_consequences = recording._draw_consequences

    def fail_at_the_end(*given):
        draw_consequences(*given)
        raise OSError("disk full")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="disk full"):
        patched.setattr(recording, "_draw_consequences", fail_at_the_end)
        world.poll()
    world.poll()
    mirrored = world.collector._policies["label"]._cache.buyer.votes()
    assert len(mirrored.item) == len(results_of(world).votes) == 30
    assert take_turns(world, crowd) == "done"


def test_a_lone_worker_is_not_held_up_by_items_that_await_a_second(make_world):
    world = make_world(items=100, policy=ADAPTIVE | {"target_accuracy": 0.999}, hit=LARGE)
    world.run(crowd_of(world, [0.8]), polls=10)
    assert len(labels_of(world)) == 100


def test_items_that_a_tiny_crowd_cannot_settle_end_as_disputed(make_world):
    world = make_world(items=6, policy=ADAPTIVE, hit=LARGE)
    honest, contrary = world.new_workers(2)
    crowd = {honest: truth, contrary: lambda name: truth(name) if name[0] == "c" else lie(name)}
    for _ in range(12):
        outcome = world.run(crowd, polls=3)
        world.wait(days=4)
    assert outcome == "done"
    assert world.status().disputed == 6


def test_a_small_budget_is_spent_though_many_items_are_alike_and_a_worker_was_excluded(make_world):
    world = make_world(items=80, budget=2.2, policy=ADAPTIVE | {"max_votes": 3}, hit=LARGE)
    world.poll()
    liar = world.new_workers(1)[0]
    take_turns(world, {liar: lie}, until=lambda: world.status().excluded_workers)
    assert take_turns(world, crowd_of(world, [0.95, 0.8, 0.8])) == "done"
    assert 200 <= world.charged_cents() <= 220
    assert len(labels_of(world)) == 80
