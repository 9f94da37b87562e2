"""Decision values of a linear model on new data."""

from typing import Any

import numpy as np

from .._rows.finite import check_finite
from .._support.kinds import is_dask
from .._support.types import Floats, Matrix
from .containers import plain_block
from .validation import check_matrix


def linear_scores(X: Any, weights: Floats, intercept: float) -> Any:
    """``X @ weights + intercept`` for weights of shape (p,). Lazy if X is on Dask."""
    X = check_matrix(X)
    check_width(X, len(weights))
    if not is_dask(X):
        return _block_scores(X, weights, intercept)
    X = X.rechunk({1: -1})
    return X.map_blocks(
        _block_scores, weights=weights, intercept=intercept, drop_axis=1, meta=np.empty(0)
    )


def check_width(X: Matrix, p: int) -> None:
    if X.shape[1] != p:
        raise ValueError(
            f"X has {X.shape[1]} features, but the model has {p}. Pass the columns that it was "
            "fitted on."
        )


def check_block(X: Matrix, block_info: Any) -> None:
    """Refuse NaN and inf, by their row in the whole Dask array if that is known."""
    first_row = block_info[0]["array-location"][0][0] if block_info else 0
    if np.isnan(first_row):  # chunks of unknown length
        check_finite(X, f"Block {block_info[0]['chunk-location'][0]} of X")
    else:
        check_finite(X, "X", first_row)


def _block_scores(X: Matrix, weights: Floats, intercept: float, block_info: Any = None) -> Floats:
    check_block(X := plain_block(X), block_info)
    return X @ weights + intercept
