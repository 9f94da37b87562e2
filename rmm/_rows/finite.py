"""Name the first entry that is not finite."""

from typing import Any

import numpy as np

from .._support.kinds import is_sparse
from .._support.types import Matrix


def check_finite(values: Matrix, name: str = "X", first_row: int = 0) -> None:
    """Name the first NaN or inf of a dense or CSR block whose rows count from ``first_row``."""
    entries = values.data if is_sparse(values) else values
    finite = np.isfinite(entries)
    if finite.all():
        return
    spot = np.unravel_index(np.argmin(finite), finite.shape)
    value = entries[spot]
    if is_sparse(values):
        spot = (np.searchsorted(values.indptr, spot[0], "right") - 1, values.indices[spot[0]])
    fillable = np.isnan(value) and name in ("X", "eps", "below", "above", "radius")
    option = ' Or treat it as unknown, with RMClassifier(missing="range").' if fillable else ""
    raise ValueError(
        f"{name} is {'NaN' if np.isnan(value) else value}{where(spot, first_row)}. "
        f"Every entry must be finite, and not masked: drop that row or fill in the value.{option}"
    )


def where(spot: tuple[Any, ...], first_row: int = 0) -> str:
    if not spot:
        return ""
    return f" in row {first_row + spot[0]}" + (f", column {spot[1]}" if len(spot) > 1 else "")
