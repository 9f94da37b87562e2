"""The counts behind each class's recall and precision, clean and certified."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_labels, check_weights
from .._model.sets import Set
from .._rows import computed
from .._support.types import Floats, Indices, Matrix
from .fitted import FittedModel
from .inputs import Inputs
from .surroundings import Surroundings
from .verdicts import NO_CLASSES, checked, on_rows, verdicts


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


class Placement(NamedTuple):
    """Which classes each row is put in. Under random errors, the flags are chances."""

    predicted: Indices  # (n,): the class of the row as recorded
    surely: np.ndarray  # (n, n_classes): whether it is proved to stay in each class
    possibly: np.ndarray  # (n, n_classes): whether it is not proved to stay out of each

    def as_recorded(self) -> Placement:
        """The rows with no errors."""
        is_predicted = self.predicted[:, None] == np.arange(self.surely.shape[1])
        return Placement(self.predicted, is_predicted, is_predicted)


def placement(fitted: FittedModel, X: Matrix, stated: Set, *, by_class: bool = True) -> Placement:
    """Lazy if X is. Unless ``by_class``, a row that is not safe is possibly in every class."""
    no_rows = np.empty((0, fitted.n_classes), bool)
    like = Placement(NO_CLASSES, no_rows, no_rows)
    return on_rows(partial(_placement, by_class), fitted, X, stated, like=like)


def counts_of(placed: Any, truth: Indices, weights: Any = None) -> Counts:
    """From a ``Placement``, or from ``Chances``. A true class may be past those of the model.

    ``weights`` has shape (n,), or is a sparse matrix with a line for each sum that is wanted.
    """
    k = placed.surely.shape[1]
    is_own = truth[:, None] == np.arange(max(k, truth.max() + 1))
    surely, possibly = (
        np.pad(table, ((0, 0), (0, is_own.shape[1] - k)))
        for table in (placed.surely, placed.possibly)
    )
    weights = np.ones(len(truth)) if weights is None else weights
    return Counts(weights @ is_own, weights @ (surely * is_own), weights @ (possibly * ~is_own))


def certified_counts(inputs: Inputs) -> Counts:
    """For scorers. The labels that the model does not know are counted after its own."""
    fitted = inputs.fitted
    lazy = placement(fitted, inputs.X, inputs.sets)
    *fields, y, weights = computed(*lazy, inputs.y, inputs.sample_weight)
    truth = fitted.class_indices(y, n := len(fields[0]), allow_unseen=True)
    _, places = np.unique(check_labels(y, n)[truth < 0], return_inverse=True)
    truth[truth < 0] = fitted.n_classes + places
    weights = None if weights is None else check_weights(weights, n)
    return counts_of(Placement(*fields), truth, weights)


def _placement(by_class: bool, fitted: FittedModel, X: Matrix, stated: Set) -> Placement:
    predicted, safe = verdicts(fitted, X, stated)
    is_predicted = predicted[:, None] == np.arange(fitted.n_classes)
    possibly = is_predicted | ~safe[:, None]
    if by_class and fitted.n_classes > 2 and len(rows := np.flatnonzero(~safe)):
        around = Surroundings.of(fitted.chain, X[rows], checked(fitted, X, stated)[rows])
        is_beaten = _always_beaten(fitted, around) & ~around.is_blank[:, None]
        possibly[rows] = is_predicted[rows] | ~is_beaten
    return Placement(predicted, is_predicted & safe[:, None], possibly)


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
