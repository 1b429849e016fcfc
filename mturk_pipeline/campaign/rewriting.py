"""The new content of a campaign's file after an edit. Nothing is written."""

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter

from mturk_pipeline.campaign.comments import with_comments_of
from mturk_pipeline.campaign.keys import needs_list
from mturk_pipeline.campaign.yaml_file import MAX_BYTES, read_yaml
from mturk_pipeline.errors import PipelineError
from mturk_pipeline.files.sources import open_source

_NUMBER = re.compile(r"(0|[1-9][0-9]{0,8})(\.[0-9]{1,4})?")
_UNWRAPPED = 100_000


class _Reader(RoundTripConstructor):
    """Keeps plain values as they were typed, or the label `+1` would be written back as `1`."""


class _Writer(RoundTripRepresenter):
    pass


for _tag in ("bool", "int", "float", "timestamp", "null"):
    _Reader.add_constructor(
        f"tag:yaml.org,2002:{_tag}", lambda _, node: node if node.value else None
    )
_Writer.add_representer(ScalarNode, lambda by, node: by.represent_scalar(node.tag, node.value))


def with_settings(file: Path, changes: Mapping[str, Any]) -> str:
    read_yaml(file)  # for its limits and its messages
    before = open_source(file, MAX_BYTES).read_text()
    yaml, out = YAML(), io.StringIO()
    yaml.Constructor, yaml.Representer = _Reader, _Writer
    yaml.preserve_quotes, yaml.width = True, _UNWRAPPED
    yaml.indent(mapping=2, sequence=4, offset=2)
    try:
        document = yaml.load(before)
    except (YAMLError, ValueError) as error:
        raise PipelineError(f"{file} cannot be edited for you. Edit it by hand. {error}") from None
    for key, value in changes.items():
        if value and isinstance(value, str) and needs_list(key, value):
            _set(document, key, [value])
        else:
            is_number = isinstance(value, str) and _NUMBER.fullmatch(value)
            _set(document, key, yaml.load(value) if is_number else value)
    yaml.dump(document, out)
    return with_comments_of(before, out.getvalue())


def _set(section: Any, key: str, value: Any) -> None:
    name, _, rest = key.partition(".")
    if not isinstance(section, dict):
        raise PipelineError(f"'{key}' is not in a section of the campaign. Check the key.")
    if name.endswith("+"):
        name = name[:-1]
        section[name] = _given(section.get(name)) or []
        section[name].append(value)
    elif rest:
        section[name] = _given(section.get(name)) or {}
        _set(section[name], rest, value)
    elif value is not None or name in section:
        section[name] = value


def _given(value: Any) -> Any:
    return None if isinstance(value, ScalarNode) and str(value.tag).endswith(":null") else value
