"""The soft margin on many rows: a smoothed problem finds the few near the hinge, to be solved."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.fitting import constant
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..coordinate_ascent.finish import core_size, finished
from ..coordinate_ascent.primal_map import has_primal_map
from ..interior_point import solve_whole
from ..reductions import working_rows
from ..reductions.starts import THINNING, sample_of, usable
from .path import Path
from .projection import projected
from .quadratic import typical_curvature
from .sweep import Point

_STRIDE, _FURTHEST = 1.2, 8.0  # in rescaling a start: one that is further off is no help
_MOST_STEPS = 80
_NARROWEST = 1e-3  # of a band that only leads to a start
_DOUBTFUL = 0.05  # a sample's ties, or its w = 0, need not be those of all the rows
_RETRY = 20  # an exact finish that failed is tried again from a band this many times narrower
_PATIENCE = 9  # steps on streamed rows, after which any band that can be held is tried
_WORST_CONDITION = 5  # C‖x‖²p/n: beyond this, pivots were measured to need too many rounds
_SPARE_ROWS = 400  # beyond 2p: more rows than this to pivot on are too many
_LEAST_EFFORT, _EFFORT_PER_GRAM = 2e7, 8  # multiplications, about an interior-point solve's time
_WIDEST = 1.5  # at w = 0 every row is then in the band


def solve(
    problem: Problem, tol: float, budget: Budget, start: Candidate | None
) -> Iterator[Candidate]:
    n, p = problem.shape
    require_memory(64.0 * p * p, f"A Hessian of {p:,} features", "Use the default method.")
    size, most = 4 * p + 100 + n // 200, n
    if streamed := problem.rows.streamed:  # a pass costs more than a large band does
        size = max(3 * p + 100, min(n // 4, problem.rows.capacity // 4))
        most = max(4 * size, problem.rows.capacity)
    pivots = not (streamed or problem.constraints)
    pivots = pivots and typical_curvature(problem)[0] * p * p <= _WORST_CONDITION * n
    point, width = _from_earlier(problem, start) or _from_sample(problem, budget)
    path, tried = Path(problem, point, width, tol), np.inf

    def finish(rows: int, by_pivots: bool) -> Iterator[Candidate]:
        exact = partial(_solve_band, by_pivots=by_pivots, tol=tol, budget=budget)
        start = path.candidate()
        return working_rows.solve_soft(problem, start, path.margins, rows, most, exact, budget)

    for count in range(_MOST_STEPS):
        if budget.exhausted or path.width < 1e-12:
            break
        budget.spend()
        if not path.step():
            break
        if (streamed or path.is_sharp or not path.gains) and path.gap < tol / 2:
            yield path.candidate()
        room = most if streamed and count >= _PATIENCE else size
        if path.width < tried / _RETRY and (wanted := 2 * path.undecided()) <= room:
            yield from finish(max(size, 2 * wanted // 3), pivots and tried == np.inf)
            tried = path.width
    yield path.candidate()
    if tried == np.inf:
        yield from finish(size, by_pivots=False)


def _solve_band(
    part: Problem, start: Candidate, by_pivots: bool, tol: float, budget: Budget
) -> Candidate:
    """Pivots from the path's α usually beat the interior-point method, which starts cold."""
    assert start.w is not None
    n, p = part.shape
    if by_pivots and has_primal_map(part) and core_size(part, start.alpha) <= 2 * p + _SPARE_ROWS:
        effort = _LEAST_EFFORT + _EFFORT_PER_GRAM * n * p * p
        for candidate in finished(part, start.alpha, part.best_intercept(start.w), effort, budget):
            return candidate
    return solve_whole(part, tol, budget)


def _from_sample(problem: Problem, budget: Budget) -> tuple[Point, float]:
    """Where a sample's path ends, with the band as wide as the sample's noise."""
    n, p = problem.shape
    if n < THINNING * (10 * p + 100) and not problem.rows.streamed:
        least = projected(problem, np.zeros(p), np.zeros(p + 1), np.eye(p + 1))
        return Point.of(problem, least[:p], least[p]), _WIDEST
    sample = sample_of(problem)[1]
    path = Path(sample, *_from_sample(sample, budget), 0.0)
    for _ in range(_MOST_STEPS // 4):
        if budget.exhausted or path.width < _NARROWEST:
            break
        if path.settled and path.undecided() <= 10 * p + 50:
            break
        budget.spend()
        before = path.point, path.width
        if not path.step():
            break
        if path.width < _DOUBTFUL and (path.is_tied or not path.gains):
            return before
    noise = float(np.sqrt(p * path.width / max(path.undecided(), 1)))
    return path.point, min(_WIDEST, max(path.width, noise))


def _from_earlier(problem: Problem, start: Candidate | None) -> tuple[Point, float] | None:
    """The best multiple of an earlier classifier, with a band that holds enough rows to steer."""
    if (w := usable(problem, start)) is None or problem.rows.streamed or problem.constraints:
        return None  # a sample is then nearer, or a multiple would break the constraints
    (n, p), b = problem.shape, problem.best_intercept(w)
    margins = problem.margins(w, b)

    def value(scale: float) -> float:
        return problem.loss.objective(problem.penalty, scale * w, scale * margins)

    scale, best = 1.0, value(1.0)
    for factor in (_STRIDE, 1 / _STRIDE):
        while _FURTHEST > scale > 1 / _FURTHEST and (trial := value(scale * factor)) < best:
            scale, best = scale * factor, trial
    if not _FURTHEST > scale > 1 / _FURTHEST or not best < constant(problem).nominal:
        return None
    count = min(n - 1, 4 * p + n // 50)
    width = float(np.partition(np.abs(scale * margins - 1), count)[count])
    width += abs(float(np.log(scale))) / 10  # a change of scale comes with one of direction
    return Point.of(problem, scale * w, scale * b), min(_WIDEST, max(width, _NARROWEST))
