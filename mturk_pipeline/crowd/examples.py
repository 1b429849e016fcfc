"""The example campaigns, at full size for `demo` and as small samples for `init`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from mturk_pipeline.campaign.loading import DEFAULT_FILE
from mturk_pipeline.campaign.settings import TaskSettings
from mturk_pipeline.crowd.clumps import LEAST, MOST, write_image
from mturk_pipeline.crowd.reviews import MOST_REVIEWS, reviews
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.tables import read_table
from mturk_pipeline.files.writing import write_table
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.registry import question_type
from mturk_pipeline.resources import bundled

FRAMES = 5


@dataclass(frozen=True, slots=True, kw_only=True)
class ExampleCampaign:
    settings: dict[str, Any]
    # Writes items.csv, controls.csv, truth.csv and any images, given a folder and how many items.
    write_data: Callable[[Path, int], None]
    # What its items are, and what `init` says about them.
    description: str
    note: str
    # The fewest, usual and most items in a demo. Those of sentences and images are the papers'.
    sizes: tuple[int, int, int]
    has_images: bool = False
    has_classifier: bool = False


def example_for(task: str) -> ExampleCampaign:
    makers: dict[str, Callable[[str], ExampleCampaign]] = {
        "classify": _sentences,
        # A type on its own can buy more votes in a demo's time than one of three can. Only scores
        # get stacks of frames, because three stacks side by side are hard to compare.
        "score": partial(_images, frames=FRAMES, min_votes=18, max_votes=27),
        "rank": partial(_images, min_votes=2, comparisons=44),
        "compare": _images,
        **dict.fromkeys(["multilabel", "spans", "pairwise", "text"], _reviews),
    }
    if task not in makers:
        question_type(task)  # refuses a name that is no type at all
        raise PipelineError(
            f"There is no sample campaign for {task!r}. Give `init` your own with --items."
        )
    return makers[task](task)


def _sentences(task: str) -> ExampleCampaign:
    settings = _bundled_settings("ear-findings")
    settings["task"]["type"] = task
    return ExampleCampaign(
        settings=settings,
        write_data=_write_sentences,
        description="synthetic, model-labelled sentences",
        note="The sample sentences are synthetic and model-labelled. Put your own in their place.",
        sizes=(20, 700, 700),
        has_classifier=True,
    )


def _images(task: str, frames: int = 1, **policy: int) -> ExampleCampaign:
    settings = _bundled_settings("clumpiness")
    settings["task"]["type"] = task
    settings["policy"] |= policy
    return ExampleCampaign(
        settings=settings,
        write_data=partial(_write_images, frames=frames),
        description="generated images",
        note="The sample images are drawings. Put your own in their place.",
        sizes=(8, 57, 700),
        has_images=True,
    )


def _reviews(task: str) -> ExampleCampaign:
    settings = _bundled_settings("reviews")
    question = {q.type: q for q in TaskSettings.model_validate(settings["task"]).questions}[task]
    settings["task"] = question.model_dump(include={"type", "title", "instructions", "labels"})
    return ExampleCampaign(
        settings=settings if question.has_consensus else settings | {"controls": None},
        write_data=partial(_write_reviews, question=question),
        description="generated reviews",
        note="The sample reviews are generated. Put your own in their place.",
        sizes=(12, 60, MOST_REVIEWS * 2 // 3),
    )


def _bundled_settings(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load((bundled("config") / name / DEFAULT_FILE).read_text("utf-8")))


def _write_reviews(folder: Path, items: int, question: Question) -> None:
    """Without a consensus there is no truth, and so no controls."""
    rows, truths = [], []
    for number, review in enumerate(reviews(items + items // 2, seed=0), 1):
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


def _write_images(folder: Path, items: int, frames: int) -> None:
    """As in the paper, there is one control for each point of the scale."""
    rng = np.random.default_rng(0)
    for example in _bundled_settings("clumpiness")["task"]["examples"]:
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
