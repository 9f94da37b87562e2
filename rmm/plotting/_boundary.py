"""Two features: the rows, their uncertainty sets and some decision boundaries."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from .._certify.fitted import FittedModel
from .._certify.inputs import check_multiple
from .._certify.model import read_model
from .._data.gate import admit
from .._data.header import Header
from .._data.validation import encode_labels
from .._model.hyperplane import check_hyperplane, direction
from .._model.sets import Region, as_set
from .._model.solution import Solution
from .._rows import computed
from .._rows.finite import check_finite
from .._support.kinds import is_sparse
from .._support.types import Floats
from .._table.inputs import read_features
from ._axes import axis_label, by_name, check_axes, plain, usual
from ._style import CLASSES, styles_of

# A set's outline joins its furthest points in these directions, none of which is along an axis.
_ANGLES = (np.arange(72) + 0.5) * (2 * np.pi / 72)
_FEW_ROWS = 1000  # more rings hide the rows, and more rows make the legend's place slow to find
_GRID = 300  # points along each axis, on which a boundary that bends is traced


def plot_boundary(
    models: Any,
    X: Any,
    y: Any,
    eps: Any = 0.0,
    *,
    norm: str | None = None,
    ax: Axes | None = None,
    scale: float = 1,
) -> Axes:
    """Draw rows of two features, their uncertainty sets, and boundaries with their supports.

    Both axes have the same scale, so that distances and balls look as they are, unless their units
    differ. Outliers and their sets do not widen the view; a note counts the rows beyond it.

    Parameters
    ----------
    models : model, or dict from legend text to model
        Any two-class model that ``rmm.robust_accuracy`` takes. The support rows of a Solution are
        ringed if it was solved on n rows, which are taken to be X's, and has at most 1,000.
    X : array-like of shape (n, 2)
    y : array-like of shape (n,)
    eps : float, array-like of shape (n,), (n, 1), (1, 2) or (n, 2), or a set
        Radii or error bars, as in `rmm.solve_rm`.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the sets: by default the first model's own, else "l2".
    ax : matplotlib Axes, optional
        By default, those of a new figure.
    scale : float, default=1
        Multiplies the sets.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> import rmm
    >>> X, y, eps = [[1, 0], [0, -1]], [1, -1], [0.2, 0]
    >>> models = {"RM": rmm.solve_rm(X, y, eps), "max-margin": rmm.solve_max_margin(X, y)}
    >>> ax = rmm.plotting.plot_boundary(models, X, y, eps)
    >>> [line.get_label() for line in ax.lines]
    ['RM', 'max-margin']
    """
    given = by_name(models, "models", "boundary")
    named = {name: read_model(model) for name, model in given.items()}
    first, *others = named.values()
    table, y, eps, _ = admit(read_features(X, first.header).X, y, eps, header=first.header)
    for fitted in others:
        admit(read_features(X, fitted.header).X, header=fitted.header)
    feature_names = table.columns or ("feature 0", "feature 1")
    values, y, eps = computed(table.values, y, eps)
    points = _check_points(values)
    signs, classes = encode_labels(y, len(points))
    stated = check_multiple(scale) * as_set(eps, norm, first.norm)
    outlines = _outlines(stated._region(points))
    boundaries = [_boundary(fitted, f"The model {name!r}") for name, fitted in named.items()]
    near = _usual_rows(points, signs)
    fits = near & _usual_rows(np.hstack([outlines.min(axis=1), outlines.max(axis=1)]), signs)
    seen = np.vstack([points[near], outlines[fits].reshape(-1, 2)])

    ax = check_axes(ax)
    for sign, label, (color, _, marker) in zip((-1, 1), classes, CLASSES, strict=True):
        rows = signs == sign
        _draw_sets(ax, outlines[rows], color)
        if rows.any():
            across, up = points[rows].T
            layer = 2 - rows.mean() / 2  # the rarer class on top
            ax.scatter(across, up, s=9, c=color, marker=marker, label=plain(label), zorder=layer)
    for (name, model), boundary, (color, dashes, ring) in zip(
        given.items(), boundaries, styles_of(named), strict=True
    ):
        if isinstance(boundary, FittedModel):
            _draw_curve(ax, boundary, seen, plain(name), color, dashes)
        else:
            centre = points[near].mean(axis=0)
            _draw_line(ax, *boundary, centre, plain(name), color=color, linestyle=dashes)
        is_on_these_rows = isinstance(model, Solution) and len(model.alpha) == len(points)
        if is_on_these_rows and len(model.support) <= _FEW_ROWS:
            rings: dict[str, Any] = {"facecolors": "none", "edgecolors": color, "linewidths": 0.8}
            label = f"{plain(name)}: support"
            across, up = points[model.support].T
            ax.scatter(across, up, s=55, marker=ring, label=label, zorder=3, **rings)
    units = [Header.of(table).unit(column) for column in (0, 1)]
    xlabel, ylabel = map(axis_label, feature_names, units)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    if not fits.all():
        ax.ignore_existing_data_limits = True
        ax.update_datalim(seen)
        ax.autoscale_view()
    if units[0] == units[1]:
        ax.set_aspect("equal", adjustable="datalim")
    beyond = None if near.all() else f"outliers, not all in view: {np.count_nonzero(~near):,}"
    place: Any = "best" if len(points) <= _FEW_ROWS else "upper right"
    ax.legend(loc=place, fontsize="small", title=beyond, title_fontsize="small")
    return ax


def _check_points(X: Any) -> Floats:
    if X.shape[1] != 2:
        raise ValueError(
            f"X has {X.shape[1]} features, but a boundary is drawn for 2. Fit on two columns, or "
            "project X and the weights onto a plane."
        )
    points = np.asarray(X.toarray() if is_sparse(X) else X, dtype=np.float64)
    check_finite(points)
    return points


def _boundary(fitted: FittedModel, name: str) -> FittedModel | tuple[Floats, float]:
    """The model if its boundary bends; else its weights and intercept, with any threshold."""
    if fitted.n_classes == 2 and not fitted.chain.is_linear:
        return fitted
    line = fitted.weights[0], fitted.intercepts[0]
    return check_hyperplane(line if fitted.n_classes == 2 else fitted.weights, name, 2)


def _usual_rows(table: Floats, signs: Floats) -> np.ndarray:
    """Among all rows or within their class, so that a rare class is no outlier."""
    is_usual = np.all([usual(column) for column in table.T], axis=0)
    for sign in np.unique(signs):
        rows = signs == sign
        is_usual[rows] |= np.all([usual(column) for column in table[rows].T], axis=0)
    return is_usual


def _outlines(region: Region) -> Floats:
    """Shape (n, corners, 2)."""
    region.require_bounded()
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    corners = np.stack([region.lowest(-direction) for direction in directions], axis=1)
    is_new = (corners != np.roll(corners, 1, axis=1)).any(axis=(0, 2))
    return corners[:, is_new] if is_new.any() else corners[:, :1]


def _draw_curve(
    ax: Axes, fitted: FittedModel, seen: Floats, label: str, color: str, dashes: str
) -> None:
    across, up = np.meshgrid(*np.linspace(seen.min(axis=0), seen.max(axis=0), _GRID).T)
    scores = fitted.scores(np.column_stack([across.ravel(), up.ravel()]))[:, 1]
    if scores.min() < 0 < scores.max():
        lines: dict[str, Any] = {"colors": color, "linestyles": dashes, "linewidths": 1.3}
        ax.contour(across, up, scores.reshape(up.shape), [0.0], **lines)
    ax.plot([], [], label=label, color=color, linestyle=dashes, linewidth=1.3)


def _draw_sets(ax: Axes, outlines: Floats, color: str) -> None:
    outlines = outlines[np.ptp(outlines, axis=1).any(axis=1)]
    if len(outlines):
        # Fainter in a crowd, so that overlapping sets do not hide the rows.
        opacity = float(np.clip(2 / len(outlines), 0.01, 0.15))
        fill, edge = to_rgba(color, opacity), to_rgba(color, 0.25 + 2 * opacity)
        ax.add_collection(
            PolyCollection(list(outlines), facecolors=[fill], edgecolors=[edge], linewidths=0.6)
        )


def _draw_line(ax: Axes, w: Floats, b: float, centre: Floats, label: str, **style: Any) -> None:
    if not w.any():
        ax.plot([], [], label=f"{label}: constant, no boundary", **style)
        return
    normal = direction(w)
    # axline adds its anchor to the data limits, so anchor it as near to the data as possible.
    anchor = centre - normal * (normal @ centre + b / (normal @ w))
    slope = -normal[0] / normal[1] if normal[1] else np.inf
    ax.axline(tuple(anchor), slope=slope, label=label, linewidth=1.3, **style)
