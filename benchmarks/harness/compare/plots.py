"""The comparison's pictures, a page wide: a performance profile, gap against time, and the sweeps.

A panel holds one family of solvers, such as a method on its three back ends, beside rmm's default.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from harness.compare.records import label_of
from harness.pictures import COLOURS, save
from harness.report import Row, duration
from harness.solvers import ALGORITHMS, BACKENDS, CONIC_METHODS, NATIVE

LEAST_ERROR, MOST_ERROR = 1e-12, 1.0  # smaller errors are rounding, and are drawn at the edge

_FAMILIES = {
    **dict.fromkeys((NATIVE.name, *ALGORITHMS), "rmm's own algorithms"),
    **{method: f'rmm, method="{method}"' for method in CONIC_METHODS},
    "cvxpy": "Hand-written cvxpy",
}
_PAGE_WIDTH = 7.0  # inches: both columns of a journal's page, so that no text need be scaled
_FOR_PRINT: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 2.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType: many publishers refuse matplotlib's default, Type 3
}
# Dashes tell the solvers apart in grey print.
_DASHES = ("--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), "-")
_MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "accurate": ("within $10^{-6}$", {"marker": "o", "markersize": 3}),
    "inaccurate": ("not within $10^{-6}$", {"marker": "o", "markersize": 3, "mfc": "white"}),
    "capped": ("stopped at the cap", {"marker": "^", "markersize": 4.5}),
    "infeasible": ("said infeasible", {"marker": "s", "markersize": 4, "mfc": "white"}),
    "failed": ("failed", {"marker": "x", "markersize": 4.5}),
}

Style = dict[str, Any]
Draw = Callable[[Any, Sequence[Row], Style], None]  # one solver's runs, on one panel


def draw_all(records: Sequence[Row], folder: Path, format: str = "png") -> list[str]:
    """The profile, and the pictures of each sweep that was run; returns their names."""
    ran = [record for record in records if record["outcome"] in _MARKS]
    base = [record for record in ran if record["sweep"] == "base"]
    pictures: dict[str, Callable[[], Figure] | None] = {"profile": None}
    if any(record["outcome"] == "accurate" for record in base):
        pictures["profile"] = partial(_profile, base)
    sweeps: dict[str, tuple[str, Draw]] = {
        "gap_against_time": ("tol", _gap_against_time),
        "time_against_accuracy": ("tol", _time_against_accuracy),
        "time_against_n": ("n", partial(_time_against_size, "n")),
        "time_against_p": ("p", partial(_time_against_size, "p")),
    }
    for name, (sweep, draw) in sweeps.items():
        swept = {(r["workload"], r["seed"]) for r in ran if r["sweep"] == sweep}
        shown = [
            r for r in ran if r["sweep"] in (sweep, "base") and (r["workload"], r["seed"]) in swept
        ]
        pictures[name] = partial(_sweep, shown, sweep, draw) if shown else None
    for name, picture in pictures.items():
        path = folder / f"{name}.{format}"
        path.unlink(missing_ok=True)  # an earlier run's picture would pass for this one's
        if picture is not None:
            with rc_context(_FOR_PRINT):
                save(picture(), path, dpi=300)
    return [f"{name}.{format}" for name, picture in pictures.items() if picture is not None]


def profile_ratios(base: Sequence[Row]) -> dict[str, np.ndarray]:
    """Each solver's time over the best on each problem, sorted; inf where it was not accurate."""
    times: dict[tuple[str, int], dict[str, float]] = {(label_of(r), r["seed"]): {} for r in base}
    for record in base:
        if record["outcome"] == "accurate":
            times[label_of(record), record["seed"]][record["solver"]] = record["seconds"]
    return {
        solver: np.sort(
            [t.get(solver, np.inf) / min(t.values(), default=1) for t in times.values()]
        )
        for solver in _grouped(base, lambda record: record["solver"])
    }


