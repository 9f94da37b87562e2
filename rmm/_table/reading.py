"""Take from a typed table the features and the error bars that a header names."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data.cells import loose, to_number
from .._data.header import ABOVE, BELOW, Header, Schema
from .._data.labelled import LabelledArray
from .._data.typed import Fault, TypedTable
from .._data.units import factor
from .._support.errors import warn
from .._support.kinds import is_sparse
from .._support.messages import Message, Option
from .._support.text import listed
from .._support.types import Floats, Indices, Matrix
from .categories import category_codes
from .errors import BarUnitError, TableError, UnstatedError

log = logging.getLogger("rmm.table")  # what is converted; the command line shows it


@dataclass(frozen=True, eq=False)
class Measurements(LabelledArray):
    """A table's features and bars, as plain numbers in the model's order and units.

    In ``values``, a missing cell is NaN, and a category is its place among the model's.
    """

    below: Any = None  # how far each cell may fall: (1, p) or (n, p); or (n,), for radii
    above: Any = None  # how far it may rise, if that differs
    converted_from: tuple[Any, ...] | None = None  # the table's own units, if they are others
    faults: dict[int, Fault] = field(default_factory=dict)  # the first in each unusable row

    def take(self, rows: Indices) -> Measurements:
        """Some rows, which have no fault."""
        below, above = (
            bars[rows] if np.shape(bars)[:1] == self.shape[:1] else bars
            for bars in (self.below, self.above)
        )
        return replace(super().take(rows), below=below, above=above, faults={})


def find_features(table: TypedTable, header: Header) -> Sequence[int]:
    """The columns that are the model's features: by name if both have names, else in order."""
    if not (table.names and header.names):
        if table.width != (p := _schema(header).n_features):
            raise ValueError(
                f"X has {table.width} features, but the model has {p}. Pass the columns that it "
                "was fitted on, in that order."
            )
        return range(table.width)
    if tuple(table.names) == header.names:
        return range(table.width)
    columns = _named(table, header.names)
    if absent := [name for name in header.names if name not in columns]:
        problem = f"{table.name} lacks the model's features {absent}."
        raise TableError(problem, "Add those columns.", column=absent[0])
    return list(columns.values())


def measure(
    table: TypedTable, header: Header, features: Sequence[int] | None = None, *, bars: bool
) -> Measurements:
    """The ``features`` are columns of the table; by default, those that ``find_features`` gives.

    A cell that cannot be used does not stop the reading: it is among the result's faults.
    """
    schema = _schema(header)
    features = find_features(table, header) if features is None else features
    bar_columns = _find_bars(table, schema) if bars else {}
    X, cells = _read(table, schema, features, bar_columns)
    faults = dict(table.faults)
    _blame_cells(table, X, features, header.allows_missing, faults)
    for name, column in bar_columns.items():
        may_be_blank = header.allows_missing and name != schema.radius
        if not may_be_blank and table.n_rows and np.isnan(cells[name]).all():
            problem = f"{table.name} lacks the error bars {name!r}: their column is empty."
            raise UnstatedError(problem, "Fill it in.", column=name)
        _blame_cells(table, cells[name][:, None], [column], may_be_blank, faults, "infinite")
    scale = feature_factors(table, header, features)
    units = None
    if (scale != 1).any():
        X, units = X * scale, tuple(map(table.units.get, features))
    below = above = None

    def distances(name: str, feature: int) -> Floats:
        column = bar_columns[name]
        return cells[name] * _bar_factor(table, header, column, features, feature, scale)

    if bars and schema.radius is not None:
        in_one_unit = len(set(header.units or [None])) == 1 and np.ptp(scale) == 0
        below = distances(schema.radius, 0) if in_one_unit else cells[schema.radius]
        blame_radii(below, bar_columns[schema.radius], faults)
    elif bars and schema.bars:
        below, above = _sizes(schema, X, distances)
    if bars and schema.clip:
        _blame_outside(X, schema, features, faults)
    labels = header.names, table.index, header.units
    return Measurements(X, *labels, below=below, above=above, converted_from=units, faults=faults)


def marks_of(schema: Schema, key: int | str | None) -> list[str]:
    """The values that mean missing in a feature, by its position, or in a column of bars."""
    return [mark for column, mark in schema.na_values if column in (None, key)]


def read_column(table: TypedTable, column: int, marks: list[str]) -> Floats:
    """One column's numbers, with NaN for the values that mean missing."""
    values = table.numbers([column])
    cells = (values.toarray() if is_sparse(values) else values)[:, 0].astype(np.float64)
    _erase_marked(cells, table, column, marks)
    return cells


