"""The promises, checked against the marketplace's own books."""

import re
from collections import Counter, defaultdict
from decimal import Decimal

from sqlalchemy import select

from mturk_pipeline.api.results import read_results
from mturk_pipeline.collect import standing
from mturk_pipeline.collect.policies.registry import policies_for
from mturk_pipeline.store.tables import AssignmentRow, BonusRow, HitRow
from tests.collect.world import names_in


def stored(world, *columns):
    with world.store.reading() as books:
        return books.session.execute(select(*columns)).all()


def check_the_budget(world):
    books = world.ledger()
    committed = books.rewards_cents + books.bonuses_cents + books.fees_cents + books.held_cents
    assert committed <= world.campaign.budget * 100, "the budget was exceeded"


def check_stored_before_review(world, assignment_id):
    assert (assignment_id,) in stored(world, AssignmentRow.mturk_id), "reviewed before stored"


def check_at_the_end(world):
    check_the_budget(world)
    hits = world.hits()
    answers = {hit["HITId"]: world.assignments(hit) for hit in hits}
    _money_moved_once(world, hits)
    _no_answer_is_lost(world, [each for found in answers.values() for each in found])
    _labels_follow_from_the_answers(world, hits, answers)


def _money_moved_once(world, hits):
    intents = Counter(hit["RequesterAnnotation"] for hit in hits)
    assert max(intents.values(), default=1) == 1, "a HIT was created twice"
    intended = dict(stored(world, HitRow.mturk_id, HitRow.max_assignments))
    for hit in hits:
        assert hit["HITId"] in intended, "a HIT is unknown to the pipeline"
        assert hit["MaxAssignments"] <= intended[hit["HITId"]], "a HIT was extended twice"
        assert hit["HITStatus"] in {"Reviewable", "Reviewing"}, "a HIT was left open"
    reasons = [bonus["Reason"] for bonus in world.bonuses()]
    assert len(reasons) == len(set(reasons)), "a bonus was paid twice"
    paid = [paid_at for (paid_at,) in stored(world, BonusRow.paid_at) if paid_at]
    assert len(reasons) == len(paid), "a bonus is recorded wrongly"
    assert not world.ledger().problems


def _no_answer_is_lost(world, assignments):
    theirs = {each["AssignmentId"]: each["Answer"] for each in assignments}
    assert dict(stored(world, AssignmentRow.mturk_id, AssignmentRow.answer)) == theirs, (
        "an answer was lost"
    )
    status = world.status()
    if status.outcome == "out of funds":
        return
    statuses = Counter(each["AssignmentStatus"] for each in assignments)
    assert not statuses["Submitted"], "a worker was left unpaid"
    assert world.campaign.workers.reject or not statuses["Rejected"], "work was rejected unasked"
    assert status.spent == Decimal(world.charged_cents()) / 100, "the spend is not the true one"


def _labels_follow_from_the_answers(world, hits, answers):
    theirs, seen = defaultdict(dict), set()
    for hit in hits:
        for assignment in answers[hit["HITId"]]:
            worker = assignment["WorkerId"]
            labels = re.findall(r"<FreeText>(yes|no)<", assignment["Answer"])
            for n, name in enumerate(names_in(hit["Question"])):
                if name.startswith("i"):
                    assert (worker, name) not in seen, "a worker was paid twice for one item"
                    seen.add((worker, name))
                    if labels and assignment["AssignmentStatus"] != "Rejected":
                        theirs[name][worker] = labels[n]
    before = _results(world)
    ours = defaultdict(dict)
    for vote in before.votes:
        if vote.item.startswith("i"):
            ours[vote.item][vote.worker] = vote.label
    assert ours == theirs, "the votes are not the answers given"
    if world.campaign.policy.name == "agreement":
        for name, state in before.states.items():
            counts = Counter(theirs[name].values())
            agreed = counts.total() >= 2 and 4 * max(counts.values()) >= 3 * counts.total()
            assert (state == "settled") == agreed, f"{name} is {state} with {counts}"
        with world.store.writing() as books:
            standing.rebuild(books, policies_for(world.campaign))
        assert _results(world) == before, "rebuilding gives other states"


def _results(world):
    with world.store.reading() as books:
        return read_results(books, world.campaign, world.campaign.task)
