"""Catalogues write -9999 or 99.99 for a missing value. Refuse to take one for a measurement."""

import re
from collections.abc import Sequence

import numpy as np

from .._data.header import Schema
from .._data.typed import TypedTable
from .._support.types import Floats, Matrix
from .._table.values import marks_of, read_column

_NINES = re.compile(r"9{2,}(\.9+)?|9\.9{2,}")
_FAR = 5  # times the range of the column's other values
_FEWEST_OTHERS = 3


def refuse_nines(file: TypedTable, schema: Schema, X: Matrix, features: Sequence[int]) -> None:
    """In the features, which X holds, and in their columns of bars."""
    if not isinstance(X, np.ndarray):
        return
    extremes = np.fmin.reduce(X, axis=0).tolist(), np.fmax.reduce(X, axis=0).tolist()
    keys: dict[int, int | str] = {
        column: at
        for at, (column, *ends) in enumerate(zip(features, *extremes, strict=True))
        if at not in schema.categories and (column in file.units or any(map(_is_nines, ends)))
    }
    keys |= {at: name for name in schema.bar_columns if (at := file.find(name)) is not None}
    for column, key in keys.items():
        cells = read_column(file, column, marks_of(schema, key))
        if (row := _first_far_nines(cells)) is not None:
            text = file.text(row, column)
            raise ValueError(
                f"{file.name}, {file.place(row, column)}: {text} is far outside the column's other "
                f"values, so it may stand for a missing one. If so, pass --na-values={text}; if it "
                "is a measurement, pass --keep-nines."
            )


def _is_nines(value: float) -> bool:
    return bool(_NINES.fullmatch(f"{abs(value):.7g}" if abs(value) < 1e7 else f"{abs(value):.0f}"))


def _first_far_nines(cells: Floats) -> int | None:
    values = np.unique(cells[np.isfinite(cells)])
    ends = {*values[:3].tolist(), *values[-3:].tolist()}  # a file may use several such marks
    nines = np.isin(cells, [value for value in ends if _is_nines(value)])
    others = cells[np.isfinite(cells) & ~nines]
    if not nines.any() or len(others) < _FEWEST_OTHERS:
        return None
    reach = _FAR * np.ptp(others)
    far = nines & ((cells < others.min() - reach) | (cells > others.max() + reach))
    return int(far.argmax()) if far.any() else None
