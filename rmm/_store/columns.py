"""The recipe by which a model reads its table."""

from dataclasses import replace
from typing import Any

from .._data.gate import header_of
from .._data.recipe import Recipe
from .._model.solution import Solution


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
