import random
from contextlib import contextmanager, suppress

import pytest
from sqlalchemy import event

from mturk_pipeline.market import browsing, hit_search, hit_types, work, workers
from mturk_pipeline.market.eligibility import Eligibility
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.requester_api import dispatch
from mturk_pipeline.market.tables import ASSIGNMENTS, HITS
from tests.market.parties import HIT_TYPE, hit_request, need


def test_the_oldest_hit_comes_first_even_when_it_has_reopened(any_world):
    world = any_world
    published = [world.publish() for _ in range(4)]
    ada, bo = world.enrol(), world.enrol()
    assert [world.take(ada), world.take(bo), world.take(bo)] == published[:3]
    world.call(
        "CreateAdditionalAssignmentsForHIT", HITId=published[0], NumberOfAdditionalAssignments=1
    )
    assert [world.take(bo), world.take(bo), world.take(bo)] == [published[0], published[3], None]


def test_work_flows_through_a_batchs_groups_and_never_into_another_batch(world):
    number, ada = world.qualification(), world.enrol()
    world.call("AssociateQualificationWithWorker", QualificationTypeId=number, WorkerId=ada)
    elsewhere = world.publish(Title="Other")
    ours = [world.publish(QualificationRequirements=[need(number, "NotIn", n)]) for n in range(3)]
    batch = world.market.read(lambda tx: tx.get(HITS, ours[0]).batch_id)
    assert [world.take(ada, batch=batch) for _ in range(3)] == [ours[0], ours[2], None]
    assert world.take(ada) == elsewhere


def test_a_returned_hit_comes_back_only_when_nothing_else_is_left(world):
    first, second, ada = world.publish(), world.publish(), world.enrol()
    world.market.write(work.return_hit, ada, world.market.write(work.accept, ada))
    assert [world.take(ada) for _ in range(3)] == [second, first, None]


def by_exhaustion(tx, worker_id):
    eligibility = Eligibility(tx, workers.known(tx, worker_id))
    theirs = tx.all(ASSIGNMENTS.select().filter_by(worker_id=worker_id))
    touched = {each.hit_id for each in theirs}
    taken = {each.hit_id for each in theirs if each.status not in ("Returned", "Abandoned")}
    allowed = [
        hit.id
        for hit in tx.all(HITS.select().filter_by(status="Assignable").order_by(HITS.c.seq))
        if eligibility.may_accept(hit_types.load(tx, hit.type_id)) and hit.id not in taken
    ]
    return ([each for each in allowed if each not in touched] or allowed)[:2]


def by_bookmark(tx, worker_id):
    eligibility = Eligibility(tx, workers.known(tx, worker_id))
    return [hit.id for hit in hit_search.find(tx, eligibility, hit_search.EVERYWHERE, 2)]


@pytest.mark.parametrize("seed", range(3))
def test_bookmarks_miss_nothing_whatever_another_replica_does(world, seed):
    """The world checks the books afterwards, so this is also a random test of the ledger."""
    rng, number = random.Random(seed), world.qualification()
    crowd, published = [world.enrol() for _ in range(3)], [world.publish()]

    def call(operation, **request):
        return dispatch.call(replica, "lab", operation, request)

    def publish(_worker, _hit):
        needs = [need(number, "NotIn", rng.randrange(3))] * rng.randrange(2)
        request = hit_request(
            QualificationRequirements=needs,
            MaxAssignments=rng.randint(1, 2),
            AutoApprovalDelayInSeconds=rng.choice([0, 900]),
        )
        published.append(call("CreateHIT", **request)["HIT"]["HITId"])

    def do_work(worker, _hit):
        held = replica.write(work.accept, worker)
        if (chance := rng.random()) < 0.6:
            replica.write(work.submit, worker, held, [])
        elif chance < 0.8:
            replica.write(work.return_hit, worker, held)

    actions = [
        *[publish, do_work] * 4,
        lambda *_: world.wait(rng.choice([1, 400])),
        lambda worker, _: call("CreateWorkerBlock", WorkerId=worker, Reason="r"),
        *[lambda worker, _: call("DeleteWorkerBlock", WorkerId=worker)] * 3,
        lambda worker, _: call(
            "AssociateQualificationWithWorker",
            QualificationTypeId=number,
            WorkerId=worker,
            IntegerValue=rng.randrange(3),
        ),
        lambda *_: call(
            "UpdateQualificationType", QualificationTypeId=number, AutoGranted=rng.random() < 0.5
        ),
        lambda _, hit: call(
            "CreateAdditionalAssignmentsForHIT", HITId=hit, NumberOfAdditionalAssignments=1
        ),
        lambda _, hit: call(
            "UpdateExpirationForHIT",
            HITId=hit,
            ExpireAt=world.now.timestamp() + rng.choice([0, 900]),
        ),
        lambda _, hit: call("UpdateHITTypeOfHIT", HITId=hit, **call("CreateHITType", **HIT_TYPE)),
    ]
    with Marketplace(world.database_url, lambda: world.now) as replica:
        for _ in range(200):
            with suppress(Refusal):
                rng.choice(actions)(rng.choice(crowd), rng.choice(published))
            worker = rng.choice(crowd)
            assert world.market.read(by_bookmark, worker) == world.market.read(
                by_exhaustion, worker
            )


@contextmanager
def counting_steps(market):
    """Counts the steps of SQLite's virtual machine, a cost that no other process disturbs."""
    steps = []

    def watch(connection, *_rest):
        connection.set_progress_handler(lambda: steps.append(1), 10)

    event.listen(market.engine, "checkout", watch)
    yield steps
    event.remove(market.engine, "checkout", watch)


def test_cost_does_not_grow_with_the_hits_that_are_open_done_or_barred(world):
    number, ada = world.qualification(), world.enrol()
    world.call("AssociateQualificationWithWorker", QualificationTypeId=number, WorkerId=ada)

    def browse(tx):
        return list(browsing.listings(tx, Eligibility(tx, workers.known(tx, ada)), 0))

    def grow_and_measure(hits):
        for n in range(hits):
            barring = need(number, "NotIn", 1, n)
            world.publish(
                Reward="0", MaxAssignments=2, QualificationRequirements=[barring] * (n % 2)
            )
        while world.take(ada):
            pass
        costs = []
        for action in (
            lambda: world.market.write(work.accept, ada),
            lambda: world.market.read(browse),
            lambda: world.call("ListReviewableHITs"),
            lambda: world.call("ListHITs"),
        ):
            action()
            world.wait(1)
            with counting_steps(world.market) as steps:
                action()
            costs.append(len(steps))
        return costs

    few, many = grow_and_measure(110), grow_and_measure(330)
    assert all(after <= 1.2 * before + 2 for before, after in zip(few, many, strict=True)), (
        few,
        many,
    )
