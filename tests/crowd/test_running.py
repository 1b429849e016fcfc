"""Crowds on a real worker site. The HITs are made through its requester API."""

import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import httpx
import pytest

from mturk_pipeline.campaign.pages import TUTORIAL_PASSED
from mturk_pipeline.crowd.browser import Browser
from mturk_pipeline.crowd.recognition import KnownItems
from mturk_pipeline.crowd.running import CrowdSummary, Turns, do_one_hit, work
from mturk_pipeline.crowd.simulated import simulated_crowd
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.market.requester_api.dispatch import call
from mturk_pipeline.market.server import MarketServer
from mturk_pipeline.market.workers import set_consent
from tests.market.parties import invitation_link
from tests.questions.building import make_items, make_task

TASK, ITEMS = make_task(), make_items(3)
KNOWN_ITEMS = KnownItems(ITEMS, Path())
QUESTION = (
    '<HTMLQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/'
    '2011-11-11/HTMLQuestion.xsd"><HTMLContent><![CDATA[{}]]></HTMLContent>'
    "<FrameHeight>0</FrameHeight></HTMLQuestion>"
)


@pytest.fixture
def database(tmp_path):
    return f"sqlite:///{tmp_path / 'market.db'}"


@pytest.fixture
def server(database):
    with MarketServer(database) as running:
        yield running


@pytest.fixture
def browser_for():
    with httpx.HTTPTransport() as transport:
        yield lambda server: Browser(httpx.URL(invitation_link(server)), "Tester", transport)


def post_hit(server, assignments=1, requirements=()):
    server.requester("study")
    request = {
        "Title": "Which?",
        "Description": "Label three sentences.",
        "Reward": "0.00",
        "AssignmentDurationInSeconds": 600,
        "LifetimeInSeconds": 600,
        "MaxAssignments": assignments,
        "QualificationRequirements": list(requirements),
        "Question": QUESTION.format(TASK.render(ITEMS, str)),
    }
    return call(server.market, "study", "CreateHIT", request)["HIT"]["HITId"]


def submitted(server, hit):
    return call(server.market, "study", "ListAssignmentsForHIT", {"HITId": hit})["Assignments"]


def crowd(size, task=TASK.campaign.task):
    return simulated_crowd(task, {}, size=size)


def run_crowd(link, workers, known_items=KNOWN_ITEMS, *, idle_seconds=0, stop=None):
    return work(link, workers, known_items, idle_seconds=idle_seconds, stop=stop or Event())


def test_each_worker_submits_their_own_answer_once_and_then_the_crowd_leaves(server):
    hit, workers = post_hit(server, assignments=9), crowd(4)
    assert run_crowd(invitation_link(server), workers) == CrowdSummary(workers=4, assignments=4)
    answers = [each["Answer"] for each in submitted(server, hit)]
    for worker in workers:
        values = [f">{value}<" for value in worker.answer("classify", ITEMS).values()]
        assert any(all(value in answer for value in values) for answer in answers)


@pytest.mark.parametrize(
    ("needed", "assignments"), [(TUTORIAL_PASSED, 3), (TUTORIAL_PASSED + 1, 0)]
)
def test_a_tutorial_counts_as_work_but_only_once(server, needed, assignments):
    server.requester("study")
    tutorial = make_task(task={"examples": [{"text": "Fine.", "label": "normal"}]}).page.tutorial(
        str
    )
    request = {
        "Name": "Tutorial",
        "Description": "Read this first.",
        "QualificationTypeStatus": "Active",
        "Test": tutorial[0],
        "AnswerKey": tutorial[1],
        "TestDurationInSeconds": 600,
        "RetryDelayInSeconds": 0,
    }
    made = call(server.market, "study", "CreateQualificationType", request)["QualificationType"]
    requirement = {"Comparator": "EqualTo", "IntegerValues": [needed]}
    post_hit(server, 9, [{"QualificationTypeId": made["QualificationTypeId"], **requirement}])
    assert run_crowd(invitation_link(server), crowd(3)).assignments == assignments


