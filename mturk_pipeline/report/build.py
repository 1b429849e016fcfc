"""Gathers a campaign's report, and gives its figures as plain data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from mturk_pipeline.report.answers import Answer, opening_answers
from mturk_pipeline.report.findings import Chapter, comparison_chapter, task_chapter
from mturk_pipeline.report.page import render_page
from mturk_pipeline.report.study import Study
from mturk_pipeline.results.status import Status
from mturk_pipeline.tabular import in_iframe


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    answers: Sequence[Answer]
    # All that the page shows, as what JSON can hold.
    figures: Mapping[str, Any] = field(repr=False)
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return in_iframe(self.html)


def build_report(studies: Sequence[Study], status: Status) -> Report:
    """The counts and the money are those of `status`, so that the two never differ."""
    campaign = studies[0].results.campaign
    tasks = [task_chapter(study) for study in studies]
    comparisons = [comparison_chapter(studies)] if campaign.task.is_comparison else []
    has_text = any(item.text for item in studies[0].results.items)
    answers = opening_answers(tasks, status, has_text=has_text, is_comparison=bool(comparisons))
    by_task = {chapter.key: _figures(chapter) for chapter in tasks}
    agreement: Mapping[str, Any] = next(
        (each["agreement"] for each in by_task.values() if "agreement" in each), {}
    )
    figures = {
        "campaign": campaign.name,
        "seed": campaign.seed,
        "items": status.items,
        "controls": status.controls,
        "votes": status.votes,
        "control_votes": status.control_votes,
        "workers": status.workers,
        "analysed_items": len(studies[0].items) if studies[0].results.is_sample else None,
        **{key: agreement.get(key) for key in ("alpha", "kappa", "kappa_interval")},
        "answers": _plain(answers),
        "tasks": by_task,
        **{chapter.key: _figures(chapter) for chapter in comparisons},
    }
    html = render_page(figures, campaign.task.title, [*comparisons, *tasks])
    return Report(answers=answers, figures=figures, html=html)


def _figures(chapter: Chapter) -> dict[str, Any]:
    return {
        key: {"needs": finding.needs} if finding.needs else _plain(finding.figures)
        for key, finding in chapter.findings.items()
    }


def _plain(value: Any) -> Any:
    """A number that is not finite becomes None."""
    if dataclasses.is_dataclass(value):
        shown = (each.name for each in dataclasses.fields(value) if each.repr)
        return {name: _plain(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Enum):
        return value.value
    return None if isinstance(value, float) and not math.isfinite(value) else value
