from datetime import timedelta
from decimal import Decimal

from mturk_pipeline.clock import utc_now
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.store import workers
from tests.collect import promises
from tests.collect.world import lies_on_items, names_in, truth


def vote(world, *answers):
    """New workers answer, one after another, with a poll after each."""
    for worker, answer in zip(world.new_workers(len(answers)), answers, strict=True):
        assert world.work(worker, answer)
        world.poll()


def test_two_workers_who_agree_settle_a_hit_for_two_rewards_and_their_fees(make_world):
    world = make_world(items=2)
    assert world.run(dict.fromkeys(world.new_workers(3), truth)) == Outcome.DONE
    status = world.status()
    assert (status.settled, status.votes, status.spent) == (2, 4, Decimal("0.24"))
    assert [hit["HITStatus"] for hit in world.hits()] == ["Reviewing"]
    promises.check_at_the_end(world)


def test_disagreement_extends_the_same_hit_by_the_fewest_votes_that_could_settle_it(make_world):
    world = make_world(items=2)
    world.poll()
    sizes = []
    for answers in ([truth, lies_on_items], [truth, lies_on_items], [truth] * 4):
        vote(world, *answers)
        sizes += [hit["MaxAssignments"] for hit in world.hits()]
    assert sizes == [4, 8, 8]
    assert world.status().settled == 2


def test_an_item_that_cannot_be_settled_within_the_cap_is_disputed_and_costs_no_more(make_world):
    world = make_world(items=2)
    world.poll()
    vote(world, *[truth, lies_on_items] * 3, truth)
    assert world.poll(3) == Outcome.DONE
    assert (world.status().disputed, world.status().reserved) == (2, 0)
    assert not world.work(world.new_workers(1)[0])


def test_a_late_vote_reopens_a_settled_item(make_world):
    world = make_world(items=2)
    world.poll()

    def lies_about(*names):
        return lambda name: lies_on_items(name) if name in names else truth(name)

    vote(world, truth, lies_about("i0"))
    assert world.status().settled == 1
    vote(world, lies_about("i1"))
    assert world.status().settled == 0


def test_past_nine_assignments_items_are_packed_anew_without_their_earlier_workers(make_world):
    world = make_world(items=2, policy={"max_votes": 12})
    answers = [*[truth, lies_on_items] * 3, *[truth] * 6]
    crowd = dict(zip(world.new_workers(12), answers, strict=True))
    assert world.run(crowd) == Outcome.DONE
    assert [hit["MaxAssignments"] for hit in world.hits()] == [9, 3]
    assert world.status().settled == 2
    promises.check_at_the_end(world)


def test_the_last_hit_may_be_part_filled_and_still_has_its_control(make_world):
    world = make_world(items=3)
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.DONE
    shown = [names_in(hit["Question"]) for hit in world.hits()]
    assert sorted(name for names in shown for name in names if name[0] == "i") == ["i0", "i1", "i2"]
    assert all(any(name[0] == "c" for name in names) for names in shown)


def test_a_hit_that_expires_unanswered_is_put_on_offer_again(make_world):
    world = make_world(items=2, hit={"lifetime_seconds": 3600})
    world.poll()
    for _ in range(5):
        world.wait(hours=2)
        assert not world.accept(world.new_workers(1)[0])
        world.poll()
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.DONE
    assert (len(world.hits()), world.status().settled) == (1, 2)


def test_a_higher_reward_reaches_a_hit_when_it_expires(make_world):
    world = make_world(items=2, hit={"lifetime_seconds": 3600})
    world.poll()
    world.edit(hit={"reward": 0.25})
    world.wait(hours=2)
    assert world.run(dict.fromkeys(world.new_workers(2), truth)) == Outcome.DONE
    assert [hit["Reward"] for hit in world.hits()] == ["0.10", "0.25"]


