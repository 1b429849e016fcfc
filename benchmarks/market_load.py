"""Accept-view-submit cycles a second with 16 workers, beside Turkle 3.1.0 on the same Postgres.

    python -m benchmarks.market_load --postgres postgresql://USER@127.0.0.1/postgres

Each worker asks for what a browser with a warm cache would: the assignment's page, the task in its
frame, and the submission, which leads on to the next task. Each site runs as one process for each
core, on a database of its own that is made and dropped here. Turkle is installed into `--turkle`
if absent.
"""

import argparse
import html
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

from httptools import HttpResponseParser
from sqlalchemy import Text, cast, create_engine, func, literal, select, text

from mturk_pipeline.database import parse_url
from mturk_pipeline.market import invitations, ledger, requesters
from mturk_pipeline.market.fees import AMAZON_FEES
from mturk_pipeline.market.layouts import fill_layout
from mturk_pipeline.market.marketplace import Marketplace
from mturk_pipeline.market.requester_api import dispatch
from mturk_pipeline.market.tables import HITS, QUESTIONS

WORKERS = 16
PROCESSES = min(os.cpu_count() or 1, 4)
TEMPLATE = "<p>Sentence ${n}: " + "the ossicles are intact. " * 80 + '</p><input name="label">'
OUR_PAGE = (
    f'<form method="post" action="/mturk/externalSubmit">{TEMPLATE}'
    '<input type="hidden" name="assignmentId"><button>Submit</button></form><script>'
    "document.forms[0].assignmentId.value = "
    'new URLSearchParams(location.search).get("assignmentId")</script>'
)
"""With a form, which Turkle adds by itself."""
TURKLE_PACKAGES = ("turkle==3.1.0", "gunicorn", "psycopg2-binary")
WARM_UP_CYCLES, WARM_UP_SECONDS = 6, 3
SHARE_DONE = 0.9
"""A run ends early when this share of the tasks is done, so that no worker runs dry."""


@dataclass(frozen=True)
class Result:
    per_second: float
    errors: int


class Reply:
    """Filled in by the parser."""

    def __init__(self) -> None:
        self.headers: list[tuple[bytes, str]] = []
        self.body = b""
        self.complete = False

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers.append((name.lower(), value.decode()))

    def on_body(self, chunk: bytes) -> None:
        self.body += chunk

    def on_message_complete(self) -> None:
        self.complete = True


class Browser:
    """As little client as will do, since it shares the processor with what it measures."""

    def __init__(self, port: int) -> None:
        self.host = f"127.0.0.1:{port}"
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.cookies: dict[str, str] = {}

    def open(
        self, path: str, form: dict[str, str] | None = None, *, sandboxed: bool = False
    ) -> tuple[str, str]:
        """The path and the page at which the redirects end. A sandbox sends no cookies."""
        headers = {"Host": self.host}
        if not sandboxed:
            headers["Cookie"] = "; ".join(map("=".join, self.cookies.items()))
        body = urlencode(form or {})
        if form:
            headers["Origin"] = "null" if sandboxed else f"http://{self.host}"
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            headers["Content-Length"] = str(len(body))
        lines = [f"{'POST' if form else 'GET'} {path} HTTP/1.1", *map(": ".join, headers.items())]
        self.socket.sendall("\r\n".join([*lines, "", body]).encode())
        reply = self._receive(path)
        for name, value in reply.headers:
            if name == b"set-cookie":
                self.cookies.update([value.partition(";")[0].split("=", 1)])
        location = dict(reply.headers).get(b"location")
        return self.open(location) if location else (path, reply.body.decode())

    def _receive(self, path: str) -> Reply:
        parser = HttpResponseParser(reply := Reply())
        while not reply.complete:
            if not (received := self.socket.recv(65_536)):
                raise ConnectionError(f"{path}: the server hung up")
            parser.feed_data(received)
        if parser.get_status_code() >= 400:
            raise LookupError(f"{path}: HTTP {parser.get_status_code()}")
        return reply


def attribute(pattern: str, page: str) -> str:
    if not (found := re.search(pattern + r'="([^"]*)"', page)):
        raise LookupError(f"The page has no {pattern}")
    return html.unescape(found[1])


