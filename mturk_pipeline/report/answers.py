"""The plain answers that the report opens with, drawn from its sections' figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mturk_pipeline.messages import count_of
from mturk_pipeline.money import COINS, in_currency, to_cents
from mturk_pipeline.records import Confidence
from mturk_pipeline.report.blocks import decimal, interval, percent
from mturk_pipeline.report.findings import Chapter, Finding
from mturk_pipeline.report.sections import agreement, correlation, learning_curve, thresholds
from mturk_pipeline.report.sections.confidence import Confidences
from mturk_pipeline.report.sections.crowd_size import CrowdSize
from mturk_pipeline.report.sections.labels import Labels
from mturk_pipeline.results.status import Status

UNKNOWN = "Not known"
# Gains in accuracy from doubling the labels or the votes that are clearly, and just, worth having.
CLEAR_GAIN, SOME_GAIN = 0.02, 0.005
# Votes on controls below which a level's accuracy says too little to advise on.
FEWEST_VOTES = 20
# Votes that beat guessing by less than this are noise.
LEAST_EDGE = 0.05

Findings = Mapping[str, Finding]


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    headline: str
    detail: str


def opening_answers(
    chapters: Sequence[Chapter], status: Status, *, has_text: bool, is_comparison: bool
) -> list[Answer]:
    """`chapters` are the tasks'. Without text there is no classifier to ask anything of."""
    answers, noun = [], "task" if is_comparison else "question"
    for chapter in chapters:
        source = f" from the {chapter.key} {noun}" if len(chapters) > 1 else ""
        headline, detail = _quality(chapter)
        if chapter is not chapters[0] and is_comparison:
            detail += " Each question type is marked in its own way, so compare them below."
        answers.append(Answer(f"How good are the labels{source}?", headline, detail))
    for findings in (each.findings for each in chapters if "thresholds" in each.findings):
        can_train = has_text and "learning_curve" in findings
        threshold = _threshold(findings, can_train)
        answers.append(Answer("Which confidence threshold should I use?", *threshold))
        if can_train:
            more = _more_labels(findings["learning_curve"])
            answers.append(Answer("Would more labels help?", *more))
    crowds = (_figures(each.findings, "crowd_size") for each in chapters)
    crowd = next((each for each in crowds if each and each.votes_per_item), None)
    if crowd and not (has_text and any("thresholds" in each.findings for each in chapters)):
        answers.append(Answer("Would more votes help?", *_more_votes(crowd)))
    return [*answers, Answer("What did it cost?", *_cost(chapters, status))]


def _figures(findings: Findings, key: str) -> Any:
    return findings[key].figures if key in findings else None


def _quality(chapter: Chapter) -> tuple[str, str]:
    findings = chapter.findings
    labels: Labels = findings["labels"].figures
    if not labels.labelled:
        return "No labels yet", findings["workers"].needs or "No item is settled yet."
    audit, estimate = labels.accuracy.audit, labels.accuracy.settled
    if chapter.question and not chapter.question.classes:
        estimate = labels.accuracy.overall
    headlines, details = [], []
    if audit:
        headlines.append(f"{percent(audit.value)} right")
        details.append(
            f"An expert's audit found {percent(audit.value)} right (exact 90% interval "
            f"{interval(audit.low, audit.high)})."
        )
    if estimate:
        headlines.append(
            f"About {percent(estimate.value, 1 if estimate.value > 0.99 else 0)} right"
        )
        details.append(
            f"Going by the votes and the controls, {percent(estimate.value)} of the "
            f"{count_of(estimate.labels, 'label')} are right (90% interval "
            f"{interval(estimate.low, estimate.high)})."
        )
    workers, question = _figures(findings, "workers"), chapter.question
    means = question.right_means if question else ""
    if not details and workers and workers.vote_accuracy is not None:
        headlines.append(f"{percent(workers.vote_accuracy)} of single votes right")
        details.append(
            f"That is on controls{means and ', where '}{means}. A label pools several votes."
        )
    if agreed := _figures(findings, "agreement"):
        strength = agreement.strength(agreed.alpha)
        headlines.append(f"{strength.capitalize()} agreement")
        details.append(agreed.in_words)
    if not details and (correlated := _figures(findings, "correlation")):
        headlines.append(f"Workers correlate at {decimal(correlated.mean, 2)}")
        details.append("That is their mean Spearman correlation, where 1 is perfect agreement.")
    if not details:
        workers_needed = count_of(correlation.LEAST_WORKERS, "worker")
        details.append(f"Needs votes on controls, or {workers_needed} who judge the same items.")
    if question and question.classes and not audit:
        details += labels.accuracy.notes[:1]
    return next(iter(headlines), UNKNOWN), " ".join(details)


def _threshold(findings: Findings, has_text: bool) -> tuple[str, str]:
    if tried := findings["thresholds"].figures:
        return _threshold_headline(tried.recommended), thresholds.advice(tried)
    confidences: Confidences | None = findings["confidence"].figures
    if confidences:
        # With no classifier to try them on, go by the votes alone.
        unsure = confidences.levels[-1]
        if unsure.in_class_accuracy is not None and unsure.control_votes >= FEWEST_VOTES:
            useless = unsure.in_class_accuracy < confidences.chance + LEAST_EDGE
            return _threshold_headline(Confidence.SOMEWHAT if useless else Confidence.NOT), (
                f"Votes marked not confident are right on {percent(unsure.in_class_accuracy)} of "
                f"controls, where guessing gets {percent(confidences.chance)}."
            )
        if not has_text:
            return _threshold_headline(Confidence.NOT), (
                f"Fewer than {FEWEST_VOTES} votes on controls are marked not confident, so "
                "nothing shows that such votes do harm."
            )
    return UNKNOWN, findings["thresholds"].needs or ""


def _threshold_headline(level: Confidence) -> str:
    return "Keep every vote" if level is Confidence.NOT else f"Use “{level}”"


def _more_labels(finding: Finding) -> tuple[str, str]:
    if not finding.figures:
        return UNKNOWN, finding.needs or ""
    gain = finding.figures.gain_per_doubling
    return _gain_headline(gain), learning_curve.trend_in_words(finding.figures)


def _more_votes(crowd: CrowdSize) -> tuple[str, str]:
    now, bought = crowd.votes_per_item or 0, [each.votes_per_control for each in crowd.sizes]
    if (more := min(2 * now, bought[-1])) <= now:
        return UNKNOWN, "Needs controls that have more votes than the items have."
    before, after = np.interp([now, more], bought, [each.mean for each in crowd.sizes])
    return _gain_headline(after - before), (
        f"An item has {now:.1f} votes on average. On the controls, that many give "
        f"{percent(before)} right, and {more:.1f} give {percent(after)}."
    )


def _gain_headline(gain: float) -> str:
    return "Yes" if gain >= CLEAR_GAIN else "A little" if gain >= SOME_GAIN else "Probably not"


def _cost(chapters: Sequence[Chapter], status: Status) -> tuple[str, str]:
    if not status.assignments and not status.spent:
        return "Nothing recorded", chapters[0].findings["cost"].needs or ""
    spent, budget, currency = to_cents(status.spent), to_cents(status.budget), status.currency
    assignments = count_of(status.assignments, "assignment")
    detail = f"That bought {assignments}, from a budget of {in_currency(budget, currency)}."
    if labels := sum(chapter.findings["labels"].figures.labelled for chapter in chapters):
        detail += f" A label cost {spent / labels:,.1f} {COINS[currency]}."
    if status.prolific:
        detail += " Prolific's fees are in it."
    return in_currency(spent, currency), detail
