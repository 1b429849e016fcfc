"""Gathers a campaign's report, and gives its figures as plain data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from mturk_pipeline.messages import count_of
from mturk_pipeline.report.answers import Answer, opening_answers
from mturk_pipeline.report.blocks import Plot, Table
from mturk_pipeline.report.findings import Chapter, comparison_chapter, question_chapter
from mturk_pipeline.report.plots import image_address
from mturk_pipeline.report.question_data import QuestionData
from mturk_pipeline.results.status import Status
from mturk_pipeline.tabular import in_iframe
from mturk_pipeline.templates import templates_in


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    answers: Sequence[Answer]
    # All that the page shows, as what JSON can hold.
    figures: Mapping[str, Any] = field(repr=False)
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return in_iframe(self.html)


def build_report(all_data: Sequence[QuestionData], status: Status) -> Report:
    """The counts and the money are those of `status`, so that the two never differ."""
    campaign = all_data[0].results.campaign
    chapters = [question_chapter(data) for data in all_data]
    comparisons = [comparison_chapter(all_data)] if campaign.task.is_comparison else []
    answers = opening_answers(all_data, chapters, status)
    by_question = {chapter.key: _figures(chapter) for chapter in chapters}
    agreement: Mapping[str, Any] = next(
        (each["agreement"] for each in by_question.values() if "agreement" in each), {}
    )
    figures = {
        "campaign": campaign.name,
        "seed": campaign.seed,
        "items": status.items,
        "controls": status.controls,
        "votes": status.votes,
        "control_votes": status.control_votes,
        "workers": status.workers,
        "analysed_items": len(all_data[0].items) if all_data[0].results.is_sample else None,
        **{key: agreement.get(key) for key in ("alpha", "kappa", "kappa_interval")},
        "answers": _plain(answers),
        "tasks": by_question,
        **{chapter.key: _figures(chapter) for chapter in comparisons},
    }
    html = _page(figures, campaign.task.title, [*comparisons, *chapters])
    return Report(answers=answers, figures=figures, html=html)


def _page(figures: Mapping[str, Any], question: str, chapters: Sequence[Chapter]) -> str:
    folder = Path(__file__).with_name("templates")
    environment = templates_in(folder, count_of=count_of, image_address=image_address)
    environment.tests |= {
        "plot": lambda block: isinstance(block, Plot),
        "table": lambda block: isinstance(block, Table),
    }
    return environment.get_template("page.html").render(
        report=figures, question=question, chapters=chapters
    )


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