def _profile(base: Sequence[Row]) -> Figure:
    """Dolan and Moré's performance profile."""
    ratios = profile_ratios(base)
    every = np.array(list(ratios.values()))
    end, problems = max(10, 2 * every[every < np.inf].max()), every.shape[1]

    def draw(axes: Any, runs: Sequence[Row], style: Style) -> None:
        own = ratios[runs[0]["solver"]]
        factors = np.array([1, *own[own < np.inf], end])
        shares = 100 * np.searchsorted(own, factors, "right") / problems
        axes.step(factors, shares, where="post", **style)
        axes.set(xscale="log", xlim=(0.9, end), ylim=(-3, 103))
        axes.set(xlabel="time, relative to the fastest", ylabel="problems solved (%)")
        axes.xaxis.set_major_formatter("{x:,g}×")

    figure = _panels(_families(base), draw)
    figure.suptitle(
        f"Problems solved to a relative error of $10^{{-6}}$, out of {problems}. "
        "One that a solver does not take counts as unsolved."
    )
    return figure


def _sweep(records: Sequence[Row], sweep: str, draw: Draw) -> Figure:
    panels, abouts = {}, []
    workloads = _grouped(records, lambda record: record["workload"])
    for workload, own in workloads.items():
        fixed = ", ".join(f"{name} = {own[0][name]:,}" for name in "np" if name != sweep)
        abouts.append(f"{workload}{' with an intercept' if own[0]['intercept'] else ''}, {fixed}")
        for title, shown in _families(own).items():
            panels[title if len(workloads) == 1 else f"{title}\n{abouts[-1]}"] = shown
    figure = _panels(panels, draw)
    method = "Each mark is a run at one tolerance, and a line the least gap by that time."
    if sweep != "tol":
        method = "Lines are medians over the seeds, and bands their range."
    about = f"Workload {abouts[0]}. " if len(workloads) == 1 else ""
    figure.suptitle(fill(about + method, 115), parse_math=False)  # a file's name may hold a $
    outcomes = {record["outcome"] for record in records}
    marks = [
        Line2D([], [], color="grey", linestyle="", label=label, **mark)
        for outcome, (label, mark) in _MARKS.items()
        if outcome in outcomes
    ]
    figure.legend(handles=marks, loc="outside lower center", ncols=len(marks))
    return figure


def _families(records: Sequence[Row]) -> dict[str, list[Row]]:
    """The records of each panel, by its title. Every panel has the native solver's."""
    native = [record for record in records if record["solver"] == NATIVE.name]
    rest = [record for record in records if record["solver"] != NATIVE.name]
    groups = _grouped(rest, lambda r: _FAMILIES.get(r["solver"].split("/")[0], "Other solvers"))
    return {title: native + own for title, own in groups.items()} or {"rmm": native}


def _panels(panels: dict[str, list[Row]], draw: Draw) -> Figure:
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = -(-len(panels) // across)
    figure = Figure(figsize=(_PAGE_WIDTH, 0.5 + 2.45 * down), layout="constrained")
    grid = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for unused in grid[len(panels) :]:
        unused.remove()
    for at, (axes, (title, records)) in enumerate(zip(grid, panels.items(), strict=False)):
        handles, by_solver = [], _grouped(records, lambda record: record["solver"])
        for solver, runs in by_solver.items():
            style = _style(solver, list(by_solver))
            draw(axes, runs, style)
            handles.append(Line2D([], [], label=solver.rpartition("/")[2], **style))
        labels = [str(handle.get_label()) for handle in handles]
        place: Style = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.8}
        legend = axes.legend(handles, labels, ncols=2, fontsize=6.5, columnspacing=0.8, **place)
        for text in legend.get_texts():
            text.set_parse_math(False)
        axes.set_title(title, parse_math=False)
        axes.tick_params(labelbottom=True, labelsize=6.5)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.grid(alpha=0.25, linewidth=0.5)
        if at % across:
            axes.set_ylabel("")
    return figure


