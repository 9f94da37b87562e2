"""Solve every problem of a design, and keep what it takes to check the answers again."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from .._api.solve import budget_of, solve_posed
from .._api.verify import Certificate, verify_posed
from .._certificate.candidate import Candidate, spread
from .._maps import Chain
from .._maps.bases.trainer import Solved, Solver
from .._model.posing import PosedProblem
from .._model.solution import Solution
from .._support.budget import Budget
from .._support.errors import ConstantClassifierWarning, InfeasibleError, RMWarning, SolverError
from .._support.messages import Message
from .._support.types import Floats, Indices
from .design import Design, Prepared
from .enlarged import about_enlarged_sets
from .multiclass import OneVsOneReduction, Task
from .parallel import in_parallel


@dataclass(frozen=True, eq=False)
class Answer:
    """A solution without its zero multipliers, which would make a fitted model as long as X."""

    w: Floats
    b: float
    rows: Indices
    multipliers: Floats
    n_rows: int
    _moves: Floats | None
    figures: dict[str, Any]  # the objective, the gap, the status and n_iter
    learned: Any = None  # the ``VotingRules`` that w weighs, if any
    constraint_multipliers: tuple[Floats, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "found" in state:  # its name in release 0.3
            state["learned"] = state.pop("found")
        vars(self).update(state)

    @staticmethod
    def of(solution: Solution, learned: Any) -> Answer:
        rows, n = np.flatnonzero(solution.alpha != 0), len(solution.alpha)  # a mask is quicker
        figures = {name: getattr(solution, name) for name in _UNSOLVED}
        proof = rows, solution.alpha[rows], n, solution._moves
        return Answer(
            solution.w, solution.b, *proof, figures, learned, solution.constraint_multipliers
        )

    @property
    def alpha(self) -> Floats:
        return spread(self.rows, self.multipliers, self.n_rows)

    def without_multipliers(self) -> Answer:
        """They show which rows are in a pair of classes, and each row's margin and error bars."""
        return replace(self, rows=np.zeros(0, np.intp), multipliers=np.zeros(0), _moves=None)

    def check(self, posed: PosedProblem) -> Certificate:
        """If the multipliers were left out, a solver proposes others. It is not trusted."""
        answer: Any = self  # ``verify_posed`` reads only what an Answer shares with a Solution
        proof = verify_posed(answer, posed)
        if self.learned and self.learned.limit and proof.status != "invalid":
            # Rules that the search never reached might have brought the objective near 0.
            return replace(proof, status="inaccurate", lower=0.0, gap=1.0)
        for share in _SHARES_OF_TOL if not len(self.rows) else ():
            if proof.status != "inaccurate":
                break
            with suppress(InfeasibleError, SolverError):
                proof = verify_posed(self._with_new_multipliers(posed, share), posed)
        return proof

    def _with_new_multipliers(self, posed: PosedProblem, share_of_tol: float) -> Any:
        settings = replace(posed.settings, tol=share_of_tol * posed.settings.tol)
        # A solve that met a limit is given no more iterations than it had.
        is_proved = self.figures["status"] == "optimal"
        budget = Budget(None if is_proved else max(self.figures["n_iter"], 1))
        again = Answer.of(solve_posed(replace(posed, settings=settings), budget)[0], None)
        return replace(again, w=self.w, b=self.b)


