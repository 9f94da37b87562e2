"""Solve every problem of a design, and keep what it takes to check the answers again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from .._api.solve import budget_of, solve_posed
from .._api.verify import Certificate, certify
from .._certificate.candidate import Candidate, spread
from .._maps import Chain
from .._maps.rule_search.search import Found
from .._model.posing import PosedProblem
from .._model.solution import Solution
from .._support.errors import ConstantClassifierWarning, InfeasibleError, RMWarning, SolverError
from .._support.types import Floats, Indices
from .design import Design, Prepared
from .growing import NO_RULE, Growing, gathered
from .multiclass import Task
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
    found: Found | None = None  # the rules that w weighs, if the problem has its own

    @staticmethod
    def of(solution: Solution, found: Found | None) -> Answer:
        rows, n = np.flatnonzero(solution.alpha), len(solution.alpha)
        figures = {name: getattr(solution, name) for name in _UNSOLVED}
        proof = rows, solution.alpha[rows], n, solution._moves
        return Answer(solution.w, solution.b, *proof, figures, found)

    @property
    def alpha(self) -> Floats:
        return spread(self.rows, self.multipliers, self.n_rows)

    def as_start(self, posed: PosedProblem) -> Candidate | None:
        n, p = posed.problem.shape
        if len(self.w) != p:  # another fold may have fewer knots
            return None
        return Candidate(np.array(self.w), self.alpha[posed.caller_rows(np.arange(n))])


# Where all rows of positive weight are on one side, a constant has no loss and needs no solver.
_UNSOLVED = {"objective": 0.0, "gap": 0.0, "status": "optimal", "n_iter": 0}


@dataclass(frozen=True, eq=False)
class Fit:
    design: Design
    C: float | None
    answers: dict[Task, Answer]
    n_rows: int

    def figure(self, name: str) -> np.ndarray:
        """One entry for each row of the weights."""
        found = {task.row: answer.figures[name] for task, answer in self.answers.items()}
        return np.array(
            [found.get(k, _UNSOLVED[name]) for k in range(self.design.reduction.n_rows)]
        )

    def model(self) -> tuple[Chain, Floats, Floats]:
        """The shortest chain that predicts, with its weights and intercepts."""
        design, reduction = self.design, self.design.reduction
        chain, intercepts = design.chain, np.zeros(reduction.n_rows)
        weights, grown = np.zeros((reduction.n_rows, chain.width)), {}
        for task, answer in self.answers.items():
            intercepts[task.row] = answer.b
            if answer.found is None:
                weights[task.row] = answer.w
            else:
                grown[task.row] = answer.found, answer.w
        if grown:
            chain, weights = gathered(chain, reduction.n_rows, grown)
        if design.scaling is not None:
            weights, intercepts = design.scaling.undone(weights, intercepts)
        if len(reduction.present) < len(reduction.classes):
            reduction.rule_out_the_absent(weights, intercepts)
        return *chain.folded(weights), intercepts

    def check(self, prepared: Prepared | Growing) -> list[Certificate]:
        answers: Any = self.answers  # ``certify`` reads only what an Answer shares with a Solution
        return [
            certify(own, prepared.pose(task, self.C, own.found)) for task, own in answers.items()
        ]


def solve_all(
    model: Any,
    prepared: Prepared | Growing,
    C: float | None,
    starts: Mapping[Task, Answer] | None = None,
    *,
    n_jobs: int | None = None,
    progress: bool = False,
) -> tuple[Fit, list[RMWarning]]:
    """The fit, and its warnings for the caller to give or to drop."""
    reduction, starts = prepared.design.reduction, starts or {}
    tasks = reduction.tasks
    options = {key: getattr(model, key) for key in ("method", "backend", "max_iter", "time_limit")}
    alone = len(tasks) == 1  # the bar then follows the iterations of that one problem
    jobs = [(prepared, each, C, starts.get(each), options, progress and alone) for each in tasks]
    serial = n_jobs is None or alone or prepared.streamed
    running = in_parallel(_solve, jobs, 1 if serial else n_jobs)
    if progress and not alone:
        running = tqdm(running, desc="Fitting", total=len(jobs), unit="problem")
    outcomes = dict(zip(tasks, list(running), strict=True))
    cautions: list[RMWarning] = []
    constant: dict[Task, RMWarning] = {}
    for task, (_, own) in outcomes.items():
        for caution in own:
            if isinstance(caution, ConstantClassifierWarning):
                constant[task] = caution
            else:
                cautions.append(type(caution)(f"{reduction.prefix(task)}{caution}"))
    if constant:
        cautions.append(reduction.on_constant(constant))
    answers = {task: answer for task, (answer, _) in outcomes.items()}
    return Fit(prepared.design, C, answers, len(prepared.indices)), cautions


def _solve(
    prepared: Prepared | Growing,
    task: Task,
    C: float | None,
    start: Answer | None,
    options: dict[str, Any],
    progress: bool,
) -> tuple[Answer, list[RMWarning]]:
    try:
        with budget_of(options["max_iter"], options["time_limit"], progress) as budget:
            if isinstance(prepared, Growing):
                found, posed, first = prepared.search(task, C, budget, progress)
            else:
                found, posed = None, prepared.pose(task, C)
                first = None if start is None else start.as_start(posed)
            solution, cautions = solve_posed(
                posed, budget, options["method"], options["backend"], first
            )
    except (InfeasibleError, SolverError) as error:
        error.args = (f"{prepared.design.reduction.prefix(task)}{error}",)
        raise
    if found is not None and not solution.w.any() and solution.status == "optimal":
        cautions = [ConstantClassifierWarning(NO_RULE)]
    return Answer.of(solution, found), cautions
