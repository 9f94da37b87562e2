"""Read the caller's table by a recipe: its features as plain numbers, and their error bars."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._support.kinds import is_dask, is_sparse
from .._support.types import Floats
from .categories import category_codes
from .containers import as_table, row_index, split_columns, unit_of
from .recipe import Recipe
from .table import Table
from .units import declared, factors, of_differences
from .validation import real_array


class UnstatedError(TypeError, ValueError):
    """Nobody has said how far these rows may move: an argument is missing, or a column is."""


@dataclass(frozen=True, eq=False)
class Reader:
    """Takes from tables of one layout the features, and then any columns of bars."""

    recipe: Recipe
    places: list[int]  # of those columns in the table
    keys: list[Any]  # their names, or else their positions
    units: tuple[Any, ...]
    has_names: bool
    allows_missing: bool

    @staticmethod
    def of(
        X: Any, recipe: Recipe | None, *, bars: bool = False, allows_missing: bool = True
    ) -> Reader | None:
        """None if X is to be taken as it stands."""
        if recipe is None or isinstance(X, Table):
            return None
        features, extra = recipe.feature_names, recipe.bar_columns if bars else []
        may_have_names = features and (type(X) is not np.ndarray or X.dtype.names)
        is_split = (may_have_names or recipe.categories) and not is_sparse(X)
        names, columns = split_columns(X) if is_split else (None, None)
        if absent := [name for name in extra if name not in (names or ())]:
            raise UnstatedError(
                f"X lacks the error bars {absent}, from which the model's errors come. Pass a "
                "table that has those columns, or pass eps."
            )
        if names and features:
            if absent := sorted(set(features) - set(names)):
                raise ValueError(f"X lacks the model's features {absent}. Add those columns.")
            needs_reading = recipe.categories or recipe.na_values or recipe.fixed_bars
            if names == features and not needs_reading:
                return None
            keys: list[Any] = [*features, *extra]
            places = list(map({name: at for at, name in enumerate(names)}.__getitem__, keys))
        elif not recipe.categories:
            return None
        elif columns is None or len(columns) != recipe.n_features:
            raise ValueError(
                f"X must be a dense table of the model's {recipe.n_features} features, since some "
                "are categorical. Pass those columns, in the order of the fit."
            )
        else:
            keys = places = list(range(len(columns)))
        assert columns is not None
        units = tuple(unit_of(columns[at]) for at in places)
        return Reader(recipe, places, keys, units, bool(names and features), allows_missing)

    def __call__(self, X: Any) -> Floats:
        """The numbers of a table in memory, with codes for categories."""
        columns = split_columns(X)[1]
        return np.column_stack([self._numbers(at, columns[c]) for at, c in enumerate(self.places)])

    def table(self, X: Any) -> Table:
        """X is the caller's table or, for a Dask frame, the record of what this reader gave."""
        if isinstance(X, Table):
            values = X.values
        elif is_dask(X):
            values = _by_blocks(self, as_table(X).values, len(self.keys))
        else:
            values = self(X)
        columns = tuple(self.keys) if self.has_names else None
        return Table(values, columns, row_index(X), declared(self.units))

    def _numbers(self, at: int, column: Any) -> Floats:
        import pandas as pd

        key, marks = self.keys[at], []
        if self.has_names:
            marks = [mark for own, mark in self.recipe.na_values or () if own in (None, key)]
        elif self.recipe.feature_names:
            key = self.recipe.feature_names[at]
        title = f"column {key!r}" if isinstance(key, str) else f"feature {key} (counting from 0)"
        if (categories := (self.recipe.categories or {}).get(at)) is not None:
            values = category_codes(column, categories, title, marks)
        else:
            values = as_table(column).values.reshape(-1)
            if values.dtype == object:
                values = np.where(pd.isna(values), np.nan, values)
            try:
                values = real_array(values, f"The {title} of X").astype(np.float64)
            except TypeError as error:
                raise TypeError(f"{error} {AS_CATEGORIES}") from None
            for mark in marks:
                with suppress(ValueError):
                    values[is_marked(values, [float(mark)])] = np.nan
        if not self.allows_missing and np.isnan(values).any():
            raise ValueError(
                f"X is missing (NaN) in row {np.isnan(values).argmax()}, {title}. Drop that row, "
                'fill in the value, or fit with missing="range" or missing="indicator".'
            )
        return values


AS_CATEGORIES = "If a column holds categories, list it in categorical_features."


def is_marked(cells: Floats, marks: list[float]) -> np.ndarray:
    """Which cells hold one of the numbers that stand for a missing value."""
    with np.errstate(over="ignore"):  # a table of 32-bit numbers holds 9.999 less exactly
        return np.isin(cells, [*marks, *np.array(marks, np.float32)]) & np.isfinite(cells)


def features_of(table: Table, recipe: Recipe) -> Table:
    """The first columns of what a ``Reader`` gave."""
    p = recipe.n_features
    if table.shape[1] == p:
        return table
    columns, units = table.columns and table.columns[:p], declared((table.units or ())[:p])
    return replace(table, values=table.values[:, :p], columns=columns, units=units)


def bars_of(table: Table, recipe: Recipe, scale: np.ndarray) -> tuple[Any, Any]:
    """As ``Recipe.sizes``, for a table as it was read, whose features ``scale`` converts."""
    p, places = recipe.n_features, {name: at for at, name in enumerate(table.columns or ())}
    scale, units = np.broadcast_to(scale, p), of_differences(table.units or (None,))
    units *= table.shape[1] // len(units)

    def factor(bar: Any, own: Any) -> float:
        unit, target = units[places[bar]], units[places[own]]
        return factors((unit,), (target,), repr(bar), repr(own))[0] * scale[places[own]]

    if isinstance(radii := recipe.eps_column, str):
        each = np.array([factor(radii, own) for own in recipe.feature_names or ()])
        values = table.values[:, places[radii]]
        return values[:, None] * each if np.ptp(each) else values * each[0], None
    by_pair = {(bar, own): factor(bar, own) for bar, own, _ in recipe.bars}

    def sizes(block: Any) -> tuple[Floats, Floats | None]:
        cells = {pair: block[:, places[pair[0]]] * k for pair, k in by_pair.items()}
        return recipe.sizes(block if is_sparse(block) else block[:, :p] * scale, cells)

    if not is_dask(table.values):
        return sizes(table.values)
    if len((shared := sizes(np.zeros((2, table.shape[1]))))[0]) == 1:
        return shared
    below = _by_blocks(lambda block: sizes(block)[0], table.values, p)
    above = _by_blocks(lambda block: sizes(block)[1], table.values, p)
    return below, above if recipe.is_asymmetric else None


def _by_blocks(function: Any, X: Any, width: int) -> Any:
    X = X.rechunk({1: -1})
    return X.map_blocks(function, chunks=(X.chunks[0], (width,)), meta=np.empty((0, 0)))
