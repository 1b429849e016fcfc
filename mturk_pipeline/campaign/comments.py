"""Put a YAML file's comments back beside their lines after it has been written anew.

ruamel.yaml ties a comment to the value above it. So it drops those in and below a list that is
replaced, and adds a key below the comment that introduces the next section.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher

import yaml

_KEY = re.compile(r"\w+:")


@dataclass(frozen=True, slots=True)
class _Line:
    # Comments and blank lines.
    above: list[str]
    content: str
    beside: str

    @property
    def identity(self) -> str:
        """A key's line is the same one whatever its value."""
        key = _KEY.match(content := self.content.strip())
        return key[0] if key else content


def with_comments_of(before: str, after: str) -> str:
    """The values of `after`, with the comments and blank lines of `before`."""
    with suppress(yaml.YAMLError):
        merged = "".join(f"{line}\n" for line in _merged(before.replace("\r\n", "\n"), after))
        # Next to a text of several lines, a comment can become part of it.
        if yaml.load(merged, yaml.BaseLoader) == yaml.load(after, yaml.BaseLoader):
            return merged
    return after


def _merged(before: str, after: str) -> Iterator[str]:
    (old, ending), (new, _) = _lines(before), _lines(after)
    identities = [[line.identity for line in each] for each in (old, new)]
    matcher = SequenceMatcher(None, identities[0], identities[1], autojunk=False)
    for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        were, are = old[old_start:old_end], new[new_start:new_end]
        if change == "equal":
            for was, line in zip(were, are, strict=True):
                yield from (*was.above, line.content + was.beside)
            continue
        for was in were:
            yield from was.above
            if comment := was.beside.strip():
                yield was.content.removesuffix(was.content.lstrip()) + comment
        yield from (line.content for line in are)
    yield from ending


def _lines(text: str) -> tuple[list[_Line], list[str]]:
    """And the comments below the last. The scanner tells a comment from a `#` in a value."""
    in_token = bytearray(len(text) + 1)
    for token in yaml.scan(text):
        start = token.start_mark.index
        length = len(text[start : token.end_mark.index].rstrip())
        in_token[start : start + length] = b"\1" * length
    lines, above, start = [], list[str](), 0
    for line in text.removesuffix("\n").split("\n"):
        # With its line break, so that a blank line within a text is content.
        if length := in_token[start : start + len(line) + 1].rfind(1) + 1:
            lines.append(_Line(above, line[:length], line[length:]))
            above = []
        else:
            above.append(line)
        start += len(line) + 1
    return lines, above