def _style(solver: str, in_panel: Sequence[str]) -> Style:
    """A back end, or one of rmm's algorithms, looks the same in every panel."""
    if solver == NATIVE.name:
        return {"color": "black", "linestyle": "-"}
    name = solver.rpartition("/")[2]
    others = [other for other in in_panel if other != NATIVE.name]
    at = next(group.index(name) for group in (BACKENDS, ALGORITHMS, others) if name in group)
    return {"color": COLOURS[at % len(COLOURS)], "linestyle": _DASHES[at % len(_DASHES)]}


def _gap_against_time(axes: Any, runs: Sequence[Row], style: Style) -> None:
    axes.plot(*_staircase(runs).T, **style)
    for run in runs:
        axes.plot(run["seconds"], _error(run), color=style["color"], **_MARKS[run["outcome"]][1])
    axes.set(xscale="log", yscale="log", ylim=(LEAST_ERROR / 3, 3 * MOST_ERROR))
    _as_time(axes, "x", runs)
    _as_error(axes.yaxis)


def _time_against_accuracy(axes: Any, runs: Sequence[Row], style: Style) -> None:
    axes.plot(*_staircase(runs).T[::-1], **style)
    for run in runs:
        axes.plot(_error(run), run["seconds"], color=style["color"], **_MARKS[run["outcome"]][1])
    axes.set(xscale="log", yscale="log", xlim=(3 * MOST_ERROR, LEAST_ERROR / 3))
    _as_time(axes, "y", runs)
    _as_error(axes.xaxis)


def _time_against_size(size: str, axes: Any, runs: Sequence[Row], style: Style) -> None:
    by_size = _grouped(sorted(runs, key=lambda run: run[size]), lambda run: run[size])
    times = [[run["seconds"] for run in own] for own in by_size.values()]
    least, middle, most = np.array([np.percentile(own, [0, 50, 100]) for own in times]).T
    axes.plot(list(by_size), middle, **style)
    axes.fill_between(list(by_size), least, most, color=style["color"], alpha=0.15, linewidth=0)
    for (value, own), time in zip(by_size.items(), middle, strict=True):
        worst = max((run["outcome"] for run in own), key=list(_MARKS).index)
        axes.plot(value, time, color=style["color"], **_MARKS[worst][1])
    axes.set(xscale="log", yscale="log", xlabel={"n": "rows, n", "p": "columns, p"}[size])
    axes.update_datalim([(10.0 ** np.floor(np.log10(min(by_size))), 1)], updatey=False)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    _as_time(axes, "y", runs)


def _as_time(axes: Any, name: str, runs: Sequence[Row]) -> None:
    powers = np.log10([run["seconds"] for run in runs])
    decades = [(10.0**power,) * 2 for power in (np.floor(powers.min()), np.ceil(powers.max()))]
    axes.update_datalim(decades, name == "x", name == "y")  # so that two ticks show
    axis = getattr(axes, f"{name}axis")
    axis.set_major_formatter(lambda seconds, _: duration(seconds))
    axis.set_label_text("time")


def _as_error(axis: Any) -> None:
    labels = ["≥ 1", "$10^{-3}$", "$10^{-6}$", "$10^{-9}$", "≤ $10^{-12}$"]
    axis.set_ticks([MOST_ERROR, 1e-3, 1e-6, 1e-9, LEAST_ERROR], labels)
    axis.set_label_text("relative gap")


def _staircase(runs: Sequence[Row]) -> np.ndarray:
    """Corners (seconds, error) of the least error that any run had reached by each time."""
    corners, least = [], MOST_ERROR
    for run in sorted(runs, key=lambda run: run["seconds"]):
        if (error := _error(run)) < least:
            corners += [(run["seconds"], least), (run["seconds"], error)]
            least = error
    return np.reshape(corners, (-1, 2))


def _error(run: Row) -> float:
    return float(np.clip(np.inf if run["error"] is None else run["error"], LEAST_ERROR, MOST_ERROR))


def _grouped(records: Sequence[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups
