"""A Solution in a model file, with all that ``verify`` needs."""

from types import NoneType
from typing import Any

import numpy as np

from ..._model.solution import Settings, Solution
from .fields import Fields, Rule
from .values import encode


def solution_fields(solution: Solution) -> dict[str, Any]:
    figures = (solution.b, solution.objective, solution.gap, solution.status, solution.n_iter)
    rule = Rule(solution.classes, None, solution.w[None], *(np.array([x]) for x in figures))
    settings, rows = solution._settings, np.flatnonzero(solution.alpha)
    return rule.to_fields() | {
        "settings": {
            key: encode(getattr(settings, key))
            for key in ("C", "fit_intercept", "norm", "tol", "sample_weight")
        },
        "solve": {
            "method": solution.method,
            "backend": solution.backend,
            "solve_time": solution.solve_time,
            "n_rows": len(solution.alpha),
            "support": solution.support.tolist(),
            "alpha_rows": rows.tolist(),
            "alpha_values": encode(solution.alpha[rows].tolist()),
            "moves": encode(solution._moves),
        },
    }


def read_solution(fields: Fields) -> Solution:
    rule, settings, solve = Rule.from_fields(fields), *map(fields.section, ("settings", "solve"))
    fields.require(len(rule.classes) == 2, "classes", "two labels")
    n = solve.value("n_rows", int)
    solve.require(0 < n < 2**48, "n_rows", "a number of rows")
    rows, support = (solve.array(key, "int64").astype(np.intp) for key in ("alpha_rows", "support"))
    for key, indices in (("alpha_rows", rows), ("support", support)):
        solve.require(((indices >= 0) & (indices < n)).all(), key, f"rows from 0 to {n - 1}")
    alpha = np.zeros(n)
    alpha[rows] = solve.array("alpha_values", "float64", len(rows))
    return Solution(
        w=rule.weights[0],
        b=float(rule.intercepts[0]),
        classes=rule.classes,
        norm=settings.norm(),
        objective=float(rule.objective[0]),
        alpha=alpha,
        support=support,
        gap=float(rule.gap[0]),
        status=str(rule.status[0]),
        method=solve.value("method", str),
        backend=solve.value("backend", str, NoneType),
        n_iter=int(rule.n_iter[0]),
        solve_time=solve.value("solve_time", float),
        _settings=Settings(
            shape=(n, rule.weights.shape[1]),
            C=settings.value("C", float, NoneType),
            fit_intercept=settings.value("fit_intercept", bool),
            norm=settings.norm(),
            sample_weight=settings.value("sample_weight", np.ndarray, NoneType),
            tol=settings.value("tol", float),
        ),
        _moves=solve.value("moves", np.ndarray, NoneType),
    )
