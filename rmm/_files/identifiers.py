"""Columns of numbers that name the rows, and so would teach a model nothing that carries over."""

import re
from collections.abc import Sequence

import numpy as np

from .._data.typed import FileTable
from .._support.kinds import is_sparse
from .._support.types import Floats, Matrix
from .text import log

_NAMED_SO = re.compile(r"(?i)(^|[\W_])id[\W_]|id$")
_FEWEST_ROWS = 20  # in fewer, measurements too are often all different


def warn_of_identifiers(table: FileTable, X: Matrix, columns: Sequence[int]) -> list[int]:
    """Returns those columns."""
    if is_sparse(X):
        return []
    with np.errstate(invalid="ignore"):
        whole = np.flatnonzero(((X % 1 == 0) | np.isnan(X)).all(axis=0)).tolist()
    found = []
    for at in whole:
        key = table.key(columns[at])
        if why := _sign_of_id(X[~np.isnan(X[:, at]), at], bool(_NAMED_SO.search(str(key)))):
            name = repr(key) if table.names else f"column {key}"
            log.warning(
                f"{table.name}: {name} {why}, so it looks like an ID. If it is no feature, "
                "--drop it."
            )
            found.append(columns[at])
    return found


def _sign_of_id(values: Floats, is_named_so: bool) -> str | None:
    n = len(values)
    if n >= 5 and values[0] in (0, 1) and (np.diff(values) == 1).all():
        return "counts the rows"
    if n and is_named_so and values.min() > 2**53:  # as floats, such numbers may all be equal
        return "holds numbers of 16 digits or more"
    if n < (5 if is_named_so else _FEWEST_ROWS) or values.min() < 0:
        return None
    is_serial = np.ptp(values) < 1.2 * n or (np.diff(values) > 0).all() or np.median(values) > 1e6
    if (is_named_so or is_serial) and len(np.unique(values)) > 0.9 * n:
        return "has a whole number of its own in nearly every row"
    return None
