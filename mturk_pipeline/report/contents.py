"""The report's sections, in the order that the page shows them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mturk_pipeline.questions.pairwise import Pairwise
from mturk_pipeline.report.blocks import Block
from mturk_pipeline.report.question_data import QuestionData
from mturk_pipeline.report.sections import (
    accuracy_spread,
    agreement,
    classifier,
    compared_types,
    confidence,
    correlation,
    cost,
    crowd_size,
    difficulty,
    experts_and_crowd,
    labels,
    learning_curve,
    models,
    optimised_weights,
    pairs,
    practice,
    thresholds,
    twins,
    varied_items,
    worker_kinds,
    workers,
)


@dataclass(frozen=True, slots=True)
class Section:
    """`measure` gives figures. The JSON has them under `key`, and `show` lays them out."""

    key: str
    title: str
    measure: Callable[[Any], Any]
    show: Callable[[Any], Sequence[Block]]
    applies_to: Callable[[QuestionData], object] = lambda data: True


def _has_models(data: QuestionData) -> bool:
    return bool(data.results.campaign.models)


def _is_pair(data: QuestionData) -> bool:
    return isinstance(data.question, Pairwise)


def _has_consensus(data: QuestionData) -> bool:
    return data.question.has_consensus


def _judges_items_alone(data: QuestionData) -> bool:
    return data.question.has_consensus and not data.question.compares


def _has_classes(data: QuestionData) -> bool:
    return bool(data.question.classes)


def _has_classifier(data: QuestionData) -> bool:
    return data.has_classifier


def _has_low_and_high(data: QuestionData) -> bool:
    """The analyses of Hutt et al. need answers that are low or high."""
    return bool(data.question.classes) or data.question.is_numeric


# Each measures one question's `QuestionData`.
SECTIONS = (
    Section("labels", "Labels", labels.measure, labels.show),
    Section("models", "Models", models.measure, models.show, _has_models),
    Section(
        "ratings", "Ratings of the systems", pairs.measure_ratings, pairs.show_ratings, _is_pair
    ),
    Section("bias", "Position and length bias", pairs.measure_biases, pairs.show_biases, _is_pair),
    Section("workers", "Workers", workers.measure, workers.show),
    Section(
        "agreement",
        "Agreement between workers",
        agreement.measure_crowd,
        agreement.show,
        _judges_items_alone,
    ),
    Section(
        "expert_agreement",
        "Agreement between experts",
        agreement.measure_experts,
        agreement.show,
        _has_consensus,
    ),
    Section("confidence", "Confidence", confidence.measure, confidence.show, _has_classes),
    Section("classifier", "The classifier", classifier.measure, classifier.show, _has_classifier),
    Section(
        "experts_and_crowd",
        "Experts against the crowd",
        experts_and_crowd.measure,
        experts_and_crowd.show,
        _has_classifier,
    ),
    Section(
        "learning_curve",
        "Learning curve",
        learning_curve.measure,
        learning_curve.show,
        _has_classifier,
    ),
    Section(
        "thresholds", "Confidence thresholds", thresholds.measure, thresholds.show, _has_classifier
    ),
    Section("difficulty", "Easy and hard items", difficulty.measure, difficulty.show, _has_classes),
    Section(
        "roc",
        "Good, spamming and adversarial workers",
        worker_kinds.measure,
        worker_kinds.show,
        _has_low_and_high,
    ),
    Section(
        "accuracy_spread",
        "How accuracy varies between workers",
        accuracy_spread.measure,
        accuracy_spread.show,
        _has_low_and_high,
    ),
    Section(
        "practice",
        "Do busier workers do better?",
        practice.measure,
        practice.show,
        _has_low_and_high,
    ),
    Section(
        "correlation",
        "Do workers order items alike?",
        correlation.measure,
        correlation.show,
        _has_low_and_high,
    ),
    Section("twins", "Originals against twins", twins.measure, twins.show, _has_low_and_high),
    Section(
        "crowd_size",
        "How many workers are enough?",
        crowd_size.measure,
        crowd_size.show,
        _has_low_and_high,
    ),
    Section(
        "weights",
        "Optimised weights",
        optimised_weights.measure,
        optimised_weights.show,
        _has_low_and_high,
    ),
    Section(
        "varied_items",
        "Items whose votes vary most",
        varied_items.measure,
        varied_items.show,
        _has_consensus,
    ),
    Section("cost", "Cost and pay", cost.measure, cost.show),
)
# Each measures a list of them, in a comparison of question types.
COMPARISONS = (
    Section(
        "paradigms", "The question types on one scale", compared_types.measure, compared_types.show
    ),
)
