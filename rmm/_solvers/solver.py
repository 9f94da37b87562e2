"""What a native solver is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeAlias

from .._certificate.candidate import Candidate
from .._model.problem import Problem
from .._support.budget import Budget

# From a problem, the gap to reach, a budget and perhaps a start, to ever better candidates.
Propose: TypeAlias = Callable[[Problem, float, Budget, Candidate | None], Iterator[Candidate]]


class Solver(ABC):
    """It proposes classifiers one after another, and is stopped once one of them is proved."""

    @abstractmethod
    def takes(self, problem: Problem) -> bool:
        """Whether this solver can, and should, be tried on the problem."""

    @abstractmethod
    def candidates(
        self, problem: Problem, tol: float, budget: Budget, start: Candidate | None
    ) -> Iterator[Candidate]:
        """``start`` is the answer to a similar problem, and may be ignored.

        Its ``alpha`` is all zero if that problem had other rows.
        """
