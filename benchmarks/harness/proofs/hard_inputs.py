"""Inputs on which solvers go wrong, each with a right answer that is known.

A result is right, or wrong (a false claim), or no answer (an admitted failure, or a vague error).

python benchmarks/proofs.py hard-inputs --match limit "x = ±1"
"""

from __future__ import annotations

import argparse
import pickle
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from harness.commands import UsageError, positive
from harness.judge import Judge
from harness.proofs.hard_cases import Case, all_cases
from harness.report import Row, progress, tabulate
from harness.solvers import AUTO, Answer
from harness.worker import Worker
from harness.workloads import Instance

GOAL = 1e-6
RIGHT, WRONG, NO_ANSWER = "right", "wrong", "no answer"
_TOY_STEP = 6


def watching_input(
    solve: Callable[[Instance, float], Answer], instance: Instance, tol: float
) -> Answer:
    """Solve, and report it if the caller's X has changed."""
    X = instance.X
    parts = [getattr(X, name) for name in ("indices", "indptr", "coords") if hasattr(X, name)]
    stored = [X] if isinstance(X, np.ndarray) else [X.data, *parts]
    before = pickle.dumps(stored)
    answer = solve(instance, tol)
    return answer if pickle.dumps(stored) == before else Answer("changed its input")


def error_of(case: Case, answer: Answer, judge: Judge) -> float:
    """The relative distance from the closed form, or else from the best proved bound."""
    attained = judge.hear(answer)
    if case.optimum is None or answer.w is None:
        return judge.error(attained)
    # The judge rescales a hard-margin w, but here its length must be right as returned.
    return max(abs(value / case.optimum - 1) for value in (attained, np.linalg.norm(answer.w)))


def mark(case: Case, answer: Answer, judge: Judge | None) -> tuple[str, str]:
    """A grade and its reason. An error must name its cause, and a witness its rows."""
    claim = answer.claim
    if claim == "changed its input":
        return WRONG, claim
    if case.expected == "error":
        if answer.message.startswith(("ValueError", "TypeError")):
            return (RIGHT, "") if case.words in answer.message else (NO_ANSWER, "unclear error")
        if answer.w is not None or claim == "infeasible":
            return WRONG, f"says {claim}"
    if claim in ("error", "capped", "crashed"):
        admitted = case.expected == "honest status" and answer.message.startswith("SolverError")
        return (RIGHT, "admits failure") if admitted else (NO_ANSWER, claim)
    if case.expected == "infeasible" and claim.startswith("infeasible"):
        named = set() if answer.witness is None else set(answer.witness)
        return (RIGHT, "") if named >= set(case.rows) else (NO_ANSWER, "other rows")
    if judge is None or answer.w is None:
        return WRONG if claim in (
            "optimal",
            "infeasible",
            "unbounded",
        ) else NO_ANSWER, f"says {claim}"
    error = error_of(case, answer, judge)
    if error <= GOAL:
        return RIGHT, ""
    reason = f"says {claim}, " + (f"off by {error:.0e}" if error < np.inf else "is not feasible")
    if claim != "optimal":
        return RIGHT if case.expected == "honest status" else NO_ANSWER, reason
    if case.optimum is None and judge.may_be_within(judge.hear(answer), GOAL):
        return NO_ANSWER, "says optimal, unproved"
    return WRONG, reason


def expectation(case: Case) -> str:
    if case.expected != "optimum":
        return case.expected
    return "meets a dual bound" if case.optimum is None else f"‖w‖ = {case.optimum:.7g}"


def grade_of(case: Case, cap: float) -> Row:
    solver = replace(AUTO, solve=partial(watching_input, case.only or AUTO.solve))
    with Worker(case.instance, case.prepare) as worker:
        answer = worker.measure(solver, GOAL, cap + solver.compile_allowance, warm_up=None).answer
    judge = None if case.expected in ("error", "infeasible") else Judge(case.instance)
    grade, reason = mark(case, answer, judge)
    return {
        "Input": case.name,
        "Right result": expectation(case),
        "Grade": grade,
        "Reason": reason,
        "Message": answer.message,
    }


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--match", nargs="+", metavar="TEXT", help="only inputs with it in the name"
    )
    parser.add_argument("--cap", type=positive, default=10.0, help="seconds for one call")


def main(args: argparse.Namespace) -> bool:
    cases = all_cases()
    if args.match:
        cases = [c for c in cases if any(text.lower() in c.name.lower() for text in args.match)]
        if not cases:
            names = "; ".join(case.name for case in all_cases())
            raise UsageError(f"no input matches; there are: {names}")
    elif args.toy:
        cases = cases[1::_TOY_STEP]

    rows = [grade_of(case, args.cap) for case in progress(cases, unit="input")]
    tabulate(args.out, "hard-inputs", rows)
    grades = Counter(row["Grade"] for row in rows)
    print("\n" + ", ".join(f"{grades[grade]} {grade}" for grade in (RIGHT, WRONG, NO_ANSWER)))
    return grades[WRONG] > 0
