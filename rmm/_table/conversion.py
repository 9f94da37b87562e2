"""Bring a table's features and bars into the model's units.

A column that declares no unit has the one that it had in training.
"""

import logging
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._data.cells import to_number
from .._data.header import Header
from .._data.typed import TypedTable
from .._data.units import factor
from .._support.errors import warn
from .._support.types import Floats
from .errors import BarUnitError, TableError

log = logging.getLogger("rmm.table")  # what is converted; the command line shows it

_FRACTION = "fraction"  # the unit of a sheet's cell that shows 5% and holds 0.05
# The share of a value that 1 is, in each spelling. FITS has no % sign, and writes 10**-2.
_SHARES = {"%": 0.01, "percent": 0.01, "pct": 0.01, "0.01": 0.01, "10**-2": 0.01, _FRACTION: 1.0}


def unit_of(table: TypedTable, column: int) -> Any:
    """None if the column declares none."""
    return _FRACTION if column in table.percentages else table.units.get(column)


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


def bar_factor(
    table: TypedTable, bar: int, feature: int, trained_in: str | None, wanted: str | None
) -> tuple[float, bool]:
    """What brings a column of bars into ``wanted``, the unit in which the model has its feature.

    If the second result is true, the bars are shares, which the feature's values must multiply.
    """
    beside = table.units.get(feature)
    unit, wanted = unit_of(table, bar) or trained_in or beside, wanted or beside
    stated = f"{table.name}: {table.title(bar)} is in {unit}"
    is_percentage = feature in table.percentages or str(wanted) in _SHARES
    if str(unit) in _SHARES and not is_percentage:
        log.info(f"{stated}, so it is a share of each value of {table.title(feature)}.")
        return _SHARES[str(unit)], True
    if str(unit) in _SHARES:  # on a percentage, a bar of 5% is five points
        return _SHARES[str(unit)] / _SHARES.get(str(wanted), 1.0), False
    is_a_scale = wanted is None and unit is not None and math.isfinite(to_number(str(unit)))
    if is_a_scale or (ratio := factor(unit, wanted, of_difference=True)) is None:
        raise BarUnitError(
            f"{stated}, which cannot be converted to the unit of {table.title(feature)}, "
            f"{wanted or 'none'}.",
            "Convert the column.",
            column=table.key(bar),
        )
    if wanted is None and bar in table.units:
        warn(f"{stated}, but {table.title(feature)} has no unit, so both are used as they stand.")
    elif ratio != 1:
        log.info(f"{stated}, and is converted to {wanted}.")
    return ratio, False
