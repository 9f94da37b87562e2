"""Checked training rows, and the weights with which they reach the solver."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.header import Header
from .._data.numbers import as_labelled
from .._data.validation import check_real
from .._model.sets import Set
from .._rows.rows import rows_of
from .._support.messages import Message, Option
from .._support.types import Floats, Indices, Matrix

ONLY_BINARY = "Only binary classification is supported."  # the words that scikit-learn expects


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a fold must slice together."""

    X: Matrix
    y: np.ndarray
    eps: Set
    weights: Floats | None
    header: Header
    pairwise: bool  # decided once, so that every fold and every eps_scale has the same scheme
    table: Any = None  # the caller's own X, whole, if a schema reads it; ``take`` leaves it out

    def take(self, rows: Indices) -> TrainingSet:
        weights = None if self.weights is None else self.weights[rows]
        parts = rows_of(self.X, rows), self.y[rows], self.eps[rows], weights
        return TrainingSet(*parts, self.header, self.pairwise)


def check_not_bars(sample_weight: Any) -> None:
    """``fit(X, y, bars)`` puts the bars where scikit-learn has the weights."""
    if sample_weight is None:
        return
    is_set = isinstance(sample_weight, Set)
    if is_set or as_labelled(sample_weight, "sample_weight").shape[1:] not in ((), (1,)):
        what = "is a set" if is_set else f"has shape {as_labelled(sample_weight).shape}"
        raise ValueError(
            f"sample_weight, the third argument of fit, {what}, but takes one weight a row. If "
            "these are error bars, pass them by name: fit(X, y, eps=bars)."
        )


def check_scale(value: Any, name: str) -> float:
    """A finite number, zero or above."""
    if not 0 <= check_real(value, name, "a number, zero or above") < np.inf:
        raise ValueError(f"{name} must be finite, and zero or above, not {value}.")
    return float(value)


def check_threshold(threshold: Any, n_classes: int) -> float:
    if not np.isfinite(check_real(threshold, "threshold", "a number, on the scale of the score")):
        raise ValueError(f"threshold must be finite, not {threshold}.")
    if threshold and n_classes > 2:
        raise ValueError(
            Message(
                f"{ONLY_BINARY} A ",
                Option("threshold"),
                f" needs two classes, but there are {n_classes}. Leave it at 0, and use ",
                Option("class_weight"),
                ", or fit the class that matters against all the others.",
            )
        )
    return float(threshold)


def check_class_weight(class_weight: Any, classes: np.ndarray) -> None:
    if class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        return
    if not isinstance(class_weight, Mapping):
        raise ValueError(
            "class_weight must be None, 'balanced' or a dict from label to weight, not "
            f"{class_weight!r}."
        )
    labels = classes.tolist()
    for label, weight in class_weight.items():
        check_scale(weight, f"class_weight[{label!r}]")
        # A fold may lack a class, so a spare key is a mistake only if a class has none.
        if label not in labels and not all(known in class_weight for known in labels):
            raise ValueError(
                f"class_weight names {label!r}, but the classes in y are {labels}. Use those."
            )


def split_weights(
    class_weight: Any, classes: np.ndarray, indices: Indices, sample_weight: Floats | None
) -> tuple[Floats | None, Floats | None]:
    """A weight for each class and one for each row, whose product is a row's; None for ones.

    A model keeps both. So weights that only follow the classes are given by class, since by row
    they would spell out the labels.
    """
    if class_weight is None and sample_weight is None:
        return None, None
    totals = np.bincount(indices, sample_weight)
    factors = np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        factors = np.array([class_weight.get(label, 1) for label in classes.tolist()], dtype=float)
    if not factors.all():
        raise ValueError(
            Message(
                f"Every row of class {classes.tolist()[factors.argmin()]!r} has weight zero. ",
                "Drop that class's rows, or give it a positive ",
                Option("class_weight"),
                ".",
            )
        )
    if class_weight == "balanced":
        present = totals > 0
        factors[present] = totals[present].mean() / totals[present]
    if sample_weight is None:
        return factors, None
    by_class = np.zeros(len(classes))
    by_class[indices] = sample_weight
    if np.array_equal(by_class[indices], sample_weight):
        return factors * by_class, None
    return factors, sample_weight.copy()
