"""Requesters who use boto3 and workers who use the site's pages, both over HTTP."""

import html
import json
import re
import sqlite3
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count

import boto3
import httpx
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from sqlalchemy import event

from mturk_pipeline.market import invitations, ledger, work, workers
from mturk_pipeline.market.fees import AMAZON_FEES
from mturk_pipeline.market.refusals import Refusal
from mturk_pipeline.market.requester_api import dispatch
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.market.tables import INVITATIONS

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas"
START = datetime(2030, 1, 1, tzinfo=UTC)
HOUR, DAY = 3600, 86_400
HIT_TYPE = {
    "Title": "Label sentences",
    "Description": "Say whether each is normal.",
    "Reward": "0.50",
    "AssignmentDurationInSeconds": 600,
}


def html_question(page="<p>Normal?</p>"):
    return (
        f'<HTMLQuestion xmlns="{SCHEMAS}/2011-11-11/HTMLQuestion.xsd"><HTMLContent><![CDATA['
        f"<!DOCTYPE html>{page}]]></HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def external_question(url):
    return (
        f'<ExternalQuestion xmlns="{SCHEMAS}/2006-07-14/ExternalQuestion.xsd">'
        f"<ExternalURL>{html.escape(url)}</ExternalURL><FrameHeight>400</FrameHeight>"
        "</ExternalQuestion>"
    )


FORM = f"""<QuestionForm xmlns="{SCHEMAS}/2005-10-01/QuestionForm.xsd"><Question>
<QuestionIdentifier>sky</QuestionIdentifier><IsRequired>true</IsRequired>
<QuestionContent><Text>What colour is a clear sky?</Text></QuestionContent>
<AnswerSpecification><SelectionAnswer><StyleSuggestion>radiobutton</StyleSuggestion><Selections>
<Selection><SelectionIdentifier>blue</SelectionIdentifier><Text>Blue</Text></Selection>
<Selection><SelectionIdentifier>green</SelectionIdentifier><Text>Green</Text></Selection>
</Selections></SelectionAnswer></AnswerSpecification></Question></QuestionForm>"""
KEY = f"""<AnswerKey xmlns="{SCHEMAS}/2005-10-01/AnswerKey.xsd"><Question>
<QuestionIdentifier>sky</QuestionIdentifier><AnswerOption>
<SelectionIdentifier>blue</SelectionIdentifier><AnswerScore>7</AnswerScore>
</AnswerOption></Question></AnswerKey>"""


def hit_request(**changes):
    request = {**HIT_TYPE, "LifetimeInSeconds": HOUR, "Question": html_question(), **changes}
    return {name: value for name, value in request.items() if value is not None}


def need(type_id, comparator="Exists", *values, guard=None):
    requirement = {"QualificationTypeId": type_id, "Comparator": comparator}
    if values:
        requirement["LocaleValues" if isinstance(values[0], dict) else "IntegerValues"] = [*values]
    return requirement | ({"ActionsGuarded": guard} if guard else {})


@contextmanager
def refused(code, text=""):
    with pytest.raises(ClientError) as caught:
        yield
    reply = caught.value.response
    detail = reply.get("TurkErrorCode", "").removeprefix("AWS.MechanicalTurk.")
    assert code in (reply["Error"]["Code"], detail)
    assert text in reply["Error"]["Message"]


def respond(market, requester, operation, body):
    """The status and reply that the endpoint would give, without HTTP or a signature."""
    try:
        return 200, dispatch.call(market, requester, operation, dispatch.parse(body))
    except Refusal as refusal:
        return 400, dispatch.error_reply(market, refusal)


@cache
def aws_session():
    return boto3.Session(region_name="us-east-1")


def boto_client(url, key_id, secret):
    """Every reply that it gets is checked against the service model."""
    client = aws_session().client(
        "mturk",
        endpoint_url=url,
        aws_access_key_id=key_id,
        aws_secret_access_key=secret,
        config=Config(retries={"total_max_attempts": 1}),
    )
    client.meta.events.register("after-call", check_reply)
    return client


def check_reply(http_response, model, **_event):
    if http_response.status_code == 200:
        check_shape(model.output_shape, json.loads(http_response.content))


def check_shape(shape, value):
    types = {"structure": dict, "list": list, "string": str, "boolean": bool}
    assert type(value) is types.get(shape.type_name, int), (shape.name, value)
    rules = shape.metadata
    if shape.type_name == "structure":
        assert set(shape.required_members) <= set(value) <= set(shape.members), shape.name
        for name, member in value.items():
            check_shape(shape.members[name], member)
    elif shape.type_name == "list":
        for member in value:
            check_shape(shape.member, member)
    elif shape.type_name == "string":
        assert rules.get("min", 0) <= len(value) <= rules.get("max", len(value)), shape.name
        assert value in rules.get("enum", [value]), shape.name
        assert re.match(rules.get("pattern", ""), value), shape.name


class World:
    """Every test that uses one also checks, as it ends, that the books balance."""

    def __init__(self, database_url, **options):
        self.now = START
        self.database_url = database_url
        self.server = MarketServer(database_url, clock=lambda: self.now, **options)
        self._stack = ExitStack()
        self._names = (f"Worker {number}" for number in count(1))

    def __enter__(self):
        self._stack.enter_context(self.server)
        self.market = self.server.market
        self.mturk = self.requester("lab")
        return self

    def __exit__(self, *_exception):
        with self._stack:
            books = self.market.read(ledger.totals)
        assert books.problems == ()
        spent = books.rewards_cents + books.bonuses_cents + books.fees_cents
        assert books.funded_cents == books.balance_cents + spent

    @contextmanager
    def outage(self):
        def refuse(*_):
            raise sqlite3.OperationalError("unable to open database file")

        event.listen(self.market.engine, "do_connect", refuse)
        self.market.engine.dispose()
        yield
        event.remove(self.market.engine, "do_connect", refuse)

    def wait(self, seconds):
        self.now += timedelta(seconds=seconds)

    def requester(self, name, cents=10_000):
        keys = self.server.requester(name, AMAZON_FEES)
        self.server.set_funding(name, cents)
        client = boto_client(self.server.url, keys.access_key_id, keys.secret_access_key)
        self._stack.callback(client.close)
        return client

    def call(self, operation, **request):
        """In-process, for set-up in bulk."""
        return dispatch.call(self.market, "lab", operation, request)

    def publish(self, **changes):
        return self.call("CreateHIT", **hit_request(**changes))["HIT"]["HITId"]

    def hit(self, hit_id):
        return self.mturk.get_hit(HITId=hit_id)["HIT"]

    def assignment(self, assignment_id):
        return self.mturk.get_assignment(AssignmentId=assignment_id)["Assignment"]

    def balance(self):
        reply = self.mturk.get_account_balance()
        return reply["AvailableBalance"], reply["OnHoldBalance"]

    def qualification(self, name="Ear anatomy", **settings):
        settings = {"Description": "Knows the ear.", "QualificationTypeStatus": "Active"} | settings
        reply = self.mturk.create_qualification_type(Name=name, **settings)
        return reply["QualificationType"]["QualificationTypeId"]

    def visitor(self, cookies=None):
        # No certificates to load: everything here is plain HTTP on loopback.
        client = httpx.Client(
            base_url=self.server.url, cookies=cookies, follow_redirects=True, verify=False
        )
        self._stack.callback(client.close)
        return client

    def worker(self, **details):
        details = {"name": next(self._names)} | details
        return Worker(self.visitor(), self.invitation_link(), details)

    def invitation_link(self):
        return invitation_link(self.server)

    def group_link(self, group_id):
        return f"{self.server.public_url}/mturk/preview?groupId={group_id}"

    def set_consent(self, text):
        self.market.write(workers.set_consent, text)

    def enrol(self):
        return self.market.write(workers.enrol)

    def take(self, worker_id, **choice):
        """Accept and submit in-process, and give the HIT's id; None if nothing is on offer."""
        assignment_id = self.market.write(work.accept, worker_id, **choice)
        if assignment_id is None:
            return None
        self.market.write(work.submit, worker_id, assignment_id, [("label", "normal")])
        return self.market.read(work.assignment_of, worker_id, assignment_id).hit_id


def invitation_link(server):
    """The shared link, which admits any number if there was none yet."""

    def token(tx):
        shared = tx.first(INVITATIONS.select().filter_by(number=invitations.SHARED))
        return shared.token if shared else invitations.create(tx, number=invitations.SHARED)

    return invitations.link(server.public_url, server.market.write(token))


def found(pattern, page):
    return html.unescape(re.search(pattern, page.text, re.DOTALL)[1])


def frame_of(page):
    return found(r'<iframe id="hit"[^>]* src="([^"]*)"', page)


class Worker:
    def __init__(self, client, invitation, details):
        self.client = client
        self.get = client.get
        client.post(invitation, data={"name": "Ada", "consent": "yes", **details})
        account = client.get("/account")
        self.id = found(r'id="worker-id">(\w+)', account)
        self.csrf = found(r'name="csrf" value="(\w+)"', account)

    def post(self, path, **fields):
        return self.client.post(path, data={"csrf": self.csrf, **fields})

    def accept(self, **choice):
        path = self.post("/accept", **choice).url.path
        return path.removeprefix("/assignments/") if path.startswith("/assignments/") else None

    def submit(self, assignment_id, **answer):
        fields = {"assignmentId": assignment_id, **(answer or {"label": "normal"})}
        return self.client.post("/mturk/externalSubmit", data=fields)

    def return_hit(self, assignment_id):
        return self.post(f"/assignments/{assignment_id}/return")

    def work(self, **choice):
        assignment_id = self.accept(**choice)
        self.submit(assignment_id).raise_for_status()
        return assignment_id

    def answer_form(self, page, choice, **fields):
        """Tick the choice with this text in a QuestionForm, and send it."""
        inputs = re.findall(r'name="(q\d+)"[^>]*value="([^"]*)"', page.text)
        name, value = inputs[["Blue", "Green"].index(choice)]
        return self.post(page.url.path, **{name: value}, **fields)
