"""How the comparison's pictures look: sizes for print, and a line for each solver.

Lines differ in their marks and dashes as well as their colours, so that they can be read in grey.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from harness.compare.yardsticks import DESCENTS, MAX_MARGIN
from harness.pictures import BLUE, GREEN, ORANGE, PINK, RED, SKY
from harness.report import Row, duration
from harness.solvers import NATIVE

Style = dict[str, Any]

COLUMN, PAGE = 3.5, 7.0  # inches: a journal's column, and both, so that no text need be scaled
FOR_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "legend.fontsize": 7,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "legend.columnspacing": 1.2,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # TrueType: many publishers refuse matplotlib's default, Type 3
}
CAPPED: Style = {"marker": r"$\uparrow$", "markersize": 8, "linestyle": ""}

# A solver, a method or a back end: its label, colour, dashes and mark.
_LINES = {
    NATIVE.name: ("native", "black", "-", "o"),
    MAX_MARGIN.name: ("max-margin (eps = 0)", "0.5", ":", "x"),
    DESCENTS[0].name: ("gradient descent", PINK, "-", "."),
    DESCENTS[1].name: ("normalised descent", "#882255", "--", "+"),
    "ecos": ("ECOS", BLUE, "--", "s"),
    "scs": ("SCS", RED, "-.", "^"),
    "clarabel": ("Clarabel", GREEN, ":", "D"),
    "bisection": ("bisection", BLUE, "--", "s"),
    "fixed_norm": ("fixed norm", RED, "-.", "^"),
    "socp": ("one SOCP", GREEN, ":", "D"),
    "cvxpy": ("hand-written cvxpy", ORANGE, "-", "v"),
    "active_set": ("active set", SKY, "--", "<"),
    "interior_point": ("interior point", "0.4", "-.", ">"),
    "newton": ("Newton", BLUE, "-", "p"),
    "augmented_lagrangian": ("augmented Lagrangian", RED, "--", "h"),
    "coordinate_ascent": ("coordinate ascent", SKY, "-", "d"),
    "LinearSVC": ("LinearSVC", PINK, "--", "x"),
    "SVC": ("SVC", PINK, "-.", "1"),
    "ReHLine": ("ReHLine", "0.5", ":", "+"),
}
_ADDED_COLOURS, _ADDED_MARKS = ("#5D3A9B", "#8C510A", "#01665E"), "*PXo"


class Styles:
    """The line of each solver, which is the same in every picture of one comparison."""

    def __init__(self, records: Sequence[Row]) -> None:
        solvers = (record["solver"] for record in records if "/" not in record["solver"])
        self.added = [solver for solver in dict.fromkeys(solvers) if solver not in _LINES]

    def label(self, name: str) -> str:
        return plain(name) if name in self.added else _LINES[name][0]

    def line(self, name: str) -> Style:
        if name in self.added:
            at = self.added.index(name)
            colour, mark = _ADDED_COLOURS[at % 3], _ADDED_MARKS[at % 4]
            return {"color": colour, "marker": mark, "markersize": 5, "linewidth": 1.6}
        _, colour, dashes, mark = _LINES[name]
        style: Style = {"color": colour, "linestyle": dashes, "marker": mark}
        if name == NATIVE.name:  # on top of the algorithm that it chose
            return style | {"zorder": 3}
        return style | {"markerfacecolor": "white", "markersize": 5.5 if mark in "x+1" else 4}

    def key(self, name: str, note: str = "") -> Line2D:
        """An entry for a legend."""
        label = self.label(name) + (f" ({note})" if note else "")
        return Line2D([], [], label=label, **self.line(name))


def plain(text: str) -> str:
    """A user's name for a file or a solver, which matplotlib must not read as a formula."""
    return text.replace("$", r"\$")


def add_legend(figure: Figure, keys: Sequence[Line2D]) -> None:
    """Below the panels, in as many columns as fit."""
    labels = [str(key.get_label()) for key in keys]  # or one that begins with _ would be left out
    widths = sorted((0.45 + 0.055 * len(label) for label in labels), reverse=True)  # in inches
    across = max(1, sum(total <= figure.get_figwidth() for total in accumulate(widths)))
    figure.set_figheight(figure.get_figheight() + 0.15 * math.ceil(len(keys) / across))
    figure.legend(keys, labels, loc="outside lower center", ncols=across)


def as_time(axis: Any) -> None:
    axis.set_major_formatter(lambda seconds, _: duration(seconds))
    axis.set_minor_formatter(NullFormatter())
    axis.set_label_text("time")
