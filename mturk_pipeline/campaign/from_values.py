"""Check settings that were given as Python values, and write them as a campaign's file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from mturk_pipeline.campaign.loading import campaign_in
from mturk_pipeline.campaign.settings import Campaign
from mturk_pipeline.campaign.yaml_file import YamlFile
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.cell_types import ColumnTypes, cell_text, type_of_values
from mturk_pipeline.files.tables import TableSource, read_table
from mturk_pipeline.files.writing import write_table, write_text


class _Unwritten(YamlFile):
    def refusal(self, problems: list[tuple[int, str]]) -> InputError:
        """The file does not exist yet, and the messages name the keys."""
        return InputError(list(dict.fromkeys(message for _, message in problems)))


def campaign_of(settings: Mapping[str, Any], file: Path) -> Campaign:
    """The campaign that `file` would hold with these settings. Nothing is written."""
    return campaign_in(_Unwritten(file, _as_typed(_plain(settings))))


def as_yaml(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(_plain(settings), sort_keys=False, allow_unicode=True)


def class_types_of(task: Any) -> ColumnTypes:
    """By question: the type of its labels, where they were given as numbers or booleans."""
    task = _plain({"task": task})["task"]
    questions = (task.get("questions") or [task]) if isinstance(task, dict) else []
    types = {
        str(each.get("name", "label")): type_of_values(set(map(type, each["labels"])))
        for each in (questions if isinstance(questions, list) else ())
        if isinstance(each, dict) and isinstance(each.get("labels"), list)
    }
    return {name: found for name, found in types.items() if found}


def save_table(source: TableSource, out: Path) -> ColumnTypes:
    """A campaign reads files, so a table in memory is saved. Returns its `column_types`."""
    table = read_table(source)
    write_table(table.header, (cells for _, cells in table), out)
    table.raise_problems()
    return table.types


def write_if_changed(text: str, file: Path) -> None:
    """A running daemon reads a file again whenever it is written."""
    if not file.is_file() or file.read_bytes() != text.encode():
        write_text(text, file)


def _plain(settings: Mapping[str, Any]) -> Any:
    def listed(value: Any) -> Any:
        """From numpy's and pandas' own types, such as `frame.label.unique()`."""
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        raise InputError([f"A setting is a {type(value).__name__}. Give text, a number or a list."])

    return to_jsonable_python(dict(settings), fallback=listed)


def _as_typed(value: Any) -> Any:
    """Every value as text, as the YAML reader gives it, so that a label may be a number."""
    if isinstance(value, dict):
        return {key: _as_typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_as_typed, value)]
    return None if value is None else cell_text(value)
