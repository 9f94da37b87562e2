"""A basis with its training rows: it poses each problem of two classes, and has it solved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._certificate.candidate import Candidate
from ..._data.gate import Header
from ..._model.posing import PosedProblem, pose_placed
from ..._model.sets import CentredSets
from ..._model.solution import Solution
from ..._support.budget import Budget
from ..._support.errors import RMWarning
from ..._support.memory import require_memory
from ..._support.types import Floats

Solved: TypeAlias = tuple[Solution, list[RMWarning]]


class TwoClasses(NamedTuple):
    """One problem on the n training rows."""

    is_positive: np.ndarray  # (n,)
    weights: Floats | None  # (n,): zero for the rows that take no part
    header: Header
    options: dict[str, Any]  # the keywords of ``pose_placed``


class Solver(NamedTuple):
    """The caller's choice of solver, and the limits that it shares with any search."""

    solve: Callable[[PosedProblem, Candidate | None], Solved]  # given a start, or None
    budget: Budget
    progress: bool


class Trainer(ABC):
    @abstractmethod
    def fit(self, task: TwoClasses, solver: Solver, start: Candidate | None) -> tuple[Solved, Any]:
        """The solution, and whatever else was learned, without which its w has no meaning.

        ``start`` is a similar problem's answer, with a multiplier for each training row.
        """

    @abstractmethod
    def pose(self, task: TwoClasses, learned: Any) -> PosedProblem:
        """The problem that ``fit`` solved, for checking its answer."""

    @abstractmethod
    def require_room(self, n_problems: int, pairwise: bool) -> None:
        """Raise ``MemoryError`` now, if the model made of so many answers may not fit."""


@dataclass(frozen=True, eq=False)
class FixedFeatures(Trainer):
    """Every problem has the same features, so only their weights are learned."""

    features: CentredSets

    def fit(self, task: TwoClasses, solver: Solver, start: Candidate | None) -> tuple[Solved, Any]:
        posed = self.pose(task, None)
        n, p = posed.problem.shape
        if start is None or start.w is None or len(start.w) != p:  # folds may differ in their knots
            return solver.solve(posed, None), None
        alpha = start.alpha[posed.caller_rows(np.arange(n))]
        return solver.solve(posed, Candidate(start.w, alpha)), None

    def require_room(self, n_problems: int, pairwise: bool) -> None:
        p = self.features.centres.shape[1]  # each w is held with its problem and with the model
        job = f"Holding {p:,} weights for each of {n_problems:,} scores"
        require_memory(16.0 * n_problems * p, job, "Use fewer features, or merge classes.")

    def pose(self, task: TwoClasses, learned: Any) -> PosedProblem:
        return pose_placed(
            self.features, task.is_positive, task.weights, task.header, **task.options
        )
