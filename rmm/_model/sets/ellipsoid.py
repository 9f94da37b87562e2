"""Ellipsoids: errors that are correlated between features."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from ..._data.labelled import LabelledArray
from ..._data.numbers import as_labelled
from ..._data.validation import LARGEST, real_array
from ..._rows.dask_order import computed
from ..._support.public import public
from ..._support.types import ROUNDOFF, Floats, Matrix
from .axes import Factors
from .base import Set
from .euclidean import Euclidean
from .region import CentredSets
from .uncertainty import Uncertainty

# Of a correlation: what storing a covariance in single precision, or as text, may have cost.
_SLACK = 1e-6
_THIN = 2.0**40  # times its rounding; verdicts grow every set by enough for a larger eigenvalue


@public("rmm.sets")
class Ellipsoid(Set):
    """Each row lies within one standard deviation: ``x + z`` with ``z' inv(cov) z <= 1``.

    Parameters
    ----------
    cov : array-like of shape (p, p) or (n, p, p)
        One covariance matrix for all rows, or one a row. It may be singular: the row then cannot
        move in the directions of zero variance. ``3 * Ellipsoid(cov)`` is three standard
        deviations.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1.0, 0.0], [0.0, 1.0]], [1, -1]
    >>> together = rmm.sets.Ellipsoid([[1.0, 1.0], [1.0, 1.0]])  # both features share one error
    >>> rmm.solve_rm(X, y, 3 * together).w.round(4)  # and their difference is immune to it
    array([ 1., -1.])
    """

    _norm = Euclidean()
    _has_thin_axes = True  # whether an eigenvalue of the correlations may have lost many digits
    _has_exact_tail = False  # whether X may have more columns than cov, which cannot move

    def __init__(self, cov: Any) -> None:
        table = as_labelled(cov, "cov")
        matrices = real_array(computed(table.values)[0], "cov").astype(np.float64)
        if matrices.ndim not in (2, 3) or not 0 < matrices.shape[-1] == matrices.shape[-2]:
            raise ValueError(
                f"cov has shape {matrices.shape}, but must be (p, p) or (n, p, p). For plain error "
                "bars, pass them as eps with norm='l2'."
            )
        if len(set(table.units or ())) > 1:
            raise ValueError("cov has several units. Pass plain numbers, in the units of X.")
        units = table.units and table.units[0] and (table.units[0] ** 0.5,)
        matrices = matrices.reshape(-1, *matrices.shape[-2:])
        factors, values = _square_roots(matrices)
        roots = LabelledArray(factors, table.columns, None, units)
        self._set(_has_thin_axes=bool(((values > 0) & (values < _THIN * _rounding(values))).any()))
        self._set(_tables={"cov": roots, "given": LabelledArray(matrices)})

    def _arguments(self) -> dict[str, Any]:
        matrices = self._tables["given"].values
        return {"cov": matrices[0] if len(matrices) == 1 else matrices}

    def _admit(self, X: LabelledArray) -> Self:
        roots = self._tables["cov"]
        converted = roots.against(X, "cov")
        given = (
            self._tables["given"]
            if converted is roots.values
            else LabelledArray(converted.mT @ converted)
        )
        return self._with(_tables={"cov": LabelledArray(converted), "given": given})

    def _about(self, X: Matrix) -> CentredSets:
        roots, (n, p) = self._tables["cov"].values, X.shape
        if len(roots) not in (1, n) or (roots.shape[2] != p and not self._has_exact_tail):
            raise ValueError(
                f"cov has shape {self._arguments()['cov'].shape}, but X has shape {(n, p)}. It "
                f"must be ({p}, {p}) or ({n}, {p}, {p})."
            )
        matrices, q = self._tables["given"].values, roots.shape[2]
        variances = np.diagonal(matrices, axis1=1, axis2=2)
        if all(np.count_nonzero(matrices[:m]) == np.count_nonzero(variances[:m]) for m in (1, n)):
            sets = Uncertainty.of(self._norm, np.sqrt(variances), (n, q))  # plain error bars
        else:
            sets = Uncertainty(self._norm, np.broadcast_to(1.0, (n,)), Factors(roots), q)
        return CentredSets(X, (sets if q == p else sets.padded(p)).scaled(self._scale))

    def _rounded_out(self) -> Self:
        """Each eigenvalue is known only to the rounding of the largest, so thin axes grow most."""
        if not self._has_thin_axes:
            return self
        roots = self._tables["cov"].values
        variances = (squares := roots**2).sum(axis=1, keepdims=True)
        values = (squares / np.where(variances > 0, variances, 1)).sum(axis=2)
        growth = np.sqrt(1 + _rounding(values) / np.where(values > 0, values, np.inf))
        return self._with(_tables=self._tables | {"cov": LabelledArray(roots * growth[:, :, None])})

    def _holding(self, exact: np.ndarray) -> Self:
        """The set with no move in these cells, (1, p) or (n, p), nor in any column past them."""
        roots = self._tables["cov"].values * ~exact[:, None]
        given = self._tables["given"].values * ~(exact[:, :, None] | exact[:, None])
        tables = {"cov": LabelledArray(roots), "given": LabelledArray(given)}
        return self._with(_tables=tables, _has_exact_tail=True)


def _square_roots(cov: Floats) -> tuple[Floats, Floats]:
    """For each matrix, an F with FᵀF = cov; and the eigenvalues of its correlations.

    It goes by correlations, so that units cost no digits.
    """
    _refuse(~(np.abs(cov) <= LARGEST).all(axis=(1, 2)), "is not finite", "Fill in every entry.")
    variances = np.diagonal(cov, axis1=1, axis2=2)
    cure = "Check its signs, and that no correlation is beyond ±1."
    _refuse((variances < 0).any(axis=1), "is not positive semidefinite", cure)
    deviations = np.sqrt(variances)
    products = deviations[:, :, None] * deviations[:, None, :]
    askew = np.abs(cov - cov.mT) > _SLACK * products
    _refuse(askew.any(axis=(1, 2)), "is not symmetric", "Fill in both triangles.")
    beyond = np.abs(cov) > (1 + _SLACK) * products
    _refuse(beyond.any(axis=(1, 2)), "is not positive semidefinite", cure)
    values, vectors = np.linalg.eigh((cov + cov.mT) / np.where(products > 0, 2 * products, 1.0))
    _refuse(values[:, 0] < -_SLACK * values[:, -1], "is not positive semidefinite", cure)
    values[values < _rounding(values)] = 0  # rounding, not variance
    return np.sqrt(values)[:, :, None] * vectors.mT * deviations[:, None, :], values


def _rounding(values: Floats) -> Floats:
    """The error of each row of eigenvalues, (m, p): shape (m, 1)."""
    return 4 * values.shape[1] * ROUNDOFF * values.max(axis=1, keepdims=True)


def _refuse(faulty: Any, fault: str, cure: str) -> None:
    if faulty.any():
        where = f" in row {faulty.argmax()}" * (len(faulty) > 1)
        raise ValueError(f"cov {fault}{where}. {cure}")
