"""How an analysis plugs into the report: it measures figures, then shows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, get_args

from mturk_pipeline.campaign.settings import Paradigm
from mturk_pipeline.report.blocks import Block
from mturk_pipeline.report.study import Study

Figures = TypeVar("Figures")


class Lacking(Exception):
    """Raised by `measure` with one sentence for the reader, which begins "Needs"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Section(Generic[Figures]):
    """An analysis of one task. Its figures are a dataclass, which the JSON gives under `key`."""

    key: str
    title: str
    paradigms: tuple[Paradigm, ...] = get_args(Paradigm)
    measure: Callable[[Study], Figures]
    show: Callable[[Figures], Sequence[Block]]


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison(Generic[Figures]):
    """An analysis across the tasks of a campaign that has several."""

    key: str
    title: str
    measure: Callable[[Sequence[Study]], Figures]
    show: Callable[[Figures], Sequence[Block]]
