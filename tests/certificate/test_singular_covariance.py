"""A systematic error has a singular covariance, and the optimum often ignores its directions."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from stated_sets import textbook
from support import certified

from rmm.sets import Ellipsoid

X, labels = load_breast_cancer(return_X_y=True)
X, y = scale(X), 2.0 * labels - 1
OBJECTIVES = [
    {},
    {"C": 1, "fit_intercept": True},
    {"C": 1, "loss": "logistic"},
    {"C": 1, "loss": "squared_hinge", "l1_ratio": 0.5},
]


@pytest.mark.parametrize("rank", [1, 2, 5])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_breast_cancer_under_a_shared_error(rank, dtype):
    F = np.random.default_rng(rank).normal(size=(rank, 30))
    solution = certified(X, y, Ellipsoid((F.T @ F).astype(dtype)), C=1)
    value, _ = textbook(X, y, lambda w, y: cp.norm(F @ w), C=1)
    # Single precision leaves variances of 1e-7, and so deviations of 3e-4, where there were none.
    assert solution.objective == pytest.approx(value, rel=1e-6 if dtype is np.float64 else 1e-2)


@pytest.mark.parametrize("options", OBJECTIVES, ids=str)
@pytest.mark.parametrize("method", ["auto", "socp"])
@pytest.mark.parametrize("per_row", [False, True])
def test_every_objective_shared_or_by_row(options, method, per_row):
    rng, n = np.random.default_rng(0), 100
    F, sizes = rng.normal(size=(2, 30)), rng.uniform(0.5, 2, n) if per_row else np.ones(1)
    eps = Ellipsoid(sizes[:, None, None] ** 2 * (F.T @ F))
    solution = certified(X[:n], y[:n], eps, method=method, **options)
    value, _ = textbook(X[:n], y[:n], lambda w, y: sizes * cp.norm(F @ w), **options)
    assert solution.objective == pytest.approx(value, rel=1e-6)
    assert np.linalg.norm(F @ solution.w) < 1e-5
