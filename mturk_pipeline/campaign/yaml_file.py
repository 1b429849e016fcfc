"""Read YAML into dicts, lists and the strings as typed, with the line number of each key."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from mturk_pipeline.characters import UNSTORABLE
from mturk_pipeline.errors import InputError
from mturk_pipeline.files.sources import MEGABYTE, open_source
from mturk_pipeline.messages import quote
from mturk_pipeline.sections import Key

MAX_BYTES = MEGABYTE
MAX_DEPTH = 20
# Counted with aliases written out, since a few lines of them can stand for billions of values.
MAX_VALUES = 50_000

EMPTY = {"", "~", "null", "Null", "NULL"}

_NO_BREAK_SPACE = re.compile(r"^ *([\w-]+:)?\xa0", re.MULTILINE)


@dataclass(slots=True)
class YamlFile:
    path: Path
    data: Any = None
    lines: dict[Key, int] = field(default_factory=dict)
    # Each with its line.
    problems: list[tuple[int, str]] = field(default_factory=list)

    def line(self, key: Key) -> int:
        """The line of a key or, if it is absent, of the nearest section that should hold it."""
        while key and key not in self.lines:
            key = key[:-1]
        return self.lines.get(key, 1)

    def refusal(self, problems: list[tuple[int, str]]) -> InputError:
        ordered = sorted(dict.fromkeys(problems), key=lambda problem: problem[0])
        return InputError([f"{self.path}, line {line}: {message}" for line, message in ordered])


def read_yaml(path: Path) -> YamlFile:
    text = open_source(path, MAX_BYTES).read_text()
    file = YamlFile(path)
    try:
        _check_size(text, file)
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise file.refusal([_syntax_problem(error, text)]) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise file.refusal([(line, "there is a control character. Delete it.")]) from None
    file.data = root and _Builder(file).build(root, ())
    return file


def _check_size(text: str, file: YamlFile) -> None:
    """Stop at the limits while parsing, before anything recursive begins."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(file, event.start_mark.line + 1 if event.start_mark else 1, depth, count)


def _check_limits(file: YamlFile, line: int, depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        message = f"this is nested more than {MAX_DEPTH} deep. Check the brackets and aliases."
        raise file.refusal([(line, message)])
    if values > MAX_VALUES:
        message = f"there are more than {MAX_VALUES:,} values. Shorten the lists and aliases."
        raise file.refusal([(line, message)])


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    # An open bracket or quotation mark is noticed lines later, but the fault is where it opened.
    unclosed = any(word in (error.context or "") for word in ("flow", "quoted", "simple key"))
    mark = (unclosed and error.context_mark) or error.problem_mark
    cure = "Check the indentation and brackets, and put quotation marks around text with : or ?."
    if "'\\t'" in (error.problem or ""):
        cure = "Indent with spaces, not tabs."
    elif pasted := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, pasted.start()) + 1
        cure = f"Line {line} has a no-break space, as pasted text may. Retype it."
    return mark.line + 1 if mark else 1, f"this is not valid YAML ({error.problem}). {cure}"


@dataclass(slots=True)
class _Builder:
    file: YamlFile
    values: int = 0

    def build(self, node: yaml.Node, key: Key) -> Any:
        self.values += 1
        line = self.file.lines.setdefault(key, node.start_mark.line + 1)
        _check_limits(self.file, line, len(key), self.values)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(each, (*key, index)) for index, each in enumerate(node.value)]
        if UNSTORABLE.search(node.value):
            problem = "an escape here is a control character or half of one. Type the text itself."
            self.file.problems.append((line, problem))
        # `null` may be a label, so it means "nothing" only as the value of another key.
        may_be_empty = (
            not node.value or not key or (isinstance(key[-1], str) and key[-1] != "label")
        )
        plain = isinstance(node, yaml.ScalarNode) and not node.style
        return None if plain and may_be_empty and node.value in EMPTY else node.value

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for name_node, value in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                problem = "a key must be a word. Put text with braces in quotation marks."
                self.file.problems.append((line, problem))
            elif name in mapping:
                first = self.file.line((*key, name))
                problem = f"the key {quote(name)} is already on line {first}. Keep one of them."
                self.file.problems.append((line, problem))
            else:
                self.file.lines[*key, name] = line
                mapping[name] = self.build(value, (*key, name))
        if isinstance(mapping.get("<<"), dict):  # YAML's way to take over another section's keys
            return {**mapping.pop("<<"), **mapping}
        return mapping
