"""Precision against recall, over all thresholds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._certify.inputs import states_errors
from .._certify.model import read_model
from .._certify.threshold import curve
from .._model.sets import Set
from ._axes import by_name, check_axes, common_norm, plain
from ._style import REFERENCE, styles_of


def plot_precision_recall(
    models: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    label: Any = None,
    norm: str | None = None,
    ax: Axes | None = None,
    scale: float = 1,
) -> Axes:
    """Plot one class's precision (purity) against its recall (completeness), over all thresholds.

    Each model has a clean curve, and a certified one if eps is given or it states its errors.
    A dotted line marks the class's share of the rows, which is the precision of a guess.

    Parameters
    ----------
    models : dict from name to model, or one model
        Any two-class model that ``rmm.robust_accuracy`` takes.
    X, y, eps, label, scale
        As in ``rmm.choose_threshold``.
    norm, ax
        As in ``plot_certified_accuracy``: all models face one attack.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import rmm
    >>> from matplotlib.figure import Figure
    >>> X, y = [[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]
    >>> models = {"RM": rmm.RMClassifier().fit(X, y)}
    >>> ax = rmm.plotting.plot_precision_recall(models, X, y, 1.5, ax=Figure().subplots())
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['RM, clean', 'RM, certified', 'guessing']
    """
    given = by_name(models, "models", type(models).__name__)
    named = {name: read_model(model, thresholded=False) for name, model in given.items()}
    if norm is None and eps is not None and not isinstance(eps, Set):
        norm = common_norm(named.values())
    ax = check_axes(ax)
    styles = styles_of(named, ax.lines)
    for (name, fitted), style in zip(named.items(), styles, strict=True):
        kinds = {"clean": "-"}
        if eps is not None or scale != 1 or states_errors(fitted):
            kinds = {"clean": "--", "certified": "-"}
        for kind, dashes in kinds.items():
            target, _, counts = curve(
                fitted, X, y, eps, norm, label, certified=kind == "certified", scale=scale
            )
            recall = np.r_[0, counts.recall]
            precision = np.r_[counts.precision[0], counts.precision]
            text = plain(f"{name}, {kind}")
            ax.step(recall, precision, where="pre", color=style.color, ls=dashes, label=text)
    ax.axhline(precision[-1], color=REFERENCE.color, ls=REFERENCE.linestyle, lw=1, label="guessing")
    ax.set(xlabel=f"recall (completeness) of {plain(target)}", ylabel="precision (purity)")
    ax.set(xlim=(0, 1.01), ylim=(0, 1.02))
    ax.legend()
    return ax
