"""The set objects: what they mean, how they are sliced and scaled, and what they refuse."""

import pickle

import astropy.units as u
import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from stated_sets import KINDS, random_set, textbook
from support import CONIC, any_features, certified, drawn, outcome, overlapping, route_id, separable

import rmm
from rmm.sets import Ball, Box, Custom, Ellipsoid

every_kind = pytest.mark.parametrize("kind", KINDS)
X, y, RADII = separable(20, 3)


@every_kind
@pytest.mark.parametrize("C", [None, 1.0])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_against_the_textbook_model(kind, C, form):
    stated, reach = random_set(kind, X, np.random.default_rng(0))
    solution = certified(form(X), y, stated, C=C, fit_intercept=True)
    objective, w = textbook(X, y, reach, C=C, fit_intercept=True)
    assert solution.objective == pytest.approx(objective, rel=2e-6)
    assert_allclose(solution.w, w, atol=2e-3)
    if form is np.array and kind not in ("ball", "budget", "custom"):
        assert solution.method == "native"


@every_kind
@pytest.mark.parametrize("route", CONIC, ids=route_id)
def test_every_conic_method_takes_every_set(kind, route):
    stated, _ = random_set(kind, X, np.random.default_rng(1))
    assert outcome(X, y, stated, **route) == pytest.approx(outcome(X, y, stated), rel=2e-6)


@drawn(
    20,
    120,
    st.integers(0, 2**32 - 1),
    st.sampled_from(KINDS),
    st.sampled_from([None, 0.1, 10.0]),
    st.sampled_from([0.3, 1, 30]),
    st.booleans(),
)
def test_native_agrees_with_conic(seed, kind, C, scale, fit_intercept):
    rng = np.random.default_rng(seed)
    X, y, _ = (separable if C is None else overlapping)(
        rng.integers(8, 40), rng.integers(2, 7), seed
    )
    y[0] = -y[1] if np.ptp(y) == 0 else y[0]
    stated, options = scale * random_set(kind, X, rng)[0], {"C": C, "fit_intercept": fit_intercept}
    expected = outcome(X, y, stated, **options, method="socp")
    assert outcome(X, y, stated, **options) == pytest.approx(expected, rel=2e-6)


@every_kind
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_max_eps_scale_is_where_existence_ends(kind, fit_intercept):
    stated, _ = random_set(kind, X, np.random.default_rng(2))
    limit = rmm.max_eps_scale(X, y, stated, fit_intercept=fit_intercept, tol=1e-6)
    assert outcome(X, y, 0.999 * limit * stated, fit_intercept=fit_intercept) < np.inf
    assert outcome(X, y, 1.001 * limit * stated, fit_intercept=fit_intercept) == np.inf


@pytest.mark.parametrize(
    ("stated", "limit"),
    [
        (Box(0.5, 0.25), 4 / 3),  # the two rows meet when k (0.5 + 0.25) = 1
        (Box([9, 0.1], [0.1, 9]), 5),  # moves away from the other class cost nothing
        (Box([1, 0], [0, 1]), np.inf),
        (Box(1, clip=(0, 1)), 0.5),
        (Box([0, np.inf], 0.1, clip=(0, None)), 0),  # an upper limit reaches the other row at once
    ],
    ids=repr,
)
def test_the_limit_of_a_lopsided_box(stated, limit):
    found = rmm.max_eps_scale([[0.0], [1.0]], [0, 1], stated, fit_intercept=True)
    assert found == pytest.approx(limit, rel=1e-8)


def test_a_clip_or_a_singular_covariance_can_make_the_limit_infinite():
    assert rmm.max_eps_scale([[2.0], [3.0]], [1, 1], Box(1, clip=(1, 4))) == np.inf
    rows, together = [[1.0, 0], [0, 1]], Ellipsoid(np.ones((2, 2)))
    assert rmm.max_eps_scale(rows, [1, -1], together) == np.inf
    assert rmm.max_eps_scale([[1.0, 1]], [1], together) == pytest.approx(1, rel=1e-8)


