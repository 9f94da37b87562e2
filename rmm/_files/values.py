"""Read the chosen columns as numbers, and blame the rows that have a cell which will not do."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from .._data.cells import is_missing, is_number, to_number
from .._data.reading import is_marked
from .._data.typed import FileTable, quoted
from .._support.kinds import is_sparse
from .._support.text import listed
from .._support.types import Floats, Indices, Matrix
from .roles import Roles

_FEW = 60  # distinct values, up to which a column of text is offered as categories


def read_values(table: FileTable, columns: Sequence[int], roles: Roles) -> Matrix:
    """As ``FileTable.numbers``, with NaN for the values that the user calls missing."""
    values = table.numbers(columns)
    if not roles.na_values:
        return values
    values, marks = values.astype(np.float64), defaultdict(list)
    for column, mark in roles.na_values:
        marks[column].append(mark)
    if is_sparse(values):
        if list(marks) != [None] or 0 in map(to_number, marks[None]):
            raise ValueError(f"{table.name} is sparse, so --na-values can name no column, nor 0.")
        values.data[_is_marked(values.data, marks[None])] = np.nan
        return values
    for at, column in enumerate(columns):
        cells, own = values[:, at], marks[None] + marks[column]
        cells[_is_marked(cells, own)] = np.nan
        if np.isinf(cells).any():
            cells[[text in own for text in table.texts(column)]] = np.nan
    return values


def refuse_columns_without_numbers(
    table: FileTable, values: Matrix, columns: Sequence[int], ids: list[int] | None
) -> None:
    """No dropping of rows would help these, so name them all, with the flag that does.

    ``ids`` are the features that look like IDs; None if these columns are bars.
    """
    row = next((row for row in range(table.n_rows) if row not in table.faults), None)
    if is_sparse(values) or table.n_rows < 2 or row is None:
        return
    # Numbers that are there, but have the other decimal mark, are faults of their rows.
    barren = [
        at
        for at in np.flatnonzero(~np.isfinite(values).any(axis=0)).tolist()
        if np.isnan(values[:, at]).all() or not any(map(is_number, table.texts(columns[at])))
    ]
    if not barren:
        return
    found = [columns[at] for at in barren]
    few = [] if ids is None else [column for column in found if _has_few_values(table, column)]
    rest = sorted({*found, *(ids or ())} - {*few})
    flags = [_flag(table, *each) for each in (("--categorical", few), ("--drop", rest)) if each[1]]
    others = f" Nor have {listed(map(table.title, found[1:]))}." if found[1:] else ""
    raise ValueError(
        f"{table.name}, {table.place(row, found[0])}: "
        f"{_why(table, table.cell(row, found[0]), values[row, barren[0]])}, and the column has "
        f"no number at all.{others} Pass {' '.join(flags)} or list the columns to use with "
        "--features."
    )


def _has_few_values(table: FileTable, column: int) -> bool:
    cells = [cell for cell in table.texts(column) if not is_missing(cell)]
    return 2 <= len(set(cells)) <= min(_FEW, len(cells) / 2)


def _flag(table: FileTable, flag: str, columns: list[int]) -> str:
    keys = [str(table.key(column)) for column in columns]
    if table.names and not all(key.isidentifier() for key in keys):
        keys = [f"@{column + 1}" for column in columns]  # a name may read as a list or a pattern
    return f"{flag} {shlex.quote(','.join(keys))}"


def blame_cells(
    table: FileTable, values: Matrix, columns: Sequence[int], keep_missing: bool
) -> set[int]:
    """Blame each row's first cell that is not finite. Returns the rows where that is missing."""
    stored = _stored(values)
    rows, within, cells = _where(values, np.isinf(stored) if keep_missing else ~np.isfinite(stored))
    for_missing = set()
    for first in np.unique(rows, return_index=True)[1]:
        row, column = int(rows[first]), columns[within[first]]
        if row not in table.faults:
            table.blame(row, column, _why(table, table.cell(row, column), cells[first]))
            if np.isnan(cells[first]):
                for_missing.add(row)
    return for_missing


def blame_outside(table: FileTable, X: Matrix, roles: Roles) -> None:
    """Features must lie within the range that perturbations are clipped to."""
    low, high = roles.clip or (None, None)
    if low is None and high is None:
        return
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    rows, within, cells = _where(X, (_stored(X) < low) | (_stored(X) > high))
    for first in np.unique(rows, return_index=True)[1]:
        fault = f"{cells[first]:g} is outside {low:g} to {high:g} (see --clip)"
        table.blame(rows[first], roles.features[within[first]], fault)


def _is_marked(cells: Floats, marks: list[str]) -> np.ndarray:
    return is_marked(cells, [to_number(mark) for mark in marks])


def _why(table: FileTable, text: str, value: float) -> str:
    stands_in = np.isnan(value) and is_number(text)
    return f"{quoted(text)} stands for a missing value" if stands_in else table.describe(text)


def _stored(values: Matrix) -> np.ndarray:
    return values.data if is_sparse(values) else values


def _where(values: Matrix, chosen: np.ndarray) -> tuple[Indices, Indices, Floats]:
    """The rows, columns and values that ``chosen`` picks from the stored ones, row by row."""
    if not is_sparse(values):
        rows, within = np.nonzero(chosen)
        return rows, within, values[rows, within]
    spots = np.flatnonzero(chosen)
    rows = np.searchsorted(values.indptr, spots, "right") - 1
    return rows, values.indices[spots], values.data[spots]
