"""The worst allowed perturbation of each row, in closed form."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._data.containers import plain_block
from .._data.dask_order import in_step
from .._data.gate import admit
from .._data.validation import check_finite, computed, is_dask, is_sparse
from .._model.sets import Uncertainty, check_eps
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .inputs import map_rows
from .model import LinearModel, read_model


def attack(model: Any, X: Any, y: Any, eps: Any, *, norm: str | None = None) -> Any:
    """Move each row to the allowed point where its true class leads by least. Exact.

    The rows that end up misclassified or on the boundary are exactly those that
    ``robust_accuracy`` does not certify.

    Parameters
    ----------
    model : Solution, RMClassifier or fitted linear scikit-learn classifier
        It must predict by sign or by highest score; a multiclass ``SVC`` does not.
    X : array-like, sparse matrix or Dask array of shape (n, p)
        The clean rows; never modified.
    y : array-like of shape (n,)
        The true labels, each one of the model's classes.
    eps : float or array-like of shape (n,), (1, p) or (n, p)
        A radius for all rows, a radius per row, a bar per feature or a bar per cell.
    norm : {"l2", "linf", "l1"}, optional
        The shape of the perturbation sets. By default the model's own, else "l2".

    Returns
    -------
    array of shape (n, p)
        In float64: a DataFrame for a pandas DataFrame, and a lazy array for Dask input. Sparse X
        gives a CSR array under "l1", which moves one entry a row. Under "l2" and "linf" every
        weighted feature moves, so the result is dense; ``robust_accuracy`` needs no such array.

    Examples
    --------
    >>> import rmm
    >>> model = rmm.solve_max_margin([[1.0, 0.0], [-1.0, 0.0]], [1, -1])
    >>> rmm.attack(model, [[3.0, 7.0], [-0.5, 2.0]], [1, -1], eps=1.0).round(6).tolist()
    [[2.0, 7.0], [0.5, 2.0]]
    """
    linear = read_model(model, norm)
    table, y, eps, _ = admit(X, y, eps, model=model)
    rows = table.values
    if is_dask(rows):
        return _attack_lazily(linear, rows, y, eps)
    y, eps = computed(y, eps)
    scores = linear.scores(rows)
    truth, sets = linear.class_indices(y, rows.shape[0]), check_eps(eps, rows.shape, linear.norm)
    moves = _worst_moves(linear, scores, truth, sets)
    if is_sparse(X) and linear.norm == "l1":
        return _move_sparse(rows, moves)
    moved = _move_dense(rows, moves)
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(X, pandas.DataFrame):
        return pandas.DataFrame(moved, index=X.index, columns=X.columns)
    return moved


def _worst_moves(
    model: LinearModel, scores: Floats, truth: Indices, sets: Uncertainty
) -> Iterator[tuple[Indices, Floats, Floats]]:
    """Groups of rows, each with its radii and its moves per unit radius, (1, p) if shared."""
    least_lead = np.full(len(truth), np.inf)
    worst_contest = np.zeros(len(truth), dtype=np.intp)
    for contest, (rows, lead, gradient) in enumerate(model.contests(scores, truth)):
        lead_left = lead - sets.take(rows).reach(gradient)
        worse = lead_left < least_lead[rows]
        least_lead[rows[worse]], worst_contest[rows[worse]] = lead_left[worse], contest
    for contest, (rows, _, gradient) in enumerate(model.contests(scores, truth)):
        if len(rows := rows[worst_contest[rows] == contest]):
            own = sets.take(rows)
            yield rows, own.radii, -own.axes.push(own.worst_moves(gradient))


def _move_dense(X: Matrix, moves: Iterator[tuple[Indices, Floats, Floats]]) -> Floats:
    require_memory(
        3 * 8.0 * X.shape[0] * X.shape[1],  # the result, and two temporaries of up to its size
        f"The attacked X, a dense array of shape {X.shape},",
        "Attack fewer rows at a time, or use robust_accuracy, which builds no such array.",
    )
    moved = X.toarray() if is_sparse(X) else np.array(X, dtype=np.float64)
    for rows, radii, directions in moves:
        moved[rows] += radii[:, None] * directions
    return moved


def _move_sparse(X: Matrix, moves: Iterator[tuple[Indices, Floats, Floats]]) -> Matrix:
    """For moves that change one entry a row."""
    from scipy.sparse import csr_array

    n = X.shape[0]
    columns, steps = np.zeros(n, dtype=X.indices.dtype), np.zeros(n)
    for rows, radii, directions in moves:
        columns[rows] = np.abs(directions).argmax(axis=1)
        steps[rows] = radii * directions.sum(axis=1)
    return X + csr_array((steps, columns, np.arange(n + 1, dtype=X.indptr.dtype)), shape=X.shape)


def _attack_lazily(model: LinearModel, X: Any, y: Any, eps: Any) -> Any:
    model.scores(X)  # refuses a wrong number of features now; reads nothing
    X, y = in_step(X, y)
    truth = model.class_indices(y, X.shape[0])

    def on_block(block: Matrix, sets: Uncertainty, first_row: int) -> Floats:
        block = plain_block(block)
        check_finite(block, "X", first_row)
        own = truth[first_row : first_row + block.shape[0]]
        return _move_dense(block, _worst_moves(model, model.scores(block), own, sets))

    return map_rows(on_block, X, eps, n_features=X.shape[1], norm=model.norm, width=X.shape[1])
