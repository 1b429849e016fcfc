"""The example campaigns, at full size for `demo` and as small samples for `init`."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mturk_pipeline.campaign.loading import DEFAULT_FILE
from mturk_pipeline.campaign.settings import TaskSettings
from mturk_pipeline.crowd.clumps import LEAST, MOST, write_image
from mturk_pipeline.crowd.reviews import reviews
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import read_table
from mturk_pipeline.files.writing import write_table
from mturk_pipeline.questions.base import Question
from mturk_pipeline.resources import bundled

IMAGE_TASKS = ("score", "rank", "compare")
REVIEW_TASKS = ("multilabel", "spans", "pairwise", "text")
TASK_TYPES = ("classify", *IMAGE_TASKS, *REVIEW_TASKS)
FRAMES = 5
# A question type on its own can buy more votes in a demo's time than one of three can.
POLICY_ALONE = {
    "score": {"min_votes": 18, "max_votes": 27},
    "rank": {"min_votes": 2, "comparisons": 44},
}


def example_settings(task: str) -> dict[str, Any]:
    """Sentences for `classify`, images for matters of degree, and reviews for the rest."""
    if task not in TASK_TYPES:
        raise PipelineError(
            f"There is no question type {task!r}. Use one of {', '.join(TASK_TYPES)}."
        )
    if task in REVIEW_TASKS:
        question = _review_question(task)
        lone = question.model_dump(include={"type", "title", "instructions", "labels"})
        controls = {} if question.has_consensus else {"controls": None}
        return _bundled_settings("reviews") | {"task": lone} | controls
    settings = _bundled_settings("clumpiness" if task in IMAGE_TASKS else "ear-findings")
    settings["task"]["type"] = task
    settings["policy"] |= POLICY_ALONE.get(task, {})
    return settings


def write_example_data(folder: Path, task: str, *, items: int, seed: int = 0) -> None:
    """Write items.csv, controls.csv, the items' truth.csv and any images."""
    if task == "classify":
        _write_sentences(folder, items)
    elif task in REVIEW_TASKS:
        _write_reviews(folder, _review_question(task), items, seed)
    else:
        # Three stacks side by side are hard to compare, so only scores get stacks.
        _write_images(folder, items, FRAMES if task == "score" else 1, np.random.default_rng(seed))


def sample_note(task: str) -> str:
    if task in IMAGE_TASKS:
        return "The sample images are drawings. Put your own in their place."
    if task in REVIEW_TASKS:
        return "The sample reviews are generated. Put your own in their place."
    return "The sample sentences are synthetic and model-labelled. Put your own in their place."


def _bundled_settings(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load((bundled("config") / name / DEFAULT_FILE).read_text("utf-8")))


def _review_question(task: str) -> Question:
    questions = TaskSettings.model_validate(_bundled_settings("reviews")["task"]).questions
    return next(question for question in questions if question.type == task)


def _write_reviews(folder: Path, question: Question, items: int, seed: int) -> None:
    """Without a consensus there is no truth, and so no controls."""
    rows, truths = [], []
    for number, review in enumerate(reviews(items + items // 2, seed), 1):
        pair = review.pair if question.columns else {}
        rows.append({"id": f"r{number}", "text": review.text, **pair})
        truths.append(question.as_field(review.truths.get(question.name, "")))
    write_table(list(rows[0]), [list(row.values()) for row in rows[:items]], folder / "items.csv")
    if question.has_consensus:
        labelled = [[*row.values(), truth] for row, truth in zip(rows, truths, strict=True)]
        known = [(row[0], row[-1]) for row in labelled[:items]]
        write_table(("id", "label"), known, folder / "truth.csv")
        write_table([*rows[0], "label"], labelled[items:], folder / "controls.csv")


def _write_sentences(folder: Path, items: int) -> None:
    source = bundled("config") / "ear-findings"
    for name, rows in (("items.csv", items), ("truth.csv", items), ("controls.csv", items // 2)):
        table = read_table(source / name)
        write_table(table.header, [row for _, row in islice(table, rows)], folder / name)


def _write_images(folder: Path, items: int, frames: int, rng: np.random.Generator) -> None:
    """As in the paper, there is one control for each point of the scale."""
    for example in example_settings("score")["task"]["examples"]:
        write_image((folder / example["image"]).with_suffix(""), int(example["label"]), 1, rng)
    values = [*np.linspace(LEAST, MOST, items).round(2).tolist(), *range(LEAST, MOST + 1)]
    item_rows: list[tuple[str, str, float]] = []
    control_rows: list[tuple[str, str, float]] = []
    for number, index in enumerate(rng.permutation(len(values)).tolist(), 1):
        path = write_image(folder / "images" / f"cell-{number:02}", values[index], frames, rng)
        row = (path.stem, path.relative_to(folder).as_posix(), values[index])
        (item_rows if index < items else control_rows).append(row)
    write_table(("id", "image"), [row[:2] for row in item_rows], folder / "items.csv")
    write_table(("id", "label"), [row[::2] for row in item_rows], folder / "truth.csv")
    write_table(("id", "image", "label"), control_rows, folder / "controls.csv")
