"""Races, among threads that share one database through two replicas."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mturk_pipeline.market import work
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.requester_api import dispatch
from tests.market.parties import DAY, hit_request

RACERS = 16


@pytest.fixture
def race(any_world):
    """Runs `action(replica, number)` sixteen times at once, and gives what was not refused."""

    def run(action):
        start = threading.Barrier(RACERS)

        def racer(number):
            start.wait()
            try:
                return [action(replicas[number % 2], number)]
            except Refusal:
                return []

        with ThreadPoolExecutor(RACERS) as pool:
            return [each for outcome in pool.map(racer, range(RACERS)) for each in outcome]

    with Marketplace(any_world.database_url, lambda: any_world.now) as second:
        replicas = [any_world.market, second]
        yield run


@pytest.mark.parametrize("slots", [1, 5, 16])
def test_each_slot_has_exactly_one_winner(any_world, race, slots):
    any_world.publish(MaxAssignments=slots)
    crowd = [any_world.enrol() for _ in range(RACERS)]
    won = race(lambda market, number: market.write(work.accept, crowd[number]))
    assert (len(won), sum(map(bool, won))) == (RACERS, slots)


def test_one_worker_in_many_tabs_holds_a_few_hits_and_each_once(any_world, race):
    ada = any_world.enrol()
    for _ in range(8):
        any_world.publish(MaxAssignments=3)
    race(lambda market, _: market.write(work.accept, ada))
    held = [each.hit_id for each in any_world.market.read(work.accepted, ada)]
    assert len(held) == len(set(held)) == any_world.market.limits.held_hits


def test_an_answer_is_submitted_once_and_paid_once(any_world, race):
    any_world.publish()
    ada = any_world.enrol()
    held = any_world.market.write(work.accept, ada)
    assert len(race(lambda market, _: market.write(work.submit, ada, held, []))) == 1
    approval = {"AssignmentId": held}
    assert (
        len(race(lambda market, _: dispatch.call(market, "lab", "ApproveAssignment", approval)))
        == 1
    )


def test_a_token_gives_one_hit_and_funds_are_never_overdrawn(any_world, race):
    def create(**changes):
        request = hit_request(**changes)
        return race(lambda market, _: dispatch.call(market, "lab", "CreateHIT", request))

    assert len(create(UniqueRequestToken="t")) == 1
    assert len(create(Reward="25")) == 3
    assert any_world.balance() == ("9.40", "90.60")


def test_a_crowd_fills_every_slot_and_replicas_catch_up_together(any_world, race):
    for _ in range(12):
        any_world.publish(MaxAssignments=4, AutoApprovalDelayInSeconds=60)
    crowd = [any_world.enrol() for _ in range(RACERS)]

    def work_until_dry(market, number):
        done = 0
        while held := market.write(work.accept, crowd[number]):
            market.write(work.submit, crowd[number], held, [])
            done += 1
        return done

    assert sum(race(work_until_dry)) == 48
    any_world.wait(DAY)
    balances = race(lambda market, _: dispatch.call(market, "lab", "GetAccountBalance", {}))
    assert balances == [{"AvailableBalance": "71.20", "OnHoldBalance": "0.00"}] * RACERS
