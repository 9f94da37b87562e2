"""Take from a typed table the features and the error bars that a header names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._data.alignment import check_unmoved
from .._data.cells import loose
from .._data.header import ABOVE, BELOW, Header, Schema
from .._data.labelled import LabelledArray
from .._data.typed import Fault, TypedTable
from .._model.sets.unknown import OPEN_ABOVE, OPEN_BELOW
from .._support.errors import warn
from .._support.kinds import is_sparse
from .._support.messages import Message, Option
from .._support.text import listed
from .._support.types import Floats, Indices, Matrix
from .conversion import bar_factor, feature_factors, unit_of
from .errors import TableError, UnstatedError
from .values import Qualifiers, read_values

_WITHOUT_BARS = {
    True: "training takes its feature as exact. To certify, a blank bar allows any value",
    False: "its feature may have any value in every row",
}


@dataclass(frozen=True, eq=False)
class Measurements(LabelledArray):
    """A table's features and bars, as plain numbers in the model's order and units.

    In ``values``, a missing cell is NaN, and a category is its place among the model's.
    """

    below: Any = None  # how far each cell may fall: (1, p) or (n, p); or (n,), for radii
    above: Any = None  # how far it may rise, if that differs
    limits: Any = None  # (n, p): the side on which each limit leaves its cell open
    is_shared: bool = False  # whether the bars are the same for every row
    may_have_blanks: bool = False  # among the bars
    is_reordered: bool = False  # whether the table has the features in another order
    converted_from: tuple[Any, ...] | None = None  # the table's own units, if they are others
    faults: dict[int, Fault] = field(default_factory=dict)  # the first in each unusable row

    def take(self, rows: Indices) -> Measurements:
        """Some rows, which have no fault."""
        by_row = {name: getattr(self, name) for name in self.by_row}
        return replace(super().take(rows), **{k: v[rows] for k, v in by_row.items()}, faults={})

    @property
    def has_bars(self) -> bool:
        """Or radii."""
        return self.below is not None

    @property
    def by_row(self) -> list[str]:
        """The fields beside ``values`` that have an entry for each row."""
        names = ("limits",) if self.is_shared else ("below", "above", "limits")
        return [name for name in names if getattr(self, name) is not None]


def find_features(table: TypedTable, header: Header) -> Sequence[int]:
    """The columns that are the model's features: by name if both have names, else in order."""
    if not (table.names and header.names):
        if table.width != (p := header.table_schema.n_features):
            raise ValueError(  # in the words that scikit-learn's checks look for
                f"X has {table.width} features, but rmm is expecting {p} features as input. Pass "
                "the columns that the model was fitted on, in that order."
            )
        check_unmoved(table.column_labels, header.names)
        return range(table.width)
    if tuple(table.names) == header.names:
        return range(table.width)
    columns = _named(table, header.names)
    if absent := [name for name in header.names if name not in columns]:
        problem = f"{table.name} lacks the model's features {absent}."
        raise TableError(problem, "Add those columns.", column=absent[0])
    return list(columns.values())


def measure(
    table: TypedTable,
    header: Header,
    features: Sequence[int] | None = None,
    *,
    bars: bool,
    training: bool = False,
) -> Measurements:
    """The ``features`` are columns of the table; by default, those that ``find_features`` gives.

    A cell that cannot be used does not stop the reading: it is among the result's faults. A blank
    bar is NaN, and is a fault only in ``training`` a model that allows no missing cell.
    """
    schema = header.table_schema
    features = find_features(table, header) if features is None else features
    bar_columns = _find_bars(table, schema) if bars else {}
    X, bar_cells, qualifiers = read_values(table, schema, features, bar_columns)
    faults, may_be_blank = dict(table.faults), not training or header.allows_missing
    _blame_cells(table, X, features, header.allows_missing, faults)
    scale, units = feature_factors(table, header, features), None
    if (scale != 1).any():
        X, units = X * scale, tuple(map(table.units.get, features))
        qualifiers = {at: said.times(scale[at]) for at, said in qualifiers.items()}

    def distances(name: str, at: int) -> Floats:
        """A column of bars, in the unit of one feature."""
        column, cells = bar_columns[name], bar_cells[name]
        if at in qualifiers:  # a limit, or a cell with a bar of its own, needs no other
            cells = np.where(qualifiers[at].is_stated & np.isnan(cells), 0.0, cells)
        is_empty = len(cells) > 0 and bool(np.isnan(cells).all())
        _blame_cells(table, cells[:, None], [column], may_be_blank or is_empty, faults, "infinite")
        if is_empty and not (is_sparse(X) or np.isnan(X[:, at]).all()):
            warn(f"{table.name}: no values in {name!r}, so {_WITHOUT_BARS[training]}.")
        units = schema.bar_unit(name), header.unit(at) or None
        ratio, is_share = bar_factor(table, column, features[at], *units)
        return cells * ratio * (_finite(X[:, at]) if is_share else 1)

    below = above = None
    if bars and schema.radius is not None:
        column = bar_columns[schema.radius]
        below = _radii(table, header, features, column, bar_cells[schema.radius])
        _blame_cells(table, below[:, None], [column], may_be_blank, faults)
        blame_radii(np.nan_to_num(below, posinf=np.inf), column, faults)
    in_cells = any(said.has_bars for said in qualifiers.values())
    is_shared = not (in_cells or schema.varies_by_row)
    if bars and (schema.bars or in_cells):
        below, above = _sizes(schema, X, distances, qualifiers, below, is_shared)
    if bars and schema.clip:
        _blame_outside(X, schema, features, faults)
    return Measurements(
        X,
        header.names,
        table.index,
        header.units,
        below=below,
        above=above,
        limits=_limits(qualifiers, X.shape),
        is_shared=is_shared,
        may_have_blanks=any(side is not None and np.isnan(side).any() for side in (below, above)),
        is_reordered=not isinstance(features, range) and list(features) != sorted(features),
        converted_from=units,
        faults=faults,
    )


