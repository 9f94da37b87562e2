"""Run a back end on a model, within the caller's limits, believing none of its statuses."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
from scipy import sparse

from ..._certificate.candidate import Candidate
from ..._support.budget import Budget
from ..._support.errors import SolverError
from .backends import Backend
from .builder import Builder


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
    try:
        data, chain, inverse = model.get_problem_data(name, solver_opts={})
    except cp.SolverError as error:
        raise ValueError(
            f"backend {backend.name!r} cannot take this problem, which has second-order cones. "
            "Choose a conic solver such as 'clarabel'."
        ) from error
    seconds = None if budget.seconds_left is None else max(budget.seconds_left, 1e-6)
    wanted = backend.options(tol, budget.iterations_left, seconds)
    options = {key: value for key, value in wanted.items() if value is not None}
    before = budget.used
    try:
        if name == "CLARABEL":
            raw = _run_clarabel(data, options, budget)
        else:
            raw = chain.solve_via_data(model, data, False, options.pop("verbose", False), options)
    except cp.SolverError as error:
        raise SolverError(f"Back end {backend.name!r} failed: {error}") from error
    if _was_interrupted(name, raw):
        raise KeyboardInterrupt
    # Going round `solve` keeps cvxpy from warning of, or raising on, a status that we ignore.
    solution = chain.invert(raw, inverse)
    iterations = solution.attr.get("num_iters") or 1
    budget.spend(max(0, iterations - (budget.used - before)))
    if solution.status == "solver_error":
        return False
    model.unpack(solution)
    return solution.status in cp.settings.SOLUTION_PRESENT


def _was_interrupted(name: str, raw: Any) -> bool:
    """SCS and ECOS catch Ctrl-C themselves, and cvxpy would report it as a failure."""
    if name == "SCS":
        return bool(raw["info"]["status_val"] == -5)
    return name == "ECOS" and bool(raw["info"]["exitFlag"] == -4)


def _run_clarabel(data: dict[str, Any], options: dict[str, Any], budget: Budget) -> Any:
    """Called directly, because only its own callback lets Ctrl-C and the progress bar in."""
    import clarabel

    settings = clarabel.DefaultSettings()
    for key, value in {"verbose": False, **options}.items():
        if not hasattr(settings, key):
            raise ValueError(f"Clarabel has no option {key!r}. Correct the Backend's options.")
        setattr(settings, key, value)
    dims, size = data["dims"], len(data["c"])
    cones = [clarabel.ZeroConeT(dims.zero), clarabel.NonnegativeConeT(dims.nonneg)]
    cones += [clarabel.SecondOrderConeT(dimension) for dimension in dims.soc]
    quadratic = sparse.triu(data.get("P", sparse.csc_array((size, size)))).tocsc()
    solver = clarabel.DefaultSolver(quadratic, data["c"], data["A"], data["b"], cones, settings)
    interrupted = threading.Event()

    def each_iteration(info: Any) -> bool:
        budget.spend(int(info.iterations > 0))
        return interrupted.is_set()

    solver.set_termination_callback(each_iteration)
    # Clarabel swallows exceptions from its callback, so the signal is noted and raised afterwards.
    listen = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if listen:
        signal.signal(signal.SIGINT, lambda *_: interrupted.set())
    try:
        raw = solver.solve()
    finally:
        if listen:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted.is_set():
        raise KeyboardInterrupt
    return raw
