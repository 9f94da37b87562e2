"""From what the caller passed to rows and sets, in memory or on Dask."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data.containers import typed_table
from .._data.gate import Admitted, admit, in_one_graph, units_differ
from .._data.header import Header
from .._data.labelled import LabelledArray
from .._data.numbers import as_labelled
from .._data.typed import TypedTable
from .._model.sets import Box, Set, as_set
from .._rows.blocks import map_blocks
from .._rows.dask_order import computed
from .._rows.partitions import empty_partition
from .._support.kinds import is_dask, is_dask_frame
from .._support.messages import Message, Option
from .._support.types import Floats
from .categories import find_categories
from .errors import first_fault
from .reading import Measurements, find_features, marks_of, measure
from .stating import Statement, header_for


def learn_header(X: Any, stated: Statement, *, needs_bars: bool) -> Header:
    """What a model is to know of its training table. On Dask, categories cost a pass."""
    table = _columns_of(X)
    header = header_for(table, stated, needs_bars=needs_bars)
    assert header.schema is not None
    features, categories = find_features(table, header), {}
    for at in header.schema.categories:
        column, title = features[at], table.title(features[at])
        cells = _distinct(X, column).cells(0) if is_dask(X) else table.cells(column)
        categories[at] = find_categories(cells, title, marks_of(header.schema, at))
    return replace(header, schema=replace(header.schema, categories=categories))


def read_features(X: Any, header: Header, y: Any = None, sample_weight: Any = None) -> Admitted:
    """The model's features in X, for prediction. Nothing is yet checked against anything else."""
    if header.schema is not None and not isinstance(X, LabelledArray):
        return _read(X, y, None, sample_weight, header, bars=False)
    X, *others = in_one_graph(X, y, None, sample_weight)
    return Admitted(as_labelled(X), *others)


def read_table(
    X: Any,
    y: Any,
    eps: Any,
    sample_weight: Any,
    header: Header,
    *,
    norm: str | None,
    default_norm: str,
    check: Callable[[Any], Any] | None = None,
) -> Admitted:
    """The features, the labels, the sets and the weights, checked against each other.

    If eps is None, the sets are made of the bars that the header names.
    """
    uses_bars = eps is None
    if header.schema is not None and not isinstance(X, LabelledArray):
        X, y, eps, sample_weight = _read(X, y, eps, sample_weight, header, bars=uses_bars)
        if X.converted_from and not uses_bars:
            raise units_differ(X.converted_from, header)
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight, header=header, check=check)
    bars = (X.below, X.above) if uses_bars else (eps, None)
    clip = header.schema and header.schema.clip
    return Admitted(table, y, sets_of(*bars, clip, norm, default_norm), sample_weight)


def sets_of(below: Any, above: Any, clip: Any, norm: str | None, default_norm: str) -> Set:
    """A ``Box`` if only a box can hold the bars; else they take their shape from the norm."""
    if isinstance(below, Set):
        return as_set(below, norm)
    if above is not None and norm not in (None, "linf"):
        raise ValueError(
            Message(
                *("Bars below and above make a box, not ", Option("norm", norm), ". "),
                *("Leave out ", Option("norm"), "."),
            )
        )
    # A model's range belongs to its box, so it lapses under an attack of another shape.
    clip = clip if norm in (None, "linf") else None
    is_box = (norm or default_norm) == "linf" and np.ndim(below) == 2 and not is_dask(below)
    if above is not None or clip or (is_box and below.dtype == float and np.isinf(below).any()):
        return Box(below, above, clip=clip)
    return as_set(below, norm, default_norm)


def _read(X: Any, y: Any, eps: Any, sample_weight: Any, header: Header, *, bars: bool) -> Admitted:
    """X as ``Measurements``. The other data come too, since Dask frames are read together."""
    table = _columns_of(X)
    rows = _measured(table, header, bars)
    rows = rows if table.names else replace(rows, columns=None)
    if not is_dask(X):
        return Admitted(rows, y, eps, sample_weight)
    # These rows are none, but they show which bars vary by row, and so must be read with X.
    lazy = [name for name in ("below", "above") if np.shape(getattr(rows, name))[:1] == (0,)]
    read = partial(_side_by_side, header=header, bars=bars, sides=lazy)
    if is_dask_frame(X):
        X, y, eps, sample_weight = in_one_graph(X, y, eps, sample_weight, read)
        cells = X.values
    else:
        labelled, width = as_labelled(X), read(_no_rows(X)).shape[1]
        labels = replace(labelled, values=None, index=None)
        cells = map_blocks(partial(read, labels=labels), labelled.values, width)
    p, sides = rows.shape[1], {}
    for count, name in enumerate(lazy, 1):
        sides[name] = cells[:, p] if rows.below.ndim == 1 else cells[:, count * p : (count + 1) * p]
    rows = replace(rows, values=cells[:, :p] if lazy else cells, index=None, **sides)
    return Admitted(rows, y, eps, sample_weight)


def _measured(table: TypedTable, header: Header, bars: bool) -> Measurements:
    rows = measure(table, header, bars=bars)
    if rows.faults:
        raise first_fault(table, rows.faults)
    return rows


def _side_by_side(
    block: Any, *, header: Header, bars: bool, sides: list[str], labels: LabelledArray | None = None
) -> Floats:
    """The features of one partition or block, and then its bars."""
    table = typed_table(
        block if labels is None else replace(labels, values=as_labelled(block).values)
    )
    table.name = "One Dask block of X"
    rows = _measured(table, header, bars)
    return np.column_stack([rows.values, *(getattr(rows, name) for name in sides)]).astype(float)


def _columns_of(X: Any) -> TypedTable:
    """X as a typed table; if it is on Dask, without its rows."""
    return typed_table(_no_rows(X) if is_dask(X) else X)


def _no_rows(X: Any) -> Any:
    if is_dask_frame(X):
        return empty_partition(X)
    labelled = as_labelled(X)
    return replace(labelled, values=np.empty((0, *labelled.shape[1:])), index=None)


def _distinct(X: Any, column: int) -> TypedTable:
    """The distinct values in a column of X, which is on Dask."""
    if is_dask_frame(X):
        return typed_table(computed(X.iloc[:, column].unique())[0].to_frame())
    return typed_table(computed(np.unique(as_labelled(X).values[:, column]))[0][:, None])
