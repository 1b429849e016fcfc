"""The errors that a caller can act on. Each message names the place, the cause and the cure."""

import importlib
from collections.abc import Sequence
from enum import StrEnum
from types import ModuleType

PROBLEMS_SHOWN = 50


class PipelineError(Exception):
    """Something the user can put right. The command line prints it and exits with 2."""


class InputError(PipelineError):
    """Every problem found in one pass over a user's files."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = tuple(problems)
        lines = list(self.problems[:PROBLEMS_SHOWN])
        if len(self.problems) > PROBLEMS_SHOWN:
            lines.append(f"... and {len(self.problems) - PROBLEMS_SHOWN} more.")
        super().__init__("\n".join(lines))


class Choice(StrEnum):
    """Words that a user chooses among. Any other is their mistake."""

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise PipelineError(f"{value!r} is not a choice here. Use one of: {', '.join(cls)}.")


def import_extra(module: str, *, extra: str, needed_for: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PipelineError(
            f"{needed_for} needs the '{extra}' extra. "
            f"In the project's folder, run: pip install '.[{extra}]'"
        ) from error
