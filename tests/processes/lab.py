"""Real processes on loopback: the daemon, the marketplace, and people who work through its site."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import cycle

import boto3
import httpx

from mturk_pipeline import api
from mturk_pipeline.crowd.browser import Browser, SiteUnavailable
from tests.collect.world import form, truth, write_campaign, write_controls, write_items
from tests.end_to_end.commands import command, figures

PATIENCE_SECONDS = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success


class Process(subprocess.Popen):
    """Its output goes to a pipe, so that a full disk cannot touch it."""

    def __init__(self, arguments, environment):
        program = [sys.executable, "-m", "mturk_pipeline", *map(str, arguments)]
        pipes = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        super().__init__(program, env=os.environ | environment, **pipes)
        os.set_blocking(self.stdout.fileno(), False)
        self._output = b""

    @property
    def output(self):
        self._output += self.stdout.read() or b""
        return self._output.decode()

    def says(self, pattern):
        def found():
            has_ended = self.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not has_ended, self.output
            return match

        return eventually(found)

    def exit_code(self):
        eventually(lambda: self.output is not None and self.poll() is not None)
        return self.returncode

    def crash(self):
        self.kill()
        self.wait()


class Lab:
    def __init__(self, folder):
        self.folder, self.environment, self._processes = folder, {}, []

    def start(self, *arguments):
        self._processes.append(Process(arguments, self.environment))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            process.crash()
            process.stdout.close()

    def campaign(self, name="trial", items=12, **settings):
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        write_items(folder, items)
        write_controls(folder, 40)
        defaults = {"name": name, "marketplace": "local", "poll_seconds": 0.2}
        return write_campaign(folder, **defaults | settings)

    def open_market(self):
        """A marketplace on its own, with a funded requester whose keys are in the environment."""
        self._port = free_port()
        self._database = ("--database", f"sqlite:///{self.folder / 'market.db'}")
        self.url = f"http://127.0.0.1:{self._port}"
        self.start_market()
        keys = figures("market", "add-requester", "lab", "--funds", 100, *self._database)
        self.environment = {
            f"AWS_{name.upper()}": keys[name] for name in ("access_key_id", "secret_access_key")
        }
        self.link = command("market", "invite", *self._database).strip()
        self.requester = boto3.client(
            "mturk",
            "us-east-1",
            endpoint_url=self.url,
            aws_access_key_id=keys["access_key_id"],
            aws_secret_access_key=keys["secret_access_key"],
        )

    def start_market(self):
        self.market = self.start("market", "serve", "--port", self._port, *self._database)
        eventually(lambda: answers(f"{self.url}/health"))


class People:
    """They remember each submission that the site acknowledged."""

    def __init__(self, link, count=2):
        self._transport = httpx.HTTPTransport()
        self._browsers = cycle(
            Browser(httpx.URL(link), f"p{n}", self._transport) for n in range(count)
        )
        self.acknowledged = 0

    def next_one_tries(self):
        browser = next(self._browsers)
        with suppress(SiteUnavailable):
            if assignment := browser.take_hit():
                self.acknowledged += browser.submit(assignment, dict(form(assignment.html, truth)))

    def do(self, count):
        goal = self.acknowledged + count
        eventually(lambda: self.next_one_tries() or self.acknowledged >= goal)

    def finish(self, daemon, file):
        """Work until the daemon exits, and check that exactly their work was bought."""
        eventually(
            lambda: self.next_one_tries() or daemon.output is None or daemon.poll() is not None
        )
        assert daemon.returncode == 0, daemon.output
        assert "Traceback" not in daemon.output, daemon.output
        status = api.status(file)
        assert (status.settled, status.unreviewed_assignments) == (status.items, 0)
        assert status.assignments == self.acknowledged == status.items
        return status
