"""The command line: parse, call the API, print."""

import sys


def main() -> None:
    from mturk_pipeline.cli.app import run

    run(sys.argv[1:])
