"""The solvers compared. Each takes an instance and a tolerance, and returns an ``Answer``.

Libraries are imported where they are used: only the worker process needs them.
"""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import rmm
from harness.workloads import Instance

BACKENDS = ("ecos", "scs", "clarabel")
# Written out, because a baseline's rmm imports this file too.
ALGORITHMS = ("active_set", "interior_point", "newton", "augmented_lagrangian", "coordinate_ascent")
CONIC_METHODS = ("socp", "fixed_norm", "bisection")

_TOLERANCE_NAMES = {
    "ecos": ("abstol", "reltol", "feastol"),
    "scs": ("eps_abs", "eps_rel"),
    "clarabel": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "qoco": ("abstol", "reltol"),
}
_HARD_C = 1e6  # scikit-learn has no hard margin


@dataclass(frozen=True, eq=False)
class Answer:
    """What a solver returned. ``claim`` is its own word, which nothing here trusts."""

    claim: str
    w: np.ndarray | None = None
    b: float = 0.0
    alpha: np.ndarray | None = None
    gap: float | None = None
    witness: np.ndarray | None = None
    message: str = ""
    method: str = ""
    seconds: float | None = None  # if only a part of the call is to count
    multipliers: np.ndarray | None = None  # of the constraints, positive where ub binds


def _any_problem(instance: Instance) -> bool:
    return True


@dataclass(frozen=True)
class Solver:
    """A way to solve an instance.

    ``takes`` says which problems it can pose, and ``needs`` says so in words. ``ladder`` gives a
    rival's tolerances, loosest first: they promise no gap, so the one that is enough has to be
    found by trial. ``compile_allowance`` lengthens the warm-up's cap, in seconds. ``judged`` is
    False for an estimator whose problem is not the instance's own, so that only its own duality
    gap speaks for it.
    """

    name: str
    solve: Callable[[Instance, float], Answer]
    takes: Callable[[Instance], bool] = _any_problem
    ladder: Callable[[Instance], tuple[float, ...]] | None = None
    compile_allowance: float = 0.0
    judged: bool = True
    needs: str = ""


def toolkit(instance: Instance, tol: float, *, method: str, backend: str | None = None) -> Answer:
    options: dict[str, Any] = instance.options | {"tol": tol, "method": method, "backend": backend}
    try:
        found = rmm.solve_rm(instance.X, instance.y, instance.eps, **options)
    except rmm.InfeasibleError as error:
        return Answer("infeasible", witness=error.rows, message=str(error))
    answer = Answer(found.status, found.w, found.b, found.alpha, found.gap, method=found.method)
    if instance.constraints is None:
        return answer
    return replace(answer, multipliers=found.constraint_multipliers[0])


def one_algorithm(instance: Instance, tol: float, *, method: str) -> Answer:
    try:
        return toolkit(instance, tol, method=method)
    except ValueError as error:
        if not (refusal := re.match(r"method='\w+' (does not take .*?)(\. |\.?$)", str(error))):
            raise
        return Answer("declined", message=f"It {refusal[1]}")


def hand_written(instance: Instance, tol: float, *, backend: str, alone: bool = False) -> Answer:
    """The model as a careful user writes it: one cone and n linear rows, wherever that can be.

    With ``alone``, only the back end's own set-up and solve are timed.
    """
    import cvxpy as cp

    X, y, eps = instance.X, instance.y, instance.eps
    n, p = X.shape
    w = cp.Variable(p)
    b = cp.Variable() if instance.fit_intercept else None
    dual_order = {"l2": 2, "linf": 1, "l1": "inf"}[instance.norm]
    t, per_row = cp.Variable(), eps.ndim == 1 or eps.shape[1] == 1
    length, constraints = None, []
    if not np.any(eps):
        reach = 0
    elif per_row and instance.norm == "l2":
        reach, constraints, length = eps.ravel() * t, [cp.SOC(t, w)], t
    elif per_row:
        reach, constraints = eps.ravel() * t, [cp.norm(w, dual_order) <= t]
    elif instance.norm == "linf":
        reach = eps @ cp.abs(w)
    else:
        reach = cp.norm(cp.multiply(eps, cp.reshape(w, (1, p), order="C")), dual_order, axis=1)

    scores = cp.multiply(y, X @ w if b is None else X @ w + b)
    if instance.C is None:
        objective = cp.norm(w) if length is None else length
    else:
        slack = cp.Variable(n, nonneg=True)
        squared = cp.sum_squares(w) if length is None else cp.square(length)
        objective, scores = squared / 2 + instance.C * cp.sum(slack), scores + slack
    if (linear := instance.constraints) is not None:
        constraints += [linear.A @ w >= linear.lb, linear.A @ w <= linear.ub]
    margins = scores >= 1 + reach
    problem = cp.Problem(cp.Minimize(objective), [margins, *constraints])
    options, seconds = dict.fromkeys(_TOLERANCE_NAMES[backend], tol), None
    if alone:
        data, chain, inverse = problem.get_problem_data(backend.upper(), solver_opts=options)
        start = time.perf_counter()
        raw = chain.solve_via_data(problem, data, solver_opts=options)
        seconds = time.perf_counter() - start
        problem.unpack_results(raw, chain, inverse)
    else:
        problem.solve(solver=backend.upper(), **options)
    if w.value is None:
        return Answer(problem.status)
    intercept = 0.0 if b is None else float(b.value)
    return Answer(problem.status, w.value, intercept, margins.dual_value, seconds=seconds)


