"""The command `estimate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mturk_pipeline.cli.options import AsJson, column_mapping
from mturk_pipeline.cli.output import print_json, print_table, say_notes

if TYPE_CHECKING:
    from mturk_pipeline.consensus.estimates import Estimates


def estimate(
    labels: Annotated[
        Path, typer.Argument(help="A campaign, or a table of item,label[,confidence].")
    ],
    known: Annotated[
        Path | None,
        typer.Option(
            metavar="SAMPLE",
            help="A random sample's trusted item,label. A campaign uses its audit.",
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also estimate for each group.")
    ] = None,
    task: Annotated[
        str | None,
        typer.Option(help="classify (shares), score (a mean), or a campaign's question."),
    ] = None,
    level: Annotated[float, typer.Option(help="How often an interval holds the truth.")] = 0.9,
    width: Annotated[
        float | None,
        typer.Option(help="Say how many more items to audit for this width, such as 0.05."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=HEADER",
            help="The header of the item, label or confidence in LABELS. Repeatable.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Estimate each class's share, with an interval that holds even if the labels are biased.

    Example: mturk-pipeline estimate labels.csv --known sample.csv --by year
    """
    from mturk_pipeline.api import estimating

    found = estimating.estimate(
        labels, known, by=by, task=task, level=level, width=width, columns=column_mapping(column)
    )
    if as_json:
        print_json(found)
    else:
        _print(found, by, width)
    say_notes(found.notes)


def _print(found: "Estimates", by: str | None, width: float | None) -> None:
    header = ["items", "audited", "label", "estimate", f"{found.level * 100:g}% interval"]
    rows = [("(all)", *row) for row in _rows(found)]
    rows += [(name, *row) for name, group in found.groups.items() for row in _rows(group)]
    first = 0 if by else 1
    print_table([row[first:] for row in rows], ["group", *header, "uncorrected"][first:])
    for name, each in [("All items", found), *found.groups.items()]:
        if each.more_to_audit is not None:
            advice = f"audit about {each.more_to_audit:,} more" if each.more_to_audit else "reached"
            print(f"Width {width:g}, {name if each is found else repr(name)}: {advice}.")


def _rows(found: "Estimates") -> Iterator[tuple[str, ...]]:
    intervals, form = ({"mean": found.mean}, ",.5g") if found.mean else (found.shares, ".1%")
    for name, each in intervals.items():
        value, low, high, uncorrected = (
            "" if number is None else format(number, form)
            for number in (each.estimate, each.low, each.high, each.uncorrected)
        )
        corrected = (value, f"{low} to {high}") if low else ("", "")
        yield f"{found.items:,}", f"{found.audited:,}", name, *corrected, uncorrected
