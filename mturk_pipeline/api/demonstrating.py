"""The whole job on an example campaign, with a simulated crowd."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from statistics import fmean
from threading import Event, Thread

import numpy as np

from mturk_pipeline.api.exporting import export
from mturk_pipeline.api.opening import reading
from mturk_pipeline.api.reporting import report
from mturk_pipeline.api.running import run
from mturk_pipeline.api.starting import adding_to
from mturk_pipeline.api.training import train
from mturk_pipeline.campaign.controls import read_truths
from mturk_pipeline.campaign.loading import DEFAULT_FILE, load_campaign
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.collect.marketplace_backend import Link
from mturk_pipeline.collect.progress import Outcome
from mturk_pipeline.crowd.examples import ExampleCampaign, example_for
from mturk_pipeline.crowd.simulated import Truths, usual_size
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.learn.metrics import correlations
from mturk_pipeline.questions.partial import F1
from mturk_pipeline.records import Item
from mturk_pipeline.results.snapshot import Results, read_results, training_set
from mturk_pipeline.starter.campaign_file import commented_campaign

LABELS, MODEL, REPORT, TRUTH = "labels.csv", "model.json", "report.html", "truth.csv"


@dataclass(frozen=True, slots=True, kw_only=True)
class DemoLabels:
    """How one question's labels compare with the hidden truth, by the measure for its type."""

    task: str
    labelled: int
    accuracy: float | None = None
    spearman: float | None = None
    f1: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Demo:
    items: int
    workers: int
    assignments: int
    spent_cents: int
    labels: tuple[DemoLabels, ...]
    # On the controls. Only sentences get a model.
    model_accuracy: float | None
    campaign: Path
    export: Path
    model: Path | None
    report: Path


def demo(
    folder: str | Path | None = None,
    task: str = "classify",
    *,
    items: int | None = None,
    on_step: Callable[[str], None] = lambda _: None,
    interrupt: Event | None = None,
) -> Demo:
    """Write an example campaign, run it, and export, train and report in the same folder.

    The folder is by default a new one in the working directory. `items` makes the demo smaller.
    """
    example = example_for(task)
    fewest, usual, most = example.sizes
    items = usual if items is None else items
    if not fewest <= items <= most:
        raise PipelineError(f"This demo has {fewest} to {most} items. Change --items.")
    folder = Path(folder or _unused_folder(task))
    campaign = _write_campaign(folder, example, items)
    on_step(f"Publishing {items} {example.description} to a simulated crowd.")
    _run_with_crowd(campaign, folder / TRUTH, _crowd_size(campaign, items), interrupt or Event())
    on_step("Writing the labels and the report.")
    export(campaign, folder / LABELS)
    training = train(campaign, folder / MODEL) if example.has_classifier else None
    report(campaign, folder / REPORT)
    shared = campaign.task.is_comparison
    truths = (
        read_truths(folder / TRUTH, campaign.questions, shared=shared) if campaign.controls else {}
    )
    with reading(campaign) as opened:
        all_results = [read_results(opened.session, campaign, each) for each in campaign.questions]
    efforts = [effort for results in all_results for effort in results.efforts.values()]
    return Demo(
        items=items,
        workers=len(efforts),
        assignments=sum(effort.assignments for effort in efforts),
        spent_cents=sum(results.spent_cents for results in all_results),
        labels=tuple(_scored_against_truth(results, truths) for results in all_results),
        model_accuracy=training.accuracy if training else None,
        campaign=folder / DEFAULT_FILE,
        export=folder / LABELS,
        model=folder / MODEL if training else None,
        report=folder / REPORT,
    )


def _unused_folder(task: str) -> str:
    stem = f"demo-{task}"
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if not os.path.lexists(name))


def _write_campaign(folder: Path, example: ExampleCampaign, items: int) -> Campaign:
    text = commented_campaign(example.settings, has_images=example.has_images)
    with adding_to(folder, also_free=(LABELS, MODEL, REPORT)) as draft:
        example.write_data(draft, items)
        (draft / DEFAULT_FILE).write_text(text, encoding="utf-8")
    return load_campaign(folder)


def _crowd_size(campaign: Campaign, items: int) -> int:
    """A small demo has a smaller crowd, but one that can give any item all its votes."""
    enough = len(campaign.forms) * campaign.policy.max_votes
    return min(usual_size(campaign.questions), max(enough, 2 * items))


def _run_with_crowd(campaign: Campaign, truth: Path, workers: int, over: Event) -> None:
    """Whichever of the daemon and the crowd ends first ends the other."""
    complaints: list[str] = []
    with ExitStack() as crowds:

        def send_crowd(link: Link) -> None:
            options = ["--link", link.url, "--workers", str(workers)]
            options += ["--truth", str(truth)] if truth.exists() else []
            crowds.enter_context(_crowd([campaign.file, *options], over, complaints))

        outcomes = run(campaign, until_done=True, on_link=send_crowd, interrupt=over)
    if outcomes[campaign.name] != Outcome.DONE:
        advice = f"The demo ended early. `mturk-pipeline status {campaign.file}` shows how far."
        raise PipelineError("\n".join([advice, *complaints]))


@contextmanager
def _crowd(arguments: Sequence[str | Path], over: Event, complaints: list[str]) -> Iterator[None]:
    """In a process of its own, because the daemon and the marketplace fill one core."""
    program = [sys.executable, "-m", "mturk_pipeline", "crowd", "simulate", *arguments]
    process = subprocess.Popen(
        program, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )

    def watch() -> None:
        _, errors = process.communicate()
        if process.returncode > 0:
            complaints.extend(f"The crowd said: {line}" for line in errors.splitlines()[-1:])
        over.set()

    watcher = Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        process.terminate()
        watcher.join()


def _scored_against_truth(results: Results, known: Truths) -> DemoLabels:
    question = results.question
    given = known.get(question.name, {}).items()
    truths = question.right_answers([Item(name, truth=truth) for name, truth in given])
    labelled = training_set(results, results.label())
    pairs = [(each.value, truths[each.item.id]) for each in labelled if each.item.id in truths]
    figures = DemoLabels(task=results.question.type, labelled=len(labelled))
    if not pairs:
        return figures
    if not question.is_numeric:
        accuracy = fmean(question.accuracy(*pair) for pair in pairs)
        if question.measure == F1:
            return replace(figures, f1=accuracy)
        return replace(figures, accuracy=accuracy)
    return replace(figures, spearman=correlations(*np.array(pairs).T)[1])
