"""The commands that change one thing: `item ...`, `pause`, `resume` and `set`."""

from pathlib import Path
from typing import Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.options import AsJson, By, CampaignFile, TaskOption
from mturk_pipeline.cli.output import one_line, print_json, print_table, say

app = typer.Typer(
    help="Find items, and decide, drop or restore one.", no_args_is_help=True, rich_markup_mode=None
)

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id.")]
Answer = Annotated[str, typer.Argument(metavar="ANSWER", help="As it is written in a cell.")]
Filter = Annotated[str, typer.Option(help="Only items with this.", show_default=False)]


def pause(file: CampaignFile) -> None:
    """Withdraw the open HITs and post none until `resume`. Work in hand is still paid.

    Example: mturk-pipeline pause campaign.yaml
    """
    api.pause(file)
    say("Paused from the daemon's next poll. 'resume' ends the pause.")


def resume(file: CampaignFile) -> None:
    """End a pause.

    Example: mturk-pipeline resume campaign.yaml
    """
    api.resume(file)
    say("Resumed from the daemon's next poll.")


def set_key(
    file: CampaignFile,
    key: Annotated[str, typer.Argument(metavar="KEY", help="Such as budget or hit.reward.")],
    values: Annotated[list[str], typer.Argument(metavar="VALUE...", help="Several make a list.")],
) -> None:
    """Change a setting in the campaign's file, and keep its comments.

    Example: mturk-pipeline set campaign.yaml budget 150
    """
    api.change_settings(file, {key: values if len(values) > 1 else values[0]})
    say(f"Changed {key} in {file}.")


@app.command()
def find(
    file: CampaignFile,
    words: Annotated[
        str, typer.Argument(metavar="[WORDS]", help="In the id or text.", show_default=False)
    ] = "",
    state: Filter = "",
    label: Filter = "",
    source: Filter = "",
    worker: Filter = "",
    document: Filter = "",
    task: TaskOption = None,
    start: Annotated[int, typer.Option(min=0, help="Where the last page ended.")] = 0,
    as_json: AsJson = False,
) -> None:
    """List 50 items that match.

    Example: mturk-pipeline item find campaign.yaml --state disputed
    """
    page = api.search_items(
        file,
        task=task,
        search=words,
        state=state,
        label=label,
        source=source,
        worker=worker,
        document=document,
        start=start,
    )
    header = ("id", "state", "label", "text")
    rows = [(each.item.id, each.state, each.words, each.item.text) for each in page.items]
    if as_json:
        print_json(
            {"items": [dict(zip(header, row, strict=True)) for row in rows], "next": page.next}
        )
        return
    print_table(rows, header)
    if page.next:
        say(f"--start {page.next} gives the next page.")
    _say_which_question(file, task)


@app.command()
def show(
    file: CampaignFile, item: ItemId, task: TaskOption = None, as_json: AsJson = False
) -> None:
    """Show an item's votes and history.

    Example: mturk-pipeline item show campaign.yaml s12
    """
    found = api.item_detail(file, item, task=task)
    summary = found.summary
    if as_json:
        print_json(
            {
                "state": summary.state,
                "label": summary.label,
                "votes": found.votes,
                "history": found.history,
            }
        )
        return
    print(one_line(summary.item.text), one_line(f"{summary.state} {summary.words}"), sep="\n")
    print_table(
        (each.name or each.worker, each.words, each.confidence or "", each.left_out)
        for each in found.votes
    )
    print_table(
        (f"{each.at:%Y-%m-%d %H:%M}", each.by, each.action, each.words) for each in found.history
    )
    _say_which_question(file, task)


def _say_which_question(file: Path, task: str | None) -> None:
    if task is None and len(questions := api.settings_of(file).questions) > 1:
        say(f"This is for the question {questions[0].name!r}. --task names another.")


@app.command()
def decide(
    file: CampaignFile, item: ItemId, answer: Answer, task: TaskOption = None, by: By = ""
) -> None:
    """Settle an item, or confirm or correct a control.

    Example: mturk-pipeline item decide campaign.yaml s12 normal
    """
    api.decide_item(file, item, answer, task=task, by=by)
    say("Decided.")


@app.command()
def undo(file: CampaignFile, item: ItemId, task: TaskOption = None, by: By = "") -> None:
    """Bring back a dropped item, or take back its decision or its request for more votes.

    Example: mturk-pipeline item undo campaign.yaml s12
    """
    api.undo(file, item, task=task, by=by)
    say("Undone.")


@app.command()
def drop(file: CampaignFile, item: ItemId, by: By = "") -> None:
    """Stop posting, counting and exporting an item, wherever it occurs. Its votes are kept.

    Example: mturk-pipeline item drop campaign.yaml s12
    """
    api.drop_item(file, item, by=by)
    say("Dropped. 'item undo' brings it back.")


@app.command()
def more_votes(
    file: CampaignFile,
    item: ItemId,
    votes: Annotated[int, typer.Option(metavar="N", help="How many more.")] = 2,
    task: TaskOption = None,
    by: By = "",
) -> None:
    """Buy further votes on an item, within the budget.

    Example: mturk-pipeline item more-votes campaign.yaml s12 --votes 3
    """
    api.ask_for_votes(file, item, votes, task=task, by=by)
    say("The daemon buys them from its next poll.")


@app.command()
def control(
    file: CampaignFile, item: ItemId, answer: Answer, task: TaskOption = None, by: By = ""
) -> None:
    """Make an item a control. Your own file of controls is left as it is.

    Example: mturk-pipeline item control campaign.yaml s12 normal
    """
    api.make_control(file, item, answer, task=task, by=by)
    say("Added to the controls.")


@app.command()
def remove_control(file: CampaignFile, item: ItemId, by: By = "") -> None:
    """Make a control from `item control` an item again.

    Example: mturk-pipeline item remove-control campaign.yaml s12
    """
    api.remove_control(file, item, by=by)
    say("It is an item again.")


@app.command()
def example(
    file: CampaignFile,
    item: ItemId,
    answer: Answer,
    why: Annotated[str, typer.Option(help="The reason, for workers.", show_default=False)] = "",
    task: TaskOption = None,
    by: By = "",
) -> None:
    """Show an item and its answer with the instructions.

    Example: mturk-pipeline item example campaign.yaml s12 normal --why "It denies a finding."
    """
    api.make_example(file, item, answer, why, task=task, by=by)
    say("Added to the examples.")
