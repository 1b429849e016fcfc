"""Make a campaign from uploaded files, write its questions, and check it."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import zip_longest
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile
from starlette.responses import Response

from mturk_pipeline import api
from mturk_pipeline.console.uploads import new_folder, save, save_one, visible
from mturk_pipeline.console.visits import CAMPAIGN, Page, Visit, go, money, sandboxed
from mturk_pipeline.console.workspace import ON_THE_NETWORK
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.messages import count_of
from mturk_pipeline.questions.base import Question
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
# The keys that a type has, beside those that all have. Its form shows only these.
TYPE_KEYS = {
    "classify": ("labels", "cant_tell"),
    "multilabel": ("labels", "cant_tell"),
    "spans": ("labels", "cant_tell"),
    "score": ("scale", "cant_tell"),
    "rank": ("scale",),
    "pairwise": ("cant_tell",),
    "text": (),
}
# The parts of a form that each type shows: its keys, and these.
TYPE_PARTS = TYPE_KEYS | {
    "score": (*TYPE_KEYS["score"], "range"),
    "pairwise": (*TYPE_KEYS["pairwise"], "sides"),
}
SCALE_KEYS = ("min", "max", "low", "high")
QUESTION_FIELDS = ("name", "type", "title", "labels", "required", "cant_tell", *SCALE_KEYS)
ROLES = {
    "text": "Text to judge",
    "id": "Id",
    "image": "Image",
    "context": "Passage around it",
    "component": "What it is judged for",
    "document": "Document",
}
FIELDS = {
    "task.title": "Title",
    "task.instructions": "Instructions",
    "hit.reward": "Pay for a HIT",
    "hit.items": "Items in a HIT",
    "hit.seconds_per_item": "Seconds for an item",
    "policy.min_votes": "Votes at first",
    "policy.max_votes": "Votes at most",
}
# As refusals name them.
OTHER_FIELDS = {
    "task.questions.name": "Name in the export",
    "task.labels": "Labels",
    "task.type": "Type",
    "max_votes": "Votes at most",
}
# The only keys that a page may set, beside the questions. None of them names a file or a secret.
KEYS = (*FIELDS, *(f"columns.{role}" for role in ROLES))


def new_form(visit: Visit) -> Response:
    return visit.page("new.html", types=TYPES, type_keys=TYPE_PARTS)


def create(visit: Visit) -> Response:
    if not (files := visible(visit.uploads("files"))):
        raise PipelineError("Choose the files to label.")
    task, controls = visit.text("type"), visit.uploads("controls")
    labels = _lines(visit.text("labels")) if "labels" in TYPE_KEYS.get(task, ()) else []
    if len(labels) == 1:
        labels = _lines(re.sub("[,;]", "\n", labels[0]))
    if question_type(task).fewest_labels == 2 and len(labels) < 2 and not controls:
        raise PipelineError("Workers need two labels or more to choose from. Write one to a line.")
    with new_folder(visit.workspace.home, visit.text("name")) as folder:
        own: dict[str, Any] = _save_items(files, visit.text("kind"), folder)
        if "documents" in own and (components := visit.uploads("components")):
            own["components"] = save_one(components, folder / UPLOADS / "components", "components")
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
        if visit.text("share"):
            api.change_settings(made.file, {"listen": ON_THE_NETWORK})
        api.require_own_images(made.file)
        api.store_items(made.file)
    campaign = visit.workspace.add(made.file)
    read = f"Read {count_of(made.items, 'item')} and {count_of(made.controls, 'control')}."
    return go(f"{campaign.url}/settings", visit.reworded(" ".join([read, *made.notes])))


def _save_items(files: list[UploadFile], kind: str, folder: Path) -> dict[str, Path]:
    """By its keyword of `init`. Files that can be of only one kind need not be announced as it."""
    kinds = set(map(_kind_of, files))
    # A lone text file is also a list of sentences.
    is_list = len(files) == 1 and str(files[0].filename).lower().endswith(".txt")
    if kinds == {"images"} or (kinds == {"documents"} and not is_list):
        (kind,) = kinds
    if kind == "images":
        return {"items": save(files, folder / "images")[0].parent}
    if kind == "documents" and "documents" in kinds:
        return {"documents": save(files, folder / "documents")[0].parent}
    table = save_one(files, folder / UPLOADS, "the table")
    return {"documents" if kind == "documents" else "items": table}


def _kind_of(file: UploadFile) -> str:
    if str(file.content_type).startswith("image/"):
        return "images"
    return (
        "documents" if str(file.filename).lower().endswith((".docx", ".pdf", ".txt")) else "table"
    )


def settings_form(visit: Visit) -> Response:
    campaign = api.settings_of(visit.campaign.source)
    values = {key: _value(campaign, key) for key in KEYS}
    return visit.page(
        "settings.html",
        values=values,
        questions_seen=_digest_of_questions(campaign),
        columns=api.item_columns(campaign),
        fields=FIELDS,
        roles=ROLES,
        types=TYPES,
        type_keys=TYPE_PARTS,
    )


def save_settings(visit: Visit) -> Response:
    file = visit.campaign.file
    before = api.settings_of(file)
    changes = dict(_changes(visit, before))
    api.require_own_images(tried := try_changes(file, changes))
    status = api.overview(file).status
    # Before it runs, Start asks. A campaign for volunteers has started without that question.
    if tried.hit.reward > before.hit.reward and status.polled_at:
        pay, limit = (money(each, tried.currency) for each in (tried.hit.reward, tried.budget))
        visit.confirm(f"Pay {pay} for a HIT, and let '{tried.name}' spend up to {limit} in all?")
    with _naming_fields(file):
        api.change_settings(file, changes)
    following = f"{visit.campaign.url}/review?queue=unposted" if visit.text("next") else ""
    if (lost := status.controls - api.overview(file).status.controls) > 0:
        unfit = f"This leaves out {count_of(lost, 'control')} that you labelled before the change."
        return go(say=f"Saved. {unfit} Undo it to have them back, or label controls anew.")
    return go(following, "Saved." if changes or following else "Nothing has changed.")


def preview(visit: Visit) -> Response:
    """Of the form as it stands, saved or not."""
    try:
        file = visit.campaign.file
        campaign = try_changes(file, dict(_changes(visit, api.settings_of(file))))
        api.require_own_images(campaign)
        return sandboxed(api.preview(campaign).html)
    except PipelineError as error:
        return sandboxed(bytes(visit.page("no_preview.html", message=str(error)).body).decode())


def check(visit: Visit) -> Response:
    try:
        found, problem = api.check(visit.campaign.file), None
    except PipelineError as error:
        found, problem = None, str(error)
    return visit.page("check.html", found=found, problem=problem)


def try_changes(file: Path, changes: dict[str, Any]) -> api.Campaign:
    with _naming_fields(file):
        return api.try_settings(file, changes)


@contextmanager
def _naming_fields(file: Path) -> Iterator[None]:
    """A refusal names the form's fields, and no line of a file that was never saved."""
    try:
        yield
    except PipelineError as error:
        message = re.sub(rf"(?m)^.*{re.escape(file.name)}(, line \d+)?: ", "", str(error))
        for key, words in (FIELDS | OTHER_FIELDS).items():
            message = re.sub(rf"'?{re.escape(key)}\b'?", f"“{words}”", message)
        raise PipelineError(re.sub("^budget ", "The budget ", message)) from None


