"""Start the command line in a process of its own, as a user would."""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def started(*arguments: object) -> Iterator[subprocess.Popen[str]]:
    """The process is ended afterwards, if it has not ended by itself."""
    program = [sys.executable, "-m", "mturk_pipeline", *map(str, arguments)]
    with subprocess.Popen(program, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def join_link(daemon: subprocess.Popen[str]) -> str:
    for line in daemon.stdout or ():
        if found := re.search(r"http://\S+/join/\S+", line):
            return found[0]
    raise RuntimeError(f"`run` ended with {daemon.wait()}, and printed no link")
