"""Put moved features back among the other columns of the caller's table."""

from functools import partial
from typing import Any

import numpy as np

from .._data.containers import container_of, typed_table
from .._data.header import Header
from .._rows.partitions import map_partitions_with_blocks
from .._support.kinds import is_dask, is_dask_frame, is_sparse
from .._support.text import text_of
from .._support.types import Floats
from .categories import category_codes
from .conversion import feature_factors
from .reading import find_features
from .values import marks_of


def written_back(moved: Floats, X: Any, header: Header) -> Any:
    """A copy of X with the features that ``moved`` holds, in the model's units and codes.

    A table gives one of its own kind if that can be written to, and otherwise an array.
    """
    assert header.schema is not None
    if is_dask_frame(X):
        job = partial(_into_partition, header)
        return map_partitions_with_blocks(job, X, moved)
    if is_dask(X) and header.schema.categories:
        raise TypeError("A Dask array with categories cannot be attacked. Pass a Dask frame.")
    if is_sparse(X) or is_dask(X):
        return moved
    container = container_of(X)
    table = container.typed() if container else typed_table(X)
    features = find_features(table, header)
    new = dict(zip(features, (moved / feature_factors(table, header, features)).T, strict=True))
    for at, categories in header.schema.categories.items():
        codes, cells = new.pop(features[at]), table.cells(features[at])
        was_known = category_codes(cells, categories, marks_of(header.schema, at)) >= 0
        if len(rows := np.flatnonzero((codes >= 0) & ~was_known)):  # the attack gave it a value
            values = np.array(cells.tolist(), dtype=object)
            values[rows] = [categories[int(code)] for code in codes[rows]]
            kinds = set(map(type, values)) - {type(None)}
            if len(kinds) > 1 and kinds != {int, float}:  # a column has one type
                values[:] = [None if value is None else text_of(value) for value in values]
            new[features[at]] = np.array(values.tolist())
    if container and (written := container.with_columns(new)) is not None:
        return written
    parts = [new[at] if at in new else table.cells(at) for at in range(table.width)]
    is_long = any(part.dtype.kind in "iu" and (abs(part) > 2**53).any() for part in parts)
    dtype = object if is_long or any(p.dtype.kind not in "biuf" for p in parts) else np.float64
    return np.column_stack([np.ma.filled(part.astype(dtype), np.nan) for part in parts])


def _into_partition(header: Header, partition: Any, moved: Floats) -> Any:
    return written_back(moved, partition, header)
