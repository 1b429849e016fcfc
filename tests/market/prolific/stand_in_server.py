"""The stand-in's HTTP side: routing, the token, delayed effects and planned faults."""

import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import RLock, Thread
from urllib.parse import parse_qsl, urlsplit

TOKEN = "dummy-prolific-token"
DELAY_IN_CALLS = 4


class Failure(Exception):
    def __init__(self, status, detail):
        self.status = status
        self.body = {"error": {"status": status, "error_code": 1, "title": "No.", "detail": detail}}


@dataclass
class Call:
    method: str
    path: str
    query: dict
    body: object


@dataclass
class Fault:
    call: str
    reply: object
    after_effect: bool
    times: float


def matching(pattern, call):
    return re.fullmatch(pattern.replace("*", "([^/]+)"), f"{call.method} {call.path}")


def route(pattern, status=200):
    def mark(handler):
        handler.route = pattern, status
        return handler

    return mark


class Served:
    def __init__(self):
        self.lock = RLock()
        self.calls, self.faults, self.codes_returned, self._delayed = [], [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.stand_in = self
        self.address = f"http://127.0.0.1:{self._server.server_port}/api/v1"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, call, reply, *, after_effect=False, times=1):
        """Answer such calls with a status, or call `reply` and then hang up without an answer."""
        self.faults.append(Fault(call, reply, after_effect, times))

    def made(self, pattern):
        return [call for call in self.calls if matching(pattern, call)]

    def later(self, effect, *arguments):
        self._delayed.append((len(self.calls) + DELAY_IN_CALLS, effect, arguments))

    def catch_up(self, now=float("inf")):
        with self.lock:
            while self._delayed and self._delayed[0][0] <= now:
                _, effect, arguments = self._delayed.pop(0)
                effect(*arguments)

    def answer(self, call, authorization):
        """The status and the body, or None to hang up."""
        with self.lock:
            self.calls.append(call)
            self.catch_up(len(self.calls))
            if authorization != f"Token {TOKEN}":
                return 401, {"message": "Unauthorised.", "detail": f"Bad header {authorization}."}
            fault = next((f for f in self.faults if f.times and matching(f.call, call)), None)
            if fault is None:
                return self._handle(call)
            fault.times -= 1
            if fault.after_effect:
                self._handle(call)
            if callable(fault.reply):
                fault.reply()
                return None
            return fault.reply, b"<html>Something went wrong</html>"

    def _handle(self, call):
        for handler in vars(type(self)).values():
            pattern, status = getattr(handler, "route", ("", 0))
            if found := matching(pattern, call):
                try:
                    return status, json.dumps(handler(self, call, *found.groups())).encode()
                except Failure as failure:
                    return failure.status, failure.body
        return 404, {"detail": "Not found."}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        stand_in, url = self.server.stand_in, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/submissions/complete":  # where a participant's browser is sent back to
            stand_in.codes_returned.append(query["cc"])
            self._reply(200, b"<title>Prolific</title>Submission complete", "text/html")
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        call = Call(self.command, url.path.removeprefix("/api/v1"), query, body)
        if answer := stand_in.answer(call, self.headers["Authorization"]):
            self._reply(*answer, "application/json")

    do_POST = do_PATCH = do_GET  # noqa: N815

    def _reply(self, status, body, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
