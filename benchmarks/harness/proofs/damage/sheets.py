"""A table on its way to a container or a file: columns of plain cells, and how to pass them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np

from harness.proofs.damage.studies import UNITS, Number, Rows, Study

LABEL = "kind"


@dataclass(frozen=True)
class Qualified:
    """A cell that says more than a number: a limit, or a value with its bar."""

    form: str  # such as "<{}" or "{} ± {}"
    numbers: tuple[float, ...]

    def __mul__(self, factor: float) -> Qualified:
        return replace(self, numbers=tuple(number * factor for number in self.numbers))

    def __str__(self) -> str:
        return self.form.format(*(f"{number:.12g}" for number in self.numbers))


@dataclass
class Column:
    label: Any
    role: str  # "number", "bar", "category" or "other"
    cells: list[Any]  # None is a blank
    unit: str | None = None
    number: Number | None = None  # the feature that it is, or whose bar it is
    dtype: Any = None  # None leaves it to the cells

    @property
    def is_numeric(self) -> bool:
        return all(type(cell) in (int, float) for cell in self.cells if cell is not None)

    def convert(self, unit: str, factor: Any) -> None:
        factors = np.broadcast_to(factor, len(self.cells)).tolist()
        self.cells = [cell and cell * by for cell, by in zip(self.cells, factors, strict=True)]
        self.unit = unit

    def objects(self) -> list[Any]:
        """Cells of one Python type, as a typed format needs them."""
        kinds = {type(cell) for cell in self.cells if cell is not None}
        if len(kinds) <= 1 and Qualified not in kinds:
            return self.cells
        kind = float if kinds == {int, float} else str
        return [None if cell is None else kind(cell) for cell in self.cells]

    def masked(self) -> np.ma.MaskedArray:
        """Dates and decimals become text. A plausible value lies under the mask."""
        cells = [str(x) if isinstance(x, date | Decimal) else x for x in self.objects()]
        filler = next((cell for cell in cells if cell is not None), 1.0)
        values = np.array([filler if cell is None else cell for cell in cells], self.dtype)
        return np.ma.MaskedArray(values, [cell is None for cell in cells])


@dataclass
class Sheet:
    study: Study
    columns: list[Column]
    rows: Rows
    order: np.ndarray  # which of the rows stands in each place
    index: Any = None
    eps: Any = None  # for Python
    flags: list[str] = field(default_factory=list)  # for the command line

    def of_role(self, *roles: str) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def take(self, places: np.ndarray) -> None:
        self.order = self.order[places]
        for column in self.columns:
            column.cells = [column.cells[place] for place in places]


def sheet_of(study: Study, rows: Rows) -> Sheet:
    """The rows as the training table presents them."""
    features, bars = [], []
    for at, number in enumerate(study.numbers):
        cells = _cells(rows.values[:, at], number.is_integer)
        for row, (value, bar) in enumerate(zip(cells, rows.below[:, at].tolist(), strict=True)):
            if limit := rows.limits[row, at]:
                cells[row] = Qualified("<{}" if limit < 0 else ">{}", (value,))
            elif number.bar == "cell" and value is not None and not np.isnan(bar):
                cells[row] = Qualified("{} ± {}", (value, bar))
        features.append(Column(number.label, "number", cells, number.unit, number))
        for label, sizes in zip(number.bar_labels, (rows.below, rows.above), strict=False):
            bars.append(Column(label, "bar", _cells(sizes[:, at]), number.unit, number))
            if number.unit and number.bar_unit and number.bar_unit != number.unit:
                bars[-1].convert(number.bar_unit, UNITS[number.unit][number.bar_unit])
    for category, column in zip(study.categories, rows.categories.T, strict=True):
        features.append(Column(category.label, "category", column.tolist()))
    if study.errors == "radius":
        first = study.numbers[0]
        bars.append(Column("radius", "bar", _cells(rows.below[:, 0]), first.unit, first))
    return Sheet(study, features + bars, rows, np.arange(len(rows.values)))


def _cells(values: np.ndarray, is_integer: bool = False) -> list[Any]:
    return [None if np.isnan(x) else round(x) if is_integer else x for x in values.tolist()]
