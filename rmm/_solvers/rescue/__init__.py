"""Last resorts: mend the best proof or, failing that, solve an easier problem and mend that."""

from __future__ import annotations

from contextlib import suppress

from ..._certificate.judge import judge, judge_weights
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.errors import SolverError
from ..search import Search
from .rebalance import rebalanced
from .restate import restated

_FINER = 0.1  # of ``tol``: an answer must also pay for being that of another problem
_MOST_ROUNDS = 3  # each restates the problem to suit a better classifier than the last


class Rescue:
    """It uses the search's own routes, so a chosen method and back end are still the ones run."""

    def __init__(self, search: Search) -> None:
        self._search, self._source = search, search.routes[0]
        self._proved: list[bool] = []  # each of this round's problems, the closest first

    def run(self) -> bool:
        """Whether a problem with nearly the same optimum was solved and proved."""
        search, incumbent = self._search, self._search.incumbent
        ceiling = None
        for _ in range(_MOST_ROUNDS):
            if incumbent.is_decided or search.budget.exhausted:
                break
            best, self._source = incumbent.best()
            upper = float("inf") if best is None else best.bounds.upper
            if ceiling is not None and not upper < (1 - search.tol) * ceiling:
                break
            ceiling, self._proved = upper, []
            if best is None or not (incumbent.enter(best, self._source) or self._mend(best)):
                self._restate(best)
        return any(self._proved[:1])

    def _restate(self, best: Verdict | None) -> None:
        problem, tol = self._search.problem, self._search.tol
        for candidate in restated(problem, best, self._solve):
            decided = self._search.enter(candidate, self._source)
            if decided or self._mend(judge(problem, candidate, tol)):
                return

    def _solve(self, easier: Problem, any_gap: bool) -> Verdict | None:
        outer = self._search
        if outer.budget.exhausted:
            return None
        inner = Search(easier, outer.routes, outer.tol * _FINER, outer.budget, any_gap)
        with suppress(MemoryError, SolverError):
            inner.run()
        verdict, self._source = inner.incumbent.best()
        self._proved.append(inner.incumbent.is_decided)
        return verdict

    def _mend(self, verdict: Verdict) -> bool:
        problem, incumbent = self._search.problem, self._search.incumbent
        return any(
            incumbent.enter(
                judge_weights(problem, verdict.primal, proof, verdict.tol), self._source
            )
            for proof in rebalanced(verdict)
        )
