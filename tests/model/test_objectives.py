"""The losses, the ℓ1 share and sign constraints, alone and together."""

import dataclasses

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from stated_sets import KINDS, LOSSES, random_set, textbook
from support import BACKENDS, CONIC, certified, drawn, outcome, overlapping, route_id, separable

import rmm

X, y, RADII = overlapping(60, 5)
NAMED = {"l2": 2, "linf": 1, "l1": "inf"}


@drawn(
    20,
    200,
    st.integers(0, 2**32 - 1),
    st.sampled_from([*NAMED, *KINDS]),
    st.sampled_from(list(LOSSES)),
    st.sampled_from([0, 0.5, 1]),
    st.sampled_from([0.1, 1.0, 30.0]),
)
def test_the_whole_grid_against_plain_cvxpy(seed, kind, loss, l1_ratio, C):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(8, 40), rng.integers(2, 8)
    X, y, radii = overlapping(n, p, seed)
    y[:2] = 1, -1
    options = {"C": C, "loss": loss, "l1_ratio": l1_ratio, "fit_intercept": rng.random() < 0.5}
    if rng.random() < 0.5:
        options["monotonic_cst"] = rng.integers(-1, 2, p)
    if rng.random() < 0.5:
        options["sample_weight"] = np.append([1, 1], rng.integers(0, 3, n - 2))
    if kind in NAMED:
        eps, reach, norm = radii, lambda w, y: radii * cp.norm(w, NAMED[kind]), kind
    else:
        (eps, reach), norm = random_set(kind, X, rng), "l2"
    method = "auto" if kind in ("ball", "budget", "custom") else "native"
    solution = certified(X, y, eps, norm=norm, method=method, **options)
    assert solution.objective == pytest.approx(textbook(X, y, reach, **options)[0], rel=2e-6)
    assert (options.get("monotonic_cst", 0) * solution.w >= 0).all()


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1_ratio", [0.5, 1])
def test_every_back_end_takes_every_objective(backend, loss, l1_ratio):
    options = {"C": 1, "loss": loss, "l1_ratio": l1_ratio, "monotonic_cst": [1, 0, -1, 1, 0]}
    found = outcome(sparse.csr_array(X), y, RADII, **options, norm="l1", backend=backend)
    assert found == pytest.approx(outcome(X, y, RADII, **options, norm="l1"), rel=2e-6)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_exact_data_give_logistic_regression_with_its_zeros(l1_ratio):
    options = {"C": 0.3, "l1_ratio": l1_ratio, "fit_intercept": True}
    rival = LogisticRegression(solver="saga", tol=1e-12, max_iter=10**5, **options).fit(X, y)
    solution = certified(X, y, 0, loss="logistic", **options)
    assert_allclose([*solution.w, solution.b], [*rival.coef_[0], *rival.intercept_], atol=1e-6)
    assert_array_equal(solution.w == 0, rival.coef_[0] == 0)
    assert solution.w.any()
    assert l1_ratio < 1 or not solution.w.all()


def test_exact_data_give_liblinears_squared_hinge():
    rival = LinearSVC(C=2, fit_intercept=False, tol=1e-12).fit(X, y)
    assert_allclose(certified(X, y, 0, C=2, loss="squared_hinge").w, rival.coef_[0], atol=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_weights_that_boxes_make_zero_are_exactly_zero_in_any_units(loss, scale):
    options = {"C": 1, "loss": loss, "fit_intercept": True}
    _, w = textbook(X, y, lambda w, y: 0.25 * cp.norm1(w), **options)
    options["C"] = scale**-2
    solution = certified(X * scale, y, 0.25 * scale, norm="linf", **options)
    assert_array_equal(solution.w == 0, np.abs(w) < 1e-6)
    assert 0 < np.count_nonzero(solution.w) < 5


@pytest.mark.parametrize("route", [{"method": "native"}, *CONIC], ids=route_id)
def test_signs_under_the_hard_margin(route):
    rows, labels = [[2.0, -1], [-1, 0]], [1, -1]
    assert_allclose(certified(rows, labels, 0, monotonic_cst=[0, 1], **route).w, [1, 0], atol=1e-3)
    with pytest.raises(rmm.InfeasibleError, match="signs of monotonic_cst") as caught:
        rmm.solve_rm(rows, labels, 0, monotonic_cst=[-1, 0], **route)
    assert rmm.verify(caught.value, rows, labels, 0)


def test_signs_by_name():
    frame = pd.DataFrame(X, columns=list("abcde"))
    by_name = certified(frame, y, RADII, C=1, monotonic_cst={"d": -1, "a": 1})
    by_position = certified(frame, y, RADII, C=1, monotonic_cst=[1, 0, 0, -1, 0])
    assert_array_equal(by_name.w, by_position.w)


@pytest.mark.parametrize("loss", LOSSES)
def test_verify_repeats_the_objective_of_the_solve(loss):
    options = {"C": 1, "loss": loss, "fit_intercept": True}
    free = certified(X, y, RADII, **options)
    held = certified(X, y, RADII, monotonic_cst=-np.sign(free.w) * [1, 0, 0, 0, 0], **options)
    assert (
        rmm.verify(dataclasses.replace(held, w=free.w, b=free.b), X, y, RADII).status == "invalid"
    )
    lasso = certified(X, y, RADII, l1_ratio=1, **options)
    assert not rmm.verify(dataclasses.replace(lasso, w=free.w, alpha=free.alpha), X, y, RADII)


def test_a_penalty_that_leaves_nothing_says_so():
    with pytest.warns(rmm.ConstantClassifierWarning, match="ℓ1 penalty has.*Raise C"):
        solution = rmm.solve_max_margin(
            X, y, C=1e-3, l1_ratio=1, loss="logistic", fit_intercept=True
        )
    assert not solution.w.any()
    assert solution.b == pytest.approx(np.log((y > 0).sum() / (y < 0).sum()))


@pytest.mark.parametrize("C", [None, 1.0])
def test_a_warm_start_changes_only_the_time(C):
    X, y, eps = separable(1500, 4)
    cold = certified(X, y, eps, C=C)
    for start in (cold, rmm.solve_rm(X, -y, eps, C=0.1), rmm.solve_rm(X[:9], y[:9], 0)):
        assert_allclose(certified(X, y, eps, C=C, warm_start=start).w, cold.w, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "logistic", "C": None}, 'loss="logistic" needs a soft margin'),
        ({"l1_ratio": 0.5, "C": np.inf}, "l1_ratio=0.5 needs a soft margin"),
        ({"loss": "log"}, "loss must be one of"),
        ({"l1_ratio": 2}, "from 0 to 1"),
        ({"l1_ratio": "1"}, "from 0 to 1"),
        ({"monotonic_cst": [1, 0]}, "X has 5 features"),
        ({"monotonic_cst": [2, 0, 0, 0, 0]}, r"only -1.*not \[2\]"),
        ({"monotonic_cst": {"a": 1}}, "no column names"),
        ({"warm_start": np.zeros(5)}, "must be a Solution"),
        ({"warm_start": rmm.solve_rm([[1.0]], [1], 0)}, "has 1 features, but X has 5"),
    ],
)
def test_a_bad_objective_is_refused_with_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.solve_rm(X, y, RADII, **{"C": 1} | options)