def blame_radii(radii: Floats, column: int | None, faults: dict[int, Fault]) -> None:
    """``radii`` has a row for each of the table's."""
    for spot in np.argwhere(~((radii >= 0) & (radii < np.inf))):
        faults.setdefault(int(spot[0]), Fault(column, f"{radii[tuple(spot)]:g} cannot be a radius"))


def feature_factors(table: TypedTable, header: Header, features: Sequence[int]) -> Floats:
    """What brings each feature into the model's unit: shape (p,), or (1,) if there are no units."""
    if not (table.units and header.units):
        return np.ones(1)
    scale = np.ones(len(features))
    for at, column in enumerate(features):
        unit, wanted = table.units.get(column), header.unit(at) or None
        stated = f"{table.name}: {table.title(column)} is in {unit}"
        if (ratio := factor(unit, wanted)) is None:
            problem = f"{stated}, but the model takes {wanted}."
            raise TableError(problem, "Convert the column.", column=table.key(column))
        if ratio != 1:
            log.info(f"{stated}, and is converted to the model's {wanted}.")
        scale[at] = ratio
    return scale


def _schema(header: Header) -> Schema:
    assert header.schema is not None
    return header.schema


def _named(table: TypedTable, names: Sequence[str]) -> dict[str, int]:
    """The column of each name that has one. So e_V does not stand in for an absent E_V."""
    columns = {name: column for name in names if (column := table.find(name)) is not None}
    exact = {column for name, column in columns.items() if table.key(column) == name}
    twins = [loose(name) for name, column in columns.items() if column not in exact]
    return {
        name: column
        for name, column in columns.items()
        if table.key(column) == name or (column not in exact and twins.count(loose(name)) == 1)
    }


def _find_bars(table: TypedTable, schema: Schema) -> dict[str, int]:
    """All of them or none: a part would certify too much."""
    columns = _named(table, schema.bar_columns)
    if absent := [name for name in schema.bar_columns if name not in columns]:
        raise UnstatedError(
            f"{table.name} lacks the error bars {listed(map(repr, absent))}.",
            Message("Add those columns, or pass ", Option("eps"), "."),
            column=absent[0],
        )
    return columns


def _read(
    table: TypedTable, schema: Schema, features: Sequence[int], bars: dict[str, int]
) -> tuple[Matrix, dict[str, Floats]]:
    """The features, and each column of bars, in the table's own units."""
    if not (bars or schema.categories or schema.na_values):
        return table.numbers(features), {}
    numeric = [at for at in range(len(features)) if at not in schema.categories]
    columns = [*(features[at] for at in numeric), *bars.values()]
    values = table.numbers(columns).astype(np.float64)
    if is_sparse(values) and not (table.names and (bars or schema.categories)):
        return _sparse_features(table, schema, values), {}
    values = values.toarray() if is_sparse(values) else values
    for cells, column, key in zip(values.T, columns, [*numeric, *bars], strict=True):
        _erase_marked(cells, table, column, marks_of(schema, key))
    X = values[:, : len(numeric)]
    if schema.categories:
        X = np.empty((table.n_rows, len(features)))
        X[:, numeric] = values[:, : len(numeric)]
    for at, categories in schema.categories.items():
        column, marks = features[at], marks_of(schema, at)
        X[:, at] = category_codes(table.cells(column), categories, table.title(column), marks)
    return np.ascontiguousarray(X), dict(zip(bars, values.T[len(numeric) :], strict=True))


def _sparse_features(table: TypedTable, schema: Schema, X: Matrix) -> Matrix:
    marks = [mark for _, mark in schema.na_values]
    if schema.categories:
        raise ValueError(f"{table.name} is sparse, so it can have no categorical column.")
    if any(column is not None for column, _ in schema.na_values) or 0 in map(to_number, marks):
        cannot = " can name no column, nor 0."
        raise ValueError(Message(f"{table.name} is sparse, so ", Option("na_values"), cannot))
    X.data[_is_marked(X.data, marks)] = np.nan
    return X


def _erase_marked(cells: Floats, table: TypedTable, column: int, marks: list[str]) -> None:
    if marks:
        cells[_is_marked(cells, marks)] = np.nan
    if marks and np.isinf(cells).any():  # a mark may be a word
        cells[[text in marks for text in table.texts(column)]] = np.nan


def _is_marked(cells: Floats, marks: list[str]) -> np.ndarray:
    numbers = [to_number(mark) for mark in marks]
    with np.errstate(over="ignore"):  # a table of 32-bit numbers holds 9.999 less exactly
        return np.isin(cells, [*numbers, *np.array(numbers, np.float32)]) & np.isfinite(cells)


