"""What every section of a campaign file has in common."""

from decimal import Decimal
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

YEAR_SECONDS = 31_536_000


def _without_sign(typed: object) -> object:
    return typed.removeprefix("$") if isinstance(typed, str) else typed


Dollars = Annotated[
    Decimal, Field(ge=0, le=10_000_000, decimal_places=2), BeforeValidator(_without_sign)
]
# The path to a key, such as ("task", "examples", 0).
Key = tuple[str | int, ...]
# A broken rule: the dotted keys that it rests on, with spaces between them and the one to change
# first, and then the message.
Broken = tuple[str, str]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )
