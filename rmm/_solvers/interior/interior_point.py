"""A primal–dual interior-point method for any dense problem with a native form."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from operator import itemgetter

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..reductions.scaling import Scaled
from ..witness import sharpened
from . import cone_kernels as cones
from .conic_form import ConicForm
from .polish import polished

_MOST_ITERATIONS = 200
_PATIENCE = 6  # judged iterations without a better gap
_ROOMS = (1.0, 1e3, 1e7)  # a jammed run starts again with more slack

_Ranked = tuple[float, Candidate]
_first = itemgetter(0)


def solve(problem: Problem, tol: float, budget: Budget) -> Candidate:
    """The best iterate. It aims well below ``tol``, since a gap g fixes w only to √g."""
    n, p = problem.shape
    need = 8.0 * n * p * (8 if problem.sets.shared else 20) + 200.0 * min(n, p) ** 2
    job = f"The interior-point method on {n:,} × {p:,} data"
    require_memory(need, job, "Use fewer rows, or ℓ2 radii, which need far less.")
    scaled = Scaled.of(problem)
    with np.errstate(all="ignore"):  # breakdown at the limit of precision is expected, and seen
        return scaled.restore(_best_iterate(scaled.problem, max(tol * 1e-4, 1e-13), budget))


def _best_iterate(problem: Problem, goal: float, budget: Budget) -> Candidate:
    form, found = ConicForm(problem), []
    for room in _ROOMS:
        found.append(_attempt(problem, form, room, goal, budget))
        if found[-1][0] <= max(1e3 * goal, 1e-9) or budget.exhausted:
            break
        form.careful = True
    return min(found, key=_first)[1]


def _attempt(
    problem: Problem, form: ConicForm, room: float, goal: float, budget: Budget
) -> _Ranked:
    """Judging costs as much as an iteration, so it waits until the end is near."""
    hard = problem.loss.hard
    polish = not hard and problem.is_round
    unjudged: deque[Candidate] = deque(maxlen=_PATIENCE)
    judged: list[_Ranked] = []
    waited = 0
    for count, (x, z, duality) in enumerate(_iterates(form, room, budget)):
        candidate = form.candidate(x, z)
        objective = abs(0.5 * (form.P * x) @ x + form.c @ x)
        near = duality < (1e-7 if polish else 3 * goal) * objective
        if not near and not (hard and duality < 1e-4):
            unjudged.append(candidate)
            continue
        verdict = judge(problem, candidate, goal)
        others: Iterable[Candidate] = ()
        if hard and verdict.w is None and duality < 1e-9 and count % 3 == 0:
            others = sharpened(problem, candidate)
        elif polish:
            others = polished(problem, candidate, verdict)
        ranked = [(_rank(verdict), candidate)]
        ranked += [(_rank(judge(problem, other, goal)), other) for other in others]
        waited += near
        if not judged or min(ranked, key=_first)[0] <= judged[0][0]:
            judged, waited = [min(ranked, key=_first)], waited * (verdict.w is None)
        if judged[0][0] <= goal:
            return judged[0]
        if waited > _PATIENCE:
            break
    judged += [(_rank(judge(problem, other, goal)), other) for other in reversed(unjudged)]
    return min(judged, key=_first)


def _rank(verdict: Verdict) -> float:
    return -1.0 if verdict.infeasible else verdict.nominal_gap


def _iterates(
    form: ConicForm, room: float, budget: Budget
) -> Iterator[tuple[Floats, Floats, float]]:
    """Mehrotra's predictor–corrector steps: (x, z, s·z), from the starting point on."""
    x, s, z = form.start(room)
    steps: deque[float] = deque([1.0], maxlen=10)
    flat, dim = form.flat, form.dim
    # Each product s∘z keeps its starting share, so rows of any cost begin on the central path.
    shares = np.concatenate([s[:flat] * z[:flat], s[flat::dim] * z[flat::dim]]) / (s @ z)
    for _ in range(_MOST_ITERATIONS):
        duality = float(s @ z)
        yield x, z, duality
        if budget.exhausted or not duality > 0:
            return
        budget.spend()
        try:
            newton = _Newton(form, x, s, z)
        except np.linalg.LinAlgError:
            return
        _, ds, dz, step = newton.direction(-z, refine=False)
        step = min(1.0, step)
        centring = float(np.clip((s + step * ds) @ (z + step * dz) / duality, 0, 1)) ** 3
        aim = cones.corrector(newton.q, newton.k, s, z, ds, dz, centring * duality * shares, dim)
        dx, ds, dz, step = newton.direction(aim, refine=True)
        if step < 0.1:  # the second-order term misled: just recentre
            aim = cones.corrector(newton.q, newton.k, s, z, 0 * s, 0 * z, duality * shares / 2, dim)
            dx, ds, dz, step = newton.direction(aim, refine=True)
        step = min(1.0, 0.99 * step)
        steps.append(step)
        if not (step > 1e-8 and sum(steps) > 0.4 and np.isfinite(dx @ dx + ds @ dz)):
            return
        x, s, z = x + step * dx, s + step * ds, z + step * dz


class _Newton:
    """The Newton system at one iterate."""

    def __init__(self, form: ConicForm, x: Floats, s: Floats, z: Floats) -> None:
        self._form, self._s, self._z = form, s, z
        self.q, self.k = cones.scaling(s, z, form.flat, form.dim)
        self._solve = form.newton_system(self.q, self.k)
        self._gradient = form.P * x + form.c
        self._drift = form.apply(x) - form.h - s
        self._weighted_drift = self._weigh(self._drift)

    def direction(self, aim: Floats, refine: bool) -> tuple[Floats, Floats, Floats, float]:
        """(dx, ds, dz) with dz = aim − W⁻²ds, and the longest step along them."""
        form = self._form
        dx, ds, dz = np.zeros(len(form.P)), self._drift, aim - self._weighted_drift
        first = np.inf
        for round_ in range(4 if refine else 1):
            residual = form.adjoint(self._z + dz) - self._gradient - form.P * dx
            change = self._solve(residual)
            energy = abs(float(change @ residual))
            if round_ and not 1e-22 * first < energy < first:
                break
            moved = form.apply(change)
            dx, ds, dz = dx + change, ds + moved, dz - self._weigh(moved)
            if round_ and energy < 1e-12 * first:
                break
            first = first if round_ else energy
        step = min(
            cones.longest_step(self._s, ds, form.flat, form.dim),
            cones.longest_step(self._z, dz, form.flat, form.dim),
        )
        return dx, ds, dz, step

    def _weigh(self, vector: Floats) -> Floats:
        return cones.weigh(self.q, self.k, vector, self._form.flat, self._form.dim)
