"""One row's score, column by column."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._certify.explanation import Explanation, explanation
from .._certify.inputs import categories_of
from .._certify.model import read_model
from ._axes import check_axes, plain
from ._style import CLASSES, REFERENCE, RM

_MOST_COLUMNS = 12  # the others share one bar


def plot_explanation(
    model: Any,
    X: Any,
    eps: Any = None,
    *,
    norm: str | None = None,
    ax: Axes | None = None,
    scale: float = 1,
) -> Axes:
    """Draw ``rmm.explain``: a bar for each contribution, with a whisker for what is at risk.

    The twelve columns that matter most are named, with their values and any ``bar_needed``.

    Parameters
    ----------
    model, X, eps, norm, scale
        As in ``rmm.explain``: X has shape (1, p).
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import rmm
    >>> from matplotlib.figure import Figure
    >>> ax = Figure().subplots()
    >>> rmm.plotting.plot_explanation([1.0, -1.0], [[3.0, 1.0]], 0.5, ax=ax).get_title()
    'Predicted 1: safe, up to 2.83 × eps'
    """
    return draw_explanation(explanation(read_model(model), X, eps, norm, scale), check_axes(ax))


def draw_explanation(row: Explanation, ax: Axes) -> Axes:
    parts, at_risk, needed = row.table.to_numpy().T
    order = np.lexsort((-(abs(parts) + at_risk)[:-1], ~(needed[:-1] < 1)))
    named, others = order[:_MOST_COLUMNS], order[_MOST_COLUMNS:]
    labels, widths = [_label(row, column) for column in named], list(parts[named])
    if len(others):
        labels.append(f"{len(others):,} other column{'s' * (len(others) > 1)}")
        widths.append(parts[others].sum())
    labels, widths = [*labels, "intercept", "total"], [*widths, parts[-1], parts.sum()]
    colors = [CLASSES[1].color] * (len(labels) - 1) + [RM.color]
    ax.barh(range(len(labels)), widths, 0.6, color=colors, tick_label=labels)
    # An error that has no end is drawn past all else, with an arrowhead.
    is_endless, sign = np.isinf(at_risk[named]), -1 if row.favoured == row.prediction else 1
    farthest = 2 * max(np.max(abs(parts) + np.nan_to_num(at_risk, posinf=0)), abs(parts.sum()))
    ends = parts[named] + sign * np.where(is_endless, farthest or 1.0, at_risk[named])
    places = np.arange(len(named))
    ax.hlines(places, parts[named], ends, color="black", label="at risk")
    ax.scatter(ends[~is_endless], places[~is_endless], marker="|", color="black")
    if is_endless.any():
        arrow = "k<" if sign < 0 else "k>"
        ax.plot(ends[is_endless], places[is_endless], arrow, label="without limit")
    ax.axvline(0, color=REFERENCE.color, lw=0.8)
    verdict = f"{'safe, up to' if row.is_safe else 'not safe beyond'} {row.multiple:.3g} × eps"
    verdict = verdict if row.multiple else "not safe, however small the bars"
    ax.set_title(f"Predicted {plain(row.prediction)}: {verdict}")
    ax.set(xlabel=f"contribution to the score ({row.meaning(plain)})", ylim=(len(labels), -1))
    ax.use_sticky_edges = False
    ax.legend(fontsize="small")
    return ax


def _label(row: Explanation, column: int) -> str:
    name, value = row.table.index[column], row.values[column]
    name = name if isinstance(name, str) else f"feature {name}"
    unit, needed = row.fitted.header.unit(column), row.table.bar_needed.iloc[column]
    text = f"{name} is missing" if np.isnan(value) else f"{name} = {value:.4g} {unit}".rstrip()
    if (categories := categories_of(row.fitted, column)) and not np.isnan(value):
        text = f"{name} = {categories[int(value)] if value >= 0 else 'a new category'}"
    cure = f"\nsafe if its bar is × {np.floor(needed * 1e3) / 1e3:g}" if needed < 1 else ""
    return plain(text) + cure
