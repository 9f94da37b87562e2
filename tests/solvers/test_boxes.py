"""The method of multipliers with no other solver behind it."""

import cvxpy as cp
import numpy as np
import pytest
from stated_sets import LOSSES, textbook
from support import certified, overlapping, separable

from rmm._solvers.boxes.solver import BoxSolver


@pytest.fixture(autouse=True)
def no_fallback(monkeypatch):
    monkeypatch.setattr("rmm._solvers.native.SOLVERS", (BoxSolver(),))


def solved(X, y, eps, **options):
    return certified(X, y, eps, norm="linf", method="native", **options)


def reach_of(bars):
    return lambda w, y: bars @ cp.abs(w)


@pytest.mark.parametrize("seed", range(40))
def test_soft_margins_against_plain_cvxpy(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 120), rng.integers(2, [10, 40, 150][seed % 3])
    X, y, _ = overlapping(n, p, seed)
    X, y[:2] = (X + rng.choice([0, 3])) * (rng.random((n, p)) < 0.7), (1, -1)
    X = np.round(X) if rng.random() < 0.3 else X  # ties make the optimum degenerate
    shape = [(1, 1), (n, 1), (1, p), (n, p)][seed % 4]
    bars = rng.uniform(0.01, rng.choice([0.03, 0.3]), shape)
    if shape[1] > 1:
        bars[:, 1::3] = 0
    options = {
        "C": rng.choice([0.1, 1, 100]),
        "loss": rng.choice(["hinge", *LOSSES]).item(),
        "l1_ratio": rng.choice([0, 0, 0.5, 1]),
        "fit_intercept": rng.random() < 0.5,
        "sample_weight": np.append([1, 1], rng.integers(0, 3, n - 2)),
    }
    if rng.random() < 0.3:
        options["monotonic_cst"] = rng.integers(-1, 2, p)
    solution = solved(X, y, bars, **options)
    objective, w = textbook(X, y, reach_of(np.broadcast_to(bars, (n, p))), **options)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    if options["l1_ratio"] < 1:  # or the optimum need not be unique
        assert np.abs(solution.w[np.abs(w) < 1e-9]).max(initial=0) < 1e-13


@pytest.mark.parametrize("seed", range(4))
def test_wide_hard_margins_against_plain_cvxpy(seed):
    X, y, _ = separable(40, 120, seed)
    bars = np.random.default_rng(seed).uniform(0, 0.2, X.shape)
    solution = solved(X, y, bars, fit_intercept=bool(seed % 2))
    objective, w = textbook(X, y, reach_of(bars), fit_intercept=bool(seed % 2))
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert not solution.w[np.abs(w) < 1e-9].any()
    assert 0 < np.count_nonzero(solution.w) < 120
