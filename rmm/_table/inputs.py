"""From what the caller passed to rows and sets, in memory or on Dask."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data.alignment import check_bar_order
from .._data.cells import to_reading
from .._data.containers import typed_table
from .._data.gate import Admitted, admit, in_one_graph, units_differ
from .._data.header import Bar, Header, Schema
from .._data.labelled import LabelledArray
from .._data.numbers import TextError, as_labelled
from .._data.typed import TypedTable
from .._model.sets import Box, Set, as_set
from .._model.sets.unknown import PartlyKnown
from .._rows.blocks import map_blocks
from .._rows.dask_order import computed
from .._rows.partitions import empty_partition
from .._support.kinds import is_dask, is_dask_frame
from .._support.messages import Message, Option
from .._support.types import Floats
from .categories import find_categories
from .errors import UnstatedError, first_fault
from .reading import Measurements, find_features, measure
from .stating import Statement, header_for
from .values import marks_of, read_values


def learn_header(X: Any, stated: Statement, *, needs_bars: bool) -> Header:
    """What a model is to know of its training table. On Dask, categories cost a pass."""
    table = _columns_of(X)
    header = header_for(table, stated, needs_bars=needs_bars)
    schema = header.table_schema
    features, categories = find_features(table, header), {}
    for at in schema.categories:
        column, title = features[at], table.title(features[at])
        cells = _distinct(X, column).cells(0) if is_dask(X) else table.cells(column)
        categories[at] = find_categories(cells, title, marks_of(schema, at))
    bars = {name: found for name in schema.bar_columns if (found := table.find(name)) is not None}
    qualifiers = read_values(table, schema, features, bars).qualifiers
    in_cells = [Bar(at, in_cell=True) for at, said in qualifiers.items() if said.has_bars]
    schema = replace(schema, categories=categories, bars=(*schema.bars, *in_cells))
    return replace(header, schema=schema)


def plain_numbers(X: Any, header: Header) -> LabelledArray | None:
    """X in memory as it stands; None if it has a cell that is no plain number, such as <1.5."""
    try:
        table = as_labelled(X, keep=header.names)
    except TextError:
        return None
    cells = table.values.flat if table.values.dtype.kind in "OU" else ()
    return None if any(isinstance(cell, str) and to_reading(cell) for cell in cells) else table


def read_features(X: Any, header: Header, y: Any = None, sample_weight: Any = None) -> Admitted:
    """The model's features in X, for prediction. Nothing is yet checked against anything else."""
    return _read(Admitted(X, y, None, sample_weight), header, bars=False, training=False)


def read_table(
    given: Admitted,
    header: Header,
    *,
    norm: str | None,
    default_norm: str,
    default_eps: Any = None,
    training: bool = False,
    check: Callable[[Any], Any] | None = None,
) -> Admitted:
    """The features, the labels, the sets and the weights, checked against each other.

    If no eps is given, the sets are made of the table's bars, or else of ``default_eps``.
    """
    was_read = isinstance(given.X, Measurements)  # by the command line, in the model's units
    X, y, eps, sample_weight = _read(given, header, bars=given.eps is None, training=training)
    rows = X if isinstance(X, Measurements) else Measurements(X.values)
    if eps is None:
        eps = own_eps(rows, default_eps)
    if eps is not None and not was_read:
        _check_eps_fits(rows, given.eps, header)
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight, header=header, check=check)
    if eps is None and not rows.has_bars:
        raise UnstatedError(
            "eps is None, and the model states no errors of its own: an eps that was passed to fit "
            "belongs to the training rows.",
            "Pass eps for these rows, or 0 if they are exact.",
        )
    clip = header.schema and header.schema.clip
    return Admitted(table, y, sets_of(rows, eps, clip, norm, default_norm), sample_weight)


def own_eps(rows: Measurements, default_eps: Any) -> Any:
    """The eps of the model's constructor, unless the table has bars."""
    if rows.has_bars and default_eps is not None:
        raise UnstatedError(
            "The table's cells have error bars of their own, and the model has an eps too.",
            Message("Pass the one that holds as ", Option("eps"), ", or fit again without it."),
        )
    return default_eps


def sets_of(rows: Measurements, eps: Any, clip: Any, norm: str | None, default_norm: str) -> Set:
    """The sets that eps states, or else the rows' own bars; open where the rows say nothing."""
    below, above = (rows.below, rows.above) if eps is None else (eps, None)
    stated = _shaped(below, above, clip, norm, default_norm)
    has_blanks = eps is None and rows.may_have_blanks
    if isinstance(stated, PartlyKnown) or (rows.limits is None and not has_blanks):
        return stated
    return PartlyKnown(stated, np.zeros((1, 1)) if rows.limits is None else rows.limits)


