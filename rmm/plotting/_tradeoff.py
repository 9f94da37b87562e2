"""Clean against certified accuracy, for many models."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Annotation
from matplotlib.transforms import Bbox

from .._certify.fitted import FittedModel
from .._certify.inputs import Inputs, read_inputs
from .._certify.model import read_model
from .._certify.verdicts import verdicts
from .._model.sets import Set
from .._rows import computed
from ._axes import by_name, check_axes, common_norm, plain
from ._style import REFERENCE, styles_of

_OFFSET = 3  # points, between a marker and its label


def plot_tradeoff(
    models: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    norm: str | None = None,
    scale: float = 1,
    ax: Axes | None = None,
) -> Axes:
    """Plot what each model gives up in clean accuracy against what it gains in certified accuracy.

    Each model is a point, labelled with its key, and all meet the same attack. The best are at the
    top right. Where points crowd, a label that has no room is hidden.

    Parameters
    ----------
    models : dict of models, or dict from legend text to such dicts
        The result of ``rmm.solve_path``, or any models that ``rmm.robust_accuracy`` takes. A line
        joins the models of a dict, in order, if its keys are numbers or it is one of several.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        Held-out rows, read once for each model.
    y : array-like of shape (n,)
        Their true labels.
    eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
        The attack on those rows. By default the models' own, which must then be the same for all.
    norm : {"l2", "linf", "l1"}, optional
        By default that of the RM models among them, else "l2".
    scale : float, default=1
        Multiplies the attack.
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.

    Returns
    -------
    matplotlib.axes.Axes
        Each of its ``lines`` holds the accuracies of one dict.

    Examples
    --------
    >>> import rmm
    >>> from matplotlib.figure import Figure
    >>> X, y, eps = [[-1.0], [1.0]], [0, 1], [0.0, 1.6]
    >>> path = rmm.solve_path(X, y, eps, scales=2, fit_intercept=True)
    >>> ax = rmm.plotting.plot_tradeoff(path, X, y, eps, ax=Figure().subplots())
    >>> ax.lines[0].get_xydata().tolist()  # clean and certified accuracy, at 0 and at 1
    [[1.0, 0.5], [1.0, 1.0]]
    """
    curves = _curves(models)
    named = {
        name: [read_model(model) for model in curve.values()] for name, curve in curves.items()
    }
    every = [fitted for curve in named.values() for fitted in curve]
    if eps is None:
        _check_same_attack(every)
    if norm is None and not isinstance(every[0].eps if eps is None else eps, Set):
        norm = common_norm(every)
    points = {
        name: [_accuracies(read_inputs(fitted, X, y, eps, norm, scale=scale)) for fitted in curve]
        for name, curve in named.items()
    }

    ax, labels = check_axes(ax), []
    for (name, curve), style in zip(curves.items(), styles_of(curves, ax.lines), strict=True):
        if not name and any(isinstance(key, str) for key in curve):
            style = REFERENCE._replace(linestyle="", marker="o")
        ax.plot(*np.transpose(points[name]), label=plain(name), markersize=4, **style._asdict())
        texts = [f"{key:.3g}" if isinstance(key, float) else plain(key) for key in curve]
        along = [(*label, style.color) for label in zip(texts, points[name], strict=True)]
        labels += [(0 < at < len(along) - 1, label) for at, label in enumerate(along)]
    ax.set(xlabel="clean accuracy", ylabel="certified accuracy")
    ax.margins(0.15)
    ax.locator_params(nbins=5)
    if any(curves):
        ax.legend()
    _place(ax, [label for _, label in sorted(labels, key=lambda pair: pair[0])])  # the ends first
    return ax


def _curves(models: Any) -> dict[str, Mapping[Any, Any]]:
    """The models of each curve, by its legend text, which is empty for a plain dict."""
    if isinstance(models, list):
        raise TypeError("models is a list. Pass a dict from each point's label to its model.")
    named = by_name(models, "models", type(models).__name__)
    if not any(isinstance(value, Mapping) for value in named.values()):
        return {"": models if isinstance(models, Mapping) else named}
    for name, curve in named.items():
        by_name(curve, f"models[{name!r}]", name)
    # A lone model beside the curves is a baseline, which the legend names.
    return {name: c if isinstance(c, Mapping) else {"": c} for name, c in named.items()}


def _check_same_attack(models: list[FittedModel]) -> None:
    def statement(fitted: FittedModel) -> Any:
        schema, eps = fitted.header.schema, fitted.eps
        if schema is not None and fitted.header.states_errors:
            return schema.bars, schema.radius
        parts = (eps._scale, *eps._arguments().values()) if isinstance(eps, Set) else (eps,)
        return [np.ravel(part).tolist() for part in parts]

    if any(statement(fitted) != statement(models[0]) for fitted in models[1:]):
        raise ValueError(
            "The models state different errors, so their certified accuracies would not be "
            "comparable. Pass eps, the one attack that all are to meet."
        )


def _accuracies(inputs: Inputs) -> tuple[float, float]:
    predicted, safe, y = computed(*verdicts(inputs.fitted, inputs.X, inputs.sets), inputs.y)
    is_right = predicted == inputs.fitted.class_indices(y, len(predicted))
    return float(is_right.mean()), float((is_right & safe).mean())


def _place(ax: Axes, labels: list[tuple[str, tuple[float, float], str]]) -> None:
    """Write each text at a corner of its point where it covers no other text or point."""
    ax.autoscale_view()
    markers = ax.transData.transform([point for _, point, _ in labels])
    lines = [line.get_transform().transform_path(line.get_path()) for line in ax.lines]
    taken = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    for text, point, color in labels:
        label = ax.annotate(
            text, point, (0, 0), textcoords="offset points", color=color, size="small"
        )
        crossings = {}
        for corner in product((1, -1), repeat=2):
            box = _at_corner(label, *corner)
            if not box.count_overlaps(taken) and not box.count_contains(markers):
                crossings[corner] = sum(line.intersects_bbox(box, filled=False) for line in lines)
                crossings[corner] += 4 - ax.bbox.count_contains(box.corners())
        if crossings:
            taken.append(_at_corner(label, *min(crossings, key=crossings.__getitem__)))
        else:
            label.set_visible(False)


def _at_corner(label: Annotation, right: int, up: int) -> Bbox:
    """Move the label to that side of its point, and give the box that it then covers."""
    label.set(ha="left" if right > 0 else "right", va="bottom" if up > 0 else "top")
    label.xyann = (right * _OFFSET, up * _OFFSET)
    return label.get_window_extent().padded(1)
