"""Inputs on which hand-written cvxpy, or other SVM tools, go wrong."""

import collections
import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer
from support import (
    CONIC,
    NORMS,
    certified,
    margins,
    outcome,
    overlapping,
    plain_cvxpy,
    route_id,
    separable,
)

import rmm
from rmm._solvers.interior_point import InteriorCore

NATIVE = {"method": "native"}
every_route = pytest.mark.parametrize("route", [NATIVE, *CONIC], ids=route_id)
every_norm = pytest.mark.parametrize("norm", NORMS)
both_intercepts = pytest.mark.parametrize("fit_intercept", [False, True])


@every_route
@pytest.mark.parametrize("scale", [1e-8, 1e9])
def test_units_do_not_matter(route, scale):
    X, y, eps = separable(40, 5)
    w = certified(X * scale, y, eps * scale, **route).w
    assert_allclose(w * scale, rmm.solve_rm(X, y, eps).w, atol=1e-12 if route == NATIVE else 1e-3)


@every_norm
@pytest.mark.parametrize("scale", [1e-8, 1e9])
@pytest.mark.parametrize("n", [60, 1500])
def test_soft_margin_in_any_units(norm, scale, n):
    X, y, eps = overlapping(n, 4)
    options = {"norm": norm, "fit_intercept": True, **NATIVE}
    w = certified(X * scale, y, eps * scale, C=scale**-2, **options).w
    assert_allclose(w * scale, certified(X, y, eps, C=1, **options).w, atol=1e-6)
    certified(X * scale, y, eps * scale, C=1, **options)


@every_norm
@both_intercepts
@pytest.mark.parametrize("shape", [(50,), (1, 6), (50, 6)], ids=str)
def test_either_side_of_the_existence_limit(norm, fit_intercept, shape):
    X, y, _ = separable(50, 6)
    eps = np.random.default_rng(1).uniform(0, 1, shape)
    options = {"norm": norm, "fit_intercept": fit_intercept}
    limit = rmm.max_eps_scale(X, y, eps, **options)
    assert outcome(X, y, eps * limit * (1 - 1e-6), **options) < np.inf
    assert outcome(X, y, eps * limit * (1 + 1e-6), **options) == np.inf
    assert plain_cvxpy(X, y, eps * limit * 0.99, **options)[0] < np.inf
    assert plain_cvxpy(X, y, eps * limit * 1.01, **options)[0] == np.inf


@pytest.mark.parametrize(("norm", "seed"), [("l2", 18), ("linf", 20), ("linf", 23)])
def test_the_working_set_does_not_cycle_at_the_existence_limit(monkeypatch, norm, seed):
    """There the margin is rounding noise, so a row that is dropped can come back for ever."""
    absorb, rounds = InteriorCore.absorb, collections.Counter()

    def counted(core, *arguments):
        rounds[core] += 1
        if rounds[core] > 40:
            pytest.fail("the working set cycles")
        absorb(core, *arguments)

    monkeypatch.setattr(InteriorCore, "absorb", counted)
    X, y, _ = separable(1200, 3, seed)
    eps = np.random.default_rng(seed).uniform(0, 0.2, X.shape)
    options = {"norm": norm, "fit_intercept": True}
    limit = rmm.max_eps_scale(X, y, eps, **options)
    assert max(rounds.values()) > 1
    assert outcome(X, y, eps * limit * (1 - 1e-5), **options) < np.inf
    assert outcome(X, y, eps * limit * (1 + 1e-5), **options) == np.inf


@every_norm
@both_intercepts
def test_balls_that_almost_touch(norm, fit_intercept):
    X, y, options = [[1], [-1]], [1, -1], {"norm": norm, "fit_intercept": fit_intercept, **NATIVE}
    assert certified(X, y, 1 - 1e-8, **options).w[0] == pytest.approx(1e8, rel=1e-6)
    assert outcome(X, y, 1, **options) == outcome(X, y, 1 + 1e-8, **options) == np.inf


