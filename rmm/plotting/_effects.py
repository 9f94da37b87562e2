"""What a model learned: one function of each feature."""

import re
import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._certify.effects import Effect, count_effects, effects
from .._certify.fitted import FittedModel
from .._certify.model import read_model
from .._certify.terms import term_table
from .._data.validation import check_count
from .._maps import RuleBasis
from ._axes import axis_label, new_figure, plain, usual
from ._style import CLASSES

FigureOfSize = Callable[[tuple[float, float]], Figure]  # in inches

_COLUMNS = 4
_MOST_TICKS = 300  # rows marked under each curve
_MOST_IN_LEGEND = 12
_LINE = 70  # characters, at which a rule is wrapped
_SKEWED = 30  # an axis is logarithmic if its largest value is this many times its median


def plot_effects(
    model: Any, X: Any = None, *, max_features: int = 12, figure: Figure | None = None
) -> np.ndarray:
    """Plot each feature's contribution to the score, in its own units, the largest first.

    Each function gives the ``contribution`` of ``rmm.explain``, so the score is their sum plus the
    intercept. All panels have one scale. With more than two classes there is a curve for each
    class, or for each pair. After ``Linear`` and ``Ramps``, the features are those that ``Linear``
    makes. For ``Rules``, one panel shows the weights of the most important rules. A sum of more
    than five columns stands there as a number, and ``rmm.terms`` spells it out.

    Parameters
    ----------
    model : fitted estimator, or anything else that ``rmm.robust_accuracy`` takes
    X : array-like of shape (n, p), optional
        Rows to mark along each axis. They also set its range, outliers apart, and rank the features
        by how much their contribution varies. Without X, ramps are drawn over their training
        range, and straight lines from -1 to 1.
    max_features : int, default=12
        The most panels, or rules, to draw. The plot says how many it leaves out.
    figure : matplotlib.figure.Figure, optional
        Where to draw; a new figure by default.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (panels,)

    Examples
    --------
    >>> import rmm
    >>> from matplotlib.figure import Figure
    >>> X, y = [[0.0, 5.0], [1.0, 5.0], [2.0, 5.0], [3.0, 5.0]], ["out", "in", "in", "out"]
    >>> model = rmm.RMClassifier(C=10, features=rmm.features.Ramps()).fit(X, y)
    >>> [ax.get_xlabel() for ax in rmm.plotting.plot_effects(model, X, figure=Figure())]
    ['feature 0', 'feature 1']
    """
    most = check_count(max_features, "max_features")
    return draw_effects(read_model(model), X, most, lambda size: figure or new_figure(size))


