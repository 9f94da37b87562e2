"""Mehrotra's predictor–corrector steps along the central path, and when to stop."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..infeasibility import sharpened
from ..reductions.scaling import Scaled
from .cones import Scaling
from .conic_form import ConicForm
from .finish import finished

_AIM = 1e-4  # of ``tol``, since a gap g fixes w only to √g
_FINEST = 1e-13  # a gap that float64 can still show
_ROOMS = (1.0, 1e3, 1e7)  # a jammed run starts again with more slack
_GOOD_ENOUGH = 1e3  # times the aim: a run that gets this far is not started again
_NO_BETTER = 1e-9  # nor is one with this gap, where rounding is what stops it and not a jam
_PATIENCE = 6  # judged iterations without a better gap
_SIGN_FROM = 1e-4  # the scaled duality from which the sign of a hard margin may show
_CERTIFICATE_FROM = 1e-9  # and from which its multipliers may prove that there is none
_FINISH_FROM = 1e-8  # the gap from which an iterate shows which rows lie on the margin
_CONTRAST = 1e3  # the fall in duality over which a vanishing part is told from a small one
_MOST_ITERATIONS = 200
_TO_BOUNDARY = 0.99  # the share of the longest possible step that is taken
_SHORT_STEP = 0.1  # a corrected step below this was misled by its second-order term
_NO_STEP = 1e-8  # one step as short as this shows that the factorisation has broken down
_JAMMED = 0.4  # ten steps in a row that sum to less than this are getting nowhere
_MOST_REFINEMENTS = 3
# Shares of a direction's energy: a correction this small ends the refinement, or is only noise.
_REFINED, _NOISE = 1e-12, 1e-22


def solve(problem: Problem, tol: float, budget: Budget) -> Candidate:
    """The best iterate."""
    (n, p), axes = problem.shape, problem.sets.axes
    copies = 8 if axes.shared else 20 if axes.diagonal else 20 + 4 * p
    job = f"The interior-point method on {n:,} × {p:,} data"
    need = 8.0 * n * p * copies + 200.0 * min(n, p) ** 2
    require_memory(need, job, "Use fewer rows, or ℓ2 radii, which need far less.")
    scaled = Scaled.of(problem)
    with np.errstate(all="ignore"):  # breakdown at the limit of precision is expected, and seen
        form, best = ConicForm(scaled.problem), _Best(scaled.problem, max(tol * _AIM, _FINEST))
        for room in _ROOMS:
            _attempt(form, room, best, budget)
            if best.gap <= max(_GOOD_ENOUGH * best.goal, _NO_BETTER) or budget.exhausted:
                break
            form.careful = True
        can_finish = problem.is_round and not problem.loss.smooth and 0 < best.gap < _FINISH_FROM
        if can_finish and (exact := finished(scaled.problem, best.verdict)) is not None:
            best.consider(exact)
        return scaled.restore(best.candidate)


class _Best:
    """The best candidate so far. Where rounding spoils every proof, w is chosen on its own."""

    verdict: Verdict  # on the candidate of least gap

    def __init__(self, problem: Problem, goal: float) -> None:
        self.problem, self.goal, self.gap, self._upper = problem, goal, np.inf, np.inf
        self._whole: Candidate | None = None
        self._w: Floats | None = None

    @property
    def candidate(self) -> Candidate:
        assert self._whole is not None
        proved = self.gap <= _GOOD_ENOUGH * self.goal or self._w is None
        return self._whole if proved else replace(self._whole, w=self._w)

    def consider(self, candidate: Candidate) -> tuple[Verdict, bool]:
        """The verdict on a candidate, and whether it brings any progress."""
        verdict = judge(self.problem, candidate, self.goal)
        gap, better = -1.0 if verdict.infeasible else verdict.nominal_gap, False
        if self._whole is None or gap <= self.gap:
            better, self.gap, self._whole = gap < self.gap, gap, candidate
            self.verdict = verdict
        if verdict.primal is not None and verdict.primal.nominal < self._upper:
            better |= verdict.primal.nominal < self._upper * (1 - self.goal)
            self._upper, self._w = verdict.primal.nominal, candidate.w
        return verdict, better


def _attempt(form: ConicForm, room: float, best: _Best, budget: Budget) -> None:
    """Judging costs as much as an iteration, so it waits until the end is near."""
    hard = best.problem.loss.hard
    unjudged: deque[PrimalDual] = deque(maxlen=_PATIENCE)
    seen: list[tuple[float, Floats]] = []
    waited = 0
    for count, point in enumerate(iterates(form, room, budget)):
        x, z, duality = point
        seen.append((duality, form.balance(x, z)))
        near = duality < 3 * best.goal * form.objective_size(x)
        if not near and not (hard and duality < _SIGN_FROM):
            unjudged.append(point)
            continue
        candidate = form.candidate(x, z, _vanishing(seen))
        verdict, better = best.consider(candidate)
        if hard and verdict.w is None and duality < _CERTIFICATE_FROM and count % 3 == 0:
            for proof in sharpened(best.problem, candidate):
                best.consider(proof)
        if best.gap <= best.goal:
            return
        waited = 0 if better and verdict.w is not None else waited + near
        if waited > _PATIENCE:
            break
    if not best.gap <= _GOOD_ENOUGH * best.goal:
        # Exact zeros are given up only here, where they may be what stands in the way.
        for x, z, _ in (point, *reversed(unjudged)):
            best.consider(form.candidate(x, z))


def _vanishing(seen: list[tuple[float, Floats]]) -> np.ndarray | None:
    """The bounded parts that are heading for zero, from each iterate's duality and balance.

    Of a part and its multiplier, one falls with the duality and the other settles. Seeing which
    (Tapia's indicator) needs no threshold on sizes, so it works for columns in any units.
    """
    duality, balance = seen[-1]
    if not len(balance):
        return None
    before, earlier = next((s for s in reversed(seen) if s[0] > _CONTRAST * duality), seen[0])
    return balance < earlier * np.sqrt(duality / before)


class PrimalDual(NamedTuple):
    x: Floats
    z: Floats
    duality: float  # s·z, which is the duality gap once the iterate is feasible


def iterates(form: ConicForm, room: float, budget: Budget) -> Iterator[PrimalDual]:
    """From the starting point on, until the steps break down or the caller has seen enough."""
    x, s, z = form.start(room)
    steps: deque[float] = deque([1.0], maxlen=10)
    flat, dim = form.flat, form.dim
    # Each product s∘z keeps its starting share, so rows of any cost begin on the central path.
    shares = np.concatenate([s[:flat] * z[:flat], s[flat::dim] * z[flat::dim]]) / (s @ z)
    for _ in range(_MOST_ITERATIONS):
        duality = float(s @ z)
        form.linearise(x, z)
        yield PrimalDual(x, z, duality)
        if budget.exhausted or not duality > 0:
            return
        budget.spend()
        try:
            newton = _Newton(form, x, s, z)
        except np.linalg.LinAlgError:
            return
        _, ds, dz, step = newton.direction(-z, refinements=0)
        step = min(1.0, step)
        centring = min(1.0, max(0.0, float((s + step * ds) @ (z + step * dz)) / duality)) ** 3
        aim = newton.scaling.corrector(ds, dz, centring * duality * shares)
        dx, ds, dz, step = newton.direction(aim)
        if step < _SHORT_STEP:  # just recentre
            aim = newton.scaling.corrector(0 * s, 0 * z, duality * shares / 2)
            dx, ds, dz, step = newton.direction(aim)
        steps.append(step := min(1.0, _TO_BOUNDARY * step))
        if not (step > _NO_STEP and sum(steps) > _JAMMED and np.isfinite(dx @ dx + ds @ dz)):
            return
        x, s, z = x + step * dx, s + step * ds, z + step * dz


class _Newton:
    """The Newton system at one iterate."""

    def __init__(self, form: ConicForm, x: Floats, s: Floats, z: Floats) -> None:
        self._form, self._z = form, z
        self.scaling = Scaling(s, z, form.flat, form.dim)
        unrestricted = form.newton_system(self.scaling.q, self.scaling.k)
        self._solve, self._onto_equalities = form.equalities.restrict(unrestricted, x)
        self._gradient = form.P * x + form.c
        self._drift = form.apply(x) - form.h - s
        self._weighted_drift = self.scaling.weigh(self._drift)

    def direction(
        self, aim: Floats, refinements: int = _MOST_REFINEMENTS
    ) -> tuple[Floats, Floats, Floats, float]:
        """(dx, ds, dz) with dz = aim − W⁻²ds, and the longest step along them."""
        form, dz = self._form, aim - self._weighted_drift
        residual = form.adjoint(self._z + dz) - self._gradient
        dx = self._solve(residual) + self._onto_equalities
        moved = form.apply(dx)
        ds, dz, first = (
            self._drift + moved,
            dz - self.scaling.weigh(moved),
            abs(float(dx @ residual)),
        )
        for _ in range(refinements):
            residual = form.adjoint(self._z + dz) - self._gradient - form.P * dx
            change = self._solve(residual)
            energy = abs(float(change @ residual))
            if not _NOISE * first < energy < first:
                break
            moved = form.apply(change)
            dx, ds, dz = dx + change, ds + moved, dz - self.scaling.weigh(moved)
            if energy < _REFINED * first:
                break
        return dx, ds, dz, self.scaling.longest_step(ds, dz)
