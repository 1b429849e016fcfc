"""The commands `run`, `stop` and `backup`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.logs import LogFormat, start_logging
from mturk_pipeline.cli.options import CampaignFile, Yes, option
from mturk_pipeline.cli.output import one_line, say
from mturk_pipeline.cli.signals import ask, interruption

if TYPE_CHECKING:
    from mturk_pipeline.market.directory import InvitationEntry

EXIT_CODES = {"held": 2, "out of budget": 3, "out of funds": 3}


def run(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Campaigns' YAML files.")],
    until_done: Annotated[
        bool,
        typer.Option(
            "--until-done",
            help="Exit with 0 when every item is settled or disputed, 3 when budget or funds end "
            "first, or 2 when only held items are left.",
        ),
    ] = False,
    yes: Yes = False,
    serve: Annotated[
        str | None,
        option(
            "[HOST:]PORT",
            "Serve the console, health, metrics and the training set. The host is "
            "loopback unless given, and MTURK_PIPELINE_TOKEN sets the token.",
        ),
    ] = None,
    log_format: Annotated[LogFormat, typer.Option(help="How to write the log.")] = LogFormat.TEXT,
) -> None:
    """Publish HITs, collect the answers and pay for them.

    Ctrl-C leaves the HITs open, and the next run goes on from there.

    Example: mturk-pipeline run campaign.yaml --until-done
    """
    with interruption() as interrupt:
        start_logging(log_format)
        outcomes = api.run(
            *files,
            until_done=until_done,
            confirm=lambda question: yes or ask(question),
            on_link=print_link,
            interrupt=interrupt,
            serve=serve,
            on_serving=lambda link: print(
                f"The console, which is not for workers, is shown at {link}", flush=True
            ),
        )
    if interrupt.is_set():
        logging.getLogger("mturk_pipeline").info(
            "Ended, with any HITs left open. 'run' resumes, and 'stop' withdraws them."
        )
    elif until_done:
        raise typer.Exit(max(EXIT_CODES.get(outcome, 0) for outcome in outcomes.values()))


def stop(file: CampaignFile) -> None:
    """Expire the open HITs, then collect and pay for work already accepted.

    Example: mturk-pipeline stop campaign.yaml
    """
    with interruption() as interrupt:
        from mturk_pipeline.collect.progress import EXPLANATIONS

        start_logging()
        outcome = api.stop(file, interrupt=interrupt)
    say(EXPLANATIONS.get(outcome, "Some work is still to be collected. Run 'stop' again."))
    raise typer.Exit(0 if outcome == "stopped" else EXIT_CODES.get(outcome, 1))


def backup(
    file: CampaignFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The new database file.")],
) -> None:
    """Copy the campaign's SQLite database, even while it runs.

    Example: mturk-pipeline backup campaign.yaml monday.db
    """
    say(f"Wrote {api.backup(file, out)}")


def print_link(link: "api.Link", file: TextIO | None = None) -> None:
    from mturk_pipeline.embedded.backend import InvitationLink

    whom = f" ({_whom_it_admits(link.invitation)})" if isinstance(link, InvitationLink) else ""
    print(
        one_line(f"Workers find the HITs of '{link.campaign}' at {link.url}{whom}"),
        file=file,
        flush=True,
    )


def _whom_it_admits(invitation: "InvitationEntry") -> str:
    if invitation.personal:
        use = f"used by {invitation.used_by}" if invitation.uses else "send it to one person"
        return f"personal link {invitation.number}: {use}"
    if invitation.max_uses is None:
        return "shared link: any number can join"
    return f"shared link: {invitation.uses} of {invitation.max_uses} have joined"
