"""Coordinate ascent and its finishes, against plain cvxpy."""

import logging
import re
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from support import DUAL_ORDER, certified, outcome, sweep

import rmm
from rmm._certificate.judge import judge
from rmm._model.posing import pose
from rmm._solvers.coordinate_ascent.ascent import Ascent
from rmm._solvers.coordinate_ascent.finish import finished
from rmm._support.budget import Budget

SHAPES = [("linf", "radii"), ("linf", "bars"), ("l2", "bars"), ("l2", "radii")]


def words(n, p, seed, each=8):
    """Counts of words whose frequencies fall with their rank, and labels that follow them."""
    rng = np.random.default_rng(seed)
    cells = np.repeat(np.arange(n), each), (p ** rng.random(n * each)).astype(int)
    X = sparse.csr_array((rng.uniform(0.5, 1.5, n * each), cells), shape=(n, p))
    scores = X @ rng.normal(size=p) + 0.5 * rng.normal(size=n)
    return X, np.where(scores > np.quantile(scores, 0.6), 1.0, -1.0)


def sizes(kind, shape, top, seed):
    """Radii for the rows or bars for the features, a fifth of them zero."""
    rng = np.random.default_rng(seed)
    shape = shape[0] if kind == "radii" else (1, shape[1])
    return rng.uniform(0, top, shape) * (rng.random(shape) > 0.2)


def textbook(X, y, eps, C, fit_intercept, norm, l1_ratio=0.0, monotonic_cst=None):
    w, b = cp.Variable(X.shape[1]), cp.Variable() if fit_intercept else 0
    radii, bars = (eps, 1.0) if eps.ndim == 1 else (1.0, eps[0])
    reach = radii * cp.norm(cp.multiply(bars, w), DUAL_ORDER[norm])
    margins = cp.multiply(y, X @ w + b) - reach
    signs = [] if monotonic_cst is None else [cp.multiply(monotonic_cst, w) >= 0]
    if C is None:
        problem = cp.Problem(cp.Minimize(cp.norm(w)), [margins >= 1, *signs])
    else:
        penalty = (1 - l1_ratio) / 2 * cp.sum_squares(w) + l1_ratio * cp.norm1(w)
        problem = cp.Problem(cp.Minimize(penalty + C * cp.sum(cp.pos(1 - margins))), signs)
    problem.solve(solver="CLARABEL")
    return problem.value, w.value


@pytest.mark.parametrize("seed", sweep(range(12), quick=2))
@pytest.mark.parametrize(("norm", "kind"), SHAPES)
def test_sparse_rows_agree_with_cvxpy(norm, kind, seed):
    rng = np.random.default_rng(seed)
    X, y = words(*[(40, 200), (300, 20), (150, 150)][seed % 3], seed)
    eps = sizes(kind, X.shape, 10 ** rng.uniform(-3, -0.5), seed)
    options = {"C": rng.choice([None, 0.1, 1, 100]), "fit_intercept": seed % 2 == 0, "norm": norm}
    if seed >= 8:
        options["monotonic_cst"] = rng.integers(-1, 2, X.shape[1])
    if seed >= 6 and options["C"]:
        options["l1_ratio"] = 0.5
    expected = textbook(X, y, eps, **options)[0]
    method = "native" if expected < np.inf else "auto"
    assert outcome(X, y, eps, method=method, **options) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("norm", "kind"), SHAPES)
@pytest.mark.parametrize("heavy", [False, True])
def test_the_ascent_needs_no_finish(norm, kind, heavy):
    X, y = words(200, 100, 0)
    if heavy:
        age = np.random.default_rng(0).uniform(20, 80, (200, 1))
        X = sparse.hstack([X, age], format="csr")
    eps, options = sizes(kind, X.shape, 0.05, 0), {"C": 1, "fit_intercept": True, "norm": norm}
    problem = pose(X, y, eps, **options).problem
    verdicts = (judge(problem, c, 1e-7) for c in Ascent(problem).run(1e-7, 5000, Budget()))
    found = next(verdict for verdict in verdicts if verdict.settled)
    assert found.bounds.objective == pytest.approx(textbook(X, y, eps, **options)[0], rel=1e-6)


