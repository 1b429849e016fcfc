"""Printing. Data goes to standard output, and everything else to standard error."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from mturk_pipeline import api
from mturk_pipeline.characters import CONTROL
from mturk_pipeline.messages import count_of

_UNWRAPPED = 10_000


def one_line(text: str) -> str:
    """A worker's or a marketplace's words must not start a line or steer the terminal."""
    return CONTROL.sub(" ", text)


def say(message: str) -> None:
    print(*map(one_line, message.split("\n")), sep="\n", file=sys.stderr, flush=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_json(figures: Any) -> None:
    print(json.dumps(figures, indent=2, default=_plain, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(*header, box=None, show_header=bool(header), pad_edge=False)
    for row in rows:
        # Text, so that brackets in a user's words are not read as markup.
        table.add_row(*(Text(one_line(str(cell))) for cell in row))
    for column in table.columns:
        column.overflow = "fold"  # an id or a path that is cut short cannot be copied
    Console(width=None if sys.stdout.isatty() and not header else _UNWRAPPED).print(table)


def print_export(table: "api.Export", out: Path | None, *, exact: bool = False) -> None:
    """Print a table that went to no file, and then its notes."""
    if out is None:
        table.write(exact=exact)
    else:
        say(f"Wrote {count_of(len(table.rows), 'row')} to {out}.")
    say_notes(table.notes)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        shown = (field.name for field in dataclasses.fields(value) if field.repr)
        return {name: getattr(value, name) for name in shown}
    return float(value) if isinstance(value, Decimal) else str(value)
