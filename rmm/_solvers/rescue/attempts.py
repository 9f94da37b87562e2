"""Mend the best proof. Failing that, solve a kinder problem, and mend the proofs from that."""

from __future__ import annotations

from contextlib import suppress

from ..._certificate.judge import judge, judge_weights
from ..._certificate.verdict import Verdict
from ..._model.problem import Problem
from ..._support.errors import SolverError
from ..contest import Contest
from .rebalance import rebalanced
from .restate import restated

_FINER = 0.1  # of ``tol``: an answer must also pay for being that of another problem
_MOST_ROUNDS = 3  # each restates the problem to suit a better classifier than the last


class Rescue:
    """It uses the contest's own routes, so a chosen method and back end are still the ones run."""

    def __init__(self, contest: Contest) -> None:
        self._contest, self._source = contest, contest.routes[0]
        self._proved: list[bool] = []  # each of this round's problems, the closest first

    def run(self) -> bool:
        """Whether a problem with nearly the same optimum was solved and proved."""
        contest, standings = self._contest, self._contest.standings
        ceiling = None
        for _ in range(_MOST_ROUNDS):
            if standings.is_decided or contest.budget.exhausted:
                break
            best, self._source = standings.best()
            upper = float("inf") if best is None else best.bounds.upper
            if ceiling is not None and not upper < (1 - contest.tol) * ceiling:
                break
            ceiling, self._proved = upper, []
            if best is None or not (standings.enter(best, self._source) or self._mend(best)):
                self._restate(best)
        return any(self._proved[:1])

    def _restate(self, best: Verdict | None) -> None:
        problem, tol = self._contest.problem, self._contest.tol
        for candidate in restated(problem, best, self._solve):
            decided = self._contest.enter(candidate, self._source)
            if decided or self._mend(judge(problem, candidate, tol)):
                return

    def _solve(self, kinder: Problem, any_gap: bool) -> Verdict | None:
        outer = self._contest
        if outer.budget.exhausted:
            return None
        inner = Contest(kinder, outer.routes, outer.tol * _FINER, outer.budget, any_gap)
        with suppress(MemoryError, SolverError):
            inner.run()
        verdict, self._source = inner.standings.best()
        self._proved.append(inner.standings.is_decided)
        return verdict

    def _mend(self, verdict: Verdict) -> bool:
        problem, standings = self._contest.problem, self._contest.standings
        return any(
            standings.enter(
                judge_weights(problem, verdict.primal, proof, verdict.tol), self._source
            )
            for proof in rebalanced(verdict)
        )
