"""Convert between the units that columns declare: astropy's, pint's, unyt's, or plain text."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from .._support.errors import warn
from .._support.extra import need
from .._support.kinds import is_a
from .._support.types import Floats

Units = tuple[Any, ...]  # one a column, or one for all; None where a column declares none


def declared(units: Iterable[Any]) -> Units | None:
    """None if no column has a unit."""
    units = tuple(None if isinstance(unit, str) and not unit else unit for unit in units)
    return units if any(unit is not None for unit in units) else None


def factors(units: Units, targets: Units, name: str, target_name: str) -> Floats:
    """What multiplies each column to bring it into its target's unit: shape (1,) or (p,).

    A column with no unit is taken to be in the target's already.
    """
    count = max(len(units), len(targets))
    pairs = list(zip(*(own * (count // len(own)) for own in (units, targets)), strict=True))
    if unmatched := [unit for unit, target in pairs if target is None and unit and str(unit)]:
        warn(
            f"{name} is in {unmatched[0]}, but {target_name} has no unit there, so the numbers "
            f"are used as they stand. Give {target_name} its unit, or pass {name} without one."
        )
    scales = [factor(unit, target) for unit, target in pairs]
    if None in scales:
        unit, target = (str(unit) or "no unit" for unit in pairs[scales.index(None)])
        raise ValueError(
            f"{name} is in {unit!r}, which cannot be rescaled to {target_name}'s {target!r}. "
            f"Convert {name} to that unit first."
        )
    return np.array(scales)


def of_differences(units: Units) -> Units:
    """The units of error bars on such columns: those of AB magnitudes are plain magnitudes."""
    return tuple(getattr(unit, "function_unit", unit) for unit in units)


def parse_unit(unit: Any) -> Any:
    """An astropy unit, from its own spelling, VizieR's or the Virtual Observatory's; or None."""
    from astropy.units import Unit, UnrecognizedUnit

    for spelling in ("generic", "cds", "vounit"):
        found = Unit(unit, format=spelling, parse_strict="silent")
        if not isinstance(found, UnrecognizedUnit):
            return found
    return None


def magnitude(quantity: Any) -> Any:
    """The numbers in one of pint's or unyt's quantities."""
    return quantity.magnitude if is_a(quantity, "pint", "Quantity") else np.asarray(quantity)


def factor(unit: Any, target: Any, *, of_difference: bool = False) -> float | None:
    """What multiplies a value in ``unit`` to bring it into ``target``; None if no number does."""
    if unit is None or target is None or str(unit) == str(target):
        return 1.0
    if is_a(unit, "pint", "Unit") or is_a(unit, "unyt", "Unit"):
        # Each library has error classes of its own for a unit that it cannot reach.
        with suppress(Exception):
            zero, one = magnitude((np.array([0.0, 1.0]) * unit).to(str(target)))
            return float(one) if zero == 0 else None  # no factor turns Celsius into kelvins
        return None
    need("astropy.units", f"Converting from {unit} to {target}")
    try:
        source, wanted = parse_unit(unit), parse_unit(target)
        source, wanted = of_differences((source, wanted)) if of_difference else (source, wanted)
        return 1.0 if source is not None and source == wanted else float((source / wanted).to(""))
    except (ValueError, TypeError):
        return None  # another kind of quantity, a logarithmic unit, or one that astropy lacks
