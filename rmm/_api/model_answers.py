"""Make a Solution of a cvxpy model that has been solved, with a proof where there can be one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality, NonNeg, Zero
from scipy import sparse
from scipy.optimize import LinearConstraint

from .._certificate.candidate import Candidate
from .._model.constraints import check_constraints
from .._model.posing import PosedProblem
from .._model.solution import Settings, Solution
from .._solvers.conic.builder import multipliers_of
from .._solvers.dispatch import decide
from .._solvers.routing import Route
from .._solvers.search import Search
from .._support.budget import Budget
from .._support.errors import SolverError, warn
from .._support.types import Floats
from .outcome import infeasibility, solution

# The range in which each kind of constraint keeps its expression, and the sign of λ in its dual.
_KINDS = {
    Inequality: (-np.inf, 0.0, 1),
    NonNeg: (0.0, np.inf, -1),
    Equality: (0.0, 0.0, 1),
    Zero: (0.0, 0.0, 1),
}


def is_affine(constraint: Any, *variables: Any) -> bool:
    """Whether it is a linear constraint on these variables alone."""
    if type(constraint) not in _KINDS or not constraint.expr.is_affine():
        return False
    return constraint.expr.is_real() and {*map(id, constraint.variables())} <= {*map(id, variables)}


def proved(
    model: Any, posed: PosedProblem, added: list[Any], route: Route, backend: Any, budget: Budget
) -> Solution:
    """The back end's answer goes to the judge. If it is not accurate enough, solving goes on."""
    multipliers = [_KINDS[type(part)][2] * np.ravel(part.dual_value, "F") for part in added]
    if posed.problem.constraints is not None:
        multipliers.insert(0, multipliers_of(posed.problem.constraints, model._linear))
    alpha = np.ravel(model.problem.constraints[0].dual_value)
    candidate = Candidate(model.w.value, alpha, None, True, np.concatenate([[], *multipliers]))

    given = (*posed.settings.constraints, *(_in_scipy(part, model) for part in added))
    constraints = check_constraints(given, model.w.size, posed.settings.fit_intercept)
    scale = 1.0 if model.eps_scale is None else float(model.eps_scale.value)
    posed = posed.with_eps_times(scale)
    problem = replace(posed.problem, constraints=constraints)
    posed = replace(posed, problem=problem, settings=replace(posed.settings, constraints=given))
    search = Search(problem, "auto", backend, posed.settings.tol, budget, any_gap=False)
    verdict = search.best() if search.offer(candidate, route) else decide(search)
    if verdict is not None and verdict.infeasible:
        raise SolverError(str(infeasibility(posed, verdict, search)))
    answer, cautions = solution(posed, verdict, search)
    for caution in cautions:
        warn(caution)
    return answer


def _in_scipy(constraint: Any, model: Any) -> LinearConstraint:
    """An affine expression is its value at zero, plus its gradient times the variables."""
    variables = [model.w, *[model.b] * isinstance(model.b, cp.Variable)]
    for variable in variables:
        variable.value = np.zeros(variable.shape)
    expression, (low, high, _) = constraint.expr, _KINDS[type(constraint)]
    offsets, gradients = np.ravel(expression.value, "F"), expression.grad
    blocks = [
        sparse.csr_array(_as_matrix(gradients[v]) if v in gradients else (v.size, expression.size))
        for v in variables
    ]
    lb, ub = (end - offsets if end == 0 else end for end in (low, high))
    return LinearConstraint(sparse.vstack(blocks).T.tocsr(), lb, ub)


def _as_matrix(gradient: Any) -> Any:
    return gradient if sparse.issparse(gradient) else np.atleast_2d(gradient)


def unverified(model: Any, objective: float, route: Route, budget: Budget) -> Solution:
    """The back end's answer as it stands, but for weights that are barely of a forbidden sign."""
    w: Floats = np.array(model.w.value)
    settings = model._settings or Settings((0, len(w)), None, True, "l2", None, 1e-6)
    if settings.monotonic_cst is not None:
        w[settings.monotonic_cst * w < 0] = 0
    return Solution(
        w=w,
        b=float(model.b.value),
        classes=np.array([-1, 1]) if model._classes is None else model._classes,
        norm=settings.norm,
        objective=objective,
        alpha=np.zeros(settings.shape[0]),
        support=np.zeros(0, np.intp),
        gap=np.inf,
        status="unverified",
        method=route.method,
        backend=None if route.backend is None else route.backend.name.lower(),
        algorithm=route.algorithm,
        n_iter=budget.used,
        solve_time=budget.elapsed,
        _settings=settings,
    )
