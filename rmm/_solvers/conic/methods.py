"""The three conic methods. Each runs on scaled data, and in a child process if that is large."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import cvxpy as cp
import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant, fitted
from ..._certificate.judge import judge
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.child import in_child
from ..._support.types import Floats
from ..phase_one import phase_one
from ..reductions.scaling import Scaled
from .backends import Backend
from .builder import Builder, model_entries, require_model_memory
from .run import attempts, run

# A back end cannot be interrupted, and aborts its process if memory runs out. From this many
# entries upwards it runs for seconds, which is worth a child's start: one import of cvxpy.
_LARGE = 400_000
_CURE = "Use the native method where there is one, or the scs backend, or fewer rows or features."
_MOST_ROUNDS = 6  # each lowers the ceiling by up to the back end's accuracy
_FAR_BELOW = 1e-2  # an objective this far below the ceiling calls for new units
_MOST_STALLS = 3


def solve(
    problem: Problem, tol: float, budget: Budget, method: str, backend: Backend
) -> Iterator[Candidate]:
    require_model_memory(problem)  # before scaling copies X
    job = partial(_propose, problem, tol, method=method, backend=backend)
    yield from in_child(job, budget, _CURE) if _entries(problem) >= _LARGE else job(budget)


def _entries(problem: Problem) -> float:
    """Roughly those of a back end's factor. With sparse X, a part of it fills in."""
    return model_entries(problem) + problem.rows.sparse * min(problem.shape) ** 2 / 8


def _propose(
    problem: Problem, tol: float, budget: Budget, method: str, backend: Backend
) -> Iterator[Candidate]:
    scaled = Scaled.of(problem)
    socp = _hard if problem.loss.hard else _soft
    propose = {"socp": socp, "fixed_norm": fixed_norm, "bisection": bisection}[method]
    yield from map(scaled.restore, propose(scaled.problem, tol, budget, backend))


def _hard(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    """Program (6) as one second-order cone program."""
    builder = Builder(problem)
    yield from attempts(builder, builder.direct(), backend, tol, budget)
    if not budget.exhausted:
        # A back end's "infeasible" proves nothing: get a certificate from the always-feasible form.
        for candidate in fixed_norm(problem, tol, budget, backend):
            yield replace(candidate, w=None)


def _soft(problem: Problem, tol: float, budget: Budget, backend: Backend) -> Iterator[Candidate]:
    """Back ends' tolerances are partly absolute, so the objective must be of moderate size.

    It is scaled by a ceiling on the optimum: first the objective of w = 0, then the best so far.
    Under constraints that w = 0 breaks, the first is only a guess, and may have to be raised.
    """
    n, ceiling = problem.shape[0], constant(replace(problem, constraints=None)).nominal
    best, caps = ceiling, [float(n)]
    if problem.constraints is not None:
        points = constant(problem), *(fitted(problem, c.w, tol) for c in phase_one(problem))
        best = min(point.nominal for point in points if point is not None)
        caps.insert(0, np.inf)  # a cap on the costs steadies a back end, but here it may bind
    for _ in range(_MOST_ROUNDS):
        scale = n / ceiling
        loss, penalty = problem.loss.with_costs(problem.costs * scale), problem.penalty.times(scale)
        builder = Builder(replace(problem, loss=loss, penalty=penalty), _units(problem, ceiling))
        runs = (attempts(builder, builder.direct(cap), backend, tol, budget) for cap in caps)
        for candidate in chain.from_iterable(runs):
            yield candidate.for_objective_times(1 / scale)
            if (primal := fitted(problem, candidate.w, tol)) is not None:
                best = min(best, primal.nominal)
            if best < _FAR_BELOW * ceiling or budget.exhausted:
                break
        if budget.exhausted or not (0 < best < ceiling / 2 or 2 * ceiling < best < np.inf):
            return
        ceiling = best


def _units(problem: Problem, ceiling: float) -> Floats:
    """The size of each weight that moves a margin by 1, or whose penalty is a row's share."""
    X, (n, _), penalty = problem.rows.whole(), problem.shape, problem.penalty
    sizes = np.sqrt((X * X).sum(axis=0) / n) + problem.sets.total_extent(np.full(n, 1 / n))
    share = ceiling / n
    return 1 / np.maximum(sizes, np.sqrt(penalty.ridge / share) + penalty.lasso / share)


def fixed_norm(
    problem: Problem, tol: float, budget: Budget, backend: Backend
) -> Iterator[Candidate]:
    """Maximise the least margin γ over ‖u‖ ≤ 1. RM exists just if γ > 0, and is u/γ.

    This is always feasible, so its multipliers also serve as the certificate when γ ≤ 0.
    """
    builder, least = Builder(problem), cp.Variable(name="gamma")
    model = cp.Problem(cp.Maximize(least), builder.constraints(1.0, at_least=least))
    yield from attempts(builder, model, backend, tol, budget)


def bisection(
    problem: Problem, tol: float, budget: Budget, backend: Backend
) -> Iterator[Candidate]:
    """Bisect on t = ‖w‖: the t for which program (6) is feasible form a ray [t*, ∞).

    Each SOCP maximises the least slack at a trial norm, and all share one compilation.
    Near t*, back ends call infeasible trials optimal. So every trial is feasible by design, and
    the bracket moves only by the judge's bounds, which usually cut far more than half of it.
    """
    builder, trial, slack = Builder(problem), cp.Parameter(nonneg=True), cp.Variable()
    model = cp.Problem(cp.Maximize(slack), builder.constraints(trial, at_least=1 + slack))

    lower, upper, stalls = 0.0, np.inf, 0
    # Lemma 1: the max-margin classifier bounds t* below and, if it stays feasible, above.
    baseline = fixed_norm(problem.with_eps_times(0), tol, budget, backend)
    if not problem.sets.is_zero and (first := next(baseline, None)) is not None:
        yield first
        lower, upper, _ = judge(problem, first, tol).bounds
    while stalls < _MOST_STALLS and not budget.exhausted:
        # The geometric midpoint, or a doubling while there is no upper bound.
        low, width = min(lower, 1e8) or min(1.0, upper), upper - lower
        trial.value = np.sqrt(low * upper) if upper < np.inf else low * 2 ** (stalls + 1)
        if run(model, backend, tol * 0.03**stalls, budget):
            yield (candidate := builder.candidate())
            bounds = judge(problem, candidate, tol).bounds
            lower, upper = max(lower, bounds.lower), min(upper, bounds.upper)
        stalls += not 0 < upper - lower < width / 2  # bounds that meet or cross are no progress