def test_relaxed_requirements_reach_a_hit_when_it_expires(make_world):
    world = make_world(items=2, hit={"lifetime_seconds": 3600}, workers={"locales": ["AQ"]})
    crowd = dict.fromkeys(world.new_workers(2), truth)
    assert world.run(crowd, polls=2) == Outcome.UNFINISHED
    world.wait(hours=2)
    world.poll(2)
    assert len(world.hits()) == 1
    world.edit(workers={})
    world.wait(hours=2)
    assert world.run(crowd, polls=6) == Outcome.DONE


def test_a_crowd_too_small_to_settle_an_item_is_explained_and_in_the_end_given_up(make_world):
    world = make_world(items=2, hit={"lifetime_seconds": 3600})
    world.poll()
    vote(world, truth, lies_on_items)
    assert any("needs a new worker" in note for note in world.status().notes)
    for _ in range(3):
        world.wait(hours=2)
        outcome = world.poll(2)
    assert (outcome, world.status().disputed) == (Outcome.DONE, 2)
    assert any("crowd was too small" in note for note in world.status().notes)


def test_a_crowd_is_not_called_too_small_while_one_of_them_has_work(make_world):
    world = make_world(items=4)
    world.poll()
    world.work(world.new_workers(1)[0], limit=1)
    world.poll()
    assert not any("new worker" in note for note in world.status().notes)


def test_a_campaign_that_waits_for_a_colleague_who_has_left_says_so(make_world):
    world = make_world(items=4)
    leaver, stayer = world.new_workers(2)
    world.poll()
    world.work(leaver, limit=1)
    world.poll()
    assert not any("No open HIT is left" in note for note in world.status().notes)
    world.work(stayer)
    world.poll(2)
    assert any("left for 1 of the latest 2 workers" in note for note in world.status().notes)


def test_a_campaign_that_no_daemon_polls_says_so(make_world):
    world = make_world(items=2)
    for minutes_ago, said in [(10, True), (0, False)]:
        world.now = utc_now() - timedelta(minutes=minutes_ago)
        world.poll()
        assert any("No daemon is polling" in note for note in world.status().notes) == said


def test_workers_of_another_type_do_not_hide_that_the_crowd_is_too_small(make_world):
    world = make_world(items=2)
    world.poll()
    vote(world, truth)
    with world.store.writing() as session:
        workers.all_workers(session)[0].compared_type = "classify"
        ranker = workers.enrol(session, ["ARANKER"])["ARANKER"]
        ranker.compared_type, ranker.revision = "rank", 1
    assert any("needs a new worker" in note for note in world.status().notes)


def test_abandoned_work_goes_to_the_next_worker_even_under_the_same_assignment_id(make_world):
    world = make_world(items=2)
    world.poll()
    leaver, *others = world.new_workers(3)
    abandoned = world.accept(leaver)
    world.poll()
    world.wait(hours=1)
    world.work(others[0])
    (reused,) = [each["AssignmentId"] for each in world.assignments()]

    def as_amazon_did(operation, request):
        asked = {key: reused if value == abandoned else value for key, value in request.items()}
        status, reply = world.deliver(operation, asked)
        for each in reply.get("Assignments", []):
            each["AssignmentId"] = each["AssignmentId"].replace(reused, abandoned)
        return status, reply

    world.wire = as_amazon_did
    assert world.run({others[1]: truth}) == Outcome.DONE
    paid = {each["WorkerId"] for each in world.assignments() if "ApprovalTime" in each}
    assert paid == set(others)
    assert world.status().workers == 2


def test_stop_waits_for_someone_at_work_and_pays_them(make_world):
    world = make_world(items=6)
    world.poll()
    worker, latecomer = world.new_workers(2)
    assignment = world.accept(worker)
    world.set_stopping(True)
    assert world.poll(4) == Outcome.UNFINISHED
    assert not world.accept(latecomer)
    world.submit(worker, assignment)
    assert world.poll(3) == Outcome.STOPPED
    assert [each["AssignmentStatus"] for each in world.assignments()] == ["Approved"]
    assert (world.status().votes, world.status().reserved) == (2, 0)
    world.set_stopping(False)
    assert world.run(dict.fromkeys([worker, latecomer], truth)) == Outcome.DONE
    promises.check_at_the_end(world)
