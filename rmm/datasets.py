"""The paper's synthetic data, and the exact error of a classifier on it.

Rows are drawn from N(0, I) and labelled by a random hyperplane through the origin, as in eq. (1).
"""

from __future__ import annotations

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import owens_t

from ._data.validation import check_choice, check_count
from ._model.hyperplane import check_hyperplane, check_through_origin, direction
from ._support.memory import require_memory
from ._support.seed import check_seed
from ._support.types import Floats

__all__ = ["Dataset", "generalization_error", "make_perturbed", "make_random_radii"]


class Dataset(NamedTuple):
    """Training data with the truth behind it.

    Attributes
    ----------
    X : ndarray of shape (n, p)
    y : ndarray of shape (n,)
        The labels, ±1.
    eps : ndarray of shape (n,)
        The ℓ2 radius of each row.
    w_true : ndarray of shape (p,)
        The unit normal of the hyperplane that labelled the rows, before any was moved.

    Examples
    --------
    >>> import rmm
    >>> X, y, eps, w_true = rmm.datasets.make_perturbed(0.5, seed=0)
    >>> X.shape, w_true.shape
    ((100, 40), (40,))
    """

    X: Floats
    y: np.ndarray
    eps: Floats
    w_true: Floats


def make_perturbed(
    eps: float,
    *,
    n: int = 100,
    p: int = 40,
    fraction: float = 0.4,
    move: str = "away",
    seed: Any = None,
) -> Dataset:
    """The data of the paper's Figure 1: Gaussian rows, some of them moved by ``eps``.

    Parameters
    ----------
    eps : float
        How far each moved row goes. It is also that row's radius; the other rows get 0.
    n, p : int
        Rows and features.
    fraction : float
        The share of rows that are moved, rounded to a whole number of rows.
    move : {"away", "random", "toward"}
        Straight away from the true boundary, in a uniformly random direction, or straight toward
        the boundary and perhaps across it. The paper does not say which it used.
    seed : int, numpy.random.Generator or None
        One integer gives the same clean rows and the same moved set for every ``eps`` and ``move``.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import rmm
    >>> data = rmm.datasets.make_perturbed(0.5, move="random", seed=0)
    >>> int((data.eps == 0.5).sum())
    40
    """
    eps, fraction = _check_range(eps, "eps", np.inf), _check_range(fraction, "fraction", 1)
    check_choice(move, "move", ("away", "random", "toward"))
    rng = check_seed(seed)
    X, y, radii, w_true = _gaussian(n, p, rng)
    moved = rng.permutation(len(X))[: round(fraction * len(X))]
    if move == "random":
        X[moved] += eps * direction(rng.standard_normal((len(moved), len(w_true))))
    else:
        X[moved] += (eps if move == "away" else -eps) * np.outer(y[moved], w_true)
    radii[moved] = eps
    return Dataset(X, y, radii, w_true)


def make_random_radii(*, n: int = 30, p: int = 10, seed: Any = None) -> Dataset:
    """The data of the paper's Figure 2: Gaussian rows, with radii drawn from U(0, 1/‖w_M‖).

    w_M is the max-margin classifier, so by Lemma 1 the RM classifier exists. No row is moved.

    Parameters
    ----------
    n, p : int
        Rows and features.
    seed : int, numpy.random.Generator or None

    Returns
    -------
    Dataset

    Examples
    --------
    >>> import rmm
    >>> X, y, eps, _ = rmm.datasets.make_random_radii(seed=0)
    >>> rmm.solve_rm(X, y, eps).status
    'optimal'
    """
    from ._api.solve import solve_max_margin  # loads numba, which nothing else here needs

    rng = check_seed(seed)
    data = _gaussian(n, p, rng)
    margin = solve_max_margin(data.X, data.y).margin
    return data._replace(eps=rng.uniform(0, margin, len(data.X)))


def generalization_error(model: Any, w_true: Any) -> float:
    """The exact chance that ``model`` and ``w_true`` disagree on a clean x ~ N(0, I).

    Without an intercept, this is the angle between them over π.

    Parameters
    ----------
    model : Solution, fitted binary linear classifier, or array-like of shape (p,)
    w_true : array-like of shape (p,)

    Returns
    -------
    float

    Examples
    --------
    >>> import rmm
    >>> round(rmm.datasets.generalization_error([1, 1], [1, 0]), 12)
    0.25
    """
    w, b = check_hyperplane(model, "model")
    truth = direction(check_through_origin(w_true, "w_true", len(w)))
    if not truth.any():
        raise ValueError("w_true is zero, so it labels nothing. Pass the true boundary's normal.")
    if not w.any():
        return 0.5
    unit = direction(w)
    # Unlike arccos, this keeps its digits at small angles.
    angle = 2 * np.arctan2(np.linalg.norm(unit - truth), np.linalg.norm(unit + truth))
    if b == 0:
        return float(angle / np.pi)
    # Two orthants of a bivariate normal, in terms of Owen's T function.
    return float(0.5 - 2 * owens_t(b / (unit @ w), np.tan(np.pi / 2 - angle)))


def _gaussian(n: int, p: int, rng: np.random.Generator) -> Dataset:
    n, p = check_count(n, "n"), check_count(p, "p")
    require_memory(8.0 * n * p, f"A data set of shape {(n, p)}", "Lower n or p.")
    w_true = direction(rng.standard_normal(p))
    X = rng.standard_normal((n, p))
    return Dataset(X, np.where(X @ w_true > 0, 1, -1), np.zeros(n), w_true)


def _check_range(value: Any, name: str, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be one number, not {value!r}.")
    if not (0 <= float(value) <= most and np.isfinite(float(value))):
        raise ValueError(f"{name} must be a finite number from 0 to {most:g}, not {value}.")
    return float(value)
