"""Name the first entry that is not finite."""

from typing import Any

import numpy as np

from .._support.kinds import is_sparse
from .._support.messages import Cell, Message, Option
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
    cure = "Every entry must be finite, and not masked: drop that row or fill in the value."
    if np.isnan(value) and name in ("X", "eps", "below", "above", "radius"):
        gaps = Option("missing", "range")
        cure = Message(cure, " Or treat it as unknown, in a classifier fitted with ", gaps, ".")
    shown = "NaN" if np.isnan(value) else value
    raise ValueError(Message(f"{name} is {shown}", where(spot, first_row), ". ", cure))


def where(spot: tuple[Any, ...], first_row: int = 0) -> Message:
    """Such as " in row 3, column 1". A scalar's spot is empty, and so is its text."""
    if not spot:
        return Message()
    return Message(" in ", Cell(int(first_row + spot[0]), *map(int, spot[1:2])))