def our_cycles(port: int, invitation: str) -> Iterator[None]:
    browser = Browser(port)
    _, page = browser.open(f"/join/{invitation}", {"name": uuid.uuid4().hex, "consent": "yes"})
    form = {name: attribute(f'name="{name}" value', page) for name in ("csrf", "batch")}
    _, page = browser.open("/accept", form)
    while True:
        browser.open(attribute("<iframe[^>]* src", page))
        assignment_id = attribute("data-work", page)
        fields = {"assignmentId": assignment_id, "label": "normal"}
        # The frame's post comes back as a page that hands it to the outer page, which submits.
        _, relay = browser.open("/mturk/externalSubmit", fields, sandboxed=True)
        submission = {**form, "answer": relayed_answer(relay), "next": "yes"}
        _, page = browser.open(f"/assignments/{assignment_id}/submit", submission)
        yield


def relayed_answer(page: str) -> str:
    return json.dumps(json.loads(page.partition("data-answer='")[2].partition("'")[0])["fields"])


def turkle_cycles(port: int, session: str) -> Iterator[None]:
    browser = Browser(port)
    browser.cookies["sessionid"] = session
    path, page = browser.open("/batch/1/accept_next_task/")
    while True:
        _, task = browser.open(attribute("<iframe src", page))
        token = attribute('name="csrfmiddlewaretoken" value', task)
        path, page = browser.open(path, {"csrfmiddlewaretoken": token, "label": "normal"})
        yield


def measure(workers: list[Iterator[None]], tasks: int, seconds: float) -> Result:
    """A worker stops at their first error."""

    def work(cycles: Iterator[None], most: int, until: float) -> tuple[int, int]:
        done = 0
        try:
            while done < most and time.monotonic() < until and sum(tally) < SHARE_DONE * tasks:
                next(cycles)
                done += 1
                tally[workers.index(cycles)] += 1
        except (LookupError, OSError, ValueError, StopIteration) as error:
            print(f"error: {error}", file=sys.stderr)
            return done, 1
        return done, 0

    tally = [0] * len(workers)
    with ThreadPoolExecutor(len(workers)) as pool:
        warm = time.monotonic() + WARM_UP_SECONDS
        early = list(pool.map(lambda cycles: work(cycles, WARM_UP_CYCLES, warm), workers))
        start = time.monotonic()
        outcomes = list(pool.map(lambda cycles: work(cycles, tasks, start + seconds), workers))
        elapsed = time.monotonic() - start
    return Result(
        sum(done for done, _ in outcomes) / elapsed, sum(bad for _, bad in early + outcomes)
    )


def publish(market: Marketplace, tasks: int) -> None:
    """One HIT through the API, and copies of its rows, which is quicker than so many calls."""
    market.write(requesters.ensure, "load", AMAZON_FEES)
    market.write(ledger.set_funding, "load", 100 * tasks)
    request = {
        "Title": "Load",
        "Description": "Load",
        "Reward": "0.10",
        "AssignmentDurationInSeconds": 3600,
        "LifetimeInSeconds": 86_400,
        "Question": fill_layout(OUR_PAGE, {"n": "0"}),
    }
    first = dispatch.call(market, "load", "CreateHIT", request)["HIT"]["HITId"]

    numbers = select(literal(1).label("n")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < tasks - 1))
    number = cast(numbers.c.n, Text)
    hit_id = literal("3LOAD") + number
    question = func.replace(QUESTIONS.c.question, "Sentence 0", literal("Sentence ") + number)

    def copy(tx, table, key, **changed):
        columns = {column.name: column for column in table.c if column.name != "seq"}
        columns |= {key: hit_id, **changed}
        copies = select(*columns.values()).join_from(numbers, table, table.c[key] == first)
        tx.run(table.insert().from_select(list(columns), copies))

    market.write(copy, HITS, "id")
    market.write(copy, QUESTIONS, "hit_id", question=question)
    market.write(lambda tx: ledger.hold(tx, "load", tx.get(HITS, first).cost_cents * (tasks - 1)))


def run_ours(database: str, tasks: int, seconds: float, processes: int) -> Result:
    with Marketplace(database) as market, ExitStack() as stack:
        publish(market, tasks)
        analyse(database)
        invitation = market.write(invitations.create)
        ports = []
        for _ in range(processes):
            ports.append(port := free_port())
            serve = ["market", "serve", "--database", database, "--port", str(port)]
            stack.enter_context(serving([sys.executable, "-m", "mturk_pipeline", *serve], port))
        workers = [our_cycles(ports[n % processes], invitation) for n in range(WORKERS)]
        result = measure(workers, tasks, seconds)
        return Result(result.per_second, result.errors + len(market.read(ledger.totals).problems))


