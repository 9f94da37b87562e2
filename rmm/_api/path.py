"""Solve a sequence of similar problems, each from the answer to the last."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from inspect import signature
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._data.validation import LARGEST, check_count, check_flag, is_real
from .._model.posing import PosedProblem, pose
from .._model.solution import Solution
from .._model.streamable import check_method
from .._solvers.dispatch import exists
from .._support.budget import Budget
from .._support.errors import InaccurateWarning, InfeasibleError, RMWarning, SolverError, warn
from .._support.messages import Message
from .._support.text import listed
from .existence.growth import Growth
from .existence.limit import bracket
from .solve import budget_of, solve_posed, solve_rm, start_of

T = TypeVar("T")
Failure: TypeAlias = InfeasibleError | SolverError

_SHORT_OF_LIMIT = 0.99  # of the largest multiple, towards which ‖w‖ grows without bound


def walk(
    points: Iterable[float], solve: Callable[[float, T | None], T], start: T | None = None
) -> Iterator[tuple[float, T | Failure]]:
    """Each point with its answer, or with the error that says why it has none.

    ``solve(point, start)`` is given the last answer that was found.
    """
    for point in points:
        try:
            start = solve(point, start)
        except (InfeasibleError, SolverError) as error:
            yield point, error.with_traceback(None)  # whose frames would keep the rows alive
        else:
            yield point, start


def solve_path(X: Any, y: Any, eps: Any, scales: Any = 20, **options: Any) -> dict[float, Solution]:
    """Solve for the RM classifier at many multiples of eps, and prove each answer.

    The input is checked once, and each solve starts from the answer to the last.

    Parameters
    ----------
    X, y, eps
        As in ``solve_rm``: X has shape (n, p), and y shape (n,).
    scales : int or sequence of float, default=20
        The multiples of eps, or how many to space evenly from 0 to 1. If the hard margin has no
        classifier at 1, they are spaced up to 99% of the largest multiple that has one.
    **options
        Those of ``solve_rm``. ``max_iter`` and ``time_limit`` limit each solve, and the
        search for that largest multiple, without which the spacing runs to 1. ``progress=True``
        shows a bar that counts the multiples. ``warm_start`` starts the first solve, which is at
        the least multiple under the hard margin and else at the largest.

    Returns
    -------
    dict from float to Solution
        In rising order. The solution at k is that of ``solve_rm(X, y, k * eps, **options)``, and
        ``verify`` checks it against ``k * eps``. A multiple at which no classifier exists, or none
        was found within the limits, is left out with a warning.

    Raises
    ------
    InfeasibleError
        ``scales`` is a number and no classifier exists even at 0, or the constraints contradict
        each other.

    Examples
    --------
    >>> import rmm
    >>> path = rmm.solve_path([[1, 0], [0, -1]], [1, -1], eps=[0.2, 0], scales=3)
    >>> {scale: round(solution.margin, 3) for scale, solution in path.items()}
    {0.0: 0.707, 0.5: 0.655, 1.0: 0.6}
    """
    from tqdm import tqdm

    given = signature(solve_rm).bind(X, y, eps, **options)
    given.apply_defaults()
    options = given.kwargs
    method, backend, first = (options.pop(name) for name in ("method", "backend", "warm_start"))
    limits = options.pop("max_iter"), options.pop("time_limit")
    is_quiet = not check_flag(options.pop("progress"), "progress")
    check_method(X, method, backend)
    posed = pose(X, y, eps, **options)
    budget = budget_of(*limits)
    multiples = _listed(scales) if np.ndim(scales) else _evenly_spaced(posed, scales, budget)
    cautions: dict[type[RMWarning], dict[float, Any]] = {}

    def solve(scale: float, earlier: Solution | None) -> Solution:
        scaled, start = posed.with_eps_times(scale), start_of(posed, earlier)
        solution, its_cautions = solve_posed(scaled, budget_of(*limits), method, backend, start)
        for caution in its_cautions:
            cautions.setdefault(type(caution), {})[scale] = caution
        return solution

    path: dict[float, Solution] = {}
    # Large sets leave few weights, which are quick to find and to add to. But they may leave no
    # hard margin at all, and then the first that does so rules out the rest.
    order = multiples if posed.problem.loss.hard else multiples[::-1]
    with tqdm(order, desc="Solving", unit="multiple", disable=is_quiet) as counted:
        for scale, outcome in walk(counted, solve, first):
            if isinstance(outcome, Solution):
                path[scale] = outcome
            elif isinstance(outcome, SolverError):
                cautions.setdefault(InaccurateWarning, {})[scale] = outcome
            elif outcome.cause == "constraints" or not (path or np.ndim(scales)):
                raise outcome
            else:  # the sets only grow from here
                larger = multiples[multiples.index(scale) :]
                cautions[RMWarning] = dict.fromkeys(larger, outcome)
                break
    for kind, by_scale in cautions.items():
        warn(_at_multiples(dict(sorted(by_scale.items())), path), kind)
    return dict(sorted(path.items()))


def _listed(scales: Any) -> list[float]:
    values = np.asarray(scales).tolist()
    if not values or not all(is_real(value) and 0 <= value <= LARGEST for value in values):
        raise ValueError(
            "scales must be a count, or a list of finite multiples of eps, each zero or above, "
            f"such as [0, 0.5, 1], not {scales!r}."
        )
    return sorted({float(value) + 0.0 for value in values})


def _evenly_spaced(posed: PosedProblem, count: Any, budget: Budget) -> list[float]:
    if is_real(count) and not (count >= 2 and float(count).is_integer()):
        raise ValueError(
            f"scales={count} counts the multiples of eps, so it must be a whole number of at least "
            f"2. For that one multiple, pass scales=[{count}]."
        )
    count = check_count(count, "scales")
    largest = _largest_multiple(posed, budget) if posed.problem.loss.hard else 1.0
    return np.unique(np.linspace(0, largest, count)).tolist()


def _largest_multiple(posed: PosedProblem, budget: Budget) -> float:
    """Where the hard margin's path ends. If that is not settled, it is 1, and each solve tells."""
    at_one = exists(posed.problem, budget)
    if budget.exhausted or (at_one is not None and at_one.w is not None):
        return 1.0
    growth = Growth.of(posed)
    at_zero = exists(growth.at(growth.first), budget)
    if at_zero is None or at_zero.w is None:
        return 0.0 if at_zero is not None and at_zero.infeasible else 1.0
    limit = bracket(growth, at_zero, 1e-4, budget, upper=1.0)[0]
    return 1.0 if budget.exhausted else _SHORT_OF_LIMIT * limit


def _at_multiples(causes: dict[float, Any], path: dict[float, Solution]) -> Message:
    """One message for all the multiples that have a kind of trouble, in the words of the first."""
    first, absent = next(iter(causes)), [f"{scale:g}" for scale in causes if scale not in path]
    left_out = f"Left out of the path: {listed(absent)}. " if absent else ""
    others = [f"{scale:g}" for scale in causes if scale in path and scale != first]
    likewise = f" Likewise at {listed(others)}." if others else ""
    return Message(left_out, f"At {first:g} times eps: ", causes[first], likewise)
