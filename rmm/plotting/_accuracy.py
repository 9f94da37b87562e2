"""Certified accuracy against the size of the attack."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._certify.accuracy import radii_if_right
from .._certify.inputs import read_inputs
from .._certify.model import read_model
from .._data.gate import label_column
from .._data.validation import check_labels
from .._model.sets import Set, as_set
from .._rows import computed
from .._support.types import Floats
from ._axes import by_name, check_axes, common_norm, plain
from ._style import REFERENCE, styles_of


def plot_certified_accuracy(
    models: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    sizes: Any = None,
    norm: str | None = None,
    ax: Axes | None = None,
    scale: float = 1,
) -> Axes:
    """Plot each model's certified accuracy against the size of the attack.

    A dashed line marks the constant classifier, which always answers the commonest label in y
    and which no attack can hurt. Below that line a model is of no use.

    Parameters
    ----------
    models : dict from name to model, or one model
        Anything that ``rmm.robust_accuracy`` takes.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        Held-out rows, read once for each model.
    y : array-like of shape (n,)
        Their true labels.
    eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
        If given, sizes are multiples of it. Otherwise they are radii, in the units of X.
    sizes : array-like of shape (m,), optional
        The attack sizes. By default, 0 to 3 times eps; without eps, 0 to where every model has
        lost nine tenths of the rows that it can lose.
    norm : {"l2", "linf", "l1"}, optional
        One attack for all models. By default that of the RM models among them, else "l2".
    ax : matplotlib.axes.Axes, optional
        Where to draw; a new figure by default.
    scale : float, default=1
        Multiplies the unit of the sizes, which is eps if that is given.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import rmm
    >>> from matplotlib.figure import Figure
    >>> X, y, eps = [[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1], [0.1, 1.0, 0.1, 0.1]
    >>> models = {"RM": rmm.RMClassifier().fit(X, y, eps=eps), "SVM": rmm.RMClassifier().fit(X, y)}
    >>> ax = rmm.plotting.plot_certified_accuracy(models, X, y, eps, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['RM', 'SVM', 'constant classifier']
    """
    given = by_name(models, "models", type(models).__name__)
    named = {name: read_model(model) for name, model in given.items()}
    if norm is None and not isinstance(eps, Set):
        norm = common_norm(named.values())
    sizes = None if sizes is None else _check_sizes(sizes)
    unit_set = np.ones((1, 1)) if eps is None else eps
    radii = [
        radii_if_right(read_inputs(fitted, X, y, unit_set, norm, scale=scale))
        for fitted in named.values()
    ]
    if sizes is None:
        sizes = np.linspace(0, _useful_range(radii) if eps is None else 3, 301)
    (labels,) = computed(label_column(y))  # only counted, so their order does not matter
    _, counts = np.unique(check_labels(labels, len(radii[0])), return_counts=True)

    ax = check_axes(ax)
    styles = styles_of(named, ax.lines)
    for name, of_model, style in zip(named, radii, styles, strict=True):
        accuracies = [np.mean(of_model > size) for size in sizes]
        ax.plot(sizes, accuracies, color=style.color, label=plain(name))
    commonest = counts.max() / counts.sum()
    ax.axhline(commonest, color=REFERENCE.color, ls="--", lw=1, label="constant classifier")
    label = as_set(eps if isinstance(eps, Set) else 1.0, norm)._norm.label
    units = set(next(iter(named.values())).header.units or [None])
    radius = f"radius in {plain(*units)}" if len(units) == 1 and all(units) else "radius"
    unit = radius if eps is None else "multiples of eps"
    unit += f", in steps of {scale:g}" * (scale != 1)
    ax.set(xlabel=f"{label} attack size ({unit})", ylabel="certified accuracy")
    ax.set_ylim(0, 1.02)
    ax.margins(x=0)
    ax.legend()
    return ax


def _check_sizes(sizes: Any) -> Floats:
    values = np.asarray(sizes, dtype=np.float64)
    if values.ndim != 1 or len(values) < 2 or not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(
            "sizes must list two or more finite attack sizes, none negative, such as "
            "np.linspace(0, 3)."
        )
    return np.sort(values)


def _useful_range(radii: list[Floats]) -> float:
    losable = [values[(values > 0) & (values < np.inf)] for values in radii]
    return max((float(np.quantile(part, 0.9)) for part in losable if len(part)), default=1.0)
