"""The plain answers that the report opens with, drawn from its sections' figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mturk_pipeline.messages import count_of
from mturk_pipeline.money import COINS, in_currency, to_cents
from mturk_pipeline.questions.base import Question
from mturk_pipeline.records import Confidence
from mturk_pipeline.report.blocks import decimal, interval, percent
from mturk_pipeline.report.findings import Chapter, Finding
from mturk_pipeline.report.question_data import QuestionData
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


@dataclass(frozen=True, slots=True)
class Answer:
    question: str
    headline: str
    detail: str


def opening_answers(
    all_data: Sequence[QuestionData], chapters: Sequence[Chapter], status: Status
) -> list[Answer]:
    """There is a chapter for each question."""
    is_comparison = all_data[0].results.campaign.task.is_comparison
    qualities, advice = [], []
    for data, chapter in zip(all_data, chapters, strict=True):
        headline, detail = _quality(chapter, data.question)
        if is_comparison and chapter is not chapters[0]:
            detail += " Each question type is marked in its own way, so compare them below."
        which = f" from the {chapter.key} {'task' if is_comparison else 'question'}"
        which *= len(chapters) > 1
        qualities.append(Answer(f"How good are the labels{which}?", headline, detail))
        which = f" for {chapter.key}" * (len(chapters) > 1 and not is_comparison)
        if data.question.classes:
            threshold = _threshold(chapter, can_train=data.can_train)
            advice.append(Answer(f"Which confidence threshold should I use{which}?", *threshold))
        if data.can_train:
            more = _more_labels(chapter.findings["learning_curve"])
            advice.append(Answer(f"Would more labels help{which}?", *more))
    crowds = (chapter.figures("crowd_size") for chapter in chapters)
    crowd = next((each for each in crowds if each and each.votes_per_item), None)
    if crowd and not any(data.can_train for data in all_data):
        advice.append(Answer("Would more votes help?", *_more_votes(crowd)))
    return [*qualities, *advice, Answer("What did it cost?", *_cost(chapters, status))]


def _quality(chapter: Chapter, question: Question) -> tuple[str, str]:
    labels: Labels = chapter.figures("labels")
    if not labels.labelled:
        return "No labels yet", chapter.findings["workers"].needs or "No item is settled yet."
    audit = labels.accuracy.audit
    estimate = labels.accuracy.settled if question.classes else labels.accuracy.overall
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
    workers, means = chapter.figures("workers"), question.right_means
    if not details and workers and workers.vote_accuracy is not None:
        headlines.append(f"{percent(workers.vote_accuracy)} of single votes right")
        details.append(
            f"That is on controls{means and ', where '}{means}. A label pools several votes."
        )
    if agreed := chapter.figures("agreement"):
        strength = agreement.strength(agreed.alpha)
        headlines.append(f"{strength.capitalize()} agreement")
        details.append(agreed.in_words)
    if not details and (correlated := chapter.figures("correlation")):
        headlines.append(f"Workers correlate at {decimal(correlated.mean, 2)}")
        details.append("That is their mean Spearman correlation, where 1 is perfect agreement.")
    if not details:
        workers_needed = count_of(correlation.LEAST_WORKERS, "worker")
        details.append(f"Needs votes on controls, or {workers_needed} who judge the same items.")
    if question.classes and not audit:
        details += labels.accuracy.notes[:1]
    return next(iter(headlines), UNKNOWN), " ".join(details)


def _threshold(chapter: Chapter, *, can_train: bool) -> tuple[str, str]:
    """By the classifier if it could be tried, and else by the votes alone."""
    if tried := chapter.figures("thresholds"):
        return _threshold_headline(tried.recommended), thresholds.advice(tried)
    confidences: Confidences | None = chapter.figures("confidence")
    if not confidences:
        return UNKNOWN, chapter.findings["confidence"].needs
    unsure = confidences.levels[-1]
    if unsure.in_class_accuracy is not None and unsure.control_votes >= FEWEST_VOTES:
        useless = unsure.in_class_accuracy < confidences.chance + LEAST_EDGE
        return _threshold_headline(Confidence.SOMEWHAT if useless else Confidence.NOT), (
            f"Votes marked not confident are right on {percent(unsure.in_class_accuracy)} of "
            f"controls, where guessing gets {percent(confidences.chance)}."
        )
    if can_train:
        return UNKNOWN, chapter.findings["thresholds"].needs
    return _threshold_headline(Confidence.NOT), (
        f"Fewer than {FEWEST_VOTES} votes on controls are marked not confident, so "
        "nothing shows that such votes do harm."
    )


def _threshold_headline(level: Confidence) -> str:
    return "Keep every vote" if level is Confidence.NOT else f"Use “{level}”"


def _more_labels(finding: Finding) -> tuple[str, str]:
    if not finding.figures:
        return UNKNOWN, finding.needs
    # However steep the trend, accuracy cannot pass 100%.
    gain = min(finding.figures.gain_per_doubling, 1 - finding.figures.sizes[-1].accuracy)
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
        return "Nothing recorded", chapters[0].findings["cost"].needs
    spent, budget, currency = to_cents(status.spent), to_cents(status.budget), status.currency
    assignments = count_of(status.assignments, "assignment")
    detail = f"That bought {assignments}, from a budget of {in_currency(budget, currency)}."
    if labels := sum(chapter.figures("labels").labelled for chapter in chapters):
        detail += f" A label cost {spent / labels:,.1f} {COINS[currency]}."
    if status.prolific:
        detail += " Prolific's fees are in it."
    return in_currency(spent, currency), detail
