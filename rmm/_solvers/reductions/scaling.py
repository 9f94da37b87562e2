"""The same problem in better coordinates, and the way back for its candidates."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._model.problem import Problem
from ..._rows.rows import ArrayRows
from ..._support.memory import require_memory
from ..._support.types import Floats


def centre_of(X: Floats) -> Floats:
    """The median of a few rows. A mean would let one huge row cost the others their digits."""
    few = X[:: 1 + len(X) // 32]
    return np.partition(few, len(few) // 2, axis=0)[len(few) // 2]


def without_large_offset(problem: Problem) -> Problem:
    """Dense X centred, if its distance from the origin would otherwise cost digits."""
    X = problem.rows.sample(problem.signs, 32)[1]
    centre = centre_of(X)
    if not (np.abs(centre) > 100 * np.abs(X - centre).max(axis=0)).any():
        return problem
    return replace(problem, rows=ArrayRows(problem.rows.whole() - centre))


@dataclass(frozen=True)
class Scaled:
    """X and eps over one common ``unit``, C to match, and dense X centred under an intercept.

    Scaling columns apart would change the problem. Centring changes only b, which the judge finds.
    """

    problem: Problem
    unit: float
    row_factors: Floats | float = 1.0  # which brought the rows of the constraints to unit length

    @staticmethod
    def of(problem: Problem) -> Scaled:
        X, centre = problem.rows.whole(), None
        if problem.rows.sparse:
            sizes = np.abs(X.data)
        else:
            X = X - (centre := centre_of(X)) if problem.fit_intercept else X
            sizes = np.sqrt(np.einsum("ij,ij->j", X, X) / len(X))
        # The median ignores a few huge columns, and the floor a majority that are rounding noise.
        sizes = sizes[sizes > 1e-12 * sizes.max(initial=0.0)]
        unit = 2.0 ** np.round(np.log2(np.median(sizes))) if len(sizes) else 1.0
        scaled = replace(
            problem,
            rows=ArrayRows(X / unit),
            sets=problem.sets.scaled(1 / unit),
            loss=problem.loss.with_costs(problem.costs * unit**2),
            penalty=problem.penalty.in_units_of(unit),
        )
        if problem.constraints is None:
            return Scaled(scaled, unit)
        constraints, factors = problem.constraints.on_moved(centre, 1 / unit).normalized()
        return Scaled(replace(scaled, constraints=constraints), unit, factors)

    def restore(self, candidate: Candidate) -> Candidate:
        w = None if candidate.w is None else candidate.w / self.unit
        if candidate.multipliers is not None:
            candidate = replace(candidate, multipliers=candidate.multipliers * self.row_factors)
        return replace(candidate.for_objective_times(self.unit**-2), w=w)


def in_row_space(problem: Problem) -> tuple[Problem, Floats]:
    """A wide, round problem in n coordinates, and the basis that turns its weights back."""
    X, (n, p) = problem.rows.whole(), problem.shape
    require_memory(32.0 * n * p, f"A basis for {n:,} rows", "Use fewer rows.")
    Q, R = np.linalg.qr((X - centre_of(X) if problem.fit_intercept else X).T)
    sets = replace(problem.sets, n_features=n)
    return replace(problem, rows=ArrayRows(np.ascontiguousarray(R.T)), sets=sets), Q