def linear_svc(instance: Instance, tol: float) -> Answer:
    """Without an intercept, since LIBLINEAR would penalise it."""
    from sklearn.svm import LinearSVC

    model = LinearSVC(
        loss="hinge",
        C=instance.C or _HARD_C,
        fit_intercept=False,
        tol=tol,
        max_iter=10**9,
        random_state=0,
    ).fit(instance.X, instance.y)
    return Answer("converged", model.coef_[0])


def svc(instance: Instance, tol: float) -> Answer:
    from scipy.sparse import csr_array
    from sklearn.svm import SVC

    model = SVC(kernel="linear", C=instance.C or _HARD_C, tol=tol).fit(instance.X, instance.y)
    w, signed = (csr_array(part).toarray()[0] for part in (model.coef_, model.dual_coef_))
    alpha = np.zeros(len(instance.y))
    alpha[model.support_] = np.abs(signed)
    return Answer("converged", w, float(model.intercept_[0]), alpha)


def rehline(instance: Instance, tol: float) -> Answer:
    """The hinge as one ReLU a row, through the class that has the least overhead."""
    from rehline import ReHLine

    y, rows = instance.y[None], {}
    if (linear := instance.constraints) is not None:  # as A w + b ≥ 0
        rows = {"A": np.vstack([linear.A, -linear.A]), "b": np.append(-linear.lb, linear.ub)}
    model = ReHLine(C=instance.C, U=-y, V=np.ones_like(y), tol=tol, max_iter=10**9, **rows)
    return Answer("converged", model.fit(instance.X).coef_)


def logistic_regression(instance: Instance, tol: float, *, solver: str) -> Answer:
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression(
        C=instance.C, fit_intercept=False, solver=solver, tol=tol, max_iter=10**6, random_state=0
    )
    return Answer("converged", model.fit(instance.X, instance.y).coef_[0])


def one_scan(instance: Instance, tol: float) -> Answer:
    """A yardstick: no solver can read X in less time."""
    instance.X @ np.ones(instance.X.shape[1])
    return Answer("yardstick")


def one_gram(instance: Instance, tol: float) -> Answer:
    """A yardstick for wide data."""
    instance.X @ instance.X.T
    return Answer("yardstick")


def _is_svm(instance: Instance, *, intercept: bool) -> bool:
    return instance.fit_intercept == intercept and not instance.eps.any()


def _is_soft_svm(instance: Instance) -> bool:
    return _is_svm(instance, intercept=False) and not instance.has_hard_margin()


def _cvxpy_ladder(instance: Instance) -> tuple[float, ...]:
    # A small violation costs a hard margin much more than a soft one.
    return (1e-6, 1e-7, 1e-8, 1e-10) if instance.C is None else (1e-5, 1e-6, 1e-8, 1e-10)


def fine_ladder(instance: Instance) -> tuple[float, ...]:
    ladder = (1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6, 1e-7, 1e-8)
    return ladder if instance.constraints is None else (*ladder, 1e-9, 1e-10)


AUTO = Solver("auto", partial(toolkit, method="auto"), compile_allowance=60)
NATIVE = Solver("native", partial(toolkit, method="native"), compile_allowance=60)
OWN = tuple(
    Solver(name, partial(one_algorithm, method=name), compile_allowance=60) for name in ALGORITHMS
)
CONIC = tuple(
    Solver(
        f"{method}/{backend}",
        partial(toolkit, method=method, backend=backend),
        _any_problem if method == "socp" else Instance.has_hard_margin,
        needs="a hard margin",
    )
    for method in CONIC_METHODS
    for backend in BACKENDS
)
CVXPY = tuple(
    Solver(f"cvxpy/{backend}", partial(hand_written, backend=backend), ladder=_cvxpy_ladder)
    for backend in BACKENDS
)
ALONE = tuple(
    Solver(backend, partial(hand_written, backend=backend, alone=True), ladder=_cvxpy_ladder)
    for backend in ("qoco", *BACKENDS)
)
LINEAR_SVC = Solver(
    "LinearSVC",
    linear_svc,
    partial(_is_svm, intercept=False),
    fine_ladder,
    needs="eps = 0 and no intercept",
)
SVC = Solver(
    "SVC", svc, partial(_is_svm, intercept=True), fine_ladder, needs="eps = 0 and an intercept"
)
REHLINE = Solver(
    "ReHLine", rehline, _is_soft_svm, fine_ladder, needs="eps = 0, a soft margin and no intercept"
)
SOLVERS = (NATIVE, *OWN, *CONIC, *CVXPY, LINEAR_SVC, SVC, REHLINE)

LOGISTIC_REGRESSION = tuple(
    Solver(
        f"LogisticRegression/{name}", partial(logistic_regression, solver=name), ladder=fine_ladder
    )
    for name in ("lbfgs", "newton-cholesky", "newton-cg", "liblinear", "sag", "saga")
)
ONE_SCAN = Solver("one X @ w", one_scan)
ONE_GRAM = Solver("one X @ X.T", one_gram)
