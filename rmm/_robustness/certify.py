"""How far each row is from another prediction, and how many rows stay right."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._data.gate import admit
from .._data.validation import check_weights, computed, is_dask
from .._model.sets import Uncertainty, check_eps
from .._support.types import Floats, Indices
from .inputs import (
    is_per_cell,
    is_shared,
    map_rows,
    shape_of,
    with_known_rows,
)
from .model import LinearModel, read_model


def certified_radius(model: Any, X: Any, eps: Any = None, *, norm: str | None = None) -> Any:
    """The exact distance from each row to the nearest point with another prediction.

    Parameters
    ----------
    model : Solution, RMClassifier or fitted linear scikit-learn classifier
        It must predict by sign or by highest score; a multiclass ``SVC`` does not.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        The rows to certify.
    eps : float or array-like of shape (n,), (1, p) or (n, p), optional
        If given, distances are in multiples of it: above 1, no allowed move changes the prediction.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the perturbation sets. By default the model's own, else "l2".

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
    linear = read_model(model, norm)
    table, _, eps, _ = admit(X, eps=1.0 if eps is None else eps, model=model)
    return _verdicts(linear, table.values, eps)[:, 1]


def robust_accuracy(
    model: Any, X: Any, y: Any, eps: Any, *, norm: str | None = None, sample_weight: Any = None
) -> float:
    """The exact share of rows that are classified rightly under every allowed perturbation.

    A row that can be moved onto the boundary does not count.

    Parameters
    ----------
    model : Solution, RMClassifier or fitted linear scikit-learn classifier
        It must predict by sign or by highest score; a multiclass ``SVC`` does not.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        The rows to certify. On Dask they are read block by block.
    y : array-like of shape (n,)
        The true labels, each one of the model's classes.
    eps : float or array-like of shape (n,), (1, p) or (n, p)
        A radius for all rows, a radius per row, a bar per feature or a bar per cell.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the perturbation sets. By default the model's own, else "l2".
    sample_weight : array-like of shape (n,), optional
        Each row's weight in the share.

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
    return float(accuracy_curve(model, X, y, eps, [1.0], norm=norm, sample_weight=sample_weight)[0])


def accuracy_curve(
    model: Any,
    X: Any,
    y: Any,
    eps: Any,
    multiples: Any,
    *,
    norm: str | None = None,
    sample_weight: Any = None,
    allow_unseen: bool = False,
) -> Floats:
    """Certified accuracy at each of several multiples of eps, from one pass over X.

    With ``allow_unseen``, a label that the model does not know is a mistake, not an error.
    """
    linear = read_model(model, norm)
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight, model=model)
    verdicts, y, sample_weight = computed(_verdicts(linear, table.values, eps), y, sample_weight)
    radii = _zero_if_wrong(verdicts, linear.class_indices(y, len(verdicts), allow_unseen))
    weights = None if sample_weight is None else check_weights(sample_weight, len(radii))
    return share_above(radii, multiples, weights)


def radii_if_right(model: Any, X: Any, y: Any, eps: Any, norm: str | None) -> Floats:
    """Each row's certified radius in multiples of eps, or 0 if it is misclassified. In memory."""
    linear = read_model(model, norm)
    table, y, eps, _ = admit(X, y, eps, model=model)
    verdicts, y = computed(_verdicts(linear, table.values, eps), y)
    return _zero_if_wrong(verdicts, linear.class_indices(y, len(verdicts)))


def share_above(radii: Floats, multiples: Any, weights: Floats | None = None) -> Floats:
    """Strictly above: a row that can be moved onto the boundary is not certified."""
    return np.array([np.average(radii > multiple, weights=weights) for multiple in multiples])


def _zero_if_wrong(verdicts: Floats, truth: Indices) -> Floats:
    return np.where(verdicts[:, 0] == truth, verdicts[:, 1], 0.0)


def _verdicts(model: LinearModel, X: Any, eps: Any) -> Any:
    """Shape (n, 2): each row's predicted class and its radius, as one array for one pass."""
    scores, p = model.scores(X), model.weights.shape[1]

    def on_block(scores: Floats, sets: Uncertainty, first_row: int = 0) -> Floats:
        predicted = scores.argmax(axis=1)
        radii = np.full(len(scores), np.inf)
        for rows, lead, gradient in model.contests(scores, predicted):
            reach = sets.take(rows).reach(gradient)
            with np.errstate(divide="ignore", over="ignore"):
                ratio = np.divide(lead, reach, out=np.zeros_like(lead), where=lead > 0)
            radii[rows] = np.minimum(radii[rows], ratio)
        return np.column_stack([predicted, radii])

    def on_all(scores: Floats, eps: Any) -> Floats:
        return on_block(scores, check_eps(eps, (len(scores), p), model.norm))

    if not is_dask(scores):
        return on_all(scores, *computed(eps))
    if is_per_cell(eps):
        scores = with_known_rows(scores)
    elif not is_shared(eps) and np.isnan(scores.shape[0] + shape_of(eps)[0]):
        # Lining up chunks of unknown size would cost a pass; both arrays are only n long.
        # As a ``delayed`` they would be optimised apart, and no longer share their source.
        import dask.array as da

        return da.blockwise(
            on_all,
            "ab",
            *(scores, "ij"),
            *(eps, "kl"[: eps.ndim] if is_dask(eps) else None),
            new_axes={"a": (scores.shape[0],), "b": 2},
            concatenate=True,
            meta=np.empty((0, 0)),
        )
    return map_rows(on_block, scores, eps, n_features=p, norm=model.norm, width=2)