def blame_radii(radii: Floats, column: int | None, faults: dict[int, Fault]) -> None:
    """``radii`` has a row for each of the table's."""
    for spot in np.argwhere(~((radii >= 0) & (radii < np.inf))):
        faults.setdefault(int(spot[0]), Fault(column, f"{radii[tuple(spot)]:g} cannot be a radius"))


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


def _radii(
    table: TypedTable, header: Header, features: Sequence[int], column: int, cells: Floats
) -> Floats:
    """Radii in the unit that the model's numbers share, or else in the one they had in training."""
    schema = header.table_schema
    numeric = [at for at in range(len(features)) if at not in schema.categories] or [0]
    trained_in, ours = schema.bar_unit(schema.radius or ""), set(map(header.unit, numeric))
    wanted = trained_in if len(ours) > 1 else header.unit(numeric[0]) or None
    is_mixed = len(ours) > 1 or len({str(table.units.get(features[at])) for at in numeric}) > 1
    if is_mixed and not (wanted and (trained_in or unit_of(table, column))):
        return cells
    ratio, is_share = bar_factor(table, column, features[numeric[0]], trained_in, wanted)
    if is_share:
        problem = f"{table.name}: {table.title(column)} is a percentage, but a radius is a length."
        raise TableError(problem, "Make it an error bar of each feature.", column=table.key(column))
    return cells * ratio


def _limits(qualifiers: dict[int, Qualifiers], shape: tuple[int, int]) -> np.ndarray | None:
    if not any(said.limit.any() for said in qualifiers.values()):
        return None
    sides = np.zeros(shape, dtype=np.int8)
    for at, said in qualifiers.items():
        sides[:, at] = np.select([said.limit < 0, said.limit > 0], [OPEN_BELOW, OPEN_ABOVE])
    return sides


def _sizes(
    schema: Schema,
    X: Matrix,
    distances: Callable[[str, int], Floats],
    qualifiers: dict[int, Qualifiers],
    radii: Floats | None,
    is_shared: bool,
) -> tuple[Floats, Floats | None]:
    """How far each cell may fall, and rise if that differs: the largest bar on each side."""
    if is_sparse(X) and not is_shared:
        raise ValueError("X is sparse, so it takes no bar that is a percentage. Make it dense.")
    is_asymmetric = schema.is_asymmetric or not all(
        np.array_equal(said.below, said.above, equal_nan=True) for said in qualifiers.values()
    )
    below = np.zeros((1 if is_shared else X.shape[0], X.shape[1]))
    below += 0.0 if radii is None else radii[:, None]
    above = below.copy() if is_asymmetric else below

    def widen(reach: Floats, at: int, sizes: Any) -> None:
        reach[:, at] = np.maximum(reach[:, at], np.abs(sizes))  # which keeps a blank bar's NaN

    for bar in schema.bars:
        sizes: Any = bar.size
        if bar.column is not None:
            sizes = distances(bar.column, bar.feature)
        elif bar.is_percent:
            sizes = bar.size / 100 * _finite(X[:, bar.feature])
        elif bar.in_cell:  # a plain number among those that have a bar has a blank one
            said = qualifiers.get(bar.feature)
            sizes = np.nan if said is None else np.where(said.is_stated, 0.0, np.nan)
        for reach in {BELOW: [below], ABOVE: [above]}.get(bar.side, [below, above]):
            widen(reach, bar.feature, sizes)
    for at, said in qualifiers.items() if not is_shared else ():
        widen(below, at, np.nan_to_num(said.below))
        widen(above, at, np.nan_to_num(said.above))
    return below, above if is_asymmetric else None


def _finite(values: np.ndarray) -> Floats:
    """A cell that is not finite is a fault of X, and not of a bar that is a share of it."""
    return np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)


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
