"""The commands that come before a run: `demo`, `init`, `check`, `preview` and `catalogue`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mturk_pipeline import api
from mturk_pipeline.cli.logs import start_logging
from mturk_pipeline.cli.options import AsJson, CampaignFile, TaskOption, option
from mturk_pipeline.cli.output import print_json, print_table, say, say_notes
from mturk_pipeline.cli.signals import interruption
from mturk_pipeline.messages import count_of, listing
from mturk_pipeline.money import SIGNS, usd

if TYPE_CHECKING:
    from mturk_pipeline.api.demonstrating import DemoLabels

TaskType = Annotated[
    str,
    option("TYPE", "classify, multilabel, spans, pairwise, text, score, rank or compare."),
]


def demo(
    folder: Annotated[
        Path | None,
        typer.Option("--dir", metavar="DIR", help="Where to write. By default, a new folder here."),
    ] = None,
    task: TaskType = "classify",
    items: Annotated[
        int | None, option("N", "By default, 700 sentences, 57 images or 60 reviews.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole job on an example campaign, with a simulated crowd. It spends nothing.

    Example: mturk-pipeline demo --task rank
    """
    with interruption() as interrupt:
        start_logging()
        done = api.demo(folder, task, items=items, on_step=say, interrupt=interrupt)
    if as_json:
        print_json(done)
    else:
        _print_demo(done)


def _print_demo(done: "api.Demo") -> None:

    print(
        f"\n{done.workers} simulated workers did {done.assignments:,} assignments, "
        f"for {usd(done.spent_cents)} of pretend money.\n"
    )
    rows = [(f"Labels by {each.task}", _quality(each, done.items)) for each in done.labels]
    if done.model_accuracy is not None:
        rows.append(("Classifier", f"{done.model_accuracy:.1%} right on the controls"))
    files = {"Training set": done.export, "Model": done.model, "Report": done.report}
    print_table([*rows, *((name, path) for name, path in files.items() if path)])
    campaign = shlex.quote(str(done.campaign))
    print("\nTo start a campaign of your own: mturk-pipeline init my-study")
    print(f"To open this one in your browser: mturk-pipeline console {campaign}")


def _quality(labels: "DemoLabels", items: int) -> str:
    settled = f"{labels.labelled} of {items} items settled"
    if labels.accuracy is not None:
        return f"{settled}, {labels.accuracy:.1%} of them right"
    if labels.f1 is not None:
        return f"{settled}, with a mean F1 of {labels.f1:.2f} against the truth"
    if labels.spearman is not None:
        return f"{settled}, with a rank correlation of {labels.spearman:.2f} to the truth"
    return settled


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write the campaign.")],
    task: TaskType = "classify",
    items: Annotated[
        Path | None, option("PATH", "Your items: a table, an image folder or a tool's results.")
    ] = None,
    documents: Annotated[
        Path | None, option("PATH", "Or documents to split: a table, or a folder of files.")
    ] = None,
    components: Annotated[
        Path | None, option("FILE", "What to look for in them: a table of component,terms.")
    ] = None,
    controls: Annotated[Path | None, option("FILE", "Your table of experts' labels.")] = None,
    title: Annotated[str | None, option("TEXT", "The question that workers are asked.")] = None,
    instructions: Annotated[str | None, option("TEXT", "How they should decide.")] = None,
    label: Annotated[
        list[str] | None, option("NAME", "A label, once for each. By default, the controls' own.")
    ] = None,
    text_column: Annotated[str | None, option("HEADER", "Where your sentences are.")] = None,
    label_column: Annotated[str | None, option("HEADER", "Where your experts' labels are.")] = None,
    budget: Annotated[str | None, option("DOLLARS", "The most to spend. By default, 100.")] = None,
    reward: Annotated[str | None, option("DOLLARS", "Pay for a HIT. By default, 0.10.")] = None,
    workers: Annotated[
        int | None, option("N", "How many people will vote. Each gets a personal link.")
    ] = None,
    share: Annotated[
        bool, typer.Option("--share", help="Let colleagues on your network reach the site.")
    ] = False,
) -> None:
    """Write a commented campaign, for your own files or with sample ones.

    Example: mturk-pipeline init study --items sentences.xlsx --controls labels.xlsx --share
    """
    new = api.init(
        folder,
        task,
        items=items,
        documents=documents,
        components=components,
        controls=controls,
        title=title,
        instructions=instructions,
        labels=label or (),
        text_column=text_column,
        label_column=label_column,
        budget=budget,
        reward=reward,
        workers=workers,
        share=share,
    )
    labels = f", labelled {listing(new.labels)}" if new.controls and new.labels else ""
    counts = f"{count_of(new.items, 'item')} and {count_of(new.controls, 'control')}{labels}"
    say(f"Wrote {new.file}: {counts}.")
    say_notes(new.notes)
    file = shlex.quote(str(new.file))
    if new.batch:
        options = [
            each for pair in new.batch_columns.items() for each in ("--column", "=".join(pair))
        ]
        options += ["--task", new.batch_task] if new.batch_task else []
        say("\nTo take in its votes:")
        say(f"  mturk-pipeline import {file} {shlex.join([str(new.batch), *options])}")
        return
    say("\nRead it, and make its title and instructions your own. Then:")
    say(f"  mturk-pipeline check {file}    estimates the cost")
    links = f"{count_of(workers, 'personal link')}, one each" if workers else "the link for workers"
    say(f"  mturk-pipeline run {file}      prints {links}")
    if share:
        say("\nThe site is not encrypted, so it answers only this computer and private networks.")
        say("To reach anyone else, set 'tls' in the file, or put a TLS proxy in front.")


