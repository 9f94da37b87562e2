"""Decision values of a linear model on new data."""

from typing import Any

import numpy as np

from .._rows import map_rows
from .._rows.finite import check_finite
from .._support.types import Floats, Matrix
from .validation import check_matrix


def linear_scores(X: Any, weights: Floats, intercept: float) -> Any:
    """``X @ weights + intercept`` for weights of shape (p,). Lazy if X is on Dask."""
    X = check_matrix(X)
    check_width(X, len(weights))

    def scores(rows: Matrix) -> Floats:
        check_finite(rows)
        return rows @ weights + intercept

    return map_rows(scores, X, like=np.empty(0), finite=True)


def check_width(X: Matrix, p: int) -> None:
    if X.shape[1] != p:
        raise ValueError(
            f"X has {X.shape[1]} features, but the model has {p}. Pass the columns that it was "
            "fitted on."
        )
