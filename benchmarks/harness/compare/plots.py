"""The comparison's pictures: time against size, distance against time, and performance profiles."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from statistics import median_high
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from harness.compare.records import family_of, grouped, label_of
from harness.compare.styles import (
    CAPPED,
    COLUMN,
    FOR_PRINT,
    PAGE,
    Style,
    Styles,
    add_legend,
    as_time,
    plain,
)
from harness.compare.yardsticks import MAX_MARGIN, is_yardstick
from harness.pictures import save
from harness.report import Row
from harness.solvers import ALGORITHMS

LEAST_DISTANCE = 1e-8  # the objective, which finds RM, cannot tell closer classifiers apart
LEAST_GAP = 1e-12  # a smaller one is rounding
_PANELS_ACROSS = 3
_PANELS = {
    "bisection": "Bisection",
    "fixed_norm": "Fixed norm",
    "socp": "One SOCP",
    **dict.fromkeys(ALGORITHMS, "The native algorithms"),
    "cvxpy": "Hand-written cvxpy",
}
_SIZES = {"n": "rows, n", "p": "columns, p"}
_STEMS = ("time_against_size", "distance_against_time", "gap_against_time", "profile")


def draw_all(records: Sequence[Row], folder: Path, format: str = "png") -> list[str]:
    """Save the pictures, and return their names."""
    for stem in _STEMS:  # an earlier run's picture would pass for this one's
        for pattern in (stem, f"{stem}_[2-9]", f"{stem}_[1-9][0-9]"):
            for path in folder.glob(f"{pattern}.{format}"):
                path.unlink()
    names, counts = [], Counter[str]()
    with rc_context(FOR_PRINT):
        for stem, figure in pictures(records):
            counts[stem] += 1
            names.append(f"{stem}{f'_{counts[stem]}' if counts[stem] > 1 else ''}.{format}")
            save(figure, folder / names[-1], dpi=300)
    return names


def pictures(records: Sequence[Row]) -> Iterator[tuple[str, Figure]]:
    """Each picture that has something to show, with the stem of its file's name."""
    styles = Styles(records)
    for runs in grouped(records, itemgetter("workload")).values():
        # A legend says why a user's solver has no line, but need not list ours that do not apply.
        runs = [r for r in runs if r["outcome"] != "declined" or r["solver"] in styles.added]
        sized = [run for run in runs if run["sweep"] != "tol"]
        if any(run["sweep"] in _SIZES for run in sized) and any(map(_time_of, sized)):
            panels = _panels(sized)
            for first in range(0, len(panels), _PANELS_ACROSS):
                shown = panels[first : first + _PANELS_ACROSS]
                yield "time_against_size", _time_against_size(dict(shown), styles)
        traced = [run for run in runs if run["sweep"] in ("base", "tol") and run["seed"] == 0]
        if any(run["sweep"] == "tol" for run in traced):
            if any(run["distance"] is not None for run in traced):
                yield "distance_against_time", _against_time(traced, "distance", styles)
            elif any(run["error"] is not None and run["error"] < 1 for run in traced):
                yield "gap_against_time", _against_time(traced, "error", styles)
    if ratios := profile_ratios(records):
        yield "profile", _profiles(ratios, styles)


def _panels(runs: Sequence[Row]) -> list[tuple[str, list[Row]]]:
    """Each family's title and runs. A solver that is of no family is drawn in every panel."""
    families = grouped(runs, lambda run: _PANELS.get(family_of(run)))
    everywhere = families.pop(None, [])
    titles = [title for title in dict.fromkeys(_PANELS.values()) if title in families]
    return [(title, families[title] + everywhere) for title in titles] or [("", everywhere)]


