"""The routing table, which alone says what is tried on a problem, and in which order.

An algorithm's module says only what it cannot take, in ``refusal`` and ``reads_sparse``. Its
``candidates(problem, tol, budget, start)`` yields ever better guesses until one is proved.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._data.validation import check_choice
from .._model.methods import ALGORITHMS, CONIC_METHODS, METHODS
from .._model.problem import Problem
from . import active_set, augmented_lagrangian, coordinate_ascent, costs, interior_point, newton
from .conic.backends import BUILT_IN, Backend, resolve_backend

MODULES = {
    "active_set": active_set,
    "interior_point": interior_point,
    "newton": newton,
    "augmented_lagrangian": augmented_lagrangian,
    "coordinate_ascent": coordinate_ascent,
}
_ASKED = "it was asked for"
_CLARABEL = BUILT_IN["CLARABEL"]


class Line(NamedTuple):
    """The first line that fits a problem, and whose ``first`` can take it, is followed.

    Each of ``then`` runs in turn, unless it cannot or a later one is estimated to be cheaper.
    """

    kind: str
    fits: Callable[[Problem], bool]
    first: str | None
    then: tuple[str, ...] = ()


# Sparse X follows SPARSE, unless a dense copy is as quick to read. Then, as a dense copy if need
# be, it follows DENSE, with cvxpy ahead of that if it is estimated to be cheaper.
DASK = (
    Line("the hard margin on Dask", lambda p: p.loss.hard, "active_set"),
    Line("a soft margin on Dask", lambda p: not p.loss.hard, "newton"),
)
SPARSE = (
    Line("a smooth loss on sparse X", lambda p: p.loss.smooth, "newton"),
    Line("the hinge or hard margin on sparse X", lambda p: True, "coordinate_ascent"),
)
DENSE = (
    Line("the paper's problem", lambda p: p.loss.hard, "active_set", ("interior_point",)),
    Line(
        "another hard margin",
        lambda p: p.loss.hard,
        None,
        ("augmented_lagrangian", "interior_point"),
    ),
    Line(
        "boxes, which leave few columns a weight",
        lambda p: p.sets.is_separable,
        "augmented_lagrangian",
        ("newton", "interior_point"),
    ),
    Line(
        "an ℓ1 penalty on few rows",
        lambda p: p.penalty.lasso > 0 and p.shape[0] <= costs.ROWS_A_COLUMN * p.shape[1],
        "augmented_lagrangian",
        ("newton", "interior_point"),
    ),
    Line(
        "a smooth loss",
        lambda p: p.loss.smooth,
        "newton",
        ("augmented_lagrangian", "interior_point"),
    ),
    Line(
        "the plain SVM, on columns that stay in cache",
        lambda p: p.is_round and p.sets.is_zero and p.rows.entries <= costs.IN_CACHE,
        None,
        ("coordinate_ascent", "augmented_lagrangian", "interior_point"),
    ),
    Line(
        "ℓ2 radii and a ridge alone",
        lambda p: p.is_round,
        None,
        ("coordinate_ascent", "newton", "interior_point"),
    ),
    Line(
        "ℓ2 sets with a bar per feature, and a ridge alone",
        lambda p: p.penalty.is_round and coordinate_ascent.refusal(p) is None,
        None,
        ("coordinate_ascent", "augmented_lagrangian", "interior_point"),
    ),
    Line(
        "other ℓ2 sets or penalties, with a small Hessian",
        lambda p: p.shape[1] <= p.shape[0] or p.sets.is_zero,
        "augmented_lagrangian",
        ("newton", "interior_point"),
    ),
    Line("any other problem", lambda p: True, None, ("newton", "interior_point")),
)


class Route(NamedTuple):
    """One attempt at a problem."""

    algorithm: str
    why: str
    backend: Backend | None = None  # of a conic method
    on_dense_copy: bool = False
    allowance: float = np.inf  # the work, in the unit of ``costs``, after which it hands over

    @property
    def method(self) -> str:
        return "native" if self.backend is None else self.algorithm


def check_route(problem: Problem, method: str, backend: Any) -> None:
    """Refuse a method that cannot take the problem, with the reason."""
    check_choice(method, "method", METHODS)
    if backend is not None and method not in ("auto", *CONIC_METHODS):
        raise ValueError(
            f"method={method!r} uses no backend. Leave backend out, or choose method='socp'."
        )
    if method in ("fixed_norm", "bisection") and not problem.loss.hard:
        raise ValueError(
            f"method={method!r} is for the hard margin. With C, use 'auto', 'native' or 'socp'."
        )
    if method in ALGORITHMS and (reason := _refusal(method, problem)):
        raise ValueError(
            f"method={method!r} does not take {problem.summary}: {reason}. Use method='auto'."
        )
    if (problem.rows.streamed or method == "native") and not any(routes(problem, method, backend)):
        if problem.rows.streamed:
            raise ValueError(
                f"With X on Dask, no solver takes {problem.summary}. Pass X.compute()."
            )
        raise ValueError(f"method='native' does not take {problem.summary}. Use 'auto' or 'socp'.")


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
        yield from _with_allowances(_in_memory(problem, conic=method == "auto"), problem)


def _in_memory(problem: Problem, conic: bool) -> Iterator[Route]:
    native, forms = (
        _follow(DENSE, problem),
        ["socp", "fixed_norm"] if problem.loss.hard else ["socp"],
    )
    if problem.rows.sparse and not costs.is_worth_copying(problem):
        yield from (own := list(_follow(SPARSE, problem)))
        rest = [r for r in native if r.algorithm not in [first.algorithm for first in own]]
        native, cost = iter(rest), costs.estimate(rest[0].algorithm, problem) if rest else 0.0
        if conic and costs.estimate("socp", problem) < cost:
            yield Route(forms.pop(0), "sparse factors cost less than dense ones", _CLARABEL)
    yield from native
    if conic:
        yield from (Route(form, "nothing else is left", _CLARABEL) for form in forms)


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
            yield _route(name, f"{line.kind}, where it is estimated to be the cheapest", problem)


def _with_allowances(planned: Iterator[Route], problem: Problem) -> Iterator[Route]:
    """Only the two algorithms that can crawl count their work, so only those look ahead."""
    route = next(planned, None)
    while route is not None:
        if route.algorithm in ("coordinate_ascent", "newton") and (after := next(planned, None)):
            cost = costs.estimate(after.algorithm, problem)
            yield route._replace(allowance=costs.PATIENCE * cost)
            route = after
        else:
            yield route
            route = next(planned, None)


def _route(algorithm: str, why: str, problem: Problem) -> Route:
    copied = problem.rows.sparse and (
        costs.is_worth_copying(problem) or not MODULES[algorithm].reads_sparse(problem)
    )
    return Route(algorithm, why, on_dense_copy=copied)


def _refusal(algorithm: str, problem: Problem) -> str | None:
    module, (n, p) = MODULES[algorithm], problem.shape
    if reason := module.refusal(problem):
        return str(reason)
    is_large = problem.rows.sparse and n * p > costs.MOST_COPIED
    if is_large and not module.reads_sparse(problem) and not costs.is_worth_copying(problem):
        return "it needs a dense copy of X, which would be too large"
    return None
