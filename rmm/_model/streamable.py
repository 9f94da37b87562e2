"""What no solver takes on Dask. It is refused from the arguments alone, before X is read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._rows.blocks import empty_block
from .._support.kinds import is_dask
from .._support.types import Matrix
from .losses import LOSSES
from .methods import CONIC_METHODS
from .sets import Set

_IN_MEMORY = "load X into memory with X.compute()"


def check_streamable(X: Matrix, stated: Set, options: Mapping[str, Any]) -> None:
    """The ``options`` are those of ``solve_rm`` or of ``RMClassifier``, not yet validated."""
    if not is_dask(X):
        return
    if not isinstance(empty_block(X), np.ndarray):
        raise TypeError("A Dask X must have dense NumPy blocks. Pass X.compute().")
    check_method(X, options.get("method"), options.get("backend"))
    if options.get("constraints") not in (None, [], ()):
        raise ValueError(
            f"With X on Dask, no solver takes constraints. Drop them, or {_IN_MEMORY}."
        )
    hard = options.get("C") in (None, np.inf)
    if fault := _in_sets(stated, options) or (hard and _under_hard_margin(stated, options)):
        what, cure = fault
        raise ValueError(f"With X on Dask, no solver takes {what}. {cure}, or {_IN_MEMORY}.")


def check_method(X: Any, method: Any, backend: Any) -> None:
    if is_dask(X) and (backend is not None or method in CONIC_METHODS):
        raise ValueError(f"cvxpy needs X in memory. Leave method and backend out, or {_IN_MEMORY}.")


def _in_sets(stated: Set, options: Mapping[str, Any]) -> tuple[str, str] | None:
    norm, shape = stated._norm, stated.shape
    cure = 'Pass ℓ2 radii, or boxes with norm="linf"'
    if norm.separable:
        return None
    if norm.order != 2:
        return f"{norm.label} sets", cure
    if len(shape) > 2:
        return "a covariance", cure
    if _has_bars(stated) and shape[0] != 1:
        return "ℓ2 sets with a bar per cell, which are ellipsoids", cure
    loss = LOSSES.get(options.get("loss", "hinge"))
    if _has_bars(stated) and loss is not None and loss.smooth:
        (bars,) = map(np.asarray, stated._sizes.values())
        if bars.any() and not bars.all():
            return f"ℓ2 sets with some bars of zero under loss={loss.name!r}", cure
    return None


def _under_hard_margin(stated: Set, options: Mapping[str, Any]) -> tuple[str, str] | None:
    if stated._norm.separable:
        what = "boxes"
    elif _has_bars(stated):
        what = "a bar per feature"
    elif options.get("standardize") and options.get("eps_scale") and not stated._is_zero:
        what = "standardize=True, which turns radii into a bar per feature,"
    elif options.get("monotonic_cst") is not None:
        what = "monotonic_cst"
    else:
        return None
    # ``max_eps_scale`` has no C to pass.
    return f"{what} under the hard margin", "Pass a finite C" if "C" in options else "Pass ℓ2 radii"


def _has_bars(stated: Set) -> bool:
    return stated.shape[1:] not in ((), (1,))
