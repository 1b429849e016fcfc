"""The `crowd` commands."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.logs import start_logging
from mturk_pipeline.cli.options import AsJson, CampaignFile, option
from mturk_pipeline.cli.output import print_json, say
from mturk_pipeline.cli.signals import interruption
from mturk_pipeline.messages import count_of

if TYPE_CHECKING:
    from mturk_pipeline.crowd.running import CrowdSummary

app = typer.Typer(help="Scripted workers, for rehearsals and tests.", no_args_is_help=True)

Link = Annotated[str, option("URL", "The link with which workers join.")]
Seed = Annotated[int, option("N", "Fixes the crowd's random choices.")]
Idle = Annotated[
    float, typer.Option(metavar="N", min=0, help="Stop when no work has come for this long.")
]


@app.command()
def simulate(
    file: CampaignFile,
    link: Link,
    truth: Annotated[
        Path | None, option("FILE", "The items' right answers: id,label. Else invented.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=10_000, help="By default 56 for classes, else 75."),
    ] = None,
    seed: Seed = 0,
    idle_seconds: Idle = 60,
    as_json: AsJson = False,
) -> None:
    """Do a running campaign's HITs with simulated workers. Their votes stay, so use a copy.

    Example: mturk-pipeline crowd simulate campaign.yaml --link http://127.0.0.1:8000/join/TOKEN
    """
    start_logging()
    with interruption() as stop:
        say("Starting a simulated crowd. Press Ctrl-C to stop it.")
        summary = api.simulate_crowd(
            file,
            link,
            truth=truth,
            workers=workers,
            seed=seed,
            idle_seconds=idle_seconds,
            stop=stop,
        )
    _show(summary, "simulated", as_json)


@app.command()
def replay(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="Holds votes.csv, and maybe items.csv and truth.csv."),
    ],
    link: Link,
    task: Annotated[str, option("TYPE", "classify or score.")] = "classify",
    seed: Seed = 0,
    idle_seconds: Idle = 60,
    as_json: AsJson = False,
) -> None:
    """Do a running campaign's HITs with recorded votes.

    Example: mturk-pipeline crowd replay recorded --link http://127.0.0.1:8000/join/TOKEN
    """
    start_logging()
    with interruption() as stop:
        say("Starting a replayed crowd. Press Ctrl-C to stop it.")
        summary = api.replay_crowd(
            folder, link, task=task, seed=seed, idle_seconds=idle_seconds, stop=stop
        )
    _show(summary, "replayed", as_json)


def _show(summary: "CrowdSummary", kind: str, as_json: bool) -> None:

    if as_json:
        print_json(summary)
    else:
        workers = count_of(summary.workers, f"{kind} worker")
        print(f"{workers} submitted {count_of(summary.assignments, 'assignment')}.")
