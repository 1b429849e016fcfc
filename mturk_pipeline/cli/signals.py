"""Let the first Ctrl-C or SIGTERM finish the poll under way."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

import typer

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def interruption() -> Iterator[threading.Event]:
    """An event that the first signal sets. A second ends the process, which loses nothing."""
    event = threading.Event()

    def handle(_number: int, _frame: FrameType | None) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        # From a thread, because the interrupted code may hold the event's lock.
        threading.Thread(target=event.set).start()

    with _handled_by(handle):
        yield event


def ask(question: str) -> bool:
    """No, if nobody is at the terminal. While it waits, the first signal ends the command."""
    with _handled_by(signal.default_int_handler):
        return sys.stdin.isatty() and typer.confirm(question, err=True)


@contextmanager
def _handled_by(handle: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    before = {number: signal.signal(number, handle) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
