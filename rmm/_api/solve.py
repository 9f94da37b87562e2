"""The entry points: validate, pick solvers, and report what the judge found."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._certificate.candidate import Candidate
from .._data.validation import check_count, check_positive
from .._model.posing import PosedProblem, pose
from .._model.solution import Solution
from .._model.streamable import check_method
from .._solvers.conic.backends import Backend
from .._solvers.dispatch import decide
from .._solvers.routing import check_route
from .._solvers.search import Search
from .._support.budget import Budget
from .._support.errors import RMWarning, warn
from .constant import one_class_warning
from .outcome import infeasibility, solution


def solve_rm(
    X: Any,
    y: Any,
    eps: Any,
    *,
    C: float | None = None,
    fit_intercept: bool = False,
    norm: str = "l2",
    sample_weight: Any = None,
    loss: str = "hinge",
    l1_ratio: float = 0.0,
    monotonic_cst: Any = None,
    constraints: Any = None,
    warm_start: Solution | None = None,
    method: str = "auto",
    backend: str | Backend | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    progress: bool = False,
) -> Solution:
    """Solve for the Robust Max-margin classifier, and prove the answer.

    With the defaults this is the paper's program (6): minimise ‖w‖ subject to
    ``y_i x_i·w ≥ 1 + eps_i ‖w‖`` for every row.

    Parameters
    ----------
    X : array-like, DataFrame, SciPy sparse or Dask array of shape (n, p)
        Of any real dtype. Never modified.
    y : array-like of shape (n,)
        Any two labels; the larger in sort order is the positive class. Without an intercept,
        all +1 or all −1 is valid too.
    eps : float, array-like of shape (n,), (n, 1), (1, p) or (n, p), or a set from ``rmm.sets``
        One radius, a radius per row, an error bar per feature or one per cell. 1-D always means
        per row. A set states errors that are lopsided, correlated or bounded.
    C : float, optional
        None or inf for the hard margin; otherwise the soft margin, scaled as in ``SVC``.
    fit_intercept : bool
        Fit a free intercept: never penalised, never perturbed.
    norm : {"l2", "linf", "l1"}
        The shape of the perturbation set. With bars, "linf" is a box and "l2" an ellipsoid. A set
        from ``rmm.sets`` has its own shape.
    sample_weight : array-like of shape (n,), optional
        Multiplies C per row. Under the hard margin only zero matters: it drops the row.
    loss : {"hinge", "squared_hinge", "logistic"}
        The loss of each worst-case margin. The last two need C.
    l1_ratio : float
        ρ in the penalty (1 − ρ)/2 ‖w‖₂² + ρ‖w‖₁, from 0 to 1. Above 0 it needs C.
    monotonic_cst : array-like of shape (p,), or dict by column name, optional
        +1 keeps a weight at zero or above, −1 at zero or below, and 0 leaves it free.
    constraints : scipy.optimize.LinearConstraint or Bounds, or a list of them, optional
        ``lb ≤ A @ w ≤ ub``, for A of shape (k, p), dense or sparse; or of shape (k, p + 1), whose
        last column is for the intercept. Each row is met to 1e-9 of ``‖A_k‖ ‖(w, b)‖ + |bound|``.
    warm_start : Solution, optional
        An earlier answer with the same features, to start from. It changes only the time taken.
    method : str
        "auto" tries the library's own algorithms, and cvxpy if they prove nothing or ``backend``
        is given. "native" leaves cvxpy out. "active_set", "interior_point", "newton",
        "augmented_lagrangian" and "coordinate_ascent" run that algorithm alone, if it can take
        the problem. "socp" is cvxpy, as are "fixed_norm" and "bisection" for the hard margin.
    backend : str or Backend, optional
        For the cvxpy methods: "clarabel" (the default), "ecos", "scs" or any installed solver.
    tol : float
        The relative duality gap that must be proved.
    max_iter : int, optional
        A limit on the iterations of all solvers together.
    time_limit : float, optional
        In seconds, checked between iterations.
    progress : bool
        Show a progress bar on stderr.

    Returns
    -------
    Solution
        Its status is "optimal" only if the gap, recomputed from X, y and eps, is within ``tol``.
        Any other status comes with an ``InaccurateWarning``. One that gives every row of X the
        same class comes with a ``ConstantClassifierWarning``.

    Raises
    ------
    InfeasibleError
        No classifier meets the hard margin or the constraints; the error carries the proof.
    SolverError
        There is neither a usable classifier nor a proof that none exists.
    MemoryError
        The problem would not fit in memory.

    Examples
    --------
    >>> import rmm
    >>> solution = rmm.solve_rm([[1, 0], [0, -1]], [1, -1], eps=[0.2, 0])
    >>> solution.w.round(4), round(solution.margin, 4), solution.status
    (array([1.3333, 1.    ]), 0.6, 'optimal')
    """
    check_method(X, method, backend)
    with budget_of(max_iter, time_limit, progress) as budget:
        posed = pose(
            X,
            y,
            eps,
            C=C,
            fit_intercept=fit_intercept,
            norm=norm,
            sample_weight=sample_weight,
            loss=loss,
            l1_ratio=l1_ratio,
            monotonic_cst=monotonic_cst,
            constraints=constraints,
            tol=tol,
        )
        result, cautions = solve_posed(posed, budget, method, backend, start_of(posed, warm_start))
        if not cautions and (one_class := one_class_warning(posed, result, X, budget)):
            cautions = [one_class]
    for caution in cautions:
        warn(caution)
    return result


def budget_of(max_iter: Any, time_limit: Any, progress: bool = False) -> Budget:
    max_iter = None if max_iter is None else check_count(max_iter, "max_iter")
    time_limit = None if time_limit is None else check_positive(time_limit, "time_limit")
    return Budget(max_iter, time_limit, progress)


def solve_posed(
    posed: PosedProblem,
    budget: Budget,
    method: str = "auto",
    backend: str | Backend | None = None,
    start: Candidate | None = None,
) -> tuple[Solution, list[RMWarning]]:
    """The solution, and its warnings for the caller to give, merge or drop."""
    check_route(posed.problem, method, backend)
    search = Search(posed.problem, method, backend, posed.settings.tol, budget, any_gap=False)
    verdict = decide(search, start)
    if verdict is not None and verdict.infeasible:
        raise infeasibility(posed, verdict, search)
    return solution(posed, verdict, search)


def start_of(posed: PosedProblem, earlier: Any) -> Candidate | None:
    if earlier is None:
        return None
    if not isinstance(earlier, Solution):
        raise TypeError(f"warm_start must be a Solution, not a {type(earlier).__name__}.")
    n, p = posed.settings.shape
    if len(earlier.w) != p:
        raise ValueError(
            f"warm_start has {len(earlier.w)} features, but X has {p}. Pass a solution for the "
            "same columns, or leave warm_start out."
        )
    alpha = earlier.alpha if len(earlier.alpha) == n else np.zeros(n)
    return Candidate(
        np.array(earlier.w), alpha[posed.caller_rows(np.arange(posed.problem.shape[0]))]
    )


def solve_max_margin(X: Any, y: Any, **options: Any) -> Solution:
    """The baseline, the paper's program (3): ``solve_rm`` at eps = 0, with the same keywords.

    X has shape (n, p) and y shape (n,). With ``C`` this is the linear soft-margin SVM.

    Examples
    --------
    >>> import rmm
    >>> X, y = [[1.5, 2.5], [2.5, 1.5], [2.5, 2.5]], [1, 1, -1]
    >>> solution = rmm.solve_max_margin(X, y, fit_intercept=True)
    >>> solution.w.round(6), round(solution.b, 6)
    (array([-2., -2.]), 9.0)
    """
    return solve_rm(X, y, 0.0, **options)
