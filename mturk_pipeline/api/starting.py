"""Start a campaign, on sample data or on a user's own files."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mturk_pipeline.campaign.from_values import class_types_of, save_table
from mturk_pipeline.campaign.inputs import read_inputs
from mturk_pipeline.campaign.loading import DEFAULT_FILE, load_campaign
from mturk_pipeline.campaign.settings import MOST_PERSONAL_LINKS, Columns, PolicySettings
from mturk_pipeline.crowd.examples import example_for
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.cell_types import ColumnTypes, cell_text
from mturk_pipeline.files.images import relative
from mturk_pipeline.files.tables import TableSource, path_of, read_table
from mturk_pipeline.files.writing import output_folder
from mturk_pipeline.messages import count_of
from mturk_pipeline.money import without_sign
from mturk_pipeline.questions.base import Question
from mturk_pipeline.questions.compare import COMPARE
from mturk_pipeline.questions.registry import question_type
from mturk_pipeline.questions.score import Score
from mturk_pipeline.starter.campaign_file import commented_campaign
from mturk_pipeline.starter.documents import infer_for_documents
from mturk_pipeline.starter.own_files import file_settings, infer_from_files, task_settings
from mturk_pipeline.starter.sheets import find_sheets
from mturk_pipeline.tabular import Summary

SAMPLE_ITEMS = 20
DATABASE_FILE = "campaign.db"
USUAL_BUDGET = Decimal(100)
USUAL_SHARED_LIMIT = 100
TWO_OF_THREE = 0.67
SHARED_ADDRESS = "0.0.0.0:8000"


@dataclass(frozen=True, slots=True)
class NewCampaign(Summary):
    file: Path
    items: int
    controls: int
    labels: tuple[str, ...]
    notes: tuple[str, ...]
    # If the items came from another tool's results: that file, whose votes are yet to be imported,
    # and the `columns` and `task` with which `import_votes` reads it as it was read here.
    batch: Path | None = None
    batch_columns: Mapping[str, str] = field(default_factory=dict)
    batch_task: str | None = None


def init(
    folder: str | Path,
    task: str = "classify",
    *,
    items: TableSource | None = None,
    documents: TableSource | None = None,
    components: TableSource | None = None,
    controls: TableSource | None = None,
    title: str | None = None,
    instructions: str | None = None,
    labels: Sequence[str | int] = (),
    text_column: str | None = None,
    label_column: str | None = None,
    budget: Decimal | str | int | None = None,
    reward: Decimal | str | int | None = None,
    workers: int | None = None,
    share: bool = False,
) -> NewCampaign:
    """Write a commented campaign into `folder`. No file is ever overwritten.

    Without `items` or `documents` it gets sample files. Labels and scale come from the controls.
    With `workers`, the size of the crowd, each gets a personal link, and the policy asks for no
    more votes or agreement than they can give. Otherwise one shared link admits 100.
    `share` opens the worker site to the local network.
    """
    folder, votes = output_folder(folder), None
    if (components if documents is None else items) is not None:
        raise PipelineError("Give either --items, or --documents with any --components.")
    is_sample = items is None and documents is None
    if is_sample and (controls is not None or len(labels) or text_column or label_column):
        raise PipelineError("Controls, labels and columns go with your own items. Add --items.")
    settings: dict[str, Any] = {
        "name": folder.resolve().name[:80] or "campaign",
        "hit": _given(reward=reward and without_sign(reward)),
        "policy": {} if workers is None else _policy_for(workers),
        "invitations": {"shared": USUAL_SHARED_LIMIT} if workers is None else {"personal": workers},
        "budget": USUAL_BUDGET if budget is None else without_sign(budget),
        "listen": SHARED_ADDRESS if share else None,
        "poll_seconds": 2,
    }
    class_types, labels = class_types_of({"labels": labels}), [*map(cell_text, labels)]
    named = Columns(**_given(text=text_column, label=label_column))
    tables = _given(items=items, documents=documents, components=components, controls=controls)
    with adding_to(folder) as draft:
        paths, types = _as_files(tables, draft)
        if documents is not None:
            question = _blank_question(task)
            inferred = infer_for_documents(paths, named, question, labels, folder=folder)
            for key, path in paths.items():
                is_copy = path.parent == draft
                settings[key] = path.name if is_copy else relative(path.resolve(), folder.resolve())
            settings |= {"columns": named, "task": task_settings(inferred, task, question, labels)}
            has_images, notes = False, inferred.notes
        elif items is None:
            example = example_for(task)
            example.write_data(draft, SAMPLE_ITEMS)
            (draft / "truth.csv").unlink(missing_ok=True)
            settings |= {key: example.settings[key] for key in ("items", "controls", "task")}
            has_images, notes = example.has_images, [example.note]
        else:
            notes, question = [], _blank_question(task)
            known = paths.get("items" if controls is items else "controls")
            files = find_sheets(paths["items"], known, label_column, notes)
            inferred = infer_from_files(*files, named, question, labels, draft=draft)
            settings |= file_settings(inferred, *files, folder=folder, draft=draft)
            settings["task"] = task_settings(inferred, task, question, labels)
            has_images = any(item.images for item in inferred.items)
            notes, votes = notes + inferred.notes, inferred.votes
        settings |= _type_settings(settings, types, class_types)
        settings["task"] |= _given(title=title, instructions=instructions)
        text = commented_campaign(settings, has_images=has_images)
        (draft / DEFAULT_FILE).write_text(text, encoding="utf-8")
    new = _summary(folder / DEFAULT_FILE, [each.replace(str(draft), str(folder)) for each in notes])
    if votes is None:
        return new
    return replace(
        new,
        batch=folder / votes.path.name if votes.path.parent == draft else votes.path,
        batch_columns=votes.columns,
        batch_task=votes.question.type if votes.question.type != task else None,
    )


@contextmanager
def adding_to(folder: Path, also_free: Sequence[str] = ()) -> Iterator[Path]:
    """Give an empty folder, whose files move to `folder` only if all succeeds and none is there."""
    _refuse_existing(folder, [DEFAULT_FILE, DATABASE_FILE, *also_free])
    with TemporaryDirectory() as temporary:
        try:
            yield Path(temporary)
        except InputError as error:  # it may be about a table that was written there
            problems = [each.replace(f"{temporary}{os.sep}", "") for each in error.problems]
            raise InputError(problems) from error
        names = sorted(path.name for path in Path(temporary).iterdir())
        _refuse_existing(folder, names)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name in names:
                shutil.move(Path(temporary, name), folder / name)
        except OSError as error:
            raise PipelineError(f"{folder}: {error.strerror}. Choose another folder.") from error


def _refuse_existing(folder: Path, names: Sequence[str]) -> None:
    for path in (folder / name for name in names):
        if os.path.lexists(path):
            raise PipelineError(f"{path} is already there, and was left alone. Use a new folder.")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _policy_for(workers: int) -> dict[str, float]:
    if not 1 <= workers <= MOST_PERSONAL_LINKS:
        raise PipelineError(
            f"--workers is {workers}. Give the number of people who will vote, from 1 to "
            f"{MOST_PERSONAL_LINKS:,}, or leave it out for a shared link."
        )
    usual = PolicySettings()
    return {
        "min_votes": min(usual.min_votes, workers),
        "max_votes": min(usual.max_votes, workers),
        # Under the usual share, it takes three workers to outvote one.
        "agreement": TWO_OF_THREE if workers == 3 else usual.agreement,
    }


def _blank_question(task: str) -> Question:
    """A comparison's files hold scores."""
    return Score() if task == COMPARE else question_type(task).model_validate({})


