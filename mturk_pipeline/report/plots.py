"""Draws a plot as an SVG image, in the one style that the whole page shares."""

import base64
import io
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcsetup, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mturk_pipeline.characters import fit_for_xml
from mturk_pipeline.consensus.roc import Roc
from mturk_pipeline.report.blocks import Plot

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#5b6570"
# For series that must also be told apart in black and white.
MARKERS = ("o", "s", "^", "D", "v", "P")

# Small, so that its text is still legible when a phone shows it at three quarters of this.
SIZE_INCHES = (4.6, 3.1)
LABEL_LENGTH = 20
LEGEND_CHARACTERS = 50
LEAST_RANGE = 0.1
# More curves than this make a blot, and a heavy page.
CURVES_DRAWN = 150

# The corners of a curve, each as its false and its true positive rate.
Curve = Sequence[Sequence[float]]

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10.5,
    "grid.color": "#e6e9ec",
    "legend.borderaxespad": 0,
    "legend.columnspacing": 1,
    "legend.handlelength": 1.4,
    "legend.handletextpad": 0.4,
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    # The browser sets the text, so it can be in any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "report",
    # A user's "$5 or $10" is not a formula.
    "text.parse_math": False,
}


def shortened(label: str) -> str:
    """A user's words, cut to fit a legend or an axis."""
    line = " ".join(label.split())
    return line if len(line) <= LABEL_LENGTH else f"{line[: LABEL_LENGTH - 1]}…"


def percent_axis(axes: Axes) -> None:
    """Mark the vertical axis, whose values are shares, in whole percentages."""
    low, high = axes.get_ylim()
    # A narrower range would make noise look like a finding.
    spare = max(LEAST_RANGE - (high - low), 0) / 2
    top = min(high + spare, 1.02)
    axes.set_ylim(max(min(low, top - LEAST_RANGE), -0.02), top)
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def legend_above(axes: Axes) -> None:
    """A legend where it hides no data. It keeps a label that starts with an underscore."""
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    columns = max(LEGEND_CHARACTERS // (max(map(len, labels)) + 4), 1)
    if sum(len(label) + 4 for label in labels) <= LEGEND_CHARACTERS:
        columns = len(labels)
    axes.legend(lines, labels, ncols=columns, loc="lower left", bbox_to_anchor=(0, 1))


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


def image_address(plot: Plot) -> str:
    """The plot as a data address. An SVG loaded as an image can run and fetch nothing."""
    svg = io.StringIO()
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=SIZE_INCHES, layout="constrained")
        plot.draw(figure.add_subplot())
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    encoded = base64.b64encode(fit_for_xml(svg.getvalue()).encode())
    return f"data:image/svg+xml;base64,{encoded.decode()}"
