"""Drive one whole seeded campaign through faults, checking the promises as it goes."""

import random
from contextlib import suppress
from types import SimpleNamespace
from unittest.mock import patch

from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.market import identifiers, qualifying, work
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.mturk.failures import Unanswered
from tests.collect import promises
from tests.collect.faults import Death, Faults, MortalStore, at_random
from tests.collect.world import World, lie, truth

MOST_POLLS = 1500
BONUS = {"amount": 0.05, "controls": 2, "accuracy": 1}
VARIANTS = {
    "classify": {},
    # Enough items for workers to prove themselves, and for HITs to be gated.
    "adaptive": {"policy": {"name": "adaptive"}, "items": 30},
    "score": {"task": {"type": "score", "title": "How much?"}},
    "rank": {"task": {"type": "rank", "title": "Which is most?"}},
    "compare": {"task": {"type": "compare", "title": "How much?", "labels": ["no", "yes"]}},
}


def settings_for(seed):
    rng = random.Random(seed)
    return {
        "items": rng.randint(3, 9),
        "controls": rng.choice([3, 20]),
        "funds_cents": rng.choice([100_000, 100_000, 100_000, 130]),
        "budget": rng.choice([100, 100, 1.5, 2.4]),
        "hit": {"max_open": rng.choice([2, 10]), "lifetime_seconds": rng.choice([30, 100_000])},
        "policy": {"max_votes": rng.choice([4, 9, 12])},
        "workers": {"reject": rng.random() < 0.3, "bonus": BONUS if rng.random() < 0.6 else None},
    }


class Simulation:
    def __init__(self, folder, seed, choose=None, store=MortalStore, **settings):
        self._seed, self.rng = seed, random.Random(seed)
        self.world = World(folder, **settings_for(seed) | settings)
        choose = choose or at_random(self.rng, self.rng.choice([0.01, 0.04]))
        self.faults = Faults(self.world, self.rng, choose)
        self.world.wire = self.wire
        self._store = store(self.world, self.faults)
        self._crowd = {}
        self._in_hand = []
        self._stops_at = self.rng.choice([None, None, self.rng.randint(2, 25)])

    def wire(self, operation, request):
        if operation in {"ApproveAssignment", "RejectAssignment"}:
            promises.check_stored_before_review(self.world, request["AssignmentId"])
        return self.faults.wire(operation, request)

    def run(self):
        """Returns the outcome. A broken promise is an AssertionError."""
        # The marketplace lists some things by id, so a seed has to fix the ids too.
        ids = SimpleNamespace(token_bytes=random.Random(self._seed).randbytes)
        with patch.object(identifiers, "secrets", ids):
            return self._run()

    def _run(self):
        try:
            self.world.restart(self._store)
            for poll in range(MOST_POLLS):
                if poll == self._stops_at:
                    self.world.set_stopping(True)
                outcome = self._poll()
                promises.check_the_budget(self.world)
                if outcome == Outcome.UNFINISHED:
                    self._work()
                    continue
                promises.check_at_the_end(self.world)
                if outcome != Outcome.STOPPED:
                    return outcome
                self.world.set_stopping(False)
            raise AssertionError("the campaign did not finish")
        finally:
            self.world.close()

    def _poll(self):
        self.world.wait(seconds=self.rng.choice([1, 1, 3, 20]))
        try:
            return self.world.collector.poll().outcome
        except Death as death:
            self.world.wait(hours=death.hours_down)
            self.world.restart(self._store)
        except Unanswered:
            pass
        return Outcome.UNFINISHED

    def _work(self):
        """Workers come, take HITs, and submit, return or abandon them in their own time."""
        rng, world = self.rng, self.world
        if len(self._crowd) < 3 or rng.random() < 0.3:
            self._crowd[world.new_workers(1)[0]] = rng.choice([0.95, 0.95, 0.8, 0.5, 0.1])
        for worker in rng.choices(list(self._crowd), k=4):
            with suppress(Refusal):
                if assignment := world.accept(worker):
                    self._in_hand.append((worker, assignment))
                elif world.campaign.task.type == "compare":
                    self._ask_for_a_group(worker)
        held, self._in_hand = self._in_hand, []
        for worker, assignment in held:
            with suppress(Refusal):
                self._go_on(worker, assignment)

    def _ask_for_a_group(self, worker):
        found = self.world.call("ListQualificationTypes", Query="Group", MustBeRequestable=True)
        for kind in found["QualificationTypes"]:
            self.world.market.write(qualifying.request, worker, kind["QualificationTypeId"])

    def _go_on(self, worker, assignment):
        rng, world, accuracy = self.rng, self.world, self._crowd[worker]
        luck = rng.random()
        if luck < 0.25:
            self._in_hand.append((worker, assignment))
        elif luck < 0.28:
            world.market.write(work.return_hit, worker, assignment)
        elif luck < 0.30:
            world.wait(seconds=world.campaign.hit.duration_seconds)
        elif luck < 0.34:
            world.submit(worker, assignment, fields=[("comment", "")])
        else:
            world.submit(
                worker, assignment, lambda name: (truth if rng.random() < accuracy else lie)(name)
            )
