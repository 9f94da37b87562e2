"""The recipe by which ``rmm fit`` read its file, kept with the model."""

from collections.abc import Callable
from dataclasses import asdict
from types import NoneType
from typing import Any

from ..._data.gate import header_of
from ..._model.solution import Solution
from ..tables import Recipe
from .fields import Fields


def attach_recipe(model: Any, recipe: Recipe) -> None:
    # Tied to this very fit: after a refit in Python it no longer describes the model.
    model._recipe = (model.intercept_, recipe)


def recipe_of(model: Any) -> Recipe:
    """The attached recipe; for a model fitted in Python, one that has its features alone."""
    if not isinstance(model, Solution) and (attached := _attached(model)):
        return attached
    p, header = (
        len(model.w) if isinstance(model, Solution) else model.n_features_in_,
        header_of(model),
    )
    keys, units = header.names or range(1, p + 1), header.units or ()
    by_key = zip(keys, units * p if len(units) == 1 else units, strict=False)
    return Recipe(
        n_columns=p,
        features=list(header.names) if header.names else None,
        units={key: unit for key, unit in by_key if unit} or None,
    )


def recipe_format(model: Any) -> int:
    """The oldest format of model file that holds the model's recipe."""
    # A reader that passes over comment_header refuses more files, and misreads none.
    return 2 if set(recipe_fields(model) or ()) & set(_FORMAT_2) - {"comment_header"} else 1


def recipe_fields(model: Any) -> dict[str, Any] | None:
    """The fields of format 2 appear only where they are used."""
    recipe = _attached(model)
    if recipe is None:
        return None
    fields = asdict(recipe).items()
    return {key: value for key, value in fields if key not in _FORMAT_2 or value is not None}


def read_recipe(model: Any, fields: Fields) -> None:
    if fields.is_null("columns"):
        return
    stored = fields.section("columns")
    recipe = Recipe(
        n_columns=stored.value("n_columns", int),
        features=stored.value("features", list, NoneType),
        label=stored.value("label", str, int, NoneType),
        eps_column=stored.value("eps_column", str, int, NoneType),
        error_columns=_bars(stored, "error_columns"),
        label_array=stored.value("label_array", str, NoneType),
        eps_array=stored.value("eps_array", str, NoneType),
        first_index=stored.value("first_index", int, NoneType),
        **{key: read(stored, key) for key, read in _FORMAT_2.items() if key in stored.content},
    )
    names = list(getattr(model, "feature_names_in_", ()))
    marked = [key for key, _ in recipe.na_values or ()]
    keys = [key for key in (recipe.label, recipe.eps_column, *marked) if key is not None]
    if names:
        agrees = recipe.features == names and all(isinstance(key, str) for key in keys)
    else:
        keys += recipe.features or []
        agrees = all(isinstance(key, int) and 1 <= key <= recipe.n_columns for key in keys)
    fields.require(
        agrees
        and recipe.n_features == model.n_features_in_
        and {feature for _, feature, _ in recipe.bars} | set(recipe.units or ()) <= set(names)
        and recipe.first_index in (None, 0, 1),
        "columns",
        "in step with the model's features",
    )
    attach_recipe(model, recipe)


def _bars(stored: Fields, key: str) -> dict[str, list[str]]:
    section = stored.section(key)
    bars = {feature: section.array(feature, "str").tolist() for feature in section.content}
    stored.require(all(bars.values()), key, "one or more bars for each feature in it")
    return bars


def _clip(stored: Fields, key: str) -> tuple[Any, ...]:
    ends = stored.value(key, list)
    is_range = len(ends) == 2 and all(type(end) in (int, float, NoneType) for end in ends)
    stored.require(is_range, key, "two numbers or nulls")
    return tuple(ends)


def _na_values(stored: Fields, key: str) -> list[tuple[Any, ...]]:
    pairs = stored.value(key, list)
    are_pairs = all(type(p) is list and len(p) == 2 and type(p[1]) is str for p in pairs)
    stored.require(are_pairs, key, "pairs of a column and a text")
    return [tuple(pair) for pair in pairs]


def _units(stored: Fields, key: str) -> dict[str, str]:
    section = stored.section(key)
    return {feature: section.value(feature, str) for feature in section.content}


# The fields that format 1 lacks, each with its reader.
_FORMAT_2: dict[str, Callable[[Fields, str], Any]] = {
    "errors_below": _bars,
    "errors_above": _bars,
    "clip": _clip,
    "na_values": _na_values,
    "units": _units,
    "comment_header": lambda stored, key: stored.array(key, "str").tolist(),
}


def _attached(model: Any) -> Recipe | None:
    owner, recipe = getattr(model, "_recipe", (None, None))
    # Release 0.1 tied it to coef_, which not every model has.
    is_current = owner is model.intercept_ or owner is getattr(model, "coef_", None)
    return recipe if is_current else None
