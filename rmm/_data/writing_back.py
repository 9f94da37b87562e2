"""Put moved features back among the other columns of the caller's table."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .._rows.dask_order import PERSIST
from .._rows.dask_steps import reordering_steps
from .._support.kinds import is_a, is_dask_frame, is_sparse
from .._support.types import Floats
from .categories import is_missing_category
from .containers import as_table, from_fits, split_columns, unit_of
from .gate import Header
from .reading import Reader
from .units import factors


def written_back(moved: Floats, X: Any, header: Header) -> Any:
    """A copy of X with the features that ``moved`` holds, in the model's units and codes.

    A table of pandas, polars, Arrow or astropy gives one of its own kind, and any other an array.
    """
    assert header.recipe is not None
    if is_sparse(X):
        return moved
    reader, (names, columns) = Reader.of(X, header.recipe), split_columns(X)
    places = reader.places if reader else range(len(columns))
    if header.units and any(units := tuple(unit_of(columns[at]) for at in places)):
        moved = moved / factors(units, header.units, "X", "the model")
    new = dict(zip(places, moved.T, strict=True))
    for at, categories in (header.recipe.categories or {}).items():
        codes, column = new.pop(places[at]), columns[places[at]]
        if len(rows := np.flatnonzero((codes >= 0) & is_missing_category(column))):
            cells = np.array(column, dtype=object)  # a missing one was given a value
            cells[rows] = [categories[int(code)] for code in codes[rows]]
            new[places[at]] = np.array(cells.tolist())
    X = from_fits(X)
    if is_a(X, "pandas", "DataFrame"):
        X = X.copy()
        for at, values in new.items():
            X.isetitem(at, values)
    elif names and is_a(X, "polars", "DataFrame"):
        X = X.with_columns(**{names[at]: values for at, values in new.items()})
    elif names and is_a(X, "pyarrow", "Table"):
        for at, values in new.items():
            X = X.set_column(at, names[at], [values])
    elif names and is_a(X, "astropy.table", "Table") and names == X.colnames:
        X = X.copy()
        for at, values in new.items():
            X[names[at]] = X.ColumnClass(values, unit=unit_of(columns[at]))
    else:
        parts = [new[at] if at in new else as_table(own).values for at, own in enumerate(columns)]
        is_mixed = any(own.dtype.kind not in "biuf" for own in parts)
        X = np.array(parts, dtype=object if is_mixed else np.float64).T
    return X


def written_back_lazily(moved: Any, X: Any, header: Header) -> Any:
    """The same on Dask, where a frame that holds more than plain features gives a frame."""
    import dask

    if Reader.of(X, header.recipe) is None:
        return moved
    if not is_dask_frame(X):
        raise TypeError("A Dask array with categories cannot be attacked. Pass a Dask frame.")
    import dask.dataframe as dd

    if reordering_steps(X):  # the moved rows and the frame are two readings of it
        raise ValueError(f"Dask may change the order of the rows of X. {PERSIST}")
    pairs = zip(moved.to_delayed().ravel(), X.to_delayed(), strict=True)
    parts = [dask.delayed(partial(written_back, header=header))(*pair) for pair in pairs]
    meta = written_back(np.empty((0, moved.shape[1])), dd.utils.make_meta(X), header)
    return dd.from_delayed(parts, meta, verify_meta=False)
