"""Read the weights and intercept of whatever stands for a linear classifier."""

from typing import Any

import numpy as np

from .._rows.finite import check_finite
from .._support.kinds import is_sparse
from .._support.types import Floats


def is_plain(model: Any) -> bool:
    """Whether it is weights, a pair (w, b), or one of our objects that amount to such a pair."""
    return (
        isinstance(model, list | tuple)
        or hasattr(model, "_hyperplane")
        or hasattr(model, "__array__")
    )


def check_hyperplane(model: Any, name: str, p: int | None = None) -> tuple[Floats, float]:
    """``(w, b)`` of whatever ``is_plain``, or of a fitted binary scikit-learn model."""
    if hasattr(model, "_hyperplane"):
        weights, intercept = model._hyperplane()
    elif (
        isinstance(model, list | tuple)
        and len(model) == 2
        and np.ndim(model[0]) == np.ndim(model[1]) + 1 == 1
    ):
        weights, intercept = model
    elif hasattr(model, "coef_"):
        weights = model.coef_.toarray() if is_sparse(model.coef_) else np.asarray(model.coef_)
        weights = weights[0] if weights.shape[:-1] == (1,) else weights
        intercept = np.ravel(model.intercept_)[0]
    else:
        weights, intercept = model, 0.0
    w = np.asarray(weights)
    if w.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be real weights, a Solution or a fitted linear classifier, not {model!r}."
        )
    if w.ndim != 1 or not w.size or p not in (None, len(w)):
        raise ValueError(
            f"{name} has shape {w.shape}, but must have shape ({p or 'p'},): one weight per "
            "feature, for two classes."
        )
    check_finite(w, name)
    check_finite(np.asarray(float(intercept)), f"The intercept of {name}")
    return w.astype(np.float64), float(intercept)


def check_hyperplanes(model: Any, name: str) -> tuple[Floats, Floats]:
    """Shapes (k, p) and (k,), from a pair (W, b). Whatever else ``is_plain`` gives one row."""
    if isinstance(model, list | tuple) and len(model) == 2 and np.ndim(model[0]) == 2:
        W, b = model[0].toarray() if is_sparse(model[0]) else np.asarray(model[0]), model[1]
        if not len(W) or np.shape(b) not in ((), (len(W),)):
            raise ValueError(
                f"{name} is a pair (W, b) of shapes {W.shape} and {np.shape(b)}. W must have a row "
                "for each class, and b an intercept for each row."
            )
        pairs = zip(W, np.broadcast_to(b, len(W)), strict=True)
        planes = [check_hyperplane(pair, name) for pair in pairs]
    else:
        planes = [check_hyperplane(model, name)]
    return np.array([w for w, _ in planes]), np.array([b for _, b in planes])


def check_through_origin(model: Any, name: str, p: int) -> Floats:
    """A copy of the p weights of a classifier that must have no intercept."""
    w, b = check_hyperplane(model, name, p)
    if b != 0:
        raise ValueError(
            f"{name} has an intercept ({b:g}), but the paper's model has none. Fit it with "
            "fit_intercept=False, or pass its weights alone to ignore the intercept."
        )
    return w


def direction(w: Floats) -> Floats:
    """``w / ‖w‖`` along the last axis, and zero where w is; safe from overflow and underflow."""
    largest = np.abs(w).max(axis=-1, keepdims=True)
    scaled = w / np.where(largest > 0, largest, 1.0)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=-1, keepdims=True), 1.0)
