"""A requester who recruits, and participants who use the site over HTTP."""

import re
import time
from dataclasses import replace

import httpx

from mturk_pipeline.market.prolific import costs, studies, study_updates
from mturk_pipeline.market.prolific.account import read_account
from mturk_pipeline.market.prolific.client import connect
from mturk_pipeline.market.prolific.offer import Offer, PromisedBonuses
from mturk_pipeline.market.prolific.recruiter import Recruiter
from tests.market.parties import found

OFFER = Offer("Label sentences", "Say <which>.\n\nThanks.", 2, 100, 5, bundles_each=5)
PLACE = 143  # the reward of two HITs at 50 cents, and 42.8%
CREATE, PUBLISH = "POST /studies/", "POST /studies/*/transition/"
GROW, APPROVE = "PATCH /studies/*/", "POST /submissions/*/transition/"
PREPARE, PAY = "POST /submissions/bonus-payments/", "POST /bulk-bonus-payments/*/pay/"


class Lab:
    def __init__(self, world, there):
        self.world, self.there, self.market = world, there, world.market
        self.prolific = connect()
        self.recruiter = Recruiter(self.market, self.prolific, "lab")

    def __enter__(self):
        self.offer()
        return self

    def __exit__(self, *exception):
        self.prolific.__exit__(*exception)

    def offer(self, **changes):
        account = read_account(self.prolific, replace(OFFER, **changes), self.world.server.url)
        self.market.write(studies.begin, "lab", account.terms)

    def draft(self):
        study_updates.write_draft(
            self.market, self.prolific, self.market.read(studies.latest, "lab")
        )

    def fund(self, cents):
        self.world.server.set_funding("lab", cents)

    def promise(self, bundle_cents, *awarded_cents):
        self.market.write(costs.promise, "lab", PromisedBonuses(bundle_cents, awarded_cents))

    def post(self, hits, assignments=1, **more):
        request = {"MaxAssignments": assignments, "LifetimeInSeconds": 86_400, **more}
        return [self.world.publish(**request) for _ in range(hits)]

    def poll(self, times=1):
        for _ in range(times):
            self.there.catch_up()
            state = self.recruiter.poll()
        self.there.catch_up()
        return state

    def open(self, hits, assignments=1, **more):
        self.post(hits, assignments, **more)
        return self.poll(2)

    def stop(self):
        self.market.write(studies.stop, "lab")

    def participant(self, name="ada"):
        return Participant(self.there, self.there.take_place(name), self.world.visitor(), self.poll)

    def bonus(self, assignment_id, amount):
        worker = self.world.assignment(assignment_id)["WorkerId"]
        self.world.mturk.send_bonus(
            WorkerId=worker, AssignmentId=assignment_id, BonusAmount=amount, Reason="Well done"
        )

    @property
    def places(self):
        return self.there.study["total_available_places"]


class Participant:
    def __init__(self, there, submission, client=None, await_poll=lambda: time.sleep(0.03)):
        self.there, self.submission, self.name = there, submission, submission["participant"]
        self.client = client or httpx.Client(follow_redirects=True, verify=False)
        self.done, self.page, self.await_poll = [], None, await_poll

    def arrive(self):
        self.page = self.client.get(self.there.link(self.submission))
        if 'id="consent"' in self.page.text:
            self.send(consent="yes")
        return self

    def send(self, path=None, **fields):
        csrf = found(r'name="csrf" value="(\w+)"', self.page)
        self.page = self.client.post(self.page.url.join(path or ""), data={"csrf": csrf, **fields})
        return self.page

    def reload(self):
        self.page = self.client.get(self.page.url)

    @property
    def assignment(self):
        held = re.fullmatch(r"/assignments/(\w+)", self.page.url.path)
        return held and held[1]

    @property
    def ending(self):
        return found(r'data-ending="([^"]*)"', self.page)

    def work(self, hits=1000, answer=lambda _: {"label": "normal"}):
        if self.page is None:
            self.arrive()
        for _ in range(1000):
            if 'id="waiting"' not in self.page.text:
                break
            self.await_poll()
            self.reload()
        while self.assignment and len(self.done) < hits:
            self.done.append(self.assignment)
            fields = {"assignmentId": self.assignment, **answer(self)}
            self.page = self.client.post(self.page.url.join("/mturk/externalSubmit"), data=fields)
        return self

    def finish(self):
        self.work()
        self.there.complete(self.submission, found(r'id="code">(\w+)', self.page))
        return self