def test_a_crowd_that_is_told_to_stop_takes_nothing_more(server):
    hit, stop = post_hit(server), Event()
    stop.set()
    assert (
        run_crowd(invitation_link(server), crowd(2), idle_seconds=600, stop=stop).assignments == 0
    )
    assert submitted(server, hit) == []


def test_a_crowd_outlasts_a_restart_of_the_marketplace(database, caplog):
    with MarketServer(database) as first:
        link, hit = invitation_link(first), post_hit(first)
    stop, noticed = Event(), Event()
    caplog.set_level("INFO", "mturk_pipeline.crowd")
    caplog.handler.addFilter(lambda record: noticed.set() or True)

    class Last:
        name, workload = "Last", 1

        def answer(self, type_name, items):
            stop.set()
            return crowd(1)[0].answer(type_name, items)

    with ThreadPoolExecutor(1) as thread:
        summary = thread.submit(run_crowd, link, [Last()], idle_seconds=60, stop=stop)
        assert noticed.wait(30)
        with MarketServer(database, port=httpx.URL(link).port) as second:
            assert summary.result().assignments == len(submitted(second, hit)) == 1


def test_a_hit_that_was_accepted_and_lost_sight_of_is_taken_up_again(server, browser_for):
    hit, browser = post_hit(server), browser_for(server)
    browser.take_hit()
    assert do_one_hit(crowd(1)[0], browser, KNOWN_ITEMS)
    assert len(submitted(server, hit)) == 1


def test_a_worker_agrees_to_a_changed_consent_text(server, browser_for):
    browser = browser_for(server)
    assert browser.take_hit() is None
    server.market.write(set_consent, "New terms.")
    post_hit(server)
    assert browser.take_hit() or browser.take_hit()


@pytest.mark.parametrize(
    ("known", "labels", "message"),
    [
        (ITEMS[:2], TASK.campaign.task.labels, "does not know"),
        (ITEMS, ("0", "1"), "not among the HIT's choices"),
    ],
)
def test_a_hit_that_the_crowd_cannot_do_is_given_back_unanswered(server, known, labels, message):
    hit, workers = (
        post_hit(server),
        crowd(1, TASK.campaign.task.model_copy(update={"labels": labels})),
    )
    with pytest.raises(PipelineError, match=message):
        run_crowd(invitation_link(server), workers, KnownItems(known, Path()))
    left = call(server.market, "study", "GetHIT", {"HITId": hit})["HIT"]
    assert (left["NumberOfAssignmentsAvailable"], submitted(server, hit)) == (1, [])


def test_a_wrong_link_is_explained(server):
    with pytest.raises(PipelineError, match="Nobody can join"):
        run_crowd(f"{server.url}/join/mistyped", crowd(1))
    with pytest.raises(PipelineError, match="is not a link"):
        run_crowd("campaign.yaml", crowd(1))


def test_a_site_that_never_answers_is_explained():
    with socket.socket() as unserved, pytest.raises(PipelineError, match="never answered"):
        unserved.bind(("127.0.0.1", 0))
        run_crowd(f"http://127.0.0.1:{unserved.getsockname()[1]}/join/x", crowd(2))


def test_workers_come_in_proportion_to_their_workloads():
    rota = Turns([1, 9], seed=0, now=0)
    assert sum(rota.next() for _ in range(1000)) == pytest.approx(900, abs=30)


def test_a_crowd_is_idle_only_once_its_rarest_worker_has_looked_too():
    rota, asked = Turns([1000, 1, 1000], seed=0, now=0), []
    while not rota.idle_seconds(now=99):
        asked.append(rota.next())
        rota.found_none(asked[-1])
    assert sorted(asked) == [0, 1, 2]
    rota.found_work(now=100)
    assert rota.idle_seconds(now=199) == rota.pause_seconds == 0
