"""Make a campaign from Python values."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mturk_pipeline.api.checking import check
from mturk_pipeline.api.editing import ADDED_SUFFIX
from mturk_pipeline.campaign.from_values import (
    as_yaml,
    campaign_of,
    class_types_of,
    save_table,
    write_if_changed,
)
from mturk_pipeline.campaign.loading import DEFAULT_FILE
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.images import relative
from mturk_pipeline.files.tables import TableSource, path_of
from mturk_pipeline.files.writing import output_folder

FIRST_LINE = (
    "# Written by make_campaign. Its next call replaces this file and the tables it saved.\n"
)
TABLE_KEYS = ("items", "controls", "crowd_controls", "documents", "components")
SAVED = "saved-{}.jsonl"


def make_campaign(
    folder: str | Path,
    *,
    items: TableSource | None = None,
    controls: TableSource | None = None,
    **settings: Any,
) -> Path:
    """Write a campaign into `folder`, and return its file. The keywords are that file's keys.

    Tables in memory are saved beside it. Calling it again edits the campaign, and if the edit is
    refused nothing changes.
    """
    file = output_folder(folder).absolute() / DEFAULT_FILE
    if file.is_file() and not file.read_bytes().startswith(FIRST_LINE.encode()):
        raise PipelineError(
            f"{file} was not written by make_campaign, and would be lost. Choose another folder."
        )
    settings = {
        "name": file.parent.resolve().name,
        "items": items,
        "controls": controls,
        **settings,
    }
    if isinstance(models := settings.get("models"), list | tuple):
        settings["models"] = [dict(each) if isinstance(each, Mapping) else each for each in models]
    # Controls that were labelled in the console or by `make_control` since the last call.
    if (added := file.with_name(file.stem + ADDED_SUFFIX)).is_file() and added.stat().st_size:
        settings.setdefault("added_controls", added.name)
    if class_types := class_types_of(settings.get("task")):
        settings.setdefault("class_types", class_types)
    with tempfile.TemporaryDirectory() as trial:
        saved = []
        for section, key, name in _tables(settings):
            if path := path_of(section[key]):
                section[key] = relative(path.expanduser().absolute(), file.parent)
                continue
            types = save_table(section[key], draft := Path(trial) / SAVED.format(name))
            section[key] = draft
            saved.append((section, key, draft))
            if types and key in {"items", "documents"}:
                settings.setdefault("column_types", types)
        _check(settings, file, Path(trial))
        for section, key, draft in saved:
            write_if_changed(draft.read_text("utf-8"), file.with_name(draft.name))
            section[key] = draft.name
    write_if_changed(FIRST_LINE + as_yaml(settings), file)
    return file


def _tables(settings: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str, str]]:
    """Each section and key that holds a table, and a name for that table."""
    for key in TABLE_KEYS:
        if settings.get(key) is not None:
            yield settings, key, key
    for number, model in enumerate(settings.get("models") or (), 1):
        if isinstance(model, dict) and model.get("predictions") is not None:
            yield model, "predictions", f"predictions-{number}"


def _check(settings: Mapping[str, Any], file: Path, trial: Path) -> None:
    """Messages name a table by its keyword, since the user has never seen the trial's files."""
    try:
        check(campaign_of(settings, file))
    except InputError as error:
        start, end = str(trial / SAVED).split("{}")
        named = (problem.replace(start, "").replace(end, "") for problem in error.problems)
        raise InputError(list(named)) from None
