"""The command `export`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from mturk_pipeline.cli.output import CampaignFile, say, say_notes

if TYPE_CHECKING:
    from mturk_pipeline.api.exporting import Export

TableOut = Annotated[
    Path | None,
    typer.Option("-o", "--out", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file to write."),
]
TaskOption = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="One of several questions, or a type in a comparison."),
]
MinConfidence = Annotated[
    Literal["not", "somewhat", "very"], typer.Option(help="Count only votes this confident.")
]
Exact = Annotated[bool, typer.Option("--exact", help="In CSV, put no apostrophe before a formula.")]


def export(
    file: CampaignFile,
    out: TableOut = None,
    min_confidence: MinConfidence = "not",
    include_disputed: Annotated[
        bool, typer.Option("--include-disputed", help="Add disputed, tied and unsettled items.")
    ] = False,
    method: Annotated[
        str | None, typer.Option(metavar="NAME", help="A method of `aggregate`.")
    ] = None,
    task: TaskOption = None,
    test_share: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Add a train/test column that keeps documents whole."),
    ] = None,
    card: Annotated[
        Path | None, typer.Option(metavar="CARD.md", help="Also write a data card.")
    ] = None,
    votes: Annotated[
        bool, typer.Option("--votes", help="Write each vote instead, in crowd-kit's columns.")
    ] = False,
    worker_ids: Annotated[
        bool, typer.Option("--worker-ids", help="With --votes, real ids instead of pseudonyms.")
    ] = False,
    text: Annotated[
        bool, typer.Option("--with-text", help="With --votes, the item's text.")
    ] = False,
    names: Annotated[
        bool, typer.Option("--with-names", help="With --votes, the worker's name.")
    ] = False,
    answers: Annotated[
        bool, typer.Option("--with-answers", help="With --votes, a control's right answer.")
    ] = False,
    by_document: Annotated[
        bool,
        typer.Option("--by-document", help="A row for each document, a column for each component."),
    ] = False,
    any_label: Annotated[
        str | None,
        typer.Option("--any", metavar="LABEL", help="By document: one such sentence decides."),
    ] = None,
    evidence: Annotated[
        bool, typer.Option("--evidence", help="By document: add each cell's sentences.")
    ] = False,
    shape: Annotated[
        Literal["conll", "spacy", "preference"] | None,
        typer.Option(
            "--format", help="For a trainer: spans, or pairs as prompt, chosen, rejected."
        ),
    ] = None,
    exact: Exact = False,
) -> None:
    """Write the training set: one row for each settled item.

    Example: mturk-pipeline export campaign.yaml --test-share 0.2 -o labels.csv
    """
    from mturk_pipeline.api import documents, exporting, trainer_formats

    if votes and (method or card or test_share is not None):
        raise typer.BadParameter("--method, --test-share and --card are for labels, not --votes.")
    if worker_ids and not votes:
        raise typer.BadParameter("labels name no workers. Add --votes.", param_hint="--worker-ids")
    if (text or names or answers) and not votes:
        raise typer.BadParameter("--with-text, --with-names and --with-answers go with --votes.")
    is_by_document = by_document or evidence or any_label is not None
    if shape:
        if votes or card or is_by_document or test_share is not None:
            raise typer.BadParameter(
                "--votes, --card, --by-document and --test-share do not go with --format."
            )
        table = trainer_formats.export_as(
            file,
            shape,
            out,
            min_confidence=min_confidence,
            include_disputed=include_disputed,
            method=method,
            task=task,
            exact=exact,
        )
    elif is_by_document:
        if votes or card or include_disputed or test_share is not None:
            raise typer.BadParameter(
                "--votes, --card, --include-disputed and --test-share do not go with --by-document."
            )
        table = documents.export_documents(
            file,
            out,
            any_label=any_label,
            evidence=evidence,
            min_confidence=min_confidence,
            method=method,
            task=task,
            exact=exact,
        )
    elif votes:
        table = exporting.export_votes(
            file,
            out,
            min_confidence=min_confidence,
            task=task,
            worker_ids=worker_ids,
            text=text,
            names=names,
            answers=answers,
            exact=exact,
        )
    else:
        table = exporting.export(
            file,
            out,
            min_confidence=min_confidence,
            include_disputed=include_disputed,
            method=method,
            task=task,
            test_share=test_share,
            card=card,
            exact=exact,
        )
    deliver(table, out, exact=exact)


def deliver(table: "Export", out: Path | None, *, exact: bool = False) -> None:
    """Print a table that went to no file, and then its notes."""
    from mturk_pipeline.messages import count_of

    if out is None:
        table.write(exact=exact)
    else:
        say(f"Wrote {count_of(len(table.rows), 'row')} to {out}.")
    say_notes(table.notes)
