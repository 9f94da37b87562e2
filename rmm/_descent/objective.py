"""The robust loss (13) and its gradient (14)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.gate import admit
from .._data.header import header_of
from .._data.validation import encode_labels
from .._model.hyperplane import check_through_origin
from .._model.sets import Uncertainty, as_set, chosen
from .._rows.finite import check_finite
from .._support.kinds import is_dask, is_sparse
from .._support.memory import require_memory
from .._support.types import Floats, Matrix
from .._table.inputs import read_features
from .losses import Loss, check_loss


@dataclass(frozen=True)
class Objective:
    """A loss summed over the worst cases of ``rows``, which holds the y_i x_i (dense or CSR)."""

    rows: Matrix
    sets: Uncertainty
    loss: Loss

    def margins(self, w: Floats) -> Floats:
        """The worst-case margins y_i x_i·w − h_i(w)."""
        return self.rows @ w - self.sets.reach(w)

    def value(self, w: Floats) -> float:
        """Eq. (13)."""
        return float(np.sum(self.loss.value(self.margins(w))))

    def gradient(self, w: Floats) -> Floats:
        """Eq. (14)."""
        return self.sum_worst_rows(np.asarray(self.loss.derivative(self.margins(w))), w)

    def sum_worst_rows(self, factors: Floats, w: Floats) -> Floats:
        """Σ factors_i y_i (x_i + z_i), where z_i is row i's worst move against w."""
        return factors @ self.rows - self.sets.total_step(factors, self.sets.worst_moves(w))

    def is_least_at_zero(self) -> bool:
        """Whether the shortest moves that cancel the gradient at w = 0 are allowed.

        That proves w = 0 optimal for a convex loss. For ℓ2 radii it is necessary too.
        """
        ones = np.ones(self.rows.shape[0])
        pull, sets = ones @ self.rows, self.sets
        with np.errstate(over="ignore", invalid="ignore"):
            moves = sets.axes.least_moves(sets.radii * ones, pull)
            cancels = np.allclose(sets.total_step(ones, moves), pull, rtol=1e-9, atol=0)
            return cancels and bool(sets.norm.length(moves).max() <= 1)


def check_objective(X: Any, y: Any, eps: Any, loss: Any, norm: str, model: Any = None) -> Objective:
    """``model`` is a classifier that will meet X, and so must have been fitted on its columns."""
    if is_dask(X):
        raise TypeError(
            "X is on Dask, but adversarial training reads every row at every step. Pass "
            "X.compute(), or use rmm.solve_rm to get the limit of descent directly."
        )
    header = header_of(model)
    table, y, eps, _ = admit(read_features(X, header).X, y, eps, header=header)
    X = table.values
    check_finite(X)
    signs, _ = encode_labels(y, X.shape[0])
    placed = as_set(eps, chosen(norm))._about(X)
    X, sets = placed.centres, placed.sets
    sets = sets.simplified()
    if is_sparse(X):
        return Objective(X.multiply(signs[:, None]).tocsr(), sets, check_loss(loss))
    require_memory(8.0 * X.size, f"A float64 copy of X, of shape {X.shape},", "Use fewer rows.")
    rows = np.multiply(X, signs[:, None], dtype=np.float64, order="C")
    return Objective(rows, sets, check_loss(loss))


def robust_loss(
    w: Any, X: Any, y: Any, eps: Any, *, loss: str | Loss = "logistic", norm: str = "l2"
) -> float:
    """The paper's (13): the sum over rows of the loss under the worst allowed move.

    Parameters
    ----------
    w : array-like of shape (p,), or a Solution without an intercept
    X : array-like or SciPy sparse matrix of shape (n, p)
    y : array-like of shape (n,)
        Two labels; the larger is the positive class.
    eps : float, array-like of shape (n,), (n, 1), (1, p) or (n, p), or a set from ``rmm.sets``
        Radii or error bars, as in `solve_rm`.
    loss : {"logistic", "exponential"} or Loss
    norm : {"l2", "linf", "l1"}
        The shape of the perturbation sets.

    Returns
    -------
    float
        Accurate at any margin; inf only where the true value is beyond float64.

    Examples
    --------
    >>> import rmm
    >>> rmm.robust_loss([3.0, 4.0], [[1, 0], [0, -1]], [1, -1], [0.6, 0.8], loss="exponential")
    2.0
    """
    objective = check_objective(X, y, eps, loss, norm, w)
    with np.errstate(over="ignore"):
        return objective.value(check_through_origin(w, "w", objective.rows.shape[1]))


def robust_gradient(
    w: Any, X: Any, y: Any, eps: Any, *, loss: str | Loss = "logistic", norm: str = "l2"
) -> Floats:
    """The paper's (14): the gradient of `robust_loss`, which takes the same arguments.

    Where the loss has a kink this is a subgradient. At w = 0 it is the one without the eps term.

    Returns
    -------
    ndarray of shape (p,)

    Raises
    ------
    OverflowError
        If the gradient is beyond float64, as the exponential loss's is at margins below −709.

    Examples
    --------
    >>> import rmm
    >>> rmm.robust_gradient([0.0, 0.0], [[1, 0], [0, -2]], [1, -1], 0.1)
    array([-0.5, -1. ])
    """
    objective = check_objective(X, y, eps, loss, norm, w)
    w = check_through_origin(w, "w", objective.rows.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        gradient = objective.gradient(w)
    if not np.isfinite(gradient).all():
        raise OverflowError(
            f"The gradient is not finite at this w, whose least margin is "
            f"{objective.margins(w).min():g}. Shrink w, or use the logistic loss."
        )
    return gradient
