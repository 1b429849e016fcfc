"""Draws ROC curves, for real and for simulated workers."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mturk_pipeline.consensus.roc import Roc
from mturk_pipeline.report.plots import GREY

# The corners of a curve, each as its false and its true positive rate.
Curve = Sequence[Sequence[float]]

# More curves than this make a blot, and a heavy page.
CURVES_DRAWN = 150


def corners(roc: Roc | None) -> Curve:
    if roc is None:
        return ()
    points = np.column_stack([roc.false_positive_rate, roc.true_positive_rate])
    return [(x, y) for x, y in points.round(4).tolist()]


def draw_curves(
    axes: Axes, curves: Sequence[Curve], label: str, colour: str, *, bold: bool = False
) -> None:
    """One line with gaps in it, so that the legend has one entry."""
    points = [point for curve in curves[:CURVES_DRAWN] for point in (*curve, (np.nan, np.nan))]
    if any(curves):
        x, y = np.transpose(points)
        width, opacity = (2.2, 1) if bold else (0.9, 0.55)
        axes.plot(x, y, color=colour, linewidth=width, alpha=opacity, label=label)


def frame_curves(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linestyle=":", linewidth=1)
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
