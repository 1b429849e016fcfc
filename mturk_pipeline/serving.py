"""Serve an ASGI application from a thread of this process."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from mturk_pipeline.errors import PipelineError

LOOPBACK = "127.0.0.1"
KEEP_ALIVE_SECONDS = 75  # longer than proxies keep an idle connection
LARGEST_HEAD_BYTES = 128 * 1024


class _BoundedHeads(HttpToolsProtocol):
    """By itself it keeps a request's address and headers in memory, however long they grow."""

    _head_bytes = 0

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > LARGEST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too long.")

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()


def split_address(address: str) -> tuple[str, int]:
    """From `HOST:PORT`, or `PORT` alone for loopback."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit()):
        raise PipelineError(f"{address!r} is not an address. Write PORT or HOST:PORT.")
    return host.strip("[]") or LOOPBACK, int(port)


def listen(host: str, port: int, *, who: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise PipelineError(
            f"{who} cannot listen on {host}:{port}: {cause}. "
            "Stop the program that is using that port, or choose another address."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    """The address by which this machine itself reaches the socket."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def url_for_others(listener: socket.socket) -> str:
    """The address to put in a link. Listening on every interface, it is this machine's own."""
    host, port = listener.getsockname()[:2]
    if not ip_address(host).is_unspecified:
        return url_of(listener)
    name = socket.gethostname()
    # A number works without a name server, but many systems give their own name a loopback one.
    with suppress(OSError):
        if not ip_address(number := socket.gethostbyname(name)).is_loopback:
            name = number
    return f"http://{name.lower()}:{port}"


@contextmanager
def serving(application: ASGIApp, listener: socket.socket) -> Iterator[None]:
    """The socket already listens, so callers need not wait for the thread."""
    server = uvicorn.Server(
        uvicorn.Config(
            application,
            http=_BoundedHeads,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",
            access_log=False,  # addresses hold tokens, invitations and sign-in links
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=5,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()
