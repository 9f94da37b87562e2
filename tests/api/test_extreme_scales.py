"""Huge rows, columns and offsets may cost a proof, but never give a false one."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_iris
from support import certified, outcome

import rmm

IRIS, SPECIES = (part[:100] for part in load_iris(return_X_y=True))


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("columns", [2, slice(None)])
def test_one_huge_row_far_from_the_boundary_changes_nothing(fit_intercept, columns):
    X, options = IRIS.copy(), {"fit_intercept": fit_intercept, "method": "native", "max_iter": 999}
    X[70, columns] *= 1e15
    assert outcome(X, SPECIES, 0.1, **options) == pytest.approx(
        outcome(IRIS, SPECIES, 0.1, **options)
    )


def test_a_huge_row_does_not_excuse_another_rows_violation():
    X, y = [[1.0], [2], [1e16]], [1, 1, 1]
    assert rmm.verify(rmm.solve_rm(X, y, 0), X, y, [0, 1.9, 0]).status == "invalid"


def test_huge_radii_are_not_blamed_on_the_data():
    with pytest.raises(rmm.InfeasibleError, match="radii are too large"):
        rmm.solve_rm([[1.0], [-1]], [1, -1], 1e16)


def test_a_millisecond_timestamp_gets_an_honest_gap_and_the_exact_limit():
    t = np.arange(200.0)
    X, y = np.column_stack([t, np.random.default_rng(46).normal(size=200)]), t >= 100
    stamped, options = X + np.array([1.7e12, 0]), {"fit_intercept": True}
    with pytest.warns(rmm.InaccurateWarning, match="Centre"):
        solution = rmm.solve_rm(stamped, y, 0.1, **options)
    assert abs(solution.objective / outcome(X, y, 0.1, **options) - 1) <= solution.gap < 1e-2
    limit = rmm.max_eps_scale(X, y, 0.1, **options)
    assert rmm.max_eps_scale(stamped, y, 0.1, **options) == pytest.approx(limit, rel=1e-8)


@pytest.mark.parametrize(("shift", "C"), [(1e6, 1e5), (0, 1e15), (0, 1e100)])
def test_a_huge_cost_on_separable_data_is_the_hard_margin(shift, C):
    solution = certified(IRIS + shift, SPECIES, 0.2, C=C, fit_intercept=True, method="native")
    assert solution.margin == pytest.approx(1 / outcome(IRIS, SPECIES, 0.2, fit_intercept=True))


def noisy_sparse(n, p):
    rng = np.random.default_rng(0)
    X = sparse.random_array((n, p), density=15 / p, rng=rng, format="csr")
    scores = X @ rng.normal(size=p)
    return X, np.sign(scores / scores.std() + 0.5 * rng.normal(size=n)), rng


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_unscaled_columns_beside_sparse_ones(fit_intercept):
    X, y, rng = noisy_sparse(8000, 4000)
    age, income = rng.uniform(20, 80, 8000), rng.lognormal(10, 1, 8000) * (rng.random(8000) < 0.7)
    X = sparse.hstack([X, np.column_stack([age, income * (1 + 0.3 * y)])])
    certified(X, y, 0.01, C=1, fit_intercept=fit_intercept, method="native", max_iter=1000)


@pytest.mark.parametrize("fit_intercept", [False, True])
def test_large_sparse_data_are_proved_inseparable(fit_intercept):
    X, y, _ = noisy_sparse(20_000, 3500)
    assert outcome(X, y, 0, fit_intercept=fit_intercept, method="native", max_iter=1000) == np.inf
