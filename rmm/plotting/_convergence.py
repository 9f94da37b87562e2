"""How the direction of descent moves, against some fixed classifiers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from ._axes import by_name, check_axes, plain
from ._style import SHADE, styles_of

if TYPE_CHECKING:
    from .._descent import DescentPath


def plot_convergence(path: DescentPath, targets: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the distance between directions, the paper's eq. (12), against log steps.

    Literal steps are solid. The integrated part of a `rmm.gradient_flow` is dashed, and shaded.

    Parameters
    ----------
    path : DescentPath
    targets : model, or dict from legend text to model
        A Solution without an intercept, or weights of shape (p,).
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
    """
    if not hasattr(path, "distance_to"):
        raise TypeError(
            f"path must come from gradient_descent or gradient_flow, not be {type(path).__name__}."
        )
    named = by_name(targets, "targets", "target")
    distances = {name: path.distance_to(target) for name, target in named.items()}
    ax = check_axes(ax)
    n_literal = int((~path.integrated).sum())
    literal, rest = slice(n_literal), slice(max(n_literal - 1, 0), None)
    marker = "o" if len(path.steps) == 1 else None
    styles = styles_of(distances, taken={str(line.get_color()) for line in ax.lines})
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
