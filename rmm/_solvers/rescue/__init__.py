"""Last resorts: mend the best proof or, failing that, solve an easier problem and mend that."""

from __future__ import annotations

from contextlib import suppress

from ..._certificate.judge import judge, judge_weights
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.errors import SolverError
from ..search import Search, logger
from .rebalance import rebalanced
from .restate import restated

_FINER = 0.1  # of ``tol``: an answer must also pay for being that of another problem
_MOST_ROUNDS = 3  # each restates the problem to suit a better classifier than the last


class Rescue:
    """It keeps to the caller's method and back end."""

    def __init__(self, search: Search) -> None:
        self._search, self._route = search, search.route
        self._proved: list[bool] = []  # whether each easier problem of this round was proved

    def run(self) -> bool:
        """Whether a problem with nearly the same optimum was solved and proved."""
        search, ceiling = self._search, None
        for _ in range(_MOST_ROUNDS):
            if search.is_decided or search.budget.exhausted:
                break
            best, self._route = search.best(), search.route
            upper = float("inf") if best is None else best.bounds.upper
            if ceiling is not None and not upper < (1 - search.tol) * ceiling:
                break
            ceiling, self._proved = upper, []
            if best is not None and (
                search.enter(best, self._route) if best.settled else self._mend(best)
            ):
                break
            for candidate in restated(search.problem, best, self._solve):
                decided = search.offer(candidate, self._route)
                if decided or self._mend(judge(search.problem, candidate, search.tol)):
                    break
        return any(self._proved[:1])

    def _solve(self, easier: Problem, any_gap: bool) -> Verdict | None:
        outer = self._search
        if outer.budget.exhausted:
            return None
        logger.info("Solving again with the columns of X centred and rescaled.")
        tol = outer.tol * _FINER
        inner = Search(easier, outer.method, outer.backend, tol, outer.budget, any_gap)
        with suppress(MemoryError, SolverError):
            inner.run()
        self._route = inner.route if inner.history or inner.is_decided else self._route
        self._proved.append(inner.is_decided)
        return inner.best()

    def _mend(self, verdict: Verdict) -> bool:
        """Whether the verdict decides the problem once its multipliers are corrected."""
        search = self._search
        return any(
            search.enter(
                judge_weights(search.problem, verdict.primal, proof, verdict.tol), self._route
            )
            for proof in rebalanced(verdict)
        )
