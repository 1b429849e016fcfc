"""The `preview` command."""

import sys
import tempfile
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline.cli.exporting import TaskOption
from mturk_pipeline.cli.output import CampaignFile, say


def preview(
    file: CampaignFile,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", help="Write the page here and do not open it.")
    ] = None,
    task: TaskOption = None,
) -> None:
    """Open a HIT in your browser, as workers will see it. In a pipe, print the page instead.

    Example: mturk-pipeline preview campaign.yaml -o hit.html
    """
    from mturk_pipeline.api.previewing import preview as make_preview

    if out is None and not sys.stdout.isatty():
        print(make_preview(file, task=task).html)
        return
    path = out or Path(tempfile.mkdtemp(prefix="mturk-pipeline-")) / "preview.html"
    make_preview(file, path, task=task)
    opened = out is None and webbrowser.open(path.as_uri())
    say(f"Opened {path}" if opened else f"Wrote {path}. Open it in a browser.")
