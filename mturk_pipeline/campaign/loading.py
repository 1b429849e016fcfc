"""Load a campaign file, and report all that is wrong with it at once."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote as url_quote

import yaml
from pydantic import ValidationError

from mturk_pipeline.campaign.examples import as_shown
from mturk_pipeline.campaign.keys import explain, fields_at, from_dotted
from mturk_pipeline.campaign.rules import broken_rules
from mturk_pipeline.campaign.settings import Campaign, Example
from mturk_pipeline.campaign.yaml_file import MAX_BYTES, YamlFile, read_yaml
from mturk_pipeline.errors import InputError, PipelineError
from mturk_pipeline.files.images import find_frames
from mturk_pipeline.files.sources import is_folder
from mturk_pipeline.sections import Key

DEFAULT_FILE = "campaign.yaml"
NOT_CAMPAIGNS = {".csv", ".tsv", ".jsonl", ".parquet", ".xlsx", ".db"}
SQLITE = "sqlite:///"
# These take the place of faulty required keys, so that the other keys can still be checked.
PLACEHOLDERS: dict[Key, Any] = {
    ("name",): "-",
    ("items",): "-",
    ("controls",): None,
    ("budget",): 0,
    ("task",): {"title": "-"},
    ("task", "title"): "-",
}

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_NAME_OR_DATABASE = re.compile(rb"^(?:\xef\xbb\xbf)?((?:name|database): .*)", re.MULTILINE)


def load_campaign(campaign: Campaign | str | Path) -> Campaign:
    """Read a campaign file, or the campaign.yaml in a folder. A `Campaign` is passed through."""
    if isinstance(campaign, Campaign):
        return campaign
    path = campaign_file(campaign)
    if path.suffix.lower() in NOT_CAMPAIGNS:
        cure = "Give the campaign's YAML file here. `mturk-pipeline init DIR` writes one."
        raise InputError([f"{path}: this is not a campaign. {cure}"])
    return campaign_in(read_yaml(path))


def campaign_in(file: YamlFile) -> Campaign:
    if not isinstance(file.data, dict):
        raise file.refusal(
            [(1, "this is not a campaign. `mturk-pipeline init DIR` writes one to start from.")]
        )
    _drop_empty_keys(file.data, ())
    fill_in_environment(file)
    if "file" in file.data:
        file.problems.append((file.line(("file",)), "unknown key 'file'. Did you mean 'items'?"))
    file.data["file"] = file.path.absolute()
    loaded, faulty = _validate(file)
    for names, message in broken_rules(loaded):
        keys = list(map(from_dotted, names.split()))
        if not any(_overlap(key, bad) for key in keys for bad in faulty):
            typed = next((key for key in keys if key in file.lines), keys[0])
            file.problems.append((file.line(typed), message))
    if file.problems:
        raise file.refusal(file.problems)
    return _resolve(loaded)


def campaign_file(path: str | Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise PipelineError(
            f"A {type(path).__name__} is not a campaign. Give a campaign's file or folder. "
            "`make_campaign` makes one from a table."
        )
    return Path(path) / DEFAULT_FILE if is_folder(Path(path)) else Path(path)


def name_and_database(path: Path) -> tuple[str | None, str]:
    """For a file that may be broken or gone. Each of the two lines is parsed by itself."""
    file = YamlFile(path, {})
    with suppress(OSError):
        for line in _NAME_OR_DATABASE.findall(path.read_bytes()[:MAX_BYTES]):
            with suppress(yaml.YAMLError):
                file.data |= yaml.load(line, yaml.BaseLoader)
    fill_in_environment(file)
    if file.problems:
        raise file.refusal(file.problems)
    name, database = file.data.get("name"), file.data.get("database")
    if not database or not isinstance(database, str):
        database = Campaign.model_fields["database"].default
    return str(name) if name else None, absolute_database(database, path.absolute().parent)


def _drop_empty_keys(data: Any, key: Key) -> None:
    """A key left empty takes its default, as when the lines below it are commented out."""
    if isinstance(data, list):
        for index, value in enumerate(data):
            _drop_empty_keys(value, (*key, index))
    elif isinstance(data, dict) and (fields := fields_at(key)):
        for name, value in list(data.items()):
            if value is None and name in fields and (*key, name) != ("controls",):
                del data[name]
            else:
                _drop_empty_keys(value, (*key, name))


def fill_in_environment(file: YamlFile) -> None:
    """Replace ${NAME} in the database's address, so that no password need be in the file."""
    address = file.data.get("database")
    if not isinstance(address, str):
        return
    unset = [name for name in _VARIABLE.findall(address) if name not in os.environ]
    for name in unset:
        problem = f"database needs the environment variable {name}, which is not set. Set it."
        file.problems.append((file.line(("database",)), problem))

    def value(found: re.Match[str]) -> str:
        is_password = "@" in address[found.end() :]
        return url_quote(os.environ[found[1]], safe="") if is_password else os.environ[found[1]]

    if unset:
        del file.data["database"]
    else:
        file.data["database"] = _VARIABLE.sub(value, address)


def _validate(file: YamlFile) -> tuple[Campaign, list[Key]]:
    """Record and remove the faulty keys, until the rest is a valid campaign."""
    faulty: list[Key] = []
    while True:
        try:
            return Campaign.model_validate(file.data), faulty
        except ValidationError as error:
            faults = {fault.key: fault for fault in map(explain, error.errors())}
        # A misspelt key is one mistake, not also a missing key.
        reported = [*faulty, *(fault.meant for fault in faults.values() if fault.meant)]
        # Backwards, so that removing a list's entry does not shift those still to be removed.
        for key, fault in reversed(faults.items()):
            if not (fault.missing and any(_overlap(key, each) for each in reported)):
                file.problems.append((file.line(key), fault.message))
            _remove_key(file.data, key[:-1] if fault.missing and key not in PLACEHOLDERS else key)
        faulty = [*reported, *faults]


def _remove_key(data: Any, key: Key) -> None:
    try:
        for part in key[:-1]:
            data = data[part]
        if key in PLACEHOLDERS:
            data[key[-1]] = PLACEHOLDERS[key]
        elif isinstance(data, list):
            data.clear()
        else:
            del data[key[-1]]
    except LookupError:
        pass  # its section was removed already


def _overlap(key: Key, other: Key) -> bool:
    return key[: len(other)] == other[: len(key)]


def absolute_database(address: str, folder: Path) -> str:
    if not address.startswith(SQLITE):
        return address
    # The address is a URL, in which a folder's % and ? would mean something.
    escaped = Path(str(folder).replace("%", "%25").replace("?", "%3F"))
    return f"{SQLITE}{escaped / os.path.expanduser(address.removeprefix(SQLITE))}"  # noqa: PTH111


def _resolve(campaign: Campaign) -> Campaign:
    def absolute(path: Path) -> Path:
        return campaign.file.parent / os.path.expanduser(path)  # noqa: PTH111 - it never raises

    task = campaign.task
    if task.template:
        task = task.model_copy(update={"template": absolute(task.template)})
    examples = tuple(
        _with_frames(as_shown(each, campaign), campaign.file.parent) for each in task.examples
    )
    task = task.model_copy(update={"examples": examples})
    return campaign.model_copy(
        update={
            **{key: absolute(path) for key, path in campaign if isinstance(path, Path)},
            "task": task,
            "database": absolute_database(campaign.database, campaign.file.parent),
        }
    )


def _with_frames(example: Example, folder: Path) -> Example:
    with suppress(ValueError):  # `read_inputs` reports it, with the other missing files
        return example.model_copy(update={"image": "|".join(find_frames(example.image, folder))})
    return example
