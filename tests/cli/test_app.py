import os
import subprocess
import sys
from pathlib import Path

import pytest

from mturk_pipeline.cli.app import run

PROGRAM = [sys.executable, "-m", "mturk_pipeline"]


def print_version_to(stdout):
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    return subprocess.run(
        [*PROGRAM, "--version"], stdout=stdout, stderr=subprocess.PIPE, text=True, env=buffered
    )


def test_a_closed_pipe_ends_a_command_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    done = print_version_to(writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_one_message():
    with Path("/dev/full").open("w") as full:
        done = print_version_to(full)
    assert (done.returncode, done.stderr) == (
        2,
        "Error: Standard output: No space left on device.\n",
    )


def test_an_argument_that_is_not_text_is_one_message(capsys):
    with pytest.raises(SystemExit, match="2"):
        run(["market", "invite", "--for", b"Ren\xe9e".decode(errors="surrogateescape")])
    assert "Argument 4, 'Ren?e', is not UTF-8" in capsys.readouterr().err


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"boto3", "numpy", "pydantic", "sqlalchemy", "starlette"}