def _time_against_size(panels: dict[str, list[Row]], styles: Styles) -> Figure:
    """A row of panels for n, and one for p."""
    every = list({id(run): run for runs in panels.values() for run in runs}.values())
    sizes = [size for size in _SIZES if any(run["sweep"] == size for run in every)]
    by_line = grouped(every, _line_of)
    keys = [styles.key(name, _missing_times(runs)) for name, runs in by_line.items()]
    if any(run["outcome"] == "capped" for run in every):
        keys.append(Line2D([], [], color="black", label="stopped at the cap", **CAPPED))

    figure = Figure(figsize=(COLUMN if len(panels) == 1 else PAGE, 0.5 + 1.85 * len(sizes)))
    grid = figure.subplots(len(sizes), len(panels), sharex="row", sharey=True, squeeze=False)
    for size, row in zip(sizes, grid, strict=True):
        for axes, (title, runs) in zip(row, panels.items(), strict=True):
            swept = [run for run in runs if run["sweep"] in ("base", size)]
            for name, line in grouped(swept, _line_of).items():
                _draw_medians(axes, grouped(line, itemgetter(size)), styles.line(name), name)
            fixed = "p" if size == "n" else "n"
            axes.set(xscale="log", yscale="log", title=title if size == sizes[0] else "")
            axes.set_xlabel(f"{_SIZES[size]}  ({fixed} = {swept[0][fixed]:,})")
            values = sorted({run[size] for run in swept})
            axes.set_xticks(values[:: math.ceil(len(values) / 5)])
            axes.set_xticks([], minor=True)
            axes.xaxis.set_major_formatter("{x:,.0f}")
        as_time(row[0].yaxis)
    _span_decades(grid[0, 0], "y", [time for run in every if (time := _time_of(run))])
    figure.suptitle(f"Time to a relative error of $10^{{-6}}$: {_about(every[0])}", wrap=True)
    add_legend(figure, keys)
    return figure


def _draw_medians(axes: Any, by_size: dict[int, list[Row]], style: Style, name: str) -> None:
    """The median over the seeds, in a band of their range. A run with no time counts as endless."""
    points = []
    for value, runs in sorted(by_size.items()):
        times = [_time_of(run) or np.inf for run in runs]
        timed = [time for time in times if time < np.inf]
        if (middle := median_high(times)) == np.inf:
            points.append((value, np.nan, np.nan, np.nan))
            continue
        points.append((value, middle, min(timed), max(timed)))
        if runs[times.index(middle)]["outcome"] == "capped":
            axes.plot(value, 1.8 * middle, color=style["color"], **CAPPED)
    values, middles, least, most = np.array(points).T
    axes.plot(values, middles, label=name, **style)
    axes.fill_between(values, least, most, color=style["color"], alpha=0.12, linewidth=0)


def _against_time(runs: Sequence[Row], column: str, styles: Styles) -> Figure:
    """For each method, the runs that came closer than every quicker one, on any back end."""
    least, label = (LEAST_DISTANCE, "distance to RM")
    if column == "error":
        least, label = (LEAST_GAP, "relative gap")
    by_family = grouped(runs, family_of)
    figure = Figure(figsize=(COLUMN, 2.7))
    axes, keys, times = figure.subplots(), [], []
    for name, family in by_family.items():
        answered = [run for run in family if run[column] is not None and run[column] < np.inf]
        front: list[tuple[float, float]] = []
        for seconds, value in sorted((run["seconds"], max(run[column], least)) for run in answered):
            if not front or value < front[-1][1]:
                front.append((seconds, value))
        keys.append(styles.key(name, "" if front else family[0]["outcome"]))
        if front:
            style = styles.line(name)
            axes.plot(*np.transpose(front), label=name, **style)
            times += [seconds for seconds, _ in front]
            if name == MAX_MARGIN.name:  # where descent would end if it ignored eps
                axes.axhline(front[0][1], color=style["color"], linestyle=":", linewidth=0.8)
    axes.set(xscale="log", yscale="log", ylim=(least / 3, 3), ylabel=label)
    powers = np.linspace(0, np.log10(least), 5).round().astype(int)
    labels = ["1", *(f"$10^{{{power}}}$" for power in powers[1:])]
    axes.set_yticks(10.0**powers, [*labels[:-1], f"≤ {labels[-1]}"])
    axes.set_yticks([], minor=True)
    as_time(axes.xaxis)
    _span_decades(axes, "x", times)
    axes.set_title(f"{_about(runs[0])}, {runs[0]['n']:,} × {runs[0]['p']:,}", wrap=True)
    add_legend(figure, keys)
    return figure