def _as_files(
    tables: Mapping[str, TableSource], draft: Path
) -> tuple[dict[str, Path], dict[str, ColumnTypes]]:
    """Each table's file, and its columns' types. A table in memory is saved into `draft`."""
    paths, types = {}, {}
    for key, table in tables.items():
        paths[key] = path_of(table) or draft / f"{key}.jsonl"
        if not path_of(table):
            types[key] = save_table(table, paths[key])
        elif key == "controls" and paths[key].suffix.lower() == ".parquet":
            types[key] = read_table(table).types
    return paths, types


def _type_settings(
    settings: Mapping[str, Any], types: Mapping[str, ColumnTypes], of_labels: ColumnTypes
) -> dict[str, ColumnTypes]:
    """Classes have the type of the labels that were given, or else of the controls' column."""
    header = settings.get("columns", Columns()).label
    of_controls = types.get("controls", {}).get(header if isinstance(header, str) else header[0])
    is_class = "scale" not in settings["task"] and of_controls in {"integer", "float", "boolean"}
    return {
        "column_types": types.get("items") or types.get("documents", {}),
        "class_types": of_labels or ({"label": str(of_controls)} if is_class else {}),
    }


def _summary(file: Path, notes: Sequence[str]) -> NewCampaign:
    campaign = load_campaign(file)
    try:
        inputs = read_inputs(campaign)
    except InputError as error:
        advice = f"Wrote {file}, but it cannot run until these are put right:"
        raise InputError([advice, *error.problems]) from error
    if held := len(set(inputs.held.values())):
        rows = count_of(held, "row")
        notes = [*notes, f"Held back {rows} that may identify a patient. `check` names them."]
    return NewCampaign(
        file=file,
        items=len(inputs.items) - inputs.twins,
        controls=len(inputs.controls),
        labels=() if campaign.questions[-1].is_numeric else campaign.task.labels,
        notes=(*notes, *inputs.notes),
    )