def _shaped(below: Any, above: Any, clip: Any, norm: str | None, default_norm: str) -> Set:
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


def _check_eps_fits(rows: Measurements, eps: Any, header: Header) -> None:
    """The table's features were put in the model's order and units, and an eps would not be."""
    if rows.converted_from:
        raise units_differ(rows.converted_from, header)
    if eps is None or not rows.is_reordered:
        return
    tables = eps._tables.values() if isinstance(eps, Set) else [as_labelled(eps, "eps")]
    for table in tables:
        by_feature = table.shape[1:] not in ((), (1,))
        if by_feature and not check_bar_order(table.columns, header.names, "eps"):
            raise ValueError(
                "X has the model's features in another order, so it is unclear which order eps "
                "follows. Pass X[model.feature_names_in_] and eps in that order, or leave eps out."
            )


def _read(given: Admitted, header: Header, **how: bool) -> Admitted:
    """X as numbers. The other data come too, since Dask frames are read together."""
    X: Any = given.X
    has_text = is_dask_frame(X) and X.ndim == 2 and any(dtype.kind in "OU" for dtype in X.dtypes)
    may_have_limits = has_text and not how["training"]
    is_plain = header.schema is None and not may_have_limits
    if isinstance(X, LabelledArray) or (is_plain and is_dask(X)):
        X, *others = in_one_graph(*given)
        return Admitted(as_labelled(X), *others)
    if is_plain and (numbers := plain_numbers(X, header)) is not None:
        return given._replace(X=numbers)
    table = _columns_of(X)
    if header.schema is None:
        header = replace(header, schema=Schema(n_features=len(header.names or ()) or table.width))
    rows = _measured(table, header, **how)
    rows = rows if table.names else replace(rows, columns=None)
    return _read_lazily(given, table, rows, header, **how) if is_dask(X) else given._replace(X=rows)


def _read_lazily(
    given: Admitted, table: TypedTable, rows: Measurements, header: Header, **how: bool
) -> Admitted:
    """``rows`` is the reading of an empty table: it shows which fields each block must give."""
    X, p = given.X, rows.shape[1]
    kinds = {table.cells(column).dtype.kind for column in find_features(table, header)}
    if not how["training"] and not kinds <= set("biuf"):  # a column of text may have limits
        rows = replace(rows, limits=np.empty((0, p)))
    read = partial(_side_by_side, header=header, fields=rows.by_row, **how)
    if is_dask_frame(X):
        given = in_one_graph(*given, read)
        cells = given.X.values
    else:
        labelled, width = as_labelled(X), read(block=_no_rows(X)).shape[1]
        labels = replace(labelled, values=None, index=None)
        cells = map_blocks(partial(read, labels=labels), labelled.values, width)
    lazy, start = {}, p
    for name in rows.by_row:
        is_radii = getattr(rows, name).ndim == 1
        lazy[name] = cells[:, start] if is_radii else cells[:, start : start + p]
        start += 1 if is_radii else p
    has_bar_columns = bool(header.table_schema.bar_columns)
    may_have_blanks = "below" in lazy and has_bar_columns and not how["training"]
    values = cells[:, :p] if lazy else cells
    rows = replace(rows, values=values, index=None, may_have_blanks=may_have_blanks, **lazy)
    return given._replace(X=rows)


def _measured(table: TypedTable, header: Header, **how: bool) -> Measurements:
    rows = measure(table, header, None, **how)
    if rows.faults:
        raise first_fault(table, rows.faults)
    return rows


def _side_by_side(
    block: Any, *, header: Header, fields: list[str], labels: Any = None, **how: bool
) -> Floats:
    """The features of one partition or block, and then those of its ``fields``."""
    if labels is not None:
        block = replace(labels, values=as_labelled(block).values)
    table = typed_table(block)
    table.name = "One Dask block of X"
    rows = _measured(table, header, **how)
    if set(rows.by_row) - set(fields):
        raise ValueError(
            f"{table.name} has a limit or a bar within a cell, which this call does not take on "
            "Dask. Give the bars columns of their own, or pass X.compute()."
        )
    parts = (getattr(rows, name) for name in fields)
    blocks = [np.zeros(rows.shape) if part is None else part for part in parts]
    return np.column_stack([rows.values, *blocks]).astype(np.float64, copy=False)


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
