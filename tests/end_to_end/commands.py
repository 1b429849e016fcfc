"""The real command line, run in this process to save the time of starting another."""

import csv
import json

from typer.testing import CliRunner

from mturk_pipeline.cli.app import app


def command(*arguments):
    """Run a command that ends by itself, and return its standard output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def figures(*arguments):
    return json.loads(command(*arguments, "--json"))


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))
