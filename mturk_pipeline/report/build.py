"""Gathers a campaign's report, and gives its figures as plain data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

from mturk_pipeline.campaign.records import Results
from mturk_pipeline.money import to_cents
from mturk_pipeline.report.answers import Answer, opening_answers
from mturk_pipeline.report.findings import Chapter, comparison_chapter, task_chapter
from mturk_pipeline.report.page import render_page
from mturk_pipeline.report.study import Study


@dataclass(frozen=True, slots=True, kw_only=True)
class Report:
    answers: Sequence[Answer]
    # All that the page shows, as what JSON can hold.
    figures: Mapping[str, Any] = field(repr=False)
    html: str = field(repr=False)


def build_report(
    all_results: Sequence[Results], baseline: Mapping[str, str] | None = None
) -> Report:
    """`baseline` holds an outside model's label for each control that it was run on."""
    studies = [Study(results, baseline or {}) for results in all_results]
    campaign = all_results[0].campaign
    tasks = [task_chapter(study) for study in studies]
    comparisons = [comparison_chapter(studies)] if len(studies) > 1 else []
    has_text = any(item.text for item in all_results[0].items)
    answers = opening_answers(tasks, to_cents(campaign.budget), has_text=has_text)
    by_task = {chapter.key: _figures(chapter) for chapter in tasks}
    agreement = by_task.get("classify", by_task.get("score", {})).get("agreement", {})
    figures = {
        "campaign": campaign.name,
        "seed": campaign.seed,
        "items": len(studies[0].items),
        "controls": len(all_results[0].controls),
        "votes": sum(len(results.votes) for results in all_results),
        "workers": len({vote.worker for results in all_results for vote in results.votes}),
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
        return {each.name: _plain(getattr(value, each.name)) for each in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Enum):
        return value.value
    return None if isinstance(value, float) and not math.isfinite(value) else value
