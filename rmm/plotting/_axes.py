"""What the plots share: where to draw, and legends that show text as it is."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes


def check_axes(ax: Any) -> Axes:
    """The caller's Axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot  # starts a GUI back end, which a caller's own Axes never need

        return pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes or None, not {type(ax).__name__}.")
    return ax


def by_name(models: Any, argument: str, default_name: str) -> dict[str, Any]:
    """One model or a mapping of them, as a dict from legend text to model; a search is its best."""
    if not isinstance(models, Mapping):
        models = {default_name: models}
    if not models:
        raise ValueError(f"{argument} is empty. Pass at least one classifier.")
    return {str(name): getattr(model, "best_estimator_", model) for name, model in models.items()}


def plain(text: Any) -> str:
    """Text that matplotlib will neither read as mathematics nor drop from a legend."""
    escaped = str(text).replace("$", r"\$")
    return f" {escaped}" if escaped.startswith("_") else escaped
