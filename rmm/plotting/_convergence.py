"""How a solve closes its gap, and how the direction of descent nears some fixed classifiers."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._certify.model import best_of
from .._model.solution import Solution
from .._support.types import ROUNDOFF
from ._axes import by_name, check_axes, plain
from ._style import SHADE, styles_of


def plot_convergence(path: Any, targets: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a solve's proved gap against time, or a descent's distance to targets against steps.

    A solve has a mark for each row of its ``history`` that has a classifier. A descent's distance
    is the paper's eq. (12): literal steps are solid, and an integrated part is dashed and shaded.

    Parameters
    ----------
    path : Solution, dict from legend text to Solution, or DescentPath
    targets : model, or dict from legend text to model
        For a DescentPath only. A Solution without an intercept, or weights of shape (p,).
    ax : matplotlib Axes, optional
        By default, those of a new figure. Pass the same Axes again to compare paths.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import rmm
    >>> X, y, eps = [[1, 0], [0, -1]], [1, -1], [0.2, 0]
    >>> path = rmm.gradient_descent(X, y, eps, n_steps=1000)
    >>> rmm.plotting.plot_convergence(path, {"RM": rmm.solve_rm(X, y, eps)}).get_xscale()
    'log'
    >>> rmm.plotting.plot_convergence(rmm.solve_rm(X, y, eps)).get_ylabel()
    'relative duality gap'
    """
    if not hasattr(path, "distance_to"):
        solutions = by_name(path, "path", str(getattr(path, "algorithm", "")))
        if targets is None and all(isinstance(value, Solution) for value in solutions.values()):
            return _plot_gaps(solutions, ax)
        raise TypeError(
            f"path must come from gradient_descent or gradient_flow, not be {type(path).__name__}. "
            "Or pass a Solution, or a dict of them, with no targets."
        )
    if targets is None:
        raise TypeError("A DescentPath needs targets: the classifiers to measure its distance to.")
    named = by_name(targets, "targets", "target")
    distances = {name: path.distance_to(best_of(target)) for name, target in named.items()}
    ax = check_axes(ax)
    n_literal = int((~path.integrated).sum())
    literal, rest = slice(n_literal), slice(max(n_literal - 1, 0), None)
    marker = "o" if len(path.steps) == 1 else None
    styles = styles_of(distances, ax.lines)
    for (name, distance), style in zip(distances.items(), styles, strict=True):
        line: dict[str, Any] = {"marker": marker, "color": style.color}
        ax.plot(path.steps[literal], distance[literal], label=plain(name), **line)
        if path.integrated.any():
            ax.plot(path.steps[rest], distance[rest], "--", **line)
    if path.integrated.any():
        span = path.steps[rest][[0, -1]].astype(float)
        ax.axvspan(*span, color=SHADE, zorder=0, label="dashed: integrated, not literal")
    ax.set(xscale="log", xlabel="steps", ylabel="distance between directions")
    ax.update_datalim([(float(path.steps[0]), 0.0)])
    ax.legend(fontsize="small")
    return ax


def _plot_gaps(solutions: dict[str, Solution], ax: Axes | None) -> Axes:
    if not all(len(solution.history) for solution in solutions.values()):
        raise ValueError("A Solution that was loaded from a file has no history. Solve again.")
    ax = check_axes(ax)
    styles = styles_of(solutions, ax.lines)
    for (name, solution), style, mark in zip(solutions.items(), styles, cycle("osDv^PX*<")):
        rows = solution.history[np.isfinite(solution.history["gap"])]
        line = style._replace(marker=mark)._asdict()
        ax.step(
            rows["seconds"], rows["gap"].clip(ROUNDOFF), where="post", label=plain(name), **line
        )
    ax.set(xscale="log", yscale="log", xlabel="seconds", ylabel="relative duality gap")
    ax.tick_params(which="minor", labelbottom=False)  # they collide, so show whole decades instead
    powers = np.log10(ax.dataLim.intervalx)
    ax.set_xlim(10 ** np.floor(powers[0] - 0.05), 10 ** np.ceil(powers[1] + 0.05))
    ax.legend(fontsize="small")
    return ax
