"""What the plots share: where to draw, the axes' names and ranges, and text shown as it is."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._certify.fitted import FittedModel
from .._model.sets import as_set
from .._support.types import Floats

_TAIL = 0.02  # the most rows, at each end of an axis, that may count as outliers


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    from matplotlib import pyplot  # starts a GUI back end, which a caller's own figure never needs

    return pyplot.figure(figsize=size, layout="constrained")


def check_axes(ax: Any) -> Axes:
    """The caller's Axes, or those of a new figure."""
    if ax is None:
        return new_figure().subplots()
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def by_name(models: Any, argument: str, default_name: str) -> dict[str, Any]:
    """One model or a mapping of them, as a dict from legend text to model."""
    if not isinstance(models, Mapping):
        models = {default_name: models}
    if not models:
        raise ValueError(f"{argument} is empty. Pass at least one classifier.")
    return {str(name): model for name, model in models.items()}


def common_norm(models: Iterable[FittedModel]) -> str:
    """Curves under different attacks would not be comparable."""
    norms = sorted({fitted.norm for fitted in models if fitted.states_norm})
    if len(norms) > 1:
        raise ValueError(f"The models have different norms, {norms}. Pass norm to choose one.")
    return as_set(1.0, None, norms[0] if norms else "l2")._norm.name


def axis_label(name: Any, unit: str) -> str:
    return plain(f"{name} ({unit})" if unit else name)


def usual(values: Floats) -> np.ndarray:
    """Which values may set an axis: those no further from the bulk than the bulk is wide."""
    low = np.quantile(values, _TAIL, method="higher")
    high = np.quantile(values, 1 - _TAIL, method="lower")
    width = high - low if high > low and len(values) >= 20 else np.inf
    return (low - width <= values) & (values <= high + width)


def plain(text: Any) -> str:
    """Text that matplotlib will neither read as mathematics nor drop from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
