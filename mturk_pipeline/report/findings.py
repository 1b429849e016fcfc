"""Runs the sections on a campaign's results."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mturk_pipeline.report.contents import COMPARISONS, SECTIONS, Section
from mturk_pipeline.report.question_data import NotEnoughData, QuestionData


@dataclass(frozen=True, slots=True)
class Finding:
    """A section's figures, or else what it needs."""

    section: Section
    figures: Any = None
    needs: str = ""


@dataclass(frozen=True, slots=True)
class Chapter:
    """The findings on one question, or on a comparison, by their sections' keys."""

    key: str
    findings: Mapping[str, Finding]

    def figures(self, key: str) -> Any:
        """None for a section that does not apply, or lacks data."""
        return self.findings[key].figures if key in self.findings else None


def question_chapter(data: QuestionData) -> Chapter:
    return _chapter(data.key, (each for each in SECTIONS if each.applies_to(data)), data)


def comparison_chapter(all_data: Sequence[QuestionData]) -> Chapter:
    return _chapter("comparison", COMPARISONS, all_data)


def _chapter(
    key: str, sections: Iterable[Section], subject: QuestionData | Sequence[QuestionData]
) -> Chapter:
    findings = {}
    for section in sections:
        try:
            findings[section.key] = Finding(section, section.measure(subject))
        except NotEnoughData as error:
            findings[section.key] = Finding(section, needs=str(error))
    return Chapter(key, findings)
