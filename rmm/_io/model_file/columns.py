"""The recipe by which ``rmm fit`` read its file, kept with the model."""

from dataclasses import asdict
from types import NoneType
from typing import Any

from ..._model.solution import Solution
from ..tables import Recipe
from .fields import Fields


def attach_recipe(model: Any, recipe: Recipe) -> None:
    # Tied to these very weights: after a refit in Python it no longer describes the model.
    model._recipe = (model.coef_, recipe)


def recipe_of(model: Any) -> Recipe:
    """The attached recipe; for a model fitted in Python, one that has its features alone."""
    if isinstance(model, Solution):
        return Recipe(n_columns=len(model.w))
    names = getattr(model, "feature_names_in_", None)
    plain = Recipe(n_columns=model.n_features_in_, features=None if names is None else list(names))
    return _attached(model) or plain


def recipe_fields(model: Any) -> dict[str, Any] | None:
    recipe = _attached(model)
    return None if recipe is None else asdict(recipe)


def read_recipe(model: Any, fields: Fields) -> None:
    if fields.is_null("columns"):
        return
    stored = fields.section("columns")
    bars = stored.section("error_columns")
    recipe = Recipe(
        n_columns=stored.value("n_columns", int),
        features=stored.value("features", list, NoneType),
        label=stored.value("label", str, int, NoneType),
        eps_column=stored.value("eps_column", str, int, NoneType),
        error_columns={key: bars.array(key, "str").tolist() for key in bars.content},
        label_array=stored.value("label_array", str, NoneType),
        eps_array=stored.value("eps_array", str, NoneType),
        first_index=stored.value("first_index", int, NoneType),
    )
    names = list(getattr(model, "feature_names_in_", ()))
    keys = [key for key in (recipe.label, recipe.eps_column) if key is not None]
    if names:
        agrees = recipe.features == names and all(isinstance(key, str) for key in keys)
    else:
        keys += recipe.features or []
        agrees = all(isinstance(key, int) and 1 <= key <= recipe.n_columns for key in keys)
    fields.require(
        agrees
        and recipe.n_features == model.n_features_in_
        and set(recipe.error_columns) <= set(names)
        and all(recipe.error_columns.values())
        and recipe.first_index in (None, 0, 1),
        "columns",
        "in step with the model's features",
    )
    attach_recipe(model, recipe)


def _attached(model: Any) -> Recipe | None:
    weights, recipe = getattr(model, "_recipe", (None, None))
    return recipe if weights is model.coef_ else None
