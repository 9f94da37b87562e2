"""A primal–dual interior-point method: which of its iterates to judge, and when to stop."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import numpy as np

from ..._certificate.candidate import Candidate
from ..._certificate.judge import judge
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.budget import Budget
from ..._support.memory import require_memory
from ..._support.types import Floats
from ..reductions.scaling import Scaled
from .conic_form import ConicForm
from .steps import PrimalDual, iterates

_AIM = 1e-4  # of ``tol``, since a gap g fixes w only to √g
_FINEST = 1e-13  # a gap that float64 can still show
_ROOMS = (1.0, 1e3, 1e7)  # a jammed run starts again with more slack
_GOOD_ENOUGH = 1e3  # times the aim: a run that gets this far is not started again
_NO_BETTER = 1e-9  # nor is one with this gap, where rounding is what stops it and not a jam
_PATIENCE = 6  # judged iterations without a better gap
_SIGN_FROM = 1e-4  # the scaled duality from which the sign of a hard margin may show
_CONTRAST = 1e3  # the fall in duality over which a vanishing part is told from a small one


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
        return scaled.restore(best.candidate)


class _Best:
    """The best candidate so far. Where rounding spoils every proof, w is chosen on its own."""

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
    for point in iterates(form, room, budget):
        x, z, duality = point
        seen.append((duality, form.balance(x, z)))
        near = duality < 3 * best.goal * form.objective_size(x)
        if not near and not (hard and duality < _SIGN_FROM):
            unjudged.append(point)
            continue
        candidate = form.candidate(x, z, _vanishing(seen))
        verdict, better = best.consider(candidate)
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