def profile_ratios(records: Sequence[Row]) -> dict[str, dict[str, np.ndarray]]:
    """For each kind of problem, each method's times over the best: sorted, and inf if unsolved.

    Workloads are of one kind if they have the same margin, and the same methods take them. A
    method's time is that of its fastest back end. A kind that no two methods take is left out.
    """
    taken = [
        record
        for record in records
        if record["sweep"] != "tol"
        and record["outcome"] not in ("declined", "not installed")
        and not is_yardstick(record["solver"])
    ]
    kinds: dict[tuple[str, frozenset[str]], list[list[Row]]] = {}
    for runs in grouped(taken, itemgetter("workload")).values():
        problems = list(grouped(runs, lambda run: (label_of(run), run["seed"])).values())
        methods = frozenset(map(family_of, problems[0]))
        # At a size that other methods take, as with one column, the problem is of another kind.
        alike = [problem for problem in problems if set(map(family_of, problem)) == methods]
        kinds.setdefault((runs[0].get("kind", ""), methods), []).extend(alike)
    profiles = {}
    for (kind, methods), problems in kinds.items():
        runs = [run for problem in problems for run in problem]
        if len(methods) < 2 or not any(run["outcome"] == "accurate" for run in runs):
            continue
        ratios = {method: np.full(len(problems), np.inf) for method in map(family_of, runs)}
        for at, problem in enumerate(problems):
            solved = [run for run in problem if run["outcome"] == "accurate"]
            for run in sorted(solved, key=itemgetter("seconds"), reverse=True):
                ratios[family_of(run)][at] = run["seconds"] / min(r["seconds"] for r in solved)
        names = ", ".join(dict.fromkeys(run["workload"] for run in runs))
        profiles[f"{kind}: {names}" if kind else names] = {m: np.sort(r) for m, r in ratios.items()}
    return profiles


def _profiles(kinds: dict[str, dict[str, np.ndarray]], styles: Styles) -> Figure:
    """Dolan and Moré's performance profile, in a panel for each kind of problem."""
    across = 2 if len(kinds) == 4 else min(len(kinds), _PANELS_ACROSS)
    down = math.ceil(len(kinds) / across)
    figure = Figure(figsize=(COLUMN if across == 1 else PAGE, 0.1 + 2 * down))
    for at, (title, by_method) in enumerate(kinds.items(), 1):
        axes = figure.add_subplot(down, across, at)
        every = np.array(list(by_method.values()))
        end, problems = max(10, 2 * every[every < np.inf].max()), every.shape[1]
        for method, ratios in by_method.items():
            factors = np.array([1, *ratios[ratios < np.inf], end])
            shares = 100 * np.searchsorted(ratios, factors, "right") / problems
            marked = slice(1, -1, math.ceil(problems / 4))
            style = styles.line(method)
            axes.step(factors, shares, where="post", markevery=marked, label=method, **style)
        axes.set(xscale="log", xlim=(0.9, end), ylim=(-4, 104), xlabel="time over the fastest")
        axes.set_ylabel(f"% solved, of {problems}")
        axes.set_title(plain(fill(title, 36)))
        axes.xaxis.set_major_formatter("{x:,g}×")
        axes.xaxis.set_minor_formatter(NullFormatter())
    methods = dict.fromkeys(method for by_method in kinds.values() for method in by_method)
    add_legend(figure, [styles.key(method) for method in methods])
    return figure


def _time_of(run: Row) -> float | None:
    """The time to an accurate answer, or the cap that bounds it below. Other runs have none."""
    return run["seconds"] if run["outcome"] in ("accurate", "capped") else None


def _line_of(run: Row) -> str:
    """In a family's panel, a line is named for its back end."""
    return run["solver"].rpartition("/")[2]


def _missing_times(runs: Sequence[Row]) -> str:
    """For a legend: why some of these runs are not drawn, other than for reaching the cap."""
    outcomes = Counter(r["outcome"] for r in runs if not _time_of(r) and r["outcome"] != "skipped")
    return ", ".join(
        outcome if count == len(runs) else f"{count} of {len(runs)} {outcome}"
        for outcome, count in outcomes.items()
    )


def _about(run: Row) -> str:
    parts = run["workload"], run.get("kind"), "with an intercept" if run["intercept"] else ""
    return plain(", ".join(filter(None, parts)))


def _span_decades(axes: Any, name: str, times: Sequence[float]) -> None:
    """Widen an axis of time until it has two labels."""
    low, high = np.log10([min(times, default=1), max(times, default=1)])
    if np.floor(high) - np.ceil(low) < 1:
        axes.set(**{f"{name}lim": (0.8 * 10 ** np.floor(low), 1.25 * 10 ** (np.floor(high) + 1))})
