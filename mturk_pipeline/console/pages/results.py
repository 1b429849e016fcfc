"""Exports, the report, estimates and training. Each is made in the background."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from mturk_pipeline import api
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go
from mturk_pipeline.console.workspace import Job
from mturk_pipeline.errors import PipelineError

FORMATS = {"csv": "CSV", "xlsx": "Excel", "jsonl": "JSON Lines", "parquet": "Parquet", "tsv": "TSV"}
SHAPES = {"conll": "labels.conll", "spacy": "labels.jsonl", "preference": "labels.jsonl"}
MODELS = {"ngram": "Words and phrases", "embedding": "A pretrained encoder"}
CONFIDENCES = {
    "not": "All votes",
    "somewhat": "Somewhat or very confident",
    "very": "Very confident",
}
_REPORT_POLICY = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def results(visit: Visit) -> Response:
    first = api.search_items(visit.campaign.source, limit=1).items
    return visit.page(
        "results.html",
        formats=FORMATS,
        models=MODELS,
        usual_model="ngram" if any(each.item.text for each in first) else "embedding",
        confidences=CONFIDENCES,
        names_documents=any(each.item.document for each in first),
    )


def export_labels(visit: Visit) -> Response:
    source, name = visit.campaign.source, table_name(visit, "labels")
    options = _options(visit) | _flags(visit, "include_disputed", "exact")
    options["method"] = visit.text("method") or None
    test_share, has_card = visit.whole_number("test_percent") / 100, bool(visit.text("card"))
    shape = visit.text("shape") and _choice(visit, "shape", SHAPES)
    if shape and (test_share or has_card):
        raise PipelineError("A test set and a data card go only with a plain table.")

    def write(folder: Path) -> tuple[str, ...]:
        if shape:
            return api.export_as(source, shape, folder / SHAPES[shape], **options).notes
        card = folder / "card.md" if has_card else None
        made = api.export(
            source, folder / name, card=card, test_share=test_share or None, **options
        )
        return made.notes

    return begin(visit, "The training set", write)


def export_votes(visit: Visit) -> Response:
    source, name = visit.campaign.source, table_name(visit, "votes")
    options = _options(visit) | _flags(visit, "worker_ids", "text", "names", "answers", "exact")
    return begin(
        visit, "The votes", lambda to: api.export_votes(source, to / name, **options).notes
    )


def export_documents(visit: Visit) -> Response:
    source, name = visit.campaign.source, table_name(visit, "documents")
    options = _options(visit) | _flags(visit, "evidence", "exact")
    options["any_label"] = visit.text("any_label").strip() or None
    return begin(
        visit,
        "Labels by document",
        lambda to: api.export_documents(source, to / name, **options).notes,
    )


def report(visit: Visit) -> Response:
    source = visit.campaign.source

    def write(folder: Path) -> None:
        api.report(source, folder / "report.html")

    return begin(visit, "The report", write)


def estimate(visit: Visit) -> Response:
    file, task = visit.campaign.file, visit.text("task") or None
    return begin(visit, _titled("Estimates", task), lambda _: api.estimate(file, task=task))


def train(visit: Visit) -> Response:
    source, options = visit.campaign.source, _options(visit) | _flags(visit, "include_disputed")
    model = _choice(visit, "model", MODELS)
    return begin(
        visit,
        _titled("Training", options["task"]),
        lambda to: api.train(source, to / "model.json", model=model, **options),
    )


def job(visit: Visit) -> Response:
    found = _job(visit)
    kinds = {
        "training": api.Training,
        "estimates": api.Estimates,
        "outcome": api.Outcome,
        "notes": tuple,
    }
    shown = {
        name: found.result if isinstance(found.result, kind) else None
        for name, kind in kinds.items()
    }
    return visit.page("job.html", job=found, **shown)


def job_file(visit: Visit) -> Response:
    found = _job(visit)
    if not (found.is_done and (path := found.files().get(visit.request.path_params["name"]))):
        raise HTTPException(404, "There is no such file.")
    if path.suffix == ".html" and visit.text("view"):
        return FileResponse(path, headers={"Content-Security-Policy": _REPORT_POLICY})
    return FileResponse(path, filename=path.name)


def begin(visit: Visit, title: str, work: Callable[[Path], Any]) -> Response:
    return go(visit.workspace.begin(title, visit.campaign, work))


def table_name(visit: Visit, stem: str) -> str:
    return f"{stem}.{_choice(visit, 'format', FORMATS)}"


def _titled(title: str, question: str | None) -> str:
    return f"{title} for {question}" if question else title


def _job(visit: Visit) -> Job:
    if found := visit.workspace.jobs.get(visit.request.path_params["job"]):
        return found
    raise HTTPException(404, "This result went with the console that made it. Make it again.")


def _choice(visit: Visit, name: str, choices: dict[str, str]) -> str:
    if (chosen := visit.text(name) or next(iter(choices))) not in choices:
        raise PipelineError(f"The {name} is one of {', '.join(choices)}.")
    return chosen


def _options(visit: Visit) -> dict[str, Any]:
    level = _choice(visit, "min_confidence", CONFIDENCES)
    return {"task": visit.text("task") or None, "min_confidence": level}


def _flags(visit: Visit, *names: str) -> dict[str, Any]:
    return {name: bool(visit.text(name)) for name in names}


ROUTES = [
    Page("GET", f"{CAMPAIGN}/results", results),
    Page("POST", f"{CAMPAIGN}/results/labels", export_labels),
    Page("POST", f"{CAMPAIGN}/results/votes", export_votes),
    Page("POST", f"{CAMPAIGN}/results/documents", export_documents),
    Page("POST", f"{CAMPAIGN}/results/report", report),
    Page("POST", f"{CAMPAIGN}/results/estimate", estimate),
    Page("POST", f"{CAMPAIGN}/results/train", train),
    Page("GET", f"{CAMPAIGN}/jobs/{{job}}", job),
    Page("GET", f"{CAMPAIGN}/jobs/{{job}}/{{name}}", job_file),
]
