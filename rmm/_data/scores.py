"""Decision values of a linear model on new data, and the accuracy of predictions."""

from typing import Any

import numpy as np

from .._rows import computed, map_rows
from .._rows.finite import check_finite
from .._support.types import Floats, Matrix
from .validation import as_text, check_labels, check_matrix


def linear_scores(X: Any, weights: Floats, intercept: float) -> Any:
    """``X @ weights + intercept`` for weights of shape (p,). Lazy if X is on Dask."""
    X = check_matrix(X)
    check_width(X, len(weights))

    def scores(rows: Matrix) -> Floats:
        check_finite(rows)
        return rows @ weights + intercept

    return map_rows(scores, X, like=np.empty(0), finite=True)


def accuracy(predicted: Any, y: Any, sample_weight: Any = None) -> float:
    """The weighted share of right predictions. Whatever is lazy is computed in one pass."""
    from sklearn.metrics import accuracy_score

    predicted, y, sample_weight = computed(predicted, y, sample_weight)
    labels = as_text(check_labels(y, len(predicted)))
    if labels.dtype.kind == predicted.dtype.kind == "f" and len(np.union1d(labels, predicted)) < 3:
        # A Solution takes two labels such as 0.5 and 1.5, which scikit-learn calls continuous.
        labels, predicted = labels == labels[0], predicted == labels[0]
    return float(accuracy_score(labels, as_text(predicted), sample_weight=sample_weight))


def check_width(X: Matrix, p: int) -> None:
    if X.shape[1] != p:
        raise ValueError(
            f"X has {X.shape[1]} features, but the model has {p}. Pass the columns that it was "
            "fitted on."
        )
