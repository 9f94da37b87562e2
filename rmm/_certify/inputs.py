"""The caller's data on its way to a fitted model, and back."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.containers import as_table
from .._data.gate import TableBars, admit, for_prediction
from .._data.reading import UnstatedError
from .._data.recipe import Recipe
from .._data.writing_back import written_back, written_back_lazily
from .._model.sets import Box, Set, as_set
from .._model.sets.streamed import in_memory
from .._support.kinds import is_a, is_dask
from .._support.types import Matrix
from .fitted import FittedModel
from .model import read_model


class Inputs(NamedTuple):
    """A model, and the caller's data in step with each other. What was lazy is still lazy."""

    fitted: FittedModel
    X: Matrix
    y: Any
    sets: Set
    sample_weight: Any


def read_inputs(
    model: Any, X: Any, y: Any, eps: Any, norm: str | None, sample_weight: Any = None
) -> Inputs:
    """If eps is None, the sets are those that the model states."""
    fitted = read_model(model)
    if eps is None:
        eps = _stated_eps(fitted)
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight, header=fitted.header)
    if isinstance(eps, TableBars):
        eps = eps_of_bars(eps, fitted.header.recipe, norm, fitted.norm)
    return Inputs(fitted, table.values, y, as_set(eps, norm, fitted.norm), sample_weight)


def read_rows(fitted: FittedModel, X: Any) -> Matrix:
    """The features alone, in the model's units."""
    return for_prediction(X, fitted.header)


def as_given(moved: Matrix, X: Any, fitted: FittedModel) -> Any:
    """Moved features in a table like the caller's X."""
    if fitted.header.recipe is not None:
        write = written_back_lazily if is_dask(moved) else written_back
        return write(moved, X, fitted.header)
    if is_a(X, "pandas", "DataFrame"):
        import pandas as pd

        return pd.DataFrame(moved, index=X.index, columns=X.columns)
    return moved


def column_names(fitted: FittedModel, X: Any) -> Any:
    """The model's names for its features, or else X's, or else their positions."""
    p = fitted.chain.n_features
    names = fitted.header.names or as_table(X).columns
    return names if names and len(names) == p else range(p)


def categories_of(fitted: FittedModel, column: int) -> list[Any] | None:
    """What each code of a categorical feature stands for; None for a number."""
    recipe = fitted.header.recipe
    return recipe.categories.get(column) if recipe and recipe.categories else None


def eps_of_bars(bars: TableBars, recipe: Recipe | None, norm: str | None, default: str) -> Any:
    """A ``Box`` if only a box can hold the bars; else they take their shape from the norm."""
    below, above = bars
    if above is not None and norm not in (None, "linf"):
        raise ValueError(f"Bars below and above make a box, not norm={norm!r}. Leave norm out.")
    # A model's range belongs to its box, so it lapses under an attack of another shape.
    clip = recipe.clip if recipe and norm in (None, "linf") else None
    is_endless = (norm or default) == "linf" and not is_dask(below) and np.isinf(below).any()
    return Box(below, above, clip=clip) if above is not None or clip or is_endless else below


def has_errors(fitted: FittedModel) -> bool:
    """Whether the model finds each row's error bars in its table."""
    recipe = fitted.header.recipe
    return recipe is not None and recipe.states_errors


def states_errors(fitted: FittedModel) -> bool:
    """Whether the model itself says how far new rows may move."""
    if has_errors(fitted):
        return True
    if fitted.eps is None or not is_shared(fitted.eps):
        return False
    return not in_memory(as_set(fitted.eps, None))._is_zero


def _stated_eps(fitted: FittedModel) -> Any:
    if not states_errors(fitted):
        raise UnstatedError(
            "eps is None, and the model states no errors of its own: an eps that was passed to fit "
            "belongs to the training rows. Pass eps for these rows, or 0 if they are exact."
        )
    return TableBars() if has_errors(fitted) else fitted.eps


def shape_of(eps: Any) -> tuple[Any, ...]:
    """The shape, with NaN for a length that Dask does not know. Computes nothing."""
    return eps.shape if isinstance(eps, Set) else as_table(eps, "eps").shape


def is_shared(eps: Any) -> bool:
    """Whether eps is the same for every row: a scalar, of shape (1, p), or a set of one row."""
    shape = shape_of(eps)
    return not shape or (shape[0] == 1 and (len(shape) > 1 or isinstance(eps, Set)))