@every_route
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_proof_names_the_rows_at_fault(route, form):
    X, y, _ = separable(30, 3)
    zeroed = X.copy()
    zeroed[17] = 0
    with pytest.raises(rmm.InfeasibleError, match="row 17,") as caught:
        rmm.solve_max_margin(form(zeroed), y, **route)
    assert_array_equal(caught.value.rows, [17])

    twin = rmm.solve_max_margin(X, y, fit_intercept=True).support[0]
    X, y = np.vstack([X, X[twin]]), np.append(y, -y[twin])
    with pytest.raises(rmm.InfeasibleError, match="data are not separable") as caught:
        rmm.solve_max_margin(form(X), y, fit_intercept=True, **route)
    assert_array_equal(caught.value.rows, [twin, 30])
    assert_allclose(caught.value.weights, 0.5)
    assert 0 < caught.value.margin_bound < 1e-13


@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("shape", [(30, 3), (60, 200), (3000, 5)], ids=str)
def test_a_point_with_both_labels_is_named_wherever_it_lies(fit_intercept, shape):
    X, y, eps = separable(*shape)
    deepest = np.argmax(margins(rmm.solve_rm(X, y, eps), X, y, eps))
    X, y, eps = np.vstack([X, X[deepest]]), np.append(y, -y[deepest]), np.append(eps, 0)
    with pytest.raises(rmm.InfeasibleError) as caught:
        rmm.solve_rm(X, y, eps, fit_intercept=fit_intercept)
    assert_array_equal(caught.value.rows, [deepest, shape[0]])


def degenerate_data():
    X, y, eps = separable(30, 3)
    lattice = np.array(list(itertools.product([-2, -1, 1, 2], *[range(-1, 2)] * 3)), dtype=float)
    return {
        "zero column": (np.column_stack([X, np.zeros(30)]), y, eps),
        "constant column": (np.column_stack([X, np.full(30, 3.0)]), y, eps),
        "repeated columns": (np.tile(X, 3), y, eps / 3),
        "lattice": (lattice, np.sign(lattice[:, 0]), 0.25),
        "one row": (np.array([[3.0, 4.0]]), np.array([-1.0]), 1.0),
        "one column": (np.array([[2.0], [3.0], [-1.0]]), np.array([1.0, 1, -1]), [0.5, 2.6, 0.1]),
    }


@every_route
@pytest.mark.parametrize("case", degenerate_data())
def test_degenerate_data(route, case):
    X, y, eps = degenerate_data()[case]
    assert outcome(X, y, eps, **route) == pytest.approx(plain_cvxpy(X, y, eps)[0], rel=2e-6)


@every_norm
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("case", degenerate_data())
def test_degenerate_data_under_every_set(norm, C, case):
    X, y, eps = degenerate_data()[case]
    options = {"norm": norm, "C": C, "fit_intercept": len(y) > 1}
    expected = plain_cvxpy(X, y, eps, **options)[0]
    assert outcome(X, y, eps, **options, **NATIVE) == pytest.approx(expected, rel=1e-6)


@every_norm
@both_intercepts
@pytest.mark.parametrize("n", [200, 2000])
def test_any_cost_on_noisy_data(norm, fit_intercept, n):
    X, y, eps = overlapping(n, 6)
    outliers = np.where(np.arange(n) < 3, 1000, 1)
    for C, scale in itertools.product(np.logspace(-4, 4, 5), [1, outliers[:, None]]):
        options = {"norm": norm, "fit_intercept": fit_intercept, "max_iter": 300, **NATIVE}
        certified(X * scale, y, eps, C=C, **options)


@pytest.mark.filterwarnings("ignore::rmm.RMWarning")
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_float32_near_duplicates_with_opposite_labels(form):
    X = np.random.default_rng(0).normal(size=(20, 3)).astype(np.float32)
    X, y = form(np.vstack([X, np.nextafter(X, np.float32(9))])), np.repeat([1, -1], 20)
    solution = rmm.solve_max_margin(X, y, C=1e8, fit_intercept=True)
    assert (solution.status == "optimal") == bool(rmm.verify(solution, X, y, 0))


