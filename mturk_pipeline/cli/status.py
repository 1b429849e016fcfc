"""The commands `status` and `workers`."""

from collections import Counter
from typing import TYPE_CHECKING, Annotated

from mturk_pipeline import api
from mturk_pipeline.cli.options import AsJson, CampaignFile, option
from mturk_pipeline.cli.output import print_json, print_table, say, say_notes
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import SIGNS

if TYPE_CHECKING:
    from mturk_pipeline.results.models import ModelStatus

SOURCES = {
    "people": "from people alone",
    "model": "from models alone",
    "both": "from people and models",
}


def status(file: CampaignFile, as_json: AsJson = False) -> None:
    """Show progress, spending and workers.

    Example: mturk-pipeline status campaign.yaml --json
    """
    found = api.status(file)
    if as_json:
        print_json(found)
        return
    polled = (
        f"last polled {found.polled_at:%Y-%m-%d %H:%M:%S} UTC" if found.polled_at else "not run"
    )
    items = {
        each: getattr(found, each)
        for each in ("settled", "disputed", "unclear", "posted", "waiting", "held")
    }
    sign = SIGNS[found.currency]
    hourly = f"; {sign}{found.hourly_pay:,} an hour" if found.hourly_pay else ""
    spent = f"{sign}{found.spent:,} of {sign}{found.budget:,}"
    rows = [
        ("Campaign", f"{found.name}: {found.outcome}, {polled}"),
        ("Items", f"{found.items:,}: {_counts(items)}"),
        ("Votes", f"{found.votes:,} on items, {found.control_votes:,} on controls"),
        (
            "HITs",
            f"{found.open_hits:,} open; {count_of(found.assignments, 'assignment')} submitted",
        ),
        ("Workers", f"{found.workers:,}, with {found.excluded_workers:,} excluded{hourly}"),
        ("Spent", f"{spent}; {sign}{found.reserved:,} more reserved"),
        *(("Model", _model_row(each, sign)) for each in found.models),
    ]
    for name, sources in found.sources_by_question.items():
        which = f"{name}: " if len(found.sources_by_question) > 1 else ""
        if counts := _counts({SOURCES[each]: n for each, n in sources.items()}):
            rows.append(("Labels", which + counts))
    if found.accuracy:
        which = f"{found.accuracy_question}: " if found.accuracy_question else ""
        rows += [(title, which + text) for title, text in _accuracy_rows(found.accuracy)]
    if found.prolific:
        rows.append(("Prolific", found.prolific.describe()))
    print_table(rows)
    say_notes(found.notes)


def workers(
    file: CampaignFile,
    exclude: Annotated[
        list[str] | None,
        option("WORKER", "Stop counting their votes, and give them no more HITs."),
    ] = None,
    restore: Annotated[list[str] | None, option("WORKER", "Let this worker in again.")] = None,
    as_json: AsJson = False,
) -> None:
    """List each worker's weight, accuracy, speed and pay, or exclude or restore one.

    Example: mturk-pipeline workers campaign.yaml --exclude A1B2C3D4E5F6G7
    """
    from mturk_pipeline.api.opening import find
    from mturk_pipeline.campaign.prolific import WITHOUT_PROLIFICS_CHARGES

    campaign = find(file).campaign
    for worker in exclude or ():
        api.exclude_worker(file, worker)
    for worker in restore or ():
        api.restore_worker(file, worker)
    if exclude or restore:
        say("The daemon tells the marketplace at its next poll.")
    found = api.list_workers(file)
    if campaign.prolific:
        say(WITHOUT_PROLIFICS_CHARGES)
    if as_json:
        print_json(found)
        return
    _print_workers(found, SIGNS[campaign.currency])


def _print_workers(found: "list[api.Worker]", sign: str) -> None:
    namesakes = Counter(worker.name for worker in found if worker.name)
    header = ["Worker", "Weight", "Controls", "Accuracy (95%)", "HITs", "Seconds", "Pay", "Hourly"]
    rows = [list(_worker_row(worker, sign)) for worker in found]
    if namesakes:
        header.insert(0, "Name")
        rows = [[worker.name or "-", *row] for worker, row in zip(found, rows, strict=True)]
    print_table(rows, header=(*header, "Standing"))
    say_notes(
        f"{count} workers are called {name!r}. If they are one person, "
        "`market merge` makes only their first answers count."
        for name, count in namesakes.items()
        if count > 1
    )


def _accuracy_rows(accuracy: "api.LabelAccuracy") -> list[tuple[str, str]]:
    rows = []
    if accuracy.settled:
        basis = f"estimated from the votes and {accuracy.controls:,} controls"
        rows.append(("Accuracy", f"{accuracy.settled} of the settled labels, {basis}"))
    if accuracy.overall and (accuracy.target or not accuracy.settled):
        target = f"; the target is {accuracy.target:.1%}" if accuracy.target else ""
        rows.append(("All labels", f"{accuracy.overall}{target}"))
    if accuracy.audit:
        rows.append(("Audit", f"{accuracy.audit} of {accuracy.audit.labels:,} labels checked"))
    return rows


def _model_row(model: "ModelStatus", sign: str) -> str:
    given = f"{model.answers:,} answers, {model.abstentions:,} abstentions"
    return f"{model.name}: {given}" + (f"; {sign}{model.spent:,} spent" if model.spent else "")


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)


def _worker_row(worker: "api.Worker", sign: str) -> tuple[object, ...]:
    accuracy = "-"
    if worker.accuracy is not None:
        accuracy = (
            f"{worker.accuracy:.0%} ({worker.accuracy_low:.0%} to {worker.accuracy_high:.0%})"
        )
    return (
        worker.id,
        "-" if worker.weight is None else f"{worker.weight:.3f}",
        worker.controls,
        accuracy,
        worker.assignments,
        "-" if worker.seconds_per_assignment is None else f"{worker.seconds_per_assignment:.0f}",
        f"{sign}{worker.pay:,}",
        "-" if worker.hourly_pay is None else f"{sign}{worker.hourly_pay:,}",
        worker.standing,
    )
