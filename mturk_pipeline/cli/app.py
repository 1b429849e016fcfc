"""Gathers the commands, and turns a user's mistake into one message and exit code 2."""

import errno
import os
import sys
from collections.abc import Sequence
from copy import copy
from typing import Annotated, NoReturn

import typer

from mturk_pipeline.cli import (
    batches,
    changes,
    console,
    crowd,
    estimating,
    experts,
    exporting,
    items,
    market,
    prolific,
    running,
    starting,
    status,
    training,
    votes,
)
from mturk_pipeline.errors import PipelineError

app = typer.Typer(
    help="Turn unlabelled items into a trustworthy training set.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# In the order of a campaign's life, which is also their order in the help.
for command in (
    starting.demo,
    console.console,
    starting.init,
    starting.check,
    items.items,
    items.controls,
    starting.preview,
    starting.catalogue,
    running.run,
    status.status,
    status.workers,
    changes.pause,
    changes.resume,
    running.stop,
    running.backup,
    experts.disputed,
    experts.decide,
    exporting.export,
    training.train,
    training.predict,
    exporting.report,
    experts.audit,
    estimating.estimate,
    votes.aggregate,
    votes.rehearse,
    batches.batch,
    batches.review,
):
    app.command()(command)
app.command("import")(votes.import_votes)
app.command("set")(changes.set_key)
GROUPS = {"item": changes.app, "market": market.app, "prolific": prolific.app, "crowd": crowd.app}
for name, group in GROUPS.items():
    app.add_typer(group, name=name)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mturk-pipeline {version('mturk-pipeline')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> None:
    for number, argument in enumerate(arguments, 1):
        # Python passes on undecodable bytes as lone surrogates, which nothing can store.
        if (readable := argument.encode(errors="replace").decode()) != argument:
            _fail(f"Argument {number}, {readable!r}, is not UTF-8. Retype it, or rename the file.")
    try:
        try:
            _app_for(arguments)(list(arguments), prog_name="mturk-pipeline")
        finally:
            sys.stdout.flush()
    except PipelineError as error:
        _fail(str(error))
    except BrokenPipeError:
        _drop_output()
        sys.exit(1)
    except OSError as error:
        if not (error.filename or error.errno == errno.ENOSPC):
            raise
        _drop_output()
        _fail(f"{error.filename or 'Standard output'}: {error.strerror}.")


def _app_for(arguments: Sequence[str]) -> typer.Typer:
    """Typer prepares every command before it runs one, so groups that are not named stay empty."""
    quick = copy(app)
    quick.registered_groups = []
    for name, group in GROUPS.items():
        quick.add_typer(
            group if name in arguments else typer.Typer(help=group.info.help), name=name
        )
    return quick


def _fail(message: str) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)


def _drop_output() -> None:
    """Python flushes once more at exit, and would fail there again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
