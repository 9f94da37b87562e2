"""The routing table, which alone says what is tried on a problem, and in which order.

An algorithm's module says only what it cannot take, in ``refusal``. Its
``candidates(problem, tol, budget, start)`` yields ever better guesses until one is proved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_choice
from .._model.methods import ALGORITHMS, CONIC_METHODS, METHODS
from .._model.problem import Problem
from .._model.sets.axes import Leading
from .._support.messages import Message, Option
from . import active_set, augmented_lagrangian, coordinate_ascent, costs, interior_point, newton
from .conic.backends import BUILT_IN, Backend, resolve_backend

_MOST_CONSTRAINTS = 500  # each is a dense row, where a back end would keep bounds sparse
MODULES = {
    "active_set": active_set,
    "interior_point": interior_point,
    "newton": newton,
    "augmented_lagrangian": augmented_lagrangian,
    "coordinate_ascent": coordinate_ascent,
}
CHEAPEST = ", where it is estimated to be the cheapest"
_ASKED = "it was asked for"
BEFORE_COMPILING = "the work so far would not repay starting compiled code"
_CLARABEL = BUILT_IN["CLARABEL"]


class Line(NamedTuple):
    """A problem follows the first line that fits it, and whose ``first`` can take it.

    After ``first``, each of ``then`` runs unless it cannot, or a later one is estimated cheaper.
    """

    kind: str
    fits: Callable[[Problem], bool]
    first: str | None
    then: tuple[str, ...] = ()


def _is_hard(problem: Problem) -> bool:
    return problem.loss.hard


def _is_smooth(problem: Problem) -> bool:
    return problem.loss.smooth


def _is_box_or_lasso(problem: Problem) -> bool:
    return problem.sets.is_separable or problem.penalty.lasso > 0


def _is_smooth_box_or_lasso(problem: Problem) -> bool:
    return problem.loss.smooth and _is_box_or_lasso(problem)


def _is_short_lasso(problem: Problem) -> bool:
    return problem.penalty.lasso > 0 and costs.has_few_rows(problem)


def _has_few_boxes(problem: Problem) -> bool:
    """The augmented Lagrangian would then spend its time in Python, unless it is compiled."""
    is_few = problem.sets.is_separable and problem.shape[0] <= costs.FEW_ROWS
    return is_few and not costs.is_compiled(problem)


def _is_short_square(problem: Problem) -> bool:
    is_square = problem.loss.dual_curvature > 0
    return is_square and problem.sets.is_round and costs.has_few_rows(problem)


def _is_plain_square(problem: Problem) -> bool:
    """Few rows then bear a loss. Conjugate gradients still pass over all, and need many passes."""
    is_plain = problem.loss.dual_curvature > 0 and problem.sets.is_zero
    is_middling = costs.MIDDLING[0] < problem.shape[1] <= costs.MIDDLING[1]
    return is_plain and is_middling and costs.scaled_cost(problem) > costs.SMALL_COST


def _is_small_svm(problem: Problem) -> bool:
    return problem.is_round and problem.sets.is_zero and problem.rows.entries <= costs.IN_CACHE


def _suits_ascent(problem: Problem) -> bool:
    return not coordinate_ascent.refusal(problem)


def _is_small_and_smooth(problem: Problem) -> bool:
    """Newton's many short steps then cost more in Python than the augmented Lagrangian's few."""
    is_plain = problem.sets.is_zero or problem.loss.dual_curvature > 0
    return problem.loss.smooth and is_plain and costs.is_small(problem)


def _has_small_hessian(problem: Problem) -> bool:
    return problem.shape[1] <= costs.COLUMNS_A_ROW * problem.shape[0] or problem.sets.is_zero


ACTIVE_SET, INTERIOR, NEWTON, LAGRANGIAN, ASCENT = ALGORITHMS
DASK = (
    Line("the hard margin on Dask", _is_hard, ACTIVE_SET),
    Line("a soft margin on Dask", lambda p: True, NEWTON),
)
# Sparse X follows SPARSE, unless a dense copy is as quick to read. It then follows DENSE too, if a
# copy is small enough and that is estimated cheaper than cvxpy; if not, after cvxpy has failed.
SPARSE = (
    Line("sparse X, boxes on few rows", _has_few_boxes, ASCENT, (LAGRANGIAN,)),
    Line("sparse X, boxes that leave few columns", costs.has_few_columns, LAGRANGIAN, (ASCENT,)),
    Line("sparse X, a plain squared hinge", _is_plain_square, LAGRANGIAN, (NEWTON,)),
    Line("sparse X, a smooth loss, boxes or ℓ1", _is_smooth_box_or_lasso, NEWTON, (LAGRANGIAN,)),
    Line("sparse X, boxes or ℓ1", _is_box_or_lasso, ASCENT, (LAGRANGIAN,)),
    Line("sparse X, a smooth loss", _is_smooth, NEWTON),
    Line("sparse X", lambda p: True, ASCENT),
    Line("sparse X, boxes or ℓ1, no ridge or a bar per cell", _is_box_or_lasso, LAGRANGIAN),
)
DENSE = (
    Line("linear constraints", lambda p: p.constraints is not None, None, (NEWTON, INTERIOR)),
    Line("the paper's problem", _is_hard, ACTIVE_SET, (INTERIOR,)),
    Line("another hard margin", _is_hard, None, (ASCENT, LAGRANGIAN, INTERIOR)),
    Line("boxes on few rows", _has_few_boxes, ASCENT, (LAGRANGIAN, NEWTON, INTERIOR)),
    Line("boxes", lambda p: p.sets.is_separable, LAGRANGIAN, (NEWTON, INTERIOR)),
    Line("an elastic net on few rows", _is_short_lasso, ASCENT, (LAGRANGIAN, NEWTON, INTERIOR)),
    Line("an ℓ1 penalty on few rows", _is_short_lasso, LAGRANGIAN, (NEWTON, INTERIOR)),
    Line("a small smooth problem", _is_small_and_smooth, LAGRANGIAN, (NEWTON, INTERIOR)),
    Line("a plain squared hinge", _is_plain_square, LAGRANGIAN, (INTERIOR,)),
    Line("a squared hinge on few rows", _is_short_square, None, (NEWTON, LAGRANGIAN, INTERIOR)),
    Line("a smooth loss", _is_smooth, NEWTON, (LAGRANGIAN, INTERIOR)),
    Line("a plain SVM that fits in cache", _is_small_svm, None, (ASCENT, LAGRANGIAN, INTERIOR)),
    Line("ℓ2 radii and a ridge", lambda p: p.is_round, None, (ASCENT, NEWTON, INTERIOR)),
    Line("ℓ2 sets of one shape and a ridge", _suits_ascent, None, (ASCENT, LAGRANGIAN, INTERIOR)),
    Line("other ℓ2 sets or penalties", _has_small_hessian, LAGRANGIAN, (NEWTON, INTERIOR)),
    Line("any other problem", lambda p: True, None, (ASCENT, NEWTON, INTERIOR)),
)


class Route(NamedTuple):
    """One attempt at a problem."""

    algorithm: str
    why: str
    backend: Backend | None = None  # of a conic method
    on_dense_copy: bool = False
    allowance: float = np.inf  # the work, in the unit of ``costs``, after which it hands over
    toward_compiling: float = 0.0  # the work that following it adds to ``costs.Process``

    @property
    def method(self) -> str:
        return "native" if self.backend is None else self.algorithm


def check_route(problem: Problem, method: str, backend: Any) -> None:
    """Refuse a method that cannot take the problem, with the reason."""
    check_choice(method, "method", METHODS)
    asked = Option("method", method)
    if backend is not None and method not in ("auto", *CONIC_METHODS):
        cure = Message("Leave out ", Option("backend"), ", or choose ", Option("method", "socp"))
        raise ValueError(Message(asked, " uses no backend. ", cure, "."))
    if method in ("fixed_norm", "bisection") and not problem.loss.hard:
        cure = Message("Pass ", Option("C", None), ", or leave out ", Option("method"), ".")
        raise ValueError(Message(asked, " is for the hard margin. ", cure))
    if method in ALGORITHMS and (reason := _refusal(method, problem)):
        raise _does_not_take(method, problem, f": {reason}")
    if (problem.rows.streamed or method == "native") and not any(routes(problem, method, backend)):
        if problem.rows.streamed:
            raise ValueError(
                f"With X on Dask, no solver takes {problem.summary}. Pass X.compute()."
            )
        raise _does_not_take(method, problem)


def _does_not_take(method: str, problem: Problem, reason: str = "") -> ValueError:
    fault = Message(Option("method"), f"={method!r} does not take ", problem.summary, reason)
    return ValueError(Message(fault, ". Leave out ", Option("method"), "."))


def routes(problem: Problem, method: str = "auto", backend: Any = None) -> Iterator[Route]:
    """The attempts to make, in order, until one is proved."""
    if method in CONIC_METHODS or backend is not None:
        yield Route("socp" if method == "auto" else method, _ASKED, resolve_backend(backend))
    elif method in ALGORITHMS:
        if not _refusal(method, problem):
            yield _route(method, _ASKED, problem)
    elif problem.rows.streamed:
        yield from _follow(DASK, problem)
    else:
        planned = _with_allowances(_in_memory(problem, conic=method == "auto"), problem)
        yield from _before_compiling(planned, problem)


def _in_memory(problem: Problem, conic: bool) -> Iterator[Route]:
    dearer: list[Route] = []
    if not problem.rows.sparse or costs.is_worth_copying(problem):
        yield from _follow(DENSE, problem)
    else:
        sparse_routes = {route.algorithm: route for route in _follow(SPARSE, problem)}
        yield from sparse_routes.values()
        rest = [route for route in _follow(DENSE, problem) if route.algorithm not in sparse_routes]
        if rest and problem.shape[0] * problem.shape[1] <= costs.MOST_COPIED:
            rival = costs.estimate("socp", problem) if conic else np.inf
            # A dense algorithm would also write out the exact tail of each row's set.
            has_exact_tail = conic and isinstance(problem.sets.axes, Leading)
            if costs.estimate(rest[0].algorithm, problem) < rival and not has_exact_tail:
                yield from rest
            else:
                dearer = rest
    if conic:
        for form in ("socp", "fixed_norm") if problem.loss.hard else ("socp",):
            yield Route(form, "no algorithm that is left would be cheaper", _CLARABEL)
        yield from dearer


def _follow(table: tuple[Line, ...], problem: Problem) -> Iterator[Route]:
    for line in table:
        if line.fits(problem) and not (line.first and _refusal(line.first, problem)):
            break
    else:
        return
    if line.first:
        yield _route(line.first, line.kind, problem)
    able = [name for name in line.then if not _refusal(name, problem)]
    estimates = [costs.estimate(name, problem) for name in able]
    for i, name in enumerate(able):
        if estimates[i] == min(estimates[i:]):
            yield _route(name, line.kind + CHEAPEST, problem)


def _with_allowances(planned: Iterator[Route], problem: Problem) -> Iterator[Route]:
    """An algorithm that can stall gets a share of the cost of the cheapest one after it."""
    for route in planned:
        is_sparse = problem.rows.sparse and not route.on_dense_copy
        can_stall = (ASCENT, NEWTON, LAGRANGIAN) if is_sparse else (ASCENT, NEWTON)
        if route.algorithm in can_stall and (later := list(planned)):
            cost = min(costs.estimate(other.algorithm, problem) for other in later)
            # Where even its most columns are cheap, the augmented Lagrangian does better to finish.
            is_cheap = route.algorithm == LAGRANGIAN and (
                problem.shape[1] <= costs.MIDDLING[1] or costs.estimate(LAGRANGIAN, problem) < cost
            )
            yield route if is_cheap else route._replace(allowance=costs.PATIENCE * cost)
            yield from _with_allowances(iter(later), problem)
            # On large sparse X, those may all have run out of memory.
            if is_sparse and route.algorithm != LAGRANGIAN:
                yield route._replace(why="none after it finished, so it now has no allowance")
        else:
            yield route


def _before_compiling(planned: Iterator[Route], problem: Problem) -> Iterator[Route]:
    """The interior-point method has no kernels, so it stands in until they would be repaid."""
    for route in planned:
        has_kernels = route.algorithm in (ACTIVE_SET, LAGRANGIAN, ASCENT) or (
            route.algorithm == NEWTON and not (problem.loss.smooth or problem.constraints)
        )
        if has_kernels and costs.Process.work < costs.COMPILING and not _refusal(INTERIOR, problem):
            work = costs.estimate(INTERIOR, problem)
            if costs.Process.work + work < costs.COMPILING:
                yield _route(INTERIOR, BEFORE_COMPILING, problem)._replace(toward_compiling=work)
                planned = (later for later in planned if later.algorithm != INTERIOR)
            yield route._replace(toward_compiling=costs.COMPILING)
            yield from planned
            return
        yield route


def _reads_sparse(algorithm: str, problem: Problem) -> bool:
    return algorithm in (LAGRANGIAN, ASCENT) or (algorithm == NEWTON and problem.loss.smooth)


def _route(algorithm: str, why: str, problem: Problem) -> Route:
    copied = problem.rows.sparse and (
        costs.is_worth_copying(problem) or not _reads_sparse(algorithm, problem)
    )
    return Route(algorithm, why, on_dense_copy=copied)


def _refusal(algorithm: str, problem: Problem) -> str | None:
    if problem.constraints is not None and algorithm not in (NEWTON, INTERIOR):
        return "it takes no constraints"
    if problem.constraints is not None and len(problem.constraints) > _MOST_CONSTRAINTS:
        return f"it takes at most {_MOST_CONSTRAINTS} rows of constraints"
    if reason := MODULES[algorithm].refusal(problem):
        return str(reason)
    is_large = problem.rows.sparse and problem.shape[0] * problem.shape[1] > costs.MOST_COPIED
    if is_large and not _reads_sparse(algorithm, problem) and not costs.is_worth_copying(problem):
        return "it needs a dense copy of X, which would be too large"
    return None