def test_arrays_are_the_short_spelling():
    bars = np.abs(X) / 20
    for stated, eps, norm in [
        (Box(bars), bars, "linf"),
        (Box(bars, bars), bars, "linf"),
        (Ball(RADII), RADII, "l2"),
        (Ball(RADII, 1), RADII, "l1"),
        (2 * Ball(RADII / 4, np.inf), RADII / 2, "linf"),
        (Ellipsoid(bars[:, :, None] ** 2 * np.eye(3)), bars, "l2"),
    ]:
        solution = certified(X, y, stated, norm=norm)
        assert solution.norm == norm
        assert_allclose(solution.w, rmm.solve_rm(X, y, eps, norm=norm).w, rtol=1e-9)


def test_a_box_is_scaled_and_then_clipped_and_may_be_an_upper_limit():
    rows, labels = [[0.2], [0.9]], [0, 1]
    box = Box([np.inf, 0.1], [0.0, 0.1], clip=(0, 1))
    solution = certified(rows, labels, 3 * box, fit_intercept=True)
    assert -solution.b / solution.w[0] == pytest.approx((0.2 + 0.6) / 2)
    exact = certified(rows, labels, 0 * box, fit_intercept=True)
    assert -exact.b / exact.w[0] == pytest.approx((0.2 + 0.9) / 2)


def test_a_lopsided_box_is_blamed_when_only_its_midpoints_overlap():
    rows, labels = [[0.0], [1.0], [3.0]], [0, 1, 1]
    with pytest.raises(rmm.InfeasibleError, match="radii are too large") as caught:
        rmm.solve_rm(rows, labels, box := Box(0, [4, 0, 0]), fit_intercept=True)
    assert rmm.verify(caught.value, rows, labels, box)
    assert not rmm.verify(caught.value, rows, labels, 0 * box)


@every_kind
def test_rows_can_be_indexed(kind):
    stated, _ = random_set(kind, X, np.random.default_rng(3))
    rows = np.arange(0, 20, 2)
    assert len(stated) == stated.shape[0] in (1, 20)
    assert len(stated[rows]) == len(stated[rows, ...]) == len(stated[::2]) == min(len(stated), 10)
    assert len(stated[4]) == 1
    weighted = certified(X, y, stated, C=1, sample_weight=np.arange(20) % 2 == 0)
    assert outcome(X[rows], y[rows], stated[rows], C=1) == pytest.approx(weighted.objective, 2e-6)


def test_sets_are_immutable_copies_that_pickle():
    bars = np.full((20, 3), 0.05)
    box = np.float64(2) * Box(bars, clip=(-9, None))
    expected = certified(X, y, box).w
    bars[:] = 9
    assert_array_equal(certified(X, y, pickle.loads(pickle.dumps(box))).w, expected)
    assert repr(box) == "2 * Box(below=<shape (20, 3)>, clip=(-9.0, None))"
    with pytest.raises(AttributeError, match="immutable"):
        box.below = 1


def test_sets_pass_the_same_gate_as_arrays():
    rows, labels = [[2.0], [-2.0]] * u.mJy, [1, -1]
    for stated in (Box(0.001 * u.Jy, clip=(-1 * u.Jy, None)), Ellipsoid([[1e-6]] * u.Jy**2)):
        assert certified(rows, labels, stated).w[0] == pytest.approx(1)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    for stated in (Box(0.1, frame[["b", "a", "c"]].abs()), Ellipsoid(frame[["b", "a", "c"]].cov())):
        with pytest.raises(ValueError, match="another order"):
            rmm.solve_rm(frame, y, stated, C=1)


