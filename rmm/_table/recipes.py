"""Up to release 0.3, one ``Recipe`` held both a model's schema and its file's layout.

Pickles and model files still have those, and are brought up to date here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from .._data.cells import MISSING
from .._data.header import ABOVE, BELOW, BOTH, Bar, Schema
from .._files.options import FileLayout

_SIDES = {"error_columns": BOTH, "errors_below": BELOW, "errors_above": ABOVE}


class Recipe:
    """What a pickle makes: its fields, and nothing else."""


class FixedBar(NamedTuple):
    feature: int
    side: str
    size: float
    is_percent: bool


class Migrated(NamedTuple):
    schema: Schema
    layout: FileLayout
    units: tuple[str | None, ...] | None


def from_recipe(recipe: Mapping[str, Any]) -> Migrated:
    """In a recipe, a column is its name or else its position from 1."""
    keys = recipe["features"] or range(1, recipe["n_columns"] + 1)
    has_names, radius, label = isinstance(keys[0], str), recipe["eps_column"], recipe["label"]
    bars = [
        Bar(keys.index(feature), side, column)
        for field, side in _SIDES.items()
        for feature, columns in (recipe.get(field) or {}).items()
        for column in columns
    ]
    bars += [
        Bar(at, _SIDES[side], None, *size) for at, side, *size in recipe.get("fixed_bars") or ()
    ]
    categories, marks = recipe.get("categories") or {}, recipe.get("na_values") or ()
    apart = {label, None if has_names else radius} - {None}
    na_values = [
        (keys.index(key) if key in keys else key, mark)
        for key, mark in marks
        if key is None or key in keys or (has_names and key not in apart)
    ]
    if label is not None:  # in a file, these words were missing even among categories
        words = sorted(MISSING - {"", "none"})
        na_values += [
            (at, word) for at in categories for word in words if word not in categories[at]
        ]
    schema = Schema(
        n_features=len(keys),
        bars=tuple(bars),
        radius=radius if has_names else None,
        clip=recipe.get("clip") and tuple(recipe["clip"]),
        categories=categories,
        na_values=tuple(na_values),
    )
    layout = FileLayout(
        n_columns=recipe["n_columns"],
        features=None if has_names else recipe["features"],
        label=label,
        radius=None if has_names else radius,
        na_values=tuple((key, mark) for key, mark in marks if key in apart),
        keep_nines=False,
        **{
            key: recipe.get(key)
            for key in ("label_array", "eps_array", "first_index", "comment_header")
        },
    )
    units = recipe.get("units")
    return Migrated(schema, layout, tuple(map(units.get, keys)) if units else None)
