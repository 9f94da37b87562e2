"""A rule as an expression for pandas, without the conditions that its others imply."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from .._maps.encoding import IS_MISSING, NUMBER
from .formulas import Formula
from .inputs import categories_of
from .spelling import Spelling, literal

_SLACK = 1e-9  # of a cut, so that no condition is dropped which rounding could make count


class Condition(NamedTuple):
    formula: Formula
    side: int  # +1 for >, and −1 for ≤
    cut: float

    def holds(self, value: float) -> bool:
        return (value > self.cut) == (self.side > 0)


def needed(conditions: list[Condition], spelling: Spelling) -> list[Condition]:
    """A condition is implied if no row can meet the others and fail it."""
    kept = list(conditions)
    for condition in reversed(conditions):
        others = list(kept)
        others.remove(condition)
        if others and not _can_hold([*others, condition._replace(side=-condition.side)], spelling):
            kept = others
    return kept


def expression(conditions: list[Condition], spelling: Spelling) -> str:
    """A gap in a number meets a threshold if the column's median does."""
    thresholds, known = defaultdict(list), set()
    for condition in conditions:
        if (formula := condition.formula).source is not None and formula.code == NUMBER:
            thresholds[formula.source].append(condition)
        elif formula.code == IS_MISSING and condition.side < 0:
            known.add(formula.source)
    clauses: list[list[str]] = []  # a row meets the rule if it passes one test of each
    for condition in conditions:
        (formula, side, cut), at = condition, condition.formula.source
        if at is None:
            clauses.append([_compared(formula.text, side, cut)])
        elif formula.code == NUMBER:
            clauses += _on_number(at, condition, thresholds[at], at in known, spelling)
        elif formula.code != IS_MISSING:
            category = (categories_of(spelling.fitted, at) or [])[formula.code]
            clauses.append([spelling.in_category(at, category, side > 0)])
        elif side > 0:
            clauses.append(spelling.is_missing(at))
        elif at not in thresholds:  # or else those leave out the gaps
            clauses += [[test] for test in spelling.is_missing(at, holds=False)]
    if len(clauses) == 1:
        return " or ".join(clauses[0])
    return " and ".join(f"({' or '.join(tests)})" if tests[1:] else tests[0] for tests in clauses)


def _compared(text: str, side: int, cut: float) -> str:
    return f"{text} {'>' if side > 0 else '<='} {literal(cut)}"


def _on_number(
    at: int, condition: Condition, on_column: list[Condition], is_known: bool, spelling: Spelling
) -> list[list[str]]:
    """The clauses of one of the thresholds that a rule puts on the caller's column."""
    test = _compared(spelling.number(at, condition.cut), condition.side, condition.cut)
    if (median := spelling.median(at)) is None:
        return [[test]]
    marks = spelling.marks(at)
    if not is_known and all(threshold.holds(median) for threshold in on_column):
        failing = [spelling.is_mark(at, mark, True) for mark in marks if not condition.holds(mark)]
        return [[test, spelling.is_missing(at)[0], *failing]]
    passing = [mark for mark in marks if all(threshold.holds(mark) for threshold in on_column)]
    is_last = condition is on_column[-1]
    return [[test], *([spelling.is_mark(at, mark, False)] for mark in passing if is_last)]


def _can_hold(conditions: list[Condition], spelling: Spelling) -> bool:
    """False only if no row meets them all."""
    ones: dict[int | None, int] = {}  # by the caller's column, the code of its feature that is 1
    for formula, side, _ in conditions:
        is_one = formula.code != NUMBER and side > 0
        if is_one and ones.setdefault(formula.source, formula.code) != formula.code:
            return False

    def value(formula: Formula) -> float | None:
        """What those features fix it at."""
        if formula.source is None or formula.source not in ones:
            return None
        if formula.code == NUMBER:
            return spelling.median(formula.source)
        return float(formula.code == ones[formula.source])

    for condition in conditions:
        formula, side, cut = condition
        if (fixed := value(formula)) is not None and not condition.holds(fixed):
            return False
        if side > 0 and any(f is formula and s < 0 and c <= cut for f, s, c in conditions):
            return False
    if not any(formula.parts for formula, _, _ in conditions):
        return True
    variables = list({part: None for formula, _, _ in conditions for part in formula.slopes})
    bounds = [
        Condition(formula, side, cut if formula.code == NUMBER else float(side > 0))
        for formula, side, cut in conditions
    ]
    for variable in variables:
        if (fixed := value(variable)) is not None:
            bounds += [Condition(variable, 1, fixed), Condition(variable, -1, fixed)]
        elif variable.code != NUMBER:
            bounds += [Condition(variable, 1, 0.0), Condition(variable, -1, 1.0)]
        elif variable.log_of:
            on_it = [c for c in conditions if c.formula is variable.log_of and c.cut > 0]
            bounds += [Condition(variable, side, math.log(cut)) for _, side, cut in on_it]
    return _is_feasible(bounds, variables)


def _is_feasible(bounds: list[Condition], variables: list[Formula]) -> bool:
    """By Farkas' lemma, Ax ≥ b has no solution if some λ ≥ 0 has λA = 0 and λb = 1."""
    from scipy.optimize import lsq_linear

    A = np.array([[side * f.slopes.get(v, 0.0) for v in variables] for f, side, _ in bounds])
    b = np.array([side * cut - _SLACK * abs(cut) for _, side, cut in bounds])
    # A bound takes no part if it has a variable that no other bound pulls the other way.
    while (idle := A[:, ~((A > 0).any(axis=0) & (A < 0).any(axis=0))].any(axis=1)).any():
        A, b = A[~idle], b[~idle]
    system = np.column_stack([A[:, A.any(axis=0)], b])
    if not (b > 0).any() or np.linalg.matrix_rank(A / _sizes(A, 0)) == len(A):
        return True
    for axis in (0, 1, 0, 1):  # so that the columns' units do not count
        system /= _sizes(system, axis)
    target = np.eye(system.shape[1])[-1]
    return bool(lsq_linear(system.T, target, (0, np.inf), "bvls").cost > _SLACK**2)


def _sizes(matrix: np.ndarray, axis: int) -> np.ndarray:
    sizes = abs(matrix).max(axis=axis, keepdims=True)
    return np.where(sizes > 0, sizes, 1.0)
