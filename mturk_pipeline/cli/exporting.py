"""The commands `export` and `report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.options import (
    AsJson,
    CampaignFile,
    Exact,
    MinConfidence,
    TableOut,
    TaskOption,
    option,
)
from mturk_pipeline.cli.output import print_export, print_json, say


def export(
    file: CampaignFile,
    out: TableOut = None,
    min_confidence: MinConfidence = "not",
    include_disputed: Annotated[
        bool, typer.Option("--include-disputed", help="Add disputed, tied and unsettled items.")
    ] = False,
    method: Annotated[str | None, option("NAME", "A method of `aggregate`.")] = None,
    task: TaskOption = None,
    test_share: Annotated[
        float | None, option("SHARE", "Add a train/test column that keeps documents whole.")
    ] = None,
    card: Annotated[Path | None, option("CARD.md", "Also write a data card.")] = None,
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
        table = api.export_as(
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
        table = api.export_documents(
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
        table = api.export_votes(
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
        table = api.export(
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
    print_export(table, out, exact=exact)


def report(
    file: CampaignFile,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="OUT.html", help="Write the page here.")
    ] = None,
    baseline: Annotated[
        Path | None, option("TABLE", "Another model's id,label for the controls, to score.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Report on labels, workers, confidence, the classifier and cost, in one HTML page.

    Without -o the page goes to a pipe, and a terminal gets only its opening answers.

    Example: mturk-pipeline report campaign.yaml -o report.html
    """
    made = api.report(file, out, baseline=baseline)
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
