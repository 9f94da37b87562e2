"""Decision values of a linear model on new data."""

from typing import Any

import numpy as np

from .._support.types import Floats, Matrix
from .containers import plain_block
from .validation import check_finite, check_matrix, is_dask


def linear_scores(X: Any, weights: Floats, intercept: float | Floats) -> Any:
    """``X @ weights + intercept`` for weights of shape (p,) or (p, k). Lazy if X is on Dask."""
    X = check_matrix(X)
    check_width(X, len(weights))
    if not is_dask(X):
        return _block_scores(X, weights, intercept)
    X = X.rechunk({1: -1})
    return X.map_blocks(
        _block_scores,
        weights=weights,
        intercept=intercept,
        chunks=(X.chunks[0], *((k,) for k in weights.shape[1:])),
        drop_axis=[1] if weights.ndim == 1 else [],
        meta=np.empty((0,) * weights.ndim),
    )


def check_width(X: Matrix, p: int) -> None:
    if X.shape[1] != p:
        raise ValueError(
            f"X has {X.shape[1]} features, but the model has {p}. Pass the columns that it was "
            "fitted on."
        )


def _block_scores(
    X: Matrix, weights: Floats, intercept: float | Floats, block_info: Any = None
) -> Floats:
    X = plain_block(X)
    first_row = block_info[0]["array-location"][0][0] if block_info else 0
    if np.isnan(first_row):  # chunks of unknown length
        check_finite(X, f"Block {block_info[0]['chunk-location'][0]} of X")
    else:
        check_finite(X, "X", first_row)
    return X @ weights + intercept