@pytest.mark.parametrize(("norm", "kind"), SHAPES)
def test_the_finish_reaches_the_optimum_from_a_rough_ascent(norm, kind):
    X, y = words(200, 300, 1)
    eps, options = sizes(kind, X.shape, 0.1, 1), {"C": 1, "fit_intercept": True, "norm": norm}
    problem = pose(X, y, eps, **options).problem
    ascent = Ascent(problem)
    *_, rough = ascent.run(1e-9, 6, Budget())
    assert judge(problem, rough, 1e-9).gap > 1e-4
    (answer,) = finished(problem, rough.alpha, ascent.intercept, np.inf, Budget())
    verdict = judge(problem, answer, 1e-8)
    assert verdict.settled
    assert verdict.bounds.objective == pytest.approx(textbook(X, y, eps, **options)[0], rel=1e-6)


@pytest.mark.parametrize("kind", ["radii", "bars"])
def test_boxes_leave_exact_zeros(kind):
    X, y = words(400, 300, 2)
    eps, options = sizes(kind, X.shape, 0.02, 2), {"C": 1, "fit_intercept": True, "norm": "linf"}
    w = certified(X, y, eps, method="native", **options).w
    expected = textbook(X, y, eps, **options)[1]
    dust = np.abs(expected) < 1e-6
    assert dust.sum() > 50
    assert not w[dust].any()
    assert w == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("norm", "kind"), SHAPES)
def test_sparse_rows_are_never_made_dense(norm, kind):
    X, y = words(4000, 20_000, 3)
    eps, options = sizes(kind, X.shape, 0.002, 3), {"C": 0.1, "norm": norm, "method": "native"}
    certified(X[:50], y[:50], 0.001, **options)  # compiling takes memory too
    tracemalloc.start()
    try:
        certified(X, y, eps, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 4000 * 20_000 / 10


@pytest.mark.parametrize("seed", sweep(range(12), quick=4))
@pytest.mark.parametrize("kind", ["none", "radii", "bars"])
def test_dense_rows_agree_with_cvxpy_without_another_solver(kind, seed):
    rng = np.random.default_rng(seed)
    n, p = [(200, 10), (90, 60), (30, 120)][seed % 3]
    X = rng.normal(size=(n, p))
    X[1], X[2] = X[0], 0
    y = np.sign(X @ rng.normal(size=p) + rng.normal(size=n))
    eps = np.zeros(n) if kind == "none" else sizes(kind, X.shape, 0.2, seed)
    options = {"C": rng.choice([0.01, 1, 10]), "fit_intercept": seed % 2 == 0, "norm": "l2"}
    rows = np.asfortranarray(X) if seed % 4 else X
    solution = certified(rows, y, eps, method="coordinate_ascent", tol=1e-9, **options)
    assert solution.objective == pytest.approx(textbook(X, y, eps, **options)[0], rel=1e-6)


def test_a_dense_ascent_that_crawls_hands_over_at_once(caplog):
    rng = np.random.default_rng(0)
    X, y = rng.normal(100, 30, (800, 5)), rng.choice([-1.0, 1.0], 800)
    X[:, 0] += 10 * y
    eps, options = np.zeros(800), {"C": 1, "fit_intercept": True, "norm": "l2"}
    with caplog.at_level(logging.INFO, logger="rmm"):
        solution = certified(X, y, eps, **options)
    assert re.search("coordinate_ascent hands over at iteration [12],", caplog.text)
    assert solution.objective == pytest.approx(textbook(X, y, eps, **options)[0], rel=1e-5)


@pytest.mark.parametrize(
    ("norm", "kind", "dense"), [*((*shape, False) for shape in SHAPES), ("l2", "bars", True)]
)
def test_a_warm_start_changes_only_the_work(norm, kind, dense):
    X, y = words(300, 200, 4)
    X, eps = X.toarray() if dense else X, sizes(kind, X.shape, 0.02, 4)
    options = {"fit_intercept": True, "norm": norm, "method": "coordinate_ascent"}
    cold = certified(X, y, eps, C=1, **options)
    assert certified(X, y, eps, C=1, warm_start=cold, **options).n_iter <= cold.n_iter / 2
    others = [
        rmm.solve_rm(X, y, 2 * eps, C=0.3, **options),
        rmm.solve_rm(X, y, 0.0, C=1e3, **options),
        rmm.solve_rm(X, -y, eps, C=1, **options),
        rmm.solve_rm(X[:100], y[:100], 0.0, C=1, **options),
    ]
    for other in others:
        warm = certified(X, y, eps, C=1, warm_start=other, **options)
        assert warm.objective == pytest.approx(cold.objective, rel=2e-6)
