"""Turn chosen columns into numbers, and keep what else their cells say: bars and limits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._data.cells import loose, to_number, to_reading
from .._data.header import Schema
from .._data.typed import TypedTable
from .._support.kinds import is_sparse
from .._support.messages import Message, Option
from .._support.types import Floats, Matrix
from .categories import category_codes


class Qualifiers(NamedTuple):
    """What the cells of one column say beside their values. Each has shape (n,)."""

    below: Floats  # NaN where the cell has no bar
    above: Floats
    limit: Floats  # -1 for <, +1 for >, and 0 for a measurement

    @property
    def is_stated(self) -> np.ndarray:
        """Which cells are limits, or have a bar."""
        return (self.limit != 0) | ~np.isnan(self.below)

    @property
    def has_bars(self) -> bool:
        return not np.isnan(self.below).all()

    def times(self, factor: float) -> Qualifiers:
        return Qualifiers(factor * self.below, factor * self.above, self.limit)


class Values(NamedTuple):
    """In the table's own units: NaN if missing, and infinite if not a number."""

    X: Matrix  # (n, p), with a category's place among the model's
    bars: dict[str, Floats]  # each column of bars, by the model's name for it
    qualifiers: dict[int, Qualifiers]  # of the features that have any


def read_values(
    table: TypedTable, schema: Schema, features: Sequence[int], bars: dict[str, int]
) -> Values:
    """``features`` and the values of ``bars`` are columns of the table."""
    numeric: Sequence[int] = range(len(features))
    columns = features
    if bars or schema.categories:
        numeric = [at for at in numeric if at not in schema.categories]
        columns = [*(features[at] for at in numeric), *bars.values()]
    values = table.numbers(columns)
    if is_sparse(values) and not (table.names and (bars or schema.categories)):
        return Values(_sparse_features(table, schema, values), {}, {})
    values = values.toarray() if is_sparse(values) else values
    has_text = values.dtype.kind == "f" and np.isinf(values).any()
    if not (bars or schema.categories or schema.na_values or has_text):
        return Values(values, {}, {})
    values, qualifiers = values.astype(np.float64), {}
    keys: list[int | str] = [*numeric, *bars]
    for cells, column, key in zip(values.T, columns, keys, strict=True):
        _erase_marked(cells, table, column, marks_of(schema, key))
        if said := _take_qualifiers(cells, table, column):
            if isinstance(key, str):  # a bar is as large as its cell allows
                cells[:] = np.where(said.limit > 0, np.nan, abs(cells) + np.nan_to_num(said.above))
            else:
                qualifiers[key] = said
    X = np.empty((table.n_rows, len(features)))
    X[:, numeric] = values[:, : len(numeric)]
    for at, categories in schema.categories.items():
        column, marks = features[at], marks_of(schema, at)
        X[:, at] = category_codes(table.cells(column), categories, marks, table.title(column))
    return Values(X, dict(zip(bars, values.T[len(numeric) :], strict=True)), qualifiers)


def read_column(table: TypedTable, column: int, marks: list[str]) -> Floats:
    """One column's plain numbers, with NaN for the values that mean missing."""
    values = table.numbers([column])
    cells = (values.toarray() if is_sparse(values) else values)[:, 0].astype(np.float64)
    _erase_marked(cells, table, column, marks)
    return cells


def marks_of(schema: Schema, key: int | str | None) -> list[str]:
    """The values that mean missing in a feature, by its position, or in a column of bars."""

    def spelt(name: int | str | None) -> int | str | None:
        return loose(name) if isinstance(name, str) else name

    return [mark for column, mark in schema.na_values if spelt(column) in (None, spelt(key))]


def _take_qualifiers(cells: Floats, table: TypedTable, column: int) -> Qualifiers | None:
    """Put the value of each cell such as <1.5 into ``cells``, and return the rest of it."""
    if not (rows := np.flatnonzero(np.isinf(cells)).tolist()):
        return None
    texts = table.texts(column)
    readings = {row: said for row in rows if (said := to_reading(texts[row], table.decimal))}
    if not readings:
        return None
    parts = np.tile([np.nan, np.nan, np.nan, 0.0], (len(cells), 1))
    parts[list(readings)] = list(readings.values())
    cells[list(readings)] = parts[list(readings), 0]
    return Qualifiers(*parts.T[1:])


def _sparse_features(table: TypedTable, schema: Schema, X: Matrix) -> Matrix:
    marks = [mark for _, mark in schema.na_values]
    if schema.categories:
        raise ValueError(f"{table.name} is sparse, so it can have no categorical column.")
    if any(column is not None for column, _ in schema.na_values) or 0 in map(to_number, marks):
        cannot = " can name no column, nor 0."
        raise ValueError(Message(f"{table.name} is sparse, so ", Option("na_values"), cannot))
    if marks:
        X = X.astype(np.float64)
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