def _bar_factor(
    table: TypedTable, header: Header, bar: int, features: Sequence[int], at: int, scale: Floats
) -> float:
    """What brings a column of bars into the unit in which the model has feature ``at``."""
    feature = features[at]
    if bar in table.percentages and feature not in table.percentages:
        raise TableError(
            f"{table.name}: {table.title(bar)} is shown as a percentage, but "
            f"{table.title(feature)} is not.",
            "If it is a share of the value, multiply the two in a new column; if not, format it "
            "as a plain number.",
            column=table.key(bar),
        )
    unit, wanted = table.units.get(bar), header.unit(at) or table.units.get(feature)
    if unit is None:  # it is in its feature's
        return scale[at % len(scale)]
    stated = f"{table.name}: {table.title(bar)} is in {unit}"
    is_share = wanted is None and str(unit) == "%"
    if is_share or (ratio := factor(unit, wanted, of_difference=True)) is None:
        raise BarUnitError(
            f"{stated}, which cannot be converted to the unit of {table.title(feature)}, "
            f"{wanted or 'none'}.",
            "Convert the column.",
            column=table.key(bar),
        )
    if wanted is None:
        warn(f"{stated}, but {table.title(feature)} has no unit, so both are used as they stand.")
    elif ratio != 1:
        log.info(f"{stated}, and is converted to {wanted}.")
    return ratio


def _sizes(schema: Schema, X: Matrix, distances: Any) -> tuple[Floats, Floats | None]:
    """How far each cell may fall, and rise if that differs: the largest bar on each side."""
    is_shared = not any(bar.column is not None or bar.is_percent for bar in schema.bars)
    if is_sparse(X) and not is_shared:
        raise ValueError("X is sparse, so it takes no bar that is a percentage. Make it dense.")
    below = np.zeros((1 if is_shared else X.shape[0], X.shape[1]))
    above = np.zeros_like(below) if schema.is_asymmetric else below
    for bar in schema.bars:
        sizes: Any = bar.size
        if bar.column is not None:
            sizes = distances(bar.column, bar.feature)
        elif bar.is_percent:  # a cell that is not finite is a fault of X, and not of its bar
            values = np.nan_to_num(X[:, bar.feature].astype(np.float64), posinf=0, neginf=0)
            sizes = bar.size / 100 * values
        for reach in {BELOW: [below], ABOVE: [above]}.get(bar.side, [below, above]):
            reach[:, bar.feature] = np.maximum(reach[:, bar.feature], np.abs(sizes))
    return below, above if schema.is_asymmetric else None


def _blame_cells(
    table: TypedTable,
    values: Matrix,
    columns: Sequence[int],
    allows_missing: bool,
    faults: dict[int, Fault],
    allowed: str = "",
) -> None:
    """``allowed`` is a kind of fault that is none here."""
    stored = values.data if is_sparse(values) else values
    unusable = np.isinf(stored) if allows_missing else ~np.isfinite(stored)
    for row, at, value in _first_in_each_row(values, unusable):
        if row not in faults and (fault := table.fault(row, columns[at], value)).kind != allowed:
            faults[row] = fault


def _blame_outside(
    X: Matrix, schema: Schema, features: Sequence[int], faults: dict[int, Fault]
) -> None:
    assert schema.clip is not None
    low, high = schema.clip
    low, high = -np.inf if low is None else low, np.inf if high is None else high
    stored = X.data if is_sparse(X) else X
    with np.errstate(over="ignore"):  # an end as float32 rounds it is within the range
        outside = ((stored < low) | (stored > high)) & (
            np.float32(stored.clip(low, high)) != stored
        )
    if schema.categories:
        outside[:, list(schema.categories)] = False
    for row, at, value in _first_in_each_row(X, outside):
        reason = Message(f"{value:g} is outside {low:g} to {high:g} (see ", Option("clip"), ")")
        faults.setdefault(row, Fault(features[at], reason))


def _first_in_each_row(values: Matrix, chosen: np.ndarray) -> list[tuple[int, int, float]]:
    """The row, column and value of the first that ``chosen`` picks from the stored entries."""
    if not chosen.any():
        return []
    if is_sparse(values):
        spots = np.flatnonzero(chosen)
        rows, first = np.unique(np.searchsorted(values.indptr, spots, "right") - 1, True)
        columns, cells = values.indices[spots[first]], values.data[spots[first]]
    else:
        rows = np.flatnonzero(chosen.any(axis=1))
        columns = chosen[rows].argmax(axis=1)
        cells = values[rows, columns]
    return list(zip(rows.tolist(), columns.tolist(), cells.tolist(), strict=True))
