"""The arguments and options that several commands have."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def option(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


CampaignFile = Annotated[Path, typer.Argument(metavar="FILE", help="The campaign's YAML file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Spend real money without asking.")]
TableOut = Annotated[
    Path | None,
    typer.Option("-o", "--out", help="A .csv, .tsv, .jsonl, .parquet or .xlsx file to write."),
]
TaskOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="One of several questions, or a question type in a comparison."
    ),
]
MinConfidence = Annotated[
    Literal["not", "somewhat", "very"], typer.Option(help="Count only votes this confident.")
]
Exact = Annotated[bool, typer.Option("--exact", help="In CSV, put no apostrophe before a formula.")]
By = Annotated[
    str,
    typer.Option(
        metavar="NAME", help="Who is recorded. The default is your login.", show_default=False
    ),
]
Database = Annotated[
    str,
    typer.Option(
        metavar="URL",
        envvar="MTURK_PIPELINE_MARKET_DATABASE",
        help="A SQLite or Postgres address, or a local campaign's file or folder.",
    ),
]
PublicUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The address at which workers reach the site.")
]
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="ROLE=HEADER",
        help="The header of the item, worker, label, left, right, confidence, seconds, time "
        "or question. "
        "With several items in a row, {n} stands for the number: label=Answer.q{n}. Repeatable.",
    ),
]


def column_mapping(options: list[str] | None) -> dict[str, str]:
    pairs = [option.partition("=") for option in options or ()]
    if not all(sign for _, sign, _ in pairs):
        raise typer.BadParameter("write ROLE=HEADER, as in item=Input.id.", param_hint="--column")
    return {role.strip().lower(): header.strip() for role, _, header in pairs}
