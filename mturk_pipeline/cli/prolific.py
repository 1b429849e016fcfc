"""The `prolific` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.logs import start_logging
from mturk_pipeline.cli.options import AsJson, Yes
from mturk_pipeline.cli.output import print_json, print_table, say, say_notes
from mturk_pipeline.cli.signals import ask, interruption

if TYPE_CHECKING:
    from mturk_pipeline.market.prolific.summary import Recruiting

app = typer.Typer(help="Recruit and pay workers through Prolific.", no_args_is_help=True)

EitherFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A campaign's or a recruiter's YAML file.")
]
RecruiterFile = Annotated[Path, typer.Argument(metavar="FILE", help="A recruiter's YAML file.")]


@app.command()
def draft(file: EitherFile) -> None:
    """Make the study without publishing it, and print its id. Spends nothing.

    Example: mturk-pipeline prolific draft campaign.yaml
    """
    print(api.draft_study(file))
    say("The draft is among the project's studies on Prolific. Nobody can take part in it yet.")


@app.command()
def status(file: EitherFile, as_json: AsJson = False) -> None:
    """Show the study, what it has cost, and payments that wait for you.

    Example: mturk-pipeline prolific status campaign.yaml
    """
    found = api.study_status(file)
    if as_json:
        print_json(found)
    else:
        _show(found)


@app.command()
def resolve(
    file: EitherFile,
    submission: Annotated[str, typer.Argument(help="The submission's id, as `status` gives it.")],
    paid: Annotated[
        bool, typer.Option("--paid/--unpaid", help="What Prolific's web site shows of the bonus.")
    ],
) -> None:
    """Settle a bonus whose outcome is unknown. An unpaid one is sent again at the next poll.

    Example: mturk-pipeline prolific resolve campaign.yaml 6741f0c2a9d3b5e7c1f0a2b4 --paid
    """
    api.resolve_payment(file, submission, paid=paid)
    say("Recorded as paid." if paid else "It will be sent at the next poll.")


@app.command()
def serve(
    file: RecruiterFile,
    yes: Yes = False,
) -> None:
    """Run the marketplace, and recruit for the HITs that any MTurk program puts on it.

    Example: mturk-pipeline prolific serve recruiter.yaml
    """
    with interruption() as interrupt:
        start_logging()
        found = api.serve_recruiter(
            file, confirm=lambda question: yes or ask(question), interrupt=interrupt
        )
        _show(found)


@app.command()
def stop(file: RecruiterFile) -> None:
    """Stop the study, and wait until its last participants are paid.

    Example: mturk-pipeline prolific stop recruiter.yaml
    """
    with interruption() as interrupt:
        start_logging()
        _show(api.stop_study(file, interrupt=interrupt))


def _show(found: "Recruiting | None") -> None:
    if found is None:
        say("There is no study yet.")
        return
    spent = f"{found.spent:,} {found.currency}, of {found.committed:,} committed"
    print_table([("Study", found.describe()), ("Spent", spent)])
    say_notes(found.notes())
