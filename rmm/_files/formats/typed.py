"""A table whose format gives each column a name and a type."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..._data.cells import clean, to_numbers
from ..._data.typed import FileTable
from ..._support.text import text_of
from ..._support.types import Floats
from ..text import CONTROLS, check_size

OR_AS_TEXT = "Mend the file, or read its rows as plain text with --format csv."


class Column(NamedTuple):
    name: str
    load: Callable[[], np.ma.MaskedArray]  # shape (n,); called only for a column that is used
    unit: str | None = None
    dtype: Any = None  # that the file declares, if ``load`` may give a wider one


class TypedTable(FileTable):
    """Masked cells and NaN are missing. A column of text may still spell numbers."""

    def __init__(self, name: str, columns: Sequence[Column], n_rows: int) -> None:
        if not (n_rows and columns):
            raise ValueError(f"{name} has a header, but no rows.")
        names = [_text(column.name) or f"Unnamed: {at}" for at, column in enumerate(columns)]
        super().__init__(name, names, (n_rows, len(columns)), None)
        self.units = {at: column.unit for at, column in enumerate(columns) if column.unit}
        self._columns = columns
        self._load = cache(lambda column: columns[column].load())

    def numbers(self, columns: Sequence[int]) -> Floats:
        check_size(8 * self.n_rows * len(columns), self.name, copies=2)
        values = np.empty((self.n_rows, len(columns)))
        for at, column in enumerate(columns):
            cells = self._load(column)
            if cells.dtype.kind in "biuf":
                values[:, at] = np.ma.filled(cells.astype(np.float64), np.nan)
            else:
                values[:, at] = to_numbers(self.texts(column))
        return values

    def cell(self, row: int, column: int) -> str:
        return _texts(self._load(column)[row : row + 1])[0]

    def texts(self, column: int) -> list[str]:
        return _texts(self._load(column))

    def _typed(self, column: int) -> np.ma.MaskedArray:
        cells = self._load(column)
        return np.ma.MaskedArray(cells, dtype=self._columns[column].dtype)


def _texts(cells: np.ma.MaskedArray) -> list[str]:
    if cells.dtype.kind == "f":  # as short as the column's own precision allows
        texts = [
            "" if text == "nan" else text.removesuffix(".0") for text in cells.data.astype(str)
        ]
    else:
        texts = [_text(cell) for cell in cells.data.tolist()]
    hidden = np.ma.getmaskarray(cells).tolist()
    return ["" if masked else str(text) for text, masked in zip(texts, hidden, strict=True)]


def _text(value: Any) -> str:
    return clean(CONTROLS.sub(" ", text_of(value)))
