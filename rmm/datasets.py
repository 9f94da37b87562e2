"""The paper's synthetic data, and the exact error of a classifier on it.

Rows are drawn from N(0, I) and labelled by a random hyperplane through the origin, as in eq. (1).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ._data.validation import check_choice, check_count, check_size
from ._model.hyperplane import check_hyperplane, check_through_origin, direction
from ._model.sets import NORMS
from ._model.solution import Solution
from ._support.gaussian import gaussian_error
from ._support.memory import require_memory
from ._support.seed import check_seed
from ._support.types import Floats

__all__ = ["Dataset", "generalization_error", "make_perturbed", "make_random_radii"]

MOVES = ("away", "learned", "random", "toward", "poison")
_TEST_ROWS = 3000  # that a poisoner aims at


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
    move : {"away", "learned", "random", "toward", "poison"}
        "away" is straight away from the true boundary, and "toward" is straight toward it and
        perhaps across it. "learned" is away from the boundary that max-margin learns on the clean
        rows. "random" is in a uniformly random direction. "poison" is the move of at most ``eps``
        that ``rmm.poison`` aims at max-margin, given 3,000 new rows. The paper does not say which
        move it used.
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
    eps, fraction = check_size(eps, "eps"), check_size(fraction, "fraction", 1)
    check_choice(move, "move", MOVES)
    rng = check_seed(seed)
    X, y, radii, w_true = data = _gaussian(n, p, rng)
    moved = rng.permutation(len(X))[: round(fraction * len(X))]
    radii[moved] = eps
    if move == "poison":
        return poisoned(data, rng)
    if move == "learned":
        X[moved] += eps * np.outer(y[moved], direction(_max_margin(data).w))
    elif move == "random":
        X[moved] += eps * direction(rng.standard_normal((len(moved), len(w_true))))
    else:
        X[moved] += (eps if move == "away" else -eps) * np.outer(y[moved], w_true)
    return data


def poisoned(clean: Dataset, rng: np.random.Generator, **learner: Any) -> Dataset:
    """The data after ``poison`` with these keywords, which is aimed at new rows from ``rng``."""
    from ._api.poison import poison  # loads the solvers, which most of this module does not need

    X_test = rng.standard_normal((_TEST_ROWS, len(clean.w_true)))
    y_test = np.where(X_test @ clean.w_true > 0, 1, -1)
    return clean._replace(X=poison(clean.X, clean.y, clean.eps, X_test, y_test, **learner))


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
    rng = check_seed(seed)
    data = _gaussian(n, p, rng)
    return data._replace(eps=rng.uniform(0, _max_margin(data).margin, len(data.X)))


def generalization_error(model: Any, w_true: Any, *, eps: float = 0, norm: str = "l2") -> float:
    """The exact chance that ``model`` errs on a new row x ~ N(0, I), which ``w_true`` labels.

    Without an intercept or eps, this is the angle between the two over π.

    Parameters
    ----------
    model : Solution, fitted binary linear classifier, or array-like of shape (p,)
    w_true : array-like of shape (p,)
        It points to the side of the model's positive class, whose label is the later in sort order.
    eps : float
        How far an adversary may move the new row once it is labelled. The result is then the
        adversarial error: one minus ``rmm.robust_accuracy`` on endless rows.
    norm : {"l2", "linf", "l1"}
        The norm of that move, whichever the model was trained with.

    Returns
    -------
    float

    Examples
    --------
    >>> import rmm
    >>> round(rmm.datasets.generalization_error([1, 1], [1, 0]), 12)
    0.25
    >>> round(rmm.datasets.generalization_error([1, 1], [1, 0], eps=0.5), 4)
    0.4781
    """
    eps, ball = check_size(eps, "eps"), NORMS[check_choice(norm, "norm", tuple(NORMS))]
    w, b = check_hyperplane(_boundary_of(model) if hasattr(model, "fit") else model, "model")
    truth = direction(check_through_origin(w_true, "w_true", len(w)))
    if not truth.any():
        raise ValueError("w_true is zero, so it labels nothing. Pass the true boundary's normal.")
    if not w.any():
        return 0.5
    unit = direction(w)
    # Unlike arccos, this keeps its digits at small angles.
    angle = 2 * np.arctan2(np.linalg.norm(unit - truth), np.linalg.norm(unit + truth))
    return gaussian_error(angle, b / float(unit @ w), eps * ball.dual(unit[None])[0])


def _boundary_of(estimator: Any) -> tuple[Floats, float]:
    """The weights and the intercept by which it predicts, so with any threshold."""
    from ._certify.model import read_model

    fitted = read_model(estimator)
    if fitted.n_classes > 2 or not fitted.chain.is_linear:
        raise ValueError(
            "The closed form needs a linear model of two classes. For this one, draw test rows "
            "and use rmm.robust_accuracy."
        )
    return fitted.weights[0], fitted.intercepts[0]


def _max_margin(data: Dataset) -> Solution:
    from ._api.solve import solve_max_margin  # loads the solvers too

    return solve_max_margin(data.X, data.y)


def _gaussian(n: int, p: int, rng: np.random.Generator) -> Dataset:
    n, p = check_count(n, "n"), check_count(p, "p")
    require_memory(8.0 * n * p, f"A data set of shape {(n, p)}", "Lower n or p.")
    w_true = direction(rng.standard_normal(p))
    X = rng.standard_normal((n, p))
    return Dataset(X, np.where(X @ w_true > 0, 1, -1), np.zeros(n), w_true)