def check(file: CampaignFile, as_json: AsJson = False) -> None:
    """Validate everything, and estimate cost and hourly pay. Spends nothing.

    Example: mturk-pipeline check campaign.yaml
    """
    found = api.check(file)
    if as_json:
        print_json(found)
        return
    place = found.prolific
    sign = SIGNS[place.currency if place else "USD"]
    cost = f"about {sign}{found.likely_cost:,} ({sign}{found.least_cost:,} to "
    cost += f"{sign}{found.most_cost:,})"
    controls = f"{found.controls:,}"
    if found.hits_before_a_repeat:
        controls += f"; a worker will meet one again after about {found.hits_before_a_repeat} HITs"
    print_table(
        [
            ("Campaign", f"{found.name} is ready to run"),
            ("Items", f"{found.items:,} in {found.hits:,} HITs"),
            ("Controls", controls),
            ("Cost", f"{cost}, within a budget of {sign}{found.budget:,}"),
            ("Hourly pay", f"about {sign}{found.hourly_pay:,}" if found.hourly_pay else "none"),
            *([("Prolific", place.describe())] if place else []),
        ]
    )
    for reason in found.held:
        say(f"Held: {reason}")
    say_notes(found.notes)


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
    import tempfile
    import webbrowser

    if out is None and not sys.stdout.isatty():
        print(api.preview(file, task=task).html)
        return
    path = out or Path(tempfile.mkdtemp(prefix="mturk-pipeline-")) / "preview.html"
    api.preview(file, path, task=task)
    opened = out is None and webbrowser.open(path.as_uri())
    say(f"Opened {path}" if opened else f"Wrote {path}. Open it in a browser.")


def catalogue(
    language: Annotated[str, typer.Argument(metavar="CODE", help="Such as it, or pt-BR.")],
    folder: Annotated[Path, typer.Argument(help="The campaign's folder.")] = Path(),
) -> None:
    """Write CODE.po, in which to translate or reword what workers see.

    Example: mturk-pipeline catalogue it study
    """
    made = api.catalogue(language, folder)
    left = f", with {count_of(made.untranslated, 'text')} to translate" if made.untranslated else ""
    say(f"Wrote {made.path}{left}. Edit its msgstr lines, and set task.language to {language}.")