def read_only(X, folder):
    X = X.copy()
    X.flags.writeable = False
    return X


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


def wide_indices(X, folder):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def unsorted_indices(X, folder):
    X = sparse.csr_matrix(X[:, ::-1])
    return sparse.csr_matrix((X.data, X.shape[1] - 1 - X.indices, X.indptr), shape=X.shape)


def repeated_entries(X, folder):
    X = sparse.coo_array(X / 2)
    return sparse.coo_array((np.tile(X.data, 2), (np.tile(X.row, 2), np.tile(X.col, 2))), X.shape)


LAYOUTS = {
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "Fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
    "int8": lambda X, _: X.astype(np.int8),
    "float32": lambda X, _: X.astype(np.float32),
    "big-endian": lambda X, _: X.astype(">f8"),
    "DataFrame": lambda X, _: pd.DataFrame(X).astype({0: "Int64"}),
    "64-bit CSR": wide_indices,
    "unsorted CSR": unsorted_indices,
    "CSC": lambda X, _: sparse.csc_matrix(X.astype(int)),
    "COO": repeated_entries,
}


def contents(X):
    parts = [getattr(X, name, None) for name in ("data", "indices")] if sparse.issparse(X) else [X]
    return [np.array(part) for part in parts]


@pytest.mark.parametrize("C", [None, 0.01])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_changes_nothing_and_input_is_left_alone(layout, C, tmp_path):
    X, y, eps = separable(1500, 4, push=0.5)
    X = np.round(10 * X)
    given = LAYOUTS[layout](X, tmp_path)
    before, options = contents(given), {"C": C, "fit_intercept": True, **NATIVE}
    w = certified(given, read_only(y, None), read_only(eps, None), **options).w
    assert_allclose(w, rmm.solve_rm(X, y, eps, **options).w, atol=1e-10)
    for old, new in zip(before, contents(given), strict=True):
        assert_array_equal(old, new)


@pytest.mark.parametrize("C", [None, 1.0])
def test_a_large_float32_array_is_converted_a_block_at_a_time(monkeypatch, C):
    X, y, eps = separable(5000, 8)
    X = X.astype(np.float32)
    expected = rmm.solve_rm(X, y, eps, C=C, fit_intercept=True).w
    monkeypatch.setattr("rmm._rows.rows._CONVERT_WHOLE", 0)
    monkeypatch.setattr("rmm._rows.rows._BLOCK", 400)
    assert_allclose(certified(X, y, eps, C=C, fit_intercept=True, **NATIVE).w, expected, atol=1e-10)


def test_column_vectors_are_not_broadcast():
    X, y, eps = separable(6, 6)
    assert_array_equal(rmm.solve_rm(X, y[:, None], eps[:, None]).w, rmm.solve_rm(X, y, eps).w)
    assert not np.allclose(rmm.solve_rm(X, y, eps[None, :]).w, rmm.solve_rm(X, y, eps).w)


@pytest.mark.parametrize("C", [None, 1.0, 1e4])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_badly_scaled_columns(C, form):
    X, y = load_breast_cancer(return_X_y=True)
    certified(form(X), y, 1e-5, C=C, fit_intercept=True, **NATIVE)


@both_intercepts
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("shape", [(4000, 20), (100, 60), (60, 300)], ids=str)
def test_condition_number_of_a_million(fit_intercept, C, shape):
    X, y, _ = separable(*shape)
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(shape[1],) * 2))[0]
    X = X * np.logspace(0, -6, shape[1]) @ rotation
    certified(X, y, 1e-8, C=C, fit_intercept=fit_intercept, **NATIVE)


def test_thousands_of_pivots_lose_no_accuracy():
    X = np.random.default_rng(0).normal(size=(100_000, 100))
    solution = certified(X, np.sign(X[:, 0]), 0, tol=1e-11, **NATIVE)
    assert solution.n_iter > 1000
