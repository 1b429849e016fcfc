"""The `report` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline.cli.output import AsJson, CampaignFile, print_json, say


def report(
    file: CampaignFile,
    out: Annotated[
        Path | None,
        typer.Option("-o", "--out", metavar="OUT.html", help="Write the page here."),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Another model's id,label for the controls, to score."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Report on labels, workers, confidence, the classifier and cost, in one HTML page.

    Without -o the page goes to a pipe, and a terminal gets only its opening answers.

    Example: mturk-pipeline report campaign.yaml -o report.html
    """
    from mturk_pipeline.api.reporting import report as make_report

    made = make_report(file, out, baseline=baseline)
    if as_json:
        print_json(made.figures)
    elif out or sys.stdout.isatty():
        for answer in made.answers:
            print(f"{answer.question} {answer.headline}.\n  {answer.detail}")
        if not out:
            say("For the whole report, with plots, add: -o report.html")
    else:
        sys.stdout.buffer.write(made.html.encode())
    if out:
        say(f"Wrote {out}")
