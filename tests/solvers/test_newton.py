"""Newton's method with no other solver behind it, and its warm starts."""

import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from stated_sets import textbook
from support import certified, overlapping, separable, sweep

import rmm

SMOOTH = ["logistic", "squared_hinge"]


def solved(X, y, eps, **options):
    return certified(X, y, eps, method="newton", **options)


@pytest.mark.parametrize("seed", sweep(range(30), quick=12))
def test_smooth_losses_against_plain_cvxpy(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if seed % 2:  # conjugate gradients, as on many columns
        monkeypatch.setattr("rmm._solvers.newton.iterate._FEW_COLUMNS", 0)
        monkeypatch.setattr("rmm._solvers.newton.iterate._MOST_COLUMNS", 0)
    n, p = rng.integers(8, 60), rng.integers(2, 20)
    X, y, radii = overlapping(n, p, seed)
    X, y[:2] = (X + rng.choice([0, 3])) * (rng.random((n, p)) < 0.7), (1, -1)
    radii, bars = radii * rng.choice([0, 1, 5]), rng.uniform(0.01, 0.3, (n, p))
    eps, norm, reach = [
        (radii, "l2", lambda w, y: radii * cp.norm(w)),
        (bars[:1], "l2", lambda w, y: cp.norm(cp.multiply(bars[0], w))),
        (radii, "linf", lambda w, y: radii * cp.norm1(w)),
        (bars[:1], "linf", lambda w, y: bars[0] @ cp.abs(w)),
        (bars, "linf", lambda w, y: bars @ cp.abs(w)),
    ][seed % 5]
    options = {
        "C": rng.choice([0.1, 1, 100]),
        "loss": SMOOTH[rng.integers(2)],
        "l1_ratio": rng.choice([0, 0, 0.5, 1]),
        "fit_intercept": rng.random() < 0.5,
        "sample_weight": np.append([1, 1], rng.integers(0, 3, n - 2)),
    }
    if rng.random() < 0.3:
        options["monotonic_cst"] = rng.integers(-1, 2, p)
    solution = solved(sparse.csr_array(X) if seed % 3 else X, y, eps, norm=norm, **options)
    objective, w = textbook(X, y, reach, **options)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert not solution.w[np.abs(w) < 1e-9].any()


@pytest.mark.parametrize("norm", ["l2", "linf"])
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_the_hinge_with_penalties_against_plain_cvxpy(norm, l1_ratio):
    X, y, radii = overlapping(1200, 8)
    options = {"C": 0.02, "l1_ratio": l1_ratio, "monotonic_cst": [1, -1, 1, -1, 0, 0, 0, 0]}
    solution = solved(X, y, radii, norm=norm, fit_intercept=True, **options)
    size = cp.norm if norm == "l2" else cp.norm1
    objective, w = textbook(X, y, lambda w, y: radii * size(w), fit_intercept=True, **options)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert_array_equal(solution.w == 0, np.abs(w) < 1e-6)
    assert 0 < np.count_nonzero(solution.w) < 8


@pytest.mark.parametrize("shape", [(6000, 40), (900, 300)], ids=str)
def test_sampled_and_implicit_hessians_give_logistic_regression(shape):
    X, y, _ = overlapping(*shape)
    X = X + X[:, :1]
    X[3:, -1] = 0  # a feature that a sample of rows would miss
    rival = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    solution = solved(X, y, 0, C=1, loss="logistic", fit_intercept=True, tol=1e-10)
    assert_allclose([*solution.w, solution.b], [*rival.coef_[0], *rival.intercept_], atol=1e-4)
    assert solution.n_iter < 20


@pytest.mark.parametrize("loss", SMOOTH)
@pytest.mark.parametrize("share", [0.999, 1.001])
def test_w_is_zero_exactly_when_the_radius_covers_the_mean_signed_row(loss, share):
    X, y, _ = overlapping(200, 6)
    radius = share * np.linalg.norm(y @ X) / len(y)
    assert solved(X, y, radius, C=1, loss=loss, tol=1e-10).w.any() == (share < 1)


@pytest.mark.parametrize("loss", SMOOTH)
def test_a_large_C_on_wide_data_nears_the_hard_margin(loss):
    X, y, eps = separable(60, 250)
    w = solved(X + 5, y, eps, C=1e5, loss=loss, fit_intercept=True).w
    hard = rmm.solve_rm(X, y, eps, fit_intercept=True).w
    assert w @ hard > 0.99 * np.linalg.norm(w) * np.linalg.norm(hard)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_sparse_rows_stay_sparse(l1_ratio):
    n, p, rng = 4000, 20_000, np.random.default_rng(0)
    columns = (p ** rng.random(10 * n)).astype(int)
    X = sparse.csr_array((np.ones(10 * n), (np.arange(10 * n) // 10, columns)), shape=(n, p))
    y = X @ rng.normal(size=p) > 0
    options = {"C": 1, "loss": "logistic", "l1_ratio": l1_ratio, "fit_intercept": True}
    solved(X[:50], y[:50], 0.01, **options)  # compile first
    tracemalloc.start()
    solution = solved(X, y, 0.01, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * n * p / 20
    assert 0 < np.count_nonzero(solution.w) < (1000 if l1_ratio else p)


@pytest.mark.parametrize("loss", ["hinge", *SMOOTH])
@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_any_start_gives_the_cold_answer_and_a_near_one_saves_steps(loss, norm):
    X, y, eps = overlapping(4000, 8)
    options = {"loss": loss, "norm": norm, "fit_intercept": True, "tol": 1e-10}
    cold = solved(X, y, eps, C=1, **options)
    near = [
        solved(X, y, 0.9 * eps, C=2, **options),
        solved(X[500:], y[500:], eps[500:], C=1, **options),
    ]
    far = [solved(X, -y, eps, C=1, **options), solved(X, y, 0, C=1e-7, **options)]
    far += [solved(X / 1e4, y, 0, C=1e8, **options), solved(X, y, 9, C=1, **options)]
    warm = [solved(X, y, eps, C=1, warm_start=start, **options) for start in near + far]
    for solution in warm:
        assert_allclose(solution.w, cold.w, atol=1e-4)
        assert_array_equal(solution.w == 0, cold.w == 0)
    assert max(solution.n_iter for solution in warm[:2]) < cold.n_iter