def run_turkle(database: str, tasks: int, seconds: float, environment: Path) -> Result:
    python, folder, port = environment / "bin" / "python", Path(__file__).parent, free_port()
    settings = {**os.environ, "TURKLE_DATABASE": database}
    fill = [python, folder / "market_turkle.py", str(tasks), str(WORKERS)]
    sessions = json.loads(subprocess.check_output(fill, input=TEMPLATE, text=True, env=settings))
    analyse(database)
    gunicorn = [python, "-m", "gunicorn", "--pythonpath", folder, "market_turkle:application"]
    options = ["--bind", f"127.0.0.1:{port}", "--workers", str(PROCESSES), "--threads", "8"]
    with serving([*gunicorn, *options, "--keep-alive", "75"], port, settings):
        return measure([turkle_cycles(port, session) for session in sessions], tasks, seconds)


@contextmanager
def serving(command: list, port: int, settings: dict[str, str] | None = None) -> Iterator[None]:
    with subprocess.Popen(command, env=settings, stderr=subprocess.DEVNULL) as server:
        try:
            while not answers(port):
                if server.poll() is not None:
                    raise SystemExit(f"The server did not start: {command}")
                time.sleep(0.1)
            yield
        finally:
            server.terminate()


def answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def execute(database: str, statement: str) -> list:
    engine = create_engine(parse_url(database), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        result = connection.execute(text(statement))
        column = list(result.scalars()) if result.returns_rows else []
    engine.dispose()
    return column


def analyse(database: str) -> None:
    """Do now what Postgres would do by itself in the middle of the run, to the filled tables."""
    if database.startswith("postgres"):
        filled = "SELECT relname FROM pg_stat_user_tables WHERE pg_relation_size(relid) > 8192"
        execute(database, f"VACUUM ANALYZE {', '.join(execute(database, filled))}")
        execute(database, "CHECKPOINT")


@contextmanager
def new_database(server: str) -> Iterator[str]:
    name = f"load_{uuid.uuid4().hex}"
    execute(server, f"CREATE DATABASE {name}")
    try:
        yield parse_url(server).set(database=name).render_as_string(hide_password=False)
    finally:
        execute(server, f"DROP DATABASE {name} WITH (FORCE)")


def install_turkle(environment: Path) -> None:
    if not (environment / "bin" / "gunicorn").exists():
        subprocess.check_call([sys.executable, "-m", "venv", environment])
        subprocess.check_call([environment / "bin" / "pip", "install", "-q", *TURKLE_PACKAGES])


def compare(tasks: int, options: argparse.Namespace) -> list[str]:
    """One row of the table."""
    with new_database(options.postgres) as database:
        ours = run_ours(database, tasks, options.seconds, PROCESSES)
    peer = None
    if tasks <= options.turkle_up_to:
        with new_database(options.postgres) as database:
            peer = run_turkle(database, tasks, options.seconds, options.turkle)
    with tempfile.TemporaryDirectory() as folder:
        on_sqlite = run_ours(f"sqlite:///{folder}/market.db", tasks, options.seconds, 1)
    return [
        f"{tasks:,}",
        f"{peer.per_second:.1f}" if peer else "not run",
        f"{ours.per_second:.1f}",
        f"{ours.per_second / peer.per_second:.1f}" if peer and peer.per_second else "",
        f"{on_sqlite.per_second:.1f}",
        str(peer.errors) if peer else "",
        str(ours.errors + on_sqlite.errors),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--postgres", default=os.environ.get("MTURK_PIPELINE_TEST_POSTGRES"))
    parser.add_argument("--turkle", type=Path, default=Path(".venv") / "turkle")
    parser.add_argument("--tasks", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--turkle-up-to", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=8)
    options = parser.parse_args()
    if not options.postgres:
        return print("Skipped: give --postgres, a URL that may create databases.")
    install_turkle(options.turkle)
    print("| Open HITs | Turkle | Ours | Ratio | Ours on SQLite | Turkle's errors | Our errors |")
    print("| ---: " * 7 + "|")
    for tasks in options.tasks:
        print("|", " | ".join(compare(tasks, options)), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
