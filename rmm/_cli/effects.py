"""Which features matter most to a fitted model."""

from collections.abc import Sequence
from typing import Any

from .._io.tables import Recipe
from .._robustness.effects import effects
from .output import print_table, save_picture, shown

_PANELS_IN_A_ROW = 4  # as ``plot_effects`` lays them out
_LISTED = 3 * _PANELS_IN_A_ROW


def largest_effects(model: Any, X: Any, recipe: Recipe) -> list[dict[str, Any]]:
    """Those that the score does not depend on are left out."""
    return [
        {"feature": _name(recipe, effect.column), "effect": effect.importance}
        for effect in effects(model, X, _LISTED)[1]
        if effect.importance > 0
    ]


def print_effects(largest: list[dict[str, Any]]) -> None:
    if largest:
        rows = [[shown(own["feature"]), f"{own['effect']:#.3g}"] for own in largest]
        print_table([["feature", "effect"], *rows])


def save_effects(model: Any, X: Any, largest: list[dict[str, Any]], paths: Sequence[str]) -> None:
    if not paths:
        return
    from matplotlib.figure import Figure

    from ..plotting import plot_effects

    figure = Figure(layout="constrained")
    axes = plot_effects(model, X, max_features=len(largest) or 1, figure=figure)
    rows, columns = -(-len(axes) // _PANELS_IN_A_ROW), min(len(axes), _PANELS_IN_A_ROW)
    figure.set_size_inches(max(1 + 2.6 * columns, 5), 0.9 + 2.1 * rows)
    for ax, own in zip(axes, largest, strict=False):  # the library counts features, and from 0
        ax.set_xlabel(shown(own["feature"]), parse_math=False)
    for path in paths:
        save_picture(figure, path)


def _name(recipe: Recipe, feature: int) -> str:
    key = recipe.key(feature)
    return key if isinstance(key, str) else recipe.title(feature)
