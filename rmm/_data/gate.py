"""Check arrays against each other and against a model: units, column order and row index.

What comes out is plain arrays in X's units. Masked cells are NaN there, and whoever reads the
values refuses or handles those.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._rows.dask_order import check_same_order
from .._support.kinds import is_a, is_dask_frame
from .._support.types import Matrix
from .alignment import check_row_order, check_unmoved
from .arrays import row_index
from .cells import loose
from .containers import container_of
from .header import Header
from .labelled import LabelledArray
from .numbers import as_labelled, frames_as_labelled
from .units import factors
from .validation import check_matrix


class Admitted(NamedTuple):
    """The caller's data, in step with each other. Whatever was on Dask is still lazy."""

    X: LabelledArray  # its values have passed ``check_matrix``
    y: Any
    eps: Any
    sample_weight: Any


def admit(
    X: Any,
    y: Any = None,
    eps: Any = None,
    sample_weight: Any = None,
    *,
    header: Header | None = None,
    check: Callable[[Any], Any] | None = None,
) -> Admitted:
    """Check the labels of all the data against X's, and X's against a fitted model's ``header``.

    An eps that has a method ``_admit(X)`` is a set, which checks and converts its own tables.
    ``check`` sees, and may convert, the plain values of X before our own checks do.
    """
    X, y, eps, sample_weight = in_one_graph(X, y, eps, sample_weight)
    table = _matrix(X, header, check)
    if header is not None:
        table, scale = _as_fitted(table, header)
        if (scale != 1).any():
            raise units_differ(table.units, header)
    if hasattr(eps, "_admit"):
        eps = eps._admit(table)
    elif eps is not None:
        eps = as_labelled(eps, "eps").against(table)
    if sample_weight is not None:
        weights = replace(as_labelled(sample_weight, "sample_weight"), units=None)
        sample_weight = weights.against(
            LabelledArray(table.values, index=table.index), "sample_weight"
        )
    if y is not None:
        check_row_order(row_index(y), table.index, "y")
        check_same_order(y := label_column(y), table.values, "y")
    return Admitted(table, y, eps, sample_weight)


def in_one_graph(X: Any, y: Any, eps: Any, sample_weight: Any, read_X: Any = None) -> Admitted:
    """The same data, with the Dask frames among them as arrays that share their source."""
    given = {"X": X, "y": y, "eps": eps, "sample_weight": sample_weight}
    if frames := {name: data for name, data in given.items() if is_dask_frame(data)}:
        given |= frames_as_labelled(frames, read_X)
    return Admitted(*given.values())


def for_prediction(X: Any, header: Header) -> Matrix:
    """The values of X, in the units in which the model was fitted."""
    table, scale = _as_fitted(_matrix(X, header), header)
    return table.converted(scale, "X")


def spelt_as(X: LabelledArray, header: Header) -> LabelledArray:
    """X under the model's names, if its own differ from them only in case or spacing."""
    if bool(X.names) != bool(header.names):
        check_unmoved(X.columns, header.names)
    if not (X.names and header.names) or X.names == header.names:
        return X
    spellings = [*map(loose, X.names)]
    are_alike = spellings == [*map(loose, header.names)] and len(set(spellings)) == len(spellings)
    return replace(X, columns=header.names) if are_alike else X


def units_differ(units: Any, header: Header) -> ValueError:
    """Converting X would leave it unclear which units a plain eps, or a result, is in."""
    return ValueError(
        f"X is in {_listed(units)}, but the model was fitted in {_listed(header.units)}, and "
        "distances depend on units. Convert X first."
    )


def _matrix(
    X: Any, header: Header | None, check: Callable[[Any], Any] | None = None
) -> LabelledArray:
    table = as_labelled(X, keep=header.names if header else None)
    values = check_matrix(check(table.values) if check else table.values)
    return table if values is table.values else replace(table, values=values)


def _as_fitted(X: LabelledArray, header: Header) -> tuple[LabelledArray, np.ndarray]:
    """X, with the model's labels where it has none, and the factors into the model's units."""
    # An estimator wants the same names, as in scikit-learn; a Solution, only that none has moved.
    exact, known = header.same_names, set(header.names or ())
    X = spelt_as(X, header)
    for column, (name, fitted) in enumerate(zip(X.names or (), header.names or (), strict=False)):
        if name != fitted and (exact or name in known):
            cure = "X[model.feature_names_in_]" if exact else "the columns in the order of that fit"
            raise ValueError(
                f"Column {column} of X is {name!r}, but the model was fitted with {fitted!r} "
                f"there. Pass {cure}."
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
    if isinstance(y, LabelledArray):
        return y.values
    if is_a(y, "xarray", "DataArray"):
        return y.data
    container = None if is_a(y, "pandas", "DataFrame") else container_of(y)
    return table.cells(0) if container and (table := container.typed()).width == 1 else y
