"""The one way in for the caller's data: containers, masks, units, column order and row index.

What comes out is plain arrays in X's units. Masked cells are NaN there, and whoever reads the
values refuses or handles those.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._rows.dask_order import check_same_order
from .._support.kinds import is_a, is_dask_frame
from .._support.types import Matrix
from .alignment import check_row_order
from .containers import as_table, field_names, frames_as_tables, from_fits, row_index
from .reading import Reader, bars_of, features_of
from .recipe import Recipe
from .scores import check_width
from .table import Table
from .units import factors
from .validation import check_matrix


@dataclass(frozen=True)
class Header:
    """What a model remembers of the columns that it was fitted on.

    Units are kept as text, so that a stored model opens without astropy.
    """

    names: tuple[str, ...] | None = None
    units: tuple[str | None, ...] | None = None
    recipe: Recipe | None = None
    same_names: bool = False  # whether X must have these very names; if not, none may have moved
    allows_missing: bool = False

    @staticmethod
    def of(X: Table) -> Header:
        units = X.units and tuple(None if unit is None else str(unit) for unit in X.units)
        return Header(X.names, units)

    def name(self, column: int) -> str:
        return str(self.names[column]) if self.names else f"feature {column}"

    def unit(self, column: int) -> str:
        """Empty if the column has none."""
        return (self.units[column % len(self.units)] or "") if self.units else ""


class Admitted(NamedTuple):
    """The caller's data, in step with each other. Whatever was on Dask is still lazy."""

    X: Table  # its values have passed ``check_matrix``
    y: Any
    eps: Any
    sample_weight: Any


class TableBars(NamedTuple):
    """As eps, it asks the gate for the bars that a recipe states. The gate fills it in."""

    below: Any = None
    above: Any = None  # None if they are as those below


def admit(
    X: Any,
    y: Any = None,
    eps: Any = None,
    sample_weight: Any = None,
    *,
    header: Header | None = None,
    check: Callable[[Any], Any] | None = None,
    recipe: Recipe | None = None,
    allows_missing: bool = True,
) -> Admitted:
    """Check the labels of all the data against X's, and X's against a fitted model's ``header``.

    An eps that has a method ``_admit(X)`` is a set, which checks and converts its own tables.
    ``check`` sees, and may convert, the plain values of X before our own checks do.
    X is read by ``recipe``, or else by the model's, and only its features come out.
    """
    if header is not None:
        recipe, allows_missing = header.recipe, header.allows_missing
    reader = Reader.of(X, recipe, bars=isinstance(eps, TableBars), allows_missing=allows_missing)
    given = {"X": X, "y": y, "eps": eps, "sample_weight": sample_weight}
    if frames := {name: data for name, data in given.items() if is_dask_frame(data)}:
        X, y, eps, sample_weight = (given | frames_as_tables(frames, reader)).values()
    whole = _matrix(reader.table(X) if reader else X, check)
    table, scale = features_of(whole, reader.recipe) if reader else whole, np.ones(1)
    if header is not None:
        table, scale = _as_fitted(table, header)
        if (scale != 1).any() and not isinstance(eps, TableBars):
            # Converting X would leave it unclear which units a plain eps, or a result, is in.
            raise ValueError(
                f"X is in {_listed(table.units)}, but the model was fitted in "
                f"{_listed(header.units)}, and distances depend on units. Convert X "
                "first."
            )
    if isinstance(eps, TableBars):
        assert recipe is not None
        check_width(table.values, recipe.n_features)
        eps = TableBars(*bars_of(whole, recipe, scale))
        table = replace(table, values=table.converted(scale, "X"))
    elif hasattr(eps, "_admit"):
        eps = eps._admit(table)
    elif eps is not None:
        eps = as_table(eps, "eps").against(table)
    if sample_weight is not None:
        weights = replace(as_table(sample_weight, "sample_weight"), units=None)
        sample_weight = weights.against(Table(table.values, index=table.index), "sample_weight")
    if y is not None:
        check_row_order(row_index(y), table.index, "y")
        check_same_order(y := label_column(y), table.values, "y")
    return Admitted(table, y, eps, sample_weight)


def for_prediction(X: Any, header: Header) -> Matrix:
    """The values of X, in the units in which the model was fitted."""
    table, scale = _as_fitted(_matrix(read_features(X, header)), header)
    return table.converted(scale, "X")


def read_features(X: Any, header: Header) -> Table:
    """The record of the columns of X that the model's recipe, if it has one, calls features."""
    reader = Reader.of(X, header.recipe, allows_missing=header.allows_missing)
    if reader is None:
        return as_table(X)
    return reader.table(frames_as_tables({"X": X}, reader)["X"] if is_dask_frame(X) else X)


def _matrix(X: Any, check: Callable[[Any], Any] | None = None) -> Table:
    table = as_table(X)
    values = check_matrix(check(table.values) if check else table.values)
    return table if values is table.values else replace(table, values=values)


def header_of(model: Any) -> Header:
    """Our own models have a ``_header``; other libraries' have at most feature names."""
    model = getattr(model, "best_estimator_", model)
    header = getattr(model, "_header", Header())
    header = replace(header, allows_missing=getattr(model, "missing", "error") != "error")
    names = getattr(model, "feature_names_in_", None)
    return header if names is None else replace(header, names=tuple(names), same_names=True)


def _as_fitted(X: Table, header: Header) -> tuple[Table, np.ndarray]:
    """X, with the model's labels where it has none, and the factors into the model's units."""
    # An estimator wants the same names, as in scikit-learn; a Solution, only that none has moved.
    exact, known = header.same_names, set(header.names or ())
    for column, (name, own) in enumerate(zip(X.names or (), header.names or (), strict=False)):
        if name != own and (exact or name in known):
            cure = "X[model.feature_names_in_]" if exact else "the columns in the order of that fit"
            raise ValueError(
                f"Column {column} of X is {name!r}, but the model was fitted with {own!r} there. "
                f"Pass {cure}."
            )
    if X.names is None and header.names and len(header.names) == X.shape[1]:
        X = replace(X, columns=header.names)
    if header.units is None or len(header.units) not in (1, X.shape[1]):
        return X, np.ones(1)
    if X.units is None:
        return replace(X, units=header.units), np.ones(1)
    return X, factors(X.units, header.units, "X", "the model")


def _listed(units: Any) -> str:
    return ", ".join("no unit" if unit is None else str(unit) for unit in units)


def label_column(y: Any) -> Any:
    """The labels inside an xarray object, or inside a table that has no other column."""
    if isinstance(y, Table):
        return y.values
    if is_a(y, "xarray", "DataArray"):
        return y.data
    y = from_fits(y)
    fields = field_names(y)
    return y[fields[0]] if fields and len(fields) == 1 else y
