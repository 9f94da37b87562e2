"""The counts behind each class's recall and precision, clean and certified."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_labels, check_weights
from .._model.sets import Set
from .._rows import computed
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel
from .inputs import read_inputs
from .surroundings import Surroundings
from .verdicts import NO_CLASSES, NO_FLAGS, checked, on_rows, verdicts


class Counts(NamedTuple):
    """Rows, or their weights. Each field broadcasts against the others."""

    rows: Floats  # of the class
    hits: Floats  # those of them that are put in it
    intruders: Floats  # the other rows that are, or may be, put in it

    @property
    def recall(self) -> Floats:
        return _share(self.hits, self.rows)

    @property
    def precision(self) -> Floats:
        return _share(self.hits, self.hits + self.intruders)

    @property
    def f1(self) -> Floats:
        return _share(2 * self.hits, self.rows + self.hits + self.intruders)


class ClassCounts(NamedTuple):
    classes: np.ndarray
    clean: Counts
    certified: Counts


class _ClassVerdicts(NamedTuple):
    predicted: Indices  # (n,)
    safe: np.ndarray  # (n,): whether the row is proved to stay in that class
    stays_out: np.ndarray  # (n, n_classes): whether it is proved to stay out of each


def count_by_class(
    fitted: FittedModel,
    X: Any,
    y: Any,
    eps: Any,
    norm: str | None,
    sample_weight: Any = None,
    *,
    scale: float = 1,
    allow_unseen: bool = False,
) -> ClassCounts:
    """The counts for each of the model's classes, from one pass over X.

    With ``allow_unseen``, the labels that the model does not know are counted after its own.
    """
    inputs, k = read_inputs(fitted, X, y, eps, norm, sample_weight, scale=scale), fitted.n_classes
    like = _ClassVerdicts(NO_CLASSES, NO_FLAGS, np.empty((0, k), bool))
    lazy = on_rows(_class_verdicts, fitted, inputs.X, inputs.sets, like=like)
    predicted, safe, stays_out, y, weights = computed(*lazy, inputs.y, inputs.sample_weight)
    n = len(predicted)
    truth = fitted.class_indices(y, n, allow_unseen)
    unseen, places = np.unique(check_labels(y, n)[truth < 0], return_inverse=True)
    truth[truth < 0] = k + places
    weights = np.ones(n) if weights is None else check_weights(weights, n)

    def total(classes: np.ndarray, counted: Any) -> np.ndarray:
        return np.bincount(classes, weights * counted, k + len(unseen))

    rows, right = total(truth, True), predicted == truth
    intruders = np.zeros_like(rows)
    intruders[:k] = weights @ (~stays_out & (truth[:, None] != np.arange(k)))
    return ClassCounts(
        fitted.classes_for(y, n),
        Counts(rows, total(truth, right), total(predicted, ~right)),
        Counts(rows, total(truth, right & safe), intruders),
    )


def _class_verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> _ClassVerdicts:
    predicted, safe = verdicts(fitted, X, stated)
    is_other = predicted[:, None] != np.arange(fitted.n_classes)
    stays_out = safe[:, None] & is_other
    if fitted.n_classes > 2 and len(rows := np.flatnonzero(~safe)):
        around = Surroundings.of(fitted.chain, X[rows], checked(fitted, X, stated)[rows])
        stays_out[rows] = (
            _always_beaten(fitted, around) & is_other[rows] & ~around.is_blank[:, None]
        )
    return _ClassVerdicts(predicted, safe, stays_out)


def _always_beaten(fitted: FittedModel, around: Surroundings) -> np.ndarray:
    """Whether one other class outscores each class over a row's whole set: (n, n_classes)."""
    region, shape = around.region(), (around.X.shape[0], fitted.n_classes)
    lowest, highest = np.full(shape, np.inf), np.full(shape, np.inf)  # bound a class's least lead
    for leader in range(fitted.n_classes):
        least = fitted.least(region, leads := fitted.leads(leader))
        lowest[:, leader] = least.min(axis=1)
        highest[:, leads.rivals] = np.minimum(highest[:, leads.rivals], -least)
    # Under one against one, a class's least lead is its score, and may win though it is negative.
    return highest < (0 if fitted.leads_decide else lowest.max(axis=1, keepdims=True))


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1)
