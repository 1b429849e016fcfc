"""The report's sections, in the order that the page shows them."""

from typing import Any

from mturk_pipeline.report.section import Comparison, Section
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

SECTIONS: tuple[Section[Any], ...] = (
    labels.SECTION,
    models.SECTION,
    pairs.RATINGS,
    pairs.BIASES,
    workers.SECTION,
    agreement.CROWD,
    agreement.EXPERTS,
    confidence.SECTION,
    classifier.SECTION,
    experts_and_crowd.SECTION,
    learning_curve.SECTION,
    thresholds.SECTION,
    difficulty.SECTION,
    worker_kinds.SECTION,
    accuracy_spread.SECTION,
    practice.SECTION,
    correlation.SECTION,
    twins.SECTION,
    crowd_size.SECTION,
    optimised_weights.SECTION,
    varied_items.SECTION,
    cost.SECTION,
)

COMPARISONS: tuple[Comparison[Any], ...] = (compared_types.COMPARISON,)