def draw_effects(fitted: FittedModel, X: Any, most: int, figure_of: FigureOfSize) -> np.ndarray:
    if isinstance(fitted.chain.basis, RuleBasis):
        return _plot_rules(fitted, most, figure_of)
    shown = effects(fitted, X, most)
    labels = fitted.row_names()
    columns = min(_COLUMNS, len(shown))
    rows = -(-len(shown) // columns)
    figure = figure_of((max(1 + 2.6 * columns, 5), 0.9 + 2.1 * rows))
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    for ax, effect in zip(axes, shown, strict=False):
        (_draw if effect.levels is None else _draw_categories)(ax, effect, labels)
    for ax in axes[len(shown) :]:
        ax.remove()
    _share_scale(axes[: len(shown)])
    if left_out := count_effects(fitted) - len(shown):
        figure.supxlabel(_left_out(left_out, "feature"), fontsize="small")
    towards = f"\n(higher favours {plain(labels[0])})" if len(labels) == 1 else ""
    figure.supylabel(f"contribution to the score{towards}", fontsize="medium", ma="center")
    if 1 < len(labels) <= _MOST_IN_LEGEND:
        handles = axes[0].get_legend_handles_labels()
        figure.legend(
            *handles,
            loc="upper center" if not figure.get_layout_engine() else "outside upper center",
            ncols=min(3, len(labels)),
            fontsize="small",
        )
    return axes[: len(shown)]


def _share_scale(axes: np.ndarray) -> None:
    """Every panel spans one height, but about its own curves, which may lie far from 0."""
    limits = np.array([ax.get_ylim() for ax in axes])
    height = max(1.1 * ax.dataLim.height for ax in axes) or 1.0
    for ax, middle in zip(axes, limits.mean(axis=1), strict=True):
        ax.axhline(0, color="0.8", lw=0.8, zorder=0)
        ax.set_ylim(middle - height / 2, middle + height / 2)


def _left_out(count: int, noun: str) -> str:
    return f"{count:,} more {noun}{'s' * (count > 1)} not shown"


def _plot_rules(fitted: FittedModel, most: int, figure_of: FigureOfSize) -> np.ndarray:
    """With several scores, they take turns, so that each shows its best."""
    table, scores = term_table(fitted, most).query("term != 'intercept'"), fitted.row_names()
    if "score" in table:
        table = table.iloc[np.argsort(table.groupby("score").cumcount().to_numpy(), kind="stable")]
        table = table.assign(term=table["score"] + ": " + table["term"])
    table, left_out = table[:most], int(sum(map(np.count_nonzero, fitted.weights))) - most
    labels = [plain(_wrapped(text)) for text in table["term"]]
    lines = max((label.count("\n") for label in labels), default=0)
    ax = figure_of((9, 1.5 + (0.35 + 0.15 * lines) * len(table))).subplots()
    colours = [CLASSES[int(weight > 0)].color for weight in table["weight"]]
    ax.barh(range(len(table)), table["weight"], color=colours)
    ax.set_yticks(range(len(table)), labels, fontsize="small")
    ax.axvline(0, color="0.3", lw=0.8)
    ax.invert_yaxis()
    towards = f" (higher favours {plain(scores[0])})" if len(scores) == 1 else ""
    ax.set_xlabel(f"weight{towards}")
    if left_out > 0:
        ax.set_title(_left_out(left_out, "rule"), fontsize="small", loc="right")
    return np.array([ax])


def _wrapped(rule: str) -> str:
    """Lines break between conditions."""
    lines: list[str] = []
    for condition in re.split(" (?=and )", rule):
        if lines and len(lines[-1] + condition) < _LINE:
            lines[-1] += " " + condition
        else:
            lines += textwrap.wrap(condition, _LINE, break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines)


def _draw_categories(ax: Axes, effect: Effect, labels: list[str]) -> None:
    levels = [plain(level) for level in effect.levels or ()]
    for curve, label in zip(effect.curves, labels, strict=True):
        ax.plot(effect.grid, curve, "o", label=plain(label))
    step = -(-len(levels) // _MOST_IN_LEGEND)
    ax.set_xticks(effect.grid[::step], levels[::step], rotation=90 if len(levels) > 3 else 0)
    ax.set(xlabel=plain(effect.name), xlim=(-0.5, len(levels) - 0.5))


def _is_skewed(grid: np.ndarray) -> bool:
    return bool(grid[0] >= 0 and grid[-1] > _SKEWED * np.median(grid) > 0)


def _draw(ax: Axes, effect: Effect, labels: list[str]) -> None:
    grid, curves, seen = effect.grid, effect.curves, effect.seen
    if seen is not None:
        seen = seen[usual(np.log(seen) if _is_skewed(grid) and grid[0] > 0 else seen)]
        shown = (seen.min() <= grid) & (grid <= seen.max())
        grid, curves = grid[shown], curves[:, shown]
    for curve, label in zip(curves, labels, strict=True):
        ax.plot(grid, curve, label=plain(label))
    if seen is not None:
        ticks = np.quantile(seen, np.linspace(0, 1, min(_MOST_TICKS, len(seen))), method="nearest")
        heights, on_axis = np.full(len(ticks), 0.02), ax.get_xaxis_transform()
        ax.scatter(ticks, heights, marker="|", c="0.3", alpha=0.3, lw=0.6, transform=on_axis)
    if _is_skewed(grid):
        if grid[0] > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(grid[grid > 0][0])))
            ax.set_xlim(left=0)
        ax.locator_params(axis="x", numticks=5)
    ax.set_xlabel(axis_label(effect.name, effect.unit))
