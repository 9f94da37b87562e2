"""The comparison's plots: time against n, against p and against accuracy.

A panel holds one method on its three back ends, or the other libraries, beside the native solver.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from rmm.plotting._style import RM

from .report import Row, duration

LEAST_ERROR, MOST_ERROR = 1e-12, 1.0  # smaller errors are rounding, and are drawn at the edge

_NATIVE = "native"
_PANELS = {
    "cvxpy": "Hand-written cvxpy",
    "socp": 'rmm, method="socp"',
    "fixed_norm": 'rmm, method="fixed_norm"',
    "bisection": 'rmm, method="bisection"',
}
_COLOURS = {_NATIVE: RM.color, "ecos": "#009E73", "scs": "#CC79A7", "clarabel": "#E69F00"}
_SPARE_COLOURS = ("#D55E00", "#000000", "#56B4E9", "#8C564B", "#7F7F7F")
_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "accurate": ("within 1e-6", {"marker": "o", "markersize": 4}),
    "inaccurate": ("not within 1e-6", {"marker": "o", "markersize": 5, "markerfacecolor": "white"}),
    "capped": ("stopped at the cap", {"marker": "^", "markersize": 7}),
    "infeasible": ("said infeasible", {"marker": "s", "markersize": 6, "markerfacecolor": "white"}),
    "failed": ("failed", {"marker": "x", "markersize": 7}),
}
_X_LABELS = {"n": "rows, n", "p": "columns, p", "tol": "relative error (more accurate →)"}


def draw_all(records: Sequence[Row], folder: Path) -> list[str]:
    """One file for each sweep that was run; returns their names."""
    written = []
    for sweep, name in (("n", "n"), ("p", "p"), ("tol", "accuracy")):
        workloads = {record["workload"] for record in records if record["sweep"] == sweep}
        path = folder / f"time_against_{name}.png"
        path.unlink(missing_ok=True)  # an earlier run's plot would pass for this one's
        shown = [r for r in records if r["sweep"] in (sweep, "base") and r["outcome"] in _MARKS]
        if shown := [record for record in shown if record["workload"] in workloads]:
            _draw(shown, sweep).savefig(path, dpi=150)
            written.append(path.name)
    return written


def _draw(records: Sequence[Row], sweep: str) -> Figure:
    spare = cycle(_SPARE_COLOURS)
    colours = {
        line: _COLOURS.get(line) or next(spare) for line in dict.fromkeys(map(_line_of, records))
    }
    panels = _panels(records, sweep)
    across = len(panels) if len(panels) < 4 else 2 if len(panels) == 4 else 3
    down = -(-len(panels) // across)
    figure = Figure(figsize=(3.8 * across + 1.9, 3.1 * down), layout="constrained")
    first = None
    for at, (title, shown) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, at + 1, sharey=first)
        first = first or axes
        axes.set_title(title, fontsize="medium", parse_math=False)  # a file's name may hold a $
        _draw_panel(axes, shown, sweep, colours)
    outcomes = {record["outcome"] for record in records}
    handles = [Line2D([], [], color=colour, linewidth=2) for colour in colours.values()]
    labels = ["rmm, native" if line == _NATIVE else line for line in colours]
    for label, mark in (_MARKS[outcome] for outcome in _MARKS if outcome in outcomes):
        handles.append(Line2D([], [], color="grey", linestyle="", **mark))
        labels.append(label)
    labels = [label.replace("$", r"\$") for label in labels]
    figure.legend(handles, labels, loc="outside right upper", frameon=False)
    return figure


def _panels(records: Sequence[Row], sweep: str) -> dict[str, list[Row]]:
    """The records of each panel, by its title."""
    panels = {}
    for workload in dict.fromkeys(record["workload"] for record in records):
        own = [record for record in records if record["workload"] == workload]
        fixed = ", ".join(f"{name} = {own[0][name]:,}" for name in "np" if name != sweep)
        about = f"{workload}{' +b' if own[0]['intercept'] else ''}, {fixed}"
        native = [record for record in own if record["solver"] == _NATIVE]
        rest = [record for record in own if record["solver"] != _NATIVE]
        for title in dict.fromkeys(map(_panel_of, rest or native)):
            panels[f"{title}\n{about}"] = [r for r in rest if _panel_of(r) == title] + native
    return panels


def _panel_of(record: Row) -> str:
    if record["solver"] == _NATIVE:
        return "rmm"
    return _PANELS.get(record["solver"].partition("/")[0], "Other solvers")


def _line_of(record: Row) -> str:
    return record["solver"].rpartition("/")[2]


def _draw_panel(axes: Any, records: Sequence[Row], sweep: str, colours: dict[str, str]) -> None:
    for line in dict.fromkeys(map(_line_of, records)):
        own = [record for record in records if _line_of(record) == line]
        timed = [(_x(r, sweep), r["seconds"]) for r in own if r["outcome"] != "failed"]
        points = _staircase(timed) if sweep == "tol" else sorted(timed)
        width = 2.4 if line == _NATIVE else 1.4
        axes.plot(*np.reshape(points, (-1, 2)).T, color=colours[line], linewidth=width)
        for record in own:
            mark = _MARKS[record["outcome"]][1]
            axes.plot(_x(record, sweep), record["seconds"], color=colours[line], **mark)
    axes.set(xscale="log", yscale="log", xlabel=_X_LABELS[sweep])
    axes.yaxis.set_major_formatter(lambda seconds, _: duration(seconds))
    axes.yaxis.set_minor_locator(NullLocator())
    if sweep == "tol":
        ticks = [MOST_ERROR, 1e-3, 1e-6, 1e-9, LEAST_ERROR]
        axes.set_xlim(3 * MOST_ERROR, LEAST_ERROR / 3)
        axes.set_xticks(ticks, ["≥ 1", "1e-3", "1e-6", "1e-9", "≤ 1e-12"])
    else:
        ticks = sorted({record[sweep] for record in records})
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    times = [record["seconds"] for record in records]
    decades = 10.0 ** np.array([np.floor(np.log10(min(times))), np.ceil(np.log10(max(times)))])
    axes.update_datalim([(ticks[0], seconds) for seconds in decades])  # so that two ticks show
    axes.grid(alpha=0.25)


def _staircase(runs: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """From (error, seconds) of each run: the least time in which each error was reached."""
    corners, least = [], MOST_ERROR
    for error, seconds in sorted(runs, key=lambda run: run[1]):
        if error < least:
            corners += [(least, seconds), (error, seconds)]
            least = error
    return corners


def _x(record: Row, sweep: str) -> float:
    if sweep != "tol":
        return record[sweep]
    error = np.inf if record["error"] is None else record["error"]
    return float(np.clip(error, LEAST_ERROR, MOST_ERROR))
