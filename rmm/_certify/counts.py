"""The counts behind each class's recall and precision, clean and certified."""

from __future__ import annotations

from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_labels, check_weights, encode_labels
from .._model.sets import Region, Set
from .._rows.dask_order import computed
from .._support.types import Floats, Matrix
from .fitted import FittedModel
from .inputs import read_inputs
from .verdicts import checked, holds_at, on_rows


class Counts(NamedTuple):
    """Rows, or their weights. Each field broadcasts against the others."""

    rows: Floats  # of the class
    found: Floats  # those of them that are put in it
    wrong: Floats  # the other rows that are, or may be, put in it

    @property
    def recall(self) -> Floats:
        return _share(self.found, self.rows)

    @property
    def precision(self) -> Floats:
        return _share(self.found, self.found + self.wrong)

    @property
    def f1(self) -> Floats:
        return _share(2 * self.found, self.rows + self.found + self.wrong)


def count_by_class(
    model: Any,
    X: Any,
    y: Any,
    eps: Any,
    norm: str | None,
    sample_weight: Any = None,
    *,
    multiple: float = 1.0,
    allow_unseen: bool = False,
) -> tuple[np.ndarray, Counts, Counts]:
    """The model's classes, then the clean and the certified counts, from one pass over X.

    With ``allow_unseen``, the labels that the model does not know are counted after its own.
    """
    fitted, X, y, stated, weights = read_inputs(model, X, y, eps, norm, sample_weight)
    k, stated = fitted.n_classes, multiple * stated
    table, y, weights = computed(on_rows(_verdicts, fitted, X, stated, 2 + k), y, weights)
    n, predicted = len(table), table[:, 0].astype(np.intp)
    truth = fitted.class_indices(y, n, allow_unseen)
    unseen, places = np.unique(check_labels(y, n)[truth < 0], return_inverse=True)
    truth[truth < 0] = k + places
    weights = np.ones(n) if weights is None else check_weights(weights, n)

    def total(classes: np.ndarray, counted: Any) -> np.ndarray:
        return np.bincount(classes, weights * counted, k + len(unseen))

    rows, right = total(truth, True), predicted == truth
    intruders = np.zeros_like(rows)
    intruders[:k] = weights @ ((table[:, 2:] == 0) & (truth[:, None] != np.arange(k)))
    return (
        encode_labels(y, n)[1] if fitted.classes is None else fitted.classes,
        Counts(rows, total(truth, right), total(predicted, ~right)),
        Counts(rows, total(truth, right & (table[:, 1] > 0)), intruders),
    )


def _verdicts(fitted: FittedModel, X: Matrix, stated: Set) -> Floats:
    """Each row's class; whether it is proved to stay in it; and to stay out of each class."""
    predicted, margins = holds_at(fitted, X, stated, [1]).T
    holds, is_other = margins > 0, predicted[:, None] != np.arange(fitted.n_classes)
    stays_out = holds[:, None] & is_other
    if fitted.n_classes > 2 and len(rows := np.flatnonzero(~holds)):
        region = fitted.chain.region(X[rows], checked(fitted, X, stated)[rows])
        stays_out[rows] = _always_beaten(fitted, region) & is_other[rows]
    return np.column_stack([predicted, holds, stays_out])


def _always_beaten(fitted: FittedModel, region: Region) -> np.ndarray:
    """Whether one other class outscores each class over a row's whole set: (n, n_classes)."""
    shape = region.points.shape[0], fitted.n_classes
    lowest, highest = np.full(shape, np.inf), np.full(shape, np.inf)  # bound a class's least lead
    for own, rival in permutations(range(fitted.n_classes), 2):
        least = fitted.least(region, *fitted.lead(own, rival))
        lowest[:, own] = np.minimum(lowest[:, own], least)
        highest[:, rival] = np.minimum(highest[:, rival], -least)
    # Under one against one, a class's least lead is its score, and may win though it is negative.
    return highest < (0 if fitted.leads_decide else lowest.max(axis=1, keepdims=True))


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, 1)
