"""The one model that every solver and the judge see, validated once."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.gate import Header, admit
from .._data.rows import ArrayRows, Rows
from .._data.validation import (
    LARGEST,
    check_eps,
    check_flag,
    check_positive,
    check_weights,
    encode_labels,
    is_dask,
)
from .._support.memory import require_memory
from .._support.types import Floats, Indices, Matrix
from .solution import Settings
from .uncertainty import Uncertainty


@dataclass(frozen=True)
class Problem:
    """With margins m_i = y_i (x_i·w + b) − h_i(w):

    hard (``costs`` is None): minimise ‖w‖ subject to m_i ≥ 1;
    soft: minimise ½‖w‖² + Σ costs_i max(0, 1 − m_i).
    """

    rows: Rows
    signs: Floats
    sets: Uncertainty
    costs: Floats | None
    fit_intercept: bool

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.shape

    def margins(self, w: Floats, b: float = 0.0) -> Floats:
        """Each row's worst-case margin m_i."""
        margins = self.rows.dot(w) + b
        margins *= self.signs
        margins -= self.sets.reach(w)
        return margins

    def part(self, ids: Indices, block: Matrix | None = None) -> Problem:
        """The problem on some rows, held in memory; ``block`` is those rows, if at hand."""
        return self._on(ArrayRows(self.rows.take(ids) if block is None else block), ids)

    def subset(self, ids: Indices) -> Problem:
        """The problem on some rows, held as X is."""
        return self._on(self.rows.subset(ids), ids)

    def with_eps_times(self, factor: float) -> Problem:
        return replace(self, sets=self.sets.scaled(factor).simplified())

    def _on(self, rows: Rows, ids: Indices) -> Problem:
        costs = None if self.costs is None else self.costs[ids]
        return Problem(rows, self.signs[ids], self.sets.take(ids), costs, self.fit_intercept)


@dataclass(frozen=True)
class Posed:
    """A problem, with what it takes to put its answer in the caller's terms."""

    problem: Problem
    settings: Settings
    classes: np.ndarray
    kept: Indices | None  # the caller's rows that the problem has; None for all

    def caller_rows(self, ids: Indices) -> Indices:
        return ids if self.kept is None else self.kept[ids]


def pose(
    X: Any,
    y: Any,
    eps: Any,
    *,
    C: float | None = None,
    fit_intercept: bool = False,
    norm: str = "l2",
    sample_weight: Any = None,
    tol: float = 1e-6,
) -> Posed:
    """Validate the caller's input. Rows of zero weight are checked, then left out."""
    C = None if C is None or check_positive(C, "C") == np.inf else float(C)
    if C is not None and not 1 / LARGEST <= C <= LARGEST:
        raise ValueError(f"C must lie within 1e±100, not {C:g}. For the hard margin, pass None.")
    fit_intercept = check_flag(fit_intercept, "fit_intercept")
    if check_positive(tol, "tol") >= 1:
        raise ValueError(f"tol is a relative gap, so it must be below 1, not {tol}.")
    table, y, eps, sample_weight = admit(X, y, eps, sample_weight)
    X = table.values
    if any(map(is_dask, (X, y, eps, sample_weight))):
        from .._data.dask_rows import fetch_vectors

        X, y, eps, sample_weight = fetch_vectors(X, y, eps, sample_weight, norm)
    n, p = X.shape
    job = f"Solving for {n:,} rows and {p:,} features"
    require_memory(64.0 * (n + p), job, "Use fewer rows, or drop unused columns.")
    signs, classes = encode_labels(y, n)
    sets = check_eps(eps, (n, p), norm).simplified()
    weights = None if sample_weight is None else check_weights(sample_weight, n).copy()
    kept = None if weights is None or weights.all() else np.flatnonzero(weights)
    if fit_intercept:
        _require_both_classes(signs if kept is None else signs[kept], classes, kept is not None)

    rows: Rows
    if is_dask(X):
        from .._data.dask_rows import DaskRows

        rows = DaskRows.for_problem(X, signs, sets, kept)
    else:
        rows = ArrayRows(X)
    rows.survey()
    costs = None if C is None else np.broadcast_to(C, n) if weights is None else C * weights
    problem = Problem(rows, signs, sets, costs, fit_intercept)
    if kept is not None:
        problem = problem.subset(kept)
        problem.rows.size = rows.size
    settings = Settings((n, p), C, fit_intercept, norm, weights, tol, Header.of(table))
    return Posed(problem, settings, classes, kept)


def _require_both_classes(signs: Floats, classes: np.ndarray, weighted: bool) -> None:
    if signs.min() == signs.max():
        absent = classes.tolist()[int(signs[0] < 0)]
        cause = "sample_weight leaves" if weighted else "y has"
        raise ValueError(
            f"{cause} no row of class {absent!r}, and with one class a free intercept has no "
            "optimum. Include rows of both classes, or pass fit_intercept=False."
        )
