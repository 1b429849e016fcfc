"""The commands `items` and `controls`."""

from typing import Annotated

import typer

from mturk_pipeline.cli.options import CampaignFile, Exact, TableOut, TaskOption
from mturk_pipeline.cli.output import print_export


def items(
    file: CampaignFile,
    out: TableOut = None,
    replacements: Annotated[
        bool, typer.Option("--replacements", help="List what is masked in the documents instead.")
    ] = False,
    exact: Exact = False,
) -> None:
    """Write the items as workers will get them.

    Example: mturk-pipeline items campaign.yaml -o items.xlsx
    """
    from mturk_pipeline.api import documents

    make = documents.list_replacements if replacements else documents.list_items
    print_export(make(file, out, exact=exact), out, exact=exact)


def controls(
    file: CampaignFile,
    out: TableOut = None,
    size: Annotated[int, typer.Option(help="Rows to write.")] = 40,
    from_crowd: Annotated[
        bool, typer.Option("--from-crowd", help="Write items on which proven workers agree.")
    ] = False,
    task: TaskOption = None,
) -> None:
    """Write a well-spread sample of the items, for you to label and use as controls.

    Example: mturk-pipeline controls campaign.yaml -o controls.xlsx
    """
    from mturk_pipeline.api.controls import control_sample, crowd_controls

    if from_crowd:
        print_export(crowd_controls(file, out, size=size, task=task), out)
    elif task:
        raise typer.BadParameter("a sample has every question. --task goes with --from-crowd.")
    else:
        print_export(control_sample(file, out, size=size), out)
