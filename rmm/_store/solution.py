"""A Solution in a model file, with all that ``verify`` needs."""

from types import NoneType
from typing import Any

import numpy as np

from .._data.gate import Header
from .._model.sets import NORMS
from .._model.solution import Settings, Solution
from .._support.memory import available_bytes
from .agreement import check_solution
from .fields import Fields, StoredScores
from .values import encode

_FORMAT_1 = ("C", "fit_intercept", "norm", "tol", "sample_weight")


def solution_fields(solution: Solution) -> tuple[dict[str, Any], int]:
    """The fields, and the oldest format that has them all."""
    figures = (solution.b, solution.objective, solution.gap, solution.status, solution.n_iter)
    settings, rows = solution._settings, np.flatnonzero(solution.alpha)
    names = settings.header.names and [str(name) for name in settings.header.names]
    scores = StoredScores(
        solution.classes, names or None, solution.w[None], *(np.array([x]) for x in figures)
    )
    newer = _changed_objective(settings)
    units = {"units": encode(settings.header.units)} if settings.header.units else {}
    version = 2 if newer or units or settings.norm not in NORMS else 1
    fields = {
        "settings": {key: encode(getattr(settings, key)) for key in (*_FORMAT_1, *newer)},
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
    return scores.to_fields() | units | fields, version


def _changed_objective(settings: Settings) -> list[str]:
    """The settings of the objective that format 1 lacks, where they are not at their defaults."""
    changed = {
        "loss": settings.loss != "hinge",
        "l1_ratio": settings.l1_ratio != 0,
        "monotonic_cst": settings.monotonic_cst is not None,
    }
    return [key for key in changed if changed[key]]


def read_solution(fields: Fields) -> Solution:
    scores = StoredScores.from_fields(fields)
    settings, solve = fields.section("settings"), fields.section("solve")
    fields.require(len(scores.classes) == 2, "classes", "two labels")
    n = solve.value("n_rows", int)
    held = n < 2**23 or 8 * n < available_bytes()
    solve.require(n > 0 and held, "n_rows", "a number of rows whose multipliers fit in memory")
    rows, support = (solve.array(key, "int64").astype(np.intp) for key in ("alpha_rows", "support"))
    for key, indices in (("alpha_rows", rows), ("support", support)):
        solve.require(((indices >= 0) & (indices < n)).all(), key, f"rows from 0 to {n - 1}")
    alpha = np.zeros(n)
    alpha[rows] = solve.array("alpha_values", "float64", len(rows))
    solve.require((alpha[rows] >= 0).all(), "alpha_values", "zero or above")
    names = None if scores.feature_names is None else tuple(scores.feature_names)
    solution = Solution(
        w=scores.weights[0],
        b=float(scores.intercepts[0]),
        classes=scores.classes,
        norm=settings.norm(),
        objective=float(scores.objective[0]),
        alpha=alpha,
        support=support,
        gap=float(scores.gap[0]),
        status=str(scores.status[0]),
        method=solve.value("method", str),
        backend=solve.value("backend", str, NoneType),
        n_iter=int(scores.n_iter[0]),
        solve_time=solve.value("solve_time", float),
        _settings=Settings(
            shape=(n, scores.weights.shape[1]),
            C=settings.value("C", float, NoneType),
            fit_intercept=settings.value("fit_intercept", bool),
            norm=settings.norm(),
            sample_weight=settings.value("sample_weight", np.ndarray, NoneType),
            tol=settings.value("tol", float),
            header=Header(names, fields.units(scores.weights.shape[1])),
            loss=settings.optional("loss", "hinge", str),
            l1_ratio=settings.optional("l1_ratio", 0.0, float),
            monotonic_cst=settings.optional("monotonic_cst", None, np.ndarray),
        ),
        _moves=solve.value("moves", np.ndarray, NoneType),
    )
    check_solution(solution, fields)
    return solution
