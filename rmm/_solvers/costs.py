"""Rough estimates of each algorithm's time, from which the routing table takes its thresholds.

The unit is the time that a product with dense X takes over one entry, about 0.4 ns. Every number
that decides a route is here. ``benchmarks/speed.py routing`` shows the effect of a change.
"""

from __future__ import annotations

import numpy as np

from .._model.methods import CONIC_METHODS
from .._model.problem import Problem

# The machine.
CALL = 2e5  # the Python in one iteration, whatever the size of the problem
ROW = 50  # handling a row, besides reading its entries
BLAS_GAIN = 10  # multiplications of a Gram matrix or a factorisation, in one unit
SPARSE_ENTRY = 4  # reading an entry of sparse X
IN_CACHE = 2**20  # entries of X, up to which a copy by columns costs next to nothing

# The iterations that each algorithm usually needs. Those of coordinate ascent are passes over X.
ITERATIONS = {
    "interior_point": 20,
    "newton": 20,
    "augmented_lagrangian": 50,
    "coordinate_ascent": 100,
    "socp": 55,
}
HARD_MARGIN = 3  # times as many for the two algorithms that lean on the bound α ≤ C
SMALL_COST = 10  # C‖x‖², up to which the ridge keeps a problem well conditioned
FEWER_PASSES = 3  # times as few passes of coordinate ascent then, if the rows have sets
MIDDLING = 200, 1000  # columns, too many for Newton's Hessian, but few enough to hold dense
FILL = 3.0  # the dense block in a sparse factor has this many rows for each √(entries of X)
ROWS_A_COLUMN = 2  # up to this, few rows bear a smooth loss, and plain Newton steps are short
SHORT_STEPS = 5  # times as many then, under the squared hinge
COLUMNS_A_ROW = 6  # up to this, a Hessian in the columns beats a system in the rows' cones
FEW_ROWS = 300  # up to this, coordinate ascent under boxes ends before others' Python does
FEW_COLUMNS = 130  # of sparse X, up to which dense steps on just those beat passes over all
SMALL = 2000, 64  # rows and columns, up to which Python's own time outweighs the arithmetic

# An algorithm that can stall hands over once it has used this share of the next one's estimate.
PATIENCE = 0.8
MOST_COPIED = 2**25  # cells in a dense copy of sparse X: 268 MB

# Starting compiled code takes half a second if it is cached, and ten times that if it is not. No
# route looks at the cache or the clock, so that a script's answers are the same on every run.
COMPILING = 2e9


class Process:
    work = 0.0  # estimated, of the solves so far that compiled code would have shortened


def of_pass(problem: Problem) -> float:
    """One product with X."""
    return (
        problem.shape[0] * ROW + (SPARSE_ENTRY if problem.rows.sparse else 1) * problem.rows.entries
    )


def is_worth_copying(problem: Problem) -> bool:
    """Whether sparse X is so small or so full that a dense copy is read as fast."""
    n, p = problem.shape
    return n * p <= SPARSE_ENTRY * problem.rows.entries + CALL / 2


def has_few_rows(problem: Problem) -> bool:
    return problem.shape[0] <= ROWS_A_COLUMN * problem.shape[1]


def scaled_cost(problem: Problem) -> float:
    """C‖x‖² for a typical row, which does not depend on X's units."""
    return float(problem.costs.max()) * problem.rows.size**2 / problem.shape[0]


def has_few_columns(problem: Problem) -> bool:
    """Whether boxes leave few columns that are larger than their bars, and so can earn a weight."""
    if problem.sets.is_zero or not problem.sets.is_separable:
        return False
    ids = np.arange(0, problem.shape[0], 1 + problem.shape[0] // 1000)
    bars = problem.sets.take(ids).total_extent(np.ones(len(ids)))
    return int((abs(problem.rows.take(ids)).sum(axis=0) > bars).sum()) <= FEW_COLUMNS


def is_small(problem: Problem) -> bool:
    return problem.shape[0] <= SMALL[0] and problem.shape[1] <= SMALL[1]


def is_compiled(problem: Problem) -> bool:
    """Whether the augmented Lagrangian's rounds need no Python."""
    loss, sets = problem.loss, problem.sets
    hinge = not loss.hard and not loss.smooth and not problem.penalty.lasso
    return hinge and (sets.is_zero or sets.is_separable) and is_small(problem)


def estimate(algorithm: str, problem: Problem) -> float:
    """The time of a whole solve. For the active set, that of the interior-point method stands."""
    (n, p), loss = problem.shape, problem.loss
    if algorithm in CONIC_METHODS:
        return _sparse_factorisations(problem)
    if algorithm == "coordinate_ascent":  # wide rows are nearly orthogonal, and need few passes
        work = ITERATIONS[algorithm] * n / (n + p) * 3 * n * (ROW + p)
        # Under the hard margin it goes back to Python every few passes, to look for a proof.
        if loss.hard:
            return HARD_MARGIN * work + 10 * CALL
        share = np.clip(scaled_cost(problem) / SMALL_COST / FEWER_PASSES, 1 / FEWER_PASSES, 1)
        return work if problem.sets.is_zero else work * float(share)
    if algorithm == "newton":
        if loss.smooth:  # conjugate gradients take over from a Hessian that would cost more
            steps = _iterations(algorithm, n, p, passes=3, products=min(p, 200) ** 3)
            return SHORT_STEPS * steps if loss.dual_curvature and has_few_rows(problem) else steps
        band = _interior_point(problem, 6 * p + 100)
        return _iterations(algorithm, n, p, passes=3, products=2 * p**3) + band
    if algorithm == "augmented_lagrangian":
        is_sparse = problem.sets.is_separable or problem.penalty.lasso > 0
        held = min(n, p) / 2 if is_sparse else p  # the columns that keep a weight
        rows = n if loss.hard or loss.smooth else min(n, 2000 + n / 4)  # a band takes over
        size = min(n / 4, held) if problem.sets.is_zero else held  # of the matrix that is factored
        steps = _iterations(algorithm, rows, held, passes=3, products=held * size**2)
        if is_compiled(problem):
            steps -= ITERATIONS[algorithm] * 1.3 * CALL  # of the two that an iteration has
        return (HARD_MARGIN if loss.hard else 1) * (steps + 10 * n * p)
    # A hard margin is solved on about three working sets of rows.
    return _interior_point(problem, min(n, 3 * max(1000, 30 * p)) if loss.hard else n)


def _interior_point(problem: Problem, rows: int) -> float:
    width = problem.shape[1] * (1 if problem.is_round else 2)  # a weight may be split by its sign
    products = rows * width * min(rows, width)
    passes = 10 if problem.sets.is_additive else 40  # or else each row has a cone of its own
    steps = _iterations("interior_point", rows, width, passes=passes, products=products)
    return steps + ITERATIONS["interior_point"] * 2 * CALL  # it has no kernels, so twice the Python


def _iterations(algorithm: str, n: float, p: float, passes: int, products: float) -> float:
    """Each makes some passes over n × p numbers, and some multiplications in BLAS."""
    return ITERATIONS[algorithm] * (2 * CALL + passes * n * (ROW + p) + products / BLAS_GAIN)


def _sparse_factorisations(problem: Problem) -> float:
    """A back end has no BLAS to gain from, and cvxpy must first build its model."""
    (n, p), entries = problem.shape, problem.rows.entries
    block = min(n, p, FILL * entries**0.5)
    factor = entries**2 / max(n, p) + block**3 / 3
    return ITERATIONS["socp"] * (10 * CALL + 2 * ROW * (entries + 4 * (n + p)) + factor)
