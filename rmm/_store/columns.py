"""The recipe by which a model reads its table, in a model file."""

from collections.abc import Callable
from dataclasses import asdict, replace
from types import NoneType
from typing import Any

from .._data.gate import header_of
from .._data.recipe import BAR_FIELDS, FixedBar, Recipe
from .._model.solution import Solution
from .fields import Fields
from .values import decode, encode


def attach_recipe(model: Any, recipe: Recipe) -> None:
    """A refit drops it, since it then no longer describes the model."""
    model._recipe = recipe


def recipe_of(model: Any) -> Recipe:
    """The model's recipe; for one that knows no table, a recipe that has its features alone."""
    header = header_of(model)
    p = len(model.w) if isinstance(model, Solution) else model.n_features_in_
    recipe = header.recipe or Recipe(n_columns=p, features=list(header.names or ()) or None)
    columns = range(p) if header.units else ()
    units = {recipe.key(at): unit for at in columns if (unit := header.unit(at))}
    return replace(recipe, units=units or None)


def recipe_format(model: Any) -> int:
    """The oldest format of model file that holds the model's recipe."""
    # A reader that passes over comment_header refuses more files, and misreads none.
    used = set(recipe_fields(model) or ()) - {"comment_header"}
    return 3 if used & set(_FORMAT_3) else 2 if used & set(_FORMAT_2) else 1


def recipe_fields(model: Any) -> dict[str, Any] | None:
    """The fields of formats 2 and 3 appear only where they are used."""
    if (recipe := model._recipe) is None:
        return None
    fields = asdict(recipe)
    if recipe.categories:
        fields["categories"] = encode([list(pair) for pair in recipe.categories.items()])
    newer = _FORMAT_2 | _FORMAT_3
    return {key: value for key, value in fields.items() if key not in newer or value is not None}


def read_recipe(model: Any, fields: Fields) -> None:
    encoding = model._model.chain.encoding
    if fields.is_null("columns"):
        is_needed = encoding is not None and (encoding.codes >= 0).any()
        fields.require(not is_needed, "columns", "there, to list the categories")
        return
    stored, newer = fields.section("columns"), _FORMAT_2 | _FORMAT_3
    recipe = Recipe(
        n_columns=stored.value("n_columns", int),
        features=stored.value("features", list, NoneType),
        label=stored.value("label", str, int, NoneType),
        eps_column=stored.value("eps_column", str, int, NoneType),
        error_columns=_bars(stored, "error_columns"),
        label_array=stored.value("label_array", str, NoneType),
        eps_array=stored.value("eps_array", str, NoneType),
        first_index=stored.value("first_index", int, NoneType),
        **{key: read(stored, key) for key, read in newer.items() if key in stored.content},
    )
    names = list(getattr(model, "feature_names_in_", ()))
    marked = [key for key, _ in recipe.na_values or ()]
    keys = [key for key in (recipe.label, recipe.eps_column, *marked) if key is not None]
    indices = {bar.feature for bar in recipe.fixed_bars or ()} | set(recipe.categories or ())
    if names:
        agrees = recipe.features == names and all(isinstance(key, str) for key in keys)
    else:
        keys += recipe.features or []
        agrees = all(isinstance(key, int) and 1 <= key <= recipe.n_columns for key in keys)
    fields.require(
        agrees
        and recipe.n_features == model.n_features_in_
        and {feature for _, feature, _ in recipe.bars} | set(recipe.units or ()) <= set(names)
        and indices <= set(range(recipe.n_features))
        and (encoding.marks(recipe.categories or {}) if encoding else not recipe.categories)
        and recipe.first_index in (None, 0, 1),
        "columns",
        "in step with the model's features",
    )
    attach_recipe(model, recipe)
    fields.require(
        fields.value("format_version") >= 3 or recipe_format(model) < 3, "format_version", "3"
    )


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


def _fixed_bars(stored: Fields, key: str) -> list[FixedBar]:
    with stored.reading(key) as content:
        bars = [FixedBar(*bar) for bar in content]
        for feature, side, size, is_percent in bars:
            is_bar = type(feature) is int and side in BAR_FIELDS and type(is_percent) is bool
            stored.require(is_bar and size >= 0, key, "lists of a feature, side, size and flag")
    return bars


def _categories(stored: Fields, key: str) -> dict[int, list[Any]]:
    with stored.reading(key) as content:
        found = dict(decode(content))
        for feature, values in found.items():
            are_distinct = type(values) is list and 0 < len(values) == len(set(values))
            stored.require(type(feature) is int and are_distinct, key, "distinct, by feature")
    return found


_FORMAT_3: dict[str, Callable[[Fields, str], Any]] = {
    "fixed_bars": _fixed_bars,
    "categories": _categories,
}
