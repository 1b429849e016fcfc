"""The settings of a new campaign on a user's own files, and any tables prepared from those."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mturk_pipeline.campaign.settings import Columns
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.images import relative
from mturk_pipeline.files.screen_copies import copy_for_the_screen
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.files.writing import write_table
from mturk_pipeline.importers.answers import labels_of, takes_several
from mturk_pipeline.questions.base import Question
from mturk_pipeline.starter.batch_items import find_results
from mturk_pipeline.starter.infer_settings import (
    MOST_CLASSES_GUESSED,
    InferredSettings,
    by_file_name,
    infer_settings,
    scale_for,
)

PREPARED = "prepared-{}.csv"
PREPARED_IMAGES = "prepared-images"
# Labels this short make a better question than the usual one.
LONGEST_CHOICE = 40


def infer_from_files(
    items: Path,
    controls: Path | None,
    named: Columns,
    question: Question,
    labels: Sequence[str],
    *,
    draft: Path,
) -> InferredSettings:
    """Other tools' results, and images that no screen shows, are first written out as tables."""
    given = named.model_dump(exclude_unset=True)
    text, label = given.get("text"), given.get("label")
    # Beside results, a label column is the controls' unless there are none or it is an answer.
    is_answer = controls is None or str(label).startswith(("Answer.", "OUTPUT:"))
    results = known = None
    if controls != items:
        results = find_results(items, question, text=text, label=label if is_answer else None)
    if controls and controls != items:
        known = find_results(controls, question.for_truths, label=label, is_controls=True)
    # A prepared table has our headers, and not the ones that the user named.
    is_prepared = {"text": results, "label": known or (results and is_answer)}
    named = Columns(**{role: header for role, header in given.items() if not is_prepared[role]})
    notes = [note for each in (results, known) if each for note in each.notes]
    if known:
        controls = draft / PREPARED.format("controls")
        write_table(*known.as_controls(), controls, exact=True)
    if results:
        write_table(*results.items, items := draft / PREPARED.format("items"), exact=True)
    elif is_folder(items) and (changes := copy_for_the_screen(items, draft / PREPARED_IMAGES)):
        items, notes = draft / PREPARED_IMAGES, notes + changes
        named = by_file_name(controls, named, items) if controls else named
    voted = labels_of(results.votes.question) if results else ()
    inferred = infer_settings(items, controls, named, question, labels or voted)
    inferred.notes = notes + inferred.notes
    if known:
        inferred.controls_copy = inferred.controls_copy or known.as_controls()
    if results:
        inferred.items_copy = inferred.items_copy or results.items
        inferred.labels, inferred.votes = voted, results.votes
        if question.is_numeric and not question.compares:
            inferred.scale = scale_for(results.votes.votes.numbers().tolist())
        if not labels and len(results.votes.question.classes) > MOST_CLASSES_GUESSED:
            inferred.notes.append(
                f"{results.votes.path} has {len(voted):,} different answers, each taken as a "
                "class. If they are scores, start again with --task score."
            )
    return inferred


def file_settings(
    inferred: InferredSettings, items: Path, controls: Path | None, *, folder: Path, draft: Path
) -> dict[str, Any]:
    settings: dict[str, Any] = {"columns": inferred.columns}
    for key, path, copy in (
        ("items", items, inferred.items_copy),
        ("controls", controls, inferred.controls_copy),
    ):
        name = PREPARED.format(key) if copy else PREPARED_IMAGES
        if copy:
            write_table(*copy, draft / name, exact=True)
        if copy or (key == "items" and (draft / name).exists()):
            settings[key] = name
            inferred.notes.append(f"The campaign reads {folder / name}, made from {path}.")
        elif path and path.parent == draft:
            settings[key] = path.name
        else:
            settings[key] = path and relative(path.resolve(), folder.resolve())
    return settings


def task_settings(
    inferred: InferredSettings, task: str, question: Question, labels: Sequence[str]
) -> dict[str, Any]:
    settings: dict[str, Any] = {"type": task, "title": _usual_title(question)}
    if question.is_numeric:
        return settings | {"labels": labels or ("low", "high"), "scale": inferred.scale}
    if "labels" not in type(question).model_fields:
        return settings
    settings["labels"] = labels = labels or inferred.labels
    if not labels and takes_several(question):
        raise PipelineError(
            "Workers need labels to choose from. Give --controls that have them, "
            "or --label once for each."
        )
    if len(labels) < 2 and not takes_several(question):
        raise PipelineError(
            "Workers need two labels or more to choose from. Give --controls that have them, "
            "or --label once for each. To put items in order instead, add --task rank."
        )
    if not takes_several(question) and len(choice := " or ".join(labels)) <= LONGEST_CHOICE:
        settings["title"] = f"{choice[0].upper()}{choice[1:]}?"
    return settings


def _usual_title(question: Question) -> str:
    titles = {
        "Put them in order": question.compares,
        "Where on the scale is it?": question.is_numeric,
        "Mark the words that fit a label": question.needs_text,
        "Which labels fit?": takes_several(question),
        "Which is better?": question.columns,
        "Write your answer": not question.has_consensus,
    }
    return next((title for title, fits in titles.items() if fits), "Which label fits?")
