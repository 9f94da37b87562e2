"""The exceptions and warnings that callers can catch."""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import Any

from .public import public
from .types import Floats, Indices


@public()
class InfeasibleError(ValueError):
    """No RM classifier exists, and this is the proof.

    Attributes
    ----------
    rows : ndarray of shape (k,)
        The rows that no hyperplane keeps on their own sides under every perturbation.
    weights : ndarray of shape (k,)
        Positive, summing to 1. The weighted sum of ``y_i (x_i + z_i)`` over ``rows`` is zero for
        some allowed perturbations ``z_i``. Under constraints that sum is Aᵀλ instead, and the
        weights' own sum is 1 + σ, with σ = Σ max(λ lb, λ ub).
    constraint_multipliers : tuple of ndarrays
        The λ: an array for each constraint given. Those that are not zero take part in the proof.
    margin_bound : float
        A rounding-level figure: no margin above it is possible.
    cause : {"data", "radii", "unknown", "constraints", "constraints_and_data"}
        Whether the classes overlap by themselves or only once perturbed; "unknown" if a limit
        ended the solve before that was settled. Or else the constraints contradict each other,
        or rule out every classifier that has the hard margin.

    Examples
    --------
    >>> import rmm
    >>> try:
    ...     rmm.solve_rm([[1.0], [-1.0]], [1, -1], eps=[2.0, 0.0])
    ... except rmm.InfeasibleError as error:
    ...     print(error.rows, error.cause)
    [0] radii
    """

    rows: Indices
    weights: Floats
    margin_bound: float
    cause: str
    constraint_multipliers: tuple[Floats, ...] = ()
    _settings: Any  # the solve's Settings, which `verify` poses again
    _moves: Floats | None

    def __init__(self, message: str, **proof: Any) -> None:
        super().__init__(message)
        self.__dict__.update(proof)  # pickle restores __dict__, so the proof crosses processes


@public()
class SolverError(RuntimeError):
    """The solver found neither a usable classifier nor a proof that none exists.

    Examples
    --------
    >>> import rmm
    >>> issubclass(rmm.SolverError, ValueError)  # never mistaken for bad input or infeasibility
    False
    """


@public()
class RMWarning(UserWarning):
    """The base of this package's warnings.

    Examples
    --------
    >>> import warnings, rmm
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", rmm.RMWarning)  # accept certified answers only
    ...     rmm.solve_rm([[1.0], [-1.0]], [1, -1], 0.5).status
    'optimal'
    """


@public()
class InaccurateWarning(RMWarning):
    """The answer is usable, but was not proved to be within ``tol`` of the optimum.

    Examples
    --------
    >>> import warnings, rmm
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", rmm.InaccurateWarning)
    ...     rmm.solve_rm(X, y, 0.1, C=1, max_iter=1).status
    'iteration_limit'
    """


@public()
class ConstantClassifierWarning(RMWarning):
    """The optimum is ``w = 0``, so every row gets the same prediction.

    Examples
    --------
    >>> import warnings, rmm
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", rmm.ConstantClassifierWarning)
    ...     rmm.solve_rm([[1.0], [-1.0]], [1, -1], 2.0, C=1).w
    array([0.])
    """


class UnmappableError(ValueError):
    """A feature map cannot take these rows or sets. In a search, only that candidate fails."""


def warn(message: str | Warning, category: type[Warning] = RMWarning) -> None:
    """Warn at the first caller outside this package."""
    frame, level, package = sys._getframe(), 1, str(Path(__file__).parents[1])
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