NOT_DUAL = {"norm": cp.norm1, "dual_norm": cp.norm2}
REFUSED = [
    (lambda: Box(-1), "below is negative"),
    (lambda: Box(np.ones(3), np.ones(4)), "3 and 4 rows"),
    (lambda: Box(0.1, np.ones(3)), r"above has shape \(3,\).*reshape"),
    (lambda: Box(np.nan), "below is NaN"),
    (lambda: Box(np.inf), "unbounded below"),
    (lambda: Box(0, np.inf, clip=(-9, None)), "unbounded above"),
    (lambda: Box(0.1, clip=(0, 1)), "in row 0, column 1, outside clip"),
    (lambda: Box(0.1, clip=(1, 0)), "low at most high"),
    (lambda: Box(0.1, clip=1), "a pair"),
    (lambda: Box(0.1, clip=([-9, -9], 9)), "2 values, but X has 3"),
    (lambda: Ellipsoid([[1, 0.5], [0, 1]]), "not symmetric"),
    (lambda: Ellipsoid([[1, 2], [2, 1]]), "not positive semidefinite"),
    (lambda: Ellipsoid(1.9 * np.eye(3) - 0.9), "not positive semidefinite"),
    (lambda: Ellipsoid([np.eye(2), -np.eye(2)]), "semidefinite in row 1"),
    (lambda: Ellipsoid([[np.nan]]), "not finite"),
    (lambda: Ellipsoid(np.ones(3)), r"must be \(p, p\)"),
    (lambda: Ellipsoid(np.eye(2)), r"must be \(3, 3\)"),
    (lambda: Ball(0.1, 0.5), "from 1 to inf"),
    (lambda: Ball(np.ones((1, 3))), "use a Box or an Ellipsoid"),
    (lambda: Custom(0.1, **NOT_DUAL), "not dual"),
    (lambda: Custom(0.1, norm=cp.norm2, dual_norm=lambda v: 2 * cp.norm2(v)), "is 2 times"),
    (lambda: Custom(0.1, norm=cp.norm2, dual_norm=cp.sum_squares), "not a norm"),
    (lambda: Custom(0.1, norm=cp.abs, dual_norm=cp.norm2), "one convex cvxpy expression"),
    (lambda: -1 * Ball(0.1), "zero or above"),
    (lambda: Ball(0.1) * np.ones(20), "only by one number"),
]


@pytest.mark.parametrize(("make", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_a_bad_set_is_refused_with_its_cause(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        rmm.solve_rm(X, y, make(), C=1)


def test_a_norm_that_contradicts_the_set_is_refused():
    with pytest.raises(ValueError, match='norm="l1" contradicts eps, a Box'):
        rmm.solve_rm(X, y, Box(0.1), norm="l1")
    with pytest.raises(ValueError, match=r"Pass norm .* a set from"):
        rmm.verify(rmm.solve_rm(X, y, any_features(0.1, 2)), X, y, 0.1)


def test_a_custom_norm_may_be_written_for_one_length():
    root = np.linalg.cholesky(0.01 * (np.eye(3) + 0.5))
    inverse = np.linalg.inv(root)
    own = Custom(1, norm=lambda z: cp.norm(inverse @ z), dual_norm=lambda v: cp.norm(root.T @ v))
    assert outcome(X, y, own) == pytest.approx(outcome(X, y, Ellipsoid(root @ root.T)), rel=2e-6)


@every_kind
def test_descent_minimises_the_robust_loss_of_any_set(kind):
    stated, reach = random_set(kind, X, np.random.default_rng(4))
    w = np.array([0.7, -1.1, 0.4])
    margins = y * (X @ w) - reach(cp.Constant(w), y).value
    assert rmm.robust_loss(w, X, y, stated) == pytest.approx(np.logaddexp(0, -margins).sum())
    steps = 1e-6 * np.eye(3)
    rises = [
        rmm.robust_loss(w + h, X, y, stated) - rmm.robust_loss(w - h, X, y, stated) for h in steps
    ]
    assert_allclose(rmm.robust_gradient(w, X, y, stated), np.array(rises) / 2e-6, rtol=1e-5)
    path = rmm.gradient_descent(X, y, stated, n_steps=400, normalize=True)
    assert path.distance_to(rmm.solve_rm(X, y, stated))[-1] < 0.1