def _value(campaign: api.Campaign, key: str) -> str:
    value = reduce(getattr, key.split("."), campaign)
    if value is None:
        return ""
    return f"{value:g}" if isinstance(value, float) else str(value)


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _changes(visit: Visit, campaign: api.Campaign) -> Iterator[tuple[str, Any]]:
    """Only what differs from the page as it was shown, so that another's edit is not undone."""
    for key in KEYS:
        if visit.texts(key) and visit.text(key) != visit.text(f"was.{key}"):
            is_text = key.startswith(("task.", "columns."))
            yield key, visit.text(key).strip() or ("" if is_text else None)
    if (ticked := visit.texts("task.show")) != (was := visit.texts("was.task.show")):
        kept = [each for each in campaign.task.show if each not in {*was, *ticked}]
        yield "task.show", [*kept, *ticked] or None
    now, before = (
        [visit.texts(f"{start}{each}") for each in QUESTION_FIELDS]
        for start in ("question.", "was.question.")
    )
    if now != before:
        if visit.text("questions_seen") not in {"", _digest_of_questions(campaign)}:
            raise api.Conflict("The questions were changed after you opened this page.")
        forms = [dict(zip(QUESTION_FIELDS, each, strict=True)) for each in zip(*now, strict=False)]
        # The page shows the campaign's questions in order, and then a blank one.
        paired = zip_longest(forms, campaign.questions[: len(forms)])
        questions = [_question(form, old) for form, old in paired if form["type"]]
        yield from _question_changes(campaign, questions).items()


def _digest_of_questions(campaign: api.Campaign) -> str:
    return hashlib.sha256(repr(campaign.questions).encode()).hexdigest()


def _question_changes(campaign: api.Campaign, questions: list[dict[str, Any]]) -> dict[str, Any]:
    if not questions:
        raise PipelineError("A campaign needs a question. Choose a type for one.")
    first, *others = questions
    # The short way to write a lone question, for as long as it can say all that was typed.
    short = ("type", "labels", "scale", "cant_tell")
    is_plain = first.keys() <= {"name", *short} and first["name"] == campaign.questions[0].name
    if is_plain and not (others or campaign.task.questions):
        return {f"task.{key}": first.get(key) for key in short}
    if others and not campaign.task.questions:  # or workers would see only its name
        first.setdefault("title", campaign.task.title)
    return {**dict.fromkeys(f"task.{key}" for key in short), "task.questions": questions}


def _question(form: dict[str, str], old: Question | None) -> dict[str, Any]:
    """Keys that the form lacks are kept."""
    typed = {field: text.strip() for field, text in form.items()}
    name, kind = "_".join(typed["name"].split()), typed["type"]
    kept = None if old and old.type == kind else {"instructions"}
    question = old.model_dump(mode="json", include=kept, exclude_defaults=True) if old else {}
    question.pop("name", None)
    scale = question.get("scale", {}) | {key: typed[key] for key in SCALE_KEYS}
    own = {
        "labels": _lines(typed["labels"]),
        "scale": {key: value for key, value in scale.items() if value != ""},
        "cant_tell": typed["cant_tell"] == "yes" or None,
    }
    question |= {key: own[key] for key in TYPE_KEYS.get(kind, ())}
    question |= {"title": typed["title"], "required": None if typed["required"] == "yes" else False}
    given = {key: value for key, value in question.items() if value not in (None, "", [], {})}
    return {"name": name, "type": kind, **given}


ROUTES = [
    Page("GET", "/new", new_form),
    Page("POST", "/new", create, takes_files=True),
    Page("GET", f"{CAMPAIGN}/settings", settings_form),
    Page("POST", f"{CAMPAIGN}/settings", save_settings),
    Page("POST", f"{CAMPAIGN}/preview", preview),
    Page("GET", f"{CAMPAIGN}/check", check),
]
