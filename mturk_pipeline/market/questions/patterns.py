"""A requester's regular expressions, run so that none can hold up the server.

They are written for JavaScript and run by pydantic's Rust engine, which never backtracks: its time
is at most the pattern's size times the answer's length, and both are limited.
"""

import re
from dataclasses import dataclass

from pydantic_core import SchemaError, SchemaValidator, core_schema

from mturk_pipeline.market.questions.documents import malformed

MAX_PATTERN_SIZE = 2_000
MAX_MATCHED_LENGTH = 2_000
TOKEN = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\{[0-9]{1,9}(?:,[0-9]{0,9})?\}|.", re.DOTALL)
# In JavaScript these are ASCII. Their Unicode forms would also be far larger to compile.
ASCII_CLASSES = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": "[0-9A-Za-z_]",
    r"\W": "[^0-9A-Za-z_]",
    r"\b": r"(?-u:\b)",
}


@dataclass(frozen=True, slots=True)
class Pattern:
    validator: SchemaValidator
    size: int
    error_text: str

    def accepts(self, text: str) -> bool:
        return len(text) <= MAX_MATCHED_LENGTH and self.validator.isinstance_python(text)


def compile_pattern(regex: str, flags: str, error_text: str) -> Pattern:
    tokens = TOKEN.findall(regex) if len(regex) <= MAX_PATTERN_SIZE else []
    size = max(_unrolled_size(tokens), len(regex))
    if size > MAX_PATTERN_SIZE:
        raise malformed(
            f"The regex {regex[:40]!r} is over {MAX_PATTERN_SIZE:,} characters long once its "
            "counted repeats are written out. Use + or *, with a Length constraint."
        )
    modes = "".join(f"(?{flag})" for flag in "ims" if flag in flags)
    schema = core_schema.str_schema(
        pattern=modes + "".join(map(_translate, tokens)), regex_engine="rust-regex"
    )
    try:
        return Pattern(SchemaValidator(schema), size, error_text)
    except SchemaError as error:
        reason = str(error).splitlines()[-1].strip()
        raise malformed(f"The regex {regex[:40]!r} cannot be used ({reason}).") from error


def _translate(token: str) -> str:
    if token.startswith("[") and len(token) > 1:
        # Inside a class, Rust gives a meaning to [, & and ~.
        members = re.sub(
            r"\\.|[\[&~]",
            lambda found: ASCII_CLASSES.get(found[0], "\\" + found[0][-1]),
            token[1:-1],
        )
        return f"[{members}]"
    return re.escape(token) if token in "{}" else ASCII_CLASSES.get(token, token)


def _unrolled_size(tokens: list[str]) -> int:
    """The number of tokens after each `{m,n}` is replaced by copies of what it repeats."""
    groups, last = [0], 0
    for token in tokens:
        if token == "(":
            groups.append(0)
        elif token == ")" and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token.startswith("{") and len(token) > 1:
            copies = max(1, *map(int, re.findall("[0-9]+", token)))
            groups[-1] += last * (copies - 1)
            last *= copies
        else:
            last = 1 if token not in "?*+" else last + 1
            groups[-1] += 1
    return sum(groups)
