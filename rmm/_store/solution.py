"""A Solution in a model file, with all that ``verify`` needs."""

import dataclasses
from typing import Any, get_type_hints

import msgspec
import numpy as np

from .._data.header import Header
from .._model.constraints import check_constraints, listed_constraints
from .._model.losses import LOSSES
from .._model.solution import Settings, Solution
from .._support.memory import available_bytes
from .schema import Certificates, SolutionFile, Solve, require

_KEPT_ELSEWHERE = ("shape", "norm", "header")  # among the settings


def solution_file(solution: Solution) -> SolutionFile:
    settings, rows = solution._settings, np.flatnonzero(solution.alpha)
    names, units = settings.header.names, settings.header.units
    figures: Any = (solution.status, solution.gap, solution.objective, solution.n_iter)
    return SolutionFile(
        classes=solution.classes,
        feature_names=[str(name) for name in names] if names else None,
        units=list(units) if units else None,
        norm=settings.norm,
        weights=[solution.w.tolist()],
        intercepts=[solution.b],
        certificate=Certificates(*([figure] for figure in figures)),
        settings={
            field.name: getattr(settings, field.name)
            for field in dataclasses.fields(settings)
            if field.name not in _KEPT_ELSEWHERE
        },
        solve=Solve(
            method=solution.method,
            backend=solution.backend,
            solve_time=solution.solve_time,
            n_rows=len(solution.alpha),
            support=solution.support.tolist(),
            alpha_rows=rows.tolist(),
            alpha_values=solution.alpha[rows].tolist(),
            moves=solution._moves,
            constraint_multipliers=solution.constraint_multipliers,
        ),
    )


def read_solution(file: SolutionFile) -> Solution:
    require(file.classes.size == 2, "classes", "two labels")
    (w,), solve, proof = file.checked_weights(), file.solve, file.certificate
    n = solve.n_rows
    require(n < 2**23 or 8 * n < available_bytes(), "n_rows", "few enough to fit in memory")
    require(max(solve.alpha_rows + solve.support, default=0) < n, "n_rows", "above each row")
    require(len(solve.alpha_values) == len(solve.alpha_rows), "alpha_values", "one for each row")
    alpha = np.zeros(n)
    alpha[solve.alpha_rows] = solve.alpha_values
    types = get_type_hints(Settings)
    stated = {
        key: msgspec.convert(item, types.get(key, Any)) for key, item in file.settings.items()
    }
    header = Header(*file.checked_labels(len(w)))
    solution = Solution(
        w=w,
        b=file.intercepts[0],
        classes=file.classes,
        norm=file.norm,
        objective=proof.objective[0],
        alpha=alpha,
        support=np.array(solve.support, dtype=np.intp),
        gap=proof.gap[0],
        status=proof.status[0],
        method=solve.method,
        backend=solve.backend,
        n_iter=proof.n_iter[0],
        solve_time=solve.solve_time,
        _settings=Settings(shape=(n, len(w)), norm=file.norm, header=header, **stated),
        _moves=solve.moves,
        constraint_multipliers=solve.constraint_multipliers,
    )
    _check_problem(solution)
    return solution


def _check_problem(solution: Solution) -> None:
    """``verify`` trusts the settings to state a problem, and the solution to be one of it."""
    settings, (n, p) = solution._settings, solution._settings.shape
    C, signs, weights = settings.C, settings.monotonic_cst, settings.sample_weight
    require(C is None or 0 < C < np.inf, "C", "positive or null")
    require(0 < settings.tol < 1, "tol", "between 0 and 1")
    require(settings.loss in (LOSSES if C else ["hinge"]), "loss", "known, and hinge without a C")
    require(0 <= settings.l1_ratio <= (1 if C else 0), "l1_ratio", "0, or up to 1 with a C")
    require(weights is None or weights.shape == (n,), "sample_weight", f"{n} weights")
    has_signs = signs is None or (signs.shape == (p,) and (signs * solution.w >= 0).all())
    require(has_signs, "monotonic_cst", "the signs of the weights")
    require(settings.fit_intercept or solution.b == 0, "intercepts", "0 without fit_intercept")
    linear = check_constraints(listed_constraints(settings.constraints), p, settings.fit_intercept)
    counts = tuple(map(np.size, solution.constraint_multipliers))
    require(counts in ((), linear and linear.counts), "constraint_multipliers", "one for each row")
    is_earned = solution.status != "optimal" or solution.gap <= settings.tol
    require(is_earned, "status", "optimal only if the gap is within tol")
    require(solution._moves is None or solution._moves.ndim == 2, "moves", "a table")
