"""Make a campaign from uploaded files, write its questions, and check it."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.uploads import new_folder, save, save_one
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go, sandboxed
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.questions.registry import question_type

UPLOADS = "uploads"
TYPES = {
    "classify": "Choose one label",
    "multilabel": "Tick any labels",
    "spans": "Mark passages",
    "score": "Give a score",
    "rank": "Put in order",
    "pairwise": "Compare a pair",
    "text": "Write an answer",
}
ROLES = {
    "text": "Text to judge",
    "id": "Id",
    "image": "Image",
    "context": "Passage around it",
    "component": "What it is judged for",
    "document": "Document",
}
# The only keys that a page may set, beside the questions. None of them names a file or a secret.
KEYS = (
    *("task.title", "task.instructions", "hit.reward", "hit.items", "hit.seconds_per_item"),
    *("policy.min_votes", "policy.max_votes", *(f"columns.{role}" for role in ROLES)),
)


def new_form(visit: Visit) -> Response:
    return visit.page("new.html", types=TYPES)


def create(visit: Visit) -> Response:
    kind, files, controls = visit.text("kind"), visit.uploads("files"), visit.uploads("controls")
    if not files:
        raise PipelineError("Choose the files to label.")
    labels, task = _lines(visit.text("labels")), visit.text("type")
    if question_type(task).fewest_labels == 2 and len(labels) < 2 and not controls:
        raise PipelineError("Workers need two labels or more to choose from. Write one to a line.")
    with new_folder(visit.workspace.home, visit.text("name")) as folder:
        own: dict[str, Any] = {}
        if kind == "table":
            own["items"] = save_one(files, folder / UPLOADS, "the table")
        else:
            place = folder / ("documents" if kind == "documents" else "images")
            own["documents" if kind == "documents" else "items"] = save(files, place)[0].parent
        if controls:
            own["controls"] = save_one(controls, folder / UPLOADS / "controls", "the controls")
        made = api.init(
            folder,
            task,
            labels=labels,
            workers=visit.whole_number("workers") or None,
            share=bool(visit.text("share")),
            **own,
        )
        api.require_own_images(made.file)
    notes = [note.replace(str(folder), folder.name) for note in made.notes]
    said = " ".join([f"Read {made.items:,} items and {made.controls:,} controls.", *notes])
    return go(f"{visit.workspace.add(made.file).url}/settings", said)


def settings_form(visit: Visit) -> Response:
    campaign = api.settings_of(visit.campaign.source)
    values = {key: _value(campaign, key) for key in KEYS}
    return visit.page(
        "settings.html", values=values, columns=api.item_columns(campaign), roles=ROLES, types=TYPES
    )


def save_settings(visit: Visit) -> Response:
    file = visit.campaign.file
    changes = dict(_changes(visit, api.settings_of(file)))
    api.require_own_images(api.try_settings(file, changes))
    api.change_settings(file, changes)
    following = f"{visit.campaign.url}/review?queue=unposted" if visit.text("next") else ""
    return go(following, "Saved." if changes else "Nothing has changed.")


def preview(visit: Visit) -> Response:
    """Of the form as it stands, saved or not."""
    try:
        file = visit.campaign.file
        campaign = api.try_settings(file, dict(_changes(visit, api.settings_of(file))))
        api.require_own_images(campaign)
        return sandboxed(api.preview(campaign).html)
    except PipelineError as error:
        return sandboxed(bytes(visit.page("no_preview.html", message=error).body).decode())


def check(visit: Visit) -> Response:
    try:
        found, problem = api.check(visit.campaign.file), None
    except PipelineError as error:
        found, problem = None, str(error)
    return visit.page("check.html", found=found, problem=problem)


def _value(campaign: api.Campaign, key: str) -> str:
    value = reduce(getattr, key.split("."), campaign)
    return f"{value:g}" if isinstance(value, float) else str(value)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _changes(visit: Visit, campaign: api.Campaign) -> Iterator[tuple[str, Any]]:
    """Only what differs from the page as it was shown, so that another's edit is not undone."""
    for key in KEYS:
        if visit.texts(key) and visit.text(key) != visit.text(f"was.{key}"):
            is_text = key.startswith(("task.", "columns."))
            yield key, visit.text(key).strip() or ("" if is_text else None)
    fields = ("name", "type", "title", "labels", "min", "max")
    now, before = (
        [visit.texts(f"{start}{each}") for each in fields]
        for start in ("question.", "was.question.")
    )
    if now != before:
        typed = [dict(zip(fields, each, strict=True)) for each in zip(*now, strict=False)]
        yield from _questions(campaign, [each for each in typed if each["type"]]).items()


def _questions(campaign: api.Campaign, typed: list[dict[str, str]]) -> dict[str, Any]:
    if not typed:
        raise PipelineError("A campaign needs a question. Choose a type for one.")
    known = {(each.name, each.type): each for each in campaign.questions}
    questions = []
    for each in typed:
        name, old = each["name"].strip(), known.get((each["name"].strip(), each["type"]))
        # Keys that the form lacks are kept.
        question = old.model_dump(mode="json", exclude_defaults=True) if old else {}
        bounds = {end: each[end].strip() for end in ("min", "max") if each[end].strip()}
        question |= {"title": each["title"].strip(), "labels": _lines(each["labels"])}
        question["scale"] = question.get("scale", {}) | bounds
        given = {key: value for key, value in question.items() if value not in ("", [], {})}
        questions.append({"name": name, "type": each["type"], **given})
    if len(questions) == 1 and not campaign.task.questions:
        return {f"task.{key}": questions[0].get(key) for key in ("type", "labels", "scale")}
    unused = dict.fromkeys(f"task.{key}" for key in ("type", "labels", "scale", "cant_tell"))
    return {**unused, "task.questions": questions}


ROUTES = [
    Page("GET", "/new", new_form),
    Page("POST", "/new", create, takes_files=True),
    Page("GET", f"{CAMPAIGN}/settings", settings_form),
    Page("POST", f"{CAMPAIGN}/settings", save_settings),
    Page("POST", f"{CAMPAIGN}/preview", preview),
    Page("GET", f"{CAMPAIGN}/check", check),
]
