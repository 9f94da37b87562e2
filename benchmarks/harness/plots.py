"""The comparison's plots: time against n, against p and against accuracy."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from .report import Row

LEAST_ERROR, MOST_ERROR = 1e-16, 1.0

# A colour for each method, and a dash for each back end.
_COLOURS = {
    "native": "black",
    "socp": "#0072B2",
    "fixed_norm": "#009E73",
    "bisection": "#CC79A7",
    "cvxpy": "#D55E00",
    "LinearSVC": "#E69F00",
    "SVC": "#56B4E9",
}
_DASHES = {"": "-", "ecos": "-", "scs": "--", "clarabel": ":"}
_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "accurate": ("within 1e-6", {"marker": "o", "markersize": 4}),
    "inaccurate": ("not within 1e-6", {"marker": "o", "markersize": 6, "markerfacecolor": "white"}),
    "capped": ("capped: takes longer", {"marker": "^", "markersize": 8}),
    "infeasible": ("said infeasible", {"marker": "s", "markersize": 6, "markerfacecolor": "white"}),
    "failed": ("failed", {"marker": "x", "markersize": 8}),
}
_X_LABELS = {
    "n": "rows, n",
    "p": "columns, p",
    "tol": "judged relative error (at 1: no usable answer)",
}


def draw_all(records: Sequence[Row], folder: Path) -> list[str]:
    """One file for each sweep that was run, with a panel for each workload; returns the names."""
    written = []
    for sweep, name in (("n", "n"), ("p", "p"), ("tol", "accuracy")):
        workloads = list(dict.fromkeys(r["workload"] for r in records if r["sweep"] == sweep))
        path = folder / f"time_against_{name}.png"
        path.unlink(missing_ok=True)  # an earlier run's plot would pass for this one's
        if workloads:
            shown = [r for r in records if r["sweep"] in (sweep, "base") and r["outcome"] in _MARKS]
            panels = [[r for r in shown if r["workload"] == workload] for workload in workloads]
            _draw(panels, sweep).savefig(path, dpi=130)
            written.append(path.name)
    return written


def _draw(panels: Sequence[Sequence[Row]], sweep: str) -> Figure:
    across = min(len(panels), 2)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(5.5 * across + 2.2, 4.6 * down), layout="constrained")
    for at, records in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(down, across, at), records, sweep)
    solvers = dict.fromkeys(record["solver"] for records in panels for record in records)
    outcomes = {record["outcome"] for records in panels for record in records}
    handles = [Line2D([], [], label=solver, **_line(solver)) for solver in solvers]
    handles += [
        Line2D([], [], label=label, color="grey", linestyle="", **mark)
        for outcome, (label, mark) in _MARKS.items()
        if outcome in outcomes
    ]
    figure.legend(handles=handles, loc="outside right upper", frameon=False, fontsize=9)
    return figure


def _draw_panel(axes: Any, records: Sequence[Row], sweep: str) -> None:
    for solver in dict.fromkeys(record["solver"] for record in records):
        own = [record for record in records if record["solver"] == solver]
        own.sort(key=lambda record: record[sweep])
        line = _line(solver)
        joined = [r for r in own if r["outcome"] != "failed"]
        if sweep == "tol":
            joined = [r for r in joined if _x(r, sweep) < MOST_ERROR]
        axes.plot([_x(r, sweep) for r in joined], [r["seconds"] for r in joined], **line)
        for record in own:
            mark = _MARKS[record["outcome"]][1]
            axes.plot(_x(record, sweep), record["seconds"], color=line["color"], **mark)
    base = records[0]
    fixed = ", ".join(f"{name} = {base[name]:,}" for name in "np" if name != sweep)
    title = f"{base['workload']}{' +b' if base['intercept'] else ''}, {fixed}"
    axes.set_title(title, parse_math=False)  # a file's name may hold a $
    axes.set(xscale="log", yscale="log", xlabel=_X_LABELS[sweep], ylabel="seconds")
    if sweep != "tol":
        ticks = sorted({record[sweep] for record in records})
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
    axes.grid(alpha=0.25)


def _x(record: Row, sweep: str) -> float:
    if sweep != "tol":
        return record[sweep]
    error = np.inf if record["error"] is None else record["error"]
    return float(np.clip(error, LEAST_ERROR, MOST_ERROR))


def _line(solver: str) -> dict[str, Any]:
    method, _, backend = solver.partition("/")
    width = 2.4 if method == "native" else 1.3
    return {"color": _COLOURS[method], "linestyle": _DASHES[backend], "linewidth": width}
