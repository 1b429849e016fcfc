"""The commands for an expert's work: `disputed`, `decide` and `audit`."""

from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.options import AsJson, By, CampaignFile, TableOut, TaskOption, option
from mturk_pipeline.cli.output import print_export, print_json, say_notes


def disputed(file: CampaignFile, out: TableOut = None, task: TaskOption = None) -> None:
    """Write the disputed items for an expert to label.

    Example: mturk-pipeline disputed campaign.yaml -o disputed.xlsx
    """
    print_export(api.disputed(file, out, task=task), out)


def decide(
    file: CampaignFile,
    decisions: Annotated[
        Path, typer.Argument(metavar="DECISIONS", help="The file from `disputed`, filled in.")
    ],
    task: TaskOption = None,
    by: By = "",
    as_json: AsJson = False,
) -> None:
    """Take in an expert's labels for disputed items.

    Example: mturk-pipeline decide campaign.yaml disputed.xlsx
    """
    stored = api.decide(file, decisions, task=task, by=by)
    if as_json:
        print_json(stored)
    else:
        print(
            f"Decisions read: {stored.read:,}. New or changed: {stored.changed:,}. "
            f"Still disputed: {stored.still_disputed:,}."
        )


def audit(
    file: CampaignFile,
    out: TableOut = None,
    size: Annotated[int, typer.Option(help="Labels in the sample.")] = 100,
    answers: Annotated[Path | None, option("FILE", "The sample, filled in by an expert.")] = None,
    task: TaskOption = None,
    as_json: AsJson = False,
) -> None:
    """Draw a random sample for an expert, or turn their answers into an exact interval.

    Example: mturk-pipeline audit campaign.yaml -o sample.csv

    Then: mturk-pipeline audit campaign.yaml --answers sample.csv
    """
    if answers is None:
        if as_json:
            raise typer.BadParameter("--json goes with --answers. A sample is a table: use -o.")
        print_export(api.audit_sample(file, out, size=size, task=task), out)
        return
    if out is not None:
        raise typer.BadParameter("-o writes a sample and --answers reads one. Give one of them.")
    found = api.audit(file, answers, task=task)
    if as_json:
        print_json(found)
    elif found.accuracy:
        checked = found.accuracy.labels
        print(f"The expert agrees with {checked - len(found.wrong):,} of {checked:,} labels.")
        print(f"Label accuracy: {found.accuracy}")
    say_notes(found.notes)
