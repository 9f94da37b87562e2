"""What an estimator refuses before it reads or copies a table."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from .._data.header import Header
from .._maps.choices import Ramps, check_maps
from .._model.posing import require_vectors
from .._rows.finite import check_finite
from .._support.kinds import is_a, is_dask
from .._support.memory import require_memory
from .._support.messages import Message, Option
from .design import fills

# The least that a fit holds at once, in dense float64 copies of X.
_COPIES_FOR_RAMPS, _COPIES_FOR_INTERVALS = 6, 2


def check_memory(model: Any, X: Any) -> None:
    """X may be any container. One that states no shape is passed over."""
    if is_dask(X) or len(shape := getattr(X, "shape", ())) != 2:
        return
    (n, p), maps = map(int, shape), check_maps(model.features)
    require_vectors(n, p)
    if fills(model) or (maps and maps[-1]._is_basis):
        has_ramps = maps and isinstance(maps[-1], Ramps)
        copies = _COPIES_FOR_RAMPS if has_ramps else _COPIES_FOR_INTERVALS
        setting = Option("missing", model.missing) if fills(model) else "ramps or rules"
        cure = Message("Use fewer rows or columns, or do without ", setting, ".")
        require_memory(8.0 * copies * n * p, f"A fit that holds {n:,} × {p:,} cells dense", cure)


def check_plain_array(model: Any, X: Any, n_features: int | None = None) -> None:
    """For an array that is about to be read as a table: refuse in scikit-learn's words."""
    if type(X) is not np.ndarray or X.dtype.names:
        return
    check_array(X, dtype=None, ensure_all_finite=False, allow_nd=True, estimator=model)
    if X.ndim == 2 and n_features not in (None, X.shape[1]):
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(model).__name__} is expecting {n_features} "
            "features as input. Pass the columns that it was fitted on, in that order."
        )
    if X.dtype == object and dict in map(type, X.flat):
        raise TypeError("Each cell of the argument must be a string or a number, not a dict.")
    if X.dtype.kind == "f" and X.ndim == 2 and not fills(model) and model.na_values is None:
        check_finite(X)


def check_not_selecting(header: Header) -> None:
    """``SelectFromModel`` takes the model's features for all the table's columns.

    It would later call the bars unseen. It tells the model nothing, so only the stack shows it.
    """
    if not (header.schema and header.schema.bar_columns):
        return
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("rmm."):
        frame = frame.f_back
    is_sklearn = frame and frame.f_globals.get("__name__", "").startswith("sklearn.")
    caller = frame.f_locals.get("self") if frame and is_sklearn else None
    if is_a(caller, "sklearn.feature_selection", "SelectFromModel"):
        raise ValueError(
            "SelectFromModel needs a weight for every column, but the columns of error bars that "
            "errors names have none. Take them out of X and pass them to its fit as eps, or "
            "select features with the model's l1_ratio."
        )
