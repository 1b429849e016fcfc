"""The manual's pages, and how the code blocks in them are run."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from mturk_pipeline.cli.app import run

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
PROGRAM = "mturk-pipeline "
# What follows it on a page is generated.
MARKER = "-->\n"
# CI runs these itself, around the tests.
SET_UP = ("make ", "python3 -m venv", ". .venv", "pip install", "mturk-pipeline demo\n")


def blocks(page_file, *languages):
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page_file.read_text())
    return [(language, code) for language, code in found if language in languages]


def lines(code):
    return code.replace("\\\n", " ").splitlines(keepends=True)


def run_shell(code):
    """Our own commands run in this process, which saves importing every library each time."""
    script = ""
    for line in [*lines(code), None]:
        if line and not line.startswith((PROGRAM, *SET_UP)):
            script += line
            continue
        subprocess.run(["bash", "-euc", script], check=True)
        script = ""
        if line and not re.sub(r" +#.*", "", line).startswith(SET_UP):
            with pytest.raises(SystemExit) as ending:
                run(shlex.split(line.partition(" > ")[0], comments=True)[1:])
            assert not ending.value.code, line


def run_snippets(page_file):
    names = {}
    for language, code in blocks(page_file, "sh", "python"):
        if language == "sh":
            run_shell(code)
        else:
            exec(compile(code, page_file.name, "exec"), names)