# Where all rows of positive weight are on one side, a constant has no loss and needs no solver.
_UNSOLVED = {"objective": 0.0, "gap": 0.0, "status": "optimal", "n_iter": 0}
# The same solve usually gives the same multipliers. Any others must be better, to leave room for w.
_SHARES_OF_TOL = (1, 1e-3)


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design
    C: float | None
    answers: dict[Task, Answer]
    n_rows: int

    def figure(self, name: str) -> np.ndarray:
        """One entry for each row of the weights."""
        figures = [_UNSOLVED[name]] * self.design.reduction.n_rows
        for task, answer in self.answers.items():
            figures[task.row] = answer.figures[name]
        return np.array(figures)

    def model(self) -> tuple[Chain, Floats, Floats]:
        """The shortest chain that predicts, with its weights and intercepts."""
        design, reduction = self.design, self.design.reduction
        by_score = {task.row: (answer.w, answer.learned) for task, answer in self.answers.items()}
        basis, weights = design.basis.gather(by_score, reduction.n_rows, design.chain.n_columns)
        if not isinstance(reduction, OneVsOneReduction):
            weights = np.asarray(weights)
        intercepts = np.zeros(reduction.n_rows)
        for task, answer in self.answers.items():
            intercepts[task.row] = answer.b
        if design.scaling is not None:
            weights, intercepts = design.scaling.undone(weights, intercepts)
        if len(reduction.present) < len(reduction.classes):
            reduction.rule_out_the_absent(weights, intercepts)
        return *replace(design.chain, basis=basis).folded(weights), intercepts

    def check(self, prepared: Prepared) -> list[Certificate]:
        return [
            answer.check(prepared.trainer.pose(prepared.two_classes(task, self.C), answer.learned))
            for task, answer in self.answers.items()
        ]

    def without_multipliers(self) -> Fit:
        answers = {task: answer.without_multipliers() for task, answer in self.answers.items()}
        return replace(self, answers=answers)


def solve_all(
    model: Any,
    prepared: Prepared,
    C: float | None,
    starts: Mapping[Task, Answer] | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> tuple[Fit, list[RMWarning]]:
    """The fit, and its warnings for the caller to give or to drop."""
    reduction, starts = prepared.design.reduction, starts or {}
    tasks = reduction.tasks
    prepared.trainer.require_room(len(tasks), isinstance(reduction, OneVsOneReduction))
    options = {key: getattr(model, key) for key in ("method", "backend", "max_iter", "time_limit")}
    alone = len(tasks) == 1  # the bar then follows the iterations of that one problem
    jobs = [(prepared, task, C, starts.get(task), options, progress and alone) for task in tasks]
    serial = n_jobs is None or alone or prepared.streamed
    running = in_parallel(_solve, jobs, 1 if serial else n_jobs)
    if progress and not alone:
        running = tqdm(running, desc="Fitting", total=len(jobs), unit="problem")
    outcomes = dict(zip(tasks, list(running), strict=True))
    cautions: list[RMWarning] = []
    constant: dict[Task, RMWarning] = {}
    for task, (_, task_cautions) in outcomes.items():
        for caution in task_cautions:
            if isinstance(caution, ConstantClassifierWarning):
                constant[task] = caution
            else:
                cautions.append(type(caution)(Message(reduction.prefix(task), caution)))
    if constant:
        cautions.append(reduction.on_constant(constant))
    answers = {task: answer for task, (answer, _) in outcomes.items()}
    return Fit(prepared.design, C, answers, len(prepared.indices)), cautions


def _solve(
    prepared: Prepared,
    task: Task,
    C: float | None,
    earlier: Answer | None,
    options: dict[str, Any],
    progress: bool,
) -> tuple[Answer, list[RMWarning]]:
    def solve(posed: PosedProblem, start: Candidate | None) -> Solved:
        return solve_posed(posed, budget, options["method"], options["backend"], start)

    start = None if earlier is None else Candidate(np.array(earlier.w), earlier.alpha)
    try:
        with budget_of(options["max_iter"], options["time_limit"], progress) as budget:
            problem, solver = prepared.two_classes(task, C), Solver(solve, budget, progress)
            (solution, cautions), learned = prepared.trainer.fit(problem, solver, start)
    except (InfeasibleError, SolverError) as error:
        if isinstance(error, InfeasibleError) and prepared.enlargement:
            error.args = (about_enlarged_sets(error, prepared.enlargement),)
        error.args = (Message(prepared.design.reduction.prefix(task), error),)
        raise
    return Answer.of(solution, learned), cautions
