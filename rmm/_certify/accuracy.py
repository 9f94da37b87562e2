"""How far each row is from another prediction, and how many rows stay right."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.validation import check_weights
from .._model.sets import as_set
from .._rows import computed
from .._support.types import Floats
from .inputs import Inputs, read_inputs
from .model import read_model
from .verdicts import certified_multiples, verdicts


def certified_radius(
    model: Any, X: Any, eps: Any = None, *, norm: str | None = None, scale: float = 1
) -> Any:
    """How far each row can move with no change in its prediction.

    It is exact where ``robust_accuracy`` is, and a lower bound elsewhere. See also ``certify``.

    Parameters
    ----------
    model, X, norm
        As in ``robust_accuracy``.
    eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
        If given, distances are in multiples of it: above 1, no allowed move changes the prediction.
    scale : float, default=1
        Multiplies the unit of distance, which is eps if that is given.

    Returns
    -------
    ndarray of shape (n,)
        0 on the boundary, and inf where no multiple of eps reaches it. Lazy if X is on Dask.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0, 0.0], [-1.0, 0.0]], [1, -1])
    >>> rmm.certified_radius(model, [[3.0, 7.0], [-0.5, 0.0]]).round(6)
    array([3. , 0.5])
    >>> rmm.certified_radius(model, [[3.0, 7.0], [-0.5, 0.0]], eps=[2.0, 0.0]).round(6)
    array([1.5, inf])
    """
    fitted = read_model(model)
    if eps is None:  # as a set, so that the model's clip does not turn it into a box
        eps = as_set(1.0, norm, fitted.norm)
    inputs = read_inputs(fitted, X, None, eps, norm, scale=scale)
    return certified_multiples(inputs.fitted, inputs.X, inputs.sets).multiple


def robust_accuracy(
    model: Any,
    X: Any,
    y: Any,
    eps: Any = None,
    *,
    norm: str | None = None,
    sample_weight: Any = None,
    scale: float = 1,
) -> float:
    """The share of rows that are proved to be classified rightly under every allowed move.

    A row that can be moved onto the boundary does not count. The share is exact for linear models
    under any set, and for ``Ramps`` and ``Log`` under boxes. Otherwise it is a lower bound, and
    the accuracy on ``attack`` is an upper one.

    Parameters
    ----------
    model : Solution, RMClassifier or fitted linear scikit-learn classifier
        Or a solved ``Model``, a ``DescentPath``, weights ``w``, a pair ``(w, b)``, a pair
        ``(W, b)`` of shapes (k, p) and (k,) for the classes 0 to k − 1, or a search or
        one of scikit-learn's threshold classifiers round an estimator, or a two-class
        ``CalibratedClassifierCV`` round one. A multiclass ``SVC`` is refused: it predicts by vote.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        The rows to certify. On Dask they are read block by block.
    y : array-like of shape (n,)
        The true labels, each one of the model's classes.
    eps : float, array-like of shape (n,), (1, p) or (n, p), or a set, optional
        A radius for all rows, a radius per row, a bar per feature or a bar per cell. By default,
        the model's ``errors``, or else the non-zero ``eps`` of its constructor.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the sets that an array states. By default the model's own, else "l2".
    sample_weight : array-like of shape (n,), optional
        Each row's weight in the share.
    scale : float, default=1
        Multiplies the sets, wherever they came from: 2 is two standard deviations. It changes
        neither ``clip`` nor the range of a missing cell.

    Returns
    -------
    float
        The certified accuracy, from 0 to 1.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0, 0.0], [-1.0, 0.0]], [1, -1])
    >>> rmm.robust_accuracy(model, [[3.0, 7.0], [-0.5, 0.0]], [1, -1], eps=1.0)
    0.5
    """
    return certified_accuracy(read_inputs(model, X, y, eps, norm, sample_weight, scale=scale))


def certified_accuracy(inputs: Inputs, *, allow_unseen: bool = False) -> float:
    """With ``allow_unseen``, a label that the model does not know is a mistake, not an error."""
    lazy = verdicts(inputs.fitted, inputs.X, inputs.sets)
    predicted, safe, y, weights = computed(*lazy, inputs.y, inputs.sample_weight)
    right = predicted == inputs.fitted.class_indices(y, len(predicted), allow_unseen)
    weights = None if weights is None else check_weights(weights, len(right))
    return float(np.average(right & safe, weights=weights))


def radii_if_right(inputs: Inputs) -> Floats:
    """Each row's certified radius in multiples of eps, or 0 if it is misclassified. In memory."""
    predicted, multiple, y = computed(
        *certified_multiples(inputs.fitted, inputs.X, inputs.sets), inputs.y
    )
    return np.where(predicted == inputs.fitted.class_indices(y, len(predicted)), multiple, 0.0)
