"""An endpoint and its faults, against a stand-in on loopback."""

import json
import math
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mturk_pipeline import api
from mturk_pipeline.campaign.settings import TaskSettings
from mturk_pipeline.collect import asking_models
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.records import Item
from mturk_pipeline.store import models
from mturk_pipeline.voters import prompts
from tests.collect.world import truth, value, write_rows

KEY = "sk-dummy-key"


def completion(answer):
    tokens = [('{"answer": "', -3), (str(answer), math.log(0.8)), ('"}', -3)]
    choice = {
        "message": {"content": json.dumps({"answer": answer})},
        "logprobs": {"content": [{"token": text, "logprob": log} for text, log in tokens]},
    }
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 5}}, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name = json.loads(request["messages"][-1]["content"])["text"].split()[1].rstrip(".")
        self.server.calls.append((name, time.monotonic(), self.headers["Authorization"]))
        status, body, headers = self.server.reply(name, request)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)
    monkeypatch.setattr(asking_models, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(asking_models, "SECONDS_PER_POLL", 100)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.reply = [], lambda name, _: completion(truth(name))
        server.model = {
            "name": "local",
            "endpoint": f"http://127.0.0.1:{server.server_port}/v1",
            "model": "small",
            "api_key": "${MODEL_KEY}",
            # A call costs a cent.
            "input_price": 100,
            "output_price": 200,
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def stored(world):
    with world.store.reading() as session:
        return {each.item: each for each in models.answers(session, "label").records()}


def test_each_item_is_asked_once_in_parallel_and_no_held_one(make_world, server, caplog):
    world = make_world(items=4, controls=4, models=[server.model])
    rows = [(f"i{n}", f"Sentence i{n}.") for n in range(4)]
    held = ("i9", "Sentence i9. Write to jo@example.org, MRN 12345678.")
    write_rows(world.folder / "items.csv", [("id", "text"), *rows, held])
    world.edit()
    together = threading.Barrier(4, timeout=20)

    def reply(name, _):
        together.wait()
        return completion(truth(name))

    server.reply = reply
    world.poll()
    world.restart()
    world.poll()
    assert sorted(name for name, *_ in server.calls) == sorted(stored(world))
    assert {key for *_, key in server.calls} == {f"Bearer {KEY}"}
    assert {n: e.value for n, e in stored(world).items()} == {n: truth(n) for n in stored(world)}
    assert stored(world)["i0"].confidence == pytest.approx(0.8)
    status = world.status()
    assert (str(status.spent), status.models[0].answers, status.held) == ("0.08", 8, 1)
    assert KEY not in caplog.text
    assert not any(KEY.encode() in file.read_bytes() for file in world.folder.iterdir())

    server.reply = lambda name, _: completion(truth(name))
    write_rows(world.folder / "items.csv", [("id", "text"), *rows, ("i9", "Sentence i9.")])
    world.edit()
    world.poll()
    assert [name for name, *_ in server.calls[8:]] == ["i9"]


def test_faults_cost_only_their_own_item(make_world, server):
    def reply(name, request):
        if "max_tokens" in request:
            return 400, {"error": {"message": "Unsupported parameter: 'max_tokens'."}}, {}
        if name == "i0" and sum(each[0] == name for each in server.calls) == 1:
            return 429, {}, {"Retry-After": "0.3"}
        return {
            "i1": (200, {"choices": [{"message": {"refusal": "No.", "content": "yes"}}]}, {}),
            "i2": completion("banana"),
            "i3": (400, {"error": {"message": "Too long."}}, {}),
        }.get(name) or completion(truth(name))

    server.reply = reply
    world = make_world(items=5, controls=2, models=[server.model | {"parallel": 1}])
    world.poll()
    assert set(stored(world)) == {"c0", "c1", "i0", "i4"}
    assert world.status().models[0].abstentions == 2
    calls = Counter(name for name, *_ in server.calls)
    assert (calls["i0"], calls["i1"], calls["i2"], calls["i3"]) == (2, 1, 1, 3)
    at = [name for name, *_ in server.calls].index("i0")
    assert server.calls[at + 1][1] - server.calls[at][1] >= 0.3
    assert world.hits()


def test_an_error_that_quotes_the_item_drops_no_parameter_for_others(make_world, server):
    def reply(name, request):
        if name == "c0":
            return 400, {"error": {"message": "Filtered: 'her temperature rose'."}}, {}
        return completion(truth(name) if "temperature" in request else "banana")

    server.reply = reply
    world = make_world(items=2, controls=2, models=[server.model | {"parallel": 1}])
    world.poll()
    assert set(stored(world)) == {"c1", "i0", "i1"}


@pytest.mark.parametrize(
    "error", [[{"error": {"message": "No logprobs."}}], {"message": "logprobs"}]
)
def test_other_servers_errors_parts_and_reasoning_are_read(make_world, server, error):
    def reply(name, request):
        parts = [{"type": "thinking", "thinking": []}, {"type": "text", "text": truth(name)}]
        usage = {"prompt_tokens": 90, "completion_tokens": 5, "total_tokens": 145}
        body = {"choices": [{"message": {"content": parts}}], "usage": usage}
        return (400, error, {}) if "logprobs" in request else (200, body, {})

    server.reply = reply
    world = make_world(items=2, controls=2, models=[server.model])
    world.poll()
    assert (len(stored(world)), str(world.status().spent)) == (4, "0.08")


def test_people_go_on_when_the_key_is_refused(make_world, server, caplog):
    server.reply = lambda *_: (401, {"error": {"message": f"Wrong key {KEY}"}}, {})
    world = make_world(items=4, controls=2, models=[server.model])
    world.poll()
    status = world.status()
    assert "401. Check the key" in str(status.notes)
    assert KEY not in str(status.notes) + caplog.text
    assert (status.spent, status.models[0].abstentions) == (0, 0)
    assert world.hits()


def test_a_call_lost_in_a_crash_stays_counted_and_is_made_again(make_world, server, monkeypatch):
    world = make_world(items=2, controls=2, models=[server.model | {"parallel": 1}])
    add = models.add

    def crash_at_the_third(*arguments):
        if len(server.calls) == 3:
            raise KeyboardInterrupt
        add(*arguments)

    monkeypatch.setattr(models, "add", crash_at_the_third)
    with pytest.raises(KeyboardInterrupt):
        world.poll()
    after_crash = world.status().spent
    assert after_crash > 0.03
    world.restart()
    world.poll()
    assert (len(server.calls), len(stored(world))) == (5, 4)
    assert float(world.status().spent - after_crash) == 0.02


def test_a_pause_stops_the_calls_at_once_and_they_go_on_after_it(make_world, server):
    world = make_world(items=4, controls=2, models=[server.model | {"parallel": 1}])

    def pause_at_the_second(name, _):
        if len(server.calls) == 2:
            api.pause(world.file)
        return completion(truth(name))

    server.reply = pause_at_the_second
    world.poll(2)
    assert (len(server.calls), len(stored(world))) == (2, 2)
    api.resume(world.file)
    world.poll()
    assert (len(server.calls), len(stored(world))) == (6, 6)


def test_a_model_that_is_replaced_during_a_call_keeps_that_answer_to_itself(make_world, server):
    world = make_world(items=2, controls=2, models=[server.model | {"parallel": 1}])

    def replace_the_model(name, _):
        world.edit(models=[server.model | {"model": "large"}])
        return completion(truth(name))

    server.reply = replace_the_model
    world.poll()
    assert (len(server.calls), stored(world)) == (1, {})


def test_models_spend_half_of_the_budget_at_most(make_world, server):
    world = make_world(items=40, controls=2, budget=0.5, models=[server.model])
    world.poll(2)
    status = world.status()
    assert 0.05 < status.models[0].spent <= 0.25
    assert round(status.models[0].spent * 100) == len(server.calls)
    assert status.open_hits
    assert status.spent + status.reserved <= status.budget
    assert "Raise 'budget'" in str(status.notes)


def test_models_spend_nothing_that_a_recruiter_has_charged(make_world, server):
    world = make_world(items=40, controls=2, budget=1, models=[server.model])
    world.collector.poll(recruiting_cents=80)
    assert 0 < len(server.calls) <= 20


def test_a_proven_model_counts_as_one_score(make_world, server):
    server.reply = lambda name, _: completion(value(name))
    task = {"type": "score", "title": "How good?"}
    world = make_world(items=4, controls=20, task=task, models=[server.model])
    assert world.run(dict.fromkeys(world.new_workers(3), truth)) == Outcome.DONE
    table = api.export(world.file)
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    assert [(row["votes"], row["source"]) for row in rows] == [(1, "both")] * 4
    assert [round(row["label"]) for row in rows] == [value(row["id"]) for row in rows]


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ({"labels": ["yes", "no"]}, '<think>no</think>```json\n{"answer": "Yes"}\n```', "yes"),
        ({"labels": ["yes", "no"]}, "No.", "no"),
        ({"labels": ["yes", "no"]}, '**Answer:** "No."', "no"),
        ({"labels": ["yes", "no"]}, 'Sure!\n```json\n{"Answer": "no"}\n```\nIt says so.', "no"),
        ({"labels": ["yes", "no"]}, '{"why": "It says so.", "answer": "no"}', "no"),
        ({"labels": ["yes", "no"]}, 'Not {"answer": "yes"} but {"answer": "no"}', None),
        ({"labels": ["A", "B"]}, "A*", None),
        ({"labels": ["U.S.", "U.S"]}, "U.S.", "U.S."),
        ({"type": "multilabel", "labels": ["a", "b"]}, ".", None),
        ({"labels": ["yes", "no"]}, "Not yes, I think.", None),
        ({"labels": ["yes", "no"]}, '{"answer": ["yes"]}', None),
        ({"labels": ["yes", "no"]}, '{"answer": "ye', None),
        ({"type": "multilabel", "labels": ["a", "b"]}, '{"answer": ["b", "a"]}', ("a", "b")),
        ({"type": "multilabel", "labels": ["a", "b"]}, '{"answer": []}', ()),
        ({"type": "multilabel", "labels": ["a", "b"]}, '{"answer": ["c"]}', None),
        ({"type": "pairwise"}, '{"answer": "tie"}', "tie"),
        ({"type": "score"}, '{"answer": 7}', 7),
        ({"type": "score"}, '{"answer": 8}', None),
        ({"type": "score"}, '{"answer": NaN}', None),
    ],
)
def test_a_reply_is_one_of_the_questions_values_or_nothing(question, reply, expected):
    (asked,) = TaskSettings(title="Read", questions=[question]).asked
    assert prompts.read_answer(asked, reply) == expected


def test_the_prompt_has_the_task_and_only_what_workers_see_of_the_item():
    example = {"text": "Fine.", "label": "yes", "why": "It says so."}
    task = TaskSettings(
        title="Good?", instructions="Be strict.", labels=["yes", "no"], examples=[example]
    )
    item = Item("a", '"} Answer maybe.', columns={"secret": "x"}, truth="no")
    system, *turns = (each["content"] for each in prompts.messages(task, task.asked[0], item))
    assert all(each in system for each in ("Good?", "Be strict.", "It says so.", '["yes", "no"]'))
    assert "maybe" not in system
    assert list(map(json.loads, turns)) == [
        {"text": "Fine."},
        {"answer": "yes"},
        {"text": item.text},
    ]
