"""Run a back end on a model, within the caller's limits, believing none of its statuses."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp

from ..._certificate.candidate import Candidate
from ..._support.budget import Budget
from ..._support.errors import SolverError
from .backends import Backend
from .builder import Builder

_MOST_ITERATIONS = 2**31 - 1  # back ends count them in 32 bits
# The keywords of cvxpy's `solve` that concern the compilation, and not the back end.
_FOR_COMPILING = ("gp", "enforce_dpp", "ignore_dpp", "canon_backend")
# Those that change nothing here: each run starts cold, and its model is a plain convex one.
_WITHOUT_EFFECT = ("warm_start", "qcp", "requires_grad", "nlp", "bibtex")


def attempts(
    builder: Builder, model: cp.Problem, backend: Backend, tol: float, budget: Budget
) -> Iterator[Candidate]:
    """The back end's answers at ``tol``, then tighter, then looser if it gave none at all."""
    answered = False
    for accuracy in (tol, tol * 1e-3, min(0.1, tol * 1e2)):
        if answered and accuracy > tol:
            return
        if run(model, backend, accuracy, budget):
            answered = True
            yield builder.candidate()
        if budget.exhausted or model.status in ("infeasible", "optimal_inaccurate", "user_limit"):
            return  # no tolerance would change its mind


def run(model: cp.Problem, backend: Backend, tol: float, budget: Budget) -> bool:
    """Solve; say whether the model's variables now hold a new point, however good."""
    name = backend.name.upper()
    options = _options(backend, tol, budget)
    compiling = {key: options.pop(key) for key in _FOR_COMPILING if key in options}
    verbose = options.pop("solver_verbose", options.pop("verbose", False))
    try:
        data, chain, inverse = model.get_problem_data(name, solver_opts=options, **compiling)
    except cp.SolverError as error:
        raise ValueError(
            f"backend {backend.name!r} cannot take this problem, which has second-order cones "
            "or harder ones. Choose a conic solver such as 'clarabel'."
        ) from error
    if budget.seconds_left is not None:  # compiling has used up some of it
        limits = _options(backend, tol, budget)
        options = {key: limits.get(key, value) for key, value in options.items()}
    options.pop("use_quad_obj", None)  # cvxpy has read it, and would hand it on to ECOS
    try:
        raw = chain.solve_via_data(model, data, False, verbose, options)
    except TypeError as error:
        raise ValueError(
            f"Back end {backend.name!r} has no option of that name or type. Correct the "
            f"Backend's options. It said: {error}"
        ) from error
    except cp.SolverError as error:
        raise SolverError(f"Back end {backend.name!r} failed: {error}") from error
    if _was_interrupted(name, raw):
        raise KeyboardInterrupt
    # Going round `solve` keeps cvxpy from warning of, or raising on, a status that we ignore.
    solution = chain.invert(raw, inverse)
    budget.spend(solution.attr.get("num_iters") or 1)
    if solution.status == "solver_error":
        return False
    model.unpack(solution)
    return solution.status in cp.settings.SOLUTION_PRESENT


def _options(backend: Backend, tol: float, budget: Budget) -> dict[str, Any]:
    """The back end's keywords for this accuracy, and for what is left of the budget."""
    iterations = None if budget.iterations_left is None else budget.allow(_MOST_ITERATIONS)
    seconds = None if budget.seconds_left is None else max(budget.seconds_left, 1e-6)
    wanted = backend.options(tol, iterations, seconds)
    return {
        key: value
        for key, value in wanted.items()
        if value is not None and key not in _WITHOUT_EFFECT
    }


def _was_interrupted(name: str, raw: Any) -> bool:
    """SCS and ECOS catch Ctrl-C themselves, and cvxpy would report it as a failure."""
    if name == "SCS":
        return bool(raw["info"]["status_val"] == -5)
    return name == "ECOS" and bool(raw["info"]["exitFlag"] == -4)
